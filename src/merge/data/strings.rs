//! Merges a JSON string of several lines, such as a prompt, by line.

use std::sync::Arc;

use bytes::Bytes;

use crate::merge::regions::Touching;
use crate::merge::render::escape;
use crate::merge::three::Three;
use crate::merge::{lines, words};
use crate::model::Spellings;

/// Each stretch of the unescaped texts. One whose three versions give no `pick` is a conflict.
pub fn stretches(texts: Three<&str>) -> Vec<Three<Bytes>> {
    let compare = |ending: &str| {
        let texts = texts.map(|text| Bytes::from([text, ending].concat()));
        let joined = lines::stretches(texts.as_ref(), Touching::Joined);
        joined.into_iter().flat_map(separate).collect::<Vec<_>>()
    };
    // Strings seldom end with a line feed, so adding a line would also count as changing the last.
    let mut stretches = compare("\n");
    match stretches.last_mut() {
        Some(last) if !last.ours.is_empty() && !last.theirs.is_empty() => {
            *last = last.as_ref().map(|text| text.slice(..text.len().saturating_sub(1)));
            stretches
        }
        _ => compare(""),
    }
}

/// Cuts a conflict between edits to neighbouring lines, if that settles it and repeats nothing.
fn separate(stretch: Three<Bytes>) -> Vec<Three<Bytes>> {
    if stretch.as_ref().pick().is_some() {
        return vec![stretch];
    }
    let parts = lines::stretches(stretch.as_ref(), Touching::Apart);
    let picks: Option<Vec<&[u8]>> =
        parts.iter().map(|part| part.as_ref().pick().map(|text| &text[..])).collect();
    match picks {
        Some(picks) if words::repeats_a_line(stretch.as_ref().map(|text| &text[..]), &picks.concat()) => {
            vec![stretch]
        }
        _ => parts,
    }
}

/// How the sides wrote the lines that they escaped in their own way, such as `\u00e9` for `é`.
pub fn spellings(written: Three<&[u8]>, texts: Three<&str>) -> Spellings {
    let usual = Spellings::default();
    let sides = written.zip(texts);
    let mut spellings = std::collections::BTreeMap::new();
    for (written, text) in [sides.base, sides.theirs, sides.ours] {
        let mut rest = written.get(1..written.len().saturating_sub(1)).unwrap_or_default();
        for line in lines::split(text.as_bytes()) {
            let (spelling, after) = rest.split_at(first_line_length(rest));
            rest = after;
            if spelling.contains(&b'\\') && spelling != escape(line, &usual) {
                spellings.insert(Bytes::copy_from_slice(line), Bytes::copy_from_slice(spelling));
            } else {
                spellings.remove(line);
            }
        }
    }
    Arc::new(spellings)
}

/// Up to and including the first escaped line feed.
fn first_line_length(escaped: &[u8]) -> usize {
    let mut at = 0;
    while let Some(found) = escaped.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        match &escaped[at + 1..] {
            [b'n', ..] => return at + 2,
            [b'u', b'0', b'0', b'0', b'a' | b'A', ..] => return at + 6,
            _ => at += 2,
        }
    }
    escaped.len()
}
