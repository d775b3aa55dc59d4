//! Versions that already exist, and what happened around them.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Change, FilePath, Traffic};

/// A commit, or a version of a configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub id: String,
    /// The branch's own parent comes first.
    pub parents: Vec<String>,
    pub message: String,
    pub author: String,
    /// Seconds since the Unix epoch.
    pub time: i64,
}

impl Version {
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

/// Which part of a list to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Paging {
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// A backend may give fewer, even none, and still have more.
    pub limit: usize,
}

impl Paging {
    pub fn first(limit: usize) -> Self {
        Self { cursor: None, limit }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Absent on the last page.
    pub next: Option<String>,
}

impl<T> Page<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), next: self.next }
    }
}

/// A version with what is in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VersionContent {
    pub version: Version,
    /// The whole JSON document, where a version is one. A commit has none.
    pub config: Option<Bytes>,
    /// Against its first parent.
    pub changes: Vec<Change>,
}

/// What to find the last change of: a file, a field in it, or a line of either.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spot {
    /// From the top, unless it starts with `.` or `/`. Not needed where a version is one document.
    pub path: Option<FilePath>,
    /// A JSON Pointer.
    pub field: Option<String>,
    /// Counted from 1.
    pub line: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blame {
    pub version: Version,
    /// False if the search stopped at a limit: the change is in `version` or before it.
    pub exact: bool,
}

/// One row of the timeline.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Event {
    /// What happened, in a word or two: `published`, `merged`, `approved`, `deployed`…
    pub kind: String,
    pub actor: String,
    pub time: i64,
    pub message: String,
    pub branch: Option<String>,
    /// The version that it made.
    pub version: Option<String>,
    pub proposal: Option<String>,
    /// The split that it deployed.
    pub traffic: Option<Traffic>,
    /// Why it went around the approval rule, or why traffic moved.
    pub reason: Option<String>,
    /// How it went around the rule: `restore` or `override`.
    pub bypass: Option<String>,
}

impl From<Version> for Event {
    fn from(Version { id, parents, message, author, time }: Version) -> Self {
        let kind = if parents.len() > 1 { "merged" } else { "committed" };
        Self { kind: kind.into(), actor: author, time, message, version: Some(id), ..Self::default() }
    }
}
