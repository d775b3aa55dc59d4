//! Text that is being typed.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::row::{Row, Rows};
use crate::ui::canvas::Canvas;
use crate::ui::text::editor::Editor;
use crate::ui::text::layout::Layout;

pub struct EditorRows<'a>(pub &'a Editor);

impl Rows for EditorRows<'_> {
    fn count(&self) -> usize {
        self.0.count()
    }

    fn row(&self, index: usize, _column: usize) -> Row<'_> {
        Row { number: Some(index + 1), text: self.0.line(index).into(), ..Row::default() }
    }
}

/// A one-line editor after a prompt, scrolled so that the caret shows.
pub fn draw_field(canvas: &mut Canvas, mut area: Rect, prompt: &str, editor: &Editor) {
    canvas.put(&mut area, Span::styled(prompt, canvas.theme.key));
    let layout = Layout { text: editor.text(), tab_width: 1 };
    let caret = editor.caret().1;
    let mut room = usize::from(area.width);
    let before: Vec<_> = layout.glyphs(0..caret).collect();
    let hidden = before.iter().rposition(|glyph| {
        room = room.saturating_sub(glyph.width);
        room == 0
    });
    let shown = before.into_iter().skip(hidden.map_or(0, |last| last + 1));
    canvas.put(&mut area, shown.map(|glyph| glyph.shown).collect::<String>());
    canvas.caret = Some(area.as_position());
    let after = layout.glyphs(caret..layout.text.len()).take(area.width.into());
    canvas.line(area, after.map(|glyph| glyph.shown).collect::<String>());
}
