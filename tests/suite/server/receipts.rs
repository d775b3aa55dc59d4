//! Transaction ids: a repeated write gives its first result, and can be looked up.

use reqwest::Method;
use serde_json::{Value, json};
use tiebreak::server::Options;
use uuid::Uuid;

use super::api::{Service, User, execution, resolution, with};

/// Sends a write twice under one id, and returns its result.
#[track_caller]
fn twice(user: &User, method: Method, path: &str, body: Value) -> Value {
    let id = Uuid::now_v7();
    let look_up = || user.get(&format!("/v1/transactions/{id}")).ok();
    assert_eq!(look_up()["status"], "not_published");
    let body = with(&body, json!({"transaction_id": id}));
    let path = if method == Method::DELETE { format!("{path}?transaction_id={id}") } else { path.into() };
    let first = user.send(method.clone(), &path, body.to_string()).ok();
    let events = user.get("timeline?limit=1").json;
    assert_eq!(user.send(method, &path, format!("{body:#}")).ok(), first, "{path}");
    assert_eq!(user.get("timeline?limit=1").json, events, "{path}");
    assert_eq!(look_up(), json!({"status": "published", "result": first}));
    first
}

#[test]
fn every_kind_of_write_applies_once_and_repeats_its_first_result() {
    let service = Service::diverged();
    let user = &service.writer;
    let post = |path: &str, body| twice(user, Method::POST, path, body);
    let execute =
        |path: &str| post(path.split('?').next().unwrap(), execution(&user.get(path).ok(), "theirs"));
    assert_eq!(user.get("/v1/capabilities").ok()["receipts"], true);

    post("/v1/agents", json!({"name": "other", "config": {}}));
    post("branches", json!({"name": "side"}));
    twice(user, Method::PATCH, "branches/side", json!({"description": "Spare"}));
    twice(user, Method::PUT, "deployment", json!({"traffic": {"topic": 100}}));
    twice(user, Method::PUT, "branches/main/draft", json!({"config": {}}));
    execute("merge?source=topic&target=main");
    execute("rebase?source=topic&target=main");
    execute("branches/main/reconcile");
    post("branches/main/publish", user.publication("main"));
    post(
        "branches/main/revert",
        json!({"mode": "to", "version": "side", "expected_tip_version_id": user.tip("main")}),
    );

    let preview = user.get("branches/main/publish").ok();
    let bound = json!({"preview_hash": preview["preview_hash"], "resolution": resolution(&preview, "ours")});
    let proposal = with(&bound, json!({"action": preview["action"]}));
    let result = json!({"result_hash": post("proposals", proposal.clone())["result_hash"]});
    post("proposals", proposal);
    post("proposals/2/close", json!({}));
    post("proposals/1/update", with(&bound, json!({"message": "Go back"})));
    post("proposals/1/comments", json!({"text": "Ready"}));
    twice(&service.admin, Method::POST, "proposals/1/reviews", with(&result, json!({"verdict": "approve"})));
    twice(user, Method::DELETE, "branches/main/draft", json!({}));
    post("proposals/1/merge", result);
    twice(user, Method::DELETE, "/v1/agents/other", json!({}));
}

#[test]
fn a_late_repeat_does_not_overwrite_newer_work() {
    let service = Service::new();
    let user = &service.writer;
    let first = json!({"transaction_id": Uuid::now_v7(), "config": {"a": 1}});
    user.put("branches/main/draft", first.clone()).ok();
    user.save("main", json!({"a": 2}));
    user.put("branches/main/draft", first).ok();
    assert_eq!(user.get("branches/main/draft").ok()["config"]["a"], 2);
}

#[test]
fn an_id_stands_for_one_request_of_one_caller() {
    let service = Service::diverged();
    let id = Uuid::now_v7();
    let save = |user: &User, branch: &str, config| {
        user.put(&format!("branches/{branch}/draft"), json!({"transaction_id": id, "config": config}))
    };
    save(&service.writer, "main", json!(1)).ok();
    save(&service.writer, "main", json!(2)).fails(409, "transaction_id_reused");
    save(&service.writer, "topic", json!(1)).fails(409, "transaction_id_reused");
    assert_eq!(service.admin.get(&format!("/v1/transactions/{id}")).ok()["status"], "not_published");
    save(&service.admin, "main", json!(2)).ok();
}

#[test]
fn a_write_and_its_receipt_commit_together_or_not_at_all() {
    let service = Service::diverged();
    let user = &service.writer;
    let (id, tip) = (Uuid::now_v7(), user.tip("main"));
    let body = with(&execution(&user.preview("topic", "main"), "ours"), json!({"transaction_id": id}));
    // The event is a merge's last step, so the failure comes after the branch has moved.
    service.database.execute("ALTER TABLE events RENAME TO away");
    user.post("merge", body.clone()).fails(500, "internal");
    service.database.execute("ALTER TABLE away RENAME TO events");
    assert_eq!(user.tip("main"), tip);
    assert_eq!(user.get(&format!("/v1/transactions/{id}")).ok()["status"], "not_published");
    assert_eq!(user.post("merge", body).ok()["version"]["transaction_id"], json!(id));
}

#[test]
fn without_receipts_an_id_is_ignored() {
    let service = Service::with(Options { receipts: false, ..Options::default() });
    let user = &service.writer;
    assert_eq!(user.get("/v1/capabilities").ok()["receipts"], false);
    let id = Uuid::now_v7();
    user.post("branches", json!({"transaction_id": id, "name": "topic"})).ok();
    user.post("branches", json!({"transaction_id": id, "name": "topic"})).fails(409, "already_exists");
    user.get(&format!("/v1/transactions/{id}")).fails(404, "not_found");
}
