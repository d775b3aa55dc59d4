//! From git's unmerged entries to questions, and from decisions back to entries. Merge, rebase,
//! reconcile and resolve all come through here.

mod ask;
mod group;
mod stages;

use std::sync::Arc;

use bytes::Bytes;
use foldhash::{HashMap, HashSet};

pub use ask::has_markers;
pub use stages::{Hint, Stages, Unmerged, parse_unmerged};

use super::attributes::Attributes;
use super::command::in_shares;
use super::diff::{Difference, content};
use super::objects::{Blobs, Kind};
use super::oid::{Entry, Mode, Oid};
use super::repo::Repo;
use super::tree::Edits;
use crate::backend::Result;
use crate::merge;
use crate::model::{
    Change, Choices, ConflictedFile, Content, Decision, Decisions, Document, FilePath, Problem, Sides,
    Status, Take,
};

/// Everything known about a merge that conflicted.
pub struct Scene<'a> {
    pub repo: &'a Repo,
    pub sides: &'a Sides,
    pub step: Option<&'a str>,
    /// Our tree and theirs, where they are known.
    pub trees: [Option<Oid>; 2],
    pub hints: &'a [Hint],
    /// The stages and the stored working copies.
    pub blobs: Blobs,
    /// What git left at each unmerged path: in the merged tree, or in the work tree.
    pub working: HashMap<FilePath, Working>,
    pub attributes: HashMap<FilePath, Attributes>,
    /// The working copies may have been edited since git wrote them.
    pub by_hand: bool,
}

pub enum Working {
    Stored(Entry),
    /// A regular file in blob form that git has not stored.
    Loose(Bytes),
    Directory,
}

impl Working {
    pub fn blob(&self) -> Option<Oid> {
        match self {
            Self::Stored(entry) if entry.mode.is_blob() => Some(entry.id),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Conflicts {
    pub items: Vec<Item>,
}

/// One file that git could not merge, under all the names that git lists it by.
pub struct Item {
    pub path: FilePath,
    /// The unmerged paths that settling it clears.
    pub listed: Vec<FilePath>,
    before: Option<Entry>,
    /// Where the file goes, if that is in dispute.
    place: Option<Question<Vec<FilePath>>>,
    /// Unmerged files of a directory that the file would replace. They stay if the file goes.
    inside: Edits,
    mode: Option<Question<Mode>>,
    body: Body,
}

enum Body {
    Settled(Option<Entry>),
    Whole(Question<Option<Entry>>),
    Lines(Arc<Document>, Mode),
}

/// A whole-entry conflict, and what each answer to it means.
struct Question<T> {
    document: Arc<Document>,
    answers: Vec<(Take, T)>,
}

impl<T> Question<T> {
    fn decision<'a>(&self, decisions: &'a Decisions) -> Option<&'a Decision> {
        decisions.get(&self.document.conflicts.first()?.id)
    }

    fn answer(&self, decisions: &Decisions) -> Option<&T> {
        let take = self.decision(decisions)?.take();
        self.answers.iter().find(|(offered, _)| *offered == take).map(|(_, answer)| answer)
    }
}

impl Conflicts {
    pub fn new(scene: &Scene, unmerged: &Unmerged) -> Result<Self> {
        let groups = group::groups(scene, unmerged)?;
        let items = in_shares(&groups, |share| share.iter().map(|group| ask::item(scene, group)).collect())?;
        Ok(Self { items })
    }

    pub fn files(&self, step: Option<usize>) -> impl Iterator<Item = ConflictedFile> {
        self.items.iter().flat_map(move |item| {
            item.documents().map(move |document| ConflictedFile {
                path: item.path.clone(),
                step,
                document: document.clone(),
            })
        })
    }

    /// Every path that some decision could write or remove.
    pub fn paths(&self) -> HashSet<&FilePath> {
        self.items.iter().flat_map(Item::paths).collect()
    }

    /// Leaves out the differences that these conflicts account for.
    pub fn without_own(&self, differences: Vec<Difference>) -> Vec<Difference> {
        let own = self.paths();
        let keep = |difference: Difference| match difference.from {
            Some(from) if own.contains(&difference.path) && !own.contains(&from) => {
                Some(Difference { path: from, from: None, before: difference.before, after: None })
            }
            Some(ref from) if own.contains(from) && !own.contains(&difference.path) => {
                Some(Difference { from: None, before: None, ..difference })
            }
            _ => (!own.contains(&difference.path)).then_some(difference),
        };
        differences.into_iter().filter_map(keep).collect()
    }

    /// The clean differences and the conflicted files, by path.
    pub fn changes(&self, clean: &[Difference]) -> Vec<Change> {
        let mut changes: Vec<_> =
            clean.iter().map(Difference::change).chain(self.items.iter().map(Item::change)).collect();
        changes.sort_by(|left, right| left.path.cmp(&right.path));
        changes
    }

