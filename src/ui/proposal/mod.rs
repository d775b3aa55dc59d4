//! A proposal, as its reviewer and its author see it. Approving, updating and merging go through
//! the ordinary review, bound to the result that is shown here.

mod draw;
mod resolution;
mod sections;
mod writes;

use std::collections::BTreeSet;
use std::sync::Arc;

use ratatui::layout::Rect;

pub use self::draw::standing;

use self::resolution::Resolution;
use self::sections::{Group, Section, Shown};
use super::canvas::Canvas;
use super::commands::Command;
use super::effects::{Effects, Job};
use super::history::Viewer;
use super::review::{Opening, Start};
use super::screen::{Action, Offers, Screen};
use super::widgets::{Fetched, Groups, Pulse, Scroll};
use crate::backend::{self, Observer};
use crate::model::{Operation, Proposal, ProposalContent, ProposalState, ProposalStep};
use crate::review::Session;

const SECTIONS: &str = "sections";

pub struct ProposalScreen {
    session: Session,
    id: String,
    fetched: Fetched<Arc<ProposalContent>>,
    shown: Option<Shown>,
    /// The marks of the sections that were viewed. They load before any can be set.
    viewed: Fetched<BTreeSet<String>>,
    /// Why the result is another one than a moment ago, shown until the next key.
    news: Option<String>,
    busy: Option<(&'static str, Job)>,
    /// Typed text that the service has not taken, which the next prompt starts with.
    unsent: String,
    /// Its numbers are indexes into the sections.
    list: Groups<Group>,
    viewer: Viewer,
    /// Of the selected section, if that is a conflict.
    resolution: Option<Resolution>,
    scroll: Scroll,
    overview_fits: bool,
    pulse: Pulse,
}

/// Nothing stands between it and its branch.
fn is_ready(proposal: &Proposal) -> bool {
    proposal.state == ProposalState::Open
        && !proposal.stale
        && proposal.changes_requested_by.is_empty()
        && proposal.approved_by.len() >= proposal.approvals_required as usize
}

async fn read((session, id): (Session, String), observer: Observer) -> backend::Result<Arc<ProposalContent>> {
    Ok(Arc::new(session.backend.proposal(&id, &observer).await?))
}

async fn read_marks((session, id): (Session, String), _: Observer) -> backend::Result<BTreeSet<String>> {
    // Marks that cannot be read cost a second look, and nothing more.
    backend::blocking(move || {
        Ok(session.journal.viewed(&session.backend.location(), &id).unwrap_or_default())
    })
    .await
}

impl ProposalScreen {
    pub fn new(session: Session, id: String) -> Self {
        Self {
            session,
            id,
            fetched: Fetched::default(),
            shown: None,
            viewed: Fetched::default(),
            news: None,
            busy: None,
            unsent: String::new(),
            list: Groups::new(SECTIONS),
            viewer: Viewer::default(),
            resolution: None,
            scroll: Scroll::default(),
            overview_fits: false,
            pulse: Pulse::default(),
        }
    }

    fn sections(&self) -> &[Section] {
        self.shown.as_ref().map_or(&[], |shown| &shown.sections)
    }

    fn section(&self) -> Option<&Section> {
        self.sections().get(self.list.selected()?)
    }

    fn is_viewed(&self, section: &Section) -> bool {
        section
            .mark
            .as_ref()
            .zip(self.viewed.value.as_ref())
            .is_some_and(|(mark, viewed)| viewed.contains(mark))
    }

    fn take_content(&mut self, content: Arc<ProposalContent>, effects: &mut Effects) {
        let earlier = match &mut self.shown {
            Some(shown) if shown.content.proposal.result_hash == content.proposal.result_hash => {
                if shown.content.remarks != content.remarks {
                    self.resolution = None;
                }
                // What the bottom line last said, such as an approval, no longer holds.
                if content.proposal.stale && !shown.content.proposal.stale {
                    effects.discard_input();
                }
                return shown.content = content;
            }
            shown => shown.take().map(|shown| shown.content),
        };
        let revision = content.proposal.revision;
        self.news = earlier
            .is_some()
            .then(|| format!("It was updated to revision {revision}, which voids its reviews."));
        let shown = Shown::new(content, earlier.as_deref());
        self.list.lay_out(shown.sections.iter().map(Section::group).zip(0..));
        self.list.select(|index| index == shown.first());
        (self.shown, self.resolution) = (Some(shown), None);
        effects.discard_input();
    }

    fn move_in_list(&mut self, action: Action) {
        self.list.act(action);
        (self.scroll, self.resolution) = (Scroll::default(), None);
    }

    fn step_section(&mut self, forward: bool) {
        self.move_in_list(Action::Run(if forward { Command::Down } else { Command::Up }));
    }

    /// The overview shows a diff too, but has no cursor in it.
    fn is_on_diff(&self) -> bool {
        self.section().is_some_and(|section| section.part.is_some())
    }

    fn line(&self) -> Option<u32> {
        self.viewer.line().filter(|_| self.is_on_diff())
    }

    fn toggle_viewed(&mut self, effects: &mut Effects) {
        let mark = self.section().and_then(|section| section.mark.clone());
        let Some((mark, viewed)) = mark.zip(self.viewed.value.as_mut()) else { return };
        let marked = !viewed.remove(&mark) && viewed.insert(mark);
        let Session { backend, journal } = &self.session;
        if let Err(error) = journal.set_viewed(&backend.location(), &self.id, viewed.clone()) {
            effects.warn(format!("The mark is not saved: {error}"));
        }
        if marked {
            self.step_section(true);
        }
    }

