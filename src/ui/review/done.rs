//! After a landing that has a next step.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::opening::{Opening, Start};
use crate::backend::{self, Landed, Next};
use crate::model::Operation;
use crate::review::Session;
use crate::ui::Exit;
use crate::ui::canvas::{Canvas, take_top};
use crate::ui::commands::Command;
use crate::ui::effects::{Effects, Job};
use crate::ui::overlays::Notice;
use crate::ui::screen::{Action, Offers, Screen};
use crate::ui::widgets::{Page, Scroll, badge, column};

pub struct Done {
    session: Session,
    start: Start,
    landed: Landed,
    resuming: Option<Job>,
    scroll: Scroll,
}

impl Done {
    pub fn new(session: Session, start: Start, landed: Landed) -> Self {
        Self { session, start, landed, resuming: None, scroll: Scroll::default() }
    }

    /// Opens only if there is something to offer.
    pub fn follow(session: &Session, start: &Start, landed: Landed, effects: &mut Effects) {
        if landed.next.is_none() {
            return effects.say([&[landed.summary], &landed.notes[..]].concat().join("; "));
        }
        effects.open(Self::new(session.clone(), start.clone(), landed));
    }

    fn go_on(&mut self, effects: &mut Effects) {
        match &self.landed.next {
            Some(Next::Review(operation)) => {
                let next = Opening::new(self.session.clone(), self.start.then(operation.clone()));
                let next = next.with_preface(self.landed.summary.clone());
                // What a revert leaves to publish is the diff that was confirmed a moment ago.
                let is_revert = matches!(self.start.operation, Operation::Revert { .. });
                effects.open(if is_revert { next.at_submit() } else { next });
                effects.close();
                effects.discard_input();
            }
            Some(Next::Resume(_)) => {
                let backend = self.session.backend.clone();
                self.resuming =
                    Some(effects.run(async move |observer| backend.resume(&observer).await, Self::resumed));
            }
            None => effects.close(),
        }
    }

    fn resumed(&mut self, answer: backend::Result<Landed>, effects: &mut Effects) {
        self.resuming = None;
        effects.discard_input();
        match answer {
            Ok(landed) => {
                self.landed = landed;
                if !matches!(self.landed.next, Some(Next::Resume(_))) {
                    self.go_on(effects);
                }
            }
            Err(error) => effects.open(Notice::error(&error)),
        }
    }
}

impl Screen for Done {
    fn offer(&self, offers: &mut Offers) {
        if self.resuming.is_none() {
            offers.hint(&[Command::Accept], "continue");
            offers.hint(&[Command::Back], "stop here");
            offers.scrolling();
        }
    }

    fn act(&mut self, action: Action, effects: &mut Effects) {
        match action {
            Action::Run(Command::Accept) => self.go_on(effects),
            Action::Run(Command::Back) => effects.close(),
            _ => _ = self.scroll.act(action),
        }
    }

    fn draw(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let name = badge(canvas, "done");
        canvas.line(take_top(&mut area, 2), name);
        let area = column(area);
        let mut page = Page::new(area.width);
        page.item(Span::styled("✓ ", canvas.theme.good), &self.landed.summary, canvas.theme.strong);
        for note in &self.landed.notes {
            page.item("  ".into(), note, Style::new());
        }
        if matches!(self.landed.next, Some(Next::Review(Operation::Publish { .. }))) {
            page.item("○ ".into(), "It is not published yet.", canvas.theme.warning);
        }
        page.gap();
        let next = match &self.landed.next {
            Some(Next::Resume(command)) => format!("Continue with {command}"),
            Some(Next::Review(operation)) => format!("Review the next step: {}", operation.command_line()),
            None => String::new(),
        };
        if let Some(job) = &self.resuming {
            page.item(canvas.spinner(), &format!(" {}", job.note().unwrap_or(next)), canvas.theme.dim);
        } else {
            page.choice(canvas, Command::Accept, &next);
            page.choice(canvas, Command::Back, "Stop here");
        }
        page.draw(canvas, area, &mut self.scroll);
    }

    fn is_writing(&self) -> bool {
        self.resuming.is_some()
    }

    fn leave(&mut self) -> Option<Exit> {
        Some(Exit::Landed(std::mem::take(&mut self.landed)))
    }
}
