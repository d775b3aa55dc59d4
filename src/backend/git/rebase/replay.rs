//! Replays a series step by step, up to the first conflict that is not decided.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::guess::{self, Applied};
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
const LONGEST_RUN: usize = 256;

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
        !self.state.is_left_out()
    }
}

pub fn replay(repo: &Repo, series: &Series, choices: &Choices, observer: &Observer) -> Result<Vec<Replayed>> {
    let choices = Choices { edits: Default::default(), ..choices.clone() };
    let mut replayer = Replayer { repo, series, choices, attributes: None, run: 2 };
    let (mut steps, mut tree, mut reported) = (Vec::new(), series.onto_tree, Instant::now());
    for index in 0..series.commits.len() {
        if observer.cancelled() {
            return Err(Error::refused("cancelled", "the replay was cancelled"));
        }
        if reported.elapsed() > REPORT_EVERY {
            observer.note(format!("replaying commit {} of {}", index + 1, series.commits.len()));
            reported = Instant::now();
        }
        let step = replayer.step(index, tree)?;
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
    choices: Choices,
    /// The attributes last used, and the tree that had them.
    attributes: Option<(Oid, AttributeTree)>,
    /// How many commits to guess at next. It follows success, so wrong guesses waste little.
    run: usize,
}

impl Replayer<'_> {
    /// Why a commit is not merged at all.
    fn skipped(&self, commit: &Commit, was_empty: bool) -> Option<StepState> {
        let dropped = self.choices.drop.contains(&commit.id.to_string()).then_some(StepState::Dropped);
        dropped.or((commit.duplicate && !was_empty).then_some(StepState::AlreadyUpstream))
    }

    fn step(&mut self, index: usize, before: Oid) -> Result<Replayed> {
        let commit = &self.series.commits[index];
        let base = self.series.parent_tree(self.repo, commit)?;
        let was_empty = base == commit.tree;
        if let Some(state) = self.skipped(commit, was_empty) {
            return Ok(Replayed { state, before, after: Some(before), merged: None });
        }
        let cached = locked(&self.series.replayed).get(&(commit.id, before)).cloned();
        let merged = cached.map_or_else(|| self.merge(index, base, before).map(Arc::new), Ok)?;
        locked(&self.series.replayed).insert((commit.id, before), merged.clone());

        let edits = merged.conflicts.settle_all(self.repo, &self.choices)?;
        let after = edits.map(|edits| self.repo.edit_tree(merged.tree, &edits)).transpose()?;
        let state = if after == Some(before) && !was_empty {
            StepState::Empty
        } else if merged.conflicts.files(None).next().is_some() {
            StepState::Conflicted
        } else {
            StepState::Clean
        };
        Ok(Replayed { state, before, after, merged: Some(merged) })
    }

    /// May also leave the results of later commits in the series.
    fn merge(&mut self, index: usize, base: Oid, ours: Oid) -> Result<Merged> {
        let (repo, series) = (self.repo, self.series);
        let commit = &series.commits[index];
        if let Some(tree) = repo.merge_apart([base, ours, commit.tree])? {
            return Ok(Merged::clean(tree));
        }
        // As in git, a commit is merged under the attributes that the commits before it left.
        let attributes = match self.attributes.take() {
            Some((tree, attributes)) if repo.same_attributes(tree, ours)? => attributes,
            _ => AttributeTree::new(repo, ours)?,
        };
        // One that was empty from the start changes no tree, so it makes no difference here.
        let ahead = series.commits[index..].iter().filter(|commit| self.skipped(commit, false).is_none());
        let applied = guess::apply(repo, series, ahead.take(self.run), ours, &attributes)?;
        self.run = (applied.len() * 4).clamp(2, LONGEST_RUN);
        let (_, attributes) = self.attributes.insert((ours, attributes));
        for Applied { commit, before, after } in &applied {
            locked(&series.replayed).insert((*commit, *before), Arc::new(Merged::clean(*after)));
        }
        if let Some(first) = applied.first() {
            return Ok(Merged::clean(first.after));
        }
        let report = Report::of_trees(repo, attributes, [base, ours, commit.tree])?;
        Merged::new(
            repo,
            attributes,
            report,
            [ours, commit.tree],
            &series.sides,
            Some(&commit.id.to_string()),
        )
    }
}
