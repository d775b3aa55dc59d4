//! Reading history and branches.

use super::attributes::AttributeTree;
use super::command::{both, fields, unexpected};
use super::diff::Difference;
use super::history::{Commit, commits};
use super::oid::Oid;
use super::refs::short_name;
use super::repo::Repo;
use super::three_way::Merged;
use crate::backend::{Error, Result};
use crate::model::{Branch, Change, Page, Paging, Sides, Standing, Text, Version, VersionContent};

/// Git reads counts as 32-bit numbers.
const MAX_PAGE: usize = 1 << 30;

/// Which commits a list of history has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Walk {
    All,
    /// Only the states that the branch itself was in, which are the ones to go back to.
    FirstParents,
}

impl Repo {
    /// The commit that `name` means, or HEAD. A branch wins over a tag of the same name.
    pub fn version(&self, name: Option<&str>) -> Result<Oid> {
        let Some(name) = name else {
            let message = "this branch has no commits yet; make the first one with git";
            return self.find_commit("HEAD")?.ok_or_else(|| Error::refused("unborn_branch", message));
        };
        let branch = self.find(&format!("refs/heads/{name}^{{commit}}"))?;
        branch.map_or_else(|| Ok(self.rev(name)?.commit), Ok)
    }

    pub fn described(&self, id: Oid) -> Result<Commit> {
        self.commit(id)?.ok_or_else(|| unexpected("a commit"))
    }

    /// The tree that `commit` changed: its first parent's, or the empty one.
    pub fn tree_before(&self, commit: &Commit) -> Result<Oid> {
        match commit.parents.first() {
            Some(parent) => self.tree_of(*parent),
            None => self.empty_tree(),
        }
    }

    pub fn changes(&self, before: Oid, after: Oid) -> Result<Vec<Change>> {
        Ok(self.diff_with_renames(before, after)?.iter().map(Difference::change).collect())
    }

    /// How many commits each of the two has that the other lacks.
    pub fn divergence(&self, left: Oid, right: Oid) -> Result<(usize, usize)> {
        let counts = self.git(&["rev-list", "--left-right", "--count", &format!("{left}...{right}"), "--"]);
        let counts = counts.line()?;
        let parsed =
            counts.split_once('\t').and_then(|(left, right)| left.parse().ok().zip(right.parse().ok()));
        parsed.ok_or_else(|| unexpected("a count of commits"))
    }
}

fn bad_cursor() -> Error {
    Error::refused("invalid_request", "that cursor is from another list; start from the first page")
}

/// Cuts `items`, which may hold one too many, to a page.
fn page<T>(mut items: Vec<T>, limit: usize, next: String) -> Page<T> {
    let next = (items.len() > limit).then_some(next);
    items.truncate(limit);
    Page { items, next }
}

/// The cursor holds the tip, so that new commits do not shift the pages.
pub fn log(repo: &Repo, branch: Option<&str>, walk: Walk, paging: &Paging) -> Result<Page<Version>> {
    let (tip, skip) = match &paging.cursor {
        None => match repo.version(branch) {
            Err(error) if error.code() == "unborn_branch" => {
                return Ok(Page { items: Vec::new(), next: None });
            }
            tip => (tip?, 0),
        },
        Some(cursor) => {
            let (tip, skip) = cursor.split_once('+').ok_or_else(bad_cursor)?;
            Oid::parse(tip).ok().zip(skip.parse::<usize>().ok()).ok_or_else(bad_cursor)?
        }
    };
    let limit = paging.limit.min(MAX_PAGE);
    let call = repo.log(&[&format!("--skip={skip}"), &format!("--max-count={}", limit + 1)]);
    let call = call.args((walk == Walk::FirstParents).then_some("--first-parent")).ids([tip]).arg("--");
    let versions = commits(call)?.iter().map(Commit::version).collect();
    Ok(page(versions, limit, format!("{tip}+{}", skip.saturating_add(limit))))
}

pub fn show(repo: &Repo, version: Option<&str>) -> Result<VersionContent> {
    let commit = repo.described(repo.version(version)?)?;
    let changes = repo.changes(repo.tree_before(&commit)?, commit.tree)?;
    Ok(VersionContent { version: commit.version(), config: None, changes })
}

pub fn diff(repo: &Repo, from: &str, to: Option<&str>) -> Result<Vec<Change>> {
    repo.changes(repo.version(Some(from))?, repo.version(to)?)
}

/// Local branches, the most recently committed to first.
pub fn branches(repo: &Repo, paging: &Paging) -> Result<Page<Branch>> {
    let skip = paging.cursor.as_deref().map_or(Ok(0), str::parse::<usize>).map_err(|_| bad_cursor())?;
    let limit = paging.limit.min(MAX_PAGE);
    let format = "--format=%(refname)%00%(objectname)%00%(committerdate:unix)%00%(subject)%00%(HEAD)%00";
    let listed = repo.git(&["for-each-ref", "--sort=-committerdate", format, "refs/heads/"]).run()?;
    let fields: Vec<_> = fields(&listed).collect();
    let branch = |[name, tip, time, subject, head]: &[Text; 5]| Branch {
        // Git ends each record with a newline, which the next one's first field gets.
        name: short_name(name.to_string().trim_start_matches('\n')).into(),
        tip: Some(tip.to_string()),
        time: time.to_string().parse().unwrap_or(0),
        description: subject.to_string(),
        default: head.as_bytes() == b"*",
        published: true,
        ..Branch::default()
    };
    let branches = fields.as_chunks().0.iter().skip(skip).take(limit + 1).map(branch).collect();
    Ok(page(branches, limit, skip.saturating_add(limit).to_string()))
}

pub fn standing(repo: &Repo, branch: &str, against: Option<&str>) -> Result<Standing> {
    let (source, target) = both(|| repo.version(Some(branch)), || repo.version(against));
    let (source, target) = (source?, target?);
    let (ahead, behind) = repo.divergence(source, target)?;
    let mut conflicts = 0;
    if ahead > 0 && behind > 0 {
        let attributes = AttributeTree::new(repo, target)?;
        conflicts = match Merged::of_commits(repo, &attributes, [target, source], &Sides::default()) {
            // Asked last, as it walks the history once more.
            Err(_) if repo.find_merge_base(target, source)?.is_none() => 0,
            merged => merged?.conflicts.files(None).map(|file| file.document.conflicts.len()).sum(),
        };
    }
    Ok(Standing { ahead: ahead as u64, behind: behind as u64, conflicts })
}
