//! Git's conflict markers: recognising them, and telling them from content that looks the same.

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use bstr::ByteSlice;
use bytes::Bytes;
use foldhash::HashSet;
use memchr::memmem;

use super::build::texts_of;
use super::lines::{self, Lines};
use super::{Inputs, diff, endings};
use crate::model::Segment;

pub const DEFAULT_MARKER_SIZE: usize = 7;
/// How many look-alikes of each marker are tried in one block.
const CANDIDATES: usize = 8;
/// How many bytes of the inputs may be searched in all, to judge look-alikes.
const SEARCH_BUDGET: usize = 1 << 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    Open,
    Base,
    Divider,
    Close,
}

/// The marker that a line looks like, and its size.
pub fn marker(line: &[u8]) -> Option<(Marker, usize)> {
    let sign = *line.first()?;
    let kind = match sign {
        b'<' => Marker::Open,
        b'|' => Marker::Base,
        b'=' => Marker::Divider,
        b'>' => Marker::Close,
        _ => return None,
    };
    let size = line.iter().take_while(|&&byte| byte == sign).count();
    let label = endings::without_ending(&line[size..]);
    (label.is_empty() || kind != Marker::Divider && label.starts_with(b" ")).then_some((kind, size))
}

/// The lines of `text` that look like markers, with their indexes.
pub fn marker_lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8], Marker, usize)> {
    let lines = text.lines_with_terminator().enumerate();
    lines.filter_map(|(at, line)| {
        marker(line).map(|(kind, size)| (at, endings::without_ending(line), kind, size))
    })
}

/// The base of a merge. After a criss-cross git makes one by merging several ancestors, and leaves
/// their conflicts in it as markers. Each such block is folded into its opening line, which matches
/// nothing on either side.
pub struct Ancestor {
    pub text: Bytes,
    present: bool,
    folded: HashSet<Vec<u8>>,
}

impl Ancestor {
    pub fn new(inputs: &Inputs) -> Self {
        let text = inputs.base.clone().unwrap_or_default();
        let mut ancestor = Self { text, present: inputs.base.is_some(), folded: HashSet::default() };
        if ancestor.text.contains_str(b"<<< ") {
            ancestor.fold(inputs);
        }
        ancestor
    }

    fn fold(&mut self, inputs: &Inputs) {
        let content: HashSet<_> =
            marker_lines(&inputs.ours).chain(marker_lines(&inputs.theirs)).map(|found| found.1).collect();
        let lines = Lines::new(&self.text);
        let (mut text, mut from, mut open) = (Vec::new(), 0, None);
        for (at, line, kind, size) in marker_lines(&self.text) {
            let generated = size >= DEFAULT_MARKER_SIZE || line.contains_str("Temporary merge branch");
            match (kind, open) {
                (Marker::Open, None) if generated && !content.contains(line) => open = Some((at, size)),
                (Marker::Close, Some((start, open_size))) if size == open_size => {
                    text.extend_from_slice(&lines.slice(from..start + 1));
                    self.folded.insert(lines.all[start].to_vec());
                    (from, open) = (at + 1, None);
                }
                _ => {}
            }
        }
        text.extend_from_slice(&lines.slice(from..lines.all.len()));
        self.text = text.into();
    }

    /// A conflict's base without the folded blocks, and whether it held one.
    pub fn restore(&self, base: &Bytes) -> (Option<Bytes>, bool) {
        if self.folded.is_empty() {
            return (self.present.then(|| base.clone()), false);
        }
        let mut kept = lines::split(base);
        kept.retain(|&line| !self.folded.contains(line));
        let kept = kept.concat();
        let disputed = kept.len() < base.len();
        (Some(kept.into()), disputed)
    }
}

/// One conflict as git wrote it, in line indexes.
#[derive(Clone)]
pub struct Block {
    /// From the opening marker to the closing one.
    pub whole: Range<usize>,
    pub ours: Range<usize>,
    pub theirs: Range<usize>,
}

/// Finds the complete blocks in a merged file. A block that has lost one of its markers is text.
pub fn blocks(marked: &Lines, inputs: &Inputs, size: usize) -> Vec<Block> {
    let found: Vec<_> =
        marked.all.iter().enumerate().filter_map(|(at, line)| Some((at, marker(line)?))).collect();
    if !found.iter().any(|(_, (kind, _))| *kind == Marker::Open) {
        return Vec::new();
    }
    let sources = [inputs.base.as_deref().unwrap_or_default(), &inputs.ours, &inputs.theirs];
    let content: HashSet<_> = sources.into_iter().flat_map(look_alikes).collect();
    let certain = |at: usize| !content.contains(endings::without_ending(marked.all[at]));
    // The file may have been merged under another `conflict-marker-size` than today's.
    let mut opened = found.iter().filter(|(at, (kind, _))| *kind == Marker::Open && certain(*at));
    let size = match opened.clone().any(|(_, (_, found))| *found == size) {
        true => size,
        false => opened
            .find(|(_, (_, found))| *found >= DEFAULT_MARKER_SIZE)
            .map_or(size, |(_, (_, found))| *found),
    };
    let signs = found.iter().filter(|(_, (_, found))| *found == size);
    let signs: Vec<_> = signs.map(|&(at, (kind, _))| Sign { at, kind, certain: certain(at) }).collect();
    Reader { marked, inputs, copied: OnceCell::new(), budget: Cell::new(SEARCH_BUDGET) }.read(&signs)
}

/// The lines of an input that could be taken for markers. Most inputs have none.
fn look_alikes(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', text).map(|at| at + 1));
    let starts = starts.filter(|&at| matches!(text.get(at), Some(b'<' | b'|' | b'=' | b'>')));
    starts.filter_map(|at| text[at..].lines_with_terminator().next()).map(endings::without_ending)
}

