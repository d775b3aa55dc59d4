//! The demo's first screen, which lists the stories.

use std::sync::{Arc, OnceLock};

use clap::ValueEnum;
use ratatui::layout::{Constraint, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Span;

use super::story::Story;
use crate::ui::canvas::{Canvas, cells, take_top};
use crate::ui::commands::Command;
use crate::ui::effects::Effects;
use crate::ui::screen::{Action, Offers, Screen};
use crate::ui::widgets::{List, Page, Scroll, badge};

const STORIES: &str = "stories";

pub struct Menu {
    list: List,
    finished: Vec<Story>,
    /// How the last story ended.
    outcome: Option<String>,
    pub chosen: Arc<OnceLock<Story>>,
}

impl Menu {
    pub fn new(selected: usize, finished: Vec<Story>, outcome: Option<String>) -> Self {
        let mut list = List::default();
        list.selected = selected;
        Self { list, finished, outcome, chosen: Arc::default() }
    }
}

impl Screen for Menu {
    fn offer(&self, offers: &mut Offers) {
        offers.hint(&[Command::Accept], "start");
        offers.hint(&[Command::Down, Command::Up], "choose");
        offers.hint(&[Command::Quit], "quit");
        offers.scrolling();
    }

    fn act(&mut self, action: Action, effects: &mut Effects) {
        let stories = Story::value_variants();
        self.list.act(action, STORIES, stories.len());
        if let (Action::Run(Command::Accept) | Action::Click(_), Some(story)) =
            (action, stories.get(self.list.selected))
        {
            self.chosen.get_or_init(|| *story);
            effects.close();
        }
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let (theme, stories) = (canvas.theme, Story::value_variants());
        let mut area = area.inner(Margin::new(2, 0)).centered(Constraint::Max(66), Constraint::Max(21));
        let gap = u16::from(area.height >= 20);
        let name = badge(canvas, "tiebreak");
        canvas.line(take_top(&mut area, 1 + gap), vec![name, Span::styled(" demo", theme.strong)]);
        canvas
            .line(take_top(&mut area, 1 + gap), "Review it first. Land exactly what you saw, exactly once.");
        let inside =
            canvas.dialog(take_top(&mut area, cells(stories.len() + 2)), "Stories", u16::MAX, stories.len());
        self.list.draw(canvas, inside, STORIES, stories.len(), |canvas, mut row, index| {
            let story = stories[index];
            let place = if story == Story::Merge { "git " } else { "review service " };
            canvas.put(&mut row, format!(" {} ", story.telling().title));
            if self.finished.contains(&story) {
                canvas.put(&mut row, Span::styled("✓", theme.good));
            }
            canvas.put_right(&mut row, Span::styled(place, theme.dim));
        });
        take_top(&mut area, gap);
        let mut page = Page::new(area.width);
        page.text(stories.get(self.list.selected).map_or("", |story| story.telling().summary), Style::new());
        page.gap();
        if let Some(outcome) = &self.outcome {
            page.item(Span::styled("› ", theme.accent), outcome, theme.accent);
        }
        let note = "Each story starts afresh in a sandbox that is deleted when you quit. Its people and data are made up.";
        page.text(note, theme.dim);
        page.draw(canvas, area, &mut Scroll::default());
    }
}
