//! The Submit tab: what will be written and where, and what still stands in the way.

use std::collections::BTreeMap;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::conflicts::describe_decision;
use super::desk::{Desk, Tab};
use super::header::spoken;
use super::typing::{Target, Typing};
use super::{ReviewScreen, View};
use crate::backend::{self, Checked};
use crate::model::{Count, Reason, short};
use crate::review::{Confirmed, Subject};
use crate::ui::canvas::{Canvas, Heading, cells, take_bottom, take_top};
use crate::ui::commands::Command;
use crate::ui::effects::{Effects, Job};
use crate::ui::overlays::Prompt;
use crate::ui::screen::{Action, Offers, Spot};
use crate::ui::widgets::{Page, Scroll, column};

const PROBLEMS: &str = "problems";
const MOST_LISTED: usize = 8;
const MOST_OUTPUT_LINES: usize = 200;

#[derive(Default)]
enum Check {
    #[default]
    Due,
    Running(Job),
    Cancelled,
    Ended(Checked),
}

#[derive(Default)]
pub struct Submit {
    /// The check, the acceptance and the refusal are about this result only.
    revision: u64,
    check: Check,
    accepted: bool,
    refusal: Option<backend::Error>,

    /// The user confirmed while problems were still being looked for.
    pub confirmed: bool,
    scroll: Scroll,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Obstacle {
    Undecided,
    Working,
    Problems,
    Unchecked,
    CheckFailed,
    Departs,
    Reason,
}

impl Submit {
    pub fn refused(&mut self, error: backend::Error) {
        (self.refusal, self.scroll) = (Some(error), Scroll::default());
    }

    fn obstacle(&self, desk: &Desk) -> Option<Obstacle> {
        let check = desk.start.check.as_ref().map(|_| &self.check);
        let failed = matches!(check, Some(Check::Ended(Checked { passed: false, .. })));
        let obstacles = [
            (Obstacle::Undecided, desk.undecided() > 0),
            (Obstacle::Working, !desk.is_current()),
            (Obstacle::Unchecked, check.is_some_and(|check| !matches!(check, Check::Ended(_)))),
            (Obstacle::Problems, !desk.problems.is_empty() && !self.accepted),
            (Obstacle::CheckFailed, failed && !self.accepted),
            (Obstacle::Departs, desk.departs() == Some(true) && !self.accepted),
            (
                Obstacle::Reason,
                matches!(desk.review.preview().reason, Reason::Needed(_)) && desk.start.reason.is_none(),
            ),
        ];
        obstacles.into_iter().find_map(|(obstacle, present)| present.then_some(obstacle))
    }

    fn confirm(&mut self, desk: &mut Desk, effects: &mut Effects) {
        match self.obstacle(desk) {
            _ if desk.stale.is_some() => desk.refresh(None, effects),
            // A replay can change what is on screen, so only a search for problems is waited for.
            Some(Obstacle::Working) if desk.review.preview().steps.is_empty() => self.confirmed = true,
            Some(obstacle) => effects.warn(format!("Not yet: {}", self.explain(desk, obstacle))),
            None => {
                self.refusal = None;
                let confirmed = Confirmed {
                    choices: desk.review.choices_in_force(),
                    message: desk.review.message().map(String::from),
                    accept_problems: self.accepted,
                    early: false,
                };
                desk.land(confirmed, effects);
            }
        }
    }

    fn explain(&self, desk: &Desk, obstacle: Obstacle) -> String {
        match obstacle {
            Obstacle::Undecided => format!("{} still to decide", Count(desk.undecided(), "conflict")),
            Obstacle::Working if !desk.replayed && desk.replaying.is_none() => {
                "the replay stopped; refresh to start it again".into()
            }
            Obstacle::Working => "still working out the result".into(),
            Obstacle::Problems => format!("{} to fix or accept", Count(desk.problems.len(), "problem")),
            Obstacle::Unchecked if matches!(self.check, Check::Cancelled) => "the check was cancelled".into(),
            Obstacle::Unchecked => "the check is running".into(),
            Obstacle::CheckFailed => "the check failed".into(),
            Obstacle::Departs => "this is not the result that was handed over".into(),
            Obstacle::Reason => "this needs a reason".into(),
        }
    }

