//! The commits of a rebase: as a strip above the conflicts, and as a tab.

use ratatui::layout::{Margin, Rect};
use ratatui::text::Span;

use super::View;
use super::compare::Compare;
use super::desk::{Desk, Tab};
use crate::model::{StepState, short};
use crate::review::Position;
use crate::ui::canvas::{Canvas, Heading};
use crate::ui::commands::Command;
use crate::ui::effects::Effects;
use crate::ui::screen::{Action, Offers};
use crate::ui::widgets::{List, describe_version};

const STEPS: &str = "steps";

#[derive(Default)]
pub struct Commits {
    list: List,
}

/// The indexes of the preview's files that conflict in a step.
fn files_of(desk: &Desk, step: usize) -> std::ops::Range<usize> {
    let files = &desk.review.preview().files;
    files.partition_point(|file| file.step < Some(step))
        ..files.partition_point(|file| file.step <= Some(step))
}

/// A step's sign and its state in words.
fn state(desk: &Desk, canvas: &Canvas, index: usize) -> (Span<'static>, &'static str) {
    let (theme, preview) = (canvas.theme, desk.review.preview());
    let state = preview.steps[index].state;
    let is_decided = |file: usize| desk.decided[file] == preview.files[file].document.conflicts.len();
    let (sign, style) = match state {
        StepState::Conflicted if files_of(desk, index).all(is_decided) => {
            return (Span::styled("✓", theme.good), "decided");
        }
        StepState::Conflicted => ("!", theme.warning),
        StepState::Clean => ("●", theme.good),
        StepState::Empty => ("∅", theme.dim),
        StepState::AlreadyUpstream => ("=", theme.dim),
        StepState::Dropped => ("✗", theme.bad),
        StepState::Waiting => ("○", theme.dim),
    };
    (Span::styled(sign, style), state.label())
}

/// A sign for each commit near the current one, then that one's subject.
pub fn draw_strip(desk: &Desk, canvas: &mut Canvas, mut row: Rect, current: usize) {
    let (theme, steps) = (canvas.theme, &desk.review.preview().steps);
    let Some(step) = steps.get(current) else { return };
    canvas.target(row, Action::Run(Command::Commits));
    let room = usize::from(row.width / 6);
    let first = current.saturating_sub(room / 2).min(steps.len().saturating_sub(room));
    let last = (first + room).min(steps.len());
    canvas.put(&mut row, Span::styled(if first > 0 { " …" } else { " " }, theme.dim));
    for index in first..last {
        let (sign, _) = state(desk, canvas, index);
        let spans = if index == current { vec!["[".into(), sign, "]".into()] } else { vec![sign] };
        canvas.put(&mut row, spans);
        canvas.put(&mut row, " ");
    }
    if desk.replaying.is_some() {
        let spinner = canvas.spinner();
        canvas.put_right(&mut row, vec![spinner, Span::styled(" replaying ", theme.dim)]);
    }
    let more = if last < steps.len() { "… " } else { "" };
    let place = format!("{more} commit {} of {} · {} ", current + 1, steps.len(), short(&step.commit.id));
    canvas.line(row, vec![Span::styled(place, theme.dim), step.commit.subject().into()]);
}

impl View for Commits {
    fn offer(&self, desk: &Desk, offers: &mut Offers) {
        let Some(step) = desk.review.preview().steps.get(self.list.selected) else { return };
        if step.state != StepState::Waiting {
            offers.hint(&[Command::Accept], "before and after");
        }
        if !files_of(desk, self.list.selected).is_empty() {
            offers.hint(&[Command::Next], "its conflicts");
        }
        let dropped = desk.review.choices().drop.contains(&step.commit.id);
        offers.hint(&[Command::Drop], if dropped { "put back" } else { "leave out" });
        offers.scrolling();
    }

    fn act(&mut self, desk: &mut Desk, action: Action, effects: &mut Effects) {
        let step = self.list.selected;
        match action {
            Action::Run(Command::Accept) => effects.open(Compare::new(desk.plan.clone(), step)),
            Action::Run(Command::Drop) => desk.toggle_dropped(step, effects),
            Action::Run(Command::Next) => {
                desk.go_to(Position { file: files_of(desk, step).start, conflict: 0 });
                desk.tab = Tab::Conflicts;
            }
            Action::Run(Command::Back) => desk.tab = desk.home(),
            _ => _ = self.list.act(action, STEPS, desk.review.preview().steps.len()),
        }
    }

    fn draw(&mut self, desk: &Desk, canvas: &mut Canvas, area: Rect) {
        let (theme, steps) = (canvas.theme, &desk.review.preview().steps);
        let mut heading = Heading::new(vec![
            Span::styled("Commits", theme.strong),
            Span::styled(" · oldest first", theme.dim),
        ]);
        if let Some(job) = &desk.replaying {
            let note = format!(" {}", job.note().unwrap_or("replaying".into()));
            heading.remark = vec![canvas.spinner(), Span::styled(note, theme.dim)].into();
        }
        let inside = canvas.panel(area, heading).inner(Margin::new(1, 0));
        self.list.draw(canvas, inside, STEPS, steps.len(), |canvas, mut row, index| {
            let (sign, label) = state(desk, canvas, index);
            let label = Span::styled(format!(" {label:17}"), sign.style);
            canvas.put(&mut row, vec![" ".into(), sign, label]);
            let (what, who) = describe_version(&steps[index].commit);
            if row.width > 80 {
                canvas.put_right(&mut row, Span::styled(format!(" {who} "), theme.dim));
            }
            canvas.line(row, what);
        });
    }
}
