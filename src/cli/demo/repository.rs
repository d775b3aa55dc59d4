//! The demo's git repository, and the colleague who pushes to it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::{fs, io};

use serde::Deserialize;

const HISTORY: &str = include_str!("../../../assets/demo/repository.toml");

/// Laid over the user's own settings, so that none of their hooks or keys come into play.
const SETTINGS: [(&str, &str); 6] = [
    ("user.name", "You"),
    ("user.email", "you@example.com"),
    ("commit.gpgSign", "false"),
    ("core.autocrlf", "false"),
    ("core.hooksPath", "/dev/null"),
    ("merge.ff", "true"),
];

#[derive(Deserialize)]
struct History {
    commits: Vec<Commit>,
    later: Vec<Commit>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Commit {
    branch: String,
    from: Option<String>,
    author: String,
    hours_ago: i64,
    message: String,
    files: BTreeMap<String, String>,
    /// Path, old text, new text.
    edits: Vec<(String, String, String)>,
}

pub struct Repository {
    pub dir: PathBuf,
    later: Mutex<std::vec::IntoIter<Commit>>,
}

impl Repository {
    pub fn create(dir: PathBuf) -> io::Result<Self> {
        let History { commits, later } = toml::from_str(HISTORY).map_err(io::Error::other)?;
        fs::create_dir_all(&dir)?;
        let repository = Self { dir, later: Mutex::new(later.into_iter()) };
        repository.git(&["init", "--template=", "--initial-branch=main"], None)?;
        for (name, value) in SETTINGS {
            repository.git(&["config", name, value], None)?;
        }
        let mut current = "main";
        for commit in &commits {
            match &commit.from {
                Some(from) => repository.git(&["switch", "--create", &commit.branch, from], None)?,
                None if commit.branch != current => repository.git(&["switch", &commit.branch], None)?,
                None => {}
            }
            current = &commit.branch;
            repository.commit(commit)?;
        }
        Ok(repository)
    }

    /// Moves the target of the review, and says how.
    pub fn push_as_colleague(&self) -> io::Result<String> {
        let mut later = self.later.lock().map_err(|_| io::Error::other("the colleague has crashed"))?;
        let commit =
            later.next().ok_or_else(|| io::Error::other("the colleague has nothing more to push"))?;
        self.commit(&commit)?;
        Ok(format!("A colleague pushed \"{}\" to {}", commit.message, commit.branch))
    }

    fn commit(&self, commit: &Commit) -> io::Result<()> {
        for (path, content) in &commit.files {
            let path = self.dir.join(path);
            fs::create_dir_all(path.parent().unwrap_or(&self.dir))?;
            fs::write(path, content)?;
        }
        for (path, old, new) in &commit.edits {
            let path = self.dir.join(path);
            fs::write(&path, fs::read_to_string(&path)?.replacen(old, new, 1))?;
        }
        self.git(&["add", "--force", "."], None)?;
        self.git(&["commit", "--allow-empty", "--message", &commit.message], Some(commit))
    }

    fn git(&self, arguments: &[&str], author: Option<&Commit>) -> io::Result<()> {
        let mut git = Command::new("git");
        // Only the path is inherited: a variable such as GIT_DIR would lead to a real repository.
        git.args(arguments).current_dir(&self.dir).env_clear().env("GIT_CONFIG_NOSYSTEM", "1");
        git.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        if let Some(commit) = author {
            let date = format!("@{} +0000", jiff::Timestamp::now().as_second() - commit.hours_ago * 3600);
            git.env("GIT_AUTHOR_NAME", &commit.author)
                .env("GIT_AUTHOR_DATE", &date)
                .env("GIT_COMMITTER_DATE", date);
        }
        let output = git.output().map_err(|error| io::Error::other(format!("cannot run git: {error}")))?;
        if output.status.success() {
            return Ok(());
        }
        Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_string()))
    }
}
