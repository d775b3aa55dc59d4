//! Previews of a merge and a revert, by dry run.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::try_join;
use tokio::sync::Mutex;
use uuid::Uuid;

use super::Spiral;
use super::conflicts::{self, Found, Scene};
use super::errors::{REJECTED, stale};
use super::request::{Action, Proposed, Resolution};
use super::state::{State, change};
use super::wire::{Clash, Heads, Outcome, Selector, Union};
use super::write::{Publication, Write};
use crate::backend::{Error, Intent, Observer, Plan, Resend, Result, unobserved};
use crate::model::{
    Bound, Change, Choices, MergeStyle, Operation, Preview, Problem, RevertMode, Sides, Status, Version,
    preview_hash, short,
};

const MAX_MESSAGE_BYTES: usize = 16384;
/// How often a preview starts again because a branch moved while it was being read.
const MAX_RESTARTS: usize = 3;

pub struct CatalogPlan {
    spiral: Spiral,
    preview: Arc<Preview>,
    proposed: Proposed,
    /// With ours wherever there is a conflict.
    result: State,
    conflicts: Vec<Found>,
    summary: String,
    /// The resolutions that were last dry-run for a screen, and what came of them.
    objected: Mutex<Option<(Vec<Resolution>, Option<Error>)>>,
}

/// What a dry run found.
pub struct Rehearsed {
    heads: Heads,
    up_to_date: bool,
    pub clash: Option<Clash>,
}

impl Spiral {
    pub(super) async fn preview(&self, operation: &Operation, observer: &Observer) -> Result<CatalogPlan> {
        let mut restarts = 0;
        loop {
            let plan = match operation {
                Operation::Merge { source, into, style: MergeStyle::Default | MergeStyle::NoFf } => {
                    self.preview_merge(source, into.as_deref(), observer).await
                }
                Operation::Revert { mode: RevertMode::Commit, version, branch, replace_draft: None } => {
                    self.preview_revert(version, branch.as_deref(), observer).await
                }
                other => Err(refusal(other)),
            };
            match plan {
                Err(Error::Stale { .. }) if restarts < MAX_RESTARTS => restarts += 1,
                done => return done,
            }
        }
    }

    pub(super) async fn propose_merge(
        &self,
        source: &str,
        into: Option<&str>,
        observer: &Observer,
    ) -> Result<Proposed> {
        let ((source, source_tip), target) =
            try_join!(self.find(Some(source), observer), self.branch(into, observer))?;
        Ok(Proposed { target, action: Action::Merge { source, source_tip } })
    }

    async fn preview_merge(
        &self,
        source: &str,
        into: Option<&str>,
        observer: &Observer,
    ) -> Result<CatalogPlan> {
        let proposed = self.propose_merge(source, into, observer).await?;
        let rehearsed = self.rehearse(&proposed, &[], observer).await?;
        let (target, heads) = (proposed.target.name.clone(), rehearsed.heads);
        let source_tip = heads.source_commit_id.ok_or_else(|| unreadable("a merge with no source"))?;
        let base = match heads.merge_base_commit_id {
            Some(base) => base,
            None if rehearsed.up_to_date => source_tip,
            None => return Err(unreadable("a merge with no base")),
        };
        let operation = Operation::Merge {
            source: source.into(),
            into: Some(target.clone()),
            style: MergeStyle::Default,
        };
        let sides = Sides { base: "base".into(), ours: target.clone(), theirs: source.into() };
        let mut preview = Preview::new(operation, String::new(), bound(&proposed.parents()), sides);
        if rehearsed.up_to_date {
            preview.no_change = Some(format!("{target} already contains {source}"));
        } else {
            preview
                .effects
                .push(format!("Publishes a merge commit on {target}, with {source} as its second parent."));
            preview.message = Some(format!("Merge {source} into {target}"));
        }
        let outline = Outline {
            preview,
            proposed,
            base,
            theirs: source_tip,
            summary: format!("merge {source} into {target}"),
            way_out: format!("publish a fix on {source} or {target}, then preview again"),
        };
        self.complete(outline, rehearsed.clash, observer).await
    }

