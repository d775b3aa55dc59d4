//! The watcher, and the move to a new preview.

use std::sync::Arc;

use super::desk::{Desk, Tab};
use super::landing::{Busy, Stop};
use super::moved::MovedView;
use super::opening::Opening;
use super::{ReviewScreen, Views};
use crate::backend::{self, Plan};
use crate::review::Moved;
use crate::ui::effects::Effects;
use crate::ui::overlays::Notice;

impl Desk {
    pub fn watch(&mut self, effects: &mut Effects) {
        if self.watching.is_some() || self.busy.is_some() || self.unknown.is_some() {
            return;
        }
        let plan = self.plan.clone();
        let work = async move |_| plan.bound_now().await;
        self.watching = Some(effects.run(work, |screen: &mut ReviewScreen, bound, effects| {
            let desk = &mut screen.desk;
            let (stale, unreachable) = match bound {
                Ok(bound) => ((bound != desk.review.preview().bound).then_some(bound), None),
                Err(error) => (desk.stale.clone(), Some(error.to_string())),
            };
            let moved = stale.is_some() && stale != desk.stale;
            effects.unchanged = stale == desk.stale && unreachable == desk.unreachable;
            (desk.watching, desk.stale, desk.unreachable) = (None, stale, unreachable);
            let at_work = desk.typing.is_some() || screen.views.conflicts.is_picking();
            if moved && !at_work && desk.review.choices().is_empty() {
                desk.refresh(None, effects);
            }
        }));
    }

    /// `cause` is the stale answer that calls for it, if one does.
    pub fn refresh(&mut self, cause: Option<backend::Error>, effects: &mut Effects) {
        self.reload("Loading the new preview", effects, |screen, plan, effects| {
            let desk = &mut screen.desk;
            let code = cause.as_ref().map_or(plan.preview().operation.stale_code(), backend::Error::code);
            let moved = desk.review.refresh(plan.preview().clone(), code);
            desk.take_plan(plan);
            match (moved, cause) {
                (Some(moved), _) => screen.show_moved(moved),
                (None, Some(cause)) => effects.open(Notice::error(&cause)),
                (None, None) => effects.say("Nothing has moved"),
            }
        });
    }

    /// Plans again. The review waits, so nothing is decided or typed for a preview that is on its way out.
    pub(super) fn reload(
        &mut self,
        label: &'static str,
        effects: &mut Effects,
        then: impl FnOnce(&mut ReviewScreen, Arc<dyn Plan>, &mut Effects) + Send + 'static,
    ) {
        let (backend, operation) = (self.session.backend.clone(), self.review.preview().operation.clone());
        let work = async move |observer| backend.plan(&operation, &observer).await;
        let job = effects.run(work, |screen: &mut ReviewScreen, plan, effects| {
            screen.desk.busy = None;
            effects.discard_input();
            match plan {
                Ok(plan) => then(screen, plan, effects),
                Err(error @ backend::Error::Stale { instead: Some(_), .. }) => {
                    screen.desk.lead_on(&error, effects)
                }
                Err(error) => effects.open(Notice::error(&error)),
            }
        });
        self.start_waiting(Busy { label, job, stop: Stop::Freely });
    }

    /// Leaves this review, which is saved, for the operation that `error` recommends.
    pub fn lead_on(&self, error: &backend::Error, effects: &mut Effects) {
        if let Some(next) = error.instead() {
            let why = format!("{}: {error}", error.code());
            Opening::lead_on(&self.session, self.start.then(next.clone()), why, effects);
        }
    }
}

impl ReviewScreen {
    /// Dropping the views drops all work that they began for the old preview.
    pub(super) fn show_moved(&mut self, moved: Moved) {
        self.views = Views { moved: MovedView::new(moved), ..Views::default() };
        let review = &self.desk.review;
        review.order().first().copied().into_iter().for_each(|first| self.desk.go_to(first));
        self.desk.tab = Tab::Moved;
    }
}
