//! How the author decided one conflict: the result, and what each side did to the base, word by word.

use bytes::Bytes;
use ratatui::layout::Rect;

use super::sections::{Decided, Section, Shown};
use crate::ui::canvas::Canvas;
use crate::ui::screen::Action;
use crate::ui::text::diff::{Diff, OLD, Pair};
use crate::ui::text::words::Marks;
use crate::ui::widgets::{Pane, Row, Rows, Showing, Tint};

const RESULT: usize = 0;

enum Entry {
    Words(Row<'static>),
    /// A row of one of the diffs.
    Of(usize, Pair),
}

pub struct Resolution {
    /// Against the base: the result, ours and theirs.
    diffs: [Diff; 3],
    entries: Vec<Entry>,
    pane: Pane,
}

impl Resolution {
    pub fn new(shown: &Shown, section: &Section, decided: &Decided) -> Self {
        let (sides, conflict) = (&shown.content.sides, &decided.conflict);
        let result = Some(Bytes::from(decided.text.clone()));
        let diffs = [&result, &conflict.ours, &conflict.theirs].map(|side| {
            Diff::new(conflict.base.clone().unwrap_or_default(), side.clone().unwrap_or_default())
        });
        let titles = [
            format!("{} {}", shown.content.proposal.author, decided.how(sides)),
            format!("What {} did", sides.ours),
            format!("What {} did", sides.theirs),
        ];
        let words = |sign, tint, text: &str| Entry::Words(Row::remark(sign, tint, text));
        let mut entries = Vec::new();
        for (index, title) in titles.iter().enumerate() {
            entries.push(words("", Tint::Remark, title));
            let pairs = diffs[index].pairs(false).into_iter();
            let mut pairs = pairs.filter(|pair| index != RESULT || pair.shown().0 != OLD).peekable();
            entries.extend(pairs.peek().is_none().then(|| words("", Tint::Remark, "(nothing)")));
            entries.extend(pairs.map(|pair| Entry::Of(index, pair)));
            if index == RESULT {
                entries.extend(shown.notes(section).iter().map(|note| words("»", note.tint, &note.text)));
            }
            entries.push(Entry::Words(Row::default()));
        }
        Self { diffs, entries, pane: Pane::default() }
    }

    pub fn act(&mut self, action: Action) {
        self.pane.act(action);
    }

    pub fn is_all_in_view(&self) -> bool {
        self.pane.visible == (0..self.entries.len())
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let mut pane = std::mem::take(&mut self.pane);
        pane.draw(canvas, area, Showing { highest_number: 0, ..Showing::new(self, "resolution", "") });
        self.pane = pane;
    }
}

impl Rows for Resolution {
    fn count(&self) -> usize {
        self.entries.len()
    }

    fn row(&self, index: usize, _column: usize) -> Row<'_> {
        let (diff, pair) = match &self.entries[index] {
            Entry::Words(row) => return row.clone(),
            Entry::Of(diff, pair) => (*diff, pair),
        };
        let (side, line) = pair.shown();
        let (sign, tint) = match (diff, pair.hunk, side) {
            (RESULT, ..) => ("✓", Tint::Decided),
            (_, None, _) => ("│", Tint::Plain),
            (_, _, OLD) => ("-", Tint::Removed),
            _ => ("+", Tint::Added),
        };
        Row { number: None, sign, tint, text: self.diffs[diff].sides[side].line(line).into() }
    }

    fn marks(&self, index: usize, _column: usize) -> Marks {
        let Entry::Of(diff, pair @ Pair { hunk: Some(hunk), .. }) = self.entries[index] else {
            return Marks::new();
        };
        let (side, line) = pair.shown();
        self.diffs[diff].marks(hunk, side, line)
    }
}
