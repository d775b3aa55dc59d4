//! Merge, rebase, reconcile, publish and revert on the service, without the screen.

use serde_json::json;

use super::team::{ADMIN, AUTHOR, REVIEWER, Team, first_config, ok, run, with, words};
use crate::support::take_all;

#[test]
fn a_merge_conflicts_by_field_and_lands_the_typed_value() {
    let team = Team::new().diverged();
    let (client, tips) = (team.user(AUTHOR), [team.tip("main"), team.tip("topic")]);
    let preview = client.preview(&["merge", "topic"]);
    assert_eq!(preview["bound"], json!({"target_tip": tips[0], "source_tip": tips[1]}));
    let conflict = &preview["conflicts"][0];
    assert_eq!(["field", "base", "ours", "theirs"].map(|name| &conflict[name]), ["/retries", "3", "5", "8"]);
    let typed = |text: &str| {
        let decisions = json!([{"id": conflict["id"], "take": "text", "text": text}]);
        let document =
            json!({"preview_hash": preview["preview_hash"], "decisions": decisions, "accept_problems": true});
        client.submit(&["merge", "topic", "-m", "Meet half way"], &document)
    };
    typed("six").fails(2, "invalid_config");
    let version = typed("6").exits(0).json()["version"].take();
    assert_eq!(team.config("main"), with(first_config(), json!({"retries": 6, "model": "large"})));
    let newest = ok(&client, "log")["versions"][0].take();
    assert_eq!(
        [&newest["id"], &newest["parents"], &newest["message"]],
        [&version, &json!(tips), &json!("Meet half way")]
    );
}

#[test]
fn an_edit_replaces_the_whole_result() {
    let team = Team::new().diverged();
    let client = team.user(AUTHOR);
    let mut decisions = take_all(&client.preview(&["merge", "topic"]), "ours");
    decisions["edits"] = json!([{"path": "config.json", "text": "{\"all\": \"new\"}\n"}]);
    client.submit(&["merge", "topic"], &decisions).exits(0);
    assert_eq!(team.config("main"), json!({"all": "new"}));
}

#[test]
fn the_server_lands_only_the_bytes_that_were_seen() {
    let team = Team::new().diverged();
    let (proxy, tip) = (team.proxy(), team.tip("main"));
    proxy.on_write(|request| {
        super::proxy::Request { body: request.body.replace("\"theirs\"", "\"ours\""), ..request.clone() }
            .forward()
    });
    team.user_behind(AUTHOR, &proxy).take(&["merge", "topic"], "theirs").fails(2, "result_mismatch");
    assert_eq!(team.tip("main"), tip);
}

#[test]
fn a_rebase_makes_one_version_on_the_branch() {
    let team = Team::new().diverged();
    let (client, main) = (team.user(AUTHOR), team.tip("main"));
    let args = words("rebase main --branch topic");
    client.take(&args, "ours").exits(0);
    assert_eq!(
        (team.config("topic"), team.tip("main")),
        (with(first_config(), json!({"retries": 5, "model": "large"})), main)
    );
    assert_eq!(client.take(&args, "ours").exits(0).json()["outcome"], "no_change");
    ok(&client, "merge topic --yes");
}

#[test]
fn a_tip_that_moves_while_the_request_is_on_its_way_is_stale() {
    let team = Team::new().diverged();
    let proxy = team.proxy();
    let client = team.user_behind(AUTHOR, &proxy);
    team.save(AUTHOR, "main", json!({"model": "mine"}));
    let cases = [
        ("merge topic", "branch_preview_stale"),
        ("rebase main --branch topic", "branch_preview_stale"),
        ("reconcile", "draft_reconcile_stale"),
    ];
    for (round, (command, code)) in cases.into_iter().enumerate() {
        let colleague = team.clone();
        proxy.on_write(move |request| {
            colleague.publish(REVIEWER, "main", json!({"timeout": round}));
            request.forward()
        });
        let fresh = client.take(&words(command), "theirs").fails(3, code).json()["preview"].take();
        assert_eq!(fresh["preview_hash"], client.preview(&words(command))["preview_hash"]);
        assert_eq!(proxy.writes().len(), round + 1, "a stale write is never sent again");
    }
}

#[test]
fn a_stale_publish_keeps_the_draft_and_leads_into_reconciliation() {
    let team = Team::new();
    let client = team.user(AUTHOR);
    team.save(AUTHOR, "main", json!({"prompt": "Be very brief.\nBe kind.\n", "retries": 4}));
    team.publish(REVIEWER, "main", json!({"prompt": "Be brief.\nBe kind.\nBe honest.\n", "retries": 5}));
    let stale = run(&client, "publish --yes").fails(3, "conflict_stale_draft").json();
    assert_eq!(
        [&stale["next"], &stale["preview"]["operation"]],
        ["tiebreak reconcile --branch main", "reconcile"]
    );

    run(&client, "reconcile --yes").fails(1, "unresolved_conflicts");
    let reconciled = client.submit(&["reconcile"], &take_all(&stale["preview"], "theirs")).exits(0).json();
    assert_eq!(reconciled["next"], "tiebreak publish --branch main");
    let draft = ok(&client, "draft show");
    assert_eq!(
        [&draft["base_version_id"], &draft["draft_hash"]],
        [&json!(team.tip("main")), &reconciled["draft_hash"]]
    );
    assert_eq!(team.config("main")["retries"], 5);

    ok(&client, "publish --yes");
    let expected = json!({"prompt": "Be very brief.\nBe kind.\nBe honest.\n", "retries": 4});
    assert_eq!(
        (team.config("main"), team.draft(AUTHOR, "main")),
        (with(first_config(), expected), json!(null))
    );
}

