//! The diff of one part, loaded behind the screen that shows it.

use std::sync::Arc;

use bytes::Bytes;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::parts::Part;
use crate::backend::{self, Backend, Observer};
use crate::model::Content;
use crate::ui::canvas::{Canvas, Heading};
use crate::ui::commands::Command;
use crate::ui::effects::Effects;
use crate::ui::overlays::Prompt;
use crate::ui::screen::{Action, Offers, Screen};
use crate::ui::widgets::{DiffView, Fetched, Note, Tint, diff_of, shorten_path};

pub const DIFF: &str = "diff";

/// Finds the viewer in its screen.
pub type Place<S> = fn(&mut S) -> &mut Viewer;

#[derive(Default)]
pub struct Viewer {
    part: Option<Part>,
    view: Fetched<DiffView>,
    side_by_side: bool,
    query: String,
}

async fn load((backend, part): (Arc<dyn Backend>, Part), _: Observer) -> backend::Result<DiffView> {
    let read = async |content: &Option<Content>| match content {
        Some(content) => backend.load(content).await,
        None => Ok(Bytes::new()),
    };
    let (before, after) = tokio::try_join!(read(&part.change.before), read(&part.change.after))?;
    let mut view = diff_of(&part.change, before, after, false).await?;
    if !part.changed {
        view.act(Action::Run(Command::Fold));
    }
    Ok(view)
}

impl Viewer {
    /// Call this from the screen's `prepare`, with the part that it wants shown and the notes on it.
    pub fn show<S: Screen>(
        &mut self,
        part: Option<&Part>,
        mut notes: Vec<Note>,
        backend: &Arc<dyn Backend>,
        place: Place<S>,
        effects: &mut Effects,
    ) {
        if self.part.as_ref() != part {
            (self.part, self.view) = (part.cloned(), Fetched::default());
        }
        let Some(part) = part else { return };
        self.view.fetch(
            effects,
            move |screen| &mut place(screen).view,
            &(backend.clone(), part.clone()),
            load,
        );
        if let Some(view) = &mut self.view.value {
            let renamed = part.change.from.as_ref().map(|from| format!("renamed from {from}"));
            let remarks = renamed.into_iter().chain(part.change.note.clone());
            notes.extend(remarks.map(|text| Note { line: 0, tint: Tint::Remark, text }));
            view.set_side_by_side(self.side_by_side);
            view.set_notes(notes);
        }
    }

    /// The line of the new side that the cursor is on, counted from 1.
    pub fn line(&self) -> Option<u32> {
        self.part.as_ref()?.change.after.as_ref()?;
        self.view.value.as_ref()?.line().try_into().ok().filter(|line| *line > 0)
    }

    pub fn is_on_fold(&self) -> bool {
        self.view.value.as_ref().is_some_and(DiffView::is_on_fold)
    }

    /// Goes to the next or previous change, if this part has one.
    pub fn step(&mut self, forward: bool) -> bool {
        self.view.value.as_mut().is_some_and(|view| view.step(forward))
    }

    pub fn offer(&self, offers: &mut Offers) {
        use Command::*;
        if self.is_on_fold() {
            offers.hint(&[Accept], "unfold");
        }
        if self.view.value.is_some() {
            offers.hint(&[Search], "search");
            offers.hint(&[Split], if self.side_by_side { "unified" } else { "side by side" });
            offers.add(&[FindNext, FindPrevious, Fold, Wrap, Left, Right]);
        }
    }

    fn search(&mut self, forward: bool, effects: &mut Effects) {
        let Some(view) = self.view.value.as_mut().filter(|_| !self.query.is_empty()) else { return };
        if !view.search(&self.query, forward, true) && !view.search(&self.query, forward, false) {
            effects.warn(format!("No match for {}", self.query));
        }
    }

    pub fn act<S: Screen>(&mut self, action: Action, place: Place<S>, effects: &mut Effects) {
        match action {
            Action::Run(Command::Split) => self.side_by_side = !self.side_by_side,
            Action::Run(Command::Search) => {
                effects.open(Prompt::new("Search", "", move |screen, query, effects| {
                    let this = place(screen);
                    this.query = query;
                    this.search(true, effects);
                }))
            }
            Action::Run(command @ (Command::FindNext | Command::FindPrevious)) => {
                self.search(command == Command::FindNext, effects);
            }
            _ => self.view.value.iter_mut().for_each(|view| view.act(action)),
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, remark: String, focused: bool) {
        let (theme, Some(part)) = (canvas.theme, &self.part) else { return };
        let mut title =
            vec![Span::styled(shorten_path(&part.label, usize::from(area.width) / 2), theme.strong)];
        if let Some([added, removed]) =
            self.view.value.as_ref().filter(|_| part.changed).map(DiffView::totals)
        {
            title.push(Span::styled(format!("  +{added}"), theme.good));
            title.push(Span::styled(format!(" -{removed}"), theme.bad));
        }
        let remark = Span::styled(remark, theme.dim).into();
        let inside = canvas.panel(area, Heading { title: title.into(), remark, focused });
        match &mut self.view.value {
            Some(view) => view.draw(canvas, inside, DIFF, &part.change.path.to_string(), &self.query),
            None => self.view.draw_absence(canvas, inside),
        }
    }
}
