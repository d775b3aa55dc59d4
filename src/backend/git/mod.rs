//! Git, through its plumbing. Everything below this file is plain blocking code.

mod attributes;
mod blame;
mod browse;
mod check;
mod command;
mod commit;
mod conflicts;
mod diff;
mod draft;
mod history;
mod hooks;
mod index;
mod landing;
mod merge;
mod objects;
mod oid;
#[cfg(test)]
mod parser_tests;
mod plan;
mod private_head;
mod rebase;
mod refs;
mod remote;
mod repo;
mod resolve;
mod three_way;
mod tree;
mod undo;
mod watch;
mod work_tree;
mod write;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;

use self::browse::Walk;
use self::command::{Doing, both};
use self::objects::locked;
use self::plan::{GitPlan, Planned, work};
use self::repo::Repo;
use self::resolve::HeadStart;
use self::write::Write;
use super::{Attempt, Backend, Capabilities, Error, Landed, Location, Observer, Plan, Result, Verdict};
use crate::model::{
    Blame, Branch, Change, Draft, DraftContent, Event, Operation, Page, Paging, Sides, Spot, Standing,
    Version, VersionContent,
};

pub struct Git {
    repo: Arc<Repo>,
    /// What the user's relative paths start from.
    dir: PathBuf,
    /// What [`Self::discover_with_stop`] found, for the plan that follows it.
    head_start: Mutex<Option<HeadStart>>,
}

impl Git {
    /// The repository that holds `dir`. Blocks.
    pub fn discover(dir: &Path) -> Result<Self> {
        let repo = Arc::new(Repo::discover(dir)?);
        Ok(Self {
            repo,
            dir: dir.canonicalize().doing(|| format!("find {}", dir.display()))?,
            head_start: Mutex::default(),
        })
    }

    /// The same, and what git has stopped on there. Both are asked at once, since a launch waits for them.
    pub fn discover_with_stop(dir: &Path) -> Result<(Self, Option<Stop>)> {
        let discover = || -> Result<_> {
            let git = Self::discover(dir)?;
            let repo = git.repo.top.as_ref().map(|_| git.repo.clone());
            Ok((git, repo.map(|repo| std::thread::spawn(move || resolve::surroundings(&repo)))))
        };
        let (unmerged, discovered) = both(|| resolve::unmerged_around(dir), discover);
        let (git, surroundings) = discovered?;
        if let Some(surroundings) = surroundings {
            let unmerged = git.repo.explain(unmerged)?;
            if !unmerged.is_empty() {
                let head_start = Some(HeadStart { unmerged, surroundings }).into();
                return Ok((Self { head_start, ..git }, Some(Stop::Conflicts)));
            }
        }
        let stop = resolve::stopped_command(&git.repo)?.map(Stop::Waiting);
        Ok((git, stop))
    }
}

