//! The tree that every format is parsed into. Its nodes are slices that cover the whole source, so
//! a merge can put them together again without reprinting anything.

use std::borrow::Cow;
use std::ops::Range;

use bstr::ByteSlice;
use foldhash::{HashSet, HashSetExt};

use super::{DataError, Fault};
use crate::merge::lines::offset_in;

/// More duplicates than this in one file are not listed.
const MAX_DUPLICATES: usize = 100;

pub struct Tree<'a> {
    source: &'a [u8],
    pub root: Node<'a>,
}

pub struct Node<'a> {
    pub text: &'a [u8],
    pub shape: Shape<'a>,
}

pub enum Shape<'a> {
    /// Its text is all there is to it.
    Scalar,
    /// A JSON string, unescaped.
    String(Cow<'a, str>),
    Container(Box<Container<'a>>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Layout {
    /// A map, not a list.
    pub keyed: bool,
    /// Entries are separated by commas, not by line ends.
    pub commas: bool,
    /// The column of the entries, where it carries meaning.
    pub indent: usize,
}

/// Its text is `open`, the entries, then `close`.
pub struct Container<'a> {
    pub layout: Layout,
    pub open: &'a [u8],
    pub entries: Vec<Entry<'a>>,
    pub close: &'a [u8],
}

/// Its text is the lead, the key, the value, perhaps a comma, then the tail.
pub struct Entry<'a> {
    /// The key as part of a JSON Pointer; empty in a list.
    pub name: Cow<'a, str>,
    pub value: Node<'a>,
    pub text: &'a [u8],
    key_start: usize,
    tail_start: usize,
    pub comma: bool,
}

impl<'a> Tree<'a> {
    pub fn new(source: &'a [u8], root: Node<'a>) -> Self {
        Self { source, root }
    }

    pub fn before(&self) -> &'a [u8] {
        &self.source[..offset_in(self.source, self.root.text)]
    }

    pub fn after(&self) -> &'a [u8] {
        &self.source[self.root.end_in(self.source)..]
    }

    /// Each key that repeats an earlier one in its map.
    pub fn duplicates(&self) -> Vec<DataError> {
        let mut found = Vec::new();
        self.find_duplicates(&self.root, &mut Vec::new(), &mut found);
        found
    }

    fn find_duplicates<'n>(
        &self,
        node: &'n Node,
        path: &mut Vec<(&'n str, usize, bool)>,
        found: &mut Vec<DataError>,
    ) {
        let Some(container) = node.container() else { return };
        let keyed = container.layout.keyed;
        let mut seen = HashSet::with_capacity(if keyed { container.entries.len() } else { 0 });
        for (index, entry) in container.entries.iter().enumerate() {
            path.push((&entry.name, index, keyed));
            // YAML's merge key may repeat, and a TOML array of tables, which has no key, may resume.
            let may_repeat = !container.layout.commas && (entry.name == "<<" || entry.key().is_empty());
            if keyed && !may_repeat && !seen.insert(&entry.name) && found.len() < MAX_DUPLICATES {
                let step =
                    |&(name, index, keyed)| if keyed { format!("/{name}") } else { format!("/{index}") };
                let fault = Fault::DuplicateKey(path.iter().map(step).collect());
                found.push(fault.at(self.source, offset_in(self.source, entry.key())));
            }
            self.find_duplicates(&entry.value, path, found);
            path.pop();
        }
    }
}

impl<'a> Node<'a> {
    pub fn scalar(text: &'a [u8]) -> Self {
        Self { text, shape: Shape::Scalar }
    }

    pub fn container(&self) -> Option<&Container<'a>> {
        match &self.shape {
            Shape::Container(container) => Some(container),
            _ => None,
        }
    }

    pub fn map(&self) -> Option<&Container<'a>> {
        self.container().filter(|container| container.layout.keyed)
    }

    pub fn member(&self, name: &str) -> Option<&Node<'a>> {
        self.map()?.entries.iter().find(|entry| entry.name == name).map(|entry| &entry.value)
    }

    pub fn end_in(&self, source: &[u8]) -> usize {
        offset_in(source, self.text) + self.text.len()
    }

    /// Whether there is a comment, anchor or tag between the values inside.
    pub fn has_comment(&self) -> bool {
        let shows =
            |text: &[u8]| text.iter().any(|byte| !byte.is_ascii_whitespace() && !b"[]{}".contains(byte));
        let in_entry = |it: &Entry| {
            [it.lead(), it.before_comma(), it.tail()].into_iter().any(shows)
                || matches!(it.key(), [b'&' | b'!', ..])
                || it.value.has_comment()
        };
        self.container()
            .is_some_and(|it| shows(it.open) || shows(it.close) || it.entries.iter().any(in_entry))
    }

    /// Equal apart from layout, comments and the order of keys.
    pub fn same(&self, other: &Node) -> bool {
        self.text == other.text || self.meaning() == other.meaning()
    }

    /// Bytes that are equal exactly when two nodes are the [same](Self::same).
    pub fn meaning(&self) -> Vec<u8> {
        let mut meaning = Vec::with_capacity(self.text.len());
        self.write_meaning(&mut meaning);
        meaning
    }

    fn write_meaning(&self, out: &mut Vec<u8>) {
        // No UTF-8 text holds these bytes.
        const STRING: u8 = 0xfb;
        const MAP: u8 = 0xfc;
        const LIST: u8 = 0xfd;
        const END: u8 = 0xfe;
        match &self.shape {
            Shape::Scalar => out.extend(self.text.trim_ascii()),
            Shape::String(text) => out.extend([STRING].iter().chain(text.as_bytes())),
            Shape::Container(container) => {
                out.push(if container.layout.keyed { MAP } else { LIST });
                let mut entries: Vec<_> = container.entries.iter().collect();
                entries.sort_by_key(|entry| &entry.name);
                for entry in entries {
                    out.extend(entry.name.as_bytes().iter().chain(&[STRING]));
                    entry.value.write_meaning(out);
                }
            }
        }
        out.push(END);
    }
}

