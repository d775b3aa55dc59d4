//! Reads TOML as it is laid out: each `[table]` is an entry of the file, wherever its parent is.

use std::borrow::Cow;
use std::iter::Peekable;
use std::ops::Range;

use toml_edit::{Document, Item, Key, Table, TomlError, Value};

use super::tree::{Layout, Node, Source, pointer_step};
use super::{DataError, Fault, Format, MAX_DEPTH};
use crate::merge::lines::offset_in;

const MAP: Layout = Layout { keyed: true, commas: false, indent: 0 };

type Members<'a> = Vec<(Cow<'a, str>, Node<'a>)>;

/// A header and the values under it.
struct Section<'a> {
    /// The table's pointer, without indexes or the leading slash.
    name: String,
    header: Range<usize>,
    /// The header is `[[name]]`.
    element: bool,
    members: Members<'a>,
}

pub fn parse(text: &str) -> Result<Node<'_>, DataError> {
    let source = Source { bytes: text.as_bytes(), comment: "#" };
    let document = Document::parse(text).map_err(|error| describe(text, &error))?;
    let mut sections = Vec::new();
    find_sections(source, document.as_table(), "", 1, &mut sections)?;
    sections.sort_by_key(|section| section.header.start);
    let mut entries = members(source, document.as_table().get_values());
    entries.extend(nest(source, "", &mut sections.into_iter().peekable()));
    let start = source.skip_trivia(0);
    Ok(source.container(MAP, start..start, start, entries))
}

fn describe(text: &str, error: &TomlError) -> DataError {
    let span = error.span().unwrap_or_default();
    let fault = match error.message() {
        "duplicate key" => Fault::DuplicateKey(
            duplicate_pointer(text, span.clone())
                .unwrap_or_else(|| format!("/{}", text.get(span.clone()).unwrap_or_default())),
        ),
        message => Format::Toml.invalid(message.trim().replace('\n', "; ")),
    };
    fault.at(text.as_bytes(), span.start)
}

/// The parser gives only the span of a repeated key. Under another name the text up to there
/// parses, which shows whose key it is.
fn duplicate_pointer(text: &str, key: Range<usize>) -> Option<String> {
    const STAND_IN: &str = "tiebreak-duplicate-key";
    fn find(item: &Item) -> Option<String> {
        if let Some(array) = item.as_array_of_tables() {
            let last = Item::Table(array.iter().last()?.clone());
            return Some(format!("/{}{}", array.len() - 1, find(&last)?));
        }
        item.as_table_like()?.iter().find_map(|(name, item)| match name {
            STAND_IN => Some(String::new()),
            _ => Some(format!("/{}{}", pointer_step(name.into()), find(item)?)),
        })
    }
    let (before, after) = (text.get(..key.start)?, text.get(key.end..)?);
    let name = Key::parse(text.get(key)?).ok()?.pop()?;
    let line = after.lines().next().unwrap_or_default();
    let document =
        [line, " = 0"].iter().find_map(|end| Document::parse(format!("{before}{STAND_IN}{end}")).ok())?;
    Some(format!("{}/{}", find(document.as_item())?, pointer_step(name.get().into())))
}

fn find_sections<'a>(
    source: Source<'a>,
    parent: &Table,
    prefix: &str,
    depth: usize,
    sections: &mut Vec<Section<'a>>,
) -> Result<(), DataError> {
    for (key, item) in parent {
        let elements = item.as_array_of_tables().into_iter().flatten().map(|table| (table, true));
        for (table, element) in elements.chain(item.as_table().map(|table| (table, false))) {
            let (name, header) =
                (format!("{prefix}{}", pointer_step(key.into())), table.span().unwrap_or_default());
            if depth > MAX_DEPTH {
                return Err(Fault::TooDeep.at(source.bytes, header.start));
            }
            find_sections(source, table, &format!("{name}/"), depth + 1, sections)?;
            if !table.is_implicit() && !table.is_dotted() {
                sections.push(Section {
                    name,
                    header,
                    element,
                    members: members(source, table.get_values()),
                });
            }
        }
    }
    Ok(())
}

/// Takes the sections whose names start with `prefix`. A run of `[[name]]` becomes one list, and
/// each of its elements takes the sections below it.
fn nest<'a>(
    source: Source<'a>,
    prefix: &str,
    sections: &mut Peekable<std::vec::IntoIter<Section<'a>>>,
) -> Members<'a> {
    let mut entries = Members::new();
    while let Some(first) = sections.next_if(|section| section.name.starts_with(prefix)) {
        let (name, start, element) = (first.name.clone(), first.header.start, first.element);
        let table = |mut section: Section<'a>, sections: &mut _| {
            if element {
                section.members.extend(nest(source, &format!("{name}/"), sections));
            }
            let body = source.line_end(section.header.start);
            source.container(MAP, body..body, body, section.members)
        };
        let mut value = table(first, sections);
        if element {
            let mut elements = vec![(Cow::default(), value)];
            while let Some(next) = sections.next_if(|section| section.name == name) {
                elements.push((Cow::default(), table(next, sections)));
            }
            value = source.container(Layout { keyed: false, ..MAP }, start..start, start, elements);
        }
        entries.push((name[prefix.len()..].to_owned().into(), value));
    }
    entries
}

fn members<'a>(source: Source<'a>, values: Vec<(Vec<&Key>, &Value)>) -> Members<'a> {
    let member = |(keys, value): (Vec<&Key>, _)| {
        let steps: Vec<_> = keys.iter().map(|key| pointer_step(key.get().into())).collect();
        (steps.join("/").into(), node(source, value))
    };
    let mut members: Members = values.into_iter().map(member).collect();
    members.sort_by_key(|(_, node)| offset_in(source.bytes, node.text));
    members
}

/// The parser refuses values that nest more than 80 deep, which bounds this recursion.
fn node<'a>(source: Source<'a>, value: &Value) -> Node<'a> {
    let span = value.span().unwrap_or_default();
    let (keyed, values) = match value {
        Value::Array(items) => {
            (false, items.iter().map(|item| (Cow::default(), node(source, item))).collect())
        }
        Value::InlineTable(table) => (true, members(source, table.get_values())),
        _ => return Node::scalar(source.slice(span)),
    };
    source.container(Layout { keyed, commas: true, indent: 0 }, span.clone(), span.start + 1, values)
}