    async fn preview_revert(
        &self,
        version: &str,
        branch: Option<&str>,
        observer: &Observer,
    ) -> Result<CatalogPlan> {
        let (commit, target) =
            try_join!(self.commit(Some(version), observer), self.branch(branch, observer))?;
        let (id, name) = (commit.commit_id, target.name.clone());
        let Some(&parent) = commit.parent_commit_ids.first() else {
            let message =
                format!("{id} is the project's first commit and changed nothing; choose a later one");
            return Err(Error::refused("invalid_request", message));
        };
        let is_merge = commit.parent_commit_ids.len() > 1;
        let proposed = Proposed { target, action: Action::Revert { commit: id, is_merge } };
        let rehearsed = self.rehearse(&proposed, &[], observer).await?;
        let operation = Operation::Revert {
            mode: RevertMode::Commit,
            version: id.to_string(),
            branch: Some(name.clone()),
            replace_draft: None,
        };
        let base = short(&id.to_string()).to_string();
        let sides = Sides { theirs: format!("before {base}"), ours: name.clone(), base };
        let mut preview = Preview::new(operation, String::new(), bound(&proposed.parents()), sides);
        preview.effects.push(format!("Publishes a commit on {name} that undoes {id}."));
        preview.effects.push("It lands at once: Spiral has no drafts.".into());
        preview
            .effects
            .extend(is_merge.then(|| "That commit is a merge; what it brought in is undone.".into()));
        preview.message =
            Some(format!("Revert \"{}\"\n\nThis reverts commit {id}.", Version::from(commit).subject()));
        let outline = Outline {
            preview,
            proposed,
            base: id,
            theirs: parent,
            summary: format!("revert {id} on {name}"),
            way_out: format!("first revert the later commits on {name} that touched it"),
        };
        let mut plan = self.complete(outline, rehearsed.clash, observer).await?;
        if plan.preview.changes.is_empty() {
            let preview = Arc::make_mut(&mut plan.preview);
            preview.no_change = Some(format!("{name} has none of the changes of {id}"));
            preview.effects.clear();
        }
        Ok(plan)
    }

    /// A dry run lists no changes and no names, so both are worked out from the three states.
    async fn complete(
        &self,
        outline: Outline,
        clash: Option<Clash>,
        observer: &Observer,
    ) -> Result<CatalogPlan> {
        let Outline { mut preview, proposed, base, theirs, summary, way_out } = outline;
        let [base, ours, theirs] =
            self.states([base, proposed.target.head_commit_id, theirs], observer).await?;
        let result = ours.merged(&base, &theirs);
        let scene = Scene::new([&base, &ours, &theirs], &result, &preview.sides, way_out);
        let conflicts = clash.map(|clash| scene.conflicts(&clash)).unwrap_or_default();
        preview.files = conflicts.iter().map(|found| found.file.clone()).collect();
        let mut changes: BTreeMap<_, _> =
            ours.changes_to(&result).into_iter().map(|it| (it.path.clone(), it)).collect();
        for Found { file, resolution } in &conflicts {
            let before = resolution.and_then(|it| ours.resources.get(&it.resource_id));
            let from = changes.remove(&file.path).and_then(|clean| clean.from);
            let conflicted = change(&file.path.to_string(), Status::Conflicted, before, None);
            changes.insert(file.path.clone(), Change { from, ..conflicted });
        }
        preview.changes = changes.into_values().collect();
        preview.abilities.remote = true;
        let hasher = preview_hash(&preview.operation, &preview.bound).with(result.hash());
        preview.hash = preview.conflicts().fold(hasher, |hasher, (_, it)| hasher.with(&it.id)).finish();
        Ok(CatalogPlan {
            spiral: self.clone(),
            preview: Arc::new(preview),
            proposed,
            result,
            conflicts,
            summary,
            objected: Mutex::default(),
        })
    }

