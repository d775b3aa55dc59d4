//! Assembles documents, and gives their conflicts ids.

use bytes::Bytes;
use foldhash::HashMap;

use super::three::Three;
use super::{Inputs, Place};
use crate::model::{Conflict, ConflictId, Document, Hasher, Segment};

#[derive(Default)]
pub struct Builder {
    document: Document,
    /// Settled text since the last segment.
    pending: Vec<Bytes>,
}

impl Builder {
    pub fn settled(&mut self, text: Bytes) {
        if !text.is_empty() {
            self.pending.push(text);
        }
    }

    pub fn conflict(&mut self, conflict: Conflict) {
        self.segment(Segment::Conflict(self.document.conflicts.len()));
        self.document.conflicts.push(conflict);
    }

    pub fn segment(&mut self, segment: Segment) {
        self.flush();
        self.document.segments.push(segment);
    }

    pub fn finish(mut self) -> Document {
        self.flush();
        self.document
    }

    fn flush(&mut self) {
        let text = match self.pending.as_slice() {
            [] => return,
            [only] => only.clone(),
            several => several.concat().into(),
        };
        self.pending.clear();
        self.document.segments.push(Segment::settled(text));
    }
}

pub fn conflict_of(sides: Three<Option<Bytes>>) -> Conflict {
    Conflict { base: sides.base, ours: sides.ours, theirs: sides.theirs, ..Conflict::default() }
}

pub fn sides_of(conflict: &Conflict) -> Three<Option<&Bytes>> {
    Three { base: conflict.base.as_ref(), ours: conflict.ours.as_ref(), theirs: conflict.theirs.as_ref() }
}

/// The sides, with an absent one as empty text.
pub fn texts_of(conflict: &Conflict) -> Three<&[u8]> {
    sides_of(conflict).map(|side| side.map_or(&[][..], |text| text))
}

/// Fills in the sources and ids. Conflicts that are alike in every way are told apart by their order.
pub fn identify(place: Place, inputs: &Inputs, mut document: Document) -> Document {
    document.sources = vec![inputs.ours.clone(), inputs.theirs.clone()];
    let mut seen = HashMap::<ConflictId, u64>::default();
    for conflict in &mut document.conflicts {
        let first = id(fingerprint(place, conflict));
        let occurrence = seen.entry(first.clone()).and_modify(|count| *count += 1).or_default();
        conflict.id = match occurrence {
            0 => first,
            _ => id(Hasher::new().with(first).with(occurrence.to_be_bytes())),
        };
    }
    document
}

pub fn fingerprint(place: Place, conflict: &Conflict) -> Hasher {
    Hasher::new()
        .with(place.path.as_bytes())
        .with_optional(place.step)
        .with_optional(conflict.field.as_ref())
        .with_optional(conflict.base.as_ref())
        .with_optional(conflict.ours.as_ref())
        .with_optional(conflict.theirs.as_ref())
}

pub fn id(hasher: Hasher) -> ConflictId {
    let mut hex = hasher.finish();
    hex.truncate(16);
    hex
}
