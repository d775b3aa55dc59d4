//! How a branch compares with another. The service counts versions only in its list of all branches.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{Mutex, OnceCell};

use super::ElevenLabs;
use super::plan::{Direction, Pair};
use super::read::Branches;
use super::wire::Branch;
use crate::backend::{Error, Observer, Result};
use crate::model::Standing;

/// How long one list serves. Reading it anew for each branch would cost the square of their number.
const FRESH: Duration = Duration::from_secs(5);

/// The list with its counts, and when it came. Comparisons that start meanwhile wait for the same one.
type List = OnceCell<(Instant, Arc<Branches>)>;

#[derive(Default)]
pub struct Counted(Mutex<Arc<List>>);

impl Counted {
    pub async fn forget(&self) {
        *self.0.lock().await = Arc::default();
    }
}

impl ElevenLabs {
    async fn counted_branches(&self, observer: &Observer) -> Result<Arc<Branches>> {
        let list = {
            let mut list = self.cache.counted.0.lock().await;
            if list.get().is_some_and(|(read, _)| read.elapsed() > FRESH) {
                *list = Arc::default();
            }
            list.clone()
        };
        let read = async || self.all_branches(true, observer).await.map(|it| (Instant::now(), Arc::new(it)));
        Ok(list.get_or_try_init(read).await?.1.clone())
    }

    pub(super) async fn compare(
        &self,
        branch: &str,
        against: Option<&str>,
        observer: &Observer,
    ) -> Result<Standing> {
        let mut branches = self.counted_branches(observer).await?;
        // The caller may know of a branch that is newer than the list.
        if branches.find(Some(branch)).is_err() {
            self.cache.counted.forget().await;
            branches = self.counted_branches(observer).await?;
        }
        let (source, target) = (branches.find(Some(branch))?, branches.find(against)?);
        if source.id == target.id {
            return Ok(Standing::default());
        }
        let counts = |branch: &Branch, base: &Branch| {
            let compared_with = branch.base_branch_id.as_ref().or(branches.main_id.as_ref());
            branch.commits_ahead.zip(branch.commits_behind).filter(|_| compared_with == Some(&base.id))
        };
        let reversed = || counts(target, source).map(|(ahead, behind)| (behind, ahead));
        let (ahead, behind) = counts(source, target).or_else(reversed).ok_or_else(|| {
            Error::refused(
                "unsupported",
                "ElevenLabs counts versions only against a branch's own base; preview the merge instead",
            )
        })?;
        let preview =
            self.ask_preview(Pair { direction: Direction::Merge, source, target }, false, observer).await?;
        Ok(Standing { ahead, behind, conflicts: preview.conflicts.map_or(0, |conflicts| conflicts.len()) })
    }
}
