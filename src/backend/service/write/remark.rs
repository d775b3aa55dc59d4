//! What reviewers write on a proposal: verdicts and comments.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::proposal::{reported, standing, stands};
use super::{Expectation, Expected, Sent, Writer, applied, with_field};
use crate::backend::http::{Method, Response};
use crate::backend::{Intent, Landed, Result, Verdict};
use crate::model::Anchor;
use crate::wire;

#[derive(Serialize, Deserialize)]
pub struct NewReview {
    id: String,
    /// How many reviews the proposal had before it.
    after: usize,
    verdict: wire::Verdict,
    result_hash: String,
    message: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct NewComment {
    id: String,
    /// The number of the last comment before it.
    after: i64,
    text: String,
}

impl Writer {
    pub async fn review(
        self,
        id: &str,
        verdict: wire::Verdict,
        result_hash: String,
        message: Option<String>,
    ) -> Result<Intent> {
        // The server keeps no blank message, and a look-up compares with what it kept.
        let message = message.filter(|message| !message.trim().is_empty());
        let after = self.api.proposal(id).await?.reviews.len();
        let expected = NewReview {
            id: id.into(),
            after,
            verdict,
            result_hash: result_hash.clone(),
            message: message.clone(),
        };
        let body = wire::CreateReview { transaction_id: Some(self.id), verdict, result_hash, message };
        let request = self.api.request(Method::Post, &["proposals", id, "reviews"])?.json(&body)?;
        let verb = if verdict == wire::Verdict::Approve { "approve" } else { "request changes to" };
        self.finish(format!("{verb} proposal {id}"), request, Expected::Review(expected)).await
    }

    pub(super) async fn comment(
        self,
        id: String,
        text: String,
        anchor: Anchor,
        revision: Option<u32>,
    ) -> Result<Intent> {
        let path = ["proposals", &id, "comments"];
        let after = self.api.all::<wire::Comment>(&path).await?.last().map_or(0, |comment| comment.number);
        let anchor = wire::Anchor { field: anchor.field, line: anchor.line, conflict_id: anchor.conflict };
        let body =
            wire::CreateComment { transaction_id: Some(self.id), text: text.clone(), anchor, revision };
        let request = self.api.request(Method::Post, &path)?.json(&body)?;
        self.finish(
            format!("comment on proposal {id}"),
            request,
            Expected::Comment(NewComment { id, after, text }),
        )
        .await
    }
}

impl NewReview {
    fn landed(&self, proposal: wire::Proposal) -> Landed {
        reported(
            if self.verdict == wire::Verdict::Approve { "Approved" } else { "Requested changes to" },
            proposal,
        )
    }
}

#[async_trait]
impl Expectation for NewReview {
    async fn report(&self, sent: &Sent, answer: &Response) -> Result<Landed> {
        Ok(self.landed(sent.decode(answer)?))
    }

    /// A user's last review is the one that counts, so this must never follow a later one.
    async fn find(&self, sent: &Sent) -> Result<Verdict> {
        let wire::ProposalDetail { proposal, reviews, .. } = sent.api.proposal(&self.id).await?;
        let is_this = |review: &wire::Review| {
            review.verdict == self.verdict
                && review.result_hash == self.result_hash
                && review.message == self.message
        };
        let since: Vec<_> =
            reviews.into_iter().skip(self.after).filter(|review| review.author == sent.user).collect();
        Ok(if since.iter().any(is_this) {
            Verdict::Landed(self.landed(proposal))
        } else if !since.is_empty() {
            Verdict::Overtaken(format!("you have reviewed proposal {} again since", self.id))
        } else if stands(&proposal, &self.result_hash) {
            Verdict::NotYet(format!("proposal {} does not have this review", self.id))
        } else {
            Verdict::Overtaken(standing(proposal))
        })
    }
}

impl NewComment {
    fn landed(&self) -> Landed {
        with_field(applied(format!("Commented on proposal {}", self.id)), "id", &*self.id)
    }
}

#[async_trait]
impl Expectation for NewComment {
    async fn report(&self, sent: &Sent, answer: &Response) -> Result<Landed> {
        sent.decode(answer).map(|wire::Comment { .. }| self.landed())
    }

    async fn find(&self, sent: &Sent) -> Result<Verdict> {
        let comments = sent.api.all::<wire::Comment>(&["proposals", &self.id, "comments"]).await?;
        let is_this = |comment: &wire::Comment| {
            comment.number > self.after && comment.author == sent.user && comment.text == self.text
        };
        Ok(if comments.iter().any(is_this) {
            Verdict::Landed(self.landed())
        } else {
            Verdict::NotYet(format!("proposal {} does not have this comment", self.id))
        })
    }
}