    fn run_check(&mut self, desk: &Desk, command: String, effects: &mut Effects) {
        let (plan, choices) = (desk.plan.clone(), desk.review.choices_in_force());
        let work = async move |observer| plan.check(&choices, &command, &observer).await;
        self.accepted = false;
        self.check = Check::Running(effects.run(work, |screen: &mut ReviewScreen, checked, effects| {
            let failed = |error: backend::Error| Checked { passed: false, output: error.to_string() };
            let checked = checked.unwrap_or_else(failed);
            if checked.passed {
                effects.say("The check passed");
            } else {
                effects.warn("The check failed");
            }
            screen.views.submit.check = Check::Ended(checked);
        }));
    }

    fn page(&self, desk: &Desk, canvas: &mut Canvas, width: u16) -> Page {
        let (theme, preview) = (canvas.theme, desk.review.preview());
        let mut page = Page::new(width);
        let section = |page: &mut Page, title: &str, rows: Vec<(String, Style)>| {
            let more = rows.len().saturating_sub(MOST_LISTED);
            let more = (more > 0).then(|| (format!("and {more} more"), theme.dim));
            let mut title = title;
            for (text, style) in rows.into_iter().take(MOST_LISTED).chain(more) {
                page.item(
                    Span::styled(format!("{:10}", std::mem::take(&mut title)), theme.dim),
                    &text,
                    style,
                );
            }
        };
        if let Some(refusal) = &self.refusal {
            page.item(Span::styled("✗ ", theme.bad), &format!("Nothing was written: {refusal}"), theme.bad);
            if let backend::Error::Refused { output: Some(output), .. } = refusal {
                add_output(&mut page, canvas, output.lines());
            }
            page.gap();
        }
        if let Some(change) = &preview.traffic {
            crate::ui::deploy::add_bars(&mut page, canvas, change, width);
        }
        let effects = preview.no_change.iter().chain(&preview.effects);
        section(&mut page, "Effect", effects.map(|effect| (effect.clone(), theme.strong)).collect());
        let blocked = preview.blocked.iter().filter(|_| self.refusal.is_none());
        section(&mut page, "Blocked", blocked.map(|blocked| (blocked.clone(), theme.warning)).collect());
        page.gap();
        section(&mut page, "Result", vec![(summary(desk), Style::new())]);
        section(&mut page, "Decided", decided_files(desk).map(|text| (text, Style::new())).collect());
        let left_out = preview.steps.iter().filter(|step| step.state.is_left_out()).map(|step| {
            let (id, subject) = (short(&step.commit.id), step.commit.subject());
            (format!("{id} {subject} ({})", step.state.label()), theme.warning)
        });
        section(&mut page, "Left out", left_out.collect());
        let origin = desk.departs().map(|departs| match departs {
            true => ("⚠ Differs from the decisions in the file".into(), theme.warning),
            false => ("✓ Exactly the decisions in the file".into(), theme.good),
        });
        section(&mut page, "--from", Vec::from_iter(origin));
        let bound =
            preview.bound.iter().map(|(name, value)| format!("{}  {}", short(value), spoken(preview, name)));
        let hashes = [format!("{}  preview", short(&preview.hash))].into_iter().chain(bound);
        section(&mut page, "Bound to", hashes.map(|text| (text, Style::new())).collect());
        if let Some(message) = desk.review.message() {
            page.gap();
            page.item(Span::styled("Message   ", theme.dim), message.trim_end(), Style::new());
        }
        if let Reason::Needed(rule) = &preview.reason {
            section(&mut page, "Rule", vec![(rule.clone(), theme.warning)]);
        }
        section(
            &mut page,
            "Reason",
            Vec::from_iter(desk.reason().map(|reason| (reason.into(), Style::new()))),
        );
        for (index, problem) in desk.problems.iter().enumerate().take(MOST_OUTPUT_LINES) {
            let label = if index == 0 {
                page.gap();
                "Problems"
            } else {
                ""
            };
            let text = format!("⚠ {}:{}  {}", problem.path, problem.line, problem.message);
            section(&mut page, label, vec![(text, if self.accepted { theme.dim } else { theme.bad })]);
            page.target(Action::Click(Spot::new(PROBLEMS, index)));
        }
        let comments = desk.review.comments().iter().map(|comment| {
            let line = if let Subject::Line(line) = comment.on { format!(":{line}") } else { String::new() };
            (format!("{}{line}  {}", comment.path, comment.text), Style::new())
        });
        if !desk.review.comments().is_empty() {
            page.gap();
            section(&mut page, "Comments", comments.collect());
        }
        if let Some(command) = &desk.start.check {
            let (state, style, output) = match &self.check {
                Check::Due => ("○ waiting:".into(), theme.dim, String::new()),
                Check::Cancelled => ("○ cancelled:".into(), theme.warning, String::new()),
                Check::Running(job) => {
                    let notes = job.recent_notes();
                    let last = notes[notes.len().saturating_sub(MOST_LISTED)..].join("\n");
                    (canvas.spinner().content, theme.accent, last)
                }
                Check::Ended(Checked { passed: true, .. }) => ("✓ passed:".into(), theme.good, String::new()),
                Check::Ended(Checked { output, .. }) => ("✗ failed:".into(), theme.bad, output.clone()),
            };
            page.gap();
            section(&mut page, "Check", vec![(format!("{state} {command}"), style)]);
            add_output(&mut page, canvas, output.lines());
        }
        page
    }
}

fn add_output<'a>(page: &mut Page, canvas: &Canvas, lines: impl DoubleEndedIterator<Item = &'a str>) {
    let last: Vec<_> = lines.rev().take(MOST_OUTPUT_LINES).collect();
    for line in last.into_iter().rev() {
        let line = &line[..line.floor_char_boundary(1000)];
        page.item(Span::styled("  │ ", canvas.theme.border), line, Style::new());
    }
}

