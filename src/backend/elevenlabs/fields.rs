//! Where each of the service's conflicts lies in the configuration, and what each side would give.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::config::{entities, pointer};
use super::secrets::{self, MASK_START, Secrets};
use super::wire::FieldConflict;
use crate::backend::{Error, Result};

const PINNED_VERSION: &str = "version_id";

/// One conflict, masked. Ours is the service's `target` and theirs its `source`, in a rebase too.
pub struct Field {
    /// The service's id for it.
    pub id: Option<String>,
    pub path: Vec<String>,
    pub base: Option<Value>,
    pub ours: Option<Value>,
    pub theirs: Option<Value>,
    pub takes_text: bool,
    pub has_secret: bool,
    pub explanation: Option<String>,
}

impl Field {
    /// `tips` are the configurations of ours and theirs, unmasked.
    pub fn new(conflict: FieldConflict, tips: [&Value; 2], secrets: &Secrets) -> Self {
        let mut path = locate(&conflict, tips);
        // A tip spells a value as the result will, and tells null from absent.
        let held = tips.map(|tip| tip.pointer(&pointer(&path)).cloned());
        let [mut ours, mut theirs] =
            if held[0] == held[1] { [conflict.target_value, conflict.source_value] } else { held };
        let mut base = conflict.base_value;
        let mut notes = Vec::new();
        if let Some(outcomes) = entity_outcomes(&base, &ours, &theirs) {
            [ours, theirs] = outcomes.map(Some);
            notes.push("A side decides only the entries that both changed; the others merge in either way.");
        }
        let is_procedure = conflict.section == "procedures";
        if is_procedure && differ_only_in_version(&ours, &theirs) {
            path.push(PINNED_VERSION.into());
            for side in [&mut base, &mut ours, &mut theirs].into_iter().flatten() {
                *side = side.get(PINNED_VERSION).unwrap_or(side).clone();
            }
        }
        let sides = [&base, &ours, &theirs];
        let has_secret = sides.into_iter().flatten().any(|side| secrets::blank(&path, side) != *side);
        let accepts_text = conflict.accepts_custom_value == Some(true);
        // Typed text is kept in the saved review and the journal.
        let takes_text = accepts_text && !has_secret && !secrets::may_hold_secret(&path);
        if has_secret || accepts_text && !takes_text {
            notes.push("This can hold a secret, so it is decided by side and never typed; equal masks are equal secrets.");
        } else if takes_text && is_procedure {
            notes.push("To pin another version of the procedure, change its version_id.");
        }
        if conflict.id.is_none() {
            notes = vec![
                "ElevenLabs gives this conflict no id to decide it by; make the field equal on both branches, then preview again.",
            ];
        }
        let [base, ours, theirs] = sides.map(|side| side.as_ref().map(|value| secrets.mask(&path, value)));
        let explanation = (!notes.is_empty()).then(|| notes.join(" "));
        Self { id: conflict.id, path, base, ours, theirs, takes_text, has_secret, explanation }
    }

    pub fn pointer(&self) -> String {
        pointer(&self.path)
    }

    /// The resolution that gives this field `value`.
    pub fn resolve(&self, value: Option<&Value>, secrets: &Secrets) -> Result<Resolved> {
        let resolution = |choice: &str| json!({"conflict_id": self.id, "choice": choice});
        for (side, choice) in [(&self.ours, "target"), (&self.theirs, "source")] {
            if side.as_ref() == value {
                return Ok(Resolved { resolution: resolution(choice), value: side.clone(), open: None });
            }
        }
        let refuse =
            |why: &str| Error::refused("invalid_decisions", format!("the text for {} {why}", self.pointer()));
        let procedure = self.path.get(..2).filter(|start| start[0] == "procedures");
        let text =
            value.map(|value| value.get(PINNED_VERSION).filter(|_| procedure.is_some()).unwrap_or(value));
        let text = text.and_then(Value::as_str).ok_or_else(|| {
            refuse("is not a string, and ElevenLabs takes only those; put it in quotes, or take a side")
        })?;
        let shown = [&self.base, &self.ours, &self.theirs].into_iter().flatten().filter_map(Value::as_str);
        let has_secret = |text: &str| text.contains(MASK_START) || secrets.scrub(text) != text;
        if has_secret(text) && !shown.into_iter().any(has_secret) {
            return Err(refuse("holds a secret or its mask; take that out, or take a side"));
        }
        let mut resolution = resolution("custom");
        resolution["custom_value"] = text.into();
        let whole_procedure = procedure.is_some() && self.path.len() == 2;
        let value = if whole_procedure { json!({PINNED_VERSION: text}) } else { text.into() };
        Ok(Resolved { resolution, value: Some(value), open: procedure.map(<[String]>::to_vec) })
    }
}

