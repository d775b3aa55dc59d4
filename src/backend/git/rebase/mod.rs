//! `tiebreak rebase`: the whole series is replayed as trees, and commits are written only to land.

mod guess;
mod replay;
mod series;

use std::fmt::Write as _;
use std::sync::Arc;

use self::replay::{Replayed, replay};
use self::series::Series;
use super::commit::Committer;
use super::diff::Difference;
use super::history::Origin;
use super::hooks::{AfterHook, Hooks};
use super::landing::Landing;
use super::merge::side_effect;
use super::oid::Oid;
use super::plan::{Planned, Tips, bound_to};
use super::repo::Repo;
use super::work_tree::in_the_way;
use super::write::Write;
use crate::backend::{Error, Observer, Result, StepChanges};
use crate::model::{
    Abilities, Choices, ConflictedFile, Count, Operation, Preview, Step, StepState, preview_hash,
};

pub struct Rebase {
    preview: Arc<Preview>,
    series: Arc<Series>,
    /// As far as the choices allow: the steps after these are waiting.
    steps: Vec<Replayed>,
}

pub fn plan(
    repo: &Arc<Repo>,
    upstream: &str,
    branch: Option<&str>,
    onto: Option<&str>,
    observer: &Observer,
) -> Result<Rebase> {
    let series = Arc::new(Series::find(repo, upstream, branch, onto, observer)?);
    Rebase::new(repo, series, None, &Choices::default(), observer)
}

impl Rebase {
    /// `hash` is that of the first preview, which had no choices.
    fn new(
        repo: &Repo,
        series: Arc<Series>,
        hash: Option<&str>,
        choices: &Choices,
        observer: &Observer,
    ) -> Result<Self> {
        let steps = replay(repo, &series, choices, observer)?;
        let bound = bound_to(&series.tips());
        let reached = steps.last().map_or(series.onto_tree, Replayed::tree);
        // A colleague's clone may know the same upstream by another name.
        let unnamed = Operation::Rebase {
            upstream: String::new(),
            branch: Some(series.branch.name.clone()),
            onto: None,
        };
        let first_hash = || preview_hash(&unnamed, &bound).with(reached.raw()).finish();
        let hash = hash.map_or_else(first_hash, String::from);
        let mut preview = Preview::new(series.operation.clone(), hash, bound, series.sides.clone());
        let (branch, onto) = (&series.branch, series.onto());

        let states = steps.iter().map(|step| step.state).chain(std::iter::repeat(StepState::Waiting));
        preview.steps = series
            .commits
            .iter()
            .zip(states)
            .map(|(commit, state)| Step { commit: commit.version(), state })
            .collect();
        for (index, step) in steps.iter().enumerate() {
            preview.files.extend(step.merged.iter().flat_map(|merged| merged.conflicts.files(Some(index))));
        }
        let differences = repo.diff_with_renames(series.onto_tree, reached)?;
        match steps.last().filter(|step| step.after.is_none()).and_then(|step| step.merged.as_ref()) {
            Some(open) => preview.changes = open.conflicts.changes(&open.conflicts.without_own(differences)),
            None => {
                preview.problems = repo.problems(&differences, branch.commit)?;
                preview.changes = differences.iter().map(Difference::change).collect();
            }
        }
        // Which commit an edit belongs in is known only once all are replayed.
        let complete = steps.iter().all(|step| step.after.is_some());
        preview.changes.iter_mut().for_each(|change| change.editable &= complete);

        if series.up_to_date && choices.drop.is_empty() && choices.edits.is_empty() {
            preview.no_change = Some(format!("{} is already on top of {}", branch.name, onto.name));
        }
        let waiting = series.commits.len() - steps.len();
        let kept = Count(steps.iter().filter(|step| step.is_kept()).count() + waiting, "commit");
        preview.effects.push(format!(
            "Move {} to {kept} on top of {} ({})",
            branch.name,
            onto.name,
            onto.commit.short()
        ));
        let merges = Count(series.merges, "merge commit");
        preview
            .effects
            .extend((series.merges > 0).then(|| format!("Leave out {merges}, as git rebase does")));
        preview.effects.extend(side_effect(branch, series.holder.as_deref()));
        preview.blocked = in_the_way(series.holder.as_deref().filter(|_| complete), branch.commit, reached)?;
        preview.abilities =
            Abilities { edit: true, check: true, remote: branch.remote.is_some(), save_early: false };
        Ok(Self { preview: Arc::new(preview), series, steps })
    }

