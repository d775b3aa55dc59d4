//! Index files of our own, through which git reads and writes the work tree while the real index rests.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use tempfile::TempDir;

use super::command::{Call, Doing, entry_record, fields};
use super::oid::{Entry, Oid};
use super::repo::{Repo, scratch_dir};
use super::tree::Edits;
use crate::backend::Result;
use crate::model::{FilePath, Text};

pub struct Index<'a> {
    repo: &'a Repo,
    pub path: PathBuf,
    scratch: Option<TempDir>,
}

/// A path that git has been told not to look at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hidden {
    /// A sparse checkout leaves it out of the work tree.
    Skipped,
    AssumedUnchanged,
}

/// What becomes of the content of a file that is staged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Objects {
    Store,
    /// Enough to compare it, and takes no room in the repository.
    OnlyName,
}

impl<'a> Index<'a> {
    pub fn at(repo: &'a Repo, path: PathBuf) -> Self {
        Self { repo, path, scratch: None }
    }

    pub fn real(repo: &'a Repo) -> Self {
        Self::at(repo, repo.git_dir.join("index"))
    }

    fn empty(repo: &'a Repo) -> Result<Self> {
        let scratch = scratch_dir()?;
        Ok(Self { repo, path: scratch.path().join("index"), scratch: Some(scratch) })
    }

    /// A temporary copy of the real index.
    pub fn copy(repo: &'a Repo) -> Result<Self> {
        Self::empty(repo)?.filled()
    }

    pub fn copy_of(repo: &'a Repo, original: &Path) -> Result<Self> {
        Self::empty(repo)?.filled_from(original)
    }

    pub fn of_tree(repo: &'a Repo, tree: Oid) -> Result<Self> {
        let index = Self::empty(repo)?;
        index.git(&["read-tree", "--no-recurse-submodules"]).ids([tree]).run()?;
        Ok(index)
    }

    /// Fills it from the real index.
    pub fn filled(self) -> Result<Self> {
        let real = Self::real(self.repo);
        self.filled_from(&real.path)
    }

    fn filled_from(self, original: &Path) -> Result<Self> {
        match copy_with_time(original, &self.path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error).doing(|| "copy the index"),
            _ => Ok(self),
        }
    }

    pub fn git(&self, args: &[&str]) -> Call {
        // A temporary index must not add shared halves to the repository, or wake the user's hooks.
        let quiet = ["-c", "core.splitIndex=false", "-c", "core.hooksPath=/dev/null"];
        let quiet = if self.scratch.is_some() { &quiet[..] } else { &[] };
        self.repo
            .git(&[quiet, &["-c", "core.safecrlf=false"], args].concat())
            .env("GIT_INDEX_FILE", &self.path)
    }

    pub fn write_tree(&self) -> Result<Oid> {
        self.git(&["write-tree"]).oid()
    }

    fn names(&self, args: &[&str]) -> Result<BTreeSet<FilePath>> {
        Ok(fields(&self.git(args).run()?).collect())
    }

    /// Paths whose entry is not what `tree` has. One that is only meant to be added counts as absent.
    pub fn staged_against(&self, tree: Oid) -> Result<BTreeSet<FilePath>> {
        let options =
            ["--cached", "--ita-invisible-in-index", "--ignore-submodules=none", "--name-only", "-z"];
        self.names(&[&["diff-index"], &options[..], &[&tree.to_string(), "--"]].concat())
    }

    /// Paths whose file may differ from their entry. What a submodule has checked out is its own affair.
    pub fn unstaged(&self) -> Result<BTreeSet<FilePath>> {
        self.names(&["diff-files", "--ignore-submodules", "--name-only", "-z"])
    }

    /// Those of `paths` whose file does differ from their entry, and was not merely touched.
    pub fn edited(&self, paths: &BTreeSet<FilePath>) -> Result<BTreeSet<FilePath>> {
        if self.unstaged()?.is_disjoint(paths) {
            return Ok(BTreeSet::new());
        }
        self.git(&["update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"]).run()?;
        Ok(&self.unstaged()? & paths)
    }

    /// The entries of the `wanted` paths, unless they are unmerged.
    pub fn entries(&self, wanted: impl Fn(&FilePath) -> bool) -> Result<BTreeMap<FilePath, Entry>> {
        parse_entries(&self.git(&["ls-files", "--stage", "-z"]).run()?, wanted)
    }

    pub fn hidden(&self) -> Result<BTreeMap<FilePath, Hidden>> {
        Ok(parse_hidden(&self.git(&["ls-files", "-v", "-z"]).run()?))
    }

    /// Sets entries, in place of any stages, and touches no file.
    pub fn set(&self, edits: &Edits) -> Result<()> {
        let absent = format!("0 {}", "00".repeat(self.repo.id_len));
        let (removed, added): (Vec<_>, Vec<_>) = edits.iter().partition(|(_, entry)| entry.is_none());
        let records = removed.into_iter().chain(added).map(|(path, entry)| {
            let entry = entry.map_or(absent.clone(), |entry| entry.to_string());
            [entry.as_bytes(), b"\t", path.as_bytes(), b"\0"].concat()
        });
        if !edits.is_empty() {
            self.git(&["update-index", "-z", "--index-info"]).input(bstr::concat(records)).run()?;
        }
        Ok(())
    }

    /// Stages files as `git add` would, with its conversions. They must exist.
    pub fn add<'p>(&self, paths: impl IntoIterator<Item = &'p FilePath>, objects: Objects) -> Result<()> {
        let call = self.git(&["update-index", "--add", "--replace", "-z"]);
        let call = call.args((objects == Objects::OnlyName).then_some("--info-only"));
        call.arg("--stdin").paths(paths).run().map(drop)
    }

    /// The call that writes files from their entries, over whatever is there.
    pub fn check_out<'p>(&self, paths: impl IntoIterator<Item = &'p FilePath>) -> Call {
        self.git(&["checkout-index", "-f", "-u", "-z", "--stdin"]).paths(paths)
    }
}

pub fn parse_entries(
    listed: &Bytes,
    wanted: impl Fn(&FilePath) -> bool,
) -> Result<BTreeMap<FilePath, Entry>> {
    let mut entries = BTreeMap::new();
    for record in fields(listed) {
        let ([mode, id, stage], path) = entry_record(&record)?;
        if stage == b"0" && wanted(&path) {
            entries.extend(Entry::parse(mode, id)?.map(|entry| (path, entry)));
        }
    }
    Ok(entries)
}

pub fn parse_hidden(listed: &Bytes) -> BTreeMap<FilePath, Hidden> {
    let hidden = |Text(record)| match record[..] {
        [b'S' | b's', b' ', ..] => Some((Text(record.slice(2..)), Hidden::Skipped)),
        [b'a'..=b'z', b' ', ..] => Some((Text(record.slice(2..)), Hidden::AssumedUnchanged)),
        _ => None,
    };
    fields(listed).filter_map(hidden).collect()
}

/// Git trusts an entry only if its file is older than the index, so a copy must be no newer.
fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    let mut original = File::open(from)?;
    let metadata = original.metadata()?;
    let mut copy = File::create(to)?;
    io::copy(&mut original, &mut copy)?;
    copy.set_modified(metadata.modified()?)?;
    fs::set_permissions(to, metadata.permissions())
}
