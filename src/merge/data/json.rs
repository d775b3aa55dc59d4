//! Reads JSON, with or without comments and trailing commas.

use std::borrow::Cow;

use jsonc_parser::ast::{ObjectPropName, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};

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
    let parsed = parse_to_ast(text, &CollectOptions::default(), &JSONC).map_err(|error| {
        let fault = match error.kind() {
            ParseErrorKind::NestingDepthExceeded => Fault::TooDeep,
            kind => Format::Json.invalid(kind.to_string().to_lowercase()),
        };
        fault.at(source.bytes, error.range().start)
    })?;
    node(source, parsed.value.ok_or_else(|| Format::Json.invalid("no value").at(source.bytes, 0))?, 1)
}

/// Checks the syntax against RFC 8259, which has no comments or trailing commas.
pub fn check_strict(bytes: &[u8]) -> Result<(), DataError> {
    let body = bytes.strip_prefix(BOM).unwrap_or(bytes);
    serde_json::from_slice::<serde::de::IgnoredAny>(body).map(drop).map_err(|error| {
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        let earlier: usize =
            lines::split(body).iter().take(error.line().saturating_sub(1)).map(|it| it.len()).sum();
        Format::Json.invalid(message).at(body, earlier + error.column().saturating_sub(1))
    })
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
