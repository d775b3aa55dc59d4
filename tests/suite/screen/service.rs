//! The same screens on the review service: both stale codes, and writes whose answer is lost.

use std::sync::mpsc::channel;

use serde_json::json;

use super::pty::{ENTER, ESC, Pty};
use crate::service::proxy::Reply;
use crate::service::team::{ADMIN, AUTHOR, REVIEWER, Team};

#[test]
fn a_stale_merge_refreshes_and_lands_only_once_it_is_decided_again() {
    let team = Team::new().diverged();
    let proxy = team.proxy();
    let sandbox = team.user_behind(AUTHOR, &proxy);
    // Only the server can tell: the target moves while the write is on its way.
    let rival = team.clone();
    proxy.on_write(move |request| {
        rival.publish(REVIEWER, "main", json!({"retries": 6}));
        request.forward()
    });
    let mut screen = Pty::tiebreak(&sandbox, &["merge", "topic"]);
    screen.sees("/retries").press("t").submit().sees("branch_preview_stale").sees("1 changed");
    screen.press(ENTER).sees("0 of 1 decided").press("sy").sees("Not yet");
    assert_eq!((team.config("main")["retries"].clone(), proxy.writes().len()), (json!(6), 1));
    screen.press(ENTER).sees("/retries").press("t").submit().exits(0);
    assert_eq!(team.config("main")["retries"], 8);
}

#[test]
fn a_stale_publish_leads_through_reconciliation_back_to_publishing() {
    let team = Team::new();
    team.save(AUTHOR, "main", json!({"retries": 9}));
    team.publish(REVIEWER, "main", json!({"retries": 5}));
    let sandbox = team.user(AUTHOR);
    let mut screen = Pty::tiebreak(&sandbox, &["publish"]);
    screen.sees("conflict_stale_draft").sees("/retries").press("ts").sees("✓ Ready");
    team.publish(REVIEWER, "main", json!({"retries": 6}));
    screen.press("y").sees("draft_reconcile_stale").sees("0 of 1 decided");
    screen.press(ENTER).sees("/retries").press("t").submit().sees("Review the next step");
    assert_eq!(team.config("main")["retries"], 6);
    screen.press(ENTER).sees("no conflicts").submit().exits(0);
    assert_eq!(team.config("main")["retries"], 9);
}

#[test]
fn a_side_is_not_credited_to_whoever_wrote_another_item_at_its_index() {
    let (team, tool) = (Team::new(), |name: &str, limit: u8| json!({"name": name, "limit": limit}));
    team.publish(ADMIN, "main", json!({"tools": [tool("a", 1), tool("b", 1), tool("c", 1)]}));
    team.branch("topic");
    team.publish(REVIEWER, "main", json!({"tools": [tool("b", 1), tool("c", 2)]}));
    team.publish(AUTHOR, "topic", json!({"tools": [tool("a", 1), tool("b", 1), tool("c", 3)]}));
    let sandbox = team.user(AUTHOR);
    let mut screen = Pty::tiebreak(&sandbox, &["merge", "topic"]);
    screen.sees("/tools/1/limit").sees(&format!("· {REVIEWER} ·"));
    assert!(!screen.text().contains(&format!("· {ADMIN} ·")), "{}", screen.text());
}

#[test]
fn giving_up_on_a_write_leaves_its_outcome_unknown_until_it_is_looked_up() {
    for (key, code) in [("r", 0), ("q", 4)] {
        let team = Team::new().diverged();
        let proxy = team.proxy();
        let sandbox = team.user_behind(AUTHOR, &proxy);
        let (release, held) = channel::<()>();
        proxy.on_write(move |request| {
            request.forward();
            let _ = held.recv();
            Reply::hang_up()
        });
        let mut screen = Pty::tiebreak(&sandbox, &["merge", "topic"]);
        screen.sees("/retries").press("t").submit().sees("stop waiting");
        screen.until("the write", |_| team.config("main")["retries"] == 8);
        screen.press(ESC).sees("It is not known whether this landed").press("y").press(key).exits(code);
        assert_eq!(proxy.writes().len(), 1);
        drop(release);
    }
}

#[test]
fn a_retry_shows_while_the_preview_loads_and_esc_ends_the_wait() {
    let team = Team::new().diverged();
    let proxy = team.proxy();
    proxy.otherwise(|_| Reply::new(503, &[("Retry-After", "20")], ""));
    let sandbox = team.user_behind(AUTHOR, &proxy);
    Pty::tiebreak(&sandbox, &["merge", "topic"]).sees("retry").press(ESC).exits(1);
    assert!(proxy.writes().is_empty());
}
