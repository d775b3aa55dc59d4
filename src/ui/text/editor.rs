//! A small editor over raw bytes: whatever the user does not touch stays exactly as it was.

use std::ops::Range;

use bstr::ByteSlice;
use crossterm::event::KeyCode;

use super::layout::character_start;
use crate::merge::without_ending;
use crate::ui::input::Input;
use crate::ui::keymap::Key;

const PAGE: isize = 15;
/// No grapheme is looked for further away than this.
const REACH: usize = 256;

/// At `at`, `length` bytes give way to `text`.
struct Splice {
    at: usize,
    length: usize,
    text: Vec<u8>,
}

pub struct Editor {
    text: Vec<u8>,
    /// Where each line starts. After a final newline there is one more, empty line.
    starts: Vec<usize>,
    caret: usize,
    /// The column that moving up and down aims for.
    column: Option<usize>,
    undo: Vec<Splice>,
    redo: Vec<Splice>,
    one_line: bool,
}

impl Editor {
    pub fn new(text: &[u8]) -> Self {
        let starts = std::iter::once(0).chain(text.find_iter("\n").map(|at| at + 1)).collect();
        let (undo, redo) = (Vec::new(), Vec::new());
        Self { text: text.into(), starts, caret: 0, column: None, undo, redo, one_line: false }
    }

    /// Leaves Enter, Tab and the vertical arrows to its owner.
    pub fn one_line(text: &str) -> Self {
        Self { one_line: true, caret: text.len(), ..Self::new(text.as_bytes()) }
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn string(&self) -> String {
        self.text.to_str_lossy().into()
    }

    pub fn is_changed(&self) -> bool {
        !self.undo.is_empty()
    }

    pub fn count(&self) -> usize {
        self.starts.len()
    }

    fn start(&self, line: usize) -> usize {
        self.starts.get(line).copied().unwrap_or(self.text.len())
    }

    /// With its ending.
    pub fn line(&self, line: usize) -> &[u8] {
        &self.text[self.start(line)..self.start(line + 1)]
    }

    /// The caret's line, and its byte in that line.
    pub fn caret(&self) -> (usize, usize) {
        let line = self.starts.partition_point(|start| *start <= self.caret) - 1;
        (line, self.caret - self.start(line))
    }

    pub fn place(&mut self, line: usize, byte: usize) {
        let line = line.min(self.count() - 1);
        self.caret = self.start(line) + character_start(without_ending(self.line(line)), byte);
    }

    /// Returns whether the input was the editor's to handle.
    pub fn input(&mut self, input: &Input) -> bool {
        match input {
            Input::Key(key) => return self.key(*key),
            Input::Paste(text) => {
                let ending = if self.one_line { " " } else { self.ending() };
                self.insert(text.replace("\r\n", "\n").replace(['\r', '\n'], ending).as_bytes());
            }
            _ => return false,
        }
        true
    }

    fn key(&mut self, key: Key) -> bool {
        let column = self.column.take();
        let (line, byte) = self.caret();
        let (start, end) = (self.start(line), self.start(line) + without_ending(self.line(line)).len());
        match (key.code, key.ctrl, key.alt) {
            (KeyCode::Char(typed), false, false) => self.insert(typed.to_string().as_bytes()),
            (KeyCode::Left, false, false) => self.caret = self.before(),
            (KeyCode::Right, false, false) => self.caret = self.after(),
            (KeyCode::Left, ..) | (KeyCode::Char('b'), _, true) => self.caret = self.word_before(),
            (KeyCode::Right, ..) | (KeyCode::Char('f'), _, true) => self.caret = self.word_after(),
            (KeyCode::Home, true, _) => self.caret = 0,
            (KeyCode::End, true, _) => self.caret = self.text.len(),
            (KeyCode::Home, ..) | (KeyCode::Char('a'), true, _) => self.caret = start,
            (KeyCode::End, ..) | (KeyCode::Char('e'), true, _) => self.caret = end,
            (KeyCode::Backspace, _, true) | (KeyCode::Char('w'), true, _) => {
                self.edit(self.word_before()..self.caret, b"");
            }
            (KeyCode::Backspace, ..) | (KeyCode::Char('h'), true, _) => {
                self.edit(self.before()..self.caret, b"")
            }
            (KeyCode::Delete, ..) | (KeyCode::Char('d'), true, _) => self.edit(self.caret..self.after(), b""),
            (KeyCode::Char('u'), true, _) => self.edit(start..self.caret, b""),
            (KeyCode::Char('k'), true, _) => self.edit(self.caret..end.max(self.after()), b""),
            (KeyCode::Char('z'), true, _) => {
                let inverse = self.undo.pop().map(|splice| self.apply(splice));
                self.redo.extend(inverse);
            }
            (KeyCode::Char('y'), true, _) => {
                let inverse = self.redo.pop().map(|splice| self.apply(splice));
                self.undo.extend(inverse);
            }
            _ if self.one_line => return false,
            (KeyCode::Enter, ..) | (KeyCode::Char('j'), true, _) => {
                let indent = self.line(line)[..byte].iter().take_while(|byte| b" \t".contains(byte));
                let text: Vec<u8> = self.ending().bytes().chain(indent.copied()).collect();
                self.insert(&text);
            }
            (KeyCode::Tab, ..) => self.insert(if self.line(line).starts_with(b" ") { b"  " } else { b"\t" }),
            (KeyCode::Up, ..) => self.climb(-1, column),
            (KeyCode::Down, ..) => self.climb(1, column),
            (KeyCode::PageUp, ..) => self.climb(-PAGE, column),
            (KeyCode::PageDown, ..) => self.climb(PAGE, column),
            _ => return false,
        }
        true
    }

    /// The ending of the caret's line, or of the one before if it has none.
    fn ending(&self) -> &'static str {
        let line = self.caret().0.min(self.count().saturating_sub(2));
        if self.line(line).ends_with(b"\r\n") { "\r\n" } else { "\n" }
    }

