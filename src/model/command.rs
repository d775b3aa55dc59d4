//! The writes that have no preview.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::Anchor;

/// A branch that is `None` means the backend's default.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    CreateAgent {
        name: String,
        config: Bytes,
        message: Option<String>,
    },
    DeleteAgent {
        name: String,
    },
    CreateBranch {
        name: String,
        /// A branch or a version.
        from: Option<String>,
        description: Option<String>,
    },
    UpdateBranch {
        name: String,
        update: BranchUpdate,
    },
    SaveDraft {
        branch: Option<String>,
        config: Bytes,
        /// For a new draft; else the version that was last shown, else the tip.
        base: Option<String>,
        /// The user keeps this text, and may change and save it again.
        from_file: bool,
    },
    DiscardDraft {
        branch: Option<String>,
    },
    Comment {
        proposal: String,
        text: String,
        anchor: Anchor,
        /// The one that the user saw; else the current one.
        revision: Option<u32>,
    },
    /// Requests changes.
    Reject {
        proposal: String,
        /// The result that the user saw; else the current one.
        result_hash: Option<String>,
        message: Option<String>,
    },
    CloseProposal {
        proposal: String,
    },
}

/// What is absent stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BranchUpdate {
    pub description: Option<String>,
    /// `None` removes a key.
    pub metadata: BTreeMap<String, Option<String>>,
    pub archived: Option<bool>,
    pub approvals: Option<u32>,
}
