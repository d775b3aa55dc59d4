//! The writes that open, update, merge and close a proposal.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::{Decided, Expectation, Expected, Sent, Writer, applied, outcome_of, with_field};
use crate::backend::http::{Method, Response};
use crate::backend::service::read::proposal_of;
use crate::backend::{Error, Intent, Landed, Outcome, Result, Verdict};
use crate::model::{Paging, short};
use crate::wire::{self, ProposalState, code};

/// What tells one revision of a proposal from another.
#[derive(Serialize, Deserialize)]
struct Content {
    preview_hash: String,
    config_hash: String,
}

#[derive(Serialize, Deserialize)]
pub struct NewProposal {
    /// The id of the newest proposal before it.
    after: Option<String>,
    content: Content,
}

#[derive(Serialize, Deserialize)]
pub struct NewRevision {
    id: String,
    after: u32,
    content: Content,
    message: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Merged {
    id: String,
    result_hash: String,
}

#[derive(Serialize, Deserialize)]
pub struct Closed {
    id: String,
}

impl Content {
    fn of(decided: &Decided) -> Self {
        Self { preview_hash: decided.preview.preview_hash.clone(), config_hash: decided.config_hash.clone() }
    }

    fn is_in(&self, revision: &wire::Revision) -> bool {
        revision.preview.preview_hash == self.preview_hash && revision.result.hash() == self.config_hash
    }

    async fn was_written(&self, sent: &Sent, id: &str, number: u32) -> Result<bool> {
        let revision: wire::Revision =
            sent.api.get(&["proposals", id, "revisions", &number.to_string()]).await?;
        Ok(revision.author == sent.user && self.is_in(&revision))
    }
}

impl Writer {
    pub async fn propose(self, decided: Decided<'_>) -> Result<Intent> {
        let newest =
            self.api.page::<wire::Proposal>(self.api.route(&["proposals"])?, &Paging::first(1)).await?;
        let after = newest.items.into_iter().next().map(|proposal| proposal.id);
        let expected = Expected::Proposal(NewProposal { after, content: Content::of(&decided) });
        let action = &decided.preview.action;
        let request = self.api.request(Method::Post, &["proposals"])?.json(&wire::CreateProposal {
            transaction_id: Some(self.id),
            action: action.clone(),
            preview_hash: decided.preview.preview_hash.clone(),
            resolution: decided.resolution,
            message: decided.message,
        })?;
        self.finish(format!("open a proposal for {}", action.written_branch()), request, expected).await
    }

    pub async fn update_proposal(self, id: &str, after: u32, decided: Decided<'_>) -> Result<Intent> {
        let expected = NewRevision {
            id: id.into(),
            after,
            content: Content::of(&decided),
            message: decided.message.clone(),
        };
        let request =
            self.api.request(Method::Post, &["proposals", id, "update"])?.json(&wire::UpdateProposal {
                transaction_id: Some(self.id),
                preview_hash: decided.preview.preview_hash.clone(),
                expected_revision: Some(after),
                resolution: decided.resolution,
                message: decided.message,
            })?;
        self.finish(format!("update proposal {id}"), request, Expected::Revision(expected)).await
    }

    pub async fn merge_proposal(
        self,
        id: &str,
        result_hash: String,
        message: Option<String>,
        reason: Option<String>,
    ) -> Result<Intent> {
        let expected = Expected::ProposalMerged(Merged { id: id.into(), result_hash: result_hash.clone() });
        let body = wire::MergeProposal { transaction_id: Some(self.id), result_hash, message, reason };
        let request = self.api.request(Method::Post, &["proposals", id, "merge"])?.json(&body)?;
        self.finish(format!("merge proposal {id}"), request, expected).await
    }

