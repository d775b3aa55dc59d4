//! What concerns the whole service: errors, pages, callers and transactions.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

/// Room for a configuration sent as an escaped string, with decisions beside it.
pub const MAX_BODY_BYTES: usize = 16 << 20;
pub const MAX_CONFIG_BYTES: usize = 4 << 20;
/// For the name of an agent, a branch, a user or a metadata key.
pub const MAX_NAME_BYTES: usize = 200;
/// For a message, reason, description or comment, and for all of a branch's metadata.
pub const MAX_MESSAGE_BYTES: usize = 64 << 10;
pub const MAX_PAGE_ITEMS: u32 = 1000;
/// The branch that an agent starts with.
pub const DEFAULT_BRANCH: &str = "main";
/// What a reader is told about any write.
pub const READ_ONLY: &str = "this token can only read; ask for one with --role writer";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ErrorBody {
    pub error: ErrorDetail,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ErrorDetail {
    /// A stable name, such as `branch_preview_stale`.
    pub code: String,
    /// One line with the cause and the next step.
    pub message: String,
}

/// `GET /v1/health`, the only route that needs no token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Health {
    pub status: String,
}

/// `GET /v1/capabilities`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Capabilities {
    /// Writes are deduplicated by `transaction_id`, and can be looked up by it.
    pub receipts: bool,
    pub server_version: String,
    pub max_body_bytes: usize,
    pub max_config_bytes: usize,
}

/// Each role can do all that the ones before it can.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Reader,
    Writer,
    Admin,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Reader => "reader",
            Self::Writer => "writer",
            Self::Admin => "admin",
        }
    }
}

/// `GET /v1/me`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Caller {
    pub user: String,
    pub role: Role,
}

/// `GET /v1/transactions/{id}`. Without receipts the route answers 404.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Transaction {
    pub status: TransactionStatus,
    /// The body of the write's first answer, once it is published.
    #[schema(value_type = Option<Object>)]
    pub result: Option<Box<RawValue>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TransactionStatus {
    Published,
    /// Not so far: a request that is still on its way can land later.
    NotPublished,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Applied,
    NoChange,
}

/// In the query of every list, beside that list's own parameters.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// 100 unless given.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<u32>,
    /// The `next_cursor` of the page before; absent or empty for the first.
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Absent on the last page.
    pub next_cursor: Option<String>,
}

/// The query of `DELETE /v1/agents/{agent}`, and the body of `POST /proposals/{id}/close`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PlainWrite {
    pub transaction_id: Option<Uuid>,
}

/// The answer to a DELETE.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Deleted {
    /// The agent's id, or the draft's hash.
    pub deleted: String,
}
