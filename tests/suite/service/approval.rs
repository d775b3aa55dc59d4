//! Proposals and the approval rule, from the command line.

use serde_json::json;

use super::team::{ADMIN, AUTHOR, READER, REVIEWER, Team, ok, run, words};
use crate::support::{Sandbox, take_all};

/// `main` needs one approval, and proposal 1 merges `topic` with its retries.
fn proposed() -> (Team, Sandbox, Sandbox) {
    let team = Team::new().diverged();
    let (author, reviewer) = (team.user(AUTHOR), team.user(REVIEWER));
    ok(&team.user(ADMIN), "branch update main --approvals 1");
    assert_eq!(author.take(&words("proposal create topic -m Larger"), "theirs").exits(0).json()["id"], "1");
    (team, author, reviewer)
}

#[test]
fn a_reviewer_sees_each_decision_and_approves_exactly_that_result() {
    let (team, author, reviewer) = proposed();
    assert_eq!(ok(&reviewer, "proposal list")["proposals"][0]["waiting_for_me"], true);
    let shown = ok(&reviewer, "proposal show 1");
    assert_eq!(
        ["field", "take", "text"].map(|name| &shown["conflicts"][0][name]),
        ["/retries", "theirs", "8"]
    );
    reviewer.tiebreak(&words("proposal approve 1 --preview")).exits(0).says("took topic").says("\"large\"");

    run(&author, "proposal merge 1 --yes").fails(2, "approval_required");
    run(&author, "proposal approve 1 --yes").fails(2, "self_approval");
    reviewer.take(&words("proposal approve 1"), "theirs").exits(0);
    assert_eq!(ok(&reviewer, "proposal approve 1 --yes")["outcome"], "no_change");
    assert_eq!(ok(&author, "proposal merge 1 --yes")["version"], team.tip("main"));
    assert_eq!(team.config("main"), shown["config"]);
    run(&author, "proposal merge 1 --yes").fails(2, "proposal_closed");
    assert_eq!(ok(&author, "proposal list")["proposals"], json!([]));
    assert_eq!(ok(&author, "proposal list --all")["proposals"][0]["state"], "merged");
}

#[test]
fn a_moved_tip_voids_the_approval_and_the_reviewer_sees_only_what_changed() {
    let (team, author, reviewer) = proposed();
    let approve = words("proposal approve 1");
    let seen = take_all(&reviewer.preview(&approve), "theirs");
    reviewer.submit(&approve, &seen).exits(0);
    team.publish(AUTHOR, "topic", json!({"timeout": 99}));
    run(&author, "proposal merge 1 --yes").fails(3, "branch_preview_stale").says("proposal update 1");

    author.take(&words("proposal update 1"), "theirs").exits(0);
    run(&author, "proposal merge 1 --yes").fails(2, "approval_required");
    let fresh = reviewer.submit(&approve, &seen).fails(3, "branch_preview_stale").json()["preview"].take();
    let patch = fresh["proposal"]["since_last_look"].as_str().unwrap();
    let added: Vec<_> = patch.lines().filter(|line| line.starts_with('+')).collect();
    assert!(added.len() == 1 && added[0].contains("99"), "{patch}");
    reviewer.submit(&approve, &take_all(&fresh, "theirs")).exits(0);
    ok(&author, "proposal merge 1 --yes");
    assert_eq!(team.config("main")["timeout"], 99);
}

#[test]
fn comments_and_requests_for_changes_stay_text() {
    let (_team, author, reviewer) = proposed();
    reviewer.tiebreak(&["proposal", "comment", "1", "Too many\x1b[2J", "--field", "/retries"]).exits(0);
    run(&reviewer, "proposal reject 1 --result-hash other").fails(3, "branch_preview_stale");
    ok(&reviewer, "proposal reject 1 -m Fewer");
    run(&author, "proposal merge 1 --yes").fails(2, "changes_requested");
    author
        .tiebreak(&words("proposal show 1"))
        .says("reviewer commented, /retries")
        .says("Too many␛[2J")
        .says("Fewer");
    ok(&author, "proposal close 1");
    run(&reviewer, "proposal approve 1 --yes").fails(2, "proposal_closed");
}

