//! Which commit last changed a file, a line of it, or a field of a data file.

use std::path::Path;
use std::time::{Duration, Instant};

use super::command::{cause, line};
use super::history::{Commit, commits};
use super::oid::Oid;
use super::repo::Repo;
use super::resolve::from_top;
use crate::backend::{Error, Observer, Result};
use crate::merge::{self, Field};
use crate::model::{Blame, FilePath, Spot};

/// The search for a field's last change stops after this long.
const PATIENCE: Duration = Duration::from_secs(10);

fn invalid(message: impl Into<String>) -> Error {
    Error::refused("invalid_request", message)
}

/// A path is from the top, unless it is absolute or starts with a dot step: then it is from `dir`.
pub fn blame(
    repo: &Repo,
    dir: &Path,
    version: Option<&str>,
    spot: &Spot,
    observer: &Observer,
) -> Result<Blame> {
    let typed = spot.path.as_ref().ok_or_else(|| invalid("name a file: tiebreak blame PATH"))?;
    let path = match ["/", ".", ".."].iter().any(|start| typed.as_path().starts_with(start)) {
        true => from_top(repo.dir(), dir, typed)?,
        false => typed.clone(),
    };
    let start = repo.version(version)?;
    let unknown = || {
        let message = format!("there is no file {path} in {}; see git ls-files", start.short());
        Error::refused("unknown_path", message)
    };
    let commit = match (&spot.field, spot.line) {
        _ if path.as_bytes().is_empty() => return Err(invalid("name a file, not the whole repository")),
        (None, None) => last_touch(repo, start, &path)?.ok_or_else(unknown)?,
        _ if repo.entry(start, &path)?.is_none() => return Err(unknown()),
        (None, Some(line)) => of_line(repo, start, &path, line)?,
        (Some(pointer), line) => return of_field(repo, start, path, pointer, line, observer),
    };
    Ok(Blame { version: commit.version(), exact: true })
}

fn last_touch(repo: &Repo, start: Oid, path: &FilePath) -> Result<Option<Commit>> {
    Ok(commits(repo.log(&["-1"]).ids([start]).arg("--").arg(path.as_path()))?.pop())
}

fn of_line(repo: &Repo, start: Oid, path: &FilePath, number: u32) -> Result<Commit> {
    let call = repo.git(&["blame", "--porcelain", "--no-textconv", &format!("-L{number},{number}")]);
    let output = call.ids([start]).arg("--").arg(path.as_path()).output()?;
    let id = Oid::parse(line(&output.stdout).split(' ').next().unwrap_or_default());
    repo.described(
        id.map_err(|_| invalid(format!("cannot blame line {number}: {}", cause(&line(&output.stderr)))))?,
    )
}

/// What is being followed back through history.
struct Subject<'a> {
    path: FilePath,
    pointer: &'a str,
    /// Absent where the file has no such field, so that its removal is what is found.
    field: Option<Field>,
    /// Counted from 0.
    line: Option<usize>,
}

impl<'a> Subject<'a> {
    /// `None` if the commit has no such file.
    fn read(repo: &Repo, commit: Oid, path: FilePath, pointer: &'a str) -> Result<Option<Self>> {
        let Some(file) = repo.entry(commit, &path)?.filter(|entry| entry.mode.is_file()) else {
            return Ok(None);
        };
        let field = Field::find(&path, &repo.read(&file.id.to_string())?, pointer);
        Ok(Some(Self { path, pointer, field, line: None }))
    }

    /// The same subject in `parent`, unless `child` changed it.
    fn inherited(&self, repo: &Repo, parent: Oid, child: Oid) -> Result<Option<Self>> {
        let mut path = self.path.clone();
        if repo.entry(parent, &path)?.is_none() {
            let renamed = repo.diff_with_renames(parent, child)?.into_iter().find(|file| file.path == path);
            path = renamed.and_then(|file| file.from).unwrap_or(path);
        }
        let Some(older) = Self::read(repo, parent, path, self.pointer)? else { return Ok(None) };
        Ok(match (&self.field, &older.field, self.line) {
            (None, None, _) => Some(older),
            (Some(new), Some(old), None) => new.same(old).then_some(older),
            (Some(new), Some(old), Some(line)) => {
                new.line_in(old, line).map(|line| Self { line: Some(line), ..older })
            }
            _ => None,
        })
    }
}

/// Goes to the first parent that has the field unchanged, until none has.
fn of_field(
    repo: &Repo,
    start: Oid,
    path: FilePath,
    pointer: &str,
    line: Option<u32>,
    observer: &Observer,
) -> Result<Blame> {
    if !(pointer.is_empty() || pointer.starts_with('/')) {
        return Err(invalid("the field must be a JSON Pointer, such as /model/name"));
    }
    let subject = Subject::read(repo, start, path.clone(), pointer)?.filter(|_| merge::is_data(&path));
    let mut subject =
        subject.ok_or_else(|| invalid(format!("{path} is no JSON, YAML or TOML file; use --line alone")))?;
    if let Some(line) = line {
        let count = subject.field.as_ref().map_or(0, Field::line_count);
        let index = (line as usize).checked_sub(1).filter(|index| *index < count);
        subject.line = Some(index.ok_or_else(|| invalid(format!("there is no line {line}, only {count}")))?);
    }
    let (started, mut at) = (Instant::now(), start);
    'history: loop {
        let commit = last_touch(repo, at, &subject.path)?.map_or_else(|| repo.described(at), Ok)?;
        if started.elapsed() > PATIENCE || observer.cancelled() {
            return Ok(Blame { version: commit.version(), exact: false });
        }
        let mut existed = false;
        for parent in &commit.parents {
            if let Some(older) = subject.inherited(repo, *parent, commit.id)? {
                (at, subject) = (*parent, older);
                continue 'history;
            }
            existed |= repo.entry(*parent, &subject.path)?.is_some();
        }
        if subject.field.is_none() && !existed {
            return Err(invalid(format!("{path} has never had a field {pointer}; check its spelling")));
        }
        return Ok(Blame { version: commit.version(), exact: true });
    }
}
