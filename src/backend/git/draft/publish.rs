//! `tiebreak publish`: commits the draft exactly as it was reviewed.

use std::sync::Arc;

use bstr::ByteSlice;

use super::{Guard, Uncommitted};
use crate::backend::git::commit::Committer;
use crate::backend::git::history::Origin;
use crate::backend::git::hooks::{AfterHook, CommitKind, Hooks};
use crate::backend::git::landing::{Landing, Receipt, State};
use crate::backend::git::oid::Oid;
use crate::backend::git::plan::{Planned, Tips};
use crate::backend::git::repo::Repo;
use crate::backend::git::three_way::Merged;
use crate::backend::git::write::Write;
use crate::backend::{Error, Observer, Result};
use crate::model::{
    Abilities, Bound, Change, Choices, ConflictedFile, Count, Operation, Preview, Sides, preview_hash,
};

pub struct Publish {
    preview: Arc<Preview>,
    work: Uncommitted,
}

fn unchanged(work: &Uncommitted) -> Error {
    let message = format!(
        "the tracked files are the same as {}, so there is nothing to publish; edit one, or git add a new one",
        work.branch.name
    );
    Error::refused("draft_unchanged", message)
}

pub fn plan(repo: &Arc<Repo>, branch: Option<&str>, observer: &Observer) -> Result<Publish> {
    let work = Uncommitted::on(repo, branch, observer)?;
    if work.state.files == work.committed {
        return Err(unchanged(&work));
    }
    let (name, tip) = (&work.branch.name, work.branch.commit.short());
    let (operation, bound) = (Operation::Publish { branch: Some(name.clone()) }, work.bound(&work.tips()));
    let hash = preview_hash(&operation, &bound).finish();
    let sides = Sides { base: tip.clone(), ours: name.clone(), theirs: "your draft".into() };
    let mut preview = Preview::new(operation, hash, bound, sides);
    // With the tip as both sides, any fault that the draft brings into a data file is a problem.
    Merged::clean(work.state.files).describe(repo, [work.committed; 2], &mut preview)?;
    preview.message = Some(offered_message(&work).unwrap_or_else(|| plain_message(&preview.changes)));
    preview.effects =
        vec![format!("Add one commit to {name}, after {tip}, with these changes, staged or not")];
    preview.abilities = Abilities { edit: true, check: true, ..Abilities::default() };
    Ok(Publish { preview: Arc::new(preview), work })
}

/// The message of the revert that made exactly this draft.
fn offered_message(work: &Uncommitted) -> Option<String> {
    let made_it = |landing: &Landing| {
        let files = landing.checkout.as_ref().map(|checkout| checkout.to.files);
        landing.new == work.branch.commit && files == Some(work.state.files)
    };
    Receipt::all(&work.home)
        .flatten()
        .map(|(_, landing)| landing)
        .filter(made_it)
        .find_map(|landing| landing.draft?.message)
}

fn plain_message(changes: &[Change]) -> String {
    match changes {
        [only] => format!("Update {}", only.path),
        _ => format!("Update {}", Count(changes.len(), "file")),
    }
}

impl Planned for Publish {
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
        [Origin::None; 2]
    }

    fn result(&self, repo: &Repo, choices: &Choices, _: &Observer) -> Result<Oid> {
        Merged::clean(self.work.state.files).result(repo, choices)
    }

    fn prepare(
        &self,
        repo: &Arc<Repo>,
        choices: &Choices,
        message: Option<&str>,
        observer: &Observer,
    ) -> Result<Write> {
        let Uncommitted { home, branch, committed, state, .. } = &self.work;
        let tree = self.result(repo, choices, observer)?;
        if tree == *committed {
            return Err(unchanged(&self.work));
        }
        // It may be another work tree than `repo`, with settings of its own.
        home.forget_settings();
        let mut hooks = Hooks::new(home, observer)?;
        let message = hooks.before_commit(CommitKind::PLAIN, branch, tree, message.unwrap_or_default())?;
        let new = Committer::new(home, observer)?.commit(tree, &[branch.commit], None, &message)?;
        let landing = self.work.landing(repo, &self.preview.operation, new, State::clean(tree))?;
        // A copy is needed only of what neither commit has: a half-staged or a since edited file.
        let staged: Vec<_> = repo.diff(*committed, state.index)?;
        let mut loses = tree != state.files;
        for file in staged.iter().filter(|file| file.after.is_some()) {
            loses |= repo.entry(tree, &file.path)? != file.after;
        }
        let subject = message.lines().next().unwrap_or_default().to_str_lossy();
        Ok(Write::from(Landing {
            draft: landing.draft.map(|guard| Guard { copy: guard.copy.filter(|_| loses), ..guard }),
            action: format!("publish your draft of {}", branch.name),
            summary: format!("Committed your draft to {} ({})", branch.name, new.short()),
            reflog: format!("commit: {subject}"),
            notes: hooks.notes,
            hooks: vec![AfterHook::new("post-commit", &[])],
            ..landing
        }))
    }
}
