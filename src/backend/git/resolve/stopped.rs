//! The operation that git stopped in: what its sides really are, and continuing it.

use std::io::IsTerminal;

use crate::backend::git::attributes::AttributeTree;
use crate::backend::git::command::{both, cause, refused_saying};
use crate::backend::git::conflicts::{Hint, Unmerged};
use crate::backend::git::history::Origin;
use crate::backend::git::index::Index;
use crate::backend::git::oid::Oid;
use crate::backend::git::refs::{short_name, state_file};
use crate::backend::git::repo::Repo;
use crate::backend::git::three_way::Report;
use crate::backend::{Error, Landed, Next, Observer, Result};
use crate::model::{Operation, Sides};

const MAX_STASHES: &str = "--max-count=100";

pub struct Stopped {
    /// The git command that has a `--continue`.
    pub command: Option<&'static str>,
    pub sides: Sides,
    pub head: Option<Oid>,
    /// A tree or a commit.
    pub their_tree: Option<Oid>,
    pub origins: [Origin; 2],
    /// The stash that git was applying.
    pub stash: Option<String>,
    incoming: Incoming,
}

/// What git was merging into HEAD.
#[derive(Clone, Copy)]
enum Incoming {
    Unknown,
    Branch(Oid),
    /// The change from one commit to another.
    Change {
        from: Option<Oid>,
        to: Option<Oid>,
    },
}

/// The directory with the state of a rebase.
fn rebase_dir(repo: &Repo) -> Option<&'static str> {
    ["rebase-merge", "rebase-apply"].into_iter().find(|dir| repo.git_dir.join(dir).join("head-name").exists())
}

pub fn command(repo: &Repo) -> Result<Option<&'static str>> {
    // A rebase that paused to let the user edit may have another operation inside it.
    let paused = repo.git_dir.join("rebase-merge/amend").exists()
        || state_file(&repo.git_dir, "rebase-merge/done").ends_with("break");
    let rebase = rebase_dir(repo).map(|_| "rebase");
    Ok(if repo.git_dir.join("rebase-apply/applying").exists() {
        Some("am")
    } else if rebase.is_some() && !paused {
        rebase
    } else if repo.git_dir.join("MERGE_HEAD").exists() {
        Some("merge")
    } else if repo.state_ref("CHERRY_PICK_HEAD")?.is_some() {
        Some("cherry-pick")
    } else if repo.state_ref("REVERT_HEAD")?.is_some() {
        Some("revert")
    } else {
        rebase
    })
}

impl Stopped {
    pub fn find(repo: &Repo) -> Result<Self> {
        // The name is only shown, so the file will do where there is one.
        let branch = match repo.uses_reftable() {
            true => repo.head()?,
            false => state_file(&repo.git_dir, "HEAD").strip_prefix("ref: ").map(String::from),
        };
        let head = repo.find_commit("HEAD")?;
        let ours =
            branch.as_deref().map(short_name).map(String::from).or(head.map(Oid::short)).unwrap_or_default();
        let mut stopped = Self {
            command: command(repo)?,
            sides: Sides { base: "base".into(), ours, theirs: "incoming".into() },
            head,
            their_tree: None,
            origins: [head.map_or(Origin::None, |tip| Origin::Among { tip, not: None }), Origin::None],
            stash: None,
            incoming: Incoming::Unknown,
        };
        let state = |name: &str| state_file(&repo.git_dir, name);
        let merging = state("MERGE_HEAD").lines().last().and_then(|id| Oid::parse(id).ok());
        match (stopped.command, merging) {
            (_, Some(theirs)) => stopped.merging(repo, theirs, &state("MERGE_MSG"))?,
            (Some("cherry-pick"), _) => stopped.picking(repo, repo.state_ref("CHERRY_PICK_HEAD")?)?,
            (Some("rebase"), _) => stopped.picking(repo, repo.state_ref("REBASE_HEAD")?)?,
            (Some("revert"), _) => {
                stopped.picking(repo, repo.state_ref("REVERT_HEAD")?)?;
                if let Incoming::Change { from, to } = stopped.incoming {
                    (stopped.incoming, stopped.their_tree) = (Incoming::Change { from: to, to: from }, from);
                    stopped.sides.theirs.insert_str(0, "revert of ");
                }
            }
            (Some(_), _) => {
                let subject = state("rebase-apply/final-commit");
                stopped.sides.theirs = format!("patch \"{}\"", subject.lines().next().unwrap_or_default());
                // Git keeps the patched files here, and only those.
                let patched = repo.git_dir.join("rebase-apply/patch-merge-index");
                stopped.their_tree = patched
                    .exists()
                    .then(|| Index::copy_of(repo, &patched)?.write_tree())
                    .and_then(Result::ok);
            }
            (None, _) => {
                let squashed = state("SQUASH_MSG");
                if let Some(theirs) =
                    squashed.lines().find_map(|line| Oid::parse(line.strip_prefix("commit ")?).ok())
                {
                    stopped.merging(repo, theirs, "")?;
                }
            }
        }
        if let (Some("rebase"), Some(dir)) = (stopped.command, rebase_dir(repo)) {
            let branch = state(&format!("{dir}/head-name"));
            if let Ok(onto) = Oid::parse(state(&format!("{dir}/onto"))) {
                stopped.sides.ours = name_of(repo, onto, &branch)?;
            }
            if branch.starts_with("refs/") && merging.is_none() {
                stopped.sides.theirs = short_name(&branch).into();
            }
        }
        Ok(stopped)
    }

