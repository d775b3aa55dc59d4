//! The events of a timeline, as rows.

use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use crate::backend::{self, Backend, Observer};
use crate::model::{Event, Page, Paging, short};
use crate::ui::canvas::Canvas;
use crate::ui::deploy::{Live, spell};
use crate::ui::widgets::{age, cell, find, widest};

/// From here on a version's row also says what kind of event made it.
const ROOMY: u16 = 96;

pub async fn read_events(
    (backend, branch, paging): (Arc<dyn Backend>, Option<String>, Paging),
    observer: Observer,
) -> backend::Result<Page<Event>> {
    backend.timeline(branch.as_deref(), &paging, &observer).await
}

pub fn mentions(event: &Event, query: &str) -> bool {
    let texts = [Some(&event.message), Some(&event.actor), Some(&event.kind), event.reason.as_ref()];
    texts.into_iter().flatten().any(|text| find(text.as_bytes(), query).next().is_some())
        || event.version.as_ref().is_some_and(|id| id.starts_with(query))
}

pub struct Columns<'a> {
    age: u16,
    actor: u16,
    kind: u16,
    live: &'a Live,
    with_branch: bool,
}

impl<'a> Columns<'a> {
    /// Wide enough for `events`.
    pub fn new(events: &[Event], live: &'a Live, with_branch: bool) -> Self {
        Self {
            age: widest(events.iter().map(|event| age(event.time))),
            actor: widest(events.iter().map(|event| &event.actor)),
            kind: widest(events.iter().map(|event| &event.kind)),
            live,
            with_branch,
        }
    }

    pub fn draw(&self, canvas: &mut Canvas, mut row: Rect, event: &Event, marked: bool) {
        let (theme, width) = (canvas.theme, row.width);
        canvas.put(&mut row, Span::styled(if marked { "◆" } else { " " }, theme.warning));
        cell(canvas, &mut row, self.age, Span::styled(age(event.time), theme.dim));
        cell(canvas, &mut row, self.actor.min(width / 6), Span::styled(&event.actor, theme.dim));
        let kind = Span::styled(&event.kind, theme.dim);
        let id = event.version.as_deref().map(|id| Span::styled(short(id), theme.accent));
        if width >= ROOMY {
            cell(canvas, &mut row, self.kind, kind);
            cell(canvas, &mut row, 7, id.unwrap_or_default());
        } else {
            let label = id.unwrap_or(kind);
            cell(canvas, &mut row, widest([&label.content]).max(8), label);
        }
        let serving = self.live.items().iter().find(|serving| {
            serving.version.as_ref().is_some_and(|tip| event.version.as_ref() == Some(&tip.id))
                && event.branch.as_ref().is_none_or(|branch| *branch == serving.branch)
        });
        if let Some(serving) = serving {
            canvas.put_right(&mut row, Span::styled(format!(" ● live {}% ", serving.share), theme.good));
        }
        if let Some(bypass) = &event.bypass {
            canvas.put_right(&mut row, Span::styled(format!(" ⚠ {bypass} "), theme.warning));
        }
        if let Some(branch) = event.branch.as_ref().filter(|_| self.with_branch) {
            canvas.put(&mut row, Span::styled(format!("{branch} "), theme.ours));
        }
        let subject = || event.message.lines().next().unwrap_or_default().into();
        let text = event.traffic.as_ref().map_or_else(subject, spell);
        canvas.line(row, Span::styled(text, if event.version.is_some() { Style::new() } else { theme.dim }));
    }
}
