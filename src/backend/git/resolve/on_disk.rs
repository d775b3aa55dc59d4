//! The work tree's copy of an unmerged path: its fingerprint, and its content in blob form.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;

use bytes::Bytes;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::backend::Result;
use crate::backend::git::attributes::Attributes;
use crate::backend::git::command::Doing;
use crate::backend::git::conflicts::{Stages, Working, has_markers};
use crate::backend::git::index::Objects;
use crate::backend::git::repo::Repo;
use crate::model::{FilePath, Hasher, MAX_TEXT_BYTES, Text};

/// What a path had in the index and on disk.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seen {
    pub stages: Stages,
    /// A hash of the file. `None` if there is none, or a directory.
    pub file: Option<String>,
}

impl Seen {
    pub fn hash(&self) -> String {
        let stages = self.stages.all().map(|entry| entry.map(|entry| entry.to_string()));
        stages
            .into_iter()
            .fold(Hasher::new(), Hasher::with_optional)
            .with_optional(self.file.as_ref())
            .finish()
    }
}

pub struct OnDisk {
    pub path: FilePath,
    pub seen: Seen,
    /// The content of a regular file that is not too large.
    bytes: Option<Bytes>,
    /// It is too large, and has markers: there is nothing to start from in it.
    unusable: bool,
}

impl OnDisk {
    pub fn read(repo: &Repo, path: &FilePath, stages: Stages) -> Result<Self> {
        let place = repo.place(path);
        let mut marked = false;
        let mut read = || match repo.stat(path) {
            Some(metadata) if metadata.is_symlink() => {
                let target = Text::from(fs::read_link(&place)?.as_path());
                Ok((Some(Hasher::new().with("symlink").with(target.as_bytes())), None))
            }
            Some(metadata) if metadata.is_file() => {
                let mut hasher =
                    Hasher::new().with(if metadata.mode() & 0o100 == 0 { "file" } else { "executable" });
                let mut file = File::open(&place)?;
                let mut chunks = 0;
                loop {
                    let mut chunk =
                        Vec::with_capacity(metadata.len().min(MAX_TEXT_BYTES as u64) as usize + 1);
                    file.by_ref().take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut chunk)?;
                    (hasher, chunks) = (hasher.with(&chunk), chunks + 1);
                    marked |= metadata.len() > MAX_TEXT_BYTES as u64 && has_markers(&chunk);
                    if chunk.len() <= MAX_TEXT_BYTES {
                        return io::Result::Ok((Some(hasher), (chunks == 1).then(|| chunk.into())));
                    }
                }
            }
            _ => Ok((None, None)),
        };
        let (hasher, bytes) = read().doing(|| format!("read {path}"))?;
        Ok(Self {
            path: path.clone(),
            seen: Seen { stages, file: hasher.map(Hasher::finish) },
            bytes,
            unusable: marked,
        })
    }
}

/// Git converts only the files that might differ from their blobs, since that takes a temporary index.
pub fn working_copies(
    repo: &Repo,
    files: Vec<OnDisk>,
    attributes: &HashMap<FilePath, Attributes>,
) -> Result<HashMap<FilePath, Working>> {
    let (mut working, mut to_convert) = (HashMap::default(), Vec::new());
    for OnDisk { path, seen, bytes, .. } in files.into_iter().filter(|file| !file.unusable) {
        let filtered = attributes.get(&path).is_some_and(|attributes| attributes.filtered);
        let regular = seen.stages.all().iter().flatten().all(|entry| entry.mode.is_file());
        match bytes {
            Some(bytes) if regular && !filtered && memchr::memchr(b'\r', &bytes).is_none() => {
                working.insert(path, Working::Loose(bytes));
            }
            _ if seen.file.is_some() => to_convert.push((path, bytes)),
            _ => working.extend(repo.stat(&path).map(|_| (path, Working::Directory))),
        }
    }
    let entries = repo.as_blobs(to_convert.iter().map(|(path, _)| path), Objects::Store)?;
    let blobs = repo.blobs(entries.values().filter(|entry| entry.mode.is_file()).map(|entry| entry.id))?;
    for (path, raw) in to_convert {
        let Some(entry) = entries.get(&path) else { continue };
        let copy = match (blobs.get(&entry.id).and_then(|blob| blob.bytes.clone()), raw) {
            // A filter such as LFS's would store the markers away, and so hide the conflict.
            (Some(blob), Some(raw)) if !has_markers(&blob) && has_markers(&raw) => Working::Loose(raw),
            (Some(blob), _) => Working::Loose(blob),
            (None, _) => Working::Stored(*entry),
        };
        working.insert(path, copy);
    }
    Ok(working)
}
