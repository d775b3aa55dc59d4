//! The only place that builds a merge or a revert.
//!
//! The service publishes unless `dryRun` is true. So the field is never optional here, and no
//! caller sets it: one asks for a rehearsal, or for a publication with the journal's id.

use serde::Serialize;
use serde_json::json;
use uuid::Uuid;

use super::Spiral;
use super::wire::{Branch, Selector};
use crate::backend::Result;
use crate::backend::http::Request;

/// A merge or a revert, with the heads that it expects.
#[derive(Clone)]
pub struct Proposed {
    pub target: Branch,
    pub action: Action,
}

#[derive(Clone)]
pub enum Action {
    Merge { source: Selector, source_tip: Uuid },
    Revert { commit: Uuid, is_merge: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Resolution {
    pub resource_id: Uuid,
    pub base: Uuid,
    pub ours: Uuid,
    pub theirs: Uuid,
    pub replacement: Uuid,
}

enum Mode<'a> {
    Rehearse,
    Publish { transaction: Uuid, message: Option<&'a str> },
}

impl Proposed {
    /// Changes nothing. It has ids of its own, since an id stands for one request.
    pub fn rehearsal(&self, spiral: &Spiral, resolutions: &[Resolution]) -> Result<Request> {
        self.request(spiral, resolutions, Mode::Rehearse).map(Request::reading)
    }

    pub fn publication(
        &self,
        spiral: &Spiral,
        resolutions: &[Resolution],
        transaction: Uuid,
        message: Option<&str>,
    ) -> Result<Request> {
        self.request(spiral, resolutions, Mode::Publish { transaction, message })
    }

    /// The parents of the commit that it makes.
    pub fn parents(&self) -> Vec<Uuid> {
        match self.action {
            Action::Merge { source_tip, .. } => vec![self.target.head_commit_id, source_tip],
            Action::Revert { .. } => vec![self.target.head_commit_id],
        }
    }

    fn request(&self, spiral: &Spiral, resolutions: &[Resolution], mode: Mode) -> Result<Request> {
        let (dry_run, transaction, message) = match mode {
            Mode::Rehearse => (true, Uuid::now_v7(), None),
            Mode::Publish { transaction, message } => (false, transaction, message),
        };
        let mut body = json!({
            "dryRun": dry_run,
            "transactionId": transaction,
            "idempotencyKey": Uuid::now_v7(),
            "targetBranchId": self.target.branch_id,
            "expectedTargetCommitId": self.target.head_commit_id,
        });
        if let Some(message) = message {
            body["message"] = message.into();
        }
        let route = match &self.action {
            Action::Merge { source, source_tip } => {
                body["source"] = json!(source);
                body["expectedSourceCommitId"] = json!(source_tip);
                body["resourceResolutions"] = json!(resolutions);
                "merges"
            }
            Action::Revert { commit, is_merge } => {
                body["commitId"] = json!(commit);
                if *is_merge {
                    body["mainlineParent"] = 1.into();
                }
                "reverts"
            }
        };
        spiral.post(&[route], &body)
    }
}
