//! Why a submission did not land.

use super::JournalError;
use crate::backend;
use crate::model::{Count, DecisionError, FilePath, Problem};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Backend(#[from] backend::Error),
    #[error(transparent)]
    Decisions(#[from] DecisionError),
    #[error("{0} is edited more than once; keep one edit for it")]
    RepeatedEdit(FilePath),
    #[error(
        "{0} is not a changed text file of this result, so it cannot be edited; see \"changes\" in --preview"
    )]
    NotEditable(FilePath),
    #[error("\"{0}\" does not name one commit of this preview; take the ids from \"commits\" in --preview")]
    UnknownCommit(String),
    #[error("the decisions no longer give their result_hash; export them again, or remove that field")]
    ResultDiffers,
    #[error("the result has {}; fix or accept {}", Count(.0.len(), "problem"), if .0.len() == 1 { "it" } else { "them" })]
    Problems(Vec<Problem>),
    #[error("{0}; nothing was written")]
    Journal(#[from] JournalError),
}

impl Error {
    pub fn code(&self) -> &str {
        match self {
            Self::Backend(error) => error.code(),
            Self::Decisions(error) => error.code(),
            Self::RepeatedEdit(_) | Self::NotEditable(_) | Self::UnknownCommit(_) | Self::ResultDiffers => {
                "invalid_decisions"
            }
            Self::Problems(_) => "unresolved_problems",
            Self::Journal(_) => "journal",
        }
    }
}
