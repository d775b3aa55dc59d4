//! Text with an index of its lines.

use std::ops::Range;

use bytes::Bytes;

#[derive(Clone, Default)]
pub struct Lines {
    pub text: Bytes,
    /// Where each line ends, after its newline.
    ends: Vec<usize>,
}

impl Lines {
    pub fn new(text: Bytes) -> Self {
        let mut ends: Vec<_> = memchr::memchr_iter(b'\n', &text).map(|at| at + 1).collect();
        if text.last().is_some_and(|last| *last != b'\n') {
            ends.push(text.len());
        }
        Self { text, ends }
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }

    /// Where a line starts. Past the last line, that is the end of the text.
    pub fn start(&self, line: usize) -> usize {
        line.checked_sub(1).map_or(0, |before| self.ends.get(before).copied().unwrap_or(self.text.len()))
    }

    pub fn span(&self, lines: Range<usize>) -> Range<usize> {
        self.start(lines.start)..self.start(lines.end)
    }

    /// With its ending.
    pub fn line(&self, line: usize) -> &[u8] {
        &self.text[self.span(line..line + 1)]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.count()).map(|line| self.line(line))
    }
}

pub fn count_newlines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}
