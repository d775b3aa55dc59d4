//! Drafts: saving, publishing, reconciling, and reverting into one.

use reqwest::Method;
use serde_json::json;

use super::api::{Service, column, execution, with};

const DRAFT: &str = "branches/main/draft";
const RECONCILE: &str = "branches/main/reconcile";

#[test]
fn a_draft_belongs_to_one_user_and_the_last_save_wins() {
    let service = Service::new();
    let first = service.writer.save("main", json!({"a": 1}));
    service.admin.get(DRAFT).fails(404, "draft_not_found");
    service.admin.get("branches/main/publish").fails(404, "draft_not_found");
    service.admin.delete(DRAFT).fails(404, "draft_not_found");
    assert_eq!(service.admin.all("drafts"), json!([]));

    let second = service.writer.put(DRAFT, json!({"config": {"a": 2}})).ok();
    assert_eq!(second["replaced_draft_hash"], first["draft_hash"]);
    assert_eq!(service.writer.get(DRAFT).ok()["config"], json!({"a": 2}));
    service.writer.delete(&format!("{DRAFT}?expected_draft_hash=0")).fails(409, "draft_hash_changed");
    service.writer.delete(DRAFT).ok();
    service.writer.delete(DRAFT).fails(404, "draft_not_found");
}

#[test]
fn a_new_draft_takes_the_given_base_and_then_keeps_it() {
    let service = Service::diverged();
    let user = &service.writer;
    let root = user.get("/v1/agents/support").ok()["first_version_id"].clone();
    let save = |base| user.put(DRAFT, json!({"config": {}, "base_version_id": base}));
    save(json!(user.tip("topic"))).fails(404, "version_not_found");
    assert_eq!(save(root.clone()).ok()["draft"]["base_version_id"], root);
    assert_eq!(save(json!(user.tip("main"))).ok()["draft"]["base_version_id"], root);
}

#[test]
fn publishing_is_bound_to_the_draft_and_consumes_it() {
    let service = Service::new();
    let user = &service.writer;
    user.save("main", json!({"a": 1}));
    let old = user.publication("main");
    user.save("main", json!({"a": 2}));
    user.post("branches/main/publish", old).fails(409, "draft_hash_changed");

    let body = with(&user.publication("main"), json!({"message": "Raise a"}));
    let version = user.post("branches/main/publish", body.clone()).ok()["version"].clone();
    assert_eq!((&version["message"], &version["author"]), (&json!("Raise a"), &json!("writer")));
    user.get(DRAFT).fails(404, "draft_not_found");
    user.post("branches/main/publish", body).fails(409, "conflict_stale_draft");
}

#[test]
fn a_draft_that_differs_only_in_layout_makes_no_version() {
    let service = Service::new();
    let tip = service.writer.tip("main");
    service.writer.send(Method::PUT, DRAFT, r#"{"config": { "c": 0, "b": 0, "a": 0 }}"#.into()).ok();
    service.writer.publish("main", json!({})).fails(409, "draft_unchanged");
    assert_eq!(service.writer.tip("main"), tip);
    service.writer.get(DRAFT).ok();
}

#[test]
fn a_stale_draft_is_kept_reconciled_and_then_published() {
    let service = Service::new();
    let user = &service.writer;
    user.save("main", json!({"a": 1, "b": 1}));
    let tip = service.admin.change("main", json!({"a": 2, "c": 2}));
    user.publish("main", json!({})).fails(409, "conflict_stale_draft");
    assert_eq!(column(&user.all("drafts"), "tip_version_id"), json!([tip]));

    let preview = user.get(RECONCILE).ok();
    user.post(RECONCILE, with(&execution(&preview, "ours"), json!({"resolution": {}})))
        .fails(422, "unresolved_conflicts");
    assert_eq!(user.post(RECONCILE, execution(&preview, "theirs")).ok()["draft"]["base_version_id"], tip);
    user.post(RECONCILE, execution(&preview, "theirs")).fails(409, "draft_reconcile_stale");
    assert_eq!(user.tip("main"), tip);
    user.publish("main", json!({})).ok();
    assert_eq!(user.config("main"), json!({"a": 1, "b": 1, "c": 2}));
}

#[test]
fn a_reconciliation_is_stale_once_its_base_tip_or_draft_changes() {
    let service = Service::new();
    let user = &service.writer;
    user.save("main", json!({"a": 1}));
    service.admin.change("main", json!({"a": 2}));
    let changes: [&dyn Fn(); 3] = [
        &|| _ = service.admin.change("main", json!({"b": 3})),
        &|| _ = user.save("main", json!({"a": 4})),
        &|| _ = user.delete(DRAFT).ok(),
    ];
    for change in changes {
        let body = execution(&user.get(RECONCILE).ok(), "ours");
        for field in ["base_version_id", "preview_hash"] {
            user.post(RECONCILE, with(&body, json!({field: "0"}))).fails(409, "draft_reconcile_stale");
        }
        change();
        user.post(RECONCILE, body).fails(409, "draft_reconcile_stale");
    }
}

#[test]
fn revert_restores_a_version_or_undoes_one() {
    let service = Service::new();
    let user = &service.writer;
    let root = user.tip("main");
    let bad = user.change("main", json!({"a": 1}));
    let tip = user.change("main", json!({"b": 2}));
    for (mode, config) in
        [("to", json!({"a": 1, "b": 0, "c": 0})), ("commit", json!({"a": 0, "b": 2, "c": 0}))]
    {
        assert_eq!(user.revert(mode, &bad[..7], json!({})).ok()["draft"]["base_version_id"], tip);
        assert_eq!(user.get(DRAFT).ok()["config"], config);
        user.delete(DRAFT).ok();
    }
    assert_eq!(user.tip("main"), tip);
    user.revert("to", &tip, json!({})).fails(409, "no_change");
    user.revert("commit", &root, json!({})).fails(400, "invalid_request");
    user.change("main", json!({"a": 3}));
    user.revert("commit", &bad, json!({})).fails(422, "unresolved_conflicts");
}

#[test]
fn revert_expects_the_tip_and_replaces_a_draft_only_by_its_hash() {
    let service = Service::new();
    let user = &service.writer;
    let root = user.tip("main");
    user.change("main", json!({"a": 1}));
    user.revert("to", &root, json!({"expected_tip_version_id": root})).fails(409, "branch_tip_changed");
    let old = user.save("main", json!({"b": 1}))["draft_hash"].clone();
    user.revert("to", &root, json!({})).fails(409, "draft_exists");
    let new = user.save("main", json!({"b": 2}))["draft_hash"].clone();
    user.revert("to", &root, json!({"expected_draft_hash": old})).fails(409, "draft_hash_changed");
    assert_eq!(user.get(DRAFT).ok()["config"]["b"], 2);

    user.revert("to", &root, json!({"expected_draft_hash": new})).ok();
    user.publish("main", json!({})).says(&format!("Restore {}", &root[..7]));
    assert_eq!(user.config("main"), user.config(&root));
}