    fn offer_verdicts(&self, proposal: &Proposal, offers: &mut Offers) {
        use Command::*;
        if proposal.state != ProposalState::Open {
            return;
        }
        if proposal.stale {
            return offers.hint(&[UpdateProposal], "bring up to date");
        }
        if proposal.waiting_for_me {
            offers.hint(&[Approve], "approve");
            offers.hint(&[RequestChanges], "request changes");
        } else if !proposal.changes_requested_by.is_empty() {
            offers.hint(&[UpdateProposal], "update");
        }
        if is_ready(proposal) {
            offers.hint(&[MergeNow], "merge");
        }
        offers.add(&[Approve, RequestChanges, MergeNow, UpdateProposal]);
    }
}

impl Screen for ProposalScreen {
    fn offer(&self, offers: &mut Offers) {
        use Command::*;
        if self.busy.is_some() {
            return offers.hint(&[Back], "stop waiting");
        }
        let Some((shown, section)) = self.shown.as_ref().zip(self.section()) else {
            offers.hint(&[Back], "back");
            return offers.hint(&[Refresh], "try again");
        };
        offers.hint(&[NextPane], "next");
        self.offer_verdicts(&shown.content.proposal, offers);
        if section.mark.is_some() && self.viewed.value.is_some() {
            offers.hint(&[Viewed], "viewed");
        }
        offers.hint(&[Comment], if self.line().is_some() { "comment on line" } else { "comment" });
        offers.hint(&[Back], "back");
        if section.anchor.field.is_some() && section.part.is_some() {
            offers.hint(&[CommentOnField], "comment on field");
        }
        if self.is_on_diff() {
            self.viewer.offer(offers);
        }
        if shown.content.proposal.state == ProposalState::Open {
            if !shown.content.proposal.stale {
                offers.hint(&[MergeNow], "merge as admin");
            }
            offers.hint(&[Withdraw], "withdraw");
        }
        offers.add(&[Next, Previous, PreviousPane, NextFile, PreviousFile, Refresh]);
        offers.scrolling();
    }

    fn act(&mut self, action: Action, effects: &mut Effects) {
        self.news = None;
        let id = self.id.clone();
        match action {
            Action::Run(Command::Back) if self.busy.is_some() => {
                self.busy = None;
                effects.warn("Stopped waiting; if anything was sent, the inbox lists it");
            }
            _ if self.busy.is_some() => {}
            Action::Run(Command::Back) => effects.close(),
            Action::Run(Command::Refresh) => self.fetched.expire(),
            Action::Run(Command::NextPane | Command::NextFile) => self.step_section(true),
            Action::Run(Command::PreviousPane | Command::PreviousFile) => self.step_section(false),
            Action::Run(command @ (Command::Next | Command::Previous)) => {
                if !self.is_on_diff() || !self.viewer.step(command == Command::Next) {
                    self.step_section(command == Command::Next);
                }
            }
            Action::Run(Command::Viewed) => self.toggle_viewed(effects),
            Action::Run(Command::Comment) => self.ask_comment(self.line(), effects),
            Action::Run(Command::CommentOnField) => self.ask_comment(None, effects),
            Action::Run(Command::RequestChanges) => self.ask_rejection(effects),
            Action::Run(Command::Withdraw) => self.ask_withdrawal(effects),
            Action::Run(Command::Approve) => self.submit(ProposalStep::Approve { id }, effects),
            Action::Run(Command::MergeNow) => self.submit(ProposalStep::Merge { id }, effects),
            Action::Run(Command::UpdateProposal) => {
                let start = Start::new(Operation::Proposal(ProposalStep::Update { id }));
                self.pulse.cover(Opening::new(self.session.clone(), start), effects);
            }
            Action::Click(spot) | Action::Wheel(spot, _) if spot.name == SECTIONS => {
                self.move_in_list(action);
            }
            _ if self.is_on_diff() => self.viewer.act(action, |this: &mut Self| &mut this.viewer, effects),
            // With nothing to scroll, the arrows move in the list.
            Action::Run(Command::Down | Command::Up)
                if self.resolution.as_ref().map_or(self.overview_fits, Resolution::is_all_in_view) =>
            {
                self.move_in_list(action);
            }
            _ => match &mut self.resolution {
                Some(resolution) => resolution.act(action),
                None => _ = self.scroll.act(action),
            },
        }
    }

    fn prepare(&mut self, effects: &mut Effects) {
        let source = (self.session.clone(), self.id.clone());
        self.fetched.fetch(effects, |this: &mut Self| &mut this.fetched, &source, read);
        self.viewed.fetch(effects, |this: &mut Self| &mut this.viewed, &source, read_marks);
        if let Some(content) = self.fetched.value.take() {
            self.take_content(content, effects);
        }
        let Some(shown) = &self.shown else { return };
        let index = self.list.selected().unwrap_or_default();
        if let Some(section @ Section { decided: Some(decided), .. }) = shown.sections.get(index) {
            self.resolution.get_or_insert_with(|| Resolution::new(shown, section, decided));
        }
        // The overview, which comes first, shows the start of the section after it.
        let section = shown.sections.get(index.max(1));
        let notes = section.map(|section| shown.notes(section)).unwrap_or_default();
        let part = section.and_then(|section| section.part.as_ref());
        self.viewer.show(part, notes, &self.session.backend, |this: &mut Self| &mut this.viewer, effects);
    }

    fn tick(&mut self, effects: &mut Effects) {
        if self.pulse.every(3) {
            self.fetched.poll();
            self.prepare(effects);
        }
    }

    fn uncovered(&mut self, _effects: &mut Effects) {
        self.pulse.covered = false;
        self.fetched.expire();
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        self.draw_all(canvas, area);
    }
}
