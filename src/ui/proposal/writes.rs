//! What a reviewer sends. Each write names the result that was on screen when it was begun.

use std::sync::Arc;

use uuid::Uuid;

use super::ProposalScreen;
use super::sections::subject;
use crate::backend;
use crate::model::{Anchor, Command, Operation, Preview, ProposalStep};
use crate::review::Submission;
use crate::ui::effects::Effects;
use crate::ui::overlays::{Notice, Picker, Prompt};
use crate::ui::review::{Opening, Start};

impl ProposalScreen {
    pub(super) fn ask_comment(&self, line: Option<u32>, effects: &mut Effects) {
        let Some((shown, section)) = self.shown.as_ref().zip(self.section()) else { return };
        let (anchor, revision) =
            (Anchor { line, ..section.anchor.clone() }, Some(shown.content.proposal.revision));
        let title = format!("Comment{}", subject(&anchor));
        effects.open(Prompt::new(title, &self.unsent, move |this: &mut Self, text, effects| {
            this.unsent.clone_from(&text);
            if !text.trim().is_empty() {
                this.send(Command::Comment { proposal: this.id.clone(), text, anchor, revision }, effects);
            }
        }));
    }

    pub(super) fn ask_rejection(&self, effects: &mut Effects) {
        let result_hash = self.shown.as_ref().map(|shown| shown.content.proposal.result_hash.clone());
        effects.open(Prompt::new("What should change?", &self.unsent, |this: &mut Self, text, effects| {
            this.unsent.clone_from(&text);
            this.send(
                Command::Reject { proposal: this.id.clone(), result_hash, message: Some(text) },
                effects,
            );
        }));
    }

    pub(super) fn ask_withdrawal(&self, effects: &mut Effects) {
        let answers = [("Keep it open", false), ("Close it without merging", true)];
        let answers = answers.map(|(name, close)| (name.into(), String::new(), close)).into();
        effects.open(Picker::new("Withdraw this proposal?", answers, |this: &mut Self, close, effects| {
            if close {
                this.send(Command::CloseProposal { proposal: this.id.clone() }, effects);
            }
        }));
    }

    fn send(&mut self, command: Command, effects: &mut Effects) {
        let session = self.session.clone();
        let work = async move |observer| {
            let intent = session.backend.prepare(Uuid::now_v7(), &command, &observer).await?;
            session.write(intent, &observer).await
        };
        let job = effects.run(work, |this: &mut Self, answer, effects| {
            this.busy = None;
            this.fetched.expire();
            match answer {
                Ok(landed) => {
                    this.unsent.clear();
                    effects.say(landed.summary);
                }
                Err(error) => effects.open(Notice::new(error.code(), error.to_string())),
            }
        });
        self.busy = Some(("Sending", job));
    }

    /// Opens the Submit screen if the result is still the one shown here, and else shows the new one.
    pub(super) fn submit(&mut self, step: ProposalStep, effects: &mut Effects) {
        let Some(seen) = self.shown.as_ref().map(|shown| shown.content.proposal.result_hash.clone()) else {
            return;
        };
        let (backend, operation) = (self.session.backend.clone(), Operation::Proposal(step));
        let work = async move |observer| Ok(backend.plan(&operation, &observer).await?.preview().clone());
        let job =
            effects.run(work, move |this: &mut Self, preview: backend::Result<Arc<Preview>>, effects| {
                this.busy = None;
                this.fetched.expire();
                let preview = match preview {
                    Ok(preview) => preview,
                    Err(error) => return effects.open(Notice::error(&error)),
                };
                if let Some(content) = preview.proposal.clone().filter(|it| it.proposal.result_hash != seen) {
                    return this.take_content(content, effects);
                }
                // The review plans again. Naming this preview makes it refuse any other.
                let from = Some(Submission { preview_hash: preview.hash.clone(), ..Submission::default() });
                let start = Start { from, ..Start::new(preview.operation.clone()) };
                this.pulse.cover(Opening::new(this.session.clone(), start).at_submit(), effects);
            });
        self.busy = Some(("Checking that the result is still this one", job));
    }
}
