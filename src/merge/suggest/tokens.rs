//! The merge of words. A number or a name is never split, and the white space between words is
//! merged on its own, so an edit survives the other side's re-wrapping or re-indenting.

use std::ops::Range;

use bstr::ByteSlice;
use foldhash::HashMap;

use super::context::{Context, Kind};
use super::{Candidate, Rule, doubts, version};
use crate::merge::diff::{self, origins};
use crate::merge::endings::last_ending;
use crate::merge::regions::{Region, Touching, regions};
use crate::merge::three::Three;
use crate::merge::words::{has_word, is_word_byte};

/// More words than this in the three versions together are not compared.
const MAX_WORDS: usize = 4000;
/// How many bytes before a number are read to tell whether it is a version.
const VERSION_CONTEXT: usize = 120;

/// Some words, or their gaps, in each version.
type Run<'a> = Three<&'a [&'a [u8]]>;

/// Words and the white space before each. The last word is empty, to carry the final white space.
struct Tokens<'a> {
    words: Vec<&'a [u8]>,
    gaps: Vec<&'a [u8]>,
}

impl<'a> Tokens<'a> {
    fn new(text: &'a [u8]) -> Self {
        let mut tokens = Self { words: Vec::new(), gaps: Vec::new() };
        let mut rest = text;
        loop {
            let (gap, after) = rest.split_at(rest.len() - rest.trim_ascii_start().len());
            let (word, after) = after.split_at(word_length(after));
            tokens.gaps.push(gap);
            tokens.words.push(word);
            rest = after;
            if word.is_empty() {
                return tokens;
            }
        }
    }
}

fn word_length(text: &[u8]) -> usize {
    let is_operator = |byte: &u8| b"=<>!&|+-*/%^:".contains(byte);
    match text {
        [] => 0,
        [first, ..] if is_word_byte(*first) => version::length(text).unwrap_or(0).max({
            let joins = |at: usize| {
                b"-'".contains(&text[at]) && text.get(at + 1).is_some_and(u8::is_ascii_alphanumeric)
            };
            (0..text.len()).take_while(|&at| is_word_byte(text[at]) || joins(at)).count()
        }),
        [first, ..] if is_operator(first) => text.iter().take_while(|byte| is_operator(byte)).count(),
        _ => 1,
    }
}

/// `None` if the sides changed the same words in different ways. `before` is the text that precedes.
pub fn merge(sides: Three<&[u8]>, before: &[u8], touching: Touching, context: &Context) -> Option<Candidate> {
    // With a line break in front, the first line's indentation is a gap like any other.
    let texts = sides.map(|text| [last_ending(text).unwrap_or(b"\n"), text].concat());
    let tokens = texts.as_ref().map(|text| Tokens::new(text));
    let words = tokens.as_ref().map(|tokens| tokens.words.as_slice());
    (words.base.len() + words.ours.len() + words.theirs.len() <= MAX_WORDS).then_some(())?;
    let regions = regions(words, touching);
    let may_merge = |region: &Region| {
        let here = words.zip(region.clone()).map(|(words, at)| &words[at]);
        here.pick().is_some() || here.ours.len() == here.theirs.len()
    };
    regions.iter().all(may_merge).then_some(())?;
    let meetings = meetings(words, &regions);
    if meetings.iter().any(|pair| splits_a_name(&tokens.base, pair)) {
        return None;
    }
    let crowded = meetings.iter().any(|pair| is_one_phrase(&tokens.base, pair));
    let only_spacing = words.base == words.ours || words.base == words.theirs;
    let rule = if only_spacing { Rule::Spacing } else { Rule::Words };
    let mut merger = Merger {
        out: Candidate { rule, sure: touching == Touching::Joined, text: Vec::new() },
        layouts: [&tokens.ours, &tokens.theirs].map(|side| Layout::new(&tokens.base, side)),
        quoted: sides.base.find_byteset("\"'`").is_some(),
        line: LineChanges::default(),
        before,
        context,
    };
    for region in regions {
        let here = tokens.as_ref().zip(region);
        merger.add(
            here.clone().map(|(tokens, at)| &tokens.words[at]),
            here.map(|(tokens, at)| &tokens.gaps[at]),
        )?;
    }
    let mut merged = merger.out;
    merged.sure &= !crowded;
    merged.sure &= only_spacing || are_edits(sides) || merged.rule == Rule::Version && words.base.len() < 6;
    let text = merged.text.trim_prefix(b"\r");
    merged.text = text.strip_prefix(b"\n")?.to_vec();
    Some(merged)
}

