//! One review in progress: the choices, their undo history, and what a refresh does to them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::earlier::{Earlier, EarlierChoice, Moved, Seen, fates, fingerprint, held_by};
use crate::model::{
    Bound, Choices, Conflict, ConflictId, ConflictedFile, Decision, FilePath, Preview, ProposalContent, Text,
    pairs,
};

/// Indexes into the preview's files, and into that file's conflicts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub file: usize,
    pub conflict: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comment {
    pub path: FilePath,
    pub on: Subject,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    File,
    /// Of the result, counted from 1.
    Line(usize),
    Field(String),
    Conflict(ConflictId),
}

/// All of a review that outlives the process. It is cheap to copy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    preview_hash: String,
    bound: Bound,
    seen: Arc<Vec<Seen>>,
    choices: Choices,
    earlier: Arc<Vec<Earlier>>,
    /// Each with the fingerprint of the file that was viewed.
    #[serde(with = "pairs")]
    viewed: BTreeMap<FilePath, String>,
    comments: Vec<Comment>,
    message: Option<String>,
    cursor: Option<ConflictId>,
}

impl Snapshot {
    /// Nothing in it is the user's own work.
    pub fn is_blank(&self) -> bool {
        self.choices.is_empty() && self.viewed.is_empty() && self.earlier.is_empty() && !self.has_typed_text()
    }

    pub fn has_typed_text(&self) -> bool {
        self.message.is_some()
            || !self.comments.is_empty()
            || !self.choices.edits.is_empty()
            || self.choices.decisions.values().any(|decision| decision.text().is_some())
            || self.earlier.iter().any(|earlier| earlier.typed().is_some())
    }

    /// How many conflicts are decided, and how many there are.
    pub fn progress(&self) -> (usize, usize) {
        let decided = self.seen.iter().filter(|seen| self.choices.decisions.contains_key(&seen.id));
        (decided.count(), self.seen.len())
    }
}

/// Sets one choice. Applying it yields the one that sets it back.
#[derive(Clone, Debug)]
enum Set {
    Decision(ConflictId, Option<Decision>),
    Edit(FilePath, Option<Text>),
    Drop(String, bool),
}

#[derive(Clone, Debug)]
pub struct Review {
    preview: Arc<Preview>,
    order: Vec<Position>,
    positions: HashMap<ConflictId, Position>,
    work: Snapshot,
    undo: Vec<Vec<Set>>,
    redo: Vec<Vec<Set>>,
}

impl Review {
    pub fn new(preview: Arc<Preview>) -> Self {
        Self::holding(preview, Snapshot::default())
    }

    /// Reopens a saved review. If the preview is another one by now, that is a refresh.
    pub fn reopen(preview: Arc<Preview>, saved: Snapshot) -> (Self, Option<Moved>) {
        if saved.preview_hash == preview.hash {
            return (Self::holding(preview, saved), None);
        }
        let code = preview.operation.stale_code();
        let (review, moved) = Self::after_move(preview, saved, code);
        (review, Some(moved))
    }

    fn holding(preview: Arc<Preview>, mut work: Snapshot) -> Self {
        let mut order = Vec::new();
        let mut positions = HashMap::new();
        let mut seen = Vec::new();
        for (file, ConflictedFile { path, document, .. }) in preview.files.iter().enumerate() {
            for (index, conflict) in document.conflicts.iter().enumerate() {
                let position = Position { file, conflict: index };
                order.push(position);
                positions.insert(conflict.id.clone(), position);
                seen.push(Seen::new(path, conflict));
            }
        }
        work.preview_hash.clone_from(&preview.hash);
        work.bound.clone_from(&preview.bound);
        work.seen = Arc::new(seen);
        work.viewed.retain(|path, viewed| *viewed == fingerprint(&preview, path));
        Self { preview, order, positions, work, undo: Vec::new(), redo: Vec::new() }
    }

    fn after_move(preview: Arc<Preview>, mut work: Snapshot, code: &str) -> (Self, Moved) {
        let choices = mem::take(&mut work.choices);
        let (earlier_hash, earlier_bound) = (work.preview_hash.clone(), work.bound.clone());
        let before = work.seen.clone();
        let seen: HashMap<_, _> = before.iter().map(|seen| (&seen.id, seen)).collect();
        let earlier = Arc::make_mut(&mut work.earlier);
        earlier.retain(|old| {
            old.typed().is_some() || !old.conflict_id().is_some_and(|id| choices.decisions.contains_key(id))
        });
        for (id, decision) in choices.decisions {
            let (path, anchor) =
                seen.get(&id).map(|seen| (seen.path.clone(), seen.anchor.clone())).unwrap_or_default();
            work.viewed.remove(&path);
            earlier.push(Earlier { path, choice: EarlierChoice::Decision { id, anchor, decision } });
        }
        // Edits were recorded among the earlier choices when they were made.
        work.viewed.retain(|path, _| !choices.edits.contains_key(path));
        for commit in choices.drop {
            let dropped = Earlier { path: FilePath::default(), choice: EarlierChoice::Drop { commit } };
            earlier.retain(|old| *old != dropped);
            earlier.push(dropped);
        }
        let review = Self::holding(preview, work);
        let conflicts = fates(&before, &review.work.seen);
        (review, Moved { code: code.into(), earlier_hash, earlier_bound, conflicts })
    }

