//! Lists, history, odd answers, and the vendor's own client against the stand-in.

use std::collections::BTreeSet;

use serde_json::json;
use spiral::api::catalog::{CatalogClient, ProjectId};
use spiral_contract::auth::AuthHeader;
use tiebreak::backend::http::Options;
use tiebreak::backend::spiral::Spiral;
use tiebreak::backend::{Backend, gather, unobserved};
use tiebreak::model::{Paging, Standing};

use super::catalog::{Catalog, union};
use super::{MERGE, conflicted, diverged, head};
use crate::hosted::host::{Reply, StandIn, column};

#[tokio::test]
async fn lists_go_past_empty_pages_and_give_nothing_twice() {
    let user = conflicted();
    user.host.with(|it| ["a", "b/c", "d", "e"].map(|name| it.fork(name)));
    let spiral =
        &Spiral::new(&user.host.url, Catalog::FLAG[1], Catalog::CREDENTIAL.1, Options::default()).unwrap();
    let observer = &unobserved();
    assert_eq!(
        spiral.standing("topic", None, observer).await.unwrap(),
        Standing { ahead: 2, behind: 2, conflicts: 1 }
    );
    user.take(&MERGE, "ours").exits(0);

    let branches = user.run(&["branch", "list"]).exits(0).json();
    assert_eq!(column(&branches["branches"], "name"), ["a", "b/c", "d", "e", "main", "topic"]);
    let log =
        gather(100, |paging| async move { spiral.log(None, &Paging { limit: 2, ..paging }, observer).await });
    let expected = user.host.with(|it| Vec::from_iter(it.commits.keys().rev().map(ToString::to_string)));
    assert_eq!(Vec::from_iter(log.await.unwrap().into_iter().map(|version| version.id)), expected);

    let events = user.run(&["timeline"]).exits(0).json()["events"].take();
    assert_eq!(column(&events, "kind").len(), user.host.with(|it| it.events.len()));
    assert_eq!([&events[0]["kind"], &events[0]["branch"]], ["merged", "main"]);
    let own = user.run(&["timeline", "--branch", "topic"]).exits(0).json();
    assert_eq!(column(&own["events"], "kind"), ["committed", "committed", "branch created"]);
}

#[test]
fn show_and_diff_take_branches_tags_and_commits() {
    let user = diverged();
    user.host.with(|it| it.tags.insert("v1".into(), it.head("topic")));
    let shown = user.run(&["show", "v1"]).exits(0).json();
    assert_eq!(shown["version"], head(&user, "topic"));
    assert_eq!(shown["config"]["sales/orders/by_day"]["kind"], "table");
    let diff = user.run(&["diff", &head(&user, "topic")]).exits(0).json();
    assert_eq!(column(&diff["changes"], "path"), ["sales/orders/by_day", "users"]);
    user.run(&["merge", "nowhere", "--preview"]).fails(2, "branch_not_found");
}

#[test]
fn new_fields_and_values_are_tolerated_and_a_new_outcome_is_not_guessed_at() {
    let user = diverged();
    user.host.alter("/merges", |answer| answer["mergeable"]["estimatedBytes"] = "12".into());
    user.host.alter("/by-name", |answer| answer["owner"] = json!({"team": "data"}));
    user.run(&["merge", "topic", "--preview"]).exits(0);
    user.host.intercept(
        |call| call.path.ends_with("/ref-events") && call.query.contains_key("pageToken"),
        |catalog, call| Reply(200, catalog.answer(call).1.replace("\"advance\"", "\"compact\"")),
    );
    user.run(&["timeline"]).exits(0).says("compact");
    user.host.alter("/merges", |answer| *answer = union("deferred", json!({})));
    user.run(&["merge", "topic", "--yes"]).fails(2, "bad_answer").says("deferred");
    assert_eq!(user.host.writes(), []);
}

#[test]
fn refusals_are_one_clear_line_whatever_their_body() {
    let mut user = diverged();
    user.host.intercept(|call| call.path.ends_with("/merges"), |_, _| Reply(429, "slow down".into()));
    user.host.on_write(|_, _| Reply(429, "slow down".into()));
    user.run(&["merge", "topic", "--yes"]).fails(2, "rate_limited");
    assert_eq!(user.host.writes().len(), 1);
    user.host.intercept(|_| true, |_, _| Reply(404, "<html>".into()));
    user.run(&["log"]).fails(2, "rejected").says("no Catalog error");
    user.sandbox.set_env("SPIRAL_TOKEN", "another-token");
    user.run(&["log"]).fails(2, "unauthorized").says("SPIRAL_TOKEN");
}

