//! Writes: what the journal keeps of one, how it is sent, and how its outcome is found again.
//!
//! Each kind of write builds its request, reports its success, and can tell from state and history
//! alone whether it landed. Receipts, where the server keeps them, are used here for all kinds.

mod agent;
mod branch;
mod deployment;
mod draft;
mod proposal;
mod remark;
mod version;

use std::path::PathBuf;

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::api::{Api, Identity, branch_or_default, unless};
use crate::backend::http::{Request, Response};
use crate::backend::overwrite::read_back;
use crate::backend::{Attempt, Error, Intent, Landed, Outcome, Resend, Result, Verdict};
use crate::merge;
use crate::model::Command;
use crate::wire::{self, Action, Config, code};

/// The body of an [`Intent`].
#[derive(Serialize, Deserialize)]
struct Write {
    request: Request,
    /// Receipts and drafts belong to their user, so nobody else can settle the write.
    user: String,
    /// The request carries the intent's id, and the server keeps a receipt for it.
    receipt: bool,
    expected: Expected,
}

/// What a write is meant to bring about, and what was there before it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Expected {
    Version(version::NewVersion),
    Draft(draft::NewDraft),
    NoDraft(draft::NoDraft),
    Agent(agent::NewAgent),
    NoAgent(agent::NoAgent),
    Branch(branch::NewBranch),
    BranchSettings(branch::NewSettings),
    Deployment(deployment::NewDeployment),
    Proposal(proposal::NewProposal),
    Revision(proposal::NewRevision),
    ProposalMerged(proposal::Merged),
    ProposalClosed(proposal::Closed),
    Review(remark::NewReview),
    Comment(remark::NewComment),
}

#[async_trait]
trait Expectation: Sync {
    /// Success uses up what the write is bound to, so it cannot apply twice.
    fn spends_its_binding(&self) -> bool {
        false
    }

    /// Runs before each attempt.
    fn before_sending(&self, _sent: &Sent) -> Result<()> {
        Ok(())
    }

    /// Adds the next step to a refusal.
    fn advise(&self, refusal: Error) -> Error {
        refusal
    }

    /// Reports the server's answer. It fails only if that cannot be read.
    async fn report(&self, sent: &Sent, answer: &Response) -> Result<Landed>;

    /// Compares state and history with what is expected.
    async fn find(&self, sent: &Sent) -> Result<Verdict>;
}

impl Expected {
    fn get(&self) -> &dyn Expectation {
        match self {
            Self::Version(expected) => expected,
            Self::Draft(expected) => expected,
            Self::NoDraft(expected) => expected,
            Self::Agent(expected) => expected,
            Self::NoAgent(expected) => expected,
            Self::Branch(expected) => expected,
            Self::BranchSettings(expected) => expected,
            Self::Deployment(expected) => expected,
            Self::Proposal(expected) => expected,
            Self::Revision(expected) => expected,
            Self::ProposalMerged(expected) => expected,
            Self::ProposalClosed(expected) => expected,
            Self::Review(expected) => expected,
            Self::Comment(expected) => expected,
        }
    }
}

/// A preview with all that the user added to it.
pub struct Decided<'a> {
    pub preview: &'a wire::Preview,
    pub resolution: wire::Resolution,
    /// Of the result as the user saw it.
    pub config_hash: String,
    pub message: Option<String>,
    pub reason: Option<String>,
}

impl Decided<'_> {
    /// Empty if the server left it out, and then the server refuses the write.
    fn bound(&self, name: &str) -> String {
        self.preview.bound.get(name).cloned().unwrap_or_default()
    }
}

/// Builds one intent.
pub struct Writer {
    pub api: Api,
    /// Also the transaction id, which a server without receipts ignores.
    pub id: Uuid,
}

impl Writer {
    pub async fn execute(self, decided: Decided<'_>) -> Result<Intent> {
        match &decided.preview.action {
            Action::Merge { source, target, style } => self.merge(source, target, *style, decided).await,
            Action::Rebase { source, target } => self.rebase(source, target, decided).await,
            Action::Publish { branch } => self.publish(branch, decided).await,
            Action::Reconcile { branch } => self.reconcile(branch, decided).await,
            Action::Revert { branch, mode, version } => self.revert(branch, *mode, version, decided).await,
        }
    }

    async fn finish(self, summary: String, request: Request, expected: Expected) -> Result<Intent> {
        // A server that hangs up on a huge body would leave the outcome unknown for no reason.
        if request.body.as_ref().is_some_and(|body| body.len() > wire::MAX_BODY_BYTES) {
            let message =
                format!("the request is larger than {} MB; make it smaller", wire::MAX_BODY_BYTES >> 20);
            return Err(Error::refused(code::TOO_LARGE, message));
        }
        let Identity { user, receipts: receipt, .. } = self.api.identity().await?.clone();
        let resend = if receipt || expected.get().spends_its_binding() { Resend::Safe } else { Resend::Ask };
        let request = if receipt { request.deduplicated() } else { request };
        Intent::new(self.id, summary, resend, &Write { request, user, receipt, expected })
    }
}

pub async fn prepare(api: Api, id: Uuid, command: &Command) -> Result<Intent> {
    api.introducing(build(Writer { api: api.clone(), id }, command)).await
}

