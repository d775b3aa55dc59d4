//! The service's preview as a document with exactly its conflicts, and decisions as its resolutions.

use std::sync::Arc;

use bstr::ByteSlice;
use bytes::Bytes;
use serde_json::Value;

use super::config::{Fingerprint, Masked, pointer};
use super::fields::{Field, Resolved, put};
use super::secrets::Secrets;
use crate::backend::{Error, Result};
use crate::merge::{self, Inputs, Place};
use crate::model::{
    Answers, Bound, Conflict, ConflictedFile, Decision, Decisions, Document, FilePath, Form, Suggestion, Take,
};
use crate::wire::CONFIG_PATH;

/// A merged configuration with its conflicts still open.
pub struct Merged {
    /// A conflicting field in it is only a placeholder.
    config: Masked,
    /// In the order of the document's conflicts.
    fields: Vec<Field>,
    pub file: ConflictedFile,
}

impl Merged {
    /// `tips` are ours and theirs.
    pub fn new(config: Masked, mut fields: Vec<Field>, tips: [&Masked; 2], bound: &Bound) -> Result<Self> {
        let path = FilePath::from(CONFIG_PATH);
        let place = Place { path: &path, step: None };
        let mut document = frame(place, &config, &fields).ok_or_else(|| {
            let paths: Vec<_> = fields.iter().map(Field::pointer).collect();
            let message = format!(
                "the conflicts at {} do not fit the configuration that ElevenLabs previews; decide them in its dashboard",
                paths.join(", ")
            );
            Error::refused("bad_answer", message)
        })?;
        fields.sort_by_cached_key(|field| {
            let pointer = Some(field.pointer());
            document.conflicts.iter().position(|conflict| conflict.field == pointer)
        });
        for (conflict, field) in document.conflicts.iter_mut().zip(&fields) {
            *conflict = fill(place, conflict, field, bound);
        }
        document.sources = tips.map(Masked::bytes).into();
        Ok(Self { config, fields, file: ConflictedFile { path, step: None, document: Arc::new(document) } })
    }

    pub fn is_clean(&self) -> bool {
        self.fields.is_empty()
    }

    pub fn is_decided(&self, decisions: &Decisions) -> bool {
        self.file.document.conflicts.iter().all(|conflict| decisions.contains_key(&conflict.id))
    }

    /// The resolutions to send, and the result that they should give. They are read from the text
    /// that the user saw, so the two cannot part.
    pub fn decide(&self, decisions: &Decisions, secrets: &Secrets) -> Result<(Vec<Value>, Fingerprint)> {
        let text = merge::resolve(&self.file.document, decisions)
            .ok_or_else(|| Error::refused("unresolved_conflicts", "a conflict is still undecided"))?;
        let seen: Value = serde_json::from_slice(&text).map_err(|error| {
            let message =
                format!("the result is not JSON at line {}; fix the text that was typed there", error.line());
            Error::refused("invalid_decisions", message)
        })?;
        let (mut resolutions, mut open, mut expected) = (Vec::new(), Vec::new(), self.config.0.clone());
        for field in &self.fields {
            let Resolved { resolution, value, open: unknown } =
                field.resolve(seen.pointer(&field.pointer()), secrets)?;
            resolutions.push(resolution);
            if let Some(unknown) = unknown {
                put(&mut expected, &unknown, None);
                open.push(pointer(&unknown));
            }
            put(&mut expected, &field.path, value);
        }
        Ok((resolutions, Fingerprint::of(&Masked(expected), open, secrets)))
    }
}

/// Has the engine lay out keys and commas, by merging three copies of `config` that differ in just
/// these fields. `None` unless that gives one conflict for each.
fn frame(place: Place, config: &Masked, fields: &[Field]) -> Option<Document> {
    let copy = |name: &str, is_there: fn(&Field) -> bool| -> Option<Bytes> {
        let mut copy = config.clone();
        for field in fields {
            let stand_in = if is_prose(field) { format!("{name}\n{name}") } else { name.into() };
            put(&mut copy.0, &field.path, is_there(field).then(|| stand_in.into()))?;
        }
        Some(copy.bytes())
    };
    let inputs = Inputs {
        base: Some(copy("base", |_| true)?),
        ours: copy("ours", |field| field.ours.is_some() || field.theirs.is_none())?,
        theirs: copy("theirs", |field| field.theirs.is_some())?,
    };
    merge::merge_config(place, &inputs).ok().filter(|document| document.conflicts.len() == fields.len())
}

/// A string of several lines, such as a prompt, which is shown and typed unescaped.
fn is_prose(field: &Field) -> bool {
    let texts = [&field.ours, &field.theirs].map(|side| side.as_ref().and_then(Value::as_str));
    texts.iter().all(Option::is_some) && texts.iter().flatten().any(|text| text.contains('\n'))
}

fn fill(place: Place, framed: &Conflict, field: &Field, bound: &Bound) -> Conflict {
    let prose = matches!(framed.form, Form::Quoted(_));
    let spell = |value: &Value| -> Bytes {
        match value.as_str().filter(|_| prose) {
            Some(text) => text.to_owned().into(),
            None => {
                format!("{value:#}").replace('\n', &format!("\n{}", "  ".repeat(field.path.len()))).into()
            }
        }
    };
    let [base, ours, theirs] = [&field.base, &field.ours, &field.theirs].map(|side| side.as_ref().map(spell));
    let offers = [
        (Take::Ours, true),
        (Take::Theirs, true),
        (Take::Base, field.takes_text && field.base.as_ref().is_some_and(Value::is_string)),
        (Take::Both, field.takes_text && prose),
        (Take::BothReversed, field.takes_text && prose),
        (Take::Text, field.takes_text),
    ];
    let takes =
        offers.into_iter().filter(|(_, offered)| *offered && field.id.is_some()).map(|(take, _)| take);
    let mut conflict = Conflict {
        base,
        ours,
        theirs,
        explanation: field.explanation.clone(),
        answers: Answers::Only(takes.collect()),
        proposal: (field.takes_text && prose).then(|| merge_lines(place, field)).flatten(),
        ..framed.clone()
    };
    // Masks differ from user to user, and ids must not. The tips stand for the secrets instead.
    let (named, tips) = match field.has_secret {
        true => (framed.clone(), bound.values().map(String::as_bytes).collect()),
        false => (conflict.clone(), Vec::new()),
    };
    conflict.id = merge::whole_entry(place, named, &tips).conflicts.into_iter().map(|it| it.id).collect();
    conflict
}

/// The service compares whole strings, so edits to different lines of a prompt conflict there.
fn merge_lines(place: Place, field: &Field) -> Option<Suggestion> {
    let text = |side: &Option<Value>| side.as_ref().map(|value| Bytes::from(value.to_string()));
    let inputs = Inputs { base: text(&field.base), ours: text(&field.ours)?, theirs: text(&field.theirs)? };
    let merged = merge::resolve(&merge::merge_config(place, &inputs).ok()?, &Decisions::new())?;
    let text: String = serde_json::from_slice(merged.trim()).ok()?;
    Some(Suggestion {
        rule: "separate_lines",
        reason: "both edits, which are to different lines".into(),
        sure: true,
        decision: Decision::Text { text: text.into() },
    })
}
