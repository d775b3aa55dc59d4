//! The recovery screen: each write of unknown outcome, the evidence, a verdict, and the safe next step.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::canvas::{Canvas, Heading, cells, take_top};
use super::commands::Command;
use super::effects::{Effects, Job};
use super::review::{Opening, Start};
use super::screen::{Action, Offers, Screen};
use super::theme::Theme;
use super::widgets::{List, Page, Scroll, age, cell, column, title_bar};
use crate::backend::{Landed, Next, Observer, Resend};
use crate::review::{Session, Settlement, Unsettled};

const WRITES: &str = "writes";

struct Case {
    write: Unsettled,
    /// Absent until the look-up answers.
    found: Option<Settlement>,
}

pub struct Recovery {
    session: Session,
    cases: Vec<Case>,
    /// One write at a time, since they may touch the same branch.
    working: Option<Job>,
    list: List,
    scroll: Scroll,
}

/// Runs to its end even if the screen closes, so the write stays claimed while anything works on it.
async fn pursue(session: Session, write: Unsettled, resend: bool, observer: Observer) -> Settlement {
    let work = tokio::spawn(async move {
        match session.journal.claim(&write) {
            Ok(Some(open)) if resend => session.settle(open, false, &observer).await,
            Ok(Some(open)) => session.inquire(open, &observer).await,
            Ok(None) => {
                Settlement::Unknown("another copy of tiebreak has taken it over, or settled it".into())
            }
            Err(error) => Settlement::Unknown(error.to_string()),
        }
    });
    work.await.unwrap_or_else(|error| Settlement::Unknown(error.to_string()))
}

impl Case {
    fn verdict(&self, theme: &Theme) -> Span<'static> {
        let (text, style) = match self.found {
            None => ("… looking it up", theme.dim),
            Some(Settlement::Landed(_)) => ("✓ landed", theme.good),
            Some(Settlement::NotLanded(_)) => ("✗ not landed", theme.bad),
            Some(Settlement::Overtaken(_)) => ("✗ overtaken", theme.bad),
            Some(Settlement::NotYet(_)) => ("○ not landed so far", theme.warning),
            Some(Settlement::Unknown(_)) => ("? still unknown", theme.warning),
        };
        Span::styled(text, style)
    }

    /// The one thing that is safe to do: its command, its hint, and why.
    fn next_step(&self) -> Option<(Command, &'static str, String)> {
        let id = self.write.intent.id;
        Some(match (self.found.as_ref()?, self.write.intent.resend) {
            (Settlement::Landed(Landed { next: Some(Next::Review(next)), .. }), _) => {
                (Command::Accept, "continue", format!("Review the next step: {}", next.command_line()))
            }
            (Settlement::Landed(_), _) => (Command::Back, "back", "Go back. Nothing is left to do.".into()),
            (Settlement::NotLanded(_) | Settlement::Overtaken(_), _) => (
                Command::Back,
                "back",
                "Go back, and start it again if you still want it. It can no longer land.".into(),
            ),
            (Settlement::NotYet(_), Resend::Safe) => {
                (Command::Confirm, "send it again", "Send it again. It cannot apply twice.".into())
            }
            (Settlement::NotYet(_), Resend::Ask) => (
                Command::Refresh,
                "look again",
                format!(
                    "Look again. It may still land, so sending it again could apply it twice.\n\
                     To take that risk:\n  tiebreak recover --resend {id}\nTo give it up:\n  tiebreak recover --dismiss {id}"
                ),
            ),
            (Settlement::Unknown(_), _) => {
                (Command::Refresh, "look again", "Look again. That sends nothing.".into())
            }
        })
    }

    fn page(&self, canvas: &Canvas, width: u16) -> Page {
        let (theme, mut page) = (canvas.theme, Page::new(width));
        let label = |text: &str| Span::styled(format!("{text:10}"), theme.dim);
        page.item(label("Intent"), &self.write.intent.summary, theme.strong);
        page.item(
            label("Sent"),
            &format!("{}, to {}", age(self.write.time()), self.write.location),
            Style::new(),
        );
        page.gap();
        if let Some(found) = &self.found {
            page.item(label("Evidence"), found.evidence(), Style::new());
        }
        if let Some(Settlement::Landed(landed)) = &self.found {
            landed.notes.iter().for_each(|note| page.item(label(""), note, Style::new()));
        }
        page.line(vec![label("Verdict"), self.verdict(theme)]);
        page.gap();
        page
    }
}

