//! Replays a series step by step, up to the first conflict that is not decided.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::series::Series;
use crate::backend::git::attributes::AttributeTree;
use crate::backend::git::history::Commit;
use crate::backend::git::objects::locked;
use crate::backend::git::oid::Oid;
use crate::backend::git::repo::Repo;
use crate::backend::git::three_way::{Merged, Report};
use crate::backend::{Error, Observer, Result};
use crate::model::{Choices, StepState};

const REPORT_EVERY: Duration = Duration::from_millis(50);

pub struct Replayed {
    pub state: StepState,
    pub before: Oid,
    /// `None` while it has an undecided conflict.
    pub after: Option<Oid>,
    /// `None` for a commit that is skipped.
    pub merged: Option<Arc<Merged>>,
}

impl Replayed {
    /// The tree that it leaves; while undecided, with git's markers.
    pub fn tree(&self) -> Oid {
        self.after.or(self.merged.as_ref().map(|merged| merged.tree)).unwrap_or(self.before)
    }

    /// Whether it becomes a commit. One that was empty from the start does, as in git.
    pub fn is_kept(&self) -> bool {
        self.state == StepState::Clean || self.after != Some(self.before)
    }
}

pub fn replay(repo: &Repo, series: &Series, choices: &Choices, observer: &Observer) -> Result<Vec<Replayed>> {
    let decisions = Choices { decisions: choices.decisions.clone(), ..Choices::default() };
    let mut replayer = Replayer { repo, series, decisions, attributes: None };
    let (mut steps, mut tree, mut reported) = (Vec::new(), series.onto_tree, Instant::now());
    for (index, commit) in series.commits.iter().enumerate() {
        if observer.cancelled() {
            return Err(Error::refused("cancelled", "the replay was cancelled"));
        }
        if reported.elapsed() > REPORT_EVERY {
            observer.note(format!("replaying commit {} of {}", index + 1, series.commits.len()));
            reported = Instant::now();
        }
        let step = replayer.step(commit, tree, choices)?;
        let after = step.after;
        steps.push(step);
        let Some(after) = after else { break };
        tree = after;
    }
    Ok(steps)
}

struct Replayer<'a> {
    repo: &'a Repo,
    series: &'a Series,
    /// Without the edits, which apply to the final result.
    decisions: Choices,
    /// The attributes last used, and the tree that had them.
    attributes: Option<(Oid, AttributeTree)>,
}

impl Replayer<'_> {
    fn step(&mut self, commit: &Commit, before: Oid, choices: &Choices) -> Result<Replayed> {
        let skipped = |state| Ok(Replayed { state, before, after: Some(before), merged: None });
        let base = self.series.parent_tree(self.repo, commit)?;
        let was_empty = base == commit.tree;
        if choices.drop.contains(&commit.id.to_string()) {
            return skipped(StepState::Dropped);
        }
        if commit.duplicate && !was_empty {
            return skipped(StepState::AlreadyUpstream);
        }
        let cached = locked(&self.series.replayed).get(&(commit.id, before)).cloned();
        let merged = cached.map_or_else(|| self.merge(commit, base, before).map(Arc::new), Ok)?;
        locked(&self.series.replayed).insert((commit.id, before), merged.clone());

        let edits = merged.conflicts.settle_all(self.repo, &self.decisions)?;
        let after = edits.map(|edits| self.repo.edit_tree(merged.tree, &edits)).transpose()?;
        let state = if merged.conflicts.files(None).next().is_some() {
            StepState::Conflicted
        } else if after == Some(before) && !was_empty {
            StepState::Empty
        } else {
            StepState::Clean
        };
        Ok(Replayed { state, before, after, merged: Some(merged) })
    }

    fn merge(&mut self, commit: &Commit, base: Oid, ours: Oid) -> Result<Merged> {
        let repo = self.repo;
        if let Some(tree) = repo.merge_apart(base, ours, commit.tree)? {
            return Ok(Merged::clean(tree));
        }
        // As in git, a commit is merged under the attributes that the commits before it left.
        let attributes = match self.attributes.take() {
            Some((tree, attributes)) if repo.same_attributes(tree, ours)? => attributes,
            _ => AttributeTree::new(repo, ours)?,
        };
        let (_, attributes) = self.attributes.insert((ours, attributes));
        let report = Report::of_trees(repo, attributes, [base, ours, commit.tree])?;
        Merged::new(
            repo,
            attributes,
            report,
            [ours, commit.tree],
            &self.series.sides,
            Some(&commit.id.to_string()),
        )
    }
}