impl<'a> Entry<'a> {
    /// The white space and comments before the key.
    pub fn lead(&self) -> &'a [u8] {
        &self.text[..self.key_start]
    }

    /// Up to the value: `"name": `, `- ` or `[table]`.
    pub fn key(&self) -> &'a [u8] {
        &self.text[self.key_start..offset_in(self.text, self.value.text)]
    }

    pub fn key_and_value(&self) -> &'a [u8] {
        &self.text[self.key_start..self.value.end_in(self.text)]
    }

    /// What lies between the value and its comma: nearly always nothing.
    pub fn before_comma(&self) -> &'a [u8] {
        &self.text[self.value.end_in(self.text)..self.tail_start - usize::from(self.comma)]
    }

    /// The rest of the line, without its ending.
    pub fn tail(&self) -> &'a [u8] {
        &self.text[self.tail_start..]
    }
}

/// Escapes a key as RFC 6901 says.
pub fn pointer_step(key: Cow<'_, str>) -> Cow<'_, str> {
    if key.contains(['~', '/']) { key.replace('~', "~0").replace('/', "~1").into() } else { key }
}

/// A parser's text. The parser says where the values are; this finds what lies between them.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub bytes: &'a [u8],
    /// What starts a comment that runs to the end of its line.
    pub comment: &'static str,
}

impl<'a> Source<'a> {
    pub fn rest(&self, at: usize) -> &'a [u8] {
        self.bytes.get(at..).unwrap_or_default()
    }

    pub fn slice(&self, span: Range<usize>) -> &'a [u8] {
        let end = span.end.min(self.bytes.len());
        &self.bytes[span.start.min(end)..end]
    }

    /// Where the line's ending starts.
    pub fn line_end(&self, at: usize) -> usize {
        at + self.rest(at).lines().next().map_or(0, <[u8]>::len)
    }

    pub fn skip_spaces(&self, at: usize) -> usize {
        at + self.rest(at).iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
    }

    /// Skips white space and comments.
    pub fn skip_trivia(&self, mut at: usize) -> usize {
        loop {
            at += self.rest(at).iter().take_while(|byte| byte.is_ascii_whitespace()).count();
            match self.comment_end(at) {
                Some(end) => at = end,
                None => return at,
            }
        }
    }

    fn comment_end(&self, at: usize) -> Option<usize> {
        let rest = self.rest(at);
        if rest.starts_with(self.comment.as_bytes()) {
            return Some(self.line_end(at));
        }
        let inside = rest.strip_prefix(b"/*").filter(|_| self.comment == "//")?;
        Some(at + inside.find("*/")? + 4)
    }

    /// A container over `span` whose entries begin at `start`. Without commas it ends with the line
    /// of its last entry. If the values do not lie in order it is one opaque scalar.
    pub fn container(
        &self,
        layout: Layout,
        span: Range<usize>,
        start: usize,
        values: Vec<(Cow<'a, str>, Node<'a>)>,
    ) -> Node<'a> {
        let mut entries = Vec::with_capacity(values.len());
        let mut from = start;
        for (name, value) in values {
            let (value_start, value_end) = (offset_in(self.bytes, value.text), value.end_in(self.bytes));
            if value_start < from {
                return Node::scalar(self.slice(span));
            }
            let key_start = self.skip_trivia(from).min(value_start);
            let comma = layout.commas.then(|| self.skip_trivia(value_end));
            let comma = comma.filter(|&at| self.rest(at).starts_with(b","));
            let tail_start = comma.map_or(value_end, |at| at + 1);
            let end = match self.comment_end(self.skip_spaces(tail_start)) {
                // A comment in the middle of a line belongs to what follows it.
                Some(end)
                    if layout.commas
                        && matches!(self.rest(self.skip_spaces(end)), [] | [b'\r' | b'\n', ..]) =>
                {
                    end
                }
                _ if layout.commas => tail_start,
                _ => self.line_end(value_end),
            };
            let (text, comma) = (self.slice(from..end), comma.is_some());
            entries.push(Entry {
                name,
                value,
                text,
                key_start: key_start - from,
                tail_start: tail_start - from,
                comma,
            });
            from = end;
        }
        let end = span.end.max(from);
        let container =
            Container { layout, open: self.slice(span.start..start), entries, close: self.slice(from..end) };
        Node { text: self.slice(span.start..end), shape: Shape::Container(container.into()) }
    }
}
