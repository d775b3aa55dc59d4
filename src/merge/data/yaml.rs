//! Reads YAML. Several documents become a list. Aliases are never expanded.

use std::borrow::Cow;
use std::ops::Range;

use bstr::ByteSlice;
use granit_parser::{Event, Parser, ScalarStyle, StrInput, StructureStyle};

use super::tree::{Layout, Node, Source, pointer_step};
use super::{DataError, Fault, Format, MAX_DEPTH};

type Spanned<'a> = (Event<'a>, Range<usize>);

pub fn parse(text: &str) -> Result<Node<'_>, DataError> {
    let source = Source { bytes: text.as_bytes(), comment: "#" };
    let parser = Parser::new_from_str_with_options(text, granit_parser::options! { emit_comments: false });
    let mut reader = Reader { source, parser };
    let mut documents: Vec<(Cow<str>, Node)> = Vec::new();
    let mut start = None;
    loop {
        match reader.next()? {
            (Event::DocumentStart { explicit, .. }, span) => {
                let after = documents.last().map_or(0, |(_, node)| node.end_in(source.bytes));
                start.get_or_insert(source.skip_trivia(0));
                let from = match explicit {
                    true => span.end,
                    false => source.skip_trivia(after),
                };
                let first = reader.next()?;
                documents.push((Cow::default(), reader.node(first, from, 1)?));
            }
            (Event::StreamEnd { .. }, _) => break,
            _ => {}
        }
    }
    if documents.len() > 1 {
        let start = start.unwrap_or_default();
        let layout = Layout { keyed: false, commas: false, indent: 0 };
        return Ok(source.container(layout, start..start, start, documents));
    }
    Ok(documents.pop().map_or(Node::scalar(source.bytes), |(_, node)| node))
}

struct Reader<'a> {
    source: Source<'a>,
    parser: Parser<'a, StrInput<'a>>,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<Spanned<'a>, DataError> {
        let bytes = self.source.bytes;
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, span.byte_range().unwrap_or_default())),
            Some(Err(error)) => Err(Format::Yaml
                .invalid(error.kind())
                .at(bytes, error.marker().byte_offset().unwrap_or_default())),
            None => Err(Format::Yaml.invalid("unexpected end").at(bytes, bytes.len())),
        }
    }

    /// The node that `event` opens. Its text starts at `from`, so that it takes in an anchor or tag.
    fn node(&mut self, (event, span): Spanned<'a>, from: usize, depth: usize) -> Result<Node<'a>, DataError> {
        let source = self.source;
        let (keyed, style) = match event {
            Event::MappingStart { style, .. } => (true, style),
            Event::SequenceStart { style, .. } => (false, style),
            event => return Ok(Node::scalar(self.scalar(&event, span, from))),
        };
        if depth > MAX_DEPTH {
            return Err(Fault::TooDeep.at(source.bytes, span.start));
        }
        let commas = style == StructureStyle::Flow;
        let first = self.skip_properties(from, span.start);
        let start = match commas {
            true => span.end,
            false if source.slice(from..first).contains(&b'\n') => source.line_end(from),
            false => from,
        };

        let mut values = Vec::new();
        // Explicit keys (`? key`) and flow entries without a colon or braces have no simple spans.
        let mut plain = if commas {
            matches!(source.slice(span), b"[" | b"{")
        } else {
            first == source.skip_trivia(start)
        };
        let mut end = start;
        let close = loop {
            let mut event = self.next()?;
            if matches!(event.0, Event::MappingEnd { .. } | Event::SequenceEnd { .. }) {
                break event.1.end;
            }
            let mut at = source.skip_trivia(end);
            if commas && source.rest(at).starts_with(b",") {
                at = source.skip_trivia(at + 1);
            }
            let mut name = Cow::default();
            if keyed {
                let scalar =
                    if let Event::Scalar { value, .. } = &event.0 { Some(value.clone()) } else { None };
                let key = self.node(event, at, depth + 1)?;
                name = pointer_step(scalar.unwrap_or(key.text.to_str_lossy()));
                at = source.skip_spaces(key.end_in(source.bytes));
                event = self.next()?;
            }
            if keyed || !commas {
                let found = source.rest(at).starts_with(if keyed { b":" } else { b"-" });
                plain &= found;
                at += usize::from(found);
            }
            // Spaces before a value on the same line are part of the key.
            let spaced = source.skip_spaces(at);
            let value_start =
                if matches!(source.rest(spaced), [] | [b'#' | b'\r' | b'\n', ..]) { at } else { spaced };
            let value = self.node(event, value_start, depth + 1)?;
            end = value.end_in(source.bytes);
            values.push((name, value));
        };
        let span = from..if commas { close.max(end) } else { end };
        if !plain {
            return Ok(Node::scalar(source.slice(span)));
        }
        let indent =
            if commas { 0 } else { source.slice(0..first).rsplit_str("\n").next().map_or(0, <[u8]>::len) };
        Ok(source.container(Layout { keyed, commas, indent }, span, start, values))
    }

    /// Skips the anchor and tag of a node whose content the parser places at `content`.
    fn skip_properties(&self, from: usize, content: usize) -> usize {
        let mut at = self.source.skip_trivia(from);
        while at < content && matches!(self.source.rest(at), [b'&' | b'!', ..]) {
            at += self.source.rest(at).iter().take_while(|byte| !byte.is_ascii_whitespace()).count();
            at = self.source.skip_trivia(at);
        }
        at
    }

    fn scalar(&self, event: &Event, span: Range<usize>, from: usize) -> &'a [u8] {
        let source = self.source;
        let text = source.slice(from..span.end.max(from));
        match event.scalar() {
            // An omitted value has no text of its own, except for an anchor or a tag.
            Some((value @ ("" | "~"), ScalarStyle::Plain { .. }))
                if value.is_empty() || source.slice(span.clone()) != b"~" =>
            {
                let properties =
                    source.rest(from).iter().take_while(|byte| !b"\r\n#,]}".contains(byte)).count();
                let length = if matches!(source.rest(from), [b'&' | b'!', ..]) { properties } else { 0 };
                source.slice(from..from + length).trim_ascii_end()
            }
            Some((value, ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. })) => {
                // Blank lines at the end of a block scalar belong to it only if it keeps them (`|+`).
                let content = text.trim_ascii_end().len();
                let blank = value.len() - value.trim_end_matches('\n').len();
                let lines = text[content..].lines_with_terminator().take(blank.saturating_sub(1));
                source.slice(from..source.line_end(from + content + lines.map(<[u8]>::len).sum::<usize>()))
            }
            _ => text,
        }
    }
}
