//! Why a request failed, and how that is told to the caller.

use std::fmt::Display;

use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};

use crate::merge::DataError;
use crate::model::{DecisionError, visible};
use crate::wire::{ErrorBody, ErrorDetail, code};

/// Messages quote the request, which may be huge.
const MAX_MESSAGE_CHARS: usize = 1000;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// One of [`code`].
    pub code: &'static str,
    pub message: String,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(super) fn new(code: &'static str, message: impl Display) -> Self {
        let message: String = message.to_string().chars().take(MAX_MESSAGE_CHARS).collect();
        Self { code, message: visible(&message).into() }
    }

    pub(super) fn invalid(message: impl Display) -> Self {
        Self::new(code::INVALID_REQUEST, message)
    }

    /// The cause goes to the log only, since it may describe the database.
    pub(super) fn internal(cause: impl Display) -> Self {
        tracing::error!("{}", visible(&cause.to_string()));
        Self::new(code::INTERNAL, "the server failed; its log has the cause")
    }

    fn status(&self) -> StatusCode {
        use code::*;
        match self.code {
            INVALID_REQUEST => StatusCode::BAD_REQUEST,
            UNAUTHORIZED => StatusCode::UNAUTHORIZED,
            FORBIDDEN | APPROVAL_REQUIRED | SELF_APPROVAL => StatusCode::FORBIDDEN,
            NOT_FOUND | AGENT_NOT_FOUND | BRANCH_NOT_FOUND | VERSION_NOT_FOUND | DRAFT_NOT_FOUND
            | PROPOSAL_NOT_FOUND => StatusCode::NOT_FOUND,
            METHOD_NOT_ALLOWED => StatusCode::METHOD_NOT_ALLOWED,
            REQUEST_TIMEOUT => StatusCode::REQUEST_TIMEOUT,
            TOO_LARGE => StatusCode::PAYLOAD_TOO_LARGE,
            INVALID_CONFIG | INVALID_DECISIONS | UNRESOLVED_CONFLICTS | INVALID_DEPLOYMENT => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            INTERNAL => StatusCode::INTERNAL_SERVER_ERROR,
            UNAVAILABLE => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::CONFLICT,
        }
    }
}

/// Fails with `code` unless `holds`.
macro_rules! ensure {
    ($holds:expr, $code:expr, $($message:tt)+) => {
        if !$holds {
            return Err($crate::server::Error::new($code, format!($($message)+)));
        }
    };
}
pub(super) use ensure;

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = self.status();
        let body = ErrorBody { error: ErrorDetail { code: self.code.into(), message: self.message } };
        let mut response = (status, Json(body)).into_response();
        let headers = response.headers_mut();
        match self.code {
            code::UNAUTHORIZED => headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
            code::UNAVAILABLE => headers.insert(RETRY_AFTER, HeaderValue::from(1)),
            _ => None,
        };
        response
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        let passing = match &error {
            sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed => true,
            // SQLITE_BUSY; and PostgreSQL's lost connections, rollbacks, shortages and shutdowns.
            sqlx::Error::Database(error) => error.code().is_some_and(|code| {
                code == "5"
                    || code.len() == 5 && ["08", "40", "53", "57"].iter().any(|class| code.starts_with(class))
            }),
            _ => false,
        };
        let logged = Self::internal(error);
        if passing {
            Self::new(code::UNAVAILABLE, "the database is not answering; try again")
        } else {
            logged
        }
    }
}

/// Requests are parsed elsewhere, so this is a stored record that cannot be read.
impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::internal(format_args!("damaged record: {error}"))
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::internal(error)
    }
}

impl From<DataError> for Error {
    fn from(error: DataError) -> Self {
        Self::new(code::INVALID_CONFIG, format_args!("the configuration is refused: {error}"))
    }
}

impl From<DecisionError> for Error {
    fn from(error: DecisionError) -> Self {
        Self::new(error.code(), error)
    }
}
