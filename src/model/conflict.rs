//! A merged file as data: settled text with conflicts in between.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Decision, Take};

/// Derives from a conflict's three sides and its place, never from a line number, so a conflict
/// that survives a refresh keeps its id.
pub type ConflictId = String;

/// One file's merge. Its result is each segment's bytes in order; `merge::pieces` produces them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Document {
    pub segments: Vec<Segment>,
    /// In the order in which the segments refer to them.
    pub conflicts: Vec<Conflict>,
    /// Ours and theirs as whole files, which `merge::problems` compares a result with. Empty for a
    /// whole-entry conflict.
    pub sources: Vec<Bytes>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment {
    /// Needs no decision. It starts or ends inside a line next to a field conflict.
    Settled { text: Bytes, newlines: usize },
    /// An index into [`Document::conflicts`].
    Conflict(usize),
    /// Settled lines of a JSON string: `text` is for screens, `escaped` for the result.
    Quoted { text: Bytes, newlines: usize, escaped: Bytes },
    /// A comma that is written only if one of the next `conflicts` keeps its member.
    Comma { conflicts: usize },
}

impl Segment {
    pub fn settled(text: Bytes) -> Self {
        Self::Settled { newlines: memchr::memchr_iter(b'\n', &text).count(), text }
    }

    /// The line feeds in this segment's piece, unless they depend on a decision.
    pub fn newlines(&self) -> Option<usize> {
        match self {
            Self::Settled { newlines, .. } | Self::Quoted { newlines, .. } => Some(*newlines),
            Self::Comma { .. } => Some(0),
            Self::Conflict(_) => None,
        }
    }

    pub fn conflict(&self) -> Option<usize> {
        match self {
            Self::Conflict(index) => Some(*index),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conflict {
    pub id: ConflictId,
    pub kind: ConflictKind,
    /// A JSON Pointer, in structured data.
    pub field: Option<String>,
    pub base: Option<Bytes>,
    pub ours: Option<Bytes>,
    pub theirs: Option<Bytes>,
    /// What happened, in a sentence that names the branches. Whole-entry conflicts have one.
    pub explanation: Option<String>,
    pub answers: Answers,
    pub form: Form,
    /// What the merge of the whole file's structure proposes; `merge::suggest` ranks it with the rest.
    pub proposal: Option<Suggestion>,
    pub caution: Option<Caution>,
}

/// Why comparing a conflict's sides as text may mislead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caution {
    /// The ancestors of a criss-cross disagreed here, so `base` is not what either side started from.
    DisputedBase,
    /// The lines are data that its structure could not merge. Mixing them could change a key's parent.
    Structure,
}

/// How a conflict's text sits in its file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// Whole lines.
    #[default]
    Lines,
    /// A field's value, which starts and ends inside a line.
    Value(Frame),
    /// Unescaped lines of a JSON string.
    Quoted(Spellings),
}

/// The lines of a JSON string that were escaped in some other than the usual way, and how.
pub type Spellings = Arc<BTreeMap<Bytes, Bytes>>;

/// What is written around a value, and goes with it when the decision is an absent side.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    pub json: bool,
    /// Indentation, comments and the key.
    pub before: Bytes,
    pub comma: Comma,
    /// A comment on the same line.
    pub after: Bytes,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Comma {
    #[default]
    Never,
    Always,
    /// Only if one of the next so many conflicts keeps its member.
    Before(usize),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConflictKind {
    /// A run of lines, or a field.
    #[default]
    Content,
    ModifyDelete,
    RenameRename,
    RenameDelete,
    /// Added inside a directory that the other side renamed.
    Location,
    FileDirectory,
    /// One side has a file, a symlink or a submodule, and the other another of the three.
    Type,
    Mode,
    Symlink,
    Submodule,
    Binary,
    TooLarge,
    /// An entry of a hosted catalogue.
    Resource,
}

/// The decisions that make sense for a conflict.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Answers {
    /// The sides are text: any of them, both, or new text.
    #[default]
    Any,
    /// Only these. Without [`Take::Text`], the sides are descriptions such as `executable` or
    /// `image/png, 12 kB`, and not content. An empty list cannot be decided here at all.
    Only(Vec<Take>),
}

impl Conflict {
    pub fn allows(&self, take: Take) -> bool {
        match &self.answers {
            Answers::Any => true,
            Answers::Only(takes) => takes.contains(&take),
        }
    }
}

/// A proposed resolution, and the rule behind it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suggestion {
    /// A stable name for scripts, such as `adjacent_lines`.
    pub rule: &'static str,
    /// A few plain words. `{ours}` and `{theirs}` stand for the sides; see [`super::Sides::fill`].
    pub reason: String,
    /// It keeps what both sides meant.
    pub sure: bool,
    pub decision: Decision,
}
