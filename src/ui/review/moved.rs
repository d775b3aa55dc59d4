//! The Moved tab: who moved what, what became of each conflict, and the choices made before.
//!
//! None of its keys decides anything on the other tabs, and none of theirs does here, so a key that
//! was meant for the old preview does no harm.

use std::collections::HashMap;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::conflicts::describe_decision;
use super::desk::Desk;
use super::header::spoken;
use super::{ReviewScreen, View};
use crate::model::{Count, Version, short};
use crate::review::{Earlier, EarlierChoice, Fate, Moved, Position};
use crate::ui::canvas::{Canvas, Heading, cells, take_bottom, take_left, take_top};
use crate::ui::commands::Command;
use crate::ui::effects::{Effects, Job};
use crate::ui::external;
use crate::ui::screen::{Action, Offers};
use crate::ui::widgets::{List, Page, Scroll, column, describe_version, shorten_path};

const ITEMS: &str = "items";
const MOST_NAMED: usize = 3;

struct Item {
    fate: &'static str,
    place: String,
    position: Option<Position>,
    earlier: Option<Earlier>,
    can_retake: bool,
}

#[derive(Default)]
pub struct MovedView {
    moved: Option<Moved>,
    arrivals: Vec<(String, Version)>,
    loading: Option<Job>,
    showing_text: Option<Job>,
    /// The desk's revision, and how many earlier choices it had, when the items were listed.
    listed: Option<(u64, usize)>,
    items: Vec<Item>,
    list: List,
}

impl MovedView {
    pub fn new(moved: Moved) -> Self {
        Self { moved: Some(moved), ..Self::default() }
    }

    pub fn has_news(&self) -> bool {
        self.moved.is_some()
    }

    fn list_items(&mut self, desk: &Desk) {
        let review = &desk.review;
        let mut earlier: Vec<_> = review.earlier().cloned().map(Some).collect();
        let id_of = |(index, earlier): (usize, &Option<Earlier>)| match &earlier.as_ref()?.choice {
            EarlierChoice::Decision { id, .. } => Some((id.clone(), index)),
            _ => None,
        };
        let by_id: HashMap<_, _> = earlier.iter().enumerate().filter_map(id_of).collect();
        let item = |fate, place, position, earlier: Option<Earlier>| {
            let can_retake = earlier.as_ref().is_some_and(|earlier| review.can_retake(earlier));
            Item { fate, place, position, earlier, can_retake }
        };
        self.items.clear();
        for conflict in self.moved.iter().flat_map(|moved| &moved.conflicts) {
            let position = review.position(&conflict.id);
            let within = match position.and_then(|at| review.conflict(at)?.field.as_ref()) {
                Some(field) => format!(" {field}"),
                None => position.map(|at| format!(" #{}", at.conflict + 1)).unwrap_or_default(),
            };
            let fate = match conflict.fate {
                Fate::New => "new",
                Fate::Changed => "changed",
                // A replay may have reached it since.
                Fate::Gone if position.is_none() => "gone",
                Fate::Gone | Fate::Same => "same",
            };
            let earlier = by_id.get(&conflict.id).and_then(|index| earlier[*index].take());
            self.items.push(item(fate, format!("{}{within}", conflict.path), position, earlier));
        }
        let is_useful = |earlier: &Earlier| earlier.typed().is_some() || review.can_retake(earlier);
        for earlier in earlier.into_iter().flatten().filter(is_useful) {
            self.items.push(item("kept", earlier.path.to_string(), None, Some(earlier)));
        }
    }

    fn selected(&self) -> Option<&Item> {
        self.items.get(self.list.selected)
    }

    fn retakable(&self) -> impl Iterator<Item = &Earlier> {
        self.items.iter().filter(|item| item.can_retake).filter_map(|item| item.earlier.as_ref())
    }

    fn news(&self, desk: &Desk, canvas: &Canvas, width: u16) -> Page {
        let (theme, preview) = (canvas.theme, desk.review.preview());
        let mut page = Page::new(width);
        let Some(moved) = &self.moved else { return page };
        page.text("The preview was out of date, so here is the new one. It has not landed.", theme.strong);
        let arrow = |name: &str, old: &str, new: &str| {
            vec![
                Span::styled(format!("{} → ", short(old)), theme.dim),
                format!("{}  {name}", short(new)).into(),
            ]
        };
        page.line(arrow("preview", &moved.earlier_hash, &preview.hash));
        let changed =
            preview.bound.iter().filter(|(name, value)| moved.earlier_bound.get(*name) != Some(value));
        for (name, value) in changed.take(MOST_NAMED) {
            page.line(arrow(
                &spoken(preview, name),
                moved.earlier_bound.get(name).map_or("nothing", String::as_str),
                value,
            ));
        }
        for (_, version) in self.arrivals.iter().take(MOST_NAMED) {
            let (what, who) = describe_version(version);
            page.line(vec![
                Span::styled("  + ", theme.good),
                what.into(),
                Span::styled(format!(" · {who}"), theme.dim),
            ]);
        }
        if self.arrivals.len() > MOST_NAMED {
            page.text(&format!("    and {} more", self.arrivals.len() - MOST_NAMED), theme.dim);
        }
        page.gap();
        let count = |fate: &str| self.items.iter().filter(|item| item.fate == fate).count();
        let fates = ["new", "changed", "same", "gone"].into_iter().filter(|fate| count(fate) > 0);
        let fates: Vec<_> = fates.map(|fate| format!("{} {fate}", count(fate))).collect();
        if fates.is_empty() {
            page.text("There are no conflicts.", Style::new());
        } else {
            page.text(
                &format!("Conflicts: {}. {} to decide.", fates.join(", "), desk.undecided()),
                Style::new(),
            );
        }
        page
    }
}

