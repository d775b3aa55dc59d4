//! Creating a branch, and overwriting its settings.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Expectation, Expected, Sent, Writer, applied, outcome_of, read_back};
use crate::backend::http::{Method, Response};
use crate::backend::service::api::{branch_or_default, unless};
use crate::backend::service::memory::Seen;
use crate::backend::{Error, Intent, Landed, Outcome, Result, Verdict};
use crate::model::{BranchUpdate, short};
use crate::wire::{self, code};

#[derive(Serialize, Deserialize)]
pub struct NewBranch {
    name: String,
    start: String,
    /// The base of the user's file on the branch that this one starts from.
    file_base: Option<String>,
}

/// Settings by name, such as `approvals` or `metadata.owner`. A key that is not set is null.
type Settings = BTreeMap<String, Value>;

#[derive(Serialize, Deserialize)]
pub struct NewSettings {
    name: String,
    /// Both have only what the write sets.
    before: Settings,
    after: Settings,
}

impl Writer {
    pub(super) async fn create_branch(
        self,
        name: String,
        from: Option<String>,
        description: Option<String>,
    ) -> Result<Intent> {
        let from = branch_or_default(from.as_deref());
        let (existing, start) =
            tokio::join!(self.api.branch(&name), self.api.remembering(self.api.snapshot(from)));
        // Otherwise a look-up could take the existing branch for the new one.
        if unless(code::BRANCH_NOT_FOUND, existing)?.is_some() {
            return Err(Error::refused(
                code::ALREADY_EXISTS,
                format!("the branch {name} exists; choose another name"),
            ));
        }
        let start = start?.version.id;
        let file_base = self.api.base_of_file(from, &start).await?;
        let request = self.api.request(Method::Post, &["branches"])?.json(&wire::CreateBranch {
            transaction_id: Some(self.id),
            name: name.clone(),
            from: Some(start.clone()),
            description,
        })?;
        self.finish(
            format!("create the branch {name}"),
            request,
            Expected::Branch(NewBranch { name, start, file_base }),
        )
        .await
    }

    pub(super) async fn update_branch(self, name: String, update: BranchUpdate) -> Result<Intent> {
        let BranchUpdate { description, metadata, archived, approvals } = update;
        let mut after = settings(json!(description), json!(archived), json!(approvals));
        after.retain(|_, value| !value.is_null());
        after.extend(metadata.iter().map(|(key, value)| (metadata_name(key), json!(value))));
        let before = pick(&self.api.branch(&name).await?, &after);
        let body =
            wire::UpdateBranch { transaction_id: Some(self.id), description, metadata, archived, approvals };
        let request = self.api.request(Method::Patch, &["branches", &name])?.json(&body)?;
        let summary = format!("set {} on the branch {name}", spell(&after));
        self.finish(summary, request, Expected::BranchSettings(NewSettings { name, before, after })).await
    }
}

fn settings(description: Value, archived: Value, approvals: Value) -> Settings {
    Settings::from([
        ("description".into(), description),
        ("archived".into(), archived),
        ("approvals".into(), approvals),
    ])
}

fn metadata_name(key: &str) -> String {
    format!("metadata.{key}")
}

/// The branch's values for the settings that `like` has.
fn pick(branch: &wire::Branch, like: &Settings) -> Settings {
    let mut all = settings(json!(branch.description), json!(branch.archived), json!(branch.approvals));
    all.extend(branch.metadata.iter().map(|(key, value)| (metadata_name(key), json!(value))));
    like.keys().map(|name| (name.clone(), all.remove(name).unwrap_or_default())).collect()
}

fn spell(settings: &Settings) -> String {
    settings.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(", ")
}

impl NewBranch {
    async fn landed(&self, sent: &Sent) -> Landed {
        let summary = format!("Created the branch {} at {}", self.name, short(&self.start));
        let mut landed = Landed { version: Some(self.start.clone()), ..applied(summary) };
        if let Some(base) = &self.file_base
            && let Err(error) = sent.api.remember(Seen::Version, &self.name, base).await
        {
            landed.notes.push(format!("{error}; pass --base {} when you save a draft on it", short(base)));
        }
        landed
    }
}

#[async_trait]
impl Expectation for NewBranch {
    async fn report(&self, sent: &Sent, answer: &Response) -> Result<Landed> {
        sent.decode::<wire::Branch>(answer)?;
        Ok(self.landed(sent).await)
    }

    async fn find(&self, sent: &Sent) -> Result<Verdict> {
        let name = &self.name;
        Ok(match unless(code::BRANCH_NOT_FOUND, sent.api.branch(name).await)? {
            None => Verdict::NotYet(format!("there is no branch {name}")),
            Some(branch) if branch.created_by == sent.user && branch.first_version_id == self.start => {
                Verdict::Landed(self.landed(sent).await)
            }
            Some(branch) => Verdict::Overtaken(format!(
                "{} created another branch {name}; choose another name",
                branch.created_by
            )),
        })
    }
}

impl NewSettings {
    fn landed(&self, outcome: Outcome, previous: &Settings, now: Result<Settings>) -> Landed {
        let landed =
            Landed { outcome, ..applied(format!("The branch {} got {}", self.name, spell(&self.after))) };
        let replaced = (*previous != self.before && *previous != self.after)
            .then(|| format!("It replaced {}, which someone set a moment before", spell(previous)));
        let superseded = now.map(|now| {
            (now != self.after).then(|| format!("Someone's later write won: it now has {}", spell(&now)))
        });
        read_back(landed, replaced, superseded)
    }

    async fn now(&self, sent: &Sent) -> Result<Settings> {
        Ok(pick(&sent.api.branch(&self.name).await?, &self.after))
    }
}

#[async_trait]
impl Expectation for NewSettings {
    async fn report(&self, sent: &Sent, answer: &Response) -> Result<Landed> {
        let wire::BranchUpdated { outcome, previous, .. } = sent.decode(answer)?;
        Ok(self.landed(outcome_of(outcome), &pick(&previous, &self.after), self.now(sent).await))
    }

    async fn find(&self, sent: &Sent) -> Result<Verdict> {
        let now = self.now(sent).await?;
        Ok(if now == self.after {
            let outcome = if now == self.before { Outcome::NoChange } else { Outcome::Applied };
            Verdict::Landed(self.landed(outcome, &self.before, Ok(now)))
        } else if now == self.before {
            Verdict::NotYet(format!("{} still has {}", self.name, spell(&now)))
        } else {
            Verdict::Overtaken(format!("someone else's write won: {} now has {}", self.name, spell(&now)))
        })
    }
}