#[test]
fn a_preview_says_what_the_callers_role_will_not_allow() {
    let (team, author, reviewer) = proposed();
    let (admin, reader) = (team.user(ADMIN), team.user(READER));
    let told = |user: &Sandbox, command: &str| {
        let preview = user.preview(&words(command));
        (preview["blocked"].as_str().unwrap_or_default().to_string(), preview["reason_needed"].is_string())
    };
    for (command, rule) in [
        ("merge topic", "main needs 1 approval; use tiebreak proposal create"),
        ("proposal merge 1", "it lacks 1 approval; ask for a review"),
    ] {
        assert_eq!(told(&author, command), (format!("{rule}. Only an admin can override that"), false));
        assert_eq!(told(&admin, command), (String::new(), true));
    }
    for command in ["merge topic", "proposal approve 1", "proposal merge 1", "deploy topic=100"] {
        assert!(told(&reader, command).0.contains("can only read"), "{command}");
    }
    ok(&reviewer, "proposal approve 1 --yes");
    assert_eq!(told(&author, "proposal merge 1"), (String::new(), false));
}

#[test]
fn a_refused_publish_leads_to_a_proposal_of_the_draft() {
    let (team, author, reviewer) = proposed();
    run(&author, "branch update main --approvals 0").fails(2, "forbidden");
    team.save(AUTHOR, "main", json!({"timeout": 20}));
    assert_eq!(
        author.preview(&["publish"])["blocked"],
        "main needs 1 approval; use tiebreak proposal create. Only an admin can override that"
    );
    let refused = run(&author, "publish --yes --reason Hurry").fails(2, "approval_required").json();
    assert_eq!(refused["next"], "tiebreak proposal create --draft --into main");
    assert_eq!(ok(&author, "proposal create --draft --yes")["id"], "2");
    ok(&reviewer, "proposal approve 2 --yes");
    ok(&reviewer, "proposal merge 2 --yes");
    assert_eq!(team.config("main")["timeout"], 20);
}

#[test]
fn an_override_and_a_restore_each_leave_their_reason_in_the_timeline() {
    let (team, author, _) = proposed();
    let (admin, good) = (team.user(ADMIN), team.tip("main"));
    run(&admin, "proposal merge 1 --yes").fails(2, "approval_required").says("--reason");
    ok(&admin, "proposal merge 1 --yes --reason Launch");
    ok(&author, &format!("revert --to {good} --yes"));
    run(&author, "publish --yes").fails(2, "approval_required");
    ok(&author, "publish --yes --reason Outage");
    assert_eq!(team.config("main"), team.config(&good));
    let events = ok(&author, "timeline -n 2")["events"].take();
    let told = |index: usize| ["actor", "bypass", "reason"].map(|name| events[index][name].clone());
    assert_eq!([told(0), told(1)], [["author", "restore", "Outage"], ["admin", "override", "Launch"]]);
}

#[test]
fn an_edit_is_its_makers_work_and_no_update_drops_it_unasked() {
    let team = Team::new();
    let (author, other) = (team.user(AUTHOR), team.user(REVIEWER));
    team.save(AUTHOR, "main", json!({"retries": 4}));
    ok(&author, "proposal create --draft --yes");
    let update = words("proposal update 1");
    let mut decisions = take_all(&other.preview(&update), "ours");
    decisions["edits"] = json!([{"path": "config.json", "text": r#"{"all": "new"}"#}]);
    other.submit(&update, &decisions).exits(0);

    run(&other, "proposal update 1 -m Reworded --yes").fails(1, "unresolved_problems");
    ok(&other, "proposal merge 1 --yes");
    assert_eq!(team.config("main"), json!({"all": "new"}));
    assert_eq!(ok(&author, "log")["versions"][0]["author"], REVIEWER);
    assert_eq!(team.draft(AUTHOR, "main")["retries"], 4);
}