fn draw_item(desk: &Desk, canvas: &mut Canvas, mut row: Rect, item: &Item) {
    let (theme, sides) = (canvas.theme, &desk.review.preview().sides);
    let style = if matches!(item.fate, "new" | "changed") { theme.warning } else { theme.dim };
    canvas.put(&mut row, Span::styled(format!(" {:9}", item.fate), style));
    let width = (row.width / 2).min(44);
    canvas.line(take_left(&mut row, width), shorten_path(&item.place, usize::from(width).saturating_sub(1)));
    if let Some(decision) = item.position.and_then(|position| desk.review.decision(position)) {
        return canvas
            .line(row, Span::styled(format!("✓ {}", describe_decision(decision, sides)), theme.good));
    }
    let Some(earlier) = &item.earlier else { return };
    let choice = match &earlier.choice {
        EarlierChoice::Decision { decision, .. } => describe_decision(decision, sides),
        EarlierChoice::Edit { .. } => "your edit of the file".into(),
        EarlierChoice::Drop { commit } => format!("leave out {}", short(commit)),
        EarlierChoice::Unfinished { .. } => "unfinished text".into(),
    };
    let (sign, style) = if item.can_retake { ("↺", theme.accent) } else { (" ", theme.dim) };
    canvas.line(row, Span::styled(format!("{sign} before: {choice}"), style));
}

impl View for MovedView {
    fn offer(&self, _desk: &Desk, offers: &mut Offers) {
        offers.hint(&[Command::Accept], "review");
        if self.selected().is_some_and(|item| item.can_retake) {
            offers.hint(&[Command::Retake], "take this again");
        }
        if let count @ 1.. = self.retakable().count() {
            offers.hint(
                &[Command::RetakeAll],
                if count == 1 {
                    "take the earlier choice again".into()
                } else {
                    format!("take all {count} again")
                },
            );
        }
        if self.selected().and_then(|item| item.earlier.as_ref()?.typed()).is_some() {
            offers.hint(&[Command::EditOutside], "open the text");
        }
        if self.items.len() > 1 {
            offers.hint(&[Command::Down, Command::Up], "move");
        }
        offers.hint(&[Command::Quit], "quit");
        offers.add(&[Command::Back, Command::Refresh, Command::Submit]);
        offers.scrolling();
    }

    fn act(&mut self, desk: &mut Desk, action: Action, effects: &mut Effects) {
        let selected = self.selected().and_then(|item| item.earlier.clone());
        match action {
            Action::Run(Command::Accept | Command::Back) => {
                let undecided = |at: &Position| desk.review.decision(*at).is_none();
                match self.selected().and_then(|item| item.position).filter(undecided) {
                    Some(position) => desk.go_to(position),
                    None => _ = desk.go_to_undecided(),
                }
                desk.tab = desk.home();
            }
            Action::Run(command @ (Command::Retake | Command::RetakeAll)) => {
                let all = command == Command::RetakeAll;
                let count = desk.review.retake(if all {
                    self.retakable().cloned().collect()
                } else {
                    Vec::from_iter(selected)
                });
                desk.chose();
                self.list.act(Action::Run(Command::Down), ITEMS, self.items.len());
                effects.say(format!("Took {} again", Count(count, "choice")));
            }
            Action::Run(Command::EditOutside) => {
                let Some((path, text)) = selected.and_then(|it| Some((it.path.clone(), it.typed()?.clone())))
                else {
                    return;
                };
                let work = move |observer| external::edit(&path, &text.0, &observer).failure;
                self.showing_text = Some(effects.compute(work, |_: &mut ReviewScreen, failure, effects| {
                    failure.into_iter().for_each(|failure| effects.warn(failure));
                }));
            }
            _ => _ = self.list.act(action, ITEMS, self.items.len()),
        }
    }

    fn prepare(&mut self, desk: &mut Desk, effects: &mut Effects) {
        let state = Some((desk.revision, desk.review.earlier().count()));
        if std::mem::replace(&mut self.listed, state) != state {
            self.list_items(desk);
        }
        if let (Some(moved), None) = (&self.moved, &self.loading) {
            let (plan, earlier) = (desk.plan.clone(), moved.earlier_bound.clone());
            let work = async move |_| plan.arrivals(&earlier).await;
            self.loading = Some(effects.run(work, |screen: &mut ReviewScreen, arrivals, _| {
                screen.views.moved.arrivals = arrivals.unwrap_or_default();
            }));
        }
    }

    fn draw(&mut self, desk: &Desk, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme;
        let title = match &self.moved {
            Some(moved) => vec![
                Span::styled("Moved", theme.strong),
                Span::styled(format!(" · {}", moved.code), theme.warning),
            ],
            None => vec![Span::styled("Earlier choices", theme.strong)],
        };
        let mut inside = column(canvas.panel(area, Heading::new(title)));
        take_top(&mut inside, 1);
        let news = self.news(desk, canvas, inside.width);
        let height = cells(news.height()).min(inside.height * 2 / 3);
        news.draw(canvas, take_top(&mut inside, height), &mut Scroll::default());
        if let Some(text) = self.selected().and_then(|item| item.earlier.as_ref()?.typed()) {
            let height = (inside.height / 2).max(inside.height.saturating_sub(cells(self.items.len() + 1)));
            let place = canvas.panel(take_bottom(&mut inside, height), Heading::new("The text, as it was"));
            let start = &text.as_bytes()[..text.as_bytes().len().min(8 << 10)];
            canvas.prose(place, &String::from_utf8_lossy(start), Style::new());
        }
        self.list.draw(canvas, inside, ITEMS, self.items.len(), |canvas, row, index| {
            draw_item(desk, canvas, row, &self.items[index]);
        });
    }
}
