//! `tiebreak resolve`: the conflicts that git has already stopped on.

mod on_disk;
mod staging;
mod stopped;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::resume_unwind;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;

use foldhash::HashMap;

pub use staging::Staging;
pub use stopped::{command as stopped_command, resume};

use self::on_disk::{OnDisk, Seen};
use self::stopped::Stopped;
use super::attributes::{Attributes, read_attributes};
use super::command::{Call, both, fields};
use super::conflicts::{Conflicts, Scene, Unmerged, Working, parse_unmerged};
use super::diff::{Difference, parse_differences};
use super::history::Origin;
use super::index::Index;
use super::objects::{Blobs, Kind};
use super::oid::{Entry, Oid};
use super::plan::{Planned, Tips};
use super::repo::{Repo, as_the_user_would};
use super::three_way::not_editable;
use super::tree::{Edits, check_edits, is_within};
use super::watch::Watched;
use super::write::Write;
use crate::backend::{Error, Observer, Result};
use crate::model::{
    Abilities, Bound, Choices, ConflictedFile, FilePath, Operation, Preview, Sides, preview_hash,
};

/// So little is read sooner than a process starts.
const FEW_FILES: usize = 4;
const SMALL_FILE: u64 = 64 << 10;

pub struct Resolve {
    preview: Arc<Preview>,
    /// Files and directories, from the top. The empty path is everything.
    selection: Vec<FilePath>,
    seen: BTreeMap<FilePath, Seen>,
    conflicts: Conflicts,
    /// What git has already staged.
    clean: Vec<Difference>,
    origins: [Origin; 2],
    /// The stash that git was applying.
    stash: Option<String>,
    watched: Watched<Bound>,
}

impl Repo {
    pub fn unmerged(&self) -> Result<Unmerged> {
        parse_unmerged(fields(&self.git(&LIST_UNMERGED).run()?))
    }
}

/// From any directory of the work tree. Unmerged paths are never inside a sparse directory, so those
/// need not be expanded.
const LIST_UNMERGED: [&str; 7] = ["ls-files", "--unmerged", "--sparse", "--full-name", "-z", "--", ":/"];

/// The same, of a repository that is still being looked for.
pub fn unmerged_around(dir: &Path) -> Result<Unmerged> {
    parse_unmerged(fields(&as_the_user_would(Call::git(dir, &LIST_UNMERGED)).run()?))
}

/// What git has already staged, and the operation that it stopped in.
pub type Surroundings = (Result<Vec<Difference>>, Result<Stopped>);

pub fn surroundings(repo: &Repo) -> Surroundings {
    let staged = repo.git(&["diff-index", "--cached", "-z", "-M", "--ita-invisible-in-index", "HEAD", "--"]);
    both(|| parse_differences(&staged.run()?), || Stopped::find(repo))
}

/// What a launch asked of git before it knew that there were conflicts to resolve.
pub struct HeadStart {
    pub unmerged: Unmerged,
    pub surroundings: JoinHandle<Surroundings>,
}

