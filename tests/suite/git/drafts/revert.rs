//! `tiebreak revert`.

use super::{PUBLISH, Story, recovery_refs, released, state};
use crate::support::take_all;

const TO_GOOD: &[&str] = &["revert", "--to", "main~2"];
const UNDO_BAD: &[&str] = &["revert", "--commit", "main~"];

#[test]
fn an_old_version_becomes_the_draft_and_publishes_with_its_restored_files() {
    let repo = released();
    let (tip, good) = (repo.rev("main"), repo.rev("main~2"));
    repo.write("loose", "mine\n");
    let answer = repo.yes(TO_GOOD).exits(0).json();
    assert_eq!((repo.rev("main"), repo.text("dropped")), (tip.clone(), "old\n".into()));
    assert_eq!(answer["next"], "tiebreak publish --branch main");
    assert_eq!(repo.preview(PUBLISH)["bound"]["draft_hash"], answer["draft_hash"]);

    repo.yes(PUBLISH).exits(0);
    assert_eq!((repo.rev("main^{tree}"), repo.rev("main^")), (repo.rev(&format!("{good}^{{tree}}")), tip));
    assert_eq!(
        (repo.status(), repo.sh("git log -1 --format=%s")),
        ("?? loose".into(), "Revert to \"Good\"".into())
    );
    assert_eq!(repo.yes(&["revert", "--to", &good]).exits(0).json()["outcome"], "no_change");
}

#[test]
fn one_commit_is_undone_as_git_would() {
    let repo = released();
    let by_git = repo.fork();
    by_git.sh("git revert --no-edit main~");
    repo.yes(UNDO_BAD).exits(0);
    repo.yes(PUBLISH).exits(0);
    assert_eq!(repo.sh("git log -1 --format=%T%B"), by_git.sh("git log -1 --format=%T%B"));
}

#[test]
fn a_conflict_is_decided_as_anywhere_else() {
    let repo = released();
    repo.sh("{ echo worse; seq 2 9; } > limits; git commit -qam Worse");
    let args = &["revert", "--commit", "main~2"];
    repo.yes(args).fails(1, "unresolved_conflicts");
    repo.take(args, "theirs").exits(0);
    assert_eq!(repo.sh("cat limits"), repo.sh("seq 9"));
}

#[test]
fn a_merge_is_undone_against_its_first_parent_and_a_root_against_nothing() {
    let repo = crate::support::Sandbox::apart();
    repo.sh("git merge -q --no-edit topic");
    repo.yes(&["revert", "--commit", "main"]).exits(0);
    assert_eq!(repo.sh("git write-tree; git reset -q --hard main~2"), repo.rev("ORIG_HEAD^^{tree}"));
    repo.yes(&["revert", "--commit", "main"]).exits(0);
    assert_eq!(repo.sh("ls"), "");
}

#[test]
fn a_draft_is_replaced_only_by_its_hash_and_is_kept() {
    let repo = released();
    repo.sh("echo mine | tee limits new; git add new");
    let before = state(&repo);
    let hash = repo.tiebreak(&["draft", "show", "--json"]).json()["draft_hash"].as_str().unwrap().to_owned();
    repo.yes(TO_GOOD).fails(2, "draft_exists").says(&hash);
    repo.yes(&[TO_GOOD, &["--replace-draft", "0123"]].concat()).fails(3, "draft_hash_changed");
    assert_eq!(state(&repo), before);

    repo.yes(&[TO_GOOD, &["--replace-draft", &hash]].concat()).exits(0);
    assert_eq!(repo.sh("git diff main~2; ls"), "dropped\nlimits");
    repo.sh(&format!("git reset -q --hard; git stash apply -q --index {}", recovery_refs(&repo)));
    assert_eq!(state(&repo), before);
}

#[test]
fn a_moved_tip_or_a_new_draft_is_stale() {
    let repo = released();
    let good = repo.rev("main~2");
    let args = &["revert", "--to", &good];
    let decisions = take_all(&repo.preview(args), "theirs");
    repo.sh("git commit -q --allow-empty -m Moved");
    repo.submit(args, &decisions).fails(3, "branch_tip_changed");

    let check = format!("echo mine > '{}/limits'", repo.dir.display());
    repo.yes(&["revert", "--to", &good, "--check", &check]).fails(3, "draft_hash_changed");
    assert_eq!(repo.text("limits"), "mine\n");
}

#[test]
fn an_untracked_file_is_not_overwritten_by_a_restored_one() {
    let repo = released();
    repo.write("dropped", "mine\n");
    repo.yes(TO_GOOD).fails(2, "files_in_the_way");
    assert_eq!(repo.status(), "?? dropped");
}
