//! A file as a row of pieces, read by line without joining them.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

use bytes::Bytes;

use super::layout::character_start;
use super::lines::{Lines, count_newlines};

/// A line that spans pieces has to be copied, so it is cut here.
const LONGEST_JOINED_LINE: usize = 16 << 10;
const ELLIPSIS: &[u8] = "…".as_bytes();

struct Piece {
    text: Bytes,
    newlines: usize,
    /// Made when the piece is first on screen.
    lines: OnceCell<Lines>,
}

impl Piece {
    fn new(text: Bytes) -> Self {
        Self { newlines: count_newlines(&text), text, lines: OnceCell::new() }
    }

    fn line(&self, line: usize) -> &[u8] {
        self.lines.get_or_init(|| Lines::new(self.text.clone())).line(line)
    }
}

#[derive(Default)]
pub struct Rope {
    pieces: Vec<Piece>,
    /// The line on which each piece starts, and last the number of newlines in all.
    first_lines: Vec<usize>,
}

impl Rope {
    /// Pieces that are the same memory as before keep their index.
    pub fn update(&mut self, texts: Vec<Bytes>) {
        let mut old = std::mem::take(&mut self.pieces).into_iter();
        let reuse = |text: Bytes| match old.next() {
            Some(piece) if std::ptr::eq(&*piece.text, &*text) => piece,
            _ => Piece::new(text),
        };
        self.pieces = texts.into_iter().map(reuse).collect();
        let mut line = 0;
        let ends = self.pieces.iter().map(|piece| {
            line += piece.newlines;
            line
        });
        self.first_lines = std::iter::once(0).chain(ends).collect();
    }

    pub fn first_line(&self, piece: usize) -> usize {
        self.first_lines.get(piece).or(self.first_lines.last()).copied().unwrap_or_default()
    }

    pub fn count(&self) -> usize {
        let last = self.pieces.iter().rev().find_map(|piece| piece.text.last());
        self.first_line(self.pieces.len()) + usize::from(last.is_some_and(|last| *last != b'\n'))
    }

    /// A line with its ending, and the pieces that it comes from.
    pub fn line(&self, line: usize) -> (Cow<'_, [u8]>, Range<usize>) {
        let start = self.first_lines.partition_point(|first| *first < line).saturating_sub(1);
        let (mut text, mut from) = (Cow::Borrowed(&[][..]), start..start);
        for (index, piece) in self.pieces.iter().enumerate().skip(start) {
            let part = piece.line(line.saturating_sub(self.first_lines[index]));
            if text.is_empty() {
                (text, from.start) = (part.into(), index);
            } else if text.len() + part.len() > LONGEST_JOINED_LINE {
                let kept = text.iter().chain(part).take(LONGEST_JOINED_LINE).chain(ELLIPSIS);
                return (kept.copied().collect(), from);
            } else {
                text.to_mut().extend(part);
            }
            from.end = index + 1;
            if part.ends_with(b"\n") {
                break;
            }
        }
        (text, from)
    }

    /// What precedes a piece on its first line, cut to about `limit` bytes.
    pub fn head(&self, piece: usize, limit: usize) -> Vec<u8> {
        let before = self.pieces.iter().take(piece).rev().flat_map(|piece| piece.text.iter().rev());
        let mut head: Vec<u8> = before.take_while(|byte| **byte != b'\n').take(limit + 4).copied().collect();
        head.reverse();
        if head.len() == limit + 4 {
            head.splice(..character_start(&head, 4), ELLIPSIS.iter().copied());
        }
        head
    }

    /// What follows a piece up to and with the next newline, cut to about `limit` bytes.
    pub fn tail(&self, piece: usize, limit: usize) -> Vec<u8> {
        let mut tail = Vec::new();
        for byte in self.pieces.iter().skip(piece + 1).flat_map(|piece| piece.text.iter()) {
            tail.push(*byte);
            if *byte == b'\n' {
                break;
            } else if tail.len() > limit {
                tail.splice(character_start(&tail, limit).., "…\n".bytes());
                break;
            }
        }
        tail
    }
}
