//! A write as the journal keeps it, and what can come of it.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Error, Result};
use crate::model::Operation;

/// One write, complete: sending it again sends the same bytes. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Intent {
    /// A UUIDv7, chosen before the first attempt.
    pub id: Uuid,
    /// What it does, such as "merge topic into main".
    pub summary: String,
    pub resend: Resend,
    /// The backend's own description, which is all that it needs to send or look up the write.
    pub body: serde_json::Value,
}

/// Whether a write that is not found may be sent again without asking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resend {
    /// It cannot apply twice: the server deduplicates it, or its success uses up its binding.
    Safe,
    Ask,
}

impl Intent {
    pub fn new(id: Uuid, summary: String, resend: Resend, body: &impl Serialize) -> Result<Self> {
        let body = serde_json::to_value(body)
            .map_err(|error| Error::refused("journal", format!("cannot record \"{summary}\": {error}")))?;
        Ok(Self { id, summary, resend, body })
    }

    pub fn body<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.body).map_err(|error| {
            Error::refused(
                "journal",
                format!("the journal's record of write {} is damaged: {error}", self.id),
            )
        })
    }
}

/// An intent on its way.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub intent: Intent,
    /// Where to keep the bytes that this write replaces. The backend creates it if it needs it.
    pub keep_dir: PathBuf,
}

/// A write that succeeded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Landed {
    pub outcome: Outcome,
    /// The commit or version that the target now has, or the hash of what was written.
    pub version: Option<String>,
    /// What happened, in a sentence.
    pub summary: String,
    /// What else the user must know: a hook's output, a value that someone else's write replaced.
    pub notes: Vec<String>,
    /// Further fields for the JSON answer, such as `draft_hash`.
    pub fields: serde_json::Map<String, serde_json::Value>,
    /// The answer was lost, and this is the result of looking it up.
    pub recovered: bool,
    pub next: Option<Next>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    #[default]
    Applied,
    NoChange,
}

/// What to offer after a landing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    /// [`super::Backend::resume`], which runs this command, such as `git rebase --continue`.
    Resume(String),
    Review(Operation),
}

/// What became of a write whose answer was lost. Each string is the evidence, in a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Landed(Landed),
    /// Not so far. The first attempt may still land.
    NotYet(String),
    /// It did not land and no longer can; whatever it had begun is undone.
    Abandoned(String),
    /// Something else took its place.
    Overtaken(String),
}