    /// Moves to a newly loaded preview. If it is another one, every conflict is undecided again.
    pub fn refresh(&mut self, preview: Arc<Preview>, code: &str) -> Option<Moved> {
        if preview.hash == self.preview.hash {
            self.replayed(preview);
            return None;
        }
        let (review, moved) = Self::after_move(preview, mem::take(&mut self.work), code);
        *self = review;
        Some(moved)
    }

    /// Takes the same preview, replayed further or differently. Choices and their history stay.
    pub fn replayed(&mut self, preview: Arc<Preview>) {
        let (undo, redo) = (mem::take(&mut self.undo), mem::take(&mut self.redo));
        *self = Self { undo, redo, ..Self::holding(preview, mem::take(&mut self.work)) };
    }

    /// Moves to the preview that follows an early save. Choices in the other files still count,
    /// unless one of those files moved too.
    pub fn saved_early(&mut self, preview: Arc<Preview>) -> Option<Moved> {
        if preview.bound.iter().any(|(name, value)| self.preview.bound.get(name) != Some(value)) {
            return self.refresh(preview.clone(), preview.operation.stale_code());
        }
        *self = Self::holding(preview, mem::take(&mut self.work));
        self.work.choices = self.choices_in_force();
        None
    }

    pub fn preview(&self) -> &Arc<Preview> {
        &self.preview
    }

    pub fn snapshot(&self) -> Snapshot {
        self.work.clone()
    }

    /// Every conflict, in the order of review.
    pub fn order(&self) -> &[Position] {
        &self.order
    }

    pub fn position(&self, id: &str) -> Option<Position> {
        self.positions.get(id).copied()
    }

    pub fn conflict(&self, position: Position) -> Option<&Conflict> {
        self.preview.files.get(position.file)?.document.conflicts.get(position.conflict)
    }

    pub fn decision(&self, position: Position) -> Option<&Decision> {
        self.work.choices.decisions.get(&self.conflict(position)?.id)
    }

    /// How many conflicts are decided, and how many there are.
    pub fn progress(&self) -> (usize, usize) {
        self.work.progress()
    }

    /// The first undecided conflict after `from`, going round to the start.
    pub fn next_undecided(&self, from: Position) -> Option<Position> {
        let (before, after) = self.order.split_at(self.order.partition_point(|position| *position <= from));
        after.iter().chain(before).copied().find(|position| self.decision(*position).is_none())
    }

    /// In a rebase, these include answers to conflicts that a replay has yet to reach, or has left behind.
    pub fn choices(&self) -> &Choices {
        &self.work.choices
    }

    /// The choices that apply to the preview as it stands: what a submission carries.
    pub fn choices_in_force(&self) -> Choices {
        let mut choices = self.work.choices.clone();
        choices.decisions.retain(|id, _| self.positions.contains_key(id));
        choices.edits.retain(|path, _| self.preview.change(path).is_some());
        choices
    }

    /// Decides conflicts as one step of undo, and returns how many took it. `None` reopens a conflict.
    pub fn decide(&mut self, decisions: impl IntoIterator<Item = (Position, Option<Decision>)>) -> usize {
        let mut sets = Vec::new();
        let mut edited = HashSet::new();
        for (position, decision) in decisions {
            let (Some(file), Some(conflict)) =
                (self.preview.files.get(position.file), self.conflict(position))
            else {
                continue;
            };
            if decision.as_ref().is_none_or(|decision| conflict.allows(decision.take())) {
                sets.push(Set::Decision(conflict.id.clone(), decision));
                edited.extend(self.work.choices.edits.contains_key(&file.path).then(|| file.path.clone()));
            }
        }
        let taken = sets.len();
        // An edit of the whole file would hide the new decision.
        sets.extend(edited.into_iter().map(|path| Set::Edit(path, None)));
        self.record(sets);
        taken
    }

