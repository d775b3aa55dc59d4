//! The merge engine. Pure functions: three inputs to conflicts, suggestions and problems, and
//! decisions to bytes.

mod build;
mod data;
mod diff;
mod endings;
mod lines;
mod marked;
mod markers;
mod problems;
mod regions;
mod render;
mod suggest;
mod three;
mod words;

use bytes::Bytes;

use self::data::Format;
pub use self::data::{
    DataError, Fault, Field, MAX_DEPTH, check_config, config_for_display, merge_config, same_config,
};
pub use self::endings::{restore_endings, without_ending};
pub use self::markers::DEFAULT_MARKER_SIZE;
pub use self::problems::problems;
pub use self::render::{decided_side, decided_text, pieces, resolve, with_markers};
pub use self::suggest::{auto_decide, suggest};
use self::three::Three;
use crate::model::{Conflict, Decision, Document, FilePath, MAX_TEXT_BYTES, Segment};

/// Where a merge happens. It is part of every conflict's id.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    pub path: &'a FilePath,
    /// The commit that a rebase is replaying.
    pub step: Option<&'a str>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inputs {
    /// Absent when both sides added the file.
    pub base: Option<Bytes>,
    pub ours: Bytes,
    pub theirs: Bytes,
}

impl Inputs {
    fn texts(&self) -> Three<Bytes> {
        Three {
            base: self.base.clone().unwrap_or_default(),
            ours: self.ours.clone(),
            theirs: self.theirs.clone(),
        }
    }
}

/// Whether content is merged by line. As in git, a NUL among the first 8000 bytes means binary.
pub fn is_text(bytes: &[u8]) -> bool {
    bytes.len() <= MAX_TEXT_BYTES && !bytes.get(..8000).unwrap_or(bytes).contains(&0)
}

/// Whether the name says JSON, YAML or TOML.
pub fn is_data(path: &FilePath) -> bool {
    Format::of(path).is_some()
}

/// Merges three files. What a line merge takes cleanly is settled; all else is a conflict, by field
/// where the path's format parses.
pub fn merge_file(place: Place, inputs: &Inputs) -> Document {
    let mut document = lines::merge(inputs);
    if let Some(format) = Format::for_merge(place.path, inputs).filter(|_| !document.conflicts.is_empty()) {
        document = data::refine(format, inputs, false, document);
    }
    build::identify(place, inputs, document)
}

/// Like [`merge_file`], but starts from `marked`: git's own merge of the inputs, perhaps edited
/// since. Its blocks of markers become the conflicts, and everything else stays as it stands.
pub fn merge_marked(place: Place, inputs: &Inputs, marked: Bytes, marker_size: usize) -> Document {
    let mut document = marked::merge(inputs, &marked, marker_size);
    if let Some(format) = Format::for_merge(place.path, inputs).filter(|_| !document.conflicts.is_empty()) {
        let readings = |document| {
            [Decision::Ours, Decision::Theirs].map(|side| render::result(document, |_| side.clone()))
        };
        let edited = readings(&document) != readings(&lines::merge(inputs));
        document = data::refine(format, inputs, edited, document);
    }
    build::identify(place, inputs, document)
}

/// A document that is one whole-entry conflict. `identity` is what tells the sides apart, such as
/// modes and object ids.
pub fn whole_entry(place: Place, mut conflict: Conflict, identity: &[&[u8]]) -> Document {
    let hasher = build::fingerprint(place, &conflict).with(serde_json::json!(conflict.kind).to_string());
    conflict.id = build::id(identity.iter().fold(hasher, |hasher, part| hasher.with(part)));
    Document { segments: vec![Segment::Conflict(0)], conflicts: vec![conflict], sources: Vec::new() }
}
