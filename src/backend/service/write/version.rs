//! The writes that move a branch: merge, rebase and publish.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::{Decided, Expectation, Expected, Sent, Writer, applied, outcome_of};
use crate::backend::http::{Method, Response};
use crate::backend::service::plan::reconcile;
use crate::backend::{Error, Intent, Landed, Outcome, Result, Verdict};
use crate::model::{Bound, MergeStyle, Operation, ProposalStep, short};
use crate::wire::{self, Action, code};

#[derive(Serialize, Deserialize)]
pub struct NewVersion {
    action: Action,
    bound: Bound,
    /// The written branch's tip.
    parent: String,
    /// The other branch's tip.
    other: Option<String>,
    config_hash: String,
}

impl NewVersion {
    fn expected(decided: &Decided, parent: &str, other: Option<&str>) -> Expected {
        Expected::Version(Self {
            action: decided.preview.action.clone(),
            bound: decided.preview.bound.clone(),
            parent: decided.bound(parent),
            other: other.map(|name| decided.bound(name)),
            config_hash: decided.config_hash.clone(),
        })
    }
}

impl Writer {
    pub(super) async fn merge(
        self,
        source: &str,
        target: &str,
        style: MergeStyle,
        decided: Decided<'_>,
    ) -> Result<Intent> {
        let expected = NewVersion::expected(&decided, "target_tip", Some("source_tip"));
        let request = self.api.request(Method::Post, &["merge"])?.json(&wire::Merge {
            transaction_id: Some(self.id),
            source: source.into(),
            target: target.into(),
            style,
            source_tip: decided.bound("source_tip"),
            target_tip: decided.bound("target_tip"),
            preview_hash: decided.preview.preview_hash.clone(),
            resolution: decided.resolution,
            message: decided.message,
            reason: decided.reason,
        })?;
        self.finish(format!("merge {source} into {target}"), request, expected).await
    }

    pub(super) async fn rebase(self, source: &str, target: &str, decided: Decided<'_>) -> Result<Intent> {
        let expected = NewVersion::expected(&decided, "source_tip", Some("target_tip"));
        let request = self.api.request(Method::Post, &["rebase"])?.json(&wire::Rebase {
            transaction_id: Some(self.id),
            source: source.into(),
            target: target.into(),
            source_tip: decided.bound("source_tip"),
            target_tip: decided.bound("target_tip"),
            preview_hash: decided.preview.preview_hash.clone(),
            resolution: decided.resolution,
            message: decided.message,
            reason: decided.reason,
        })?;
        self.finish(format!("rebase {source} on {target}"), request, expected).await
    }

    pub(super) async fn publish(self, branch: &str, decided: Decided<'_>) -> Result<Intent> {
        let expected = NewVersion::expected(&decided, "tip_version_id", None);
        let request =
            self.api.request(Method::Post, &["branches", branch, "publish"])?.json(&wire::Publish {
                transaction_id: Some(self.id),
                expected_tip_version_id: decided.bound("tip_version_id"),
                expected_draft_hash: decided.bound("draft_hash"),
                resolution: decided.resolution,
                message: decided.message,
                reason: decided.reason,
            })?;
        self.finish(format!("publish the draft of {branch}"), request, expected).await
    }
}

impl NewVersion {
    fn landed(&self, version: &wire::Version, outcome: Outcome) -> Landed {
        let id = short(&version.id);
        let summary = match &self.action {
            Action::Merge { source, target, .. } => format!("Merged {source} into {target} as {id}"),
            Action::Rebase { source, target } => format!("Rebased {source} on {target} as {id}"),
            action => format!("Published {id} on {}", action.written_branch()),
        };
        Landed { outcome, version: Some(version.id.clone()), ..applied(summary) }
    }

    fn is_made_by(&self, version: &wire::Version) -> bool {
        version.parents.get(1).or(version.squashed.as_ref()) == self.other.as_ref()
            && version.config_hash == self.config_hash
    }

    fn is_fast_forward_to(&self, version: &wire::Version) -> bool {
        Some(&version.id) == self.other.as_ref() && version.config_hash == self.config_hash
    }
}

#[async_trait]
impl Expectation for NewVersion {
    fn spends_its_binding(&self) -> bool {
        true
    }

    fn advise(&self, mut refusal: Error) -> Error {
        let into = Some(self.action.written_branch().into());
        let propose = |source, style| Operation::Proposal(ProposalStep::Create { source, into, style });
        let next = match (refusal.code(), &self.action) {
            (code::CONFLICT_STALE_DRAFT, Action::Publish { branch }) => reconcile(branch),
            (code::APPROVAL_REQUIRED, Action::Publish { .. }) => propose(None, MergeStyle::Default),
            (code::APPROVAL_REQUIRED, Action::Merge { source, style, .. }) => {
                propose(Some(source.clone()), *style)
            }
            _ => return refusal,
        };
        if let Error::Refused { instead, .. } | Error::Stale { instead, .. } = &mut refusal {
            *instead = Some(Box::new(next));
        }
        refusal
    }

    async fn report(&self, sent: &Sent, answer: &Response) -> Result<Landed> {
        let wire::Landed { outcome, version } = sent.decode(answer)?;
        Ok(self.landed(&version, outcome_of(outcome)))
    }

    async fn find(&self, sent: &Sent) -> Result<Verdict> {
        let branch = self.action.written_branch();
        if self.action.bound(&sent.api.state(&self.action.state_query()).await?) == self.bound {
            return Ok(Verdict::NotYet(format!("{branch} is still at {}", short(&self.parent))));
        }
        let newer = sent.api.versions_since(branch, &self.parent).await?;
        let successor = newer
            .iter()
            .find(|version| version.branch == branch && version.parents.first() == Some(&self.parent));
        let ours = match successor {
            Some(version) => {
                Some(version).filter(|version| self.is_made_by(version) && version.author == sent.user)
            }
            None => newer.iter().find(|version| self.is_fast_forward_to(version)),
        };
        if let Some(version) = ours {
            return Ok(Verdict::Landed(self.landed(version, Outcome::Applied)));
        }
        Ok(Verdict::Overtaken(match successor.or(newer.first()) {
            Some(wire::Version { id, author, .. }) => {
                format!("{author} put {} on {branch} in its place; review again", short(id))
            }
            None => format!("it is not on {branch}, and what it was bound to has moved; review again"),
        }))
    }
}
