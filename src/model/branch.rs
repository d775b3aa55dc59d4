//! Agents, their branches, and the drafts on those.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::Serialize;

use super::Change;

/// One configuration with its own branches and history.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Agent {
    /// What selects it, which for some services is not its name.
    #[serde(skip)]
    pub key: String,
    pub id: String,
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Branch {
    pub name: String,
    /// Absent where a list does not tell it.
    pub tip: Option<String>,
    /// When the tip last moved, in seconds since the Unix epoch.
    pub time: i64,
    /// For git, the subject of the tip.
    pub description: String,
    pub metadata: BTreeMap<String, String>,
    /// It is the branch that operations use when they name none.
    pub default: bool,
    pub archived: bool,
    /// How many approvals a change needs.
    pub approvals: u32,
    /// It can take traffic.
    pub published: bool,
}

/// How a branch compares with another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Standing {
    pub ahead: u64,
    pub behind: u64,
    /// In a merge into the other branch.
    pub conflicts: usize,
}

/// The user's own unpublished work on a branch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Draft {
    pub branch: String,
    pub hash: String,
    pub base: String,
    /// The branch has moved on since `base`, so the draft must be reconciled.
    pub stale: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DraftContent {
    pub draft: Draft,
    /// The whole JSON document, where a draft is one.
    pub config: Option<Bytes>,
    /// Against its base.
    pub changes: Vec<Change>,
}
