//! The promises that every backend keeps, tested through the binary in the same way on each.

mod documented;
mod git;
mod hosted;
mod promises;
mod service;

use crate::support::{Run, Sandbox};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Ours,
    Theirs,
}

/// A backend whose branches `main` and `topic` conflict. Apart from the sandbox and the last method,
/// it acts on the backend directly, and not through `tiebreak`.
pub trait Fixture: Sync {
    fn diverged() -> Self;

    /// Where `tiebreak` reaches the backend.
    fn sandbox(&self) -> &Sandbox;

    /// The arguments that merge `topic` into `main`.
    fn merge(&self) -> Vec<&str> {
        vec!["merge", "topic", "--into", "main"]
    }

    /// The ids of the versions made on `main`, newest first.
    fn history(&self) -> Vec<String>;

    /// Whose answer to the conflict `main` has.
    fn holds(&self) -> Side;

    /// Adds a version to `main` or `topic` that leaves the conflict as it is.
    fn advance(&self, branch: &str);

    /// Runs `tiebreak` so that its write applies and it never learns that from the answer.
    fn run_losing_the_answer(&self, args: &[&str]) -> Run;
}

/// Makes a test of each promise, in the fixture's own module.
macro_rules! keeps_the_promises {
    ($fixture:ty) => {
        $crate::contract::keeps_the_promises!($fixture:
            looking_changes_nothing,
            the_decided_side_lands,
            a_moved_tip_is_stale,
            every_conflict_needs_exactly_one_decision,
            the_same_decisions_land_once,
            of_several_at_once_one_lands,
            a_lost_answer_is_looked_up
        );
    };
    ($fixture:ty: $($promise:ident),*) => {
        $(#[test]
        fn $promise() {
            $crate::contract::promises::$promise(&<$fixture as $crate::contract::Fixture>::diverged());
        })*
    };
}

use keeps_the_promises;
