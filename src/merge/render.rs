//! Turns a document and its decisions into bytes.

use bstr::ByteSlice;
use bytes::Bytes;

use super::build::{sides_of, texts_of};
use super::endings::{self, BOM, last_ending, restore_endings};
use super::lines;
use crate::model::{
    Comma, Conflict, Decision, Decisions, Document, Form, Segment, Sides, Spellings, visible,
};

/// The result, or `None` while a conflict is undecided.
pub fn resolve(document: &Document, decisions: &Decisions) -> Option<Bytes> {
    let decided: Vec<_> = document.conflicts.iter().map(|it| decisions.get(&it.id)).collect::<Option<_>>()?;
    Some(result(document, |index| decided[index].clone()))
}

pub fn result(document: &Document, decide: impl Fn(usize) -> Decision) -> Bytes {
    match render(document, Audience::File, decide).as_slice() {
        [only] => only.clone(),
        pieces => pieces.concat().into(),
    }
}

/// One piece per segment, for screens: text inside a JSON string comes unescaped.
pub fn pieces(document: &Document, decide: impl Fn(usize) -> Decision) -> Vec<Bytes> {
    render(document, Audience::Screen, decide)
}

/// What a decision puts in a conflict's place, in the form in which its sides are shown: without
/// the key of a field that may be removed, and unescaped inside a JSON string.
/// `None` if it leaves the file or the field out.
pub fn decided_side(document: &Document, conflict: usize, decision: &Decision) -> Option<Bytes> {
    let text = |found| chosen(found, decision, || ending_near(document, position(document, conflict)));
    document.conflicts.get(conflict).and_then(text)
}

/// As [`decided_side`], where absent and empty are the same.
pub fn decided_text(document: &Document, conflict: usize, decision: &Decision) -> Bytes {
    decided_side(document, conflict, decision).unwrap_or_default()
}

/// The index of a conflict's segment.
pub fn position(document: &Document, conflict: usize) -> usize {
    // Conflicts are in order and never far apart, so the nearest one ahead tells which half to search.
    let (mut low, mut high) = (0, document.segments.len());
    while low < high {
        let middle = low.midpoint(high);
        match document.segments[middle..].iter().find_map(Segment::conflict) {
            Some(found) if found <= conflict => low = middle + 1,
            _ => high = middle,
        }
    }
    low.saturating_sub(1)
}

/// The result with git's markers around the lines of each undecided conflict.
pub fn with_markers(document: &Document, decisions: &Decisions, sides: &Sides, marker_size: usize) -> Bytes {
    let decided = |index: usize| decisions.get(&document.conflicts[index].id).cloned();
    let [ours, theirs] = [Decision::Ours, Decision::Theirs]
        .map(|side| render(document, Audience::File, |index| decided(index).unwrap_or(side.clone())));
    let mut out = Vec::new();
    // Both readings since the start of the line on which they parted.
    let mut open: Option<[Vec<u8>; 2]> = None;
    let close = |out: &mut Vec<u8>, readings: [Vec<u8>; 2]| {
        let ending = readings.iter().chain([&*out]).find_map(|text| last_ending(text)).unwrap_or(b"\n");
        let labels =
            [format!(" {}", visible(&sides.ours)), String::new(), format!(" {}", visible(&sides.theirs))];
        for ((sign, label), text) in
            ["<", "=", ">"].iter().zip(labels).zip([&readings[0][..], &readings[1], &[]])
        {
            out.extend([sign.repeat(marker_size).as_bytes(), label.as_bytes(), ending, text].concat());
            if !out.ends_with(b"\n") {
                out.extend(ending);
            }
        }
    };
    for ((segment, ours), theirs) in document.segments.iter().zip(ours).zip(theirs) {
        let parts = ours != theirs || segment.conflict().is_some_and(|index| decided(index).is_none());
        if parts && open.is_none() {
            let line = out.split_off(out.rfind_byte(b'\n').map_or(0, |at| at + 1));
            open = Some([line.clone(), line]);
        }
        let Some(readings) = &mut open else {
            out.extend(&ours);
            continue;
        };
        let shared = if parts { ours.len() } else { ours.find_byte(b'\n').map_or(ours.len(), |at| at + 1) };
        readings[0].extend(&ours[..shared]);
        readings[1].extend(if parts { &theirs } else { &ours[..shared] });
        let whole_lines =
            segment.conflict().is_some_and(|index| document.conflicts[index].form == Form::Lines);
        if let Some(readings) = open.take_if(|_| whole_lines || !parts && ours[..shared].ends_with(b"\n")) {
            // A field's frame starts on the line before it, which need not be in the block.
            let [first, second] = readings.each_ref().map(|text| text.lines_with_terminator());
            let same = first.zip(second).take_while(|(first, second)| !whole_lines && first == second);
            let same: usize = same.map(|(line, _)| line.len()).sum();
            out.extend(&readings[0][..same]);
            close(&mut out, readings.map(|mut text| text.split_off(same)));
            out.extend(&ours[shared..]);
        }
    }
    open.into_iter().for_each(|readings| close(&mut out, readings));
    out.into()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Audience {
    File,
    Screen,
}

fn render(document: &Document, audience: Audience, decide: impl Fn(usize) -> Decision) -> Vec<Bytes> {
    let places = document.segments.iter().enumerate().filter_map(|(at, it)| Some((at, it.conflict()?)));
    let texts: Vec<_> = places
        .map(|(at, index)| chosen(&document.conflicts[index], &decide(index), || ending_near(document, at)))
        .collect();
    let comma = |next: usize, count: usize| -> &'static [u8] {
        if texts.iter().skip(next).take(count).any(Option::is_some) { b"," } else { b"" }
    };
    let mut next = 0;
    let piece = |segment: &Segment| match segment {
        Segment::Quoted { escaped, .. } if audience == Audience::File => escaped.clone(),
        Segment::Settled { text, .. } | Segment::Quoted { text, .. } => text.clone(),
        Segment::Comma { conflicts } => Bytes::from_static(comma(next, *conflicts)),
        Segment::Conflict(index) => {
            next += 1;
            let Some(text) = &texts[next - 1] else { return Bytes::new() };
            match &document.conflicts[*index].form {
                Form::Quoted(spellings) if audience == Audience::File => escape(text, spellings),
                Form::Lines | Form::Quoted(_) => text.clone(),
                Form::Value(frame) => {
                    let comma: &[u8] = match frame.comma {
                        Comma::Never => b"",
                        Comma::Always => b",",
                        Comma::Before(count) => comma(next, count),
                    };
                    [&frame.before, &text[..], comma, &frame.after].concat().into()
                }
            }
        }
    };
    document.segments.iter().map(piece).collect()
}