    /// One grapheme back. CRLF is one grapheme.
    fn before(&self) -> usize {
        let from = self.caret.saturating_sub(REACH);
        from + self.text[from..self.caret].grapheme_indices().next_back().map_or(0, |(start, ..)| start)
    }

    fn after(&self) -> usize {
        self.caret + self.text[self.caret..].grapheme_indices().next().map_or(0, |(_, end, _)| end)
    }

    fn word_before(&self) -> usize {
        let text = self.text[..self.caret].trim_ascii_end();
        text.rfind_byteset(b" \t\n").map_or(0, |space| space + 1)
    }

    fn word_after(&self) -> usize {
        let text = self.text[self.caret..].trim_ascii_start();
        self.text.len() - text.len() + text.find_byteset(b" \t\r\n").unwrap_or(text.len())
    }

    fn climb(&mut self, lines: isize, column: Option<usize>) {
        let (line, byte) = self.caret();
        let column = column.unwrap_or_else(|| self.line(line)[..byte].chars().count());
        let line = line.saturating_add_signed(lines).min(self.count() - 1);
        let byte = self.line(line).char_indices().nth(column).map_or(usize::MAX, |(start, ..)| start);
        self.place(line, byte);
        self.column = Some(column);
    }

    fn insert(&mut self, text: &[u8]) {
        self.edit(self.caret..self.caret, text);
    }

    fn edit(&mut self, range: Range<usize>, text: &[u8]) {
        if range.is_empty() && text.is_empty() {
            return;
        }
        let inverse = self.apply(Splice { at: range.start, length: range.len(), text: text.into() });
        self.redo.clear();
        let in_word = range.is_empty() && text.iter().all(u8::is_ascii_alphanumeric);
        match self.undo.last_mut() {
            Some(last) if in_word && last.at + last.length == inverse.at => last.length += inverse.length,
            _ => self.undo.push(inverse),
        }
    }

    /// Returns the splice that undoes this one.
    fn apply(&mut self, Splice { at, length, text }: Splice) -> Splice {
        let first = self.starts.partition_point(|start| *start <= at);
        let last = self.starts.partition_point(|start| *start <= at + length);
        self.starts[last..].iter_mut().for_each(|start| *start = *start + text.len() - length);
        self.starts.splice(first..last, text.find_iter("\n").map(|newline| at + newline + 1));
        self.caret = at + text.len();
        let inserted = text.len();
        Splice { at, length: inserted, text: self.text.splice(at..at + length, text).collect() }
    }
}
