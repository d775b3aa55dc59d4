//! The conflict on screen, laid out as whole lines in its file.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;
use bytes::Bytes;

use super::Part;
use super::rows::{Body, Excerpt, InContext, is_small};
use crate::backend::Origins;
use crate::merge;
use crate::model::{Comma, Conflict, ConflictKind, Decision, Decisions, Document, Form, Segment, Take};
use crate::ui::effects::{Effects, Job};
use crate::ui::review::ReviewScreen;
use crate::ui::text::diff::Diff;
use crate::ui::text::lines::count_newlines;
use crate::ui::text::rope::Rope;

/// How much of its line shows on each side of a conflict that lies inside one.
const NEIGHBOURHOOD: usize = 160;

/// A file as its decisions leave it, with the target's side standing in where there is none yet.
#[derive(Default)]
pub struct Sheet {
    pub document: Arc<Document>,
    /// Strings are shown unescaped, which no grammar would colour correctly.
    pub unescaped: bool,
    revision: u64,
    rope: Rope,
    /// The file with ours, theirs and the base in every conflict, made when a pane first shows it.
    readings: [OnceCell<Rope>; 3],
    /// Each conflict's piece of the rope.
    pieces: Vec<usize>,
}

impl Sheet {
    fn rope(&self, part: Part) -> &Rope {
        let Some(reading) = self.readings.get(part as usize) else { return &self.rope };
        reading.get_or_init(|| {
            let (side, mut rope) =
                (&[Decision::Ours, Decision::Theirs, Decision::Base][part as usize], Rope::default());
            rope.update(merge::pieces(&self.document, |_| side.clone()));
            rope
        })
    }

    /// Returns whether anything may have changed.
    pub fn update(&mut self, document: &Arc<Document>, decisions: &Decisions, revision: u64) -> bool {
        if !Arc::ptr_eq(&self.document, document) {
            let pieces =
                document.segments.iter().enumerate().filter_map(|(at, it)| it.conflict().map(|_| at));
            let unescaped = document.segments.iter().any(|it| matches!(it, Segment::Quoted { .. }))
                || document.conflicts.iter().any(|it| matches!(it.form, Form::Quoted(_)));
            *self =
                Self { document: document.clone(), unescaped, pieces: pieces.collect(), ..Self::default() };
        } else if self.revision == revision {
            return false;
        }
        self.revision = revision;
        let decide =
            |index: usize| decisions.get(&document.conflicts[index].id).cloned().unwrap_or(Decision::Ours);
        self.rope.update(merge::pieces(document, decide));
        true
    }
}

pub struct Stage {
    pub conflict: Conflict,
    pub index: usize,
    /// What precedes and follows the conflict on its first and last line.
    head: Vec<u8>,
    tail: Vec<u8>,
    /// The same, with a field's key and comma: all that an editor does not hold.
    pub around: [Vec<u8>; 2],
    piece: usize,
    ends_in_line: bool,
    /// A field that brings its own line break, so that the line of `head` is not one of its lines.
    below_head: bool,
    /// The comma before the field is there only if it, or another of so many conflicts, stays.
    comma_before: Option<usize>,
    /// Ours and theirs.
    pub sides: [Excerpt; 2],
    /// The base has nothing here, so the sides are compared with each other.
    pub both_added: bool,
    pub base: Excerpt,
    base_text: Bytes,
    pub result: Excerpt,
    /// The result's lines that hold the conflict's own text.
    pub result_lines: Range<usize>,
    /// What the result shows.
    pub shown: Option<Decision>,
    pub origins: Origins,
    pub comparing: Option<Job>,
}

impl Stage {
    pub fn new(sheet: &Sheet, index: usize, effects: &mut Effects) -> Option<Self> {
        let conflict = sheet.document.conflicts.get(index)?.clone();
        let (rope, piece) = (&sheet.rope, sheet.pieces.get(index).copied().unwrap_or_default());
        let head = rope.head(piece, NEIGHBOURHOOD);
        let ends_in_line = [&conflict.base, &conflict.ours, &conflict.theirs].into_iter().any(|side| {
            side.as_ref().and_then(|text| text.last()).map_or(!head.is_empty(), |last| *last != b'\n')
        });
        let ends_in_line = ends_in_line || matches!(conflict.form, Form::Value(_));
        let mut stage = Self {
            index,
            head,
            around: Default::default(),
            tail: if ends_in_line { rope.tail(piece, NEIGHBOURHOOD) } else { Vec::new() },
            piece,
            ends_in_line,
            below_head: false,
            comma_before: match sheet.document.segments.get(piece.wrapping_sub(1)) {
                Some(Segment::Comma { conflicts }) => Some(*conflicts),
                _ => None,
            },
            sides: Default::default(),
            both_added: false,
            base: Excerpt::default(),
            base_text: Bytes::new(),
            result: Excerpt::default(),
            result_lines: 0..0,
            shown: None,
            origins: Origins::default(),
            comparing: None,
            conflict,
        };
        stage.around = match &stage.conflict.form {
            Form::Value(frame) => {
                let comma: &[u8] = if frame.comma == Comma::Never { b"" } else { b"," };
                let head = match stage.comma_before {
                    Some(_) => [stage.head.trim_suffix(b","), b","].concat(),
                    None => stage.head.clone(),
                };
                let own_lines = [&b"\n"[..], b"\r\n"].iter().find_map(|it| frame.before.strip_prefix(*it));
                let own_lines = own_lines.filter(|_| stage.tail.trim_ascii().is_empty());
                stage.below_head = own_lines.is_some();
                let before = own_lines.map_or_else(|| [&head[..], &frame.before].concat(), Vec::from);
                [before, [comma, &frame.after, &stage.tail].concat()]
            }
            _ => [stage.head.clone(), stage.tail.clone()],
        };
        stage.compare_sides(effects);
        Some(stage)
    }

