//! Reads of branches, commits and states. Several of them are POSTs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use futures_util::future::try_join_all;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use uuid::Uuid;

use super::errors::BRANCH_NOT_FOUND;
use super::state::State;
use super::wire::{Branch, Branches, Commit, Events, Log, MICROS, Paged, Resolved, Selector};
use super::{DEFAULT_BRANCH, Spiral};
use crate::backend::http::Request;
use crate::backend::{Error, Observer, Result};
use crate::model::{Event, Page, Paging, Version};

/// The most that the service gives at once.
const MAX_PAGE: usize = 1000;
/// A page token is valid only with the size that it was made for, so this never varies.
const EVENT_PAGE: usize = 100;
const SHORTEST_ID: usize = 7;

impl Spiral {
    pub(super) async fn ask<T: DeserializeOwned>(
        &self,
        path: &[&str],
        body: Value,
        observer: &Observer,
    ) -> Result<T> {
        self.http.json(&self.post(path, &body)?.reading(), observer).await
    }

    async fn all_pages<T: DeserializeOwned>(&self, request: Request, observer: &Observer) -> Result<Vec<T>> {
        let (mut pages, mut token, mut used) = (Vec::new(), None, HashSet::new());
        loop {
            let request = request.clone().query(&json!({"pageSize": MAX_PAGE, "pageToken": token}));
            let page: Paged<T> = self.http.json(&request, observer).await?;
            pages.push(page.content);
            match page.next_page_token {
                None => return Ok(pages),
                Some(next) if used.insert(next.clone()) => token = Some(next),
                Some(_) => {
                    return Err(Error::refused(
                        "bad_answer",
                        "Spiral repeats a page of a list; try again later",
                    ));
                }
            }
        }
    }

    pub(super) async fn branch(&self, name: Option<&str>, observer: &Observer) -> Result<Branch> {
        let query = json!({"name": name.unwrap_or(DEFAULT_BRANCH)});
        self.http.json(&self.get(&["branches", "by-name"]).query(&query), observer).await
    }

    /// By id, because the listing is live and may repeat an entry.
    pub(super) async fn all_branches(
        &self,
        deleted: bool,
        observer: &Observer,
    ) -> Result<BTreeMap<Uuid, Branch>> {
        let request = self.get(&["branches"]).query(&json!({"includeDeleted": deleted}));
        let pages: Vec<Branches> = self.all_pages(request, observer).await?;
        Ok(pages.into_iter().flat_map(|page| page.branches).map(|it| (it.branch_id, it)).collect())
    }

    pub(super) async fn resolve(&self, selector: &Selector, observer: &Observer) -> Result<Uuid> {
        let resolved: Resolved =
            self.ask(&["commits", "resolve"], json!({"selector": selector}), observer).await?;
        Ok(resolved.commit_id)
    }

    /// Takes a name for a commit id, else a branch, else a tag, else the end of an id.
    pub(super) async fn find(&self, name: Option<&str>, observer: &Observer) -> Result<(Selector, Uuid)> {
        let name = name.unwrap_or(DEFAULT_BRANCH);
        let mut selector = name.parse().map_or_else(|_| Selector::Branch(name.into()), Selector::Commit);
        let mut found = self.resolve(&selector, observer).await;
        if found.as_ref().is_err_and(|error| error.code() == BRANCH_NOT_FOUND) {
            selector = Selector::Tag(name.into());
            found = self.resolve(&selector, observer).await;
        }
        if found.as_ref().is_err_and(|error| error.code() == BRANCH_NOT_FOUND)
            && let Some(id) = self.ending_with(name, observer).await?
        {
            return Ok((Selector::Commit(id), id));
        }
        Ok((selector, found?))
    }

    /// The one recent commit whose id ends so, as screens shorten it.
    async fn ending_with(&self, ending: &str, observer: &Observer) -> Result<Option<Uuid>> {
        if ending.len() < SHORTEST_ID || !ending.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        let branches = self.all_branches(false, observer).await?;
        let head = |branch: &Branch| Selector::Commit(branch.head_commit_id);
        // The default branch also by itself, since work on the others can crowd it out.
        let default = branches.values().find(|branch| branch.name == DEFAULT_BRANCH).map(|it| vec![head(it)]);
        let logs =
            default.into_iter().chain([branches.values().take(MAX_PAGE).map(head).collect()]).map(|starts| {
                self.ask::<Log>(
                    &["commits", "log"],
                    json!({"starts": starts, "maxCommits": MAX_PAGE}),
                    observer,
                )
            });
        let commits = try_join_all(Vec::from_iter(logs)).await?.into_iter().flat_map(|log| log.commits);
        let mut ids: BTreeSet<_> =
            commits.map(|it| it.commit_id).filter(|id| id.to_string().ends_with(ending)).collect();
        Ok(ids.pop_first().filter(|_| ids.is_empty()))
    }

