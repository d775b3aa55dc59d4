//! A preview as JSON and as text.

use bstr::ByteSlice;
use bytes::Bytes;
use serde_json::{Value, json};

use crate::merge;
use crate::model::{
    Change, Choices, Conflict, ConflictedFile, Count, Preview, Problem, Reason, Status, Suggestion, Take,
    short,
};

const TAKES: [Take; 6] = [Take::Ours, Take::Theirs, Take::Base, Take::Both, Take::BothReversed, Take::Text];

/// A preview as some choices leave it.
pub struct Shown<'a> {
    pub preview: &'a Preview,
    pub choices: &'a Choices,
    pub problems: &'a [Problem],
}

/// A conflict that is still to be decided.
struct Open<'a> {
    file: &'a ConflictedFile,
    index: usize,
    conflict: &'a Conflict,
    suggestions: Vec<Suggestion>,
}

impl Shown<'_> {
    /// Each with its index in its file.
    fn open_conflicts(&self) -> impl Iterator<Item = (&ConflictedFile, usize, &Conflict)> {
        let all = self.preview.files.iter().flat_map(|file| {
            file.document.conflicts.iter().enumerate().map(move |(index, conflict)| (file, index, conflict))
        });
        all.filter(|(.., conflict)| !self.choices.decisions.contains_key(&conflict.id))
    }

    pub fn is_ready(&self) -> bool {
        self.problems.is_empty() && self.open_conflicts().next().is_none()
    }

    /// As JSON and as text.
    pub fn forms(&self) -> (Value, Vec<String>) {
        let suggested = self.open_conflicts().map(|(file, index, conflict)| Open {
            file,
            index,
            conflict,
            suggestions: merge::suggest(&file.path, &file.document, index),
        });
        let open: Vec<_> = suggested.collect();
        (self.json(&open), self.lines(&open))
    }

    fn json(&self, open: &[Open]) -> Value {
        let preview = self.preview;
        let mut object = json!({
            "operation": preview.operation.name(),
            "preview_hash": preview.hash,
            "bound": preview.bound,
            "sides": preview.sides,
            "effects": preview.effects,
            "message": preview.message,
            "no_change": preview.no_change.is_some(),
            "changes": preview.changes.iter().map(change_json).collect::<Value>(),
            "problems": self.problems.iter().map(problem_json).collect::<Value>(),
        });
        object["conflicts"] = open.iter().map(|open| self.conflict_json(open)).collect();
        if !preview.steps.is_empty() {
            let steps = preview.steps.iter();
            object["commits"] = steps
                .map(|step| json!({"id": step.commit.id, "subject": step.commit.subject(), "state": step.state}))
                .collect();
        }
        if let Some(traffic) = &preview.traffic {
            object["traffic"] = json!(traffic);
        }
        if let Some(proposal) = &preview.proposal {
            object["proposal"] = super::proposal::summary_json(proposal);
        }
        if let Reason::Needed(rule) = &preview.reason {
            object["reason_needed"] = rule.as_str().into();
        }
        if let Some(blocked) = &preview.blocked {
            object["blocked"] = blocked.as_str().into();
        }
        if open.is_empty() {
            object["result_hash"] = self.choices.result_hash(&preview.hash).into();
        }
        object
    }

    fn conflict_json(&self, Open { file, index, conflict, suggestions }: &Open) -> Value {
        let side = |bytes: &Option<Bytes>| json!(bytes.as_ref().map(|bytes| bytes.to_str_lossy()));
        let suggestions = suggestions.iter().map(|suggestion| {
            json!({
                "rule": suggestion.rule,
                "sure": suggestion.sure,
                "reason": self.preview.sides.fill(&suggestion.reason),
                "take": suggestion.decision.take(),
                "text": merge::decided_text(&file.document, *index, &suggestion.decision).to_str_lossy(),
            })
        });
        let mut object = json!({
            "id": conflict.id,
            "path": file.path.to_string(),
            "kind": conflict.kind,
            "field": conflict.field,
            "base": side(&conflict.base),
            "ours": side(&conflict.ours),
            "theirs": side(&conflict.theirs),
            "takes": TAKES.iter().filter(|take| conflict.allows(**take)).collect::<Vec<_>>(),
            "suggestions": suggestions.collect::<Value>(),
        });
        if let Some(explanation) = &conflict.explanation {
            object["explanation"] = explanation.as_str().into();
        }
        if let Some(step) = file.step.and_then(|step| self.preview.steps.get(step)) {
            object["commit"] = step.commit.id.as_str().into();
        }
        object
    }

    fn lines(&self, open: &[Open]) -> Vec<String> {
        let preview = self.preview;
        let mut lines = vec![
            format!("{} {} → {}", preview.operation.name(), preview.sides.theirs, preview.sides.ours),
            format!("preview {}", preview.hash),
        ];
        lines.extend(preview.no_change.iter().chain(&preview.effects).cloned());
        lines.extend(preview.blocked.iter().map(|blocked| format!("Blocked: {blocked}")));
        if let Reason::Needed(rule) = &preview.reason {
            lines.push(rule.clone());
        }
        lines.extend(preview.traffic.iter().flat_map(super::deploy::change_lines));
        if let Some(proposal) = &preview.proposal {
            lines.push(String::new());
            lines.extend(super::proposal::lines(proposal));
        }
        let mut section = |title: String, rows: Vec<String>| {
            if !rows.is_empty() {
                lines.extend([String::new(), title]);
                lines.extend(rows);
            }
        };
        let steps = preview.steps.iter().map(|step| {
            format!("  {} {:<16} {}", short(&step.commit.id), step.state.label(), step.commit.subject())
        });
        section(Count(preview.steps.len(), "commit").to_string(), steps.collect());
        section(
            Count(preview.changes.len(), "change").to_string(),
            preview.changes.iter().map(change_line).collect(),
        );
        section(
            Count(open.len(), "conflict").to_string(),
            open.iter().flat_map(|open| self.conflict_lines(open)).collect(),
        );
        section(
            Count(self.problems.len(), "problem").to_string(),
            self.problems.iter().map(problem_line).collect(),
        );
        lines
    }

    fn conflict_lines(&self, Open { file, conflict, suggestions, .. }: &Open) -> Vec<String> {
        let sides = &self.preview.sides;
        let field = conflict.field.as_ref().map(|field| format!(" {field}")).unwrap_or_default();
        let mut lines = vec![format!("  {}{field}  (id {})", file.path, conflict.id)];
        lines.extend(conflict.explanation.iter().map(|explanation| format!("    {explanation}")));
        for (take, name, side) in [
            ("base", &sides.base, &conflict.base),
            ("ours", &sides.ours, &conflict.ours),
            ("theirs", &sides.theirs, &conflict.theirs),
        ] {
            let name = if name == take { name.clone() } else { format!("{take}, {name}") };
            match side {
                None => lines.push(format!("    {name}: absent")),
                Some(text) if text.is_empty() => lines.push(format!("    {name}: no lines")),
                Some(text) => {
                    lines.push(format!("    {name}:"));
                    lines.extend(text.lines().map(|line| format!("      │ {}", line.to_str_lossy())));
                }
            }
        }
        if let Some(first) = suggestions.first() {
            lines.push(format!(
                "    {}: {}",
                if first.sure { "sure" } else { "suggested" },
                sides.fill(&first.reason)
            ));
        }
        lines
    }
}

pub fn change_json(change: &Change) -> Value {
    let mut object = json!({"path": change.path.to_string(), "status": change.status});
    if let Some(from) = &change.from {
        object["from"] = from.to_string().into();
    }
    if let Some(note) = &change.note {
        object["note"] = note.as_str().into();
    }
    object
}

pub fn change_line(change: &Change) -> String {
    let letter = match change.status {
        Status::Added => 'A',
        Status::Modified => 'M',
        Status::Deleted => 'D',
        Status::Renamed => 'R',
        Status::Conflicted => 'U',
    };
    let from = change.from.as_ref().map(|from| format!("{from} → ")).unwrap_or_default();
    let note = change.note.as_ref().map(|note| format!("  ({note})")).unwrap_or_default();
    format!("  {letter} {from}{}{note}", change.path)
}

pub fn problem_json(problem: &Problem) -> Value {
    json!({"path": problem.path.to_string(), "line": problem.line, "message": problem.message})
}

pub fn problem_line(problem: &Problem) -> String {
    format!("  {}: {}", problem.place(), problem.message)
}
