//! One frame being drawn. All text reaches it through here or through a pane, and both turn control
//! characters into symbols.

use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Margin, Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Borders, Clear, Widget};
use unicode_width::UnicodeWidthStr;

use super::commands::Command;
use super::keymap::Keymap;
use super::screen::Action;
use super::text::layout::wrap;
use super::text::syntax::Colours;
use super::theme::Theme;
use crate::model::visible;

pub const SPINNER_STEP: Duration = Duration::from_millis(100);

pub struct Canvas<'a> {
    pub buffer: Buffer,
    pub theme: &'a Theme,
    pub keymap: &'a Keymap,
    /// Absent when colour is off.
    pub colours: Option<&'a mut Colours>,
    pub tab_width: usize,
    pub wrap: bool,
    pub elapsed: Duration,
    pub targets: Vec<(Rect, Action)>,
    pub caret: Option<Position>,
    /// Something in the frame moves, so another follows shortly.
    pub animated: bool,
}

/// The title of a panel, and a remark at its right that gives way if room is short.
#[derive(Default)]
pub struct Heading<'a> {
    pub title: Line<'a>,
    pub remark: Line<'a>,
    pub focused: bool,
}

impl<'a> Heading<'a> {
    pub fn new(title: impl Into<Line<'a>>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }
}

pub fn cells(count: usize) -> u16 {
    count.try_into().unwrap_or(u16::MAX)
}

/// Takes up to `height` rows off the top of `area`.
pub fn take_top(area: &mut Rect, height: u16) -> Rect {
    let taken = Rect { height: height.min(area.height), ..*area };
    (area.y, area.height) = (taken.bottom(), area.height - taken.height);
    taken
}

pub fn take_bottom(area: &mut Rect, height: u16) -> Rect {
    let height = height.min(area.height);
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}

pub fn take_left(area: &mut Rect, width: u16) -> Rect {
    let taken = Rect { width: width.min(area.width), ..*area };
    (area.x, area.width) = (taken.right(), area.width - taken.width);
    taken
}

fn width_of(line: &Line) -> usize {
    line.iter().map(|span| visible(&span.content).width()).sum()
}

impl Canvas<'_> {
    /// One line, ending in an ellipsis if it does not fit.
    pub fn line<'t>(&mut self, mut area: Rect, line: impl Into<Line<'t>>) {
        self.put(&mut area, line);
    }

    /// Draws at the left of `area`, and returns the part that it took from it.
    pub fn put<'t>(&mut self, area: &mut Rect, line: impl Into<Line<'t>>) -> Rect {
        let line = line.into();
        let width = width_of(&line);
        let place = take_left(area, cells(width)).intersection(self.buffer.area);
        if place.is_empty() {
            return place;
        }
        let cut = width > place.width.into();
        let (mut x, end) = (place.x, place.right() - u16::from(cut));
        for span in line.iter() {
            let (text, style) = (visible(&span.content), line.style.patch(span.style));
            let room = usize::from(end.saturating_sub(x));
            x = self.buffer.set_stringn(x, place.y, &text, room, style).0;
            if text.width() > room {
                self.buffer.set_stringn(x, place.y, "…", 1, style);
                break;
            }
        }
        place
    }

    pub fn put_right<'t>(&mut self, area: &mut Rect, line: impl Into<Line<'t>>) -> Rect {
        let line = line.into();
        let width = cells(width_of(&line)).min(area.width);
        area.width -= width;
        let place = Rect { x: area.right(), width, ..*area };
        self.line(place, line);
        place
    }

    pub fn prose(&mut self, area: Rect, text: &str, style: Style) {
        for (row, text) in area.rows().zip(wrap(text, area.width.into())) {
            self.line(row, Span::styled(text, style));
        }
    }

    pub fn fill(&mut self, area: Rect, style: Style) {
        self.buffer.set_style(area, style);
    }

    pub fn target(&mut self, area: Rect, action: Action) {
        self.targets.push((area, action));
    }

    pub fn key(&self, command: Command) -> Span<'static> {
        Span::styled(self.keymap.label(command), self.theme.key)
    }

    pub fn spinner(&mut self) -> Span<'static> {
        const FRAMES: [&str; 8] = ["⠋", "⠙", "⠹", "⠸", "⠴", "⠦", "⠧", "⠇"];
        self.animated = true;
        let step = self.elapsed.as_millis() / SPINNER_STEP.as_millis();
        Span::styled(FRAMES[(step % 8) as usize], self.theme.accent)
    }

    /// A small window has no rows to spare for boxes: its panels get a rule on top instead.
    pub fn is_compact(&self) -> bool {
        self.buffer.area.height < 32 && self.buffer.area.width < 120
    }

    /// Returns the inside.
    pub fn panel(&mut self, area: Rect, heading: Heading) -> Rect {
        self.framed(area, heading, if self.is_compact() { Borders::TOP } else { Borders::ALL })
    }

    /// A box in the middle of `area`, over whatever is there. Returns the inside.
    pub fn dialog(&mut self, area: Rect, title: &str, width: u16, rows: usize) -> Rect {
        // What lies behind fades, so that the box is all there is to read.
        self.buffer.set_style(area, Style::reset().patch(self.theme.faint));
        let height = cells(rows).saturating_add(2);
        let area = area.centered(Constraint::Length(width), Constraint::Length(height));
        // Half a wide character must not reach into the box.
        for y in area.top()..area.bottom() {
            let before = area.x.checked_sub(1).and_then(|x| self.buffer.cell_mut((x, y)));
            before.filter(|cell| cell.symbol().width() > 1).map(|cell| cell.set_symbol(" "));
        }
        Clear.render(area, &mut self.buffer);
        let heading = Heading { focused: true, ..Heading::new(Span::styled(title, self.theme.strong)) };
        self.framed(area, heading, Borders::ALL).inner(Margin::new(1, 0))
    }

    fn framed(&mut self, area: Rect, heading: Heading, borders: Borders) -> Rect {
        let style = if heading.focused { self.theme.accent } else { self.theme.border };
        let block = Block::new().borders(borders).border_type(BorderType::Rounded).border_style(style);
        let inside = block.inner(area);
        block.render(area, &mut self.buffer);
        let mut top = Rect { height: area.height.min(1), ..area }.inner(Margin::new(1, 0));
        let padded = |line: Line<'_>| {
            let style = Style::reset().patch(line.style);
            let spans = line.into_iter().map(|span| Span::styled(span.content.into_owned(), span.style));
            Line::from_iter([" ".into()].into_iter().chain(spans).chain([" ".into()])).style(style)
        };
        self.put(&mut top, padded(heading.title));
        if heading.remark.width() > 0 && top.width > 12 {
            self.put_right(&mut top, padded(heading.remark));
        }
        inside
    }
}
