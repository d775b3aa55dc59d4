//! A service's JSON configuration: checking, comparing, showing and merging it.

use bytes::Bytes;

use super::splice::{Spliced, Unmergeable, fill};
use super::tree::{Node, Shape};
use super::{DataError, Format, json};
use crate::merge::build::{self, Builder};
use crate::merge::{Inputs, Place};
use crate::model::Document;

/// Edits to different fields, and to different lines of a long string, are settled.
pub fn merge_config(place: Place, inputs: &Inputs) -> Result<Document, DataError> {
    let mut out = Builder::default();
    let base = inputs.base.as_ref().map(|base| Format::Json.parse(base)).transpose()?;
    let (ours, theirs) = (Format::Json.parse(&inputs.ours)?, Format::Json.parse(&inputs.theirs)?);
    let spliced = Spliced::new(Format::Json, base.as_ref(), &ours, &theirs, Unmergeable::Conflict);
    fill(&mut out, &spliced.text.into(), &mut spliced.holes.iter());
    Ok(build::identify(place, inputs, out.finish()))
}

/// Accepts strict JSON, perhaps after a byte order mark, with no duplicate key and no deeper than
/// [`super::MAX_DEPTH`].
pub fn check_config(bytes: &[u8]) -> Result<(), DataError> {
    let tree = Format::Json.parse(bytes)?;
    json::check_strict(bytes)?;
    tree.duplicates().into_iter().next().map_or(Ok(()), Err)
}

/// Whether two configurations are equal apart from white space, key order and string escapes.
pub fn same_config(a: &[u8], b: &[u8]) -> bool {
    a == b || matches!((Format::Json.parse(a), Format::Json.parse(b)), (Ok(a), Ok(b)) if a.root.same(&b.root))
}

/// A configuration to diff on screen: indented, with strings of several lines unescaped between
/// `"""`. What is not JSON comes back as it is.
pub fn config_for_display(bytes: &Bytes) -> Bytes {
    let Ok(tree) = Format::Json.parse(bytes) else { return bytes.clone() };
    let mut out = Vec::with_capacity(bytes.len());
    display(&tree.root, 0, &mut out);
    out.push(b'\n');
    out.into()
}

fn display(node: &Node, depth: usize, out: &mut Vec<u8>) {
    let new_line = |out: &mut Vec<u8>, depth: usize| {
        out.push(b'\n');
        out.resize(out.len() + 2 * depth, b' ');
    };
    match &node.shape {
        Shape::String(text) if text.contains('\n') => {
            out.extend(b"\"\"\"");
            for line in text.split('\n') {
                new_line(out, if line.is_empty() { 0 } else { depth + 1 });
                out.extend(line.as_bytes());
            }
            new_line(out, depth);
            out.extend(b"\"\"\"");
        }
        Shape::Container(container) => {
            out.extend(container.open);
            for (index, entry) in container.entries.iter().enumerate() {
                out.extend((index > 0).then_some(b','));
                new_line(out, depth + 1);
                if let Some(key) = entry.key().trim_ascii_end().strip_suffix(b":") {
                    out.extend([key.trim_ascii_end(), b": "].concat());
                }
                display(&entry.value, depth + 1, out);
            }
            if !container.entries.is_empty() {
                new_line(out, depth);
            }
            out.extend(container.close.last());
        }
        Shape::String(_) | Shape::Scalar => out.extend(node.text),
    }
}
