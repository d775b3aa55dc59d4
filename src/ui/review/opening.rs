//! The screen while the first preview loads.

use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::desk::{Desk, Tab};
use super::saver::Saver;
use super::{ReviewScreen, Views};
use crate::backend::{self, Observer, Plan};
use crate::model::{Operation, ProposalStep};
use crate::review::{self, Moved, Review, Session, Submission};
use crate::ui::Exit;
use crate::ui::canvas::{Canvas, take_top};
use crate::ui::commands::Command;
use crate::ui::effects::{Effects, Job};
use crate::ui::overlays::Notice;
use crate::ui::screen::{Action, Offers, Screen};
use crate::ui::widgets::{Page, Scroll, badge, column};

/// What to review.
#[derive(Clone)]
pub struct Start {
    pub operation: Operation,
    pub message: Option<String>,
    pub reason: Option<String>,
    pub check: Option<String>,
    pub from: Option<Submission>,
}

impl Start {
    pub fn new(operation: Operation) -> Self {
        Self { operation, message: None, reason: None, check: None, from: None }
    }

    /// The review that this one leads to. The check and the reason carry over.
    pub fn then(&self, operation: Operation) -> Self {
        Self { reason: self.reason.clone(), check: self.check.clone(), ..Self::new(operation) }
    }
}

/// Loads a preview, and then makes way for its review.
pub struct Opening {
    session: Session,
    start: Start,
    /// What led here, shown once the review is open.
    preface: Option<String>,
    at_submit: bool,
    loading: Option<Job>,
    /// A refusal that names something else to try.
    refusal: Option<backend::Error>,
}

struct Opened {
    plan: Arc<dyn Plan>,
    review: Review,
    saver: Saver,
    moved: Option<Moved>,
    handed_over: Option<String>,
    unsettled: usize,
    warning: Option<String>,
}

async fn open(session: Session, start: Start, observer: Observer) -> backend::Result<Opened> {
    let plan = session.backend.plan(&start.operation, &observer).await?;
    backend::blocking(move || {
        let (preview, location) = (plan.preview().clone(), session.backend.location());
        let is_update = matches!(start.operation, Operation::Proposal(ProposalStep::Update { .. }));
        let proposal = preview.proposal.clone().filter(|_| is_update);
        let message = start.message.or_else(|| start.from.as_ref()?.message.clone());
        let adopted =
            start.from.map(|from| from.choices(&preview)).transpose().map_err(|error| match error {
                review::Error::Backend(error) => error,
                other => backend::Error::refused(other.code(), other.to_string()),
            })?;
        if start.check.is_some() && !preview.abilities.check {
            return Err(backend::Error::unsupported("--check"));
        }
        // Approving or merging a proposal names its preview, and brings no decisions.
        let is_verdict = preview.proposal.is_some() && !is_update;
        let handed_over = adopted.as_ref().filter(|_| !is_verdict).map(|it| it.result_hash(&preview.hash));
        let slot = session.journal.slot(location.clone(), preview.operation.clone());
        let saved = slot.as_ref().map_or(Ok(None), |slot| slot.load());
        let warning = saved.as_ref().err().map(ToString::to_string);
        let (mut review, moved) = match saved {
            Ok(Some(saved)) => Review::reopen(preview, saved),
            _ => (Review::new(preview), None),
        };
        let moved = moved.filter(|_| adopted.is_none());
        proposal.iter().for_each(|proposal| review.recall(proposal));
        adopted.into_iter().for_each(|choices| review.adopt(choices));
        message.into_iter().for_each(|message| review.set_message(message));
        let writes = session.journal.unsettled().into_iter().flatten();
        let unsettled = writes.filter(|write| write.location == location).count();
        Ok(Opened { plan, review, saver: Saver::new(slot), moved, handed_over, unsettled, warning })
    })
    .await
}

impl Opening {
    pub fn new(session: Session, start: Start) -> Self {
        Self { session, start, preface: None, at_submit: false, loading: None, refusal: None }
    }

