//! Version numbers: telling them from other numbers, and ordering them.

use std::cmp::Ordering;

use bstr::ByteSlice;
use semver::Prerelease;

use super::context::Context;
use super::{Candidate, Rule};
use crate::merge::lines::offset_in;
use crate::merge::three::Three;
use crate::merge::words::{self, is_word_byte};
use crate::model::Document;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    numbers: [u64; 4],
    /// Empty for a release, which sorts after its pre-releases.
    stage: Prerelease,
}

/// The length of the version-like text that `text` starts with: `1.2`, `v3`, `2.0.0-rc.1`, `1.1.dev0`.
pub fn length(text: &[u8]) -> Option<usize> {
    starts_like_one(text).then_some(())?;
    let joins =
        |at: usize| b".-+".contains(&text[at]) && text.get(at + 1).is_some_and(u8::is_ascii_alphanumeric);
    Some(
        (0..text.len())
            .take_while(|&at| text[at].is_ascii_alphanumeric() || text[at] == b'_' || joins(at))
            .count(),
    )
}

/// Reads `token` as a version if it really is one. `line` is what precedes it on its line.
pub fn parse(token: &[u8], line: &[u8], context: &Context) -> Option<Version> {
    let (parts, version) = read(token)?;
    let mut steps = context.conflict.field.as_deref().unwrap_or_default().rsplit('/').map(str::as_bytes);
    let (key, parent) = (steps.next().unwrap_or_default(), steps.next().unwrap_or_default());
    // Only the last few words say what a number is.
    let nearby = &line[words::split(line).rev().nth(2).map_or(0, |word| offset_in(line, word))..];
    let named = token.starts_with(b"v")
        || [nearby, key, &context.name].iter().any(|text| mentions(text, &["version", "msrv"]))
        || [key, parent, &context.name]
            .iter()
            .any(|text| mentions(text, &["dependencies", "requirements", "engines"]));
    let pinned = !context.is_prose() && is_pin(line, &context.name);
    let real = match parts.len() {
        // A lone number may count a schema's migrations, and two such bumps need a third number.
        1 => token.starts_with(b"v") && pinned,
        2 => named || pinned,
        3 => named || pinned || !is_date_or_amount(token, &parts) && !is_other_numbering(nearby, context),
        // Addresses have four parts too.
        4 => token.starts_with(b"v") || mentions(nearby, &["version"]),
        _ => false,
    };
    // To rule out a higher version does not rule out the lower.
    (real && !line.trim_ascii_end().ends_with(b"!=")).then_some(version)
}

/// Whether one of `names` starts a word, also inside `snake_case` or `camelCase`.
fn mentions(text: &[u8], names: &[&str]) -> bool {
    let lower = text.to_ascii_lowercase();
    let starts_word = |at: usize| {
        at == 0
            || !text[at - 1].is_ascii_alphabetic()
            || text[at - 1].is_ascii_lowercase() && text[at].is_ascii_uppercase()
    };
    names.iter().any(|name| lower.find_iter(name).any(starts_word))
}

/// Whether a line ends as a package constraint begins: `"^`, `name@`, or in a manifest `"name>=`.
fn is_pin(line: &[u8], file: &[u8]) -> bool {
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
    let start = line.trim_end_with(|sign| "^~>= ".contains(sign));
    let quoted = matches!(start.iter().rfind(|byte| !in_name(byte)), Some(b'"' | b'\''));
    let compares = line[start.len()..].find_byteset(">=").is_some();
    let is_manifest =
        mentions(file, &["setup", "pyproject", "package", "cargo", "composer", "gem", "pipfile"]);
    line.ends_with(b"@") && line.iter().nth_back(1).is_some_and(in_name)
        || quoted && start.len() < line.trim_ascii_end().len() && (is_manifest || !compares)
}

fn is_date_or_amount(token: &[u8], parts: &[u64]) -> bool {
    matches!(parts, [10..=31, 1..=31, 10..=99] | [_, 100..=999, 100..=999])
        || parts.iter().any(|&part| part >= 1900)
        || token.split_str(".").any(|part| matches!(part, [b'0', b'0'..=b'9', ..]))
}

fn is_other_numbering(before: &[u8], context: &Context) -> bool {
    context.is_prose() && !words::has_word(before)
        || before.contains_str("§")
        || mentions(before, &["section", "chapter", "clause", "figure", "table", "step", "date"])
}

