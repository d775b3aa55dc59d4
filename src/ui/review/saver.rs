//! Saves a review as it is made, off the loop, and once more when it closes.

use std::sync::{Arc, Mutex, PoisonError};

use super::ReviewScreen;
use crate::review::{JournalError, Review, Slot, Snapshot};
use crate::ui::effects::{Effects, Job};

/// The slot, and the edition that it holds, so that a slow save never overwrites a later one.
type Store = Arc<Mutex<(Slot, u64)>>;

pub struct Saver {
    /// Or why the journal cannot be used.
    store: Result<Store, String>,
    edition: u64,
    sent: u64,
    saving: Option<Job>,
    /// Why the last save failed.
    pub failure: Option<String>,
}

fn write(
    store: &Store,
    edition: u64,
    save: impl FnOnce(&Slot) -> Result<(), JournalError>,
) -> Result<(), String> {
    let (slot, held) = &mut *store.lock().unwrap_or_else(PoisonError::into_inner);
    if edition >= *held {
        save(slot).map_err(|error| error.to_string())?;
        *held = edition;
    }
    Ok(())
}

impl Saver {
    pub fn new(slot: Result<Slot, JournalError>) -> Self {
        let store = slot.map(|slot| Arc::new(Mutex::new((slot, 0)))).map_err(|error| error.to_string());
        Self { failure: store.as_ref().err().cloned(), store, edition: 0, sent: 0, saving: None }
    }

    /// The review has changed.
    pub fn touch(&mut self) {
        self.edition += 1;
    }

    /// Starts a save if one is due. Changes made meanwhile go together in the next.
    pub(super) fn keep_up(&mut self, review: &Review, effects: &mut Effects) {
        let (Ok(store), None) = (&self.store, &self.saving) else { return };
        if self.sent == self.edition {
            return;
        }
        self.sent = self.edition;
        let (store, edition, snapshot) = (store.clone(), self.edition, review.snapshot());
        let work = move |_| write(&store, edition, |slot| slot.save(snapshot));
        self.saving = Some(effects.compute(work, |screen: &mut ReviewScreen, saved, effects| {
            let saver = &mut screen.desk.saver;
            let failure = saved.err();
            effects.unchanged = saver.failure == failure;
            (saver.saving, saver.failure) = (None, failure);
        }));
    }

    /// Returns whether there was anything to save.
    pub fn flush(&self, review: &Review) -> Result<bool, String> {
        self.close(review.snapshot(), Slot::save)
    }

    pub fn finish(&self, review: &Review) -> Result<bool, String> {
        self.close(review.snapshot(), Slot::finish)
    }

    fn close(
        &self,
        snapshot: Snapshot,
        save: fn(&Slot, Snapshot) -> Result<(), JournalError>,
    ) -> Result<bool, String> {
        let has_work = !snapshot.is_blank();
        match self.store.clone().and_then(|store| write(&store, u64::MAX, |slot| save(slot, snapshot))) {
            Err(error) if has_work => Err(error),
            _ => Ok(has_work),
        }
    }
}
