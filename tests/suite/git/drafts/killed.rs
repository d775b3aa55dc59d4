//! Each landing that changes a draft is whole or undone after a crash.

use super::{PUBLISH, RECONCILE, Story, UNDO, behind};
use crate::git::killed::{at_every_command, in_every_transaction, kill_while_writing, recover};
use crate::support::Sandbox;

fn with_draft() -> Sandbox {
    behind(
        "echo 1 | tee m z gone; seq 9 > both",
        "echo 2 | tee m z added; seq 10 > both",
        "echo 3 | tee m z new intended loose; seq 0 9 > both; git add both new; git add -N intended; rm gone",
    )
}

fn at_every_step(start: &Sandbox, args: &[&str]) {
    at_every_command(start, args);
    in_every_transaction(start, args);
}

#[test]
fn a_reconcile() {
    at_every_step(&with_draft(), RECONCILE);
}

#[test]
fn a_stash() {
    let repo = with_draft();
    repo.sh("git add intended; git stash -qu; git merge -q up");
    at_every_step(&repo, &["reconcile", "--stash", "0"]);
}

#[test]
fn a_revert_that_replaces_a_draft() {
    let repo = with_draft();
    let draft = repo.tiebreak(&["draft", "show", "--json"]).json();
    at_every_step(&repo, &["revert", "--to", "up", "--replace-draft", draft["draft_hash"].as_str().unwrap()]);
}

#[test]
fn a_publish() {
    let repo = with_draft();
    repo.script(".git/hooks/post-commit", "true");
    at_every_step(&repo, PUBLISH);
}

#[test]
fn an_undo() {
    let repo = with_draft();
    repo.take(RECONCILE, "both").exits(0);
    at_every_step(&repo, UNDO);
}

#[test]
fn while_files_are_being_written() {
    let repo =
        behind("echo 1 | tee m other; seq 9 > z", "echo 3 > m; seq 10 > z", "seq 0 9 > z; echo 2 > other");
    let before = super::state(&repo);
    kill_while_writing(&repo, RECONCILE);
    assert_ne!(super::recovery_refs(&repo), "");
    assert_eq!((recover(&repo), super::state(&repo)), ("not_landed".into(), before));
}