#[test]
fn a_profile_names_the_project_and_a_review_services_token_stays_at_home() {
    let mut user = diverged();
    let profile = format!("[profiles.lake]\nspiral = 'analytics'\nserver = '{}'\n", user.host.url);
    user.sandbox.write("../home/.config/tiebreak/config.toml", profile);
    user.sandbox.set_env("TIEBREAK_AGENT", "support");
    user.sandbox.set_env("TIEBREAK_TOKEN", "for-the-review-service");
    user.sandbox.tiebreak(&["log", "--profile", "lake"]).exits(0).says("Load users");
    user.run(&["log", "--agent", "support"]).fails(2, "usage");
    user.sandbox.set_env("SPIRAL_TOKEN", "");
    user.run(&["log"]).fails(2, "no_token").says("SPIRAL_TOKEN");
}

/// The stand-in has the SDK decode every body. This covers the rest: methods, paths and parameters.
#[tokio::test]
async fn the_sdk_makes_the_same_calls_and_reads_their_answers() {
    let user = conflicted();
    let merge = user.take(&MERGE, "theirs").exits(0).json()["version"].as_str().unwrap().to_owned();
    user.host.lose_answer(Reply::gateway_timeout());
    user.run(&["revert", "--commit", &merge, "--yes"]).exits(0);
    for args in [&["branch", "create", "x"][..], &["log"], &["timeline"], &["timeline", "--branch", "x"]] {
        user.run(args).exits(0);
    }
    let spiral =
        Spiral::new(&user.host.url, Catalog::FLAG[1], Catalog::CREDENTIAL.1, Options::default()).unwrap();
    spiral.standing("topic", None, &unobserved()).await.unwrap();

    let http = reqwest::Client::builder().tls_certs_only([]).no_proxy().build().unwrap();
    let sdk = CatalogClient::from_http(&user.host.url, http).unwrap();
    let mut routes = BTreeSet::new();
    for ours in user.host.calls() {
        let auth = AuthHeader::new(&ours.headers["authorization"]);
        let project = ProjectId(Catalog::FLAG[1].into());
        let input = if ours.method == "GET" { super::routes::query_of(&ours) } else { ours.body.clone() };
        let path: Vec<_> = ours.path.split('/').skip(5).collect();
        macro_rules! replay {
            ($method:ident $(, $argument:expr)*) => {{
                routes.insert(stringify!($method));
                sdk.$method(auth, project $(, serde_json::from_value(json!($argument)).unwrap())*).await.err()
            }};
        }
        let error = match path[..] {
            ["branches"] if ours.method == "GET" => replay!(list_branches_http, input),
            ["branches"] => replay!(create_branch_http, input),
            ["branches", "by-name"] => replay!(read_branch_http, input),
            ["branches", id, "events"] => replay!(read_branch_events_http, id, input),
            ["ref-events"] => replay!(read_ref_events_http, input),
            ["commits", "resolve"] => replay!(resolve_commit_http, input),
            ["commits", "log"] => replay!(read_commit_log_http, input),
            ["commits", "compare"] => replay!(compare_commits_http, input),
            ["commits", id] => replay!(read_commit_http, id),
            ["commits", id, "state"] => replay!(read_state_http, id, input),
            ["merges"] => replay!(merge_http, input),
            ["reverts"] => replay!(revert_http, input),
            ["publications", "recover"] => replay!(recover_publication_http, input),
            _ => panic!("the SDK has no {}", ours.path),
        };
        assert!(error.is_none(), "{error:?} for {ours:?}");
        let theirs = user.host.calls().pop().unwrap();
        assert_eq!(
            (theirs.method, theirs.path, theirs.query, theirs.body),
            (ours.method, ours.path, ours.query, ours.body)
        );
    }
    assert_eq!(routes.len(), 13, "{routes:?}");
}

#[test]
fn a_short_id_of_main_is_found_however_busy_the_other_branches_are() {
    let user = diverged();
    for _ in 0..1000 {
        user.host.with(|it| it.commit("topic", "Load", |tree| tree.put("stock")));
    }
    for id in ["main", "topic"].map(|branch| super::head(&user, branch)) {
        user.run(&["show", &id[id.len() - 7..]]).exits(0).says(&id);
    }
}
