//! The agent that a round is played on, its rival writer, and the record of what everyone was told.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::Tally;
use super::audit::{Claim, Kind, Told};
use crate::service::team::{ADMIN, Server, Team, with};

pub const BRANCHES: [&str; 3] = ["main", "left", "right"];
const FIELDS: [&str; 3] = ["model", "retries", "timeout"];

pub struct Arena {
    /// The lock keeps the server alive during a direct call, which has no retries.
    team: Mutex<Team>,
    serial: AtomicUsize,
    records: Mutex<(Vec<Claim>, Tally)>,
}

impl Arena {
    pub fn new(server: &Arc<Server>, agent: &str) -> Arc<Self> {
        let team = Team::on(server, agent);
        for branch in &BRANCHES[1..] {
            team.branch(branch);
            team.publish(ADMIN, branch, json!({"model": branch}));
        }
        Arc::new(Self { team: Mutex::new(team), serial: AtomicUsize::new(1), records: Mutex::default() })
    }

    pub fn team(&self) -> MutexGuard<'_, Team> {
        self.team.lock().unwrap()
    }

    /// No two are alike, so each write can be found again by its text.
    pub fn label(&self, what: &str) -> String {
        format!("{what} {}", self.serial.fetch_add(1, Ordering::Relaxed))
    }

    /// A new value for one field.
    pub fn edit(&self, rng: &mut fastrand::Rng) -> Value {
        json!({rng.choice(FIELDS).unwrap(): self.label("value")})
    }

    /// Shares that no earlier deployment has had, for `main`, `left` and `right`.
    pub fn split(&self) -> Value {
        let number = self.serial.fetch_add(1, Ordering::Relaxed);
        let (left, right) = (number % 40 + 1, number / 40 + 1);
        json!({"left": left, "main": 100 - left - right, "right": right})
    }

    pub fn rival_deploys(&self) {
        self.team().deploy(ADMIN, self.split());
        self.count("rival: deployed");
    }

    pub fn rival_publishes(&self, branch: &str, rng: &mut fastrand::Rng) {
        let (team, label) = (self.team(), self.label("rival"));
        let path = format!("/branches/{branch}");
        let config = with(team.config(branch), self.edit(rng));
        let draft =
            team.write(ADMIN, "PUT", &format!("{path}/draft"), json!({"config": config}))["draft"].take();
        let (tip, hash) = (&draft["base_version_id"], &draft["draft_hash"]);
        let body = json!({"expected_tip_version_id": tip, "expected_draft_hash": hash, "message": label});
        let answer = team.call(ADMIN, "POST", &format!("{path}/publish"), body);
        let told = match answer["version"]["id"].as_str() {
            Some(version) => Told::Landed(Some(version.into())),
            None => {
                team.write(ADMIN, "DELETE", &format!("{path}/draft"), Value::Null);
                Told::NotLanded
            }
        };
        self.count("rival: publishes sent");
        let kind = Kind::Publish { draft: config };
        self.claim(Claim { label, kind, bound: json!({"tip_version_id": tip}), decided: json!({}), told });
    }

    pub fn claim(&self, claim: Claim) {
        self.records.lock().unwrap().0.push(claim);
    }

    pub fn count(&self, what: impl Into<String>) {
        *self.records.lock().unwrap().1.entry(what.into()).or_default() += 1;
    }

    pub fn records(&self) -> (Vec<Claim>, Tally) {
        std::mem::take(&mut self.records.lock().unwrap())
    }
}
