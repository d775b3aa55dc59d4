//! What the reads on either side of an overwrite found.

use super::{Landed, Result};

/// Each finding is a sentence, if another write came in between. The write has landed, so a read
/// that fails is a note and no error.
pub fn read_back(mut landed: Landed, replaced: Option<String>, superseded: Result<Option<String>>) -> Landed {
    landed.fields.insert("replaced_other".into(), replaced.is_some().into());
    landed.fields.insert("superseded".into(), superseded.as_ref().ok().map(Option::is_some).into());
    let unread =
        |error| Some(format!("It could not be read back, so a later write may have replaced it: {error}"));
    landed.notes.extend(replaced.into_iter().chain(superseded.unwrap_or_else(unread)));
    landed
}