pub struct Resolved {
    /// As the request has it.
    pub resolution: Value,
    pub value: Option<Value>,
    /// A procedure that gets another version, whose other fields come from that version.
    pub open: Option<Vec<String>>,
}

/// A dot in the path separates keys, unless a tip has a key with that dot in it.
fn locate(conflict: &FieldConflict, tips: [&Value; 2]) -> Vec<String> {
    let mut path = vec![conflict.section.clone()];
    match &*conflict.section {
        "procedures" => path.push(conflict.path.clone()),
        "workflow" => path.extend(conflict.path.splitn(2, '.').map(String::from)),
        _ => {
            let mut rest = Some(conflict.path.as_str());
            while let Some(text) = rest {
                let at = pointer(&path);
                let keys =
                    tips.iter().filter_map(|tip| tip.pointer(&at)?.as_object()).flat_map(|it| it.keys());
                let fits = |key: &&String| {
                    text.strip_prefix(*key).is_some_and(|after| after.is_empty() || after.starts_with('.'))
                };
                let end = keys.filter(fits).map(String::len).max().or(text.find('.')).unwrap_or(text.len());
                let (key, after) = text.split_at(end);
                path.push(key.into());
                rest = after.strip_prefix('.');
            }
        }
    }
    path
}

/// On a list of entities a side settles only those that both changed. Gives the list that taking
/// ours leads to, and the one for theirs, if those are not just the sides.
fn entity_outcomes(base: &Option<Value>, ours: &Option<Value>, theirs: &Option<Value>) -> Option<[Value; 2]> {
    let base = base.as_ref().and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let lists = [ours.as_ref()?, theirs.as_ref()?];
    let keyed = [entities(base)?, entities(lists[0].as_array()?)?, entities(lists[1].as_array()?)?];
    let [base, ours, theirs] = keyed.each_ref().map(|list| list.iter().copied().collect::<HashMap<_, _>>());
    let order = || keyed[1].iter().chain(keyed[2].iter().filter(|(id, _)| !ours.contains_key(id)));
    let outcome = |winner: &HashMap<&str, &Value>, other: &HashMap<&str, &Value>| -> Value {
        let kept = |id| if winner.get(id) == base.get(id) { other.get(id) } else { winner.get(id) };
        order().filter_map(|(id, _)| kept(id)).copied().cloned().collect()
    };
    let outcomes = [outcome(&ours, &theirs), outcome(&theirs, &ours)];
    (outcomes.each_ref() != lists).then_some(outcomes)
}

fn differ_only_in_version(ours: &Option<Value>, theirs: &Option<Value>) -> bool {
    let rest = |side: &Option<Value>| {
        let mut members = side.as_ref()?.as_object()?.clone();
        members.remove(PINNED_VERSION).map(|_| members)
    };
    rest(ours).is_some_and(|ours| Some(ours) == rest(theirs))
}

/// Sets or removes the value at `path`. `None` if the path leads through a value that has no members.
pub fn put(config: &mut Value, path: &[String], value: Option<Value>) -> Option<()> {
    let (last, parents) = path.split_last()?;
    let mut at = config;
    for key in parents {
        at = match at {
            Value::Array(items) => items.get_mut(key.parse::<usize>().ok()?)?,
            other => other.as_object_mut()?.entry(key).or_insert(Value::Null),
        };
        if at.is_null() {
            *at = json!({});
        }
    }
    let members = at.as_object_mut()?;
    match value {
        Some(value) => members.insert(last.clone(), value),
        None => members.shift_remove(last),
    };
    Some(())
}
