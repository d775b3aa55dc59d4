//! History, branches and proposals, turned from the service's types into the model's.

use bytes::Bytes;
use serde::Serialize;
use serde_json::json;

use super::api::Api;
use super::memory::Seen;
use super::plan;
use crate::backend::http::Request;
use crate::backend::{Error, Result};
use crate::model::{
    Agent, Anchor, Blame, Branch, Change, Content, Deployment, Draft, DraftContent, Event, Page, Paging,
    Proposal, ProposalContent, ProposalState, Remark, RemarkKind, Spot, Standing, Status, VersionContent,
};
use crate::wire::{self, Action, CONFIG_PATH, Config};

/// Nothing, if the two are the same.
pub fn changes(before: Option<&Config>, after: Bytes) -> Vec<Change> {
    match before {
        Some(before) if before.text().as_bytes() == after => Vec::new(),
        Some(_) => vec![change(Status::Modified, before, Some(after))],
        None => vec![change(Status::Added, None, Some(after))],
    }
}

pub fn change(status: Status, before: Option<&Config>, after: Option<Bytes>) -> Change {
    let (before, after) = (before.map(|config| Content::Inline(config.bytes())), after.map(Content::Inline));
    Change { path: CONFIG_PATH.into(), status, from: None, before, after, note: None, editable: true }
}

pub async fn show(api: &Api, version: &str) -> Result<VersionContent> {
    let wire::Snapshot { version, config } = api.remembering(api.snapshot(version)).await?;
    let parent = match version.parents.first() {
        Some(parent) => Some(api.snapshot(parent).await?.config),
        None => None,
    };
    let config = config.bytes();
    Ok(VersionContent {
        changes: changes(parent.as_ref(), config.clone()),
        config: Some(config),
        version: version.into(),
    })
}

/// A version that was asked for by its id counts for the branch that it was made on.
pub async fn note_shown(api: &Api, asked: &str, version: &str) -> Result<()> {
    let branch =
        if version.starts_with(asked) { api.snapshot(version).await?.version.branch } else { asked.into() };
    api.remember(Seen::File, &branch, "").await?;
    api.remember(Seen::Version, &branch, version).await
}

pub async fn blame(api: &Api, version: &str, spot: &Spot) -> Result<Blame> {
    if let Some(path) = spot.path.as_ref().filter(|path| !path.as_path().ends_with(CONFIG_PATH)) {
        let message = format!("a configuration has fields, and no file {path}; use --field /POINTER");
        return Err(Error::refused("invalid_request", message));
    }
    let query = wire::BlameQuery { field: spot.field.clone(), line: spot.line };
    let blame: wire::Blame = api.read(api.route(&["versions", version, "blame"])?.query(&query)).await?;
    Ok(Blame { version: blame.version.into(), exact: blame.exact })
}

pub async fn timeline(api: &Api, branch: Option<&str>, paging: &Paging) -> Result<Page<Event>> {
    let request = api.route(&["timeline"])?.query(&wire::TimelineQuery { branch: branch.map(String::from) });
    Ok(api.page(request, paging).await?.map(|event: wire::Event| Event {
        kind: words(event.kind),
        actor: event.actor,
        time: event.created_at,
        message: event.message,
        branch: event.branch,
        version: event.version_id,
        proposal: event.proposal_id,
        traffic: event.traffic,
        reason: event.reason,
        bypass: event.bypass.map(words),
    }))
}

/// A variant's name on the wire, as plain words.
fn words(variant: impl Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().replace('_', " ")
}

pub async fn draft(api: &Api, branch: &str) -> Result<DraftContent> {
    let wire::DraftContent { draft, config } = api.remembering(api.draft(branch)).await?;
    let base = api.snapshot(&draft.base_version_id).await?;
    // Forgetting this costs no more than a needless note when the draft is next replaced.
    let _ = api.remember(Seen::Draft, branch, &draft.draft_hash).await;
    let config = config.bytes();
    Ok(DraftContent {
        draft: draft_of(draft),
        changes: changes(Some(&base.config), config.clone()),
        config: Some(config),
    })
}

pub fn draft_of(draft: wire::Draft) -> Draft {
    let stale = draft.base_version_id != draft.tip_version_id;
    Draft { branch: draft.branch, hash: draft.draft_hash, base: draft.base_version_id, stale }
}

pub fn branch_of(branch: wire::Branch) -> Branch {
    Branch {
        default: branch.name == wire::DEFAULT_BRANCH,
        name: branch.name,
        tip: Some(branch.tip_version_id),
        time: branch.updated_at,
        description: branch.description,
        metadata: branch.metadata,
        archived: branch.archived,
        approvals: branch.approvals,
        published: branch.published,
    }
}

