//! One file's diff, with a cursor: unified or side by side, folded, with notes under their lines.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use ratatui::layout::Rect;

use super::pane::{Goal, Pane, Showing};
use super::row::{Row, Rows, Tint, find_row};
use crate::backend::{self, Plan};
use crate::merge;
use crate::model::{Change, Content, Count};
use crate::ui::canvas::Canvas;
use crate::ui::commands::Command;
use crate::ui::screen::Action;
use crate::ui::text::diff::{Diff, NEW, OLD, Pair};
use crate::ui::text::words::Marks;

const CONTEXT: usize = 3;

/// A comment or a problem.
#[derive(Clone, PartialEq, Eq)]
pub struct Note {
    /// Of the new side, counted from 1. Zero is the file as a whole.
    pub line: usize,
    pub tint: Tint,
    pub text: String,
}

enum Item {
    /// An index into the pairs.
    Pair(usize),
    Fold(Range<usize>),
    Note(usize),
}

#[derive(Default)]
pub struct DiffView {
    diff: Diff,
    /// The text is laid out for reading, so its lines are not those of the file.
    pub reformatted: bool,
    side_by_side: bool,
    pairs: Vec<Pair>,
    notes: Vec<Note>,
    /// Pairs that stay open although nothing changed near them.
    unfolded: Vec<Range<usize>>,
    items: Vec<Item>,
    cursor: usize,
    pane: Pane,
}

/// The diff of a change. `result` stands in for its new side, where that depends on decisions.
pub async fn load_diff(
    plan: Arc<dyn Plan>,
    change: Change,
    result: Option<Bytes>,
    side_by_side: bool,
) -> backend::Result<DiffView> {
    let load = async |content: &Option<Content>| match content {
        Some(content) => plan.load(content).await,
        None => Ok(Bytes::new()),
    };
    let before = load(&change.before).await?;
    let after = match result {
        Some(result) => result,
        None => load(&change.after).await?,
    };
    diff_of(&change, before, after, side_by_side).await
}

/// The diff of a change whose sides are already loaded.
pub async fn diff_of(
    change: &Change,
    before: Bytes,
    after: Bytes,
    side_by_side: bool,
) -> backend::Result<DiffView> {
    let inline = [&change.before, &change.after].iter().any(|it| matches!(it, Some(Content::Inline(_))));
    let reformatted = inline && change.path.as_bytes() == b"config.json";
    backend::blocking(move || {
        if !merge::is_text(&before) || !merge::is_text(&after) {
            let sizes = format!(
                "not text: {} before, {} after",
                Count(before.len(), "byte"),
                Count(after.len(), "byte")
            );
            return Err(backend::Error::refused("binary", sizes));
        }
        let [before, after] =
            [before, after].map(|text| if reformatted { merge::config_for_display(&text) } else { text });
        Ok(DiffView { reformatted, ..DiffView::new(Diff::new(before, after), side_by_side) })
    })
    .await
}

impl DiffView {
    pub fn new(diff: Diff, side_by_side: bool) -> Self {
        let mut view = Self { pairs: diff.pairs(side_by_side), diff, side_by_side, ..Self::default() };
        view.fold(None);
        view.step(true);
        view
    }

    /// Lines added and removed.
    pub fn totals(&self) -> [usize; 2] {
        [NEW, OLD].map(|side| self.diff.hunks.iter().map(|hunk| hunk[side].len()).sum())
    }

    pub fn set_notes(&mut self, notes: Vec<Note>) {
        if notes != self.notes {
            let pair = self.pair();
            self.notes = notes;
            self.fold(pair);
        }
    }

    pub fn set_side_by_side(&mut self, side_by_side: bool) {
        if side_by_side != self.side_by_side {
            let line = self.line();
            (self.side_by_side, self.pairs) = (side_by_side, self.diff.pairs(side_by_side));
            self.unfolded.clear();
            self.go_to_line(line);
        }
    }

    fn pair_of_line(&self, line: usize) -> usize {
        let found = self.pairs.iter().position(|pair| pair.lines[NEW].is_some_and(|new| new + 1 >= line));
        found.unwrap_or(self.pairs.len().saturating_sub(1))
    }

