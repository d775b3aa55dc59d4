//! Writes that were sent and are not yet settled, and the bytes that writes replaced.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Journal, JournalError, entries, io_error, load, store, try_lock};
use crate::backend::{Attempt, Intent, Location};

const KEEP_SECONDS: i64 = 30 * 24 * 60 * 60;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unsettled {
    pub location: Location,
    pub intent: Intent,
}

impl Unsettled {
    /// When it was first sent, in seconds since the Unix epoch.
    pub fn time(&self) -> i64 {
        seconds(self.intent.id).unwrap_or_default()
    }
}

fn seconds(id: Uuid) -> Option<i64> {
    id.get_timestamp()?.to_unix().0.try_into().ok()
}

/// A write that this process is working on. Dropping it leaves it in the journal.
#[derive(Debug)]
pub struct OpenWrite {
    pub attempt: Attempt,
    path: PathBuf,
    _lock: File,
}

impl OpenWrite {
    /// Takes the write out of the journal.
    pub fn close(self) {
        // A record that stays is harmless: the next look-up settles it again.
        let _ = fs::remove_file(&self.path);
    }
}

impl Journal {
    fn writes_dir(&self) -> PathBuf {
        self.dir.join("writes")
    }

    pub(super) fn keep_dir(&self, id: Uuid) -> PathBuf {
        self.dir.join("kept").join(id.to_string())
    }

    fn open_write(&self, intent: Intent, lock: File) -> OpenWrite {
        let path = self.writes_dir().join(file_name(intent.id));
        OpenWrite { attempt: Attempt { keep_dir: self.keep_dir(intent.id), intent }, path, _lock: lock }
    }

    /// Returns once the intent is on disk.
    pub fn record(&self, location: Location, intent: Intent) -> Result<OpenWrite, JournalError> {
        let write = Unsettled { location, intent };
        let lock = store(&self.writes_dir(), &file_name(write.intent.id), &write)?;
        self.prune_kept(write.time() - KEEP_SECONDS);
        Ok(self.open_write(write.intent, lock))
    }

    /// Writes that no running copy is working on, oldest first. One bad record hides no other.
    pub fn unsettled(&self) -> Vec<Result<Unsettled, JournalError>> {
        let paths = match entries(&self.writes_dir()) {
            Ok(paths) => paths,
            Err(error) => return vec![Err(error)],
        };
        let records =
            paths.into_iter().filter(|path| path.extension().is_some_and(|ending| ending == "json"));
        records
            .filter(|path| !matches!(try_lock(path), Ok(None)))
            .filter_map(|path| load(&path).transpose())
            .collect()
    }

    /// `None` if another copy has claimed or settled it meanwhile.
    pub fn claim(&self, write: &Unsettled) -> Result<Option<OpenWrite>, JournalError> {
        let path = self.writes_dir().join(file_name(write.intent.id));
        let lock = match try_lock(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            other => other.map_err(io_error(&path))?,
        };
        Ok(lock.filter(|_| path.exists()).map(|lock| self.open_write(write.intent.clone(), lock)))
    }

    /// Housekeeping, so a failure is no reason to stop a write.
    fn prune_kept(&self, before: i64) {
        for dir in entries(&self.dir.join("kept")).unwrap_or_default() {
            let Some(id) = dir.file_name().and_then(|name| name.to_str()?.parse().ok()) else { continue };
            let expired = seconds(id).is_some_and(|time| time < before);
            if expired && !self.writes_dir().join(file_name(id)).exists() {
                let _ = fs::remove_dir_all(dir);
            }
        }
    }
}

fn file_name(id: Uuid) -> String {
    format!("{id}.json")
}
