//! The directory in which a write keeps its unfinished work, and its hold on the index.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use uuid::Uuid;

use crate::backend::git::command::{Call, Doing, cause, refused_saying};
use crate::backend::git::index::Index;
use crate::backend::git::repo::Repo;
use crate::backend::{Error, Result};

/// Editors and prompts run `git status`, which holds the index for a moment.
const WAIT_FOR_INDEX: Duration = Duration::from_secs(1);
const WAIT_FOR_ORPHANS: Duration = Duration::from_secs(10);
const LOG_ROOM: usize = 4096;

pub struct Workshop<'a> {
    pub repo: &'a Repo,
    pub dir: PathBuf,
    /// Locked, and shared with the children that write, so it stays locked while any of them lives.
    pub log: File,
    /// What our `index.lock` holds, which tells it from anyone else's.
    signature: String,
}

#[derive(Clone, Copy)]
pub enum Stage {
    /// Files may have changed.
    Started,
    /// All files are written, and the workshop's index describes them.
    Ready,
}

/// Tries until `attempt` succeeds or the time is up.
fn keep_trying(patience: Duration, mut attempt: impl FnMut() -> Result<bool>) -> Result<bool> {
    let start = Instant::now();
    while !attempt()? {
        if start.elapsed() > patience {
            return Ok(false);
        }
        thread::sleep(Duration::from_millis(20));
    }
    Ok(true)
}

impl<'a> Workshop<'a> {
    fn dir_of(repo: &Repo, id: Uuid) -> PathBuf {
        repo.own_dir().join(format!("unfinished-{id}"))
    }

    pub fn create(repo: &'a Repo, id: Uuid) -> Result<Self> {
        let dir = Self::dir_of(repo, id);
        let log = repo.create_own_dir(&dir).and_then(|()| {
            File::options().read(true).write(true).create(true).truncate(false).open(dir.join("log"))
        });
        let log = log.doing(|| format!("write in {}", dir.display()))?;
        // A file system without locks only loses the wait for children that outlived us.
        if !keep_trying(WAIT_FOR_ORPHANS, || Ok(!matches!(log.try_lock(), Err(TryLockError::WouldBlock))))? {
            let message = "a git process that this write started is still running; wait for it to end".into();
            return Err(Error::Unknown { message });
        }
        Ok(Self { repo, dir, log, signature: format!("tiebreak {id}\n") })
    }

    /// `None` if the write never began, or was finished.
    pub fn reopen(repo: &'a Repo, id: Uuid) -> Result<Option<Self>> {
        Self::dir_of(repo, id).exists().then(|| Self::create(repo, id)).transpose()
    }

    fn marker(&self, stage: Stage) -> PathBuf {
        self.dir.join(match stage {
            Stage::Started => "started",
            Stage::Ready => "ready",
        })
    }

    pub fn reach(&self, stage: Stage) -> Result<()> {
        let marked = File::create(self.marker(stage)).and_then(|_| File::open(&self.dir)?.sync_all());
        marked.doing(|| format!("write in {}", self.dir.display()))
    }

    pub fn reached(&self, stage: Stage) -> bool {
        self.marker(stage).exists()
    }

    /// The log, with room set aside so that git can still say that the disk is full.
    pub fn blank_log(&self) -> Result<&File> {
        let mut log = &self.log;
        let blanked = log.write_all_at(&[0; LOG_ROOM], 0).and_then(|()| log.set_len(LOG_ROOM as u64));
        blanked.and_then(|()| log.rewind()).doing(|| format!("write in {}", self.dir.display()))?;
        Ok(log)
    }

    /// Runs a command that changes the work tree or the workshop's index.
    pub fn run(&self, call: Call) -> Result<()> {
        let name = call.name().to_owned();
        match call.logged(self.blank_log()?)? {
            (true, _) => Ok(()),
            (false, said) => {
                // Git does not always say why it could not write a file.
                let advice = "check the free space, the permissions and any filters, then submit again";
                Err(refused_saying("git_failed", format!("{name} failed: {}; {advice}", cause(&said)), said))
            }
        }
    }

    fn index_lock(&self) -> PathBuf {
        self.repo.git_dir.join("index.lock")
    }

    pub fn holds_index(&self) -> bool {
        fs::read(self.index_lock()).is_ok_and(|content| content == self.signature.as_bytes())
    }

    /// Takes git's own lock on the index, unless this write has it already.
    pub fn lock_index(&self) -> Result<()> {
        let lock = self.index_lock();
        let take = || {
            // The lock appears with its content, so no crash leaves one that nobody can vouch for.
            let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
            file.write_all(self.signature.as_bytes())?;
            file.persist_noclobber(&lock).map(drop).map_err(|error| error.error)
        };
        let attempt = || match take() {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            taken => taken.map(|()| true).doing(|| "lock the index"),
        };
        if self.holds_index() || keep_trying(WAIT_FOR_INDEX, attempt)? {
            return Ok(());
        }
        let advice = match fs::read(&lock) {
            Ok(content) if content.starts_with(b"tiebreak ") => {
                "wait for the other tiebreak, or run tiebreak recover"
            }
            _ => "wait for the git command that holds it, or remove it if none is running",
        };
        Err(Error::refused("locked", format!("{} exists; {advice}", lock.display())))
    }

    /// The index that will replace the real one.
    pub fn index(&self) -> Index<'a> {
        Index::at(self.repo, self.dir.join("index"))
    }

    /// The same, as a fresh copy of the real one.
    pub fn new_index(&self) -> Result<Index<'a>> {
        // A child that was killed may have left this.
        let _ = fs::remove_file(self.dir.join("index.lock"));
        self.index().filled()
    }

    /// Does nothing if it is already in place.
    pub fn install_index(&self) -> Result<()> {
        match fs::rename(self.index().path, Index::real(self.repo).path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            installed => installed.doing(|| "replace the index"),
        }
    }

    pub fn close(self) {
        if self.holds_index() {
            let _ = fs::remove_file(self.index_lock());
        }
        // First, so that a half-removed workshop never looks like a half-done write.
        let _ = fs::remove_file(self.marker(Stage::Started));
        let _ = fs::remove_dir_all(&self.dir);
    }
}
