//! One field of a data file, and whether an older version of the file had it the same.

use bstr::ByteSlice;

use super::Format;
use super::tree::{Node, Shape};
use crate::merge::diff;
use crate::model::FilePath;

pub struct Field {
    meaning: Vec<u8>,
    /// A JSON string's own lines, else the value as it is written.
    lines: Vec<Vec<u8>>,
}

impl Field {
    /// `None` also if the file does not parse as the data that its name says.
    pub fn find(path: &FilePath, bytes: &[u8], pointer: &str) -> Option<Self> {
        let tree = Format::of(path)?.parse(bytes).ok()?;
        let node = pointer.split('/').skip(1).try_fold(&tree.root, child)?;
        let lines = match &node.shape {
            Shape::String(text) => text.lines().map(Vec::from).collect(),
            _ => {
                // A line that only gained a comma, or was indented, did not change.
                let bare = |line: &[u8]| line.trim_ascii().trim_end_with(|mark| mark == ',').to_vec();
                node.text.trim_ascii().lines().map(bare).collect()
            }
        };
        Some(Self { meaning: node.meaning(), lines })
    }

    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    /// Equal apart from layout, comments and the order of keys.
    pub fn same(&self, other: &Self) -> bool {
        self.meaning == other.meaning
    }

    /// Where `older` has this field's `line`, counted from 0, if it has it unchanged.
    pub fn line_in(&self, older: &Self, line: usize) -> Option<usize> {
        *diff::origins(&diff::hunks(&older.lines, &self.lines), self.lines.len()).get(line)?
    }
}

fn child<'n, 'a>(node: &'n Node<'a>, step: &str) -> Option<&'n Node<'a>> {
    match node.map() {
        Some(_) => node.member(step),
        None => Some(&node.container()?.entries.get(step.parse::<usize>().ok()?)?.value),
    }
}
