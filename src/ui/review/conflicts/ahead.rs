//! Colours a conflict before a key leads to it, so that it never flashes up plain.

use crate::merge;
use crate::model::{ConflictedFile, Decision};
use crate::ui::text::rope::Rope;
use crate::ui::text::syntax::{self, Coloured};
use crate::ui::widgets::{Row, Rows, colour_request};

impl Rows for Rope {
    fn count(&self) -> usize {
        Rope::count(self)
    }

    fn row(&self, index: usize, _column: usize) -> Row<'_> {
        Row { text: self.line(index).0, ..Row::default() }
    }
}

/// Each side of the conflict, with as much of the file around it as a pane of this height shows.
pub fn colour(file: &ConflictedFile, conflict: usize, height: usize) -> Coloured {
    let piece = file.document.segments.iter().position(|segment| segment.conflict() == Some(conflict));
    let (path, margin) = (file.path.to_string(), height / 2 + 1);
    let colour_side = |(side, margin): (Decision, usize)| {
        let mut rope = Rope::default();
        rope.update(merge::pieces(&file.document, |_| side.clone()));
        let [first, last] = [0, 1].map(|step| rope.first_line(piece.unwrap_or_default() + step));
        let lines = first.saturating_sub(margin)..last.min(first + height) + margin + 1;
        syntax::colour(&colour_request(&rope, 0, &path, lines))
    };
    let sides = [(Decision::Base, 0), (Decision::Theirs, margin), (Decision::Ours, margin)];
    sides.into_iter().flat_map(colour_side).collect()
}
