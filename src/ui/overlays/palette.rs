//! Finds a command of the screen below by a few of its letters.

use std::cmp::Reverse;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use ratatui::layout::Rect;
use ratatui::text::Span;

use crate::ui::canvas::{Canvas, take_top};
use crate::ui::commands::{Command, Entry, TABLE};
use crate::ui::effects::Effects;
use crate::ui::input::Input;
use crate::ui::screen::{Action, Offers, Screen};
use crate::ui::text::editor::Editor;
use crate::ui::widgets::{List, draw_field};

const MATCHES: &str = "matches";

pub struct Palette {
    entries: Vec<&'static Entry>,
    matches: Vec<&'static Entry>,
    query: Editor,
    list: List,
}

impl Palette {
    pub fn new(offers: &Offers) -> Self {
        let listed = |entry: &&Entry| {
            offers.commands.contains(&entry.command)
                && !matches!(entry.command, Command::Palette | Command::Suggestion)
        };
        let entries: Vec<_> = TABLE.iter().filter(listed).collect();
        Self { matches: entries.clone(), entries, query: Editor::one_line(""), list: List::default() }
    }
}

impl Screen for Palette {
    fn offer(&self, offers: &mut Offers) {
        offers.typing = true;
        offers.hint(&[Command::Accept], "run");
        offers.hint(&[Command::Back], "close");
        offers.scrolling();
    }

    fn type_in(&mut self, input: &Input, _effects: &mut Effects) -> bool {
        if !self.query.input(input) {
            return false;
        }
        let (matcher, query) = (SkimMatcherV2::default().ignore_case(), self.query.string());
        let score = |entry: &Entry| {
            let best =
                [entry.name, entry.about].map(|text| matcher.fuzzy_match(text, &query)).into_iter().max();
            best.flatten().map(|score| (entry.name == query, score))
        };
        self.matches = self.entries.iter().copied().filter(|entry| score(entry).is_some()).collect();
        self.matches.sort_by_cached_key(|entry| Reverse(score(entry)));
        self.list.selected = 0;
        true
    }

    fn act(&mut self, action: Action, effects: &mut Effects) {
        if self.list.act(action, MATCHES, self.matches.len()) && !matches!(action, Action::Click(_)) {
            return;
        }
        effects.close();
        if let Some(entry) =
            self.matches.get(self.list.selected).filter(|_| action != Action::Run(Command::Back))
        {
            effects.command(entry.command);
        }
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let mut inside = canvas.dialog(area, "Commands", 72, 14);
        draw_field(canvas, take_top(&mut inside, 2), ": ", &self.query);
        if self.matches.is_empty() {
            canvas.line(inside, Span::styled("No command here matches", canvas.theme.dim));
        }
        self.list.draw(canvas, inside, MATCHES, self.matches.len(), |canvas, mut row, index| {
            let entry = self.matches[index];
            let keys = format!(" {:>11} ", canvas.keymap.labels(entry.command));
            canvas.put_right(&mut row, Span::styled(keys, canvas.theme.key));
            canvas.put(&mut row, format!(" {}", entry.about));
            canvas.line(row, Span::styled(format!("  {}", entry.name), canvas.theme.faint));
        });
    }

    fn is_overlay(&self) -> bool {
        true
    }
}
