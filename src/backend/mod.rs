//! Where history lives: one trait, and an implementation per backend.

pub mod durable;
pub mod elevenlabs;
pub mod files;
pub mod git;
pub mod http;
pub mod service;
pub mod spawning;
pub mod spiral;

mod capabilities;
mod error;
mod location;
mod observer;
mod overwrite;
mod revert;
mod write;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use uuid::Uuid;

pub use capabilities::Capabilities;
pub use error::{Error, Result};
pub use location::Location;
pub use observer::{Observe, Observer, unobserved};
pub use revert::check_replacement;
pub use write::{Attempt, Intent, Landed, Next, Outcome, Resend, Verdict};

use crate::model::{
    Agent, Blame, Bound, Branch, Change, Choices, Command, Content, Deployment, Draft, DraftContent, Event,
    Operation, Page, Paging, Preview, Problem, Proposal, ProposalContent, Spot, Standing, Version,
    VersionContent,
};

/// A branch or version that is `None` means the default branch, or its tip. Wherever a version is
/// asked for, a branch stands for its tip.
#[async_trait]
pub trait Backend: Send + Sync {
    fn location(&self) -> Location;

    /// Works out what `operation` would do now. Changes nothing that the user can see.
    async fn plan(&self, operation: &Operation, observer: &Observer) -> Result<Arc<dyn Plan>>;

    /// Makes one attempt at a write. Comparing the bound state and writing are one step.
    /// [`Error::Unknown`] is the only error after which anything may have been written.
    async fn send(&self, attempt: &Attempt, observer: &Observer) -> Result<Landed>;

    /// Finds out what became of a write whose sender lost the answer or died. A local write that
    /// stopped half way is finished or undone first.
    async fn look_up(&self, attempt: &Attempt, observer: &Observer) -> Result<Verdict>;

    /// Continues the operation that had stopped for conflicts, as [`Next::Resume`] offered. If it
    /// stops on conflicts again, `next` is the review of those.
    async fn resume(&self, _observer: &Observer) -> Result<Landed> {
        Err(Error::unsupported("continuing an operation"))
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    /// Builds a write that has no preview, for the journal to keep and [`Self::send`] to send.
    async fn prepare(&self, _id: Uuid, _command: &Command, _observer: &Observer) -> Result<Intent> {
        Err(Error::unsupported("this command"))
    }

    /// Newest first.
    async fn log(
        &self,
        _branch: Option<&str>,
        _paging: &Paging,
        _observer: &Observer,
    ) -> Result<Page<Version>> {
        Err(Error::unsupported("history"))
    }

    /// All that happened, newest first. A backend that records more than versions gives the events
    /// of every branch unless one is named.
    async fn timeline(
        &self,
        branch: Option<&str>,
        paging: &Paging,
        observer: &Observer,
    ) -> Result<Page<Event>> {
        Ok(self.log(branch, paging, observer).await?.map(Event::from))
    }

    async fn show(&self, _version: Option<&str>, _observer: &Observer) -> Result<VersionContent> {
        Err(Error::unsupported("showing a version"))
    }

    /// The user has been handed this version to work on, so a new draft starts from it. `asked` is the
    /// branch or the id that they named.
    async fn note_shown(&self, _asked: Option<&str>, _version: &str, _observer: &Observer) -> Result<()> {
        Ok(())
    }

    /// What turns one version into the other.
    async fn diff(&self, _from: &str, _to: Option<&str>, _observer: &Observer) -> Result<Vec<Change>> {
        Err(Error::unsupported("comparing versions"))
    }

    /// The version that last changed `spot`, as that stands in `version`.
    async fn blame(&self, _version: Option<&str>, _spot: &Spot, _observer: &Observer) -> Result<Blame> {
        Err(Error::unsupported("blame"))
    }

    /// The bytes behind a [`Content::Stored`] id in the changes that this backend gave.
    async fn stored(&self, _id: &str) -> Result<Bytes> {
        Err(Error::unsupported("stored content"))
    }

    /// The user's draft, or the refusal `draft_not_found`.
    async fn draft(&self, _branch: Option<&str>, _observer: &Observer) -> Result<DraftContent> {
        Err(Error::unsupported("a draft"))
    }

    /// The user's drafts on every branch.
    async fn drafts(&self, _observer: &Observer) -> Result<Vec<Draft>> {
        Ok(Vec::new())
    }

    /// Quick, since it compares nothing. Archived branches are in it too.
    async fn branches(&self, _paging: &Paging, _observer: &Observer) -> Result<Page<Branch>> {
        Err(Error::unsupported("a list of branches"))
    }

    /// Costs a trial merge, so ask only for the branches in view.
    async fn standing(
        &self,
        _branch: &str,
        _against: Option<&str>,
        _observer: &Observer,
    ) -> Result<Standing> {
        Err(Error::unsupported("comparing branches"))
    }

    /// [`Self::branches`], each with its [`Self::standing`].
    async fn standings(
        &self,
        against: &str,
        paging: &Paging,
        observer: &Observer,
    ) -> Result<Page<(Branch, Standing)>> {
        const AT_ONCE: usize = 8;
        let Page { items, next } = self.branches(paging, observer).await?;
        let comparisons: Vec<_> =
            items.iter().map(|branch| self.standing(&branch.name, Some(against), observer)).collect();
        let standings: Vec<Standing> = stream::iter(comparisons).buffered(AT_ONCE).try_collect().await?;
        Ok(Page { items: items.into_iter().zip(standings).collect(), next })
    }

    async fn agents(&self, _paging: &Paging, _observer: &Observer) -> Result<Page<Agent>> {
        Err(Error::unsupported("a list of agents"))
    }

    /// The same service and credentials, on the agent with this [`Agent::key`].
    fn with_agent(&self, _key: &str) -> Result<Arc<dyn Backend>> {
        Err(Error::unsupported("another agent"))
    }

    /// Newest first, so the first is live.
    async fn deployments(&self, _paging: &Paging, _observer: &Observer) -> Result<Page<Deployment>> {
        Err(Error::unsupported("traffic"))
    }

    /// Newest first.
    async fn proposals(
        &self,
        _open_only: bool,
        _paging: &Paging,
        _observer: &Observer,
    ) -> Result<Page<Proposal>> {
        Err(Error::unsupported("a proposal"))
    }

    async fn proposal(&self, _id: &str, _observer: &Observer) -> Result<ProposalContent> {
        Err(Error::unsupported("a proposal"))
    }
}

/// A preview, with whatever its backend needs to turn choices into a write. Nothing here changes
/// anything that the user can see.
#[async_trait]
pub trait Plan: Send + Sync {
    fn preview(&self) -> &Arc<Preview>;

