//! Uncommitted work as a draft: reading it, listing it, and the landings that change it.

pub mod publish;
pub mod reconcile;
pub mod revert;

mod guard;
mod snapshot;

use std::sync::Arc;

pub use guard::Guard;
pub use snapshot::Uncommitted;

use super::refs::Rev;
use super::repo::Repo;
use crate::backend::{Error, Observer, Result};
use crate::model::{Draft, DraftContent};

impl Repo {
    /// As the last fetch left it.
    pub fn upstream(&self, branch: &Rev) -> Result<Option<Rev>> {
        let reference = self.full_ref(&format!("{}@{{upstream}}", branch.name))?;
        reference.map_or(Ok(None), |reference| self.branch(&reference))
    }
}

/// A draft is stale when reconcile has somewhere to take it.
fn describe(repo: &Repo, work: &Uncommitted) -> Result<Draft> {
    let Rev { name, commit, .. } = &work.branch;
    let stale = match repo.upstream(&work.branch)? {
        Some(upstream) => upstream.commit != *commit && repo.is_ancestor(*commit, upstream.commit)?,
        None => false,
    };
    Ok(Draft { branch: name.clone(), hash: work.hash(), base: commit.to_string(), stale })
}

pub fn show(repo: &Arc<Repo>, branch: Option<&str>, observer: &Observer) -> Result<DraftContent> {
    let absent = |why: String| Error::refused("draft_not_found", why);
    let work = match Uncommitted::on(repo, branch, observer) {
        Err(error) if error.code() == "not_checked_out" => return Err(absent(error.to_string())),
        work => work?,
    };
    if work.is_empty() {
        return Err(absent(format!(
            "{} has no uncommitted changes; edit a file to start a draft",
            work.branch.name
        )));
    }
    let changes = repo.changes(work.committed, work.state.files)?;
    Ok(DraftContent { draft: describe(repo, &work)?, config: None, changes })
}

/// The drafts of this work tree, and of the others that have a branch.
pub fn list(repo: &Arc<Repo>, observer: &Observer) -> Result<Vec<Draft>> {
    let detached = (repo.top.is_some() && repo.head()?.is_none()).then(|| "HEAD".into());
    let mut drafts = Vec::new();
    for branch in detached.into_iter().chain(repo.checked_out()?.into_iter().map(|(_, branch)| branch)) {
        match Uncommitted::on(repo, Some(&branch), observer) {
            Ok(work) if work.is_empty() => {}
            Ok(work) => drafts.push(describe(repo, &work)?),
            // No commits yet, a work tree that is gone, or one that git has stopped in.
            Err(error)
                if ["unknown_ref", "work_tree_missing", "operation_in_progress"].contains(&error.code()) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(drafts)
}
