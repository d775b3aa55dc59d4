//! Signs that two changes which do not overlap still depend on each other.

use bstr::ByteSlice;
use foldhash::HashSet;

use super::both::Lines;
use super::context::{Context, Kind, NEIGHBOURS};
use super::{Candidate, Rule, sorted};
use crate::merge::endings::BOM;
use crate::merge::three::Three;
use crate::merge::words;

/// How many pairs of lines are compared for likeness. Past that, they are taken to be alike.
const MAX_PAIRS: usize = 400;
/// How many of a conflict's lines are looked for in the whole of each side.
const MAX_SEARCHES: usize = 8;

/// The share of their words that two texts have in common, from 0 to 1.
pub fn likeness(a: &[u8], b: &[u8]) -> f64 {
    let total = words::split(a).count() + words::split(b).count();
    1.0 - words::distance(a, b) as f64 / total.max(1) as f64
}

/// Whether `new` is recognisably `old` after an edit, and no other line.
pub fn is_edit(old: &[u8], new: &[u8]) -> bool {
    let first = |line| words::split(line).next();
    likeness(old, new) >= 0.5
        || first(old) == first(new)
        || words::split(old).chain(words::split(new)).count() <= 2
}

/// Whether a line of one list looks like another version of a line of the other.
pub fn any_alike(first: &[&[u8]], second: &[&[u8]]) -> bool {
    let alike = |a: &[u8], b: &[u8]| words::split(a).nth(1).is_some() && likeness(a, b) > 0.7;
    first.len() * second.len() > MAX_PAIRS || first.iter().any(|a| second.iter().any(|b| alike(a, b)))
}

pub fn indentation(line: &[u8]) -> &[u8] {
    &line[..line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()]
}

/// Whether the changes in two neighbouring parts can both stand, in this order.
pub fn are_independent(upper: Lines, lower: Lines) -> bool {
    let changed = |part: Lines| [part.ours != part.base, part.theirs != part.base];
    let ([upper_ours, upper_theirs], [lower_ours, lower_theirs]) = (changed(upper), changed(lower));
    if !(upper_ours && lower_theirs || upper_theirs && lower_ours) {
        return true;
    }
    let upper_new = if upper_ours { upper.ours } else { upper.theirs };
    let lower_new = if lower_ours { lower.ours } else { lower.theirs };
    // A line that one side inserted belongs beside its neighbour, so that must still be there.
    let stays = |old: Option<&&[u8]>, new: Option<&&[u8]>, all: &[&[u8]]| {
        old.zip(new).is_some_and(|(old, new)| {
            let closest = all.iter().all(|other| words::shared(old, other) <= words::shared(old, new));
            is_edit(old, new) && closest && indentation(old) == indentation(new)
        })
    };
    // Unless they are all items of one list, which stand alone.
    let items = |inserted: &[&[u8]], part: Lines| {
        let all = [inserted, part.base, part.ours, part.theirs].concat();
        (part.ours.is_empty() || part.theirs.is_empty())
            && all.iter().all(|line| sorted::is_item_like(line, all[0]))
    };
    match (upper.base, lower.base) {
        ([], _) => stays(lower.base.first(), lower_new.first(), lower_new) || items(upper_new, lower),
        (_, []) => stays(upper.base.last(), upper_new.last(), upper_new) || items(lower_new, upper),
        _ => true,
    }
}

/// Whether `mixture`, which is neither side, shows a sign that the two changes do not go together.
pub fn clashes(mixture: &Candidate, context: &Context) -> bool {
    let (sides, text) = (context.sides, &mixture.text[..]);
    let is_new = |fault: fn(&[u8]) -> bool| fault(text) && !fault(sides.ours) && !fault(sides.theirs);
    repeats(sides, text, mixture.rule)
        || mixture.rule == Rule::Words && words::doubles_an_addition(sides, text)
        || is_new(mixes_endings)
        || is_new(has_late_bom)
        || uses_a_removed_name(context)
        || !context.is_prose() && mixture.rule == Rule::Words && changes_a_call_twice(sides)
        || context.kind == Kind::Changelog && joins_a_release(sides)
        || imports_twice(text, context)
        || counts_once(sides)
}

/// Whether a line that both sides took from here was moved by one, and so escapes the other's deletion.
pub fn outlives_deletion(result: &[u8], context: &Context) -> bool {
    let Three { base, ours, theirs } = context.sides;
    let gone = base
        .lines()
        .filter(|line| words::has_word(line) && !ours.contains_str(line) && !theirs.contains_str(line));
    let in_one = |line| context.sources.iter().filter(|source| source.contains_str(line)).count() == 1;
    result.lines().count() < base.lines().count() && gone.take(MAX_SEARCHES).any(in_one)
}

/// Whether a line that one side added is in `result` only inside a comment.
pub fn comments_out_an_addition(sides: Three<&[u8]>, result: &[u8]) -> bool {
    let is_commented = |text: &[u8], line: &[u8]| {
        let before = &text[..text.find(line)?];
        let start = before.rsplit_str("\n").next()?.trim_ascii_start();
        let blocks = [("/*", "*/"), ("<!--", "-->"), ("#if 0", "#endif")];
        let in_block = blocks.iter().any(|(open, close)| before.rfind(open) > before.rfind(close));
        Some(in_block || ["//", "#", "--"].iter().any(|sign| start.starts_with_str(sign)))
    };
    [sides.ours, sides.theirs].into_iter().filter(|side| *side != result).any(|side| {
        let lines = side.lines().map(<[u8]>::trim_ascii);
        let mut added = lines.filter(|line| words::has_word(line) && !sides.base.contains_str(line));
        added.any(|line| (is_commented(side, line), is_commented(result, line)) == (Some(false), Some(true)))
    })
}