    /// Replaces the whole content of a file in the result; `None` takes the edit back.
    pub fn edit(&mut self, path: FilePath, text: Option<Text>) {
        if let Some(text) = text.clone() {
            // Only now is it known what the text was typed over.
            let over = fingerprint(&self.preview, &path);
            let earlier = Arc::make_mut(&mut self.work.earlier);
            earlier.retain(|old| {
                old.path != path
                    || !matches!(&old.choice, EarlierChoice::Edit { over: other, .. } if *other == over)
            });
            earlier.push(Earlier { path: path.clone(), choice: EarlierChoice::Edit { text, over } });
        }
        self.record(vec![Set::Edit(path, text)]);
    }

    /// Also withdraws the edits of whole files, which would bring that commit's lines back or lose them.
    /// Their text stays among the earlier choices.
    pub fn set_dropped(&mut self, commit: String, dropped: bool) {
        let edits = self.work.choices.edits.keys().map(|path| Set::Edit(path.clone(), None));
        self.record(edits.chain([Set::Drop(commit, dropped)]).collect());
    }

    /// Takes a whole set of choices, such as a colleague's, as one step of undo.
    pub fn adopt(&mut self, choices: Choices) {
        let old = &self.work.choices;
        let mut sets: Vec<_> = old.decisions.keys().map(|id| Set::Decision(id.clone(), None)).collect();
        sets.extend(old.edits.keys().map(|path| Set::Edit(path.clone(), None)));
        sets.extend(old.drop.iter().map(|commit| Set::Drop(commit.clone(), false)));
        sets.extend(choices.decisions.into_iter().map(|(id, decision)| Set::Decision(id, Some(decision))));
        sets.extend(choices.drop.into_iter().map(|commit| Set::Drop(commit, true)));
        self.record(sets);
        let steps = self.undo.len();
        for (path, text) in choices.edits {
            self.edit(path, Some(text));
        }
        self.join_steps(steps.saturating_sub(1));
    }

    /// Returns `None` if there is nothing to undo, else the first conflict that it touched, if any.
    pub fn undo(&mut self) -> Option<Option<Position>> {
        let step = self.undo.pop()?;
        let (inverse, touched) = self.apply(step);
        self.redo.push(inverse);
        Some(touched)
    }

    pub fn redo(&mut self) -> Option<Option<Position>> {
        let step = self.redo.pop()?;
        let (inverse, touched) = self.apply(step);
        self.undo.push(inverse);
        Some(touched)
    }

    fn record(&mut self, sets: Vec<Set>) {
        if !sets.is_empty() {
            let (inverse, _) = self.apply(sets);
            self.undo.push(inverse);
            self.redo.clear();
        }
    }

    /// Makes one step of undo out of all but the first `keep`.
    fn join_steps(&mut self, keep: usize) {
        let joined: Vec<_> = self.undo.drain(keep..).rev().flatten().collect();
        self.undo.extend((!joined.is_empty()).then_some(joined));
    }

    fn apply(&mut self, sets: Vec<Set>) -> (Vec<Set>, Option<Position>) {
        fn put<K: Ord + Clone, V>(map: &mut BTreeMap<K, V>, key: &K, value: Option<V>) -> Option<V> {
            match value {
                Some(value) => map.insert(key.clone(), value),
                None => map.remove(key),
            }
        }
        let Snapshot { choices, viewed, .. } = &mut self.work;
        let mut touched = Vec::new();
        let mut inverse = Vec::new();
        for set in sets {
            inverse.push(match set {
                Set::Decision(id, decision) => {
                    if let Some(position) = self.positions.get(&id) {
                        touched.push(*position);
                        viewed.remove(&self.preview.files[position.file].path);
                    }
                    let old = put(&mut choices.decisions, &id, decision);
                    Set::Decision(id, old)
                }
                Set::Edit(path, text) => {
                    viewed.remove(&path);
                    let old = put(&mut choices.edits, &path, text);
                    Set::Edit(path, old)
                }
                Set::Drop(commit, true) => Set::Drop(commit.clone(), !choices.drop.insert(commit)),
                Set::Drop(commit, false) => Set::Drop(commit.clone(), choices.drop.remove(&commit)),
            });
        }
        inverse.reverse();
        (inverse, touched.into_iter().min())
    }

    /// The choice made for this very conflict before a refresh.
    pub fn earlier_decision(&self, position: Position) -> Option<&Decision> {
        let wanted = &self.conflict(position)?.id;
        self.work.earlier.iter().rev().find_map(|earlier| match &earlier.choice {
            EarlierChoice::Decision { id, decision, .. } if id == wanted => Some(decision),
            _ => None,
        })
    }

