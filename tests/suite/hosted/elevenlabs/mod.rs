//! The ElevenLabs backend, through the real binary.

pub mod agent;
mod economy;
mod merging;
mod reading;
mod recovery;
mod routes;
mod sdk;
mod secrets;
mod traffic;

use serde_json::Value;

use self::agent::{Agent, MAIN, version_id};
use super::host::User;

const MERGE: [&str; 2] = ["merge", "topic"];
const REBASE: [&str; 4] = ["rebase", "main", "--branch", "topic"];
pub const VOICE: &str = "/conversation_config/tts/voice_id";
const SPEED: &str = "/conversation_config/tts/speed";
const LANGUAGE: &str = "/conversation_config/agent/language";

/// The main branch and `topic` have each changed something else.
fn diverged() -> User<Agent> {
    let mut agent = Agent::default();
    agent.fork("topic");
    agent.set(MAIN, SPEED, 1.1);
    agent.set("topic", LANGUAGE, "de");
    User::of(agent)
}

/// They have also set one field differently. Null removes it.
pub fn conflicted(pointer: &str, ours: impl Into<Value>, theirs: impl Into<Value>) -> User<Agent> {
    let user = diverged();
    user.host.with(|agent| {
        agent.set(MAIN, pointer, ours);
        agent.set("topic", pointer, theirs);
    });
    user
}

fn tip(user: &User<Agent>, branch: &str) -> String {
    version_id(user.host.with(|agent| agent.tip(branch)))
}

fn field(user: &User<Agent>, branch: &str, pointer: &str) -> Value {
    user.host.with(|agent| agent.get(branch, pointer))
}

#[track_caller]
fn lands_as_previewed(run: crate::support::Run) {
    let run = run.exits(0);
    assert_eq!(run.json()["as_previewed"], true, "{run:#?}");
}
