//! A line diff of two texts, whose word diffs are worked out as lines come on screen.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use bytes::Bytes;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::lines::Lines;
use super::words::{Marks, are_alike, changed_words};

pub const OLD: usize = 0;
pub const NEW: usize = 1;

/// Up to here a hunk's words may be compared as a whole, which follows re-wrapped text.
const LARGEST_WHOLE_HUNK: usize = 4 << 10;
const TIME_LIMIT: Duration = Duration::from_secs(2);

/// The lines that were replaced, and those that replaced them.
pub type Hunk = [Range<usize>; 2];

/// A row of a diff: the line that it shows of each side.
#[derive(Clone, Copy, Default)]
pub struct Pair {
    pub lines: [Option<usize>; 2],
    /// Absent where nothing changed.
    pub hunk: Option<usize>,
}

impl Pair {
    /// The side that a unified diff shows, and its line.
    pub fn shown(self) -> (usize, usize) {
        self.lines[NEW].map_or((OLD, self.lines[OLD].unwrap_or_default()), |line| (NEW, line))
    }
}

#[derive(Default)]
pub struct Diff {
    pub sides: [Lines; 2],
    pub hunks: Vec<Hunk>,
    words: RefCell<HashMap<Hunk, [Marks; 2]>>,
}

impl Diff {
    pub fn new(old: Bytes, new: Bytes) -> Self {
        let sides = [old, new].map(Lines::new);
        let [old, new] = sides.each_ref().map(|side| side.iter().collect::<Vec<_>>());
        let deadline = Some(Instant::now() + TIME_LIMIT);
        let hunks = capture_diff_slices_deadline(Algorithm::Histogram, &old, &new, deadline)
            .into_iter()
            .filter(|operation| operation.tag() != DiffTag::Equal)
            .map(|operation| [operation.old_range(), operation.new_range()])
            .collect();
        Self { sides, hunks, words: RefCell::default() }
    }

    /// Costs no comparison of lines: they are paired in order if there are equally many, and else
    /// `new` stands alone, as if unchanged.
    pub fn rough(old: Bytes, new: Bytes) -> Self {
        let [old, new] = [old, new].map(Lines::new);
        if old.count() != new.count() || old.text == new.text {
            return Self { sides: [new.clone(), new], ..Self::default() };
        }
        Self { hunks: vec![[0..old.count(), 0..new.count()]], sides: [old, new], ..Self::default() }
    }

    /// Every line of both sides. Side by side, a removed line shares its row with an added one.
    pub fn pairs(&self, side_by_side: bool) -> Vec<Pair> {
        let mut pairs = Vec::with_capacity(self.sides[NEW].count());
        let unchanged = |at: [usize; 2], until: usize| {
            (at[OLD]..)
                .zip(at[NEW]..until)
                .map(|(old, new)| Pair { lines: [Some(old), Some(new)], hunk: None })
        };
        let mut at = [0, 0];
        for (index, [old, new]) in self.hunks.iter().enumerate() {
            pairs.extend(unchanged(at, new.start));
            let changed = |old, new| Pair { lines: [old, new], hunk: Some(index) };
            if side_by_side {
                let rows = 0..old.len().max(new.len());
                pairs.extend(rows.map(|row| changed(old.clone().nth(row), new.clone().nth(row))));
            } else {
                pairs.extend(old.clone().map(|line| changed(Some(line), None)));
                pairs.extend(new.clone().map(|line| changed(None, Some(line))));
            }
            at = [old.end, new.end];
        }
        pairs.extend(unchanged(at, self.sides[NEW].count()));
        pairs
    }

    fn spans(&self, lines: &Hunk) -> [Range<usize>; 2] {
        [OLD, NEW].map(|side| self.sides[side].span(lines[side].clone()))
    }

    /// The part of a hunk whose words are compared to mark one of its lines.
    fn compared_with(&self, hunk: &Hunk, side: usize, line: usize) -> Hunk {
        let single = |line: Option<usize>| line.map_or(0..0, |line| line..line + 1);
        if self.spans(hunk).iter().any(|span| span.len() > LARGEST_WHOLE_HUNK) {
            let row = line.saturating_sub(hunk[side].start);
            return hunk.clone().map(|mut lines| single(lines.nth(row)));
        }
        let Some(edits) = self.edited_lines(hunk) else { return hunk.clone() };
        let edit = edits.into_iter().find(|edit| edit[side] == line);
        [OLD, NEW].map(|side| single(edit.map(|edit| edit[side])))
    }

    /// Each line of the shorter side with its like on the other, if every one has one.
    fn edited_lines(&self, hunk: &Hunk) -> Option<Vec<[usize; 2]>> {
        let (short, long) = if hunk[OLD].len() <= hunk[NEW].len() { (OLD, NEW) } else { (NEW, OLD) };
        let mut candidates = hunk[long].clone();
        let pair = |line| {
            let alike =
                |other: &usize| are_alike(self.sides[short].line(line), self.sides[long].line(*other));
            candidates.find(alike).map(|other| if short == OLD { [line, other] } else { [other, line] })
        };
        hunk[short].clone().map(pair).collect()
    }

    /// The changed words in one line of a hunk. A line that is new as a whole has none.
    pub fn marks(&self, hunk: usize, side: usize, line: usize) -> Marks {
        let Some(lines) = self.hunks.get(hunk).map(|hunk| self.compared_with(hunk, side, line)) else {
            return Marks::new();
        };
        if lines.iter().any(Range::is_empty) {
            return Marks::new();
        }
        let spans = self.spans(&lines);
        let text = |side: usize| &self.sides[side].text[spans[side].clone()];
        let mut words = self.words.borrow_mut();
        let marks = &words.entry(lines).or_insert_with(|| changed_words(text(OLD), text(NEW)))[side];
        let within = self.sides[side].span(line..line + 1);
        let cut = |at: usize| (at + spans[side].start).clamp(within.start, within.end) - within.start;
        let marks: Marks =
            marks.iter().map(|mark| cut(mark.start)..cut(mark.end)).filter(|mark| !mark.is_empty()).collect();
        let content = self.sides[side].line(line).trim_ascii().len();
        if marks.iter().any(|mark| mark.len() >= content) && content > 0 && self.hunks[hunk][side].len() > 1 {
            return Marks::new();
        }
        marks
    }
}
