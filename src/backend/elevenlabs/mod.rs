//! An agent on ElevenLabs: branches of one configuration, merged, rebased and deployed by the service.

mod commit;
mod config;
mod deploy;
mod document;
mod errors;
mod fields;
mod history;
mod plan;
mod read;
mod secrets;
mod standing;
mod wire;
mod write;

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::try_join;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::sync::OnceCell;
use uuid::Uuid;

use self::plan::{Direction, Pair};
use self::read::MAX_PAGE;
use self::secrets::Secrets;
use self::write::Write;
use super::http::{Endpoint, Http, Method, Options, Request, Response, Token};
use super::{
    Attempt, Backend, Capabilities, Error, Intent, Landed, Location, Observer, Plan, Result, Verdict,
};
use crate::model::{
    Agent, Branch, Change, Command, Deployment, MergeStyle, Operation, Page, Paging, RevertMode, Standing,
    Version, VersionContent,
};

pub const DEFAULT_URL: &str = "https://api.elevenlabs.io";
pub const TOKEN_VARIABLE: &str = "ELEVENLABS_API_KEY";
const AGENTS: [&str; 3] = ["v1", "convai", "agents"];
/// Short, so that a screen has the newest versions while the older ones are read one by one.
const LOG_PAGE: usize = 8;

#[derive(Clone)]
pub struct ElevenLabs {
    http: Http,
    agent: String,
    secrets: Arc<Secrets>,
    cache: Arc<Cache>,
}

/// What has been read about one agent, and need not be read again.
#[derive(Default)]
struct Cache {
    main_id: OnceCell<Option<String>>,
    known: history::Known,
    counted: standing::Counted,
}

impl ElevenLabs {
    /// Connects to nothing until the first request.
    pub fn new(url: &str, agent: &str, api_key: &str, options: Options) -> Result<Self> {
        let endpoint = Endpoint::new(url, Token::in_header("xi-api-key", api_key), options)?;
        let (http, secrets) = (Http::new(endpoint, errors::explain), Arc::new(Secrets::new(api_key)));
        Ok(Self { http, agent: agent.into(), secrets, cache: Arc::default() })
    }

    fn request(&self, method: Method, path: &[&str]) -> Request {
        Request::new(method, &[&AGENTS[..], &[&self.agent], path].concat())
    }

    fn get(&self, path: &[&str]) -> Request {
        self.request(Method::Get, path)
    }

    /// Every request goes through here, since a refusal may quote a secret of the configuration.
    async fn exchange(&self, request: &Request, observer: &Observer) -> Result<Response> {
        self.http.send(request, observer).await.map_err(|error| match error {
            Error::Refused { code, message, .. } => Error::refused(code, self.secrets.scrub(&message)),
            other => other,
        })
    }

    async fn call<T: DeserializeOwned>(&self, request: &Request, observer: &Observer) -> Result<T> {
        self.http.decode(request, &self.exchange(request, observer).await?)
    }
}

fn refusal(operation: &Operation) -> Error {
    let message = match operation {
        Operation::Merge { .. } => "ElevenLabs has one way to merge; leave out --squash and --ff-only".into(),
        Operation::Rebase { .. } => "ElevenLabs rebases only on the tip of a branch; leave out --onto".into(),
        Operation::Revert { mode: RevertMode::Commit, .. } => {
            "ElevenLabs cannot undo one version alone; restore an earlier one with revert --to".into()
        }
        Operation::Revert { .. } => "a revert on ElevenLabs makes no draft; leave out --replace-draft".into(),
        Operation::Proposal(_) => {
            "ElevenLabs cannot bind a proposal to what was reviewed; use tiebreak merge".into()
        }
        other => format!("ElevenLabs has no {}; it can merge, rebase, revert --to and deploy", other.name()),
    };
    Error::refused("unsupported", message)
}

