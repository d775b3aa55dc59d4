//! Agents and their branches.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{Config, Outcome};

/// `GET /v1/agents/{agent}`. `GET /v1/agents` gives a page of them, by name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Agent {
    /// Never used again, even if the name is.
    pub id: String,
    pub name: String,
    pub first_version_id: String,
    pub created_by: String,
    pub created_at: i64,
}

/// `POST /v1/agents` answers with the `Agent`. It has the branch `main`, with all the traffic.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateAgent {
    pub transaction_id: Option<Uuid>,
    #[schema(min_length = 1, max_length = 200)]
    pub name: String,
    pub config: Config,
    pub message: Option<String>,
}

/// `GET /branches/{branch}`. `GET /branches` gives a page of them, by name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Branch {
    pub name: String,
    pub tip_version_id: String,
    /// The tip that it started with.
    pub first_version_id: String,
    pub description: String,
    pub metadata: BTreeMap<String, String>,
    pub archived: bool,
    /// How many approvals a change needs.
    pub approvals: u32,
    /// It has a version of its own, so it can take traffic.
    pub published: bool,
    pub created_by: String,
    pub created_at: i64,
    /// When the tip last moved.
    pub updated_at: i64,
    /// Present when it was asked for `against` another branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub standing: Option<Standing>,
}

/// How a branch compares with another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Standing {
    pub ahead: u64,
    pub behind: u64,
    /// In a merge into the other branch.
    pub conflicts: usize,
}

/// The query of `GET /branches`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct BranchQuery {
    /// Only archived branches, or only the others. All unless given.
    pub archived: Option<bool>,
    /// Adds each branch's `standing` against this one, which takes longer.
    pub against: Option<String>,
}

/// The query of `GET /branches/{branch}`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct StandingQuery {
    /// Adds the branch's `standing` against this one.
    pub against: Option<String>,
}

/// `POST /branches` answers with the `Branch`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateBranch {
    pub transaction_id: Option<Uuid>,
    #[schema(min_length = 1, max_length = 200)]
    pub name: String,
    /// A branch or a version; `main` unless given.
    pub from: Option<String>,
    pub description: Option<String>,
}

/// `PATCH /branches/{branch}` answers with `BranchUpdated`. What is absent stays as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateBranch {
    pub transaction_id: Option<Uuid>,
    pub description: Option<String>,
    /// Keys to set; null removes one.
    #[serde(default)]
    pub metadata: BTreeMap<String, Option<String>>,
    pub archived: Option<bool>,
    /// Admins only.
    #[schema(maximum = 100)]
    pub approvals: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct BranchUpdated {
    pub outcome: Outcome,
    pub branch: Branch,
    /// What this write replaced.
    pub previous: Branch,
}