    /// Lays the rows out again, and puts the cursor on a pair.
    fn fold(&mut self, cursor: Option<usize>) {
        let mut notes: BTreeMap<Option<usize>, Vec<Item>> = BTreeMap::new();
        for (index, note) in self.notes.iter().enumerate() {
            let pair = (note.line > 0 && !self.pairs.is_empty()).then(|| self.pair_of_line(note.line));
            notes.entry(pair).or_default().push(Item::Note(index));
        }
        let changed = self.pairs.iter().enumerate().filter(|(_, pair)| pair.hunk.is_some()).map(|(at, _)| at);
        let near = |at: usize| at.saturating_sub(CONTEXT)..at + CONTEXT + 1;
        let mut open = vec![false; self.pairs.len()];
        for range in changed.chain(notes.keys().flatten().copied()).map(near).chain(self.unfolded.clone()) {
            open.iter_mut().take(range.end).skip(range.start).for_each(|open| *open = true);
        }
        self.items = notes.remove(&None).unwrap_or_default();
        let mut start = 0;
        for run in open.chunk_by(|one, other| one == other) {
            let range = start..start + run.len();
            start = range.end;
            if !run[0] && run.len() > 1 {
                self.items.push(Item::Fold(range));
                continue;
            }
            for at in range {
                self.items.push(Item::Pair(at));
                self.items.extend(notes.remove(&Some(at)).unwrap_or_default());
            }
        }
        let holds = |item: &Item| match (item, cursor) {
            (Item::Pair(at), Some(cursor)) => *at == cursor,
            (Item::Fold(range), Some(cursor)) => range.contains(&cursor),
            _ => false,
        };
        self.cursor = self.items.iter().position(holds).unwrap_or_default();
    }

    fn pair(&self) -> Option<usize> {
        self.items.iter().take(self.cursor + 1).rev().find_map(|item| match item {
            Item::Pair(at) => Some(*at),
            Item::Fold(range) => Some(range.start),
            Item::Note(_) => None,
        })
    }

    /// The line of the new side at the cursor, counted from 1. Zero above the first. A removed line
    /// stands for the one that replaces it, or else for the one before it.
    pub fn line(&self) -> usize {
        let line = |at: usize| {
            let replacing = self.pairs[at..].iter().take_while(|pair| pair.hunk == self.pairs[at].hunk);
            replacing.chain(self.pairs[..at].iter().rev()).find_map(|pair| pair.lines[NEW])
        };
        self.pair().map_or(0, |at| line(at).map_or(1, |line| line + 1))
    }

    pub fn go_to_line(&mut self, line: usize) {
        self.reveal(self.pair_of_line(line), 0);
    }

    fn reveal(&mut self, pair: usize, byte: usize) {
        self.unfolded.push(pair.saturating_sub(CONTEXT)..pair + CONTEXT + 1);
        self.fold(Some(pair));
        self.centre(byte);
    }

    fn centre(&mut self, byte: usize) {
        let rows = self.cursor..(self.cursor + 1).min(self.items.len());
        self.pane.goal = Some(Goal::Centre(rows, (self.cursor, byte)));
    }

    fn hunk(&self, index: usize) -> Option<usize> {
        match self.items.get(index)? {
            Item::Pair(at) => self.pairs[*at].hunk,
            _ => None,
        }
    }

    /// Goes to the start of the next or previous change, if there is one.
    pub fn step(&mut self, forward: bool) -> bool {
        let fresh = self.pane.height == 0 && self.pane.goal.is_none();
        let here = self.hunk(self.cursor).filter(|_| !fresh);
        let starts = |index: &usize| {
            let hunk = self.hunk(*index);
            hunk.is_some()
                && hunk != here
                && index.checked_sub(1).is_none_or(|above| self.hunk(above) != hunk)
        };
        let found = if forward {
            (self.cursor..self.items.len()).find(starts)
        } else {
            (0..self.cursor).rfind(starts)
        };
        let Some(found) = found else { return false };
        self.cursor = found;
        self.centre(self.marks(found, self.columns() - 1).first().map_or(0, |mark| mark.start));
        true
    }

    /// Looks in folded lines too: from the cursor, or else through the whole file.
    pub fn search(&mut self, query: &str, forward: bool, from_cursor: bool) -> bool {
        let found = find_row(&Unfolded(self), query, self.pair().filter(|_| from_cursor), forward);
        found.map(|(pair, byte)| self.reveal(pair, byte)).is_some()
    }

    pub fn is_on_fold(&self) -> bool {
        matches!(self.items.get(self.cursor), Some(Item::Fold(_)))
    }