pub enum Stop {
    Conflicts,
    /// This git command has no conflicts left, and waits for its `--continue`.
    Waiting(&'static str),
}

/// The names of the sides, if git has stopped on conflicts in `dir`. Blocks.
pub fn stopped_sides(dir: &Path) -> Option<Sides> {
    resolve::sides(&Repo::discover(dir).ok()?).ok()?
}

fn plan(
    repo: &Arc<Repo>,
    dir: &Path,
    head_start: Option<HeadStart>,
    operation: &Operation,
    observer: &Observer,
) -> Result<Arc<dyn Planned>> {
    repo.forget_settings();
    // A resolve is on screen a process sooner for asking only once it is about to write.
    if !matches!(operation, Operation::Resolve { .. }) {
        repo.git_version()?;
    }
    Ok(match operation {
        Operation::Merge { source, into, style } => {
            Arc::new(merge::plan(repo, source, into.as_deref(), *style, observer)?)
        }
        Operation::Rebase { upstream, branch, onto } => {
            Arc::new(rebase::plan(repo, upstream, branch.as_deref(), onto.as_deref(), observer)?)
        }
        Operation::Resolve { paths } => Arc::new(resolve::plan(repo, dir, paths, head_start)?),
        Operation::Reconcile { branch, onto, stash } => {
            Arc::new(draft::reconcile::plan(repo, branch.as_deref(), onto.as_deref(), *stash, observer)?)
        }
        Operation::Revert { mode, version, branch, replace_draft } => Arc::new(draft::revert::plan(
            repo,
            *mode,
            version,
            branch.as_deref(),
            replace_draft.as_ref(),
            observer,
        )?),
        Operation::Publish { branch } => Arc::new(draft::publish::plan(repo, branch.as_deref(), observer)?),
        Operation::Undo => Arc::new(undo::plan(repo)?),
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
        let head_start = locked(&self.head_start).take();
        let planned =
            work(&self.repo, move |repo| plan(repo, &dir, head_start, &operation, &observer)).await?;
        Ok(Arc::new(GitPlan { repo: self.repo.clone(), planned }))
    }

    async fn send(&self, attempt: &Attempt, observer: &Observer) -> Result<Landed> {
        let (write, attempt, observer) =
            (Write::of(&attempt.intent, &self.repo)?, attempt.clone(), observer.clone());
        work(&self.repo, move |repo| write.send(repo, &attempt, &observer)).await
    }

    async fn look_up(&self, attempt: &Attempt, observer: &Observer) -> Result<Verdict> {
        let (write, attempt, observer) =
            (Write::of(&attempt.intent, &self.repo)?, attempt.clone(), observer.clone());
        work(&self.repo, move |repo| write.look_up(repo, &attempt, &observer)).await
    }

    async fn resume(&self, observer: &Observer) -> Result<Landed> {
        let observer = observer.clone();
        work(&self.repo, move |repo| resolve::resume(repo, &observer)).await
    }

    fn capabilities(&self) -> Capabilities {
        let has_files = self.repo.top.is_some();
        Capabilities {
            merge: true,
            rebase: true,
            drafts: has_files,
            revert_to: has_files,
            revert_commit: has_files,
            history: true,
            blame: true,
            branches: true,
            ..Capabilities::default()
        }
    }

    async fn log(&self, branch: Option<&str>, paging: &Paging, _: &Observer) -> Result<Page<Version>> {
        let (branch, paging) = (branch.map(String::from), paging.clone());
        work(&self.repo, move |repo| browse::log(repo, branch.as_deref(), Walk::All, &paging)).await
    }

    async fn timeline(&self, branch: Option<&str>, paging: &Paging, _: &Observer) -> Result<Page<Event>> {
        let (branch, paging) = (branch.map(String::from), paging.clone());
        let page =
            work(&self.repo, move |repo| browse::log(repo, branch.as_deref(), Walk::FirstParents, &paging));
        Ok(page.await?.map(Event::from))
    }

    async fn show(&self, version: Option<&str>, _: &Observer) -> Result<VersionContent> {
        let version = version.map(String::from);
        work(&self.repo, move |repo| browse::show(repo, version.as_deref())).await
    }

    async fn diff(&self, from: &str, to: Option<&str>, _: &Observer) -> Result<Vec<Change>> {
        let (from, to) = (from.to_owned(), to.map(String::from));
        work(&self.repo, move |repo| browse::diff(repo, &from, to.as_deref())).await
    }

    async fn blame(&self, version: Option<&str>, spot: &Spot, observer: &Observer) -> Result<Blame> {
        let (dir, version) = (self.dir.clone(), version.map(String::from));
        let (spot, observer) = (spot.clone(), observer.clone());
        work(&self.repo, move |repo| blame::blame(repo, &dir, version.as_deref(), &spot, &observer)).await
    }

    async fn draft(&self, branch: Option<&str>, observer: &Observer) -> Result<DraftContent> {
        let (branch, observer) = (branch.map(String::from), observer.clone());
        work(&self.repo, move |repo| draft::show(repo, branch.as_deref(), &observer)).await
    }

    async fn drafts(&self, observer: &Observer) -> Result<Vec<Draft>> {
        let observer = observer.clone();
        work(&self.repo, move |repo| draft::list(repo, &observer)).await
    }

    async fn branches(&self, paging: &Paging, _: &Observer) -> Result<Page<Branch>> {
        let paging = paging.clone();
        work(&self.repo, move |repo| browse::branches(repo, &paging)).await
    }

    async fn standing(&self, branch: &str, against: Option<&str>, _: &Observer) -> Result<Standing> {
        let (branch, against) = (branch.to_owned(), against.map(String::from));
        work(&self.repo, move |repo| browse::standing(repo, &branch, against.as_deref())).await
    }

    async fn stored(&self, id: &str) -> Result<bytes::Bytes> {
        plan::stored(&self.repo, id).await
    }
}
