//! Commits that already exist: listing them, and finding the one behind some lines.

use bstr::ByteSlice;
use bytes::Bytes;

use super::command::{Call, fields};
use super::oid::Oid;
use super::repo::Repo;
use crate::backend::Result;
use crate::model::{FilePath, Text, Version};

/// A commit, with what it takes to write it again.
#[derive(Clone)]
pub struct Commit {
    pub id: Oid,
    pub tree: Oid,
    pub parents: Vec<Oid>,
    /// Name, email and date.
    pub author: [Text; 3],
    pub message: Bytes,
    /// With `--cherry-mark`: the other side has the same patch.
    pub duplicate: bool,
}

impl Commit {
    pub fn version(&self) -> Version {
        let [name, _, date] = &self.author;
        Version {
            id: self.id.to_string(),
            parents: self.parents.iter().map(Oid::to_string).collect(),
            message: self.message.to_str_lossy().trim_end().into(),
            author: name.to_string(),
            time: date.to_string().split(' ').next().and_then(|time| time.parse().ok()).unwrap_or(0),
        }
    }
}

/// Where one side of a conflict came from.
#[derive(Clone, Copy)]
pub enum Origin {
    /// Uncommitted work.
    None,
    Commit(Oid),
    /// Some commit of `tip` that `not` lacks.
    Among {
        tip: Oid,
        not: Option<Oid>,
    },
}

impl Repo {
    /// A `rev-list` for [`commits`], to which the caller adds the revisions.
    pub fn log(&self, options: &[&str]) -> Call {
        let format = "--format=%m%H %T %P%x00%an%x00%ae%x00%ad%x00%B%x00";
        self.git(&[
            "--literal-pathspecs",
            "rev-list",
            "--no-commit-header",
            "--date=raw",
            "--encoding=UTF-8",
            format,
        ])
        .args(options)
    }

    pub fn commit(&self, id: Oid) -> Result<Option<Commit>> {
        Ok(commits(self.log(&["-1"]).ids([id]).arg("--"))?.pop())
    }

    /// The newest commit that wrote `lines`, which follow `context`, or else that touched the file.
    pub fn origin(
        &self,
        origin: Origin,
        path: &FilePath,
        context: &[u8],
        lines: &[u8],
    ) -> Result<Option<Version>> {
        let (tip, not) = match origin {
            Origin::None => return Ok(None),
            Origin::Commit(id) => return Ok(self.commit(id)?.as_ref().map(Commit::version)),
            Origin::Among { tip, not } => (tip, not),
        };
        let range = not.map_or(tip.to_string(), |not| format!("{not}..{tip}"));
        let blamed = self.blame(tip, &range, path, context, lines)?;
        let newest = match blamed.is_empty() {
            true => commits(self.log(&["-1", &range, "--"]).arg(path.as_path()))?,
            false => commits(self.log(&["--no-walk=sorted"]).ids(blamed).arg("--"))?,
        };
        Ok(newest.first().map(Commit::version))
    }

    fn blame(
        &self,
        tip: Oid,
        range: &str,
        path: &FilePath,
        context: &[u8],
        lines: &[u8],
    ) -> Result<Vec<Oid>> {
        let file = self.entry(tip, path)?.filter(|entry| entry.mode.is_file() && !lines.is_empty());
        let file = file.map(|entry| self.find_object(&entry.id.to_string())).transpose()?;
        let Some(file) = file.flatten().and_then(|blob| blob.bytes) else { return Ok(Vec::new()) };
        let in_context = file.find([context, lines].concat()).map(|at| at + context.len());
        let Some(start) = in_context.or_else(|| file.find(lines)) else { return Ok(Vec::new()) };
        let first = 1 + memchr::memchr_iter(b'\n', &file).take_while(|at| *at < start).count();
        let span = format!("-L{first},+{}", lines.lines().count());
        let call = self.git(&["blame", "-l", "-s", "--root", "--no-textconv", &span, range, "--"]);
        let blamed = call.arg(path.as_path()).answer()?.unwrap_or_default();
        // Lines older than the range start with a caret, and so are no id.
        let mut ids: Vec<_> =
            blamed.lines().filter_map(|line| Oid::parse(line.split(' ').next()?).ok()).collect();
        ids.sort_unstable();
        ids.dedup();
        Ok(ids)
    }
}

/// Runs a [`Repo::log`].
pub fn commits(log: Call) -> Result<Vec<Commit>> {
    parse_commits(&log.run()?)
}

pub fn parse_commits(output: &Bytes) -> Result<Vec<Commit>> {
    let fields: Vec<_> = fields(output).collect();
    let parse = |[ids, name, email, date, message]: &[Text; 5]| {
        let ids = ids.0.trim_start();
        let mut words = ids.trim_start_with(|mark| !mark.is_ascii_hexdigit()).fields().map(Oid::parse);
        let mut next = || words.next().unwrap_or_else(|| Oid::parse(""));
        Ok(Commit {
            id: next()?,
            tree: next()?,
            parents: words.collect::<Result<_>>()?,
            author: [name, email, date].map(Text::clone),
            message: message.0.clone(),
            duplicate: ids.starts_with(b"="),
        })
    };
    fields.as_chunks().0.iter().map(parse).collect()
}
