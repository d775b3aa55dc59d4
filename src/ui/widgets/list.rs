//! A list with one item selected, of which only the visible rows are ever built.

use ratatui::layout::Rect;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::model::visible;
use crate::ui::canvas::{Canvas, Heading, take_left};
use crate::ui::screen::{Action, Spot};

#[derive(Default)]
pub struct List {
    pub selected: usize,
    top: usize,
    height: usize,
}

impl List {
    /// Follows a movement or a click on the list called `name`. Returns whether it was one.
    pub fn act(&mut self, action: Action, name: &str, count: usize) -> bool {
        let selected = match (action, action.rows(self.height)) {
            (Action::Click(spot), _) if spot.name == name => spot.index,
            (Action::Wheel(_, rows), _) => self.selected.saturating_add_signed(rows.signum()),
            (_, Some(rows)) => self.selected.saturating_add_signed(rows),
            _ => return false,
        };
        self.selected = selected.min(count.saturating_sub(1));
        true
    }

    pub fn step(&mut self, forward: bool, count: usize) {
        let next = if forward { self.selected + 1 } else { self.selected.saturating_sub(1) };
        self.selected = next.min(count.saturating_sub(1));
    }

    pub fn scroll_to_top(&mut self) {
        self.top = 0;
    }

    /// The items that the next frame shows, if it has the room that the last one had.
    pub fn in_view(&self, count: usize) -> std::ops::Range<usize> {
        let lowest = (self.selected + 1).saturating_sub(self.height);
        let top = self.top.min(self.selected).max(lowest).min(count.saturating_sub(self.height));
        top..count.min(top + self.height)
    }

    pub fn draw(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        name: &'static str,
        count: usize,
        mut draw_item: impl FnMut(&mut Canvas, Rect, usize),
    ) {
        self.height = area.height.into();
        self.selected = self.selected.min(count.saturating_sub(1));
        self.top = self.in_view(count).start;
        for (mut row, index) in area.rows().zip(self.top..count) {
            canvas.target(row, Action::Click(Spot::new(name, index)));
            if index == self.selected {
                canvas.fill(row, canvas.theme.selected);
            }
            canvas.put(&mut row, if index == self.selected { "▸" } else { " " });
            draw_item(canvas, row, index);
        }
    }
}

/// Keeps as much of the end as fits, since that says the most.
pub fn shorten_path(path: &str, width: usize) -> String {
    let path = visible(path);
    if path.width() <= width {
        return path.into();
    }
    let mut used = 1;
    let fits = path.char_indices().rev().take_while(|(_, character)| {
        used += character.width().unwrap_or_default();
        used <= width
    });
    format!("…{}", &path[fits.last().map_or(path.len(), |(at, _)| at)..])
}

/// The name of the list in a [`sidebar`].
pub const FILES: &str = "files";

/// Takes a panel for files off the left of `area`. A narrow window has it only while it has the focus.
pub fn sidebar(canvas: &mut Canvas, area: &mut Rect, focused: bool) -> Option<Rect> {
    if area.width < 120 && !focused {
        return None;
    }
    let place = take_left(area, (area.width / 5).clamp(26, 48));
    take_left(area, canvas.is_compact().into());
    Some(canvas.panel(place, Heading { focused, ..Heading::new("Files") }))
}
