//! Hooks and `--check` see the reviewed result and can refuse it, but never change it.

use super::{MERGE, Story, exists, lock_files};
use crate::support::Sandbox;

#[test]
fn each_hook_can_refuse_in_its_own_words() {
    let start = Sandbox::apart();
    let (squash, rebase): (&[_], &[_]) = (&["merge", "topic", "--squash"], &["rebase", "topic"]);
    let cases = [
        ("pre-merge-commit", MERGE),
        ("prepare-commit-msg", MERGE),
        ("commit-msg", MERGE),
        ("pre-commit", squash),
        ("pre-rebase", rebase),
        ("reference-transaction", MERGE),
    ];
    for (hook, args) in cases {
        let repo = start.fork();
        repo.script(&format!(".git/hooks/{hook}"), "echo not on a Friday; exit 1");
        let before = repo.snapshot();
        repo.yes(args).exits(2).says("not on a Friday");
        assert_eq!((repo.snapshot(), lock_files(&repo)), (before, String::new()), "{hook}");
    }
}

#[test]
fn hooks_see_the_result_and_the_target_but_cannot_change_the_tree() {
    for checked_out in ["main", "topic"] {
        let repo = Sandbox::apart();
        repo.sh(&format!("git switch -q {checked_out}; git config core.hooksPath ../hooks"));
        repo.script(
            "../hooks/pre-merge-commit",
            "echo on $(git branch --show-current) $(git diff --cached --name-only); git rm -q --cached other",
        );
        repo.script("../hooks/commit-msg", "printf '\\nChange-Id: 1\\n' >> \"$1\"");
        repo.script("../hooks/post-merge", "cat added > ../told; exit 1");
        repo.yes(&["merge", "topic", "--into", "main"])
            .exits(0)
            .says("on main added theirs")
            .says("left out");
        assert_eq!(repo.git(&["log", "-1", "--format=%B", "main"]), "Merge branch 'topic'\n\nChange-Id: 1");
        assert_eq!((repo.blob("main:other"), repo.status()), (b"1\n".into(), String::new()));
        assert_eq!(exists(&repo, "../told"), checked_out == "main");
    }
}

#[test]
fn a_tip_that_moves_at_the_last_moment_is_caught() {
    for branch in ["target", "topic"] {
        let repo = Sandbox::apart();
        repo.git(&["branch", "target"]);
        repo.script(
            ".git/hooks/commit-msg",
            &format!("git update-ref refs/heads/{branch} $(git commit-tree -p {branch} -m Rival {branch}:)"),
        );
        repo.yes(&["merge", "topic", "--into", "target"]).fails(3, "branch_preview_stale");
        assert_eq!(repo.git(&["log", "--merges", "target"]), "");
    }
}

#[test]
fn a_rebase_tells_its_hooks_what_git_would() {
    let repo = Sandbox::apart();
    repo.script(".git/hooks/pre-rebase", "echo \"$@\" > ../told");
    repo.script(".git/hooks/post-rewrite", "echo \"$@\" >> ../told; cat >> ../told");
    repo.sh("git config notes.rewriteRef refs/notes/commits; git notes add -m Noted topic");
    let old = repo.rev("topic");
    repo.yes(&["rebase", "main", "--branch", "topic"]).exits(0);
    assert_eq!(repo.text("../told"), format!("main topic\nrebase\n{old} {}\n", repo.rev("topic")));
    assert_eq!(repo.git(&["notes", "show", "topic"]), "Noted");
}

#[test]
fn a_check_runs_on_the_decided_result_in_a_copy() {
    for road in super::ROADS {
        let repo = Sandbox::diverged("f", "1\n", "2\n", "3\n");
        let args = road.start(&repo);
        let before = (repo.snapshot(), repo.sh("ls .git"));
        let args =
            [args, &["--check", "sleep 600 & touch built; echo saw $(git show HEAD:f) >&2; grep -q 3 f"]]
                .concat();
        let preview = repo.preview(&args[..args.len() - 2]);
        repo.submit(&args, &super::taking(&preview, &["ours"])).fails(2, "check_failed").says("saw 2");
        assert_eq!((repo.snapshot(), repo.sh("ls .git")), before);
        repo.submit(&args, &super::taking(&preview, &["theirs"])).exits(0);
        assert_eq!(repo.text("f"), "3\n");
        assert!(!exists(&repo, "built"));
    }
}

#[test]
fn a_hook_that_writes_files_gets_a_copy_of_the_result() {
    let repo = Sandbox::apart();
    repo.sh(
        "mkdir .git/info tools; echo tools > .git/info/exclude; echo linter > tools/x; echo mine > other",
    );
    let hook =
        "git stash -qk; git stash pop -q; git checkout -- other; echo saw $(cat added tools/x); echo > ours";
    repo.script(".git/hooks/pre-commit", hook);
    repo.yes(&["merge", "topic", "--squash"]).exits(0).says("saw new linter");
    assert_eq!(
        repo.sh("git status --porcelain; git stash list; cat other tools/x"),
        " M other\nmine\nlinter"
    );
}

#[test]
fn a_signal_ends_a_check_and_removes_its_work_tree() {
    for signal in ["TERM", "INT"] {
        let repo = Sandbox::apart();
        let (before, pipe) = (repo.snapshot(), repo.root().join("pipe").display().to_string());
        // The pipe closes only when the check and its child are gone.
        let check = format!("exec 3>{pipe}; pwd >&3; sleep 600 & kill -{signal} $PPID; wait");
        repo.sh(&format!("mkfifo {pipe}"));
        let copy = std::thread::spawn(move || std::fs::read_to_string(pipe).unwrap());
        repo.yes(&["merge", "topic", "--check", &check]).fails(1, "quit");
        assert!(!exists(&repo, copy.join().unwrap().trim_end()));
        assert_eq!((repo.snapshot(), repo.sh("find .git -name 'tiebreak-*'")), (before, String::new()));
    }
}
