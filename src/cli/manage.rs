//! `tiebreak agent` and `tiebreak branch`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;

use super::answer::{Answer, Failure, progress};
use super::args::Message;
use super::draft::read_config;
use super::write;
use crate::backend::gather;
use crate::model::{Branch, BranchUpdate, Command, Count, Standing, short};
use crate::review::Session;

#[derive(Debug, Subcommand)]
pub enum AgentCommand {
    /// Create an agent, whose branch main has this configuration and all the traffic
    Create {
        name: String,
        /// A JSON file; - is standard input
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
        #[command(flatten)]
        message: Message,
    },
    /// List the agents
    List,
    /// Delete an agent with all of its history
    Delete { name: String },
}

#[derive(Debug, Subcommand)]
pub enum BranchCommand {
    /// Create a branch
    Create {
        name: String,
        /// The branch or version to start at [default: main]
        #[arg(long, value_name = "BRANCH")]
        from: Option<String>,
        /// What it is for
        #[arg(long, value_name = "TEXT")]
        description: Option<String>,
    },
    /// List the branches
    List {
        /// Add how far each is ahead of and behind this one, and its conflicts with it
        #[arg(long, value_name = "BRANCH")]
        against: Option<String>,
    },
    /// Change a branch's settings; what is not named stays
    Update {
        name: String,
        #[command(flatten)]
        update: Changes,
    },
}

#[derive(Debug, Args)]
#[group(required = true, multiple = true)]
pub struct Changes {
    /// How many approvals a change to it needs; admins only
    #[arg(long, value_name = "N")]
    approvals: Option<u32>,
    /// Stop it from taking changes and traffic
    #[arg(long)]
    archive: bool,
    /// Bring it back from the archive
    #[arg(long, conflicts_with = "archive")]
    unarchive: bool,
    /// What it is for
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Set a key of its metadata
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    set: Vec<(String, String)>,
    /// Remove a key from its metadata
    #[arg(long, value_name = "KEY")]
    unset: Vec<String>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("write it as KEY=VALUE")
}

impl From<Changes> for BranchUpdate {
    fn from(Changes { approvals, archive, unarchive, description, set, unset }: Changes) -> Self {
        let set = set.into_iter().map(|(key, value)| (key, Some(value)));
        let metadata = unset.into_iter().map(|key| (key, None)).chain(set).collect();
        Self { description, metadata, archived: (archive || unarchive).then_some(archive), approvals }
    }
}

pub async fn agent(session: &Session, command: AgentCommand) -> Result<Answer, Failure> {
    match command {
        AgentCommand::Create { name, config, message: Message { message } } => {
            write(session, Command::CreateAgent { name, config: read_config(&config)?, message }).await
        }
        AgentCommand::Delete { name } => write(session, Command::DeleteAgent { name }).await,
        AgentCommand::List => {
            let (backend, observer) = (&session.backend, &progress());
            let agents =
                gather(usize::MAX, |paging| async move { backend.agents(&paging, observer).await }).await?;
            let lines = agents.iter().map(|agent| match &agent.key {
                key if *key == agent.name => key.clone(),
                key => format!("{key}  {}", agent.name),
            });
            Ok(Answer::new(&json!({"agents": agents}), lines.collect()))
        }
    }
}

pub async fn branch(session: &Session, command: BranchCommand) -> Result<Answer, Failure> {
    match command {
        BranchCommand::Create { name, from, description } => {
            write(session, Command::CreateBranch { name, from, description }).await
        }
        BranchCommand::Update { name, update } => {
            write(session, Command::UpdateBranch { name, update: update.into() }).await
        }
        BranchCommand::List { against } => list_branches(session, against.as_deref()).await,
    }
}

async fn list_branches(session: &Session, against: Option<&str>) -> Result<Answer, Failure> {
    let (backend, observer) = (&session.backend, &progress());
    let branches = gather(usize::MAX, |paging| async move {
        match against {
            Some(against) => backend
                .standings(against, &paging, observer)
                .await
                .map(|page| page.map(|(branch, it)| (branch, Some(it)))),
            None => backend.branches(&paging, observer).await.map(|page| page.map(|branch| (branch, None))),
        }
    })
    .await?;
    let width = branches.iter().map(|(branch, _)| branch.name.chars().count()).max().unwrap_or_default();
    let (mut rows, mut lines) = (Vec::new(), Vec::new());
    for (branch, standing) in branches {
        let mut row = json!(branch);
        row["standing"] = json!(standing);
        rows.push(row);
        lines.push(format!("{:width$}  {}", branch.name, about(&branch, standing)));
    }
    Ok(Answer::new(&json!({"branches": rows}), lines))
}

fn about(branch: &Branch, standing: Option<Standing>) -> String {
    let mut words = Vec::from_iter(branch.tip.as_deref().map(|tip| short(tip).to_string()));
    words.extend(standing.map(|Standing { ahead, behind, conflicts }| {
        format!("{ahead} ahead, {behind} behind, {}", Count(conflicts, "conflict"))
    }));
    words.extend(branch.archived.then(|| "archived".into()));
    words.extend(
        (branch.approvals > 0).then(|| format!("needs {}", Count(branch.approvals as usize, "approval"))),
    );
    words.extend(branch.description.lines().next().map(String::from));
    words.join("  ")
}
