//! The repository's own record of recent landings: proof for recovery, and what undo reverses.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::Landing;
use crate::backend::durable::{ORDINARY, Versioned, write_whole};
use crate::backend::git::command::Doing;
use crate::backend::git::repo::Repo;
use crate::backend::{Error, Result};

const KEPT: usize = 50;

pub struct Receipt;

fn dir(repo: &Repo) -> PathBuf {
    repo.own_dir().join("landed")
}

fn path(repo: &Repo, id: Uuid) -> PathBuf {
    dir(repo).join(format!("{id}.json"))
}

/// Newest first, since the ids are ordered by time.
fn ids(repo: &Repo) -> Vec<Uuid> {
    let entries = fs::read_dir(dir(repo)).into_iter().flatten().flatten();
    let id = |entry: fs::DirEntry| entry.file_name().to_str()?.strip_suffix(".json")?.parse().ok();
    let mut ids: Vec<Uuid> = entries.filter_map(id).collect();
    ids.sort_unstable_by(|left, right| right.cmp(left));
    ids
}

impl Receipt {
    pub fn write(repo: &Repo, id: Uuid, landing: &Landing) -> Result<()> {
        repo.create_own_dir(&dir(repo)).doing(|| format!("write in {}", repo.own_dir().display()))?;
        store(&path(repo, id), landing)?;
        for old in ids(repo).into_iter().skip(KEPT) {
            let _ = fs::remove_file(path(repo, old));
        }
        Ok(())
    }

    /// Newest first.
    pub fn all(repo: &Repo) -> impl Iterator<Item = Result<(Uuid, Landing)>> {
        let read = |id| Ok(load(&path(repo, id))?.map(|landing| (id, landing)));
        ids(repo).into_iter().map(read).filter_map(Result::transpose)
    }

    pub fn exists(repo: &Repo, id: Uuid) -> bool {
        path(repo, id).exists()
    }
}

/// Replaces the file whole.
pub fn store(path: &Path, record: &impl Serialize) -> Result<()> {
    let write =
        || write_whole(path, &serde_json::to_vec(&Versioned::new(record))?, ORDINARY, |_| Ok(())).map(drop);
    write().doing(|| format!("write {}", path.display()))
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        bytes => bytes.doing(|| format!("read {}", path.display()))?,
    };
    let record: Versioned<T> = serde_json::from_slice(&bytes).map_err(|error| {
        Error::refused("journal", format!("{} is damaged ({error}); remove it and try again", path.display()))
    })?;
    record.record().map(Some).map_err(|format| {
        Error::refused(
            "journal",
            format!("{} has format {format}; upgrade tiebreak to use it", path.display()),
        )
    })
}