    pub fn with_preface(self, preface: String) -> Self {
        Self { preface: Some(preface), ..self }
    }

    /// Opens on the Submit tab, unless there is something to decide.
    pub fn at_submit(self) -> Self {
        Self { at_submit: true, ..self }
    }

    /// Takes the place of the screen that asks, and says why.
    pub(super) fn lead_on(session: &Session, start: Start, why: String, effects: &mut Effects) {
        effects.open(Self::new(session.clone(), start).with_preface(why));
        effects.close();
        effects.discard_input();
    }

    fn loaded(&mut self, opened: backend::Result<Opened>, effects: &mut Effects) {
        effects.discard_input();
        let opened = match opened {
            Ok(opened) => opened,
            Err(backend::Error::Stale { code, message, instead: Some(next) })
                if *next != self.start.operation =>
            {
                return Self::lead_on(
                    &self.session,
                    self.start.then(*next),
                    format!("{code}: {message}"),
                    effects,
                );
            }
            Err(error @ backend::Error::Refused { instead: Some(_), .. }) => {
                return self.refusal = Some(error);
            }
            Err(error) => return effects.fail(error),
        };
        let desk =
            Desk::new(self.session.clone(), self.start.clone(), opened.plan, opened.review, opened.saver);
        let mut screen = ReviewScreen { desk, views: Views::default() };
        screen.desk.unsettled = opened.unsettled;
        screen.desk.handed_over = opened.handed_over;
        screen.desk.preface = self.preface.take();
        if self.at_submit && screen.desk.undecided() == 0 {
            screen.desk.tab = Tab::Submit;
        }
        opened.moved.into_iter().for_each(|moved| screen.show_moved(moved));
        effects.open(screen);
        effects.close();
        if let Some(warning) = opened.warning {
            effects.open(Notice::new("The saved review could not be opened", warning));
        }
    }
}

impl Screen for Opening {
    fn offer(&self, offers: &mut Offers) {
        if let Some(next) = self.refusal.as_ref().and_then(backend::Error::instead) {
            offers.hint(&[Command::Accept], next.name());
        }
        offers.hint(&[Command::Back], "cancel");
    }

    fn act(&mut self, action: Action, effects: &mut Effects) {
        match (action, self.refusal.as_ref().and_then(backend::Error::instead)) {
            (Action::Run(Command::Accept), Some(next)) => {
                *self = Self::new(self.session.clone(), self.start.then(next.clone()));
            }
            (Action::Run(Command::Back), _) => effects.close(),
            _ => {}
        }
    }

    fn prepare(&mut self, effects: &mut Effects) {
        if self.loading.is_none() {
            let (session, start) = (self.session.clone(), self.start.clone());
            self.loading = Some(effects.run(|observer| open(session, start, observer), Self::loaded));
        }
    }

    fn draw(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let name = badge(canvas, self.start.operation.name());
        canvas.line(take_top(&mut area, 2), name);
        let area = column(area);
        let mut page = Page::new(area.width);
        if let Some(refusal) = &self.refusal {
            page.text(&refusal.to_string(), canvas.theme.warning);
            page.gap();
            let offer = match refusal.instead() {
                Some(Operation::Revert { replace_draft: Some(_), .. }) => {
                    "Review replacing your draft. A copy of it is kept.".into()
                }
                next => {
                    format!("Review this instead: {}", next.map(Operation::command_line).unwrap_or_default())
                }
            };
            page.choice(canvas, Command::Accept, &offer);
        } else {
            page.line(vec![canvas.spinner(), Span::styled(" Working out the preview", canvas.theme.dim)]);
            page.text(&self.loading.as_ref().and_then(Job::note).unwrap_or_default(), canvas.theme.warning);
        }
        page.draw(canvas, area, &mut Scroll::default());
    }

    fn leave(&mut self) -> Option<Exit> {
        Some(self.refusal.take().map_or(Exit::Quit { saved: false }, Exit::Failed))
    }
}