/// In text that was rewritten, the words that still match do so by chance.
fn are_edits(sides: Three<&[u8]>) -> bool {
    let one_line = [sides.base, sides.ours, sides.theirs].iter().all(|text| text.lines().count() == 1);
    [sides.ours, sides.theirs].iter().all(|side| match one_line {
        true => doubts::is_edit(sides.base, side),
        false => doubts::likeness(sides.base, side) >= 0.8,
    })
}

/// The words of the base that one side changed, and those that the other side changed next.
type Meeting = [Range<usize>; 2];

fn meetings(words: Run, regions: &[Region]) -> Vec<Meeting> {
    let changes = regions.iter().filter_map(|region| {
        let here = words.zip(region.clone()).map(|(words, at)| &words[at]);
        let by = [here.ours != here.base, here.theirs != here.base];
        (by[0] != by[1]).then_some((by, &region.base))
    });
    let changes: Vec<_> = changes.collect();
    let pairs = changes.windows(2).filter(|pair| pair[0].0 != pair[1].0);
    pairs.map(|pair| [pair[0].1.clone(), pair[1].1.clone()]).collect()
}

/// Edits with one word between them, as in `i <= n + 1`, may be two fixes for one fault.
fn is_one_phrase(base: &Tokens, [first, second]: &Meeting) -> bool {
    matches!(base.words[first.end..second.start], [word] if has_word(word))
}

/// Whether each side changed another part of one run such as `api.example.com`, `1,000` or `10:30`.
fn splits_a_name(Tokens { words, gaps }: &Tokens, [first, second]: &Meeting) -> bool {
    let is_number =
        |at: Option<usize>| at.and_then(|at| words.get(at)?.first()).is_some_and(u8::is_ascii_digit);
    let joins = |at: usize| match words[at] {
        b"," => is_number(at.checked_sub(1)) && is_number(Some(at + 1)),
        [first, ..] => is_word_byte(*first) || b"./:@-".contains(first),
        [] => false,
    };
    !first.is_empty()
        && !second.is_empty()
        && (first.end - 1..second.start).all(|at| joins(at) && joins(at + 1) && gaps[at + 1].is_empty())
}

struct Merger<'a> {
    out: Candidate,
    /// Of ours, and of theirs.
    layouts: [Layout<'a>; 2],
    /// The text has a string literal, where spaces count in any language.
    quoted: bool,
    /// What the line being written has needed so far.
    line: LineChanges,
    before: &'a [u8],
    context: &'a Context<'a>,
}

#[derive(Default)]
struct LineChanges {
    higher_version: bool,
    one_sided: bool,
}

