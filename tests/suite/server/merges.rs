//! Merge and rebase: previews, what an execution is bound to, and the choice of base.

use std::collections::{BTreeSet, HashMap};

use reqwest::Method;
use serde_json::{Value, json};
use tiebreak::wire::{Preview, config_hash};

use super::api::{Service, column, execution, with};

#[test]
fn a_merge_lands_the_decided_result_with_both_parents() {
    let service = Service::diverged();
    let user = &service.writer;
    let (main, topic) = (user.tip("main"), user.tip("topic"));
    let preview = user.preview("topic", "main");
    assert_eq!(preview["bound"], json!({"source_tip": topic, "target_tip": main}));
    assert_eq!(column(&preview["conflicts"], "field"), json!(["/a"]));
    assert_eq!(preview, service.admin.preview("topic", "main"));
    assert_eq!(user.tip("main"), main);

    let landed = user.post("merge", execution(&preview, "ours")).ok();
    assert_eq!(landed["version"]["parents"], json!([main, topic]));
    assert_eq!(user.config("main"), json!({"a": 1, "b": 2, "c": 0}));
    user.post("merge", execution(&preview, "ours")).fails(409, "branch_preview_stale");
    assert_eq!(user.merge("topic", "main", "ours").ok()["outcome"], "no_change");
}

#[test]
fn a_client_builds_the_same_conflicts_from_the_three_configurations() {
    let service = Service::diverged();
    let preview: Preview =
        serde_json::from_str(&service.writer.get("merge?source=topic&target=main").text).unwrap();
    let own: Vec<_> =
        preview.configs.document().unwrap().conflicts.into_iter().map(|conflict| conflict.id).collect();
    assert_eq!(own, [preview.conflicts[0].id.clone()]);
}

#[test]
fn either_tip_an_option_or_the_hash_makes_an_execution_stale() {
    let service = Service::diverged();
    let user = &service.writer;
    for (count, route) in [(10, "merge"), (20, "rebase")] {
        let preview = format!("{route}?source=topic&target=main");
        for moved in ["main", "topic"] {
            let body = execution(&user.get(&preview).ok(), "ours");
            user.change(moved, json!({moved: count}));
            user.post(route, body).fails(409, "branch_preview_stale").says(moved);
        }
        let body = execution(&user.get(&preview).ok(), "ours");
        user.post(route, with(&body, json!({"preview_hash": "0"}))).fails(409, "branch_preview_stale");
    }
    let body = execution(&user.preview("topic", "main"), "ours");
    for style in ["squash", "no_ff", "ff_only"] {
        user.post("merge", with(&body, json!({"style": style}))).fails(409, "branch_preview_stale");
    }
    assert_eq!(user.get("versions/main").ok()["version"]["kind"], "publish");
}

