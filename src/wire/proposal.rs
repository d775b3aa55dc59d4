//! Proposals: a decided merge or draft that others review before it lands.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{Action, Config, Preview, Resolution};

/// `GET /proposals` gives a page of them, newest first. Creating, updating, reviewing and closing
/// one answer with it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Proposal {
    /// `1`, `2` and so on within the agent.
    pub id: String,
    /// A merge, or the publishing of a copy of the author's draft.
    pub action: Action,
    /// Its first line is the title. It becomes the version's message.
    pub message: String,
    pub author: String,
    pub state: ProposalState,
    /// Counts up from 1, each time that the result hash changes.
    pub revision: u32,
    pub preview_hash: String,
    /// What an approval covers.
    pub result_hash: String,
    /// A tip has moved, which voids every review until the proposal is updated.
    pub stale: bool,
    pub approvals_required: u32,
    /// Whose approval counts now.
    pub approved_by: Vec<String>,
    pub changes_requested_by: Vec<String>,
    /// Who made it, updated it or wrote a version of it, and so cannot approve it.
    pub contributors: Vec<String>,
    /// It is open and current, and the caller may approve it but has not reviewed this revision.
    pub waiting_for_me: bool,
    /// The tip that merging it gave the branch.
    pub version_id: Option<String>,
    pub created_at: i64,
    pub updated_at: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProposalState {
    Open,
    Merged,
    Closed,
}

/// The query of `GET /proposals`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ProposalQuery {
    /// All unless given.
    pub state: Option<ProposalState>,
}

/// `GET /proposals/{id}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ProposalDetail {
    pub proposal: Proposal,
    pub current: Revision,
    /// The last revision that the caller reviewed or commented on, if that is an earlier one.
    pub last_seen: Option<Revision>,
    /// Oldest first, void ones too.
    pub reviews: Vec<Review>,
}

/// `GET /proposals/{id}/revisions/{revision}`: what was previewed, how it was decided, and the result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Revision {
    pub number: u32,
    pub author: String,
    pub created_at: i64,
    pub preview: Preview,
    pub resolution: Resolution,
    pub result: Config,
    pub result_hash: String,
}

/// `POST /proposals`, after the preview of a merge or a publish.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateProposal {
    pub transaction_id: Option<Uuid>,
    pub action: Action,
    pub preview_hash: String,
    #[serde(default)]
    pub resolution: Resolution,
    pub message: Option<String>,
}

/// `POST /proposals/{id}/update`; GET gives its `Preview`. A proposed draft is replaced by the
/// author's present one when it is the author who asks.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateProposal {
    pub transaction_id: Option<Uuid>,
    pub preview_hash: String,
    /// Refuses the update if someone else's came first.
    pub expected_revision: Option<u32>,
    #[serde(default)]
    pub resolution: Resolution,
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Approve,
    RequestChanges,
}

/// `POST /proposals/{id}/reviews`. It takes the place of the caller's earlier review.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateReview {
    pub transaction_id: Option<Uuid>,
    pub verdict: Verdict,
    /// The result that the reviewer saw.
    pub result_hash: String,
    pub message: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Review {
    pub author: String,
    pub verdict: Verdict,
    pub revision: u32,
    pub result_hash: String,
    pub message: Option<String>,
    pub created_at: i64,
}

/// What a comment is about; the whole proposal if nothing is given.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Anchor {
    /// A JSON Pointer.
    pub field: Option<String>,
    /// Counted from 1.
    pub line: Option<u32>,
    pub conflict_id: Option<String>,
}

/// `POST /proposals/{id}/comments` answers with the `Comment`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateComment {
    pub transaction_id: Option<Uuid>,
    pub text: String,
    #[serde(default)]
    pub anchor: Anchor,
    /// The revision that the caller saw; the current one unless given.
    pub revision: Option<u32>,
}

/// `GET /proposals/{id}/comments` gives a page of them, oldest first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Comment {
    /// Counts up from 1 within the proposal.
    pub number: i64,
    pub author: String,
    pub text: String,
    pub anchor: Anchor,
    pub revision: u32,
    pub created_at: i64,
}

/// `POST /proposals/{id}/merge` writes exactly the approved result, and answers with `Landed`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MergeProposal {
    pub transaction_id: Option<Uuid>,
    pub result_hash: String,
    /// In place of the proposal's own.
    pub message: Option<String>,
    /// Why an admin merges it without the approvals. It stays in the history.
    pub reason: Option<String>,
}
