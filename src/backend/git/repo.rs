//! One work tree of a repository, or a bare repository: where it is, and its settings.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::{fs, io};

use bstr::ByteSlice;
use tempfile::TempDir;

use super::command::{Call, Doing, cause, fields, line};
use super::objects::{Store, locked};
use crate::backend::{Error, Result};
use crate::model::Text;

const OLDEST_GIT: (u32, u32) = (2, 39);

pub struct Repo {
    pub git_dir: PathBuf,
    /// What all work trees share.
    pub common_dir: PathBuf,
    /// The top of the work tree, if there is one.
    pub top: Option<PathBuf>,
    /// The length of an object id, in bytes.
    pub id_len: usize,
    pub store: Store,
    /// The environment named the repository, so git would not find it from the directory alone.
    named: bool,
    config: Mutex<Option<Arc<BTreeMap<String, String>>>>,
    git_version: OnceLock<Result<(u32, u32)>>,
}

impl Repo {
    /// Finds the repository as git would, honouring `GIT_DIR` and `GIT_WORK_TREE`.
    pub fn discover(dir: &Path) -> Result<Self> {
        if !dir.is_dir() {
            let message = format!("{} is not a directory; give -C the path of a repository", dir.display());
            return Err(Error::refused("not_a_repository", message));
        }
        let output = as_the_user_would(Self::locate(dir)).output()?;
        let found = Self::located(dir, &output, naming_variables().next().is_some());
        found.or_else(|error| git_version(dir).and(Err(error)))
    }

    /// The work tree of this repository whose top is `dir`.
    pub fn work_tree_at(self: &Arc<Self>, dir: &Path) -> Result<Arc<Self>> {
        if self.top.as_deref() == Some(dir) {
            return Ok(self.clone());
        }
        Self::located(dir, &Self::locate(dir).output()?, false).map(Arc::new)
    }

    fn locate(dir: &Path) -> Call {
        let paths = ["--path-format=absolute", "--git-dir", "--git-common-dir", "--show-toplevel"];
        Call::git(dir, &["rev-parse", "--show-object-format"]).args(paths)
    }

    /// Without a work tree the last question fails, after the others are answered.
    fn located(dir: &Path, output: &std::process::Output, named: bool) -> Result<Self> {
        let mut lines = output.stdout.lines();
        let id_len = if lines.next() == Some(b"sha256") { 32 } else { 20 };
        let mut paths = lines.map(|path| Text::from(path).as_path().to_owned());
        let (Some(git_dir), Some(common_dir)) = (paths.next(), paths.next()) else {
            let message = format!(
                "no git repository to use in {}: {}; run tiebreak inside one, give -C DIR, or try tiebreak demo",
                std::path::absolute(dir).as_deref().unwrap_or(dir).display(),
                cause(&line(&output.stderr)),
            );
            return Err(Error::refused("not_a_repository", message));
        };
        let (store, config, git_version) = Default::default();
        Ok(Self { git_dir, common_dir, top: paths.next(), id_len, store, named, config, git_version })
    }

    /// Refuses a git that is too old.
    pub fn git_version(&self) -> Result<(u32, u32)> {
        self.git_version.get_or_init(|| git_version(self.dir())).clone()
    }

    /// An old git is the better explanation of any failure.
    pub fn explain<T>(&self, result: Result<T>) -> Result<T> {
        result.or_else(|error| match error.code() {
            "git_failed" => self.git_version().and(Err(error)),
            _ => Err(error),
        })
    }

    /// Where commands and hooks run.
    pub fn dir(&self) -> &Path {
        self.top.as_deref().unwrap_or(&self.git_dir)
    }

    pub fn work_tree(&self, purpose: &str) -> Result<&Path> {
        self.top.as_deref().ok_or_else(|| {
            Error::refused("no_work_tree", format!("{purpose} needs a work tree; run it inside one"))
        })
    }

    pub fn git(&self, args: &[&str]) -> Call {
        let call = Call::git(self.dir(), args);
        match &self.top {
            _ if !self.named => call,
            Some(top) => call.env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", top),
            None => call.env("GIT_DIR", &self.git_dir),
        }
    }

    /// Where tiebreak keeps its own files.
    pub fn own_dir(&self) -> PathBuf {
        self.common_dir.join("tiebreak")
    }

    /// Creates `dir` in [`Self::own_dir`], open to whoever the repository is shared with.
    pub fn create_own_dir(&self, dir: &Path) -> io::Result<()> {
        for dir in [&self.own_dir(), dir].into_iter().filter(|dir| !dir.is_dir()) {
            fs::create_dir_all(dir)?;
            fs::set_permissions(dir, self.common_dir.metadata()?.permissions())?;
        }
        Ok(())
    }

    pub fn uses_reftable(&self) -> bool {
        self.common_dir.join("reftable").is_dir()
    }

    /// Section and variable names are in lower case. The last value of each wins.
    pub fn settings(&self) -> Result<Arc<BTreeMap<String, String>>> {
        let mut known = locked(&self.config);
        if let Some(config) = &*known {
            return Ok(config.clone());
        }
        let listed = self.git(&["config", "--list", "-z"]).run()?;
        let config = fields(&listed).map(|field| {
            let field = String::from_utf8_lossy(field.as_bytes());
            let (name, value) = field.split_once('\n').unwrap_or((&field, "true"));
            (name.to_owned(), value.to_owned())
        });
        Ok(known.insert(Arc::new(config.collect())).clone())
    }

    /// The user may have changed a setting since, as after a refusal.
    pub fn forget_settings(&self) {
        *locked(&self.config) = None;
    }

    pub fn setting(&self, name: &str) -> Result<Option<String>> {
        Ok(self.settings()?.get(name).cloned())
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        let is_true =
            |value: &str| !matches!(&*value.to_ascii_lowercase(), "false" | "no" | "off" | "0" | "");
        Ok(self.setting(name)?.as_deref().map(is_true))
    }
}

fn naming_variables() -> impl Iterator<Item = (&'static str, OsString)> {
    ["GIT_DIR", "GIT_WORK_TREE"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)))
}

/// For a call that is made before the repository is found.
pub fn as_the_user_would(call: Call) -> Call {
    naming_variables().fold(call, |call, (name, value)| call.env(name, value))
}

pub fn scratch_dir() -> Result<TempDir> {
    TempDir::with_prefix("tiebreak-").doing(|| "create a temporary directory")
}

fn git_version(dir: &Path) -> Result<(u32, u32)> {
    let said = Call::git(dir, &["--version"]).line()?;
    let mut numbers = said.split([' ', '.']).filter_map(|word| word.parse().ok());
    let version = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
    if version < OLDEST_GIT {
        let (major, minor) = OLDEST_GIT;
        let message = format!("{said} is too old; install git {major}.{minor} or later");
        return Err(Error::refused("old_git", message));
    }
    Ok(version)
}
