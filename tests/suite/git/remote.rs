//! Targets on a remote, which here is a bare repository beside the work tree.

use super::Story;
use crate::screen::pty::Pty;
use crate::support::{Sandbox, take_all};

const INTO: &[&str] = &["merge", "topic", "--into", "origin/main"];
const RIVAL: &str =
    "git -C ../origin update-ref refs/heads/main $(git -C ../origin commit-tree -p main -m Rival main:)";

fn with_origin() -> Sandbox {
    let repo = Sandbox::apart();
    repo.sh("git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q origin");
    repo
}

fn subjects(repo: &Sandbox, branch: &str) -> String {
    repo.git(&["-C", "../origin", "log", "--first-parent", "--format=%s", branch]).replace('\n', ", ")
}

#[test]
fn a_merge_lands_on_the_remotes_own_tip() {
    let repo = with_origin();
    let (main, early) = (repo.rev("main"), take_all(&repo.preview(INTO), "ours"));
    repo.sh(RIVAL);
    repo.submit(INTO, &early).fails(3, "branch_preview_stale");
    let landed = repo.yes(INTO).exits(0).json();
    assert_eq!(subjects(&repo, "main"), "Merge branch 'topic', Rival, Change on main, Start");
    assert_eq!(landed["version"], repo.rev("origin/main"));
    assert_eq!((repo.rev("main"), repo.status()), (main, String::new()));
}

#[test]
fn a_remote_branch_is_rebased_on_the_remotes_upstream() {
    let repo = with_origin();
    repo.sh(RIVAL);
    repo.yes(&["rebase", "origin/main", "--branch", "origin/topic"]).exits(0);
    assert_eq!(subjects(&repo, "topic"), "Change on topic, Rival, Change on main, Start");
}

#[test]
fn a_remote_that_moves_at_the_last_moment_is_stale() {
    let merge: &[_] = &["merge", "origin/main", "--into", "origin/topic"];
    for (hook, args) in [("commit-msg", INTO), ("pre-push", INTO), ("commit-msg", merge)] {
        let repo = with_origin();
        repo.script(&format!(".git/hooks/{hook}"), &format!("unset GIT_DIR GIT_WORK_TREE; {RIVAL}"));
        repo.yes(args).fails(3, "branch_preview_stale");
        assert_eq!(repo.git(&["-C", "../origin", "log", "--all", "--merges"]), "");
    }
}

#[test]
fn a_refusal_is_shown_in_its_own_words_and_not_retried() {
    for hook in ["../origin/hooks/pre-receive", ".git/hooks/pre-push"] {
        let repo = with_origin();
        repo.script(hook, "echo >> ../asked; echo main is protected; exit 1");
        repo.yes(INTO).fails(2, "push_refused").says("main is protected");
        assert_eq!(repo.text("../asked"), "\n");
    }
}

#[test]
fn a_lost_answer_is_settled_by_asking_the_remote() {
    let hang_up = "[ -e ../once ] && exit 0; touch ../once; kill -9 $PPID";
    let cases = [
        (
            "reference-transaction",
            format!("[ $1 = committed ] || exit 0; {hang_up}"),
            0,
            "Merge branch 'topic'",
        ),
        ("pre-receive", hang_up.into(), 0, "Merge branch 'topic'"),
        (
            "pre-receive",
            format!("unset GIT_QUARANTINE_PATH GIT_OBJECT_DIRECTORY; {RIVAL}; {hang_up}"),
            3,
            "Rival",
        ),
    ];
    for (hook, script, code, newest) in cases {
        let repo = with_origin();
        repo.script(&format!("../origin/hooks/{hook}"), &script);
        let answer = repo.yes(INTO).exits(code).json();
        assert_eq!(answer["recovered"] == true, code == 0);
        assert_eq!(subjects(&repo, "main"), format!("{newest}, Change on main, Start"));
    }
}

#[test]
fn a_missing_branch_or_remote_gets_one_line() {
    let repo = with_origin();
    repo.yes(&["merge", "topic", "--into", "origin/nope"]).fails(2, "remote_failed").says("nope");
    repo.yes(&["merge", "topic", "--into", "origin/*"]).fails(2, "unknown_ref");
    repo.sh("rm -r ../origin");
    repo.yes(INTO).fails(2, "remote_failed");
}

#[test]
fn the_screen_steps_aside_for_a_prompt() {
    let mut repo = with_origin();
    let ssh = r#"case "$*" in *BatchMode*) exit 255;; *upload-pack*) what=fetch;; *) what=push;; esac
        printf "Passphrase to $what: " > /dev/tty; read word < /dev/tty
        for command; do :; done; [ "$word" = secret ] && eval "git ${command#git-}""#;
    repo.set_env("GIT_SSH_COMMAND", repo.script("../ssh", ssh));
    repo.git(&["remote", "set-url", "origin", "host.invalid:../origin"]);
    let mut screen = Pty::tiebreak(&repo, INTO);
    assert!(screen.sees("Passphrase to fetch:").is_restored());
    screen.press("secret\n").sees("added").submit();
    assert!(screen.sees("Passphrase to push:").is_restored());
    screen.press("secret\n").exits(0);
    assert_eq!(subjects(&repo, "main"), "Merge branch 'topic', Change on main, Start");
}

#[test]
fn a_preview_leaves_the_users_own_lease_in_force() {
    let repo = with_origin();
    repo.sh(RIVAL);
    repo.preview(INTO);
    repo.try_git(&["push", "--force-with-lease", "origin", "main"]).exits(1);
}

#[test]
fn a_push_that_only_one_url_took_is_not_called_a_refusal() {
    let repo = with_origin();
    repo.sh("cp -a ../origin ../mirror; for url in ../origin ../mirror; do git remote set-url --add --push origin $url; done");
    repo.script("../origin/hooks/pre-receive", "exit 1");
    repo.yes(INTO).fails(4, "outcome_unknown").says("took the push");
}

#[test]
fn decisions_hold_for_the_same_commit_under_another_name() {
    let start = Sandbox::of(
        "echo 1 | tee f > g",
        "echo 2 | tee f > g; echo 1 > d",
        "echo 3 > f; rm g; mkdir d; echo 2 > d/x",
    );
    for command in ["merge", "rebase"] {
        let repo = start.fork();
        let decisions = take_all(&repo.preview(&[command, "topic"]), "theirs");
        repo.sh("git update-ref refs/remotes/origin/topic topic; git branch -D topic; git branch other");
        repo.yes(&[command, "topic"]).fails(2, "unknown_ref").says("did you mean origin/topic?");
        let target = if command == "merge" { "--into" } else { "--branch" };
        repo.submit(&[command, "origin/topic", target, "other"], &decisions).fails(3, "branch_preview_stale");
        repo.submit(&[command, "origin/topic"], &decisions).exits(0);
    }
}

#[test]
fn undo_names_the_pushes_that_it_passes_over() {
    let repo = with_origin();
    let main = repo.rev("main");
    repo.yes(&["merge", "main", "--into", "origin/topic"]).exits(0);
    repo.yes(&["undo"]).fails(2, "nothing_to_undo").says("merge main into origin/topic");
    repo.yes(&["merge", "topic"]).exits(0);
    assert!(!repo.preview(&["undo"])["effects"].to_string().contains("revert"));
    repo.yes(INTO).exits(0);
    let revert = format!("tiebreak revert --commit {}", &repo.rev("origin/main")[..7]);
    assert!(repo.preview(&["undo"])["effects"].to_string().contains(&revert));
    repo.yes(&["undo"]).exits(0).says("merge topic into origin/main").says(&revert);
    assert_eq!(repo.rev("main"), main);
}
