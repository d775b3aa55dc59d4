//! Reading the four files, and replacing the output in one step.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::backend::durable::{ORDINARY, write_whole};
use crate::backend::{Error, Result};
use crate::merge;
use crate::model::{Bound, Hasher, Text};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Paths {
    pub base: Text,
    pub ours: Text,
    pub theirs: Text,
    pub out: Text,
}

pub struct Contents {
    pub base: Bytes,
    pub ours: Bytes,
    pub theirs: Bytes,
    pub out: Option<Bytes>,
}

impl Paths {
    pub fn read(&self) -> Result<Contents> {
        let input = |path: &Text| read(path.as_path()).map_err(failed("read", path.as_path()));
        Ok(Contents {
            base: input(&self.base)?,
            ours: input(&self.ours)?,
            theirs: input(&self.theirs)?,
            out: read_output(self.out.as_path())?,
        })
    }
}

impl Contents {
    pub fn sides(&self) -> merge::Inputs {
        merge::Inputs { base: Some(self.base.clone()), ours: self.ours.clone(), theirs: self.theirs.clone() }
    }

    pub fn bound(&self) -> Bound {
        let files = [
            ("base", Some(&self.base)),
            ("ours", Some(&self.ours)),
            ("theirs", Some(&self.theirs)),
            ("out", self.out.as_ref()),
        ];
        files.into_iter().map(|(name, bytes)| (name.into(), digest(bytes.map(Bytes::as_ref)))).collect()
    }
}

pub fn digest(bytes: Option<&[u8]>) -> String {
    Hasher::new().with_optional(bytes).finish()
}

fn failed(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| {
        Error::refused(
            "file",
            format!("cannot {verb} {}: {error}; check the path and its permissions", path.display()),
        )
    }
}

pub fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(failed("find", path))
}

fn read(path: &Path) -> io::Result<Bytes> {
    let kind = fs::metadata(path)?.file_type();
    // The bytes are read again just before writing, which a pipe or a terminal does not allow.
    if (kind.is_fifo() || kind.is_char_device()) && path != Path::new("/dev/null") {
        return Err(io::Error::other("it is a pipe or a device, not a file"));
    }
    fs::read(path).map(Bytes::from)
}

pub fn read_output(path: &Path) -> Result<Option<Bytes>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Ok(found) if !found.is_file() => {
            Err(failed("write", path)(io::Error::other("it is not a regular file")))
        }
        _ => read(path).map(Some).map_err(failed("read", path)),
    }
}

/// Keeps the old bytes first. A symlink is written through, and the mode stays.
pub fn replace(path: &Path, old: Option<&[u8]>, new: &[u8], keep_dir: &Path) -> Result<()> {
    if let Some(old) = old.filter(|old| !old.is_empty() && *old != new) {
        let kept = keep_dir.join(path.file_name().unwrap_or_default());
        fs::create_dir_all(keep_dir)
            .and_then(|()| write_keeping_mode(&kept, old))
            .map_err(failed("write", &kept))?;
    }
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    write_keeping_mode(&target, new).map_err(failed("write", path))
}

fn write_keeping_mode(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let keep_mode =
        |new: &File| fs::metadata(path).map_or(Ok(()), |old| new.set_permissions(old.permissions()));
    write_whole(path, bytes, ORDINARY, keep_mode).map(drop)
}
