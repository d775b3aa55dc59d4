//! Object ids, and the tree entries that hold them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::command::unexpected;
use crate::backend::{Error, Result};
use crate::model::short;

/// A SHA-1 or SHA-256 object id. Only hex digits come out of it, so it is never an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Oid {
    bytes: [u8; 32],
    len: u8,
}

impl Oid {
    pub fn parse(hex: impl AsRef<[u8]>) -> Result<Self> {
        Self::from_raw(&hex::decode(hex).unwrap_or_default())
    }

    pub fn from_raw(raw: &[u8]) -> Result<Self> {
        let len @ (20 | 32) = raw.len() else { return Err(unexpected("an object id")) };
        let mut bytes = [0; 32];
        bytes[..len].copy_from_slice(raw);
        Ok(Self { bytes, len: len as u8 })
    }

    pub fn raw(&self) -> &[u8] {
        &self.bytes[..usize::from(self.len)]
    }

    pub fn short(self) -> String {
        short(&self.to_string()).into()
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&hex::encode(self.raw()))
    }
}

impl From<Oid> for String {
    fn from(id: Oid) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for Oid {
    type Error = Error;

    fn try_from(hex: String) -> Result<Self> {
        Self::parse(hex)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    File,
    Executable,
    Symlink,
    Submodule,
    Directory,
}

impl Mode {
    /// `None` for the zeros with which git says that there is no entry.
    pub fn parse(octal: &[u8]) -> Option<Self> {
        let bits = u32::from_str_radix(str::from_utf8(octal).ok()?, 8).ok()?;
        match bits & 0o170_000 {
            0 => None,
            0o100_000 if bits & 0o100 == 0 => Some(Self::File),
            0o100_000 => Some(Self::Executable),
            0o120_000 => Some(Self::Symlink),
            0o040_000 => Some(Self::Directory),
            _ => Some(Self::Submodule),
        }
    }

    pub fn octal(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Symlink => "120000",
            Self::Submodule => "160000",
            Self::Directory => "40000",
        }
    }

    pub fn is_file(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }

    pub fn is_blob(self) -> bool {
        self.is_file() || self == Self::Symlink
    }

    /// What kind of thing it is. Executable files are files.
    pub fn noun(self) -> &'static str {
        match self {
            Self::File | Self::Executable => "file",
            Self::Symlink => "symlink",
            Self::Submodule => "submodule",
            Self::Directory => "directory",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Entry {
    pub mode: Mode,
    pub id: Oid,
}

impl Entry {
    pub fn parse(mode: &[u8], id: &[u8]) -> Result<Option<Self>> {
        Mode::parse(mode).map(|mode| Ok(Self { mode, id: Oid::parse(id)? })).transpose()
    }

    /// Its id, if it is a directory.
    pub fn tree(self) -> Option<Oid> {
        (self.mode == Mode::Directory).then_some(self.id)
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.mode.octal(), self.id)
    }
}
