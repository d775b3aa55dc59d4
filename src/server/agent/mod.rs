//! The service's rules: all that can be read from an agent or done to it.

mod approval;
mod blame;
mod branches;
mod deployments;
mod drafts;
mod graph;
mod merges;
mod plan;
mod proposals;
mod reviews;
mod timeline;
mod versions;

use uuid::Uuid;

use self::graph::Graph;
use super::error::{Error, Result, ensure};
use super::page::Window;
use super::store::{Tx, args, json};
use super::{input, now};
use crate::wire::{
    Agent, Caller, CreateAgent, DEFAULT_BRANCH, Deleted, EventKind, Page, Role, VersionKind, code,
};

/// Who is asking, and the transaction that all of the request runs in.
pub struct Call {
    pub tx: Tx,
    pub caller: Caller,
    pub transaction_id: Option<Uuid>,
}

/// A call to one agent.
pub struct Scope<'a> {
    tx: &'a mut Tx,
    caller: &'a Caller,
    transaction_id: Option<Uuid>,
    pub agent: Agent,
    now: i64,
    graph: Graph,
}

/// Random from its first character, since screens show only the first few.
fn new_id() -> String {
    Uuid::new_v4().simple().to_string()
}

impl Call {
    pub async fn agents(&mut self, window: Window) -> Result<Page<Agent>> {
        let select = "SELECT record FROM agents WHERE name > $1 ORDER BY name LIMIT $2";
        let agents = self.tx.records(select, args![window.after_name(), window.rows()]).await?;
        Ok(window.page(agents, |agent: &Agent| agent.name.clone()))
    }

    pub async fn read(&mut self, agent: &str) -> Result<Scope<'_>> {
        self.find("SELECT record FROM agents WHERE name = $1", agent).await
    }

    /// Waits for any other write to the agent, and keeps the next one waiting until this one ends.
    /// So whatever a write checks is still true when it commits.
    pub async fn lock(&mut self, agent: &str) -> Result<Scope<'_>> {
        self.find("UPDATE agents SET record = record WHERE name = $1 RETURNING record", agent).await
    }

    async fn find(&mut self, sql: &'static str, name: &str) -> Result<Scope<'_>> {
        let agent = self.tx.record(sql, args![name]).await?.ok_or_else(|| {
            Error::new(
                code::AGENT_NOT_FOUND,
                format_args!("there is no agent {name}; see tiebreak agent list"),
            )
        })?;
        Ok(self.scope(agent))
    }

    fn scope(&mut self, agent: Agent) -> Scope<'_> {
        let Self { tx, caller, transaction_id } = self;
        Scope { tx, caller, transaction_id: *transaction_id, agent, now: now(), graph: Graph::default() }
    }

    pub async fn create_agent(&mut self, request: CreateAgent) -> Result<Agent> {
        let CreateAgent { name, config, message, .. } = request;
        input::name("an agent", &name)?;
        let message = input::text("message", message)?.unwrap_or_else(|| format!("Create {name}"));
        let config = input::config(config.bytes()).await?;
        let created_by = self.caller.user.clone();
        let agent = Agent { id: new_id(), name, first_version_id: new_id(), created_by, created_at: now() };
        let insert = "INSERT INTO agents VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        let created = self.tx.run(insert, args![&agent.id, &agent.name, &json(&agent)?]).await? == 1;
        ensure!(created, code::ALREADY_EXISTS, "agent {} already exists; choose another name", agent.name);

        let mut scope = self.scope(agent);
        let mut version = scope.new_version(VersionKind::Create, DEFAULT_BRANCH, message, &config);
        version.id.clone_from(&scope.agent.first_version_id);
        let root = scope.insert_version(version, &config, [0, 0]).await?;
        let mut main = scope.new_branch(DEFAULT_BRANCH.into(), &root.version.id);
        main.published = true;
        scope.set_tip(&mut main, &root).await?;
        scope.log(scope.version_event(EventKind::Created, &root.version)).await?;
        scope.first_deployment().await?;
        Ok(scope.agent)
    }
}

impl Scope<'_> {
    /// Deleting an agent and creating it again must be no way around its approval rule.
    pub async fn delete(&mut self) -> Result<Deleted> {
        let own = self.caller.user == self.agent.created_by && !self.any_branch_needs_approval().await?;
        ensure!(
            own || self.caller.role == Role::Admin,
            code::FORBIDDEN,
            "only an admin can delete {}, or its creator while no branch needs approval",
            self.agent.name
        );
        self.tx.run("DELETE FROM agents WHERE id = $1", args![&self.agent.id]).await?;
        Ok(Deleted { deleted: self.agent.id.clone() })
    }
}
