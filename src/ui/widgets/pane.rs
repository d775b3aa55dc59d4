//! A window on rows of content. Its cost depends on its size, never on theirs.

use std::cmp::Ordering;
use std::ops::Range;

use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Span;

use super::row::{Rows, colour_request, find};
use crate::merge::without_ending;
use crate::ui::canvas::{Canvas, cells, take_left};
use crate::ui::commands::Command;
use crate::ui::screen::{Action, Spot};
use crate::ui::text::layout::{Breaks, Layout, character_start};

const SIDEWAYS: isize = 8;

/// A row, and one of the screen lines into which it wraps.
type Place = (usize, usize);

/// Where to scroll to. It waits for the next frame, when the pane's size is known.
#[derive(Clone)]
pub enum Goal {
    /// These rows in the middle; if they are too many, this byte of this row near the top.
    Centre(Range<usize>, (usize, usize)),
    /// This byte of this row, moving as little as possible.
    Show(usize, usize),
}

#[derive(Default)]
pub struct Pane {
    top: Place,
    left: usize,
    pub goal: Option<Goal>,
    /// Rows down and columns right that the next frame goes, after the goal.
    pending: (isize, isize),
    /// It has left the place that it was to [follow](Self::follow).
    scrolled: bool,
    pub height: usize,
    /// The rows of the last frame.
    pub visible: Range<usize>,
}

#[derive(Clone, Copy)]
pub struct Showing<'a> {
    pub rows: &'a dyn Rows,
    /// The name of its spots.
    pub name: &'static str,
    /// Chooses the syntax colours.
    pub path: &'a str,
    pub query: &'a str,
    pub cursor: Option<usize>,
    /// A row and a byte.
    pub caret: Option<(usize, usize)>,
    /// Panes that should line up share it.
    pub highest_number: usize,
}

impl<'a> Showing<'a> {
    pub fn new(rows: &'a dyn Rows, name: &'static str, path: &'a str) -> Self {
        Self { rows, name, path, query: "", cursor: None, caret: None, highest_number: rows.count() }
    }
}

/// The rows, at one width.
struct Geometry<'a> {
    showing: Showing<'a>,
    digits: usize,
    width: usize,
    tab_width: usize,
    wrap: bool,
}

impl Geometry<'_> {
    fn layout<'t>(&self, text: &'t [u8]) -> Layout<'t> {
        Layout { text: without_ending(text), tab_width: self.tab_width }
    }

    fn breaks(&self, layout: Layout) -> Breaks {
        if self.wrap { layout.breaks(self.width) } else { Breaks::At(vec![0]) }
    }

    fn height(&self, index: usize) -> usize {
        let height = |column| {
            let row = self.showing.rows.row(index, column);
            let layout = self.layout(&row.text);
            self.breaks(layout).count(layout.text)
        };
        (0..self.showing.rows.columns()).map(height).max().unwrap_or(1)
    }

    fn place(&self, index: usize, byte: usize) -> Place {
        let index = index.min(self.showing.rows.count() - 1);
        let row = self.showing.rows.row(index, self.showing.rows.columns() - 1);
        let layout = self.layout(&row.text);
        (index, self.breaks(layout).row_of(layout.text, byte))
    }

    fn end(&self) -> Place {
        let last = self.showing.rows.count() - 1;
        (last, self.height(last) - 1)
    }

    fn up(&self, (mut row, mut line): Place, mut lines: usize) -> Place {
        while lines > line && row > 0 {
            lines -= line + 1;
            row -= 1;
            line = self.height(row) - 1;
        }
        (row, line.saturating_sub(lines))
    }

    fn down(&self, (mut row, line): Place, lines: usize) -> Place {
        let mut line = line + lines;
        while line >= self.height(row) && row + 1 < self.showing.rows.count() {
            line -= self.height(row);
            row += 1;
        }
        (row, line)
    }
}

impl Pane {
    /// Returns whether the action was a movement.
    pub fn act(&mut self, action: Action) -> bool {
        match (action, action.rows(self.height)) {
            (Action::Run(Command::Left), _) => self.pending.1 -= SIDEWAYS,
            (Action::Run(Command::Right), _) => self.pending.1 += SIDEWAYS,
            (Action::Run(Command::Top), _) => (self.goal, self.pending) = (Some(Goal::Show(0, 0)), (0, 0)),
            (Action::Run(Command::Bottom), _) => {
                (self.goal, self.pending) = (Some(Goal::Show(usize::MAX, usize::MAX / 2)), (0, 0));
            }
            (_, Some(rows)) => self.pending.0 += rows,
            _ => return false,
        }
        true
    }

