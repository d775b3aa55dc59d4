//! Previews, decisions and reverts.

use serde_json::{Value, json};

use super::agent::{MAIN, criterion, node, version_id};
use super::{LANGUAGE, MERGE, REBASE, SPEED, VOICE, conflicted, diverged, field, lands_as_previewed, tip};
use crate::hosted::host::{StandIn, column};
use crate::support::take_all;

const PROMPT: &str = "/conversation_config/agent/prompt/prompt";

#[test]
fn a_clean_merge_sends_both_tips_and_keeps_the_source() {
    let user = diverged();
    let (main, topic) = (tip(&user, MAIN), tip(&user, "topic"));
    let preview = user.preview(&MERGE);
    assert_eq!(preview["bound"], json!({"source_tip": topic, "target_tip": main}));
    assert_eq!(preview["changes"], json!([{"path": "config.json", "status": "modified"}]));
    assert_eq!(user.preview(&["merge", "topic", "--into", MAIN])["preview_hash"], preview["preview_hash"]);
    assert_eq!(user.host.writes(), []);

    lands_as_previewed(user.submit(&MERGE, &take_all(&preview, "ours")));
    let sent = json!({"archive_source_branch": false, "source_tip_id": topic, "target_tip_id": main});
    assert_eq!(user.host.writes()[0].body, sent);
    assert_eq!([field(&user, MAIN, SPEED), field(&user, MAIN, LANGUAGE)], [json!(1.1), json!("de")]);
    assert_eq!(user.run(&["log"]).json()["versions"][0]["parents"], json!([main, topic]));
    assert_eq!(user.run(&["merge", "topic", "--yes"]).exits(0).json()["outcome"], "no_change");
}

#[test]
fn a_result_equal_to_the_source_changes_a_merge_but_not_a_rebase() {
    let user = diverged();
    lands_as_previewed(user.take(&REBASE, "ours"));
    assert_eq!(user.take(&REBASE, "ours").exits(0).json()["outcome"], "no_change");
    lands_as_previewed(user.take(&MERGE, "ours"));
    assert_eq!(user.host.writes().len(), 2);
}

#[test]
fn ours_is_the_main_branch_in_a_merge_and_in_a_rebase() {
    for (operation, written) in [(&MERGE[..], MAIN), (&REBASE, "topic")] {
        for (take, expected) in [("ours", "voice_m"), ("theirs", "voice_t"), ("base", "voice_a")] {
            let user = conflicted(VOICE, "voice_m", "voice_t");
            let conflict = &user.preview(operation)["conflicts"][0];
            assert_eq!(
                [&conflict["field"], &conflict["ours"], &conflict["theirs"]],
                [VOICE, "\"voice_m\"", "\"voice_t\""]
            );
            lands_as_previewed(user.take(operation, take));
            assert_eq!(field(&user, written, VOICE), expected);
        }
    }
}

#[test]
fn a_custom_value_is_a_string_and_only_where_the_service_takes_one() {
    let user = conflicted(VOICE, "voice_m", "voice_t");
    user.type_in(&MERGE, "7").fails(1, "unresolved_problems").says("put it in quotes");
    lands_as_previewed(user.type_in(&MERGE, "voice \"x\"\n"));
    assert_eq!(field(&user, MAIN, VOICE), "voice \"x\"");

    let user = conflicted(SPEED, 1.2, 0.8);
    assert_eq!(user.preview(&MERGE)["conflicts"][0]["takes"], json!(["ours", "theirs"]));
    user.type_in(&MERGE, "1.0").fails(2, "invalid_decisions");
}