/// The numbers as written, and the version that they would be.
fn read(token: &[u8]) -> Option<(Vec<u64>, Version)> {
    let text = str::from_utf8(token).ok()?;
    let bare = text.trim_prefix('v');
    let (numbers, stage) =
        bare.split_at(bare.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(bare.len()));
    let parts: Vec<u64> =
        numbers.trim_end_matches('.').split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let mut numbers = [0; 4];
    numbers.iter_mut().zip(&parts).for_each(|(number, part)| *number = *part);
    Some((parts, Version { numbers, stage: stage_of(stage)? }))
}

/// What looks like a version in `text`, in order.
pub fn all(text: &[u8]) -> impl Iterator<Item = Version> {
    let runs = text.split(|&byte| !is_word_byte(byte) && !b".-+".contains(&byte));
    let tokens = runs.filter_map(|run| {
        let start =
            (0..run.len()).find(|&at| (at == 0 || run[at - 1] == b'-') && starts_like_one(&run[at..]))?;
        Some(&run[start..start + length(&run[start..])?])
    });
    tokens.filter_map(read).filter(|(parts, _)| parts.len() > 1).map(|(_, version)| version)
}

/// Both sides moved a pin such as `checkout@<hash> # v4.1.6`. The hash goes with its version.
pub fn higher_pin(sides: Three<&[u8]>) -> Option<Candidate> {
    let in_token = |byte: &u8| is_word_byte(*byte) || *byte == b'.';
    let [ours, theirs] = [sides.ours, sides.theirs]
        .map(|side| Vec::from_iter(side.chunk_by(|a, b| in_token(a) == in_token(b))));
    (ours.len() == theirs.len()).then_some(())?;
    let is_hash = |token: &[u8]| token.len() >= 32 && token.iter().all(u8::is_ascii_hexdigit);
    let differences: Vec<_> = ours.into_iter().zip(theirs).filter(|(ours, theirs)| ours != theirs).collect();
    let [hashes, versions] = differences[..] else { return None };
    (is_hash(hashes.0) && is_hash(hashes.1) && sides.ours.lines().count() == 1).then_some(())?;
    let (ours, theirs) = (read(versions.0)?.1, read(versions.1)?.1);
    let sure = sides.base.lines().count() == 1
        && all(sides.base).last().is_some_and(|base| base < ours && base < theirs);
    Some(Candidate {
        rule: Rule::Version,
        sure,
        text: if ours > theirs { sides.ours } else { sides.theirs }.to_vec(),
    })
}

fn starts_like_one(text: &[u8]) -> bool {
    matches!(text, [b'0'..=b'9', ..] | [b'v', b'0'..=b'9', ..])
}

/// Compares two texts by the first of their versions that differ.
pub fn newer(a: &[u8], b: &[u8]) -> Ordering {
    all(a).zip(all(b)).map(|(a, b)| a.cmp(&b)).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// Only known stages are ordered: `1.2-alpine` and `1.2-slim` are different things.
fn stage_of(suffix: &str) -> Option<Prerelease> {
    if suffix.is_empty() {
        return Some(Prerelease::EMPTY);
    }
    let suffix = suffix.trim_start_matches('-').to_ascii_lowercase();
    let (name, number) =
        suffix.split_at(suffix.find(|it: char| !it.is_ascii_alphabetic()).unwrap_or(suffix.len()));
    let rank = match name {
        "dev" | "snapshot" => 0,
        "a" | "alpha" => 1,
        "b" | "beta" => 2,
        "pre" | "rc" => 3,
        _ => return None,
    };
    let number: u64 =
        if number.is_empty() { 0 } else { number.trim_start_matches(['.', '-']).parse().ok()? };
    Prerelease::new(&format!("{rank}.{number}")).ok()
}

/// The nearby conflicts in the object whose version this field is. Its address or checksum may be
/// among them, and must come from the same side.
pub fn companions(document: &Document, conflict: usize) -> impl Iterator<Item = usize> {
    const NEARBY: usize = 4;
    let field = |index: usize| document.conflicts.get(index)?.field.as_deref()?.rsplit_once('/');
    let names_version = |name: &str| ["version", "tag", "rev", "ref"].contains(&&*name.to_ascii_lowercase());
    let object = field(conflict).filter(|(_, name)| names_version(name)).map(|(object, _)| object);
    // The whole file is too wide an object, so there only its own fields count.
    let inside = move |parent: &str, object: &str| {
        parent
            .strip_prefix(object)
            .is_some_and(|rest| rest.is_empty() || !object.is_empty() && rest.starts_with('/'))
    };
    (conflict.saturating_sub(NEARBY)..=conflict + NEARBY).filter(move |other| {
        *other != conflict
            && field(*other).zip(object).is_some_and(|((parent, _), object)| inside(parent, object))
    })
}
