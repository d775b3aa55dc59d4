//! `tiebreak proposal`: having a merge or a draft reviewed before it lands.

use bstr::ByteSlice;
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::answer::{Answer, Failure, progress};
use super::args::{Message, Mode, Style};
use super::connect::Context;
use super::diff::config_patch;
use super::history::{Limit, WithConfig, when};
use super::write;
use crate::backend::gather;
use crate::merge;
use crate::model::{
    Anchor, Change, Command, Conflict, Content, Decision, Operation, Proposal, ProposalContent, ProposalStep,
    Remark, Take,
};

#[derive(Debug, Subcommand)]
pub enum ProposalCommand {
    /// Decide a merge, or take your draft, and put the result up for review
    Create {
        /// The branch to merge
        #[arg(required_unless_present = "draft")]
        source: Option<String>,
        /// Propose your draft of the target instead
        #[arg(long, conflicts_with_all = ["source", "Style"])]
        draft: bool,
        /// The branch that receives it [default: main]
        #[arg(long, value_name = "TARGET")]
        into: Option<String>,
        #[command(flatten)]
        style: Style,
        #[command(flatten)]
        message: Message,
        #[command(flatten)]
        mode: Mode,
    },
    /// List the open proposals, newest first
    List {
        /// Merged and closed ones too
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        limit: Limit,
    },
    /// Print a proposal: its result, how its conflicts were decided, its reviews and comments
    Show {
        #[arg(value_parser = proposal_id)]
        id: String,
    },
    /// Decide it again on the present tips; a new result voids its reviews
    Update(Reviewed),
    /// Review it, and approve exactly that result
    Approve(Reviewed),
    /// Request changes, which blocks it until it is updated or you approve
    Reject {
        #[arg(value_parser = proposal_id)]
        id: String,
        #[command(flatten)]
        message: Message,
        /// Only if it still has the result that you saw
        #[arg(long, value_name = "HASH")]
        result_hash: Option<String>,
    },
    /// Comment on it, or on one field, line or conflict of it
    Comment {
        #[arg(value_parser = proposal_id)]
        id: String,
        #[arg(required_unless_present = "message", conflicts_with = "message")]
        text: Option<String>,
        /// The same as TEXT
        #[arg(short, long)]
        message: Option<String>,
        /// A JSON Pointer, such as /prompt
        #[arg(long, value_name = "POINTER")]
        field: Option<String>,
        /// Counted from 1
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        line: Option<u32>,
        /// A conflict's id
        #[arg(long, value_name = "CONFLICT")]
        conflict: Option<String>,
    },
    /// Land exactly the approved result
    Merge(Reviewed),
    /// Withdraw it without merging
    Close {
        #[arg(value_parser = proposal_id)]
        id: String,
    },
}

#[derive(Debug, Args)]
pub struct Reviewed {
    #[arg(value_parser = proposal_id)]
    id: String,
    #[command(flatten)]
    message: Message,
    #[command(flatten)]
    mode: Mode,
}

/// The screens write `#2`.
fn proposal_id(text: &str) -> Result<String, !> {
    Ok(text.trim_start_matches('#').into())
}

pub async fn run(context: &Context, command: ProposalCommand) -> Result<Answer, Failure> {
    let session = context.session()?;
    let backend = &session.backend;
    let (step, mode) = match command {
        ProposalCommand::Create { source, into, style, message, mode, .. } => {
            (ProposalStep::Create { source, into, style: style.into() }, mode.with(message))
        }
        ProposalCommand::Update(Reviewed { id, message, mode }) => {
            (ProposalStep::Update { id }, mode.with(message))
        }
        ProposalCommand::Approve(Reviewed { id, message, mode }) => {
            (ProposalStep::Approve { id }, mode.with(message))
        }
        ProposalCommand::Merge(Reviewed { id, message, mode }) => {
            (ProposalStep::Merge { id }, mode.with(message))
        }
        ProposalCommand::List { all, limit } => {
            let observer = &progress();
            let proposals =
                gather(limit.get(), |paging| async move { backend.proposals(!all, &paging, observer).await })
                    .await?;
            return Ok(Answer::new(
                &json!({"proposals": proposals}),
                proposals.iter().map(heading).collect(),
            ));
        }
        ProposalCommand::Show { id } => {
            let content = backend.proposal(&id, &progress()).await?;
            return Ok(Answer::new(
                &WithConfig::new(summary_json(&content), &content.config)?,
                lines(&content),
            ));
        }
        ProposalCommand::Reject { id, message: Message { message }, result_hash } => {
            return write(&session, Command::Reject { proposal: id, result_hash, message }).await;
        }
        ProposalCommand::Comment { id, text, message, field, line, conflict } => {
            let (text, anchor) = (text.or(message).unwrap_or_default(), Anchor { field, line, conflict });
            return write(&session, Command::Comment { proposal: id, text, anchor, revision: None }).await;
        }
        ProposalCommand::Close { id } => {
            return write(&session, Command::CloseProposal { proposal: id }).await;
        }
    };
    super::review(context, session, Operation::Proposal(step), mode).await
}

