//! Reads of branches, versions and configurations.

use std::collections::{BTreeSet, HashMap, HashSet};

use futures_util::try_join;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::ElevenLabs;
use super::config::Masked;
use super::wire::{Agent, Branch, Listing, Version};
use crate::backend::http::Request;
use crate::backend::{Error, Observer, Result};
use crate::model::{Page, short};

pub const MAX_PAGE: usize = 100;
/// Ends a list whose server never says that it is over.
const MAX_PAGES: usize = 1000;
const SHORT_ID: usize = 7;
/// How far back on each branch a short id is looked for. A version can cost a request.
const RECENT: usize = 30;
/// What the other backends call the default branch. Here it may have any name.
const DEFAULT_NAME: &str = "main";

/// A version with its configuration.
pub struct Snapshot {
    pub id: String,
    /// It holds secrets.
    pub raw: Value,
    pub masked: Masked,
}

/// All branches of the agent, archived ones too.
pub struct Branches {
    pub all: Vec<Branch>,
    pub main_id: Option<String>,
}

impl Branches {
    /// By name or id; `None` and `main` are the main branch.
    pub fn find(&self, name: Option<&str>) -> Result<&Branch> {
        let named = self.all.iter().filter(|it| name.is_some_and(|name| it.name == name || it.id == name));
        let name = name.unwrap_or(DEFAULT_NAME);
        let main =
            || self.all.iter().find(|it| name == DEFAULT_NAME && self.main_id.as_ref() == Some(&it.id));
        named.min_by_key(|it| it.is_archived).or_else(main).ok_or_else(|| {
            Error::refused("branch_not_found", format!("there is no branch {name}; see tiebreak branch list"))
        })
    }

    pub fn writable(&self, name: Option<&str>) -> Result<&Branch> {
        let branch = self.find(name)?;
        if branch.is_archived {
            let message =
                format!("{} is archived; restore it with tiebreak branch update --unarchive", branch.name);
            return Err(Error::refused("branch_archived", message));
        }
        Ok(branch)
    }

    pub fn name_of<'a>(&'a self, id: &'a str) -> &'a str {
        self.all.iter().find(|branch| branch.id == id).map_or(id, |branch| &branch.name)
    }
}

impl ElevenLabs {
    /// One of the numbered pages of a list. `size` is the name of the parameter, which varies.
    pub(super) async fn page<T: DeserializeOwned>(
        &self,
        request: Request,
        size: &str,
        cursor: Option<&str>,
        observer: &Observer,
    ) -> Result<Page<T>> {
        let number = cursor.map_or(Ok(1), str::parse::<usize>).unwrap_or(MAX_PAGES);
        let Listing { results, meta } =
            self.call(&request.query(&json!({size: MAX_PAGE, "page": number})), observer).await?;
        let (total, size) = meta.map_or((None, None), |meta| (meta.total, meta.page_size));
        // The server may cap the size, so unless it says both, only an empty page proves the end.
        let more = match (total, size) {
            (Some(total), Some(size)) => number.saturating_mul(size) < total,
            _ => !results.is_empty(),
        };
        Ok(Page { items: results, next: (more && number < MAX_PAGES).then(|| (number + 1).to_string()) })
    }

    /// `counted` has the service compare each with its base branch, which is slow.
    pub(super) async fn all_branches(&self, counted: bool, observer: &Observer) -> Result<Branches> {
        let request = self
            .get(&["branches"])
            .query(&json!({"include_archived": true, "include_commit_status": counted.then_some(true)}));
        let list = crate::backend::gather(usize::MAX, |paging| {
            let request = request.clone();
            async move { self.page::<Branch>(request, "limit", paging.cursor.as_deref(), observer).await }
        });
        let main = self.main_id.get_or_try_init(|| async {
            self.call::<Agent>(&self.get(&[]), observer).await.map(|agent| agent.main_branch_id)
        });
        let (mut all, main_id) = try_join!(list, main)?;
        let mut seen = HashSet::new();
        all.retain(|branch| seen.insert(branch.id.clone()));
        Ok(Branches { all, main_id: main_id.clone() })
    }

