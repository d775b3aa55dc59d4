//! The tests that each fixture runs.

use serde_json::{Value, json};

use super::{Fixture, Side};
use crate::support::{Run, take_all};

fn preview(fixture: &impl Fixture) -> Value {
    let preview = fixture.sandbox().preview(&fixture.merge());
    assert_ne!(preview["conflicts"], json!([]));
    preview
}

fn submit(fixture: &impl Fixture, decisions: &Value) -> Run {
    fixture.sandbox().submit(&fixture.merge(), decisions)
}

/// `main` has exactly one version more than `before`, with the source's answer. Returns its id.
#[track_caller]
fn landed_once(fixture: &impl Fixture, before: &[String]) -> String {
    let history = fixture.history();
    assert_eq!((&history[1..], fixture.holds()), (before, Side::Theirs));
    history[0].clone()
}

pub fn looking_changes_nothing(fixture: &impl Fixture) {
    let before = fixture.history();
    assert_eq!(preview(fixture)["preview_hash"], preview(fixture)["preview_hash"]);
    fixture
        .sandbox()
        .tiebreak(&[&fixture.merge()[..], &["--yes", "--json"]].concat())
        .fails(1, "unresolved_conflicts");
    assert_eq!((fixture.history(), fixture.holds()), (before, Side::Ours));
}

pub fn the_decided_side_lands(fixture: &impl Fixture) {
    let before = fixture.history();
    let answer = submit(fixture, &take_all(&preview(fixture), "theirs")).exits(0).json();
    let version = landed_once(fixture, &before);
    assert_eq!(
        ["outcome", "version", "recovered"].map(|name| &answer[name]),
        [&json!("applied"), &json!(version), &json!(false)]
    );
}

pub fn a_moved_tip_is_stale(fixture: &impl Fixture) {
    let mut seen = preview(fixture);
    for branch in ["main", "topic"] {
        fixture.advance(branch);
        let before = fixture.history();
        let stale = submit(fixture, &take_all(&seen, "theirs")).fails(3, "branch_preview_stale");
        assert_eq!(fixture.history(), before);
        let fresh = stale.json()["preview"].take();
        assert_ne!(fresh["preview_hash"], seen["preview_hash"]);
        assert_eq!(
            fresh["conflicts"][0]["id"], seen["conflicts"][0]["id"],
            "an unchanged conflict keeps its id"
        );
        seen = fresh;
    }
    let before = fixture.history();
    submit(fixture, &take_all(&seen, "theirs")).exits(0);
    landed_once(fixture, &before);
}

pub fn every_conflict_needs_exactly_one_decision(fixture: &impl Fixture) {
    let (before, complete) = (fixture.history(), take_all(&preview(fixture), "theirs"));
    let altered = |alter: fn(&mut Vec<Value>)| {
        let mut document = complete.clone();
        alter(document["decisions"].as_array_mut().unwrap());
        submit(fixture, &document)
    };
    let incomplete = altered(|list| _ = list.pop()).fails(1, "unresolved_conflicts").json();
    assert_eq!(incomplete["preview"]["conflicts"].as_array().unwrap().len(), 1);
    altered(|list| list.push(list[0].clone())).fails(2, "invalid_decisions");
    altered(|list| list.push(json!({"id": "unknown", "take": "ours"}))).fails(2, "invalid_decisions");
    assert_eq!(fixture.history(), before);
}

pub fn the_same_decisions_land_once(fixture: &impl Fixture) {
    let (before, decisions) = (fixture.history(), take_all(&preview(fixture), "theirs"));
    submit(fixture, &decisions).exits(0);
    submit(fixture, &decisions).fails(3, "branch_preview_stale");
    landed_once(fixture, &before);
}

pub fn of_several_at_once_one_lands(fixture: &impl Fixture) {
    let (before, decisions) = (fixture.history(), take_all(&preview(fixture), "theirs"));
    let runs = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| submit(fixture, &decisions))).map(|racer| racer.join().unwrap())
    });
    assert_eq!(runs.iter().filter(|run| run.code == 0).count(), 1, "{runs:#?}");
    assert!(runs.iter().all(|run| matches!(run.code, 0 | 2 | 3)), "{runs:#?}");
    landed_once(fixture, &before);
}

/// A client that lives looks the write up at once; one that died leaves that to `recover`.
pub fn a_lost_answer_is_looked_up(fixture: &impl Fixture) {
    let (before, sandbox) = (fixture.history(), fixture.sandbox());
    let file = sandbox.root().join("decisions.json");
    sandbox.write(&file, take_all(&preview(fixture), "theirs").to_string());
    let run = fixture.run_losing_the_answer(
        &[&fixture.merge()[..], &["--json", "--decisions", file.to_str().unwrap()]].concat(),
    );
    let recover = || sandbox.tiebreak(&["recover", "--json"]).exits(0).json()["writes"].take();
    let (found, member, value) = match run.code {
        0 => (run.json(), "recovered", json!(true)),
        _ => (recover()[0].take(), "verdict", json!("landed")),
    };
    assert_eq!(
        [&found[member], &found["version"]],
        [&value, &json!(landed_once(fixture, &before))],
        "{found}"
    );
    assert_eq!(recover(), json!([]));
}
