//! Two-way diffs of lines, words or list items. Work is bounded by size and never by the clock, so
//! the same inputs always give the same conflicts.

use std::hash::Hash;
use std::ops::Range;

use foldhash::{HashMap, HashMapExt};
use similar::{Algorithm, DiffOp, capture_diff_slices};

/// Above this many tokens, a diff is first cut at the tokens that occur once on each side.
const DIRECT_TOKENS: usize = 1000;
/// A stretch this long that is mostly new and shares no unique token is a rewrite. Pairing its blank
/// lines and braces would take long and mean nothing.
const UNRELATED_TOKENS: usize = 20_000;
/// The number of every token that the old sequence lacks.
const NEW: u32 = u32::MAX;

/// Tokens `old` were replaced by tokens `new`. Either may be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// A sequence with its tokens numbered, ready to be compared with several others.
pub struct Differ<'a, T> {
    tokens: &'a [T],
    /// A token's number is the position where it first occurs.
    numbers: Vec<u32>,
    table: HashMap<&'a T, u32>,
}

pub fn hunks<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<Hunk> {
    Differ::new(old).hunks(new)
}

/// For each of `length` new tokens, the old token that it is a copy of.
pub fn origins(hunks: &[Hunk], length: usize) -> Vec<Option<usize>> {
    let mut origins = Vec::with_capacity(length);
    let mut old = 0;
    for hunk in hunks {
        origins.extend((old..hunk.old.start).map(Some));
        origins.resize(hunk.new.end, None);
        old = hunk.old.end;
    }
    origins.extend((old..).take(length - origins.len()).map(Some));
    origins
}

impl<'a, T: Hash + Eq> Differ<'a, T> {
    pub fn new(tokens: &'a [T]) -> Self {
        let mut table = HashMap::with_capacity(tokens.len());
        let numbers = tokens.iter().zip(0..).map(|(token, at)| *table.entry(token).or_insert(at)).collect();
        Self { tokens, numbers, table }
    }

    pub fn hunks(&self, new: &[T]) -> Vec<Hunk> {
        let (old, numbers) = (&self.numbers, self.number(new));
        let mut changes = Changes { old: vec![true; old.len()], new: vec![true; new.len()] };
        let mut from = (0, 0);
        if old.len() + new.len() > DIRECT_TOKENS {
            for (at_old, at_new) in unique_anchors(old, &numbers) {
                changes.compare(old, from.0..at_old, &numbers, from.1..at_new);
                changes.keep(at_old, at_new, 1);
                from = (at_old + 1, at_new + 1);
            }
        }
        changes.compare(old, from.0..old.len(), &numbers, from.1..new.len());
        slide(old, &mut changes.old, &changes.new);
        slide(new, &mut changes.new, &changes.old);
        changes.hunks()
    }

    /// Most tokens follow the one that they followed before, which saves hashing them.
    fn number(&self, new: &[T]) -> Vec<u32> {
        let mut expected = 0;
        let number = |token| {
            if self.tokens.get(expected) == Some(token) {
                expected += 1;
                return self.numbers[expected - 1];
            }
            self.table.get(token).map_or(NEW, |&first| {
                expected = first as usize + 1;
                first
            })
        };
        new.iter().map(number).collect()
    }
}

/// Which tokens of each sequence have no partner in the other.
struct Changes {
    old: Vec<bool>,
    new: Vec<bool>,
}

impl Changes {
    fn keep(&mut self, old: usize, new: usize, length: usize) {
        self.old[old..old + length].fill(false);
        self.new[new..new + length].fill(false);
    }

