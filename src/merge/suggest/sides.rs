//! The plain answers, ordered by what people tend to choose when the changes cannot be combined.

use std::cmp::Ordering;

use super::context::Context;
use super::{doubts, version};
use crate::merge::words;
use crate::model::{ConflictKind, Decision, Suggestion};

/// Insertions more alike than this are two attempts at one thing.
const SAME_INTENT: f64 = 0.65;
/// A change this many times the size of the other has probably superseded it.
const MUCH_LARGER: usize = 2;

/// A side, and why it comes first.
pub struct Favourite {
    ours: bool,
    rule: &'static str,
    why: &'static str,
}

/// The side that people usually take in a conflict of this shape, if there is one.
pub fn favourite(context: &Context) -> Option<Favourite> {
    let sides = context.sides;
    let favour = |ours, rule, why| Some(Favourite { ours, rule, why });
    let [ours_gone, theirs_gone] = [sides.ours, sides.theirs].map(|side| side.trim_ascii().is_empty());
    let inserted = sides.base.trim_ascii().is_empty();
    if ours_gone != theirs_gone {
        return if inserted {
            favour(theirs_gone, "fuller", "says more")
        } else {
            favour(ours_gone, "deletion", "deleted this")
        };
    }
    if inserted && !context.is_value() && doubts::likeness(sides.ours, sides.theirs) < SAME_INTENT {
        return None;
    }
    let [ours, theirs] = [sides.ours, sides.theirs].map(|side| words::distance(sides.base, side));
    if !context.is_value() && ours.max(theirs) >= MUCH_LARGER * ours.min(theirs).max(1) {
        return favour(ours > theirs, "larger_change", "changed more");
    }
    match version::newer(sides.ours, sides.theirs) {
        Ordering::Equal if inserted && ours != theirs => favour(ours > theirs, "fuller", "says more"),
        Ordering::Equal => None,
        order => favour(order.is_gt(), "newer", "has the newer version"),
    }
}

/// Both sides, and both together where each inserted lines.
pub fn plain(context: &Context, favourite: Option<&Favourite>) -> Vec<Suggestion> {
    let suggestion = |rule, reason: String, decision| Suggestion { rule, reason, sure: false, decision };
    let mut sides = [
        suggestion("ours", "{ours}".into(), Decision::Ours),
        suggestion("theirs", "{theirs}".into(), Decision::Theirs),
    ];
    let conflict = context.conflict;
    if matches!(conflict.kind, ConflictKind::ModifyDelete | ConflictKind::RenameDelete) {
        for (side, version) in sides.iter_mut().zip([&conflict.ours, &conflict.theirs]) {
            side.reason = match version {
                Some(_) => format!("keep it, as {} has it", side.reason),
                None => format!("delete it, as {} did", side.reason),
            };
        }
    } else if let Some(favourite) = favourite {
        sides.swap(0, usize::from(!favourite.ours));
        sides[0].rule = favourite.rule;
        sides[0].reason += &format!(", which {}", favourite.why);
    }
    let mut list = Vec::from(sides);
    if context.is_text() && context.sides.base.trim_ascii().is_empty() {
        let mut both = [
            suggestion("both", "both, {ours} first".into(), Decision::Both),
            suggestion("both_reversed", "both, {theirs} first".into(), Decision::BothReversed),
        ];
        if continues_above(context.sides.theirs, context.sides.ours) {
            both.reverse();
        }
        let at = usize::from(favourite.is_some());
        list.splice(at..at, both);
    }
    list
}

/// Whether `text` goes on with the block above, while `other` starts a new one.
fn continues_above(text: &[u8], other: &[u8]) -> bool {
    let starts_blank = |text: &[u8]| matches!(text, [b'\n', ..] | [b'\r', b'\n', ..]);
    !starts_blank(text)
        && (starts_blank(other) || doubts::indentation(text).len() > doubts::indentation(other).len())
}
