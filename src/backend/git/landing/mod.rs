//! Moving a local branch, and the work tree that has it checked out, as one step.
//!
//! The order is: lock the index, lock and compare the refs, move the files, commit the refs, put
//! the new index in place. Committing the refs is the moment of landing. Recovery undoes what came
//! before it and finishes what comes after.

mod checkout;
mod receipt;
mod transaction;
mod workshop;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub use checkout::{Checkout, State};
pub use receipt::Receipt;
pub use transaction::{Transaction, Update};
pub use workshop::{Stage, Workshop};

use super::draft::Guard;
use super::hooks::{AfterHook, Hooks};
use super::oid::Oid;
use super::refs::Rev;
use super::repo::Repo;
use super::work_tree::left_as_found;
use crate::backend::{Attempt, Error, Landed, Observer, Result, Verdict};
use crate::model::Operation;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Landing {
    pub operation: Operation,
    /// The branch, at the tip that it must still have.
    pub target: Rev,
    pub new: Oid,
    /// These must not have moved either.
    pub sources: Vec<Rev>,
    pub checkout: Option<Checkout>,
    /// What it does, such as "merge topic into main".
    pub action: String,
    /// The same once it is done, as a sentence.
    pub summary: String,
    pub reflog: String,
    pub notes: Vec<String>,
    pub hooks: Vec<AfterHook>,
    pub draft: Option<Guard>,
    /// The landing that this one reverses.
    pub undoes: Option<Uuid>,
}

impl Landing {
    /// Moves `target` to `new`, and the files of `holder` with it.
    pub fn new(operation: &Operation, target: &Rev, new: Oid, holder: Option<&Repo>) -> Self {
        Self {
            operation: operation.clone(),
            target: target.clone(),
            new,
            sources: Vec::new(),
            checkout: holder
                .map(|holder| Checkout::new(holder, State::clean(target.commit), State::clean(new))),
            action: String::new(),
            summary: String::new(),
            reflog: String::new(),
            notes: Vec::new(),
            hooks: Vec::new(),
            draft: None,
            undoes: None,
        }
    }

    /// Where its commands run: the work tree with the branch, if one has it.
    fn home(&self, repo: &Arc<Repo>) -> Result<Arc<Repo>> {
        match self.checkout.as_ref().map(|checkout| checkout.dir.as_path()) {
            Some(dir) if dir.is_dir() => repo.work_tree_at(dir),
            _ => Ok(repo.clone()),
        }
    }

    pub fn moved(&self, rev: &Rev, now: Option<Oid>) -> Error {
        let what = now
            .map_or("is gone".into(), |now| format!("moved from {} to {}", rev.commit.short(), now.short()));
        Error::stale(&self.operation, format!("{} {what} since the preview; review the new one", rev.name))
    }

    /// Local refs only: what is on a remote is compared by the push.
    pub fn refuse_if_moved(&self, repo: &Repo, revs: &[Rev]) -> Result<()> {
        for rev in revs.iter().filter(|rev| rev.remote.is_none()) {
            let now = repo.now(rev)?;
            if now != Some(rev.commit) {
                return Err(self.moved(rev, now));
            }
        }
        Ok(())
    }

    pub fn send(&self, repo: &Arc<Repo>, attempt: &Attempt, observer: &Observer) -> Result<Landed> {
        let home = self.home(repo)?;
        observer.note(format!("moving {}", self.target.name));
        let workshop = Workshop::create(&home, attempt.intent.id)?;
        let Err(error) = self.land(repo, &home, &workshop, attempt) else {
            workshop.close();
            return Ok(self.landed(&home, true, observer));
        };
        if !workshop.reached(Stage::Started) {
            workshop.close();
            return Err(error);
        }
        match self.settle(&home, Some(workshop), attempt, observer) {
            Ok(Verdict::Landed(landed)) => Ok(landed),
            Ok(_) => Err(error),
            Err(second) => Err(Error::Unknown { message: format!("{error}; then: {second}") }),
        }
    }

    fn land(&self, repo: &Arc<Repo>, home: &Repo, workshop: &Workshop, attempt: &Attempt) -> Result<()> {
        if self.checkout.is_some() {
            workshop.lock_index()?;
        }
        let holder = repo.holder(&self.target)?;
        if holder.as_deref().map(Repo::dir) != self.checkout.as_ref().map(|checkout| checkout.dir.as_path()) {
            let message = format!("{} was checked out elsewhere just now; review it again", self.target.name);
            return Err(Error::stale(&self.operation, message));
        }
        if self.target.full_name() == "HEAD" && home.head()?.is_some() {
            return Err(Error::stale(&self.operation, "HEAD is on a branch now; review it again"));
        }
        if let Some(draft) = &self.draft {
            // A commit changes the draft too, and the moved tip is the better explanation.
            self.refuse_if_moved(home, std::slice::from_ref(&self.target))?;
            draft.secure(&self.operation, workshop)?;
        }
        // The transaction compares refs. A source such as `topic~2` is no ref.
        let (refs, expressions): (Vec<_>, Vec<_>) =
            self.sources.iter().cloned().partition(|rev| rev.reference.is_some());
        self.refuse_if_moved(repo, &expressions)?;
        let transaction =
            Transaction::prepare(workshop, &self.reflog, &self.updates(&refs)).or_else(|error| {
                self.refuse_if_moved(home, std::slice::from_ref(&self.target))?;
                self.refuse_if_moved(home, &refs)?;
                Err(error)
            })?;
        let moving = self.checkout.as_ref().map(|checkout| checkout.begin(workshop)).transpose()?;
        workshop.reach(Stage::Started)?;
        moving.map_or(Ok(()), |moving| moving.finish(workshop, &attempt.keep_dir))?;
        workshop.reach(Stage::Ready)?;
        transaction.commit()?;
        Receipt::write(home, attempt.intent.id, self)?;
        if self.checkout.is_some() { workshop.install_index() } else { Ok(()) }
    }

