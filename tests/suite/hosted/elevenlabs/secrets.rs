//! No secret leaves the backend, and no mask goes back to the service.

use serde_json::{Value, json};

use super::agent::{MAIN, SHAREABLE_TOKEN, version_id};
use super::{MERGE, VOICE, conflicted, diverged, field, lands_as_previewed};
use crate::hosted::host::Reply;
use crate::support::take_all;

const TOKEN: &str = "/platform_settings/auth/shareable_token";
const PROMPT: &str = "/conversation_config/agent/prompt";

fn tools(header: &str) -> Value {
    json!([{"type": "webhook", "name": "orders", "api_schema": {"request_headers": {"Authorization": header}}}])
}

#[test]
fn a_secret_is_decided_by_side_and_is_in_no_output_and_no_record() {
    for (pointer, ours, theirs) in [
        (TOKEN.to_owned(), json!("hush-ours"), json!("hush-theirs")),
        (format!("{PROMPT}/custom_llm/request_headers/X.Tenant"), json!("hush-ours"), json!("hush-theirs")),
        (
            format!("{PROMPT}/custom_llm/url"),
            json!("https://u:hush-1@a.example.com"),
            json!("https://a.example.com?key=hush-2"),
        ),
        (format!("{PROMPT}/tools"), tools("Bearer hush-ours"), tools("Bearer hush-theirs")),
    ] {
        let user = conflicted(&pointer, ours, theirs.clone());
        let preview = user.preview(&MERGE);
        let conflict = &preview["conflicts"][0];
        assert_eq!((&conflict["field"], &conflict["takes"]), (&json!(pointer), &json!(["ours", "theirs"])));
        assert_ne!(conflict["ours"], conflict["theirs"]);

        let mut seen =
            format!("{preview}{:?}", user.type_in(&MERGE, "hush-typed").fails(2, "invalid_decisions"));
        let first = version_id(0);
        for args in [
            &["show"][..],
            &["diff", &first],
            &["merge", "topic", "--preview"],
            &["merge", "topic", "--export", "markdown"],
        ] {
            let run = user.sandbox.tiebreak(&user.args(args));
            assert!(run.stdout.contains("[secret "), "{run:?}");
            seen += &format!("{run:?}");
        }
        for _ in 0..4 {
            user.host.lose_request();
        }
        seen += &format!("{:?}", user.submit(&MERGE, &take_all(&preview, "theirs")).exits(4));
        let journal = user.journal();
        assert!(
            journal.contains("conflict_resolutions") && !journal.contains("hush") && !seen.contains("hush"),
            "{journal}{seen}"
        );

        user.sandbox.tiebreak(&["recover"]).exits(0).says("landed");
        assert_eq!(field(&user, MAIN, &pointer), theirs);
        assert!(user.host.writes().iter().all(|call| !call.body.to_string().contains("[secret")));
    }
}

#[test]
fn masks_cover_secrets_and_leave_what_only_refers_to_one() {
    let user = diverged();
    let variables = json!({"secret__crm": "hush-crm", "clientSecret": "hush-client", "pin_password": 4711, "tier": "gold"});
    let sip = json!([{"type": "static", "key": "X-Auth", "value": "hush-sip"}]);
    user.host.with(|agent| {
        agent.set(MAIN, "/conversation_config/agent/dynamic_variables", variables);
        agent.set(MAIN, "/workflow/nodes/ask_password", json!({"label": "Ask", "custom_sip_headers": sip}));
    });
    let shown = user.run(&["show"]).exits(0).json()["config"].to_string();
    assert!(!shown.contains("hush") && !shown.contains("4711"), "{shown}");
    for kept in [
        "\"max_tokens\":400",
        "stored_1",
        "text/plain",
        "&region=eu",
        "gold",
        "X-Auth",
        "\"Ask\"",
        "\"enable_auth\":true",
    ] {
        assert!(shown.contains(kept), "no {kept} in {shown}");
    }
}

#[test]
fn typed_text_with_a_secret_or_a_mask_in_it_is_refused() {
    let user = conflicted(VOICE, "voice_m", "voice_t");
    let mask = user.run(&["show"]).json()["config"].pointer(TOKEN).unwrap().as_str().unwrap().to_owned();
    for text in [&mask, SHAREABLE_TOKEN] {
        let run = user.type_in(&MERGE, &format!("use {text}")).exits(1).says("holds a secret or its mask");
        assert!(!run.stdout.contains("hush"));
    }
    assert_eq!(user.host.writes(), []);
}

#[test]
fn a_refusal_that_quotes_secrets_is_masked() {
    let user = diverged();
    let detail = json!({"detail": {"message": format!("{SHAREABLE_TOKEN}, hush-bearer-1 and hush-api-key are revoked")}});
    user.host.on_write(move |_, _| Reply::json(400, &detail));
    let run = user.take(&MERGE, "ours").fails(2, "rejected").says("are revoked");
    assert!(!run.stdout.contains("hush"), "{run:?}");
}

#[test]
fn colleagues_see_other_masks_but_share_a_preview_and_its_decisions() {
    let mut user = conflicted(TOKEN, "hush-ours", "hush-theirs");
    let mine = user.preview(&MERGE);
    user.sandbox.set_env("ELEVENLABS_API_KEY", "hush-api-key-of-a-colleague");
    assert_ne!(user.preview(&MERGE)["conflicts"][0]["ours"], mine["conflicts"][0]["ours"]);
    lands_as_previewed(user.submit(&MERGE, &take_all(&mine, "theirs")));
}

#[test]
fn a_secret_that_changed_again_is_another_conflict() {
    let user = conflicted(TOKEN, "hush-ours", "hush-theirs");
    let before = user.preview(&MERGE);
    user.host.with(|agent| agent.set("topic", TOKEN, "hush-newer"));
    assert_ne!(user.preview(&MERGE)["conflicts"][0]["id"], before["conflicts"][0]["id"]);
}
