//! The questions that one unmerged file raises: where it goes, its mode, and its content.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use bstr::ByteSlice;
use bytes::Bytes;

use super::group::{Dispute, Group, Side};
use super::{Body, Item, Question, Scene, Stages, Working};
use crate::backend::Result;
use crate::backend::git::objects::{Kind, Object};
use crate::backend::git::oid::{Entry, Mode};
use crate::backend::git::tree::Edits;
use crate::merge::{self, Inputs, Place};
use crate::model::{Answers, Conflict, ConflictKind, FilePath, Take};

pub fn item(scene: &Scene, group: &Group) -> Result<Item> {
    let mut asker = Asker { scene, group, stages: group.stages, nested: false };
    asker.undo_inner_merges()?;
    let mut inside = Edits::new();
    if let Dispute::Clash { inside: files, .. } = &group.dispute {
        for (path, stages) in files {
            inside.insert(path.clone(), asker.as_edited(path, stages.survivor())?);
        }
    }
    let (mode, body) = asker.mode_and_body()?;
    let (path, listed) = (group.path.clone(), group.listed.clone());
    Ok(Item { path, listed, before: asker.stages.ours, place: asker.place(), inside, mode, body })
}

pub fn has_markers(bytes: &[u8]) -> bool {
    bytes.starts_with(b"<<<<<<<") || bytes.contains_str("\n<<<<<<<")
}

/// The value that a three-way merge gives, if at most one side changed it or both alike.
fn agreed<T: PartialEq>(base: Option<T>, ours: T, theirs: T) -> Option<T> {
    match base {
        _ if ours == theirs => Some(ours),
        Some(base) if base == ours => Some(theirs),
        Some(base) if base == theirs => Some(ours),
        _ => None,
    }
}

struct Asker<'a> {
    scene: &'a Scene<'a>,
    group: &'a Group,
    stages: Stages,
    /// The working copy holds markers within markers.
    nested: bool,
}

