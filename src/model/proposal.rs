//! Proposals: a decided merge or draft that others review before it lands.

use bytes::Bytes;
use serde::Serialize;

use super::{Change, Choices, ConflictId, ConflictedFile, Sides};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Proposal {
    pub id: String,
    /// Absent when it holds a draft.
    pub source: Option<String>,
    pub target: String,
    /// Its first line is the title.
    pub message: String,
    pub author: String,
    pub state: ProposalState,
    /// Counts up from 1, each time that the result changes.
    pub revision: u32,
    /// What an approval covers.
    pub result_hash: String,
    /// A tip has moved, which voids every review until the proposal is updated.
    pub stale: bool,
    pub approvals_required: u32,
    /// Whose approval counts now.
    pub approved_by: Vec<String>,
    pub changes_requested_by: Vec<String>,
    /// The user may approve it, and has not reviewed this revision.
    pub waiting_for_me: bool,
    /// What merging it made.
    pub version: Option<String>,
    /// Of its last change, in seconds since the Unix epoch.
    pub time: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProposalState {
    #[default]
    Open,
    Merged,
    Closed,
}

impl Proposal {
    pub fn title(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// Where it stands, in a few words.
    pub fn status(&self) -> String {
        match self.state {
            ProposalState::Merged => "merged".into(),
            ProposalState::Closed => "closed".into(),
            ProposalState::Open if self.stale => "out of date".into(),
            ProposalState::Open if !self.changes_requested_by.is_empty() => "changes requested".into(),
            ProposalState::Open => {
                format!("{} of {} approvals", self.approved_by.len(), self.approvals_required)
            }
        }
    }
}

/// All that a reviewer looks at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProposalContent {
    pub proposal: Proposal,
    pub sides: Sides,
    /// The conflicts that the author met.
    pub files: Vec<ConflictedFile>,
    /// How the author decided them. A reviewer cannot change that.
    pub choices: Choices,
    /// The result against the target.
    pub changes: Vec<Change>,
    /// The result as a whole.
    pub config: Bytes,
    /// The result against the one that the user last reviewed or commented on, if that was another.
    pub since_last_look: Option<Vec<Change>>,
    /// Reviews and comments, oldest first.
    pub remarks: Vec<Remark>,
}

/// A review or a comment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Remark {
    pub kind: RemarkKind,
    pub author: String,
    pub text: String,
    pub anchor: Anchor,
    /// A review of an earlier revision is void.
    pub revision: u32,
    pub time: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RemarkKind {
    Approved,
    RequestedChanges,
    Commented,
}

impl RemarkKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Approved => "approved",
            Self::RequestedChanges => "requested changes",
            Self::Commented => "commented",
        }
    }
}

/// What a comment is about; the whole proposal if nothing is given.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Anchor {
    /// A JSON Pointer.
    pub field: Option<String>,
    /// Counted from 1.
    pub line: Option<u32>,
    pub conflict: Option<ConflictId>,
}

/// Whether a write takes a reason, which stays in the history.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Reason {
    #[default]
    NotTaken,
    Optional,
    /// It goes around the approval rule. The sentence says what the rule is, and who may.
    Needed(String),
}
