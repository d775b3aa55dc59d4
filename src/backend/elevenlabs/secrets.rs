//! Finds the secrets in a configuration, and puts masks in their place.
//!
//! A mask holds a digest, so a changed secret still shows as changed. The digest is keyed with the
//! API key, so nobody can test guesses at a secret against an export or the journal.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use serde_json::Value;

use crate::model::Hasher;

pub const MASK_START: &str = "[secret ";
/// A shorter value would match ordinary words in a message.
const SHORTEST_QUOTED: usize = 6;

/// How a secret's name ends, in lower case and without separators.
const SECRET_ENDINGS: [&str; 14] = [
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "apikey",
    "accesskey",
    "privatekey",
    "secretkey",
    "authorization",
    "credential",
    "credentials",
    "cookie",
    "signature",
];
/// Next to a secret, these name or describe it.
const LABELS: [&str; 6] =
    ["secret_id", "env_var_label", "variable_name", "auth_connection_id", "type", "description"];
const HARMLESS_HEADERS: [&str; 3] = ["content-type", "accept", "user-agent"];

pub struct Secrets {
    key: Hasher,
    /// Every secret met so far, in case the service quotes one in a message.
    met: Mutex<BTreeSet<String>>,
}

/// What the keys above a value say about it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Zone {
    Plain,
    /// Its keys are ids, which say nothing about the values.
    Ids,
    Headers,
    /// An item of a list that gives a name and a value, such as a header.
    Pair,
    Secret,
}

impl Zone {
    fn at(path: &[String]) -> Self {
        path.iter().fold(Self::Plain, |zone, key| zone.member(key))
    }

    fn member(self, key: &str) -> Self {
        let lower = key.to_ascii_lowercase();
        match self {
            Self::Ids => Self::Plain,
            Self::Headers if HARMLESS_HEADERS.contains(&&*lower) => Self::Plain,
            Self::Pair if matches!(key, "key" | "name" | "id") => Self::Plain,
            Self::Pair | Self::Secret if LABELS.contains(&key) => Self::Plain,
            Self::Headers | Self::Pair | Self::Secret => Self::Secret,
            Self::Plain if lower.ends_with("headers") => Self::Headers,
            Self::Plain if matches!(key, "nodes" | "edges" | "procedures") => Self::Ids,
            Self::Plain if is_secret_name(key) => Self::Secret,
            Self::Plain => Self::Plain,
        }
    }

    fn item(self, item: &Value) -> Self {
        let names_a_secret = item.get("value").is_some()
            && item["name"].as_str().or(item["key"].as_str()).is_some_and(is_secret_name);
        match self {
            Self::Headers => Self::Pair,
            Self::Plain if names_a_secret => Self::Pair,
            other => other,
        }
    }

    fn hides(self) -> bool {
        !matches!(self, Self::Plain | Self::Ids)
    }
}

fn is_secret_name(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let letters = lower.replace(['_', '-', '.', ' '], "");
    // The prefix marks a secret dynamic variable.
    lower.starts_with("secret__")
        || matches!(&*lower, "key" | "sig")
        || SECRET_ENDINGS.iter().any(|ending| letters.ends_with(ending))
}

/// Whether text that is typed for this field could be, or hold, a secret.
pub fn may_hold_secret(path: &[String]) -> bool {
    Zone::at(path).hides() || path.last().is_some_and(|key| key.ends_with("url"))
}

/// With one and the same mask for every secret: what all users see alike.
pub fn blank(path: &[String], value: &Value) -> Value {
    replace(Zone::at(path), value, &mut |_| MASK_START.into())
}

/// The parser's own limit on nesting bounds the recursion.
fn replace(zone: Zone, value: &Value, mask: &mut impl FnMut(&str) -> String) -> Value {
    match value {
        Value::Object(members) => {
            members.iter().map(|(key, member)| (key, replace(zone.member(key), member, mask))).collect()
        }
        Value::Array(items) => items.iter().map(|item| replace(zone.item(item), item, mask)).collect(),
        Value::String(text) if zone.hides() && !text.is_empty() => mask(text).into(),
        Value::Number(number) if zone.hides() => mask(&number.to_string()).into(),
        Value::String(text) => replace_in_url(text, mask).map_or_else(|| value.clone(), Value::from),
        _ => value.clone(),
    }
}

/// Masks the credentials before the host, and parameters with a secret's name. It works on the
/// text, since a parser would respell placeholders such as `{id}`.
fn replace_in_url(text: &str, mask: &mut impl FnMut(&str) -> String) -> Option<String> {
    let (scheme, rest) = text.split_once("://").filter(|_| !text.contains(char::is_whitespace))?;
    let (authority, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let mut url = match authority.rsplit_once('@') {
        Some((credentials, host)) => format!("{scheme}://{}@{host}", mask(credentials)),
        None => format!("{scheme}://{authority}"),
    };
    for part in rest.split_inclusive(['?', '&', '#']) {
        let parameter = part.trim_end_matches(['?', '&', '#']);
        match parameter.split_once('=') {
            Some((name, value)) if is_secret_name(name) && !value.is_empty() => {
                url += &format!("{name}={}{}", mask(value), &part[parameter.len()..]);
            }
            _ => url += part,
        }
    }
    Some(url)
}

impl Secrets {
    pub fn new(api_key: &str) -> Self {
        Self { key: Hasher::new().with("mask").with(api_key.trim()), met: Mutex::default() }
    }

    /// Tells values apart, for the holder of this API key only.
    pub fn digest(&self, text: &str) -> String {
        format!("{:.10}", self.key.clone().with(text).finish())
    }

    fn mask_of(&self, secret: &str) -> String {
        format!("{MASK_START}{}]", self.digest(secret))
    }

    /// `value` stands at `path` in a configuration.
    pub fn mask(&self, path: &[String], value: &Value) -> Value {
        let mut met = self.met.lock().unwrap_or_else(PoisonError::into_inner);
        replace(Zone::at(path), value, &mut |secret| {
            // A message may quote a header's token without its scheme, or a password without its user.
            let last = secret.rsplit([' ', ':']).next();
            met.extend(
                [secret].into_iter().chain(last).filter(|it| it.len() >= SHORTEST_QUOTED).map(String::from),
            );
            self.mask_of(secret)
        })
    }

    /// Masks every secret met so far, wherever it stands in `text`.
    pub fn scrub(&self, text: &str) -> String {
        let met = self.met.lock().unwrap_or_else(PoisonError::into_inner);
        let mut quoted: Vec<_> = met.iter().filter(|secret| text.contains(*secret)).collect();
        quoted.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        quoted.into_iter().fold(text.into(), |text, secret| text.replace(secret, &self.mask_of(secret)))
    }
}
