//! Deployments, which the service binds to nothing.

use serde_json::json;

use super::agent::MAIN;
use super::{MERGE, diverged};
use crate::hosted::host::{Reply, StandIn};
use crate::support::take_all;

const DEPLOY: [&str; 3] = ["deploy", "main=90", "topic=10"];

#[test]
fn a_deployment_says_that_it_is_unbound_and_is_read_back() {
    let user = diverged();
    assert_eq!(user.run(&["deploy"]).exits(0).json()["traffic"], json!({MAIN: 100}));
    assert!(user.preview(&DEPLOY)["effects"].to_string().contains("checked just before and read back after"));
    user.take(&DEPLOY, "ours").exits(0).says("read back, and is live");
    assert_eq!(user.run(&["deploy"]).json()["traffic"], json!({MAIN: 90, "topic": 10}));
    assert_eq!(user.take(&DEPLOY, "ours").exits(0).json()["outcome"], "no_change");
    for shares in [["main=90", "topic=20"], ["main=90", "nowhere=10"]] {
        user.run(&["deploy", shares[0], shares[1], "--yes"]).fails(2, "invalid_deployment");
    }
    assert_eq!(user.host.writes().len(), 1);
}

#[test]
fn a_split_that_moved_before_the_write_is_stale() {
    let user = diverged();
    let preview = user.preview(&DEPLOY);
    // The submission reads the list twice for its own preview, and then once just before writing.
    let is_list = |call: &crate::hosted::host::Call| call.path.ends_with("/deployments");
    (0..2).for_each(|_| user.host.intercept(is_list, |agent, call| agent.answer(call)));
    user.host.intercept(is_list, |agent, call| {
        agent.deploy(&[("topic", 100.0)]);
        agent.answer(call)
    });
    user.submit(&DEPLOY, &take_all(&preview, "ours"))
        .fails(3, "deployment_changed")
        .says("moved after the preview");
    assert_eq!(user.host.writes(), []);
}

#[test]
fn deployments_on_either_side_of_ours_are_reported() {
    let user = diverged();
    user.host.on_write(|agent, call| {
        agent.deploy(&[("topic", 100.0)]);
        let answer = agent.answer(call);
        (0..2).for_each(|_| agent.deploy(&[(MAIN, 87.5), ("topic", 12.5)]));
        answer
    });
    let run =
        user.take(&DEPLOY, "ours").exits(0).says("It replaced topic=100").says("is now Main=87.5 topic=12.5");
    assert_eq!([&run.json()["replaced_other"], &run.json()["superseded"]], [true, true]);
    let rounded = user.preview(&["deploy", "main=88", "topic=12"]);
    assert_eq!(rounded["no_change"], false);
}

#[test]
fn a_lost_deployment_is_looked_up_and_never_sent_again_unasked() {
    let user = diverged();
    user.host.lose_answer(Reply::gateway_timeout());
    assert_eq!(user.take(&DEPLOY, "ours").exits(0).json()["recovered"], true);
    user.host.lose_request();
    user.run(&["deploy", "main=100", "--yes"]).fails(4, "outcome_unknown");
    let write = user.sandbox.tiebreak(&["recover", "--json"]).exits(4).json()["writes"][0].take();
    assert_eq!(user.host.writes().len(), 2);
    user.sandbox.tiebreak(&["recover", "--resend", write["id"].as_str().unwrap()]).exits(0);
    assert_eq!(user.run(&["deploy"]).json()["traffic"], json!({MAIN: 100}));
}

#[test]
fn a_merge_that_moves_traffic_says_so_before_and_after() {
    let user = diverged();
    user.host.with(|agent| agent.deploy(&[(MAIN, 90.0), ("topic", 10.0)]));
    assert!(user.preview(&MERGE)["effects"].to_string().contains("may move the 10% of traffic"));
    user.take(&MERGE, "ours").exits(0).says("The traffic moved too, and is now Main=100");
}