/// Each conflict that the author met, with the decision and the text that it gave.
fn decided(content: &ProposalContent) -> impl Iterator<Item = (&Conflict, &Decision, String)> {
    content.files.iter().flat_map(move |file| {
        file.document.conflicts.iter().enumerate().filter_map(move |(index, conflict)| {
            let decision = content.choices.decisions.get(&conflict.id)?;
            Some((
                conflict,
                decision,
                merge::decided_text(&file.document, index, decision).to_str_lossy().into_owned(),
            ))
        })
    })
}

fn patch_of(changes: &[Change]) -> String {
    let patches = changes.iter().filter_map(|change| match (&change.before, &change.after) {
        (Some(Content::Inline(before)), Some(Content::Inline(after))) => Some(config_patch(before, after)),
        _ => None,
    });
    patches.collect()
}

pub fn summary_json(content: &ProposalContent) -> Value {
    let conflicts = decided(content).map(|(conflict, decision, text)| {
        let [base, ours, theirs] = [&conflict.base, &conflict.ours, &conflict.theirs]
            .map(|side| side.as_ref().map(|text| text.to_str_lossy()));
        json!({
            "id": conflict.id, "field": conflict.field, "base": base, "ours": ours, "theirs": theirs,
            "take": decision.take(), "text": text,
        })
    });
    let mut object = json!(content.proposal);
    object["conflicts"] = conflicts.collect();
    object["edited"] = (!content.choices.edits.is_empty()).into();
    object["patch"] = patch_of(&content.changes).into();
    object["since_last_look"] = content.since_last_look.as_deref().map(patch_of).into();
    object["remarks"] = json!(content.remarks);
    object
}

fn heading(proposal: &Proposal) -> String {
    let Proposal { id, author, target, .. } = proposal;
    let waiting = if proposal.waiting_for_me { ", waiting for you" } else { "" };
    let source = proposal.source.as_deref().unwrap_or("draft");
    format!("{id}  {}  {source} → {target}  by {author}  ({}{waiting})", proposal.title(), proposal.status())
}

pub fn lines(content: &ProposalContent) -> Vec<String> {
    let ProposalContent { proposal, sides, .. } = content;
    let mut lines =
        vec![heading(proposal), format!("revision {}, result {}", proposal.revision, proposal.result_hash)];
    let mut section = |title: String, body: &str| {
        lines.extend([String::new(), title]);
        lines.extend(body.lines().map(|line| format!("  {line}")));
    };
    if let Some((_, body)) = proposal.message.split_once('\n') {
        section("Description".into(), body.trim());
    }
    if let Some(changes) = &content.since_last_look {
        let patch = Some(patch_of(changes)).filter(|patch| !patch.is_empty());
        section("Since you last looked".into(), patch.as_deref().unwrap_or("The result is the same."));
    }
    section(format!("The result against {}", sides.ours), &patch_of(&content.changes));
    for (conflict, decision, text) in decided(content) {
        let how = match decision.take() {
            Take::Ours => &sides.ours,
            Take::Theirs => &sides.theirs,
            Take::Text => "new text",
            other => other.name(),
        };
        section(
            format!("Conflict {} at {}: took {how}", conflict.id, conflict.field.as_deref().unwrap_or("/")),
            &text,
        );
    }
    if !content.choices.edits.is_empty() {
        section("The result was then edited as a whole.".into(), "");
    }
    for remark in &content.remarks {
        section(remark_heading(remark, proposal.revision), &remark.text);
    }
    lines
}

fn remark_heading(remark: &Remark, revision: u32) -> String {
    let Anchor { field, line, conflict } = &remark.anchor;
    let mut words = vec![format!("{} {}", remark.author, remark.kind.label())];
    words.extend(field.clone());
    words.extend(line.map(|line| format!("line {line}")));
    words.extend(conflict.as_ref().map(|conflict| format!("conflict {conflict}")));
    words.push(when(remark.time));
    words.extend(
        (remark.revision != revision).then(|| format!("on the earlier revision {}", remark.revision)),
    );
    words.join(", ")
}
