//! Decides a whole file from its suggestions, and checks the result that they add up to.

use super::suggest;
use crate::merge::{problems, render};
use crate::model::{Decision, Decisions, Document, FilePath};

/// How many bytes of results may be checked in the search for one without problems.
const CHECK_BUDGET: usize = 16 << 20;

/// Only sure suggestions, or else the first of each conflict. If together they would give the file a
/// problem, sure ones are left undecided and first ones give way to others that do not.
pub fn auto_decide(path: &FilePath, document: &Document, sure_only: bool) -> Decisions {
    let options = |index| {
        let suggestions = suggest(path, document, index).into_iter().filter(|it| it.sure || !sure_only);
        suggestions.map(|suggestion| suggestion.decision).collect::<Vec<_>>()
    };
    let options: Vec<_> = (0..document.conflicts.len()).map(options).collect();
    let mut chosen: Vec<_> = options.iter().map(|options| options.first()).collect();

    let sources: Vec<&[u8]> = document.sources.iter().map(|source| &source[..]).collect();
    let faults = |chosen: &[Option<&Decision>]| {
        let result = render::result(document, |index| chosen[index].cloned().unwrap_or(Decision::Ours));
        problems(path, &sources, &result).len()
    };
    if !sources.is_empty() && chosen.iter().any(Option::is_some) {
        let mut least = faults(&chosen);
        let size: usize = sources.iter().map(|source| source.len()).sum();
        let changes = options.iter().enumerate().flat_map(|(index, options)| {
            let others = options.iter().skip(1).map(Some);
            others.chain((sure_only && !options.is_empty()).then_some(None)).map(move |other| (index, other))
        });
        for (index, other) in changes.take(CHECK_BUDGET / size.max(4096)) {
            if least == 0 {
                break;
            }
            let previous = std::mem::replace(&mut chosen[index], other);
            match faults(&chosen) {
                fewer if fewer < least => least = fewer,
                _ => chosen[index] = previous,
            }
        }
        // No single change helped. Each side is at least consistent with itself.
        let fallbacks: &[_] =
            if sure_only { &[None] } else { &[Some(&Decision::Ours), Some(&Decision::Theirs)] };
        let mut fallbacks = fallbacks.iter().map(|&decision| vec![decision; chosen.len()]);
        if let Some(better) = fallbacks.find(|fallback| least > 0 && faults(fallback) < least) {
            chosen = better;
        }
    }
    let decided = document.conflicts.iter().zip(chosen);
    decided.filter_map(|(conflict, decision)| Some((conflict.id.clone(), decision?.clone()))).collect()
}
