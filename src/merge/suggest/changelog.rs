//! Changelogs: each heading once, with every entry that either side put under it, and releases in order.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use bstr::ByteSlice;
use foldhash::HashSet;

use super::both::Lines;
use super::context::{Context, Kind};
use super::version::{self, Version};
use super::{Candidate, Rule, doubts};
use crate::merge::{endings, words};

type Text<'a> = &'a [&'a [u8]];

/// Newer is greater.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Release {
    Numbered(Version),
    Unreleased,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Releases,
    /// Other headings, such as "Fixed".
    Groups,
}

pub fn merge(lines: Lines, context: &Context) -> Option<Candidate> {
    let releases = |side: Text| split(side, Level::Releases).len() > 1;
    let is_log = context.kind == Kind::Changelog
        || context.is_prose() && releases(lines.ours) && releases(lines.theirs);
    let ended =
        [lines.ours, lines.theirs].iter().all(|side| side.last().is_some_and(|last| last.ends_with(b"\n")));
    (is_log && ended && lines.base.is_empty()).then_some(())?;
    let mut merged = Candidate { rule: Rule::Changelog, sure: true, text: Vec::new() };
    sections(lines.ours, lines.theirs, Level::Releases, &mut merged);
    Some(merged)
}

/// The number of lines of the heading that `text` starts with: one, or two if it is underlined.
fn heading_length(text: Text) -> Option<usize> {
    let is_rule = |line: &[u8]| line.len() > 2 && line.iter().all(|byte| b"=-~^".contains(byte));
    match text {
        [first, ..]
            if first.starts_with(b"#") && first.trim_start_with(|sign| sign == '#').starts_with(b" ") =>
        {
            Some(1)
        }
        [first, second, ..] if words::has_word(first) && is_rule(second.trim_ascii_end()) => Some(2),
        _ => None,
    }
}

fn release(heading: &[u8]) -> Option<Release> {
    let unreleased =
        || heading.to_ascii_lowercase().contains_str("unreleased").then_some(Release::Unreleased);
    version::all(heading).next().map(Release::Numbered).or_else(unreleased)
}

/// What comes before the first heading of this level, then each heading with what follows it.
fn split(text: Text<'_>, level: Level) -> Vec<Text<'_>> {
    let is_heading = |&at: &usize| {
        heading_length(&text[at..]).is_some() && (level == Level::Groups || release(text[at]).is_some())
    };
    let cuts: Vec<_> =
        [0].into_iter().chain((0..text.len()).filter(is_heading)).chain([text.len()]).collect();
    cuts.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
}

fn sections<'a>(ours: Text<'a>, theirs: Text<'a>, level: Level, out: &mut Candidate) {
    let body = |ours, theirs, out: &mut Candidate| match level {
        Level::Releases => sections(ours, theirs, Level::Groups, out),
        Level::Groups => entries(ours, theirs, out),
    };
    let (mut ours, mut theirs) = (split(ours, level), split(theirs, level));
    body(ours.remove(0), theirs.remove(0), out);

    let title = |section: Text<'a>| match level {
        Level::Releases => (release(section[0]), &[][..]),
        Level::Groups => (None, section[0]),
    };
    let mut places =
        BTreeMap::from_iter(theirs.iter().enumerate().rev().map(|(at, section)| (title(section), at)));
    let mut partner =
        |section| places.remove(&title(section)).map_or(&[][..], |at| std::mem::take(&mut theirs[at]));
    let mut pairs: Vec<(Text, Text)> = ours.iter().map(|&section| (section, partner(section))).collect();
    theirs.retain(|section| !section.is_empty());
    let newest_first = |sections: &[Text]| sections.is_sorted_by_key(|section| Reverse(release(section[0])));
    pairs.extend(theirs.iter().map(|&section| (section, &[][..])));
    if level == Level::Releases {
        out.sure &= newest_first(&ours) && newest_first(&theirs);
        pairs.sort_by_cached_key(|(section, _)| Reverse(release(section[0])));
    }
    for (ours, theirs) in pairs {
        let [(heading, ours), (other_heading, theirs)] =
            [ours, theirs].map(|it| it.split_at(heading_length(it).unwrap_or(0)));
        out.sure &= other_heading.is_empty() || other_heading == heading;
        out.text.extend(heading.concat());
        body(ours, theirs, out);
    }
}

/// Ours, with the entries of theirs that it lacks after its own last entry.
fn entries(ours: Text, theirs: Text, out: &mut Candidate) {
    let is_blank = |line: &[u8]| line.trim_ascii().is_empty();
    if theirs.iter().all(|line| is_blank(line)) && !ours.is_empty() || ours == theirs {
        return out.text.extend(ours.concat());
    }
    if ours.iter().all(|line| is_blank(line)) {
        return out.text.extend(theirs.concat());
    }
    let is_bullet = |line: &[u8]| matches!(line.trim_ascii_start(), [b'-' | b'*' | b'+', b' ', ..]);
    let depth = |line: &[u8]| doubts::indentation(line).len();
    let outer =
        ours.iter().chain(theirs).filter(|line| is_bullet(line)).map(|line| depth(line)).min().unwrap_or(0);
    // An entry goes on over its deeper lines, and a paragraph until a blank line.
    let continues = |above: &&[u8], line: &&[u8]| {
        !(is_blank(above) || is_blank(line) || is_bullet(line) && depth(line) == outer)
    };
    let known: HashSet<_> = ours.chunk_by(continues).collect();
    let new: Vec<_> =
        theirs.chunk_by(continues).filter(|entry| !is_blank(entry[0]) && !known.contains(entry)).collect();
    // An entry that starts like one of ours is another version of it.
    let starts: HashSet<_> = known.iter().map(|entry| entry[0]).collect();
    out.sure &=
        new.iter().all(|entry| is_bullet(entry[0]) && depth(entry[0]) == outer && !starts.contains(entry[0]));
    let first_lines = Vec::from_iter(new.iter().map(|entry| entry[0]));
    let own = Vec::from_iter(starts.into_iter().filter(|line| !theirs.contains(line)));
    out.sure &= !doubts::any_alike(&own, &first_lines);

    let end = ours.iter().rposition(|line| !is_blank(line)).map_or(0, |last| last + 1);
    out.text.extend(ours[..end].concat());
    for entry in new {
        if !is_bullet(entry[0]) {
            out.text.extend(endings::last_ending(entry[0]).unwrap_or_default());
        }
        out.text.extend(entry.concat());
    }
    let blanks = |text: Text| text.iter().rev().take_while(|line| is_blank(line)).count();
    let longer = if blanks(theirs) > blanks(ours) { theirs } else { ours };
    out.text.extend(longer[longer.len() - blanks(longer)..].concat());
}
