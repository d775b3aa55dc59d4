//! One commit of a rebase: what it changed originally, against what it changes when replayed.

use std::collections::BTreeMap;
use std::sync::Arc;

use ratatui::layout::{Constraint, Direction, Layout, Rect};
use ratatui::text::Span;

use crate::backend::{self, Plan, StepChanges};
use crate::model::{Change, FilePath, short};
use crate::ui::canvas::{Canvas, Heading, take_top};
use crate::ui::commands::Command;
use crate::ui::effects::{Effects, Job};
use crate::ui::screen::{Action, Offers, Screen};
use crate::ui::widgets::{DiffView, badge, describe_version, load_diff};

const SIDES: [&str; 2] = ["Before the rebase", "After the rebase"];

/// A diff, or why there is none.
type Side = Result<DiffView, String>;

pub struct Compare {
    plan: Arc<dyn Plan>,
    step: usize,
    files: Option<Vec<(FilePath, [Option<Change>; 2])>>,
    file: usize,
    sides: Option<[Side; 2]>,
    loading: Option<Job>,
}

impl Compare {
    pub fn new(plan: Arc<dyn Plan>, step: usize) -> Self {
        Self { plan, step, files: None, file: 0, sides: None, loading: None }
    }

    fn listed(&mut self, changes: backend::Result<StepChanges>, effects: &mut Effects) {
        let changes = match changes {
            Ok(changes) => changes,
            Err(error) => return effects.fail(error),
        };
        let mut files: BTreeMap<_, [Option<Change>; 2]> = BTreeMap::new();
        for (side, list) in [changes.before, changes.after].into_iter().enumerate() {
            for change in list {
                let path = change.path.clone();
                files.entry(path).or_default()[side] = Some(change);
            }
        }
        (self.files, self.loading) = (Some(files.into_iter().collect()), None);
    }

    fn go_to_file(&mut self, file: usize) {
        if file < self.files.as_ref().map_or(0, Vec::len) {
            (self.file, self.sides, self.loading) = (file, None, None);
        }
    }

    fn go_to_step(&mut self, step: usize) {
        if step < self.plan.preview().steps.len() {
            *self = Self::new(self.plan.clone(), step);
        }
    }
}

async fn load_side(plan: Arc<dyn Plan>, change: Option<Change>) -> Side {
    let change = change.ok_or("The commit does not touch this file.")?;
    load_diff(plan, change, None, false).await.map_err(|error| error.to_string())
}

impl Screen for Compare {
    fn offer(&self, offers: &mut Offers) {
        offers.hint(&[Command::Back], "back");
        offers.hint(&[Command::NextFile, Command::PreviousFile], "file");
        offers.hint(&[Command::Next, Command::Previous], "commit");
        offers.hint(&[Command::Fold], "fold");
        offers.add(&[Command::Wrap, Command::Left, Command::Right]);
        offers.scrolling();
    }

    fn act(&mut self, action: Action, effects: &mut Effects) {
        match action {
            Action::Run(Command::Back) => effects.close(),
            Action::Run(Command::NextFile) => self.go_to_file(self.file + 1),
            Action::Run(Command::PreviousFile) => self.go_to_file(self.file.wrapping_sub(1)),
            Action::Run(Command::Next) => self.go_to_step(self.step + 1),
            Action::Run(Command::Previous) => self.go_to_step(self.step.wrapping_sub(1)),
            _ => {
                for (side, name) in self.sides.iter_mut().flatten().zip(SIDES) {
                    if !matches!(action, Action::Click(spot) if spot.name != name) {
                        side.iter_mut().for_each(|view| view.act(action));
                    }
                }
            }
        }
    }

    fn prepare(&mut self, effects: &mut Effects) {
        if self.loading.is_some() {
            return;
        }
        let (plan, step) = (self.plan.clone(), self.step);
        let Some(files) = &self.files else {
            return self.loading =
                Some(effects.run(async move |_| plan.compare_step(step).await, Self::listed));
        };
        if let Some((_, [before, after])) = files.get(self.file).cloned() {
            let work = async move |_| [load_side(plan.clone(), before).await, load_side(plan, after).await];
            self.loading = Some(effects.run(work, |this: &mut Self, sides, _| this.sides = Some(sides)));
        }
    }

    fn draw(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let (theme, preview) = (canvas.theme, self.plan.preview());
        let Some(step) = preview.steps.get(self.step) else { return };
        let mut top = take_top(&mut area, 1);
        canvas.put_right(&mut top, Span::styled(format!(" preview {} ", short(&preview.hash)), theme.dim));
        let place = badge(canvas, &format!("commit {} of {}", self.step + 1, preview.steps.len()));
        let state = Span::styled(format!(" · {}", step.state.label()), theme.dim);
        canvas.line(top, vec![place, format!(" {}", describe_version(&step.commit).0).into(), state]);
        let row = take_top(&mut area, 1);
        let Some(files) = &self.files else {
            let spinner = canvas.spinner();
            return canvas.line(row, vec![" ".into(), spinner]);
        };
        let Some((path, _)) = files.get(self.file) else { return canvas.line(row, " It changes no file.") };
        let path = path.to_string();
        let place = Span::styled(format!(" file {} of {} · ", self.file + 1, files.len()), theme.dim);
        canvas.line(row, vec![place, Span::styled(&path, theme.strong)]);
        let direction = if area.width >= 120 { Direction::Horizontal } else { Direction::Vertical };
        let areas: [Rect; 2] = Layout::new(direction, [Constraint::Fill(1); 2]).areas(area);
        for (index, area) in areas.into_iter().enumerate() {
            let inside = canvas.panel(area, Heading::new(SIDES[index]));
            match self.sides.as_mut().map(|sides| &mut sides[index]) {
                Some(Ok(view)) => view.draw(canvas, inside, SIDES[index], &path, ""),
                Some(Err(reason)) => canvas.prose(inside, &format!(" {reason}"), theme.dim),
                None => {}
            }
        }
    }
}
