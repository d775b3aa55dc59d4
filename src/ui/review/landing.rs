//! Sends the write, and follows each thing that can come of it.

use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::style::Style;
use tokio::sync::Notify;
use uuid::Uuid;

use super::ReviewScreen;
use super::desk::Desk;
use super::done::Done;
use crate::backend::{self, Landed, Observer};
use crate::model::Reason;
use crate::review::{self, Confirmed, Session, Settlement};
use crate::ui::canvas::{Canvas, take_top};
use crate::ui::commands::Command;
use crate::ui::effects::{Effects, Job};
use crate::ui::overlays::Notice;
use crate::ui::screen::Offers;
use crate::ui::widgets::{Page, Scroll, column};

const GAVE_UP: &str =
    "the write got no answer in time, and may still land; run tiebreak recover to settle it";

pub struct Busy {
    pub label: &'static str,
    pub job: Job,
    pub stop: Stop,
}

pub enum Stop {
    Freely,
    /// A write over a network. The job is told to give up, so that an answer already on its way still counts.
    Waiting(Arc<Notify>),
    /// A local write.
    Never,
    /// The user's editor runs or is about to, and every key is meant for it.
    InEditor,
}

impl Busy {
    pub fn can_stop(&self) -> bool {
        !matches!(self.stop, Stop::Never | Stop::InEditor)
    }

    pub fn offer(&self, offers: &mut Offers) {
        match self.stop {
            Stop::Freely => offers.hint(&[Command::Back], "cancel"),
            Stop::Waiting(_) => offers.hint(&[Command::Back], "stop waiting"),
            Stop::Never | Stop::InEditor => {}
        }
    }
}

pub struct Unknown {
    message: String,
    /// Ids grow with time, so the write is the first in the journal after this one.
    after: Uuid,
}

impl Desk {
    pub fn start_waiting(&mut self, busy: Busy) {
        (self.busy, self.watching) = (Some(busy), None);
    }

    pub fn cancel(&mut self) {
        match self.busy.as_ref().map(|busy| &busy.stop) {
            Some(Stop::Waiting(give_up)) => give_up.notify_one(),
            Some(Stop::Freely) => self.busy = None,
            _ => {}
        }
    }

    /// What to tell someone who quits now, if a write may or may not have landed.
    pub fn unknown_outcome(&self) -> Option<String> {
        let waiting = self.busy.as_ref().is_some_and(|busy| matches!(busy.stop, Stop::Waiting(_)));
        self.unknown.as_ref().map(|unknown| unknown.message.clone()).or(waiting.then(|| GAVE_UP.into()))
    }

    pub fn reason(&self) -> Option<&str> {
        self.start.reason.as_deref().filter(|_| self.review.preview().reason != Reason::NotTaken)
    }

    pub fn save_early(&mut self, effects: &mut Effects) {
        let choices = self.review.choices_in_force();
        self.land(Confirmed { choices, early: true, ..Confirmed::default() }, effects);
    }

    pub fn land(&mut self, confirmed: Confirmed, effects: &mut Effects) {
        if self.stale.is_some() {
            return self.refresh(None, effects);
        }
        let (session, plan, early) = (self.session.clone(), self.plan.clone(), confirmed.early);
        let (give_up, after) = (Arc::new(Notify::new()), Uuid::now_v7());
        let stop = if plan.preview().abilities.remote { Stop::Waiting(give_up.clone()) } else { Stop::Never };
        let reason = self.reason().map(String::from);
        let work = async move |observer| {
            let plan = reason.map_or(Ok(plan.clone()), |reason| plan.with_reason(&reason))?;
            tokio::select! {
                biased;
                answer = session.submit(&plan, &confirmed, &observer) => answer,
                () = give_up.notified() => Err(backend::Error::Unknown { message: GAVE_UP.into() }.into()),
            }
        };
        let job = effects.run(work, move |screen: &mut ReviewScreen, answer, effects| {
            let desk = &mut screen.desk;
            desk.busy = None;
            effects.discard_input();
            match answer {
                Ok(landed) if early => desk.saved_early(landed, effects),
                Ok(landed) => desk.finish(landed, effects),
                Err(review::Error::Backend(error)) => match error {
                    backend::Error::Stale { instead: Some(_), .. } => desk.lead_on(&error, effects),
                    backend::Error::Stale { .. } => desk.refresh(Some(error), effects),
                    backend::Error::Unknown { message } => desk.unknown = Some(Unknown { message, after }),
                    backend::Error::Refused { .. } if early => effects.open(Notice::error(&error)),
                    backend::Error::Refused { .. } => screen.views.submit.refused(error),
                },
                Err(error) => effects.open(Notice::new("Nothing was written", error.to_string())),
            }
        });
        self.start_waiting(Busy { label: "Writing", job, stop });
    }

