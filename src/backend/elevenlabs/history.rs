//! Versions and their parents. There is no list of them, so each can cost a request.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::{Mutex, OnceCell};

use super::ElevenLabs;
use super::read::{AT_ONCE, Branches};
use super::wire::{Branch, Version};
use crate::backend::{Error, Observer, Result};
use crate::model::{Page, short};

/// How far back on each branch a short id is looked for.
const RECENT: usize = 30;

/// A version never changes, so none is asked for twice.
#[derive(Default)]
pub struct Known {
    versions: Answers<Version>,
    /// The branches that have told their recent versions.
    branches: Answers<()>,
}

/// By id. Readers that want the same one at the same time share a request.
struct Answers<T>(Mutex<HashMap<String, Arc<OnceCell<T>>>>);

impl<T> Default for Answers<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Answers<T> {
    async fn cell(&self, id: &str) -> Arc<OnceCell<T>> {
        self.0.lock().await.entry(id.into()).or_default().clone()
    }
}

impl ElevenLabs {
    /// `branch` is where it probably is. A branch tells its recent versions in one answer.
    pub(super) async fn version(
        &self,
        id: &str,
        branch: Option<&str>,
        observer: &Observer,
    ) -> Result<Version> {
        let Known { versions, branches } = &self.cache.known;
        let version = versions.cell(id).await;
        if let Some(branch) = branch.filter(|_| !version.initialized()) {
            let learn = async || -> Result<()> {
                for recent in self.branch(branch, observer).await?.most_recent_versions.unwrap_or_default() {
                    // It fails only if the version is known, or is being asked for.
                    let _ = versions.cell(&recent.id).await.set(recent);
                }
                Ok(())
            };
            branches.cell(branch).await.get_or_try_init(learn).await?;
        }
        let request = self.get(&["versions", id]);
        version.get_or_try_init(|| self.call(&request, observer)).await.cloned()
    }

    /// Follows first parents from `start` until it has `limit` versions or comes to one that it `stops` at.
    pub(super) async fn walk(
        &self,
        start: &str,
        stops: impl Fn(&str) -> bool,
        limit: usize,
        observer: &Observer,
    ) -> Result<Page<Version>> {
        let (mut items, mut next) = (Vec::<Version>::new(), Some(start.to_string()));
        let mut seen = HashSet::new();
        while let Some(id) = next.as_deref().filter(|id| items.len() < limit && !stops(id)) {
            let version = self.version(id, items.last().map(|child| &*child.branch_id), observer).await?;
            seen.insert(id.to_string());
            next = version.parent_ids().into_iter().next().filter(|parent| !seen.contains(parent));
            items.push(version);
        }
        Ok(Page { items, next })
    }

    /// The id that screens shorten to `ending`. The search goes from the main branch to the one that
    /// has rested longest, and ends at the first match: looking on would cost requests for every branch.
    pub(super) async fn full_id(
        &self,
        ending: &str,
        branches: &Branches,
        observer: &Observer,
    ) -> Result<String> {
        let mut live: Vec<_> = branches.all.iter().filter(|branch| !branch.is_archived).collect();
        live.sort_by_key(|it| (branches.main_id.as_ref() != Some(&it.id), Reverse(it.last_committed_at)));
        let searches: Vec<_> = live.into_iter().map(|branch| self.search(branch, ending, observer)).collect();
        let mut searches = pin!(stream::iter(searches).buffered(AT_ONCE));
        while let Some(found) = searches.try_next().await? {
            if let Some(id) = found {
                return Ok(id);
            }
        }
        let message =
            format!("{ending} is no branch or recent version; take a full id from tiebreak log --json");
        Err(Error::refused("version_not_found", message))
    }

    async fn search(&self, branch: &Branch, ending: &str, observer: &Observer) -> Result<Option<String>> {
        let tip = self.tip(&branch.id, observer).await?.id;
        let newer = self.walk(&tip, |id| short(id) == ending, RECENT - 1, observer).await?;
        Ok(newer.next.filter(|id| short(id) == ending))
    }
}
