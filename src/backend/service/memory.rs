//! Small facts that outlive a run, such as which version this client last showed.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::api::Api;
use crate::backend::durable::{PRIVATE, Versioned, write_whole};
use crate::backend::{Error, Result};
use crate::model::Hasher;
use crate::wire;

/// One file for each fact, replaced whole, so that several copies need no lock. A file is named by
/// the hash of its key.
#[derive(Clone, Debug)]
pub struct Memory {
    dir: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Record {
    value: String,
}

impl Memory {
    pub fn at(state_dir: PathBuf) -> Self {
        Self { dir: state_dir.join("seen") }
    }

    fn path(&self, key: &[&str]) -> PathBuf {
        self.dir.join(key.iter().fold(Hasher::new(), Hasher::with).finish() + ".json")
    }

    pub fn recall(&self, key: &[&str]) -> Result<Option<String>> {
        let path = self.path(key);
        let unusable = |cause: String| Error::refused("state", format!("{}: {cause}", path.display()));
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.map_err(|error| unusable(format!("{error}; check its permissions")))?,
        };
        match serde_json::from_slice(&bytes).map(Versioned::record) {
            Ok(Ok(Record { value })) => Ok(Some(value)),
            _ => Err(unusable("it is damaged, or from a newer tiebreak; remove it, or upgrade".into())),
        }
    }

    pub fn remember(&self, key: &[&str], value: &str) -> Result<()> {
        if self.recall(key).is_ok_and(|known| known.as_deref() == Some(value)) {
            return Ok(());
        }
        let write = || -> io::Result<()> {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.dir)?;
            let bytes = serde_json::to_vec(&Versioned::new(Record { value: value.into() }))?;
            write_whole(&self.path(key), &bytes, PRIVATE, |_| Ok(())).map(drop)
        };
        write().map_err(|error| {
            let dir = self.dir.display();
            Error::refused(
                "state",
                format!("cannot write in {dir}: {error}; set XDG_STATE_HOME to a writable folder"),
            )
        })
    }
}

/// What the user may have a copy of, for one branch.
#[derive(Clone, Copy)]
pub enum Seen {
    /// The id of the version last shown.
    Version,
    /// The hash of the draft last shown or saved.
    Draft,
    /// The hash of the draft last saved from a file, unless a version has been shown since.
    File,
}

impl Api {
    /// As [`Self::introducing`], for work that is followed by recalling or remembering.
    pub async fn remembering<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        Ok(tokio::try_join!(self.introducing(work), self.agent_id())?.0)
    }

    /// The agent's id, unlike its name or the server's address, means the same agent for good.
    async fn key<'a>(&'a self, seen: Seen, branch: &'a str) -> Result<[&'a str; 4]> {
        let (identity, agent) = tokio::try_join!(self.identity(), self.agent_id())?;
        let fact = match seen {
            Seen::Version => "version",
            Seen::Draft => "draft",
            Seen::File => "file",
        };
        Ok([fact, agent, &identity.user, branch])
    }

    pub async fn recall(&self, seen: Seen, branch: &str) -> Result<Option<String>> {
        self.service.memory.recall(&self.key(seen, branch).await?)
    }

    /// The version that the user's file is taken to be made from: the one last shown, or its
    /// successor once that is the very file. After a reconciliation it is not, and the base stays.
    pub async fn base_of_file(&self, branch: &str, tip: &str) -> Result<Option<String>> {
        let Some(shown) = self.recall(Seen::Version, branch).await? else { return Ok(None) };
        let saved = self.recall(Seen::File, branch).await?.unwrap_or_default();
        if shown == tip || saved.is_empty() {
            return Ok(Some(shown));
        }
        let is_the_file = |version: &wire::Version| {
            version.parents.first() == Some(&shown) && wire::draft_hash(&shown, &version.config_hash) == saved
        };
        let Some(version) = self.versions_since(branch, &shown).await?.into_iter().find(is_the_file) else {
            return Ok(Some(shown));
        };
        self.remember(Seen::Version, branch, &version.id).await?;
        Ok(Some(version.id))
    }

    pub async fn remember(&self, seen: Seen, branch: &str, value: &str) -> Result<()> {
        self.service.memory.remember(&self.key(seen, branch).await?, value)
    }
}