#[test]
fn reconcile_and_publish_are_bound_to_the_draft() {
    let team = Team::new();
    let client = team.user(AUTHOR);
    for (round, (command, code)) in
        [("publish", "conflict_stale_draft"), ("reconcile", "draft_reconcile_stale")].into_iter().enumerate()
    {
        team.save(AUTHOR, "main", json!({"retries": 4}));
        let decisions = take_all(&client.preview(&[command]), "theirs");
        team.save(AUTHOR, "main", json!({"retries": 5}));
        client.submit(&[command], &decisions).fails(3, code);
        team.publish(REVIEWER, "main", json!({"timeout": round}));
    }
    assert_eq!(team.config("main")["retries"], 3);
}

#[test]
fn an_identical_draft_makes_no_version() {
    let team = Team::new();
    let tip = team.tip("main");
    team.save(AUTHOR, "main", json!({}));
    run(&team.user(AUTHOR), "publish --yes").fails(2, "draft_unchanged");
    assert_eq!(team.tip("main"), tip);
}

#[test]
fn a_revert_restores_or_undoes_a_version_in_the_draft() {
    let team = Team::new();
    let (client, first) = (team.user(AUTHOR), team.tip("main"));
    let bad = team.publish(ADMIN, "main", json!({"model": "broken"}));
    let tip = team.publish(ADMIN, "main", json!({"timeout": 20}));
    run(&client, &format!("revert {bad} --yes")).fails(2, "usage").says("--commit");

    let hash = ok(&client, &format!("revert --to {} --yes", &first[..8]))["draft_hash"]
        .as_str()
        .unwrap()
        .to_string();
    assert_eq!((team.draft(AUTHOR, "main"), team.tip("main")), (first_config(), tip));
    run(&client, &format!("revert --commit {bad} --yes")).fails(2, "draft_exists").says(&hash);
    run(&client, &format!("revert --commit {bad} --replace-draft {first} --yes"))
        .fails(3, "draft_hash_changed");
    run(&client, &format!("revert --commit {bad} --replace-draft {hash} --yes"))
        .exits(0)
        .says("copy of the old draft");
    ok(&client, "publish --yes");
    assert_eq!(team.config("main"), with(first_config(), json!({"timeout": 20})));
}

#[test]
fn a_revert_is_bound_to_the_tip() {
    let team = Team::new();
    let (client, first) = (team.user(AUTHOR), team.tip("main"));
    team.publish(ADMIN, "main", json!({"model": "broken"}));
    let args = ["revert", "--to", &first];
    let decisions = take_all(&client.preview(&args), "theirs");
    team.publish(ADMIN, "main", json!({"model": "mended"}));
    client.submit(&args, &decisions).fails(3, "branch_tip_changed");
    assert_eq!(team.draft(AUTHOR, "main"), json!(null));
}

#[test]
fn exported_decisions_land_for_a_second_person() {
    let team = Team::new().diverged();
    let (author, reviewer) = (team.user(AUTHOR), team.user(REVIEWER));
    author.write("mine.json", take_all(&author.preview(&["merge", "topic"]), "theirs").to_string());
    author.tiebreak(&words("merge topic --from mine.json --export markdown")).exits(0).says("/retries");
    reviewer.write(
        "theirs.json",
        author.tiebreak(&words("merge topic --from mine.json --export decisions")).exits(0).stdout,
    );
    assert!(reviewer.text("theirs.json").contains("result_hash"));
    assert_eq!(team.config("main")["retries"], 5);
    ok(&reviewer, "merge topic --decisions theirs.json");
    assert_eq!(team.config("main")["retries"], 8);
}

#[test]
fn with_no_change_an_edit_is_refused_and_the_answer_names_the_written_branch() {
    let team = Team::new();
    let client = team.user(AUTHOR);
    team.branch("topic");
    let tip = team.publish(AUTHOR, "topic", json!({"retries": 8}));
    assert_eq!(ok(&client, "rebase main --branch topic --yes")["version"], tip);
    team.save(AUTHOR, "main", json!({"retries": 4}));
    assert_eq!(ok(&client, "reconcile --yes")["version"], team.tip("main"));
    let mut decisions = take_all(&client.preview(&["reconcile"]), "ours");
    decisions["edits"] = json!([{"path": "config.json", "text": "{}"}]);
    client.submit(&["reconcile"], &decisions).fails(2, "invalid_decisions");
}
