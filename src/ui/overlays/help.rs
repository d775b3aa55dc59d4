//! The keys that work on the screen below.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::ui::canvas::{Canvas, cells};
use crate::ui::commands::{Command, Entry, TABLE};
use crate::ui::effects::Effects;
use crate::ui::screen::{Action, Offers, Screen};
use crate::ui::widgets::{Page, Scroll};

const COLUMN: usize = 56;

pub struct Help {
    entries: Vec<&'static Entry>,
    scroll: Scroll,
}

impl Help {
    pub fn new(offers: &Offers) -> Self {
        let entries = TABLE.iter().filter(|entry| offers.commands.contains(&entry.command)).collect();
        Self { entries, scroll: Scroll::default() }
    }
}

impl Screen for Help {
    fn offer(&self, offers: &mut Offers) {
        offers.hint(&[Command::Back], "close");
        offers.hint(&[Command::Down, Command::Up], "scroll");
        offers.add(&[Command::Help, Command::Accept]);
        offers.scrolling();
    }

    fn act(&mut self, action: Action, effects: &mut Effects) {
        if !self.scroll.act(action) {
            effects.close();
        }
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let mut groups: Vec<Vec<Line>> = Vec::new();
        for group in self.entries.chunk_by(|one, other| one.group == other.group) {
            let row = |entry: &&Entry| {
                let keys =
                    Span::styled(format!("{:>11}  ", canvas.keymap.labels(entry.command)), canvas.theme.key);
                Line::from(vec![keys, entry.about.into()])
            };
            let title = Line::from(Span::styled(format!("{:13}{}", "", group[0].group), canvas.theme.dim));
            groups.push([title].into_iter().chain(group.iter().map(row)).chain([Line::default()]).collect());
        }
        let total: usize = groups.iter().map(Vec::len).sum();
        let two_columns = usize::from(area.width) >= 2 * COLUMN + 4;
        let (mut left, mut right) = (Vec::new(), Vec::new());
        for group in groups {
            let fits = right.is_empty() && left.len() + group.len() / 2 <= total / 2;
            if fits || !two_columns { left.extend(group) } else { right.extend(group) }
        }
        left.resize(left.len().max(right.len()).saturating_sub(1), Line::default());
        let width = cells(COLUMN * (1 + usize::from(two_columns)) + 4);
        let mut page = Page::new(width);
        let mut right = right.into_iter();
        for mut line in left {
            if let Some(beside) = right.next() {
                line.push_span(" ".repeat(COLUMN.saturating_sub(line.width())));
                line.extend(beside);
            }
            page.line(line);
        }
        let inside = canvas.dialog(area, "Keys on this screen", width, page.height());
        page.draw(canvas, inside, &mut self.scroll);
    }

    fn is_overlay(&self) -> bool {
        true
    }
}
