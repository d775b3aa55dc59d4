//! From the names that users type to commits, and to the branches that a landing moves.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::command::{both, fields, line, refused_for};
use super::oid::Oid;
use super::remote::RemoteBranch;
use super::repo::Repo;
use super::resolve::stopped_command;
use crate::backend::{Error, Observer, Result};
use crate::model::{Operation, Text};

/// A commit, with the name that led to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rev {
    pub name: String,
    /// The full name of the ref, if `name` is one. `HEAD` for a detached target.
    pub reference: Option<String>,
    /// What the name points at, which for an annotated tag is the tag.
    pub object: Oid,
    pub commit: Oid,
    /// Set if the remote's own tip counts, and not the last fetch's.
    pub remote: Option<RemoteBranch>,
}

pub fn short_name(reference: &str) -> &str {
    let prefixes = ["refs/heads/", "refs/remotes/", "refs/tags/"];
    prefixes.iter().find_map(|prefix| reference.strip_prefix(prefix)).unwrap_or(reference)
}

impl Rev {
    /// What HEAD holds when this target is checked out.
    pub fn as_head(&self) -> String {
        let branch = self.reference.clone().filter(|name| self.remote.is_none() && name != "HEAD");
        branch.unwrap_or_else(|| self.commit.to_string())
    }

    /// The full name, for a target.
    pub fn full_name(&self) -> &str {
        self.reference.as_deref().unwrap_or(&self.name)
    }
}

impl Repo {
    fn parse(&self, options: &[&str], name: &str) -> Result<Option<String>> {
        // No ref starts with a dash, and `^name` would parse as an exclusion.
        if name.starts_with(['-', '^']) || name.contains('\0') {
            return Ok(None);
        }
        self.git(&["rev-parse", "--verify", "-q"]).args(options).args(["--end-of-options", name]).answer()
    }

    pub fn find(&self, name: &str) -> Result<Option<Oid>> {
        Ok(self.parse(&[], name)?.and_then(|hex| Oid::parse(hex).ok()))
    }

    pub fn full_ref(&self, name: &str) -> Result<Option<String>> {
        Ok(self.parse(&["--symbolic-full-name"], name)?.filter(|full| full.starts_with("refs/")))
    }

    /// Anything that names a commit.
    pub fn rev(&self, name: &str) -> Result<Rev> {
        let name = if name == "-" { "@{-1}" } else { name };
        let (reference, object) = both(|| self.full_ref(name), || self.find(name));
        let (reference, object) = (reference?, object?);
        let commit = object.map(|object| self.find_commit(&object.to_string())).transpose()?.flatten();
        let (Some(object), Some(commit)) = (object, commit) else {
            let advice = match self.on_a_remote(name)? {
                Some(tracking) => format!("did you mean {tracking}?"),
                None => "see git branch -a, or fetch it first".into(),
            };
            let message = format!("{name} is no branch, tag or commit here; {advice}");
            return Err(Error::refused("unknown_ref", message));
        };
        // `@{upstream}` and the like are shown as the branch that they mean.
        let name = reference.as_deref().filter(|_| name.contains("@{")).map_or(name, short_name).into();
        Ok(Rev { name, reference, object, commit, remote: None })
    }