    /// Whether a decision elsewhere has changed the text that shares this conflict's lines.
    pub fn is_outdated(&self, sheet: &Sheet) -> bool {
        self.head != sheet.rope.head(self.piece, NEIGHBOURHOOD)
            || self.ends_in_line && self.tail != sheet.rope.tail(self.piece, NEIGHBOURHOOD)
    }

    pub fn is_described(&self) -> bool {
        !self.conflict.allows(Take::Text) && self.conflict.field.is_none()
    }

    /// A side, or typed text, with all that shares its lines.
    fn framed(&self, text: Option<&Bytes>) -> Bytes {
        match text {
            Some(text) if self.around.iter().all(Vec::is_empty) => text.clone(),
            Some(text) => [&self.around[0][..], text, &self.around[1]].concat().into(),
            None if self.below_head => Bytes::new(),
            None if self.comma_before == Some(1) => [self.head.trim_suffix(b","), &self.tail].concat().into(),
            None => [&self.head[..], &self.tail].concat().into(),
        }
    }

    fn remark(&self, text: Option<&Bytes>) -> Option<&'static str> {
        let is_field = matches!(self.conflict.form, Form::Value(_));
        match text {
            Some(text) if !text.is_empty() => None,
            Some(_) if is_field => Some("(no value)"),
            None if is_field => Some("(no such field)"),
            _ if self.conflict.kind == ConflictKind::Content => Some("(no lines)"),
            _ if self.conflict.kind == ConflictKind::Resource => Some("(no version)"),
            Some(_) => Some("(an empty file)"),
            None => Some("(no such file)"),
        }
    }

    /// What a text is compared with. Descriptions are not compared.
    fn against(&self, text: &Bytes) -> Bytes {
        if self.is_described() { text.clone() } else { self.base_text.clone() }
    }

    fn compare_sides(&mut self, effects: &mut Effects) {
        let Conflict { base, ours, theirs, .. } = self.conflict.clone();
        self.base_text = self.framed(base.as_ref());
        let base_lines = Diff::rough(Bytes::new(), self.base_text.clone());
        self.base = Excerpt::of_changes(base_lines).or_remark(self.remark(base.as_ref()));
        let texts = [ours, theirs].map(|side| {
            let text = self.framed(side.as_ref());
            // Removed lines speak for themselves, but they do not say that the file is gone.
            let remark = self
                .remark(side.as_ref())
                .filter(|_| base.is_none() || self.conflict.kind != ConflictKind::Content);
            (self.against(&text), text, remark)
        });
        let small = texts.iter().all(|(base, text, _)| is_small(base) && is_small(text));
        if let [(base, ours, None), (_, theirs, None)] = &texts
            && base.is_empty()
            && small
        {
            self.sides = [(theirs, ours), (ours, theirs)]
                .map(|(other, own)| Excerpt::of_text(other.clone(), own.clone()));
            return self.both_added = true;
        }
        let compare = move |diff: fn(Bytes, Bytes) -> Diff| {
            texts.clone().map(|(base, text, remark)| Excerpt::of_changes(diff(base, text)).or_remark(remark))
        };
        if small {
            return self.sides = compare(Diff::new);
        }
        self.sides = compare(|_, text| Diff::rough(Bytes::new(), text));
        self.comparing = Some(effects.compute(
            move |_| compare(Diff::new),
            |screen: &mut ReviewScreen, sides, _| {
                if let Some(stage) = &mut screen.views.conflicts.stage {
                    (stage.sides, stage.comparing) = (sides, None);
                }
            },
        ));
    }

    pub fn show(&mut self, document: &Document, decision: Decision) {
        if self.shown.as_ref() == Some(&decision) {
            return;
        }
        let chosen = merge::decided_side(document, self.index, &decision);
        let text = self.framed(chosen.as_ref());
        let first = count_newlines(&self.around[0]);
        let lines = chosen.as_ref().map_or(0, |text| text.lines().count());
        self.result_lines = first..first + lines;
        self.result = Excerpt::of_text(self.against(&text), text).or_remark(self.remark(chosen.as_ref()));
        self.shown = Some(decision);
    }

    pub(super) fn in_context<'a>(
        &self,
        sheet: &'a Sheet,
        decisions: &'a Decisions,
        part: Part,
        body: Body<'a>,
    ) -> InContext<'a> {
        let rope = sheet.rope(part);
        InContext {
            rope,
            document: &sheet.document,
            decisions,
            replaced: rope.first_line(self.piece) + usize::from(self.below_head)
                ..rope.first_line(self.piece + 1) + usize::from(self.ends_in_line),
            lines: rope.count(),
            described: self.is_described(),
            body,
        }
    }
}