    fn saved_early(&mut self, landed: Landed, effects: &mut Effects) {
        self.reload("Loading what is left", effects, |screen, plan, effects| {
            let moved = screen.desk.review.saved_early(plan.preview().clone());
            screen.desk.take_plan(plan);
            moved.into_iter().for_each(|moved| screen.show_moved(moved));
            effects.say(landed.summary);
        });
    }

    fn finish(&mut self, landed: Landed, effects: &mut Effects) {
        self.landed = Some(landed.clone());
        effects.close();
        Done::follow(&self.session, &self.start, landed, effects);
    }

    pub fn look_up(&mut self, effects: &mut Effects) {
        let Some(after) = self.unknown.as_ref().map(|unknown| unknown.after) else { return };
        let session = self.session.clone();
        let job = effects.run(
            move |observer| settle(session, after, observer),
            |screen: &mut ReviewScreen, found, effects| {
                let desk = &mut screen.desk;
                desk.busy = None;
                let Some(found) = found else {
                    desk.unknown = None;
                    let cause = "it was never sent, or another copy of tiebreak has taken it up; the history shows whether it landed";
                    return desk.refresh(Some(backend::Error::refused("no_open_write", cause)), effects);
                };
                match found {
                    Settlement::Landed(landed) => desk.finish(landed, effects),
                    Settlement::NotYet(evidence) | Settlement::Unknown(evidence) => {
                        let message = format!(
                            "the outcome is still unknown ({evidence}); run tiebreak recover to settle it"
                        );
                        desk.unknown = desk.unknown.take().map(|unknown| Unknown { message, ..unknown });
                    }
                    Settlement::NotLanded(_) | Settlement::Overtaken(_) => {
                        desk.unknown = None;
                        desk.refresh(
                            Some(backend::Error::refused(found.verdict(), found.evidence())),
                            effects,
                        );
                    }
                }
            },
        );
        let stop = if self.review.preview().abilities.remote { Stop::Freely } else { Stop::Never };
        self.start_waiting(Busy { label: "Looking the write up", job, stop });
    }
}

/// `None` if the journal has no such write that is free to settle.
async fn settle(session: Session, after: Uuid, observer: Observer) -> Option<Settlement> {
    let location = session.backend.location();
    let mut writes = session.journal.unsettled().into_iter().flatten();
    let write = writes.find(|write| write.location == location && write.intent.id > after);
    match write.map_or(Ok(None), |write| session.journal.claim(&write)) {
        Ok(write) => Some(session.settle(write?, false, &observer).await),
        Err(error) => Some(Settlement::Unknown(error.to_string())),
    }
}

pub fn draw_unknown(desk: &Desk, canvas: &mut Canvas, mut area: Rect) {
    take_top(&mut area, 1);
    let area = column(area);
    let mut page = Page::new(area.width);
    page.text("⚠ It is not known whether this landed", canvas.theme.warning.patch(canvas.theme.strong));
    page.gap();
    page.text(&desk.unknown_outcome().unwrap_or_default(), Style::new());
    page.gap();
    page.choice(canvas, Command::Refresh, "Look it up. It is sent again only if it cannot apply twice.");
    page.choice(canvas, Command::Quit, "Quit. The journal keeps the write, and the review is saved.");
    page.draw(canvas, area, &mut Scroll::default());
}