    fn compare(&mut self, old: &[u32], old_range: Range<usize>, new: &[u32], new_range: Range<usize>) {
        let (old, new) = (&old[old_range.clone()], &new[new_range.clone()]);
        if old == new {
            return self.keep(old_range.start, new_range.start, old.len());
        }
        let known = new.iter().filter(|&&number| number != NEW).count();
        if old.is_empty() || known == 0 {
            return;
        }
        if old.len() + new.len() > UNRELATED_TOKENS && known < new.len() / 2 && known > DIRECT_TOKENS {
            let start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
            let ends = old[start..].iter().rev().zip(new[start..].iter().rev());
            let end = ends.take_while(|(old, new)| old == new).count();
            self.keep(old_range.start, new_range.start, start);
            return self.keep(old_range.end - end, new_range.end - end, end);
        }
        // Histogram is what git merges with, but it can be quadratic. Myers bounds its work.
        let small = old.len() + new.len() <= DIRECT_TOKENS;
        for op in capture_diff_slices(if small { Algorithm::Histogram } else { Algorithm::Myers }, old, new) {
            if let DiffOp::Equal { old_index, new_index, len } = op {
                self.keep(old_range.start + old_index, new_range.start + new_index, len);
            }
        }
    }

    fn hunks(&self) -> Vec<Hunk> {
        let mut hunks = Vec::new();
        let (mut old, mut new) = (0, 0);
        while old < self.old.len() || new < self.new.len() {
            let hunk = Hunk { old: old..run_end(&self.old, old), new: new..run_end(&self.new, new) };
            (old, new) = (hunk.old.end + 1, hunk.new.end + 1);
            if !hunk.old.is_empty() || !hunk.new.is_empty() {
                hunks.push(hunk);
            }
        }
        hunks
    }
}

fn run_end(changed: &[bool], start: usize) -> usize {
    start + changed.iter().skip(start).take_while(|&&changed| changed).count()
}

/// The longest in-order chain of tokens that occur exactly once in each sequence.
fn unique_anchors(old: &[u32], new: &[u32]) -> Vec<(usize, usize)> {
    let count = |numbers: &[u32]| {
        let mut counts = vec![0u8; old.len()];
        for &number in numbers {
            if let Some(count) = counts.get_mut(number as usize) {
                *count = count.saturating_add(1);
            }
        }
        counts
    };
    let (in_old, in_new) = (count(old), count(new));
    let pairs = new.iter().enumerate().map(|(at, &number)| (number as usize, at));
    let pairs: Vec<_> = pairs.filter(|&(at, _)| in_old.get(at) == Some(&1) && in_new[at] == 1).collect();
    if pairs.is_sorted() {
        return pairs;
    }
    // `ends[n]` is the pair that ends the best chain of length n + 1.
    let mut ends: Vec<usize> = Vec::new();
    let mut previous = Vec::with_capacity(pairs.len());
    for (index, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end].0 < pair.0);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let chain = std::iter::successors(ends.last().copied(), |&index| previous[index]);
    let mut chain: Vec<_> = chain.map(|index| pairs[index]).collect();
    chain.reverse();
    chain
}

/// Among repeated tokens a run of changes could sit in several places. Each run goes opposite a
/// change in the other sequence if it can, and else as far down as it can, as in git. Both sides of
/// a merge then describe a like edit alike.
fn slide<T: Eq>(tokens: &[T], changed: &mut [bool], other: &[bool]) {
    // Whether the other sequence has a change after so many unchanged tokens.
    let opposite: Vec<bool> = other.split(|&changed| !changed).map(|run| !run.is_empty()).collect();
    let (mut start, mut kept) = (0, 0);
    while start < tokens.len() {
        if !changed[start] {
            (start, kept) = (start + 1, kept + 1);
            continue;
        }
        let mut end = run_end(changed, start);
        while start > 0 && tokens[start - 1] == tokens[end - 1] {
            changed.swap(start - 1, end - 1);
            (start, end, kept) = (start - 1, end - 1, kept - 1);
            start -= changed[..start].iter().rev().take_while(|&&changed| changed).count();
        }
        let mut aligned = opposite[kept].then_some(end);
        while end < tokens.len() && tokens[start] == tokens[end] {
            changed.swap(start, end);
            let joined = run_end(changed, end + 1);
            aligned = aligned.filter(|_| joined == end + 1);
            (start, end, kept) = (start + 1, joined, kept + 1);
            aligned = opposite[kept].then_some(end).or(aligned);
        }
        while aligned.is_some_and(|aligned| end > aligned) {
            changed.swap(start - 1, end - 1);
            (start, end, kept) = (start - 1, end - 1, kept - 1);
        }
        start = end;
    }
}