    /// A remote-tracking branch of that name, such as `origin/topic` for `topic`.
    fn on_a_remote(&self, name: &str) -> Result<Option<String>> {
        let listed = self.git(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/remotes/"]).line()?;
        let is_it = |tracking: &&str| tracking.split_once('/').is_some_and(|(_, branch)| branch == name);
        Ok(listed.lines().find(is_it).map(String::from))
    }

    /// The full name of the branch that is checked out here.
    pub fn head(&self) -> Result<Option<String>> {
        self.git(&["symbolic-ref", "-q", "HEAD"]).answer()
    }

    /// A local branch, a detached HEAD, or a remote's branch, which is fetched.
    pub fn target(&self, name: Option<&str>, observer: &Observer) -> Result<Rev> {
        let Some(name) = name.filter(|name| !matches!(*name, "HEAD" | "@")) else {
            let reference = self.head()?.unwrap_or("HEAD".into());
            return self.branch(&reference)?.ok_or_else(|| {
                let message =
                    format!("{} has no commits yet; make the first one with git", short_name(&reference));
                Error::refused("unborn_branch", message)
            });
        };
        let local = format!("refs/heads/{}", name.trim_prefix("refs/heads/"));
        // A branch may be an alias of another, and `main~1` is no branch at all.
        if let Some(reference) = self.full_ref(&local)?
            && let Some(branch) = self.branch(&reference)?
        {
            return Ok(branch);
        }
        self.fetched(name, observer)?.ok_or_else(|| {
            Error::refused(
                "unknown_ref",
                format!("{name} is no branch here or on a remote; see git branch -a"),
            )
        })
    }

    pub fn branch(&self, reference: &str) -> Result<Option<Rev>> {
        let (name, full) = (short_name(reference).to_owned(), Some(reference.to_owned()));
        Ok(self.find(reference)?.map(|id| Rev {
            name,
            reference: full,
            object: id,
            commit: id,
            remote: None,
        }))
    }

    /// What comes in. Beside a remote target, a remote's branch is fetched too.
    pub fn source(&self, name: &str, target: &Rev, observer: &Observer) -> Result<Rev> {
        let local = self.rev(name);
        let tracks = |rev: &Rev| rev.full_name().starts_with("refs/remotes/");
        if target.remote.is_some() && local.as_ref().map_or(true, tracks) {
            let name = local.as_ref().map_or(name, Rev::full_name);
            return self.fetched(name, observer)?.map_or(local, Ok);
        }
        local
    }

    /// The commit that `rev` leads to now, as far as can be told without prompting.
    pub fn now(&self, rev: &Rev) -> Result<Option<Oid>> {
        if let Some(remote) = &rev.remote {
            return remote.watched_tip(self, rev.commit);
        }
        match self.find(rev.full_name())? {
            Some(object) if object == rev.object => Ok(Some(rev.commit)),
            Some(object) => self.find_commit(&object.to_string()),
            None => Ok(None),
        }
    }

    pub fn is_ancestor(&self, ancestor: Oid, of: Oid) -> Result<bool> {
        Ok(self.git(&["merge-base", "--is-ancestor"]).ids([ancestor, of]).answer()?.is_some())
    }

    pub fn find_merge_base(&self, ours: Oid, theirs: Oid) -> Result<Option<Oid>> {
        self.git(&["merge-base"]).ids([ours, theirs]).answer()?.map(Oid::parse).transpose()
    }

    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    pub fn merge_base(&self, ours: &Rev, theirs: &Rev) -> Result<Oid> {
        self.find_merge_base(ours.commit, theirs.commit)?.ok_or_else(|| {
            let pair = format!("{} and {}", ours.name, theirs.name);
            if self.is_shallow() {
                let message = format!("this shallow clone lacks the common ancestor of {pair}; run git fetch --unshallow");
                return Error::refused("shallow_clone", message);
            }
            let message = format!(
                "{pair} have unrelated histories; check the names, or use git merge --allow-unrelated-histories"
            );
            Error::refused("unrelated_histories", message)
        })
    }

    pub fn is_on(&self, reference: &str) -> Result<bool> {
        Ok(self.head()?.as_deref().unwrap_or("HEAD") == reference)
    }

    /// The work tree that has `target` checked out. Refuses a branch that git is in the middle of.
    pub fn holder(self: &Arc<Self>, target: &Rev) -> Result<Option<Arc<Self>>> {
        if target.remote.is_some() {
            return Ok(None);
        }
        let reference = target.full_name();
        self.refuse_if_rebasing(reference)?;
        let holder = if self.top.is_some() && self.is_on(reference)? {
            Some(self.clone())
        } else {
            let other = self.checked_out()?.into_iter().find(|(_, branch)| branch == reference);
            if let Some((dir, _)) = other.as_ref().filter(|(dir, _)| !dir.is_dir()) {
                let message = format!(
                    "{} is checked out in {}, which is missing; run git worktree repair or prune",
                    target.name,
                    dir.display()
                );
                return Err(Error::refused("work_tree_missing", message));
            }
            other.map(|(dir, _)| self.work_tree_at(&dir)).transpose()?
        };
        holder.as_ref().map_or(Ok(()), |holder| holder.refuse_if_stopped(&target.name))?;
        Ok(holder)
    }

    /// The work trees that have a branch, each with that branch's full name.
    pub fn checked_out(&self) -> Result<Vec<(PathBuf, String)>> {
        let listed = self.git(&["worktree", "list", "--porcelain", "-z"]).run()?;
        let (mut dir, mut found) = (Text::default(), Vec::new());
        for field in fields(&listed) {
            match field.0.split_once_str(" ") {
                Some((b"worktree", path)) => dir = path.into(),
                Some((b"branch", name)) => {
                    found.push((dir.as_path().into(), name.to_str_lossy().into()));
                }
                _ => {}
            }
        }
        Ok(found)
    }

    /// Such a branch is checked out nowhere, yet git will come back to it.
    fn refuse_if_rebasing(&self, reference: &str) -> Result<()> {
        let linked = fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten();
        let name = short_name(reference);
        for git_dir in linked.map(|entry| entry.path()).chain([self.common_dir.clone()]) {
            let names =
                |file: &str, wanted: &str| state_file(&git_dir, file).lines().any(|line| line == wanted);
            let rebasing = ["rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs"];
            let advice = if rebasing.iter().any(|file| names(file, reference)) {
                "rebased; finish with git rebase --continue or --abort"
            } else if names("BISECT_START", name) {
                "bisected; finish with git bisect reset"
            } else {
                continue;
            };
            return Err(Error::refused("operation_in_progress", format!("{name} is being {advice} first")));
        }
        Ok(())
    }

    fn refuse_if_stopped(&self, branch: &str) -> Result<()> {
        let Some(command) = stopped_command(self)? else { return Ok(()) };
        let state = format!("git {command} is in progress on {branch} in {}", self.dir().display());
        if self.unmerged()?.is_empty() {
            let message = format!("{state}; finish it with git {command} --continue, or --abort");
            return Err(Error::refused("operation_in_progress", message));
        }
        let message = format!("{state}; finish it with tiebreak resolve, or run git {command} --abort");
        Err(refused_for("operation_in_progress", message, Operation::Resolve { paths: Vec::new() }))
    }

    /// A ref such as `REBASE_HEAD`, which is a file unless the refs are in a reftable.
    pub fn state_ref(&self, name: &str) -> Result<Option<Oid>> {
        if self.uses_reftable() {
            return self.find_commit(name);
        }
        Ok(Oid::parse(state_file(&self.git_dir, name)).ok())
    }
}

/// One of the small files in which git keeps an operation's state. Empty if there is none.
pub fn state_file(git_dir: &Path, name: &str) -> String {
    line(&fs::read(git_dir.join(name)).unwrap_or_default())
}
