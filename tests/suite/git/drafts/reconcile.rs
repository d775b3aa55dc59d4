//! `tiebreak reconcile`.

use serde_json::json;

use super::{RECONCILE, Story, UNDO, behind, recovery_refs, state};
use crate::git::each;
use crate::support::{Sandbox, take_all};

const STASH: &[&str] = &["reconcile", "--stash", "0"];

fn conflicting() -> Sandbox {
    behind("echo 1 | tee a b c", "echo up > a", "echo mine | tee a b c; git add a b")
}

#[test]
fn carries_staged_and_unstaged_work_and_leaves_other_files() {
    let repo = behind(
        "seq 20 > f; echo 1 > gone; echo '*.log' > .gitignore",
        "{ echo top; seq 20; } > f; echo up > added",
        "seq 21 > f; git add f; echo unstaged >> f; rm gone; echo 2 | tee new loose x.log; git add -N new",
    );
    let (before, index) = (repo.snapshot(), repo.read(".git/index"));
    let preview = repo.preview(RECONCILE);
    assert_eq!((repo.read(".git/index"), repo.snapshot()), (index, before));
    let bound = preview["bound"].as_object().unwrap();
    assert_eq!(bound.keys().collect::<Vec<_>>(), ["base", "draft_hash", "tip"]);
    assert_eq!((&bound["base"], &bound["tip"]), (&json!(repo.rev("main")), &json!(repo.rev("up"))));

    let answer = repo.yes(RECONCILE).exits(0).json();
    assert_eq!(repo.rev("main"), repo.rev("up"));
    assert_eq!(repo.status(), "MM f\n D gone\n A new\n?? loose");
    assert_eq!(repo.sh("git show :f"), repo.sh("echo top; seq 21"));
    assert_eq!(repo.sh("cat f x.log"), repo.sh("echo top; seq 21; echo unstaged; echo 2"));
    assert_eq!(repo.tiebreak(&["draft", "show", "--json"]).json()["draft_hash"], answer["draft_hash"]);
    assert_eq!(repo.yes(RECONCILE).exits(0).json()["outcome"], "no_change");
}

#[test]
fn only_what_conflicted_is_unstaged_and_the_recovery_ref_has_the_draft() {
    let repo = conflicting();
    let before = state(&repo);
    repo.yes(RECONCILE).fails(1, "unresolved_conflicts");
    let answer = repo.take(RECONCILE, "both").exits(0).json();
    assert_eq!((repo.status(), repo.text("a")), (" M a\nM  b\n M c".into(), "up\nmine\n".into()));
    assert_eq!(answer["recovery_ref"], recovery_refs(&repo));
    repo.sh(&format!("git reset -q --hard up~; git stash apply -q --index {}", recovery_refs(&repo)));
    assert_eq!(state(&repo), before);
}

#[test]
fn a_staged_hunk_stays_staged_beside_a_conflict() {
    let repo = behind(
        "seq 9 > f",
        "{ echo up; seq 2 9; } > f",
        "seq 10 > f; git add f; { echo mine; seq 2 10; } > f",
    );
    repo.take(RECONCILE, "theirs").exits(0);
    assert_eq!(repo.sh("git show :f; head -1 f"), repo.sh("echo up; seq 2 10; echo mine"));
}

#[test]
fn a_kept_file_that_upstream_deleted_stays_in_the_draft() {
    let repo = behind("echo 1 | tee a b", "rm a", "echo mine > a");
    repo.take(RECONCILE, "theirs").exits(0);
    assert_eq!((repo.status(), repo.text("a")), (" A a".into(), "mine\n".into()));
}

#[test]
fn a_conflicted_rename_is_unstaged_whole() {
    let repo = behind("seq 30 > a", "echo up >> a", "git mv a b; echo mine >> b; git add b");
    repo.take(RECONCILE, "theirs").exits(0);
    assert_eq!(repo.sh("git diff --cached --name-only; ls; tail -1 b"), "b\nmine");
}

#[test]
fn whatever_moves_makes_the_submission_stale() {
    let start = conflicting();
    let decisions = take_all(&start.preview(RECONCILE), "theirs");
    for change in
        ["echo later > c", "git add c", "git branch -f up $(git commit-tree -p up -m More up^{tree})"]
    {
        let repo = start.fork();
        repo.sh(change);
        let before = repo.snapshot();
        repo.submit(RECONCILE, &decisions).fails(3, "draft_reconcile_stale");
        assert_eq!(repo.snapshot(), before, "{change}");
    }
}

#[test]
fn an_edit_between_the_preview_and_the_landing_is_stale() {
    let repo = behind("echo 1 | tee a b", "echo up > a", "echo mine > b");
    let check = format!("echo later > '{}/b'", repo.dir.display());
    repo.yes(&["reconcile", "--check", &check]).fails(3, "draft_reconcile_stale");
    assert_eq!(repo.sh("cat a b"), "1\nlater");
}

