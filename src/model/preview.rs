//! What an operation would do now.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{
    Conflict, Document, FilePath, Hasher, Operation, ProposalContent, Reason, TrafficChange, Version,
};

/// A file above this size is never split into lines: a conflict in it is a whole-file choice.
pub const MAX_TEXT_BYTES: usize = 64 << 20;

/// The state that a submission depends on, by name: `source_tip`, `target_tip`, `draft_hash`…
pub type Bound = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub struct Preview {
    pub operation: Operation,
    /// From [`preview_hash`].
    pub hash: String,
    pub bound: Bound,
    pub sides: Sides,
    /// What will be written and where, a short sentence each, for the Submit screen.
    pub effects: Vec<String>,
    /// The default message, if the operation records one.
    pub message: Option<String>,
    /// Why submitting would write nothing, such as "main already contains topic".
    pub no_change: Option<String>,
    /// Why a submission would be refused as things stand. Only a warning: the write looks again.
    pub blocked: Option<String>,
    /// The whole result against the target, by path. Conflicted files are in it too.
    pub changes: Vec<Change>,
    /// In the order of review. A path has several entries when, say, mode and content both conflict.
    pub files: Vec<ConflictedFile>,
    /// Faults in files that merged cleanly.
    pub problems: Vec<Problem>,
    /// The commits that a rebase replays, oldest first.
    pub steps: Vec<Step>,
    pub abilities: Abilities,
    /// For a deployment, which has no changes to files.
    pub traffic: Option<TrafficChange>,
    /// For an existing proposal. Approving or merging it leaves nothing to decide: the author's
    /// conflicts and choices are in here, and `changes` has their result.
    pub proposal: Option<Arc<ProposalContent>>,
    pub reason: Reason,
}

/// What a review of this preview may offer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Abilities {
    /// Files in the result can be edited as a whole.
    pub edit: bool,
    /// Finished files can be written while others are still undecided.
    pub save_early: bool,
    /// A command can be run on the result.
    pub check: bool,
    /// The write goes over a network, so waiting for it can be given up.
    pub remote: bool,
}

/// What screens call the three sides: `main`, `feature/limits`, `stash@{0}`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sides {
    pub base: String,
    pub ours: String,
    pub theirs: String,
}

impl Sides {
    /// Puts the names in place of `{ours}` and `{theirs}`.
    pub fn fill(&self, template: &str) -> String {
        let parts = template.split("{ours}").map(|part| part.replace("{theirs}", &self.theirs));
        parts.collect::<Vec<_>>().join(&self.ours)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: FilePath,
    pub status: Status,
    /// The old path of a renamed file.
    pub from: Option<FilePath>,
    pub before: Option<Content>,
    /// Absent for a deleted file, and for a conflicted one, whose result depends on decisions.
    pub after: Option<Content>,
    /// What a diff of the content does not show, such as "becomes executable".
    pub note: Option<String>,
    /// It is a regular file in the result, so an edit can replace its content.
    pub editable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Added,
    Modified,
    Deleted,
    Renamed,
    Conflicted,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Inline(Bytes),
    /// An id that the backend loads on request.
    Stored(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConflictedFile {
    pub path: FilePath,
    /// An index into [`Preview::steps`].
    pub step: Option<usize>,
    /// For a whole-entry conflict, that conflict alone.
    pub document: Arc<Document>,
}

/// A fault in the result that is no conflict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub path: FilePath,
    /// Counted from 1, or 0 if it is about no line.
    pub line: usize,
    pub message: String,
}

impl Problem {
    /// `values.yaml:12`
    pub fn place(&self) -> String {
        if self.line == 0 { self.path.to_string() } else { format!("{}:{}", self.path, self.line) }
    }
}

/// One commit of a rebase.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub commit: Version,
    pub state: StepState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepState {
    Clean,
    /// It has conflicts, decided or not.
    Conflicted,
    /// It changes nothing, by itself or as its conflicts are decided.
    Empty,
    AlreadyUpstream,
    Dropped,
    /// It cannot be replayed until an earlier conflict is decided.
    Waiting,
}

impl StepState {
    pub fn is_left_out(self) -> bool {
        matches!(self, Self::Empty | Self::AlreadyUpstream | Self::Dropped)
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Clean => "clean",
            Self::Conflicted => "conflicted",
            Self::Empty => "empty",
            Self::AlreadyUpstream => "already upstream",
            Self::Dropped => "dropped",
            Self::Waiting => "waiting",
        }
    }
}

impl Preview {
    /// A preview with nothing in it yet.
    pub fn new(operation: Operation, hash: String, bound: Bound, sides: Sides) -> Self {
        Self {
            operation,
            hash,
            bound,
            sides,
            effects: Vec::new(),
            message: None,
            no_change: None,
            blocked: None,
            changes: Vec::new(),
            files: Vec::new(),
            problems: Vec::new(),
            steps: Vec::new(),
            abilities: Abilities::default(),
            traffic: None,
            proposal: None,
            reason: Reason::NotTaken,
        }
    }

    pub fn conflicts(&self) -> impl Iterator<Item = (&ConflictedFile, &Conflict)> {
        self.files
            .iter()
            .flat_map(|file| file.document.conflicts.iter().map(move |conflict| (file, conflict)))
    }

    pub fn change(&self, path: &FilePath) -> Option<&Change> {
        self.changes.iter().find(|change| change.path == *path)
    }
}

/// Starts a preview hash; the backend adds the result before any decision. The operation must have
/// its defaults filled in, so that spelling one out does not change the hash.
pub fn preview_hash(operation: &Operation, bound: &Bound) -> Hasher {
    let hasher = Hasher::new().with(serde_json::json!(operation).to_string());
    bound.iter().fold(hasher, |hasher, (name, value)| hasher.with(name).with(value))
}
