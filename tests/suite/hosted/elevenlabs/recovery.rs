//! With no receipts, a lost answer is settled by the parents and content of versions.

use serde_json::json;

use super::agent::{MAIN, version_id};
use super::{MERGE, REBASE, SPEED, VOICE, conflicted, diverged, tip};
use crate::hosted::host::{Reply, StandIn};

#[test]
fn an_answer_that_is_lost_or_unreadable_is_found_under_later_versions() {
    let first = version_id(0);
    for (operation, written) in [(&MERGE[..], MAIN), (&REBASE, "topic"), (&["revert", "--to", &first], MAIN)]
    {
        for reply in [Reply::gateway_timeout(), Reply(200, "<html>".into())] {
            let user = conflicted(VOICE, "voice_m", "voice_t");
            let made = version_id(user.host.with(|agent| agent.versions.len()));
            user.host.on_write(move |agent, call| {
                agent.answer(call);
                (1..=5).for_each(|speed| agent.set(written, SPEED, speed));
                reply
            });
            let landed = user.take(operation, "ours").exits(0).json();
            assert_eq!((&landed["recovered"], &landed["version"]), (&json!(true), &json!(made)));
            assert_eq!(user.host.writes().len(), 1);
        }
    }
}

#[test]
fn a_lost_request_is_sent_again_and_applies_once_even_if_the_first_lands_meanwhile() {
    for lands_late in [false, true] {
        let user = diverged();
        let versions = user.host.with(|agent| agent.versions.len());
        user.host.lose_request();
        user.host.on_write(move |agent, call| {
            lands_late.then(|| agent.answer(call));
            agent.answer(call)
        });
        assert_eq!(user.run(&["merge", "topic", "--yes"]).exits(0).json()["version"], tip(&user, MAIN));
        let [first, second] = &user.host.writes()[..] else { panic!("not two writes") };
        assert_eq!(first.bytes, second.bytes);
        assert_eq!(user.host.with(|agent| agent.versions.len()), versions + 1);
    }
}

#[test]
fn the_same_merge_with_another_persons_decisions_is_not_ours() {
    let user = conflicted(VOICE, "voice_m", "voice_t");
    user.host.on_write(|agent, call| {
        let mut other = call.clone();
        other.body["conflict_resolutions"][0]["choice"] = "source".into();
        agent.answer(&other);
        Reply::gateway_timeout()
    });
    user.take(&MERGE, "ours").fails(3, "overtaken").says(VOICE);
}

#[test]
fn the_same_content_without_the_source_as_a_parent_is_not_ours() {
    let user = diverged();
    user.host.on_write(|agent, call| {
        agent.answer(call);
        agent.versions.last_mut().unwrap().merged_from = None;
        Reply::gateway_timeout()
    });
    user.take(&MERGE, "ours").fails(3, "overtaken").says("parents");
}

#[test]
fn branches_are_created_and_updated_once() {
    let user = diverged();
    user.host.lose_answer(Reply::gateway_timeout());
    let created = user.run(&["branch", "create", "canary", "--from", "topic"]).exits(0).json();
    assert_eq!(created["version"], tip(&user, "canary"));
    user.run(&["branch", "create", "canary"]).fails(2, "branch_exists");
    user.host.lose_answer(Reply::gateway_timeout());
    user.run(&["branch", "update", "canary", "--archive"]).exits(0);
    user.run(&["merge", "topic", "--into", "canary", "--yes"]).fails(2, "branch_archived");
    assert_eq!(user.host.writes().len(), 2);
}