#[async_trait]
impl Backend for ElevenLabs {
    fn location(&self) -> Location {
        Location::ElevenLabs { url: self.http.endpoint().url(), agent: self.agent.clone() }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            merge: true,
            rebase: true,
            revert_to: true,
            history: true,
            branches: true,
            edit_branches: true,
            agents: true,
            deployments: true,
            ..Capabilities::default()
        }
    }

    async fn plan(&self, operation: &Operation, observer: &Observer) -> Result<Arc<dyn Plan>> {
        let branches = self.all_branches(false, observer);
        Ok(match operation {
            Operation::Merge { source, into, style: MergeStyle::Default | MergeStyle::NoFf } => {
                let branches = branches.await?;
                let (source, target) = (branches.find(Some(source))?, branches.writable(into.as_deref())?);
                Arc::new(
                    self.plan_pair(Pair { direction: Direction::Merge, source, target }, observer).await?,
                )
            }
            Operation::Rebase { upstream, branch, onto: None } => {
                let branches = branches.await?;
                let (source, target) =
                    (branches.writable(branch.as_deref())?, branches.find(Some(upstream))?);
                Arc::new(
                    self.plan_pair(Pair { direction: Direction::Rebase, source, target }, observer).await?,
                )
            }
            Operation::Revert { mode: RevertMode::To, version, branch, replace_draft: None } => {
                Arc::new(self.plan_revert(version, branch.as_deref(), observer).await?)
            }
            Operation::Deploy { traffic } => Arc::new(self.plan_deploy(traffic, observer).await?),
            other => return Err(refusal(other)),
        })
    }

    async fn prepare(&self, id: Uuid, command: &Command, observer: &Observer) -> Result<Intent> {
        match command {
            Command::CreateBranch { name, from, description } => {
                self.prepare_branch(
                    id,
                    name,
                    from.as_deref(),
                    description.as_deref().unwrap_or_default(),
                    observer,
                )
                .await
            }
            Command::UpdateBranch { name, update } => self.prepare_update(id, name, update, observer).await,
            _ => Err(Error::unsupported("this command")),
        }
    }

    async fn send(&self, attempt: &Attempt, observer: &Observer) -> Result<Landed> {
        let sent = attempt.intent.body::<Write>()?.send(self, observer).await;
        self.cache.counted.forget().await;
        sent
    }

    async fn look_up(&self, attempt: &Attempt, observer: &Observer) -> Result<Verdict> {
        attempt.intent.body::<Write>()?.look_up(self, observer).await
    }

    async fn log(&self, branch: Option<&str>, paging: &Paging, observer: &Observer) -> Result<Page<Version>> {
        let start = match &paging.cursor {
            Some(version) => version.clone(),
            None => self.find(branch, &self.all_branches(false, observer).await?, observer).await?.id,
        };
        Ok(self.walk(&start, |_| false, paging.limit.clamp(1, LOG_PAGE), observer).await?.map(Version::from))
    }

    async fn show(&self, version: Option<&str>, observer: &Observer) -> Result<VersionContent> {
        let shown = self.find(version, &self.all_branches(false, observer).await?, observer).await?;
        let version = Version::from(self.version(&shown.id, None, observer).await?);
        let parent = match version.parents.first() {
            Some(parent) => Some(self.content(parent, observer).await?.masked),
            None => None,
        };
        Ok(VersionContent {
            version,
            config: Some(shown.masked.bytes()),
            changes: shown.masked.changes_from(parent.as_ref()),
        })
    }

    async fn diff(&self, from: &str, to: Option<&str>, observer: &Observer) -> Result<Vec<Change>> {
        let branches = self.all_branches(false, observer).await?;
        let (before, after) =
            try_join!(self.find(Some(from), &branches, observer), self.find(to, &branches, observer))?;
        Ok(after.masked.changes_from(Some(&before.masked)))
    }

    async fn branches(&self, _paging: &Paging, observer: &Observer) -> Result<Page<Branch>> {
        let read::Branches { all, main_id } = self.all_branches(false, observer).await?;
        Ok(Page { items: all, next: None }.map(|branch| {
            let auto_rebase =
                branch.auto_rebase.filter(|on| *on).map(|on| ("auto_rebase".into(), on.to_string()));
            let protection = branch.protection_status.map(|status| ("protection".into(), status));
            Branch {
                default: main_id.as_ref() == Some(&branch.id),
                name: branch.name,
                time: branch.last_committed_at,
                description: branch.description,
                metadata: auto_rebase.into_iter().chain(protection).collect(),
                archived: branch.is_archived,
                published: true,
                ..Branch::default()
            }
        }))
    }

    async fn standing(&self, branch: &str, against: Option<&str>, observer: &Observer) -> Result<Standing> {
        self.compare(branch, against, observer).await
    }

    async fn agents(&self, paging: &Paging, observer: &Observer) -> Result<Page<Agent>> {
        let request = Request::get(&AGENTS).query(&json!({"page_size": MAX_PAGE, "cursor": paging.cursor}));
        let wire::Agents { agents, next_cursor, has_more } = self.call(&request, observer).await?;
        let page = Page { items: agents, next: next_cursor.filter(|_| has_more) };
        Ok(page.map(|agent| Agent { key: agent.agent_id.clone(), id: agent.agent_id, name: agent.name }))
    }

    fn with_agent(&self, key: &str) -> Result<Arc<dyn Backend>> {
        Ok(Arc::new(Self { agent: key.into(), cache: Arc::default(), ..self.clone() }))
    }

    async fn deployments(&self, paging: &Paging, observer: &Observer) -> Result<Page<Deployment>> {
        self.list_deployments(paging.cursor.as_deref(), observer).await
    }
}
