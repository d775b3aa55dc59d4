//! Structured data: a parser for each format, and one keyed merge that splices their bytes.

mod config;
mod field;
mod json;
mod overlay;
mod pairing;
mod splice;
mod strings;
mod toml;
mod tree;
mod yaml;

use bstr::ByteSlice;

pub use self::config::{check_config, config_for_display, merge_config, same_config};
pub use self::field::Field;
pub use self::overlay::refine;
use self::tree::Tree;
use super::endings::BOM;
use super::{Inputs, lines};
use crate::model::FilePath;

/// Data that nests deeper is merged as text, and refused as a configuration.
pub const MAX_DEPTH: usize = 100;
const MAX_JSON_BYTES: usize = 8 << 20;
const MAX_OTHER_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// With comments and trailing commas.
    Json,
    Yaml,
    Toml,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{fault} at line {line}, column {column}")]
pub struct DataError {
    pub fault: Fault,
    /// Counted from 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Fault {
    #[error("invalid {format}: {message}")]
    Syntax { format: &'static str, message: String },
    /// Holds the key's JSON Pointer.
    #[error("duplicate key {0}")]
    DuplicateKey(String),
    #[error("nested deeper than {MAX_DEPTH} levels")]
    TooDeep,
}

impl Fault {
    fn at(self, text: &[u8], offset: usize) -> DataError {
        let before = text.get(..offset).unwrap_or(text);
        let line = before.rsplit_str("\n").next().unwrap_or_default();
        DataError { fault: self, line: lines::number_at(text, offset), column: line.chars().count() + 1 }
    }
}

impl Format {
    pub fn of(path: &FilePath) -> Option<Self> {
        let name = path.as_bytes().rsplit_str("/").next()?.to_ascii_lowercase();
        match (name.as_slice(), name.rsplit_once_str(".").map_or(&[][..], |(_, extension)| extension)) {
            (_, b"json" | b"jsonc" | b"webmanifest" | b"ipynb" | b"geojson" | b"code-workspace")
            | (b"composer.lock" | b"flake.lock" | b"pipfile.lock" | b".babelrc", _) => Some(Self::Json),
            (_, b"yaml" | b"yml") => Some(Self::Yaml),
            (_, b"toml") | (b"cargo.lock" | b"poetry.lock" | b"uv.lock" | b"pipfile", _) => Some(Self::Toml),
            _ => None,
        }
    }

    /// The format to merge by. Parsing comes before the first frame, so large files are merged as text.
    pub fn for_merge(path: &FilePath, inputs: &Inputs) -> Option<Self> {
        let texts = inputs.texts();
        let size = texts.base.len().max(texts.ours.len()).max(texts.theirs.len());
        Self::of(path)
            .filter(|&format| size <= if format == Self::Json { MAX_JSON_BYTES } else { MAX_OTHER_BYTES })
    }

    fn invalid(self, message: impl ToString) -> Fault {
        let format = match self {
            Self::Json => "JSON",
            Self::Yaml => "YAML",
            Self::Toml => "TOML",
        };
        Fault::Syntax { format, message: message.to_string() }
    }

    fn parse(self, bytes: &[u8]) -> Result<Tree<'_>, DataError> {
        let body = bytes.trim_prefix(BOM);
        let text =
            str::from_utf8(body).map_err(|error| self.invalid("not UTF-8").at(body, error.valid_up_to()))?;
        if let Some(offset) = body.find_byte(0) {
            return Err(self.invalid("a NUL byte").at(body, offset));
        }
        let root = match self {
            Self::Json => json::parse(text),
            Self::Yaml => yaml::parse(text),
            Self::Toml => toml::parse(text),
        };
        Ok(Tree::new(bytes, root?))
    }

    /// The faults of `result` that none of `sources` has. A source that does not parse, such as a
    /// template, excuses them all.
    pub fn new_faults(self, sources: &[&[u8]], result: &[u8]) -> Vec<DataError> {
        if self == Self::Json && json::is_sound(result) {
            return Vec::new();
        }
        let mut faults = match self.parse(result) {
            Ok(tree) => tree.duplicates(),
            Err(error) if error.fault == Fault::TooDeep => return Vec::new(),
            Err(error) => vec![error],
        };
        if self == Self::Json && faults.is_empty() {
            // Comments and trailing commas are faults only in a file that had none.
            let strict = json::check_strict(result).err();
            return Vec::from_iter(
                strict.filter(|_| sources.iter().all(|it| json::check_strict(it).is_ok())),
            );
        }
        for source in sources {
            if faults.is_empty() {
                break;
            }
            let Ok(tree) = self.parse(source) else { return Vec::new() };
            let known: foldhash::HashSet<_> =
                tree.duplicates().into_iter().map(|error| error.fault).collect();
            faults.retain(|error| !known.contains(&error.fault));
        }
        faults
    }
}
