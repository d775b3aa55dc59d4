//! What the user asked for.

use serde::{Deserialize, Serialize};

use super::FilePath;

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
        }
    }

    /// The error code for a submission whose bound state has moved.
    pub fn stale_code(&self) -> &'static str {
        match self {
            Self::Merge { .. } | Self::Rebase { .. } | Self::Undo => "branch_preview_stale",
            Self::Reconcile { .. } | Self::Resolve { .. } | Self::File => "draft_reconcile_stale",
            Self::Publish { .. } => "conflict_stale_draft",
        }
    }

    /// The command that reviews it, quoted for a shell, without the flags that choose a backend.
    pub fn command_line(&self) -> String {
        let option = |flag: &str, value: &Option<String>| {
            value.iter().flat_map(|value| [flag.into(), value.clone()]).collect::<Vec<String>>()
        };
        let arguments = match self {
            Self::Merge { source, into, style } => {
                let flag = match style {
                    MergeStyle::Default => None,
                    MergeStyle::Squash => Some("--squash".into()),
                    MergeStyle::NoFf => Some("--no-ff".into()),
                    MergeStyle::FfOnly => Some("--ff-only".into()),
                };
                [vec![source.clone()], option("--into", into), Vec::from_iter(flag)].concat()
            }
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
        };
        shell_words::join(["tiebreak", self.name()].into_iter().chain(arguments.iter().map(String::as_str)))
    }
}
