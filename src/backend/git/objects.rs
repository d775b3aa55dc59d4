//! Reading and writing objects through long-lived git processes, which start on first use.

use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bstr::ByteSlice;
use bytes::Bytes;
use foldhash::HashMap;
use tempfile::NamedTempFile;

use super::attributes::Sources;
use super::command::{Doing, Server, both, in_shares, unexpected};
use super::oid::Oid;
use super::repo::Repo;
use super::tree::TreeCache;
use crate::backend::{Error, Result};
use crate::model::{MAX_TEXT_BYTES, Text};

#[derive(Default)]
pub struct Store {
    reader: Mutex<Option<Server>>,
    writers: Mutex<HashMap<Kind, Writer>>,
    pub trees: Mutex<TreeCache>,
    pub attribute_sources: Mutex<Option<(Oid, Sources)>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Blob,
    Tree,
    Commit,
}

/// `hash-object` takes many objects only as paths, so each passes through one file.
struct Writer {
    server: Server,
    file: NamedTempFile,
}

#[derive(Clone)]
pub struct Object {
    pub id: Oid,
    pub size: usize,
    /// Absent above [`MAX_TEXT_BYTES`].
    pub bytes: Option<Bytes>,
}

pub type Blobs = HashMap<Oid, Object>;

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Repo {
    /// `name` is built from object ids and fixed words: some expressions would end the reader.
    pub fn find_object(&self, name: &str) -> Result<Option<Object>> {
        let mut slot = locked(&self.store.reader);
        let mut server = slot.take().map_or_else(|| self.git(&["cat-file", "--batch"]).serve(), Ok)?;
        let header = server.ask(format!("{name}\n").as_bytes())?;
        let object = read_object(&mut server, &header)?;
        *slot = Some(server);
        Ok(object)
    }

    pub fn read(&self, name: &str) -> Result<Bytes> {
        let object = self.find_object(name)?.ok_or_else(|| missing(name))?;
        object.bytes.ok_or_else(|| {
            let (size, limit) = (object.size >> 20, MAX_TEXT_BYTES >> 20);
            Error::refused(
                "too_large",
                format!("this file has {size} MB; only files up to {limit} MB are shown"),
            )
        })
    }

    /// The commit that `name` leads to, through any tags.
    pub fn find_commit(&self, name: &str) -> Result<Option<Oid>> {
        Ok(self.find_object(&format!("{name}^{{commit}}"))?.map(|object| object.id))
    }

    pub fn tree_of(&self, commit: Oid) -> Result<Oid> {
        let body = self.read(&commit.to_string())?;
        Oid::parse(body.lines().next().and_then(|line| line.strip_prefix(b"tree ")).unwrap_or_default())
    }

    /// Starts no process of its own.
    pub fn blobs_in_turn(&self, ids: impl Iterator<Item = Oid>) -> Result<Blobs> {
        let read = |id: Oid| self.find_object(&id.to_string())?.ok_or_else(|| missing(&id.to_string()));
        ids.map(|id| Ok((id, read(id)?))).collect()
    }

    /// Reads many blobs at once, inflating them on several cores.
    pub fn blobs(&self, ids: impl IntoIterator<Item = Oid>) -> Result<Blobs> {
        let mut ids: Vec<_> = ids.into_iter().collect();
        ids.sort_unstable();
        ids.dedup();
        let objects = in_shares(&ids, |share| {
            let mut server = self.git(&["cat-file", "--batch", "--buffer"]).serve()?;
            let request: String = share.iter().map(|id| format!("{id}\n")).collect();
            let stdin = server.stdin.take();
            let receive = move || {
                let read = |id: &Oid| {
                    let header = server.read_line()?;
                    read_object(&mut server, &header)?.ok_or_else(|| missing(&id.to_string()))
                };
                share.iter().map(read).collect()
            };
            both(|| stdin.map(|mut stdin| stdin.write_all(request.as_bytes())), receive).1
        })?;
        Ok(objects.into_iter().map(|object| (object.id, object)).collect())
    }

    pub fn write(&self, kind: Kind, bytes: &[u8]) -> Result<Oid> {
        let mut writers = locked(&self.store.writers);
        let mut writer = writers.remove(&kind).map_or_else(|| self.start_writer(kind), Ok)?;
        let file = writer.file.as_file();
        let stored = file.write_all_at(bytes, 0).and_then(|()| file.set_len(bytes.len() as u64));
        stored.doing(|| "write a temporary file")?;
        let id =
            Oid::parse(writer.server.ask(&[Text::from(writer.file.path()).as_bytes(), b"\n"].concat())?)?;
        writers.insert(kind, writer);
        Ok(id)
    }

    /// Ends the writers, which removes their temporary files even if the process exits at once.
    pub fn rest(&self) {
        locked(&self.store.writers).clear();
    }

    fn start_writer(&self, kind: Kind) -> Result<Writer> {
        let kind = match kind {
            Kind::Blob => "blob",
            Kind::Tree => "tree",
            Kind::Commit => "commit",
        };
        // Literally, because old histories hold authors and names that git now refuses to create.
        let call =
            self.git(&["hash-object", "-w", "--no-filters", "--literally", "--stdin-paths", "-t", kind]);
        let file = NamedTempFile::with_prefix("tiebreak-").doing(|| "create a temporary file")?;
        Ok(Writer { server: call.serve()?, file })
    }
}

fn missing(name: &str) -> Error {
    Error::refused("missing_object", format!("the repository lacks object {name}; fetch it, or run git fsck"))
}

fn read_object(server: &mut Server, header: &[u8]) -> Result<Option<Object>> {
    let words: Vec<_> = header.split_str(" ").collect();
    let [id, _kind, size] = words[..] else { return Ok(None) };
    let size: usize = size.to_str_lossy().parse().map_err(|_| unexpected("an object's size"))?;
    let mut body = server.stdout.by_ref().take(size as u64);
    let bytes = if size > MAX_TEXT_BYTES {
        io::copy(&mut body, &mut io::sink()).map(|_| None)
    } else {
        let mut bytes = Vec::with_capacity(size);
        body.read_to_end(&mut bytes).map(|_| Some(bytes.into()))
    };
    // The newline after the body also proves that the body was whole.
    server.read_line()?;
    Ok(Some(Object { id: Oid::parse(id)?, size, bytes: bytes.doing(|| "read from git cat-file")? }))
}
