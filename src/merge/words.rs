//! Text as words: splitting it, and checking that a proposed text keeps what each side did.

use bstr::ByteSlice;
use foldhash::HashMap;

use super::three::Three;

/// Bytes of other scripts count as letters, so that no character is ever split.
pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

pub fn has_word(text: &[u8]) -> bool {
    text.iter().copied().any(is_word_byte)
}

/// The words alone, without punctuation or white space.
pub fn split(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split(|&byte| !is_word_byte(byte)).filter(|word| !word.is_empty())
}

fn without_spaces(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter().copied().filter(|byte| !byte.is_ascii_whitespace())
}

pub fn same_but_spaces(a: &[u8], b: &[u8]) -> bool {
    without_spaces(a).eq(without_spaces(b))
}

/// What an item such as `"httpcore>=1.0"` is about: its first name, without any version.
pub fn leading_name(item: &[u8]) -> &[u8] {
    let start = item.iter().position(u8::is_ascii_alphanumeric).unwrap_or(item.len());
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-./".contains(byte);
    &item[start..start + item[start..].iter().take_while(in_name).count()]
}

/// How many words one text has that the other lacks, wherever they stand.
pub fn distance(a: &[u8], b: &[u8]) -> usize {
    counts(Three { base: a, ours: b, theirs: b"" }).map(|(_, count)| count.base.abs_diff(count.ours)).sum()
}

/// How many words two texts have in common.
pub fn shared(a: &[u8], b: &[u8]) -> usize {
    (split(a).count() + split(b).count() - distance(a, b)) / 2
}

/// Whether either side took a word out.
pub fn removes_any(sides: Three<&[u8]>) -> bool {
    counts(sides).any(|(_, count)| count.ours.min(count.theirs) < count.base)
}

/// Each word, and how often each text has it.
pub fn counts(sides: Three<&[u8]>) -> impl Iterator<Item = (&[u8], Three<isize>)> {
    tally(sides, b"", split).map(|(word, [base, ours, theirs, _])| (word, Three { base, ours, theirs }))
}

/// Whether `result` has a word that one side removed altogether and the other at most moved.
pub fn undoes_a_deletion(sides: Three<&[u8]>, result: &[u8]) -> bool {
    tally(sides, result, split).any(|(_, [base, ours, theirs, result])| {
        ours.min(theirs) == 0 && ours.max(theirs) <= base && result > 0
    })
}

/// Whether `result` has both copies of a word that each side added.
pub fn doubles_an_addition(sides: Three<&[u8]>, result: &[u8]) -> bool {
    tally(sides, result, split)
        .any(|(_, [base, ours, theirs, result])| ours.min(theirs) > base && result > ours.max(theirs))
}

/// How often each token occurs in the three texts and in `result`.
fn tally<'a, I: Iterator<Item = &'a [u8]>>(
    sides: Three<&'a [u8]>,
    result: &'a [u8],
    tokens: impl Fn(&'a [u8]) -> I,
) -> impl Iterator<Item = (&'a [u8], [isize; 4])> {
    let mut counts = HashMap::<&[u8], [isize; 4]>::default();
    for (index, text) in [sides.base, sides.ours, sides.theirs, result].into_iter().enumerate() {
        tokens(text).for_each(|token| counts.entry(token).or_default()[index] += 1);
    }
    counts.into_iter()
}

/// Whether `result` has every word that a side added, lacks every word that a side removed, and
/// differs from the base in no other word. What both sides did alike may count once or twice.
pub fn keeps_changes(sides: Three<&[u8]>, result: &[u8]) -> bool {
    tally(sides, result, split).all(|(_, [base, ours, theirs, result])| {
        let (ours, theirs, result) = (ours - base, theirs - base, result - base);
        match (ours.signum(), theirs.signum()) {
            (1, 1) => (ours.max(theirs)..=ours + theirs).contains(&result),
            (-1, -1) => (ours + theirs..=ours.min(theirs)).contains(&result),
            _ => result == ours + theirs,
        }
    })
}

/// Whether `result` has some token more often than either side.
pub fn exceeds_sides<'a, I: Iterator<Item = &'a [u8]>>(
    sides: Three<&'a [u8]>,
    result: &'a [u8],
    tokens: impl Fn(&'a [u8]) -> I,
) -> bool {
    tally(sides, result, tokens).any(|(_, [_, ours, theirs, result])| result > ours.max(theirs).max(1))
}

/// Whether `result` has two copies of a line with words in it that each side added once.
pub fn repeats_a_line(sides: Three<&[u8]>, result: &[u8]) -> bool {
    exceeds_sides(sides, result, |text| text.lines().map(<[u8]>::trim_ascii).filter(|line| has_word(line)))
}