pub fn plan(repo: &Repo, dir: &Path, paths: &[FilePath], head_start: Option<HeadStart>) -> Result<Resolve> {
    let top = repo.work_tree("resolve")?;
    let mut selection = paths.iter().map(|path| from_top(top, dir, path)).collect::<Result<Vec<_>>>()?;
    // From the root, so that the review can be reopened from any directory.
    let operation = Operation::Resolve {
        paths: selection.iter().map(|path| repo.place(path).as_path().into()).collect(),
    };
    if selection.is_empty() {
        selection.push(FilePath::default());
    }
    let ((staged, stopped), found) = match head_start {
        Some(HeadStart { unmerged, surroundings }) => {
            let found = Found::read(repo, Some(unmerged), &selection);
            (surroundings.join().unwrap_or_else(|payload| resume_unwind(payload)), found)
        }
        None => both(|| surroundings(repo), || Found::read(repo, None, &selection)),
    };
    let (mut stopped, found) = (stopped?, found?);
    stopped.identify(repo, &found.unmerged)?;
    for (typed, path) in paths.iter().zip(&selection) {
        let known =
            found.unmerged.keys().any(|unmerged| is_within(unmerged, path)) || repo.stat(path).is_some();
        if !known && stopped.head.map(|head| repo.entry(head, path)).transpose()?.flatten().is_none() {
            return Err(Error::refused(
                "unknown_path",
                format!("there is no {typed} here; git status lists the conflicts"),
            ));
        }
    }
    // With no commit yet there is nothing to compare with.
    let staged = if stopped.head.is_some() { staged? } else { Vec::new() };
    let Found { unmerged, mut seen, working, blobs, attributes } = found;
    let hints =
        if unmerged.values().all(|stages| stages.is_plain()) { Vec::new() } else { stopped.hints(repo) };
    let (sides, trees) = (&stopped.sides, [stopped.head, stopped.their_tree]);
    let scene =
        Scene { repo, sides, step: None, trees, hints: &hints, blobs, working, attributes, by_hand: true };
    let mut conflicts = Conflicts::new(&scene, &unmerged)?;
    let mut clean = conflicts.without_own(staged);
    clean.retain(|difference| selects(&selection, &difference.path));
    conflicts
        .items
        .retain(|item| item.listed.iter().chain([&item.path]).any(|path| selects(&selection, path)));
    let listed: BTreeSet<_> = conflicts.items.iter().flat_map(|item| &item.listed).collect();
    seen.retain(|path, _| listed.contains(path));

    let bound = bound(&seen);
    let hasher = preview_hash(&Operation::Resolve { paths: Vec::new() }, &bound);
    let hasher = clean.iter().fold(hasher, |hasher, Difference { path, after, .. }| {
        hasher.with(path.as_bytes()).with_optional(after.map(|entry| entry.to_string()))
    });
    let mut preview = Preview::new(operation, hasher.finish(), bound, stopped.sides.clone());
    if seen.is_empty() {
        let place = if paths.is_empty() { "here" } else { "in those paths" };
        let next = stopped.command.map(|command| format!("; go on with git {command} --continue"));
        preview.no_change = Some(format!(
            "git has no conflicts {place}{}",
            next.filter(|_| paths.is_empty()).unwrap_or_default()
        ));
    } else {
        preview.problems =
            stopped.their_tree.map(|theirs| repo.problems(&clean, theirs)).transpose()?.unwrap_or_default();
        preview.problems.extend(conflicts.problems());
        preview.changes = conflicts.changes(&clean);
        preview.files = conflicts.files(None).collect();
        preview.effects = vec![format!("Write and stage the resolved files in {}", top.display())];
        preview.effects.extend(stopped.progress(repo));
        preview.effects.extend(
            stopped.command.map(|command| format!("Commit nothing: git {command} --continue comes next")),
        );
        preview.abilities = Abilities { edit: true, save_early: true, check: true, remote: false };
    }
    Ok(Resolve {
        preview: Arc::new(preview),
        selection,
        seen,
        conflicts,
        clean,
        origins: stopped.origins,
        stash: stopped.stash,
        watched: Watched::default(),
    })
}

pub fn sides(repo: &Repo) -> Result<Option<Sides>> {
    let (stopped, unmerged) = both(|| Stopped::find(repo), || repo.unmerged());
    let (mut stopped, unmerged) = (stopped?, unmerged?);
    stopped.identify(repo, &unmerged)?;
    Ok((!unmerged.is_empty()).then_some(stopped.sides))
}

/// The unmerged paths, and all that is needed of their stages and files.
struct Found {
    unmerged: Unmerged,
    seen: BTreeMap<FilePath, Seen>,
    working: HashMap<FilePath, Working>,
    blobs: Blobs,
    attributes: HashMap<FilePath, Attributes>,
}

impl Found {
    fn read(repo: &Repo, unmerged: Option<Unmerged>, selection: &[FilePath]) -> Result<Self> {
        let mut unmerged = unmerged.map_or_else(|| repo.unmerged(), Ok)?;
        // Other kinds of conflict span several paths, so they are chosen once they are grouped.
        unmerged.retain(|path, stages| !stages.is_plain() || selects(selection, path));
        let files = || {
            let (attributes, files) = both(
                || read_attributes(|args| repo.git(args), unmerged.keys()),
                || {
                    unmerged
                        .iter()
                        .map(|(path, stages)| OnDisk::read(repo, path, *stages))
                        .collect::<Result<Vec<_>>>()
                },
            );
            let (attributes, files) = (attributes?, files?);
            let seen = files.iter().map(|file| (file.path.clone(), file.seen.clone())).collect();
            Ok((on_disk::working_copies(repo, files, &attributes)?, seen, attributes))
        };
        let is_small = |path| repo.stat(path).is_none_or(|file| file.len() < SMALL_FILE);
        let ids = unmerged.values().flat_map(|stages| stages.blobs());
        let blobs = || match unmerged.len() <= FEW_FILES && unmerged.keys().all(is_small) {
            true => repo.blobs_in_turn(ids),
            false => repo.blobs(ids),
        };
        let (blobs, files) = both(blobs, files);
        let (blobs, (working, seen, attributes)) = (blobs?, files?);
        Ok(Self { unmerged, seen, working, blobs, attributes })
    }
}

