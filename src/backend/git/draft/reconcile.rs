//! `tiebreak reconcile`: carries uncommitted work, or a stash, from its base onto a newer tip.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Uncommitted;
use crate::backend::git::command::{both, refused_for};
use crate::backend::git::history::Origin;
use crate::backend::git::hooks::AfterHook;
use crate::backend::git::landing::{Landing, State};
use crate::backend::git::merge::verify_signature;
use crate::backend::git::oid::Oid;
use crate::backend::git::plan::{Planned, Tips};
use crate::backend::git::refs::Rev;
use crate::backend::git::repo::Repo;
use crate::backend::git::three_way::Merged;
use crate::backend::git::tree::{Edits, parents};
use crate::backend::git::work_tree::listing;
use crate::backend::git::write::Write;
use crate::backend::{Error, Observer, Result};
use crate::model::{
    Abilities, Bound, Choices, ConflictedFile, Count, FilePath, Hasher, Operation, Preview, Sides,
    preview_hash,
};

pub struct Reconcile {
    preview: Arc<Preview>,
    work: Uncommitted,
    course: Course,
    merged: Merged,
    /// What is staged afterwards, as a tree.
    index: Oid,
}

/// What is carried, and from where to where.
struct Course {
    base: Oid,
    tip: Rev,
    stash: Option<Rev>,
    /// What is already there.
    ours: State,
    /// The draft.
    theirs: State,
}

pub fn plan(
    repo: &Arc<Repo>,
    branch: Option<&str>,
    onto: Option<&str>,
    stash: Option<u32>,
    observer: &Observer,
) -> Result<Reconcile> {
    let work = Uncommitted::on(repo, branch, observer)?;
    let course = match stash {
        Some(number) => Course::of_stash(repo, &work, number)?,
        None => Course::of_work(repo, &work, onto)?,
    };
    let Course { base, tip, ours, theirs, .. } = &course;
    let (name, moves) = (&work.branch.name, course.stash.is_none());
    let draft = course.stash.as_ref().map_or("your draft", |stash| &stash.name);
    let there = if moves || work.is_empty() { &tip.name } else { "your files" };
    let sides = Sides { base: base.short(), ours: there.into(), theirs: draft.into() };
    let operation =
        Operation::Reconcile { branch: Some(name.clone()), onto: moves.then(|| tip.name.clone()), stash };
    let bound =
        course.bound(work.bound(&course.tips(&work)), Some(*base), course.stash.as_ref().map(|it| it.commit));

    let (own, arriving) = if moves { repo.divergence(*base, tip.commit)? } else { (0, 0) };
    if own > 0 && arriving > 0 {
        return Err(own_commits(&work.branch, tip, own));
    }
    let up_to_date = moves && arriving == 0;
    observer.note(format!("carrying {draft} onto {}", tip.name));
    let base_tree = repo.tree_of(*base)?;
    let merged = match up_to_date {
        true => Merged::clean(ours.files),
        false => Merged::of_trees(repo, [base_tree, ours.files, theirs.files], &sides)?,
    };
    let (index, unstaged) = match up_to_date {
        true => (ours.index, BTreeSet::new()),
        false => course.staged(repo, base_tree, &merged, &sides)?,
    };
    let hash = preview_hash(&operation, &bound).with(merged.tree.raw()).with(index.raw()).finish();
    let mut preview = Preview::new(operation, hash, bound, sides);
    merged.describe(repo, [ours.files, theirs.files], &mut preview)?;
    preview.abilities = Abilities { edit: true, check: true, ..Abilities::default() };

    if up_to_date {
        let fetched =
            if tip.full_name().starts_with("refs/remotes/") { ", as of the last git fetch" } else { "" };
        preview.no_change = Some(format!("{name} already contains {}{fetched}", tip.name));
    } else if !moves && preview.changes.is_empty() && index == ours.index {
        preview.no_change = Some(format!("the work tree already has all that is in {draft}"));
    } else {
        preview.effects = effects(&work, &course, arriving, &unstaged);
    }
    Ok(Reconcile { preview: Arc::new(preview), work, course, merged, index })
}

