//! Running git: one call at a time, side by side, or as a long-lived process.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Output, Stdio};
use std::{panic, thread};

use bstr::ByteSlice;
use bytes::Bytes;

use super::oid::Oid;
use crate::backend::spawning::start_child;
use crate::backend::{Error, Result};
use crate::model::{FilePath, Operation, Text};

/// Variables that would aim a child at another repository, or change what a path means.
pub const INHERITED: [&str; 9] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_ATTR_SOURCE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];

pub struct Call {
    command: Command,
    input: Vec<u8>,
    /// The subcommand, for messages.
    name: String,
}

impl Call {
    /// Git may not prompt unless [`Call::prompting`] allows it, since the screen may be up.
    pub fn git(dir: &Path, args: &[&str]) -> Self {
        let mut command = Command::new("git");
        command.current_dir(dir).args(args).env("GIT_FLUSH", "1").env("GIT_TERMINAL_PROMPT", "0");
        for name in INHERITED {
            command.env_remove(name);
        }
        let name = args.iter().find(|arg| !arg.starts_with('-') && !arg.contains('='));
        Self { command, input: Vec::new(), name: format!("git {}", name.unwrap_or(&"")) }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn ids(self, ids: impl IntoIterator<Item = Oid>) -> Self {
        self.args(ids.into_iter().map(|id| id.to_string()))
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn dir(mut self, dir: &Path) -> Self {
        self.command.current_dir(dir);
        self
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// Sends paths on standard input, for `-z --stdin`.
    pub fn paths<'a>(self, paths: impl IntoIterator<Item = &'a FilePath>) -> Self {
        self.input(bstr::concat(paths.into_iter().flat_map(|path| [path.as_bytes(), b"\0"])))
    }

    /// The caller has borrowed the terminal.
    pub fn prompting(self) -> Self {
        self.env("GIT_TERMINAL_PROMPT", std::env::var_os("GIT_TERMINAL_PROMPT").unwrap_or("1".into()))
    }

    /// Runs to the end. A failure of the command is the caller's to judge.
    pub fn output(mut self) -> Result<Output> {
        self.command.stdout(Stdio::piped()).stderr(Stdio::piped());
        self.finish()
    }

    fn finish(&mut self) -> Result<Output> {
        self.command.stdin(if self.input.is_empty() { Stdio::null() } else { Stdio::piped() });
        let mut child = self.spawn()?;
        let input = &self.input;
        thread::scope(|scope| {
            if let Some(mut stdin) = child.stdin.take() {
                // A command that stops reading has failed, and its exit status says so.
                scope.spawn(move || stdin.write_all(input));
            }
            child.wait_with_output().doing(|| format!("wait for {}", self.name))
        })
    }

    fn spawn(&mut self) -> Result<Child> {
        start_child(|| self.command.spawn()).map_err(|error| {
            Error::refused("git_failed", format!("cannot run {}: {error}; is git on your PATH?", self.name))
        })
    }

    /// Must succeed.
    pub fn run(self) -> Result<Bytes> {
        let name = self.name.clone();
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout.into()) } else { Err(failure(&name, &output.stderr)) }
    }

    pub fn line(self) -> Result<String> {
        Ok(line(&self.run()?))
    }

    pub fn oid(self) -> Result<Oid> {
        Oid::parse(self.run()?.trim_end())
    }

    /// The answer to a question that git says no to by failing.
    pub fn answer(self) -> Result<Option<String>> {
        let output = self.output()?;
        Ok(output.status.success().then(|| line(&output.stdout)))
    }

    /// Whether it succeeded, and all that it printed. A file takes the output, because a hook may
    /// leave behind a process that would hold a pipe open.
    pub fn transcript(self) -> Result<(bool, String)> {
        self.logged(&tempfile::tempfile().doing(|| "create a temporary file")?)
    }

    /// The same, writing to `log`. The child shares any lock on that file.
    pub fn logged(mut self, log: &File) -> Result<(bool, String)> {
        let share = || log.try_clone().doing(|| "share a log file");
        self.command.stdout(share()?).stderr(share()?);
        let passed = self.finish()?.status.success();
        Ok((passed, read_log(log)))
    }

    /// Runs on the user's own terminal, which the caller has borrowed.
    pub fn interactive(mut self) -> Result<bool> {
        Ok(self.spawn()?.wait().doing(|| format!("wait for {}", self.name))?.success())
    }

    pub fn serve(mut self) -> Result<Server> {
        self.command.stderr(Stdio::piped());
        self.start()
    }

    /// A server that outlives a signal to our process group, and so can release its locks.
    pub fn serve_apart(mut self, log: &File) -> Result<Server> {
        self.command.process_group(0).stderr(log.try_clone().doing(|| "share a log file")?);
        self.start()
    }

    fn start(mut self) -> Result<Server> {
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = self.spawn()?;
        let stdout = child.stdout.take().ok_or_else(|| unexpected(&self.name))?;
        let stdout = BufReader::with_capacity(1 << 16, stdout);
        Ok(Server { stdin: child.stdin.take(), stdout, child, name: self.name })
    }
}

