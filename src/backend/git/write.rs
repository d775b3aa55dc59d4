//! The kinds of write, as the journal keeps them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::landing::{Landing, Receipt};
use super::remote;
use super::repo::Repo;
use super::resolve::Staging;
use crate::backend::{Attempt, Error, Intent, Landed, Observer, Resend, Result, Verdict};
use crate::model::Text;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Write {
    /// Moves a branch, here or on a remote.
    Land(Box<Landing>),
    /// Writes and stages resolved files.
    Stage(Staging),
}

impl From<Landing> for Write {
    fn from(landing: Landing) -> Self {
        Self::Land(Box::new(landing))
    }
}

impl Write {
    /// With `GIT_DIR`, one work tree can stand for several repositories, and another knows nothing of it.
    pub fn of(intent: &Intent, repo: &Repo) -> Result<Self> {
        let (made_in, write) = intent.body::<(Text, Self)>()?;
        if made_in.as_path() != repo.common_dir {
            let message =
                format!("this write went to {made_in}; set GIT_DIR and GIT_WORK_TREE as they were then");
            return Err(Error::refused("not_a_repository", message));
        }
        Ok(write)
    }

    pub fn intent(self, id: Uuid, repo: &Repo) -> Result<Intent> {
        let summary = match &self {
            Self::Land(landing) => landing.action.clone(),
            Self::Stage(staging) => staging.action(),
        };
        // Success uses up the binding of each: the tip moves, or the conflicts go.
        Intent::new(id, summary, Resend::Safe, &(Text::from(repo.common_dir.as_path()), self))
    }

    pub fn send(&self, repo: &Arc<Repo>, attempt: &Attempt, observer: &Observer) -> Result<Landed> {
        match self {
            Self::Land(landing) => match &landing.target.remote {
                Some(branch) => remote::push(repo, landing, branch, observer)
                    .inspect(|_| note_push(repo, attempt, landing)),
                None => landing.send(repo, attempt, observer),
            },
            Self::Stage(staging) => staging.send(repo, attempt),
        }
    }

    pub fn look_up(&self, repo: &Arc<Repo>, attempt: &Attempt, observer: &Observer) -> Result<Verdict> {
        match self {
            Self::Land(landing) => match &landing.target.remote {
                Some(branch) => remote::look_up(repo, landing, branch, observer).inspect(|verdict| {
                    if matches!(verdict, Verdict::Landed(_)) {
                        note_push(repo, attempt, landing);
                    }
                }),
                None => landing.look_up(repo, attempt, observer),
            },
            Self::Stage(staging) => staging.look_up(repo, attempt),
        }
    }
}

/// Only so that `undo` can mention it: the push has landed whether or not this is written.
fn note_push(repo: &Repo, attempt: &Attempt, landing: &Landing) {
    let _ = Receipt::write(repo, attempt.intent.id, landing);
}
