//! A proposal's life: made, brought up to date, and merged or closed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Scope;
use super::drafts::expect_change;
use super::graph::Ancestry;
use super::merges::{Landing, check_fast_forward};
use super::plan::Plan;
use crate::model::Bound;
use crate::server::error::{Error, Result, ensure};
use crate::server::input;
use crate::server::page::Window;
use crate::server::store::{args, json};
use crate::wire::{
    Action, CreateProposal, Draft, DraftContent, Event, EventKind, Landed, MergeProposal, Page, Preview,
    Proposal, ProposalQuery, ProposalState, Resolution, Revision, Role, UpdateProposal, code,
};

const STALE: &str = code::BRANCH_PREVIEW_STALE;

/// A proposal as it is stored. `present` adds what depends on the branches and the caller.
#[derive(Serialize, Deserialize)]
pub struct Stored {
    pub number: i64,
    /// Its approvals are those of the current revision.
    pub proposal: Proposal,
    /// Of the current revision.
    bound: Bound,
    /// The last revision that each user reviewed or commented on.
    pub seen: BTreeMap<String, u32>,
}

impl Stored {
    fn expect_open(&self) -> Result<()> {
        let Proposal { id, state, .. } = &self.proposal;
        let how = if *state == ProposalState::Merged { "merged" } else { "closed" };
        ensure!(*state == ProposalState::Open, code::PROPOSAL_CLOSED, "proposal {id} is already {how}");
        Ok(())
    }

    /// Whoever has a hand in a proposal loses the approval that they gave it.
    fn add_contributors(&mut self, users: impl IntoIterator<Item = String>) {
        let Proposal { contributors, approved_by, .. } = &mut self.proposal;
        let all: BTreeSet<_> = contributors.drain(..).chain(users).collect();
        approved_by.retain(|user| !all.contains(user));
        contributors.extend(all);
    }
}

