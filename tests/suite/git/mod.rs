//! The git backend, through the real binary and real git.

mod bytes;
mod drafts;
mod hooks;
mod killed;
mod kinds;
mod landing;
mod merge;
mod plan;
mod rebase;
mod remote;
mod resolve;

use std::fs;

use serde_json::{Value, json};

use crate::support::{Run, Sandbox, take_all};

const MERGE: &[&str] = &["merge", "topic"];
const RESOLVE: &[&str] = &["resolve"];

/// The two roads to the same merge commit.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Road {
    Merge,
    /// `git merge`, then `tiebreak resolve`, then `git commit`.
    Resolve,
}

const ROADS: [Road; 2] = [Road::Merge, Road::Resolve];

impl Road {
    /// Sets out, and returns the arguments to review with.
    #[track_caller]
    fn start(self, repo: &Sandbox) -> &'static [&'static str] {
        if self == Self::Merge {
            return MERGE;
        }
        repo.try_git(&["merge", "topic"]).exits(1);
        RESOLVE
    }

    /// Lands the decisions that `decide` makes of the preview, which it returns.
    #[track_caller]
    fn land(self, repo: &Sandbox, decide: impl FnOnce(&Value) -> Value) -> Value {
        let args = self.start(repo);
        let preview = repo.preview(args);
        repo.submit(args, &decide(&preview)).exits(0);
        if self == Self::Resolve {
            repo.git(&["commit", "-qm", "Merge"]);
        }
        assert_eq!(repo.status(), "", "{self:?}");
        preview
    }

    #[track_caller]
    fn take(self, repo: &Sandbox, take: &str) -> Value {
        self.land(repo, |preview| take_all(preview, take))
    }
}

/// Runs on the repository of a test, and stops at the first command that fails.
trait Story {
    /// `main`, checked out, and `topic`, each made from the base by a shell script.
    fn of(base: &str, ours: &str, theirs: &str) -> Self;
    /// The two sides changed different files.
    fn apart() -> Self;
    fn sh(&self, script: &str) -> String;
    fn status(&self) -> String;
    fn yes(&self, args: &[&str]) -> Run;
    /// An independent copy of the repository.
    fn fork(&self) -> Self;
    /// Every ref, index entry and file.
    fn snapshot(&self) -> String;
    fn has_reftable(&self) -> bool;
}

impl Story for Sandbox {
    #[track_caller]
    fn of(base: &str, ours: &str, theirs: &str) -> Self {
        let repo = Self::empty();
        let commit = |script: &str, message: &str| {
            format!("{script}\ngit add -A\ngit commit -q --allow-empty -m '{message}'\n")
        };
        let (base, ours, theirs) =
            (commit(base, "Start"), commit(ours, "Change on main"), commit(theirs, "Change on topic"));
        repo.sh(&format!(
            "git init -q --template=\n{base}git switch -qc topic\n{theirs}git switch -q main\n{ours}"
        ));
        repo
    }

    fn apart() -> Self {
        Self::of(
            "echo 1 > ours; echo 1 > theirs; echo 1 > other",
            "echo 2 > ours",
            "echo 2 > theirs; echo new > added",
        )
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        self.run("sh", &["-ec", script], b"").exits(0).stdout.trim_end().into()
    }

    fn status(&self) -> String {
        self.git(&["status", "--porcelain", "--ignore-submodules=all"])
    }

    fn yes(&self, args: &[&str]) -> Run {
        self.tiebreak(&[args, &["--yes", "--json"]].concat())
    }

    fn fork(&self) -> Self {
        let fork = Self::empty();
        fork.run("cp", &["-a", &format!("{}/.", self.dir.display()), "."], b"").exits(0);
        fork
    }

    fn snapshot(&self) -> String {
        self.sh(
            "git for-each-ref; git ls-files -s; find . -name .git -prune -o -type f -exec cksum {} + | sort",
        )
    }

    fn has_reftable(&self) -> bool {
        self.try_git(&["init", "-h"]).stdout.contains("ref-format")
    }
}

fn conflicts(preview: &Value) -> &[Value] {
    preview["conflicts"].as_array().unwrap()
}

/// One field of every conflict.
fn each<'a>(preview: &'a Value, field: &str) -> Vec<&'a str> {
    conflicts(preview).iter().map(|conflict| conflict[field].as_str().unwrap_or("-")).collect()
}

/// Answers the conflicts in order.
fn taking(preview: &Value, takes: &[&str]) -> Value {
    assert_eq!(conflicts(preview).len(), takes.len(), "{preview:#}");
    let decisions = conflicts(preview)
        .iter()
        .zip(takes)
        .map(|(conflict, take)| json!({"id": conflict["id"], "take": take}));
    json!({"preview_hash": preview["preview_hash"], "decisions": decisions.collect::<Value>()})
}

fn lock_files(repo: &Sandbox) -> String {
    repo.sh("find .git -name '*.lock' -o -name 'unfinished-*'")
}

fn exists(repo: &Sandbox, path: &str) -> bool {
    fs::symlink_metadata(repo.dir.join(path)).is_ok()
}
