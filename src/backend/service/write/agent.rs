//! Creating and deleting an agent.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::{Expectation, Expected, Sent, Writer, applied, with_field};
use crate::backend::http::{Method, Request, Response};
use crate::backend::service::api::{Api, unless};
use crate::backend::{Error, Intent, Landed, Result, Verdict};
use crate::model::{Paging, short};
use crate::wire::{self, Config, code};

#[derive(Serialize, Deserialize)]
pub struct NewAgent {
    name: String,
    config_hash: String,
}

#[derive(Serialize, Deserialize)]
pub struct NoAgent {
    name: String,
    id: String,
    /// The number of the newest event in its timeline.
    last_event: i64,
}

async fn agent(api: &Api, name: &str) -> Result<wire::Agent> {
    api.read(Request::get(&["v1", "agents", name])).await
}

async fn last_event(api: &Api, name: &str) -> Result<i64> {
    let page =
        api.page::<wire::Event>(Request::get(&["v1", "agents", name, "timeline"]), &Paging::first(1)).await?;
    Ok(page.items.first().map_or(0, |event| event.number))
}

impl Writer {
    pub(super) async fn create_agent(
        self,
        name: String,
        config: Config,
        message: Option<String>,
    ) -> Result<Intent> {
        // Otherwise a look-up could take the existing agent for the new one.
        if unless(code::AGENT_NOT_FOUND, agent(&self.api, &name).await)?.is_some() {
            return Err(Error::refused(
                code::ALREADY_EXISTS,
                format!("the agent {name} exists; choose another name"),
            ));
        }
        let expected = Expected::Agent(NewAgent { name: name.clone(), config_hash: config.hash() });
        let summary = format!("create the agent {name}");
        let body = wire::CreateAgent { transaction_id: Some(self.id), name, config, message };
        self.finish(summary, Request::new(Method::Post, &["v1", "agents"]).json(&body)?, expected).await
    }

    pub(super) async fn delete_agent(self, name: String) -> Result<Intent> {
        let (wire::Agent { id, .. }, last_event) =
            tokio::try_join!(agent(&self.api, &name), last_event(&self.api, &name))?;
        let query = wire::PlainWrite { transaction_id: Some(self.id) };
        let request = Request::new(Method::Delete, &["v1", "agents", &name]).query(&query);
        self.finish(
            format!("delete the agent {name}"),
            request,
            Expected::NoAgent(NoAgent { name, id, last_event }),
        )
        .await
    }
}

fn created(agent: wire::Agent) -> Landed {
    let summary =
        format!("Created the agent {}, with {} on main", agent.name, short(&agent.first_version_id));
    with_field(Landed { version: Some(agent.first_version_id), ..applied(summary) }, "id", agent.id)
}

#[async_trait]
impl Expectation for NewAgent {
    async fn report(&self, sent: &Sent, answer: &Response) -> Result<Landed> {
        sent.decode(answer).map(created)
    }

    async fn find(&self, sent: &Sent) -> Result<Verdict> {
        let name = &self.name;
        let Some(agent) = unless(code::AGENT_NOT_FOUND, agent(&sent.api, name).await)? else {
            return Ok(Verdict::NotYet(format!("there is no agent {name}")));
        };
        let request = Request::get(&["v1", "agents", name, "versions", &agent.first_version_id]);
        let first = sent.api.read::<wire::Snapshot>(request).await?.version;
        Ok(if agent.created_by == sent.user && first.config_hash == self.config_hash {
            Verdict::Landed(created(agent))
        } else {
            Verdict::Overtaken(format!(
                "{} created another agent {name}; choose another name",
                agent.created_by
            ))
        })
    }
}

impl NoAgent {
    fn landed(&self) -> Landed {
        applied(format!("Deleted the agent {}", self.name))
    }
}

#[async_trait]
impl Expectation for NoAgent {
    async fn report(&self, sent: &Sent, answer: &Response) -> Result<Landed> {
        sent.decode(answer).map(|wire::Deleted { .. }| self.landed())
    }

    /// An agent of the same name with another id is a new one, which a resend must not delete.
    async fn find(&self, sent: &Sent) -> Result<Verdict> {
        Ok(match unless(code::AGENT_NOT_FOUND, agent(&sent.api, &self.name).await)? {
            Some(agent) if agent.id == self.id => {
                match last_event(&sent.api, &self.name).await? == self.last_event {
                    true => Verdict::NotYet(format!("the agent {} is still there", self.name)),
                    false => Verdict::Overtaken(format!(
                        "the agent {} has been worked on since; see its timeline before you delete it again",
                        self.name
                    )),
                }
            }
            _ => Verdict::Landed(self.landed()),
        })
    }
}
