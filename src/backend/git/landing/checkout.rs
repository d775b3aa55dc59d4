//! Takes a work tree's files and index from one state to another, and back if that is cut short.
//! Paths that are the same in both states are left alone, whatever is in them.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Workshop;
use crate::backend::Result;
use crate::backend::git::command::both;
use crate::backend::git::diff::Difference;
use crate::backend::git::index::{Hidden, Index, Objects};
use crate::backend::git::oid::{Entry, Oid};
use crate::backend::git::repo::Repo;
use crate::backend::git::tree::{Edits, parents};
use crate::backend::git::work_tree::refuse_in_the_way;
use crate::model::{FilePath, Text};

/// What the index and the files hold, each as a tree or a commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    pub index: Oid,
    pub files: Oid,
    /// Files that git is not told of. Others that the index lacks are marked as by `git add -N`.
    pub untracked: BTreeSet<FilePath>,
}

impl State {
    pub fn clean(commit: Oid) -> Self {
        Self { index: commit, files: commit, untracked: BTreeSet::new() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkout {
    /// The top of the work tree.
    pub dir: Text,
    pub from: State,
    pub to: State,
}

/// A checkout that nothing stands in the way of.
pub struct Moving<'a> {
    checkout: &'a Checkout,
    /// The paths whose file or entry changes.
    affected: BTreeSet<FilePath>,
    /// Those of them that hold uncommitted work.
    unstaged: Edits,
}

impl Checkout {
    pub fn new(holder: &Repo, from: State, to: State) -> Self {
        Self { dir: holder.dir().into(), from, to }
    }

    /// How the files change, and every path whose file or entry does.
    pub fn changes(&self, repo: &Repo) -> Result<(Vec<Difference>, BTreeSet<FilePath>)> {
        let Self { from, to, .. } = self;
        let files = repo.diff(from.files, to.files)?;
        let alike = from.index == from.files && to.index == to.files;
        let entries = if alike { Vec::new() } else { repo.diff(from.index, to.index)? };
        let affected = files.iter().chain(&entries).map(|difference| difference.path.clone()).collect();
        Ok((files, affected))
    }

    /// Checks that each affected path is as `from` says. Changes only the workshop's index, which
    /// then describes the files.
    pub fn begin(&self, workshop: &Workshop) -> Result<Moving<'_>> {
        let (repo, index) = (workshop.repo, workshop.new_index()?);
        let indexed = || Ok((index.staged_against(self.from.index)?, repo.unmerged()?, index.hidden()?));
        let compared = || {
            let (files, affected) = self.changes(repo)?;
            let unstaged = edits_between(repo, self.from.index, self.from.files, &affected)?;
            Ok((files, affected, unstaged))
        };
        let (indexed, compared): (Result<_>, Result<_>) = both(indexed, compared);
        let ((staged, unmerged, hidden), (files, affected, unstaged)) = (indexed?, compared?);
        index.set(&unstaged)?;
        let mut edited = index.edited(&affected)?;
        for (path, file) in
            repo.as_blobs(affected.iter().filter(|path| hidden.contains_key(path)), Objects::OnlyName)?
        {
            edited.extend((repo.entry(self.from.files, &path)? != Some(file)).then_some(path));
        }

        // An index cannot hold a file and a directory of one name.
        let directories: BTreeSet<_> = affected.iter().flat_map(parents).collect();
        let clashes = |path: &FilePath| {
            directories.contains(path) || parents(path).chain([path.clone()]).any(|it| affected.contains(&it))
        };
        let mut blocked: BTreeSet<_> =
            staged.into_iter().filter(clashes).chain(unmerged.into_keys()).collect();
        blocked.extend(repo.obstacles_to(&files)?);
        for Difference { path, before, after, .. } in &files {
            // A file that the user deleted is not in the way of its deletion.
            if before.is_some() && edited.contains(path) && (after.is_some() || repo.stat(path).is_some()) {
                blocked.insert(path.clone());
            }
        }
        refuse_in_the_way(&blocked)?;
        Ok(Moving { checkout: self, affected, unstaged })
    }

    /// Marks the affected files that the index lacks as meant to be added.
    fn intend_to_add(&self, workshop: &Workshop, entries: &Edits) -> Result<()> {
        let wanted = |path: &&FilePath| !self.to.untracked.contains(path) && workshop.repo.has_file(path);
        let paths: Vec<_> = entries
            .iter()
            .filter(|(_, entry)| entry.is_none())
            .map(|(path, _)| path)
            .filter(wanted)
            .collect();
        if paths.is_empty() {
            return Ok(());
        }
        let add = [
            "--literal-pathspecs",
            "add",
            "-N",
            "-f",
            "--sparse",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
        ];
        workshop.run(workshop.index().git(&add).paths(paths))
    }

    /// After the refs moved: puts the index in step with the files.
    pub fn complete(&self, workshop: &Workshop) -> Result<()> {
        if !workshop.holds_index() {
            // Someone removed our lock and may have staged things, so only untouched entries change.
            workshop.lock_index()?;
            let index = workshop.new_index()?;
            let staged = index.staged_against(self.from.index)?;
            let untouched = self.changes(workshop.repo)?.1.difference(&staged).cloned().collect();
            index.set(&edits_between(workshop.repo, self.from.index, self.to.index, &untouched)?)?;
        }
        workshop.install_index()
    }

    /// Before the refs moved: puts back each file that holds nothing but what this checkout wrote.
    /// Returns those that the user has edited since, which stay.
    pub fn roll_back(&self, workshop: &Workshop) -> Result<BTreeSet<FilePath>> {
        let repo = workshop.repo;
        workshop.lock_index()?;
        let real = Index::copy(repo)?;
        let (staged, hidden) = (real.staged_against(self.from.index)?, real.hidden()?);
        let files = repo.diff(self.from.files, self.to.files)?;
        let found = repo.as_blobs(files.iter().map(|file| &file.path), Objects::OnlyName)?;
        let (mut restore, mut edited) = (Vec::new(), BTreeSet::new());
        for Difference { path, before, after, .. } in &files {
            let now = found.get(path).copied();
            // A recovery that was itself killed may have begun to write the old version.
            let is_partial =
                |entry: Option<Entry>| entry.map_or(Ok(false), |entry| repo.is_cut_short(path, entry));
            if now == *before || hidden.get(path) == Some(&Hidden::Skipped) {
                continue;
            }
            if staged.contains(path)
                || now.is_some() && now != *after && !is_partial(*after)? && !is_partial(*before)?
            {
                edited.insert(path.clone());
                continue;
            }
            repo.remove_file(path)?;
            restore.extend(before.map(|before| (path, before.mode)));
        }
        let mut clear = Vec::new();
        for (path, mode) in restore {
            match repo.obstacles(path, mode, &|_| false)? {
                obstacles if obstacles.is_empty() => clear.push(path),
                obstacles => edited.extend(obstacles),
            }
        }
        workshop.run(Index::of_tree(repo, self.from.files)?.check_out(clear))?;
        Ok(edited)
    }
}

impl Moving<'_> {
    /// Writes the files, and leaves the new index in the workshop.
    pub fn finish(self, workshop: &Workshop, keep_dir: &Path) -> Result<()> {
        let (repo, index, Checkout { from, to, .. }) = (workshop.repo, workshop.index(), self.checkout);
        repo.keep(self.unstaged.keys(), keep_dir)?;
        workshop.run(
            index.git(&["read-tree", "-m", "-u", "--no-recurse-submodules"]).ids([from.files, to.files]),
        )?;
        let entries = edits_between(repo, to.files, to.index, &self.affected)?;
        index.set(&entries)?;
        self.checkout.intend_to_add(workshop, &entries)
    }
}

/// What turns one tree into the other, on `paths` alone.
fn edits_between(repo: &Repo, before: Oid, after: Oid, paths: &BTreeSet<FilePath>) -> Result<Edits> {
    let differences =
        repo.diff(before, after)?.into_iter().filter(|difference| paths.contains(&difference.path));
    Ok(differences.map(|difference| (difference.path, difference.after)).collect())
}
