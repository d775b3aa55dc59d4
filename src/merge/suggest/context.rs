//! What the rules know about a conflict: its sides, its neighbours and its kind of file.

use bstr::ByteSlice;
use bytes::Bytes;

use crate::merge::build::texts_of;
use crate::merge::render::position;
use crate::merge::three::Three;
use crate::model::{Conflict, ConflictKind, Document, FilePath, Form, Segment, Take};

/// How much settled text on each side of a conflict the rules see.
const NEIGHBOURHOOD: usize = 4096;
/// How many lines above and below a conflict count as its neighbours.
pub const NEIGHBOURS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Prose,
    Changelog,
    /// Code in a language that is known to ignore indentation and line breaks.
    FreeForm,
    /// Anything else, where white space may have meaning.
    Exact,
}

pub struct Context<'a> {
    pub conflict: &'a Conflict,
    pub sides: Three<&'a [u8]>,
    /// Ours and theirs as whole files.
    pub sources: &'a [Bytes],
    pub before: &'a [u8],
    pub after: &'a [u8],
    /// The file's name in lower case.
    pub name: Vec<u8>,
    pub kind: Kind,
}

impl<'a> Context<'a> {
    pub fn new(path: &FilePath, document: &'a Document, index: usize) -> Option<Self> {
        let conflict = document.conflicts.get(index)?;
        let at = position(document, index);
        let settled = |at: Option<usize>| match at.and_then(|at| document.segments.get(at)) {
            Some(Segment::Settled { text, .. } | Segment::Quoted { text, .. }) => &text[..],
            _ => &[],
        };
        let (before, after) = (settled(at.checked_sub(1)), settled(Some(at + 1)));
        let name = path.as_bytes().rsplit_str("/").next().unwrap_or_default().to_ascii_lowercase();
        Some(Self {
            conflict,
            sides: texts_of(conflict),
            sources: &document.sources,
            before: &before[before.len().saturating_sub(NEIGHBOURHOOD)..],
            after: after.get(..NEIGHBOURHOOD).unwrap_or(after),
            kind: if matches!(conflict.form, Form::Quoted(_)) { Kind::Prose } else { kind_of(&name) },
            name,
        })
    }

    /// The sides are content, not descriptions of it.
    pub fn is_text(&self) -> bool {
        self.conflict.kind == ConflictKind::Content && self.conflict.allows(Take::Text)
    }

    pub fn is_value(&self) -> bool {
        matches!(self.conflict.form, Form::Value(_))
    }

    pub fn is_prose(&self) -> bool {
        matches!(self.kind, Kind::Prose | Kind::Changelog)
    }
}

fn kind_of(name: &[u8]) -> Kind {
    const PROSE: &str = "md markdown mdx rst txt adoc asciidoc org tex prompt";
    const FREE_FORM: &str = "c h cc cpp cxx hh hpp cs css scss less dart go gradle groovy java js jsx mjs cjs json jsonc kt kts \
        m mm php proto rs sql swift ts tsx mts cts vue svelte html htm xml zig";
    let (stem, extension) = name.rsplit_once_str(".").unwrap_or((name, b""));
    let among = |list: &str| list.split(' ').any(|known| known.as_bytes() == extension);
    let starts = |names: &[&str]| names.iter().any(|start| stem.starts_with(start.as_bytes()));
    let may_be_prose = among(PROSE) || extension.is_empty();
    if may_be_prose && starts(&["change", "history", "news", "release"]) {
        Kind::Changelog
    } else if starts(&["requirements", "constraints", "cmakelists"]) {
        Kind::Exact
    } else if among(PROSE) || may_be_prose && starts(&["readme", "authors", "contributors"]) {
        Kind::Prose
    } else if among(FREE_FORM) {
        Kind::FreeForm
    } else {
        Kind::Exact
    }
}
