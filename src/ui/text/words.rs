//! Which words differ between two texts.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

/// If more than this lies between the first difference and the last, all of it counts as changed.
const LARGEST_COMPARISON: usize = 8 << 10;
const TIME_LIMIT: Duration = Duration::from_millis(2);

/// Sorted byte ranges.
pub type Marks = Vec<Range<usize>>;

fn in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

fn tokens(text: &[u8]) -> Vec<&[u8]> {
    let together =
        |a: &u8, b: &u8| in_word(*a) && in_word(*b) || matches!((a, b), (b' ', b' ') | (b'\r', b'\n'));
    text.chunk_by(together).collect()
}

/// The lengths of the common start and end. Blocks are compared first, which is many times quicker.
fn common_ends(old: &[u8], new: &[u8]) -> (usize, usize) {
    const BLOCK: usize = 256;
    fn equal<T: PartialEq>(a: impl Iterator<Item = T>, b: impl Iterator<Item = T>) -> usize {
        a.zip(b).take_while(|(a, b)| a == b).count()
    }
    let mut start = BLOCK * equal(old.as_chunks::<BLOCK>().0.iter(), new.as_chunks().0.iter());
    start += equal(old[start..].iter(), new[start..].iter());
    start -= old[..start].iter().rev().take(BLOCK).take_while(|byte| in_word(**byte)).count();
    let (old, new) = (&old[start..], &new[start..]);
    let mut end = BLOCK * equal(old.rchunks_exact(BLOCK), new.rchunks_exact(BLOCK));
    end += equal(old[..old.len() - end].iter().rev(), new[..new.len() - end].iter().rev());
    end -= old[old.len() - end..].iter().take(BLOCK).take_while(|byte| in_word(**byte)).count();
    (start, end)
}

/// Whether one line reads as an edit of the other.
pub fn are_alike(old: &[u8], new: &[u8]) -> bool {
    let (old, new) = (old.trim_ascii(), new.trim_ascii());
    let (start, end) = common_ends(old, new);
    2 * (start + end) >= old.len().max(new.len())
}

/// Marks with only a space between them read better as one.
fn mark(marks: &mut Marks, text: &[u8], range: Range<usize>) {
    match marks.last_mut() {
        _ if range.is_empty() => {}
        Some(last) if matches!(&text[last.end..range.start], b"" | b" ") => last.end = range.end,
        _ => marks.push(range),
    }
}

pub fn changed_words(old: &[u8], new: &[u8]) -> [Marks; 2] {
    let (start, end) = common_ends(old, new);
    let texts = [old, new];
    let middles = texts.map(|text| start..text.len() - end);
    let mut marks = [Marks::new(), Marks::new()];
    if middles.iter().any(|middle| middle.len() > LARGEST_COMPARISON) {
        return middles.map(|middle| Marks::from_iter((!middle.is_empty()).then_some(middle)));
    }
    let words = [0, 1].map(|side| tokens(&texts[side][middles[side].clone()]));
    let deadline = Some(Instant::now() + TIME_LIMIT);
    let mut at = [start; 2];
    for operation in capture_diff_slices_deadline(Algorithm::Myers, &words[0], &words[1], deadline) {
        for (side, range) in [operation.old_range(), operation.new_range()].into_iter().enumerate() {
            let length: usize = words[side][range].iter().map(|word| word.len()).sum();
            if operation.tag() != DiffTag::Equal {
                mark(&mut marks[side], texts[side], at[side]..at[side] + length);
            }
            at[side] += length;
        }
    }
    marks
}
