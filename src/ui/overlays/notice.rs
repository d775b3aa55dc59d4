//! Text that is too long for the bottom line.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::backend;
use crate::ui::canvas::Canvas;
use crate::ui::commands::Command;
use crate::ui::effects::Effects;
use crate::ui::screen::{Action, Offers, Screen};
use crate::ui::widgets::{Page, Scroll};

pub struct Notice {
    title: String,
    text: String,
    scroll: Scroll,
}

impl Notice {
    /// With whatever a hook or a remote printed.
    pub fn error(error: &backend::Error) -> Self {
        let text = match error {
            backend::Error::Refused { output: Some(output), .. } => format!("{error}\n\n{output}"),
            _ => error.to_string(),
        };
        Self::new(error.code(), text)
    }

    pub fn new(title: impl Into<String>, text: impl Into<String>) -> Self {
        Self { title: title.into(), text: text.into(), scroll: Scroll::default() }
    }
}

impl Screen for Notice {
    fn offer(&self, offers: &mut Offers) {
        offers.hint(&[Command::Back, Command::Accept], "close");
        offers.scrolling();
    }

    fn act(&mut self, action: Action, effects: &mut Effects) {
        if !self.scroll.act(action) {
            effects.close();
        }
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let width = area.width.min(96) - 4;
        let mut page = Page::new(width - 4);
        page.text(&self.text, Style::new());
        let inside = canvas.dialog(area, &self.title, width, page.height());
        page.draw(canvas, inside, &mut self.scroll);
    }

    fn is_overlay(&self) -> bool {
        true
    }
}
