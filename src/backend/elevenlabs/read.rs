//! Reads of branches and configurations.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use futures_util::{StreamExt, TryStreamExt, stream, try_join};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::ElevenLabs;
use super::config::Masked;
use super::wire::{Agent, Branch, Listing};
use crate::backend::http::Request;
use crate::backend::{Error, Observer, Result};

pub const MAX_PAGE: usize = 100;
/// Ends a list whose server never says that it is over.
pub const MAX_PAGES: usize = 1000;
const SHORT_ID: usize = 7;
/// How many reads of one kind go side by side.
pub const AT_ONCE: usize = 8;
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
    /// One of the numbered pages of a list, and those that are known to follow. `size` is the name of
    /// the parameter, which varies.
    pub(super) async fn page<T: DeserializeOwned>(
        &self,
        request: Request,
        size: &str,
        number: usize,
        observer: &Observer,
    ) -> Result<(Vec<T>, RangeInclusive<usize>)> {
        let Listing { results, meta } =
            self.call(&request.query(&json!({size: MAX_PAGE, "page": number})), observer).await?;
        let (total, size) = meta.map_or((None, None), |meta| (meta.total, meta.page_size));
        // The server may cap the size, so unless it says both, only an empty page proves the end.
        let last = match (total, size) {
            (Some(total), Some(size @ 1..)) => total.div_ceil(size),
            _ => number.saturating_add(usize::from(!results.is_empty())),
        };
        Ok((results, number.saturating_add(1)..=last.min(MAX_PAGES)))
    }

    /// `counted` has the service compare each with its base branch, which is slow.
    pub(super) async fn all_branches(&self, counted: bool, observer: &Observer) -> Result<Branches> {
        let request = self
            .get(&["branches"])
            .query(&json!({"include_archived": true, "include_commit_status": counted.then_some(true)}));
        let list = async {
            let (mut all, mut numbers) = (Vec::<Branch>::new(), 1..=1);
            while !numbers.is_empty() {
                let pages =
                    numbers.clone().map(|number| self.page(request.clone(), "limit", number, observer));
                let pages: Vec<_> =
                    stream::iter(Vec::from_iter(pages)).buffered(AT_ONCE).try_collect().await?;
                for (branches, following) in pages {
                    all.extend(branches);
                    numbers = following;
                }
            }
            Ok(all)
        };
        let main = self.cache.main_id.get_or_try_init(|| async {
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
    pub(super) async fn find(
        &self,
        name: Option<&str>,
        branches: &Branches,
        observer: &Observer,
    ) -> Result<Snapshot> {
        match (branches.find(name), name) {
            (Err(_), Some(ending)) if ending.chars().count() == SHORT_ID => {
                self.content(&self.full_id(ending, branches, observer).await?, observer).await
            }
            (Err(_), Some(id)) => self.content(id, observer).await,
            (branch, _) => self.tip(&branch?.id, observer).await,
        }
    }
}
