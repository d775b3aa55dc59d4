//! Previews: the three sides of each action, their merge, and the result that decisions give.

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::Scope;
use crate::merge::{resolve, same_config};
use crate::model::{Decision, Document, Hasher, MergeStyle, match_decisions, short};
use crate::server::error::{Error, Result, ensure};
use crate::server::store::json;
use crate::server::{compute, input};
use crate::wire::{
    Action, Config, Configs, Conflict, DraftContent, Preview, Resolution, RevertMode, State, StateQuery, code,
};

/// How many merges may go into one base. Past that, a criss-cross falls back on its newest base.
const MAX_BASE_MERGES: u32 = 32;

pub struct Merged {
    pub configs: Configs,
    pub document: Document,
}

pub struct Plan {
    pub preview: Preview,
    document: Document,
}

/// What an action's preview is made of.
struct Parts {
    action: Action,
    state: State,
    merged: Merged,
    base_version_id: String,
    message: Option<String>,
    no_change: Option<String>,
}

impl Merged {
    async fn new(base: Config, ours: Config, theirs: Config) -> Result<Self> {
        let configs = Configs { base, ours, theirs };
        compute(move || Ok(Self { document: configs.document()?, configs })).await
    }

    /// The result of deciding every conflict alike, if that is a configuration.
    async fn taking(&self, decision: &Decision) -> Option<Config> {
        input::config(all_alike(&self.document, decision)?).await.ok()
    }
}

fn all_alike(document: &Document, decision: &Decision) -> Option<Bytes> {
    resolve(
        document,
        &document.conflicts.iter().map(|conflict| (conflict.id.clone(), decision.clone())).collect(),
    )
}

impl Plan {
    /// Fails unless every conflict has exactly one decision and the result is what the user saw.
    pub async fn result(&self, resolution: &Resolution) -> Result<Config> {
        let decisions = resolution.choices()?.decisions;
        match_decisions(&self.document.conflicts, &decisions)?;
        let bytes = match &resolution.edit {
            Some(edit) => edit.clone().into(),
            None => resolve(&self.document, &decisions)
                .ok_or_else(|| Error::internal("a conflict is undecided"))?,
        };
        let seen =
            resolution.config_hash.as_ref().is_none_or(|hash| *hash == crate::wire::config_hash(&bytes));
        ensure!(
            seen,
            code::RESULT_MISMATCH,
            "these decisions give another result here than the one you saw; use the same release as the server"
        );
        input::config(bytes).await
    }
}

/// Whether two configurations are equal apart from layout.
pub async fn alike(a: &Config, b: &Config) -> Result<bool> {
    let (a, b) = (a.clone(), b.clone());
    compute(move || Ok(same_config(a.text().as_bytes(), b.text().as_bytes()))).await
}

