//! What a pane shows: rows of content, asked for one at a time.

use std::borrow::Cow;
use std::ops::Range;

use ratatui::style::Style;

use crate::merge::without_ending;
use crate::ui::text::syntax::{LONGEST_LINE, Request, SourceLine};
use crate::ui::text::words::Marks;
use crate::ui::theme::Theme;

/// Colouring starts at the top of the file if that is no further up than this.
const LEAD_IN: usize = 150;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Tint {
    #[default]
    Plain,
    Added,
    Removed,
    /// Still to be decided.
    Open,
    Decided,
    /// Our own words, such as a fold, and not content.
    Remark,
    Comment,
    Problem,
}

impl Tint {
    /// The styles of the row, of its changed words, and of its sign.
    pub fn styles(self, theme: &Theme) -> [Style; 3] {
        let plain = Style::new();
        match self {
            Self::Plain => [plain, plain, theme.dim],
            Self::Added => [theme.added, theme.added_word, theme.good],
            Self::Removed => [theme.removed, theme.removed_word, theme.bad],
            Self::Open => [theme.open, theme.open_word, theme.warning],
            Self::Decided => [theme.decided, theme.decided_word, theme.accent],
            Self::Remark => [theme.dim, plain, plain],
            Self::Comment => [theme.accent, plain, plain],
            Self::Problem => [theme.bad, plain, plain],
        }
    }

    pub fn is_content(self) -> bool {
        !matches!(self, Self::Remark | Self::Comment | Self::Problem)
    }
}

#[derive(Clone, Default)]
pub struct Row<'a> {
    /// Counted from 1.
    pub number: Option<usize>,
    /// Says what the tint says, without colour.
    pub sign: &'static str,
    pub tint: Tint,
    /// With its ending, which is drawn only if it is marked.
    pub text: Cow<'a, [u8]>,
}

impl Row<'_> {
    pub fn remark(sign: &'static str, tint: Tint, text: impl Into<String>) -> Self {
        Self { sign, tint, text: text.into().into_bytes().into(), ..Self::default() }
    }
}

pub trait Rows {
    fn count(&self) -> usize;

    /// Two, for a diff side by side.
    fn columns(&self) -> usize {
        1
    }

    fn row(&self, index: usize, column: usize) -> Row<'_>;

    /// Apart from the row because they cost more, and only the rows on screen need them.
    fn marks(&self, _index: usize, _column: usize) -> Marks {
        Marks::new()
    }
}

/// The `wanted` rows, from a line above them that probably starts afresh.
pub fn colour_request(rows: &dyn Rows, column: usize, path: &str, wanted: Range<usize>) -> Request {
    let row = |index| rows.row(index, column);
    let starts_block = |index: &usize| {
        row(index - 1).text.len() <= 2 && row(*index).text.first().is_some_and(u8::is_ascii_graphic)
    };
    let start = match wanted.start.checked_sub(LEAD_IN) {
        Some(furthest) => (furthest + 1..wanted.start).rfind(starts_block).unwrap_or(wanted.start),
        None => 0,
    };
    let source = |row: Row| {
        let text = without_ending(&row.text);
        let wanted = row.tint.is_content() && text.len() <= LONGEST_LINE;
        wanted.then(|| SourceLine { text: text.into(), aside: row.tint == Tint::Removed })
    };
    let lines = (start..wanted.end.min(rows.count())).map(row).filter_map(source);
    Request { path: path.into(), lines: lines.collect() }
}

/// Case matters only if the query has a capital.
pub fn find<'a>(text: &'a [u8], query: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let exact = query.contains(char::is_uppercase);
    let first = query.bytes().next().unwrap_or_default();
    let starts = memchr::memchr2_iter(first, first.to_ascii_uppercase(), text);
    starts.map(move |start| start..start + query.len()).filter(move |range| {
        let query = query.as_bytes();
        let equal = |found: &[u8]| if exact { found == query } else { found.eq_ignore_ascii_case(query) };
        !query.is_empty() && text.get(range.clone()).is_some_and(equal)
    })
}

/// The first row after `from`, or before it, that holds `query`, and the byte at which it does.
pub fn find_row(rows: &dyn Rows, query: &str, from: Option<usize>, forward: bool) -> Option<(usize, usize)> {
    let holds = |index| {
        let in_column = |column| {
            let row = rows.row(index, column);
            find(&row.text, query).next().filter(|_| row.tint != Tint::Remark)
        };
        (0..rows.columns()).find_map(in_column).map(|found| (index, found.start))
    };
    if forward {
        (from.map_or(0, |from| from + 1)..rows.count()).find_map(holds)
    } else {
        (0..from.unwrap_or(usize::MAX).min(rows.count())).rev().find_map(holds)
    }
}
