//! The real binary as a client of the real review service.

mod approval;
mod connecting;
mod drafts;
mod faults;
mod history;
#[cfg(feature = "otlp")]
mod otlp;
mod overwrites;
mod policy;
pub mod proxy;
mod recovery;
mod reviews;
mod screens;
pub mod team;
mod writes;
