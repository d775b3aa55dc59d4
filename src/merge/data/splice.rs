//! The keyed three-way merge. It writes its result from slices of the three sources.

use std::borrow::Cow;
use std::ops::Range;

use bytes::Bytes;

use super::pairing::{self, Row};
use super::tree::{Container, Entry, Node, Shape, Tree};
use super::{Format, strings};
use crate::merge::build::{Builder, conflict_of};
use crate::merge::regions::Touching;
use crate::merge::render::escape;
use crate::merge::three::Three;
use crate::merge::{endings, lines, words};
use crate::model::{Answers, Comma, Conflict, Decision, Form, Frame, Segment, Suggestion, Take};

/// A merged file in which a NUL, which no valid data holds, stands for each of the holes in turn.
#[derive(Default)]
pub struct Spliced {
    pub text: Vec<u8>,
    pub holes: Vec<Hole>,
    /// The parts that both sides changed, inner ones first.
    pub areas: Vec<Area>,
}

#[derive(Clone)]
pub enum Hole {
    Conflict(Box<Conflict>),
    Segment(Segment),
}

pub struct Area {
    pub span: Range<usize>,
    pub field: String,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Merged,
    Guessed,
    /// Comments or a scalar, to be merged by line. The text is just ours.
    Lines,
    /// The same for a map or a list.
    Unmerged,
}

/// What becomes of several lines, such as a block scalar, that the structure cannot merge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unmergeable {
    /// A conflict on the whole value.
    Conflict,
    /// An [`Area`], for a caller that has a line merge to fall back on.
    Area,
}

/// Why a value was not written.
enum Undecided {
    Scalars,
    Containers,
    /// A list, with a guess at its text.
    Guess(Vec<u8>),
}

/// The versions of something that both sides have.
#[derive(Clone, Copy)]
struct Versions<T> {
    base: Option<T>,
    ours: T,
    theirs: T,
}

impl<T: Copy> Versions<T> {
    fn map<U>(self, convert: impl Fn(T) -> U) -> Versions<U> {
        Versions { base: self.base.map(&convert), ours: convert(self.ours), theirs: convert(self.theirs) }
    }

    fn pick_by(self, same: impl Fn(T, T) -> bool) -> Option<T> {
        let same = |a: &Option<T>, b: &Option<T>| a.zip(*b).is_some_and(|(a, b)| same(a, b));
        self.optional().pick_by(same).flatten()
    }

    fn optional(self) -> Three<Option<T>> {
        Three { base: self.base, ours: Some(self.ours), theirs: Some(self.theirs) }
    }
}

impl Spliced {
    pub fn new(
        format: Format,
        base: Option<&Tree>,
        ours: &Tree,
        theirs: &Tree,
        unmergeable: Unmergeable,
    ) -> Self {
        let trees = Versions { base, ours, theirs };
        let mut splicer = Splicer { out: Self::default(), field: String::new(), format, unmergeable };
        splicer.trivia(trees.map(Tree::before));
        let roots = trees.map(|tree| &tree.root);
        if let Err(why) = splicer.value(roots) {
            splicer.undecided(roots.map(|root| root.text), why);
        }
        splicer.trivia(trees.map(Tree::after));
        splicer.out
    }
}

/// Adds part of a [`Spliced`] text to a document, filling its holes from `holes`.
pub fn fill<'a>(out: &mut Builder, text: &Bytes, holes: &mut impl Iterator<Item = &'a Hole>) {
    let mut from = 0;
    for (at, hole) in memchr::memchr_iter(0, text).zip(holes) {
        out.settled(text.slice(from..at));
        from = at + 1;
        match hole.clone() {
            Hole::Conflict(conflict) => out.conflict(*conflict),
            Hole::Segment(segment) => out.segment(segment),
        }
    }
    out.settled(text.slice(from..));
}

struct Splicer {
    out: Spliced,
    /// The pointer of the value being merged.
    field: String,
    format: Format,
    unmergeable: Unmergeable,
}

impl Splicer {
    fn write(&mut self, text: &[u8]) {
        self.out.text.extend_from_slice(text);
    }

    fn hole(&mut self, hole: Hole) {
        self.out.text.push(0);
        self.out.holes.push(hole);
    }

    fn area(&mut self, start: usize, outcome: Outcome) {
        self.out.areas.push(Area { span: start..self.out.text.len(), field: self.field.clone(), outcome });
    }

    /// Writes white space and comments.
    fn trivia(&mut self, texts: Versions<&[u8]>) {
        let start = self.out.text.len();
        let merged = merge_trivia(texts);
        self.write(merged.as_deref().unwrap_or(texts.ours));
        if merged.is_none() {
            self.area(start, Outcome::Lines);
        }
    }

