//! What git reports of a conflict: index stages, and messages that tie paths together.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::backend::Result;
use crate::backend::git::command::{entry_record, unexpected};
use crate::backend::git::oid::{Entry, Oid};
use crate::model::{FilePath, Text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stages {
    pub base: Option<Entry>,
    pub ours: Option<Entry>,
    pub theirs: Option<Entry>,
}

pub type Unmerged = BTreeMap<FilePath, Stages>;

impl Stages {
    pub fn all(self) -> [Option<Entry>; 3] {
        [self.base, self.ours, self.theirs]
    }

    pub fn blobs(self) -> impl Iterator<Item = Oid> {
        self.all().into_iter().flatten().filter(|entry| entry.mode.is_blob()).map(|entry| entry.id)
    }

    /// Both sides have it and changed it, so no other path is involved.
    pub fn is_plain(self) -> bool {
        self.ours.is_some() && self.theirs.is_some() && self.base != self.ours && self.base != self.theirs
    }

    /// The entry of the only side that has one.
    pub fn survivor(self) -> Option<Entry> {
        self.ours.xor(self.theirs)
    }
}

/// Reads records of the form `mode id stage<tab>path`.
pub fn parse_unmerged(records: impl Iterator<Item = Text>) -> Result<Unmerged> {
    let mut unmerged = Unmerged::new();
    for record in records {
        let ([mode, id, stage], path) = entry_record(&record)?;
        let (stages, entry) = (unmerged.entry(path).or_default(), Entry::parse(mode, id)?);
        match stage {
            b"1" => stages.base = entry,
            b"2" => stages.ours = entry,
            b"3" => stages.theirs = entry,
            _ => return Err(unexpected("an index stage")),
        }
    }
    Ok(unmerged)
}

/// A message of `merge-tree` that says more than the stages do.
#[derive(Clone, Debug)]
pub enum Hint {
    /// The content did not merge, whether or not there are markers to show for it.
    Content(FilePath),
    RenamedTwice {
        from: FilePath,
        ours: FilePath,
        theirs: FilePath,
    },
    RenamedAndDeleted {
        from: FilePath,
        to: FilePath,
    },
    /// Git suggests this move, because the other side renamed the directory.
    Moved {
        from: FilePath,
        to: FilePath,
    },
    /// The other side renamed the directory, and git left these where they were. They have no stages.
    Stranded(Vec<FilePath>),
}

impl Hint {
    /// `kind` is the message's stable name, which git never translates.
    pub fn parse(kind: &[u8], paths: Vec<FilePath>) -> Option<Self> {
        let kind = kind.strip_prefix(b"CONFLICT")?.trim_start();
        Some(match (kind, &paths[..]) {
            (b"(contents)", [path, ..]) => Self::Content(path.clone()),
            (b"(rename/rename)", [from, ours, theirs]) => {
                Self::RenamedTwice { from: from.clone(), ours: ours.clone(), theirs: theirs.clone() }
            }
            (b"(rename/delete)", [to, from]) => {
                Self::RenamedAndDeleted { from: from.clone(), to: to.clone() }
            }
            (b"(directory rename suggested)", [to, from]) => {
                Self::Moved { from: from.clone(), to: to.clone() }
            }
            (b"(directory rename unclear split)", _) => Self::Stranded(paths),
            (b"(directory rename collision)" | b"(file in way of directory rename)", [_, sources @ ..]) => {
                Self::Stranded(sources.to_vec())
            }
            _ => return None,
        })
    }

    pub fn stranded(&self) -> &[FilePath] {
        match self {
            Self::Stranded(paths) => paths,
            _ => &[],
        }
    }
}