fn mixes_endings(text: &[u8]) -> bool {
    let crlf = text.find_iter("\r\n").count();
    crlf > 0 && crlf < text.find_iter("\n").count()
}

fn has_late_bom(text: &[u8]) -> bool {
    text.rfind(BOM).is_some_and(|at| at > 0)
}

/// Whether one side renamed or removed something of which the other added a use.
fn uses_a_removed_name(context: &Context) -> bool {
    let neighbours =
        context.before.lines().rev().take(NEIGHBOURS).chain(context.after.lines().take(NEIGHBOURS));
    let still_used: HashSet<_> = neighbours.flat_map(words::split).collect();
    words::counts(context.sides).any(|(word, Three { base, ours, theirs })| {
        let contested = base > 0 && ours.min(theirs) == 0 && ours.max(theirs) > base;
        contested && !word[0].is_ascii_digit() && !still_used.contains(word)
    })
}

/// Whether one side calls another function, while the other changed how many arguments the old one gets.
fn changes_a_call_twice(sides: Three<&[u8]>) -> bool {
    let called = sides.map(|text| {
        let names = text.find_iter("(").filter_map(|at| words::split(&text[..at]).next_back());
        names.collect::<HashSet<_>>()
    });
    let commas = sides.map(|text| text.find_iter(",").count());
    !called.base.is_subset(&called.ours) && commas.theirs != commas.base
        || !called.base.is_subset(&called.theirs) && commas.ours != commas.base
}

/// Whether one side released what the other, which still added to it, calls unreleased.
fn joins_a_release(sides: Three<&[u8]>) -> bool {
    words::counts(sides).any(|(word, count)| {
        word.eq_ignore_ascii_case(b"unreleased") && count.ours.min(count.theirs) < count.base
    })
}

/// Whether both sides raised a number by one. If it counts what each added, it is now one too low.
fn counts_once(sides: Three<&[u8]>) -> bool {
    let numbers = |text| {
        let tokens = <[u8]>::split(text, |&byte| !words::is_word_byte(byte) && byte != b'.');
        tokens.filter_map(|token| token.to_str().ok()?.parse().ok()).collect::<HashSet<u32>>()
    };
    let Three { base, ours, theirs } = sides.map(numbers);
    let raised = |side: &HashSet<u32>, old: u32| {
        !side.contains(&old)
            && old.checked_add(1).is_some_and(|new| side.contains(&new) && !base.contains(&new))
    };
    base.iter().any(|&old| raised(&ours, old) && raised(&theirs, old))
}

/// Whether a name is imported more often, here and nearby, than with either side in this place.
fn imports_twice<'a>(text: &'a [u8], context: &Context<'a>) -> bool {
    let names = |text| {
        [context.before, text, context.after]
            .into_iter()
            .flat_map(|text| text.lines())
            .flat_map(sorted::imported)
    };
    text.lines().any(sorted::is_import) && words::exceeds_sides(context.sides, text, names)
}

/// Whether the result has something twice that each side has once: a line, the number of a list
/// item, a name that is defined, or a line in two versions.
fn repeats(sides: Three<&[u8]>, result: &[u8], rule: Rule) -> bool {
    // Releases repeat their sub-headings, and an entry that was ported to each.
    if rule == Rule::Changelog {
        return false;
    }
    let lines = sides.map(|text| text.lines().map(<[u8]>::trim_ascii).collect::<HashSet<_>>());
    let only_in = |own: &HashSet<&[u8]>, other: &HashSet<&[u8]>| -> Vec<&[u8]> {
        let kept = result.lines().map(<[u8]>::trim_ascii);
        kept.filter(|line| own.contains(line) && !other.contains(line) && !lines.base.contains(line))
            .collect()
    };
    let (ours, theirs) = (only_in(&lines.ours, &lines.theirs), only_in(&lines.theirs, &lines.ours));
    let added = [sides.ours, sides.theirs].map(|side| side.lines().count() > sides.base.lines().count());
    words::exceeds_sides(sides, result, |text| text.lines().filter_map(subject))
        || words::repeats_a_line(sides, result)
        || rule != Rule::Sorted && added == [true; 2] && any_alike(&ours, &theirs)
}

/// What a line defines, assigns or numbers: the text before its `=` or `:`, or a list item's `3.`
fn subject(line: &[u8]) -> Option<&[u8]> {
    let line = line.trim_ascii_end();
    let start = indentation(line).len();
    let digits = line[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    if digits > 0 && matches!(line[start + digits..], [b'.' | b')', b' ', ..]) {
        return Some(&line[..start + digits]);
    }
    let end = line.find("=").or(line.find(": "))?;
    Some(line[..end].trim_ascii_end()).filter(|name| words::has_word(name) && !name.contains(&b'('))
}
