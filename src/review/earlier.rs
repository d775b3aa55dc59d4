//! What a refresh keeps of the preview before it: what moved, and choices that can be taken again.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::model::{
    Bound, Choices, Conflict, ConflictId, Content, Decision, FilePath, Hasher, Preview, ProposalContent,
    Text, short,
};

/// A conflict as it is remembered once its preview is gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Seen {
    pub id: ConflictId,
    pub path: FilePath,
    /// The same for two conflicts over one field, or over the same base lines.
    pub anchor: String,
}

impl Seen {
    pub fn new(path: &FilePath, conflict: &Conflict) -> Self {
        let anchor = match &conflict.field {
            Some(field) => Hasher::new().with(field),
            None => Hasher::new().with_optional(conflict.base.as_ref()),
        };
        let anchor = short(&anchor.with(path.as_bytes()).finish()).into();
        Self { id: conflict.id.clone(), path: path.clone(), anchor }
    }
}

/// A choice that no longer counts. It takes an explicit act to make it count again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Earlier {
    /// Empty for a dropped commit.
    pub path: FilePath,
    pub choice: EarlierChoice,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EarlierChoice {
    Decision {
        id: ConflictId,
        anchor: String,
        decision: Decision,
    },
    /// `over` is the fingerprint of the file that was edited.
    Edit {
        text: Text,
        over: String,
    },
    Drop {
        commit: String,
    },
    /// It was still in an editor, and never became a choice.
    Unfinished {
        text: Text,
    },
}

impl Earlier {
    /// What the user typed, which is never thrown away.
    pub fn typed(&self) -> Option<&Text> {
        match &self.choice {
            EarlierChoice::Decision { decision, .. } => decision.text(),
            EarlierChoice::Edit { text, .. } | EarlierChoice::Unfinished { text } => Some(text),
            EarlierChoice::Drop { .. } => None,
        }
    }

    pub(super) fn conflict_id(&self) -> Option<&ConflictId> {
        match &self.choice {
            EarlierChoice::Decision { id, .. } => Some(id),
            _ => None,
        }
    }
}

/// An edit of the whole was made over another result, so only its text is kept.
pub(super) fn held_by(proposal: &ProposalContent) -> impl Iterator<Item = Earlier> {
    let Choices { decisions, edits, .. } = &proposal.choices;
    let decided = proposal.files.iter().flat_map(move |file| {
        file.document.conflicts.iter().filter_map(move |conflict| {
            let (Seen { id, path, anchor }, decision) =
                (Seen::new(&file.path, conflict), decisions.get(&conflict.id)?);
            Some(Earlier { path, choice: EarlierChoice::Decision { id, anchor, decision: decision.clone() } })
        })
    });
    let typed = edits
        .clone()
        .into_iter()
        .map(|(path, text)| Earlier { path, choice: EarlierChoice::Unfinished { text } });
    decided.chain(typed)
}

/// How a new preview differs from the one that it replaces.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Moved {
    pub code: String,
    pub earlier_hash: String,
    pub earlier_bound: Bound,
    /// The present conflicts in order, then those that are gone.
    pub conflicts: Vec<MovedConflict>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MovedConflict {
    pub id: ConflictId,
    pub path: FilePath,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    New,
    /// The same place, with other sides.
    Changed,
    Gone,
    Same,
}

pub(super) fn fates(before: &[Seen], now: &[Seen]) -> Vec<MovedConflict> {
    let ids = |list: &[Seen]| list.iter().map(|seen| seen.id.clone()).collect::<HashSet<_>>();
    let (ids_before, ids_now) = (ids(before), ids(now));
    let mut vanished: HashMap<&str, Vec<&Seen>> = HashMap::new();
    for seen in before.iter().rev().filter(|seen| !ids_now.contains(&seen.id)) {
        vanished.entry(&seen.anchor).or_default().push(seen);
    }
    let row = |seen: &Seen, fate| MovedConflict { id: seen.id.clone(), path: seen.path.clone(), fate };
    let mut rows = Vec::new();
    for seen in now {
        let fate = if ids_before.contains(&seen.id) {
            Fate::Same
        } else if vanished.get_mut(seen.anchor.as_str()).and_then(Vec::pop).is_some() {
            Fate::Changed
        } else {
            Fate::New
        };
        rows.push(row(seen, fate));
    }
    let gone: HashSet<_> = vanished.into_values().flatten().map(|seen| &seen.id).collect();
    rows.extend(before.iter().filter(|seen| gone.contains(&seen.id)).map(|seen| row(seen, Fate::Gone)));
    rows
}

/// Changes whenever the preview of this one file does.
pub(super) fn fingerprint(preview: &Preview, path: &FilePath) -> String {
    let mut hasher = Hasher::new();
    if let Some(change) = preview.change(path) {
        for content in [&change.before, &change.after] {
            hasher = hasher.with_optional(content.as_ref().map(|content| match content {
                Content::Inline(bytes) => bytes.as_ref(),
                Content::Stored(id) => id.as_bytes(),
            }));
        }
        hasher = hasher.with_optional(change.note.as_ref());
    }
    for file in preview.files.iter().filter(|file| file.path == *path) {
        hasher = file.document.conflicts.iter().fold(hasher, |hasher, conflict| hasher.with(&conflict.id));
        hasher = crate::merge::pieces(&file.document, |_| Decision::Ours).iter().fold(hasher, Hasher::with);
    }
    hasher.finish()
}
