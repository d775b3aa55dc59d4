//! The demo's review service, which runs in this process, and the people who have used it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use tokio::sync::Mutex;
use uuid::Uuid;

use super::failed;
use crate::backend::http::{self, Endpoint, Token};
use crate::backend::service::Service;
use crate::backend::unobserved;
use crate::cli::answer::Failure;
use crate::model::{Anchor, BranchUpdate, Choices, Command, Decision, Operation};
use crate::review::{Confirmed, Journal, Session};
use crate::server::{Options, Server, Store};
use crate::wire::Role;

const SCRIPT: &str = include_str!("../../../assets/demo/service.toml");
const AGENT: &str = "support";
const ADMIN: &str = "admin";
pub const YOU: &str = "on-call";
pub const AUTHOR: &str = "writer";
const USERS: [(&str, Role); 4] =
    [(ADMIN, Role::Admin), (YOU, Role::Writer), (AUTHOR, Role::Writer), ("colleague", Role::Writer)];

#[derive(Deserialize)]
struct Script {
    config: String,
    prompt: String,
    steps: Vec<Step>,
    later: Vec<Step>,
}

/// What one user does, in the order of these fields.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Step {
    user: String,
    branch: Option<String>,
    /// Creates the branch, with this description.
    create: Option<String>,
    /// Old text and new text, saved as a draft.
    edits: Vec<(String, String)>,
    run: Option<Operation>,
    message: Option<String>,
    /// By field.
    decisions: BTreeMap<String, Decision>,
    approvals: Option<u32>,
    /// A proposal, a field of it, and the text.
    comment: Option<(String, String, String)>,
}

pub struct Office {
    sessions: BTreeMap<&'static str, Session>,
    later: Mutex<std::vec::IntoIter<Step>>,
    _server: Server,
}

async fn write(session: &Session, command: Command) -> Result<(), Failure> {
    let intent = session.backend.prepare(Uuid::now_v7(), &command, &unobserved()).await?;
    session.write(intent, &unobserved()).await?;
    Ok(())
}

impl Office {
    pub async fn open(dir: &Path) -> Result<Self, Failure> {
        let Script { config, prompt, steps, later } = toml::from_str(SCRIPT).map_err(failed)?;
        let store = Store::open(&dir.join("service.db").to_string_lossy()).await.map_err(failed)?;
        let server = Server::start(store.clone(), Options::default()).await.map_err(failed)?;
        let mut sessions = BTreeMap::new();
        for (user, role) in USERS {
            let token = Token::bearer(&store.create_token(user, role).await.map_err(failed)?);
            let endpoint = Endpoint::new(&server.url(), token, http::Options::default())?;
            let backend = Arc::new(Service::new(endpoint, Some(AGENT.into()), dir.join(user)));
            sessions.insert(user, Session { backend, journal: Journal::at(dir.join(user)) });
        }
        let office = Self { sessions, later: Mutex::new(later.into_iter()), _server: server };
        let config = config.replace("PROMPT", &serde_json::json!(prompt.trim_end()).to_string()).into();
        let message = Some("Start the support agent".into());
        write(&office.session(ADMIN)?, Command::CreateAgent { name: AGENT.into(), config, message }).await?;
        for step in steps {
            office.take(step).await?;
        }
        Ok(office)
    }

    pub fn session(&self, user: &str) -> Result<Session, Failure> {
        self.sessions.get(user).cloned().ok_or_else(|| failed(format_args!("there is no user {user}")))
    }

    /// Moves the target of the review, and says how.
    pub async fn publish_as_colleague(&self) -> Result<String, String> {
        let mut later = self.later.lock().await;
        let step = later.next().ok_or("the colleague has nothing more to publish")?;
        let news = format!("A colleague published \"{}\"", step.message.as_deref().unwrap_or_default());
        self.take(step).await.map(|()| news).map_err(|failure| failure.message().into())
    }

    async fn take(&self, step: Step) -> Result<(), Failure> {
        let (session, observer) = (self.session(&step.user)?, unobserved());
        let name = step.branch.clone().unwrap_or_default();
        if let description @ Some(_) = step.create {
            write(&session, Command::CreateBranch { name: name.clone(), from: None, description }).await?;
        }
        if !step.edits.is_empty() {
            let tip = session.backend.show(Some(&name), &observer).await?;
            let old = String::from_utf8_lossy_owned(tip.config.unwrap_or_default().into());
            let config =
                step.edits.iter().fold(old, |config, (old, new)| config.replacen(old, new, 1)).into();
            write(
                &session,
                Command::SaveDraft {
                    branch: step.branch,
                    config,
                    base: Some(tip.version.id),
                    from_file: false,
                },
            )
            .await?;
        }
        if let Some(operation) = step.run {
            let plan = session.backend.plan(&operation, &observer).await?;
            let decisions = plan.preview().conflicts().filter_map(|(_, conflict)| {
                Some((conflict.id.clone(), step.decisions.get(conflict.field.as_ref()?)?.clone()))
            });
            let choices = Choices { decisions: decisions.collect(), ..Choices::default() };
            let confirmed = Confirmed { choices, message: step.message, ..Confirmed::default() };
            session.submit(&plan, &confirmed, &observer).await?;
        }
        if let approvals @ Some(_) = step.approvals {
            let update = BranchUpdate { approvals, ..BranchUpdate::default() };
            write(&self.session(ADMIN)?, Command::UpdateBranch { name, update }).await?;
        }
        if let Some((proposal, field, text)) = step.comment {
            let anchor = Anchor { field: Some(field), ..Anchor::default() };
            write(&session, Command::Comment { proposal, text, anchor, revision: None }).await?;
        }
        Ok(())
    }
}
