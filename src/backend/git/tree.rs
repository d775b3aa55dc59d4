//! Trees: looking up paths, editing them, and the merges that need no judgement.

use std::collections::BTreeMap;
use std::sync::Arc;

use bstr::ByteSlice;
use bytes::Bytes;
use foldhash::HashMap;

use super::command::unexpected;
use super::objects::{Kind, locked};
use super::oid::{Entry, Mode, Oid};
use super::repo::Repo;
use crate::backend::{Error, Result};
use crate::model::{FilePath, Text};

const MAX_DEPTH: usize = 400;
const MAX_CACHED_ENTRIES: usize = 200_000;

type Tree = BTreeMap<Bytes, Entry>;

/// What each path becomes. A file replaces whatever is there, even a directory.
pub type Edits = BTreeMap<FilePath, Option<Entry>>;

/// From a path, and its base, ours and theirs, to the merged file.
type MergeFile<'a> = dyn FnMut(FilePath, [Entry; 3]) -> Result<Option<Entry>> + 'a;

#[derive(Default)]
pub struct TreeCache {
    trees: HashMap<Oid, Arc<Tree>>,
    entries: usize,
}

impl TreeCache {
    fn add(&mut self, id: Oid, tree: Tree) -> Arc<Tree> {
        if self.entries > MAX_CACHED_ENTRIES {
            *self = Self::default();
        }
        self.entries += tree.len();
        self.trees.entry(id).or_insert(Arc::new(tree)).clone()
    }
}

/// The directories above `path`, outermost first.
pub fn parents(path: &FilePath) -> impl Iterator<Item = FilePath> {
    memchr::memchr_iter(b'/', path.as_bytes()).map(|end| Text(path.0.slice(..end)))
}

/// Whether `path` is `dir` or lies below it. The empty path is the top.
pub fn is_within(path: &FilePath, dir: &FilePath) -> bool {
    let rest = path.as_bytes().strip_prefix(dir.as_bytes());
    dir.0.is_empty() || rest.is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
}

pub fn parse_tree(body: &Bytes, id_len: usize) -> Result<Tree> {
    let (mut entries, mut rest) = (Vec::new(), &body[..]);
    while !rest.is_empty() {
        let parsed = rest.split_once_str(b"\0").and_then(|(head, tail)| {
            let (mode, name) = head.split_once_str(" ")?;
            Some((Mode::parse(mode)?, name, tail.split_at_checked(id_len)?))
        });
        let (mode, name, (raw, tail)) = parsed.ok_or_else(|| unexpected("a tree"))?;
        entries.push((body.slice_ref(name), Entry { mode, id: Oid::from_raw(raw)? }));
        rest = tail;
    }
    Ok(entries.into_iter().collect())
}

impl Repo {
    /// `id` may also be a commit.
    fn read_tree(&self, id: Oid) -> Result<Arc<Tree>> {
        if let Some(tree) = locked(&self.store.trees).trees.get(&id) {
            return Ok(tree.clone());
        }
        let tree = parse_tree(&self.read(&format!("{id}^{{tree}}"))?, self.id_len)?;
        Ok(locked(&self.store.trees).add(id, tree))
    }