#[test]
fn wrong_decisions_and_wrong_results_write_nothing() {
    let service = Service::diverged();
    let user = &service.writer;
    let (tip, preview) = (user.tip("main"), user.preview("topic", "main"));
    let send = |resolution| {
        user.post("merge", with(&execution(&preview, "ours"), json!({"resolution": resolution})))
    };
    let ours = json!({"id": preview["conflicts"][0]["id"], "take": "ours"});
    send(json!({})).fails(422, "unresolved_conflicts");
    send(json!({"edit": "{}"})).fails(422, "unresolved_conflicts");
    send(json!({"decisions": [ours, ours]})).fails(422, "invalid_decisions");
    send(json!({"decisions": [ours, {"id": "other", "take": "ours"}]})).fails(422, "invalid_decisions");
    send(json!({"decisions": [with(&ours, json!({"take": "text", "text": "[1"}))]}))
        .fails(422, "invalid_config");
    send(json!({"decisions": [ours], "edit": r#"{"a": 1, "a": 2}"#})).fails(422, "invalid_config");
    send(json!({"decisions": [ours], "config_hash": config_hash(b"{}")})).fails(409, "result_mismatch");
    assert_eq!(user.tip("main"), tip);

    let edit = "\u{feff}{\"a\": 3}\r\n";
    send(json!({"decisions": [ours], "edit": edit, "config_hash": config_hash(edit.as_bytes())})).ok();
    assert_eq!(user.config("main"), json!({"a": 3}));
}

#[test]
fn key_order_number_spelling_and_layout_survive_a_merge() {
    let service = Service::new();
    let user = &service.writer;
    let text = |z: &str, a: &str| {
        format!("{{\"z\": {z},\r\n\t\"big\": 123456789012345678901234567890, \"a\": {a}}}")
    };
    let publish = |branch: &str, config: String| {
        user.send(Method::PUT, &format!("branches/{branch}/draft"), format!("{{\"config\": {config}}}")).ok();
        user.publish(branch, json!({})).ok();
    };
    publish("main", text("1", "2"));
    user.branch("topic");
    publish("main", text("1.50", "2"));
    publish("topic", text("1", "1E3"));
    user.merge("topic", "main", "ours").ok();
    user.get("versions/main").says(&text("1.50", "1E3"));
}

#[test]
fn a_rebase_makes_one_version_on_the_branch() {
    let service = Service::diverged();
    let user = &service.writer;
    let (main, topic) = (user.tip("main"), user.tip("topic"));
    let landed = user.run("rebase?source=topic&target=main", "theirs").ok();
    assert_eq!(landed["version"]["parents"], json!([topic, main]));
    assert_eq!((user.tip("main"), user.config("topic")), (main, json!({"a": 2, "b": 2, "c": 0})));
    assert_eq!(user.run("rebase?source=topic&target=main", "theirs").ok()["outcome"], "no_change");
}

#[test]
fn a_decided_conflict_does_not_return_after_a_merge_a_squash_or_a_rebase() {
    for first in ["merge?", "merge?style=squash&", "rebase?"] {
        let service = Service::diverged();
        let user = &service.writer;
        user.run(&format!("{first}source=topic&target=main"), "ours").ok();
        user.change("topic", json!({"b": 3}));
        user.change("main", json!({"c": 4}));
        assert_eq!(user.preview("topic", "main")["conflicts"], json!([]), "{first}");
        user.merge("topic", "main", "theirs").ok();
        assert_eq!(user.config("main"), json!({"a": 1, "b": 3, "c": 4}), "{first}");
    }
}

#[test]
fn a_squash_has_one_parent_and_keeps_the_source_out_of_the_log() {
    let service = Service::diverged();
    let user = &service.writer;
    let main = user.tip("main");
    let version = user.run("merge?source=topic&target=main&style=squash", "ours").ok()["version"].clone();
    assert_eq!((&version["parents"], &version["squashed"]), (&json!([main]), &json!(user.tip("topic"))));
    assert_eq!(column(&user.all("branches/main/versions"), "kind"), json!(["squash", "publish", "create"]));
}

#[test]
fn only_ff_only_fast_forwards() {
    let service = Service::diverged();
    let user = &service.writer;
    let ff_only = "merge?source=topic&target=main&style=ff_only";
    user.get(ff_only).fails(409, "not_fast_forward");
    user.run("rebase?source=topic&target=main", "ours").ok();
    let edited = with(&execution(&user.get(ff_only).ok(), "ours"), json!({"resolution": {"edit": "{}"}}));
    user.post("merge", edited).fails(409, "not_fast_forward");
    user.run(ff_only, "ours").ok();
    assert_eq!(user.tip("main"), user.tip("topic"));

    let topic = user.change("topic", json!({"c": 1}));
    assert_eq!(user.merge("topic", "main", "ours").ok()["version"]["parents"][1], topic);
}

/// Each of the two branches merges what the other had, so that they have two best bases.
fn criss_cross(service: &Service, into_main: &str, into_topic: &str) {
    let main = service.writer.tip("main");
    service.writer.merge("topic", "main", into_main).ok();
    service.writer.merge(&main, "topic", into_topic).ok();
}

#[test]
fn a_criss_cross_merges_from_both_of_its_bases() {
    let service = Service::new();
    let user = &service.writer;
    user.branch("topic");
    for round in [10, 20, 30] {
        user.change("main", json!({"a": round}));
        user.change("topic", json!({"b": round}));
        criss_cross(&service, "ours", "ours");
    }
    // With either base alone, one of these would be a conflict.
    user.change("main", json!({"b": 1}));
    user.change("topic", json!({"a": 2}));
    assert_eq!(user.all("branches?against=main")[1]["standing"]["conflicts"], 0);
    assert_eq!(user.preview("topic", "main")["conflicts"], json!([]));
    user.merge("topic", "main", "ours").ok();
    assert_eq!(user.config("main"), json!({"a": 2, "b": 1, "c": 0}));
}

#[test]
fn a_conflict_that_a_criss_cross_settled_in_two_ways_is_asked_again() {
    for (into_main, into_topic, conflicts) in
        [("ours", "ours", 1), ("base", "ours", 1), ("ours", "theirs", 0)]
    {
        let service = Service::diverged();
        criss_cross(&service, into_main, into_topic);
        let preview = service.writer.preview("topic", "main");
        assert_eq!(preview["conflicts"].as_array().unwrap().len(), conflicts, "{into_main}, {into_topic}");
    }
}

#[test]
fn counts_and_bases_agree_with_whole_sets_of_ancestors() {
    let service = Service::new();
    let user = &service.writer;
    let names = ["main", "w", "x", "y"];
    names[1..].iter().for_each(|name| user.branch(name));
    let root = user.tip("main");
    let mut ancestors = HashMap::from([(root.clone(), BTreeSet::from([root]))]);
    let mut random = fastrand::Rng::with_seed(7);
    for step in 0..50 {
        let (own, other) = (names[random.usize(..4)], names[random.usize(..4)]);
        let mut reached = ancestors[&user.tip(own)].clone();
        match random.usize(..6) {
            0 => _ = user.merge(other, own, "ours").ok(),
            1 => _ = user.run(&format!("merge?source={other}&target={own}&style=squash"), "ours").ok(),
            2 => _ = user.run(&format!("rebase?source={own}&target={other}"), "ours").ok(),
            _ => _ = user.change(own, json!({own: step})),
        }
        let version = user.get(&format!("versions/{own}")).ok()["version"].clone();
        let id = version["id"].as_str().unwrap().to_owned();
        let sources = [&version["parents"][1], &version["squashed"]];
        reached.extend(
            sources.into_iter().filter_map(Value::as_str).flat_map(|source| ancestors[source].clone()),
        );
        reached.insert(id.clone());
        ancestors.insert(id, reached.clone());

        let listed = user.get(&format!("branches?against={own}")).ok();
        for branch in listed["items"].as_array().unwrap() {
            let theirs = &ancestors[branch["tip_version_id"].as_str().unwrap()];
            let (ahead, behind) = (theirs.difference(&reached).count(), reached.difference(theirs).count());
            assert_eq!(
                branch["standing"],
                json!({"ahead": ahead, "behind": behind, "conflicts": 0}),
                "step {step}"
            );
        }
        assert!(
            listed["items"]
                .as_array()
                .unwrap()
                .contains(&user.get(&format!("branches/{other}?against={own}")).ok())
        );
        let base = user.preview(other, own)["base_version_id"].as_str().unwrap().to_owned();
        let common = &reached & &ancestors[&user.tip(other)];
        assert_eq!(common.iter().filter(|id| ancestors[*id].contains(&base)).count(), 1, "step {step}");
    }
}

#[test]
fn a_preview_does_not_read_the_history_that_the_branches_share() {
    let service = Service::diverged();
    let user = &service.writer;
    // The branch is old, but has been rebased: its own first version lies below all that is shared.
    (0..60).for_each(|count| _ = user.change("main", json!({"c": count + 1})));
    user.run("rebase?source=topic&target=main", "theirs").ok();
    user.change("main", json!({"a": 5}));
    assert_eq!(service.database.execute("DELETE FROM versions WHERE number < 55"), 54);

    let standing = &user.get("branches/topic?against=main").ok()["standing"];
    assert_eq!(*standing, json!({"ahead": 2, "behind": 1, "conflicts": 1}));
    user.merge("topic", "main", "ours").ok();
}
