//! How many requests a command costs, where the service has no call that answers it at once.

use std::collections::HashSet;
use std::time::Duration;

use tiebreak::backend::elevenlabs::ElevenLabs;
use tiebreak::backend::http::Options;
use tiebreak::backend::{Backend, unobserved};

use super::agent::{Agent, MAIN, branch_id, version_id};
use super::{SPEED, diverged};
use crate::hosted::host::{Reply, StandIn, User, column};

/// Forty versions on the main branch, then thirty more branches, on 16 pages in all.
fn busy() -> User<Agent> {
    let user = diverged();
    user.host.with(|agent| {
        (1..=40).for_each(|speed| agent.set(MAIN, SPEED, speed));
        (1..=30).for_each(|number| agent.fork(&format!("other-{number}")));
    });
    user
}

fn count(user: &User<Agent>, route: &str) -> usize {
    user.host.calls().iter().filter(|call| call.path.ends_with(route)).count()
}

#[track_caller]
fn nothing_was_asked_twice(user: &User<Agent>) {
    let calls = user.host.calls();
    assert_eq!(calls.iter().map(|call| (&call.path, &call.query)).collect::<HashSet<_>>().len(), calls.len());
}

#[test]
fn comparisons_share_the_list_that_has_their_counts() {
    let user = busy();
    let listed = user.run(&["branch", "list", "--against", "main"]).exits(0).json();
    assert_eq!(column(&listed["branches"], "name").len(), 32);
    assert_eq!(count(&user, "/merge-preview"), 31);
    // Once without the counts, and with them once every five seconds. A list for each branch makes 33.
    assert!(count(&user, "/branches") / 16 < 10, "{}", count(&user, "/branches"));
}

#[tokio::test]
async fn a_branch_that_is_newer_than_the_counts_is_compared_too() {
    let user = diverged();
    let service =
        ElevenLabs::new(&user.host.url, Agent::FLAG[1], Agent::CREDENTIAL.1, Options::default()).unwrap();
    service.standing("topic", None, &unobserved()).await.unwrap();
    user.host.with(|agent| agent.fork("late"));
    assert_eq!(service.standing("late", None, &unobserved()).await.unwrap().ahead, 1);
}

#[test]
fn pages_are_read_side_by_side_but_not_all_at_once() {
    let user = busy();
    user.host.set_delay(Duration::from_millis(300));
    let names = column(&user.run(&["branch", "list"]).exits(0).json()["branches"], "name");
    assert!(names[2..].iter().zip(1..=30).all(|(name, number)| *name == format!("other-{number}")));
    assert!((3..=9).contains(&user.host.most_at_once()), "{}", user.host.most_at_once());
}

#[test]
fn a_short_id_is_found_on_any_branch_and_ends_the_search() {
    let user = busy();
    let show = |index| {
        let id = version_id(index);
        let shown = user.run(&["show", &id[id.len() - 7..]]).exits(0);
        assert!(shown.stdout.contains(&id), "{shown:?}");
    };
    let [main, topic] = [MAIN, "topic"].map(|name| user.host.with(|agent| agent.tip(name)));
    show(main);
    let calls = user.host.calls();
    assert!(calls.iter().filter(|call| call.query.contains_key("branch_id")).count() < 32);
    // The oldest that is looked for, and the branch that is searched last.
    show(main - 29);
    show(topic);
    let too_old = version_id(main - 30);
    user.run(&["show", &too_old[too_old.len() - 7..]]).fails(2, "version_not_found");
}

#[test]
fn a_long_log_asks_for_nothing_twice() {
    let user = busy();
    let log = user.run(&["log", "-n", "100"]).exits(0).json();
    assert_eq!(column(&log["versions"], "message").len(), 42);
    nothing_was_asked_twice(&user);
}

#[test]
fn searches_of_branches_that_share_history_ask_for_nothing_twice() {
    let user = busy();
    user.run(&["show", "nowhere"]).fails(2, "version_not_found");
    nothing_was_asked_twice(&user);
}

#[test]
fn a_short_id_on_main_is_found_whatever_other_branches_answer_sooner() {
    let user = diverged();
    let (main, topic) = user.host.with(|agent| {
        (1..=20).for_each(|speed| agent.set(MAIN, SPEED, speed));
        (version_id(agent.tip(MAIN) - 19), branch_id(agent.index("topic")))
    });
    user.host
        .intercept(move |call| call.query.get("branch_id") == Some(&topic), |_, _| Reply(404, "gone".into()));
    let shown = user.run(&["show", &main[main.len() - 7..]]).exits(0);
    assert_eq!(shown.json()["version"], main);
}