fn summary(desk: &Desk) -> String {
    let (preview, choices) = (desk.review.preview(), desk.review.choices());
    let counts = [
        (preview.changes.len(), "file", "changed"),
        (desk.review.order().len() - desk.undecided(), "conflict", "decided"),
        (choices.edits.len(), "file", "edited"),
        (preview.steps.iter().filter(|step| step.state.is_left_out()).count(), "commit", "left out"),
    ];
    let parts = counts
        .iter()
        .filter(|part| part.0 > 0)
        .map(|(count, noun, verb)| format!("{} {verb}", Count(*count, noun)));
    parts.collect::<Vec<_>>().join(", ")
}

/// A line for each file with decisions, such as `limits.yaml: main; 2 × new text`.
fn decided_files(desk: &Desk) -> impl Iterator<Item = String> {
    let (preview, choices) = (desk.review.preview(), desk.review.choices());
    let files = preview.files.iter().zip(&desk.decided).filter(|(_, decided)| **decided > 0);
    files.map(|(file, _)| {
        let mut counts = BTreeMap::<String, usize>::new();
        for decision in file.document.conflicts.iter().filter_map(|it| choices.decisions.get(&it.id)) {
            *counts.entry(describe_decision(decision, &preview.sides)).or_default() += 1;
        }
        let taken = counts
            .into_iter()
            .map(|(what, count)| if count > 1 { format!("{count} × {what}") } else { what });
        let commit = file.step.map(|step| format!(" in commit {}", step + 1)).unwrap_or_default();
        format!("{}{commit}: {}", file.path, taken.collect::<Vec<_>>().join("; "))
    })
}

impl View for Submit {
    fn offer(&self, desk: &Desk, offers: &mut Offers) {
        let preview = desk.review.preview();
        let obstacle = self.obstacle(desk);
        match obstacle {
            None => offers.hint(&[Command::Confirm], "confirm"),
            Some(Obstacle::Undecided) => offers.hint(&[Command::Accept], "decide them"),
            Some(Obstacle::Problems) => offers.hint(&[Command::Accept], "open the problem"),
            Some(_) => {}
        }
        if matches!(obstacle, Some(Obstacle::Problems | Obstacle::CheckFailed | Obstacle::Departs)) {
            offers.hint(&[Command::Override], "accept anyway");
        } else if self.accepted {
            offers.add(&[Command::Override]);
        }
        if let Some(next) = self.refusal.as_ref().and_then(backend::Error::instead) {
            offers.hint(&[Command::Accept], format!("{} instead", next.name()));
        }
        if matches!(self.check, Check::Running(_)) {
            offers.hint(&[Command::Back], "cancel the check");
        } else if desk.home() != Tab::Submit {
            offers.hint(&[Command::Back], "back");
        }
        if preview.reason != Reason::NotTaken {
            offers.hint(&[Command::Comment], "give a reason");
        }
        if preview.message.is_some() {
            offers.hint(&[Command::Edit], "edit message");
            offers.add(&[Command::EditOutside]);
        }
        if preview.abilities.check {
            offers.hint(&[Command::Check], "run a check");
        }
        offers.add(&[Command::Confirm]);
        offers.scrolling();
    }

