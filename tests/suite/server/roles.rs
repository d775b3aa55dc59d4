//! Tokens and roles, checked on every route that the OpenAPI document lists.

use reqwest::Method;
use serde_json::{Value, json};
use tiebreak::wire::Role;

use super::api::{RUNTIME, Service, User};

/// Each route's method and path, with `name` as every part of the path apart from the agent.
pub fn every_route(name: &str) -> Vec<(Method, String)> {
    let document = json!(tiebreak::server::openapi());
    let mut routes = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        let path = path.replace("{agent}", "support");
        let parts: Vec<_> =
            path.split('/').map(|part| if part.starts_with('{') { name } else { part }).collect();
        let methods = methods.as_object().unwrap().keys();
        routes.extend(methods.map(|method| (method.to_uppercase().parse().unwrap(), parts.join("/"))));
    }
    assert!(routes.len() > 40);
    routes
}

#[test]
fn only_health_is_open_and_a_reader_only_reads() {
    let service = Service::new();
    let (reader, revoked) = (service.user("reader", Role::Reader), service.user("former", Role::Admin));
    assert_eq!(revoked.get("/v1/me").ok(), json!({"user": "former", "role": "admin"}));
    RUNTIME.block_on(service.store.revoke_tokens("former")).unwrap();
    let strangers = [revoked, User::new(reader.url.clone(), String::new())];
    for (method, path) in every_route("main") {
        for stranger in &strangers {
            match stranger.send(method.clone(), &path, String::new()) {
                reply if path == "/v1/health" => _ = reply.ok(),
                reply => reply.fails(401, "unauthorized").says("tiebreak token create"),
            }
        }
        match reader.send(method.clone(), &path, String::new()) {
            reply if method == Method::GET => assert!(matches!(reply.status, 200 | 400 | 404), "{reply:?}"),
            reply => _ = reply.fails(403, "forbidden"),
        }
    }
}

#[test]
fn only_its_creator_or_an_admin_deletes_an_agent() {
    let service = Service::new();
    service.user("other", Role::Writer).delete("/v1/agents/support").fails(403, "forbidden");
    service.admin.delete("/v1/agents/support").ok();
}

#[test]
fn the_database_holds_no_secret() {
    let service = Service::new();
    let holding = |text: &str| {
        let sql =
            format!("UPDATE tokens SET id = id WHERE hash || id || user_name || record LIKE '%{text}%'");
        service.database.execute(&sql)
    };
    assert_eq!((holding("writer"), holding(&service.writer.token[3..23])), (1, 0));
}

#[test]
fn the_openapi_document_is_served_and_kept_in_assets() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/openapi.json");
    let served = Service::new().writer.get("/v1/openapi.json").ok();
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(path, format!("{served:#}\n")).unwrap();
    }
    let kept: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert!(kept == served, "assets/openapi.json is out of date; run this test with UPDATE_OPENAPI=1");
    for reference in served.to_string().split("#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(served["components"]["schemas"][name].is_object(), "{name} is not defined");
    }
}
