//! The plan of everything that merges three configurations: merge, rebase, reconcile, publish,
//! revert, and proposing one of them.

use std::sync::Arc;

use async_trait::async_trait;
use bstr::ByteSlice;
use bytes::Bytes;
use serde_json::Value;
use uuid::Uuid;

use super::{apply_role, approvals};
use crate::backend::service::api::Api;
use crate::backend::service::write::{Decided, Writer};
use crate::backend::service::{Service, read};
use crate::backend::{Error, Intent, Observer, Origins, Plan, Result, blocking, unobserved};
use crate::merge;
use crate::model::{
    Abilities, Bound, Choices, ConflictedFile, Document, MergeStyle, Operation, Preview, Problem, Reason,
    Sides, Spot, Status, Version, short,
};
use crate::wire::{self, Action, CONFIG_PATH, code};

#[derive(Clone)]
pub enum Purpose {
    Execute,
    Propose,
    Update { id: String, revision: u32 },
}

#[derive(Clone)]
pub struct Merging {
    service: Service,
    preview: Arc<Preview>,
    answer: Arc<wire::Preview>,
    document: Arc<Document>,
    purpose: Purpose,
    reason: Option<String>,
}

/// Merges the three sides here, as the server did, since a screen needs the text around each conflict.
pub async fn document_of(answer: &wire::Preview) -> Result<Arc<Document>> {
    let configs = answer.configs.clone();
    let document = blocking(move || {
        configs.document().map_err(|error| {
            Error::refused("bad_answer", format!("the server sent an invalid configuration: {error}"))
        })
    })
    .await?;
    if !document
        .conflicts
        .iter()
        .map(|conflict| &conflict.id)
        .eq(answer.conflicts.iter().map(|conflict| &conflict.id))
    {
        let message = "the server finds other conflicts than this client does; use the same release of tiebreak for both";
        return Err(Error::refused(code::RESULT_MISMATCH, message));
    }
    Ok(Arc::new(document))
}

pub fn conflicted_files(document: &Arc<Document>) -> Vec<ConflictedFile> {
    let file = ConflictedFile { path: CONFIG_PATH.into(), step: None, document: document.clone() };
    Vec::from_iter((!document.conflicts.is_empty()).then_some(file))
}

pub fn sides_of(answer: &wire::Preview) -> Sides {
    let (ours, theirs) = match &answer.action {
        Action::Merge { source, target, .. } | Action::Rebase { source, target } => (target, source.clone()),
        Action::Reconcile { branch } | Action::Publish { branch } => (branch, "draft".into()),
        Action::Revert { branch, mode: wire::RevertMode::To, version } => (branch, short(version).into()),
        Action::Revert { branch, version, .. } => (branch, format!("before {}", short(version))),
    };
    Sides { base: short(&answer.base_version_id).into(), ours: ours.clone(), theirs }
}

impl Merging {
    pub async fn new(
        api: &Api,
        operation: Operation,
        answer: wire::Preview,
        purpose: Purpose,
    ) -> Result<Self> {
        let document = document_of(&answer).await?;
        let ours = Some(&answer.configs.ours);
        let (reason, unmet) = rules_of(&answer, &purpose);
        let mut preview = Preview {
            changes: match merge::resolve(&document, &Default::default()) {
                Some(result) => read::changes(ours, result),
                None => vec![read::change(Status::Conflicted, ours, None)],
            },
            files: conflicted_files(&document),
            effects: if answer.no_change.is_some() { Vec::new() } else { effects_of(&answer, &purpose) },
            message: answer.message.clone(),
            no_change: answer.no_change.clone(),
            abilities: Abilities { edit: true, remote: true, ..Abilities::default() },
            reason,
            ..Preview::new(operation, answer.preview_hash.clone(), answer.bound.clone(), sides_of(&answer))
        };
        apply_role(api, &mut preview, unmet).await?;
        let (preview, answer) = (Arc::new(preview), Arc::new(answer));
        Ok(Self { service: api.service.clone(), preview, answer, document, purpose, reason: None })
    }

