//! The three-way comparison of sequences, whether of lines, words or list items.

use std::hash::Hash;
use std::ops::Range;

use super::diff::{Differ, Hunk};
use super::three::Three;

/// The same stretch in each of the three sequences.
pub type Region = Three<Range<usize>>;

/// What to make of two sides' changes that meet without overlapping.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Touching {
    /// They are one region, as in git: neighbouring lines often depend on each other.
    Joined,
    /// They are separate, except for two insertions in one place, whose order is unknown.
    Apart,
}

/// Cuts the sequences into regions that cover them in order: unchanged, or changed by either side.
pub fn regions<T: Hash + Eq>(tokens: Three<&[T]>, touching: Touching) -> Vec<Region> {
    let differ = Differ::new(tokens.base);
    combine(tokens.base.len(), [&differ.hunks(tokens.ours), &differ.hunks(tokens.theirs)], touching)
}

/// The merged sequence, if no region conflicts.
pub fn merge_tokens<T: Hash + Eq + Copy>(tokens: Three<&[T]>, touching: Touching) -> Option<Vec<T>> {
    let pick = |region| tokens.zip(region).map(|(tokens, range)| &tokens[range]).pick();
    Some(regions(tokens, touching).into_iter().map(pick).collect::<Option<Vec<_>>>()?.concat())
}

fn combine(length: usize, sides: [&[Hunk]; 2], touching: Touching) -> Vec<Region> {
    let mut pending: Vec<(usize, &Hunk)> =
        (0..2).flat_map(|side| sides[side].iter().map(move |hunk| (side, hunk))).collect();
    pending.sort_by_key(|(_, hunk)| (hunk.old.start, hunk.old.end));
    let mut pending = pending.into_iter().peekable();

    let mut regions = Vec::new();
    let mut from = Three::<usize>::default();
    // Where the latest hunk of each side ends, in the base and in that side.
    let mut ends = [(0, 0); 2];
    let mut cut = |base: usize, ends: [(usize, usize); 2]| {
        let [ours, theirs] = ends.map(|(old, new)| new + base - old);
        let to = Three { base, ours, theirs };
        if to != from {
            regions.push(from.zip(to).map(|(start, end)| start..end));
        }
        from = to;
    };
    while let Some((side, first)) = pending.next() {
        cut(first.old.start, ends);
        ends[side] = (first.old.end, first.new.end);
        let mut span = first.old.clone();
        while let Some((side, hunk)) = pending.next_if(|(_, hunk)| match touching {
            Touching::Joined => hunk.old.start <= span.end,
            Touching::Apart => hunk.old.start < span.end || hunk.old == span,
        }) {
            ends[side] = (hunk.old.end, hunk.new.end);
            span.end = span.end.max(hunk.old.end);
        }
        cut(span.end, ends);
    }
    cut(length, ends);
    regions
}