    /// The faults in the files that have no conflict left, such as half a block of markers.
    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        let faults = self.items.iter().filter_map(|item| {
            let Body::Lines(document, _) = &item.body else { return None };
            let result =
                document.conflicts.is_empty().then(|| merge::resolve(document, &Decisions::new()))??;
            let sources: Vec<_> = document.sources.iter().map(Bytes::as_ref).collect();
            Some(merge::problems(&item.path, &sources, &result))
        });
        faults.flatten()
    }

    /// `None` while anything is undecided.
    pub fn settle_all(&self, repo: &Repo, choices: &Choices) -> Result<Option<Edits>> {
        let mut edits = Edits::new();
        for item in &self.items {
            if !item.settle(repo, choices, &mut edits)? {
                return Ok(None);
            }
        }
        Ok(Some(edits))
    }
}

impl Item {
    fn documents(&self) -> impl Iterator<Item = &Arc<Document>> {
        let body = match &self.body {
            Body::Settled(_) => None,
            Body::Whole(question) => Some(&question.document),
            Body::Lines(document, _) => Some(document).filter(|document| !document.conflicts.is_empty()),
        };
        let place = self.place.as_ref().map(|question| &question.document);
        [place, self.mode.as_ref().map(|question| &question.document), body].into_iter().flatten()
    }

    fn paths(&self) -> impl Iterator<Item = &FilePath> {
        let places = self.place.iter().flat_map(|question| &question.answers).flat_map(|(_, paths)| paths);
        self.listed.iter().chain([&self.path]).chain(places)
    }

    /// The mode that it has as a regular file, if it can be one.
    fn file_mode(&self) -> Option<Mode> {
        match &self.body {
            Body::Settled(entry) => entry.map(|entry| entry.mode).filter(|mode| mode.is_file()),
            Body::Whole(question) => question
                .answers
                .iter()
                .find_map(|(_, entry)| Some(entry.as_ref()?.mode).filter(|mode| mode.is_file())),
            Body::Lines(_, mode) => Some(*mode),
        }
    }

    fn change(&self) -> Change {
        let mut change = Change {
            path: self.path.clone(),
            status: Status::Conflicted,
            from: None,
            before: self.before.map(content),
            after: None,
            note: None,
            editable: matches!(self.body, Body::Lines(..)),
        };
        if self.documents().next().is_none() {
            change.after = match &self.body {
                Body::Settled(entry) => entry.map(content),
                Body::Lines(document, _) => merge::resolve(document, &Decisions::new()).map(Content::Inline),
                Body::Whole(_) => None,
            };
            change.status = match (&change.before, &change.after) {
                (_, None) => Status::Deleted,
                (None, _) => Status::Added,
                _ => Status::Modified,
            };
            change.note = Some("already resolved".into());
        }
        change
    }

    /// Adds what the choices make of this file to `edits`. Adds nothing, and says so, if it is not
    /// fully decided.
    pub fn settle(&self, repo: &Repo, choices: &Choices, edits: &mut Edits) -> Result<bool> {
        let decisions = &choices.decisions;
        let edit = choices.edits.get(&self.path).zip(self.file_mode());
        let places = self.place.as_ref().map(|question| question.answer(decisions));
        let mode = self.mode.as_ref().map(|question| question.answer(decisions));
        if matches!(places, Some(None)) || matches!(mode, Some(None)) {
            return Ok(false);
        }
        let store = |bytes: &[u8], mode| Ok(Some(Entry { mode, id: repo.write(Kind::Blob, bytes)? }));
        let text = |document: &Document| {
            merge::resolve(document, decisions).zip(self.file_mode()).map(|(bytes, mode)| store(&bytes, mode))
        };
        let entry = match (&self.body, edit) {
            (_, Some((text, mode))) => Some(store(text.as_bytes(), mode)),
            (Body::Settled(entry), _) => Some(Ok(*entry)),
            (Body::Lines(document, _), _) => text(document),
            (Body::Whole(question), _) => match question.decision(decisions) {
                Some(Decision::Text { .. }) => text(&question.document),
                _ => question.answer(decisions).copied().map(Ok),
            },
        };
        let Some(entry) = entry.transpose()? else { return Ok(false) };
        let entry = entry.map(|entry| Entry { mode: mode.flatten().copied().unwrap_or(entry.mode), ..entry });

        for path in &self.listed {
            edits.entry(path.clone()).or_insert(None);
        }
        match (entry, places.flatten().map_or(std::slice::from_ref(&self.path), Vec::as_slice)) {
            (None, _) | (_, []) => edits.extend(self.inside.clone()),
            (_, places) => edits.extend(places.iter().map(|path| (path.clone(), entry))),
        }
        Ok(true)
    }
}
