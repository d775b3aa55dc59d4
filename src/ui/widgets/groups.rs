//! A list whose items stand under headings, which the cursor passes over.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::List;
use crate::ui::canvas::Canvas;
use crate::ui::screen::Action;

enum Row<H> {
    Gap,
    Heading(H),
    Item(usize),
}

/// Items are known by numbers that the caller gives them.
pub struct Groups<H> {
    name: &'static str,
    rows: Vec<Row<H>>,
    list: List,
}

impl<H: Copy + PartialEq> Groups<H> {
    pub fn new(name: &'static str) -> Self {
        Self { name, rows: Vec::new(), list: List::default() }
    }

    /// Takes each item with its heading, in order, and selects the first.
    pub fn lay_out(&mut self, items: impl IntoIterator<Item = (H, usize)>) {
        self.rows.clear();
        let mut above = None;
        for (heading, item) in items {
            if above != Some(heading) {
                self.rows.extend(above.replace(heading).map(|_| Row::Gap));
                self.rows.push(Row::Heading(heading));
            }
            self.rows.push(Row::Item(item));
        }
        self.list.selected = 1;
    }

    fn item_at(&self, row: usize) -> Option<usize> {
        if let Row::Item(item) = self.rows.get(row)? { Some(*item) } else { None }
    }

    pub fn selected(&self) -> Option<usize> {
        self.item_at(self.list.selected)
    }

    /// Returns whether there was such an item.
    pub fn select(&mut self, wanted: impl Fn(usize) -> bool) -> bool {
        let found = (0..self.rows.len()).find(|row| self.item_at(*row).is_some_and(&wanted));
        found.map(|row| self.list.selected = row).is_some()
    }

    /// `3 of 12`
    pub fn place(&self) -> String {
        let count = |rows: usize| (0..rows).filter_map(|row| self.item_at(row)).count();
        format!("{} of {}", count(self.list.selected + 1), count(self.rows.len()))
    }

    pub fn in_view(&self) -> impl Iterator<Item = usize> {
        self.list.in_view(self.rows.len()).filter_map(|row| self.item_at(row))
    }

    pub fn is_click_on_selected(&self, action: Action) -> bool {
        matches!(action, Action::Click(spot) if spot.name == self.name && spot.index == self.list.selected)
    }

    /// Follows a movement or a click. Returns whether it was one.
    pub fn act(&mut self, action: Action) -> bool {
        let from = self.list.selected;
        let moved = self.list.act(action, self.name, self.rows.len());
        let here = self.list.selected;
        let is_item = |row: &usize| self.item_at(*row).is_some();
        let above = (0..=here).rfind(is_item).filter(|_| here < from && !matches!(action, Action::Click(_)));
        self.list.selected = above.or_else(|| (here..self.rows.len()).find(is_item)).unwrap_or(from);
        if self.list.selected == 1 {
            self.list.scroll_to_top();
        }
        moved
    }

    pub fn draw<'t>(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        heading: impl Fn(H) -> Line<'t>,
        mut draw_item: impl FnMut(&mut Canvas, Rect, usize),
    ) {
        self.list.draw(canvas, area, self.name, self.rows.len(), |canvas, row, index| {
            match self.rows[index] {
                Row::Gap => {}
                Row::Heading(group) => canvas.line(row, heading(group)),
                Row::Item(item) => draw_item(canvas, row, item),
            }
        });
    }
}
