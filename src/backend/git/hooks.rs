//! The user's hooks, with their output captured.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::PathBuf;

use rustix::fs::{Access, access};
use serde::{Deserialize, Serialize};

use super::check;
use super::command::{Call, Doing, refused_saying};
use super::index::Index;
use super::oid::Oid;
use super::private_head::PrivateHead;
use super::refs::Rev;
use super::repo::{Repo, scratch_dir};
use crate::backend::{Error, Observer, Result};
use crate::model::Text;

pub struct Hooks<'a> {
    repo: &'a Repo,
    dir: PathBuf,
    observer: &'a Observer,
    /// What the hooks printed, and which ones failed too late to matter.
    pub notes: Vec<String>,
}

/// A hook that runs once a landing is done, and so cannot refuse it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AfterHook {
    pub name: String,
    pub args: Vec<String>,
    pub input: String,
}

impl AfterHook {
    pub fn new(name: &str, args: &[&str]) -> Self {
        Self { name: name.into(), args: args.iter().map(|arg| (*arg).into()).collect(), input: String::new() }
    }
}

/// The hooks that a commit passes through.
#[derive(Clone, Copy)]
pub struct CommitKind {
    first_hook: &'static str,
    /// What `prepare-commit-msg` is told of the message.
    source: &'static str,
    /// The user's files are what is being committed.
    in_place: bool,
}

impl CommitKind {
    pub const PLAIN: Self = Self { first_hook: "pre-commit", source: "message", in_place: true };
    pub const MERGE: Self = Self { first_hook: "pre-merge-commit", source: "merge", in_place: false };
    pub const SQUASH: Self = Self { first_hook: "pre-commit", source: "squash", in_place: false };
}

impl<'a> Hooks<'a> {
    pub fn new(repo: &'a Repo, observer: &'a Observer) -> Result<Self> {
        let dir = match repo.setting("core.hookspath")? {
            None => repo.common_dir.join("hooks"),
            Some(_) => {
                let path = repo.git(&["rev-parse", "--git-path", "hooks"]).run()?;
                repo.dir().join(Text::from(path.trim_ascii_end()).as_path())
            }
        };
        Ok(Self { repo, dir, observer, notes: Vec::new() })
    }

    /// Newer versions of git also take hooks from the configuration.
    fn exists(&self, name: &str) -> Result<bool> {
        let configured = self.repo.settings()?.keys().any(|key| key.starts_with("hook."));
        Ok(configured || access(self.dir.join(name), Access::EXEC_OK).is_ok())
    }

    fn call(&self, name: &str, args: &[impl AsRef<OsStr>]) -> Call {
        // A relative path would mean another place in a temporary work tree.
        let mut dir = OsString::from("core.hooksPath=");
        dir.push(&self.dir);
        let configured = (self.dir != self.repo.common_dir.join("hooks")).then_some(["-c".into(), dir]);
        let call = self.repo.git(&[]).args(configured.into_iter().flatten());
        call.args(["hook", "run", "--ignore-missing", name, "--"]).args(args)
    }

    fn must_pass(&mut self, name: &str, call: Call) -> Result<()> {
        if !self.exists(name)? {
            return Ok(());
        }
        self.observer.note(format!("running the {name} hook"));
        let (passed, said) = call.transcript()?;
        if !passed {
            let message = format!(
                "the {name} hook refused, so nothing was changed; fix what it reports and submit again"
            );
            return Err(refused_saying("hook_refused", message, said));
        }
        self.keep(name, &said);
        Ok(())
    }

    fn keep(&mut self, name: &str, said: &str) {
        self.notes.extend(said.lines().map(|line| format!("{name}: {line}")));
    }

    pub fn ask(&mut self, name: &str, args: &[&str]) -> Result<()> {
        self.must_pass(name, self.call(name, args))
    }

