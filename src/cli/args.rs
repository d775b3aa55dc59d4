//! The command line, as clap reads it.

use std::path::PathBuf;

use clap::error::ContextKind;
use clap::{Args, Parser, Subcommand};

use super::connect::Target;
use super::deploy::DeployArgs;
use super::draft::DraftCommand;
use super::file::FileArgs;
use super::history::HistoryCommand;
use super::manage::{AgentCommand, BranchCommand};
use super::proposal::ProposalCommand;
use super::recover::RecoverArgs;
use super::serve::{ServeArgs, TokenCommand};
use super::setup::SetupCommand;
use crate::model::{MergeStyle, Operation, RevertMode};
use crate::review::Export;

const EXIT_CODES: &str = "\
With no command: the conflicts that git has stopped on, or else the inbox.

Exit codes: 0 done; 1 conflicts or problems remain, or you quit; 2 refused, and nothing
was written; 3 stale; 4 outcome unknown, which `tiebreak recover` settles.";

/// Review a merge, rebase or reconciliation before it happens, and land exactly what you saw,
/// exactly once.
#[derive(Debug, Parser)]
#[command(name = "tiebreak", version, after_help = EXIT_CODES, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub target: Target,
    /// Print exactly one JSON object, errors included
    #[arg(long, global = true, help_heading = "Output")]
    pub json: bool,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// See what needs you, what is live, and every branch
    Inbox,
    #[command(flatten)]
    Review(ReviewCommand),
    /// Show the split of traffic between branches, or preview and replace it
    Deploy(DeployArgs),
    /// Have a merge or a draft reviewed before it lands
    #[command(subcommand)]
    Proposal(ProposalCommand),
    #[command(flatten)]
    History(HistoryCommand),
    /// Save, show, edit or discard your unpublished work on a branch
    #[command(subcommand)]
    Draft(DraftCommand),
    /// Create, list and update branches
    #[command(subcommand)]
    Branch(BranchCommand),
    /// Create, list and delete a service's agents
    #[command(subcommand)]
    Agent(AgentCommand),
    /// Merge three files, for git mergetool, a git merge driver or jj resolve
    File(FileArgs),
    /// Settle writes whose outcome is unknown, and finish or undo a landing that was killed
    Recover(RecoverArgs),
    /// Try it in a sandbox with conflicts waiting; needs no set-up and touches nothing else
    Demo {
        /// Go straight to this story
        story: Option<super::demo::Story>,
    },
    /// Run the review service, where a team keeps its agents' configurations
    Serve(ServeArgs),
    /// Create, list and revoke the service's tokens, directly in its database
    #[command(subcommand)]
    Token(TokenCommand),
    /// Settings for git and jj, shell completions and the manual page
    #[command(subcommand)]
    Setup(SetupCommand),
}

/// The commands that open a preview.
#[derive(Debug, Subcommand)]
pub enum ReviewCommand {
    /// Preview a merge, decide its conflicts, and land it
    Merge {
        /// The branch or version that comes in
        source: String,
        /// The branch that receives it [default: the current one; main on a service]
        #[arg(long, value_name = "TARGET")]
        into: Option<String>,
        #[command(flatten)]
        style: Style,
        #[command(flatten)]
        message: Message,
        #[command(flatten)]
        mode: Mode,
    },
    /// Preview a whole rebase, decide its conflicts, and move the branch once
    Rebase {
        /// The branch or version to build on
        upstream: String,
        /// The branch to rebase [default: the current one]
        #[arg(long)]
        branch: Option<String>,
        /// Replay onto this instead of the upstream
        #[arg(long, value_name = "REV")]
        onto: Option<String>,
        #[command(flatten)]
        mode: Mode,
    },
    /// Bring a draft, uncommitted work or a stash up to date with its branch
    Reconcile {
        /// The draft's branch [default: the current one; main on a service]
        #[arg(long)]
        branch: Option<String>,
        /// Move to this instead of the branch's upstream
        #[arg(long, value_name = "REV")]
        onto: Option<String>,
        /// Reconcile stash@{N} with the current tip
        #[arg(long, value_name = "N", conflicts_with = "onto", value_parser = stash_number)]
        stash: Option<u32>,
        #[command(flatten)]
        mode: Mode,
    },
    /// Decide the conflicts of a merge, rebase, cherry-pick, revert or stash pop that git stopped on
    Resolve {
        /// Only these files or folders
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        mode: Mode,
    },
    /// Review the draft, and make it the branch's next version
    Publish {
        /// The draft's branch [default: the current one; main on a service]
        #[arg(long)]
        branch: Option<String>,
        #[command(flatten)]
        message: Message,
        #[command(flatten)]
        mode: Mode,
    },
    /// Put an earlier version, or the undoing of one, into the draft
    #[command(group = clap::ArgGroup::new("which").required(true))]
    Revert {
        /// Restore this version, dropping all that came after it
        #[arg(long, value_name = "VERSION", group = "which")]
        to: Option<String>,
        /// Undo what this version changed, keeping what came after it
        #[arg(long, value_name = "VERSION", group = "which")]
        commit: Option<String>,
        /// The branch to revert [default: the current one; main on a service]
        #[arg(long)]
        branch: Option<String>,
        /// Replace the existing draft, if it still has this hash
        #[arg(long, value_name = "DRAFT_HASH")]
        replace_draft: Option<String>,
        /// Refused, since people mean either of --to and --commit by it
        #[arg(hide = true, value_name = "VERSION", value_parser = ambiguous)]
        bare: Option<String>,
        #[command(flatten)]
        mode: Mode,
    },
    /// Preview and reverse the last local landing
    Undo {
        #[command(flatten)]
        mode: Mode,
    },
}

