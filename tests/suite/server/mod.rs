//! The review service, through its HTTP interface.

mod api;
mod approvals;
mod database;
mod deployments;
mod drafts;
mod history;
mod input;
mod merges;
mod process;
mod proposals;
mod races;
mod receipts;
mod roles;

pub use database::Database;