    /// Lets the hooks judge `tree` as the next commit on `target`, and returns the message as they
    /// leave it. They see the tree in an index, or a whole work tree, that is thrown away.
    pub fn before_commit(
        &mut self,
        kind: CommitKind,
        target: &Rev,
        tree: Oid,
        message: &str,
    ) -> Result<Vec<u8>> {
        let repo = self.repo;
        let mut message = format!("{}\n", message.trim_end_matches('\n')).into_bytes();
        if self.exists(kind.first_hook)? || self.exists("prepare-commit-msg")? || self.exists("commit-msg")? {
            let scratch = scratch_dir()?;
            let file = scratch.path().join("MERGE_MSG");
            fs::write(&file, &message).doing(|| "write the message for the hooks")?;
            let (copy, index, head);
            // Such hooks stash, format and restore files, and the user's own are not the result.
            let aim: &dyn Fn(Call) -> Call = if !kind.in_place && self.exists(kind.first_hook)? {
                copy = check::Copy::new(repo, &target.as_head(), tree)?;
                repo.top.as_ref().map_or(Ok(()), |_| copy.link_ignored(repo))?;
                &|call| copy.aim(call)
            } else {
                (index, head) = (Index::of_tree(repo, tree)?, repo.as_if_on(target)?);
                &|call| head.iter().fold(call.env("GIT_INDEX_FILE", &index.path), |call, head| head.aim(call))
            };
            let hooks: [(_, &[&OsStr]); 3] = [
                (kind.first_hook, &[]),
                ("prepare-commit-msg", &[file.as_os_str(), kind.source.as_ref()]),
                ("commit-msg", &[file.as_os_str()]),
            ];
            for (name, args) in hooks {
                self.must_pass(name, aim(self.call(name, args)).env("GIT_EDITOR", ":"))?;
            }
            if aim(repo.git(&["write-tree"])).oid().ok() != Some(tree) {
                self.notes
                    .push("A hook staged changes. They were left out, since nobody reviewed them.".into());
            }
            message = fs::read(&file).doing(|| "read the message back from the hooks")?;
        }
        let cleanup = repo.setting("commit.cleanup")?;
        let cleanup = cleanup.as_deref();
        if cleanup != Some("verbatim") {
            let strip = (cleanup == Some("strip")).then_some("--strip-comments");
            message = repo.git(&["stripspace"]).args(strip).input(message).run()?.into();
        }
        if message.trim_ascii().is_empty() {
            return Err(Error::refused(
                "empty_message",
                "the commit message is empty; write one and submit again",
            ));
        }
        Ok(message)
    }

    pub fn tell(&mut self, hook: &AfterHook) -> Result<()> {
        let AfterHook { name, args, input } = hook;
        // Git carries notes over at the same moment, from the same list.
        if name == "post-rewrite" && self.repo.setting("notes.rewriteref")?.is_some() {
            self.repo.git(&["notes", "copy", "--for-rewrite"]).args(args).input(input.as_str()).output()?;
        }
        if !self.exists(name)? {
            return Ok(());
        }
        self.observer.note(format!("running the {name} hook"));
        let scratch = scratch_dir()?;
        let call = if input.is_empty() {
            self.call(name, args)
        } else if self.repo.git_version()? < (2, 40) {
            // `git hook run` cannot pass input yet, but an alias runs with the same environment.
            // Git starts a shell for it only if it has some shell syntax.
            let alias = ["-c", "alias.tiebreak-hook=!:; exec", "tiebreak-hook"];
            self.repo.git(&alias).arg(self.dir.join(name)).args(args).input(input.as_str())
        } else {
            let file = scratch.path().join("input");
            fs::write(&file, input).doing(|| "write a hook's input")?;
            let run = self.repo.git(&["hook", "run", "--ignore-missing", "--to-stdin"]);
            run.arg(file).args([name, "--"]).args(args)
        };
        let (passed, said) = call.transcript()?;
        self.keep(name, &said);
        self.notes.extend((!passed).then(|| format!("The {name} hook failed, which undoes nothing.")));
        Ok(())
    }
}

impl Repo {
    /// A HEAD at `target`, unless the real one already is.
    pub fn as_if_on(&self, target: &Rev) -> Result<Option<PrivateHead>> {
        let is_there = target.remote.is_none() && self.is_on(target.full_name())?;
        (!is_there).then(|| PrivateHead::new(self, &target.as_head())).transpose()
    }
}
