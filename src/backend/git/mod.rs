//! Git, through its plumbing. Everything below this file is plain blocking code.

mod attributes;
mod check;
mod command;
mod commit;
mod conflicts;
mod diff;
mod history;
mod hooks;
mod index;
mod landing;
mod merge;
mod objects;
mod oid;
mod plan;
mod private_head;
mod rebase;
mod refs;
mod remote;
mod repo;
mod resolve;
mod three_way;
mod tree;
mod work_tree;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use self::command::Doing;
use self::plan::{GitPlan, Planned, work};
use self::repo::Repo;
use self::write::Write;
use super::{Attempt, Backend, Error, Landed, Location, Observer, Plan, Result, Verdict};
use crate::model::{Operation, Sides};

pub struct Git {
    repo: Arc<Repo>,
    /// What the user's relative paths start from.
    dir: PathBuf,
}

impl Git {
    /// The repository that holds `dir`. Blocks.
    pub fn discover(dir: &Path) -> Result<Self> {
        let repo = Arc::new(Repo::discover(dir)?);
        Ok(Self { repo, dir: dir.canonicalize().doing(|| format!("find {}", dir.display()))? })
    }

    /// Whether git has stopped on conflicts here. Blocks.
    pub fn has_conflicts(&self) -> Result<bool> {
        Ok(self.repo.top.is_some() && !self.repo.unmerged()?.is_empty())
    }
}

/// The names of the sides, if git has stopped on conflicts in `dir`. Blocks.
pub fn stopped_sides(dir: &Path) -> Option<Sides> {
    resolve::sides(&Repo::discover(dir).ok()?).ok()?
}

fn plan(
    repo: &Arc<Repo>,
    dir: &Path,
    operation: &Operation,
    observer: &Observer,
) -> Result<Arc<dyn Planned>> {
    Ok(match operation {
        Operation::Merge { source, into, style } => {
            Arc::new(merge::plan(repo, source, into.as_deref(), *style, observer)?)
        }
        Operation::Rebase { upstream, branch, onto } => {
            Arc::new(rebase::plan(repo, upstream, branch.as_deref(), onto.as_deref(), observer)?)
        }
        Operation::Resolve { paths } => Arc::new(resolve::plan(repo, dir, paths)?),
        _ => return Err(Error::unsupported(operation.name())),
    })
}

#[async_trait]
impl Backend for Git {
    fn location(&self) -> Location {
        Location::Git { dir: self.repo.dir().into() }
    }

    async fn plan(&self, operation: &Operation, observer: &Observer) -> Result<Arc<dyn Plan>> {
        let (dir, operation, observer) = (self.dir.clone(), operation.clone(), observer.clone());
        let planned = work(&self.repo, move |repo| plan(repo, &dir, &operation, &observer)).await?;
        Ok(Arc::new(GitPlan { repo: self.repo.clone(), planned }))
    }

    async fn send(&self, attempt: &Attempt, observer: &Observer) -> Result<Landed> {
        let (write, attempt, observer) = (Write::of(&attempt.intent)?, attempt.clone(), observer.clone());
        work(&self.repo, move |repo| write.send(repo, &attempt, &observer)).await
    }

    async fn look_up(&self, attempt: &Attempt, observer: &Observer) -> Result<Verdict> {
        let (write, attempt, observer) = (Write::of(&attempt.intent)?, attempt.clone(), observer.clone());
        work(&self.repo, move |repo| write.look_up(repo, &attempt, &observer)).await
    }

    async fn resume(&self, observer: &Observer) -> Result<Landed> {
        let observer = observer.clone();
        work(&self.repo, move |repo| resolve::resume(repo, &observer)).await
    }

    async fn stored(&self, id: &str) -> Result<bytes::Bytes> {
        plan::stored(&self.repo, id).await
    }
}