impl Scope<'_> {
    pub(super) async fn stored(&mut self, id: &str) -> Result<Stored> {
        let select = "SELECT record FROM proposals WHERE agent = $1 AND number = $2";
        let number: i64 = id.parse().unwrap_or(0);
        self.tx.record(select, args![&self.agent.id, number]).await?.ok_or_else(|| {
            Error::new(
                code::PROPOSAL_NOT_FOUND,
                format_args!("there is no proposal {id}; see tiebreak proposal list"),
            )
        })
    }

    pub(super) async fn store(&mut self, stored: &mut Stored) -> Result<Proposal> {
        stored.proposal.updated_at = self.now;
        let upsert = "INSERT INTO proposals VALUES ($1, $2, $3, $4) \
                      ON CONFLICT (agent, number) DO UPDATE SET state = $3, record = $4";
        let state = json(&stored.proposal.state)?;
        self.tx.run(upsert, args![&self.agent.id, stored.number, &state, &json(stored)?]).await?;
        self.present(stored).await
    }

    pub(super) async fn present(&mut self, stored: &Stored) -> Result<Proposal> {
        let mut proposal = stored.proposal.clone();
        if proposal.state != ProposalState::Open {
            return Ok(proposal);
        }
        let branch = self.branch(proposal.action.written_branch()).await?;
        proposal.approvals_required = branch.approvals;
        let moved = |name: &str, tip: &String| stored.bound.get(name) != Some(tip);
        proposal.stale = match &proposal.action {
            Action::Merge { source, .. } => {
                moved("target_tip", &branch.tip_version_id)
                    || moved("source_tip", &self.find(source).await?.version.id)
            }
            _ => moved("tip_version_id", &branch.tip_version_id),
        };
        if proposal.stale {
            proposal.approved_by.clear();
        } else {
            proposal.changes_requested_by = self.objectors(&proposal.result_hash).await?;
        }
        let done = [&proposal.contributors, &proposal.approved_by, &proposal.changes_requested_by];
        proposal.waiting_for_me = !proposal.stale
            && !branch.archived
            && self.caller.role >= Role::Writer
            && !done.iter().any(|users| users.contains(&self.caller.user));
        Ok(proposal)
    }

    /// An open proposal whose result is still the one that the caller saw, and would still land as that.
    pub(super) async fn current(&mut self, id: &str, result_hash: &str) -> Result<(Stored, Proposal)> {
        let stored = self.stored(id).await?;
        stored.expect_open()?;
        let proposal = self.present(&stored).await?;
        ensure!(
            !proposal.stale,
            STALE,
            "a branch has moved since proposal {id} was made; bring it up to date with tiebreak proposal update {id}"
        );
        ensure!(
            proposal.result_hash == result_hash,
            STALE,
            "proposal {id} has changed since you saw it; review it again"
        );
        Ok((stored, proposal))
    }

    pub async fn proposals(&mut self, query: ProposalQuery, window: Window) -> Result<Page<Proposal>> {
        let select = "SELECT record FROM proposals WHERE agent = $1 AND number < $2 AND $3 IN ('null', state) \
                      ORDER BY number DESC LIMIT $4";
        let (before, state) = (window.number_or(i64::MAX)?, json(&query.state)?);
        let mut proposals = Vec::new();
        for stored in self.tx.records(select, args![&self.agent.id, before, &state, window.rows()]).await? {
            proposals.push(self.present(&stored).await?);
        }
        Ok(window.page(proposals, |proposal| proposal.id.clone()))
    }

    pub(super) async fn revision_of(&mut self, stored: &Stored, number: u32) -> Result<Revision> {
        let select = "SELECT record FROM revisions WHERE agent = $1 AND proposal = $2 AND number = $3";
        let revision =
            self.tx.record(select, args![&self.agent.id, stored.number, i64::from(number)]).await?;
        revision.ok_or_else(|| {
            Error::new(
                code::PROPOSAL_NOT_FOUND,
                format_args!("proposal {} has no revision {number}", stored.number),
            )
        })
    }

    pub async fn revision(&mut self, id: &str, number: u32) -> Result<Revision> {
        let stored = self.stored(id).await?;
        self.revision_of(&stored, number).await
    }

    pub(super) async fn log_proposal(&mut self, kind: EventKind, proposal: &Proposal) -> Result<i64> {
        let event = self.event(kind, Some(proposal.action.written_branch()), proposal.message.clone());
        self.log(Event { proposal_id: Some(proposal.id.clone()), ..event }).await
    }

    pub async fn create_proposal(&mut self, request: CreateProposal) -> Result<Proposal> {
        let proposable = matches!(request.action, Action::Merge { .. } | Action::Publish { .. });
        ensure!(
            proposable,
            code::INVALID_REQUEST,
            "only a merge or the publishing of a draft can be proposed"
        );
        let plan = self.plan(request.action, None).await?;
        let Preview { action, message, .. } = plan.preview.clone();
        let message = input::text("message", request.message)?.or(message);
        let select = "SELECT MAX(number) FROM proposals WHERE agent = $1";
        let number = self.tx.number(select, args![&self.agent.id]).await? + 1;
        let proposal = Proposal {
            id: number.to_string(),
            message: message.unwrap_or_else(|| format!("Fast-forward {}", action.written_branch())),
            action,
            author: self.caller.user.clone(),
            state: ProposalState::Open,
            revision: 0,
            preview_hash: String::new(),
            result_hash: String::new(),
            stale: false,
            approvals_required: 0,
            approved_by: Vec::new(),
            changes_requested_by: Vec::new(),
            contributors: Vec::new(),
            waiting_for_me: false,
            version_id: None,
            created_at: self.now,
            updated_at: self.now,
        };
        let mut stored = Stored { number, proposal, bound: Bound::new(), seen: BTreeMap::new() };
        self.revise(&mut stored, plan, &request.preview_hash, request.resolution).await?;
        self.log_proposal(EventKind::Proposed, &stored.proposal).await?;
        self.store(&mut stored).await
    }

    /// The proposal's action against the tips as they are now.
    async fn replan(&mut self, stored: &Stored) -> Result<Plan> {
        stored.expect_open()?;
        let Proposal { action, author, revision, .. } = &stored.proposal;
        let Action::Publish { branch } = action else { return self.plan(action.clone(), None).await };
        if *author == self.caller.user && self.draft_if_any(branch).await?.is_some() {
            return self.plan(action.clone(), None).await;
        }
        // Nobody else may read the author's draft, so others work from the copy that was proposed.
        let Revision { preview, created_at, .. } = self.revision_of(stored, *revision).await?;
        let config_hash = preview.configs.theirs.hash();
        let draft = Draft {
            branch: branch.clone(),
            draft_hash: crate::wire::draft_hash(&preview.base_version_id, &config_hash),
            config_hash,
            base_version_id: preview.base_version_id,
            tip_version_id: self.branch(branch).await?.tip_version_id,
            message: None,
            updated_at: created_at,
        };
        self.plan(action.clone(), Some(DraftContent { draft, config: preview.configs.theirs })).await
    }

    pub async fn preview_update(&mut self, id: &str) -> Result<Preview> {
        let stored = self.stored(id).await?;
        Ok(Preview { message: Some(stored.proposal.message.clone()), ..self.replan(&stored).await?.preview })
    }

    pub async fn update_proposal(&mut self, id: &str, request: UpdateProposal) -> Result<Proposal> {
        let mut stored = self.stored(id).await?;
        let plan = self.replan(&stored).await?;
        let first = request.expected_revision.is_none_or(|revision| revision == stored.proposal.revision);
        ensure!(first, STALE, "proposal {id} was updated since you saw it; look at it again");
        let revised = self.revise(&mut stored, plan, &request.preview_hash, request.resolution).await?;
        match input::text("message", request.message)?.filter(|message| *message != stored.proposal.message) {
            Some(message) => stored.proposal.message = message,
            None if !revised => return self.present(&stored).await,
            None => {}
        }
        stored.add_contributors([self.caller.user.clone()]);
        self.log_proposal(EventKind::ProposalUpdated, &stored.proposal).await?;
        self.store(&mut stored).await
    }

    /// Adds a revision, which starts with no approvals, unless the result hash stays the same.
    async fn revise(
        &mut self,
        stored: &mut Stored,
        plan: Plan,
        seen: &str,
        resolution: Resolution,
    ) -> Result<bool> {
        ensure!(
            plan.preview.preview_hash == seen,
            STALE,
            "something has moved since the preview; review a new one"
        );
        let result = plan.result(&resolution).await?;
        let preview = plan.preview;
        check_fast_forward(&preview, &result)?;
        if let Action::Merge { source, target, .. } = &preview.action {
            if let Some(why) = &preview.no_change {
                return Err(Error::new(
                    code::NO_CHANGE,
                    format_args!("{why}, so there is nothing to propose"),
                ));
            }
            stored.add_contributors(self.writers_of(source, target).await?);
        } else {
            expect_change(&preview, &result).await?;
        }
        let result_hash = resolution.choices()?.result_hash(seen);
        if result_hash == stored.proposal.result_hash {
            return Ok(false);
        }
        let author = self.caller.user.clone();
        stored.add_contributors([author.clone()]);
        stored.bound.clone_from(&preview.bound);
        let proposal = &mut stored.proposal;
        proposal.revision += 1;
        (proposal.preview_hash, proposal.result_hash) = (seen.into(), result_hash.clone());
        proposal.approved_by.clear();
        let number = proposal.revision;
        let revision =
            Revision { number, author, created_at: self.now, preview, resolution, result, result_hash };
        let insert = "INSERT INTO revisions VALUES ($1, $2, $3, $4)";
        self.tx
            .run(insert, args![&self.agent.id, stored.number, i64::from(number), &json(&revision)?])
            .await?;
        Ok(true)
    }

    /// Everyone who wrote a version that the merge brings in, alone or through an earlier proposal.
    async fn writers_of(&mut self, source: &str, target: &str) -> Result<BTreeSet<String>> {
        let (ours, theirs) = (self.find(target).await?.number, self.find(source).await?.number);
        let mut writers = BTreeSet::new();
        for number in self.incoming(&mut Ancestry::of(ours), theirs).await?.0 {
            let version = self.version(number).await?.version;
            if let Some(id) = &version.proposal_id {
                writers.extend(self.stored(id).await?.proposal.contributors);
            }
            writers.insert(version.author);
        }
        Ok(writers)
    }

    pub async fn merge_proposal(&mut self, id: &str, request: MergeProposal) -> Result<Landed> {
        let (mut stored, proposal) = self.current(id, &request.result_hash).await?;
        let Revision { preview, result, resolution, author, .. } =
            &self.revision_of(&stored, proposal.revision).await?;
        // An edit replaces the whole result, which is then the work of whoever made it.
        let author = if resolution.edit.is_some() { author } else { &proposal.author };
        let credited = Proposal { author: author.clone(), ..proposal.clone() };
        let message = input::text("message", request.message)?.or_else(|| Some(proposal.message.clone()));
        let landing = Landing { preview, result, message, reason: request.reason, proposal: Some(&credited) };
        let landed = self.land(landing).await?;
        if let Some(hash) = preview.bound.get("draft_hash") {
            self.consume_draft(&credited.author, proposal.action.written_branch(), hash).await?;
        }
        let version_id = Some(landed.version.id.clone());
        stored.proposal =
            Proposal { state: ProposalState::Merged, version_id, waiting_for_me: false, ..proposal };
        self.store(&mut stored).await?;
        Ok(landed)
    }

    pub async fn close_proposal(&mut self, id: &str) -> Result<Proposal> {
        let mut stored = self.stored(id).await?;
        stored.expect_open()?;
        let allowed = stored.proposal.author == self.caller.user || self.caller.role == Role::Admin;
        ensure!(allowed, code::FORBIDDEN, "only its author or an admin can close proposal {id}");
        stored.proposal.state = ProposalState::Closed;
        self.log_proposal(EventKind::ProposalClosed, &stored.proposal).await?;
        self.store(&mut stored).await
    }
}
