//! What the user asked for.

use serde::{Deserialize, Serialize};

use super::{FilePath, Traffic, shares};

/// An operation with its options. A branch that is `None` means the backend's default; a preview
/// carries the operation with those filled in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
pub enum Operation {
    Merge {
        source: String,
        into: Option<String>,
        style: MergeStyle,
    },
    Rebase {
        upstream: String,
        branch: Option<String>,
        onto: Option<String>,
    },
    Reconcile {
        branch: Option<String>,
        onto: Option<String>,
        stash: Option<u32>,
    },
    /// Conflicts that git has stopped on. No paths means all of them.
    Resolve {
        paths: Vec<FilePath>,
    },
    /// Three files, which are the backend's location.
    File,
    Publish {
        branch: Option<String>,
    },
    Undo,
    /// The result becomes the draft, where the backend has drafts.
    Revert {
        mode: RevertMode,
        version: String,
        branch: Option<String>,
        /// The hash of the draft to replace. Without it, an existing draft is `draft_exists`.
        replace_draft: Option<String>,
    },
    /// Replaces the whole split.
    Deploy {
        traffic: Traffic,
    },
    Proposal(ProposalStep),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RevertMode {
    /// Restores the version.
    To,
    /// Undoes what the version changed, and keeps what came after it.
    Commit,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum ProposalStep {
    /// Proposes to merge `source`, or without one to publish the user's draft of `into`.
    Create {
        source: Option<String>,
        into: Option<String>,
        style: MergeStyle,
    },
    /// Decides it again, on the present tips.
    Update {
        id: String,
    },
    Approve {
        id: String,
    },
    Merge {
        id: String,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MergeStyle {
    /// Whatever the backend and the user's settings do when no option is given.
    #[default]
    Default,
    Squash,
    NoFf,
    FfOnly,
}

impl Operation {
    /// The subcommand, which is also `operation` in JSON.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Merge { .. } => "merge",
            Self::Rebase { .. } => "rebase",
            Self::Reconcile { .. } => "reconcile",
            Self::Resolve { .. } => "resolve",
            Self::File => "file",
            Self::Publish { .. } => "publish",
            Self::Undo => "undo",
            Self::Revert { .. } => "revert",
            Self::Deploy { .. } => "deploy",
            Self::Proposal(ProposalStep::Create { .. }) => "proposal create",
            Self::Proposal(ProposalStep::Update { .. }) => "proposal update",
            Self::Proposal(ProposalStep::Approve { .. }) => "proposal approve",
            Self::Proposal(ProposalStep::Merge { .. }) => "proposal merge",
        }
    }

    /// The error code for a submission whose bound state has moved.
    pub fn stale_code(&self) -> &'static str {
        match self {
            Self::Merge { .. } | Self::Rebase { .. } | Self::Undo | Self::Proposal(_) => {
                "branch_preview_stale"
            }
            Self::Reconcile { .. } | Self::Resolve { .. } | Self::File => "draft_reconcile_stale",
            Self::Publish { .. } => "conflict_stale_draft",
            Self::Revert { .. } => "branch_tip_changed",
            Self::Deploy { .. } => "deployment_changed",
        }
    }

    /// The command that reviews it, quoted for a shell, without the flags that choose a backend.
    pub fn command_line(&self) -> String {
        let option = |flag: &str, value: &Option<String>| {
            value.iter().flat_map(|value| [flag.into(), value.clone()]).collect::<Vec<String>>()
        };
        let merge = |source: &str, into: &Option<String>, style: &MergeStyle| {
            let flag = match style {
                MergeStyle::Default => None,
                MergeStyle::Squash => Some("--squash".into()),
                MergeStyle::NoFf => Some("--no-ff".into()),
                MergeStyle::FfOnly => Some("--ff-only".into()),
            };
            [vec![source.into()], option("--into", into), Vec::from_iter(flag)].concat()
        };
        let arguments = match self {
            Self::Merge { source, into, style } => merge(source, into, style),
            Self::Rebase { upstream, branch, onto } => {
                [vec![upstream.clone()], option("--branch", branch), option("--onto", onto)].concat()
            }
            Self::Reconcile { branch, onto, stash } => {
                let stash = stash.map(|index| index.to_string());
                [option("--branch", branch), option("--onto", onto), option("--stash", &stash)].concat()
            }
            Self::Resolve { paths } => paths.iter().map(FilePath::to_string).collect(),
            Self::Publish { branch } => option("--branch", branch),
            Self::File | Self::Undo => Vec::new(),
            Self::Revert { mode, version, branch, replace_draft } => {
                let flag = if *mode == RevertMode::To { "--to" } else { "--commit" };
                let which = vec![flag.into(), version.clone()];
                [which, option("--branch", branch), option("--replace-draft", replace_draft)].concat()
            }
            Self::Deploy { traffic } => shares(traffic),
            Self::Proposal(ProposalStep::Create { source, into, style }) => {
                merge(source.as_deref().unwrap_or("--draft"), into, style)
            }
            Self::Proposal(
                ProposalStep::Update { id } | ProposalStep::Approve { id } | ProposalStep::Merge { id },
            ) => {
                vec![id.clone()]
            }
        };
        let arguments = arguments.iter().map(String::as_str);
        shell_words::join(["tiebreak"].into_iter().chain(self.name().split(' ')).chain(arguments))
    }
}
