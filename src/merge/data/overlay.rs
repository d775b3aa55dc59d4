//! Lays the merge of a file's structure over its line merge. A line conflict becomes conflicts on
//! fields, or keeps its place and gains the structure's answer as a suggestion.

use std::ops::Range;

use bytes::Bytes;
use foldhash::{HashMap, HashSet};

use super::Format;
use super::splice::{Outcome, Spliced, Unmergeable, fill, proposal};
use super::tree::{Node, Tree};
use crate::merge::build::{Builder, conflict_of, texts_of};
use crate::merge::diff::{self, Hunk};
use crate::merge::lines::{self, Lines};
use crate::merge::three::Three;
use crate::merge::{Inputs, render, words};
use crate::model::{Caution, Conflict, Decision, Document, Segment};

/// Stands for a conflict among the lines of a document. No line of valid data equals it.
const CONFLICT: &[u8] = b"\xff";
/// A difference this close to a conflict, such as a comma on the line before, is part of it.
const NEAR: usize = 3;

/// `edited` says that `document` is no longer just the merge of `inputs`.
pub fn refine(format: Format, inputs: &Inputs, edited: bool, mut document: Document) -> Document {
    let disputed = document.conflicts.iter().any(|conflict| conflict.caution.is_some());
    if let Some(refined) =
        (!disputed).then(|| by_structure(format, (!edited).then_some(inputs), &document)).flatten()
    {
        return refined;
    }
    if format.parse(&inputs.ours).is_ok() && format.parse(&inputs.theirs).is_ok() {
        document
            .conflicts
            .iter_mut()
            .for_each(|conflict| _ = conflict.caution.get_or_insert(Caution::Structure));
    }
    document
}

fn by_structure(format: Format, inputs: Option<&Inputs>, document: &Document) -> Option<Document> {
    let rows = Rows::new(document);
    let whole = inputs.and_then(|inputs| Structure::merge(format, inputs));
    if let Some(refined) = whole.as_ref().and_then(|whole| rows.overlay(whole, false)) {
        return Some(refined);
    }
    // Merging the document's own three readings leaves its settled lines alone, edits included.
    let read = |side: Decision| render::result(document, |_| side.clone());
    let base = Some(read(Decision::Base)).filter(|base| !base.is_empty());
    let local = Structure::merge(
        format,
        &Inputs { base, ours: read(Decision::Ours), theirs: read(Decision::Theirs) },
    );
    // But where lines were merged under the wrong parent, only the whole files show it.
    let agrees = |local: &Structure| {
        inputs.is_none()
            || local.meaning.is_some() && whole.as_ref().is_some_and(|whole| whole.meaning == local.meaning)
    };
    let lay =
        |structure: &Structure| rows.overlay(structure, false).or_else(|| rows.overlay(structure, true));
    local
        .as_ref()
        .filter(|local| agrees(local))
        .and_then(lay)
        .or_else(|| rows.overlay(whole.as_ref()?, true))
        .or_else(|| {
            let mut unconfirmed = lay(&local?)?;
            for conflict in &mut unconfirmed.conflicts {
                conflict.proposal.iter_mut().for_each(|proposal| proposal.sure = false);
            }
            Some(unconfirmed)
        })
}

/// A structural merge whose result has been parsed again and checked.
struct Structure {
    text: Bytes,
    spliced: Spliced,
    /// The result's meaning, if the structure merged everything.
    meaning: Option<Vec<u8>>,
}

impl Structure {
    fn merge(format: Format, inputs: &Inputs) -> Option<Self> {
        let texts = inputs.texts();
        let (ours, theirs) = (format.parse(&texts.ours).ok()?, format.parse(&texts.theirs).ok()?);
        let base = if texts.base.is_empty() { None } else { Some(format.parse(&texts.base).ok()?) };
        let mut spliced = Spliced::new(format, base.as_ref(), &ours, &theirs, Unmergeable::Area);
        let text = Bytes::from(std::mem::take(&mut spliced.text));

        let mut out = Builder::default();
        fill(&mut out, &text, &mut spliced.holes.iter());
        let sample = render::result(&out.finish(), |_| Decision::Ours);
        let result = format.parse(&sample).ok()?;
        let roots = Three { base: base.as_ref(), ours: Some(&ours), theirs: Some(&theirs) };
        let unmerged = spliced.areas.iter().filter(|area| area.outcome >= Outcome::Lines);
        let mut check = Check { unmerged: unmerged.map(|area| &*area.field).collect(), field: String::new() };
        let repeats = |tree: &Tree| tree.duplicates().len();
        let repeated = repeats(&result);
        let sound = check.keeps(roots.map(|tree| Some(&tree?.root)), Some(&result.root))
            && (repeated == 0 || repeated <= repeats(&ours).max(repeats(&theirs)));
        let complete =
            spliced.holes.is_empty() && spliced.areas.iter().all(|area| area.outcome == Outcome::Merged);
        let meaning = complete.then(|| result.root.meaning());
        sound.then_some(Self { text, spliced, meaning })
    }
}

