//! Each user's unpublished work on a branch. Every route here concerns the caller's own drafts.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{Config, Outcome, Resolution};

/// `GET /drafts` gives a page of them, by branch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Draft {
    pub branch: String,
    pub draft_hash: String,
    pub config_hash: String,
    pub base_version_id: String,
    /// The draft is stale when this is not its base.
    pub tip_version_id: String,
    /// A message to publish it with, after a revert.
    pub message: Option<String>,
    pub updated_at: i64,
}

/// `GET /branches/{branch}/draft`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DraftContent {
    pub draft: Draft,
    pub config: Config,
}

/// `PUT /branches/{branch}/draft` answers with `DraftWritten`. The last save wins.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SaveDraft {
    pub transaction_id: Option<Uuid>,
    pub config: Config,
    /// For a new draft: a version in the branch's history, or else the tip. An existing draft
    /// keeps its base.
    pub base_version_id: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DraftWritten {
    pub outcome: Outcome,
    pub draft: Draft,
    /// The draft that was there just before.
    pub replaced_draft_hash: Option<String>,
}

/// The query of `DELETE /branches/{branch}/draft`, which answers with `Deleted`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DiscardDraft {
    pub transaction_id: Option<Uuid>,
    /// Keeps the draft unless it still has this hash.
    pub expected_draft_hash: Option<String>,
}

/// `POST /branches/{branch}/reconcile` answers with `DraftWritten`; GET gives its `Preview`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reconcile {
    pub transaction_id: Option<Uuid>,
    pub base_version_id: String,
    pub tip_version_id: String,
    pub draft_hash: String,
    pub preview_hash: String,
    #[serde(default)]
    pub resolution: Resolution,
}

/// `POST /branches/{branch}/publish` answers with `Landed`, and consumes the draft. GET gives its
/// `Preview`, even for a stale draft, since that can still be proposed.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Publish {
    pub transaction_id: Option<Uuid>,
    pub expected_tip_version_id: String,
    pub expected_draft_hash: String,
    #[serde(default)]
    pub resolution: Resolution,
    pub message: Option<String>,
    /// Why this skips approval: a writer's restore, or an admin's override. It stays in the history.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RevertMode {
    /// Restores the version.
    To,
    /// Undoes what the version changed, and keeps what came after it.
    Commit,
}

/// The query of `GET /branches/{branch}/revert`, which gives a `Preview`.
#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RevertQuery {
    pub mode: RevertMode,
    pub version: String,
}

/// `POST /branches/{branch}/revert` answers with `DraftWritten`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Revert {
    pub transaction_id: Option<Uuid>,
    pub mode: RevertMode,
    pub version: String,
    pub expected_tip_version_id: String,
    /// The draft to replace. Without it, an existing draft is `draft_exists`.
    pub expected_draft_hash: Option<String>,
    #[serde(default)]
    pub resolution: Resolution,
}
