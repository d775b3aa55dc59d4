//! Git attributes: a tree's own, whichever branch is checked out, and what they say of a path.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Component, Path};
use std::sync::Arc;

use bstr::ByteSlice;
use bytes::Bytes;
use foldhash::HashMap;
use tempfile::TempDir;

use super::command::{Call, Doing, entry_record, fields};
use super::objects::locked;
use super::oid::{Entry, Mode, Oid};
use super::repo::{Repo, scratch_dir};
use crate::backend::Result;
use crate::model::{FilePath, Text};

/// What the attributes say about one path.
#[derive(Clone, Copy)]
pub struct Attributes {
    pub marker_size: usize,
    /// Something other than git's line merge handles it, and may leave no markers.
    pub own_driver: bool,
    /// More than line endings may differ between the blob and the file.
    pub filtered: bool,
}

impl Default for Attributes {
    fn default() -> Self {
        Self { marker_size: 7, own_driver: false, filtered: false }
    }
}

/// `git` makes a call in the work tree whose attributes count.
pub fn read_attributes<'a>(
    git: impl FnOnce(&[&str]) -> Call,
    paths: impl IntoIterator<Item = &'a FilePath>,
) -> Result<HashMap<FilePath, Attributes>> {
    let names = ["conflict-marker-size", "merge", "filter", "ident", "working-tree-encoding"];
    Ok(parse_attributes(&git(&["check-attr", "-z", "--stdin"]).args(names).paths(paths).run()?))
}

pub fn parse_attributes(output: &Bytes) -> HashMap<FilePath, Attributes> {
    let mut found = HashMap::<_, Attributes>::default();
    for [path, name, value] in fields(output).collect::<Vec<_>>().as_chunks().0 {
        let attributes = found.entry(path.clone()).or_default();
        match (name.as_bytes(), value.as_bytes()) {
            (_, b"unspecified") | (b"merge", b"set" | b"text") => {}
            (b"merge", _) => attributes.own_driver = true,
            (b"conflict-marker-size", size) => {
                // Git reads it as an `int`.
                if let Ok(size @ 1..) = size.to_str_lossy().parse::<i32>() {
                    attributes.marker_size = size as usize;
                }
            }
            (_, value) => attributes.filtered |= value != b"unset",
        }
    }
    found
}

/// A tree's `.gitattributes` files and submodules.
pub type Sources = Arc<Vec<(FilePath, Entry)>>;

pub fn parse_sources(listed: &Bytes) -> Result<Sources> {
    let wanted = |record: &Text| record.0.ends_with(b".gitattributes") || record.0.starts_with(b"16");
    let mut sources = Vec::new();
    for record in fields(listed).filter(wanted) {
        let ([mode, _, id], path) = entry_record(&record)?;
        sources.extend(Entry::parse(mode, id)?.map(|entry| (path, entry)));
    }
    Ok(Arc::new(sources))
}

impl Repo {
    /// The last answer is kept, since a list of branches compares each with the same target.
    fn attribute_sources(&self, tree: Oid) -> Result<Sources> {
        let mut last = locked(&self.store.attribute_sources);
        if let Some((_, sources)) = last.as_ref().filter(|(id, _)| *id == tree) {
            return Ok(sources.clone());
        }
        let sources = parse_sources(&self.git(&["ls-tree", "-r", "-z", "--full-tree"]).ids([tree]).run()?)?;
        *last = Some((tree, sources.clone()));
        Ok(sources)
    }
}

/// A stand-in work tree with a tree's `.gitattributes` files and little else. `merge-tree` reads
/// attributes from its work tree, and `--attr-source` is newer than the oldest git we support.
pub struct AttributeTree(TempDir);

impl AttributeTree {
    pub fn new(repo: &Repo, tree: Oid) -> Result<Self> {
        let stand_in = Self(scratch_dir()?);
        for (path, entry) in repo.attribute_sources(tree)?.iter() {
            stand_in.add(repo, path.as_path(), *entry)?;
        }
        let settings = repo.settings()?;
        let drivers =
            settings.iter().filter(|(name, _)| name.starts_with("merge.") && name.ends_with(".driver"));
        // A driver's command may name a script by its path from the top of the work tree.
        for word in drivers.flat_map(|(_, command)| shell_words::split(command).unwrap_or_default()) {
            stand_in.link(repo, Path::new(word.trim_start_matches("./")), Path::is_file)?;
        }
        Ok(stand_in)
    }

    fn add(&self, repo: &Repo, path: &Path, entry: Entry) -> Result<()> {
        if entry.mode == Mode::Submodule {
            // Git fast-forwards a submodule only if it can read its history.
            return self.link(repo, &path.join(".git"), Path::is_dir);
        }
        if entry.mode.is_file() && path.ends_with(".gitattributes") {
            let bytes = repo.read(&entry.id.to_string())?;
            self.create(path, |place| fs::write(place, bytes))?;
        }
        Ok(())
    }

    fn link(&self, repo: &Repo, path: &Path, wanted: fn(&Path) -> bool) -> Result<()> {
        let real = repo.dir().join(path);
        if wanted(&real) { self.create(path, |place| symlink(real, place)) } else { Ok(()) }
    }

    /// A path that leaves the directory, or passes through a link, is skipped.
    fn create(&self, path: &Path, create: impl FnOnce(&Path) -> std::io::Result<()>) -> Result<()> {
        let place = self.0.path().join(path);
        let linked = place.ancestors().take(path.components().count()).any(Path::is_symlink);
        if linked || place.exists() || !path.components().all(|part| matches!(part, Component::Normal(_))) {
            return Ok(());
        }
        let made = place.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| create(&place));
        made.doing(|| format!("write {}", place.display()))
    }

    /// The real index stays out of it: git falls back on the attributes there.
    pub fn git(&self, repo: &Repo, args: &[&str]) -> Call {
        let dir = self.0.path();
        let call = repo.git(args).dir(dir).env("GIT_DIR", &repo.git_dir).env("GIT_WORK_TREE", dir);
        call.env("GIT_INDEX_FILE", dir.join(".git"))
    }
}
