//! `tiebreak undo`.

use super::{PUBLISH, RECONCILE, Story, UNDO, behind, recovery_refs, state};
use crate::git::MERGE;
use crate::support::{Sandbox, take_all};

#[test]
fn goes_back_one_landing_at_a_time() {
    let repo = Sandbox::apart();
    repo.sh("echo mine > other; echo 1 > new; git add -N new");
    let state = |repo: &Sandbox| (state(repo), repo.rev("topic"));
    let mut states = Vec::new();
    for args in [&["rebase", "main", "--branch", "topic"], MERGE, PUBLISH, &["revert", "--to", "topic"]] {
        states.push(state(&repo));
        repo.yes(args).exits(0);
    }
    for earlier in states.into_iter().rev() {
        repo.yes(UNDO).exits(0);
        assert_eq!(state(&repo), earlier);
    }
    repo.yes(UNDO).fails(2, "nothing_to_undo");
}

#[test]
fn brings_back_the_draft_and_keeps_the_decisions() {
    let repo = behind("echo 1 | tee a b", "echo up > a", "echo staged > a; git add a; echo mine | tee a b");
    repo.take(RECONCILE, "both").exits(0);
    repo.write("b", "later\n");
    let kept = repo.yes(UNDO).exits(0).json()["recovery_ref"].as_str().unwrap().to_owned();
    assert_eq!(repo.rev("main"), repo.rev("up~"));
    assert_eq!(repo.sh(&format!("git show :a; cat a b; git show {kept}:a")), "staged\nmine\nlater\nup\nmine");
}

#[test]
fn refuses_to_discard_later_work() {
    let start = Sandbox::apart();
    start.yes(MERGE).exits(0);
    let later_work = [
        "git commit -q --allow-empty -m Later",
        "echo later > added",
        "echo later > theirs; git add theirs; echo 2 > theirs",
    ];
    for later in later_work {
        let repo = start.fork();
        repo.sh(later);
        let before = repo.snapshot();
        repo.yes(UNDO).fails(2, "later_work");
        assert_eq!(repo.snapshot(), before, "{later}");
    }
}

#[test]
fn refuses_when_a_reconciled_file_was_edited_or_the_branch_was_left() {
    let repo = behind("seq 9 > a", "seq 10 > a", "seq 0 9 > a");
    repo.yes(RECONCILE).exits(0);
    repo.sh("git switch -qc other");
    repo.yes(UNDO).fails(2, "later_work").says("switch back");
    repo.sh("git switch -q main; echo later >> a");
    repo.yes(UNDO).fails(2, "later_work").says("changes to a");
}

#[test]
fn is_bound_to_the_landing_that_was_previewed() {
    let repo = Sandbox::apart();
    repo.yes(MERGE).exits(0);
    let decisions = take_all(&repo.preview(UNDO), "ours");
    repo.yes(&["merge", "main", "--into", "topic"]).exits(0);
    repo.submit(UNDO, &decisions).fails(3, "branch_preview_stale");
    repo.yes(UNDO).exits(0);
    assert_eq!(repo.rev("topic"), repo.rev("main^2"));
    repo.submit(UNDO, &decisions).exits(0);
    assert_eq!(
        (repo.sh("git log -1 --format=%s"), recovery_refs(&repo)),
        ("Change on main".into(), String::new())
    );
}

#[test]
fn never_rewinds_a_remote() {
    let repo = Sandbox::apart();
    repo.sh("git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q origin");
    repo.yes(&["merge", "topic", "--into", "origin/main"]).exits(0);
    repo.yes(UNDO).fails(2, "nothing_to_undo");

    repo.yes(&["merge", "origin/main"]).exits(0);
    repo.sh("git branch -q -u origin/main");
    let pushed = repo.sh("git ls-remote origin");
    repo.tiebreak(&["undo", "--preview"]).exits(0).says("Leave origin/main as it is");
    repo.yes(UNDO).exits(0);
    assert_eq!((repo.sh("git ls-remote origin"), repo.rev("main")), (pushed, repo.rev("origin/main^")));
}

#[test]
fn a_revert_that_was_discarded_by_hand_hides_no_earlier_landing() {
    let repo = Sandbox::apart();
    let before = state(&repo);
    repo.yes(MERGE).exits(0);
    repo.yes(&["revert", "--to", "topic"]).exits(0);
    repo.sh("git reset -q --hard");
    repo.yes(UNDO).exits(0);
    repo.yes(UNDO).exits(0);
    assert_eq!(state(&repo), before);
}