/// Lines of a JSON string as they are written between its quotes.
pub fn escape(text: &[u8], spellings: &Spellings) -> Bytes {
    let mut escaped = Vec::with_capacity(text.len());
    for line in lines::split(text) {
        match spellings.get(line) {
            Some(spelling) => escaped.extend(spelling),
            None => {
                let quoted = quote(line);
                escaped.extend(&quoted[1..quoted.len() - 1]);
            }
        }
    }
    escaped.into()
}

fn quote(text: &[u8]) -> Vec<u8> {
    serde_json::Value::from(String::from_utf8_lossy(text)).to_string().into()
}

/// The line ending of the settled text around a segment.
fn ending_near(document: &Document, at: usize) -> &'static [u8] {
    let text = |at: Option<usize>| match document.segments.get(at?)? {
        Segment::Settled { text, newlines: 1.. } | Segment::Quoted { text, newlines: 1.., .. } => Some(text),
        _ => None,
    };
    let after = || last_ending(text(Some(at + 1))?.lines_with_terminator().next()?);
    text(at.checked_sub(1)).and_then(|text| last_ending(text)).or_else(after).unwrap_or(b"\n")
}

/// `None` is an absent side. `nearby` gives the line ending to use if the sides show none.
fn chosen(conflict: &Conflict, decision: &Decision, nearby: impl Fn() -> &'static [u8]) -> Option<Bytes> {
    let (sides, texts) = (sides_of(conflict), texts_of(conflict));
    let ending = || match conflict.form {
        Form::Quoted(_) => last_ending(texts.ours).unwrap_or(b"\n"),
        _ => [texts.ours, texts.theirs, texts.base].into_iter().find_map(last_ending).unwrap_or_else(&nearby),
    };
    match decision {
        Decision::Ours => sides.ours.cloned(),
        Decision::Theirs => sides.theirs.cloned(),
        Decision::Base => sides.base.cloned(),
        Decision::Both => Some(join(texts.ours, texts.theirs, ending())),
        Decision::BothReversed => Some(join(texts.theirs, texts.ours, ending())),
        Decision::Text { text } => match &conflict.form {
            Form::Value(frame) => typed_value(conflict, frame.json, &text.0, ending()),
            Form::Lines | Form::Quoted(_) => Some(typed_lines(conflict, &text.0, ending())),
        },
    }
}

fn join(first: &[u8], second: &[u8], ending: &[u8]) -> Bytes {
    if first.is_empty() || second.is_empty() {
        return [first, second].concat().into();
    }
    // A byte order mark belongs at the start of the file, once.
    let mark = if second.starts_with(BOM) && !first.starts_with(BOM) { BOM } else { b"" };
    let ending = if first.ends_with(b"\n") { b"" } else { ending };
    [mark, first, ending, second.trim_prefix(BOM)].concat().into()
}

fn typed_lines(conflict: &Conflict, typed: &Bytes, ending: &[u8]) -> Bytes {
    let sides = texts_of(conflict);
    let sides = [sides.ours, sides.theirs];
    let mut text = typed.clone();
    // Only the last line of a file can do without an ending, and then a side shows that it did.
    let needs_ending = sides.iter().all(|side| side.is_empty() || side.ends_with(b"\n"));
    if needs_ending && !text.is_empty() && !text.ends_with(b"\n") {
        text = [&text, last_ending(&text).unwrap_or(b"\n")].concat().into();
    }
    let has_crlf = |text: &[u8]| text.contains_str(b"\r\n");
    if has_crlf(&text) || sides.iter().any(|side| side.contains(&b'\n') && !has_crlf(side)) {
        text
    } else if sides.iter().any(|side| has_crlf(side)) {
        restore_endings(&join(sides[0], sides[1], ending), &text)
    } else {
        restore_endings(ending, &text)
    }
}

fn typed_value(conflict: &Conflict, json: bool, typed: &Bytes, ending: &[u8]) -> Option<Bytes> {
    let sides = sides_of(conflict);
    let sides = [sides.base, sides.ours, sides.theirs];
    // An editor ends the last line, but a value ends inside its line.
    let typed = endings::without_ending(typed);
    if typed.trim_ascii().is_empty() && sides[1..].contains(&None) {
        return None;
    }
    let is_string = json && sides.into_iter().flatten().any(|side| side.starts_with(b"\""));
    if is_string && serde_json::from_slice::<serde::de::IgnoredAny>(typed).is_err() {
        return Some(quote(typed).into());
    }
    Some(restore_endings(ending, typed))
}