#[test]
fn a_prompt_is_unescaped_and_edits_to_different_lines_are_a_sure_suggestion() {
    let base = field(&diverged(), MAIN, PROMPT).as_str().unwrap().to_owned();
    let (ours, theirs) = (base.replace("Greet", "Welcome"), base.replace("a refund", "\"anything\""));
    let user = conflicted(PROMPT, &*ours, &*theirs);
    let conflict = &user.preview(&MERGE)["conflicts"][0];
    assert_eq!([&conflict["base"], &conflict["ours"], &conflict["theirs"]], [&base, &ours, &theirs]);
    let both = theirs.replace("Greet", "Welcome");
    assert_eq!(
        (&conflict["suggestions"][0]["sure"], &conflict["suggestions"][0]["text"]),
        (&json!(true), &json!(both))
    );
    lands_as_previewed(user.type_in(&MERGE, &both));
    assert_eq!(field(&user, MAIN, PROMPT), both);
}

#[test]
fn many_conflicts_with_absent_sides_each_get_their_own_decision() {
    let tts = |key: &str| format!("/conversation_config/tts/{key}");
    let fields = [
        (tts("voice_id"), Value::Null, json!("voice_t")),
        (tts("speed"), json!(1.2), Value::Null),
        ("/workflow/nodes/a.b~c".into(), node("end", 1), node("end", 2)),
        ("/workflow/nodes/done".into(), Value::Null, node("end", 3)),
    ];
    for pattern in [0b0000, 0b1111, 0b0110, 0b1001] {
        let user = diverged();
        for (pointer, ours, theirs) in fields.clone() {
            user.host.with(|agent| {
                [(MAIN, ours), ("topic", theirs)].map(|(branch, value)| agent.set(branch, &pointer, value))
            });
        }
        let preview = user.preview(&MERGE);
        let (mut decisions, mut expected) = (take_all(&preview, "ours"), Vec::new());
        for (index, pointer) in column(&preview["conflicts"], "field").iter().enumerate() {
            let (take, branch) = if pattern >> index & 1 == 1 { ("theirs", "topic") } else { ("ours", MAIN) };
            decisions["decisions"][index]["take"] = take.into();
            expected.push((
                pointer.as_str().unwrap().to_owned(),
                field(&user, branch, pointer.as_str().unwrap()),
            ));
        }
        assert_eq!(expected.len(), fields.len());
        lands_as_previewed(user.submit(&MERGE, &decisions));
        expected
            .into_iter()
            .for_each(|(pointer, value)| assert_eq!(field(&user, MAIN, &pointer), value, "{pointer}"));
    }
}

#[test]
fn a_side_of_a_list_of_entities_is_shown_with_what_merges_in_anyway() {
    let criteria = "/platform_settings/evaluation/criteria";
    let (polite, quick) = (criterion("polite", "Polite?"), criterion("quick", "Quick?"));
    let (ours, theirs) = (criterion("solved", "Ours?"), criterion("solved", "Theirs?"));
    let user = conflicted(criteria, json!([ours, quick]), json!([theirs, polite]));
    let shown = user.preview(&MERGE)["conflicts"][0]["theirs"].take();
    assert_eq!(
        serde_json::from_str::<Value>(shown.as_str().unwrap()).unwrap(),
        json!([theirs, quick, polite])
    );
    lands_as_previewed(user.take(&MERGE, "theirs"));
    assert_eq!(field(&user, MAIN, criteria), json!([polite, quick, theirs]));
}