#[test]
fn commits_of_its_own_lead_to_the_rebase() {
    let repo = behind("echo 1 | tee a b", "echo up > a", "echo mine > b; git commit -qam Mine");
    repo.yes(RECONCILE).fails(2, "branch_has_commits").says("tiebreak rebase up --branch main");
    assert_eq!(repo.yes(&["reconcile", "--onto", "up~"]).exits(0).json()["outcome"], "no_change");
}

#[test]
fn refusals_name_the_next_step() {
    let repo = conflicting();
    repo.yes(&["reconcile", "--branch", "up"]).fails(2, "not_checked_out");
    repo.yes(&["reconcile", "--onto", "nowhere"]).fails(2, "unknown_ref");
    repo.yes(STASH).fails(2, "unknown_stash");
    repo.git(&["branch", "--unset-upstream"]);
    repo.yes(RECONCILE).fails(2, "no_upstream").says("--onto");
    repo.sh("git stash -q; git merge -q up; git stash pop || true");
    repo.yes(STASH).fails(2, "operation_in_progress").says("tiebreak resolve");
    repo.yes(&["reconcile", "--stash", "4000000000"]).exits(2);
}

#[test]
fn untracked_and_ignored_files_in_the_way_are_kept() {
    for draft in
        ["echo mine > new", "echo mine > x.log", "mkdir new; echo mine > new/file", "echo mine > dir"]
    {
        let upstream = "mkdir dir; echo up | tee new x.log dir/file; git add -f x.log";
        let repo = behind("echo '*.log' > .gitignore; echo 1 > a", upstream, &format!("echo 2 > a; {draft}"));
        let before = state(&repo);
        repo.yes(RECONCILE).fails(2, "files_in_the_way");
        assert_eq!(state(&repo), before, "{draft}");
    }
}

#[test]
fn line_endings_and_filters_are_converted_as_git_does() {
    let repo = behind(
        "git config filter.case.clean 'tr A-Z a-z'; git config filter.case.smudge 'tr a-z A-Z'
        printf 'crlf text eol=crlf\\nloud filter=case\\n' > .gitattributes
        printf 'a\\r\\nb\\r\\n' > crlf; printf 'A\\nB\\nC\\n' > loud",
        "printf 'up\\r\\nb\\r\\n' > crlf; printf 'UP\\nB\\nC\\n' > loud",
        "printf 'mine\\r\\nb\\r\\n' > crlf; echo MINE >> loud",
    );
    let before = state(&repo);
    assert_eq!(each(&repo.preview(RECONCILE), "theirs"), ["mine\n"]);
    repo.take(RECONCILE, "both").exits(0);
    assert_eq!(
        (repo.text("crlf"), repo.text("loud")),
        ("up\r\nmine\r\nb\r\n".into(), "UP\nB\nC\nMINE\n".into())
    );
    repo.yes(UNDO).exits(0);
    assert_eq!(state(&repo), before);
}

#[test]
fn a_stash_comes_back_on_the_new_tip_beside_other_work() {
    let repo = conflicting();
    repo.sh("echo 1 > loose; git stash -qu; git merge -q up; echo other > other; git add other");
    let before = state(&repo);
    let preview = repo.preview(STASH);
    assert_eq!([&preview["bound"]["base"], &preview["sides"]["ours"]], [&*repo.rev("up~"), "your files"]);
    repo.take(STASH, "theirs").exits(0);
    assert_eq!(repo.status(), " M a\nM  b\n M c\nA  other\n?? loose");
    assert_eq!(repo.sh("cat a; git stash list | wc -l | tr -d ' '"), "mine\n1");
    repo.yes(UNDO).exits(0);
    assert_eq!(state(&repo), before);
}

#[test]
fn another_stash_under_the_same_number_is_stale() {
    let repo = conflicting();
    repo.sh("git stash -q");
    let decisions = take_all(&repo.preview(STASH), "theirs");
    repo.sh("echo other > c; git stash -q");
    repo.submit(STASH, &decisions).fails(3, "draft_reconcile_stale");
}

#[test]
fn works_from_another_work_tree_on_a_detached_head_and_in_a_sparse_checkout() {
    let start =
        || behind("mkdir in out; seq 9 | tee in/a out/a", "echo up | tee -a in/a out/a", "seq 0 9 > in/a");
    let (linked, detached, sparse) = (start(), start(), start());
    linked.sh("git worktree add -q --detach ../other");
    linked.yes(&["-C", "../other", "reconcile", "--branch", "main"]).exits(0);
    detached.sh("git switch -q --detach");
    detached.yes(&["reconcile", "--onto", "up"]).exits(0);
    sparse.sh("git sparse-checkout set --sparse-index in");
    sparse.yes(&["-C", "in", "reconcile"]).exits(0);
    for repo in [&linked, &detached, &sparse] {
        assert_eq!((repo.rev("HEAD"), repo.status()), (repo.rev("up"), " M in/a".into()));
        assert_eq!(repo.sh("cat in/a"), repo.sh("seq 0 9; echo up"));
        repo.yes(UNDO).exits(0);
        assert_eq!((repo.rev("HEAD"), repo.status()), (repo.rev("up~"), " M in/a".into()));
    }
    assert_eq!(sparse.sh("ls"), "in");
}
