//! Writing resolved files and staging them. Replacing the index is the moment of landing.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::on_disk::{OnDisk, Seen};
use super::stopped;
use crate::backend::git::conflicts::Stages;
use crate::backend::git::index::{Index, Objects};
use crate::backend::git::landing::{Stage, Workshop};
use crate::backend::git::oid::Entry;
use crate::backend::git::repo::Repo;
use crate::backend::git::tree::{Edits, parents};
use crate::backend::git::work_tree::{left_as_found, refuse_in_the_way};
use crate::backend::{Attempt, Error, Landed, Next, Result, Verdict};
use crate::model::{Count, FilePath, Hasher, Operation, pairs};

#[derive(Serialize, Deserialize)]
pub struct Staging {
    #[serde(with = "pairs")]
    edits: Edits,
    /// Every bound path and every edited one, as it must still be.
    #[serde(with = "pairs")]
    expected: BTreeMap<FilePath, Seen>,
    /// The edited paths whose file is not already right.
    rewritten: BTreeSet<FilePath>,
    /// The stash that git was applying.
    stash: Option<String>,
}

fn changed(path: &FilePath) -> Error {
    let message = format!("{path} changed since the preview, and is left as it is; review the new one");
    Error::stale(&Operation::Resolve { paths: Vec::new() }, message)
}

/// The untouched copies of `entry` named `path~label`, which `git am` makes without listing them
/// when a directory takes the file's place.
fn set_aside(repo: &Repo, path: &FilePath, entry: Entry) -> Result<Vec<FilePath>> {
    let dir = parents(path).last().unwrap_or_default();
    let siblings = std::fs::read_dir(repo.place(&dir)).into_iter().flatten().flatten();
    let siblings = siblings.map(|sibling| FilePath::from(dir.as_path().join(sibling.file_name()).as_path()));
    let prefix = [path.as_bytes(), b"~"].concat();
    let named: Vec<_> = siblings.filter(|sibling| sibling.0.starts_with(&prefix)).collect();
    Ok(repo
        .as_blobs(&named, Objects::OnlyName)?
        .into_iter()
        .filter(|(_, copy)| *copy == entry)
        .map(|(path, _)| path)
        .collect())
}

impl Staging {
    /// `reviewed` has the entries that the preview showed for the merged files that were edited.
    pub fn new(
        repo: &Repo,
        mut edits: Edits,
        bound: &BTreeMap<FilePath, Seen>,
        reviewed: &BTreeMap<FilePath, Entry>,
        stash: Option<String>,
    ) -> Result<Self> {
        let mut known = Index::real(repo).entries(|_| true)?;
        let is_file = |path: FilePath| matches!(edits.get(&path), Some(Some(_)));
        let displaced: Vec<_> = known.keys().filter(|path| parents(path).any(is_file)).cloned().collect();
        edits.extend(displaced.into_iter().map(|path| (path, None)));

        for (path, seen) in bound.iter().filter(|(_, seen)| seen.file.is_none()) {
            let Some(entry) = seen.stages.survivor().filter(|_| edits.contains_key(path)) else { continue };
            for copy in set_aside(repo, path, entry)? {
                known.entry(copy.clone()).or_insert_with(|| {
                    edits.entry(copy).or_insert(None);
                    entry
                });
            }
        }

        let mut expected = bound.clone();
        for path in edits.keys().filter(|path| !bound.contains_key(path)) {
            expected.insert(path.clone(), OnDisk::read(repo, path, Stages::default())?.seen);
        }
        let files = repo.as_blobs(edits.keys(), Objects::OnlyName)?;
        let mut blocked = BTreeSet::new();
        for path in edits.keys().filter(|path| !bound.contains_key(path)) {
            let entry = known.get(path).copied();
            if reviewed.get(path).is_some_and(|reviewed| entry != Some(*reviewed)) {
                return Err(changed(path));
            }
            blocked.extend(files.get(path).filter(|file| entry != Some(**file)).map(|_| path.clone()));
        }
        refuse_in_the_way(&blocked)?;
        let rewritten = edits.iter().filter(|(path, entry)| files.get(path) != entry.as_ref());
        Ok(Self { rewritten: rewritten.map(|(path, _)| path.clone()).collect(), edits, expected, stash })
    }

    fn count(&self) -> Count {
        Count(self.edits.len(), "file")
    }

    pub fn action(&self) -> String {
        format!("resolve {}", self.count())
    }

    /// The files to write, without those to remove.
    fn written(&self) -> impl Iterator<Item = (&FilePath, Entry)> {
        self.rewritten.iter().filter_map(|path| Some((path, (*self.edits.get(path)?)?)))
    }