fn stash_number(text: &str) -> Result<u32, String> {
    let number = text.strip_circumfix("stash@{", '}').unwrap_or(text);
    number.parse().map_err(|_| "give a number from git stash list, such as 0".into())
}

/// What to say to an argument that git has, where clap would suggest something unrelated.
pub fn git_habit(error: &clap::Error) -> Option<&'static str> {
    let wrong = error.get(ContextKind::InvalidArg).or(error.get(ContextKind::InvalidSubcommand))?;
    match &*wrong.to_string() {
        "--abort" | "--continue" | "--skip" => Some(
            "a review changes nothing until it lands, so to abort it, quit; to go on with it, run the same command again; \
             if git itself has stopped, run tiebreak, or give this option to git",
        ),
        "status" => Some("there is no status command; tiebreak with no command shows what needs you"),
        _ => None,
    }
}

fn ambiguous(version: &str) -> Result<String, String> {
    Err(format!("say --to {version} to restore that version, or --commit {version} to undo it"))
}

#[derive(Debug, Args)]
#[group(multiple = false)]
pub struct Style {
    /// Land one ordinary commit, without the source as a parent
    #[arg(long)]
    squash: bool,
    /// Make a merge commit even if a fast-forward is possible
    #[arg(long)]
    no_ff: bool,
    /// Refuse unless it is a fast-forward
    #[arg(long)]
    ff_only: bool,
}

impl From<Style> for MergeStyle {
    fn from(style: Style) -> Self {
        match style {
            Style { squash: true, .. } => Self::Squash,
            Style { no_ff: true, .. } => Self::NoFf,
            Style { ff_only: true, .. } => Self::FfOnly,
            _ => Self::Default,
        }
    }
}

#[derive(Debug, Args)]
pub struct Message {
    /// The message to record
    #[arg(short, long)]
    pub message: Option<String>,
}

/// How a preview is shown and decided. With none of the first three, it is the full screen.
#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Mode")]
pub struct Mode {
    /// Print the preview and change nothing
    #[arg(long, group = "way")]
    pub preview: bool,
    /// Submit decisions that are bound to a preview hash; - is standard input
    #[arg(long, group = "way", value_name = "FILE")]
    pub decisions: Option<PathBuf>,
    /// Preview and submit in one go, only if nothing is left to decide
    #[arg(long, short, group = "way")]
    pub yes: bool,
    /// Open the screen with someone's exported decisions; with --preview, print their result
    #[arg(long, value_name = "FILE", conflicts_with_all = ["decisions", "yes"])]
    pub from: Option<PathBuf>,
    /// Run this shell command on the decided result; a failure blocks the landing
    #[arg(long, value_name = "CMD", conflicts_with = "preview")]
    pub check: Option<String>,
    /// With --yes or --decisions: land despite problems or a failed check
    #[arg(long, requires = "way")]
    pub accept_problems: bool,
    /// Print the saved review, or the one in --from, and change nothing
    #[arg(long, group = "way", value_name = "FORMAT", conflicts_with = "check")]
    pub export: Option<Export>,
    /// On a service: why this goes around the approval rule. It stays in the history
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,
    #[arg(skip)]
    pub message: Option<String>,
}

impl Mode {
    pub fn is_headless(&self) -> bool {
        self.preview || self.yes || self.decisions.is_some() || self.export.is_some()
    }

    pub fn with(self, Message { message }: Message) -> Self {
        Self { message, ..self }
    }
}

impl ReviewCommand {
    pub fn into_parts(self) -> (Operation, Mode) {
        match self {
            Self::Merge { source, into, style, message, mode } => {
                (Operation::Merge { source, into, style: style.into() }, mode.with(message))
            }
            Self::Rebase { upstream, branch, onto, mode } => {
                (Operation::Rebase { upstream, branch, onto }, mode)
            }
            Self::Reconcile { branch, onto, stash, mode } => {
                (Operation::Reconcile { branch, onto, stash }, mode)
            }
            Self::Resolve { paths, mode } => {
                (Operation::Resolve { paths: paths.iter().map(|path| path.as_path().into()).collect() }, mode)
            }
            Self::Publish { branch, message, mode } => (Operation::Publish { branch }, mode.with(message)),
            Self::Revert { to, commit, branch, replace_draft, mode, .. } => {
                let how = if to.is_some() { RevertMode::To } else { RevertMode::Commit };
                let version = to.or(commit).unwrap_or_default();
                (Operation::Revert { mode: how, version, branch, replace_draft }, mode)
            }
            Self::Undo { mode } => (Operation::Undo, mode),
        }
    }
}
