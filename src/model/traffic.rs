//! Which branches serve an agent's callers.

use std::collections::BTreeMap;

use serde::Serialize;

/// Percent by branch. The shares sum to 100, and a backend reports none that is zero.
pub type Traffic = BTreeMap<String, u32>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Deployment {
    pub id: String,
    pub traffic: Traffic,
    pub author: String,
    pub time: i64,
    pub reason: Option<String>,
}

/// What a deployment would do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct TrafficChange {
    pub before: Traffic,
    pub after: Traffic,
}

/// As on the command line: `canary=10 main=90`.
pub fn shares(traffic: &Traffic) -> Vec<String> {
    traffic.iter().map(|(branch, share)| format!("{branch}={share}")).collect()
}
