//! The rows of the inbox, and what can be done with each. One list of choices feeds the hints, the
//! panel under the rows and the keys.

use std::borrow::Cow;
use std::sync::Arc;

use super::Inbox;
use crate::model::{Agent, Branch, Draft, MergeStyle, Operation, Proposal, ProposalStep};
use crate::review::{SavedReview, Unsettled};
use crate::ui::commands::Command;

#[derive(Clone)]
pub enum Item {
    Write(Unsettled),
    /// Why a record of the journal cannot be read.
    Unreadable(String),
    Review(Arc<SavedReview>),
    Proposal(Proposal),
    Draft(Draft),
    Branch(Branch),
    Agent(Agent),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    NeedsYou,
    InProgress,
    Branches,
    Agents,
}

/// Where a choice leads.
pub enum Way {
    Review(Operation),
    Proposal(String),
    History(Option<String>),
    Recovery,
    Explain(String),
    Forget(Arc<SavedReview>),
    Agent(String),
}

pub struct Choice {
    pub command: Command,
    pub hint: &'static str,
    pub sentence: String,
    pub way: Way,
}

fn choice(command: Command, hint: &'static str, sentence: impl Into<String>, way: Way) -> Choice {
    Choice { command, hint, sentence: sentence.into(), way }
}

fn propose(source: Option<String>, into: Option<String>) -> Way {
    Way::Review(Operation::Proposal(ProposalStep::Create { source, into, style: MergeStyle::Default }))
}

impl Item {
    pub fn group(&self) -> Group {
        match self {
            Self::Proposal(Proposal { waiting_for_me: false, .. })
            | Self::Draft(Draft { stale: false, .. }) => Group::InProgress,
            Self::Branch(_) => Group::Branches,
            Self::Agent(_) => Group::Agents,
            _ => Group::NeedsYou,
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Write(_) => "write",
            Self::Unreadable(_) => "journal",
            Self::Review(_) => "review",
            Self::Proposal(_) => "proposal",
            Self::Draft(_) => "draft",
            Self::Branch(_) => "branch",
            Self::Agent(_) => "agent",
        }
    }

    /// The branch whose history explains it.
    pub fn branch(&self) -> Option<&String> {
        match self {
            Self::Proposal(Proposal { source, target, .. }) => Some(source.as_ref().unwrap_or(target)),
            Self::Draft(Draft { branch: name, .. }) | Self::Branch(Branch { name, .. }) => Some(name),
            _ => None,
        }
    }

    /// What the filter matches. With the kind, it finds the row again after a refresh.
    pub fn name(&self) -> Cow<'_, str> {
        match self {
            Self::Write(write) => write.intent.summary.as_str().into(),
            Self::Review(review) => {
                review.operation.command_line().trim_start_matches("tiebreak ").to_owned().into()
            }
            Self::Proposal(proposal) => format!("#{} {}", proposal.id, proposal.title()).into(),
            Self::Unreadable(name)
            | Self::Draft(Draft { branch: name, .. })
            | Self::Branch(Branch { name, .. })
            | Self::Agent(Agent { name, .. }) => name.into(),
        }
    }
}

impl Inbox {
    pub(super) fn choices(&self) -> Vec<Choice> {
        use Command::{Accept, Forget};
        match self.item() {
            None => Vec::new(),
            Some(Item::Write(_)) => {
                vec![choice(
                    Accept,
                    "recover",
                    "Find out whether it landed. Looking sends nothing.",
                    Way::Recovery,
                )]
            }
            Some(Item::Unreadable(why)) => {
                vec![choice(Accept, "explain", "Read what is wrong", Way::Explain(why.clone()))]
            }
            Some(Item::Review(saved)) => vec![
                choice(Accept, "reopen", "Go on where you left off", Way::Review(saved.operation.clone())),
                choice(Forget, "forget", "Forget this review", Way::Forget(saved.clone())),
            ],
            Some(Item::Proposal(Proposal { id, source, target, author, .. })) => {
                let sentence =
                    format!("Open it: {} → {target}, by {author}", source.as_deref().unwrap_or("a draft"));
                vec![choice(Accept, "open", sentence, Way::Proposal(id.clone()))]
            }
            Some(Item::Draft(draft)) => self.draft_choices(draft),
            Some(Item::Branch(branch)) => self.branch_choices(branch),
            Some(Item::Agent(agent)) => {
                vec![choice(Accept, "open", "Open its inbox", Way::Agent(agent.key.clone()))]
            }
        }
    }

    /// Enter proposes where a branch needs approvals, and else writes to it directly.
    fn direct_or_proposed(&self, target: &str, mut direct: Choice, mut proposed: Choice) -> Vec<Choice> {
        if !self.session.backend.capabilities().proposals {
            return vec![direct];
        }
        if self.sources.branches.items().iter().all(|branch| branch.name != target || branch.approvals == 0) {
            return vec![direct, proposed];
        }
        (proposed.command, direct.command) = (Command::Accept, Command::MergeNow);
        direct.sentence += " without approvals: an admin's override, with a reason";
        vec![proposed, direct]
    }

    fn draft_choices(&self, Draft { branch: name, stale, .. }: &Draft) -> Vec<Choice> {
        let branch = || Some(name.clone());
        if *stale {
            let reconcile = Way::Review(Operation::Reconcile { branch: branch(), onto: None, stash: None });
            return vec![choice(
                Command::Accept,
                "reconcile",
                format!("Bring it up to date with {name}"),
                reconcile,
            )];
        }
        let publish = Way::Review(Operation::Publish { branch: branch() });
        self.direct_or_proposed(
            name,
            choice(Command::Accept, "publish", format!("Review it, and publish it on {name}"), publish),
            choice(Command::Propose, "propose", "Put it up for review", propose(None, branch())),
        )
    }

    fn branch_choices(&self, Branch { name, .. }: &Branch) -> Vec<Choice> {
        let can = self.session.backend.capabilities();
        let Some(target) = self.target().map(|target| &target.name).filter(|target| *target != name) else {
            let history = choice(
                Command::Accept,
                "open",
                "See what happened on it, or roll a version back",
                Way::History(Some(name.clone())),
            );
            return Vec::from_iter(can.history.then_some(history));
        };
        let (source, into) = (name.clone(), Some(target.clone()));
        let is_for_it = |it: &&Proposal| it.source.as_ref() == Some(name) && it.target == *target;
        let proposed = match self.sources.proposals.items().iter().find(is_for_it) {
            Some(Proposal { id, .. }) => choice(
                Command::Propose,
                "open",
                format!("Open its proposal, #{id}"),
                Way::Proposal(id.clone()),
            ),
            None => {
                let way = propose(Some(source.clone()), into.clone());
                choice(Command::Propose, "propose", format!("Propose merging it into {target}"), way)
            }
        };
        let merge = Way::Review(Operation::Merge { source, into, style: MergeStyle::Default });
        let mut choices = self.direct_or_proposed(
            target,
            choice(Command::Accept, "merge", format!("Merge it into {target}"), merge),
            proposed,
        );
        choices.retain(|_| can.merge);
        if can.rebase {
            let rebase =
                Operation::Rebase { upstream: target.clone(), branch: Some(name.clone()), onto: None };
            choices.push(choice(
                Command::Rebase,
                "rebase",
                format!("Rebase it on {target}"),
                Way::Review(rebase),
            ));
        }
        choices
    }
}