    fn value(&mut self, nodes: Versions<&Node>) -> Result<(), Undecided> {
        if let Some(node) = nodes.pick_by(|a, b| a.text == b.text) {
            self.write(node.text);
            return Ok(());
        }
        if let (Some(ours), Some(theirs)) = (nodes.ours.container(), nodes.theirs.container())
            && ours.layout == theirs.layout
        {
            let base =
                nodes.base.and_then(Node::container).filter(|base| base.layout.keyed == ours.layout.keyed);
            return self.container(Versions { base, ours, theirs });
        }
        // Only JSON has several spellings of a value that mean nothing to a reader.
        if let Some(node) = nodes.pick_by(|a, b| self.format == Format::Json && only_layout(a, b)) {
            self.write(node.text);
            return Ok(());
        }
        let scalars = nodes.ours.container().or(nodes.theirs.container()).is_none();
        self.string(nodes).ok_or(if scalars { Undecided::Scalars } else { Undecided::Containers })
    }

    fn string(&mut self, nodes: Versions<&Node>) -> Option<()> {
        let nodes = nodes.optional().try_map(|node| node)?;
        let texts =
            nodes.try_map(|node| if let Shape::String(text) = &node.shape { Some(&**text) } else { None })?;
        if ![texts.base, texts.ours, texts.theirs].iter().any(|text| text.trim_end().contains('\n')) {
            return None;
        }
        let spellings = strings::spellings(nodes.map(|node| node.text), texts);
        let stretches = strings::stretches(texts);
        let clean = stretches.iter().all(|stretch| stretch.as_ref().pick().is_some());
        self.write(b"\"");
        for stretch in stretches {
            match stretch.clone().pick() {
                Some(text) if clean => self.write(&escape(&text, &spellings)),
                Some(text) => {
                    let (newlines, escaped) =
                        (lines::number_at(&text, text.len()) - 1, escape(&text, &spellings));
                    self.hole(Hole::Segment(Segment::Quoted { text, newlines, escaped }));
                }
                None => {
                    let (field, form) = (Some(self.field.clone()), Form::Quoted(spellings.clone()));
                    self.hole(Hole::Conflict(
                        Conflict { field, form, ..conflict_of(stretch.map(Some)) }.into(),
                    ));
                }
            }
        }
        self.write(b"\"");
        Some(())
    }

    fn container(&mut self, containers: Versions<&Container>) -> Result<(), Undecided> {
        let layout = containers.ours.layout;
        let entries = containers.optional().map(|it| it.map_or(&[][..], |it| &it.entries));
        let in_file = self.unmergeable == Unmergeable::Area;
        let mut pairing =
            if layout.keyed { pairing::by_name(entries) } else { pairing::in_list(entries, in_file) };
        if layout.keyed && in_file {
            pairing.guessed = pairing::disputed_rename(entries, &pairing.rows);
        }
        let versions = |row: &Row| row.zip(entries).map(|(at, entries)| entries.get(at?));
        pairing.rows.retain(|row| !is_deleted(versions(row)));
        let mut rows = pairing.rows;
        if self.format == Format::Toml && !layout.commas {
            // A key after a table's header would belong to that table.
            let is_table = |entry: &Entry| entry.key_and_value().starts_with(b"[");
            rows.sort_by_key(|row| versions(row).ours.or(versions(row).theirs).is_some_and(is_table));
        }
        let is_removable = |row: &Row| row.base.is_some() && (row.ours.is_none() || row.theirs.is_none());
        let first_kept = rows.iter().position(|row| !is_removable(row));
        let last_kept = rows.iter().rposition(|row| !is_removable(row));
        if last_kept.is_none() && !layout.commas && self.format == Format::Yaml {
            // An empty block would read as null.
            return Err(Undecided::Containers);
        }

        let before = (self.out.text.len(), self.out.holes.len(), self.out.areas.len());
        let trailing_comma = containers.map(|it| it.entries.last().is_some_and(|last| last.comma));
        let trailing_comma = trailing_comma.pick_by(|a, b| a == b) == Some(true);
        self.trivia(containers.map(|it| it.open));
        for (place, row) in rows.iter().enumerate() {
            let comma = match rows.len() - place - 1 {
                _ if !layout.commas => Comma::Never,
                _ if trailing_comma || last_kept.is_some_and(|last| place < last) => Comma::Always,
                0 => Comma::Never,
                later => Comma::Before(later),
            };
            let parent = self.field.len();
            let Three { base, ours, theirs } = versions(row);
            let Some(entry) = ours.or(theirs) else { continue };
            match row.ours.or(row.theirs).filter(|_| !layout.keyed) {
                Some(index) => self.field.push_str(&format!("/{index}")),
                None => self.field.extend(["/", &entry.name]),
            }
            let owners =
                Three { base: containers.base, ours: Some(containers.ours), theirs: Some(containers.theirs) };
            let leads = versions(row)
                .zip(owners)
                .map(|(entry, owner)| Some(lead(entry?, owner?, place == 0, containers)));
            let own = leads.ours.as_deref().or(leads.theirs.as_deref()).unwrap_or_default();
            let mut leads = Versions {
                base: leads.base.as_deref(),
                ours: own,
                theirs: leads.theirs.as_deref().unwrap_or(own),
            };
            if first_kept.is_some_and(|first| first > 0 && place <= first) {
                self.leading_gap(gap(own), place);
                leads = leads.map(<[u8]>::trim_ascii_start);
            }
            if is_removable(row) {
                self.removable(versions(row), entry, leads.ours, comma);
            } else {
                self.trivia(leads);
                self.entry(
                    Versions { base, ours: entry, theirs: theirs.unwrap_or(entry) },
                    layout.commas,
                    comma,
                );
            }
            self.field.truncate(parent);
        }
        self.close(containers, rows.len(), last_kept.is_some());

        if pairing.guessed && !layout.keyed {
            let whole = self.out.holes.len() == before.1
                && self.out.areas[before.2..].iter().all(|area| area.outcome < Outcome::Lines);
            self.out.holes.truncate(before.1);
            self.out.areas.truncate(before.2);
            let guess = self.out.text.split_off(before.0);
            return Err(if whole { Undecided::Guess(guess) } else { Undecided::Containers });
        }
        self.area(before.0, if pairing.guessed { Outcome::Guessed } else { Outcome::Merged });
        Ok(())
    }

