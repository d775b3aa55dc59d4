//! The three ways in which a backend says no. Each has its own exit code.

use crate::model::Operation;

/// Every message is one line with the cause and the next step, and holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Nothing was written.
    #[error("{message}")]
    Refused {
        code: String,
        message: String,
        /// What a hook or a remote printed, in its own words.
        output: Option<String>,
        /// The operation that gets the user further, if there is one.
        instead: Option<Box<Operation>>,
    },
    /// Bound state moved, and nothing was written.
    #[error("{message}")]
    Stale { code: String, message: String, instead: Option<Box<Operation>> },
    /// A write was sent, and may or may not have applied.
    #[error("{message}")]
    Unknown { message: String },
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn refused(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self::Refused { code: code.into(), message: message.into(), output: None, instead: None }
    }

    pub fn stale(operation: &Operation, message: impl Into<String>) -> Self {
        Self::Stale { code: operation.stale_code().into(), message: message.into(), instead: None }
    }

    /// `what` completes "… is not available here".
    pub fn unsupported(what: &str) -> Self {
        Self::refused("unsupported", format!("{what} is not available here; see tiebreak --help for what is"))
    }

    pub fn code(&self) -> &str {
        match self {
            Self::Refused { code, .. } | Self::Stale { code, .. } => code,
            Self::Unknown { .. } => "outcome_unknown",
        }
    }

    pub fn instead(&self) -> Option<&Operation> {
        match self {
            Self::Refused { instead, .. } | Self::Stale { instead, .. } => instead.as_deref(),
            Self::Unknown { .. } => None,
        }
    }
}
