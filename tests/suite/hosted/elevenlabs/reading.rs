//! Lists, history and odd answers.

use serde_json::json;
use tiebreak::backend::elevenlabs::ElevenLabs;
use tiebreak::backend::http::Options;
use tiebreak::backend::{Backend, unobserved};
use tiebreak::model::Standing;

use super::agent::{Agent, MAIN};
use super::{MERGE, SPEED, VOICE, conflicted, diverged, lands_as_previewed};
use crate::hosted::host::{Reply, StandIn, column};

#[test]
fn lists_are_read_to_their_end() {
    let user = diverged();
    user.host.with(|agent| {
        ["a", "b", "c"].into_iter().for_each(|name| agent.fork(name));
        (1..=5).for_each(|speed| agent.set("c", SPEED, speed));
    });
    let branches = user.run(&["branch", "list"]).exits(0).json();
    assert_eq!(column(&branches["branches"], "name"), [MAIN, "topic", "a", "b", "c"]);
    assert_eq!(column(&user.run(&["agent", "list"]).exits(0).json()["agents"], "name"), ["Support", "Sales"]);
    let log = user.run(&["log", "--branch", "c"]).exits(0).json();
    assert_eq!(column(&log["versions"], "message")[4..], ["Set speed", "Branch", "Set speed", "Start"]);

    user.host.alter("/branches", |answer| answer["meta"] = json!(null));
    assert_eq!(user.run(&["branch", "list"]).json(), branches);
    user.host.alter("/branches", |answer| answer["meta"]["page_size"] = json!(null));
    assert_eq!(user.run(&["branch", "list"]).json(), branches);
}

#[tokio::test]
async fn a_branch_stands_against_its_base_either_way_round() {
    let user = conflicted(VOICE, "voice_m", "voice_t");
    let service =
        ElevenLabs::new(&user.host.url, Agent::FLAG[1], Agent::CREDENTIAL.1, Options::default()).unwrap();
    let observer = &unobserved();
    assert_eq!(
        service.standing("topic", None, observer).await,
        Ok(Standing { ahead: 3, behind: 2, conflicts: 1 })
    );
    assert_eq!(
        service.standing(MAIN, Some("topic"), observer).await,
        Ok(Standing { ahead: 2, behind: 3, conflicts: 1 })
    );
}

#[test]
fn new_fields_and_missing_optional_ones_are_tolerated() {
    let user = conflicted(VOICE, "voice_m", "voice_t");
    for _ in 0..2 {
        user.host
            .alter("/branches", |answer| answer["results"][0]["protection_status"] = "owner_only".into());
        user.host.alter("/merge-preview", |answer| {
            answer["risk"] = json!({"level": "low"});
            answer["source_tip_version_id"] = json!(null);
            answer["conflicts"][0]["accepts_custom_value"] = json!(null);
        });
    }
    lands_as_previewed(user.take(&MERGE, "theirs"));
}

#[test]
fn a_conflict_in_a_new_section_is_shown_and_one_without_an_id_cannot_be_decided() {
    let user = diverged();
    user.host.alter("/merge-preview", |answer| {
        answer["conflicts"] = json!([
            {"id": "c1", "section": "guardrails", "path": "pii.mode", "source_value": "drop", "target_value": "keep"},
            {"section": "conversation_config", "path": "tts.stability", "source_value": 0.1, "target_value": 0.2},
        ]);
    });
    let conflicts = &user.preview(&MERGE)["conflicts"];
    assert_eq!(column(conflicts, "field"), ["/conversation_config/tts/stability", "/guardrails/pii/mode"]);
    assert_eq!(column(conflicts, "takes"), [json!([]), json!(["ours", "theirs"])]);
}

#[test]
fn refusals_are_one_clear_line_whatever_their_body() {
    let mut user = diverged();
    user.host.intercept(|call| call.path.ends_with("/merge-preview"), |_, _| Reply(429, String::new()));
    for (reply, code) in
        [(Reply(429, "slow down".into()), "rate_limited"), (Reply(409, "<html>".into()), "conflict")]
    {
        user.host.on_write(|_, _| reply);
        user.run(&["merge", "topic", "--yes"]).fails(2, code);
    }
    assert_eq!(user.host.writes().len(), 2);
    user.run(&["merge", "nowhere", "--preview"]).fails(2, "branch_not_found");
    user.run(&["show", "agtvrsn_9999"]).exits(2).says("version not found");
    user.sandbox.set_env("ELEVENLABS_API_KEY", "another-key");
    user.run(&["log"]).fails(2, "unauthorized").says("ELEVENLABS_API_KEY");
}
