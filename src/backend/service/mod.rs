//! The client of the review service, `tiebreak serve`.

mod api;
mod memory;
mod plan;
mod read;
mod write;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::OnceCell;
use uuid::Uuid;

use self::api::{Api, Identity, branch_or_default};
pub use self::memory::Memory;
use super::http::{Endpoint, Http};
use super::{Attempt, Backend, Capabilities, Intent, Landed, Location, Observer, Plan, Result, Verdict};
use crate::model::{
    Agent, Blame, Branch, Change, Command, Deployment, Draft, DraftContent, Event, Operation, Page, Paging,
    Proposal, ProposalContent, Spot, Standing, Version, VersionContent,
};

#[derive(Clone)]
pub struct Service {
    http: Http,
    /// Absent until one is chosen, which listing, creating and deleting agents do not need.
    agent: Option<String>,
    memory: Memory,
    identity: Arc<OnceCell<Identity>>,
    agent_id: Arc<OnceCell<String>>,
}

impl Service {
    /// Makes no request. What this client has shown its user is remembered under `state_dir`.
    pub fn new(endpoint: Endpoint, agent: Option<String>, state_dir: PathBuf) -> Self {
        let (http, memory) = (Http::new(endpoint, api::explain), Memory::at(state_dir));
        Self { http, agent, memory, identity: Arc::default(), agent_id: Arc::default() }
    }

    fn api(&self, observer: &Observer) -> Api {
        Api { service: self.clone(), observer: observer.clone() }
    }
}

#[async_trait]
impl Backend for Service {
    fn location(&self) -> Location {
        Location::Service { url: self.http.endpoint().url(), agent: self.agent.clone() }
    }

    fn capabilities(&self) -> Capabilities {
        if self.agent.is_none() {
            return Capabilities { agents: true, ..Capabilities::default() };
        }
        Capabilities {
            merge: true,
            rebase: true,
            drafts: true,
            edit_drafts: true,
            revert_to: true,
            revert_commit: true,
            history: true,
            blame: true,
            branches: true,
            edit_branches: true,
            agents: true,
            deployments: true,
            proposals: true,
        }
    }

    async fn plan(&self, operation: &Operation, observer: &Observer) -> Result<Arc<dyn Plan>> {
        let api = self.api(observer);
        let plan = Box::pin(plan::plan(&api, operation));
        match operation {
            Operation::Deploy { .. } => api.remembering(plan).await,
            _ => api.introducing(plan).await,
        }
    }

    async fn prepare(&self, id: Uuid, command: &Command, observer: &Observer) -> Result<Intent> {
        write::prepare(self.api(observer), id, command).await
    }

    async fn send(&self, attempt: &Attempt, observer: &Observer) -> Result<Landed> {
        write::send(self.api(observer), attempt).await
    }

    async fn look_up(&self, attempt: &Attempt, observer: &Observer) -> Result<Verdict> {
        write::look_up(self.api(observer), attempt).await
    }

    async fn log(&self, branch: Option<&str>, paging: &Paging, observer: &Observer) -> Result<Page<Version>> {
        Ok(self.api(observer).log(branch_or_default(branch), paging.clone()).await?.map(Version::from))
    }

    async fn timeline(
        &self,
        branch: Option<&str>,
        paging: &Paging,
        observer: &Observer,
    ) -> Result<Page<Event>> {
        read::timeline(&self.api(observer), branch, paging).await
    }

    async fn show(&self, version: Option<&str>, observer: &Observer) -> Result<VersionContent> {
        read::show(&self.api(observer), branch_or_default(version)).await
    }

    async fn note_shown(&self, asked: Option<&str>, version: &str, observer: &Observer) -> Result<()> {
        read::note_shown(&self.api(observer), branch_or_default(asked), version).await
    }

    async fn diff(&self, from: &str, to: Option<&str>, observer: &Observer) -> Result<Vec<Change>> {
        let api = self.api(observer);
        let (from, to) = tokio::try_join!(api.snapshot(from), api.snapshot(branch_or_default(to)))?;
        Ok(read::changes(Some(&from.config), to.config.bytes()))
    }

    async fn blame(&self, version: Option<&str>, spot: &Spot, observer: &Observer) -> Result<Blame> {
        read::blame(&self.api(observer), branch_or_default(version), spot).await
    }

    async fn draft(&self, branch: Option<&str>, observer: &Observer) -> Result<DraftContent> {
        read::draft(&self.api(observer), branch_or_default(branch)).await
    }

    async fn drafts(&self, observer: &Observer) -> Result<Vec<Draft>> {
        Ok(self.api(observer).all(&["drafts"]).await?.into_iter().map(read::draft_of).collect())
    }

    async fn branches(&self, paging: &Paging, observer: &Observer) -> Result<Page<Branch>> {
        let api = self.api(observer);
        Ok(api.page(api.route(&["branches"])?, paging).await?.map(read::branch_of))
    }

    async fn standings(
        &self,
        against: &str,
        paging: &Paging,
        observer: &Observer,
    ) -> Result<Page<(Branch, Standing)>> {
        read::standings(&self.api(observer), against, paging).await
    }

    async fn standing(&self, branch: &str, against: Option<&str>, observer: &Observer) -> Result<Standing> {
        read::standing(&self.api(observer), branch, branch_or_default(against)).await
    }

    async fn agents(&self, paging: &Paging, observer: &Observer) -> Result<Page<Agent>> {
        read::agents(&self.api(observer), paging).await
    }

    fn with_agent(&self, key: &str) -> Result<Arc<dyn Backend>> {
        Ok(Arc::new(Self { agent: Some(key.into()), agent_id: Arc::default(), ..self.clone() }))
    }

    async fn deployments(&self, paging: &Paging, observer: &Observer) -> Result<Page<Deployment>> {
        let api = self.api(observer);
        Ok(api.page(api.route(&["deployments"])?, paging).await?.map(read::deployment_of))
    }

    async fn proposals(
        &self,
        open_only: bool,
        paging: &Paging,
        observer: &Observer,
    ) -> Result<Page<Proposal>> {
        read::proposals(&self.api(observer), open_only, paging).await
    }

    async fn proposal(&self, id: &str, observer: &Observer) -> Result<ProposalContent> {
        Ok(read::proposal(&self.api(observer), id).await?.1)
    }
}