    pub fn act(&mut self, action: Action) {
        let last = self.items.len().saturating_sub(1);
        match (action, action.rows(self.pane.height)) {
            (Action::Run(Command::Fold), _) => {
                let folded = self.items.iter().any(|item| matches!(item, Item::Fold(_)));
                self.unfolded = Vec::from_iter(folded.then_some(0..self.pairs.len()));
                self.fold(self.pair());
                self.centre(0);
            }
            (Action::Run(Command::Accept), _) => {
                if let Some(Item::Fold(range)) = self.items.get(self.cursor) {
                    self.unfolded.push(range.clone());
                    self.fold(self.pair());
                }
            }
            (Action::Click(spot), _) if spot.index <= last => {
                self.cursor = spot.index;
                self.act(Action::Run(Command::Accept));
            }
            // A row taller than the pane is scrolled through before the cursor leaves it.
            (Action::Run(Command::Down | Command::Up), _) if self.pane.visible.len() == 1 => {
                _ = self.pane.act(action)
            }
            (Action::Run(Command::Down | Command::Up | Command::Top | Command::Bottom), Some(rows)) => {
                self.cursor = self.cursor.saturating_add_signed(rows).min(last);
                self.pane.goal = Some(Goal::Show(self.cursor, if rows > 1 { usize::MAX / 2 } else { 0 }));
            }
            (Action::Run(_), Some(rows)) => {
                self.cursor = self.cursor.saturating_add_signed(rows).min(last);
                self.pane.act(action);
            }
            _ => _ = self.pane.act(action),
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, name: &'static str, path: &str, query: &str) {
        let mut pane = std::mem::take(&mut self.pane);
        // Reformatted text is no longer in its file's language.
        let path = if self.reformatted { "" } else { path };
        let highest_number = self.diff.sides[OLD].count().max(self.diff.sides[NEW].count());
        let showing =
            Showing { query, cursor: Some(self.cursor), highest_number, ..Showing::new(self, name, path) };
        pane.draw(canvas, area, showing);
        // Scrolling takes the cursor along, so that a comment never goes on a line that is out of sight.
        self.cursor = self.cursor.min(pane.visible.end.saturating_sub(1)).max(pane.visible.start);
        self.pane = pane;
    }

    fn line_of(&self, pair: usize, column: usize) -> Option<(usize, usize)> {
        let pair = self.pairs[pair];
        if self.side_by_side { Some((column, pair.lines[column]?)) } else { Some(pair.shown()) }
    }

    fn pair_row(&self, pair: usize, column: usize) -> Row<'_> {
        let Some((side, line)) = self.line_of(pair, column) else { return Row::default() };
        let (sign, tint) = match (self.pairs[pair].hunk, side) {
            (None, _) => ("", Tint::Plain),
            (_, OLD) => ("-", Tint::Removed),
            _ => ("+", Tint::Added),
        };
        let number = (self.side_by_side || side == NEW).then_some(line + 1);
        Row { number, sign, tint, text: self.diff.sides[side].line(line).into() }
    }
}

impl Rows for DiffView {
    fn count(&self) -> usize {
        self.items.len()
    }

    fn columns(&self) -> usize {
        1 + usize::from(self.side_by_side)
    }

    fn row(&self, index: usize, column: usize) -> Row<'_> {
        match &self.items[index] {
            Item::Pair(at) => self.pair_row(*at, column),
            Item::Fold(range) => {
                Row::remark("⋯", Tint::Remark, Count(range.len(), "unchanged line").to_string())
            }
            Item::Note(_) if column + 1 < self.columns() => Row::default(),
            Item::Note(at) => {
                let Note { tint, text, .. } = &self.notes[*at];
                let sign = match tint {
                    Tint::Problem => "⚠",
                    Tint::Comment => "»",
                    _ => "·",
                };
                Row::remark(sign, *tint, text)
            }
        }
    }

    fn marks(&self, index: usize, column: usize) -> Marks {
        let Item::Pair(at) = self.items[index] else { return Marks::new() };
        let marks = |(hunk, (side, line))| self.diff.marks(hunk, side, line);
        self.pairs[at].hunk.zip(self.line_of(at, column)).map(marks).unwrap_or_default()
    }
}

struct Unfolded<'a>(&'a DiffView);

impl Rows for Unfolded<'_> {
    fn count(&self) -> usize {
        self.0.pairs.len()
    }

    fn columns(&self) -> usize {
        self.0.columns()
    }

    fn row(&self, index: usize, column: usize) -> Row<'_> {
        self.0.pair_row(index, column)
    }
}
