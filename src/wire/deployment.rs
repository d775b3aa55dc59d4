//! Which branches serve an agent's callers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{Bypass, Config, Outcome};

/// Percent by branch. The shares sum to 100, and an answer leaves out those that are zero.
pub type Traffic = BTreeMap<String, u32>;

/// `GET /deployment` is the current one. `GET /deployments` gives a page of them, newest first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Deployment {
    /// Counts up from 1 within the agent.
    pub number: i64,
    #[schema(value_type = BTreeMap<String, u32>)]
    pub traffic: Traffic,
    pub author: String,
    pub created_at: i64,
    pub reason: Option<String>,
    pub bypass: Option<Bypass>,
    pub transaction_id: Option<Uuid>,
}

/// `PUT /deployment` replaces the whole split, and answers with `Deployed`. The last write wins.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Deploy {
    pub transaction_id: Option<Uuid>,
    #[schema(value_type = BTreeMap<String, u32>)]
    pub traffic: Traffic,
    /// It stays in the history. An admin needs one to override the approval rule.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Deployed {
    pub outcome: Outcome,
    pub deployment: Deployment,
    /// What was current just before.
    pub previous: Deployment,
}

/// The query of `GET /live`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LiveQuery {
    /// Identifies the application's caller. A key leaves its branch only when that loses traffic.
    pub key: String,
}

/// The configuration that one caller gets: the tip of its branch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Live {
    pub branch: String,
    pub version_id: String,
    pub config: Config,
}