    fn write_tree(&self, tree: Tree) -> Result<Oid> {
        // Git sorts a directory as if its name ended in a slash.
        fn key<'a>((name, entry): &(&'a Bytes, &Entry)) -> impl Iterator<Item = &'a u8> + use<'a> {
            name.iter().chain(entry.tree().map(|_| &b'/'))
        }
        let mut entries: Vec<_> = tree.iter().collect();
        entries.sort_by(|left, right| key(left).cmp(key(right)));
        let mut body = Vec::new();
        for (name, entry) in entries {
            for part in [entry.mode.octal().as_bytes(), b" ", name, b"\0", entry.id.raw()] {
                body.extend_from_slice(part);
            }
        }
        let id = self.write(Kind::Tree, &body)?;
        locked(&self.store.trees).add(id, tree);
        Ok(id)
    }

    /// Git keeps no empty directories.
    fn write_subtree(&self, tree: Tree) -> Result<Option<Entry>> {
        (!tree.is_empty())
            .then(|| Ok(Entry { mode: Mode::Directory, id: self.write_tree(tree)? }))
            .transpose()
    }

    pub fn empty_tree(&self) -> Result<Oid> {
        self.write_tree(Tree::new())
    }

    /// What a tree or commit has at `path`.
    pub fn entry(&self, root: Oid, path: &FilePath) -> Result<Option<Entry>> {
        let mut found = Some(Entry { mode: Mode::Directory, id: root });
        for name in path.as_bytes().split_str("/") {
            let Some(tree) = found.and_then(Entry::tree) else { return Ok(None) };
            found = self.read_tree(tree)?.get(name).copied();
        }
        Ok(found)
    }

    pub fn edit_tree(&self, root: Oid, edits: &Edits) -> Result<Oid> {
        if edits.is_empty() {
            return Ok(root);
        }
        check_edits(edits)?;
        let edits = edits.iter().map(|(path, entry)| (path.0.clone(), *entry)).collect();
        self.write_tree(self.edited(Some(root), edits)?)
    }

    fn edited(&self, id: Option<Oid>, edits: Vec<(Bytes, Option<Entry>)>) -> Result<Tree> {
        let mut tree = id.map(|id| self.read_tree(id)).transpose()?.as_deref().cloned().unwrap_or_default();
        let mut below = BTreeMap::<_, Vec<_>>::new();
        for (path, entry) in edits {
            match (path.split_once_str("/"), entry) {
                (Some((name, rest)), _) => {
                    below.entry(path.slice_ref(name)).or_default().push((path.slice_ref(rest), entry));
                }
                (None, Some(entry)) => _ = tree.insert(path, entry),
                // Removing a file leaves a directory of the same name alone.
                (None, None) if tree.get(&path).is_some_and(|entry| entry.tree().is_some()) => {}
                (None, None) => _ = tree.remove(&path),
            }
        }
        for (name, edits) in below {
            let subtree = tree.get(&name).and_then(|entry| entry.tree());
            match self.write_subtree(self.edited(subtree, edits)?)? {
                Some(entry) => _ = tree.insert(name, entry),
                None if subtree.is_some() => _ = tree.remove(&name),
                None => {}
            }
        }
        Ok(tree)
    }

    /// Whether two trees have the same `.gitattributes` files. Reads only where they differ.
    pub fn same_attributes(&self, left: Oid, right: Oid) -> Result<bool> {
        let mut pairs = vec![[Some(left), Some(right)]];
        while let Some(pair) = pairs.pop() {
            let [left, right] = pair.map(|id| id.map_or(Ok(Arc::default()), |id| self.read_tree(id)));
            let (left, right) = (left?, right?);
            for name in differing(&left, &right) {
                if name == ".gitattributes" {
                    return Ok(false);
                }
                let pair = [&left, &right].map(|tree| tree.get(name)?.tree());
                pairs.extend((pair != [None; 2]).then_some(pair));
            }
        }
        Ok(true)
    }

    /// The merge of three trees if no entry, short of a directory that all three have, was changed
    /// by both sides. That is git's result too: a rename of a file or a directory matters only
    /// when the other side also touched its old or new name, and then this gives up.
    pub fn merge_apart(&self, trees: [Oid; 3]) -> Result<Option<Oid>> {
        self.merge_by_file(trees, &mut |_, _| Ok(None))
    }

    /// The same, but `merge_file` may settle a regular file that all three have.
    pub fn merge_by_file(
        &self,
        [base, ours, theirs]: [Oid; 3],
        merge_file: &mut MergeFile,
    ) -> Result<Option<Oid>> {
        if base == ours || base == theirs {
            return Ok(Some(if base == ours { theirs } else { ours }));
        }
        let merged = self.merged_by_file([base, ours, theirs], &[], merge_file)?;
        merged.map(|tree| self.write_tree(tree)).transpose()
    }

    /// `dir` has the names that lead to these trees.
    fn merged_by_file(
        &self,
        ids: [Oid; 3],
        dir: &[&Bytes],
        merge_file: &mut MergeFile,
    ) -> Result<Option<Tree>> {
        let [base, ours, theirs] = ids.map(|id| self.read_tree(id));
        let (base, ours, theirs) = (base?, ours?, theirs?);
        let mut merged = Tree::clone(&ours);
        for name in differing(&base, &theirs) {
            let entries = [&base, &ours, &theirs].map(|tree| tree.get(name).copied());
            let path = || [dir, &[name]].concat();
            let entry = match (entries, entries.map(|entry| entry?.tree())) {
                ([base, ours, theirs], _) if base == ours => theirs,
                (_, [Some(base), Some(ours), Some(theirs)]) if dir.len() < MAX_DEPTH => {
                    match self.merged_by_file([base, ours, theirs], &path(), merge_file)? {
                        Some(tree) => self.write_subtree(tree)?,
                        None => return Ok(None),
                    }
                }
                ([Some(base), Some(ours), Some(theirs)], _)
                    if [base, ours, theirs].iter().all(|entry| entry.mode.is_file()) =>
                {
                    match merge_file(Text(bstr::join("/", path()).into()), [base, ours, theirs])? {
                        None => return Ok(None),
                        merged => merged,
                    }
                }
                _ => return Ok(None),
            };
            match entry {
                Some(entry) => merged.insert(name.clone(), entry),
                None => merged.remove(name),
            };
        }
        Ok(Some(merged))
    }
}

/// The names that two trees do not have alike.
fn differing<'a>(left: &'a Tree, right: &'a Tree) -> Vec<&'a Bytes> {
    let (mut names, mut left) = (Vec::new(), left.iter().peekable());
    for (name, entry) in right {
        names.extend(std::iter::from_fn(|| left.next_if(|(other, _)| *other < name)).map(|(other, _)| other));
        if left.next_if(|(other, _)| *other == name).is_none_or(|(_, other)| other != entry) {
            names.push(name);
        }
    }
    names.extend(left.map(|(name, _)| name));
    names
}

/// Refuses edits that no tree can hold.
pub fn check_edits(edits: &Edits) -> Result<()> {
    for (path, entry) in edits {
        if parents(path).count() > MAX_DEPTH {
            let message = format!("{path} is more than {MAX_DEPTH} directories deep; use git for this one");
            return Err(Error::refused("too_deep", message));
        }
        let is_file = |parent: &FilePath| matches!(edits.get(parent), Some(Some(_)));
        if let Some(file) = entry.and_then(|_| parents(path).find(is_file)) {
            let message = format!("the decisions keep both the file {file} and {path}; give up one of them");
            return Err(Error::refused("invalid_decisions", message));
        }
    }
    Ok(())
}
