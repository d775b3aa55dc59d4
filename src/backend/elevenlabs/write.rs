//! Every write as the journal keeps it, and the two that change a branch's own settings.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::ElevenLabs;
use super::commit::Commit;
use super::deploy::Deploy;
use super::wire::{Branch, CreatedBranch};
use crate::backend::http::{Method, Request};
use crate::backend::overwrite::read_back;
use crate::backend::{Error, Intent, Landed, Observer, Resend, Result, Verdict};
use crate::model::BranchUpdate;

#[derive(Serialize, Deserialize)]
#[serde(tag = "write", rename_all = "snake_case")]
pub enum Write {
    Commit(Commit),
    Deploy(Deploy),
    CreateBranch { request: Request, name: String, start: String },
    UpdateBranch(Update),
}

/// Both maps have only what the write sets.
#[derive(Serialize, Deserialize)]
pub struct Update {
    request: Request,
    id: String,
    before: Map<String, Value>,
    after: Map<String, Value>,
}

impl ElevenLabs {
    pub(super) async fn prepare_branch(
        &self,
        id: Uuid,
        name: &str,
        from: Option<&str>,
        description: &str,
        observer: &Observer,
    ) -> Result<Intent> {
        let branches = self.all_branches(false, observer).await?;
        // Otherwise a look-up could take the existing branch for the new one.
        if branches.find(Some(name)).is_ok() {
            return Err(Error::refused(
                "branch_exists",
                format!("the branch {name} exists; choose another name"),
            ));
        }
        let start = self.find(from, &branches, observer).await?.id;
        let body = json!({"parent_version_id": start, "name": name, "description": description});
        let write = Write::CreateBranch {
            request: self.request(Method::Post, &["branches"]).json(&body)?,
            name: name.into(),
            start,
        };
        Intent::new(id, format!("create the branch {name}"), Resend::Ask, &write)
    }

    pub(super) async fn prepare_update(
        &self,
        id: Uuid,
        name: &str,
        update: &BranchUpdate,
        observer: &Observer,
    ) -> Result<Intent> {
        if update.approvals.is_some() || !update.metadata.is_empty() {
            let message =
                "an ElevenLabs branch has no approvals or metadata; set its description, or archive it";
            return Err(Error::refused("unsupported", message));
        }
        let branch = self.all_branches(false, observer).await?.find(Some(name))?.clone();
        let mut after = settings(json!(update.description), json!(update.archived));
        after.retain(|_, value| !value.is_null());
        let request = self.request(Method::Patch, &["branches", &branch.id]).json(&after)?;
        let update = Update { request, before: pick(&branch, &after), id: branch.id, after };
        Intent::new(id, format!("update the branch {name}"), Resend::Ask, &Write::UpdateBranch(update))
    }
}

fn settings(description: Value, archived: Value) -> Map<String, Value> {
    Map::from_iter([("description".into(), description), ("is_archived".into(), archived)])
}

fn pick(branch: &Branch, like: &Map<String, Value>) -> Map<String, Value> {
    let mut all = settings(json!(branch.description), json!(branch.is_archived));
    all.retain(|key, _| like.contains_key(key));
    all
}

fn created(name: &str, version: String) -> Landed {
    Landed { version: Some(version), summary: format!("Created the branch {name}"), ..Landed::default() }
}

impl Write {
    pub async fn send(&self, service: &ElevenLabs, observer: &Observer) -> Result<Landed> {
        match self {
            Self::Commit(commit) => commit.send(service, observer).await,
            Self::Deploy(deploy) => deploy.send(service, observer).await,
            Self::CreateBranch { request, name, .. } => {
                Ok(created(name, service.call::<CreatedBranch>(request, observer).await?.created_version_id))
            }
            Self::UpdateBranch(update) => {
                let branch: Branch = service.call(&update.request, observer).await?;
                let now = service.branch(&update.id, observer).await.map(|now| pick(&now, &update.after));
                let superseded = now.map(|now| {
                    (now != update.after)
                        .then(|| format!("Someone's later write won: it now has {}.", json!(now)))
                });
                Ok(read_back(updated(&branch), None, superseded))
            }
        }
    }

    pub async fn look_up(&self, service: &ElevenLabs, observer: &Observer) -> Result<Verdict> {
        match self {
            Self::Commit(commit) => commit.look_up(service, observer).await,
            Self::Deploy(deploy) => deploy.look_up(service, observer).await,
            Self::CreateBranch { name, start, .. } => {
                let branches = service.all_branches(false, observer).await?;
                let Ok(branch) = branches.find(Some(name)) else {
                    return Ok(Verdict::NotYet(format!("there is no branch {name}")));
                };
                let tip = service.tip(&branch.id, observer).await?;
                let versions =
                    service.walk(&tip.id, |id| id == start, super::read::MAX_PAGE, observer).await?;
                let first = versions
                    .items
                    .last()
                    .filter(|first| first.branch_id == branch.id && versions.next.as_ref() == Some(start));
                Ok(match first {
                    Some(first) => Verdict::Landed(created(name, first.id.clone())),
                    None => Verdict::Overtaken(format!(
                        "someone created another branch {name}; choose another name"
                    )),
                })
            }
            Self::UpdateBranch(Update { id, before, after, .. }) => {
                let branch = service.branch(id, observer).await?;
                Ok(match pick(&branch, after) {
                    now if now == *after => Verdict::Landed(updated(&branch)),
                    now if now == *before => {
                        Verdict::NotYet(format!("{} still has {}", branch.name, json!(now)))
                    }
                    now => Verdict::Overtaken(format!(
                        "someone else's write won: {} now has {}",
                        branch.name,
                        json!(now)
                    )),
                })
            }
        }
    }
}

fn updated(branch: &Branch) -> Landed {
    Landed { summary: format!("Updated the branch {}", branch.name), ..Landed::default() }
}
