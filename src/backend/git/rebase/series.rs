//! The commits that a rebase replays, chosen as `git rebase` chooses them.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use crate::backend::git::command::both;
use crate::backend::git::history::{Commit, commits};
use crate::backend::git::oid::Oid;
use crate::backend::git::plan::Tips;
use crate::backend::git::refs::Rev;
use crate::backend::git::repo::Repo;
use crate::backend::git::three_way::Merged;
use crate::backend::{Observer, Result};
use crate::model::{Operation, Sides};

/// What all replays of one rebase share.
pub struct Series {
    pub operation: Operation,
    pub sides: Sides,
    pub branch: Rev,
    pub upstream: Rev,
    pub onto: Option<Rev>,
    pub onto_tree: Oid,
    pub holder: Option<Arc<Repo>>,
    /// Oldest first, without merges.
    pub commits: Vec<Commit>,
    /// How many merges are left out.
    pub merges: usize,
    pub up_to_date: bool,
    /// Each commit's tree, so that a parent seldom has to be read.
    trees: HashMap<Oid, Oid>,
    /// By the commit, and the tree that it was replayed on.
    pub replayed: Mutex<HashMap<(Oid, Oid), Arc<Merged>>>,
}

impl Series {
    pub fn find(
        repo: &Arc<Repo>,
        upstream: &str,
        branch: Option<&str>,
        onto: Option<&str>,
        observer: &Observer,
    ) -> Result<Self> {
        let branch = repo.target(branch, observer)?;
        let (holder, upstream) = both(|| repo.holder(&branch), || repo.source(upstream, &branch, observer));
        let (upstream, holder) = (upstream?, holder?);
        let onto = onto.map(|onto| repo.source(onto, &branch, observer)).transpose()?;
        let new_base = onto.as_ref().unwrap_or(&upstream);
        // Git replays an unrelated history whole, which in a shallow clone is never what was meant.
        if repo.is_shallow() {
            repo.merge_base(&upstream, &branch)?;
        }

        observer.note(format!("listing the commits of {}", branch.name));
        let encoding = format!("--encoding={}", repo.commit_encoding()?.as_deref().unwrap_or("UTF-8"));
        let range = format!("{}...{}", upstream.commit, branch.commit);
        let options = [
            "--reverse",
            "--topo-order",
            "--right-only",
            "--cherry-mark",
            "--no-merges",
            &encoding,
            &range,
            "--",
        ];
        let own = format!("{}..{}", upstream.commit, branch.commit);
        let (merges, commits) =
            both(|| repo.git(&["rev-list", "--merges", &own, "--"]).line(), || commits(repo.log(&options)));
        let (merges, commits) = (merges?.lines().count(), commits?);

        let tips = commits.iter().map(|commit| commit.id);
        let in_place = [new_base.commit]
            .into_iter()
            .chain(tips)
            .zip(&commits)
            .all(|(tip, commit)| commit.parents == [tip]);
        let up_to_date = in_place && commits.last().map_or(new_base.commit, |last| last.id) == branch.commit;
        Ok(Self {
            operation: Operation::Rebase {
                upstream: upstream.name.clone(),
                branch: Some(branch.name.clone()),
                onto: onto.as_ref().map(|onto| onto.name.clone()),
            },
            sides: Sides {
                base: "parent commit".into(),
                ours: new_base.name.clone(),
                theirs: branch.name.clone(),
            },
            onto_tree: repo.tree_of(new_base.commit)?,
            trees: commits.iter().map(|commit| (commit.id, commit.tree)).collect(),
            replayed: Mutex::default(),
            branch,
            upstream,
            onto,
            holder,
            commits,
            merges,
            up_to_date,
        })
    }

    /// What the commits go on top of.
    pub fn onto(&self) -> &Rev {
        self.onto.as_ref().unwrap_or(&self.upstream)
    }

    pub fn tips(&self) -> Tips {
        let tips = [("target_tip", &self.upstream), ("source_tip", &self.branch)];
        let onto = self.onto.iter().map(|onto| ("onto_tip", onto));
        onto.chain(tips).map(|(key, rev)| (key, rev.clone())).collect()
    }

    pub fn parent_tree(&self, repo: &Repo, commit: &Commit) -> Result<Oid> {
        match commit.parents.first() {
            None => repo.empty_tree(),
            Some(parent) => self.trees.get(parent).map_or_else(|| repo.tree_of(*parent), |tree| Ok(*tree)),
        }
    }
}