    pub(super) async fn close_proposal(self, id: String) -> Result<Intent> {
        // Otherwise a look-up could take an earlier closing for this one.
        let proposal = self.api.proposal(&id).await?.proposal;
        if proposal.state != ProposalState::Open {
            return Err(Error::refused(code::PROPOSAL_CLOSED, format!("{} already", standing(proposal))));
        }
        let body = wire::PlainWrite { transaction_id: Some(self.id) };
        let request = self.api.request(Method::Post, &["proposals", &id, "close"])?.json(&body)?;
        self.finish(format!("close proposal {id}"), request, Expected::ProposalClosed(Closed { id })).await
    }
}

pub(super) fn reported(verb: &str, proposal: wire::Proposal) -> Landed {
    let proposal = proposal_of(proposal);
    let landed =
        applied(format!("{verb} proposal {}, \"{}\": {}", proposal.id, proposal.title(), proposal.status()));
    with_field(with_field(landed, "id", proposal.id), "result_hash", proposal.result_hash)
}

pub(super) fn standing(proposal: wire::Proposal) -> String {
    let proposal = proposal_of(proposal);
    format!("proposal {} is at revision {}, {}", proposal.id, proposal.revision, proposal.status())
}

/// Whether a write that is bound to this result can still apply.
pub(super) fn stands(proposal: &wire::Proposal, result_hash: &str) -> bool {
    proposal.state == ProposalState::Open && !proposal.stale && proposal.result_hash == result_hash
}

#[async_trait]
impl Expectation for NewProposal {
    async fn report(&self, sent: &Sent, answer: &Response) -> Result<Landed> {
        Ok(reported("Opened", sent.decode(answer)?))
    }

    async fn find(&self, sent: &Sent) -> Result<Verdict> {
        let is_old = |proposal: &wire::Proposal| Some(&proposal.id) == self.after.as_ref();
        for proposal in sent.api.newer(&["proposals"], is_old).await? {
            if proposal.author == sent.user && self.content.was_written(sent, &proposal.id, 1).await? {
                return Ok(Verdict::Landed(reported("Opened", proposal)));
            }
        }
        Ok(Verdict::NotYet("there is no such proposal of yours".into()))
    }
}

#[async_trait]
impl Expectation for NewRevision {
    async fn report(&self, sent: &Sent, answer: &Response) -> Result<Landed> {
        Ok(reported("Updated", sent.decode(answer)?))
    }

    async fn find(&self, sent: &Sent) -> Result<Verdict> {
        let wire::ProposalDetail { proposal, current, .. } = sent.api.proposal(&self.id).await?;
        let moved = proposal.revision > self.after;
        Ok(if moved && self.content.was_written(sent, &self.id, self.after + 1).await? {
            Verdict::Landed(reported("Updated", proposal))
        } else if moved || proposal.state != ProposalState::Open {
            Verdict::Overtaken(standing(proposal))
        } else if self.content.is_in(&current)
            && self.message.as_ref().is_none_or(|message| *message == proposal.message)
        {
            Verdict::Landed(Landed { outcome: Outcome::NoChange, ..reported("Updated", proposal) })
        } else {
            Verdict::NotYet(standing(proposal))
        })
    }
}

impl Merged {
    fn landed(&self, version: String, outcome: Outcome) -> Landed {
        let summary = format!("Merged proposal {} as {}", self.id, short(&version));
        with_field(Landed { outcome, version: Some(version), ..applied(summary) }, "id", &*self.id)
    }
}

#[async_trait]
impl Expectation for Merged {
    fn spends_its_binding(&self) -> bool {
        true
    }

    async fn report(&self, sent: &Sent, answer: &Response) -> Result<Landed> {
        let wire::Landed { outcome, version } = sent.decode(answer)?;
        Ok(self.landed(version.id, outcome_of(outcome)))
    }

    async fn find(&self, sent: &Sent) -> Result<Verdict> {
        let proposal = sent.api.proposal(&self.id).await?.proposal;
        Ok(match proposal.version_id.clone() {
            Some(version) if proposal.result_hash == self.result_hash => {
                Verdict::Landed(self.landed(version, Outcome::Applied))
            }
            _ if stands(&proposal, &self.result_hash) => Verdict::NotYet(standing(proposal)),
            _ => Verdict::Overtaken(standing(proposal)),
        })
    }
}

#[async_trait]
impl Expectation for Closed {
    async fn report(&self, sent: &Sent, answer: &Response) -> Result<Landed> {
        Ok(reported("Closed", sent.decode(answer)?))
    }

    async fn find(&self, sent: &Sent) -> Result<Verdict> {
        let proposal = sent.api.proposal(&self.id).await?.proposal;
        Ok(match proposal.state {
            ProposalState::Closed => Verdict::Landed(reported("Closed", proposal)),
            ProposalState::Open => Verdict::NotYet(standing(proposal)),
            ProposalState::Merged => Verdict::Overtaken(standing(proposal)),
        })
    }
}
