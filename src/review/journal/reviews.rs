//! Reviews in progress.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Journal, JournalError, create_dir, entries, io_error, load, store, try_lock};
use crate::backend::Location;
use crate::model::{Hasher, Operation};
use crate::review::Snapshot;

const FILE_NAME: &str = "review.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedReview {
    pub location: Location,
    pub operation: Operation,
    /// Seconds since the Unix epoch.
    pub time: i64,
    pub snapshot: Snapshot,
}

/// Where one running copy saves one review. A second copy on the same operation gets a slot of its
/// own, so neither overwrites the other's work. Its methods block.
#[derive(Debug)]
pub struct Slot {
    journal: Journal,
    location: Location,
    operation: Operation,
    dir: PathBuf,
    _lock: File,
}

impl Journal {
    /// `operation` is the preview's, with its defaults filled in.
    pub fn slot(&self, location: Location, operation: Operation) -> Result<Slot, JournalError> {
        let key = Hasher::new().with(serde_json::json!([location, operation]).to_string()).finish();
        let mut copy = 0;
        loop {
            let dir = self.dir.join("reviews").join(format!("{key:.24}-{copy}"));
            if let Some(lock) = create_dir(&dir).and_then(|()| try_lock(&dir)).map_err(io_error(&dir))? {
                return Ok(Slot { journal: self.clone(), location, operation, dir, _lock: lock });
            }
            copy += 1;
        }
    }

    /// Reviews that were left half done, newest first. A damaged one is reported when it is opened.
    pub fn saved_reviews(&self) -> Result<Vec<SavedReview>, JournalError> {
        let dirs = entries(&self.dir.join("reviews"))?;
        let mut reviews: Vec<SavedReview> =
            dirs.iter().filter_map(|dir| load(&dir.join(FILE_NAME)).ok()?).collect();
        reviews.sort_by_key(|review| -review.time);
        Ok(reviews)
    }
}

impl Slot {
    /// A record that cannot be read is moved aside, so that saving does not destroy it; the error
    /// names its new place.
    pub fn load(&self) -> Result<Option<Snapshot>, JournalError> {
        match load::<SavedReview>(&self.dir.join(FILE_NAME)) {
            Ok(saved) => Ok(saved.map(|saved| saved.snapshot)),
            Err(JournalError::Damaged { source, .. }) => {
                Err(JournalError::Damaged { path: self.set_aside()?, source })
            }
            Err(JournalError::Newer { format, .. }) => {
                Err(JournalError::Newer { path: self.set_aside()?, format })
            }
            Err(error) => Err(error),
        }
    }

    /// A blank review leaves no record.
    pub fn save(&self, snapshot: Snapshot) -> Result<(), JournalError> {
        if snapshot.is_blank() {
            return remove(&self.dir.join(FILE_NAME));
        }
        let (location, operation) = (self.location.clone(), self.operation.clone());
        let saved = SavedReview { location, operation, time: jiff::Timestamp::now().as_second(), snapshot };
        store(&self.dir, FILE_NAME, &saved).map(drop)
    }

    /// Ends a review that has landed. Typed text stays among the kept files.
    pub fn finish(&self, snapshot: Snapshot) -> Result<(), JournalError> {
        if snapshot.has_typed_text() {
            self.save(snapshot)?;
            return self.set_aside().map(drop);
        }
        remove(&self.dir.join(FILE_NAME))
    }

    fn set_aside(&self) -> Result<PathBuf, JournalError> {
        let dir = self.journal.keep_dir(Uuid::now_v7());
        let kept = dir.join(FILE_NAME);
        create_dir(&dir)
            .and_then(|()| fs::rename(self.dir.join(FILE_NAME), &kept))
            .map_err(io_error(&dir))?;
        Ok(kept)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // Fails, as it should, while the folder holds a review.
        let _ = fs::remove_dir(&self.dir);
    }
}

fn remove(path: &Path) -> Result<(), JournalError> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(io_error(path)(error)),
        _ => Ok(()),
    }
}