    /// The tree after each step that is kept, by the step's index, with the edits in place.
    fn trees(&self, repo: &Repo, choices: &Choices, observer: &Observer) -> Result<Vec<(usize, Oid)>> {
        let mut trees = Vec::new();
        for (index, step) in replay(repo, &self.series, choices, observer)?.iter().enumerate() {
            match (step.after, &step.merged) {
                (None, Some(open)) => return Err(open.conflicts.undecided(choices)),
                _ => trees.extend(step.is_kept().then_some((index, step.tree()))),
            }
        }
        // An edit joins the last commit that changes its file, and the later ones carry it along.
        for (path, text) in &choices.edits {
            let last = trees.last().map_or(self.series.onto_tree, |(_, tree)| *tree);
            let (unedited, edit) = (repo.entry(last, path)?, repo.replacing(last, path, text)?);
            for (_, tree) in trees.iter_mut().rev() {
                if repo.entry(*tree, path)? != unedited {
                    break;
                }
                *tree = repo.edit_tree(*tree, &edit)?;
            }
        }
        Ok(trees)
    }
}

impl Planned for Rebase {
    fn preview(&self) -> &Arc<Preview> {
        &self.preview
    }

    fn tips(&self) -> Tips {
        self.series.tips()
    }

    fn origins(&self, file: &ConflictedFile) -> [Origin; 2] {
        let commit = file.step.and_then(|step| self.series.commits.get(step));
        let ours = Origin::Among { tip: self.series.onto().commit, not: Some(self.series.branch.commit) };
        [ours, commit.map_or(Origin::None, |commit| Origin::Commit(commit.id))]
    }

    fn result(&self, repo: &Repo, choices: &Choices, observer: &Observer) -> Result<Oid> {
        Ok(self.trees(repo, choices, observer)?.last().map_or(self.series.onto_tree, |(_, tree)| *tree))
    }

    fn prepare(
        &self,
        repo: &Arc<Repo>,
        choices: &Choices,
        _: Option<&str>,
        observer: &Observer,
    ) -> Result<Write> {
        let Series { branch, upstream, commits, .. } = &*self.series;
        let onto = self.series.onto();
        let trees = self.trees(repo, choices, observer)?;
        let holder = repo.holder(branch)?;
        let home = holder.as_ref().unwrap_or(repo);
        let mut hooks = Hooks::new(home, observer)?;
        let named = (!home.is_on(branch.full_name())?).then_some(branch.name.as_str());
        hooks.ask("pre-rebase", &[upstream.name.as_str()].into_iter().chain(named).collect::<Vec<_>>())?;

        observer.note(format!("writing {}", Count(trees.len(), "commit")));
        let committer = Committer::new(home, observer)?;
        let (mut tip, mut rewritten) = (onto.commit, String::new());
        for (commit, tree) in trees.iter().filter_map(|(index, tree)| Some((commits.get(*index)?, *tree))) {
            // A commit that is already in its place stays as it is.
            if commit.parents == [tip] && commit.tree == tree {
                tip = commit.id;
                continue;
            }
            tip = committer.commit(tree, &[tip], Some(&commit.author), &commit.message)?;
            let _ = writeln!(rewritten, "{} {tip}", commit.id);
        }
        let after = (!rewritten.is_empty())
            .then(|| AfterHook { input: rewritten, ..AfterHook::new("post-rewrite", &["rebase"]) });
        Ok(Write::from(Landing {
            sources: [upstream].into_iter().chain(&self.series.onto).cloned().collect(),
            action: format!("rebase {} onto {}", branch.name, onto.name),
            summary: format!(
                "Rebased {} onto {}: {} ({})",
                branch.name,
                onto.name,
                Count(trees.len(), "commit"),
                tip.short()
            ),
            reflog: format!("rebase (finish): {} onto {}", branch.full_name(), onto.commit),
            notes: hooks.notes,
            hooks: after.into_iter().collect(),
            ..Landing::new(&self.preview.operation, branch, tip, holder.as_deref())
        }))
    }

    fn replay(&self, repo: &Repo, choices: &Choices, observer: &Observer) -> Result<Arc<dyn Planned>> {
        Ok(Arc::new(Self::new(repo, self.series.clone(), Some(&self.preview.hash), choices, observer)?))
    }

    fn compare_step(&self, repo: &Repo, index: usize) -> Result<StepChanges> {
        let commit = self.series.commits.get(index).ok_or_else(|| Error::unsupported("that commit"))?;
        let before = repo.changes(self.series.parent_tree(repo, commit)?, commit.tree)?;
        let Some(step) = self.steps.get(index) else { return Ok(StepChanges { before, after: Vec::new() }) };
        let differences = repo.diff_with_renames(step.before, step.tree())?;
        let after = match (step.after, &step.merged) {
            (None, Some(open)) => open.conflicts.changes(&open.conflicts.without_own(differences)),
            _ => differences.iter().map(Difference::change).collect(),
        };
        Ok(StepChanges { before, after })
    }
}
