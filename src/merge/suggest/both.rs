//! Rules that keep the changes of both sides, and the checks that make one sure.

use super::context::Context;
use super::{Candidate, Rule, changelog, doubts, sorted, tokens, version};
use crate::merge::regions::{Touching, regions};
use crate::merge::three::Three;
use crate::merge::{diff, lines, words};

/// Changes longer than this that touch each other are seldom independent.
const INDEPENDENT_LINES: usize = 20;
/// Edits to neighbouring words are combined only in text short enough to check at a glance.
const SHORT_BYTES: usize = 1000;

pub type Lines<'a> = Three<&'a [&'a [u8]]>;

pub fn candidates(context: &Context) -> Vec<Candidate> {
    let sides = context.sides;
    if context.is_value() && (context.conflict.ours.is_none() || context.conflict.theirs.is_none()) {
        return Vec::new();
    }
    let lines = sides.map(lines::split);
    let lines = lines.as_ref().map(Vec::as_slice);
    let by_word = || {
        let merge = |touching| tokens::merge(sides, context.before, touching, context);
        merge(Touching::Joined)
            .or_else(|| (sides.base.len() <= SHORT_BYTES).then(|| merge(Touching::Apart))?)
    };
    let mut found = Vec::new();
    if context.is_value() {
        found.extend(by_word());
        // A value is one thing: two edits to a command or an address may each be right only alone.
        found.iter_mut().for_each(|candidate| candidate.sure &= candidate.rule == Rule::Version);
    } else {
        found.extend(sorted::merge(lines, context).into_iter().chain(by_region(lines, context)));
        if !found.iter().any(|candidate| candidate.sure) {
            found.extend(by_word());
        }
    }
    for candidate in &mut found {
        let whole = candidate.rule == Rule::Version || words::keeps_changes(sides, &candidate.text);
        let is_side = candidate.text == sides.ours || candidate.text == sides.theirs;
        candidate.sure = candidate.sure
            && whole
            && !doubts::outlives_deletion(&candidate.text, context)
            && !doubts::comments_out_an_addition(sides, &candidate.text)
            && (is_side || !doubts::clashes(candidate, context));
        if is_side && candidate.sure && matches!(candidate.rule, Rule::AdjacentLines | Rule::Words) {
            candidate.rule = Rule::Contains;
        }
    }
    found
}

/// Cuts the conflict where the sides' changes only touch, and merges each part by its own rule.
fn by_region(lines: Lines, context: &Context) -> Option<Candidate> {
    let regions = regions(lines, Touching::Apart).into_iter();
    let parts: Vec<Lines> =
        regions.map(|region| lines.zip(region).map(|(lines, range)| &lines[range])).collect();
    let sure = parts.windows(2).all(|pair| doubts::are_independent(pair[0], pair[1]));
    let mut merged = Candidate { rule: Rule::AdjacentLines, sure, text: Vec::new() };
    for part in parts {
        let next = match part.pick() {
            Some(lines) => Candidate::lines(lines.concat()),
            None => overlapping(part, context)?,
        };
        merged.append(next)?;
    }
    let is_side = merged.text == context.sides.ours || merged.text == context.sides.theirs;
    let long = lines.base.len().max(lines.ours.len()).max(lines.theirs.len()) > INDEPENDENT_LINES;
    merged.sure &= !long || is_side || merged.rule > Rule::Words;
    Some(merged)
}

/// Lines that both sides changed.
fn overlapping(lines: Lines, context: &Context) -> Option<Candidate> {
    let by_word = |lines: Lines| {
        let texts = lines.map(<[&[u8]]>::concat);
        let texts = texts.as_ref().map(Vec::as_slice);
        version::higher_pin(texts).or_else(|| tokens::merge(texts, b"", Touching::Joined, context))
    };
    let line_by_line = || {
        let length = lines.base.len();
        (length > 1 && lines.ours.len() == length && lines.theirs.len() == length).then_some(())?;
        let mut merged = Candidate::lines(Vec::new());
        for line in (0..length).map(|at| lines.map(|lines| &lines[at..=at])) {
            // Lines are paired by place alone, so each must still resemble its base.
            merged.sure &= line.ours == line.theirs
                || [line.ours, line.theirs].iter().all(|side| doubts::is_edit(line.base[0], side[0]));
            merged
                .append(line.pick().map(|line| Candidate::lines(line.concat())).or_else(|| by_word(line))?)?;
        }
        Some(merged)
    };
    let rules: [&dyn Fn() -> Option<Candidate>; 5] = [
        &|| deletions(lines),
        &|| larger(lines),
        &|| changelog::merge(lines, context),
        &line_by_line,
        &|| by_word(lines),
    ];
    let mut unsure = None;
    for candidate in rules.into_iter().filter_map(|rule| rule()) {
        if candidate.sure {
            return Some(candidate);
        }
        unsure.get_or_insert(candidate);
    }
    unsure
}

/// Whether `part` is `whole` with some lines left out.
fn is_within(part: &[&[u8]], whole: &[&[u8]]) -> bool {
    let mut rest = whole.iter();
    part.iter().all(|line| rest.any(|other| other == line))
}

/// Both sides only deleted lines: what stays is what both kept.
fn deletions(lines: Lines) -> Option<Candidate> {
    (is_within(lines.ours, lines.base) && is_within(lines.theirs, lines.base)).then_some(())?;
    let kept = |side: &[&[u8]]| diff::origins(&diff::hunks(side, lines.base), lines.base.len());
    let in_both = kept(lines.ours).into_iter().zip(kept(lines.theirs)).map(|(ours, theirs)| ours.and(theirs));
    let text = lines
        .base
        .iter()
        .zip(in_both)
        .filter_map(|(&line, kept)| kept.and(Some(line)))
        .flatten()
        .copied()
        .collect();
    Some(Candidate::lines(text))
}

/// One side wrote every line that the other did, and more.
fn larger(lines: Lines) -> Option<Candidate> {
    let (small, large) = if lines.ours.len() < lines.theirs.len() {
        (lines.ours, lines.theirs)
    } else {
        (lines.theirs, lines.ours)
    };
    (!small.is_empty() && is_within(small, large)).then_some(())?;
    // The extra lines may be old ones, perhaps edited, that the smaller side meant to delete.
    let extra: Vec<_> =
        diff::hunks(small, large).into_iter().flat_map(|hunk| &large[hunk.new]).copied().collect();
    let accounted_for = lines.base.iter().zip(small).all(|(old, new)| doubts::is_edit(old, new));
    let only_new = extra.iter().all(|line| line.trim_ascii().is_empty())
        || small.len() >= lines.base.len() && (accounted_for || !doubts::any_alike(lines.base, &extra));
    let unbroken = large.windows(small.len()).any(|window| window == small);
    let sure = only_new && (unbroken || small.iter().filter(|line| words::has_word(line)).count() > 1);
    Some(Candidate { rule: Rule::Contains, sure, text: large.concat() })
}
