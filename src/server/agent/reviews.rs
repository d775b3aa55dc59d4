//! What reviewers see of a proposal, and what they say about it.

use std::collections::BTreeMap;

use super::Scope;
use crate::server::error::{Error, Result, ensure};
use crate::server::input;
use crate::server::page::Window;
use crate::server::store::{args, json};
use crate::wire::{
    Anchor, Comment, CreateComment, CreateReview, EventKind, Page, Proposal, ProposalDetail, Review, Verdict,
    code,
};

impl Scope<'_> {
    pub async fn proposal(&mut self, id: &str) -> Result<ProposalDetail> {
        let stored = self.stored(id).await?;
        let proposal = self.present(&stored).await?;
        let current = self.revision_of(&stored, proposal.revision).await?;
        let last_seen = match stored.seen.get(&self.caller.user) {
            Some(&number) if number < proposal.revision => Some(self.revision_of(&stored, number).await?),
            _ => None,
        };
        let select = "SELECT record FROM reviews WHERE agent = $1 AND proposal = $2 ORDER BY event";
        let reviews = self.tx.records(select, args![&self.agent.id, stored.number]).await?;
        Ok(ProposalDetail { proposal, current, last_seen, reviews })
    }

    /// Whose last word on this result is a request for changes. It counts in every proposal, so
    /// proposing the same again is no way around it.
    pub(super) async fn objectors(&mut self, result_hash: &str) -> Result<Vec<String>> {
        let select = "SELECT record FROM reviews WHERE agent = $1 AND result_hash = $2 ORDER BY event";
        let reviews: Vec<Review> = self.tx.records(select, args![&self.agent.id, result_hash]).await?;
        let last: BTreeMap<_, _> =
            reviews.into_iter().map(|review| (review.author, review.verdict)).collect();
        Ok(last
            .into_iter()
            .filter(|(_, verdict)| *verdict == Verdict::RequestChanges)
            .map(|(user, _)| user)
            .collect())
    }

    pub async fn review(&mut self, id: &str, request: CreateReview) -> Result<Proposal> {
        let CreateReview { verdict, result_hash, message, .. } = request;
        let (mut stored, _) = self.current(id, &result_hash).await?;
        let (user, proposal) = (&self.caller.user, &mut stored.proposal);
        ensure!(
            verdict != Verdict::Approve || !proposal.contributors.contains(user),
            code::SELF_APPROVAL,
            "you made, updated or wrote a version of proposal {id}; ask someone else to approve it"
        );
        proposal.approved_by.retain(|other| other != user);
        let kind = match verdict {
            Verdict::Approve => {
                proposal.approved_by.push(user.clone());
                EventKind::Approved
            }
            Verdict::RequestChanges => EventKind::ChangesRequested,
        };
        let (revision, message) = (proposal.revision, input::text("message", message)?);
        stored.seen.insert(user.clone(), revision);
        let review =
            Review { author: user.clone(), verdict, revision, result_hash, message, created_at: self.now };
        let event = self.log_proposal(kind, &stored.proposal).await?;
        let insert = "INSERT INTO reviews VALUES ($1, $2, $3, $4, $5)";
        self.tx
            .run(insert, args![&self.agent.id, stored.number, event, &json(&review)?, &review.result_hash])
            .await?;
        self.store(&mut stored).await
    }

    pub async fn comment(&mut self, id: &str, request: CreateComment) -> Result<Comment> {
        let mut stored = self.stored(id).await?;
        let text = input::text("comment", Some(request.text))?
            .ok_or_else(|| Error::invalid("the comment is empty"))?;
        let revision =
            self.revision_of(&stored, request.revision.unwrap_or(stored.proposal.revision)).await?;
        let anchor = Anchor { field: input::text("field", request.anchor.field)?, ..request.anchor };
        if let Some(conflict) = &anchor.conflict_id {
            let known = revision.preview.conflicts.iter().any(|other| other.id == *conflict);
            ensure!(
                known,
                code::INVALID_REQUEST,
                "proposal {id} has no conflict {conflict}; see tiebreak proposal show"
            );
        }
        let (agent, author) = (&self.agent.id, self.caller.user.clone());
        let seen = stored.seen.entry(author.clone()).or_default();
        *seen = revision.number.max(*seen);
        let select = "SELECT MAX(number) FROM comments WHERE agent = $1 AND proposal = $2";
        let number = self.tx.number(select, args![agent, stored.number]).await? + 1;
        let comment =
            Comment { number, author, text, anchor, revision: revision.number, created_at: self.now };
        let insert = "INSERT INTO comments VALUES ($1, $2, $3, $4)";
        self.tx.run(insert, args![agent, stored.number, number, &json(&comment)?]).await?;
        self.store(&mut stored).await?;
        Ok(comment)
    }

    pub async fn comments(&mut self, id: &str, window: Window) -> Result<Page<Comment>> {
        let (proposal, after) = (self.stored(id).await?.number, window.number_or(0)?);
        let select = "SELECT record FROM comments WHERE agent = $1 AND proposal = $2 AND number > $3 ORDER BY number LIMIT $4";
        let comments = self.tx.records(select, args![&self.agent.id, proposal, after, window.rows()]).await?;
        Ok(window.page(comments, |comment: &Comment| comment.number))
    }
}
