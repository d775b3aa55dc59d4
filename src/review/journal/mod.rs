//! The local, durable record of reviews in progress and of writes sent.
//!
//! Every record is one JSON file that is replaced whole, so a crash leaves the old one or the new
//! one. A record in use is under an advisory lock, which the system frees when its holder dies.

mod marks;
mod reviews;
mod writes;

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use reviews::{SavedReview, Slot};
pub use writes::{OpenWrite, Unsettled};

use crate::backend::durable::{PRIVATE, Versioned, write_whole};

#[derive(Clone, Debug)]
pub struct Journal {
    dir: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error("cannot use the journal at {}: {source}; free some space, or set XDG_STATE_HOME to a writable folder", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{} is damaged ({source}); read it, then remove it", path.display())]
    Damaged { path: PathBuf, source: serde_json::Error },
    #[error("{} has format {format}, from a newer tiebreak; upgrade to use it", path.display())]
    Newer { path: PathBuf, format: u32 },
}

impl Journal {
    /// Touches nothing until there is something to record.
    pub fn at(dir: PathBuf) -> Self {
        Self { dir }
    }
}

fn io_error(path: &Path) -> impl FnOnce(io::Error) -> JournalError {
    move |source| JournalError::Io { path: path.into(), source }
}

/// Private, because reviews hold the user's source and configuration.
fn create_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

/// Returns the file, which is locked from before it has its name.
fn store(dir: &Path, name: &str, record: &impl Serialize) -> Result<File, JournalError> {
    let write = || {
        create_dir(dir)?;
        write_whole(&dir.join(name), &serde_json::to_vec(&Versioned::new(record))?, PRIVATE, File::lock)
    };
    write().map_err(io_error(dir))
}

fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, JournalError> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        other => other.map_err(io_error(path))?,
    };
    let damaged = |source| JournalError::Damaged { path: path.into(), source };
    match serde_json::from_slice::<Versioned<()>>(&bytes).map_err(damaged)?.record() {
        Ok(()) => serde_json::from_slice(&bytes).map_err(damaged),
        Err(format) => Err(JournalError::Newer { path: path.into(), format }),
    }
}

/// In order of name. A folder that does not exist is empty.
fn entries(dir: &Path) -> Result<Vec<PathBuf>, JournalError> {
    let listing = match fs::read_dir(dir) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.map_err(io_error(dir))?,
    };
    let mut paths =
        listing.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>().map_err(io_error(dir))?;
    paths.sort();
    Ok(paths)
}

/// `None` if another process holds it.
fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = File::open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(fs::TryLockError::WouldBlock) => Ok(None),
        Err(fs::TryLockError::Error(error)) => Err(error),
    }
}
