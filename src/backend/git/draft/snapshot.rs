//! What a work tree holds beyond its last commit, as two trees and a hash.

use std::sync::Arc;

use crate::backend::git::command::{both, refused_for};
use crate::backend::git::index::{Index, Objects};
use crate::backend::git::landing::State;
use crate::backend::git::oid::Oid;
use crate::backend::git::refs::Rev;
use crate::backend::git::repo::Repo;
use crate::backend::git::watch::Watched;
use crate::backend::{Error, Observer, Result};
use crate::model::{Hasher, Operation};

pub struct Uncommitted {
    /// The work tree that has the branch.
    pub home: Arc<Repo>,
    pub branch: Rev,
    /// The tree of the branch's tip.
    pub committed: Oid,
    pub state: State,
    watched: Watched<String>,
}

impl State {
    /// The index, and the tracked files as `git add` would store them. Reads through a copy of the index.
    pub fn read(home: &Repo) -> Result<Self> {
        let copy = Index::copy(home)?;
        let (unstaged, index) = both(|| copy.unstaged(), || copy.write_tree());
        let index = match index {
            Err(_) if !home.unmerged()?.is_empty() => return Err(unresolved(home)),
            index => index?,
        };
        let (present, gone): (Vec<_>, Vec<_>) = unstaged?.into_iter().partition(|path| home.has_file(path));
        if present.is_empty() && gone.is_empty() {
            return Ok(Self::clean(index));
        }
        copy.set(&gone.into_iter().map(|path| (path, None)).collect())?;
        copy.add(&present, Objects::Store)?;
        Ok(Self { files: copy.write_tree()?, ..Self::clean(index) })
    }

    pub fn hash(&self) -> String {
        Hasher::new().with(self.index.raw()).with(self.files.raw()).finish()
    }
}

fn unresolved(home: &Repo) -> Error {
    let message =
        format!("{} has unresolved conflicts; settle them with tiebreak resolve", home.dir().display());
    refused_for("operation_in_progress", message, Operation::Resolve { paths: Vec::new() })
}

impl Uncommitted {
    pub fn on(repo: &Arc<Repo>, branch: Option<&str>, observer: &Observer) -> Result<Self> {
        let branch = repo.target(branch, observer)?;
        let home = repo.holder(&branch)?.ok_or_else(|| {
            let name = &branch.name;
            let message =
                format!("{name} is not checked out, and a draft lives in a work tree; run git switch first");
            Error::refused("not_checked_out", message)
        })?;
        Self::read(repo, home, branch)
    }

    pub fn read(repo: &Repo, home: Arc<Repo>, branch: Rev) -> Result<Self> {
        let (committed, state) = both(|| repo.tree_of(branch.commit), || State::read(&home));
        Ok(Self { home, branch, committed: committed?, state: state?, watched: Watched::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.state == State::clean(self.committed)
    }

    pub fn hash(&self) -> String {
        self.state.hash()
    }

    /// The hash as it is now; empty if git has stopped on conflicts. While nothing is touched, this
    /// costs one `diff-files` and reads no content.
    pub fn hash_now(&self) -> Result<String> {
        let touched = Index::real(&self.home).unstaged()?;
        self.watched.get(&self.home, &touched, || match State::read(&self.home) {
            Err(error) if error.instead().is_some() => Ok(String::new()),
            state => Ok(state?.hash()),
        })
    }
}