    /// Call this before each frame. The pane stays on `place`, however that and the window change,
    /// until a movement or another goal takes it away.
    pub fn follow(&mut self, place: impl FnOnce() -> Goal) {
        if !self.scrolled {
            self.scrolled = self.goal.is_some() || self.pending != (0, 0);
            self.goal.get_or_insert_with(place);
        }
    }

    /// Also the movements that no frame has shown yet.
    pub fn forget_scrolling(&mut self) {
        (self.goal, self.pending, self.scrolled) = (None, (0, 0), false);
    }

    fn settle(&mut self, geometry: &Geometry) {
        let above = self.height.saturating_sub(1);
        let row = self.top.0.min(geometry.showing.rows.count() - 1);
        self.top = (row, self.top.1.min(geometry.height(row) - 1));
        match self.goal.take() {
            Some(Goal::Show(row, byte)) => {
                let place = geometry.place(row, byte);
                self.top = self.top.min(place).max(geometry.up(place, above));
                self.show_column(geometry, row, byte);
            }
            Some(Goal::Centre(rows, (row, byte))) => {
                let heights = rows.clone().take(self.height + 1).map(|row| geometry.height(row));
                self.top = match self.height.checked_sub(heights.sum()) {
                    Some(spare) => geometry.up(geometry.place(rows.start, 0), spare.div_ceil(2)),
                    None => {
                        geometry.place(rows.start, 0).max(geometry.up(geometry.place(row, byte), above / 2))
                    }
                };
                self.left = 0;
                self.show_column(geometry, row, byte);
            }
            None => {}
        }
        let (rows, columns) = std::mem::take(&mut self.pending);
        self.top = match rows.cmp(&0) {
            Ordering::Less => geometry.up(self.top, rows.unsigned_abs()),
            _ => geometry.down(self.top, rows.unsigned_abs()),
        };
        if self.top.0 + self.height >= geometry.showing.rows.count() {
            self.top = self.top.min(geometry.up(geometry.end(), above));
        }
        self.left = if geometry.wrap { 0 } else { self.left.saturating_add_signed(columns) };
    }