    /// A side that has emptied the container, and so closes it at once, has no say while entries remain.
    fn close(&mut self, containers: Versions<&Container>, entries: usize, one_is_kept: bool) {
        let is_emptied = |it: &Container| it.layout.commas && it.entries.is_empty() && it.close.len() == 1;
        let has_no_comment = |it: &Container| it.close.trim_ascii_start().len() == 1;
        let filled = match [containers.ours, containers.theirs] {
            [side, other] | [other, side] if entries > 0 && is_emptied(other) && has_no_comment(side) => side,
            _ => return self.trivia(containers.map(|it| it.close)),
        };
        if entries == 1 && !one_is_kept {
            // If the only entry goes, so does the gap after it.
            self.leading_gap(gap(filled.close), 1);
            self.write(filled.close.trim_ascii_start());
        } else {
            self.write(filled.close);
        }
    }

    /// Until an entry that is sure to stay, the gap between two entries goes with the earlier one, so
    /// that whichever ends up first sits where the first should.
    fn leading_gap(&mut self, gap: &[u8], place: usize) {
        if let Some(Hole::Conflict(previous)) = self.out.holes.last_mut().filter(|_| place > 0)
            && let Form::Value(frame) = &mut previous.form
        {
            frame.after = [&frame.after, gap].concat().into();
        } else {
            self.write(gap);
        }
    }

    fn entry(&mut self, entries: Versions<&Entry>, commas: bool, comma: Comma) {
        let (start, values) = (self.out.text.len(), entries.map(|entry| &entry.value));
        self.trivia(entries.map(Entry::key));
        if let Err(why) = self.value(values) {
            // Outside braces, how a key is written depends on its kind of value.
            let spacing = entries.map(|entry| entry.key().last().is_some_and(u8::is_ascii_whitespace));
            let alike =
                spacing.theirs == spacing.ours && spacing.base.is_none_or(|base| base == spacing.ours);
            if commas || alike {
                self.undecided(values.map(|value| value.text), why);
            } else {
                self.out.text.truncate(start);
                self.out.areas.pop_if(|area| area.span.start >= start);
                self.undecided(entries.map(Entry::key_and_value), Undecided::Containers);
            }
        }
        self.trivia(entries.map(Entry::before_comma));
        match comma {
            Comma::Never => {}
            Comma::Always => self.write(b","),
            Comma::Before(conflicts) => self.hole(Hole::Segment(Segment::Comma { conflicts })),
        }
        self.trivia(entries.map(Entry::tail));
    }

    /// An entry that one side deleted and the other, whose version is `kept`, changed.
    fn removable(&mut self, entries: Three<Option<&Entry>>, kept: &Entry, lead: &[u8], comma: Comma) {
        // A value that starts on a line of its own makes sense only together with its key.
        let bare = [entries.base, Some(kept)].into_iter().flatten().all(|entry| {
            self.format == Format::Json || entry.key().ends_with(b" ") && !entry.value.text.contains(&b'\n')
        });
        let before = [lead, if bare { kept.key() } else { b"" }].concat().into();
        let after = [kept.before_comma(), kept.tail()].concat().into();
        let sides =
            entries.map(|entry| entry.map(|it| if bare { it.value.text } else { it.key_and_value() }));
        self.conflict(sides, Frame { json: self.format == Format::Json, before, comma, after }, None);
    }

