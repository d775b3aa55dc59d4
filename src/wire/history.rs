//! Versions, and the timeline of all that happened to an agent.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{Config, Outcome, Traffic};
use crate::model;

/// `GET /branches/{branch}/versions` gives a page of them, newest first. A version never changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Version {
    pub id: String,
    /// The branch's own parent first; then, after a merge or a rebase, the other branch's tip.
    pub parents: Vec<String>,
    /// The source tip of a squash. It is no parent, but later merges start from it.
    pub squashed: Option<String>,
    pub kind: VersionKind,
    /// The branch that it was made on.
    pub branch: String,
    pub author: String,
    pub message: String,
    pub created_at: i64,
    pub config_hash: String,
    /// Absent when the server keeps no receipts.
    pub transaction_id: Option<Uuid>,
    pub proposal_id: Option<String>,
    pub reason: Option<String>,
    pub bypass: Option<Bypass>,
}

impl From<Version> for model::Version {
    fn from(version: Version) -> Self {
        let Version { id, parents, message, author, created_at, .. } = version;
        Self { id, parents, message, author, time: created_at }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum VersionKind {
    Create,
    Publish,
    Merge,
    Squash,
    Rebase,
}

/// How a write with a `reason` got past the approval rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Bypass {
    /// It published a configuration that the branch had before.
    Restore,
    /// An admin made it.
    Override,
}

/// `GET /versions/{version}`, which takes an id, a branch for its tip, or the start of an id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Snapshot {
    pub version: Version,
    pub config: Config,
}

/// The answer to a merge, a rebase, a publish and the merge of a proposal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Landed {
    pub outcome: Outcome,
    /// The tip of the branch that was written.
    pub version: Version,
}

/// The query of `GET /branches/{branch}/versions`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LogQuery {
    /// Leaves out the versions that merges brought in.
    pub first_parent: Option<bool>,
}

/// The query of `GET /versions/{version}/blame`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct BlameQuery {
    /// A JSON Pointer; the whole configuration unless given.
    pub field: Option<String>,
    /// Counted from 1: a line of the field's string, or else of its value as screens lay it out.
    #[param(minimum = 1)]
    pub line: Option<u32>,
}

/// The version that last changed a field or a line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Blame {
    pub version: Version,
    /// False if the search stopped at its limit: the change is in `version` or before it.
    pub exact: bool,
}

/// `GET /timeline` gives a page of them, newest first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Event {
    /// Counts up from 1 within the agent.
    pub number: i64,
    pub kind: EventKind,
    pub actor: String,
    pub created_at: i64,
    /// A version's message, a proposal's title, or what changed.
    pub message: String,
    pub branch: Option<String>,
    pub version_id: Option<String>,
    pub proposal_id: Option<String>,
    #[schema(value_type = Option<std::collections::BTreeMap<String, u32>>)]
    pub traffic: Option<Traffic>,
    pub reason: Option<String>,
    pub bypass: Option<Bypass>,
    pub transaction_id: Option<Uuid>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    Created,
    Published,
    Merged,
    Rebased,
    BranchCreated,
    BranchUpdated,
    Proposed,
    ProposalUpdated,
    Approved,
    ChangesRequested,
    ProposalClosed,
    Deployed,
}

/// The query of `GET /timeline`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TimelineQuery {
    /// Only this branch's events, and deployments.
    pub branch: Option<String>,
}