/// Git ends a side's last line, if it has no ending in `input`, in order to put a marker after it.
pub fn without_added_ending<'a>(side: &'a [u8], input: &[u8]) -> &'a [u8] {
    side.strip_suffix(b"\n").filter(|kept| input.ends_with(kept)).unwrap_or(endings::without_ending(side))
}

/// Whether `text` has these whole lines. Its last may lack the ending.
fn has_lines(text: &[u8], lines: &[u8]) -> bool {
    let at_end = text
        .strip_suffix(without_added_ending(lines, text))
        .is_some_and(|rest| rest.is_empty() || rest.ends_with(b"\n"));
    at_end || text.starts_with(lines) || memmem::find(text, &[b"\n", lines].concat()).is_some()
}

/// A line that looks like a marker of the right size.
struct Sign {
    at: usize,
    kind: Marker,
    /// No input has this line, so git wrote it.
    certain: bool,
}

struct Reader<'a> {
    marked: &'a Lines<'a>,
    inputs: &'a Inputs,
    /// For each line, the line that it pairs with in a merge of the inputs.
    copied: OnceCell<Vec<Option<usize>>>,
    budget: Cell<usize>,
}

impl Reader<'_> {
    fn read(&self, signs: &[Sign]) -> Vec<Block> {
        let mut blocks: Vec<Block> = Vec::new();
        let mut rest = signs;
        // The signs that can belong to a block end at the next one that certainly opens or closes one.
        let bounds = |sign: &Sign| sign.certain && matches!(sign.kind, Marker::Open | Marker::Close);
        let mut bound = 0;
        while let Some((sign, after)) = rest.split_first() {
            rest = after;
            let taken = blocks.last().is_some_and(|block| sign.at < block.whole.end);
            if taken || sign.kind != Marker::Open || !sign.certain && self.is_copied(sign.at) {
                continue;
            }
            let next = signs.len() - rest.len();
            if bound < next {
                bound = next + rest.iter().position(bounds).unwrap_or(rest.len());
            }
            let end = bound + usize::from(signs.get(bound).is_some_and(|sign| sign.kind == Marker::Close));
            blocks.extend(self.block(sign.at, &signs[next..end]));
        }
        blocks
    }

    fn is_copied(&self, at: usize) -> bool {
        self.copied.get_or_init(|| {
            let document = lines::merge(self.inputs);
            let mut expected = Vec::new();
            for segment in &document.segments {
                match segment {
                    Segment::Settled { text, .. } => expected.extend(lines::split(text)),
                    // The sides hold the diff in step, but their look-alikes must not claim a real marker.
                    _ => {
                        let sides = segment.conflict().map(|index| texts_of(&document.conflicts[index]));
                        let sides = sides.into_iter().flat_map(|sides| [sides.ours, sides.theirs]);
                        expected.extend(sides.flat_map(lines::split).filter(|line| marker(line).is_none()));
                    }
                }
            }
            diff::origins(&diff::hunks(&expected, &self.marked.all), self.marked.all.len())
        })[at]
            .is_some()
    }

    /// Of the ways to read the signs after an opening marker, the one that the inputs bear out best.
    fn block(&self, open: usize, signs: &[Sign]) -> Option<Block> {
        let nearby = signs.get(..CANDIDATES * 64).unwrap_or(signs);
        let candidates = |kind: Marker| -> Vec<usize> {
            let mut all = nearby.iter().filter(|sign| sign.kind == kind);
            match all.clone().chain(signs.last()).find(|sign| sign.kind == kind && sign.certain) {
                Some(sign) => vec![sign.at],
                None => all.by_ref().map(|sign| sign.at).take(CANDIDATES * CANDIDATES).collect(),
            }
        };
        let has_base = nearby.iter().any(|sign| sign.kind == Marker::Base && sign.certain);
        let (bases, closes) = (candidates(Marker::Base), candidates(Marker::Close));
        let mut readings = Vec::new();
        for divider in candidates(Marker::Divider) {
            let ends = bases.iter().copied().filter(|&base| base < divider).take(CANDIDATES);
            for end in ends.chain((!has_base).then_some(divider)) {
                for &close in closes.iter().filter(|&&close| close > divider).take(CANDIDATES) {
                    readings.push(Block {
                        whole: open..close + 1,
                        ours: open + 1..end,
                        theirs: divider + 1..close,
                    });
                }
            }
        }
        if readings.len() < 2 {
            return readings.pop();
        }
        readings.into_iter().rev().max_by_key(|block| {
            let (ours, theirs) = (&self.inputs.ours, &self.inputs.theirs);
            let support =
                [self.support(block, &block.ours, ours), self.support(block, &block.theirs, theirs)];
            // Of two readings that fit, the one that discards fewer lines as the base.
            let fits = support.iter().all(|&support| support > 0);
            (
                fits,
                support.iter().sum::<usize>(),
                if fits { block.ours.len() + block.theirs.len() } else { 0 },
            )
        })
    }

    /// 0 if a side is not found in its input; else 1, and 1 more for each neighbour found beside it.
    fn support(&self, block: &Block, side: &Range<usize>, input: &[u8]) -> usize {
        let side = self.marked.slice(side.clone());
        let before = self.marked.slice(block.whole.start.saturating_sub(1)..block.whole.start);
        let after = self.marked.slice(block.whole.end..block.whole.end + 1);
        let found = |parts: &[&[u8]]| {
            let left = self.budget.get().checked_sub(input.len() + side.len());
            self.budget.set(left.unwrap_or(0));
            left.is_some() && has_lines(input, &parts.concat())
        };
        if !found(&[&side]) {
            return 0;
        }
        1 + usize::from(found(&[&before, &side])) + usize::from(found(&[&side, &after]))
    }
}
