//! The watcher asks the same question every second, and files are read only if they were touched.

use std::os::unix::fs::MetadataExt;
use std::sync::Mutex;

use super::index::Index;
use super::objects::locked;
use super::repo::Repo;
use crate::backend::Result;
use crate::model::{FilePath, Hasher};

/// The last answer, and the fingerprint that went with it.
#[derive(Default)]
pub struct Watched<T>(Mutex<Option<(String, T)>>);

impl<T: Clone> Watched<T> {
    /// The answer may depend only on the index and the files at `paths`.
    pub fn get<'a>(
        &self,
        repo: &Repo,
        paths: impl IntoIterator<Item = &'a FilePath>,
        answer: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let files = paths.into_iter().map(|path| repo.place(path)).chain([Index::real(repo).path]);
        let stamps = files.map(|path| {
            let file = path.symlink_metadata().ok();
            format!(
                "{:?}",
                (path, file.map(|file| (file.ino(), file.size(), file.ctime(), file.ctime_nsec())))
            )
        });
        let fingerprint = stamps.fold(Hasher::new(), Hasher::with).finish();
        let mut last = locked(&self.0);
        if let Some((_, known)) = last.as_ref().filter(|(seen, _)| *seen == fingerprint) {
            return Ok(known.clone());
        }
        Ok(last.insert((fingerprint, answer()?)).1.clone())
    }
}
