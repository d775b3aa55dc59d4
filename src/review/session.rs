//! From confirmed choices to one journalled write.

use std::sync::Arc;

use uuid::Uuid;

use super::{Error, Journal, problems};
use crate::backend::{self, Backend, Landed, Observer, Outcome, Plan};
use crate::model::{Choices, DecisionError, Operation, Preview, match_decisions};

/// A backend, and the journal that its writes go through.
#[derive(Clone)]
pub struct Session {
    pub backend: Arc<dyn Backend>,
    pub journal: Journal,
}

/// What the user has agreed to write.
#[derive(Clone, Debug, Default)]
pub struct Confirmed {
    pub choices: Choices,
    /// `None` takes the preview's.
    pub message: Option<String>,
    pub accept_problems: bool,
    /// Write the finished files only. Needs [`crate::model::Abilities::save_early`].
    pub early: bool,
}

impl Session {
    /// The plan as `choices` leave it, which in a rebase means replayed as far as they allow.
    pub async fn advance(
        plan: &Arc<dyn Plan>,
        choices: &Choices,
        observer: &Observer,
    ) -> backend::Result<Arc<dyn Plan>> {
        if plan.preview().steps.is_empty() {
            return Ok(plan.clone());
        }
        plan.replay(choices, observer).await
    }

    /// Everything that [`Self::submit`] demands of the choices. `plan` is already advanced.
    pub async fn verify(plan: &Arc<dyn Plan>, confirmed: &Confirmed) -> Result<(), Error> {
        let preview = plan.preview();
        match check_choices(preview, &confirmed.choices) {
            Err(Error::Decisions(DecisionError::Missing(_)))
                if confirmed.early && preview.abilities.save_early => {}
            other => other?,
        }
        if confirmed.accept_problems {
            return Ok(());
        }
        let found = problems(plan, &confirmed.choices).await?;
        if found.is_empty() { Ok(()) } else { Err(Error::Problems(found)) }
    }

    /// Lands exactly the preview of `plan`, which is already advanced, with these choices; or nothing.
    /// If the future is dropped while the write is under way, the journal keeps it for `recover`.
    pub async fn submit(
        &self,
        plan: &Arc<dyn Plan>,
        confirmed: &Confirmed,
        observer: &Observer,
    ) -> Result<Landed, Error> {
        Self::verify(plan, confirmed).await?;
        let preview = plan.preview();
        if let Some(reason) = &preview.no_change {
            if plan.bound_now().await? != preview.bound {
                let message = "the preview is out of date; review the new one";
                return Err(backend::Error::stale(&preview.operation, message).into());
            }
            // A rebase writes to its source.
            let written: &[&str] = match preview.operation {
                Operation::Rebase { .. } => &["source_tip"],
                _ => &["target_tip", "tip", "tip_version_id"],
            };
            let version = written.iter().find_map(|name| preview.bound.get(*name)).cloned();
            return Ok(Landed {
                outcome: Outcome::NoChange,
                version,
                summary: reason.clone(),
                ..Landed::default()
            });
        }
        let message = confirmed.message.as_deref().or(preview.message.as_deref());
        let intent = plan.prepare(Uuid::now_v7(), &confirmed.choices, message, observer).await?;
        self.write(intent, observer).await
    }
}

fn check_choices(preview: &Preview, choices: &Choices) -> Result<(), Error> {
    // With no change nothing is written, so an edit would be lost.
    let takes_edits = preview.abilities.edit && preview.no_change.is_none();
    for path in choices.edits.keys() {
        if !(takes_edits && preview.change(path).is_some_and(|change| change.editable)) {
            return Err(Error::NotEditable(path.clone()));
        }
    }
    Ok(match_decisions(preview.conflicts().map(|(_, conflict)| conflict), &choices.decisions)?)
}
