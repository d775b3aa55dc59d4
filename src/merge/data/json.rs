//! Reads JSON, with or without comments and trailing commas.

use std::borrow::Cow;
use std::fmt;

use foldhash::HashSet;
use jsonc_parser::ast::{ObjectPropName, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};

use super::tree::{Layout, Node, Shape, Source, pointer_step};
use super::{DataError, Fault, Format, MAX_DEPTH};
use crate::merge::endings::BOM;
use crate::merge::lines;

const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub fn parse(text: &str) -> Result<Node<'_>, DataError> {
    let source = Source { bytes: text.as_bytes(), comment: "//" };
    node(source, read(text, &JSONC)?, 1)
}

fn read<'a>(text: &'a str, options: &ParseOptions) -> Result<Value<'a>, DataError> {
    let parsed = parse_to_ast(text, &CollectOptions::default(), options).map_err(|error| {
        let fault = match error.kind() {
            ParseErrorKind::NestingDepthExceeded => Fault::TooDeep,
            kind => Format::Json.invalid(kind.to_string().to_lowercase()),
        };
        fault.at(text.as_bytes(), error.range().start)
    })?;
    parsed.value.ok_or_else(|| Format::Json.invalid("no value").at(text.as_bytes(), 0))
}

/// Checks the syntax against RFC 8259, which has no comments or trailing commas.
pub fn check_strict(bytes: &[u8]) -> Result<(), DataError> {
    let body = bytes.trim_prefix(BOM);
    serde_json::from_slice::<de::IgnoredAny>(body).map(drop).map_err(|error| {
        // serde_json is the stricter judge, but it does not name a comment or a trailing comma as the cause.
        let strict = ParseOptions { allow_comments: false, allow_trailing_commas: false, ..JSONC };
        if let Some(named) = str::from_utf8(body).ok().and_then(|text| read(text, &strict).err()) {
            return named;
        }
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        let earlier: usize =
            lines::split(body).iter().take(error.line().saturating_sub(1)).map(|it| it.len()).sum();
        Format::Json.invalid(message).at(body, earlier + error.column().saturating_sub(1))
    })
}

/// Whether this is strict JSON with no duplicate key. Builds no tree, so large files cost little.
pub fn is_sound(bytes: &[u8]) -> bool {
    serde_json::from_slice::<Sound>(bytes).is_ok()
}

struct Sound;

#[derive(Deserialize, PartialEq, Eq, Hash)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for Sound {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($visit:ident($($kind:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $kind)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for Sound {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("any value")
    }

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        let mut seen = HashSet::default();
        while let Some((name, Self)) = members.next_entry::<Name, Self>()? {
            if !seen.insert(name) {
                return Err(de::Error::custom("duplicate key"));
            }
        }
        Ok(self)
    }
}

fn node<'a>(source: Source<'a>, value: Value<'a>, depth: usize) -> Result<Node<'a>, DataError> {
    let span = value.start()..value.end();
    let child = |value| node(source, value, depth + 1);
    let (keyed, values): (_, Result<_, _>) = match value {
        Value::Object(_) | Value::Array(_) if depth > MAX_DEPTH => {
            return Err(Fault::TooDeep.at(source.bytes, span.start));
        }
        Value::Object(object) => {
            let members = object.properties.into_iter().map(|member| {
                let name = match member.name {
                    ObjectPropName::String(name) => name.value,
                    ObjectPropName::Word(name) => name.value.into(),
                };
                Ok((pointer_step(name), child(member.value)?))
            });
            (true, members.collect())
        }
        Value::Array(array) => {
            (false, array.elements.into_iter().map(|item| Ok((Cow::default(), child(item)?))).collect())
        }
        Value::StringLit(string) => {
            return Ok(Node { text: source.slice(span), shape: Shape::String(string.value) });
        }
        _ => return Ok(Node::scalar(source.slice(span))),
    };
    Ok(source.container(Layout { keyed, commas: true, indent: 0 }, span.clone(), span.start + 1, values?))
}
