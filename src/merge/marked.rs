//! Turns a file with git's markers back into a document.
//!
//! The file is read twice, with every block taken as ours and as theirs, and both readings are
//! compared with the base. They are the same in every conflict style, and so are the conflicts.

use std::cell::OnceCell;
use std::ops::Range;

use bytes::Bytes;
use foldhash::{HashMap, HashSet};

use super::Inputs;
use super::build::Builder;
use super::lines::{self, Lines, offset_in};
use super::markers::{self, Ancestor, Block};
use super::regions::{Region, Touching, regions};
use super::three::Three;
use crate::model::Document;

/// The marked file with one side of every block.
struct Reading<'a> {
    lines: Vec<&'a [u8]>,
    marked: &'a Bytes,
}

pub fn merge(inputs: &Inputs, text: &Bytes, marker_size: usize) -> Document {
    let marked = Lines::new(text);
    let blocks = markers::blocks(&marked, inputs, marker_size);
    let mut out = Builder::default();
    if blocks.is_empty() {
        out.settled(text.clone());
        return out.finish();
    }
    let ours = Reading::new(&marked, &blocks, &inputs.ours, |block| block.ours.clone());
    let theirs = Reading::new(&marked, &blocks, &inputs.theirs, |block| block.theirs.clone());
    let blocks: Vec<_> =
        blocks.iter().map(|it| marked.offset(it.whole.start)..marked.offset(it.whole.end)).collect();
    // Lists of lines are most of the memory that a long file takes.
    drop(marked);
    let ancestor = Ancestor::new(inputs);
    let base = Lines::new(&ancestor.text);

    let edits = Edits { inputs, shared: OnceCell::new(), bases: OnceCell::new() };
    let mut from = 0;
    for mut gap in gaps(&base.all, &ours, &theirs, &blocks) {
        let same_place = |&(first, second): &(usize, usize)| ours.place(first) == theirs.place(second);
        let leading = gap.ours.clone().zip(gap.theirs.clone()).take_while(same_place).count();
        let trailing = gap.ours.clone().rev().zip(gap.theirs.clone().rev()).take_while(same_place).count();
        // Git moves lines that both sides wrote out of its blocks. They go back in; edits do not.
        let lines = &ours.lines[gap.ours.clone()];
        let leading = lines[..leading].iter().rposition(|line| edits.wrote(line)).map_or(0, |at| at + 1);
        let tail = &lines[lines.len() - trailing..];
        let trailing = tail.iter().position(|line| edits.wrote(line)).map_or(0, |at| trailing - at);
        for range in [&mut gap.ours, &mut gap.theirs] {
            *range = range.start + leading..range.end - trailing;
        }

        let mut sides = Three {
            base: base.slice(gap.base),
            ours: ours.text(gap.ours.clone()),
            theirs: theirs.text(gap.theirs),
        };
        if leading + trailing > 0 {
            sides.base = edits.base_of(&sides).unwrap_or(sides.base);
        }
        out.settled(ours.text(from..gap.ours.start));
        from = gap.ours.end;
        lines::add_conflict(&mut out, sides, &ancestor);
    }
    out.settled(ours.text(from..ours.lines.len()));
    out.finish()
}

/// The stretches in which the readings differ, each widened to lines that all three texts share.
fn gaps(base: &[&[u8]], ours: &Reading, theirs: &Reading, blocks: &[Range<usize>]) -> Vec<Region> {
    let lines = Three { base, ours: &ours.lines, theirs: &theirs.lines };
    let shared = regions(lines, Touching::Joined).into_iter().filter(|region| {
        let here = lines.zip(region.clone()).map(|(lines, at)| &lines[at]);
        here.base == here.ours && here.base == here.theirs
    });
    let block_at = |place: usize| {
        let next = blocks.partition_point(|block| block.end <= place);
        blocks.get(next).filter(|block| block.contains(&place)).map(|_| next)
    };
    // Equal lines from different places in the marked file would turn settled text into a conflict.
    let anchors = shared
        .flat_map(|region| {
            (0..region.base.len()).map(move |offset| region.as_ref().map(|at| at.start + offset))
        })
        .filter(|anchor| {
            let (ours, theirs) = (ours.place(anchor.ours), theirs.place(anchor.theirs));
            ours == theirs || block_at(ours).is_some_and(|block| block_at(theirs) == Some(block))
        });
    let end = Three { base: base.len(), ours: ours.lines.len(), theirs: theirs.lines.len() };
    let mut gaps = Vec::new();
    let mut from = Three::default();
    for anchor in anchors.chain([end]) {
        let gap = from.zip(anchor).map(|(start, end)| start..end);
        if ours.lines[gap.ours.clone()] != theirs.lines[gap.theirs.clone()] {
            gaps.push(gap);
        }
        from = anchor.map(|at| at + 1);
    }
    gaps
}

impl<'a> Reading<'a> {
    fn new(
        marked: &Lines<'a>,
        blocks: &[Block],
        input: &[u8],
        side: impl Fn(&Block) -> Range<usize>,
    ) -> Self {
        let mut lines = Vec::with_capacity(marked.all.len());
        let mut from = 0;
        for block in blocks {
            lines.extend(marked.all[from..block.whole.start].iter().chain(&marked.all[side(block)]).copied());
            from = block.whole.end;
        }
        lines.extend_from_slice(&marked.all[from..]);
        let ends_in_block =
            from == marked.all.len() && blocks.last().is_some_and(|last| !side(last).is_empty());
        if let Some(last) = lines.last_mut().filter(|_| ends_in_block && !input.ends_with(b"\n")) {
            let kept = markers::without_added_ending(last, input);
            *last = if kept.is_empty() { last } else { kept };
        }
        Self { lines, marked: marked.text }
    }

    /// Where a line starts in the marked file.
    fn place(&self, line: usize) -> usize {
        offset_in(self.marked, self.lines[line])
    }

    /// Shares the marked file's memory when no marker lies between the lines.
    fn text(&self, range: Range<usize>) -> Bytes {
        let lines = &self.lines[range.clone()];
        match lines.last() {
            Some(last) if lines.windows(2).all(|pair| pair[0].as_ptr_range().end == pair[1].as_ptr()) => {
                self.marked.slice(self.place(range.start)..self.place(range.end - 1) + last.len())
            }
            _ => lines.concat().into(),
        }
    }
}

/// Tells edits made next to a block from the lines that belong to its conflict.
struct Edits<'a> {
    inputs: &'a Inputs,
    shared: OnceCell<[HashSet<&'a [u8]>; 2]>,
    bases: OnceCell<HashMap<[Option<Bytes>; 2], Option<Bytes>>>,
}

impl Edits<'_> {
    fn wrote(&self, line: &[u8]) -> bool {
        let sides = [&self.inputs.ours, &self.inputs.theirs];
        let shared = self.shared.get_or_init(|| sides.map(|side| lines::split(side).into_iter().collect()));
        !shared.iter().all(|side| side.contains(line))
    }

    /// The base that the inputs alone give these sides, without the lines that an edit replaced.
    fn base_of(&self, sides: &Three<Bytes>) -> Option<Bytes> {
        let bases = self.bases.get_or_init(|| {
            let conflicts = lines::merge(self.inputs).conflicts.into_iter();
            conflicts.map(|conflict| ([conflict.ours, conflict.theirs], conflict.base)).collect()
        });
        bases.get(&[Some(sides.ours.clone()), Some(sides.theirs.clone())])?.clone()
    }
}
