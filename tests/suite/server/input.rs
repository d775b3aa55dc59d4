//! Bad input gets a JSON error that is the caller's, never the server's.

use std::io::{Read, Write};
use std::net::TcpStream;

use reqwest::Method;
use serde_json::json;
use tiebreak::merge::MAX_DEPTH;
use tiebreak::wire::{MAX_BODY_BYTES, MAX_CONFIG_BYTES, MAX_MESSAGE_BYTES, MAX_NAME_BYTES};

use super::api::{Service, User};
use super::roles::every_route;

fn save(user: &User, config: &str) -> super::api::Reply {
    user.send(Method::PUT, "branches/main/draft", format!("{{\"config\": {config}}}"))
}

#[test]
fn the_frameworks_refusals_have_our_form() {
    let service = Service::new();
    let user = &service.writer;
    user.get("/v2").fails(404, "not_found");
    user.delete("timeline").fails(405, "method_not_allowed");
    for path in ["merge", "branches?limit=0", "branches?limit=x", "timeline?cursor=x", "/v1/transactions/1"] {
        user.get(path).fails(400, "invalid_request");
    }
    user.get("branches/main/versions?cursor=99").fails(400, "invalid_request");
    for body in ["", "{", r#"[null, "x", null, null]"#, r#"{"name": 1}"#, r#"{"name": "x", "form": "main"}"#]
    {
        user.send(Method::POST, "branches", body.into()).fails(400, "invalid_request");
    }
}

#[test]
fn an_empty_cursor_gives_the_first_page() {
    let service = Service::new();
    for list in ["branches", "branches/main/versions", "deployments", "proposals", "timeline"] {
        assert_eq!(service.writer.get(&format!("{list}?cursor=")).ok(), service.writer.get(list).ok());
    }
}

#[test]
fn the_document_states_the_rules_for_a_new_name_and_for_typed_text() {
    let schemas = &Service::new().writer.get("/v1/openapi.json").ok()["components"]["schemas"];
    for body in ["CreateAgent", "CreateBranch"] {
        let name = &schemas[body]["properties"]["name"];
        assert_eq!([&name["minLength"], &name["maxLength"]], [1, MAX_NAME_BYTES]);
    }
    assert_eq!(schemas["Decision"]["oneOf"][1]["required"], json!(["id", "take", "text"]));
}

#[test]
fn no_route_fails_on_an_odd_name() {
    let service = Service::new();
    for name in ["%00", "%FF", "'%20OR%201=1--", "99999999999999999999"] {
        let fields = ["source", "target", "branch", "version", "against", "key", "cursor", "field"];
        let query = fields.map(|field| format!("{field}={name}")).join("&");
        for (method, path) in every_route(name) {
            let reply = service.writer.send(method, &format!("{path}?mode=to&{query}"), "{}".into());
            assert!(reply.status < 500, "{path}: {reply:?}");
        }
    }
}

#[test]
fn a_name_that_would_not_survive_a_url_or_a_terminal_is_refused() {
    let service = Service::new();
    let user = &service.writer;
    for name in
        ["", ".", "..", "a/../b", "a//b", "-f", "a b", "a\0", "a\x1b[2J", "a\u{202e}", &"n".repeat(201)]
    {
        user.post("branches", json!({"name": name})).fails(400, "invalid_request");
        user.post("/v1/agents", json!({"name": name, "config": {}})).fails(400, "invalid_request");
    }
    user.post("branches", json!({"name": user.tip("main")})).fails(400, "invalid_request");
    user.deploy(json!({"a\0": 100})).fails(400, "invalid_request");
    user.get("branches/a%1B%0A").fails(404, "branch_not_found").says("a␛␊");
}

#[test]
fn any_text_is_kept_in_messages_and_configurations() {
    let service = Service::new();
    let user = &service.writer;
    let text = "a\0b\x1b[2J'; DROP TABLE versions; --\u{202e}\\u0000";
    user.save("main", json!({text: text}));
    user.publish("main", json!({"message": text, "reason": text})).ok();
    user.patch("branches/main", json!({"description": text, "metadata": {"note": text}})).ok();
    let snapshot = user.get("versions/main").ok();
    assert_eq!((&snapshot["version"]["message"], &snapshot["config"][text]), (&json!(text), &json!(text)));
    assert_eq!(user.get("branches/main").ok()["metadata"]["note"], text);
}

#[test]
fn a_configuration_is_strict_json_within_the_limits() {
    let service = Service::new();
    let user = &service.writer;
    let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    save(user, "{\"a\": 1,\n \"a\": 2}").fails(422, "invalid_config").says("duplicate key /a at line 2");
    save(user, &nested(MAX_DEPTH + 2)).fails(422, "invalid_config");
    save(user, &nested(200_000)).fails(422, "invalid_config");
    save(user, &format!("\"{}\"", "x".repeat(MAX_CONFIG_BYTES))).fails(413, "too_large");
    user.get("branches/main/draft").fails(404, "draft_not_found");

    // What is accepted can also be stored in a proposal, and read back from it.
    for (id, config) in [(1, nested(MAX_DEPTH)), (2, "null".into()), (3, "1e999".into())] {
        save(user, &config).ok();
        let hash = user.get("branches/main/publish").text.split("\"preview_hash\":\"").nth(1).unwrap()[..64]
            .to_owned();
        user.post(
            "proposals",
            json!({"action": {"operation": "publish", "branch": "main"}, "preview_hash": hash}),
        )
        .ok();
        user.get(&format!("proposals/{id}")).says(&format!("\"result\":{config}"));
    }
    user.publish("main", json!({"message": "m".repeat(MAX_MESSAGE_BYTES + 1)})).fails(413, "too_large");
}

#[test]
fn a_body_over_the_limit_is_refused_before_it_is_sent() {
    let service = Service::new();
    let User { url, token, .. } = &service.writer;
    let mut stream = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
    let length = MAX_BODY_BYTES + 1;
    let headers = format!(
        "Host: test\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\nConnection: close"
    );
    write!(stream, "POST /v1/agents HTTP/1.1\r\n{headers}\r\n\r\n").unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 413") && answer.contains("\"too_large\""), "{answer}");
}
