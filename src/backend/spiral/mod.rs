//! A project in the Spiral Catalog: branches of named resources, merged and reverted by the service.

mod conflicts;
mod errors;
mod plan;
mod read;
mod request;
mod state;
mod wire;
mod write;

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::try_join;
use serde_json::{Value, json};
use uuid::Uuid;

use self::state::State;
use self::wire::{Comparison, Selector};
use super::http::{Endpoint, Http, Method, Options, Request, Token};
use super::{
    Attempt, Backend, Capabilities, Error, Intent, Landed, Location, Observer, Plan, Result, Verdict,
};
use crate::model::{
    Branch, Change, Command, Event, Operation, Page, Paging, Standing, Version, VersionContent,
};

pub const DEFAULT_URL: &str = "https://api.spiraldb.dev";
pub const TOKEN_VARIABLE: &str = "SPIRAL_TOKEN";
const DEFAULT_BRANCH: &str = "main";

#[derive(Clone)]
pub struct Spiral {
    http: Http,
    project: String,
}

impl Spiral {
    /// Connects to nothing until the first request.
    pub fn new(url: &str, project: &str, token: &str, options: Options) -> Result<Self> {
        let endpoint = Endpoint::new(url, Token::bearer(token), options)?;
        Ok(Self { http: Http::new(endpoint, errors::explain), project: project.into() })
    }

    fn request(&self, method: Method, path: &[&str]) -> Request {
        Request::new(method, &[&["api", "catalog", "projects", &self.project], path].concat())
    }

    fn get(&self, path: &[&str]) -> Request {
        self.request(Method::Get, path)
    }

    fn post(&self, path: &[&str], body: &Value) -> Result<Request> {
        self.request(Method::Post, path).json(body)
    }
}

#[async_trait]
impl Backend for Spiral {
    fn location(&self) -> Location {
        Location::Spiral { url: self.http.endpoint().url(), project: self.project.clone() }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            merge: true,
            revert_commit: true,
            history: true,
            branches: true,
            ..Capabilities::default()
        }
    }

    async fn plan(&self, operation: &Operation, observer: &Observer) -> Result<Arc<dyn Plan>> {
        Ok(Arc::new(self.preview(operation, observer).await?))
    }

    async fn prepare(&self, id: Uuid, command: &Command, observer: &Observer) -> Result<Intent> {
        match command {
            Command::CreateBranch { name, from, description: None } => {
                self.prepare_branch(id, name, from.as_deref(), observer).await
            }
            Command::CreateBranch { .. } | Command::UpdateBranch { .. } => Err(Error::refused(
                "unsupported",
                "a Spiral branch has no description or settings; give only its name",
            )),
            _ => Err(Error::unsupported("this command")),
        }
    }

    async fn send(&self, attempt: &Attempt, observer: &Observer) -> Result<Landed> {
        self.deliver(&attempt.intent, observer).await
    }

    async fn look_up(&self, attempt: &Attempt, observer: &Observer) -> Result<Verdict> {
        self.recover(&attempt.intent, observer).await
    }

    async fn log(&self, branch: Option<&str>, paging: &Paging, observer: &Observer) -> Result<Page<Version>> {
        self.log_page(branch, paging, observer).await
    }

    async fn timeline(
        &self,
        branch: Option<&str>,
        paging: &Paging,
        observer: &Observer,
    ) -> Result<Page<Event>> {
        self.events(branch, paging, observer).await
    }

    async fn show(&self, version: Option<&str>, observer: &Observer) -> Result<VersionContent> {
        let commit = self.commit(version, observer).await?;
        let [before, after] = match commit.parent_commit_ids.first() {
            Some(parent) => self.states([*parent, commit.commit_id], observer).await?,
            None => [State::default(), self.state(commit.commit_id, observer).await?],
        };
        Ok(VersionContent {
            version: commit.into(),
            config: Some(after.to_json()),
            changes: before.changes_to(&after),
        })
    }

    async fn diff(&self, from: &str, to: Option<&str>, observer: &Observer) -> Result<Vec<Change>> {
        let ((_, from), (_, to)) = try_join!(self.find(Some(from), observer), self.find(to, observer))?;
        let [before, after] = self.states([from, to], observer).await?;
        Ok(before.changes_to(&after))
    }

    async fn branches(&self, _paging: &Paging, observer: &Observer) -> Result<Page<Branch>> {
        let mut items = Vec::from_iter(self.all_branches(false, observer).await?.into_values());
        items.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Page { items, next: None }.map(|branch| Branch {
            default: branch.name == DEFAULT_BRANCH,
            tip: Some(branch.head_commit_id.to_string()),
            // A UUIDv7 holds the time at which it was made.
            time: branch
                .last_branch_event_id
                .get_timestamp()
                .map_or(0, |time| time.to_unix().0.cast_signed()),
            name: branch.name,
            ..Branch::default()
        }))
    }

    async fn standing(&self, branch: &str, against: Option<&str>, observer: &Observer) -> Result<Standing> {
        let proposed = self.propose_merge(branch, against, observer).await?;
        let mut heads = proposed.parents().into_iter().map(Selector::Commit);
        let body = json!({"base": heads.next(), "head": heads.next(), "maxCommits": 1});
        let (counts, rehearsed): (Comparison, _) = try_join!(
            self.ask(&["commits", "compare"], body, observer),
            self.rehearse(&proposed, &[], observer)
        )?;
        let conflicts =
            rehearsed.clash.map_or(0, |it| it.resources.len() + it.namespace.len() + it.constraints.len());
        Ok(Standing { ahead: counts.ahead_count, behind: counts.behind_count, conflicts })
    }
}
