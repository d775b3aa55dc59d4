//! What changed, cut into parts to look at one by one: files, or a configuration and its fields.

use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;
use serde_json::value::RawValue;

use crate::merge::{config_for_display, same_config};
use crate::model::{Change, Content, Hasher, Spot, Status};

/// Objects below this depth are shown whole.
const DEEPEST_FIELD: usize = 4;

#[derive(Clone, PartialEq)]
pub struct Part {
    pub label: String,
    /// Where it is, without a line.
    pub spot: Spot,
    /// Its path chooses the colours.
    pub change: Change,
    pub changed: bool,
}

impl Part {
    pub fn file(change: Change) -> Self {
        let spot = Spot { path: Some(change.path.clone()), ..Spot::default() };
        Self { label: change.path.to_string(), spot, change, changed: true }
    }

    pub fn whole(label: &str, change: Change) -> Self {
        Self { label: label.into(), spot: Spot::default(), change, changed: true }
    }

    /// Differs as soon as either side does.
    pub fn fingerprint(&self) -> String {
        let sides = [&self.change.before, &self.change.after].map(|side| side.as_ref().map(text_of));
        sides.into_iter().fold(Hasher::new().with(&self.label), Hasher::with_optional).finish()
    }
}

fn text_of(content: &Content) -> &[u8] {
    match content {
        Content::Inline(bytes) => bytes,
        Content::Stored(id) => id.as_bytes(),
    }
}

/// The fields of the configuration that `changes` lead to, the changed ones first.
pub fn fields(changes: &[Change], config: &Bytes) -> Vec<Part> {
    let before = changes.first().map_or(Some(&config[..]), |change| change.before.as_ref().map(text_of));
    let json = |bytes| serde_json::from_slice::<&RawValue>(bytes).ok().map(RawValue::get);
    let mut parts = Vec::new();
    descend(String::new(), before.map_or(Some("{}"), json), json(config), &mut parts);
    parts.sort_by_key(|part| !part.changed);
    parts
}

/// In the order of the text. Raw values keep numbers apart that would parse alike.
fn members(value: Option<&str>) -> Option<Vec<(String, &str)>> {
    let map: BTreeMap<String, &RawValue> = serde_json::from_str(value?).ok()?;
    let mut members: Vec<_> = map.into_iter().map(|(key, value)| (key, value.get())).collect();
    members.sort_by_key(|(_, value)| value.as_ptr());
    Some(members)
}

fn descend(pointer: String, before: Option<&str>, after: Option<&str>, parts: &mut Vec<Part>) {
    let objects =
        members(before).zip(members(after)).filter(|_| pointer.matches('/').count() < DEEPEST_FIELD);
    let Some((old, new)) = objects else {
        return parts.extend((!pointer.is_empty()).then(|| field(pointer, before, after)));
    };
    let child = |key: &str| format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
    let mut unmatched: HashMap<_, _> = old.iter().map(|(key, value)| (key, *value)).collect();
    for (key, value) in &new {
        descend(child(key), unmatched.remove(key), Some(value), parts);
    }
    for (key, value) in old.iter().filter(|(key, _)| unmatched.contains_key(key)) {
        parts.push(field(child(key), Some(value), None));
    }
}

/// A string of several lines is shown as those lines, which is how a [`Spot`] counts them.
fn field(pointer: String, before: Option<&str>, after: Option<&str>) -> Part {
    let prose = |value: &str| serde_json::from_str::<String>(value).ok().filter(|text| text.contains('\n'));
    let shown = |value: &str| {
        let json = || config_for_display(&Bytes::copy_from_slice(value.as_bytes()));
        Content::Inline(prose(value).map_or_else(json, |text| (text + "\n").into()))
    };
    let changed = !before.zip(after).is_some_and(|(old, new)| same_config(old.as_bytes(), new.as_bytes()));
    let change = Change {
        path: if after.or(before).and_then(prose).is_some() { "field.txt" } else { "field.json" }.into(),
        status: match (before, after) {
            (None, _) => Status::Added,
            (_, None) => Status::Deleted,
            _ => Status::Modified,
        },
        from: None,
        before: if changed { before } else { after }.map(shown),
        after: after.map(shown),
        note: None,
        editable: false,
    };
    Part { label: pointer.clone(), spot: Spot { field: Some(pointer), ..Spot::default() }, change, changed }
}
