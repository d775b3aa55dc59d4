//! Previews of the three operations that make a version: merge, rebase and revert.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::try_join_all;
use futures_util::try_join;
use serde_json::{Value, json};
use uuid::Uuid;

use super::ElevenLabs;
use super::commit::{Commit, Tip};
use super::config::{Masked, change};
use super::document::Merged;
use super::fields::Field;
use super::read::{MAX_PAGE, Snapshot};
use super::secrets::blank;
use super::wire::{self, Branch};
use super::write::Write;
use crate::backend::http::{Method, Request};
use crate::backend::{Error, Intent, Observer, Plan, Resend, Result, unobserved};
use crate::model::{
    Bound, Choices, MergeStyle, Operation, Preview, Problem, RevertMode, Sides, Status, Version, preview_hash,
};

/// How often a preview starts again because a branch moved while it was being read.
const MAX_RESTARTS: usize = 3;

pub struct VersionPlan {
    service: ElevenLabs,
    preview: Arc<Preview>,
    merged: Merged,
    execution: Execution,
}

/// The request that lands a preview, before its resolutions are in it.
struct Execution {
    summary: String,
    request: Request,
    body: Value,
    /// The branch that gets the new version comes first.
    tips: Vec<Tip>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// The source goes into the target.
    Merge,
    /// The source takes in the target.
    Rebase,
}

/// Two branches, by the names that a preview gives them.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub direction: Direction,
    pub source: &'a Branch,
    pub target: &'a Branch,
}

impl ElevenLabs {
    pub(super) async fn ask_preview(
        &self,
        pair: Pair<'_>,
        force: bool,
        observer: &Observer,
    ) -> Result<wire::Preview> {
        let (route, query) = match pair.direction {
            Direction::Merge => {
                ("merge-preview", json!({"target_branch_id": pair.target.id, "force": force.then_some(true)}))
            }
            Direction::Rebase => ("rebase-preview", json!({"source_branch_id": pair.target.id})),
        };
        self.call(&self.get(&["branches", &pair.source.id, route]).query(&query), observer).await
    }

    /// The preview, with the target's and the source's tip as it saw them.
    async fn steady_preview(
        &self,
        pair: Pair<'_>,
        observer: &Observer,
    ) -> Result<(wire::Preview, [Snapshot; 2])> {
        let tips =
            async || try_join!(self.tip(&pair.target.id, observer), self.tip(&pair.source.id, observer));
        for _ in 0..=MAX_RESTARTS {
            let (target, source) = tips().await?;
            let mut answer = self.ask_preview(pair, false, observer).await?;
            if answer.merge_error.is_some() && pair.direction == Direction::Merge {
                // That answer shows the target unchanged. With the source's side of each conflict,
                // the result may be valid, and then it shows what merges cleanly.
                let forced = self.ask_preview(pair, true, observer).await?;
                if forced.merge_error.is_none() {
                    answer = wire::Preview { conflicts: answer.conflicts, ..forced };
                }
            }
            let seen = match answer.target_tip_version_id.take().zip(answer.source_tip_version_id.take()) {
                Some(seen) => seen,
                None => tips().await.map(|(target, source)| (target.id, source.id))?,
            };
            if (&seen.0, &seen.1) == (&target.id, &source.id) {
                return Ok((answer, [target, source]));
            }
        }
        Err(Error::refused("unavailable", "the branches keep moving while they are read; try again later"))
    }

