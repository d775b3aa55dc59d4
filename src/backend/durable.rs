//! Files that a crash leaves old or new, never torn, and the version that tiebreak's own records carry.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

/// The modes of a new file, which the umask narrows.
pub const PRIVATE: u32 = 0o600;
pub const ORDINARY: u32 = 0o666;

#[derive(Serialize, Deserialize)]
pub struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    record: T,
}

impl<T> Versioned<T> {
    pub fn new(record: T) -> Self {
        Self { format: FORMAT, record }
    }

    /// The error is the format that it has instead.
    pub fn record(self) -> Result<T, u32> {
        if self.format == FORMAT { Ok(self.record) } else { Err(self.format) }
    }
}

/// Replaces the file, and returns once that is on disk. `prepare` gets the new one before it has its name.
pub fn write_whole(
    path: &Path,
    bytes: &[u8],
    mode: u32,
    prepare: impl FnOnce(&File) -> io::Result<()>,
) -> io::Result<File> {
    let parent = path.parent().unwrap_or(path);
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(parent)?;
    let dir = File::open(file.path().with_file_name("."))?;
    prepare(file.as_file())?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    let file = file.persist(path)?;
    dir.sync_all()?;
    Ok(file)
}
