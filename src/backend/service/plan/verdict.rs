//! The plans that approve and merge a proposal. Its author has decided everything already.

use std::sync::Arc;

use async_trait::async_trait;
use uuid::Uuid;

use super::{apply_role, approvals};
use crate::backend::service::api::Api;
use crate::backend::service::write::Writer;
use crate::backend::service::{Service, read};
use crate::backend::{Error, Intent, Observer, Plan, Result, unobserved};
use crate::model::{
    Abilities, Bound, Choices, Operation, Preview, ProposalStep, Reason, preview_hash, short,
};
use crate::wire::{self, ProposalState, code};

#[derive(Clone)]
struct Verdict {
    service: Service,
    preview: Arc<Preview>,
    proposal: wire::Proposal,
    reason: Option<String>,
}

pub async fn approve(api: &Api, operation: &Operation, id: &str) -> Result<Arc<dyn Plan>> {
    let (proposal, mut preview) = open(api, operation, id).await?;
    let identity = api.identity().await?;
    if proposal.contributors.contains(&identity.user) {
        let message =
            format!("you made, updated or wrote a version of proposal {id}; ask someone else to approve it");
        return Err(Error::refused(code::SELF_APPROVAL, message));
    }
    if proposal.approved_by.contains(&identity.user) {
        preview.no_change = Some(format!("You have approved this result of proposal {id} already"));
    } else {
        let result = short(&proposal.result_hash);
        preview.effects =
            vec![format!("Approves exactly this result, {result}; any change voids the approval")];
    }
    preview.message = Some(String::new());
    apply_role(api, &mut preview, None).await?;
    Ok(Arc::new(Verdict { service: api.service.clone(), preview: preview.into(), proposal, reason: None }))
}

pub async fn merge(api: &Api, operation: &Operation, id: &str) -> Result<Arc<dyn Plan>> {
    let (proposal, mut preview) = open(api, operation, id).await?;
    let branch = proposal.action.written_branch();
    preview.effects = vec![format!("Lands exactly this result on {branch}")];
    let missing = proposal.approvals_required.saturating_sub(proposal.approved_by.len() as u32);
    let unmet = match proposal.changes_requested_by.first() {
        Some(reviewer) => Some(format!("{reviewer} requested changes; update the proposal")),
        None => (missing > 0).then(|| format!("it lacks {}; ask for a review", approvals(missing))),
    };
    preview.reason = Reason::Optional;
    apply_role(api, &mut preview, unmet).await?;
    preview.message = Some(proposal.message.clone());
    Ok(Arc::new(Verdict { service: api.service.clone(), preview: preview.into(), proposal, reason: None }))
}

async fn open(api: &Api, operation: &Operation, id: &str) -> Result<(wire::Proposal, Preview)> {
    let (proposal, content) = read::proposal(api, id).await?;
    if proposal.state != ProposalState::Open {
        let message = format!(
            "proposal {id} is {}; tiebreak proposal list shows the open ones",
            content.proposal.status()
        );
        return Err(Error::refused(code::PROPOSAL_CLOSED, message));
    }
    if proposal.stale {
        let message = format!(
            "a branch of proposal {id} has moved; its author brings it up to date with tiebreak proposal update {id}"
        );
        return Err(Error::stale(operation, message));
    }
    let bound = bound_of(&proposal);
    let hash = preview_hash(operation, &bound).with(&content.config).finish();
    let preview = Preview {
        changes: content.changes.clone(),
        abilities: Abilities { remote: true, ..Abilities::default() },
        proposal: Some(Arc::new(content.clone())),
        ..Preview::new(operation.clone(), hash, bound, content.sides)
    };
    Ok((proposal, preview))
}

/// The result hash covers the tips, the options and the decisions.
fn bound_of(proposal: &wire::Proposal) -> Bound {
    let state = match proposal.state {
        ProposalState::Open if proposal.stale => "stale",
        ProposalState::Open => "open",
        ProposalState::Merged => "merged",
        ProposalState::Closed => "closed",
    };
    Bound::from([("result_hash".into(), proposal.result_hash.clone()), ("state".into(), state.into())])
}

#[async_trait]
impl Plan for Verdict {
    fn preview(&self) -> &Arc<Preview> {
        &self.preview
    }

    async fn bound_now(&self) -> Result<Bound> {
        Ok(bound_of(&self.service.api(&unobserved()).proposal(&self.proposal.id).await?.proposal))
    }

    fn with_reason(&self, reason: &str) -> Result<Arc<dyn Plan>> {
        if self.preview.reason == Reason::NotTaken {
            return Err(Error::unsupported("--reason"));
        }
        Ok(Arc::new(Self { reason: Some(reason.into()), ..self.clone() }))
    }

    async fn prepare(
        &self,
        id: Uuid,
        _: &Choices,
        message: Option<&str>,
        observer: &Observer,
    ) -> Result<Intent> {
        let writer = Writer { api: self.service.api(observer), id };
        let wire::Proposal { id, result_hash, .. } = &self.proposal;
        let message = message.filter(|message| !message.trim().is_empty()).map(String::from);
        match self.preview.operation {
            Operation::Proposal(ProposalStep::Approve { .. }) => {
                writer.review(id, wire::Verdict::Approve, result_hash.clone(), message).await
            }
            _ => writer.merge_proposal(id, result_hash.clone(), message, self.reason.clone()).await,
        }
    }
}
