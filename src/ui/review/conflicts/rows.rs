//! The rows of the conflict panes: one reading of the conflict, with the rest of the file around it.

use std::ops::Range;

use bytes::Bytes;

use crate::model::{Decisions, Document};
use crate::ui::text::diff::{Diff, NEW, Pair};
use crate::ui::text::editor::Editor;
use crate::ui::text::lines::count_newlines;
use crate::ui::text::rope::Rope;
use crate::ui::text::words::Marks;
use crate::ui::widgets::{Goal, Row, Rows, Tint};

/// One reading of the conflict, against the base.
#[derive(Default)]
pub struct Excerpt {
    pub diff: Diff,
    pairs: Vec<Pair>,
    /// Stands for a text that is empty or absent.
    remark: Option<&'static str>,
}

/// Quick enough to compare between two frames.
pub fn is_small(text: &[u8]) -> bool {
    text.len() <= 32 << 10 && count_newlines(text) <= 300
}

impl Excerpt {
    /// Shows what was removed as well as what was added.
    pub fn of_changes(diff: Diff) -> Self {
        Self { pairs: diff.pairs(false), diff, remark: None }
    }

    pub fn or_remark(self, remark: Option<&'static str>) -> Self {
        Self { remark, ..self }
    }

    /// Shows only the lines of `text`, with the words that differ from `base` marked.
    pub fn of_text(base: Bytes, text: Bytes) -> Self {
        let small = is_small(&base) && is_small(&text);
        let diff = if small { Diff::new(base, text) } else { Diff::rough(base, text) };
        let mut pairs = diff.pairs(true);
        pairs.retain(|pair| pair.lines[NEW].is_some());
        Self { diff, pairs, remark: None }
    }
}

