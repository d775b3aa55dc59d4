//! Columns and headings for screens that are lists.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::badge;
use crate::model::visible;
use crate::ui::canvas::{Canvas, Heading, cells, take_left, take_top};

/// The width of a column that holds all of `texts`.
pub fn widest(texts: impl IntoIterator<Item = impl AsRef<str>>) -> u16 {
    cells(texts.into_iter().map(|text| visible(text.as_ref()).width()).max().unwrap_or_default())
}

/// Takes a column, and the space after it, off the left of `row`.
pub fn cell<'t>(canvas: &mut Canvas, row: &mut Rect, width: u16, text: impl Into<Line<'t>>) {
    canvas.line(take_left(row, width), text);
    take_left(row, 2);
}

/// Takes the top row of `area` for the name of a screen, what it shows, and a remark.
pub fn title_bar<'t>(
    canvas: &mut Canvas,
    area: &mut Rect,
    name: &str,
    title: &str,
    remark: impl Into<Line<'t>>,
) {
    let mut row = take_top(area, 1);
    let name = badge(canvas, name);
    canvas.put(&mut row, name);
    row.width = row.width.saturating_sub(1);
    canvas.put_right(&mut row, remark);
    row.width = row.width.saturating_sub(1);
    canvas.line(row, Span::styled(format!(" {title}"), canvas.theme.strong));
}

/// Takes a panel off the left of `area` for a list of what the rest can show. Returns the inside.
pub fn contents(canvas: &mut Canvas, area: &mut Rect, title: &str) -> Rect {
    let place = take_left(area, (area.width * 3 / 10).clamp(16, 40));
    take_left(area, canvas.is_compact().into());
    canvas.panel(place, Heading::new(title))
}
