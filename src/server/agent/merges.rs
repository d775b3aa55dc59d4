//! Moving a branch: merge and rebase, and the landing that every new version goes through.

use super::Scope;
use super::approval::Approvals;
use super::drafts::expect_change;
use super::plan::Plan;
use crate::model::MergeStyle;
use crate::server::error::{Error, Result, ensure};
use crate::server::input;
use crate::wire::{
    Action, Config, EventKind, Landed, Merge, Outcome, Preview, Proposal, Rebase, Resolution, VersionKind,
    code,
};

/// A decided preview that is still current.
pub struct Landing<'a> {
    pub preview: &'a Preview,
    pub result: &'a Config,
    pub message: Option<String>,
    pub reason: Option<String>,
    /// The proposal that it comes from, if any.
    pub proposal: Option<&'a Proposal>,
}

/// A fast-forward makes no version, so it has nowhere to put an edit.
pub fn check_fast_forward(preview: &Preview, result: &Config) -> Result<()> {
    let edited = matches!(preview.action, Action::Merge { style: MergeStyle::FfOnly, .. })
        && *result != preview.configs.theirs;
    ensure!(!edited, code::NOT_FAST_FORWARD, "a fast-forward cannot hold an edit; merge without --ff-only");
    Ok(())
}

impl Scope<'_> {
    pub async fn merge(&mut self, request: Merge) -> Result<Landed> {
        let Merge { source, target, style, source_tip, target_tip, preview_hash, .. } = request;
        self.expect_tips([(&target, &target_tip), (&source, &source_tip)]).await?;
        let plan = self.replay(Action::Merge { source, target, style }, &preview_hash).await?;
        self.land_plan(&plan, &request.resolution, request.message, request.reason).await
    }

    pub async fn rebase(&mut self, request: Rebase) -> Result<Landed> {
        let Rebase { source, target, source_tip, target_tip, preview_hash, .. } = request;
        self.expect_tips([(&target, &target_tip), (&source, &source_tip)]).await?;
        let plan = self.replay(Action::Rebase { source, target }, &preview_hash).await?;
        self.land_plan(&plan, &request.resolution, request.message, request.reason).await
    }

    async fn expect_tips(&mut self, tips: [(&str, &str); 2]) -> Result<()> {
        for (name, expected) in tips {
            let unmoved = self.find(name).await?.version.id == expected;
            ensure!(
                unmoved,
                code::BRANCH_PREVIEW_STALE,
                "{name} has moved since the preview; review a new one"
            );
        }
        Ok(())
    }

    /// Makes the preview again, and fails unless it is the one that the caller saw.
    async fn replay(&mut self, action: Action, preview_hash: &str) -> Result<Plan> {
        match self.plan(action, None).await {
            Ok(plan) if plan.preview.preview_hash == preview_hash => Ok(plan),
            // If these tips allow no fast-forward, then the caller saw a preview with other options.
            Err(error) if error.code != code::NOT_FAST_FORWARD => Err(error),
            _ => Err(Error::new(
                code::BRANCH_PREVIEW_STALE,
                "the options or the hash are not the preview's; review a new one",
            )),
        }
    }

    /// Lands a merge, a rebase or a draft directly, with no proposal.
    pub(super) async fn land_plan(
        &mut self,
        plan: &Plan,
        resolution: &Resolution,
        message: Option<String>,
        reason: Option<String>,
    ) -> Result<Landed> {
        let (preview, result) = (&plan.preview, &plan.result(resolution).await?);
        if let Action::Publish { .. } = preview.action {
            expect_change(preview, result).await?;
        } else if let Some(why) = &preview.no_change {
            ensure!(resolution.edit.is_none(), code::NO_CHANGE, "{why}; save the edit as a draft instead");
            let version = self.find(preview.action.written_branch()).await?.version;
            return Ok(Landed { outcome: Outcome::NoChange, version });
        }
        self.land(Landing { preview, result, message, reason, proposal: None }).await
    }

    /// The only way in which a branch's tip moves.
    pub(super) async fn land(&mut self, landing: Landing<'_>) -> Result<Landed> {
        let Landing { preview, result, message, reason, proposal } = landing;
        let action = &preview.action;
        let mut branch = self.open_branch(action.written_branch()).await?;
        check_fast_forward(preview, result)?;
        let reason = input::text("reason", reason)?;
        let restores = matches!(action, Action::Publish { .. }) && proposal.is_none();
        let approvals =
            Approvals { proposal, restoring: restores.then_some(result), reason: reason.as_deref() };
        let bypass = self.admit(&branch, approvals).await?;

        let (kind, event_kind, other) = match action {
            Action::Merge { source, style: MergeStyle::Squash, .. } => {
                (VersionKind::Squash, EventKind::Merged, Some(source))
            }
            Action::Merge { source, .. } => (VersionKind::Merge, EventKind::Merged, Some(source)),
            Action::Rebase { target, .. } => (VersionKind::Rebase, EventKind::Rebased, Some(target)),
            _ => (VersionKind::Publish, EventKind::Published, None),
        };
        let own = self.find(&branch.name).await?;
        let other = match other {
            Some(name) => Some(self.find(name).await?),
            None => None,
        };
        let message = input::text("message", message)?.or_else(|| preview.message.clone());
        let message = message.unwrap_or_else(|| format!("Fast-forward {}", branch.name));
        let mut version = self.new_version(kind, &branch.name, message, result);
        (version.reason, version.bypass) = (reason, bypass);
        if let Some(proposal) = proposal {
            version.author.clone_from(&proposal.author);
            version.proposal_id = Some(proposal.id.clone());
        }
        let mut event = self.version_event(event_kind, &version);

        let tip = match other {
            Some(source) if matches!(action, Action::Merge { style: MergeStyle::FfOnly, .. }) => source,
            other => {
                let parents = [own.number, other.as_ref().map_or(0, |other| other.number)];
                version.parents.push(own.version.id);
                match kind {
                    VersionKind::Squash => version.squashed = other.map(|other| other.version.id),
                    _ => version.parents.extend(other.map(|other| other.version.id)),
                }
                branch.published = true;
                self.insert_version(version, result, parents).await?
            }
        };
        self.set_tip(&mut branch, &tip).await?;
        event.version_id = Some(tip.version.id.clone());
        self.log(event).await?;
        Ok(Landed { outcome: Outcome::Applied, version: tip.version })
    }
}
