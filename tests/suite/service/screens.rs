//! The screen on a service, through a pseudo-terminal.

use std::sync::mpsc;

use serde_json::json;

use super::proxy::{Proxy, Reply};
use super::team::{AUTHOR, REVIEWER, Team, ok};
use crate::screen::pty::{ENTER, ESC, Pty};

/// A colleague publishes while the next write is on its way, so only the server can tell.
fn overtake_next_write(team: &Team, proxy: &Proxy) {
    let colleague = team.clone();
    proxy.on_write(move |request| {
        colleague.publish(REVIEWER, "main", json!({"retries": 6}));
        request.forward()
    });
}

#[test]
fn branch_preview_stale_refreshes_and_nothing_lands_until_it_is_decided_again() {
    let team = Team::new().diverged();
    let proxy = team.proxy();
    let client = team.user_behind(AUTHOR, &proxy);
    let mut screen = Pty::tiebreak(&client, &["merge", "topic"]);
    screen.sees("/retries").press("t").sees("1 of 1 decided");
    overtake_next_write(&team, &proxy);
    screen.submit().sees("branch_preview_stale").sees("reviewer").sees("0 of 1 decided");
    screen.sees(&client.preview(&["merge", "topic"])["preview_hash"].as_str().unwrap()[..7]);
    screen.press(ENTER).sees("/retries").press("sy").sees("Not yet: 1 conflict");
    assert_eq!((proxy.writes().len(), &team.config("main")["retries"]), (1, &json!(6)));

    screen.press(ENTER).sees("/retries").press("t").submit().exits(0);
    assert_eq!((proxy.writes().len(), &team.config("main")["retries"]), (2, &json!(8)));
}

#[test]
fn draft_reconcile_stale_refreshes_on_the_way_from_a_stale_publish_to_a_new_version() {
    let team = Team::new();
    team.save(AUTHOR, "main", json!({"retries": 4}));
    team.publish(REVIEWER, "main", json!({"retries": 5, "timeout": 20}));
    let proxy = team.proxy();
    let client = team.user_behind(AUTHOR, &proxy);
    let mut screen = Pty::tiebreak(&client, &["publish"]);
    screen.sees("conflict_stale_draft").sees("/retries").press("t").sees("1 of 1 decided");
    overtake_next_write(&team, &proxy);
    screen.submit().sees("draft_reconcile_stale").sees("0 of 1 decided");
    screen.press(ENTER).sees("/retries").press("sy").sees("Not yet: 1 conflict");
    assert_eq!((proxy.writes().len(), &team.draft(AUTHOR, "main")["timeout"]), (1, &json!(10)));

    screen.press(ENTER).sees("/retries").press("t").submit().sees("tiebreak publish");
    assert_eq!(team.config("main")["retries"], 6);
    screen.press(ENTER).sees("config.json").submit().exits(0);
    assert_eq!(["retries", "timeout"].map(|name| team.config("main")[name].clone()), [4, 20]);
}

#[test]
fn the_screen_shows_retries_and_no_log_and_can_be_left_meanwhile() {
    let team = Team::new().diverged();
    let proxy = team.proxy();
    proxy.otherwise(|_| Reply::new(503, &[("retry-after", "500")], ""));
    let mut client = team.user_behind(AUTHOR, &proxy);
    client.set_env("TIEBREAK_LOG", "info");
    let mut screen = Pty::tiebreak(&client, &["merge", "topic", "--deadline", "600"]);
    screen.sees("retry 1 of 10").sees("to the deadline");
    assert!(!String::from_utf8_lossy(&screen.output).contains("traceparent"));
    screen.press("q").exits(1);
}

#[test]
fn a_write_that_is_not_waited_for_stays_unknown_until_it_is_recovered() {
    let team = Team::new().diverged();
    let proxy = team.proxy();
    let ((landed, landing), (_hold, held)) = (mpsc::channel(), mpsc::channel::<()>());
    proxy.on_write(move |request| {
        landed.send(request.forward()).unwrap();
        let _ = held.recv();
        Reply::hang_up()
    });
    let client = team.user_behind(AUTHOR, &proxy);
    let mut screen = Pty::tiebreak(&client, &["merge", "topic", "--deadline", "600"]);
    screen.sees("/retries").press("t").submit().until("the write", |_| landing.try_recv().is_ok());
    screen.press(ESC).sees("not known whether this landed").press("q").exits(4);
    assert_eq!(ok(&client, "recover")["writes"][0]["version"], team.tip("main"));
}
