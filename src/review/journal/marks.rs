//! Which parts of a proposal the user has marked as viewed.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Journal, JournalError, load, store};
use crate::backend::Location;
use crate::model::Hasher;

#[derive(Serialize, Deserialize)]
struct Marks {
    viewed: BTreeSet<String>,
}

fn file_name(location: &Location, proposal: &str) -> String {
    let key = Hasher::new().with(serde_json::json!([location, proposal]).to_string()).finish();
    format!("{key:.24}.json")
}

impl Journal {
    fn marks_dir(&self) -> PathBuf {
        self.dir.join("viewed")
    }

    /// A mark is a hash of what was viewed, so it stops counting when that changes.
    pub fn viewed(&self, location: &Location, proposal: &str) -> Result<BTreeSet<String>, JournalError> {
        let marks = load::<Marks>(&self.marks_dir().join(file_name(location, proposal)))?;
        Ok(marks.map(|marks| marks.viewed).unwrap_or_default())
    }

    pub fn set_viewed(
        &self,
        location: &Location,
        proposal: &str,
        viewed: BTreeSet<String>,
    ) -> Result<(), JournalError> {
        store(&self.marks_dir(), &file_name(location, proposal), &Marks { viewed }).map(drop)
    }
}