fn selects(selection: &[FilePath], path: &FilePath) -> bool {
    selection.iter().any(|chosen| is_within(path, chosen))
}

fn bound(seen: &BTreeMap<FilePath, Seen>) -> Bound {
    seen.iter().map(|(path, seen)| (path.to_string(), seen.hash())).collect()
}

/// A path as the user typed it in `dir`, from the top of the work tree.
pub fn from_top(top: &Path, dir: &Path, typed: &FilePath) -> Result<FilePath> {
    let mut path = PathBuf::new();
    for part in dir.join(typed.as_path()).components() {
        if part == Component::ParentDir { _ = path.pop() } else { path.push(part) }
    }
    // The way to the top may be through a symlink.
    let root =
        path.ancestors().find(|root| *root == top || root.canonicalize().is_ok_and(|root| root == top));
    let inside = root.and_then(|root| path.strip_prefix(root).ok()).map(FilePath::from);
    inside.ok_or_else(|| {
        Error::refused("unknown_path", format!("{typed} is outside {}; name a path in it", top.display()))
    })
}

impl Resolve {
    /// What the choices make of every file that is fully decided, and whether that is all of them.
    fn edits(&self, repo: &Repo, choices: &Choices) -> Result<(Edits, bool)> {
        let (mut edits, mut complete) = (Edits::new(), true);
        for item in &self.conflicts.items {
            complete &= item.settle(repo, choices, &mut edits)?;
        }
        let own = self.conflicts.paths();
        for (path, text) in choices.edits.iter().filter(|(path, _)| !own.contains(path)) {
            let file =
                self.staged(path).filter(|entry| entry.mode.is_file()).ok_or_else(|| not_editable(path))?;
            edits.insert(path.clone(), Some(Entry { id: repo.write(Kind::Blob, text.as_bytes())?, ..file }));
        }
        check_edits(&edits)?;
        Ok((edits, complete))
    }

    fn staged(&self, path: &FilePath) -> Option<Entry> {
        self.clean.iter().find(|difference| difference.path == *path)?.after
    }
}

impl Planned for Resolve {
    fn preview(&self) -> &Arc<Preview> {
        &self.preview
    }

    fn tips(&self) -> Tips {
        Vec::new()
    }

    fn bound_now(&self, repo: &Repo) -> Result<Bound> {
        self.watched.get(repo, self.seen.keys(), || {
            let unmerged = repo.unmerged()?.into_iter();
            let chosen =
                unmerged.filter(|(path, _)| self.seen.contains_key(path) || selects(&self.selection, path));
            let seen =
                chosen.map(|(path, stages)| Ok((path.clone(), OnDisk::read(repo, &path, stages)?.seen)));
            Ok(bound(&seen.collect::<Result<_>>()?))
        })
    }

    fn origins(&self, _: &ConflictedFile) -> [Origin; 2] {
        self.origins
    }

    fn result(&self, repo: &Repo, choices: &Choices, _: &Observer) -> Result<Oid> {
        let (edits, true) = self.edits(repo, choices)? else { return Err(self.conflicts.undecided(choices)) };
        if repo.unmerged()?.keys().any(|path| !edits.contains_key(path)) {
            return Err(Error::refused(
                "unresolved_conflicts",
                "other files still conflict; resolve them all to run a check",
            ));
        }
        let index = Index::copy(repo)?;
        index.set(&edits)?;
        index.write_tree()
    }

    fn prepare(&self, repo: &Arc<Repo>, choices: &Choices, _: Option<&str>, _: &Observer) -> Result<Write> {
        let (edits, _) = self.edits(repo, choices)?;
        if edits.is_empty() {
            return Err(self.conflicts.undecided(choices));
        }
        let reviewed =
            choices.edits.keys().filter_map(|path| Some((path.clone(), self.staged(path)?))).collect();
        Staging::new(repo, edits, &self.seen, &reviewed, self.stash.clone()).map(Write::Stage)
    }
}
