//! The recovery screen, after a client was killed in mid-write.

use serde_json::json;

use super::start;
use crate::screen::pty::{ENTER, ESC, Pty};
use crate::service::team::{AUTHOR, REVIEWER, Server, Team};
use crate::support::Sandbox;

fn recovery(machine: &Sandbox) -> Pty {
    let mut screen = start(machine, &[]);
    screen.sees("outcome unknown").press(ENTER).sees("Evidence");
    screen
}

#[test]
fn looking_sends_nothing_and_a_safe_write_can_be_sent_again() {
    let team = Team::new();
    team.save(AUTHOR, "main", json!({"retries": 4}));
    let proxy = team.proxy();
    let machine = team.user_behind(AUTHOR, &proxy);
    proxy.kill_at_write(&machine, &["publish", "--yes"]);
    let mut screen = recovery(&machine);
    screen.sees("publish the draft of main").sees("not landed so far").sees("cannot apply twice");
    assert_eq!(proxy.writes().len(), 1);
    screen.press("y").sees("✓ landed").press(ESC).sees("Branches").loses("outcome unknown");
    assert_eq!(team.config("main")["retries"], 4);
}

#[test]
fn a_write_that_could_apply_twice_is_only_looked_for_again() {
    let team = Team::on(&Server::start(false), "support");
    let proxy = team.proxy();
    let machine = team.user_behind(AUTHOR, &proxy);
    let late = proxy.kill_at_write(&machine, &["branch", "create", "next"]);
    let mut screen = recovery(&machine);
    screen.sees("It may still land").press("y").sees("y does nothing here");
    late.forward();
    screen.press("r").sees("✓ landed");
    assert_eq!(proxy.writes().len(), 1);
}

#[test]
fn an_overtaken_write_offers_only_the_way_back() {
    let team = Team::on(&Server::start(false), "support");
    team.save(AUTHOR, "main", json!({"retries": 4}));
    let proxy = team.proxy();
    let machine = team.user_behind(AUTHOR, &proxy);
    proxy.kill_at_write(&machine, &["publish", "--yes"]);
    team.publish(REVIEWER, "main", json!({"retries": 5}));
    recovery(&machine).sees("✗ overtaken").sees("reviewer put").press("y").sees("y does nothing here");
}
