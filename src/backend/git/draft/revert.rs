//! `tiebreak revert`: an earlier version, or the undoing of one commit, becomes the draft.

use std::sync::Arc;

use super::{Guard, Uncommitted};
use crate::backend::git::command::refused_for;
use crate::backend::git::history::Origin;
use crate::backend::git::landing::{Landing, State};
use crate::backend::git::oid::Oid;
use crate::backend::git::plan::{Planned, Tips};
use crate::backend::git::repo::Repo;
use crate::backend::git::three_way::Merged;
use crate::backend::git::write::Write;
use crate::backend::{Error, Observer, Result};
use crate::model::{
    Abilities, Bound, Choices, ConflictedFile, Operation, Preview, RevertMode, Sides, preview_hash,
};

pub struct Revert {
    preview: Arc<Preview>,
    work: Uncommitted,
    version: Oid,
    merged: Merged,
    /// Such as "revert main to 3e1f0c2".
    action: String,
    /// What publish will offer.
    message: String,
}

pub fn plan(
    repo: &Arc<Repo>,
    mode: RevertMode,
    version: &str,
    branch: Option<&str>,
    replace_draft: Option<&String>,
    observer: &Observer,
) -> Result<Revert> {
    let work = Uncommitted::on(repo, branch, observer)?;
    let commit = repo.described(repo.version(Some(version))?)?;
    let (name, id, short) = (work.branch.name.clone(), commit.id, commit.id.short());
    let draft = (!work.is_empty()).then(|| work.hash());
    let operation = Operation::Revert {
        mode,
        version: id.to_string(),
        branch: Some(name.clone()),
        replace_draft: draft.clone(),
    };
    match (replace_draft, &draft) {
        (None, Some(hash)) => return Err(draft_exists(&name, hash, operation)),
        (Some(named), _) if draft.as_ref() != Some(named) => return Err(another_draft(&work)),
        _ => {}
    }

    let subject = commit.version().subject().to_owned();
    let (base, theirs, their_name, action, message) = match mode {
        RevertMode::To => (
            work.committed,
            commit.tree,
            short.clone(),
            format!("revert {name} to {short}"),
            format!("Revert to \"{subject}\"\n\nThis restores the content of commit {id}."),
        ),
        RevertMode::Commit => (
            commit.tree,
            repo.tree_before(&commit)?,
            format!("before {short}"),
            format!("revert {short} on {name}"),
            format!("Revert \"{subject}\"\n\nThis reverts commit {id}."),
        ),
    };
    let sides = Sides { base: short.clone(), ours: name.clone(), theirs: their_name };
    let merged = Merged::of_trees(repo, [base, work.committed, theirs], &sides)?;
    let bound = work.bound(&work.tips());
    let hash = preview_hash(&operation, &bound).with(merged.tree.raw()).finish();
    let mut preview = Preview::new(operation, hash, bound, sides);
    merged.describe(repo, [work.committed, theirs], &mut preview)?;
    preview.abilities = Abilities { edit: true, check: true, ..Abilities::default() };
    if preview.changes.is_empty() && work.is_empty() {
        preview.no_change = Some(match mode {
            RevertMode::To => format!("{name} already has the content of {short}"),
            RevertMode::Commit => format!("{name} has none of the changes of {short}"),
        });
    } else {
        let dir = work.home.dir().display();
        let write = match work.is_empty() {
            true => format!("Write the result to the files in {dir}, as your draft"),
            false => format!("Replace your uncommitted work in {dir} with the result"),
        };
        let stays = format!("Leave {name} at {} until you publish", work.branch.commit.short());
        preview.effects = [write].into_iter().chain(work.keeping()).chain([stays]).collect();
    }
    Ok(Revert { preview: Arc::new(preview), work, version: id, merged, action, message })
}

fn draft_exists(branch: &str, hash: &str, replacing: Operation) -> Error {
    let message = format!(
        "{branch} has uncommitted work; publish or stash it, or replace it with --replace-draft {hash}"
    );
    refused_for("draft_exists", message, replacing)
}

fn another_draft(work: &Uncommitted) -> Error {
    let message = match work.is_empty() {
        true => "there is no uncommitted work to replace; revert without --replace-draft",
        false => "your uncommitted work no longer has that hash; look at it with tiebreak draft show",
    };
    Error::Stale { code: "draft_hash_changed".into(), message: message.into(), instead: None }
}

impl Planned for Revert {
    fn preview(&self) -> &Arc<Preview> {
        &self.preview
    }

    fn tips(&self) -> Tips {
        self.work.tips()
    }

    fn bound_now(&self, _: &Repo) -> Result<Bound> {
        self.work.bound_now(&self.tips())
    }

    fn origins(&self, _: &ConflictedFile) -> [Origin; 2] {
        [
            Origin::Among { tip: self.work.branch.commit, not: Some(self.version) },
            Origin::Commit(self.version),
        ]
    }

    fn result(&self, repo: &Repo, choices: &Choices, _: &Observer) -> Result<Oid> {
        self.merged.result(repo, choices)
    }

    /// The result is staged, as by `git revert --no-commit`, so git too counts restored files in.
    fn prepare(&self, repo: &Arc<Repo>, choices: &Choices, _: Option<&str>, _: &Observer) -> Result<Write> {
        let (branch, tree) = (&self.work.branch, self.merged.result(repo, choices)?);
        let landing = self.work.landing(repo, &self.preview.operation, branch.commit, State::clean(tree))?;
        let summary = match tree == self.work.committed {
            true => format!("The result is the same as {}, so there is nothing to publish", branch.name),
            false => format!("The revert is now your draft of {}, not yet committed", branch.name),
        };
        Ok(Write::from(Landing {
            draft: landing.draft.map(|guard| Guard { message: Some(self.message.clone()), ..guard }),
            action: self.action.clone(),
            reflog: self.action.clone(),
            summary,
            ..landing
        }))
    }
}
