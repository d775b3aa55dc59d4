//! One version, or two compared, part by part; and which version last changed a field or a line.

use std::sync::Arc;

use bytes::Bytes;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::parts::{Part, fields};
use super::viewer::Viewer;
use crate::backend::{self, Backend, Observer};
use crate::model::{Blame, Content, Spot, Status, Version, VersionContent, short};
use crate::ui::canvas::Canvas;
use crate::ui::commands::Command;
use crate::ui::effects::Effects;
use crate::ui::screen::{Action, Offers, Screen};
use crate::ui::widgets::{Fetched, List, banner, contents, describe_version, shorten_path, title_bar};

const PARTS: &str = "parts";

/// A version against another, or else against its parent.
#[derive(Clone, PartialEq, Eq)]
pub struct Range {
    pub from: Option<String>,
    pub to: String,
}

impl Range {
    pub fn name(&self) -> String {
        match &self.from {
            Some(from) => format!("{} → {}", short(from), short(&self.to)),
            None => short(&self.to).into(),
        }
    }
}

pub struct Compared {
    pub version: Version,
    /// The files, or the configuration as a whole; then its fields.
    pub parts: Vec<Part>,
    /// How many of the parts are not fields.
    pub files: usize,
}

pub async fn compare(
    (backend, range): (Arc<dyn Backend>, Range),
    observer: Observer,
) -> backend::Result<Compared> {
    let VersionContent { version, config, mut changes } = backend.show(Some(&range.to), &observer).await?;
    if let Some(from) = &range.from {
        changes = backend.diff(from, Some(&range.to), &observer).await?;
    }
    backend::blocking(move || {
        // A version may have a document that only sums up its entries. Then the entries are the parts.
        let is_whole =
            |config: &Bytes| changes.iter().all(|it| it.after == Some(Content::Inline(config.clone())));
        let config = config.filter(is_whole);
        let (files, fields) = (changes.len(), config.as_ref().map(|config| fields(&changes, config)));
        let part =
            |change| if config.is_some() { Part::whole("All changes", change) } else { Part::file(change) };
        let parts = changes.into_iter().map(part).chain(fields.into_iter().flatten()).collect();
        Ok(Compared { version, parts, files })
    })
    .await
}

pub struct Inspect {
    source: (Arc<dyn Backend>, Range),
    compared: Fetched<Compared>,
    list: List,
    viewer: Viewer,
    /// What was asked about, in words and as a place.
    question: Option<(String, Spot)>,
    blame: Fetched<Blame>,
}

impl Inspect {
    pub fn new(backend: Arc<dyn Backend>, range: Range) -> Self {
        Self {
            source: (backend, range),
            compared: Fetched::default(),
            list: List::default(),
            viewer: Viewer::default(),
            question: None,
            blame: Fetched::default(),
        }
    }

    fn parts(&self) -> &[Part] {
        self.compared.value.as_ref().map_or(&[], |compared| &compared.parts)
    }

    fn ask(&mut self, line: Option<u32>) {
        let Some(Part { label, spot, .. }) = self.parts().get(self.list.selected) else { return };
        let name = if *spot == Spot::default() { "the configuration" } else { label };
        let words = line.map_or_else(|| name.into(), |line| format!("line {line} of {name}"));
        self.question = Some((words, Spot { line, ..spot.clone() }));
    }

    fn step_part(&mut self, forward: bool) {
        self.list.step(forward, self.parts().len());
    }

    fn draw_blame(&self, canvas: &mut Canvas, area: &mut Rect) {
        let Some((words, _)) = &self.question else { return };
        match (&self.blame.value, self.blame.trouble()) {
            (Some(Blame { version, exact }), _) => {
                let (what, who) = describe_version(version);
                let when = if *exact { "in" } else { "in or before" };
                banner(canvas, area, "›", &format!("The last change to {words} is {when} {what} ({who})"));
            }
            (None, Some(trouble)) => _ = banner(canvas, area, "⚠", &trouble),
            (None, None) => {
                let spinner = canvas.spinner().content;
                banner(canvas, area, &spinner, &format!("Looking for the last change to {words}"));
            }
        }
    }
}

