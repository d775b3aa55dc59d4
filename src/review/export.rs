//! A review as a document for other people: Markdown, JSON, or decisions that `--from` opens.

use bstr::ByteSlice;
use serde_json::{Value, json};

use super::{Comment, Review, Subject, Submission};
use crate::merge;
use crate::model::{Conflict, Decision, FilePath, Sides, short, visible, visible_keeping_tabs};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Export {
    /// To paste into a pull request or a ticket
    Markdown,
    /// The same, for a program
    Json,
    /// For --from and --decisions, with the result hash
    Decisions,
}

/// A conflict, and what became of it.
struct Row<'a> {
    path: &'a FilePath,
    conflict: &'a Conflict,
    decision: Option<&'a Decision>,
    result: Option<String>,
}

impl Export {
    pub fn file_name(self, review: &Review) -> String {
        let (stem, ending) = match self {
            Self::Markdown => ("review", "md"),
            Self::Json => ("review", "json"),
            Self::Decisions => ("decisions", "json"),
        };
        format!("tiebreak-{stem}-{}.{ending}", short(&review.preview().hash))
    }

    pub fn render(self, review: &Review) -> String {
        match self {
            Self::Markdown => markdown(review),
            Self::Json => format!("{:#}\n", as_json(review)),
            Self::Decisions => {
                let message = review.message().map(String::from);
                let submission = Submission::new(review.preview(), &review.choices_in_force());
                format!("{:#}\n", json!(Submission { message, ..submission }))
            }
        }
    }
}

fn rows(review: &Review) -> impl Iterator<Item = Row<'_>> {
    review.order().iter().filter_map(|&position| {
        let file = review.preview().files.get(position.file)?;
        let decision = review.decision(position);
        let result =
            decision.map(|decision| merge::decided_text(&file.document, position.conflict, decision));
        let result = result.map(|text| text.to_str_lossy().into_owned());
        Some(Row { path: &file.path, conflict: review.conflict(position)?, decision, result })
    })
}

fn as_json(review: &Review) -> Value {
    let (preview, choices) = (review.preview(), review.choices_in_force());
    let changes = preview.changes.iter().map(|change| {
        json!({
            "path": change.path.to_string(),
            "status": change.status,
            "viewed": review.is_viewed(&change.path),
            "edit": choices.edits.get(&change.path),
        })
    });
    let conflicts = rows(review).map(|Row { path, conflict, decision, result }| {
        let [base, ours, theirs] = [&conflict.base, &conflict.ours, &conflict.theirs]
            .map(|side| side.as_ref().map(|text| text.to_str_lossy()));
        json!({
            "id": conflict.id, "path": path.to_string(), "kind": conflict.kind, "field": conflict.field,
            "base": base, "ours": ours, "theirs": theirs, "take": decision.map(Decision::take), "result": result,
        })
    });
    json!({
        "operation": preview.operation.name(),
        "preview_hash": preview.hash,
        "result_hash": choices.result_hash(&preview.hash),
        "bound": preview.bound,
        "sides": preview.sides,
        "message": review.message(),
        "changes": changes.collect::<Value>(),
        "conflicts": conflicts.collect::<Value>(),
        "drop": choices.drop,
        "comments": review.comments(),
    })
}

fn markdown(review: &Review) -> String {
    let (preview, choices) = (review.preview(), review.choices_in_force());
    let (decided, total) = review.progress();
    let mut facts = vec![
        format!("- Preview: `{}`", preview.hash),
        format!("- Result: `{}`", choices.result_hash(&preview.hash)),
        format!("- Conflicts decided: {decided} of {total}"),
    ];
    facts.extend(
        preview.bound.iter().map(|(name, value)| format!("- Bound to {}: {}", span(name), span(value))),
    );
    facts.extend(choices.drop.iter().map(|commit| format!("- Left out: {}", span(commit))));
    let mut blocks =
        vec![format!("# Review of {}", span(&preview.operation.command_line())), facts.join("\n")];
    let mut section = |title: &str, body: Vec<String>| {
        if !body.is_empty() {
            blocks.push(format!("## {title}"));
            blocks.extend(body);
        }
    };
    section("Message", review.message().map(fenced).into_iter().collect());
    let changes = preview.changes.iter().map(|change| {
        let mark = if review.is_viewed(&change.path) { 'x' } else { ' ' };
        let edited = if choices.edits.contains_key(&change.path) { ", edited by hand" } else { "" };
        format!("- [{mark}] {}{edited}\n", span(&change.path.to_string()))
    });
    let changes = changes.collect::<String>();
    section(
        "Files, ticked if viewed",
        Vec::from_iter((!changes.is_empty()).then(|| changes.trim_end().into())),
    );
    section("Conflicts", rows(review).flat_map(|row| conflict_blocks(&row, &preview.sides)).collect());
    section("Comments", review.comments().iter().flat_map(comment_blocks).collect());
    blocks.join("\n\n") + "\n"
}

fn conflict_blocks(row: &Row, sides: &Sides) -> Vec<String> {
    let field = row.conflict.field.as_deref().map(|field| format!(" at {}", span(field))).unwrap_or_default();
    let mut blocks =
        vec![format!("### {}{field}, conflict `{}`", span(&row.path.to_string()), short(&row.conflict.id))];
    blocks.extend(row.conflict.explanation.as_deref().map(fenced));
    let (ours, theirs) = (span(&sides.ours), span(&sides.theirs));
    for (name, side) in
        [("The base", &row.conflict.base), (&ours, &row.conflict.ours), (&theirs, &row.conflict.theirs)]
    {
        match side {
            Some(text) => blocks.extend([format!("{name} has:"), fenced(&text.to_str_lossy())]),
            None => blocks.push(format!("{name} does not have it.")),
        }
    }
    blocks.push(match row.decision {
        None => "Not decided.".into(),
        Some(Decision::Ours) => format!("Decided: as in {ours}."),
        Some(Decision::Theirs) => format!("Decided: as in {theirs}."),
        Some(Decision::Base) => "Decided: as in the base.".into(),
        Some(_) => format!("Decided:\n\n{}", fenced(row.result.as_deref().unwrap_or_default())),
    });
    blocks
}

fn comment_blocks(comment: &Comment) -> [String; 2] {
    let place = match &comment.on {
        Subject::File => String::new(),
        Subject::Line(line) => format!(", line {line}"),
        Subject::Field(field) => format!(" at {}", span(field)),
        Subject::Conflict(id) => format!(", conflict {}", span(short(id))),
    };
    [format!("On {}{place}:", span(&comment.path.to_string())), fenced(&comment.text)]
}

/// More backticks than `text` has in a row, so that nothing in it can end the code around it.
fn backticks(text: &str, at_least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(at_least.max(longest + 1))
}

fn span(text: &str) -> String {
    let ticks = backticks(text, 1);
    let space = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{ticks}{space}{}{space}{ticks}", visible(text))
}

fn fenced(text: &str) -> String {
    let fence = backticks(text, 3);
    let lines: String = text.lines().map(|line| visible_keeping_tabs(line) + "\n").collect();
    format!("{fence}\n{lines}{fence}")
}
