//! Faults in a merged file that are no conflict.

use foldhash::HashMap;

use super::data::Format;
use super::is_text;
use super::markers::{DEFAULT_MARKER_SIZE, Marker, marker_lines};
use crate::model::{FilePath, Problem};

/// The faults in `result` that none of `sources` has, in line order.
pub fn problems(path: &FilePath, sources: &[&[u8]], result: &[u8]) -> Vec<Problem> {
    if !is_text(result) || sources.contains(&result) {
        return Vec::new();
    }
    let problem = |(line, message)| Problem { path: path.clone(), line, message };
    let mut found = leftover_markers(sources, result);
    // Markers would only show up again as a syntax error.
    if let Some(format) = Format::of(path).filter(|_| found.is_empty()) {
        found
            .extend(format.new_faults(sources, result).into_iter().map(|it| (it.line, it.fault.to_string())));
    }
    found.into_iter().map(problem).collect()
}

/// One for each block, or part of a block, that the sources do not account for.
fn leftover_markers(sources: &[&[u8]], result: &[u8]) -> Vec<(usize, String)> {
    let found: Vec<_> = marker_lines(result).collect();
    if found.is_empty() {
        return Vec::new();
    }
    let mut allowed = HashMap::<&[u8], usize>::default();
    for (_, line, ..) in sources.iter().flat_map(|source| marker_lines(source)) {
        *allowed.entry(line).or_default() += 1;
    }
    let mut leftovers = Vec::new();
    let mut in_block = false;
    for (at, line, kind, size) in found {
        // Other runs of `=` underline headings, and short runs of `>` quote mail.
        let plausible = match kind {
            Marker::Open => size >= 3,
            Marker::Divider => size == DEFAULT_MARKER_SIZE,
            Marker::Base | Marker::Close => size >= DEFAULT_MARKER_SIZE,
        };
        if !plausible {
            continue;
        }
        match allowed.get_mut(line) {
            Some(count @ 1..) => *count -= 1,
            _ => {
                if kind == Marker::Open || !in_block {
                    leftovers.push((at + 1, "leftover conflict marker".to_owned()));
                }
                in_block = kind != Marker::Close;
            }
        }
    }
    leftovers
}
