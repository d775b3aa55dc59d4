//! The target moves under a review.

use super::pty::{CTRL_S, END, ENTER, ESC, Pty};
use super::{landed_lines, merge, notes, three_conflicts};
use crate::support::Sandbox;

/// Changes the sides of the second conflict, and leaves the other two as they were.
fn colleague_commits(sandbox: &Sandbox) -> String {
    let text = notes("on main").replace("second on main", "second by a colleague");
    sandbox.commit("notes.txt", text, "Reword the second note");
    sandbox.rev("main")
}

#[test]
fn a_target_that_moves_before_y_refreshes_and_nothing_lands_until_it_is_decided_again() {
    let sandbox = three_conflicts();
    let mut screen = merge(&sandbox);
    screen.press("ttts").sees("✓ Ready");
    let tip = colleague_commits(&sandbox);
    // All but the first key were meant for the old preview.
    screen.press("yyTsy").sees("branch_preview_stale").sees("Reword the second note");
    screen.sees("1 changed, 2 same").sees("0 of 3 decided");
    screen.press(ENTER).sees("Before the refresh you chose: topic").press("sy").sees("Not yet: 3 conflicts");
    assert_eq!(sandbox.rev("main"), tip);

    screen.press("M").sees("take all 2 again").press("R").sees("2 of 3 decided");
    screen.press(ENTER).sees("second by a colleague").press("o").submit().exits(0);
    assert_eq!(landed_lines(&sandbox), ["first on topic", "second by a colleague", "third on topic"]);
    assert_eq!(sandbox.rev("main^1"), tip);
}

#[test]
fn the_watcher_refreshes_unasked_only_while_nothing_is_decided() {
    let sandbox = three_conflicts();
    let mut screen = merge(&sandbox);
    colleague_commits(&sandbox);
    screen
        .sees("branch_preview_stale")
        .press(ENTER)
        .sees("conflict 1 of 3")
        .press("t")
        .sees("1 of 3 decided");
    sandbox.commit("other.txt", "new\n", "Add another file");
    screen
        .sees("Moved since this preview: target tip")
        .press("n")
        .sees("conflict 3 of 3")
        .sees("1 of 3 decided");
    screen.press("r").sees("Add another file").sees("0 of 3 decided");
    screen.press(ENTER).sees("Before the refresh").press(".").sees("1 of 3 decided");
}

#[test]
fn text_being_typed_survives_a_move_and_starts_the_next_edit() {
    let sandbox = three_conflicts();
    let mut screen = merge(&sandbox);
    screen.press("ne").press(END).press("\x15careful wording").sees("careful wording");
    colleague_commits(&sandbox);
    screen.sees("Moved since this preview").press(", still here").press(ESC).sees("1 of 3 decided");
    screen.press("r").sees("branch_preview_stale").press("G").sees("careful wording, still here");
    screen.press("gj").press(ENTER).sees("The sides changed since you typed here");
    screen.press("e").press(CTRL_S).press("tt").submit().exits(0);
    assert_eq!(landed_lines(&sandbox)[1], "careful wording, still here");
}

#[test]
fn a_file_edited_behind_the_screen_is_stale_and_the_edit_survives() {
    let sandbox = three_conflicts();
    sandbox.try_git(&["merge", "topic"]).exits(1);
    let mut screen = Pty::tiebreak(&sandbox, &["resolve"]);
    screen.sees("0 of 3 decided").press("Ts").sees("✓ Ready");
    sandbox.write("notes.txt", sandbox.text("notes.txt") + "added by hand\n");
    screen.press("y").sees("draft_reconcile_stale").press("R").press(ENTER).submit().sees("Continue with");
    screen.press("q").exits(0);
    assert_eq!(sandbox.text("notes.txt"), notes("on topic") + "added by hand\n");
}

#[test]
fn a_viewed_mark_clears_only_when_its_file_changes() {
    let sandbox = three_conflicts();
    sandbox.git(&["switch", "-q", "topic"]);
    sandbox.commit("other.txt", "new\n", "Add another file");
    sandbox.git(&["switch", "-q", "main"]);
    let mut screen = merge(&sandbox);
    screen.press("dvv").sees("other.txt  +1 -0 · ✓ viewed").press("[").sees("notes.txt  +0 -0 · ✓ viewed");
    colleague_commits(&sandbox);
    screen.sees("branch_preview_stale").press(ENTER).press("d").sees("notes.txt  +0 -0").loses("✓ viewed");
    screen.press("]").sees("other.txt  +1 -0 · ✓ viewed");
}
