//! Uncommitted work as the draft, undo, and reading history.

mod history;
mod killed;
mod publish;
mod random;
mod reconcile;
mod revert;
mod undo;

use super::Story;
use crate::support::Sandbox;

const RECONCILE: &[&str] = &["reconcile"];
const PUBLISH: &[&str] = &["publish"];
const UNDO: &[&str] = &["undo"];

/// `main`, checked out, is one commit behind its upstream `up`, and has uncommitted work.
#[track_caller]
fn behind(base: &str, upstream: &str, draft: &str) -> Sandbox {
    let repo = Sandbox::empty();
    repo.sh(&format!(
        "git init -q --template=\n{base}\ngit add -A; git commit -qm Start; git switch -qc up\n{upstream}
        git add -A; git commit -q --allow-empty -m Upstream; git switch -q main; git branch -q -u up\n{draft}"
    ));
    repo
}

/// The branch, the index with its flags, and every file with its mode.
fn state(repo: &Sandbox) -> String {
    repo.sh("git log --format='%T %s'; git status --porcelain --no-renames -uall; git ls-files -s
        find . -name .git -prune -o -type f -perm -100 -print -o -type l -print | sort
        find . -name .git -prune -o -type f -exec cksum {} + | sort")
}

fn recovery_refs(repo: &Sandbox) -> String {
    repo.git(&["for-each-ref", "--format=%(refname)", "refs/tiebreak"])
}

/// Three commits on `main`; the second is the bad one.
fn released() -> Sandbox {
    let repo = Sandbox::empty();
    repo.sh("git init -q --template=; seq 9 > limits; echo old > dropped; git add -A; git commit -qm Good
        sed -i.bak s/1/bad/ limits; rm dropped *.bak; echo new > added; git add -A; git commit -qm Bad
        echo later >> limits; git commit -qam Later");
    repo
}
