//! The lists that the inbox is made of. Each loads by itself, so a slow one holds up no other.

use std::cmp::Reverse;
use std::sync::Arc;

use super::Inbox;
use super::items::Item;
use crate::backend::{self, Backend, Observer, gather};
use crate::model::{Agent, Branch, Draft, Proposal};
use crate::review::Session;
use crate::ui::deploy::{Live, read_live};
use crate::ui::effects::Effects;
use crate::ui::overlays::Candidate;
use crate::ui::widgets::Fetched;

#[derive(Default)]
pub struct Sources {
    /// Unsettled writes, then saved reviews.
    journal: Fetched<Vec<Item>>,
    pub proposals: Fetched<Vec<Proposal>>,
    drafts: Fetched<Vec<Draft>>,
    pub branches: Fetched<Vec<Branch>>,
    pub live: Live,
    pub agents: Fetched<Vec<Agent>>,
}

/// Those that are not archived: the default, then the most recently moved.
async fn read_branches(backend: Arc<dyn Backend>, observer: Observer) -> backend::Result<Vec<Branch>> {
    let (backend, observer) = (&backend, &observer);
    let limit = if backend.capabilities().branches { usize::MAX } else { 0 };
    let mut branches =
        gather(limit, |paging| async move { backend.branches(&paging, observer).await }).await?;
    branches.retain(|branch| !branch.archived);
    branches.sort_by_key(|branch| (!branch.default, Reverse(branch.time)));
    Ok(branches)
}

/// For a picker: the branches that `keep` accepts.
pub async fn branch_candidates<T: From<String>>(
    backend: Arc<dyn Backend>,
    keep: impl Fn(&Branch) -> bool,
    observer: Observer,
) -> backend::Result<Vec<Candidate<T>>> {
    let branches = read_branches(backend, observer).await?.into_iter().filter(keep);
    Ok(branches.map(|branch| (branch.name.clone(), branch.description, branch.name.into())).collect())
}

async fn read_journal(Session { backend, journal }: Session, _: Observer) -> backend::Result<Vec<Item>> {
    backend::blocking(move || {
        let here = backend.location();
        let writes = journal.unsettled().into_iter().filter_map(|write| match write {
            Ok(write) => (write.location == here).then_some(Item::Write(write)),
            Err(error) => Some(Item::Unreadable(error.to_string())),
        });
        let reviews = match journal.saved_reviews() {
            Ok(reviews) => reviews
                .into_iter()
                .filter(|it| it.location == here)
                .map(|it| Item::Review(it.into()))
                .collect(),
            Err(error) => vec![Item::Unreadable(error.to_string())],
        };
        Ok(writes.chain(reviews).collect())
    })
    .await
}

async fn read_proposals(backend: Arc<dyn Backend>, observer: Observer) -> backend::Result<Vec<Proposal>> {
    let (backend, observer) = (&backend, &observer);
    gather(usize::MAX, |paging| async move { backend.proposals(true, &paging, observer).await }).await
}

pub async fn read_agents(backend: Arc<dyn Backend>, observer: Observer) -> backend::Result<Vec<Agent>> {
    let (backend, observer) = (&backend, &observer);
    let limit = if backend.capabilities().agents { usize::MAX } else { 0 };
    gather(limit, |paging| async move { backend.agents(&paging, observer).await }).await
}

impl Sources {
    pub fn fetch(&mut self, session: &Session, effects: &mut Effects) {
        let (backend, can) = (&session.backend, session.backend.capabilities());
        self.journal.fetch(effects, |it: &mut Inbox| &mut it.sources.journal, session, read_journal);
        self.branches.fetch(effects, |it: &mut Inbox| &mut it.sources.branches, backend, read_branches);
        self.live.fetch(effects, |it: &mut Inbox| &mut it.sources.live, backend, read_live);
        if can.proposals {
            self.proposals.fetch(
                effects,
                |it: &mut Inbox| &mut it.sources.proposals,
                backend,
                read_proposals,
            );
        }
        if can.drafts {
            let read = |backend: Arc<dyn Backend>, observer| async move { backend.drafts(&observer).await };
            self.drafts.fetch(effects, |it: &mut Inbox| &mut it.sources.drafts, backend, read);
        }
        self.agents.fetch(effects, |it: &mut Inbox| &mut it.sources.agents, backend, read_agents);
    }

    pub fn expire(&mut self) {
        self.journal.expire();
        self.proposals.expire();
        self.drafts.expire();
        self.branches.expire();
        self.live.expire();
        self.agents.expire();
    }

    pub fn poll(&mut self) {
        self.journal.poll();
        self.proposals.poll();
        self.drafts.poll();
        self.branches.poll();
        self.live.poll();
    }

    pub fn take_news(&mut self) -> bool {
        self.journal.take_news()
            | self.proposals.take_news()
            | self.drafts.take_news()
            | self.branches.take_news()
            | self.agents.take_news()
    }

    pub fn is_loading(&self) -> bool {
        self.journal.is_loading()
            || self.proposals.is_loading()
            || self.drafts.is_loading()
            || self.branches.is_loading()
            || self.live.is_loading()
            || self.agents.is_loading()
    }

    pub fn trouble(&self) -> Option<String> {
        let lists = [self.branches.trouble(), self.proposals.trouble(), self.drafts.trouble()];
        lists.into_iter().chain([self.live.trouble(), self.agents.trouble()]).flatten().next()
    }

    /// The most urgent first. Agents are listed only while none is chosen.
    pub fn items(&self, with_agents: bool) -> Vec<Item> {
        let mut items = self.journal.items().to_vec();
        items.extend(self.proposals.items().iter().cloned().map(Item::Proposal));
        items.extend(self.drafts.items().iter().cloned().map(Item::Draft));
        items.extend(self.branches.items().iter().cloned().map(Item::Branch));
        items.extend(self.agents.items().iter().filter(|_| with_agents).cloned().map(Item::Agent));
        items.sort_by_key(Item::group);
        items
    }
}
