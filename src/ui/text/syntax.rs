//! Syntax colours for the lines near the screen, worked out off the loop.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::path::Path;
use std::sync::LazyLock;

use foldhash::fast::FixedState;
use ratatui::style::Style;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::ui::theme::Theme;

/// Grammars take too long over longer lines, which stay plain.
pub const LONGEST_LINE: usize = 1000;
const MOST_LINES_KEPT: usize = 20_000;

type Paint = fn(&Theme) -> Style;

/// Where each style starts in a line.
pub type Spans = Vec<(usize, Option<Paint>)>;

/// Lines by their key in [`Colours`].
pub type Coloured = Vec<(u64, Spans)>;

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The first that matches a scope wins.
static PAINTS: LazyLock<Vec<(Scope, Paint)>> = LazyLock::new(|| {
    let groups: [(&str, Paint); 8] = [
        ("keyword.operator", |_| Style::new()),
        ("comment", |theme| theme.comment),
        ("string markup.raw", |theme| theme.string),
        ("constant support.constant", |theme| theme.constant),
        ("keyword storage variable.language", |theme| theme.keyword),
        ("markup.heading entity.name.section", |theme| theme.heading),
        ("entity.name.function entity.name.tag support.function support.macro variable.function", |theme| {
            theme.function
        }),
        ("entity support.type support.class markup.underline.link", |theme| theme.kind),
    ];
    let scopes = |(names, paint): (&'static str, Paint)| {
        names.split(' ').filter_map(move |name| Some((Scope::new(name).ok()?, paint)))
    };
    groups.into_iter().flat_map(scopes).collect()
});

/// Consecutive lines of one file.
pub struct Request {
    pub path: String,
    pub lines: Vec<SourceLine>,
}

pub struct SourceLine {
    pub text: Vec<u8>,
    /// It was removed, so it must not open or close a string for the lines after it.
    pub aside: bool,
}

/// Colours by file and line text, so that a line keeps them as it moves between rows and panes.
#[derive(Default)]
pub struct Colours {
    known: HashMap<u64, Spans>,
    /// What the last frame lacked.
    pub wanted: Vec<Request>,
}

fn key(path: &str, line: &[u8]) -> u64 {
    FixedState::default().hash_one((path, line))
}

impl Colours {
    pub fn get(&self, path: &str, line: &[u8]) -> Option<&[(usize, Option<Paint>)]> {
        if line.len() > LONGEST_LINE {
            Some(&[])
        } else {
            self.known.get(&key(path, line)).map(Vec::as_slice)
        }
    }

    pub fn learn(&mut self, coloured: Coloured) {
        if self.known.len() > MOST_LINES_KEPT {
            self.known.clear();
        }
        self.known.extend(coloured);
    }
}

/// Answers for every line, with no spans where there is no grammar, so that nothing is asked twice.
pub fn colour(request: &Request) -> Coloured {
    let path = Path::new(&request.path);
    let names = [path.file_name(), path.extension()];
    let grammar = names.iter().find_map(|name| GRAMMARS.find_syntax_by_extension((*name)?.to_str()?));
    let mut state = grammar.map(|grammar| (ParseState::new(grammar), ScopeStack::new()));
    let colour_line = |line: &SourceLine| {
        let spans = match (&mut state, str::from_utf8(&line.text)) {
            (Some(state), Ok(text)) if line.aside => spans(&mut state.clone(), text),
            (Some(state), Ok(text)) => spans(state, text),
            _ => None,
        };
        (key(&request.path, &line.text), spans.unwrap_or_default())
    };
    request.lines.iter().map(colour_line).collect()
}

fn spans((parser, stack): &mut (ParseState, ScopeStack), line: &str) -> Option<Spans> {
    static KEY: LazyLock<Option<Scope>> = LazyLock::new(|| Scope::new("meta.mapping.key").ok());
    let paint_of = |scope: &Scope| PAINTS.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
    let mut spans = Spans::new();
    for (at, operation) in parser.parse_line(&format!("{line}\n"), &GRAMMARS).ok()? {
        stack.apply(&operation).ok()?;
        // Keys are strings to most grammars, but data is easier to read when they stand apart.
        let in_key = KEY.is_some_and(|key| stack.as_slice().iter().any(|scope| key.is_prefix_of(*scope)));
        let key: Option<Paint> = in_key.then_some(|theme| theme.function);
        spans.push((
            at,
            key.or_else(|| stack.as_slice().iter().rev().find_map(paint_of).map(|found| found.1)),
        ));
    }
    Some(spans)
}
