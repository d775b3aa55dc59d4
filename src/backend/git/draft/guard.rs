//! What a landing owes the draft: checking that it is still the reviewed one, and keeping a copy.

use serde::{Deserialize, Serialize};

use super::Uncommitted;
use crate::backend::git::landing::{Checkout, Landing, State, Transaction, Update, Workshop};
use crate::backend::git::oid::Oid;
use crate::backend::git::plan::{Tips, bound_to};
use crate::backend::git::repo::Repo;
use crate::backend::{Error, Landed, Next, Result};
use crate::model::{Bound, Operation};

const RECOVERY_REFS: &str = "refs/tiebreak/drafts";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Guard {
    /// The hash that the draft must still have.
    pub expected: String,
    /// A recovery ref, and the stash-shaped commit that it gets.
    pub copy: Option<(String, Oid)>,
    /// The hash of the draft that the landing leaves, if it leaves one.
    pub result: Option<String>,
    /// The result is meant to be published, with this message.
    pub message: Option<String>,
}

impl Guard {
    pub fn new(work: &Uncommitted) -> Self {
        Self { expected: work.hash(), copy: None, result: None, message: None }
    }

    pub fn keeping(repo: &Repo, work: &Uncommitted, operation: &Operation) -> Result<Self> {
        let copy = (!work.is_empty()).then(|| work.copy(repo, operation)).transpose()?;
        Ok(Self { copy, ..Self::new(work) })
    }

    /// Runs while the index is locked, before any file is written.
    pub fn secure(&self, operation: &Operation, workshop: &Workshop) -> Result<()> {
        if State::read(workshop.repo)?.hash() != self.expected {
            let code = match operation {
                Operation::Revert { .. } => "draft_hash_changed",
                _ => operation.stale_code(),
            };
            let message = "your uncommitted work has changed since the preview; review the new one".into();
            return Err(Error::Stale { code: code.into(), message, instead: None });
        }
        let Some((name, commit)) = &self.copy else { return Ok(()) };
        let update = Update { name: name.clone(), old: None, new: Some(*commit) };
        Transaction::prepare(workshop, "tiebreak: keep the draft", &[update])?.commit()
    }

    pub fn report(&self, branch: &str, landed: &mut Landed) {
        if let Some(hash) = &self.result {
            landed.fields.insert("draft_hash".into(), hash.as_str().into());
            landed.fields.insert("base_version_id".into(), landed.version.clone().into());
            let publish = Operation::Publish { branch: Some(branch.into()) };
            landed.next = self.message.is_some().then_some(Next::Review(publish));
        }
        if let Some((name, _)) = &self.copy {
            landed.fields.insert("recovery_ref".into(), name.as_str().into());
            landed.notes.push(format!("Your uncommitted work as it was is kept in {name}."));
        }
    }
}

impl Uncommitted {
    pub fn tips(&self) -> Tips {
        vec![("tip", self.branch.clone())]
    }

    pub fn bound(&self, tips: &Tips) -> Bound {
        bound_to(tips).into_iter().chain([("draft_hash".into(), self.hash())]).collect()
    }

    pub fn bound_now(&self, tips: &Tips) -> Result<Bound> {
        Ok(self.home.tips_now(tips)?.into_iter().chain([("draft_hash".into(), self.hash_now()?)]).collect())
    }

    /// For the Submit screen.
    pub fn keeping(&self) -> Option<String> {
        (!self.is_empty()).then(|| format!("Keep a copy of your uncommitted work under {RECOVERY_REFS}"))
    }

    /// Moves the branch to `new`, which may be where it is, and the index and the files to `to`.
    pub fn landing(&self, repo: &Repo, operation: &Operation, new: Oid, to: State) -> Result<Landing> {
        // Files that git is not told of are no part of a draft.
        let untracked = to.untracked.iter().filter(|path| matches!(repo.entry(to.index, path), Ok(None)));
        let files = repo.edit_tree(to.files, &untracked.map(|path| (path.clone(), None)).collect())?;
        let after = State { files, ..State::clean(to.index) };
        let result = (after != State::clean(repo.tree_of(new)?)).then(|| after.hash());
        Ok(Landing {
            checkout: Some(Checkout::new(&self.home, self.state.clone(), to)),
            draft: Some(Guard { result, ..Guard::keeping(repo, self, operation)? }),
            ..Landing::new(operation, &self.branch, new, None)
        })
    }

    /// Shaped as a stash, so that `git stash show` and `git stash apply --index` take it.
    fn copy(&self, repo: &Repo, operation: &Operation) -> Result<(String, Oid)> {
        let (name, tip) = (&self.branch.name, self.branch.commit);
        let index = repo.stand_in_commit(self.state.index, &[tip], &format!("index on {name}"))?;
        let message = format!("On {name}: before tiebreak {}", operation.name());
        let commit = repo.stand_in_commit(self.state.files, &[tip, index], &message)?;
        let now = jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::system());
        Ok((format!("{RECOVERY_REFS}/{}-{}", now.strftime("%F-%H%M"), commit.short()), commit))
    }
}