impl Scope<'_> {
    pub async fn state(&mut self, query: &StateQuery) -> Result<State> {
        let tip_version_id = self.find(&query.branch).await?.version.id;
        let source_tip = match &query.source {
            Some(source) => Some(self.find(source).await?.version.id),
            None => None,
        };
        let draft = self.draft_if_any(&query.branch).await?;
        let (base_version_id, draft_hash) =
            draft.map(|draft| (draft.base_version_id, draft.draft_hash)).unzip();
        Ok(State { tip_version_id, source_tip, base_version_id, draft_hash })
    }

    pub async fn preview(&mut self, action: Action) -> Result<Preview> {
        Ok(self.plan(action, None).await?.preview)
    }

    /// `draft` stands in for the caller's own.
    pub(super) async fn plan(&mut self, action: Action, draft: Option<DraftContent>) -> Result<Plan> {
        let branch = self.open_branch(action.written_branch()).await?;
        let parts = match &action {
            Action::Merge { source, target, .. } | Action::Rebase { source, target } => {
                self.plan_branches(&action, source, target).await?
            }
            Action::Reconcile { branch } | Action::Publish { branch } => {
                let draft = match draft {
                    Some(draft) => draft,
                    None => self.draft(branch).await?,
                };
                self.plan_draft(&action, draft).await?
            }
            Action::Revert { branch, mode, version } => self.plan_revert(branch, *mode, version).await?,
        };
        let Parts {
            action,
            state,
            merged: Merged { configs, document },
            base_version_id,
            message,
            no_change,
        } = parts;
        let restores = match action {
            Action::Publish { .. } => self.held_before(&branch.name, &configs.theirs).await?,
            _ => None,
        };
        let bound = action.bound(&state);
        let hasher = Hasher::new().with(json(&action)?).with(json(&bound)?);
        // The settled text, and what is left to decide.
        let hasher = hasher.with_optional(all_alike(&document, &Decision::Ours));
        let preview_hash =
            document.conflicts.iter().fold(hasher, |hasher, conflict| hasher.with(&conflict.id)).finish();
        let conflicts = document.conflicts.iter().map(listed).collect();
        let approvals_required = branch.approvals;
        let preview = Preview {
            action,
            preview_hash,
            bound,
            configs,
            conflicts,
            base_version_id,
            message,
            no_change,
            approvals_required,
            restores,
        };
        Ok(Plan { preview, document })
    }

    async fn plan_branches(&mut self, action: &Action, source: &str, target: &str) -> Result<Parts> {
        let ((theirs, source), (ours, target)) = (self.locate(source).await?, self.locate(target).await?);
        let apart = self.compare(ours.number, theirs.number).await?;
        let (action, message, no_change) = match *action {
            Action::Merge { style, .. } => {
                ensure!(
                    style != MergeStyle::FfOnly || apart.ahead == 0 || apart.behind == 0,
                    code::NOT_FAST_FORWARD,
                    "{target} has versions that {source} lacks; rebase {source} first, or merge without --ff-only"
                );
                let verb = if style == MergeStyle::Squash { "Squash" } else { "Merge" };
                let message = (style != MergeStyle::FfOnly).then(|| format!("{verb} {source} into {target}"));
                let no_change = (apart.ahead == 0)
                    .then(|| format!("{target} already contains {source} in the agent {}", self.agent.name));
                (Action::Merge { source, target, style }, message, no_change)
            }
            _ => {
                let message = Some(format!("Rebase {source} on {target}"));
                let no_change = (apart.behind == 0)
                    .then(|| format!("{source} already contains {target} in the agent {}", self.agent.name));
                (Action::Rebase { source, target }, message, no_change)
            }
        };
        let base_version_id = self.version(newest(&apart.bases)?).await?.version.id;
        let sides = (self.config(&ours.version).await?, self.config(&theirs.version).await?);
        let merged = self.merge_over(&apart.bases, sides.0, sides.1).await?;
        let state = State {
            tip_version_id: ours.version.id,
            source_tip: Some(theirs.version.id),
            ..State::default()
        };
        Ok(Parts { action, state, merged, base_version_id, message, no_change })
    }

    async fn plan_draft(&mut self, action: &Action, content: DraftContent) -> Result<Parts> {
        let DraftContent { draft, config } = content;
        let branch = action.written_branch();
        let tip = self.snapshot(branch).await?;
        let current = draft.base_version_id == tip.version.id;
        let base =
            if current { tip.config.clone() } else { self.snapshot(&draft.base_version_id).await?.config };
        let (message, no_change) = match action {
            Action::Publish { .. } => (
                Some(draft.message.unwrap_or_else(|| format!("Update {branch}"))),
                (current && alike(&tip.config, &config).await?)
                    .then(|| format!("the draft is the same as {branch}")),
            ),
            _ => (None, current.then(|| format!("the draft is already based on the tip of {branch}"))),
        };
        let state = State {
            tip_version_id: tip.version.id,
            source_tip: None,
            base_version_id: Some(draft.base_version_id.clone()),
            draft_hash: Some(draft.draft_hash),
        };
        let merged = Merged::new(base, tip.config, config).await?;
        Ok(Parts {
            action: action.clone(),
            state,
            merged,
            base_version_id: draft.base_version_id,
            message,
            no_change,
        })
    }

    async fn plan_revert(&mut self, branch: &str, mode: RevertMode, name: &str) -> Result<Parts> {
        let tip = self.snapshot(branch).await?;
        let (verb, version, base, theirs) = match mode {
            RevertMode::To => {
                let old = self.snapshot(name).await?;
                ("Restore", old.version, tip.clone(), old.config)
            }
            RevertMode::Commit => {
                let undone = self.find_behind(name, branch).await?;
                let parent = undone.version.parents.first().ok_or_else(|| {
                    Error::invalid(format_args!(
                        "{name} is the first version, so it cannot be undone; try --to"
                    ))
                })?;
                let before = self.snapshot(parent).await?.config;
                ("Revert", undone.version, self.snapshot_at(undone.number).await?, before)
            }
        };
        let merged = Merged::new(base.config, tip.config, theirs).await?;
        let same = match merged.document.conflicts.is_empty() {
            true => merged.taking(&Decision::Ours).await,
            false => None,
        };
        let no_change = match same {
            Some(result) if alike(&result, &merged.configs.ours).await? => {
                Some(format!("{branch} already has that configuration"))
            }
            _ => None,
        };
        let subject = version.message.lines().next().unwrap_or_default();
        let message = Some(format!("{verb} {}: {subject:.200}", short(&version.id)));
        let action = Action::Revert { branch: branch.into(), mode, version: version.id };
        let state = self.state(&action.state_query()).await?;
        Ok(Parts { action, state, merged, base_version_id: base.version.id, message, no_change })
    }

    /// Merges two sides whose best common ancestors are `bases`.
    pub(super) async fn merge_over(&mut self, bases: &[i64], ours: Config, theirs: Config) -> Result<Merged> {
        let mut budget = MAX_BASE_MERGES;
        self.merge_within(bases, ours, theirs, &mut budget).await
    }

    /// Several bases are first merged into one. Where they conflict with each other, the two sides
    /// each settled that once, perhaps differently. No marker can stand for that in JSON, so each
    /// way to settle it is tried, and the one that leaves the user the most to decide is kept.
    fn merge_within<'a>(
        &'a mut self,
        bases: &'a [i64],
        ours: Config,
        theirs: Config,
        budget: &'a mut u32,
    ) -> BoxFuture<'a, Result<Merged>> {
        async move {
            let mut base = self.snapshot_at(newest(bases)?).await?.config;
            let mut other_readings = Vec::new();
            for (index, &next) in bases.iter().enumerate().skip(1) {
                let Some(left) = budget.checked_sub(1) else { break };
                *budget = left;
                let older = self.merge_bases(&bases[..index], next).await?;
                let next = self.snapshot_at(next).await?.config;
                let both = self.merge_within(&older, base.clone(), next, budget).await?;
                base = both.taking(&Decision::Base).await.unwrap_or(base);
                if !both.document.conflicts.is_empty() {
                    other_readings.extend(both.taking(&Decision::Ours).await);
                    other_readings.extend(both.taking(&Decision::Theirs).await);
                }
            }
            let mut best = Merged::new(base, ours.clone(), theirs.clone()).await?;
            for base in other_readings {
                let merged = Merged::new(base, ours.clone(), theirs.clone()).await?;
                if merged.document.conflicts.len() > best.document.conflicts.len() {
                    best = merged;
                }
            }
            Ok(best)
        }
        .boxed()
    }
}

/// All of an agent's versions descend from its first, so any two have a base.
fn newest(bases: &[i64]) -> Result<i64> {
    bases.first().copied().ok_or_else(|| Error::internal("two versions have no common ancestor"))
}

fn listed(conflict: &crate::model::Conflict) -> Conflict {
    let text = |side: &Option<Bytes>| side.as_ref().map(|bytes| String::from_utf8_lossy(bytes).into());
    Conflict {
        id: conflict.id.clone(),
        field: conflict.field.clone(),
        base: text(&conflict.base),
        ours: text(&conflict.ours),
        theirs: text(&conflict.theirs),
    }
}
