//! Line endings: what a line ends with, and what a typed line should end with.

use bytes::Bytes;

use super::{diff, lines};

pub const BOM: &[u8] = b"\xef\xbb\xbf";

/// A line without its LF or CRLF.
pub fn without_ending(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line)
}

/// How the last line that has an ending ends.
pub fn last_ending(text: &[u8]) -> Option<&'static [u8]> {
    let at = memchr::memrchr(b'\n', text)?;
    Some(if text[..at].ends_with(b"\r") { b"\r\n" } else { b"\n" })
}

/// Gives text from an editor, which works in LF, the endings of `original`. An unchanged line keeps
/// its own, and a typed one takes that of the line it replaces or follows.
pub fn restore_endings(original: &[u8], typed: &[u8]) -> Bytes {
    let (old, new) = (lines::split(original), lines::split(typed));
    let [old_content, new_content] =
        [&old, &new].map(|lines| lines.iter().map(|line| without_ending(line)).collect::<Vec<_>>());
    let hunks = diff::hunks(&old_content, &new_content);
    let mut models = diff::origins(&hunks, new.len());
    for hunk in hunks {
        for (offset, model) in models[hunk.new].iter_mut().enumerate() {
            *model = Some((hunk.old.start + offset).min(hunk.old.end.saturating_sub(1)));
        }
    }
    let fallback = last_ending(original).unwrap_or(b"\n");
    let mut restored = Vec::with_capacity(typed.len() + new.len());
    for (line, model) in new.into_iter().zip(models) {
        match line.strip_suffix(b"\n").filter(|line| !line.ends_with(b"\r")) {
            Some(line) => {
                let ending = model.and_then(|at| last_ending(old.get(at)?)).unwrap_or(fallback);
                restored.extend([line, ending].concat());
            }
            None => restored.extend(line),
        }
    }
    restored.into()
}
