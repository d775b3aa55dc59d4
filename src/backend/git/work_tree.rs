//! Files in the work tree: what is at a path, what stands in the way, and keeping copies.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::command::{Doing, fields, in_threads};
use super::diff::Difference;
use super::index::{Index, Objects};
use super::oid::{Entry, Mode, Oid};
use super::repo::Repo;
use super::tree::parents;
use crate::backend::{Error, Result};
use crate::model::{Count, FilePath};

/// The file system commits syncs that wait together in one go.
const SYNCS_AT_ONCE: usize = 32;

/// Git tries every pattern on every entry, so beyond this it is quicker to look at all files.
const MAX_PATHSPECS: usize = 100;

impl Repo {
    pub fn place(&self, path: &FilePath) -> PathBuf {
        self.dir().join(path.as_path())
    }

    /// What is at `path`. As for git, nothing is beyond a symlink.
    pub fn stat(&self, path: &FilePath) -> Option<Metadata> {
        let metadata = self.place(path).symlink_metadata().ok()?;
        parents(path).all(|parent| !self.place(&parent).is_symlink()).then_some(metadata)
    }

    /// Whether a regular file or a symlink is at `path`.
    pub fn has_file(&self, path: &FilePath) -> bool {
        self.stat(path).is_some_and(|metadata| metadata.is_file() || metadata.is_symlink())
    }

    /// The entries that `git add` would make of those of `paths` that are files.
    pub fn as_blobs<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a FilePath>,
        objects: Objects,
    ) -> Result<BTreeMap<FilePath, Entry>> {
        let files: BTreeSet<_> = paths.into_iter().filter(|path| self.has_file(path)).collect();
        if files.is_empty() {
            return Ok(BTreeMap::new());
        }
        let index = Index::copy(self)?;
        let mut hidden = index.hidden()?;
        hidden.retain(|path, _| files.contains(path));
        if !hidden.is_empty() {
            // Setting an entry afresh clears the marks with which git would skip its file.
            let entries = index.entries(|path| hidden.contains_key(path))?;
            index.set(&entries.into_iter().map(|(path, entry)| (path, Some(entry))).collect())?;
        }
        index.add(files.iter().copied(), objects)?;
        index.entries(|path| files.contains(path))
    }

    /// The untracked and ignored files that adding `path` would destroy. `leaving` are tracked
    /// files that go away first.
    pub fn obstacles(
        &self,
        path: &FilePath,
        mode: Mode,
        leaving: &dyn Fn(&FilePath) -> bool,
    ) -> Result<Vec<FilePath>> {
        let is_file = |parent: &FilePath| self.stat(parent).is_some_and(|metadata| !metadata.is_dir());
        let mut found = match (parents(path).find(is_file), self.stat(path)) {
            (Some(parent), _) => vec![parent],
            (None, None) => Vec::new(),
            (None, Some(metadata)) if !metadata.is_dir() => vec![path.clone()],
            (None, Some(_)) if mode == Mode::Submodule => Vec::new(),
            (None, Some(_)) => self.files_below(path).doing(|| format!("look inside {path}"))?,
        };
        found.retain(|path| !leaving(path));
        Ok(found)
    }

    /// The [`Self::obstacles`] to all that `files` add.
    pub fn obstacles_to(&self, files: &[Difference]) -> Result<BTreeSet<FilePath>> {
        let fold = self.flag("core.ignorecase")? == Some(true);
        let key = |path: &FilePath| if fold { path.0.to_ascii_lowercase() } else { path.0.to_vec() };
        let leaving: BTreeSet<_> =
            files.iter().filter(|file| file.after.is_none()).map(|file| key(&file.path)).collect();
        let mut found = BTreeSet::new();
        for Difference { path, before, after, .. } in files {
            if let Some(after) = after.filter(|_| before.is_none_or(|before| before.mode == Mode::Submodule))
            {
                found.extend(self.obstacles(path, after.mode, &|path| leaving.contains(&key(path)))?);
            }
        }
        Ok(found)
    }

    fn files_below(&self, dir: &FilePath) -> io::Result<Vec<FilePath>> {
        let (mut dirs, mut files) = (vec![dir.as_path().to_owned()], Vec::new());
        while let Some(dir) = dirs.pop() {
            for entry in fs::read_dir(self.dir().join(&dir))? {
                let entry = entry?;
                let path = dir.join(entry.file_name());
                if entry.file_type()?.is_dir() { dirs.push(path) } else { files.push(path.as_path().into()) }
            }
        }
        Ok(files)
    }

    /// Removes a file, and the directories that this leaves empty.
    pub fn remove_file(&self, path: &FilePath) -> Result<()> {
        if self.has_file(path) {
            fs::remove_file(self.place(path)).doing(|| format!("remove {path}"))?;
        }
        let dirs: Vec<_> =
            parents(path).chain([path.clone()]).filter(|dir| self.stat(dir).is_some()).collect();
        let _ = dirs.iter().rev().try_for_each(|dir| fs::remove_dir(self.place(dir)));
        Ok(())
    }

    /// Copies those of `paths` that are files into `keep_dir`, durably.
    pub fn keep<'a>(&self, paths: impl IntoIterator<Item = &'a FilePath>, keep_dir: &Path) -> Result<()> {
        let mut copies = Vec::new();
        for path in paths.into_iter().filter(|path| self.has_file(path)) {
            let copy = keep_dir.join(path.as_path());
            copy_file(&self.place(path), &copy)
                .doing(|| format!("keep a copy of {path} in {}", keep_dir.display()))?;
            copies.push(copy);
        }
        copies.retain(|copy| !copy.is_symlink());
        let sync = |copy: &PathBuf| {
            File::open(copy)
                .and_then(|file| file.sync_all())
                .doing(|| format!("keep copies in {}", keep_dir.display()))
        };
        in_threads(SYNCS_AT_ONCE, &copies, |share| share.iter().map(sync).collect()).map(drop)
    }

    /// Restores a file from [`Self::keep`], unless other files are in the way. Returns those.
    pub fn put_back(&self, path: &FilePath, keep_dir: &Path) -> Result<Vec<FilePath>> {
        let obstacles = self.obstacles(path, Mode::File, &|_| false)?;
        if obstacles.is_empty() {
            let copy = keep_dir.join(path.as_path());
            copy_file(&copy, &self.place(path))
                .doing(|| format!("restore {path} from {}", copy.display()))?;
        }
        Ok(obstacles)
    }

    /// Whether the file is only the start of what git writes for `entry`, as when git is killed.
    pub fn is_cut_short(&self, path: &FilePath, entry: Entry) -> Result<bool> {
        let Some(written) = entry.mode.is_file().then(|| fs::read(self.place(path)).ok()).flatten() else {
            return Ok(false);
        };
        let call = self.git(&["cat-file", "--filters", "--path"]).arg(path.as_path()).ids([entry.id]);
        let whole = call.output()?;
        // A file that ends at a line and not at a page was more likely shortened by the user.
        let abrupt = !written.ends_with(b"\n") || written.len().is_multiple_of(4096);
        Ok(abrupt && whole.stdout.starts_with(&written))
    }
}

