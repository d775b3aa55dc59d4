//! Draws the timeline, and beside it what the selected event did.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::{Columns, EVENTS, History, PAGE};
use crate::model::{Event, short};
use crate::ui::canvas::{Canvas, Heading, cells, take_left, take_top};
use crate::ui::deploy::draw_live;
use crate::ui::widgets::{Page, Scroll, banner, title_bar};

/// From here on the timeline and the diff fit beside each other.
const WIDE: u16 = 170;

/// Who and exactly when, and whatever the row has no room for.
fn details(event: &Event, canvas: &Canvas, width: u16) -> Page {
    let (theme, mut page) = (canvas.theme, Page::new(width));
    let time = jiff::Timestamp::from_second(event.time).unwrap_or_default();
    let time = time.to_zoned_datetime(jiff::tz::TimeZone::system());
    let proposal = event.proposal.as_ref().map(|id| format!(", proposal {id}")).unwrap_or_default();
    let who = format!("{} by {}, {}{proposal}", event.kind, event.actor, time.strftime("%F %T %Z"));
    page.item(" ".into(), &who, theme.dim);
    if let Some(reason) = &event.reason {
        page.item(Span::styled(" reason: ", theme.warning), reason, Style::new());
    }
    if event.version.is_none() || !canvas.is_compact() {
        page.item(" ".into(), event.message.trim_end(), theme.strong);
    }
    page
}

impl History {
    pub(super) fn draw_all(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let location = self.session.backend.location().to_string();
        let place = Span::styled(
            if area.width >= 110 || self.branch.is_none() { &location } else { "" },
            canvas.theme.dim,
        );
        title_bar(canvas, &mut area, "history", self.branch.as_deref().unwrap_or_default(), place);
        draw_live(&self.live, canvas, &mut area);
        if self.events.is_empty() {
            if self.loaded && self.newest.trouble().is_none() {
                return canvas.line(area, Span::styled(" Nothing has happened here yet.", canvas.theme.dim));
            }
            return self.newest.draw_absence(canvas, area);
        }
        match (self.newest.trouble().or(self.older.trouble()).or(self.live.trouble()), &self.mark) {
            (Some(trouble), _) => _ = banner(canvas, &mut area, "⚠", &trouble),
            _ if self.seeking => {
                let spinner = canvas.spinner().content;
                banner(canvas, &mut area, &spinner, &format!("Looking for {}; any key stops", self.query));
            }
            (None, Some(mark)) => {
                banner(
                    canvas,
                    &mut area,
                    "◆",
                    &format!("Comparing with {}: move to any other version", short(mark)),
                );
            }
            (None, None) => {}
        }
        let list = match area {
            Rect { width: width @ WIDE.., .. } => take_left(&mut area, (width / 2).min(120)),
            Rect { height, .. } => take_top(&mut area, (height * 9 / 20).min(cells(self.events.len() + 2))),
        };
        self.draw_timeline(canvas, list);
        self.draw_selected(canvas, area);
    }

    fn draw_timeline(&mut self, canvas: &mut Canvas, area: Rect) {
        let more = if self.next.is_some() { "+" } else { "" };
        let place = format!("{} of {}{more}", self.list.selected + 1, self.events.len());
        let remark = Span::styled(place, canvas.theme.dim).into();
        let inside = canvas.panel(area, Heading { title: "Timeline".into(), remark, focused: true });
        // Only the rows near the cursor count, so that a frame costs the same in a long history.
        let near = self.events.chunks(PAGE).nth(self.list.selected / PAGE).unwrap_or_default();
        let columns = Columns::new(near, &self.live, self.branch.is_none());
        self.list.draw(canvas, inside, EVENTS, self.events.len(), |canvas, row, index| {
            let event = &self.events[index];
            let marked = self.mark.is_some() && event.version == self.mark;
            columns.draw(canvas, row, event, marked);
        });
    }

    fn draw_selected(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let Some(event) = self.event() else { return };
        let page = details(event, canvas, area.width.saturating_sub(2));
        let frame = if canvas.is_compact() { 1 } else { 2 };
        let height = self
            .range
            .as_ref()
            .map_or(area.height, |_| cells(page.height() + frame).min(area.height / 3 + 1));
        let title = event.version.as_deref().map_or("Event".into(), |id| format!("Version {}", short(id)));
        let inside = canvas.panel(take_top(&mut area, height), Heading::new(title));
        page.draw(canvas, inside, &mut Scroll::default());
        let Some(range) = &self.range else { return };
        match self.compared.value.as_ref().map(|compared| compared.files) {
            None => self.compared.draw_absence(canvas, area),
            Some(0) => canvas.line(area, Span::styled(" Nothing differs.", canvas.theme.dim)),
            Some(1) => self.viewer.draw(canvas, area, range.name(), false),
            Some(files) => {
                self.viewer.draw(
                    canvas,
                    area,
                    format!("{} · file {} of {files}", range.name(), self.file + 1),
                    false,
                );
            }
        }
    }
}