    fn merging(&mut self, repo: &Repo, theirs: Oid, message: &str) -> Result<()> {
        let subject = message.lines().next().unwrap_or_default();
        let starts = ["Merge branch '", "Merge remote-tracking branch '", "Merge tag '"];
        let quoted = starts.iter().find_map(|start| subject.strip_prefix(start)?.split_once('\''));
        self.sides.theirs = match quoted {
            Some((name, rest)) if rest.is_empty() || rest.starts_with(" into ") => name.into(),
            _ => name_of(repo, theirs, &format!("refs/heads/{}", self.sides.ours))?,
        };
        (self.incoming, self.their_tree) = (Incoming::Branch(theirs), Some(theirs));
        if let Some(ours) = self.head {
            self.origins =
                [(ours, theirs), (theirs, ours)].map(|(tip, not)| Origin::Among { tip, not: Some(not) });
        }
        Ok(())
    }

    fn picking(&mut self, repo: &Repo, id: Option<Oid>) -> Result<()> {
        if let Some(commit) = id.map(|id| repo.commit(id)).transpose()?.flatten() {
            self.sides.theirs = format!("{} ({})", commit.id.short(), commit.version().subject());
            self.incoming = Incoming::Change { from: commit.parents.first().copied(), to: id };
            (self.their_tree, self.origins[1]) = (id, Origin::Commit(commit.id));
        }
        Ok(())
    }

    /// Git keeps no note of a stash that it was applying, so look for the one with these stages.
    pub fn identify(&mut self, repo: &Repo, unmerged: &Unmerged) -> Result<()> {
        if !matches!(self.incoming, Incoming::Unknown) || self.command == Some("am") || unmerged.is_empty() {
            return Ok(());
        }
        let stashes = repo.git(&["rev-list", "--walk-reflogs", MAX_STASHES, "refs/stash", "--"]).answer()?;
        let mut best = (0, None);
        for (number, id) in stashes.unwrap_or_default().lines().enumerate() {
            let id = Oid::parse(id)?;
            let mut matching = 0;
            for (path, stages) in unmerged {
                let has_base = stages.theirs.is_some()
                    || repo.find_object(&format!("{id}^"))?.is_some_and(|parent| {
                        repo.entry(parent.id, path).is_ok_and(|entry| entry == stages.base)
                    });
                matching += usize::from(has_base && repo.entry(id, path)? == stages.theirs);
            }
            if matching > best.0 {
                best = (matching, Some((number, id)));
            }
        }
        if let Some((number, id)) = best.1 {
            self.picking(repo, Some(id))?;
            self.sides.theirs = format!("stash@{{{number}}}");
            self.stash = Some(self.sides.theirs.clone());
        }
        Ok(())
    }

    /// How far a rebase or a series of patches has come.
    pub fn progress(&self, repo: &Repo) -> Option<String> {
        let command = self.command.filter(|command| ["rebase", "am"].contains(command))?;
        let number = |file| state_file(&repo.git_dir, file).parse::<usize>().ok();
        let (at, all) = number("rebase-apply/next").zip(number("rebase-apply/last")).unwrap_or_else(|| {
            // Git's own count takes in steps such as `exec` and `label`.
            let picks = ["pick", "reword", "edit", "squash", "fixup", "merge", "p", "r", "e", "s", "f", "m"];
            let is_commit =
                |step: &&str| step.split_whitespace().next().is_some_and(|it| picks.contains(&it));
            let count = |file| state_file(&repo.git_dir, file).lines().filter(is_commit).count();
            let done = count("rebase-merge/done");
            (done, done + count("rebase-merge/git-rebase-todo"))
        });
        Some(format!("Settle commit {at} of {all} of the git {command}"))
    }

