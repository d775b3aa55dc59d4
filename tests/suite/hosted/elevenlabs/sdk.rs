//! One tour of every route. `.ci/elevenlabs` has the vendor's SDK make the same tour, and compares.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::json;
use tiebreak::backend::elevenlabs::ElevenLabs;
use tiebreak::backend::http::Options;
use tiebreak::backend::{Backend, unobserved};

use super::agent::{Agent, MAIN, version_id};
use super::{MERGE, REBASE, VOICE, conflicted, lands_as_previewed};
use crate::hosted::host::{Call, StandIn, User};

/// A program that takes the stand-in's address.
const SDK_TOUR: &str = "TIEBREAK_SDK_TOUR";

fn start() -> User<Agent> {
    let user = conflicted(VOICE, "voice_m", "voice_t");
    user.host.with(|agent| {
        agent.create_branch("old", 0);
        agent.set("old", VOICE, "voice_o");
        agent.deploy(&[(MAIN, 100.0)]);
    });
    user
}

fn spell(call: &Call) -> String {
    let mut body = call.body.clone();
    body.sort_all_objects();
    json!([call.method, call.path, call.query, call.headers["xi-api-key"], body]).to_string()
}

#[tokio::test]
async fn a_tour_of_every_route_is_the_one_that_the_sdk_makes() {
    let user = start();
    let service =
        ElevenLabs::new(&user.host.url, Agent::FLAG[1], Agent::CREDENTIAL.1, Options::default()).unwrap();
    service.standing("topic", None, &unobserved()).await.unwrap();
    user.run(&["agent", "list"]).exits(0);
    lands_as_previewed(user.take(&REBASE, "theirs"));
    lands_as_previewed(user.take(&MERGE, "ours"));
    lands_as_previewed(user.type_in(&["merge", "old"], "voice_x"));
    lands_as_previewed(user.take(&["revert", "--to", &version_id(0)], "ours"));
    user.run(&["deploy", "main=90", "topic=10", "--yes"]).exits(0);
    user.run(&["branch", "create", "canary", "--description", "A trial"]).exits(0);
    user.run(&["branch", "update", "old", "--archive"]).exits(0);
    user.run(&["log"]).exits(0);
    let route =
        |call: &Call| format!("{} {}", call.method, call.path.replace(|it: char| it.is_ascii_digit(), ""));
    assert_eq!(BTreeSet::from_iter(user.host.calls().iter().map(route)).len(), 14);

    if let Some(program) = std::env::var_os(SDK_TOUR) {
        let twin = start();
        assert!(Command::new(program).arg(&twin.host.url).status().unwrap().success());
        let writes = |user: &User<Agent>| Vec::from_iter(user.host.writes().iter().map(spell));
        assert_eq!(writes(&user), writes(&twin));
        let calls = |user: &User<Agent>| BTreeSet::from_iter(user.host.calls().iter().map(spell));
        assert_eq!(&calls(&user) - &calls(&twin), BTreeSet::new(), "the SDK sent none of these");
        println!("The SDK sent all {} of our distinct requests.", calls(&user).len());
    }
}