    pub(super) async fn rehearse(
        &self,
        proposed: &Proposed,
        resolutions: &[Resolution],
        observer: &Observer,
    ) -> Result<Rehearsed> {
        let rehearsed = match self.http.json(&proposed.rehearsal(self, resolutions)?, observer).await? {
            Union::Known(Outcome::AlreadyUpToDate(heads)) => {
                Rehearsed { heads, up_to_date: true, clash: None }
            }
            Union::Known(Outcome::Mergeable(heads) | Outcome::Revertible(heads)) => {
                Rehearsed { heads, up_to_date: false, clash: None }
            }
            Union::Known(Outcome::Conflict(clash)) => {
                Rehearsed { heads: clash.heads, up_to_date: false, clash: Some(clash) }
            }
            Union::Known(Outcome::Published(published)) => {
                let message = format!(
                    "Spiral answered a dry run by publishing {}; see tiebreak log",
                    published.commit_id
                );
                return Err(Error::Unknown { message });
            }
            Union::Other(tag) => return Err(unreadable(&format!("the outcome {tag}"))),
        };
        if rehearsed.heads.parents() != proposed.parents() {
            return Err(stale("a branch moved"));
        }
        Ok(rehearsed)
    }
}

/// A preview before its states are read.
struct Outline {
    preview: Preview,
    proposed: Proposed,
    base: Uuid,
    theirs: Uuid,
    summary: String,
    way_out: String,
}

impl Heads {
    pub fn parents(&self) -> Vec<Uuid> {
        [self.target_commit_id].into_iter().chain(self.source_commit_id).collect()
    }
}

fn bound(parents: &[Uuid]) -> Bound {
    ["target_tip", "source_tip"]
        .iter()
        .zip(parents)
        .map(|(name, id)| (name.to_string(), id.to_string()))
        .collect()
}

pub fn unreadable(what: &str) -> Error {
    Error::refused(
        "bad_answer",
        format!("Spiral answered with {what}, which this version cannot read; update tiebreak"),
    )
}

fn refusal(operation: &Operation) -> Error {
    let message = match operation {
        Operation::Merge { .. } => {
            "Spiral always makes a merge commit; leave out --squash and --ff-only".into()
        }
        Operation::Rebase { upstream, .. } => {
            format!("Spiral has no rebase; merge {upstream} into the branch instead")
        }
        Operation::Revert { mode: RevertMode::To, .. } => {
            "Spiral cannot restore a version; undo commits one by one with revert --commit".into()
        }
        Operation::Revert { .. } => "Spiral has no drafts; leave out --replace-draft".into(),
        other => format!("Spiral has no {}; it can merge, and revert --commit", other.name()),
    };
    Error::refused("unsupported", message)
}

impl CatalogPlan {
    /// `None` while a conflict is undecided.
    fn resolutions(&self, choices: &Choices) -> Option<Result<Vec<Resolution>>> {
        let decided = self.conflicts.iter().map(|Found { file, resolution }| {
            let decision = choices.decisions.get(&file.document.conflicts.first()?.id)?;
            Some(conflicts::resolve(&file.path, (*resolution)?, decision))
        });
        decided.collect()
    }

    async fn objection(&self, resolutions: Vec<Resolution>) -> Result<Option<Error>> {
        let mut last = self.objected.lock().await;
        if let Some((_, objection)) = last.as_ref().filter(|(asked, _)| *asked == resolutions) {
            return Ok(objection.clone());
        }
        let objection = match self.rehearsed(resolutions.clone(), &unobserved()).await {
            // A moved branch is no fault of the decisions, and submitting reports it.
            Ok(_) | Err(Error::Stale { .. }) => None,
            Err(error) if error.code() == REJECTED => Some(error),
            Err(error) => return Err(error),
        };
        *last = Some((resolutions, objection.clone()));
        Ok(objection)
    }