async fn build(writer: Writer, command: &Command) -> Result<Intent> {
    match command.clone() {
        Command::CreateAgent { name, config, message } => {
            writer.create_agent(name, config_of(&config)?, message).await
        }
        Command::DeleteAgent { name } => writer.delete_agent(name).await,
        Command::CreateBranch { name, from, description } => {
            writer.create_branch(name, from, description).await
        }
        Command::UpdateBranch { name, update } => writer.update_branch(name, update).await,
        Command::SaveDraft { branch, config, base, from_file } => {
            writer
                .save_draft(branch_or_default(branch.as_deref()), config_of(&config)?, base, from_file)
                .await
        }
        Command::DiscardDraft { branch } => writer.discard_draft(branch_or_default(branch.as_deref())).await,
        Command::Comment { proposal, text, anchor, revision } => {
            writer.comment(proposal, text, anchor, revision).await
        }
        Command::Reject { proposal, result_hash, message } => {
            let result_hash = match result_hash {
                Some(hash) => hash,
                None => writer.api.proposal(&proposal).await?.proposal.result_hash,
            };
            writer.review(&proposal, wire::Verdict::RequestChanges, result_hash, message).await
        }
        Command::CloseProposal { proposal } => writer.close_proposal(proposal).await,
    }
}

fn config_of(bytes: &[u8]) -> Result<Config> {
    if bytes.len() > wire::MAX_CONFIG_BYTES {
        let message =
            format!("a configuration can have {} MB at most; make it smaller", wire::MAX_CONFIG_BYTES >> 20);
        return Err(Error::refused(code::TOO_LARGE, message));
    }
    let invalid =
        |cause: String| Error::refused(code::INVALID_CONFIG, format!("{cause}; fix it and try again"));
    merge::check_config(bytes).map_err(|error| invalid(error.to_string()))?;
    serde_json::from_slice(bytes).map_err(|error| invalid(error.to_string()))
}

/// A write on its way.
struct Sent {
    api: Api,
    request: Request,
    user: String,
    keep_dir: PathBuf,
}

impl Sent {
    fn open(api: Api, attempt: &Attempt) -> Result<(Self, bool, Expected)> {
        let Write { request, user, receipt, expected } = attempt.intent.body()?;
        Ok((Self { api, request, user, keep_dir: attempt.keep_dir.clone() }, receipt, expected))
    }

    fn decode<T: DeserializeOwned>(&self, answer: &Response) -> Result<T> {
        self.api.service.http.decode(&self.request, answer)
    }

    /// `None` if the server has no receipts any more.
    async fn receipt(&self, id: Uuid) -> Result<Option<wire::Transaction>> {
        unless(code::NOT_FOUND, self.api.read(Request::get(&["v1", "transactions", &id.to_string()])).await)
    }
}

pub async fn send(api: Api, attempt: &Attempt) -> Result<Landed> {
    let (sent, _, expected) = Sent::open(api, attempt)?;
    let expected = expected.get();
    expected.before_sending(&sent)?;
    let answer = sent.api.service.http.send(&sent.request, &sent.api.observer).await;
    let answer = answer.map_err(|error| expected.advise(error))?;
    Ok(Landed { recovered: answer.replayed, ..expected.report(&sent, &answer).await? })
}

pub async fn look_up(api: Api, attempt: &Attempt) -> Result<Verdict> {
    let (sent, has_receipt, expected) = Sent::open(api, attempt)?;
    let expected = expected.get();
    let user = &sent.api.identity().await?.user;
    if *user != sent.user {
        let message = format!("{} sent it, but this token is {user}'s; use the same user's token", sent.user);
        return Err(Error::refused("other_user", message));
    }
    // Before the receipt, so that a write which lands in between is never taken for someone else's.
    let found = expected.find(&sent).await;
    if !has_receipt {
        return found;
    }
    match (sent.receipt(attempt.intent.id).await?, found) {
        (Some(wire::Transaction { status: wire::TransactionStatus::Published, result }), _) => {
            let body = result.map(|result| result.get().to_string()).unwrap_or_default().into();
            Ok(Verdict::Landed(
                expected.report(&sent, &Response { status: 200, body, replayed: true }).await?,
            ))
        }
        (Some(_), Ok(Verdict::Landed(landed))) if landed.outcome == Outcome::NoChange => {
            Ok(Verdict::NotYet("the server has no receipt for it".into()))
        }
        (Some(_), Ok(Verdict::Landed(landed))) => Ok(Verdict::Overtaken(format!(
            "the server has no receipt for it, and another write did the same: {}",
            landed.summary
        ))),
        (None, Ok(Verdict::NotYet(evidence))) if !expected.spends_its_binding() => Err(Error::refused(
            "no_receipts",
            format!("{evidence}, and the server has stopped keeping receipts"),
        )),
        (_, found) => found,
    }
}

fn applied(summary: String) -> Landed {
    Landed { summary, ..Landed::default() }
}

fn outcome_of(outcome: wire::Outcome) -> Outcome {
    match outcome {
        wire::Outcome::Applied => Outcome::Applied,
        wire::Outcome::NoChange => Outcome::NoChange,
    }
}

fn with_field(mut landed: Landed, name: &str, value: impl Into<serde_json::Value>) -> Landed {
    landed.fields.insert(name.into(), value.into());
    landed
}