    /// Text that was typed for this place when its sides were different: a start for a new edit.
    pub fn earlier_text(&self, position: Position) -> Option<&Text> {
        let wanted = &self.work.seen.get(self.order.binary_search(&position).ok()?)?.anchor;
        self.work.earlier.iter().rev().find_map(|earlier| match &earlier.choice {
            EarlierChoice::Decision { anchor, decision, .. } if anchor == wanted => decision.text(),
            _ => None,
        })
    }

    /// Earlier choices that are not in force now, oldest first.
    pub fn earlier(&self) -> impl DoubleEndedIterator<Item = &Earlier> {
        let choices = &self.work.choices;
        self.work.earlier.iter().filter(|earlier| match &earlier.choice {
            EarlierChoice::Decision { id, decision, .. } => choices.decisions.get(id) != Some(decision),
            EarlierChoice::Edit { text, .. } => choices.edits.get(&earlier.path) != Some(text),
            EarlierChoice::Drop { commit } => !choices.drop.contains(commit),
            EarlierChoice::Unfinished { .. } => true,
        })
    }

    /// What it was chosen for is unchanged.
    pub fn can_retake(&self, earlier: &Earlier) -> bool {
        match &earlier.choice {
            EarlierChoice::Decision { id, .. } => self.positions.contains_key(id),
            EarlierChoice::Edit { over, .. } => *over == fingerprint(&self.preview, &earlier.path),
            EarlierChoice::Drop { commit } => self.preview.steps.iter().any(|step| step.commit.id == *commit),
            EarlierChoice::Unfinished { .. } => false,
        }
    }

    /// Takes again those of `list` that can be, as one step of undo, and returns how many.
    pub fn retake(&mut self, mut list: Vec<Earlier>) -> usize {
        list.retain(|earlier| self.can_retake(earlier));
        // Edits go last, since a decision takes back the edit of its file.
        list.sort_by_key(|earlier| matches!(earlier.choice, EarlierChoice::Edit { .. }));
        let (steps, count) = (self.undo.len(), list.len());
        for Earlier { path, choice } in list {
            match choice {
                EarlierChoice::Decision { id, decision, .. } => {
                    self.decide(self.position(&id).map(|position| (position, Some(decision))));
                }
                EarlierChoice::Edit { text, .. } => self.edit(path, Some(text)),
                EarlierChoice::Drop { commit } => self.set_dropped(commit, true),
                EarlierChoice::Unfinished { .. } => {}
            }
        }
        self.join_steps(steps);
        count
    }

    /// Offers the choices that a proposal holds as earlier ones, to whoever decides it again.
    pub fn recall(&mut self, proposal: &ProposalContent) {
        let earlier = Arc::make_mut(&mut self.work.earlier);
        let fresh: Vec<_> = held_by(proposal).filter(|choice| !earlier.contains(choice)).collect();
        earlier.splice(..0, fresh);
    }

    /// Keeps text that was in an editor when the preview moved or the program ended.
    pub fn keep_unfinished(&mut self, path: FilePath, text: Text) {
        Arc::make_mut(&mut self.work.earlier)
            .push(Earlier { path, choice: EarlierChoice::Unfinished { text } });
    }

    pub fn is_viewed(&self, path: &FilePath) -> bool {
        self.work.viewed.contains_key(path)
    }

    /// The mark clears when the file's preview, or a choice in it, changes.
    pub fn toggle_viewed(&mut self, path: &FilePath) {
        if self.work.viewed.remove(path).is_none() {
            self.work.viewed.insert(path.clone(), fingerprint(&self.preview, path));
        }
    }

    pub fn comments(&self) -> &[Comment] {
        &self.work.comments
    }

    /// Replaces the comment on the same subject. An empty one removes it.
    pub fn comment(&mut self, comment: Comment) {
        self.work.comments.retain(|old| old.path != comment.path || old.on != comment.on);
        if !comment.text.trim().is_empty() {
            self.work.comments.push(comment);
        }
    }

    /// The user's message, else the preview's. `None` if the operation records none.
    pub fn message(&self) -> Option<&str> {
        let default = self.preview.message.as_deref()?;
        Some(self.work.message.as_deref().unwrap_or(default))
    }

    pub fn set_message(&mut self, message: String) {
        self.work.message = (Some(&message) != self.preview.message.as_ref()).then_some(message);
    }

    /// Where the review was left, else its first undecided conflict, else its first.
    pub fn cursor(&self) -> Option<Position> {
        let saved = self.work.cursor.as_ref().and_then(|id| self.position(id));
        let undecided = || self.order.iter().copied().find(|position| self.decision(*position).is_none());
        saved.or_else(undecided).or(self.order.first().copied())
    }

    pub fn set_cursor(&mut self, position: Position) {
        self.work.cursor = self.conflict(position).map(|conflict| conflict.id.clone());
    }
}