fn effects(
    work: &Uncommitted,
    course: &Course,
    arriving: usize,
    unstaged: &BTreeSet<FilePath>,
) -> Vec<String> {
    let (name, dir, tip) = (&work.branch.name, work.home.dir().display(), &course.tip);
    let mut effects = match &course.stash {
        Some(stash) => {
            vec![format!("Apply {} to the files in {dir}, uncommitted, and keep the stash", stash.name)]
        }
        None => vec![
            format!(
                "Fast-forward {name} by {} to {} ({})",
                Count(arriving, "commit"),
                tip.name,
                tip.commit.short()
            ),
            format!(
                "Update the files in {dir}{}",
                if work.is_empty() { "" } else { "; your work stays uncommitted" }
            ),
        ],
    };
    if !unstaged.is_empty() {
        let verb = if course.stash.is_some() { "Leave the index as it is for" } else { "Unstage" };
        effects.push(format!("{verb} what conflicted: {}", listing(unstaged)));
    }
    effects.extend(work.keeping());
    effects
}

fn own_commits(branch: &Rev, tip: &Rev, count: usize) -> Error {
    let rebase =
        Operation::Rebase { upstream: tip.name.clone(), branch: Some(branch.name.clone()), onto: None };
    let message = format!(
        "{} has {} of its own that {} lacks, and reconcile carries only uncommitted work; run {}",
        branch.name,
        Count(count, "commit"),
        tip.name,
        rebase.command_line()
    );
    refused_for("branch_has_commits", message, rebase)
}

impl Course {
    fn of_work(repo: &Repo, work: &Uncommitted, onto: Option<&str>) -> Result<Self> {
        let tip = match onto {
            Some(name) => repo.rev(name)?,
            None => repo.upstream(&work.branch)?.ok_or_else(|| {
                let message =
                    format!("{} has no upstream; name what to move to with --onto", work.branch.name);
                Error::refused("no_upstream", message)
            })?,
        };
        let ours = State::clean(repo.tree_of(tip.commit)?);
        Ok(Self { base: work.branch.commit, tip, stash: None, ours, theirs: work.state.clone() })
    }

    /// A stash is merged into the work tree as it is, so other uncommitted work may be there.
    fn of_stash(repo: &Repo, work: &Uncommitted, number: u32) -> Result<Self> {
        let name = format!("stash@{{{number}}}");
        let unknown = || Error::refused("unknown_stash", format!("there is no {name}; see git stash list"));
        // Git would take a much larger number for a date.
        let id = if number < 100_000_000 { repo.find(&name)? } else { None };
        let commit = repo.described(id.ok_or_else(unknown)?)?;
        let [base, index, untracked @ ..] = &commit.parents[..] else { return Err(unknown()) };
        let mut extra = Edits::new();
        if let Some(untracked) = untracked.first() {
            let files = repo.diff(repo.empty_tree()?, *untracked)?;
            extra.extend(files.into_iter().map(|file| (file.path, file.after)));
        }
        let theirs = State {
            index: repo.tree_of(*index)?,
            files: repo.edit_tree(commit.tree, &extra)?,
            untracked: extra.into_keys().collect(),
        };
        let stash = Rev { name, reference: None, object: commit.id, commit: commit.id, remote: None };
        Ok(Self {
            base: *base,
            tip: work.branch.clone(),
            stash: Some(stash),
            ours: work.state.clone(),
            theirs,
        })
    }

    fn tips(&self, work: &Uncommitted) -> Tips {
        let base = self.stash.is_none().then(|| ("base", work.branch.clone()));
        [("tip", self.tip.clone())].into_iter().chain(base).collect()
    }

    /// With a stash, its base is bound, and the draft's hash covers both it and the work tree.
    fn bound(&self, mut bound: Bound, base: Option<Oid>, stash: Option<Oid>) -> Bound {
        if self.stash.is_some() {
            let hash =
                Hasher::new().with_optional(bound.get("draft_hash")).with_optional(stash.map(String::from));
            bound.insert("draft_hash".into(), hash.finish());
            bound.insert("base".into(), base.map(String::from).unwrap_or_default());
        }
        bound
    }