    pub async fn update(api: &Api, operation: &Operation, id: &str) -> Result<Arc<dyn Plan>> {
        // In this order, so that an update in between makes this one stale instead of being lost.
        let (proposal, content) = read::proposal(api, id).await?;
        let answer = api.get(&["proposals", id, "update"]).await?;
        super::check(operation, &answer)?;
        let purpose = Purpose::Update { id: id.into(), revision: proposal.revision };
        let mut plan = Self::new(api, operation.clone(), answer, purpose).await?;
        let preview = Arc::make_mut(&mut plan.preview);
        preview.message = Some(proposal.message);
        preview.proposal = Some(Arc::new(content));
        Ok(Arc::new(plan))
    }

    fn api(&self) -> Api {
        self.service.api(&unobserved())
    }

    fn result(&self, choices: &Choices) -> Result<Bytes> {
        let edit = choices.edits.get(&CONFIG_PATH.into()).map(|text| text.0.clone());
        let result =
            edit.or_else(|| merge::resolve(&self.document, &choices.decisions)).ok_or_else(|| {
                Error::refused(code::UNRESOLVED_CONFLICTS, "a conflict is undecided; decide it")
            })?;
        merge::check_config(&result).map_err(invalid_result)?;
        Ok(result)
    }

    /// The names in `bound` that are tips, with their branches: ours, then theirs.
    fn tips(&self) -> Vec<(&'static str, &str)> {
        match &self.answer.action {
            Action::Merge { source, target, .. } | Action::Rebase { source, target } => {
                vec![("target_tip", target), ("source_tip", source)]
            }
            action => vec![("tip_version_id", action.written_branch())],
        }
    }
}

/// Whether `text` is the value at `field`, or part of the string there.
fn holds(config: &wire::Config, field: &str, text: &[u8]) -> bool {
    let config: Value = serde_json::from_str(config.text()).unwrap_or_default();
    config.pointer(field).is_some_and(|value| {
        value.as_str().is_some_and(|string| string.as_bytes().contains_str(text))
            || serde_json::from_slice::<Value>(text).is_ok_and(|side| side == *value)
    })
}

fn invalid_result(cause: impl std::fmt::Display) -> Error {
    Error::refused(
        code::INVALID_CONFIG,
        format!("the result is no valid configuration ({cause}); fix the typed text"),
    )
}

/// Whether it takes a reason, and the approvals that it lacks.
fn rules_of(answer: &wire::Preview, purpose: &Purpose) -> (Reason, Option<String>) {
    let rule = format!("{} needs {}", answer.action.written_branch(), approvals(answer.approvals_required));
    match (&answer.action, &answer.restores) {
        _ if !matches!(purpose, Purpose::Execute) => (Reason::NotTaken, None),
        (Action::Reconcile { .. } | Action::Revert { .. }, _) => (Reason::NotTaken, None),
        _ if answer.approvals_required == 0 => (Reason::Optional, None),
        (_, Some(version)) => {
            let rule = format!("{rule}, but this restores {}, which takes only a reason", short(version));
            (Reason::Needed(rule), None)
        }
        _ => (Reason::Optional, Some(format!("{rule}; use tiebreak proposal create"))),
    }
}

fn effects_of(answer: &wire::Preview, purpose: &Purpose) -> Vec<String> {
    let branch = answer.action.written_branch();
    let stays = format!("{branch} does not move until");
    match (purpose, &answer.action) {
        (Purpose::Propose, _) => vec![
            format!("Opens a proposal for {branch}, which needs {}", approvals(answer.approvals_required)),
            format!("{stays} the proposal is merged"),
        ],
        (Purpose::Update { id, .. }, _) => {
            vec![
                format!("Replaces the result of proposal {id}"),
                "A new result voids the reviews so far".into(),
            ]
        }
        (_, Action::Merge { source, style: MergeStyle::Squash, .. }) => {
            vec![format!("Adds the changes of {source} to {branch} as one version")]
        }
        (_, Action::Merge { source, .. }) => vec![format!("Merges {source} into {branch}")],
        (_, Action::Rebase { target, .. }) => {
            vec![format!("Makes one version on {branch}, based on {target}")]
        }
        (_, Action::Reconcile { .. }) => {
            vec![
                format!("Your draft becomes this result, based on the tip of {branch}"),
                format!("{stays} you publish"),
            ]
        }
        (_, Action::Publish { .. }) => vec![format!("Your draft becomes the next version of {branch}")],
        (_, Action::Revert { .. }) => {
            let draft = match answer.bound.get("draft_hash") {
                Some(hash) => {
                    format!("This result replaces your draft {}, of which a copy is kept", short(hash))
                }
                None => "This result becomes your draft".into(),
            };
            vec![draft, format!("{stays} you publish")]
        }
    }
}

