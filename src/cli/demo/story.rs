//! The demo's stories, and what each says to the user.

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Story {
    /// Merge a git branch with conflicts
    Merge,
    /// Merge a branch of an agent's configuration
    Config,
    /// Reconcile a stale draft, and publish it
    Draft,
    /// Review a proposal, and merge it as its author
    Proposal,
    /// Roll back a bad release that is live
    Rollback,
    /// Move traffic off a canary
    Traffic,
}

pub struct Telling {
    pub title: &'static str,
    pub summary: &'static str,
    /// Shown inside the story. `{name}` stands for the key of that command.
    pub tip: &'static str,
}

impl Story {
    pub fn telling(self) -> Telling {
        let (title, summary, tip) = match self {
            Self::Merge => (
                "Merge a git branch",
                "Decide its conflicts before anything is written. Let a colleague push meanwhile, and watch the preview refresh itself.",
                "Press {extra} at any time: a colleague pushes to main, and this preview goes stale.",
            ),
            Self::Config => (
                "Merge an agent's configuration",
                "The same review over HTTP. A support agent's settings merge by field, and its long prompt by line.",
                "Press {extra} at any time: a colleague publishes on staging, and this preview goes stale.",
            ),
            Self::Draft => (
                "Reconcile a stale draft",
                "Someone published while you were editing. Keep their work and yours, then publish.",
                "Staging has moved since you began this draft. Press {extra} to move it again in mid-review.",
            ),
            Self::Proposal => (
                "Review a proposal",
                "See how its author decided each conflict, approve exactly that result, then merge it as the author.",
                "Open the proposal and approve it. Then come back, press {switch} to become its author, and merge it.",
            ),
            Self::Rollback => (
                "Roll back a bad release",
                "The live agent has begun to promise refunds to everyone. Find the version that did it, and undo it.",
                "Paged: the live agent is promising refunds to everyone. Press {history} and roll the bad version back.",
            ),
            Self::Traffic => (
                "Move traffic off a canary",
                "A tenth of the callers get a model that keeps timing out. Send them back to main.",
                "Paged: calls on canary are timing out. Press {traffic} and take its traffic away.",
            ),
        };
        Telling { title, summary, tip }
    }
}
