//! Differences between trees, and how a preview shows them.

use bstr::ByteSlice;
use bytes::Bytes;

use super::command::{fields, in_shares, unexpected};
use super::oid::{Entry, Mode, Oid};
use super::repo::Repo;
use crate::backend::Result;
use crate::merge;
use crate::model::{Change, Content, FilePath, Problem, Status};

#[derive(Clone, Debug)]
pub struct Difference {
    pub path: FilePath,
    /// The old path of a renamed file.
    pub from: Option<FilePath>,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl Repo {
    /// Path by path, so a rename is a removal and an addition.
    pub fn diff(&self, before: Oid, after: Oid) -> Result<Vec<Difference>> {
        self.diff_with("--no-renames", before, after)
    }

    pub fn diff_with_renames(&self, before: Oid, after: Oid) -> Result<Vec<Difference>> {
        self.diff_with("-M", before, after)
    }

    fn diff_with(&self, renames: &str, before: Oid, after: Oid) -> Result<Vec<Difference>> {
        if before == after {
            return Ok(Vec::new());
        }
        let call = self.git(&["diff-tree", "-r", "-z", "--ignore-submodules=none", renames]);
        parse_differences(&call.ids([before, after]).run()?)
    }

    /// Faults in the data files that git put together from both sides, `theirs` being the second.
    pub fn problems(&self, differences: &[Difference], theirs: Oid) -> Result<Vec<Problem>> {
        let mut merged = Vec::new();
        for Difference { path, from, before, after } in differences {
            let (Some(ours), Some(result)) = (before, after) else { continue };
            if !(merge::is_data(path) && ours.mode.is_file() && result.mode.is_file()) || ours.id == result.id
            {
                continue;
            }
            let other = self.entry(theirs, path)?.filter(|entry| entry.mode.is_file());
            // A file that only our side renamed is elsewhere on theirs.
            if other.map_or(from.is_none(), |other| other.id != result.id) {
                merged.push((path, [ours.id, other.unwrap_or(*ours).id, result.id]));
            }
        }
        let blobs = self.blobs(merged.iter().flat_map(|(_, ids)| *ids))?;
        in_shares(&merged, |share| {
            let faults = share.iter().filter_map(|(path, ids)| {
                let [ours, theirs, result] = ids.map(|id| blobs.get(&id)?.bytes.as_deref());
                Some(merge::problems(path, &[ours?, theirs?], result?))
            });
            Ok(faults.flatten().collect())
        })
    }
}

/// Reads raw records, printed with `-z`. Unmerged paths are left out.
pub fn parse_differences(output: &Bytes) -> Result<Vec<Difference>> {
    let mut fields = fields(output);
    let mut found = Vec::new();
    while let Some(record) = fields.next() {
        let words: Vec<_> = record.as_bytes().trim_start_with(|c| c == ':').split_str(" ").collect();
        let [old_mode, new_mode, old_id, new_id, status] = words[..] else {
            return Err(unexpected("a diff"));
        };
        let from = if status.starts_with(b"R") { fields.next() } else { None };
        let path = fields.next().ok_or_else(|| unexpected("a diff"))?;
        if status != b"U" {
            let (before, after) = (Entry::parse(old_mode, old_id)?, Entry::parse(new_mode, new_id)?);
            found.push(Difference { path, from, before, after });
        }
    }
    Ok(found)
}

pub fn content(entry: Entry) -> Content {
    match entry.mode {
        Mode::Submodule => Content::Inline(Bytes::from(format!("Subproject commit {}\n", entry.id))),
        _ => Content::Stored(entry.id.to_string()),
    }
}

impl Difference {
    pub fn change(&self) -> Change {
        let status = match (self.before, self.after) {
            _ if self.from.is_some() => Status::Renamed,
            (None, _) => Status::Added,
            (_, None) => Status::Deleted,
            _ => Status::Modified,
        };
        let note = match (self.before.map(|entry| entry.mode), self.after.map(|entry| entry.mode)) {
            (Some(Mode::File), Some(Mode::Executable)) => Some("becomes executable".into()),
            (Some(Mode::Executable), Some(Mode::File)) => Some("is no longer executable".into()),
            (None, Some(Mode::Executable)) => Some("executable".into()),
            (Some(old), Some(new)) if old != new => Some(format!("{} becomes a {}", old.noun(), new.noun())),
            (_, Some(mode)) | (Some(mode), None) if !mode.is_file() => Some(mode.noun().into()),
            _ => None,
        };
        Change {
            path: self.path.clone(),
            status,
            from: self.from.clone(),
            before: self.before.map(content),
            after: self.after.map(content),
            note,
            editable: self.after.is_some_and(|entry| entry.mode.is_file()),
        }
    }
}
