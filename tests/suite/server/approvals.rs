//! The approval rule: no route gets around it, and its exceptions leave a reason behind.

use serde_json::{Value, json};
use tiebreak::wire::Role;

use super::api::{Reply, Service, User, column, execution, with};

const MERGE: &str = "merge?source=topic&target=main";

/// `main` needs one approval, and the writer has proposed merging `topic` into it.
fn proposed() -> (Service, User) {
    let service = Service::diverged();
    service.protect("main", 1);
    service.writer.propose(MERGE, "theirs").ok();
    let reviewer = service.user("reviewer", Role::Writer);
    (service, reviewer)
}

/// Tries one of the routes that move `main`, with a change of its own.
fn write_to_main(user: &User, route: &str, more: Value) -> Reply {
    let side = uuid::Uuid::new_v4().to_string();
    user.branch(&side);
    user.change(&side, json!({"a": side}));
    let preview = match route {
        "publish" => {
            user.save("main", json!({"a": side}));
            return user.publish("main", more);
        }
        "proposal" => {
            let proposal = user.propose(&format!("merge?source={side}&target=main"), "ours").ok();
            return user.act_on(proposal["id"].as_str().unwrap().parse().unwrap(), "merge", more);
        }
        "rebase" => format!("rebase?source=main&target={side}"),
        style => format!("merge?source={side}&target=main&style={style}"),
    };
    user.post(preview.split('?').next().unwrap(), with(&execution(&user.get(&preview).ok(), "ours"), more))
}

#[test]
fn every_route_to_a_branch_needs_approval_or_an_admins_reason() {
    let service = Service::new();
    service.protect("main", 1);
    for route in ["default", "no_ff", "ff_only", "squash", "rebase", "proposal", "publish"] {
        let tip = service.writer.tip("main");
        for (user, reason) in [(&service.writer, "Outage"), (&service.writer, ""), (&service.admin, " \n")] {
            write_to_main(user, route, json!({"reason": reason})).fails(403, "approval_required");
        }
        assert_eq!(service.writer.tip("main"), tip, "{route}");

        write_to_main(&service.admin, route, json!({"reason": "Outage"})).ok();
        let event = &service.writer.get("timeline?limit=1").ok()["items"][0];
        assert_eq!((&event["bypass"], &event["reason"]), (&json!("override"), &json!("Outage")), "{route}");
    }
    service.writer.get("branches/main/draft").ok();
}

#[test]
fn a_preview_from_before_the_rule_does_not_escape_it() {
    let service = Service::diverged();
    let body = execution(&service.writer.get(MERGE).ok(), "ours");
    service.protect("main", 1);
    service.writer.post("merge", body).fails(403, "approval_required");
}

#[test]
fn each_reviewer_counts_once_and_the_number_is_read_at_the_merge() {
    let (service, reviewer) = proposed();
    reviewer.approve(1).ok();
    service.protect("main", 2);
    service.user("reviewer", Role::Admin).approve(1).ok();
    service.writer.land(1).fails(403, "approval_required");
    service.admin.approve(1).ok();
    assert_eq!(service.writer.land(1).ok()["version"]["bypass"], json!(null));
}

#[test]
fn a_moved_tip_voids_an_approval() {
    for moved in ["topic", "main"] {
        let (service, reviewer) = proposed();
        reviewer.approve(1).ok();
        service.admin.save(moved, json!({"c": 9}));
        service.admin.publish(moved, json!({"reason": "Outage"})).ok();
        let proposal = reviewer.proposal(1);
        assert_eq!((&proposal["stale"], &proposal["approved_by"]), (&json!(true), &json!([])));
        service.writer.land(1).fails(409, "branch_preview_stale");
        service.admin.act_on(1, "merge", json!({"reason": "Outage"})).fails(409, "branch_preview_stale");
        reviewer.approve(1).fails(409, "branch_preview_stale");

        service.writer.update(1, "theirs").ok();
        service.writer.land(1).fails(403, "approval_required");
        reviewer.approve(1).ok();
        service.writer.land(1).ok();
    }
}

#[test]
fn another_decision_or_an_edit_voids_an_approval() {
    let (service, reviewer) = proposed();
    let author = &service.writer;
    let seen = reviewer.approve(1).ok();
    assert_eq!(author.update(1, "theirs").ok()["approved_by"], json!(["reviewer"]));
    assert_eq!(author.update(1, "ours").ok()["approved_by"], json!([]));
    let old_hash = json!({"result_hash": seen["result_hash"]});
    reviewer
        .act_on(1, "reviews", with(&old_hash, json!({"verdict": "approve"})))
        .fails(409, "branch_preview_stale");
    author.act_on(1, "merge", old_hash).fails(409, "branch_preview_stale");

    reviewer.approve(1).ok();
    let resolution = with(&author.get("proposals/1").ok()["current"]["resolution"], json!({"edit": "{}"}));
    author
        .post("proposals/1/update", json!({"preview_hash": seen["preview_hash"], "resolution": resolution}))
        .ok();
    author.land(1).fails(403, "approval_required");
}

#[test]
fn an_approval_does_not_carry_over_to_other_options() {
    let (service, reviewer) = proposed();
    let approved = reviewer.approve(1).ok();
    let squash = service.writer.propose(&format!("{MERGE}&style=squash"), "theirs").ok();
    assert_ne!(squash["result_hash"], approved["result_hash"]);
    service.writer.land(2).fails(403, "approval_required");
    service.writer.merge("topic", "main", "theirs").fails(403, "approval_required");
}

