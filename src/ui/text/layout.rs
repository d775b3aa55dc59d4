//! Turns one line of bytes into what a terminal can show, and breaks it into rows.

use std::borrow::Cow;
use std::ops::Range;

use bstr::ByteSlice;
use unicode_width::UnicodeWidthStr;

use crate::model::{is_hidden, visible};

/// In a longer line no glyph is wider than its bytes, so any part of it is found by arithmetic
/// instead of by measuring all that comes before.
const LONG_LINE: usize = 8 << 10;

pub struct Glyph<'a> {
    pub bytes: Range<usize>,
    pub shown: Cow<'a, str>,
    pub width: usize,
    /// It stands for a character that cannot be shown as it is.
    pub symbol: bool,
}

/// One line, without its ending.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub text: &'a [u8],
    pub tab_width: usize,
}

pub enum Breaks {
    /// Where each row starts.
    At(Vec<usize>),
    Every(usize),
}

/// Moves back to the start of a character, if `at` is inside one.
pub fn character_start(text: &[u8], at: usize) -> usize {
    let at = at.min(text.len());
    let inside = |at: &usize| text.get(*at).is_some_and(|byte| byte & 0xc0 == 0x80);
    (at.saturating_sub(3)..=at).rev().find(|at| !inside(at)).unwrap_or(at)
}

impl<'a> Layout<'a> {
    pub fn is_long(self) -> bool {
        self.text.len() > LONG_LINE
    }

    /// Tab stops count from the start of `range`.
    pub fn glyphs(self, range: Range<usize>) -> impl Iterator<Item = Glyph<'a>> {
        let (mut at, mut column) = (range.start, 0);
        std::iter::from_fn(move || {
            let glyph = self.glyph(at..range.end, column)?;
            at = glyph.bytes.end;
            column += glyph.width;
            Some(glyph)
        })
    }

    fn glyph(self, range: Range<usize>, column: usize) -> Option<Glyph<'a>> {
        let rest = self.text.get(range.clone())?;
        let glyph = |length, shown: Cow<'a, str>, symbol| {
            Some(Glyph { bytes: range.start..range.start + length, width: shown.width(), shown, symbol })
        };
        match rest {
            [b' '..=b'~'] | [b' '..=b'~', 0..0x80, ..] => {
                let shown = str::from_utf8(&rest[..1]).ok()?.into();
                return Some(Glyph { bytes: range.start..range.start + 1, shown, width: 1, symbol: false });
            }
            [b'\t', ..] if self.is_long() => return glyph(1, " ".into(), false),
            [b'\t', ..] => {
                return glyph(1, " ".repeat(self.tab_width - column % self.tab_width).into(), false);
            }
            _ => {}
        }
        let (_, length, grapheme) = rest.grapheme_indices().next()?;
        let symbol = if grapheme.as_bytes() != &rest[..length] {
            rest[..length].iter().map(|byte| format!("\\x{byte:02x}")).collect()
        } else if grapheme.contains(is_hidden) {
            visible(grapheme).into_owned()
        } else if grapheme.width() == 0 {
            format!("◌{grapheme}")
        } else {
            return glyph(length, grapheme.into(), false);
        };
        glyph(
            length,
            if self.is_long() && symbol.width() > length { "�".into() } else { symbol.into() },
            true,
        )
    }

    pub fn width(self, range: Range<usize>) -> usize {
        self.glyphs(range).map(|glyph| glyph.width).sum()
    }

    /// Rows after the first hang under the line's own indentation.
    pub fn hanging(self, width: usize) -> usize {
        let indent = self.text.iter().take(width).take_while(|byte| b" \t".contains(byte)).count();
        if self.is_long() { 0 } else { self.width(0..indent).min(width / 2) }
    }

    /// Breaks after a space where there is one in the second half of the row.
    pub fn breaks(self, width: usize) -> Breaks {
        if self.is_long() {
            // One cell is spare for a wide character that straddles the break.
            return Breaks::Every(width.saturating_sub(1).max(4));
        }
        let mut starts = vec![0];
        let mut start = 0;
        loop {
            let (mut used, mut after_space) = (if start > 0 { self.hanging(width) } else { 0 }, None);
            let overflow = self.glyphs(start..self.text.len()).find(|glyph| {
                used += glyph.width;
                if used <= width && used > width / 2 && glyph.shown == " " {
                    after_space = Some(glyph.bytes.end);
                }
                used > width && glyph.bytes.start > start
            });
            let Some(overflow) = overflow else { return Breaks::At(starts) };
            start = after_space.unwrap_or(overflow.bytes.start);
            starts.push(start);
        }
    }
}

impl Breaks {
    pub fn count(&self, text: &[u8]) -> usize {
        match self {
            Self::At(starts) => starts.len(),
            Self::Every(step) => text.len().div_ceil(*step),
        }
    }

    pub fn row(&self, text: &[u8], row: usize) -> Range<usize> {
        let start = |row: usize| match self {
            Self::At(starts) => starts.get(row).copied().unwrap_or(text.len()),
            Self::Every(step) => character_start(text, row * step),
        };
        start(row)..start(row + 1)
    }

    pub fn row_of(&self, text: &[u8], byte: usize) -> usize {
        let row = match self {
            Self::At(starts) => starts.partition_point(|start| *start <= byte).saturating_sub(1),
            Self::Every(step) => byte / step,
        };
        let row = row + usize::from(self.row(text, row).end <= byte);
        row.min(self.count(text).saturating_sub(1))
    }
}

/// Prose as rows of at most `width` cells, safe to print.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut rows = Vec::new();
    for line in text.lines() {
        let layout = Layout { text: line.as_bytes(), tab_width: 4 };
        let breaks = layout.breaks(width);
        let row = |row| {
            let indent = " ".repeat(if row > 0 { layout.hanging(width) } else { 0 });
            layout.glyphs(breaks.row(layout.text, row)).fold(indent, |text, glyph| text + &glyph.shown)
        };
        rows.extend((0..breaks.count(layout.text)).map(row));
    }
    rows
}