/// A git process that answers requests until its input closes.
pub struct Server {
    child: Child,
    pub stdin: Option<ChildStdin>,
    pub stdout: BufReader<ChildStdout>,
    name: String,
}

impl Server {
    /// Sends a request, and reads one line of the answer.
    pub fn ask(&mut self, request: &[u8]) -> Result<Vec<u8>> {
        match self.stdin.as_mut().map(|stdin| stdin.write_all(request)) {
            Some(Ok(())) => self.read_line(),
            _ => Err(self.failure()),
        }
    }

    pub fn read_line(&mut self) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        match self.stdout.read_until(b'\n', &mut line) {
            Ok(_) if line.pop() == Some(b'\n') => Ok(line),
            _ => Err(self.failure()),
        }
    }

    /// Waits for a server that stopped answering, and tells whether a signal ended it.
    pub fn was_killed(&mut self) -> bool {
        self.stdin = None;
        self.child.wait().is_ok_and(|status| status.code().is_none())
    }

    /// Why it stopped answering.
    pub fn failure(&mut self) -> Error {
        self.stdin = None;
        let mut said = Vec::new();
        if let Some(mut stderr) = self.child.stderr.take() {
            let _ = stderr.read_to_end(&mut said);
        }
        failure(&self.name, &said)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stdin = None;
        let _ = io::copy(&mut self.stdout, &mut io::sink());
        let _ = self.child.wait();
    }
}

/// Zeros are room that was set aside, and not used.
pub fn read_log(mut log: &File) -> String {
    let mut said = Vec::new();
    let _ = log.rewind().and_then(|()| log.read_to_end(&mut said));
    said.retain(|byte| *byte != 0);
    line(&said)
}

pub fn line(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim_end().into()
}

/// The fields of `-z` output.
pub fn fields(output: &Bytes) -> impl Iterator<Item = Text> {
    output.split_inclusive(|byte| *byte == 0).map(|field| Text(output.slice_ref(field.trim_suffix(b"\0"))))
}

/// The words before the tab, and the path after it, in a record of `ls-tree` or `ls-files`.
pub fn entry_record<const WORDS: usize>(Text(record): &Text) -> Result<([&[u8]; WORDS], FilePath)> {
    let parsed = record.split_once_str("\t").and_then(|(head, path)| {
        Some((head.split_str(" ").collect::<Vec<_>>().try_into().ok()?, Text(record.slice_ref(path))))
    });
    parsed.ok_or_else(|| unexpected("an entry"))
}

/// The line of git's complaint that gives the cause.
pub fn cause(said: &str) -> &str {
    let marked = said.lines().find_map(|line| line.strip_prefix("fatal: ").or(line.strip_prefix("error: ")));
    marked.or(said.lines().next()).unwrap_or("it gave no reason")
}

pub fn failure(name: &str, said: &[u8]) -> Error {
    let said = line(said);
    let message = format!("{name} failed: {}", cause(&said));
    refused_saying("git_failed", message, if said.contains('\n') { said } else { String::new() })
}

/// A refusal, with what a hook or a remote printed.
pub fn refused_saying(code: &str, message: String, output: String) -> Error {
    let output = Some(output).filter(|output| !output.is_empty());
    Error::Refused { code: code.into(), message, output, instead: None }
}

/// A refusal, with the operation that gets the user further.
pub fn refused_for(code: &str, message: String, instead: Operation) -> Error {
    Error::Refused { code: code.into(), message, output: None, instead: Some(Box::new(instead)) }
}

pub fn unexpected(what: &str) -> Error {
    Error::refused(
        "git_failed",
        format!("cannot read git's answer ({what}); check the repository with git fsck"),
    )
}

pub trait Doing<T> {
    /// `what` completes "cannot …".
    fn doing<S: AsRef<str>>(self, what: impl FnOnce() -> S) -> Result<T>;
}

impl<T> Doing<T> for io::Result<T> {
    fn doing<S: AsRef<str>>(self, what: impl FnOnce() -> S) -> Result<T> {
        self.map_err(|error| Error::refused("io", format!("cannot {}: {error}", what().as_ref())))
    }
}

/// Runs two jobs at once.
pub fn both<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let first = scope.spawn(first);
        let second = second();
        (first.join().unwrap_or_else(|payload| panic::resume_unwind(payload)), second)
    })
}

/// Gives each of a few cores a share of `items`, and joins the results in order.
pub fn in_shares<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&[T]) -> Result<Vec<R>> + Sync,
) -> Result<Vec<R>> {
    in_threads(thread::available_parallelism().map_or(1, usize::from).min(4), items, work)
}

pub fn in_threads<T: Sync, R: Send>(
    threads: usize,
    items: &[T],
    work: impl Fn(&[T]) -> Result<Vec<R>> + Sync,
) -> Result<Vec<R>> {
    if items.len() < 2 {
        return if items.is_empty() { Ok(Vec::new()) } else { work(items) };
    }
    thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(threads));
        let workers: Vec<_> = shares.map(|share| scope.spawn(|| work(share))).collect();
        let mut results = Vec::with_capacity(items.len());
        for worker in workers {
            results.extend(worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload))?);
        }
        Ok(results)
    })
}
