//! Content and names as bytes, and the one way they are made safe to print.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Bytes that are usually text. In JSON: a string, or `{"base64": "…"}` when they are not UTF-8.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(pub Bytes);

/// A file's place in a repository or configuration. Git allows any bytes in it.
pub type FilePath = Text;

impl Text {
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn as_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.0))
    }
}

impl From<&Path> for Text {
    fn from(path: &Path) -> Self {
        path.as_os_str().as_bytes().into()
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl From<&[u8]> for Text {
    fn from(bytes: &[u8]) -> Self {
        Self(Bytes::copy_from_slice(bytes))
    }
}

/// Spells invalid bytes as `\xe9`, so that two names never look alike. Control characters stay:
/// pass the result through [`visible`] on its way to a terminal.
impl fmt::Display for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.0.utf8_chunks() {
            out.write_str(chunk.valid())?;
            for byte in chunk.invalid() {
                write!(out, "\\x{byte:02x}")?;
            }
        }
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a string, or an object with base64")]
enum Spelling<'a> {
    Utf8(Cow<'a, str>),
    Binary { base64: String },
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(&self.0) {
            Ok(text) => Spelling::Utf8(text.into()),
            Err(_) => Spelling::Binary { base64: BASE64_STANDARD.encode(&self.0) },
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Spelling::deserialize(deserializer)? {
            Spelling::Utf8(text) => Ok(text.into_owned().into()),
            Spelling::Binary { base64 } => BASE64_STANDARD
                .decode(base64)
                .map(|bytes| Self(bytes.into()))
                .map_err(serde::de::Error::custom),
        }
    }
}

/// Whether a terminal would act on this character, or reorder text around it, instead of showing it.
pub fn is_hidden(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{061c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// One line of text, with every control and bidi character replaced by a symbol.
pub fn visible(text: &str) -> Cow<'_, str> {
    const CONTROL_PICTURES: u32 = 0x2400;
    if !text.contains(is_hidden) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match u32::from(character) {
            _ if !is_hidden(character) => shown.push(character),
            code @ 0..0x20 => shown.extend(char::from_u32(CONTROL_PICTURES + code)),
            0x7f => shown.push('␡'),
            code => _ = write!(shown, "<U+{code:04X}>"),
        }
    }
    shown.into()
}

/// For plain output, where a tab indents content and can do no harm.
pub fn visible_keeping_tabs(text: &str) -> String {
    text.split('\t').map(visible).collect::<Vec<_>>().join("\t")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_json() {
        for bytes in [&b"caf\xe9"[..], "café".as_bytes(), b""] {
            let json = serde_json::to_string(&Text::from(bytes)).unwrap();
            assert_eq!(serde_json::from_str::<Text>(&json).unwrap().as_bytes(), bytes);
        }
    }

    #[test]
    fn escapes_and_bidi_overrides_become_symbols() {
        assert_eq!(visible("a\x1b[2J\u{202e}\u{9b}\n"), "a␛[2J<U+202E><U+009B>␊");
    }
}