    /// The resolutions, once a dry run has accepted them on the previewed heads.
    async fn rehearsed(&self, resolutions: Vec<Resolution>, observer: &Observer) -> Result<Vec<Resolution>> {
        let Some(clash) = self.spiral.rehearse(&self.proposed, &resolutions, observer).await?.clash else {
            return Ok(resolutions);
        };
        let scene = Scene::new([&self.result; 3], &self.result, &self.preview.sides, String::new());
        let paths: Vec<_> = scene.conflicts(&clash).iter().map(|found| found.file.path.to_string()).collect();
        let message = format!(
            "in a dry run of these decisions, Spiral still finds a conflict at {}; decide otherwise, or publish a fix and preview again",
            paths.join(", ")
        );
        Err(Error::refused(REJECTED, message))
    }
}

#[async_trait]
impl Plan for CatalogPlan {
    fn preview(&self) -> &Arc<Preview> {
        &self.preview
    }

    async fn bound_now(&self) -> Result<Bound> {
        let observer = unobserved();
        let mut tips =
            vec![self.spiral.branch(Some(&self.proposed.target.name), &observer).await?.head_commit_id];
        if let Action::Merge { source, .. } = &self.proposed.action {
            tips.push(self.spiral.resolve(source, &observer).await?);
        }
        Ok(bound(&tips))
    }

    async fn objections(&self, choices: &Choices) -> Result<Vec<Problem>> {
        let (Some(first), Some(resolutions)) = (self.conflicts.first(), self.resolutions(choices)) else {
            return Ok(Vec::new());
        };
        let objection = match resolutions {
            Ok(resolutions) => self.objection(resolutions).await?,
            Err(error) => Some(error),
        };
        let problem =
            |error: Error| Problem { path: first.file.path.clone(), line: 0, message: error.to_string() };
        Ok(Vec::from_iter(objection.map(problem)))
    }

    async fn prepare(
        &self,
        id: Uuid,
        choices: &Choices,
        message: Option<&str>,
        observer: &Observer,
    ) -> Result<Intent> {
        if message.is_some_and(|message| message.len() > MAX_MESSAGE_BYTES) {
            let message = format!("Spiral takes a message of at most {MAX_MESSAGE_BYTES} bytes; shorten it");
            return Err(Error::refused("invalid_request", message));
        }
        let undecided = || Error::refused("unresolved_conflicts", "a conflict is still undecided");
        let resolutions = self.rehearsed(self.resolutions(choices).ok_or_else(undecided)??, observer).await?;
        let mut result = self.result.clone();
        for resolution in &resolutions {
            result
                .resources
                .entry(resolution.resource_id)
                .and_modify(|it| it.version_id = resolution.replacement);
        }
        let write = Write::Publish(Publication {
            request: self.proposed.publication(&self.spiral, &resolutions, id, message)?,
            branch: self.proposed.target.name.clone(),
            parents: self.proposed.parents(),
            state_hash: result.hash(),
        });
        Intent::new(id, self.summary.clone(), Resend::Safe, &write)
    }

    async fn arrivals(&self, earlier: &Bound) -> Result<Vec<(String, Version)>> {
        let mut arrivals = Vec::new();
        for (key, name) in
            [("target_tip", &self.preview.sides.ours), ("source_tip", &self.preview.sides.theirs)]
        {
            let tip = |bound: &Bound| bound.get(key)?.parse().ok();
            let (Some(then), Some(now)) = (tip(earlier), tip(&self.preview.bound)) else { continue };
            if then != now {
                let commits = self.spiral.commits_since(then, Selector::Commit(now), &unobserved()).await?;
                arrivals.extend(commits.into_iter().map(|commit| (name.clone(), commit.into())));
            }
        }
        Ok(arrivals)
    }
}
