//! A throwaway home and repository, and the real `git` and `tiebreak` to run in them.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const TIEBREAK: &str = env!("CARGO_BIN_EXE_tiebreak");

/// Nothing run in a sandbox sees the developer's own settings or state.
pub struct Sandbox {
    root: TempDir,
    /// Where commands run.
    pub dir: PathBuf,
    /// Their whole environment.
    pub env: Vec<(String, OsString)>,
}

#[derive(Debug)]
pub struct Run {
    /// -1 if a signal ended the process.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// An empty folder that is no repository.
    pub fn empty() -> Self {
        let root = TempDir::new().unwrap();
        let top = root.path().canonicalize().unwrap();
        let (home, dir) = (top.join("home"), top.join("work"));
        fs::create_dir(&home).unwrap();
        fs::create_dir(&dir).unwrap();
        let identity = "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n";
        fs::write(home.join(".gitconfig"), identity).unwrap();
        let env = vec![
            ("PATH".into(), std::env::var_os("PATH").unwrap()),
            ("HOME".into(), home.into()),
            ("LANG".into(), "C.UTF-8".into()),
            ("GIT_CONFIG_NOSYSTEM".into(), "1".into()),
            ("GIT_CEILING_DIRECTORIES".into(), top.into()),
        ];
        Self { root, dir, env }
    }

    /// A new repository on `main`, with no commits.
    pub fn repo() -> Self {
        let sandbox = Self::empty();
        sandbox.git(&["init", "-q"]);
        sandbox
    }

    /// `main`, checked out, and `topic` have each changed `path` since their common commit.
    pub fn diverged(
        path: &str,
        base: impl AsRef<[u8]>,
        ours: impl AsRef<[u8]>,
        theirs: impl AsRef<[u8]>,
    ) -> Self {
        let sandbox = Self::repo();
        sandbox.commit(path, base, "Start");
        sandbox.git(&["switch", "-qc", "topic"]);
        sandbox.commit(path, theirs, "Change on topic");
        sandbox.git(&["switch", "-q", "main"]);
        sandbox.commit(path, ours, "Change on main");
        sandbox
    }

    /// The folder that holds `home` and `work`, for anything else that a test needs.
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    pub fn set_env(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.retain(|(other, _)| other != name);
        self.env.push((name.into(), value.into()));
    }

    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.dir).env_clear().envs(self.env.iter().cloned());
        command
    }

    pub fn run(&self, program: &str, args: &[&str], input: &[u8]) -> Run {
        let mut command = self.command(program, args);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // A command that fails early never reads its input.
        let _ = child.stdin.take().unwrap().write_all(input);
        let output = child.wait_with_output().unwrap();
        Run {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }

    /// Must succeed. Returns the output without its final newline.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.try_git(args).exits(0).stdout.trim_end_matches('\n').into()
    }

    pub fn try_git(&self, args: &[&str]) -> Run {
        self.run("git", args, b"")
    }

    pub fn rev(&self, name: &str) -> String {
        self.git(&["rev-parse", name])
    }

    /// The exact bytes of, say, `main:notes.txt`.
    #[track_caller]
    pub fn blob(&self, name: &str) -> Vec<u8> {
        let output = self.command("git", &["cat-file", "blob", name]).output().unwrap();
        assert!(output.status.success(), "no blob {name}");
        output.stdout
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Writes an executable shell script, and returns its absolute path.
    pub fn script(&self, path: &str, body: &str) -> PathBuf {
        // Written by a child: a script that this process had open could be "busy" in a parallel test's fork.
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        self.run("tee", &[path.to_str().unwrap()], format!("#!/bin/sh\n{body}\n").as_bytes()).exits(0);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.dir.join(path)).unwrap()
    }

    #[track_caller]
    pub fn text(&self, path: impl AsRef<Path>) -> String {
        String::from_utf8(self.read(path)).unwrap()
    }

    /// Writes one file and commits it alone.
    pub fn commit(&self, path: &str, content: impl AsRef<[u8]>, message: &str) {
        self.write(path, content);
        self.git(&["add", "-f", "--", path]);
        self.git(&["commit", "-qm", message, "--", path]);
    }

    pub fn tiebreak(&self, args: &[&str]) -> Run {
        self.run(TIEBREAK, args, b"")
    }

    /// The JSON of `--preview`, which must not fail.
    #[track_caller]
    pub fn preview(&self, args: &[&str]) -> Value {
        let run = self.tiebreak(&[args, &["--preview", "--json"]].concat());
        assert!(matches!(run.code, 0 | 1), "{run:#?}");
        run.json()
    }

    /// Submits a decisions document with `--json`.
    pub fn submit(&self, args: &[&str], decisions: &Value) -> Run {
        self.run(
            TIEBREAK,
            &[args, &["--decisions", "-", "--json"]].concat(),
            decisions.to_string().as_bytes(),
        )
    }

    /// Previews, and submits the same `take` for every conflict.
    #[track_caller]
    pub fn take(&self, args: &[&str], take: &str) -> Run {
        self.submit(args, &take_all(&self.preview(args), take))
    }
}

/// A decisions document that answers every conflict of `preview` alike.
pub fn take_all(preview: &Value, take: &str) -> Value {
    let conflicts = preview["conflicts"].as_array().unwrap();
    let decisions: Vec<_> =
        conflicts.iter().map(|conflict| json!({"id": conflict["id"], "take": take})).collect();
    json!({"preview_hash": preview["preview_hash"], "decisions": decisions})
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\nstdout: {}\nstderr: {}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:#?}"))
    }

    /// Either stream contains `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }

    /// The exit code, and the error code in the JSON answer.
    #[track_caller]
    pub fn fails(self, exit: i32, code: &str) -> Self {
        let run = self.exits(exit);
        assert_eq!(run.json()["error"]["code"], code, "{run:#?}");
        run
    }
}