    pub fn send(&self, repo: &Repo, attempt: &Attempt) -> Result<Landed> {
        let workshop = Workshop::create(repo, attempt.intent.id)?;
        let staged = self.stage(&workshop, attempt);
        if let Err(error) = &staged
            && workshop.reached(Stage::Started)
        {
            let unknown = |second| Error::Unknown { message: format!("{error}; then: {second}") };
            self.roll_back(repo, attempt).map_err(unknown)?;
        }
        workshop.close();
        staged?;
        self.landed(repo, attempt).map_err(|error| Error::Unknown { message: error.to_string() })
    }

    fn stage(&self, workshop: &Workshop, attempt: &Attempt) -> Result<()> {
        let repo = workshop.repo;
        workshop.lock_index()?;
        let unmerged = repo.unmerged()?;
        let index = workshop.new_index()?;
        index.set(&self.edits)?;
        repo.keep(&self.rewritten, &attempt.keep_dir)?;
        for (path, seen) in &self.expected {
            if OnDisk::read(repo, path, unmerged.get(path).copied().unwrap_or_default())?.seen != *seen {
                return Err(changed(path));
            }
        }
        let mut blocked = BTreeSet::new();
        for (path, entry) in self.written() {
            blocked.extend(repo.obstacles(path, entry.mode, &|path| self.rewritten.contains(path))?);
        }
        refuse_in_the_way(&blocked)?;

        workshop.reach(Stage::Started)?;
        for (path, _) in self.edits.iter().filter(|(_, entry)| entry.is_none()) {
            repo.remove_file(path)?;
        }
        workshop.run(index.check_out(self.written().map(|(path, _)| path)))?;
        workshop.install_index()
    }

    /// Puts back the kept copies, except over files that the user has edited since. Returns those.
    fn roll_back(&self, repo: &Repo, attempt: &Attempt) -> Result<BTreeSet<FilePath>> {
        let files = repo.as_blobs(&self.rewritten, Objects::OnlyName)?;
        let (mut restore, mut edited) = (Vec::new(), BTreeSet::new());
        for (path, Seen { stages, file }) in
            self.expected.iter().filter(|(path, _)| self.rewritten.contains(path))
        {
            if OnDisk::read(repo, path, *stages)?.seen.file == *file {
                continue;
            }
            let is_ours = match (files.get(path), self.edits.get(path).copied().flatten()) {
                (None, _) => true,
                (Some(now), Some(written)) => *now == written || repo.is_cut_short(path, written)?,
                (Some(_), None) => false,
            };
            if is_ours {
                repo.remove_file(path)?;
                restore.extend(file.as_ref().map(|_| path));
            } else {
                edited.insert(path.clone());
            }
        }
        for path in restore {
            edited.extend(repo.put_back(path, &attempt.keep_dir)?);
        }
        Ok(edited)
    }

    pub fn look_up(&self, repo: &Repo, attempt: &Attempt) -> Result<Verdict> {
        let workshop = Workshop::reopen(repo, attempt.intent.id)?;
        let unmerged = repo.unmerged()?;
        let staged = Index::real(repo).entries(|path| self.edits.contains_key(path))?;
        let is_staged = |(path, entry): (&FilePath, &Option<Entry>)| {
            !unmerged.contains_key(path) && staged.get(path) == entry.as_ref()
        };
        let untouched = |(path, seen): (&FilePath, &Seen)| {
            !self.edits.contains_key(path) || unmerged.get(path).copied().unwrap_or_default() == seen.stages
        };
        let verdict = if self.edits.iter().all(is_staged) {
            Verdict::Landed(self.landed(repo, attempt)?)
        } else if !self.expected.iter().all(untouched) {
            Verdict::Overtaken("the conflicts were resolved or abandoned in some other way".into())
        } else {
            let started = workshop.as_ref().is_some_and(|workshop| workshop.reached(Stage::Started));
            let edited = if started { self.roll_back(repo, attempt)? } else { BTreeSet::new() };
            Verdict::Abandoned(format!("the conflicts remain{}", left_as_found(&edited)))
        };
        workshop.into_iter().for_each(Workshop::close);
        Ok(verdict)
    }

    fn landed(&self, repo: &Repo, attempt: &Attempt) -> Result<Landed> {
        let hasher = self.edits.iter().fold(Hasher::new(), |hasher, (path, entry)| {
            hasher.with(path.as_bytes()).with_optional(entry.map(|entry| entry.to_string()))
        });
        let left = repo.unmerged()?.len();
        let mut landed = Landed { version: Some(hasher.finish()), ..Landed::default() };
        landed.summary = format!("Resolved and staged {}", self.count());
        if left > 0 {
            landed.summary += &format!("; {} still to resolve", Count(left, "file"));
        } else {
            landed.next =
                stopped::command(repo)?.map(|command| Next::Resume(format!("git {command} --continue")));
            let stays =
                |stash| format!("{stash} is still in the stash list, as git leaves it after a conflict");
            landed.notes.extend(self.stash.as_ref().map(stays));
        }
        if attempt.keep_dir.exists() {
            landed.fields.insert("kept".into(), attempt.keep_dir.to_string_lossy().into());
        }
        Ok(landed)
    }
}