    pub(super) async fn plan_pair(&self, pair: Pair<'_>, observer: &Observer) -> Result<VersionPlan> {
        let Pair { direction, source, target } = pair;
        if source.id == target.id {
            return Err(Error::refused(
                "invalid_request",
                format!("both sides are {}; name another branch", source.name),
            ));
        }
        let (answer, [ours, theirs]) = self.steady_preview(pair, observer).await?;
        let conflicts = answer.conflicts.unwrap_or_default().into_iter();
        let fields: Vec<_> =
            conflicts.map(|it| Field::new(it, [&ours.raw, &theirs.raw], &self.secrets)).collect();
        if let Some(error) = answer.merge_error {
            let message = format!(
                "ElevenLabs cannot show the result ({}); make these equal on both branches, then preview again: {}",
                self.secrets.scrub(&error),
                fields.iter().map(Field::pointer).collect::<Vec<_>>().join(", ")
            );
            return Err(Error::refused("merge_error", message));
        }
        let (operation, execution) = self.execution(pair, &ours.id, &theirs.id);
        let sides = Sides { base: "base".into(), ours: target.name.clone(), theirs: source.name.clone() };
        let mut preview = Preview::new(operation, String::new(), bound(&execution.tips), sides);
        let result = answer.agent.into_config();
        let merged = Merged::new(
            Masked::of(&result, &self.secrets),
            fields,
            [&ours.masked, &theirs.masked],
            &preview.bound,
        )?;
        let (written, other, before) =
            if direction == Direction::Merge { (target, source, &ours) } else { (source, target, &theirs) };
        // The service's flag compares with the source, which only a rebase writes.
        let is_current = result == before.raw
            || direction == Direction::Rebase && answer.source_identical_to_target == Some(true);
        if is_current && merged.is_clean() {
            preview.no_change = Some(format!("{} already has everything in {}", written.name, other.name));
        } else {
            preview.effects = effects(written, &format!("with the changes of {}", other.name));
            if direction == Direction::Merge {
                preview.effects.push(format!("{} is not archived.", source.name));
                preview.effects.extend(live_share(source).map(|share| {
                    format!(
                        "ElevenLabs may move the {share}% of traffic that {} has; the split is read back.",
                        source.name
                    )
                }));
            }
        }
        Ok(self.finish(preview, merged, execution, before, &result))
    }

    fn execution(
        &self,
        Pair { direction, source, target }: Pair,
        target_tip: &str,
        source_tip: &str,
    ) -> (Operation, Execution) {
        let tips = [Tip::new("target_tip", target, target_tip), Tip::new("source_tip", source, source_tip)];
        let post = |route| self.request(Method::Post, &["branches", &source.id, route]);
        let (source_name, target_name) = (source.name.clone(), target.name.clone());
        match direction {
            Direction::Merge => {
                let execution = Execution {
                    summary: format!("merge {source_name} into {target_name}"),
                    request: post("merge").query(&json!({"target_branch_id": target.id})),
                    body: json!({"archive_source_branch": false, "source_tip_id": source_tip, "target_tip_id": target_tip}),
                    tips: tips.into(),
                };
                (
                    Operation::Merge {
                        source: source_name,
                        into: Some(target_name),
                        style: MergeStyle::Default,
                    },
                    execution,
                )
            }
            Direction::Rebase => {
                // The names cross over: what the preview calls its target is this request's source.
                let execution = Execution {
                    summary: format!("rebase {source_name} on {target_name}"),
                    request: post("rebase").query(&json!({"source_branch_id": target.id})),
                    body: json!({"branch_tip_id": source_tip, "source_tip_id": target_tip}),
                    tips: tips.into_iter().rev().collect(),
                };
                (
                    Operation::Rebase { upstream: target_name, branch: Some(source_name), onto: None },
                    execution,
                )
            }
        }
    }

    pub(super) async fn plan_revert(
        &self,
        version: &str,
        branch: Option<&str>,
        observer: &Observer,
    ) -> Result<VersionPlan> {
        let branches = self.all_branches(false, observer).await?;
        let branch = branches.writable(branch)?;
        let (old, tip) =
            try_join!(self.find(Some(version), &branches, observer), self.tip(&branch.id, observer))?;
        let execution = Execution {
            summary: format!("revert {} to {}", branch.name, old.id),
            request: self.request(Method::Post, &["branches", &branch.id, "revert"]),
            body: json!({"version_id": old.id, "expected_tip_version_id": tip.id}),
            tips: vec![Tip::new("target_tip", branch, &tip.id)],
        };
        let operation = Operation::Revert {
            mode: RevertMode::To,
            version: old.id.clone(),
            branch: Some(branch.name.clone()),
            replace_draft: None,
        };
        let sides = Sides { base: branch.name.clone(), ours: branch.name.clone(), theirs: old.id.clone() };
        let mut preview = Preview::new(operation, String::new(), bound(&execution.tips), sides);
        if old.raw == tip.raw {
            preview.no_change = Some(format!("{} already has the content of {}", branch.name, old.id));
        } else {
            preview.effects = effects(branch, &format!("with the content of {}", old.id));
            preview.effects.push("It lands at once, with no draft.".into());
        }
        let merged = Merged::new(old.masked.clone(), Vec::new(), [&tip.masked, &old.masked], &preview.bound)?;
        Ok(self.finish(preview, merged, execution, &tip, &old.raw))
    }

