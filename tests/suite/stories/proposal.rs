//! A proposal between its author and a reviewer, each on a machine of their own.

use serde_json::{Value, json};

use super::{sees_row, start};
use crate::screen::pty::{ENTER, ESC, Pty};
use crate::service::team::{ADMIN, AUTHOR, REVIEWER, Team, ok};
use crate::support::Sandbox;

fn protected() -> Team {
    let team = Team::new().diverged();
    ok(&team.user(ADMIN), "branch update main --approvals 1");
    team
}

fn open(machine: &Sandbox) -> Pty {
    let mut screen = start(machine, &[]);
    screen.sees("Open it: topic → main").press(ENTER).sees("Overview");
    screen
}

fn shown(team: &Team) -> Value {
    ok(&team.user(ADMIN), "proposal show 1")
}

#[test]
fn changes_are_requested_made_approved_and_merged() {
    let team = protected();
    let machines = [AUTHOR, REVIEWER].map(|user| team.user(user));
    let mut author = start(&machines[0], &[]);
    author.sees("1 conflict").press("j").sees("Propose merging it into main").press(ENTER);
    author.sees("0 of 1 decided").press("t").submit().sees("0 of 1 approvals");

    let mut reviewer = open(&machines[1]);
    reviewer.sees("/retries: took topic").press("\t\t").sees("\"large\"").sees("v viewed").press("v");
    reviewer.sees("1 of 3 viewed").sees("/retries  +1").press("cToo many\r").sees("reviewer: Too many");
    reviewer.press("v").sees("author took topic").press("cWhy not 5?\r").sees("reviewer: Why not 5?");
    reviewer.press("xKeep five\r").sees("changes requested").press("q").exits(0);
    let remarks = shown(&team)["remarks"].take();
    assert_eq!(remarks[0]["anchor"], json!({"field": "/retries", "line": 1, "conflict": null}));
    assert_eq!(remarks[1]["anchor"]["conflict"], shown(&team)["conflicts"][0]["id"]);

    author.press("gr").sees("changes requested").press(ENTER).sees("Keep five").press("u");
    author.sees("0 of 1 decided").press("o").submit().sees("revision 2");

    let mut reviewer = open(&machines[1]);
    reviewer.sees("▸ Since your last").sees("\"retries\": 8").sees("\"retries\": 5").sees("1 of 2 viewed");
    sees_row(&mut reviewer, &["/model", "✓"]);
    reviewer.press("a").sees("✓ Ready").press("y").sees("ready to merge");

    author.press("r").sees("ready to merge").press("M").sees("✓ Ready").press("y").sees("✓ merged");
    assert_eq!(
        (&team.config("main")["retries"], &team.config("main")["model"]),
        (&json!(5), &json!("large"))
    );
}

#[test]
fn a_result_that_the_reviewer_has_not_seen_is_never_approved() {
    let team = protected();
    let author = team.user(AUTHOR);
    author.take(&["proposal", "create", "topic"], "ours").exits(0);
    let machine = team.user(REVIEWER);
    let mut reviewer = open(&machine);

    reviewer.press("a").sees("✓ Ready").loses("--from");
    author.take(&["proposal", "update", "1"], "theirs").exits(0);
    reviewer.press("y").sees("branch_preview_stale");
    assert_eq!(shown(&team)["approved_by"], json!([]));

    reviewer
        .press(ESC)
        .sees("s submit")
        .loses("branch_preview_stale")
        .press(ESC)
        .sees("updated to revision 2");
    reviewer.sees("▸ Since your last").sees("\"retries\": 8");
    team.publish(AUTHOR, "topic", json!({"timeout": 11}));
    reviewer.press("r").sees("out of date").press("a").sees("a does nothing here");
}

#[test]
fn a_moved_tip_shows_an_approval_as_void() {
    let team = protected();
    team.user(AUTHOR).take(&["proposal", "create", "topic"], "theirs").exits(0);
    let machine = team.user(REVIEWER);
    let mut reviewer = open(&machine);
    reviewer.press("a").sees("✓ Ready").press("y").sees("ready to merge");
    team.publish(AUTHOR, "topic", json!({"timeout": 11}));
    reviewer.sees("void: a branch").sees("Approvals 0 of 1").loses("1 of 1 approvals");
}

#[test]
fn bringing_a_proposal_up_to_date_offers_its_decisions_again() {
    let team = protected();
    let machine = team.user(AUTHOR);
    machine.take(&["proposal", "create", "topic"], "theirs").exits(0);
    team.publish(AUTHOR, "topic", json!({"timeout": 11}));
    let mut author = open(&machine);
    author.sees("u bring up to date").press("u").sees("0 of 1 decided").sees(". as before");
    author.press(".").sees("1 of 1 decided").submit().sees("revision 2");
    assert_eq!(shown(&team)["config"]["retries"], 8);
}

#[test]
fn an_admin_merges_without_approvals_only_with_a_reason_which_the_history_shows() {
    let team = protected();
    team.user(AUTHOR).take(&["proposal", "create", "topic"], "theirs").exits(0);
    let machine = team.user(ADMIN);
    let mut admin = open(&machine);
    admin.press("M").sees("this needs a reason").press("y").sees("Not yet");
    admin.press("cCalls are failing\r").sees("✓ Ready").press("y").sees("✓ merged");
    admin.press(ESC).sees("Branches").press("h").sees("reason: Calls are failing");
    sees_row(&mut admin, &["⚠ override", "● live 100%"]);
}

#[test]
fn the_mouse_reaches_a_decided_conflict_and_typed_text_stays_text() {
    let team = protected();
    let title = "Red \x1b[31m\u{202e}title";
    team.user(AUTHOR).take(&["proposal", "create", "topic", "-m", title], "theirs").exits(0);
    let machine = team.user(REVIEWER);
    let mut screen = start(&machine, &[]);
    screen
        .sees("● live")
        .sees("waits for your review")
        .click("Red ␛[31m<U+202E>title")
        .click("Decided conflicts");
    screen.sees("author took topic").sees("What main did").sees("- 3").sees("+ 5");
    screen.click("esc back").sees("Branches").click("1 conflict").sees("Open its proposal, #1");
    assert!(!String::from_utf8_lossy(&screen.output).contains('\u{202e}'));
}