    /// The staged changes carried along, and the paths at which that conflicted. Those are left
    /// unstaged, since the user decides files and never sees the index.
    fn staged(
        &self,
        repo: &Repo,
        base: Oid,
        files: &Merged,
        sides: &Sides,
    ) -> Result<(Oid, BTreeSet<FilePath>)> {
        let Self { ours, theirs, .. } = self;
        let all_staged = ours.index == ours.files && theirs.index == theirs.files;
        let apart = (!all_staged)
            .then(|| Merged::of_trees(repo, [base, ours.index, theirs.index], sides))
            .transpose()?;
        let merged = apart.as_ref().unwrap_or(files);
        let conflicted = merged.conflicts.paths();
        if conflicted.is_empty() {
            return Ok((merged.tree, BTreeSet::new()));
        }
        // A rename is unstaged whole, or the next commit would only delete the file.
        let renames = repo.diff_with_renames(base, theirs.index)?.into_iter();
        let sources: Vec<_> =
            renames.filter(|file| conflicted.contains(&file.path)).filter_map(|file| file.from).collect();
        let as_ours = |path: &FilePath| {
            Ok((path.clone(), repo.entry(ours.index, path)?.filter(|entry| entry.tree().is_none())))
        };
        let unstaged = conflicted.into_iter().chain(&sources).map(as_ours).collect::<Result<Edits>>()?;
        let named = merged.conflicts.items.iter().map(|item| item.path.clone()).collect();
        Ok((repo.edit_tree(merged.tree, &unstaged)?, named))
    }
}

/// An index cannot hold a file and a directory of one name, so where `files` has replaced the one
/// with the other, the removal is staged.
fn making_room(repo: &Repo, index: Oid, files: Oid) -> Result<Oid> {
    let unstaged = repo.diff(index, files)?;
    let added: BTreeSet<_> =
        unstaged.iter().filter(|file| file.before.is_none()).map(|file| &file.path).collect();
    let directories: BTreeSet<_> = added.iter().flat_map(|path| parents(path)).collect();
    let clashes =
        |path: &&FilePath| directories.contains(path) || parents(path).any(|dir| added.contains(&dir));
    let removed = unstaged.iter().filter(|file| file.after.is_none()).map(|file| &file.path).filter(clashes);
    repo.edit_tree(index, &removed.map(|path| (path.clone(), None)).collect())
}

impl Planned for Reconcile {
    fn preview(&self) -> &Arc<Preview> {
        &self.preview
    }

    fn tips(&self) -> Tips {
        self.course.tips(&self.work)
    }

    fn bound_now(&self, repo: &Repo) -> Result<Bound> {
        let stash = || self.course.stash.as_ref().map_or(Ok(None), |stash| repo.now(stash));
        let (bound, stash) = both(|| self.work.bound_now(&self.tips()), stash);
        let stash = stash?;
        let base = stash.map_or(Ok(None), |stash| repo.find_commit(&format!("{stash}^")))?;
        Ok(self.course.bound(bound?, base, stash))
    }

    fn origins(&self, _: &ConflictedFile) -> [Origin; 2] {
        let Course { base, tip, stash, .. } = &self.course;
        let theirs = stash.as_ref().map_or(Origin::None, |stash| Origin::Commit(stash.commit));
        [Origin::Among { tip: tip.commit, not: Some(*base) }, theirs]
    }

    fn result(&self, repo: &Repo, choices: &Choices, _: &Observer) -> Result<Oid> {
        self.merged.result(repo, choices)
    }

    fn prepare(&self, repo: &Arc<Repo>, choices: &Choices, _: Option<&str>, _: &Observer) -> Result<Write> {
        let Self { work, course: Course { tip, stash, theirs, .. }, .. } = self;
        let (name, files) = (&work.branch.name, self.merged.result(repo, choices)?);
        let index = making_room(repo, self.index, files)?;
        let to = State { index, files, untracked: theirs.untracked.clone() };
        let landing = work.landing(repo, &self.preview.operation, tip.commit, to)?;
        let Some(stash) = stash else {
            verify_signature(repo, tip)?;
            let carried = if work.is_empty() { "" } else { ", with your work still uncommitted" };
            return Ok(Write::from(Landing {
                sources: vec![tip.clone()],
                action: format!("reconcile {name} with {}", tip.name),
                summary: format!("Brought {name} up to {} ({}){carried}", tip.name, tip.commit.short()),
                reflog: format!("reconcile {}: Fast-forward", tip.name),
                hooks: vec![AfterHook::new("post-merge", &["0"])],
                ..landing
            }));
        };
        Ok(Write::from(Landing {
            sources: vec![stash.clone()],
            action: format!("reconcile {} with {name}", stash.name),
            summary: format!("Applied {} to {name}, uncommitted", stash.name),
            reflog: format!("reconcile {}", stash.name),
            notes: vec![format!("The stash is kept; remove it with git stash drop {}.", stash.name)],
            ..landing
        }))
    }
}