impl Recovery {
    pub fn new(session: Session, writes: Vec<Unsettled>, selected: usize) -> Self {
        let cases = writes.into_iter().map(|write| Case { write, found: None }).collect();
        let mut list = List::default();
        list.selected = selected;
        Self { session, cases, working: None, list, scroll: Scroll::default() }
    }

    fn next_step(&self) -> Option<(Command, &'static str, String)> {
        self.cases.get(self.list.selected).filter(|_| self.working.is_none())?.next_step()
    }

    fn work_on(&mut self, index: usize, resend: bool, effects: &mut Effects) {
        let Some(case) = self.cases.get_mut(index) else { return };
        case.found = None;
        let (session, write) = (self.session.clone(), case.write.clone());
        let work = move |observer| pursue(session, write, resend, observer);
        self.working = Some(effects.run(work, move |this: &mut Self, found, effects| {
            (this.working, this.cases[index].found) = (None, Some(found));
            effects.discard_input();
        }));
    }
}

impl Screen for Recovery {
    fn offer(&self, offers: &mut Offers) {
        if let Some((command, hint, _)) = self.next_step() {
            offers.hint(&[command], hint);
        }
        if self.cases.len() > 1 {
            offers.hint(&[Command::Down, Command::Up], "other write");
        }
        offers.hint(&[Command::Back], "back");
        offers.scrolling();
    }

    fn act(&mut self, action: Action, effects: &mut Effects) {
        let (index, count) = (self.list.selected, self.cases.len());
        match action {
            Action::Run(Command::Back) => effects.close(),
            Action::Run(Command::Confirm) => self.work_on(index, true, effects),
            Action::Run(Command::Refresh) => self.work_on(index, false, effects),
            Action::Run(Command::Accept) => {
                let found = self.cases.get_mut(index).and_then(|case| case.found.as_mut());
                if let Some(Settlement::Landed(landed)) = found
                    && let Some(Next::Review(next)) = landed.next.take()
                {
                    effects.open(Opening::new(self.session.clone(), Start::new(next)));
                }
            }
            Action::Run(Command::PageDown | Command::PageUp) => _ = self.scroll.act(action),
            _ => _ = self.list.act(action, WRITES, count),
        }
    }

    fn prepare(&mut self, effects: &mut Effects) {
        let due = self.cases.iter().position(|case| case.found.is_none());
        if let Some(index) = due.filter(|_| self.working.is_none()) {
            self.work_on(index, false, effects);
        }
    }

    fn draw(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let theme = canvas.theme;
        title_bar(canvas, &mut area, "recovery", &self.session.backend.location().to_string(), "");
        let height = cells(self.cases.len() + 2).min(area.height / 3);
        let heading = Heading { focused: true, ..Heading::new("Writes whose answer was lost") };
        let inside = canvas.panel(take_top(&mut area, height), heading);
        self.list.draw(canvas, inside, WRITES, self.cases.len(), |canvas, mut row, index| {
            canvas.put(&mut row, " ");
            cell(canvas, &mut row, 20, self.cases[index].verdict(theme));
            canvas.line(row, self.cases[index].write.intent.summary.as_str());
        });
        let Some(case) = self.cases.get(self.list.selected) else { return };
        let mut inside = column(canvas.panel(area, Heading::new("What is known")));
        take_top(&mut inside, 1);
        let mut page = case.page(canvas, inside.width);
        match (self.next_step(), &self.working) {
            (Some((command, _, why)), _) => page.choice(canvas, command, &why),
            (None, Some(job)) => {
                page.item(canvas.spinner(), &format!(" {}", job.note().unwrap_or_default()), theme.dim)
            }
            (None, None) => {}
        }
        page.draw(canvas, inside, &mut self.scroll);
    }
}
