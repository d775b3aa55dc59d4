//! `tiebreak undo`: reverses the newest local landing that is not undone yet.

use std::collections::BTreeSet;
use std::sync::Arc;

use uuid::Uuid;

use super::draft::{Guard, Uncommitted};
use super::history::Origin;
use super::landing::{Checkout, Landing, Receipt, State};
use super::merge::side_effect;
use super::oid::Oid;
use super::plan::{Planned, Tips, bound_to};
use super::refs::Rev;
use super::repo::Repo;
use super::work_tree::listing;
use super::write::Write;
use crate::backend::{Error, Observer, Result};
use crate::model::{Bound, Choices, ConflictedFile, Operation, Preview, Sides, preview_hash};

pub struct Undo {
    preview: Arc<Preview>,
    id: Uuid,
    undone: Landing,
    /// The branch as the landing left it.
    branch: Rev,
    /// The work tree that has the branch now, and its way back.
    files: Option<(Uncommitted, Checkout)>,
    /// About each later landing on a remote.
    passed_over: Vec<String>,
}

/// Undoing again goes further back, so an undo and what it undid are both passed over.
fn last_landing(repo: &Repo) -> Result<Option<(Uuid, Landing)>> {
    let mut undone = BTreeSet::new();
    for receipt in Receipt::all(repo) {
        let (id, landing) = receipt?;
        // A detached HEAD means nothing outside its own work tree.
        let elsewhere = landing.target.full_name() == "HEAD"
            && landing.checkout.as_ref().is_none_or(|checkout| checkout.dir.as_path() != repo.dir());
        let is_push = landing.target.remote.is_some();
        match landing.undoes {
            Some(earlier) => _ = undone.insert(earlier),
            None if is_push || elsewhere || undone.contains(&id) => {}
            None => return Ok(Some((id, landing))),
        }
    }
    Ok(None)
}

/// A sentence for each landing on a remote that came after the one with this id, newest first.
fn pushes_since(repo: &Repo, id: Uuid) -> Result<Vec<String>> {
    let mut sentences = Vec::new();
    for (_, push) in Receipt::all(repo).flatten().take_while(|(later, _)| *later > id) {
        let (old, new) = (push.target.commit, push.new);
        if push.target.remote.is_some() {
            let is_one_commit = repo.find(&format!("{new}^"))? == Some(old);
            let what = if is_one_commit {
                format!("--commit {}", new.short())
            } else {
                format!("--to {}", old.short())
            };
            sentences.push(format!(
                "The landing \"{}\" stays, as undo never rewinds a remote; to take it back, pull it and run tiebreak revert {what}",
                push.action
            ));
        }
    }
    Ok(sentences)
}

fn would_discard(undone: &Landing, why: String) -> Error {
    Error::refused("later_work", format!("cannot undo \"{}\": {why}", undone.action))
}

pub fn plan(repo: &Arc<Repo>) -> Result<Undo> {
    let Some((id, undone)) = last_landing(repo)? else {
        let push = pushes_since(repo, Uuid::nil())?.into_iter().next();
        let advice = push.map_or("; see tiebreak revert".into(), |push| format!(". {push}"));
        return Err(Error::refused(
            "nothing_to_undo",
            format!("there is no local landing to undo here{advice}"),
        ));
    };
    let (name, old) = (&undone.target.name, undone.target.commit);
    let branch = match repo.branch(undone.target.full_name())? {
        Some(branch) if branch.commit == undone.new => branch,
        Some(branch) => {
            let why = format!("{name} has moved on to {} since; use tiebreak revert", branch.commit.short());
            return Err(would_discard(&undone, why));
        }
        None => return Err(would_discard(&undone, format!("{name} is gone; see git reflog"))),
    };
    let holder = repo.holder(&branch)?;
    let checkout = way_back(&undone, holder.as_deref())?;
    let work = holder.map(|home| Uncommitted::read(repo, home, branch.clone())).transpose()?;
    let mut files = work.zip(checkout);
    if let Some((work, checkout)) = &mut files {
        // The user may have gone back by hand, as with `git reset --hard` after a revert.
        if work.state == checkout.to {
            checkout.from = checkout.to.clone();
        }
        refuse_later_edits(repo, &undone, &work.state, checkout)?;
    }

    let tips = tips(&branch);
    let mut bound = files.as_ref().map_or_else(|| bound_to(&tips), |(work, _)| work.bound(&tips));
    bound.insert("landing".into(), id.to_string());
    let hash = preview_hash(&Operation::Undo, &bound).finish();
    let sides = Sides {
        base: undone.new.short(),
        ours: name.clone(),
        theirs: format!("before \"{}\"", undone.action),
    };
    let mut preview = Preview::new(Operation::Undo, hash, bound, sides);
    preview.changes = match files.as_ref().filter(|_| !only_committed(&undone)) {
        Some((_, checkout)) => repo.changes(checkout.from.files, checkout.to.files)?,
        None => repo.changes(undone.new, old)?,
    };
    preview.changes.iter_mut().for_each(|change| change.editable = false);
    preview.effects = effects(repo, &undone, &branch, files.as_ref().map(|(work, _)| work))?;
    let passed_over = pushes_since(repo, id)?;
    preview.effects.extend(passed_over.clone());
    Ok(Undo { preview: Arc::new(preview), id, undone, branch, files, passed_over })
}

/// A publish that rewrote no file, as one with an edit does.
fn only_committed(undone: &Landing) -> bool {
    let same_files = undone.checkout.as_ref().is_some_and(|made| made.from.files == made.to.files);
    matches!(undone.operation, Operation::Publish { .. }) && same_files
}

