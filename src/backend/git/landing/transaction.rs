//! Comparing and moving refs in one `update-ref` transaction, and clearing the locks of a killed one.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Workshop;
use super::receipt::{load, store};
use crate::backend::git::command::{Doing, Server, cause, read_log, refused_saying};
use crate::backend::git::oid::Oid;
use crate::backend::{Error, Result};
use crate::model::Text;

const LOCKS: &str = "locks.json";
/// Git takes its locks as soon as it is told to prepare.
const TIME_TO_LOCK: Duration = Duration::from_secs(1);

pub struct Update {
    pub name: String,
    /// The value that it must have.
    pub old: Option<Oid>,
    /// Without one, the ref is only compared.
    pub new: Option<Oid>,
}

/// Prepared, so the refs are locked. Dropping it aborts, and so does our death: git sees its
/// input close.
pub struct Transaction<'a> {
    server: Server,
    workshop: &'a Workshop<'a>,
}

/// The lock files that a transaction takes, each absent before it began.
#[derive(Serialize, Deserialize)]
enum Locks {
    /// Git is about to take them. It writes `value` into the first, unless that ref has it already.
    Expected {
        paths: Vec<Text>,
        value: Option<Oid>,
    },
    Held(Vec<(Text, Identity)>),
}

/// Inode and modification time: a later lock at the same path has others.
type Identity = (u64, i64, i64);

fn identity(path: &Text) -> Option<Identity> {
    let metadata = fs::metadata(path.as_path()).ok()?;
    Some((metadata.ino(), metadata.mtime(), metadata.mtime_nsec()))
}

impl<'a> Transaction<'a> {
    pub fn prepare(workshop: &'a Workshop<'a>, reflog: &str, updates: &[Update]) -> Result<Self> {
        let repo = workshop.repo;
        let call = repo.git(&["update-ref", "--no-deref", "-m", reflog, "--stdin"]);
        let mut transaction = Self { server: call.serve_apart(workshop.blank_log()?)?, workshop };
        transaction.ask("start\n")?;

        let in_git_dir =
            |name: &str| if name.starts_with("refs/") { &repo.common_dir } else { &repo.git_dir };
        let paths: Vec<_> = if repo.uses_reftable() {
            [&repo.common_dir, &repo.git_dir].map(|dir| dir.join("reftable/tables.list.lock")).into()
        } else {
            let names = updates.iter().map(|update| update.name.as_str()).chain(["HEAD"]);
            names.map(|name| in_git_dir(name).join(format!("{name}.lock"))).collect()
        };
        let paths: Vec<Text> =
            paths.iter().filter(|path| !path.exists()).map(|path| path.as_path().into()).collect();
        let record = workshop.dir.join(LOCKS);
        let value = updates.first().and_then(|first| first.new.filter(|new| first.old != Some(*new)));
        store(&record, &Locks::Expected { paths: paths.clone(), value })?;

        let line = |Update { name, old, new }: &Update| {
            let values: String = new.iter().chain(old).map(|id| format!(" {id}")).collect();
            format!("{} {name}{values}\n", if new.is_some() { "update" } else { "verify" })
        };
        transaction.ask(&format!("{}prepare\n", updates.iter().map(line).collect::<String>()))?;
        let held = paths.into_iter().filter_map(|path| Some((identity(&path)?, path)));
        store(&record, &Locks::Held(held.map(|(identity, path)| (path, identity)).collect()))?;
        Ok(transaction)
    }

    fn ask(&mut self, request: &str) -> Result<()> {
        self.server.ask(request.as_bytes()).map(drop).map_err(|_| self.refusal())
    }

    fn refusal(&mut self) -> Error {
        // Git may have been killed on its own, and then its locks are ours to clear.
        if self.server.was_killed() {
            let _ = Self::clear_locks(self.workshop);
        }
        let said = read_log(&self.workshop.log);
        let message = format!("git did not move the branch: {}; fix that and submit again", cause(&said));
        refused_saying("ref_update_failed", message, said)
    }

    pub fn commit(mut self) -> Result<()> {
        self.ask("commit\n")
    }

    /// Removes the lock files that this write's transaction left behind, and no others.
    pub fn clear_locks(workshop: &Workshop) -> Result<()> {
        let record = workshop.dir.join(LOCKS);
        let modified = |path: &Path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
        let ours: Vec<_> = match load(&record)? {
            None => return Ok(()),
            Some(Locks::Held(locks)) => locks
                .into_iter()
                .filter(|(path, held)| identity(path) == Some(*held))
                .map(|(path, _)| path)
                .collect(),
            Some(Locks::Expected { mut paths, value }) => {
                let first = paths.first().and_then(|path| fs::read(path.as_path()).ok());
                let signed = first.is_some_and(|content| Oid::parse(content.trim_ascii()).ok() == value);
                // A reftable's lock is empty, so only its time speaks for it.
                let began = modified(&record).filter(|_| signed || workshop.repo.uses_reftable());
                let age = |path: &Text| modified(path.as_path())?.duration_since(began?).ok();
                paths.retain(|path| age(path).is_some_and(|age| age < TIME_TO_LOCK));
                paths
            }
        };
        // The first lock vouches for the others, so it goes last.
        for path in
            ours.iter().rev().map(Text::as_path).chain([record.as_path()]).filter(|path| path.exists())
        {
            fs::remove_file(path).doing(|| format!("remove {}", path.display()))?;
        }
        Ok(())
    }
}