impl Screen for Inspect {
    fn offer(&self, offers: &mut Offers) {
        use Command::*;
        if self.blame.value.is_some() {
            offers.hint(&[Accept], "open that version");
        }
        offers.hint(&[Back], "back");
        if let Some(part) = self.parts().get(self.list.selected) {
            let noun = if part.spot.path.is_some() { "file" } else { "field" };
            offers.hint(&[NextPane], format!("next {noun}"));
            if self.source.0.capabilities().blame {
                offers.hint(&[BlameLine, BlamePart], format!("who changed line/{noun}"));
            }
            offers.hint(&[Next, Previous], "change");
            offers.add(&[PreviousPane, NextFile, PreviousFile]);
        }
        self.viewer.offer(offers);
        offers.scrolling();
    }

    fn act(&mut self, action: Action, effects: &mut Effects) {
        let (asked, blame) = (self.question.take().is_some(), std::mem::take(&mut self.blame).value);
        match (action, blame) {
            (Action::Run(Command::Back), _) if asked => {}
            (Action::Run(Command::Back), _) => effects.close(),
            (Action::Run(Command::Accept), Some(blame)) => {
                effects.open(Self::new(self.source.0.clone(), Range { from: None, to: blame.version.id }));
            }
            (Action::Run(Command::BlameLine), _) => self.ask(self.viewer.line()),
            (Action::Run(Command::BlamePart), _) => self.ask(None),
            (Action::Run(Command::NextPane | Command::NextFile), _) => self.step_part(true),
            (Action::Run(Command::PreviousPane | Command::PreviousFile), _) => self.step_part(false),
            (Action::Run(command @ (Command::Next | Command::Previous)), _) => {
                if !self.viewer.step(command == Command::Next) {
                    self.step_part(command == Command::Next);
                }
            }
            (Action::Click(spot) | Action::Wheel(spot, _), _) if spot.name == PARTS => {
                self.list.act(action, PARTS, self.parts().len());
            }
            _ => self.viewer.act(action, |this: &mut Self| &mut this.viewer, effects),
        }
    }

    fn prepare(&mut self, effects: &mut Effects) {
        self.compared.fetch(effects, |this: &mut Self| &mut this.compared, &self.source, compare);
        let part = self.compared.value.as_ref().and_then(|compared| compared.parts.get(self.list.selected));
        self.viewer.show(part, Vec::new(), &self.source.0, |this: &mut Self| &mut this.viewer, effects);
        if let Some((_, spot)) = self.question.clone() {
            let place: fn(&mut Self) -> &mut _ = |this| &mut this.blame;
            self.blame.fetch(effects, place, &self.source, |(backend, range), observer| async move {
                backend.blame(Some(&range.to), &spot, &observer).await
            });
        }
    }

    fn draw(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let (theme, range) = (canvas.theme, &self.source.1);
        let Some(Compared { version, parts, .. }) = &self.compared.value else {
            title_bar(canvas, &mut area, "version", &range.name(), "");
            return self.compared.draw_absence(canvas, area);
        };
        let (name, title) = (if range.from.is_some() { "compare" } else { "version" }, range.name());
        let who = Span::styled(describe_version(version).1, theme.dim);
        title_bar(canvas, &mut area, name, &format!("{title} {}", version.subject()), who);
        self.draw_blame(canvas, &mut area);
        let Some(first) = parts.first() else { return canvas.line(area, " Nothing differs.") };
        let inside = contents(canvas, &mut area, if first.spot.path.is_some() { "Files" } else { "Fields" });
        self.list.draw(canvas, inside, PARTS, parts.len(), |canvas, mut row, index| {
            let Part { label, changed, change, .. } = &parts[index];
            let sign = match change.status {
                _ if !changed => Span::raw("   "),
                Status::Added => Span::styled(" + ", theme.good),
                Status::Deleted => Span::styled(" - ", theme.bad),
                _ => Span::styled(" ± ", theme.accent),
            };
            canvas.put(&mut row, sign);
            let label = shorten_path(label, row.width.into());
            canvas.line(row, Span::styled(label, if *changed { Style::new() } else { theme.dim }));
        });
        self.viewer.draw(canvas, area, format!("{} of {}", self.list.selected + 1, parts.len()), true);
    }
}
