//! Ranked suggestions for a conflict, and decisions for a whole file.

use super::build::texts_of;
use crate::model::{Decision, Decisions, Document, FilePath, Suggestion};

/// Ranked, best first; the list ends with the plain sides.
pub fn suggest(_path: &FilePath, document: &Document, conflict: usize) -> Vec<Suggestion> {
    let Some(conflict) = document.conflicts.get(conflict) else { return Vec::new() };
    let plain =
        |rule, reason: &str, decision| Suggestion { rule, reason: reason.into(), sure: false, decision };
    let mut list = Vec::from_iter(conflict.proposal.clone());
    if texts_of(conflict).base.is_empty() {
        list.push(plain("both", "both, {ours} first", Decision::Both));
    }
    list.extend([plain("ours", "{ours}", Decision::Ours), plain("theirs", "{theirs}", Decision::Theirs)]);
    list.retain(|suggestion| conflict.allows(suggestion.decision.take()));
    list
}

/// Decisions for a whole file: only sure suggestions, or else the first of each.
pub fn auto_decide(path: &FilePath, document: &Document, sure_only: bool) -> Decisions {
    let decide = |(index, conflict): (usize, &crate::model::Conflict)| {
        let first = suggest(path, document, index).into_iter().find(|it| it.sure || !sure_only)?;
        Some((conflict.id.clone(), first.decision))
    };
    document.conflicts.iter().enumerate().filter_map(decide).collect()
}