#[test]
fn nobody_approves_what_they_made_updated_or_wrote_a_version_of() {
    let service = Service::diverged();
    service.protect("main", 1);
    let [maker, updater, earlier, drafter, helper] =
        ["maker", "updater", "earlier", "drafter", "helper"].map(|name| service.user(name, Role::Admin));
    // One version reaches the topic hidden in a squash, and one through a proposal that two wrote.
    earlier.post("branches", json!({"name": "side", "from": "topic"})).ok();
    earlier.change("side", json!({"c": 1}));
    service.writer.run("merge?source=side&target=topic&style=squash", "ours").ok();
    drafter.save("topic", json!({"d": 1}));
    drafter.propose("branches/topic/publish", "ours").ok();
    service.writer.change("topic", json!({"e": 1}));
    helper.update(1, "ours").ok();
    service.writer.land(1).ok();

    maker.propose(MERGE, "ours").ok();
    updater.update(2, "theirs").ok();
    maker.update(2, "ours").ok();
    for user in [&maker, &updater, &earlier, &drafter, &helper, &service.writer] {
        user.approve(2).fails(403, "self_approval");
    }
    service.admin.approve(2).ok();
}

#[test]
fn a_reviewer_who_rewords_a_proposal_loses_their_approval() {
    let (service, reviewer) = proposed();
    let hash = reviewer.approve(1).ok()["preview_hash"].clone();
    let resolution = reviewer.get("proposals/1").ok()["current"]["resolution"].clone();
    reviewer
        .post("proposals/1/update", json!({"preview_hash": hash, "resolution": resolution, "message": "New"}))
        .ok();
    service.writer.land(1).fails(403, "approval_required");
}

#[test]
fn a_request_for_changes_blocks_that_result_until_its_reviewer_approves() {
    let (service, reviewer) = proposed();
    service.admin.approve(1).ok();
    reviewer.approve(1).ok();
    let proposal = reviewer.act_on(1, "reviews", json!({"verdict": "request_changes"})).ok();
    assert_eq!(proposal["approved_by"], json!(["admin"]));
    service.writer.land(1).fails(409, "changes_requested");
    reviewer.approve(1).ok();
    service.writer.land(1).ok();
    let verdicts = column(&reviewer.get("proposals/1").ok()["reviews"], "verdict");
    assert_eq!(verdicts, json!(["approve", "approve", "request_changes", "approve"]));
}

#[test]
fn a_request_for_changes_follows_its_result_to_any_proposal_and_revision() {
    let (service, reviewer) = proposed();
    let author = &service.writer;
    author.propose(MERGE, "theirs").ok();
    reviewer.act_on(1, "reviews", json!({"verdict": "request_changes"})).ok();
    service.admin.approve(2).ok();
    author.land(2).fails(409, "changes_requested");
    assert_eq!(author.update(1, "ours").ok()["changes_requested_by"], json!([]));
    assert_eq!(author.update(1, "theirs").ok()["changes_requested_by"], json!(["reviewer"]));
}

#[test]
fn a_writer_restores_only_what_the_branch_had_and_only_with_a_reason() {
    let service = Service::diverged();
    let user = &service.writer;
    let (good, never_its_tip) = (user.tip("main"), user.tip("topic"));
    user.merge("topic", "main", "ours").ok();
    service.protect("main", 1);
    let reason = json!({"reason": "Outage"});

    user.revert("to", &never_its_tip, json!({})).ok();
    user.publish("main", reason.clone()).fails(403, "approval_required");
    user.delete("branches/main/draft").ok();

    user.revert("to", &good, json!({})).ok();
    assert_eq!(user.get("branches/main/publish").ok()["restores"], good);
    user.publish("main", json!({})).fails(403, "approval_required").says("--reason");
    user.publish("main", with(&reason, json!({"resolution": {"edit": "{}"}})))
        .fails(403, "approval_required");
    user.publish("main", reason).ok();
    let version = user.get("versions/main").ok()["version"].clone();
    assert_eq!((&version["bypass"], &version["reason"]), (&json!("restore"), &json!("Outage")));
    assert_eq!(user.config("main"), user.config(&good));
}

#[test]
fn while_any_branch_needs_approvals_only_such_branches_gain_traffic() {
    let service = Service::diverged();
    let (writer, admin) = (&service.writer, &service.admin);
    writer.deploy(json!({"main": 80, "topic": 20})).ok();
    service.protect("main", 1);
    let more = json!({"traffic": {"main": 79, "topic": 21}, "reason": "Outage"});
    writer.put("deployment", more.clone()).fails(403, "approval_required");
    admin.deploy(more["traffic"].clone()).fails(403, "approval_required");
    writer.deploy(json!({"main": 90, "topic": 10})).ok();
    assert_eq!(admin.put("deployment", more).ok()["deployment"]["bypass"], "override");
    assert_eq!(writer.all("deployments")[0]["reason"], "Outage");
}

#[test]
fn a_writer_cannot_lift_the_rule() {
    let service = Service::diverged();
    let writer = &service.writer;
    service.protect("topic", 1);
    writer.patch("branches/topic", json!({"approvals": 0})).fails(403, "forbidden");
    writer.patch("branches/main", json!({"approvals": 1})).fails(403, "forbidden");
    writer.patch("branches/topic", json!({"archived": true})).fails(403, "forbidden");
    writer.post("branches", json!({"name": "topic"})).fails(409, "already_exists");
    writer.delete("/v1/agents/support").fails(403, "forbidden");

    // A copy of the branch does not inherit its standing, and archiving it does not end the rule.
    writer.post("branches", json!({"name": "copy", "from": "topic"})).ok();
    writer.change("copy", json!({"c": 1}));
    service.admin.patch("branches/topic", json!({"archived": true})).ok();
    writer.deploy(json!({"copy": 100})).fails(403, "approval_required");
}
