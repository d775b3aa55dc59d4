//! Ranked suggestions for a conflict, and decisions for a whole file.

mod auto;
mod both;
mod changelog;
mod context;
mod doubts;
mod sides;
mod sorted;
mod tokens;
mod version;

use bytes::Bytes;

pub use self::auto::auto_decide;
use self::context::Context;
use super::render::decided_text;
use super::words;
use crate::model::{Caution, Conflict, Decision, Document, FilePath, Suggestion, Text};

/// Rules look only at conflicts up to this size, so that none of them can delay a frame.
const MAX_RULE_BYTES: usize = 32 << 10;

/// A text merged in parts is named after the last of these that it needed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rule {
    AdjacentLines,
    Contains,
    Spacing,
    Words,
    Sorted,
    Changelog,
    Version,
}

/// What a rule proposes.
struct Candidate {
    rule: Rule,
    sure: bool,
    text: Vec<u8>,
}

impl Candidate {
    /// Whole lines, each as a side wrote it.
    fn lines(text: Vec<u8>) -> Self {
        Self { rule: Rule::AdjacentLines, sure: true, text }
    }

    /// Fails if a file's last line, which has no ending, would run into another.
    fn append(&mut self, next: Self) -> Option<()> {
        let joins = self.text.is_empty() || self.text.ends_with(b"\n") || next.text.is_empty();
        self.rule = self.rule.max(next.rule);
        self.sure &= next.sure;
        self.text.extend(next.text);
        joins.then_some(())
    }

    fn into_suggestion(self, context: &Context) -> Suggestion {
        let (rule, reason) = match self.rule {
            Rule::AdjacentLines => ("adjacent_lines", "both edits, line by line"),
            Rule::Contains if self.text == context.sides.ours => {
                ("contains", "{ours}, which includes the other change")
            }
            Rule::Contains if self.text == context.sides.theirs => {
                ("contains", "{theirs}, which includes the other change")
            }
            Rule::Contains => ("contains", "both edits, with shared lines once"),
            Rule::Spacing => ("spacing", "the edit, in the new layout"),
            Rule::Words => ("words", "both edits, word by word"),
            Rule::Sorted => ("sorted", "both, in the list's order"),
            Rule::Changelog => ("changelog", "every entry, under its heading"),
            Rule::Version => ("version", "the higher version"),
        };
        let sure = self.sure
            && match context.conflict.caution {
                None => true,
                Some(Caution::Structure) => {
                    matches!(self.rule, Rule::Contains | Rule::Sorted | Rule::Version)
                }
                Some(Caution::DisputedBase) => false,
            };
        Suggestion {
            rule,
            reason: reason.into(),
            sure,
            decision: Decision::Text { text: Text(self.text.into()) },
        }
    }
}

/// Ranked, best first, with no two alike. Sure suggestions lead, and both sides are always there.
pub fn suggest(path: &FilePath, document: &Document, conflict: usize) -> Vec<Suggestion> {
    let mut list = suggest_alone(path, document, conflict);
    let is_sure = |other| suggest_alone(path, document, other).first().is_some_and(|first| first.sure);
    if let Some(first) = list.first_mut().filter(|first| first.sure && first.rule == "version") {
        first.sure = version::companions(document, conflict).all(is_sure);
    }
    list
}

fn suggest_alone(path: &FilePath, document: &Document, conflict: usize) -> Vec<Suggestion> {
    let Some(context) = Context::new(path, document, conflict) else { return Vec::new() };
    let sides = context.sides;
    let examine =
        context.is_text() && sides.base.len() + sides.ours.len() + sides.theirs.len() <= MAX_RULE_BYTES;
    let mut combined = Vec::from_iter(context.conflict.proposal.clone());
    let mut favourite = None;
    if examine {
        combined.extend(both::candidates(&context).into_iter().map(|it| it.into_suggestion(&context)));
        favourite = sides::favourite(&context);
    }
    combined.sort_by_key(|suggestion| !suggestion.sure);
    // People prefer the likelier side to an unsure mixture of words or list items, but not of lines.
    let (weak, mut list): (Vec<_>, _) = combined.into_iter().partition(|suggestion| match suggestion.rule {
        "words" => !suggestion.sure && favourite.is_some(),
        "all_items" => words::removes_any(sides),
        _ => false,
    });
    let mut plain = sides::plain(&context, favourite.as_ref()).into_iter();
    list.extend(plain.next().into_iter().chain(weak).chain(plain));
    list.retain(|suggestion| context.conflict.allows(suggestion.decision.take()));
    if examine {
        simplify(&mut list, context.conflict, |decision| decided_text(document, conflict, decision));
    }
    list
}

/// Names text that equals a side by that side, and drops suggestions that repeat an earlier one.
fn simplify(list: &mut Vec<Suggestion>, conflict: &Conflict, text: impl Fn(&Decision) -> Bytes) {
    // `None` is an absent side, which differs from an empty one.
    let outcome = |decision: &Decision| match decision {
        Decision::Ours => conflict.ours.clone(),
        Decision::Theirs => conflict.theirs.clone(),
        _ => Some(text(decision)),
    };
    let plain = [Decision::Ours, Decision::Theirs, Decision::Both, Decision::BothReversed];
    let plain: Vec<_> =
        plain.into_iter().filter(|it| conflict.allows(it.take())).map(|it| (outcome(&it), it)).collect();
    let mut seen = Vec::new();
    list.retain_mut(|suggestion| {
        let text = outcome(&suggestion.decision);
        if let Some((_, decision)) = plain.iter().find(|(plain, _)| *plain == text) {
            suggestion.decision = decision.clone();
        }
        let new = !seen.contains(&text);
        seen.push(text);
        new
    });
}
