//! A page of wrapped prose that scrolls.

use jiff::Timestamp;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::model::{Version, short};
use crate::ui::canvas::{Canvas, take_bottom};
use crate::ui::commands::Command;
use crate::ui::screen::Action;
use crate::ui::text::layout::wrap;

#[derive(Default)]
pub struct Scroll {
    top: usize,
    height: usize,
}

impl Scroll {
    /// Returns whether the action was a movement.
    pub fn act(&mut self, action: Action) -> bool {
        action.rows(self.height).map(|rows| self.top = self.top.saturating_add_signed(rows)).is_some()
    }
}

pub struct Page {
    width: usize,
    lines: Vec<(Line<'static>, Option<Action>)>,
}

impl Page {
    pub fn new(width: u16) -> Self {
        Self { width: width.into(), lines: Vec::new() }
    }

    pub fn height(&self) -> usize {
        self.lines.len()
    }

    pub fn line(&mut self, line: impl Into<Line<'static>>) {
        self.lines.push((line.into(), None));
    }

    pub fn gap(&mut self) {
        if !self.lines.is_empty() {
            self.line("");
        }
    }

    pub fn text(&mut self, text: &str, style: Style) {
        self.item(Span::default(), text, style);
    }

    /// Text that wraps beside a label or a bullet.
    pub fn item(&mut self, label: Span<'static>, text: &str, style: Style) {
        let indent = label.width();
        let mut label = Some(label);
        for row in wrap(text, self.width.saturating_sub(indent).max(8)) {
            let label = label.take().unwrap_or_else(|| " ".repeat(indent).into());
            self.line(vec![label, Span::styled(row, style)]);
        }
    }

    /// Makes the last line clickable.
    pub fn target(&mut self, action: Action) {
        self.lines.last_mut().into_iter().for_each(|line| line.1 = Some(action));
    }

    /// A key, and what it does.
    pub fn choice(&mut self, canvas: &Canvas, command: Command, text: &str) {
        let key = Span::styled(format!("{:>3}  ", canvas.keymap.label(command)), canvas.theme.key);
        self.item(key, text, Style::new());
        self.target(Action::Run(command));
    }

    pub fn draw(self, canvas: &mut Canvas, mut area: Rect, scroll: &mut Scroll) {
        scroll.height = area.height.into();
        scroll.top = scroll.top.min(self.lines.len().saturating_sub(scroll.height));
        if scroll.top + scroll.height < self.lines.len() {
            let more = format!("↓ {} more lines", self.lines.len() + 1 - scroll.top - scroll.height);
            canvas.line(take_bottom(&mut area, 1), Span::styled(more, canvas.theme.accent));
        }
        for (row, (line, action)) in area.rows().zip(self.lines.into_iter().skip(scroll.top)) {
            canvas.line(row, line);
            canvas.targets.extend(action.map(|action| (row, action)));
        }
    }
}

/// `3e1f0c2 Slow the back-off`, and its author with its age.
pub fn describe_version(version: &Version) -> (String, String) {
    (
        format!("{} {}", short(&version.id), version.subject()),
        format!("{} · {}", version.author, age(version.time)),
    )
}

/// `2 h ago`, for a time in seconds since the Unix epoch.
pub fn age(time: i64) -> String {
    const UNITS: [(i64, &str); 5] =
        [(31_557_600, "y"), (2_629_800, "mo"), (86_400, "d"), (3600, "h"), (60, "min")];
    let seconds = Timestamp::now().as_second().saturating_sub(time);
    let unit = UNITS.iter().find(|(length, _)| seconds >= *length);
    unit.map_or("just now".into(), |(length, name)| format!("{} {name} ago", seconds / length))
}