    /// The index does not say which paths belong together, so git merges once more, in memory.
    /// If it cannot, each path is decided by itself.
    pub fn hints(&self, repo: &Repo) -> Vec<Hint> {
        let again = |head| -> Result<_> {
            let attributes = AttributeTree::new(repo, head)?;
            let tree =
                |commit: Option<Oid>| commit.map_or_else(|| repo.empty_tree(), |commit| repo.tree_of(commit));
            match self.incoming {
                Incoming::Unknown => Ok(Vec::new()),
                Incoming::Branch(theirs) => Ok(Report::of_commits(repo, &attributes, [head, theirs])?.hints),
                Incoming::Change { from, to } => {
                    Ok(Report::of_trees(repo, &attributes, [tree(from)?, tree(Some(head))?, tree(to)?])?
                        .hints)
                }
            }
        };
        self.head.and_then(|head| again(head).ok()).unwrap_or_default()
    }
}

/// A ref at `commit` other than `branch`, by preference that branch's upstream.
fn name_of(repo: &Repo, commit: Oid, branch: &str) -> Result<String> {
    let list = [
        "for-each-ref",
        "--format=%(refname)",
        "--points-at",
        &commit.to_string(),
        "refs/heads",
        "refs/remotes",
        "refs/tags",
    ];
    let upstream = format!("{}@{{upstream}}", short_name(branch));
    let (upstream, refs) = both(|| repo.full_ref(&upstream), || repo.git(&list).line());
    let (upstream, refs) = (upstream?, refs?);
    let names = refs.lines().filter(|name| *name != branch && !name.ends_with("/HEAD"));
    let name = names.min_by_key(|name| Some(*name) != upstream.as_deref());
    Ok(name.map_or(commit.short(), |name| short_name(name).into()))
}

/// Whether the rest of an interactive rebase will ask for a message.
fn wants_editor(repo: &Repo) -> bool {
    let (done, todo) = (
        state_file(&repo.git_dir, "rebase-merge/done"),
        state_file(&repo.git_dir, "rebase-merge/git-rebase-todo"),
    );
    done.lines().last().into_iter().chain(todo.lines()).any(|step| {
        let mut words = step.split_whitespace();
        matches!(
            (words.next(), words.next()),
            (Some("reword" | "r" | "squash" | "s"), _) | (Some("fixup" | "f" | "merge" | "m"), Some("-c"))
        )
    })
}

pub fn resume(repo: &Repo, observer: &Observer) -> Result<Landed> {
    let Some(command) = command(repo)? else {
        return Err(Error::refused(
            "nothing_to_continue",
            "git is in the middle of nothing here; see git status",
        ));
    };
    let name = format!("git {command} --continue");
    observer.note(format!("running {name}"));
    let call = repo.git(&[command, "--continue"]);
    let (passed, said) = if wants_editor(repo) && std::io::stdin().is_terminal() {
        let _terminal = observer.borrow_terminal();
        (call.prompting().interactive()?, String::new())
    } else {
        let _terminal = repo.signs()?.then(|| observer.borrow_terminal());
        call.env("GIT_EDITOR", "true").transcript()?
    };
    // Progress is drawn with carriage returns; what counts is what stays on each line.
    let shown = |line: &str| line.rsplit('\r').next().unwrap_or(line).trim_start_matches("\x1b[K").to_owned();
    let notes: Vec<_> = said.lines().map(shown).filter(|line| !line.starts_with("hint:")).collect();
    let version = repo.find("HEAD")?.map(String::from);
    if !repo.unmerged()?.is_empty() {
        let next = Some(Next::Review(Operation::Resolve { paths: Vec::new() }));
        return Ok(Landed {
            version,
            summary: format!("{name} stopped on more conflicts"),
            next,
            ..Landed::default()
        });
    }
    if !passed {
        let said = notes.join("\n");
        return Err(refused_saying(
            "git_failed",
            format!("{name} stopped: {}; see git status", cause(&said)),
            said,
        ));
    }
    let summary = match self::command(repo)? {
        None => format!("Finished the {command}"),
        Some(command) => format!("The {command} has paused; see git status"),
    };
    Ok(Landed { version, summary, notes, ..Landed::default() })
}