impl Merger<'_> {
    fn add(&mut self, words: Run, gaps: Run) -> Option<()> {
        let picked = words.pick();
        let take_ours = match picked {
            Some(picked) => picked == words.ours,
            None => self.higher_is_ours(words)?,
        };
        let (taken, own, other, layout) = match take_ours {
            true => (words.ours, gaps.ours, gaps.theirs, &self.layouts[1]),
            false => (words.theirs, gaps.theirs, gaps.ours, &self.layouts[0]),
        };
        let (prose, exact) = (self.context.is_prose(), self.context.kind == Kind::Exact);
        let aligned = gaps.base.len() == own.len() && other.len() == own.len();
        let breaks = |gap: &&[u8]| gap.contains(&b'\n');
        // Indentation nests a list in prose, and is content in a string of several lines.
        let indentation_counts = exact || prose || self.context.sides.base.contains(&b'`');
        let misplaced = indentation_counts && layout.reindents && own.iter().any(breaks);
        self.out.sure &= words.ours == words.theirs || aligned || !misplaced;
        if words.ours != words.theirs && !prose {
            let matters = |(new, old)| new != old && (exact || self.quoted && !breaks(new) && !breaks(old));
            let loses_spaces = other.iter().zip(gaps.base).any(matters);
            // A comment ends with its line, and the other side has moved the ends of lines.
            let has_comment =
                taken.iter().any(|word| word.starts_with(b"//") || matches!(*word, b"#" | b"--"));
            self.out.sure &= (aligned || !loses_spaces) && !(layout.rewraps && has_comment);
        }
        let one_sided = picked.is_some() && words.ours != words.theirs;
        self.line.one_sided |= one_sided && taken.is_empty();
        for (at, word) in taken.iter().enumerate() {
            if own[at].contains(&b'\n') {
                self.line = LineChanges::default();
            }
            // With another name or constraint beside it, a version is a version of something else.
            self.line.higher_version |= picked.is_none();
            self.line.one_sided |= one_sided;
            self.out.sure &= !(self.line.higher_version && self.line.one_sided);
            // The first gap of a replacement is the same gap on every side.
            let gap = match aligned || at == 0 && !gaps.base.is_empty() && !other.is_empty() {
                true => gaps.map(|gaps| gaps[at]).pick(),
                false => layout.indents.get(own[at]).copied().or(Some(own[at])),
            };
            let ends_paragraph = |gap: &[u8]| gap.find_iter("\n").count() > 1;
            self.out.sure &= gap.is_some() || prose && !ends_paragraph(own[at]) && !ends_paragraph(other[at]);
            self.out.text.extend(gap.unwrap_or(own[at]).iter().chain(*word));
        }
        Some(())
    }

    /// `None` unless the sides differ in one word, which is a version.
    fn higher_is_ours(&mut self, words: Run) -> Option<bool> {
        let mut pairs =
            words.ours.iter().zip(words.theirs).enumerate().filter(|(_, (ours, theirs))| ours != theirs);
        let (at, (ours, theirs)) = pairs.next().filter(|_| words.ours.len() == words.theirs.len())?;
        if pairs.next().is_some() {
            return None;
        }
        let last_line = |text: &[u8]| {
            let end = &text[text.len().saturating_sub(VERSION_CONTEXT)..];
            end.rsplit_str("\n").next().unwrap_or_default().to_vec()
        };
        let line = [last_line(self.before), last_line(&self.out.text), words.ours[..at].concat()].concat();
        let parse = |word: &[u8]| version::parse(word, &line, self.context);
        let (ours, theirs) = (parse(ours)?, parse(theirs)?);
        // A side that went back to an older version had a reason that the newer one does not meet.
        let base = words.base.iter().find_map(|word| parse(word));
        self.out.sure &= base.is_some_and(|base| base < ours && base < theirs);
        self.out.rule = Rule::Version;
        Some(ours >= theirs)
    }
}

/// What a side did to the white space between the words that it kept.
struct Layout<'a> {
    /// Each line break and indentation of which it always made the same.
    indents: HashMap<&'a [u8], &'a [u8]>,
    reindents: bool,
    rewraps: bool,
}

impl<'a> Layout<'a> {
    fn new(base: &Tokens<'a>, side: &Tokens<'a>) -> Self {
        let mut indents = HashMap::<&[u8], Option<&[u8]>>::default();
        let (mut reindents, mut rewraps) = (false, false);
        let origins = origins(&diff::hunks(&base.words, &side.words), side.words.len());
        for (origin, (&new, word)) in origins.into_iter().zip(side.gaps.iter().zip(&side.words)) {
            let Some(old) = origin.map(|at| base.gaps[at]) else { continue };
            match [old, new].map(|gap| gap.rsplit_once_str("\n").map(|(_, indent)| indent)) {
                [Some(before), Some(after)] => {
                    reindents |= before != after;
                    if !word.is_empty() || old != new {
                        let known = indents.entry(old).or_insert(Some(new));
                        *known = known.filter(|&known| known == new);
                    }
                }
                [before, after] => rewraps |= before != after,
            }
        }
        let indents = indents.into_iter().filter_map(|(old, new)| Some((old, new?))).collect();
        Self { indents, reindents, rewraps }
    }
}
