//! A configuration as it is shown, and as the journal remembers it.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::secrets::Secrets;
use crate::model::{Change, Content, Status};
use crate::wire::CONFIG_PATH;

/// What tells the items of a list of entities apart, by preference.
const ENTITY_KEYS: [&str; 4] = ["id", "identifier", "name", "label"];

/// A configuration with masks in place of its secrets. It is only ever shown or compared: no
/// request carries a configuration, so no mask can be written back.
#[derive(Clone, PartialEq)]
pub struct Masked(pub Value);

impl Masked {
    pub fn of(config: &Value, secrets: &Secrets) -> Self {
        Self(secrets.mask(&[], config))
    }

    pub fn bytes(&self) -> Bytes {
        format!("{:#}\n", self.0).into()
    }

    pub fn changes_from(&self, before: Option<&Self>) -> Vec<Change> {
        match before {
            Some(before) if before == self => Vec::new(),
            Some(_) => vec![change(Status::Modified, before, Some(self))],
            None => vec![change(Status::Added, None, Some(self))],
        }
    }
}

pub fn change(status: Status, before: Option<&Masked>, after: Option<&Masked>) -> Change {
    let [before, after] = [before, after].map(|config| config.map(|it| Content::Inline(it.bytes())));
    Change { path: CONFIG_PATH.into(), status, from: None, before, after, note: None, editable: false }
}

pub fn pointer(path: &[String]) -> String {
    path.iter().map(|key| format!("/{}", key.replace('~', "~0").replace('/', "~1"))).collect()
}

/// The items by their ids, if `items` is a list of entities.
pub fn entities(items: &[Value]) -> Option<Vec<(&str, &Value)>> {
    ENTITY_KEYS.iter().find_map(|key| {
        let keyed: Vec<_> =
            items.iter().map(|item| Some((item.get(key)?.as_str()?, item))).collect::<Option<_>>()?;
        (keyed.iter().map(|(id, _)| id).collect::<BTreeSet<_>>().len() == items.len()).then_some(keyed)
    })
}

/// Enough to tell later which fields of a configuration differ from it, and none of its values.
#[derive(Serialize, Deserialize)]
pub struct Fingerprint {
    /// Tells whether the API key is still the one that keyed the digests.
    key: String,
    fields: BTreeMap<String, String>,
    /// Pointers below which only the service knows the result.
    open: Vec<String>,
}

impl Fingerprint {
    pub fn of(config: &Masked, open: Vec<String>, secrets: &Secrets) -> Self {
        let mut fields = BTreeMap::new();
        leaves(&config.0, "", &mut |at, text| _ = fields.insert(at.into(), secrets.digest(text)));
        Self { key: secrets.digest(""), fields, open }
    }

    /// The pointers at which `config` is not as expected. `None` if the API key is another by now.
    pub fn differences(&self, config: &Masked, secrets: &Secrets) -> Option<Vec<String>> {
        let found = Self::of(config, Vec::new(), secrets);
        let is_open = |at: &str| {
            self.open.iter().any(|open| {
                at.strip_prefix(open).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            })
        };
        let all: BTreeSet<_> = self.fields.keys().chain(found.fields.keys()).collect();
        let differs = |at: &&String| match (self.fields.get(*at), found.fields.get(*at)) {
            (None, _) => !is_open(at),
            (expected, found) => expected != found,
        };
        (self.key == found.key).then(|| all.into_iter().filter(differs).cloned().collect())
    }
}

/// Null counts as absent, `1` as `1.0`, and entities go by their ids and not by their order.
fn leaves(value: &Value, at: &str, visit: &mut impl FnMut(&str, &str)) {
    let mut below = |key: &str, value| leaves(value, &format!("{at}{}", pointer(&[key.into()])), visit);
    match value {
        Value::Null => {}
        Value::Object(members) => members.iter().for_each(|(key, member)| below(key, member)),
        Value::Array(items) => match entities(items) {
            Some(keyed) => keyed.into_iter().for_each(|(id, item)| below(id, item)),
            None => items.iter().enumerate().for_each(|(index, item)| below(&index.to_string(), item)),
        },
        Value::Number(number) if number.is_f64() => {
            visit(at, &number.as_f64().unwrap_or_default().to_string())
        }
        other => visit(at, &other.to_string()),
    }
}
