//! Signs that two changes which do not overlap still depend on each other.

use bstr::ByteSlice;
use foldhash::HashSet;

use super::both::Lines;
use super::{Rule, sorted};
use crate::merge::three::Three;
use crate::merge::words;

/// How many pairs of lines are compared for likeness. Past that, they are taken to be alike.
const MAX_PAIRS: usize = 400;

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
    let stays = |old: Option<&&[u8]>, new: Option<&&[u8]>| {
        old.zip(new).is_some_and(|(old, new)| is_edit(old, new) && indentation(old) == indentation(new))
    };
    // Unless they are all items of one list, which stand alone.
    let items = |inserted: &[&[u8]], part: Lines| {
        let all = [inserted, part.base, part.ours, part.theirs].concat();
        (part.ours.is_empty() || part.theirs.is_empty())
            && all.iter().all(|line| sorted::is_item_like(line, all[0]))
    };
    match (upper.base, lower.base) {
        ([], _) => stays(lower.base.first(), lower_new.first()) || items(upper_new, lower),
        (_, []) => stays(upper.base.last(), upper_new.last()) || items(lower_new, upper),
        _ => true,
    }
}

/// Whether the result has something twice that each side has once: a line, the number of a list
/// item, a name that is defined, or a line in two versions.
pub fn repeats(sides: Three<&[u8]>, result: &[u8], rule: Rule) -> bool {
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
