//! Imports and other lists of one item a line that are kept in alphabetical order.

use bstr::ByteSlice;
use foldhash::HashSet;

use super::both::Lines;
use super::context::{Context, NEIGHBOURS};
use super::{Candidate, Rule};
use crate::merge::words;

/// The list with what either side added and without what either removed, if both kept it in order.
pub fn merge(lines: Lines, context: &Context) -> Option<Candidate> {
    let sets = lines.map(|lines| lines.iter().copied().collect::<HashSet<_>>());
    let adds = |side: &[&[u8]]| side.iter().any(|line| !sets.base.contains(line));
    let first = *lines.ours.first().filter(|_| adds(lines.ours) && adds(lines.theirs))?;
    let is_item = |line: &&[u8]| is_item_like(line, first);
    [lines.base, lines.ours, lines.theirs].concat().iter().all(is_item).then_some(())?;
    let mut above: Vec<_> =
        context.before.lines_with_terminator().rev().take_while(is_item).take(NEIGHBOURS).collect();
    above.reverse();
    let below: Vec<_> = context.after.lines_with_terminator().take_while(is_item).take(NEIGHBOURS).collect();
    // A few lines can be in order by chance.
    let evidence = above.len() + lines.base.len() + below.len();
    (evidence >= if is_import(first) { 1 } else { 2 }).then_some(())?;
    let in_order = |key: &SortKey, middle: &[&[u8]]| {
        above.iter().chain(middle).chain(&below).is_sorted_by_key(|line| key(line))
    };
    let key = ORDERS.iter().find(|key| in_order(key, lines.ours) && in_order(key, lines.theirs))?;

    let mut items = [lines.ours, lines.theirs].concat();
    items.retain(|item| !sets.base.contains(item) || sets.ours.contains(item) && sets.theirs.contains(item));
    items.sort_by_cached_key(|item| (key(item), *item));
    items.dedup();
    // A line that is gone from both sides may have been edited by one and deleted by the other.
    let contested = lines.base.iter().any(|line| !sets.ours.contains(line) && !sets.theirs.contains(line));
    let distinct = items.iter().map(|item| subject(item)).collect::<HashSet<_>>().len() == items.len();
    // Statements run in the order written, and sentences are read in it, however they happen to sort.
    let listed = if context.is_prose() {
        !words::is_word_byte(first[0]) || words::split(first).count() < 8 && !bare(first).ends_with(b".")
    } else {
        !items.iter().any(|item| is_statement(item))
    };
    let only_additions = lines.base.iter().all(|line| sets.ours.contains(line) && sets.theirs.contains(line));
    let sure = distinct && (is_import(first) && !contested || listed && only_additions);
    (sure || lines.base.is_empty() && distinct).then(|| Candidate {
        rule: Rule::Sorted,
        sure,
        text: items.concat(),
    })
}

type SortKey = fn(&[u8]) -> Vec<u8>;

const ORDERS: [SortKey; 3] = [
    |line| bare(line).to_vec(),
    |line| bare(line).to_ascii_lowercase(),
    // JavaScript's imports are sorted by the module at their end.
    |line| bare(line.rsplit_str(" from ").next().unwrap_or(line)).to_ascii_lowercase(),
];

/// Without the punctuation at its end, so that `a;` sorts before `a.b;`.
fn bare(line: &[u8]) -> &[u8] {
    line.trim_ascii().trim_end_with(|sign| ",;\"'".contains(sign))
}

/// Whether `line` is complete in itself, and indented, bulleted or quoted as `model` is.
pub fn is_item_like(line: &[u8], model: &[u8]) -> bool {
    let start =
        |line: &[u8]| line.iter().take_while(|&&byte| !words::is_word_byte(byte) && byte != b'@').count();
    let count = |signs: &[u8]| line.iter().filter(|byte| signs.contains(byte)).count();
    let attaches = matches!(
        line.trim_ascii(),
        [b'@', ..] | [b'#', b'[' | b' ', ..] | [b'/', b'/' | b'*', ..] | [.., b':' | b'\\']
    );
    line[..start(line)] == model[..start(model)]
        && is_import(line) == is_import(model)
        && line.ends_with(b"\n")
        && words::has_word(line)
        && count(b"([{") == count(b")]}")
        && !attaches
}

pub fn is_import(line: &[u8]) -> bool {
    const KEYWORDS: [&str; 9] =
        ["import ", "from ", "use ", "pub use ", "using ", "#include ", "mod ", "pub mod ", "export * "];
    KEYWORDS.iter().any(|keyword| line.trim_ascii_start().starts_with(keyword.as_bytes()))
}

/// The names that a one-line import brings into scope.
pub fn imported(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let names = match line.split_once_str(" import ") {
        _ if !is_import(line) || line.contains(&b'#') => b"",
        Some((_, names)) => names,
        None => line.split_once_str(" from ").map_or(line, |(names, _)| names),
    };
    names
        .split_str(",")
        .filter(|name| !name.contains(&b'*'))
        .filter_map(|name| words::split(name).next_back())
}

/// Whether a line of code does something, as `run(a)`, `rm a` and `a += 1` do, or takes a number
/// that its neighbour might have taken too.
fn is_statement(line: &[u8]) -> bool {
    let is_pair =
        |pair: &[&[u8]]| pair[0].iter().all(|&byte| words::is_word_byte(byte)) && words::has_word(pair[1]);
    line.contains(&b'(')
        || line.contains_str("= ")
        || line.fields().collect::<Vec<_>>().get(..2).is_some_and(is_pair)
}

/// What an item is about. Two items about one thing are two versions of it.
fn subject(item: &[u8]) -> &[u8] {
    match item.split_once_str(" import ").or(item.split_once_str("::{")) {
        Some((module, _)) => module,
        None if is_import(item) => item.rsplit_str(" from ").next().unwrap_or(item),
        None => words::leading_name(item),
    }
}