    fn finish(
        &self,
        mut preview: Preview,
        merged: Merged,
        execution: Execution,
        before: &Snapshot,
        result: &Value,
    ) -> VersionPlan {
        if !merged.is_clean() {
            preview.changes = vec![change(Status::Conflicted, Some(&before.masked), None)];
            preview.files = vec![merged.file.clone()];
        } else if preview.no_change.is_none() {
            preview.changes = Masked::of(result, &self.secrets).changes_from(Some(&before.masked));
        }
        preview.abilities.remote = true;
        let mut result = blank(&[], result);
        result.sort_all_objects();
        let hasher = preview_hash(&preview.operation, &preview.bound).with(result.to_string());
        preview.hash = preview.conflicts().fold(hasher, |hasher, (_, it)| hasher.with(&it.id)).finish();
        VersionPlan { service: self.clone(), preview: Arc::new(preview), merged, execution }
    }
}

fn bound(tips: &[Tip]) -> Bound {
    tips.iter().map(|tip| (tip.role.clone(), tip.version.clone())).collect()
}

fn live_share(branch: &Branch) -> Option<f64> {
    branch.current_live_percentage.filter(|share| *share > 0.0)
}

fn effects(written: &Branch, what: &str) -> Vec<String> {
    let mut effects = vec![format!("Commits a new version on {}, {what}.", written.name)];
    effects.extend(
        live_share(written).map(|share| format!("{} serves {share}% of live traffic.", written.name)),
    );
    effects.push("ElevenLabs binds the tips but not the result, so that is read back and compared.".into());
    effects
}

#[async_trait]
impl Plan for VersionPlan {
    fn preview(&self) -> &Arc<Preview> {
        &self.preview
    }

    async fn bound_now(&self) -> Result<Bound> {
        let (observer, tips) = (unobserved(), &self.execution.tips);
        let now = try_join_all(tips.iter().map(|tip| self.service.tip(&tip.branch_id, &observer))).await?;
        Ok(tips.iter().zip(now).map(|(tip, now)| (tip.role.clone(), now.id)).collect())
    }

    async fn objections(&self, choices: &Choices) -> Result<Vec<Problem>> {
        let decided = self.merged.is_decided(&choices.decisions);
        let error = self.merged.decide(&choices.decisions, &self.service.secrets).err().filter(|_| decided);
        Ok(Vec::from_iter(error.map(|error| Problem {
            path: self.merged.file.path.clone(),
            line: 0,
            message: error.to_string(),
        })))
    }

    async fn prepare(
        &self,
        id: Uuid,
        choices: &Choices,
        message: Option<&str>,
        _: &Observer,
    ) -> Result<Intent> {
        let Execution { summary, request, body, tips } = &self.execution;
        let (resolutions, expected) = self.merged.decide(&choices.decisions, &self.service.secrets)?;
        let mut body = body.clone();
        if !resolutions.is_empty() {
            body["conflict_resolutions"] = resolutions.into();
        }
        let commit = Commit {
            operation: self.preview.operation.clone(),
            request: request.clone().json(&body)?,
            tips: tips.clone(),
            expected,
            had_message: message.is_some(),
        };
        // Its success moves the tip that it is bound to, so it cannot apply twice.
        Intent::new(id, summary.clone(), Resend::Safe, &Write::Commit(commit))
    }

    async fn arrivals(&self, earlier: &Bound) -> Result<Vec<(String, Version)>> {
        let mut arrivals = Vec::new();
        for tip in &self.execution.tips {
            let Some(then) = earlier.get(&tip.role) else { continue };
            let versions = self.service.walk(&tip.version, |id| id == then, MAX_PAGE, &unobserved()).await?;
            arrivals.extend(versions.items.into_iter().map(|version| (tip.branch.clone(), version.into())));
        }
        Ok(arrivals)
    }
}
