//! The three-way merge of lines. Only LF ends a line, and a line includes its ending.

use std::ops::Range;

use bytes::Bytes;

use super::build::{Builder, conflict_of};
use super::markers::Ancestor;
use super::regions::{Touching, merge_tokens, regions};
use super::three::Three;
use super::{Inputs, diff};
use crate::model::{Caution, Document};

/// Two insertions that share a run this long are versions of one text, not two blocks that end alike.
const SHARED_RUN: usize = 20;
/// The same for two new files, and the least that separates two conflicts in such versions.
const SEPARATING_RUN: usize = 4;

pub fn split(text: &[u8]) -> Vec<&[u8]> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text).map(|at| at + 1);
    let mut lines = Vec::with_capacity(number_at(text, text.len()));
    lines.extend(ends.map(|end| &text[std::mem::replace(&mut start, end)..end]));
    if start < text.len() {
        lines.push(&text[start..]);
    }
    lines
}

/// The number, from 1, of the line that holds a byte.
pub fn number_at(text: &[u8], offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', text.get(..offset).unwrap_or(text)).count()
}

/// Where `part`, which is a slice of `text`, starts in it.
pub fn offset_in(text: &[u8], part: &[u8]) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// A text cut into lines.
pub struct Lines<'a> {
    pub text: &'a Bytes,
    pub all: Vec<&'a [u8]>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a Bytes) -> Self {
        Self { text, all: split(text) }
    }

    /// Where a line starts; past the last line, the end of the text.
    pub fn offset(&self, line: usize) -> usize {
        self.all.get(line).map_or(self.text.len(), |line| offset_in(self.text, line))
    }

    /// The line that holds a byte.
    pub fn line_at(&self, offset: usize) -> usize {
        self.all.partition_point(|line| offset_in(self.text, line) <= offset).saturating_sub(1)
    }

    pub fn slice(&self, lines: Range<usize>) -> Bytes {
        self.text.slice(self.offset(lines.start)..self.offset(lines.end))
    }
}

/// The three texts of each region in turn.
pub fn stretches(texts: Three<&Bytes>, touching: Touching) -> Vec<Three<Bytes>> {
    let lines = texts.map(Lines::new);
    let regions = regions(lines.as_ref().map(|lines| lines.all.as_slice()), touching);
    regions.into_iter().map(|region| lines.as_ref().zip(region).map(|(lines, at)| lines.slice(at))).collect()
}

/// The merged text, if no region conflicts.
pub fn merge_cleanly(texts: Three<&[u8]>, touching: Touching) -> Option<Vec<u8>> {
    Some(merge_tokens(texts.map(split).as_ref().map(Vec::as_slice), touching)?.concat())
}

pub fn merge(inputs: &Inputs) -> Document {
    let ancestor = Ancestor::new(inputs);
    let texts = Three { base: ancestor.text.clone(), ..inputs.texts() };
    let stretches = match texts.as_ref().pick() {
        Some(_) => vec![texts],
        None => stretches(texts.as_ref(), Touching::Joined),
    };
    let mut out = Builder::default();
    for stretch in stretches {
        match stretch.as_ref().pick() {
            Some(text) => out.settled(text.clone()),
            None => add_conflict(&mut out, stretch, &ancestor),
        }
    }
    out.finish()
}

/// Lines that both sides wrote alike stay inside the conflict, so that taking both gives two whole
/// blocks. Only two versions of one new text are cut down to where they differ.
pub fn add_conflict(out: &mut Builder, sides: Three<Bytes>, ancestor: &Ancestor) {
    let (base, disputed_base) = ancestor.restore(&sides.base);
    let add = |out: &mut Builder, ours, theirs| {
        let mut conflict = conflict_of(Three { base: base.clone(), ours: Some(ours), theirs: Some(theirs) });
        conflict.caution = disputed_base.then_some(Caution::DisputedBase);
        out.conflict(conflict);
    };
    if !sides.base.is_empty() {
        return add(out, sides.ours, sides.theirs);
    }
    let (ours, theirs) = (Lines::new(&sides.ours), Lines::new(&sides.theirs));
    let mut from = 0;
    for hunk in differences(&ours.all, &theirs.all, ancestor.text.is_empty()) {
        out.settled(ours.slice(from..hunk.old.start));
        from = hunk.old.end;
        add(out, ours.slice(hunk.old), theirs.slice(hunk.new));
    }
    out.settled(ours.slice(from..ours.all.len()));
}

fn differences(ours: &[&[u8]], theirs: &[&[u8]], whole_files: bool) -> Vec<diff::Hunk> {
    let whole = vec![diff::Hunk { old: 0..ours.len(), new: 0..theirs.len() }];
    let needed = if whole_files { SEPARATING_RUN } else { SHARED_RUN };
    if ours.len().min(theirs.len()) < needed {
        return whole;
    }
    let mut hunks: Vec<diff::Hunk> = Vec::new();
    let (mut longest, mut from) = (0, 0);
    for hunk in diff::hunks(ours, theirs) {
        let shared = hunk.old.start - from;
        (longest, from) = (longest.max(shared), hunk.old.end);
        match hunks.last_mut() {
            Some(last) if shared < SEPARATING_RUN => {
                (last.old.end, last.new.end) = (hunk.old.end, hunk.new.end)
            }
            _ => hunks.push(hunk),
        }
    }
    if longest.max(ours.len() - from) >= needed { hunks } else { whole }
}
