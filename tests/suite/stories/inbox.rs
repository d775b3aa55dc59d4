//! The inbox itself.

use serde_json::json;

use super::{sees_row, start};
use crate::screen::pty::{ENTER, ESC};
use crate::service::team::{ADMIN, AUTHOR, REVIEWER, Team};
use crate::support::Sandbox;

#[test]
fn a_git_branch_is_left_half_merged_then_finished_from_the_inbox() {
    let sandbox = Sandbox::diverged("notes.txt", "start\n", "on main\n", "on topic\n");
    let mut screen = start(&sandbox, &[]);
    sees_row(&mut screen, &["topic", "↑1", "↓1", "1 conflict"]);
    screen.press("j").sees("Merge it into main").press(ENTER).sees("0 of 1 decided");
    screen.press("t").sees("1 of 1 decided").press(ESC).sees("Needs you");
    screen.press("g").sees("Go on where you left off").press(ENTER).sees("Result ·").submit();
    sees_row(&mut screen, &["topic", "nothing new"]);
    screen.loses("Needs you").press("q").exits(0);
    assert_eq!(sandbox.blob("main:notes.txt"), b"on topic\n");
}

#[test]
fn conflicts_that_git_has_stopped_on_come_before_the_inbox() {
    let sandbox = Sandbox::diverged("notes.txt", "start\n", "on main\n", "on topic\n");
    sandbox.try_git(&["merge", "topic"]).exits(1);
    start(&sandbox, &[]).sees(" resolve ").sees("on topic");
    start(&sandbox, &["inbox"]).sees("Branches");
}

#[test]
fn of_five_thousand_branches_the_filter_finds_one() {
    let sandbox = Sandbox::diverged("notes.txt", "start\n", "on main\n", "on topic\n");
    let tip = sandbox.rev("topic");
    let packed: String = (0..5000).map(|index| format!("{tip} refs/heads/work/{index:04}\n")).collect();
    sandbox.write(".git/packed-refs", packed);
    let mut screen = start(&sandbox, &[]);
    screen.sees("1 of 5002").press("/wk4321").sees("1 of 1 ");
    sees_row(&mut screen, &["work/4321", "1 conflict"]);
    screen.press(ESC).sees("of 5002");
}

#[test]
fn only_branches_in_view_are_compared() {
    let team = Team::new();
    (0..60).for_each(|index| team.branch(&format!("work-{index:02}")));
    let proxy = team.proxy();
    let machine = team.user_behind(AUTHOR, &proxy);
    let mut screen = start(&machine, &[]);
    screen.sees("nothing new").loses("…");
    let compared = proxy.requests().iter().filter(|request| request.target.contains("against=")).count();
    // Rows that were in view before the live line took its room count too.
    let shown = screen.text().matches("nothing new").count();
    assert!((shown..24).contains(&compared), "{compared} compared, {shown} shown");
}

#[test]
fn what_needs_the_user_comes_first_and_in_order() {
    let team = Team::new().diverged();
    team.save(REVIEWER, "topic", json!({"timeout": 1}));
    team.publish(AUTHOR, "topic", json!({"timeout": 2}));
    team.user(AUTHOR).take(&["proposal", "create", "topic", "-m", "More retries"], "theirs").exits(0);
    let proxy = team.proxy();
    let machine = team.user_behind(REVIEWER, &proxy);
    start(&machine, &["merge", "topic"]).sees("0 of 1").press("o").sees("1 of 1").press("q").exits(1);
    proxy.kill_at_write(&machine, &["branch", "create", "next"]);
    let mut screen = start(&machine, &[]);
    let rows =
        ["outcome unknown", "1 of 1 decided", "waits for your review", "its branch has moved", "1 conflict"];
    rows.iter().for_each(|row| _ = screen.sees(row));
    assert!(rows.map(|row| screen.find(row).1).is_sorted(), "{}", screen.text());
    screen
        .press("jx")
        .sees("Forget this review?")
        .press("f")
        .loses("Keep it")
        .press(ENTER)
        .loses("1 of 1 decided");
}

#[test]
fn a_stale_draft_is_reconciled_and_published() {
    let team = Team::new();
    team.save(AUTHOR, "main", json!({"retries": 4}));
    team.publish(ADMIN, "main", json!({"timeout": 20}));
    let machine = team.user(AUTHOR);
    let mut screen = start(&machine, &[]);
    screen.sees("Bring it up to date").press(ENTER).sees("no conflicts").submit();
    screen.sees("Review the next step").press(ESC).sees("publish it on main").press(ENTER);
    screen.sees("no conflicts").submit().sees("Branches").loses("not published");
    assert_eq!((&team.config("main")["retries"], &team.config("main")["timeout"]), (&json!(4), &json!(20)));
}

#[test]
fn the_inbox_switches_between_agents_and_profiles() {
    let team = Team::new();
    Team::on(&team.server, "sales").branch("pricing");
    let machine = Sandbox::diverged("notes.txt", "start\n", "on main\n", "on topic\n");
    let profile = format!(
        "[profiles.work]\nserver = {:?}\ntoken = {:?}\n",
        team.server.url(),
        team.server.token(AUTHOR)
    );
    machine.write("../home/.config/tiebreak/config.toml", profile);
    let mut screen = start(&machine, &[]);
    screen.sees("topic").press("a").sees("Switch to").press(ENTER).sees("Choose an agent").sees("as work");
    screen
        .sees("support")
        .press(ENTER)
        .sees("pricing")
        .press("a")
        .sees("Switch to")
        .press("supp")
        .sees("▸ support")
        .press(ENTER);
    screen
        .sees("support on http")
        .sees("Branches")
        .press("a")
        .sees("Switch to")
        .press("/work")
        .press(ENTER)
        .sees("topic");
}

#[test]
fn a_service_that_refuses_is_named_and_the_inbox_still_ends() {
    let team = Team::new();
    let mut machine = team.user(AUTHOR);
    machine.set_env("TIEBREAK_AGENT", "nobody");
    let mut screen = start(&machine, &[]);
    sees_row(&mut screen, &["⚠", "nobody"]);
    screen.press("q").exits(0);
    machine.tiebreak(&["--json"]).fails(2, "no_terminal");
}

#[test]
fn history_opens_on_the_branch_that_most_callers_get_unless_another_is_chosen() {
    let team = Team::new().diverged();
    team.deploy(ADMIN, json!({"main": 20, "topic": 80}));
    let machine = team.user(AUTHOR);
    let mut screen = start(&machine, &[]);
    screen.sees("● live").sees("Branches").press("h").sees("history  topic").sees("Timeline");
    screen.press(ESC).sees("Branches").press("gh").sees("history  main");
}