/// A symlink is copied as a symlink.
fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    match fs::read_link(from) {
        Ok(target) => symlink(target, to),
        Err(_) => fs::copy(from, to).map(drop),
    }
}

/// The first few paths, for a message.
pub fn listing(paths: &BTreeSet<FilePath>) -> String {
    const SHOWN: usize = 10;
    let named = paths.iter().take(SHOWN).map(FilePath::to_string).collect::<Vec<_>>().join(", ");
    match paths.len().saturating_sub(SHOWN) {
        0 => named,
        more => format!("{named} and {}", Count(more, "other file")),
    }
}

/// The end of a verdict, about the files that recovery did not put back.
pub fn left_as_found(edited: &BTreeSet<FilePath>) -> String {
    if edited.is_empty() {
        String::new()
    } else {
        format!("; edited since, and left as found: {}", listing(edited))
    }
}

/// A preview's warning of the work in `holder` that going from one tree to the other would overwrite.
/// The landing looks again, with the index locked.
pub fn in_the_way(holder: Option<&Repo>, from: Oid, to: Oid) -> Result<Option<String>> {
    let Some(holder) = holder else { return Ok(None) };
    let files = holder.diff(from, to)?;
    let mut blocked = holder.obstacles_to(&files)?;
    // A file that the user deleted is not in the way of its deletion.
    let written = files.iter().filter(|file| file.after.is_some() || holder.stat(&file.path).is_some());
    let touched: BTreeSet<_> = written.map(|file| &file.path).collect();
    if !touched.is_empty() {
        let status =
            holder.git(&["--no-optional-locks", "--literal-pathspecs", "status", "--porcelain", "-z"]);
        let status = status.args(["--no-renames", "--untracked-files=no", "--ignore-submodules", "--"]);
        let few = touched.iter().filter(|_| touched.len() <= MAX_PATHSPECS).map(|path| path.as_path());
        let listed = status.args(few).run()?;
        let edited = fields(&listed).filter_map(|record| record.as_bytes().get(3..).map(FilePath::from));
        blocked.extend(edited.filter(|path| touched.contains(path)));
    }
    Ok((!blocked.is_empty())
        .then(|| format!("your work on {} is in the way; commit, stash or move it", listing(&blocked))))
}

pub fn refuse_in_the_way(paths: &BTreeSet<FilePath>) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let message = format!(
        "uncommitted, untracked or ignored work is in the way: {}; commit, stash or move it, then submit again",
        listing(paths)
    );
    Err(Error::refused("files_in_the_way", message))
}