    pub(super) async fn branch(&self, id: &str, observer: &Observer) -> Result<Branch> {
        self.call(&self.get(&["branches", id]), observer).await
    }

    /// A branch does not name its tip; the agent on that branch does.
    pub(super) async fn tip(&self, branch_id: &str, observer: &Observer) -> Result<Snapshot> {
        self.snapshot(json!({"branch_id": branch_id}), observer).await
    }

    pub(super) async fn content(&self, version_id: &str, observer: &Observer) -> Result<Snapshot> {
        self.snapshot(json!({"version_id": version_id}), observer).await
    }

    async fn snapshot(&self, query: Value, observer: &Observer) -> Result<Snapshot> {
        let agent: Agent = self.call(&self.get(&[]).query(&query), observer).await?;
        let id = agent.version_id.clone().ok_or_else(|| {
            Error::refused(
                "unsupported",
                "this agent has no versions; turn versioning on in the ElevenLabs dashboard",
            )
        })?;
        let raw = agent.into_config();
        Ok(Snapshot { id, masked: Masked::of(&raw, &self.secrets), raw })
    }

    /// Takes a name for a branch, else a version id, else the end of a recent one, as screens shorten it.
    pub(super) async fn find(&self, name: Option<&str>, observer: &Observer) -> Result<Snapshot> {
        let branches = self.all_branches(false, observer).await?;
        let name = match (branches.find(name), name) {
            (Err(_), Some(name)) => name,
            (branch, _) => return self.tip(&branch?.id, observer).await,
        };
        if name.chars().count() != SHORT_ID {
            return self.content(name, observer).await;
        }
        let mut ids = BTreeSet::new();
        for branch in branches.all.iter().filter(|branch| !branch.is_archived) {
            let recent = self.walk(&self.tip(&branch.id, observer).await?.id, None, RECENT, observer).await?;
            ids.extend(recent.items.into_iter().map(|it| it.id).filter(|id| short(id) == name));
        }
        match ids.pop_first().filter(|_| ids.is_empty()) {
            Some(id) => self.content(&id, observer).await,
            None => {
                let message = format!(
                    "{name} is no branch, nor one recent version; take a full id from tiebreak log --json"
                );
                Err(Error::refused("version_not_found", message))
            }
        }
    }

    pub(super) async fn version(&self, id: &str, observer: &Observer) -> Result<Version> {
        self.call(&self.get(&["versions", id]), observer).await
    }

    /// Follows first parents from `start` until it has `limit` versions or comes to `stop`. There is
    /// no list of versions, but a branch tells its recent ones, which saves a request for each.
    pub(super) async fn walk(
        &self,
        start: &str,
        stop: Option<&str>,
        limit: usize,
        observer: &Observer,
    ) -> Result<Page<Version>> {
        let (mut items, mut next) = (Vec::<Version>::new(), Some(start.to_string()));
        let (mut recent, mut asked, mut seen) = (HashMap::new(), HashSet::new(), HashSet::new());
        while let Some(id) = next.as_deref().filter(|id| items.len() < limit && Some(*id) != stop) {
            if let Some(last) = items.last().filter(|last| asked.insert(last.branch_id.clone())) {
                let versions = self.branch(&last.branch_id, observer).await?.most_recent_versions;
                recent.extend(versions.into_iter().flatten().map(|version| (version.id.clone(), version)));
            }
            let version = match recent.remove(id) {
                Some(version) => version,
                None => self.version(id, observer).await?,
            };
            seen.insert(id.to_string());
            next = version.parent_ids().into_iter().next().filter(|parent| !seen.contains(parent));
            items.push(version);
        }
        Ok(Page { items, next })
    }
}