fn tips(branch: &Rev) -> Tips {
    vec![("target_tip", branch.clone())]
}

/// A draft needs a work tree to go back to; a branch alone can move without one.
fn way_back(undone: &Landing, holder: Option<&Repo>) -> Result<Option<Checkout>> {
    let is_detached = undone.target.full_name() == "HEAD";
    match (undone.checkout.as_ref().filter(|_| undone.draft.is_some() || is_detached), holder) {
        (Some(made), Some(holder)) => Ok(Some(Checkout::new(holder, made.to.clone(), made.from.clone()))),
        (Some(made), None) => {
            let was = if is_detached { undone.new.short() } else { undone.target.name.clone() };
            Err(would_discard(undone, format!("{} has since left {was}; switch back to it first", made.dir)))
        }
        (None, holder) => {
            let (from, to) = (State::clean(undone.new), State::clean(undone.target.commit));
            Ok(holder.map(|holder| Checkout::new(holder, from, to)))
        }
    }
}

/// Work on other paths survives. The landing checks again, with the index locked.
fn refuse_later_edits(repo: &Repo, undone: &Landing, now: &State, checkout: &Checkout) -> Result<()> {
    let (rewritten, affected) = checkout.changes(repo)?;
    let rewritten: BTreeSet<_> = rewritten.into_iter().map(|file| file.path).collect();
    let mut edited = BTreeSet::new();
    for file in repo.diff(checkout.from.files, now.files)? {
        let unseen = file.after.is_none() && checkout.from.untracked.contains(&file.path);
        edited.extend(Some(file.path).filter(|path| rewritten.contains(path) && !unseen));
    }
    let staged = repo.diff(checkout.from.index, now.index)?.into_iter().map(|file| file.path);
    edited.extend(staged.filter(|path| affected.contains(path)));
    if edited.is_empty() {
        return Ok(());
    }
    Err(would_discard(
        undone,
        format!("that would discard later changes to {}; stash or revert those first", listing(&edited)),
    ))
}

fn effects(repo: &Repo, undone: &Landing, branch: &Rev, work: Option<&Uncommitted>) -> Result<Vec<String>> {
    let (name, old, new) = (&branch.name, undone.target.commit, undone.new);
    let mut effects = vec![format!("Undo \"{}\"", undone.action)];
    effects.extend((old != new).then(|| format!("Move {name} back from {} to {}", new.short(), old.short())));
    match work.filter(|_| undone.draft.is_some()) {
        Some(work) if only_committed(undone) => {
            effects.push(format!("Leave the commit's changes in {}, uncommitted", work.home.dir().display()));
        }
        Some(work) => {
            effects.push(format!(
                "Put the files and the index in {} back as they were",
                work.home.dir().display()
            ));
            effects.extend(work.keeping());
        }
        None => effects.extend(side_effect(branch, work.map(|work| &*work.home))),
    }
    let upstream =
        repo.upstream(branch)?.filter(|upstream| upstream.full_name().starts_with("refs/remotes/"));
    if let Some(upstream) = upstream.filter(|_| old != new)
        && repo.is_ancestor(new, upstream.commit)?
    {
        effects.push(format!("Leave {} as it is: it keeps {}", upstream.name, new.short()));
    }
    Ok(effects)
}

impl Planned for Undo {
    fn preview(&self) -> &Arc<Preview> {
        &self.preview
    }

    fn tips(&self) -> Tips {
        tips(&self.branch)
    }

    fn bound_now(&self, repo: &Repo) -> Result<Bound> {
        let mut bound = match &self.files {
            Some((work, _)) => work.bound_now(&self.tips())?,
            None => repo.tips_now(&self.tips())?,
        };
        bound.insert("landing".into(), last_landing(repo)?.map(|(id, _)| id.to_string()).unwrap_or_default());
        Ok(bound)
    }

    fn origins(&self, _: &ConflictedFile) -> [Origin; 2] {
        [Origin::None; 2]
    }

    fn result(&self, repo: &Repo, _: &Choices, _: &Observer) -> Result<Oid> {
        match (&self.files, &self.undone.draft) {
            (Some((_, checkout)), Some(_)) => Ok(checkout.to.files),
            _ => repo.tree_of(self.undone.target.commit),
        }
    }

    fn prepare(&self, repo: &Arc<Repo>, _: &Choices, _: Option<&str>, _: &Observer) -> Result<Write> {
        let Self { undone, branch, .. } = self;
        if last_landing(repo)?.map(|(id, _)| id) != Some(self.id) {
            return Err(Error::stale(
                &Operation::Undo,
                "something else has landed since the preview; review the new one",
            ));
        }
        let old = undone.target.commit;
        // Decisions made in a draft live nowhere else. A commit stays in the reflog.
        let keeps = undone.draft.is_some() && !only_committed(undone);
        let guard = |work: &Uncommitted| match keeps {
            true => Guard::keeping(repo, work, &Operation::Undo),
            false => Ok(Guard::new(work)),
        };
        let place = match old == undone.new {
            true => String::new(),
            false => format!("; {} is back at {}, from {}", branch.name, old.short(), undone.new.short()),
        };
        Ok(Write::from(Landing {
            checkout: self.files.as_ref().map(|(_, checkout)| checkout.clone()),
            draft: self.files.as_ref().map(|(work, _)| guard(work)).transpose()?,
            undoes: Some(self.id),
            notes: self.passed_over.clone(),
            action: format!("undo \"{}\"", undone.action),
            summary: format!("Undid \"{}\"{place}", undone.action),
            reflog: format!("undo: {}", undone.action),
            ..Landing::new(&Operation::Undo, branch, old, None)
        }))
    }
}