/// Guards against text that reads differently in its new place, such as a key under another table.
struct Check<'a> {
    unmerged: HashSet<&'a str>,
    field: String,
}

impl Check<'_> {
    /// Whether `result` has every member that only one side changed, as that side has it.
    fn keeps(&mut self, nodes: Three<Option<&Node>>, result: Option<&Node>) -> bool {
        let written_alike = |a: &Option<&Node>, b: &Option<&Node>| a.map(|it| it.text) == b.map(|it| it.text);
        if let Some(expected) = nodes.pick_by(written_alike) {
            return expected.zip(result).map_or(expected.is_none() && result.is_none(), |(a, b)| a.same(b));
        }
        let maps = [nodes.ours, nodes.theirs].map(|node| node.and_then(Node::map).map(|map| map.layout));
        if maps[0].is_none() || maps[0] != maps[1] || self.unmerged.contains(&*self.field) {
            return true;
        }
        let (sides, merged) = (nodes.map(members), members(result));
        sides.ours.keys().chain(sides.theirs.keys().filter(|name| !sides.ours.contains_key(*name))).all(
            |name| {
                let parent = self.field.len();
                self.field.extend(["/", name]);
                let nodes = sides.as_ref().map(|side| side.get(name).copied());
                // A changed comment keeps an entry open even though its value is as it was.
                let removable = nodes.base.is_some() && nodes.ours.is_some() != nodes.theirs.is_some();
                let kept = removable || self.keeps(nodes, merged.get(name).copied());
                self.field.truncate(parent);
                kept
            },
        )
    }
}

fn members<'n, 'a>(node: Option<&'n Node<'a>>) -> HashMap<&'n str, &'n Node<'a>> {
    let entries = node.and_then(Node::map).into_iter().flat_map(|map| map.entries.iter().rev());
    entries.map(|entry| (&*entry.name, &entry.value)).collect()
}

/// A line merge as one row for each settled line and each conflict.
struct Rows<'a> {
    lines: Vec<&'a [u8]>,
    conflicts: Vec<Option<&'a Conflict>>,
}

/// Rows, and the lines that the structure has in their place.
struct Part {
    hunk: Hunk,
    /// The number of line conflicts among the rows.
    conflicts: usize,
}

impl<'a> Rows<'a> {
    fn new(document: &'a Document) -> Self {
        let mut rows = Self { lines: Vec::new(), conflicts: Vec::new() };
        for segment in &document.segments {
            match segment {
                Segment::Settled { text, .. } => rows.lines.extend(lines::split(text)),
                _ => rows.lines.push(CONFLICT),
            }
            rows.conflicts
                .resize(rows.lines.len(), segment.conflict().map(|index| &document.conflicts[index]));
        }
        rows
    }

