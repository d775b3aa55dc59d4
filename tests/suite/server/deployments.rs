//! Traffic splits, and the live configuration.

use serde_json::{Value, json};

use super::api::{Service, column};

#[test]
fn a_split_must_sum_to_100_over_published_branches() {
    let service = Service::diverged();
    let user = &service.writer;
    user.branch("empty");
    user.patch("branches/topic", json!({"archived": true})).ok();
    for (traffic, why) in [
        (json!({"main": 99}), "sum to 99"),
        (json!({}), "sum to 0"),
        (json!({"main": u32::MAX, "topic": 101}), "sum to 4294967396"),
        (json!({"main": 90, "absent": 10}), "no branch"),
        (json!({"main": 90, "topic": 10}), "archived"),
        (json!({"main": 90, "empty": 10}), "no version of its own"),
    ] {
        user.deploy(traffic).fails(422, "invalid_deployment").says(why);
    }
    assert_eq!(column(&user.all("deployments"), "traffic"), json!([{"main": 100}]));
}

#[test]
fn the_last_split_wins_and_the_current_one_is_a_no_op() {
    let service = Service::diverged();
    let user = &service.writer;
    assert_eq!(user.deploy(json!({"main": 100, "topic": 0})).ok()["outcome"], "no_change");
    user.deploy(json!({"main": 90, "topic": 10})).ok();
    user.patch("branches/topic", json!({"archived": true})).fails(409, "branch_in_use");
    let last = service.admin.deploy(json!({"main": 0, "topic": 100})).ok();
    assert_eq!(last["previous"]["author"], "writer");
    assert_eq!(user.get("deployment").ok(), last["deployment"]);
    let history = json!([{"topic": 100}, {"main": 90, "topic": 10}, {"main": 100}]);
    assert_eq!(column(&user.all("deployments"), "traffic"), history);
}

#[test]
fn a_caller_changes_branch_only_when_its_own_loses_traffic() {
    let service = Service::diverged();
    let user = &service.writer;
    user.branch("canary");
    user.change("canary", json!({"c": 1}));
    let branches = || -> Vec<Value> {
        (0..80).map(|key| user.get(&format!("live?key={key}")).ok()["branch"].clone()).collect()
    };
    user.deploy(json!({"main": 50, "topic": 50})).ok();
    let before = branches();
    assert!(before.contains(&json!("main")) && before.contains(&json!("topic")));
    user.deploy(json!({"canary": 40, "main": 50, "topic": 10})).ok();
    let moves: Vec<_> = before.into_iter().zip(branches()).filter(|(old, new)| old != new).collect();
    assert!(
        !moves.is_empty() && moves.iter().all(|(old, new)| old == "topic" && new == "canary"),
        "{moves:?}"
    );
}

#[test]
fn a_new_version_is_live_at_once() {
    let service = Service::new();
    let version = service.writer.change("main", json!({"a": 1}));
    let live = service.writer.get("live?key=caller").ok();
    assert_eq!(live, json!({"branch": "main", "version_id": version, "config": {"a": 1, "b": 0, "c": 0}}));
}
