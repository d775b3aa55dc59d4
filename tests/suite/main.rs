//! Every integration test, in one binary so that the crate is linked once.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod campaign;
mod cli;
mod contract;
mod engine;
mod git;
mod hosted;
mod screen;
mod server;
mod service;
mod stories;
pub mod support;
