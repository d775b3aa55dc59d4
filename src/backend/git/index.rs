//! Index files of our own, through which git reads and writes the work tree while the real index rests.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use tempfile::TempDir;

use super::command::{Call, Doing, fields, unexpected};
use super::oid::{Entry, Oid};
use super::repo::{Repo, scratch_dir};
use super::tree::Edits;
use crate::backend::Result;
use crate::model::{FilePath, Text};

pub struct Index<'a> {
    pub repo: &'a Repo,
    pub path: PathBuf,
    scratch: Option<TempDir>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Staged {
    pub entry: Entry,
    /// A sparse checkout leaves it out of the work tree.
    pub skipped: bool,
    /// Git has been told not to look at its file.
    pub assumed: bool,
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

    pub fn names(&self, args: &[&str]) -> Result<BTreeSet<FilePath>> {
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

    /// The call that notices which files were only touched. It fails if any were changed.
    pub fn refresh(&self) -> Call {
        self.git(&["update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"])
    }

    /// Everything but unmerged paths.
    pub fn entries(&self) -> Result<BTreeMap<FilePath, Staged>> {
        let listed = self.git(&["ls-files", "--stage", "-v", "-z"]).run()?;
        let mut entries = Vec::new();
        for Text(record) in fields(&listed) {
            let (head, path) = record.split_once_str("\t").ok_or_else(|| unexpected("an index entry"))?;
            if let [tag, mode, id, b"0"] = head.split_str(" ").collect::<Vec<_>>()[..] {
                let staged = Entry::parse(mode, id)?.map(|entry| Staged {
                    entry,
                    skipped: tag.eq_ignore_ascii_case(b"S"),
                    assumed: tag.iter().all(u8::is_ascii_lowercase),
                });
                entries.extend(staged.map(|staged| (Text(record.slice_ref(path)), staged)));
            }
        }
        Ok(entries.into_iter().collect())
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
    pub fn add<'p>(&self, paths: impl IntoIterator<Item = &'p FilePath>) -> Result<()> {
        self.git(&["update-index", "--add", "--replace", "-z", "--stdin"]).paths(paths).run().map(drop)
    }

    /// The call that writes files from their entries, over whatever is there.
    pub fn check_out<'p>(&self, paths: impl IntoIterator<Item = &'p FilePath>) -> Call {
        self.git(&["checkout-index", "-f", "-u", "-z", "--stdin"]).paths(paths)
    }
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
