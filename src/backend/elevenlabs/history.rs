//! Versions and their parents. There is no list of them, so each can cost a request.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::pin::pin;

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::Mutex;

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
    versions: Mutex<HashMap<String, Version>>,
    /// The branches that have told their recent versions.
    asked: Mutex<HashSet<String>>,
}

impl ElevenLabs {
    /// `branch` is where it probably is. A branch tells its recent versions in one answer.
    pub(super) async fn version(
        &self,
        id: &str,
        branch: Option<&str>,
        observer: &Observer,
    ) -> Result<Version> {
        let Known { versions, asked } = &self.cache.known;
        let known = async || versions.lock().await.get(id).cloned();
        if let Some(branch) = branch
            && known().await.is_none()
            && asked.lock().await.insert(branch.into())
        {
            let recent = self.branch(branch, observer).await?.most_recent_versions.unwrap_or_default();
            versions.lock().await.extend(recent.into_iter().map(|version| (version.id.clone(), version)));
        }
        if let Some(version) = known().await {
            return Ok(version);
        }
        let version: Version = self.call(&self.get(&["versions", id]), observer).await?;
        versions.lock().await.insert(id.into(), version.clone());
        Ok(version)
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

    /// The id that screens shorten to `ending`. The search begins where work is most recent, and ends
    /// at the first match: looking on for a twin would cost requests for every branch.
    pub(super) async fn full_id(
        &self,
        ending: &str,
        branches: &Branches,
        observer: &Observer,
    ) -> Result<String> {
        let mut live: Vec<_> = branches.all.iter().filter(|branch| !branch.is_archived).collect();
        live.sort_by_key(|it| (branches.main_id.as_ref() != Some(&it.id), Reverse(it.last_committed_at)));
        let searches: Vec<_> = live.into_iter().map(|branch| self.search(branch, ending, observer)).collect();
        let mut searches = pin!(stream::iter(searches).buffer_unordered(AT_ONCE));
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
