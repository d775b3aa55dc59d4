//! The command line: modes, JSON, exit codes and bad input.

mod bad_input;
mod file;
mod journal;
mod review;
mod setup;