pub async fn standing(api: &Api, branch: &str, against: &str) -> Result<Standing> {
    let query = wire::StandingQuery { against: Some(against.into()) };
    standing_of(&api.read(api.route(&["branches", branch])?.query(&query)).await?)
}

pub async fn standings(api: &Api, against: &str, paging: &Paging) -> Result<Page<(Branch, Standing)>> {
    let query = wire::StandingQuery { against: Some(against.into()) };
    let page: Page<wire::Branch> = api.page(api.route(&["branches"])?.query(&query), paging).await?;
    let standings = page.items.iter().map(standing_of).collect::<Result<Vec<_>>>()?;
    Ok(Page { items: page.items.into_iter().map(branch_of).zip(standings).collect(), next: page.next })
}

fn standing_of(branch: &wire::Branch) -> Result<Standing> {
    let standing = branch.standing.as_ref().ok_or(Error::unsupported("comparing branches"))?;
    Ok(Standing { ahead: standing.ahead, behind: standing.behind, conflicts: standing.conflicts })
}

pub async fn agents(api: &Api, paging: &Paging) -> Result<Page<Agent>> {
    let page = api.page(Request::get(&["v1", "agents"]), paging).await?;
    Ok(page.map(|wire::Agent { id, name, .. }| Agent { key: name.clone(), id, name }))
}

pub fn deployment_of(deployment: wire::Deployment) -> Deployment {
    let wire::Deployment { number, traffic, author, created_at, reason, .. } = deployment;
    Deployment { id: number.to_string(), traffic, author, time: created_at, reason }
}

pub async fn proposals(api: &Api, open_only: bool, paging: &Paging) -> Result<Page<Proposal>> {
    let query = wire::ProposalQuery { state: open_only.then_some(wire::ProposalState::Open) };
    Ok(api.page(api.route(&["proposals"])?.query(&query), paging).await?.map(proposal_of))
}

pub fn proposal_of(proposal: wire::Proposal) -> Proposal {
    Proposal {
        id: proposal.id,
        target: proposal.action.written_branch().into(),
        source: if let Action::Merge { source, .. } = proposal.action { Some(source) } else { None },
        message: proposal.message,
        author: proposal.author,
        state: match proposal.state {
            wire::ProposalState::Open => ProposalState::Open,
            wire::ProposalState::Merged => ProposalState::Merged,
            wire::ProposalState::Closed => ProposalState::Closed,
        },
        revision: proposal.revision,
        result_hash: proposal.result_hash,
        stale: proposal.stale,
        approvals_required: proposal.approvals_required,
        approved_by: proposal.approved_by,
        changes_requested_by: proposal.changes_requested_by,
        waiting_for_me: proposal.waiting_for_me,
        version: proposal.version_id,
        time: proposal.updated_at,
    }
}

pub async fn proposal(api: &Api, id: &str) -> Result<(wire::Proposal, ProposalContent)> {
    let path = ["proposals", id, "comments"];
    let (detail, comments) = tokio::try_join!(api.proposal(id), api.all::<wire::Comment>(&path))?;
    let wire::ProposalDetail { proposal, current, last_seen, reviews } = detail;
    let document = plan::document_of(&current.preview).await?;
    let mut remarks: Vec<_> =
        comments.into_iter().map(comment_of).chain(reviews.iter().map(review_of)).collect();
    remarks.sort_by_key(|remark| (remark.revision, remark.time));
    let choices =
        current.resolution.choices().map_err(|error| Error::refused("bad_answer", error.to_string()))?;
    let config = current.result.bytes();
    let content = ProposalContent {
        proposal: proposal_of(proposal.clone()),
        sides: plan::sides_of(&current.preview),
        files: plan::conflicted_files(&document),
        choices,
        changes: changes(Some(&current.preview.configs.ours), config.clone()),
        since_last_look: last_seen.as_ref().map(|seen| changes(Some(&seen.result), config.clone())),
        config,
        remarks,
    };
    Ok((proposal, content))
}

fn comment_of(comment: wire::Comment) -> Remark {
    let wire::Comment { author, text, anchor, revision, created_at, .. } = comment;
    let anchor = Anchor { field: anchor.field, line: anchor.line, conflict: anchor.conflict_id };
    Remark { kind: RemarkKind::Commented, author, text, anchor, revision, time: created_at }
}

fn review_of(review: &wire::Review) -> Remark {
    Remark {
        kind: match review.verdict {
            wire::Verdict::Approve => RemarkKind::Approved,
            wire::Verdict::RequestChanges => RemarkKind::RequestedChanges,
        },
        author: review.author.clone(),
        text: review.message.clone().unwrap_or_default(),
        anchor: Anchor::default(),
        revision: review.revision,
        time: review.created_at,
    }
}