#[async_trait]
impl Plan for Merging {
    fn preview(&self) -> &Arc<Preview> {
        &self.preview
    }

    async fn bound_now(&self) -> Result<Bound> {
        let action = &self.answer.action;
        match (&self.purpose, action) {
            // The draft in it may be another user's, which only this route knows.
            (Purpose::Update { id, .. }, Action::Publish { .. }) => {
                Ok(self.api().get::<wire::Preview>(&["proposals", id, "update"]).await?.bound)
            }
            _ => Ok(action.bound(&self.api().state(&action.state_query()).await?)),
        }
    }

    fn with_reason(&self, reason: &str) -> Result<Arc<dyn Plan>> {
        if self.preview.reason == Reason::NotTaken {
            return Err(Error::unsupported("--reason"));
        }
        Ok(Arc::new(Self { reason: Some(reason.into()), ..self.clone() }))
    }

    async fn prepare(
        &self,
        id: Uuid,
        choices: &Choices,
        message: Option<&str>,
        observer: &Observer,
    ) -> Result<Intent> {
        let result = self.result(choices)?;
        let decided = Decided {
            preview: &self.answer,
            resolution: wire::Resolution::new(choices, &result).map_err(invalid_result)?,
            config_hash: wire::config_hash(&result),
            message: message.map(String::from),
            reason: self.reason.clone(),
        };
        let writer = Writer { api: self.service.api(observer), id };
        match &self.purpose {
            Purpose::Execute => writer.execute(decided).await,
            Purpose::Propose => writer.propose(decided).await,
            Purpose::Update { id, revision } => writer.update_proposal(id, *revision, decided).await,
        }
    }

    async fn objections(&self, choices: &Choices) -> Result<Vec<Problem>> {
        let was_edited = self.preview.proposal.as_ref().is_some_and(|it| !it.choices.edits.is_empty());
        let message = "the proposal has an edit that this result lacks; make it again, or accept losing it";
        let problem = Problem { path: CONFIG_PATH.into(), line: 0, message: message.into() };
        Ok(Vec::from_iter((was_edited && choices.edits.is_empty()).then_some(problem)))
    }

    async fn origins(&self, _file: usize, conflict: usize) -> Result<Origins> {
        let Some(conflict) = self.document.conflicts.get(conflict) else { return Ok(Origins::default()) };
        let (api, spot) = (self.api(), Spot { field: conflict.field.clone(), ..Spot::default() });
        let tips = self.tips().into_iter().filter_map(|(name, _)| self.answer.bound.get(name));
        let (configs, field) = (&self.answer.configs, spot.field.as_deref().unwrap_or_default());
        let sides = [(&configs.ours, &conflict.ours), (&configs.theirs, &conflict.theirs)];
        let mut found = Vec::new();
        for (tip, (config, text)) in tips.zip(sides) {
            // A side that lacks the field, or has another item at that index, has no version to name.
            let is_there = text.as_ref().is_some_and(|text| holds(config, field, text));
            let blame = if is_there { read::blame(&api, tip, &spot).await.ok() } else { None };
            found.push(blame.filter(|blame| blame.exact).map(|blame| blame.version));
        }
        let mut found = found.into_iter();
        Ok(Origins { ours: found.next().flatten(), theirs: found.next().flatten() })
    }

    async fn arrivals(&self, earlier: &Bound) -> Result<Vec<(String, Version)>> {
        let mut arrivals = Vec::new();
        for (name, branch) in self.tips() {
            if let Some(tip) = earlier.get(name).filter(|tip| self.answer.bound.get(name) != Some(tip)) {
                let versions = self.api().versions_since(branch, tip).await?;
                arrivals.extend(versions.into_iter().map(|version| (name.to_string(), version.into())));
            }
        }
        Ok(arrivals)
    }
}