    fn undecided(&mut self, texts: Versions<&[u8]>, why: Undecided) {
        let (outcome, guess) = match why {
            Undecided::Scalars => (Outcome::Lines, None),
            Undecided::Containers => (Outcome::Unmerged, None),
            Undecided::Guess(text) => (Outcome::Guessed, Some(text)),
        };
        if self.unmergeable == Unmergeable::Area
            && (texts.ours.contains(&b'\n') || texts.theirs.contains(&b'\n'))
        {
            let start = self.out.text.len();
            self.write(guess.as_deref().unwrap_or(texts.ours));
            return self.area(start, outcome);
        }
        self.conflict(
            texts.optional(),
            Frame { json: self.format == Format::Json, ..Frame::default() },
            guess,
        );
    }

    fn conflict(&mut self, sides: Three<Option<&[u8]>>, frame: Frame, guess: Option<Vec<u8>>) {
        let mut takes = vec![Take::Ours, Take::Theirs, Take::Base, Take::Text];
        takes.retain(|&take| take != Take::Base || sides.base.is_some());
        let conflict = Conflict {
            field: Some(self.field.clone()),
            answers: Answers::Only(takes),
            form: Form::Value(frame),
            proposal: guess.map(|text| proposal(text.into(), Outcome::Guessed)),
            ..conflict_of(sides.map(|side| side.map(Bytes::copy_from_slice)))
        };
        self.hole(Hole::Conflict(conflict.into()));
    }
}

pub fn proposal(text: Bytes, outcome: Outcome) -> Suggestion {
    let (rule, reason) = match outcome {
        Outcome::Merged => ("structure", "both changes, field by field"),
        _ => ("all_items", "every item that either side added"),
    };
    let decision = Decision::Text { text: crate::model::Text(text) };
    Suggestion { rule, reason: reason.into(), sure: outcome == Outcome::Merged, decision }
}

/// Whether one side deleted the entry and the other did no more than lay it out anew.
fn is_deleted(entries: Three<Option<&Entry>>) -> bool {
    let Three { base: Some(base), ours, theirs } = entries else { return false };
    ours.xor(theirs).is_some_and(|kept| {
        // A comment above may be about the entries that follow, and moves when they do.
        let comment = kept.lead().trim_ascii();
        only_layout(&base.value, &kept.value)
            && (kept.key().starts_with(b"\"") || words::same_but_spaces(base.key(), kept.key()))
            && words::same_but_spaces(base.tail(), kept.tail())
            && (comment.is_empty() || words::same_but_spaces(base.lead(), comment))
    })
}

/// Whether two values differ in nothing that a reader would miss, such as a comment.
fn only_layout(a: &Node, b: &Node) -> bool {
    a.same(b) && (!a.has_comment() && !b.has_comment() || words::same_but_spaces(a.text, b.text))
}

fn merge_trivia(texts: Versions<&[u8]>) -> Option<Cow<'_, [u8]>> {
    if let Some(text) = texts.pick_by(|a, b| a == b) {
        return Some(text.into());
    }
    let texts = texts.optional().map(Option::unwrap_or_default);
    if let Some(text) = texts.pick_by(|a, b| words::same_but_spaces(a, b)) {
        return Some(text.into());
    }
    lines::merge_cleanly(texts, Touching::Joined).map(Cow::from)
}

/// The white space that a lead starts with.
fn gap(lead: &[u8]) -> &[u8] {
    &lead[..lead.len() - lead.trim_ascii_start().len()]
}

/// An entry's lead in its new place. The first entry of a container is often set off differently
/// from the rest, as in `[1, 2]` or `- name: x`.
fn lead<'a>(
    entry: &Entry<'a>,
    owner: &Container,
    is_first: bool,
    all: Versions<&Container>,
) -> Cow<'a, [u8]> {
    let own = entry.lead();
    let Some(first) = owner.entries.first().filter(|&first| std::ptr::eq(first, entry) != is_first) else {
        return own.into();
    };
    let models = [Some(owner), Some(all.ours), Some(all.theirs), all.base].into_iter().flatten();
    let second = models.filter_map(|container| container.entries.get(1)).map(Entry::lead).next();
    let new_line;
    let gap = match second {
        _ if is_first => gap(first.lead()),
        _ if gap(own).contains(&b'\n') => gap(own),
        Some(second) if owner.layout.commas => gap(second),
        None if owner.layout.commas && entry.key().ends_with(b":") => gap(own),
        None if owner.layout.commas => b" ",
        _ => {
            let ending = endings::last_ending(second.unwrap_or(entry.text)).unwrap_or(b"\n");
            new_line = [ending, &b" ".repeat(owner.layout.indent)].concat();
            &new_line
        }
    };
    [gap, own.trim_ascii_start()].concat().into()
}
