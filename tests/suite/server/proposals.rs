//! What a proposal holds, and how it is brought up to date.

use serde_json::json;
use tiebreak::wire::Role;

use super::api::{Service, column};

const MERGE: &str = "merge?source=topic&target=main";
const DRAFT: &str = "branches/main/publish";

#[test]
fn a_reviewer_sees_the_decisions_and_exactly_that_result_lands() {
    let service = Service::diverged();
    let (author, reviewer) = (&service.writer, &service.user("reviewer", Role::Writer));
    assert_eq!(author.propose(MERGE, "theirs").ok()["waiting_for_me"], false);
    let detail = reviewer.get("proposals/1").ok();
    assert_eq!(detail["proposal"]["waiting_for_me"], true);
    assert_eq!(detail["current"]["preview"]["conflicts"][0]["ours"], "1");
    assert_eq!(detail["current"]["resolution"]["decisions"][0]["take"], "theirs");

    assert_eq!(reviewer.approve(1).ok()["waiting_for_me"], false);
    let version = reviewer.land(1).ok()["version"].clone();
    assert_eq!((&version["author"], &version["proposal_id"]), (&json!("writer"), &json!("1")));
    assert_eq!(author.config("main"), detail["current"]["result"]);
    author.land(1).fails(409, "proposal_closed");
    assert_eq!(column(&author.all("proposals?state=merged"), "approved_by"), json!([["reviewer"]]));
    assert_eq!(author.all("proposals?state=open"), json!([]));
}

#[test]
fn a_reviewer_is_given_the_revision_that_they_last_looked_at() {
    let service = Service::diverged();
    let (author, reviewer) = (&service.writer, &service.admin);
    author.propose(MERGE, "theirs").ok();
    let comment = |anchor| reviewer.post("proposals/1/comments", json!({"text": "Why?", "anchor": anchor}));
    comment(json!({"conflict_id": "other"})).fails(400, "invalid_request");
    comment(json!({"field": "/a"})).ok();
    assert_eq!(reviewer.get("proposals/1").ok()["last_seen"], json!(null));
    author.update(1, "ours").ok();
    author.update(1, "base").ok();
    let detail = reviewer.get("proposals/1").ok();
    assert_eq!(
        (&detail["last_seen"]["result"]["a"], &detail["current"]["result"]["a"]),
        (&json!(2), &json!(0))
    );
    assert_eq!(reviewer.get("proposals/1/revisions/2").ok()["result"]["a"], 1);
    assert_eq!(author.all("proposals/1/comments")[0]["anchor"]["field"], "/a");
}

#[test]
fn a_proposed_draft_is_a_copy_and_later_work_stays_private() {
    let service = Service::new();
    let (author, other) = (&service.writer, &service.admin);
    author.save("main", json!({"a": 1}));
    author.propose(DRAFT, "theirs").ok();
    author.save("main", json!({"a": "private"}));
    other.change("main", json!({"b": 2}));
    assert_eq!(other.get("proposals/1/update").ok()["configs"]["theirs"]["a"], 1);
    other.update(1, "theirs").ok();
    other.land(1).ok();
    assert_eq!(author.config("main"), json!({"a": 1, "b": 2, "c": 0}));
    assert_eq!(author.get("branches/main/draft").ok()["config"]["a"], "private");
}

#[test]
fn the_author_updates_from_their_draft_and_merging_consumes_it() {
    let service = Service::new();
    let author = &service.writer;
    author.save("main", json!({"a": 1}));
    author.propose(DRAFT, "theirs").ok();
    author.save("main", json!({"a": 2}));
    service.admin.change("main", json!({"a": 3, "b": 3}));
    assert_eq!(author.update(1, "theirs").ok()["revision"], 2);
    service.admin.land(1).ok();
    assert_eq!(author.config("main"), json!({"a": 2, "b": 3, "c": 0}));
    author.get("branches/main/draft").fails(404, "draft_not_found");
}

#[test]
fn only_a_current_decided_change_can_be_proposed() {
    let service = Service::diverged();
    let user = &service.writer;
    let preview = user.get(MERGE).ok();
    let body = json!({"action": preview["action"], "preview_hash": preview["preview_hash"]});
    user.post("proposals", body.clone()).fails(422, "unresolved_conflicts");
    user.change("main", json!({"c": 1}));
    user.post("proposals", body).fails(409, "branch_preview_stale");
    user.propose("merge?source=main&target=main", "ours").fails(409, "no_change");
    user.propose("rebase?source=topic&target=main", "ours").fails(400, "invalid_request");
    user.save("main", json!({}));
    user.propose(DRAFT, "ours").fails(409, "draft_unchanged");
    assert_eq!(user.all("proposals"), json!([]));
}

#[test]
fn its_author_or_an_admin_closes_a_proposal_for_good() {
    let service = Service::diverged();
    service.writer.propose(MERGE, "ours").ok();
    service.user("other", Role::Writer).post("proposals/1/close", json!({})).fails(403, "forbidden");
    assert_eq!(service.writer.post("proposals/1/close", json!({})).ok()["state"], "closed");
    service.admin.approve(1).fails(409, "proposal_closed");
    service.admin.land(1).fails(409, "proposal_closed");
    service.writer.get("proposals/1/update").fails(409, "proposal_closed");
}
