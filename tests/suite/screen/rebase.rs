//! A rebase on screen: the series, replay in the background, and dropping a commit.

use super::pty::{ENTER, ESC, Pty};
use crate::support::Sandbox;

/// `topic`, checked out, has three commits. The first conflicts, and the last builds on it.
fn series() -> (Sandbox, Pty) {
    let sandbox = Sandbox::diverged("value", "base\n", "main\n", "one\n");
    sandbox.git(&["switch", "-q", "topic"]);
    sandbox.commit("other", "unrelated\n", "Add another file");
    sandbox.commit("value", "two\n", "Change it again");
    let mut screen = Pty::tiebreak(&sandbox, &["rebase", "main"]);
    screen.sees("commit 1 of 3").sees("Result ·");
    (sandbox, screen)
}

fn subjects(sandbox: &Sandbox) -> String {
    sandbox.git(&["log", "--format=%s", "main..topic"])
}

#[test]
fn later_conflicts_follow_from_earlier_decisions() {
    let (sandbox, mut screen) = series();
    let before = sandbox.rev("topic");
    screen.press("C").sees("conflicted").sees("waiting").press(ESC).sees("Result ·");
    screen.press("b").sees("commit 3 of 3").sees("1 of 2 decided");
    screen.press("pt").sees("1 of 1 decided");
    assert_eq!(sandbox.rev("topic"), before);
    screen.submit().exits(0);
    assert_eq!(subjects(&sandbox), "Change it again\nAdd another file\nChange on topic");
    assert_eq!(sandbox.text("value"), "two\n");
}

#[test]
fn a_commit_can_be_compared_and_left_out() {
    let (sandbox, mut screen) = series();
    screen.press("tC").sees("decided  ").loses("waiting").press(ENTER);
    screen.sees("Before the rebase").sees("- base").sees("After the rebase").sees("- main");
    screen
        .press(ESC)
        .sees("oldest first")
        .press("jD")
        .sees("dropped")
        .press("s")
        .sees("Add another file (dropped)")
        .submit()
        .exits(0);
    assert_eq!(subjects(&sandbox), "Change it again\nChange on topic");
}
