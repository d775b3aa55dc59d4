//! Small pieces that make screens look alike.

use ratatui::layout::{Constraint, Margin, Rect};
use ratatui::text::Span;

use crate::ui::canvas::{Canvas, cells, take_top};
use crate::ui::text::layout::wrap;

/// The name of a screen, for its top left corner.
pub fn badge(canvas: &Canvas, name: &str) -> Span<'static> {
    Span::styled(format!(" {name} "), canvas.theme.badge)
}

/// The middle of `area`, no wider than prose is comfortable to read.
pub fn column(area: Rect) -> Rect {
    area.inner(Margin::new(2, 0)).centered_horizontally(Constraint::Max(110))
}

/// Takes up to three rows off the top of `area` for something that needs attention, and returns them.
pub fn banner(canvas: &mut Canvas, area: &mut Rect, sign: &str, text: &str) -> Rect {
    let texts = wrap(text, usize::from(area.width).saturating_sub(4));
    let place = take_top(area, cells(texts.len().min(3)));
    canvas.fill(place, canvas.theme.banner);
    for (index, (row, text)) in place.rows().zip(texts).enumerate() {
        canvas.line(row, format!(" {} {text}", if index == 0 { sign } else { " " }));
    }
    place
}