    fn updates(&self, sources: &[Rev]) -> Vec<Update> {
        let (name, old) = (self.target.full_name(), self.target.commit);
        let mut updates = vec![Update { name: name.into(), old: Some(old), new: Some(self.new) }];
        for source in sources {
            if updates.iter().all(|update| update.name != source.full_name()) {
                updates.push(Update { name: source.full_name().into(), old: Some(source.object), new: None });
            }
        }
        if self.checkout.is_some() && old != self.new {
            updates.push(Update { name: "ORIG_HEAD".into(), old: None, new: Some(old) });
        }
        updates
    }

    pub fn look_up(&self, repo: &Arc<Repo>, attempt: &Attempt, observer: &Observer) -> Result<Verdict> {
        let home = self.home(repo)?;
        self.settle(&home, Workshop::reopen(&home, attempt.intent.id)?, attempt, observer)
    }

    fn settle(
        &self,
        home: &Repo,
        workshop: Option<Workshop>,
        attempt: &Attempt,
        observer: &Observer,
    ) -> Result<Verdict> {
        let (id, old, name) = (attempt.intent.id, self.target.commit, &self.target.name);
        workshop.as_ref().map_or(Ok(()), Transaction::clear_locks)?;
        let tip = home.now(&self.target)?;
        let landed = Receipt::exists(home, id) || self.is_in(home, tip)?;
        let mut edited = Default::default();
        let unfinished = workshop.is_some();
        if let Some(workshop) = workshop {
            let ours = landed && workshop.reached(Stage::Ready);
            match self.checkout.as_ref().filter(|checkout| checkout.dir.as_path().is_dir()) {
                Some(checkout) if ours => {
                    // Whoever removed our lock may have gone on to another commit or branch.
                    let still_here = tip == Some(self.new) && home.is_on(self.target.full_name())?;
                    if workshop.holds_index() || still_here {
                        checkout.complete(&workshop)?;
                    }
                }
                Some(checkout) if workshop.reached(Stage::Started) => {
                    edited = checkout.roll_back(&workshop)?
                }
                _ => {}
            }
            if ours {
                Receipt::write(home, id, self)?;
            }
            workshop.close();
        }
        if landed {
            return Ok(Verdict::Landed(self.landed(home, unfinished, observer)));
        }
        let edited = left_as_found(&edited);
        Ok(match tip {
            Some(tip) if tip == old => {
                Verdict::Abandoned(format!("{name} is still at {}{edited}", old.short()))
            }
            Some(tip) => Verdict::Overtaken(format!("{name} moved to {} instead{edited}", tip.short())),
            None => Verdict::Overtaken(format!("{name} is gone{edited}")),
        })
    }

    /// Whether a branch at `tip` has had this landing.
    pub fn is_in(&self, repo: &Repo, tip: Option<Oid>) -> Result<bool> {
        let old = self.target.commit;
        let Some(tip) = tip.filter(|tip| *tip != old && self.new != old) else { return Ok(false) };
        // After a rewind the new tip is in the old history too, so only its exact value is proof.
        Ok(tip == self.new || repo.is_ancestor(self.new, tip)? && !repo.is_ancestor(self.new, old)?)
    }

    /// The answer, after running the hooks if they have not had their turn.
    pub fn landed(&self, home: &Repo, run_hooks: bool, observer: &Observer) -> Landed {
        let mut notes = self.notes.clone();
        if run_hooks && !self.hooks.is_empty() {
            let told = Hooks::new(home, observer).and_then(|mut hooks| {
                self.hooks.iter().try_for_each(|hook| hooks.tell(hook))?;
                Ok(hooks.notes)
            });
            notes.extend(told.unwrap_or_else(|error| vec![format!("The hooks did not run: {error}")]));
        }
        let mut landed = Landed {
            version: Some(self.new.into()),
            summary: self.summary.clone(),
            notes,
            ..Landed::default()
        };
        self.draft.iter().for_each(|draft| draft.report(&self.target.name, &mut landed));
        landed
    }
}
