//! Review a merge, rebase or reconciliation before it happens, and land exactly what you saw,
//! exactly once. `docs/architecture.md` maps the modules; each imports only those listed after it.

pub mod cli;

pub mod ui;

pub mod server;

pub mod review;

pub mod backend;

pub mod wire;

pub mod merge;

pub mod model;