    pub(super) async fn commit(&self, name: Option<&str>, observer: &Observer) -> Result<Commit> {
        let (_, id) = self.find(name, observer).await?;
        self.http.json(&self.get(&["commits", &id.to_string()]), observer).await
    }

    pub(super) async fn state(&self, commit: Uuid, observer: &Observer) -> Result<State> {
        let mut state = State::default();
        for page in self.all_pages(self.get(&["commits", &commit.to_string(), "state"]), observer).await? {
            state.add(page);
        }
        Ok(state)
    }

    /// Reads them side by side, and a commit that is named twice only once.
    pub(super) async fn states<const N: usize>(
        &self,
        commits: [Uuid; N],
        observer: &Observer,
    ) -> Result<[State; N]> {
        let distinct = BTreeSet::from(commits);
        let states = try_join_all(distinct.iter().map(|commit| self.state(*commit, observer))).await?;
        let states: HashMap<_, _> = distinct.into_iter().zip(states).collect();
        Ok(commits.map(|commit| states.get(&commit).cloned().unwrap_or_default()))
    }

    pub(super) async fn commits_since(
        &self,
        earlier: Uuid,
        now: Selector,
        observer: &Observer,
    ) -> Result<Vec<Commit>> {
        let body = json!({"starts": [now], "excludeAncestorsOf": [Selector::Commit(earlier)], "maxCommits": MAX_PAGE});
        Ok(self.ask::<Log>(&["commits", "log"], body, observer).await?.commits)
    }

    /// The service continues from a frontier and may give a commit again, so the cursor holds both
    /// the frontier and what was given.
    pub(super) async fn log_page(
        &self,
        branch: Option<&str>,
        paging: &Paging,
        observer: &Observer,
    ) -> Result<Page<Version>> {
        let cursor =
            paging.cursor.as_deref().map(serde_json::from_str::<(Vec<Uuid>, BTreeSet<Uuid>)>).transpose();
        let (starts, mut given) =
            match cursor.map_err(|_| Error::refused("invalid_request", "that cursor is not of this log"))? {
                Some((frontier, given)) => (frontier.into_iter().map(Selector::Commit).collect(), given),
                None => (vec![self.find(branch, observer).await?.0], BTreeSet::new()),
            };
        let body = json!({"starts": starts, "maxCommits": paging.limit.clamp(1, MAX_PAGE)});
        let Log { mut commits, continuation_commit_ids: frontier } =
            self.ask(&["commits", "log"], body, observer).await?;
        commits.retain(|commit| given.insert(commit.commit_id));
        let next = (!frontier.is_empty()).then(|| json!([frontier, given]).to_string());
        Ok(Page { items: commits, next }.map(Version::from))
    }

    pub(super) async fn events(
        &self,
        branch: Option<&str>,
        paging: &Paging,
        observer: &Observer,
    ) -> Result<Page<Event>> {
        let (request, branches) = match branch {
            None => (self.get(&["ref-events"]), self.all_branches(true, observer).await?),
            Some(_) => {
                let branch = self.branch(branch, observer).await?;
                (
                    self.get(&["branches", &branch.branch_id.to_string(), "events"]),
                    [(branch.branch_id, branch)].into(),
                )
            }
        };
        let request = request.query(&json!({"pageSize": EVENT_PAGE, "pageToken": paging.cursor}));
        let page: Paged<Events> = self.http.json(&request, observer).await?;
        Ok(Page { items: page.content.events, next: page.next_page_token }.map(|event| Event {
            kind: match event.operation.as_str() {
                "create" => "branch created",
                "advance" => "committed",
                "merge" => "merged",
                "rename" => "branch renamed",
                "delete" => "branch deleted",
                other => other,
            }
            .into(),
            actor: event.actor,
            time: event.occurred_at_micros / MICROS,
            message: event.message.or(event.old_name.map(|name| format!("was {name}"))).unwrap_or_default(),
            branch: branches.get(&event.branch_id).map(|branch| branch.name.clone()),
            version: event.new_commit_id.map(|id| id.to_string()),
            ..Event::default()
        }))
    }
}