    /// `None` if the structure also differs far from any conflict, as when one side moved what the
    /// other edited. With `as_one`, a complete merge then makes one conflict of all the differences.
    fn overlay(&self, structure: &Structure, as_one: bool) -> Option<Document> {
        let merged = Lines::new(&structure.text);
        let areas = Areas::new(&structure.spliced, &merged);
        let mut parts = self.parts(&merged, &areas, if as_one { usize::MAX } else { NEAR });
        if as_one {
            structure.meaning.as_ref()?;
            let (first, last) = (&parts.first()?.hunk, &parts.last()?.hunk);
            let hunk = Hunk { old: first.old.start..last.old.end, new: first.new.start..last.new.end };
            parts = vec![Part { hunk, conflicts: parts.iter().map(|part| part.conflicts).sum() }];
        }

        let mut out = Builder::default();
        let mut holes = structure.spliced.holes.iter();
        let mut from = 0;
        for Part { hunk, conflicts } in parts {
            out.settled(self.lines[from..hunk.old.start].concat().into());
            from = hunk.old.end;
            let (text, outcome) = (merged.slice(hunk.new.clone()), areas.outcome(&hunk.new));
            let field = areas.field(&hunk.new);
            let hole_count = memchr::memchr_iter(0, &text).count();
            let caution = (outcome != Outcome::Lines).then_some(Caution::Structure);
            if outcome >= Outcome::Lines || outcome == Outcome::Guessed && hole_count > 0 {
                holes.by_ref().take(hole_count).for_each(drop);
                for row in hunk.old {
                    match self.conflicts[row] {
                        Some(conflict) => {
                            out.conflict(Conflict { field: field.clone(), caution, ..conflict.clone() })
                        }
                        None => out.settled(Bytes::copy_from_slice(self.lines[row])),
                    }
                }
            } else if conflicts == 0 {
                return None;
            } else if hole_count > 0 {
                fill(&mut out, &text, &mut holes);
            } else {
                let conflict = self.as_conflict(hunk.old);
                // A change that is missing here went to another part, which the user may decide otherwise.
                let contained = as_one || words::keeps_changes(texts_of(&conflict), &text);
                if !contained && structure.meaning.is_some() {
                    return None;
                }
                let undoes_a_deletion = words::undoes_a_deletion(texts_of(&conflict), &text);
                let mut proposal = proposal(text, outcome);
                proposal.sure &= contained && !undoes_a_deletion;
                out.conflict(Conflict { field, caution, proposal: Some(proposal), ..conflict });
            }
        }
        out.settled(self.lines[from..].concat().into());
        Some(out.finish())
    }

    fn parts(&self, merged: &Lines, areas: &Areas, near: usize) -> Vec<Part> {
        let mut parts: Vec<Part> = Vec::new();
        for hunk in diff::hunks(&self.lines, &merged.all) {
            let conflicts = self.conflicts[hunk.old.clone()].iter().flatten().count();
            // Where the structure has no answer, what the lines merged cleanly stands.
            let has_holes = merged.slice(hunk.new.clone()).contains(&0);
            if conflicts == 0 && !has_holes && areas.outcome(&hunk.new) >= Outcome::Lines {
                continue;
            }
            match parts.last_mut() {
                Some(last)
                    if hunk.old.start - last.hunk.old.end <= near && last.conflicts.min(conflicts) == 0 =>
                {
                    (last.hunk.old.end, last.hunk.new.end) = (hunk.old.end, hunk.new.end);
                    last.conflicts += conflicts;
                }
                _ => parts.push(Part { hunk, conflicts }),
            }
        }
        parts
    }

    fn as_conflict(&self, rows: Range<usize>) -> Conflict {
        if let [Some(only)] = self.conflicts[rows.clone()] {
            return only.clone();
        }
        let row = |row: usize| self.conflicts[row].map_or(Three::same(self.lines[row]), texts_of);
        let mut sides = Three::<Vec<u8>>::default();
        for texts in rows.map(row) {
            sides.base.extend(texts.base);
            sides.ours.extend(texts.ours);
            sides.theirs.extend(texts.theirs);
        }
        conflict_of(sides.map(|side| Some(side.into())))
    }
}

/// For each line of a structural merge: the worst outcome on it, and its innermost merged field.
struct Areas<'a>(Vec<(Outcome, &'a str)>);

impl<'a> Areas<'a> {
    fn new(spliced: &'a Spliced, merged: &Lines) -> Self {
        let mut lines = vec![(Outcome::Merged, ""); merged.all.len() + 1];
        let line_of = |offset: usize| merged.line_at(offset);
        for area in spliced.areas.iter().rev() {
            for line in &mut lines[line_of(area.span.start)..=line_of(area.span.end)] {
                *line = (line.0.max(area.outcome), &area.field);
            }
        }
        Self(lines)
    }

    /// Where the structure has no lines, those on either side.
    fn around(&self, lines: &Range<usize>) -> &[(Outcome, &'a str)] {
        if lines.is_empty() {
            &self.0[lines.start.saturating_sub(1)..=lines.start]
        } else {
            &self.0[lines.clone()]
        }
    }

    fn outcome(&self, lines: &Range<usize>) -> Outcome {
        self.around(lines).iter().map(|line| line.0).max().unwrap_or(Outcome::Merged)
    }

    /// The innermost field that holds all the lines, unless that is the whole file.
    fn field(&self, lines: &Range<usize>) -> Option<String> {
        let around = self.around(lines);
        let steps = around.first()?.1.split('/').zip(around.last()?.1.split('/'));
        let shared: Vec<_> = steps.take_while(|(first, last)| first == last).map(|(step, _)| step).collect();
        Some(shared.join("/")).filter(|field| !field.is_empty())
    }
}