    /// The present value of everything in [`Preview::bound`]. The watcher calls it often.
    async fn bound_now(&self) -> Result<Bound>;

    /// Builds the write. The caller has checked `choices` against the preview; they are complete
    /// unless the plan can save early, in which case only fully decided files are written.
    async fn prepare(
        &self,
        id: Uuid,
        choices: &Choices,
        message: Option<&str>,
        observer: &Observer,
    ) -> Result<Intent>;

    /// What the backend has against these choices, found without writing. Screens ask after every
    /// decision, so they may be incomplete.
    async fn objections(&self, _choices: &Choices) -> Result<Vec<Problem>> {
        Ok(Vec::new())
    }

    /// The same plan, whose write carries this reason; see [`Preview::reason`].
    fn with_reason(&self, _reason: &str) -> Result<Arc<dyn Plan>> {
        Err(Error::unsupported("--reason"))
    }

    /// The bytes behind a [`Content::Stored`] id. Refuses more than [`crate::model::MAX_TEXT_BYTES`].
    async fn stored(&self, _id: &str) -> Result<Bytes> {
        Err(Error::unsupported("stored content"))
    }

    /// For a preview with steps: the same preview, with the same hash, replayed as far as `choices`
    /// allow. It keeps the conflicts of the steps that are already decided.
    async fn replay(&self, _choices: &Choices, _observer: &Observer) -> Result<Arc<dyn Plan>> {
        Err(Error::unsupported("replaying commits"))
    }

    /// What one step changed originally, and what it changes when replayed.
    async fn compare_step(&self, _step: usize) -> Result<StepChanges> {
        Err(Error::unsupported("comparing a replayed commit"))
    }

    /// The versions that made each side of a conflict, given as indexes into the preview's files
    /// and that file's conflicts.
    async fn origins(&self, _file: usize, _conflict: usize) -> Result<Origins> {
        Ok(Origins::default())
    }

    /// The versions that arrived since `earlier` was bound, newest first, by the name of what moved.
    async fn arrivals(&self, _earlier: &Bound) -> Result<Vec<(String, Version)>> {
        Ok(Vec::new())
    }

    /// Runs the user's shell command on the decided result, in a temporary copy. Each line of its
    /// output is also a note. Dropping the future ends the command.
    async fn check(&self, _choices: &Choices, _command: &str, _observer: &Observer) -> Result<Checked> {
        Err(Error::unsupported("--check"))
    }
}

/// Runs blocking work off the async threads. It runs to its end even if the future is dropped.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        // Work that died half way may have written something, so no error would be truthful.
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        Err(_) => Err(Error::refused("cancelled", "the program is ending")),
    }
}

/// Reads a list page by page, until it ends or has given `limit` items.
pub async fn gather<T, F: Future<Output = Result<Page<T>>>>(
    limit: usize,
    read: impl Fn(Paging) -> F,
) -> Result<Vec<T>> {
    let (mut items, mut cursor) = (Vec::new(), None);
    while items.len() < limit {
        let page = read(Paging { cursor: cursor.clone(), limit: limit - items.len() }).await?;
        items.extend(page.items);
        // A server that repeats its cursor would be asked for ever.
        if page.next.is_none() || page.next == cursor {
            break;
        }
        cursor = page.next;
    }
    items.truncate(limit);
    Ok(items)
}

impl dyn Backend {
    pub async fn load(&self, content: &Content) -> Result<Bytes> {
        match content {
            Content::Inline(bytes) => Ok(bytes.clone()),
            Content::Stored(id) => self.stored(id).await,
        }
    }
}

impl dyn Plan {
    pub async fn load(&self, content: &Content) -> Result<Bytes> {
        match content {
            Content::Inline(bytes) => Ok(bytes.clone()),
            Content::Stored(id) => self.stored(id).await,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origins {
    pub ours: Option<Version>,
    pub theirs: Option<Version>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StepChanges {
    pub before: Vec<Change>,
    pub after: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checked {
    pub passed: bool,
    /// Standard output and standard error, interleaved.
    pub output: String,
}