impl Asker<'_> {
    /// When a rename conflicts, git puts a merge of the renamed file in the stage, markers and all.
    /// The side's own file is what the user can choose.
    fn undo_inner_merges(&mut self) -> Result<()> {
        let Group { path, dispute, stages, .. } = self.group;
        let their_path = if let Dispute::Name { theirs, .. } = dispute { theirs } else { path };
        let renamed = matches!(dispute, Dispute::Name { .. });
        for (side, path, stage) in
            [(Side::Ours, path, stages.ours), (Side::Theirs, their_path, stages.theirs)]
        {
            let suspect =
                renamed || stages.base.is_none() && self.text(stage)?.is_some_and(|text| has_markers(&text));
            let own = if suspect { self.scene.own(side, path)? } else { None };
            if own.is_some_and(|own| own.mode.is_blob()) && own != stage {
                *(if side == Side::Ours { &mut self.stages.ours } else { &mut self.stages.theirs }) = own;
                self.nested = !renamed;
            }
        }
        Ok(())
    }

    fn blob(&self, entry: Entry) -> Result<Option<Object>> {
        match self.scene.blobs.get(&entry.id) {
            Some(blob) => Ok(Some(blob.clone())),
            None if entry.mode.is_blob() => self.scene.repo.find_object(&entry.id.to_string()),
            None => Ok(None),
        }
    }

    /// The content of a regular file that can be shown as lines.
    fn text(&self, entry: Option<Entry>) -> Result<Option<Bytes>> {
        let blob = entry.filter(|entry| entry.mode.is_file()).map(|entry| self.blob(entry)).transpose()?;
        Ok(blob.flatten().and_then(|blob| blob.bytes).filter(|bytes| merge::is_text(bytes)))
    }

    fn working_path(&self) -> &FilePath {
        self.group.listed.first().unwrap_or(&self.group.path)
    }

    /// `entry`, with whatever the user has since made of its working copy at `path`.
    fn as_edited(&self, path: &FilePath, entry: Option<Entry>) -> Result<Option<Entry>> {
        let Some(entry) = entry.filter(|_| self.scene.by_hand && !self.nested) else { return Ok(entry) };
        // Markers are git's work and no edit, unless a file that git left alone had them already.
        let marked_before = || {
            let own = self.text(self.stages.survivor())?;
            Result::<_>::Ok(own.is_some_and(|own| has_markers(&own)))
        };
        let id = match self.scene.working.get(path) {
            Some(Working::Stored(stored)) if stored.mode.noun() == entry.mode.noun() => stored.id,
            Some(Working::Loose(bytes))
                if entry.mode.is_file() && (!has_markers(bytes) || marked_before()?) =>
            {
                self.scene.repo.write(Kind::Blob, bytes)?
            }
            _ => entry.id,
        };
        Ok(Some(Entry { id, ..entry }))
    }

    /// `mode`, unless the user has since changed the working copy's.
    fn mode_as_edited(&self, mode: Mode) -> Result<Mode> {
        let Scene { repo, by_hand, .. } = self.scene;
        let plain =
            *by_hand && mode.is_file() && self.group.stages.base.is_some() && self.group.listed.len() == 1;
        let file = plain.then(|| repo.stat(self.working_path())).flatten().filter(Metadata::is_file);
        let found =
            file.map_or(mode, |file| if file.mode() & 0o100 == 0 { Mode::File } else { Mode::Executable });
        Ok(if found != mode && repo.flag("core.filemode")? != Some(false) { found } else { mode })
    }

    /// The names of `side` and of the other one.
    fn names(&self, side: Side) -> (&str, &str) {
        let (ours, theirs) = (&self.scene.sides.ours, &self.scene.sides.theirs);
        if side == Side::Ours { (ours, theirs) } else { (theirs, ours) }
    }

    fn at(&self) -> Place<'_> {
        Place { path: &self.group.path, step: self.scene.step }
    }

    /// `shown` is the base, ours and theirs. With `typed`, they are content that can be edited.
    fn question<T>(
        &self,
        (kind, explanation): (ConflictKind, String),
        [base, ours, theirs]: [Option<Bytes>; 3],
        answers: Vec<(Take, T)>,
        typed: bool,
    ) -> Question<T> {
        let takes = answers.iter().map(|(take, _)| *take).chain(typed.then_some(Take::Text)).collect();
        let explanation = Some(explanation);
        let conflict = Conflict {
            kind,
            base,
            ours,
            theirs,
            explanation,
            answers: Answers::Only(takes),
            ..Conflict::default()
        };
        let identity =
            self.stages.all().map(|entry| entry.map(|entry| entry.to_string()).unwrap_or_default());
        let document = merge::whole_entry(self.at(), conflict, &identity.each_ref().map(String::as_bytes));
        Question { document: Arc::new(document), answers }
    }

    fn place(&self) -> Option<Question<Vec<FilePath>>> {
        let path = &self.group.path;
        let here = vec![path.clone()];
        // The first of the two choices belongs to `side`.
        let (side, why, [first, second]) = match &self.group.dispute {
            Dispute::None => return None,
            Dispute::Name { from, theirs: other } => {
                let (ours, theirs) = self.names(Side::Ours);
                let why = format!("{ours} renamed {from} to {path}, and {theirs} renamed it to {other}.");
                let shown = [from, path, other].map(|path| Some(path.to_string().into()));
                let both = (Take::Both, vec![path.clone(), other.clone()]);
                let answers = vec![(Take::Ours, here), (Take::Theirs, vec![other.clone()]), both];
                return Some(self.question((ConflictKind::RenameRename, why), shown, answers, false));
            }
            Dispute::Directory { from, added_by } => {
                let (adder, mover) = self.names(*added_by);
                let why = format!(
                    "{adder} put {from} in a directory that {mover} renamed, which would make it {path}."
                );
                let choices = [(from.to_string(), vec![from.clone()]), (path.to_string(), here)];
                (*added_by, (ConflictKind::Location, why), choices)
            }
            Dispute::Clash { file_on, .. } => {
                let (file, directory) = self.names(*file_on);
                let noun = self.stages.ours.or(self.stages.theirs).map_or("file", |entry| entry.mode.noun());
                let why = format!(
                    "{path} is a {noun} on {file} and a directory on {directory}. Keeping one removes the other."
                );
                let choices = [(format!("a {noun}"), here), ("a directory".into(), Vec::new())];
                (*file_on, (ConflictKind::FileDirectory, why), choices)
            }
            Dispute::Stranded { added_by } => {
                let (adder, mover) = self.names(*added_by);
                let why = format!(
                    "{mover} moved a directory away, and what {adder} added at {path} has no one place to follow it to."
                );
                let choices = [(format!("keep it at {path}"), here), ("leave it out".into(), Vec::new())];
                (*added_by, (ConflictKind::Location, why), choices)
            }
        };
        let (ours, theirs) = if side == Side::Ours { (first, second) } else { (second, first) };
        let answers = vec![(Take::Ours, ours.1), (Take::Theirs, theirs.1)];
        Some(self.question(why, [None, Some(ours.0.into()), Some(theirs.0.into())], answers, false))
    }

    fn mode_and_body(&self) -> Result<(Option<Question<Mode>>, Body)> {
        let Stages { base, ours, theirs } = self.stages;
        let (Some(ours), Some(theirs)) = (ours, theirs) else { return Ok((None, self.one_sided()?)) };
        let (path, (our_name, their_name)) = (&self.group.path, self.names(Side::Ours));
        let (our_kind, their_kind) = (ours.mode.noun(), theirs.mode.noun());
        if our_kind != their_kind {
            let why = format!("{path} is a {our_kind} on {our_name} and a {their_kind} on {their_name}.");
            let edited = |entry: Entry| match entry.mode.is_file() {
                true => self.as_edited(self.working_path(), Some(entry)),
                false => Ok(Some(entry)),
            };
            let stages = Stages { base, ours: edited(ours)?, theirs: edited(theirs)? };
            return Ok((None, self.whole((ConflictKind::Type, why), stages)?));
        }
        let base = base.filter(|base| base.mode.noun() == our_kind);
        let mode = agreed(base.map(|base| base.mode), ours.mode, theirs.mode);
        let mode = mode.map(|mode| self.mode_as_edited(mode)).transpose()?;
        let question = mode.is_none().then(|| {
            let (with, without) =
                self.names(if ours.mode == Mode::Executable { Side::Ours } else { Side::Theirs });
            let why = format!("{path} is executable on {with} but not on {without}.");
            let show =
                |mode| Some(if mode == Mode::Executable { "executable" } else { "not executable" }.into());
            let answers = vec![(Take::Ours, ours.mode), (Take::Theirs, theirs.mode)];
            self.question(
                (ConflictKind::Mode, why),
                [None, show(ours.mode), show(theirs.mode)],
                answers,
                false,
            )
        });
        let with_mode = |entry: Entry| Entry { mode: mode.unwrap_or(ours.mode), ..entry };
        Ok((question, self.two_sided(base.map(with_mode), with_mode(ours), with_mode(theirs))?))
    }

    fn one_sided(&self) -> Result<Body> {
        let Group { path, dispute, renamed_from, .. } = self.group;
        let survivor = self.as_edited(self.working_path(), self.stages.survivor())?;
        let side = if self.stages.ours.is_some() { Side::Ours } else { Side::Theirs };
        let (keeper, other) = self.names(side);
        let why = match (dispute, self.stages.base, renamed_from) {
            (Dispute::Stranded { .. }, ..) => {
                let Some(Working::Stored(entry)) = self.scene.working.get(path) else {
                    return Ok(Body::Settled(None));
                };
                return Ok(Body::Settled(Some(*entry)));
            }
            _ if survivor.is_none() => return Ok(Body::Settled(None)),
            (Dispute::Clash { .. }, ..) | (Dispute::Directory { .. }, None, _) => {
                return Ok(Body::Settled(survivor));
            }
            (_, _, Some(from)) => (
                ConflictKind::RenameDelete,
                format!("{keeper} renamed {from} to {path}, and {other} deleted it."),
            ),
            (_, Some(_), _) => {
                (ConflictKind::ModifyDelete, format!("{keeper} changed {path}, and {other} deleted it."))
            }
            (_, None, _) => (
                ConflictKind::RenameRename,
                format!("{keeper} has a file at {path} that {other} has under another name, or not at all."),
            ),
        };
        let (ours, theirs) = (self.stages.ours.and(survivor), self.stages.theirs.and(survivor));
        self.whole(why, Stages { base: self.stages.base, ours, theirs })
    }

    /// The three entries have the same mode.
    fn two_sided(&self, base: Option<Entry>, ours: Entry, theirs: Entry) -> Result<Body> {
        let working = self.working_path();
        if let Some(entry) =
            agreed(base, ours, theirs).filter(|_| !self.scene.by_hand || !ours.mode.is_file())
        {
            return Ok(Body::Settled(Some(entry)));
        }
        let texts = (self.text(base)?, self.text(Some(ours))?, self.text(Some(theirs))?);
        let is_text = texts.1.is_some() && texts.2.is_some() && texts.0.is_some() == base.is_some();
        if let (true, (base, Some(our_text), Some(their_text))) = (is_text, texts)
            && let Some(body) = self.lines(Inputs { base, ours: our_text, theirs: their_text }, ours.mode)?
        {
            return Ok(body);
        }
        // Git leaves our version in place, so anything else is the user's answer.
        let edited = self.as_edited(working, Some(ours))?;
        if edited != Some(ours) {
            return Ok(Body::Settled(edited));
        }
        if let Some(entry) = agreed(base, ours, theirs) {
            return Ok(Body::Settled(Some(entry)));
        }
        let mut too_large = false;
        for entry in [base, Some(ours), Some(theirs)].into_iter().flatten() {
            too_large |= self.blob(entry)?.is_some_and(|blob| blob.bytes.is_none());
        }
        let (kind, reason) = match ours.mode {
            Mode::Symlink => (ConflictKind::Symlink, "a symlink has one target"),
            Mode::Submodule => (ConflictKind::Submodule, "a submodule is at one commit"),
            _ if too_large => (ConflictKind::TooLarge, "it is too large to merge by lines"),
            _ if is_text => (ConflictKind::Binary, "its merge attribute or driver did not merge it"),
            _ => (ConflictKind::Binary, "it is binary"),
        };
        let (our_name, their_name) = self.names(Side::Ours);
        let did = if base.is_some() { "changed" } else { "added" };
        let why = format!("{our_name} and {their_name} both {did} {}, and {reason}.", self.group.path);
        self.whole((kind, why), Stages { base, ours: Some(ours), theirs: Some(theirs) })
    }

    /// `None` if git gave up on the file without marking any lines.
    fn lines(&self, inputs: Inputs, mode: Mode) -> Result<Option<Body>> {
        let attributes = self.scene.attributes.get(self.working_path()).copied().unwrap_or_default();
        let marked = match self.scene.working.get(self.working_path()).filter(|_| !self.nested) {
            Some(Working::Loose(bytes)) if merge::is_text(bytes) => Some(bytes.clone()),
            Some(Working::Loose(_)) => return Ok(None),
            Some(Working::Stored(entry)) if entry.mode.is_file() => match self.text(Some(*entry))? {
                None => return Ok(None),
                text => text,
            },
            _ => None,
        };
        let untouched = marked.as_ref() == Some(&inputs.ours);
        // Git lengthens the markers in a file that both sides renamed.
        let renamed = matches!(self.group.dispute, Dispute::Name { .. });
        let document = match marked {
            Some(marked) => {
                merge::merge_marked(self.at(), &inputs, marked, attributes.marker_size + usize::from(renamed))
            }
            None => merge::merge_file(self.at(), &inputs),
        };
        let gave_up = untouched && attributes.own_driver || self.group.content_failed && !self.scene.by_hand;
        Ok((!(gave_up && document.conflicts.is_empty())).then(|| Body::Lines(Arc::new(document), mode)))
    }

    fn whole(&self, why: (ConflictKind, String), stages: Stages) -> Result<Body> {
        let [base, ours, theirs] = stages.all().map(|entry| self.text(entry));
        let texts = [base?, ours?, theirs?];
        let mut answers = vec![(Take::Ours, stages.ours), (Take::Theirs, stages.theirs)];
        // The base of a criss-cross merge may itself be conflicted, and a renamed file's was elsewhere.
        let usable = why.0 != ConflictKind::RenameDelete && !texts[0].as_deref().is_some_and(has_markers);
        answers.extend(stages.base.filter(|_| usable).map(|base| (Take::Base, Some(base))));
        let typed = stages.all().iter().zip(&texts).all(|(entry, text)| entry.is_some() == text.is_some());
        let shown = if typed {
            texts
        } else {
            let [base, ours, theirs] =
                stages.all().map(|entry| entry.map(|entry| self.describe(entry)).transpose());
            [base?, ours?, theirs?]
        };
        Ok(Body::Whole(self.question(why, shown, answers, typed)))
    }

    fn describe(&self, entry: Entry) -> Result<Bytes> {
        Ok(Bytes::from(match self.blob(entry)? {
            None => format!("submodule at {}", entry.id),
            Some(Object { bytes: Some(target), .. }) if entry.mode == Mode::Symlink => {
                format!("symlink to {}", target.as_bstr())
            }
            Some(Object { size: size @ ..10_000, .. }) => {
                format!("file of {size} bytes, blob {}", entry.id.short())
            }
            Some(Object { size, .. }) => format!("file of {} kB, blob {}", size / 1000, entry.id.short()),
        }))
    }
}