    fn act(&mut self, desk: &mut Desk, action: Action, effects: &mut Effects) {
        let open_problem = |desk: &mut Desk, index: usize| {
            desk.wanted_line = desk.problems.get(index).map(|problem| (problem.path.clone(), problem.line));
            desk.tab = Tab::Changes;
        };
        match action {
            Action::Run(Command::Confirm) => self.confirm(desk, effects),
            Action::Run(Command::Override) => self.accepted = !self.accepted,
            Action::Run(Command::Accept) => match self.refusal.as_ref().filter(|it| it.instead().is_some()) {
                Some(refusal) => desk.lead_on(refusal, effects),
                None if desk.go_to_undecided() => desk.tab = Tab::Conflicts,
                None => open_problem(desk, 0),
            },
            Action::Click(spot) if spot.name == PROBLEMS => open_problem(desk, spot.index),
            Action::Run(Command::Back) if matches!(self.check, Check::Running(_)) => {
                self.check = Check::Cancelled
            }
            Action::Run(Command::Back) => desk.tab = desk.home(),
            Action::Run(command @ (Command::Edit | Command::EditOutside)) => {
                let message = desk.review.message().unwrap_or_default().as_bytes();
                let mut typing = Typing::new(Target::Message, "COMMIT_EDITMSG".into(), message, 0);
                typing.editor.place(0, usize::MAX);
                desk.edit(typing, command, effects);
            }
            Action::Run(Command::Check) => {
                let title = "A shell command that must pass on the result; empty for none";
                let command = desk.start.check.as_deref().unwrap_or_default();
                effects.open(Prompt::new(title, command, |screen: &mut ReviewScreen, command, _| {
                    screen.desk.start.check = Some(command).filter(|command| !command.trim().is_empty());
                    screen.views.submit.check = Check::Due;
                }));
            }
            Action::Run(Command::Comment) => {
                let keep = |screen: &mut ReviewScreen, reason: String, _: &mut Effects| {
                    screen.desk.start.reason = Some(reason).filter(|reason| !reason.trim().is_empty());
                };
                effects.open(Prompt::new(
                    "The reason, which stays in the history",
                    desk.start.reason.as_deref().unwrap_or_default(),
                    keep,
                ));
            }
            _ => _ = self.scroll.act(action),
        }
    }

    fn holds_back(&self) -> bool {
        matches!(self.check, Check::Running(_))
    }

    fn prepare(&mut self, desk: &mut Desk, effects: &mut Effects) {
        if self.revision != desk.revision {
            *self = Self { revision: desk.revision, ..Self::default() };
        }
        if let (Check::Due, Some(Obstacle::Unchecked), Some(command)) =
            (&self.check, self.obstacle(desk), &desk.start.check)
        {
            self.run_check(desk, command.clone(), effects);
        }
        if self.confirmed && desk.is_current() {
            self.confirmed = false;
            self.confirm(desk, effects);
        }
    }

    fn draw(&mut self, desk: &Desk, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme;
        let mut inside = column(canvas.panel(area, Heading::new(Span::styled("Submit", theme.strong))));
        take_top(&mut inside, 1);
        let page = self.page(desk, canvas, inside.width);
        inside.height = inside.height.min(cells(page.height() + 3));
        let mut verdict = take_bottom(&mut inside, 3);
        take_top(&mut verdict, 1);
        page.draw(canvas, inside, &mut self.scroll);
        let line = match self.obstacle(desk) {
            _ if desk.stale.is_some() => {
                vec![Span::styled("⚠ This preview is out of date, and cannot land.", theme.warning)]
            }
            Some(obstacle) => {
                vec![Span::styled(format!("○ Not ready: {}.", self.explain(desk, obstacle)), theme.warning)]
            }
            None if self.refusal.is_some() => {
                let key = canvas.keymap.label(Command::Confirm);
                vec![Span::styled(
                    format!("○ Refused. Once that is put right, {key} tries again."),
                    theme.warning,
                )]
            }
            None if desk.review.preview().blocked.is_some() => {
                let key = canvas.keymap.label(Command::Confirm);
                vec![Span::styled(
                    format!("○ Blocked. Once that is put right, {key} confirms."),
                    theme.warning,
                )]
            }
            None => {
                canvas.target(Rect { height: 1, ..verdict }, Action::Run(Command::Confirm));
                let ready = if self.accepted { "✓ Ready, with faults accepted." } else { "✓ Ready." };
                let confirm =
                    Span::styled(format!(" {} ", canvas.keymap.label(Command::Confirm)), theme.badge);
                vec![Span::styled(ready, theme.good), " Press ".into(), confirm, " to confirm.".into()]
            }
        };
        canvas.line(verdict, line);
    }
}
