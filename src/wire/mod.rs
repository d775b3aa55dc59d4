//! The review service's requests and answers, shared by the server and its client.
//!
//! - Routes are named relative to `/v1/agents/{agent}` unless they start with `/v1`. Each name in a
//!   path is one percent-encoded segment, so the branch `fix/tone` is `fix%2Ftone`.
//! - Every read is a GET. Every success is 200 with a JSON body, and every failure an [`ErrorBody`].
//! - Every write may carry a `transaction_id`: in its body, or for a DELETE in its query.
//! - Times are seconds since the Unix epoch.

pub mod code;
pub mod schema;

mod branch;
mod config;
mod deployment;
mod draft;
mod history;
mod preview;
mod proposal;
mod service;

pub use branch::*;
pub use config::*;
pub use deployment::*;
pub use draft::*;
pub use history::*;
pub use preview::*;
pub use proposal::*;
pub use service::*;