#[test]
fn a_procedure_can_be_pinned_to_a_third_version() {
    let pinned = "/procedures/refund/version_id";
    for (renamed, text) in [(false, "pv_9"), (true, r#"{"version_id": "pv_9", "name": "Refund"}"#)] {
        let user = conflicted(pinned, "pv_2", "pv_3");
        if renamed {
            user.host.with(|agent| agent.set("topic", "/procedures/refund/name", "Refunds"));
        }
        lands_as_previewed(user.type_in(&MERGE, text));
        assert_eq!(field(&user, MAIN, pinned), "pv_9");
    }
}

#[test]
fn a_preview_that_the_service_cannot_combine_is_never_shown_as_no_change() {
    let done = "/workflow/nodes/done";
    let user = conflicted(done, Value::Null, node("end", 9));
    user.host
        .with(|agent| agent.set("topic", "/workflow/edges/e1", json!({"source": "start", "target": "done"})));
    let rejected = user.take(&MERGE, "ours").fails(2, "rejected").says("leads to no node");
    assert!(!rejected.stdout.contains("hush"), "{rejected:?}");
    lands_as_previewed(user.take(&MERGE, "theirs"));

    let user = conflicted(done, node("end", 9), Value::Null);
    user.host
        .with(|agent| agent.set(MAIN, "/workflow/edges/e1", json!({"source": "start", "target": "done"})));
    let refused = user.run(&[&REBASE[..], &["--preview"]].concat()).fails(2, "merge_error").says(done);
    assert!(!refused.stdout.contains("hush"), "{refused:?}");
}

#[test]
fn a_tip_that_moves_at_the_last_moment_is_stale_though_the_409_does_not_say_so() {
    for operation in [&MERGE[..], &REBASE] {
        for branch in [MAIN, "topic"] {
            let user = conflicted(VOICE, "voice_m", "voice_t");
            user.host.on_write(move |agent, call| {
                agent.set(branch, "/name", "Late");
                agent.answer(call)
            });
            let fresh =
                user.take(operation, "ours").fails(3, "branch_preview_stale").json()["preview"].take();
            assert_eq!(
                fresh["bound"],
                json!({"source_tip": tip(&user, "topic"), "target_tip": tip(&user, MAIN)})
            );
        }
    }
}

#[test]
fn a_tip_that_moves_while_the_preview_loads_gives_a_preview_of_the_new_tip() {
    let user = diverged();
    user.host.intercept(
        |call| call.path.ends_with("/merge-preview"),
        |agent, call| {
            agent.set(MAIN, LANGUAGE, "fr");
            agent.answer(call)
        },
    );
    let preview = user.preview(&MERGE);
    assert_eq!(
        [&preview["bound"]["target_tip"], &preview["conflicts"][0]["ours"]],
        [&tip(&user, MAIN), "\"fr\""]
    );
}

#[test]
fn a_result_that_is_not_the_previewed_one_names_its_fields() {
    let user = diverged();
    user.host.on_write(|agent, call| {
        let answer = agent.answer(call);
        agent.versions.last_mut().unwrap().config["conversation_config"]["tts"]["speed"] = 2.into();
        answer
    });
    let run = user
        .run(&["merge", "topic", "--yes"])
        .exits(0)
        .says(&format!("differs from the preview at {SPEED}."));
    assert_eq!(run.json()["as_previewed"], false);
}

#[test]
fn a_revert_lands_at_once_and_is_bound_to_the_tip() {
    let (user, first) = (diverged(), version_id(0));
    let revert = ["revert", "--to", &first[first.len() - 7..]];
    assert!(user.preview(&revert)["effects"].to_string().contains("lands at once"));
    user.host.on_write(|agent, call| {
        agent.set(MAIN, SPEED, 1.2);
        agent.answer(call)
    });
    user.take(&revert, "ours").fails(3, "branch_tip_changed");
    lands_as_previewed(user.take(&revert, "ours"));
    assert_eq!(field(&user, MAIN, SPEED), 1.0);
    assert_eq!(user.take(&revert, "ours").exits(0).json()["outcome"], "no_change");
}

#[test]
fn what_the_service_cannot_do_is_refused_without_a_request() {
    let user = diverged();
    for (args, words) in [
        (&["merge", "topic", "--ff-only", "--yes"][..], "one way to merge"),
        (&["rebase", "main", "--onto", "topic", "--yes"], "leave out --onto"),
        (&["revert", "--commit", "topic", "--yes"], "revert --to"),
        (&["proposal", "create", "topic", "--yes"], "cannot bind a proposal"),
        (&["reconcile", "--yes"], "no reconcile"),
        (&["draft", "show"], "not available"),
        (&["branch", "update", "topic", "--approvals", "1"], "no approvals"),
    ] {
        user.run(args).fails(2, "unsupported").says(words);
    }
    assert_eq!(user.host.calls(), []);
}
