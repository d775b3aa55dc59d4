//! How branches compare with the target. Each answer costs a trial merge, so only rows in view ask.

use std::collections::HashMap;
use std::sync::Arc;

use super::Inbox;
use crate::backend::Backend;
use crate::model::{Branch, Standing};
use crate::ui::effects::{Effects, Job};

const AT_ONCE: usize = 3;

/// A branch and the target, each with its tip, so that an answer lasts until one of them moves.
type Key = [(String, Option<String>); 2];

fn key(branch: &Branch, target: &Branch) -> Key {
    [branch, target].map(|branch| (branch.name.clone(), branch.tip.clone()))
}

#[derive(Default)]
pub struct Standings {
    known: HashMap<Key, Result<Standing, String>>,
    asking: HashMap<Key, Job>,
}

impl Standings {
    pub fn get(&self, branch: &Branch, target: &Branch) -> Option<&Result<Standing, String>> {
        self.known.get(&key(branch, target))
    }

    /// Keeps only the answers that a tip vouches for.
    pub fn expire(&mut self) {
        self.known.retain(|key, answer| answer.is_ok() && key.iter().all(|(_, tip)| tip.is_some()));
    }

    /// A comparison that has begun is left to finish: dropping it would not stop a local one, and a
    /// held key would pile them up.
    pub fn ask(
        &mut self,
        in_view: &[&Branch],
        target: &Branch,
        backend: &Arc<dyn Backend>,
        effects: &mut Effects,
    ) {
        for key in in_view.iter().filter(|it| it.name != target.name).map(|it| key(it, target)) {
            if self.asking.len() == AT_ONCE || self.asking.contains_key(&key) || self.known.contains_key(&key)
            {
                continue;
            }
            let (backend, [(branch, _), (target, _)], asked) = (backend.clone(), key.clone(), key.clone());
            let work = async move |observer| backend.standing(&branch, Some(&target), &observer).await;
            let job = effects.run(work, |inbox: &mut Inbox, answer, _| {
                inbox.standings.asking.remove(&asked);
                inbox.standings.known.insert(asked, answer.map_err(|error| error.to_string()));
            });
            self.asking.insert(key, job);
        }
    }
}