    fn show_column(&mut self, geometry: &Geometry, row: usize, byte: usize) {
        if !geometry.wrap && row < geometry.showing.rows.count() {
            let row = geometry.showing.rows.row(row, geometry.showing.rows.columns() - 1);
            let layout = geometry.layout(&row.text);
            let byte = byte.min(layout.text.len());
            let column = if layout.is_long() { byte } else { layout.width(0..byte) };
            if !(self.left..self.left + geometry.width).contains(&column) {
                self.left = column.saturating_sub(geometry.width / 2);
            }
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, showing: Showing) {
        let rows = showing.rows;
        let column_width = area.width / cells(rows.columns());
        let digits = showing.highest_number.max(10).ilog10() as usize + 1;
        // Beside the text: the cursor, the number, the sign between spaces, and a cell at the right.
        let width = usize::from(column_width).saturating_sub(digits + 5);
        self.height = area.height.into();
        if width == 0 || self.height == 0 || rows.count() == 0 {
            return;
        }
        let geometry = Geometry { showing, digits, width, tab_width: canvas.tab_width, wrap: canvas.wrap };
        self.settle(&geometry);
        canvas.target(area, Action::Click(Spot::new(showing.name, usize::MAX)));
        let (mut y, mut lacks_colour) = (area.y, false);
        self.visible = self.top.0..self.top.0;
        while y < area.bottom() && self.visible.end < rows.count() {
            let index = self.visible.end;
            let first = if index == self.top.0 { self.top.1 } else { 0 };
            let height = cells(geometry.height(index) - first).min(area.bottom() - y);
            for column in 0..rows.columns() {
                let place = Rect::new(area.x + column_width * cells(column), y, column_width, height);
                lacks_colour |= !self.draw_row(canvas, &geometry, place, (index, first), column);
            }
            y += height;
            self.visible.end += 1;
        }
        if let Some(colours) = canvas.colours.as_mut().filter(|_| lacks_colour) {
            // The next screenful too, for scrolling.
            let wanted = self.visible.start..self.visible.end + self.height;
            let request = |column| colour_request(rows, column, showing.path, wanted.clone());
            colours.wanted.extend((0..rows.columns()).map(request));
        }
    }

    /// Returns whether its colours were known.
    fn draw_row(
        &self,
        canvas: &mut Canvas,
        geometry: &Geometry,
        area: Rect,
        (index, first): Place,
        column: usize,
    ) -> bool {
        let (showing, theme) = (geometry.showing, canvas.theme);
        let row = showing.rows.row(index, column);
        let marks = showing.rows.marks(index, column);
        let layout = geometry.layout(&row.text);
        let breaks = geometry.breaks(layout);
        let [row_style, mark_style, sign_style] = row.tint.styles(theme);
        let spans = match &canvas.colours {
            Some(colours) if row.tint.is_content() => {
                colours.get(showing.path, layout.text).map(<[_]>::to_vec)
            }
            _ => Some(Vec::new()),
        };
        canvas.fill(area, row_style);
        for (mut area, line) in area.rows().zip(first..) {
            let mut range = breaks.row(layout.text, line);
            let at_cursor = showing.cursor == Some(index);
            let has_text = line < breaks.count(layout.text);
            let number = match row.number {
                Some(number) if line == 0 => number.to_string(),
                _ if line > 0 && has_text => "↪".into(),
                _ => String::new(),
            };
            let gutter = vec![
                Span::styled(if at_cursor && column == 0 { "▌" } else { " " }, theme.key),
                Span::styled(
                    format!("{number:>0$} ", geometry.digits),
                    if at_cursor { theme.key } else { theme.faint },
                ),
                Span::styled(format!("{:1} ", if line == 0 { row.sign } else { "" }), sign_style),
            ];
            let spot = Spot::new(showing.name, index);
            let gutter_area = canvas.put(&mut area, gutter);
            canvas.target(gutter_area, Action::Click(spot));
            take_left(&mut area, if line > 0 { cells(layout.hanging(geometry.width)) } else { 0 });
            canvas.target(area, Action::Click(Spot { offset: range.start + self.left, ..spot }));
            if !has_text {
                continue;
            }
            let mut skip = if row.tint.is_content() { self.left } else { 0 };
            if layout.is_long() {
                range.start = character_start(layout.text, range.start + std::mem::take(&mut skip));
            }
            let searched = range.start.saturating_sub(showing.query.len());
            let near =
                &layout.text[searched..layout.text.len().min(range.start + 4 * (skip + geometry.width))];
            let found: Vec<_> = find(near, showing.query).collect();
            let caret = showing.caret.filter(|caret| caret.0 == index).map(|caret| caret.1);
            let mut complete = true;
            for glyph in layout.glyphs(range.clone()) {
                let at = glyph.bytes.start;
                if skip > 0 {
                    take_left(&mut area, cells(glyph.width.saturating_sub(skip)));
                    skip = skip.saturating_sub(glyph.width);
                    continue;
                }
                if caret.is_some_and(|caret| glyph.bytes.contains(&caret)) {
                    canvas.caret = Some(Position::new(area.x, area.y));
                }
                if glyph.width >= area.width.into() {
                    canvas.put_right(&mut area, Span::styled("›", theme.accent));
                    complete = false;
                    break;
                }
                let mut style = Style::new();
                let spans = spans.as_deref().unwrap_or_default();
                if let Some((_, Some(paint))) = spans[..spans.partition_point(|span| span.0 <= at)].last() {
                    style = paint(theme);
                }
                let layers = [
                    (glyph.symbol, theme.symbol),
                    (marks.iter().any(|mark| mark.contains(&at)), mark_style),
                    (found.iter().any(|found| found.contains(&(at - searched))), theme.found),
                ];
                let style =
                    layers.iter().filter(|layer| layer.0).fold(style, |style, layer| style.patch(layer.1));
                let place = take_left(&mut area, cells(glyph.width));
                if glyph.width == 1 {
                    canvas.buffer[place.as_position()].set_symbol(&glyph.shown).set_style(style);
                } else {
                    canvas.buffer.set_stringn(place.x, place.y, &glyph.shown, glyph.width, style);
                }
            }
            if complete && range.end == layout.text.len() {
                if caret.is_some_and(|caret| caret >= range.end) {
                    canvas.caret = Some(Position::new(area.x, area.y));
                }
                // Otherwise a line whose only change is its ending would look unchanged.
                if !layout.text.is_empty() && marks.last().is_some_and(|mark| mark.start >= range.end) {
                    let ending = String::from_utf8_lossy(&row.text[range.end..]);
                    canvas.line(area, Span::styled(ending, theme.symbol.patch(mark_style)));
                }
            }
        }
        spans.is_some()
    }
}