pub enum Body<'a> {
    Side(&'a Excerpt),
    /// These of its lines get a sign and a tint.
    Marked(&'a Excerpt, Range<usize>, &'static str, Tint),
    /// With the lines that are picked.
    Picking(&'a Excerpt, Vec<usize>),
    /// With what precedes and follows the text on its lines.
    Typing(&'a Editor, &'a [u8], &'a [u8]),
}

pub struct InContext<'a> {
    pub rope: &'a Rope,
    pub document: &'a Document,
    pub decisions: &'a Decisions,
    /// The rope's lines that the body replaces.
    pub replaced: Range<usize>,
    /// How many lines of the rope there are.
    pub lines: usize,
    /// The sides are descriptions, which have no line numbers.
    pub described: bool,
    pub body: Body<'a>,
}

impl InContext<'_> {
    fn excerpt(&self) -> Option<&Excerpt> {
        match self.body {
            Body::Side(excerpt) | Body::Marked(excerpt, ..) | Body::Picking(excerpt, _) => Some(excerpt),
            Body::Typing(..) => None,
        }
    }

    /// The rows of the body, without any that lead into it or follow it.
    pub fn core(&self) -> Range<usize> {
        let (lead, rows) = match (&self.body, self.excerpt()) {
            (Body::Typing(editor, head, _), _) => {
                // The line after a final newline exists only while the caret is on it.
                let last = editor.count() - 1;
                (
                    !head.is_empty(),
                    last + usize::from(editor.caret().0 == last || !editor.line(last).is_empty()),
                )
            }
            (_, excerpt) => excerpt.map_or((false, 0), |it| (it.remark.is_some(), it.pairs.len())),
        };
        let start = self.replaced.start + usize::from(lead);
        start..start + rows
    }

    fn body_end(&self) -> usize {
        self.core().end
            + usize::from(matches!(self.body, Body::Typing(_, _, tail) if !tail.trim_ascii().is_empty()))
    }

    /// Brings the conflict to the middle or, if it is too tall, its first change into view.
    pub fn goal(&self) -> Goal {
        let changed = self.excerpt().filter(|excerpt| !excerpt.diff.hunks.is_empty());
        let pairs = changed.map_or(&[][..], |excerpt| &excerpt.pairs);
        let added = pairs.iter().position(|pair| pair.hunk.is_some() && pair.lines[NEW].is_some());
        let first = added.or_else(|| pairs.iter().position(|pair| pair.hunk.is_some()));
        let row = self.core().start + first.unwrap_or_default();
        let byte = self.marks(row, 0).first().map_or(0, |mark| mark.start);
        Goal::Centre(self.replaced.start..self.body_end(), (row, byte))
    }

    fn context(&self, line: usize, number: usize) -> Row<'_> {
        let (text, pieces) = self.rope.line(line);
        let segments = self.document.segments.get(pieces).unwrap_or_default();
        let conflict = segments.iter().find_map(|segment| self.document.conflicts.get(segment.conflict()?));
        let sign = conflict.map_or("", |it| if self.decisions.contains_key(&it.id) { "✓" } else { "?" });
        Row { number: Some(number + 1), sign, tint: Tint::Plain, text }
    }

    fn body_row(&self, index: usize) -> Row<'_> {
        let number = |line: usize| (!self.described).then_some(self.replaced.start + line + 1);
        let core = self.core();
        let excerpt = match self.body {
            Body::Typing(editor, head, tail) => {
                return match index.checked_sub(core.start) {
                    None => Row {
                        text: head.rsplit(|byte| *byte == b'\n').next().unwrap_or(head).into(),
                        ..Row::default()
                    },
                    Some(_) if index == core.end => Row { text: tail.into(), ..Row::default() },
                    Some(line) => Row {
                        number: number(line),
                        sign: "✎",
                        tint: Tint::Open,
                        text: editor.line(line).into(),
                    },
                };
            }
            Body::Side(excerpt) | Body::Marked(excerpt, ..) | Body::Picking(excerpt, _) => excerpt,
        };
        let Some(pair) = index.checked_sub(core.start).map(|row| excerpt.pairs[row]) else {
            let sign = if let Body::Marked(_, _, sign, _) = self.body { sign } else { "" };
            return Row::remark(sign, Tint::Remark, excerpt.remark.unwrap_or_default());
        };
        let (side, line) = pair.shown();
        let (sign, tint) = match &self.body {
            Body::Marked(_, lines, sign, tint) if lines.contains(&line) => (*sign, *tint),
            Body::Marked(..) => ("", Tint::Plain),
            Body::Picking(_, picked) if picked.contains(&line) => ("●", Tint::Decided),
            Body::Picking(..) => ("○", Tint::Open),
            _ if self.described => ("", Tint::Plain),
            _ if pair.hunk.is_none() => ("│", Tint::Plain),
            _ if side == NEW => ("+", Tint::Added),
            _ => ("-", Tint::Removed),
        };
        Row {
            number: number(line).filter(|_| side == NEW),
            sign,
            tint,
            text: excerpt.diff.sides[side].line(line).into(),
        }
    }
}

impl Rows for InContext<'_> {
    fn count(&self) -> usize {
        self.body_end() + self.lines.saturating_sub(self.replaced.end)
    }

    fn row(&self, index: usize, _column: usize) -> Row<'_> {
        let Some(after) = index.checked_sub(self.body_end()) else {
            return if index < self.replaced.start {
                self.context(index, index)
            } else {
                self.body_row(index)
            };
        };
        let own_lines = self.excerpt().map_or(self.core().len(), |excerpt| excerpt.diff.sides[NEW].count());
        self.context(self.replaced.end + after, self.replaced.start + own_lines + after)
    }

    fn marks(&self, index: usize, _column: usize) -> Marks {
        let marks = || {
            let excerpt = self.excerpt()?;
            let pair = excerpt.pairs.get(index.checked_sub(self.core().start)?)?;
            let (side, line) = pair.shown();
            Some(excerpt.diff.marks(pair.hunk?, side, line))
        };
        marks().unwrap_or_default()
    }
}
