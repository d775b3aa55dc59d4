//! Draws the inbox: what is live, the rows, and the choices for the selected one.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::Inbox;
use super::items::{Group, Item};
use crate::model::{Branch, Count, Standing};
use crate::ui::canvas::{Canvas, Heading, cells, take_bottom, take_left, take_top};
use crate::ui::commands::Command;
use crate::ui::deploy::draw_live;
use crate::ui::history::Columns;
use crate::ui::proposal::standing;
use crate::ui::theme::Theme;
use crate::ui::widgets::{Groups, Page, Scroll, age, banner, cell, draw_field, shorten_path, title_bar};

/// From here on the choices go beside the rows.
const WIDE: u16 = 160;
/// From here on there is room under the rows for more than the choices.
const TALL: u16 = 24;
const MOST_CHOICES: u16 = 3;

fn compared(Standing { ahead, behind, conflicts }: Standing, theme: &Theme) -> Line<'static> {
    let count = |sign, count, style| {
        Span::styled(format!("{sign}{count:<4} "), if count > 0 { style } else { theme.faint })
    };
    let verdict = match (ahead, conflicts) {
        (0, _) => Span::styled("nothing new", theme.dim),
        (_, 0) => Span::styled("✓ clean", theme.good),
        _ => Span::styled(format!("⚠ {}", Count(conflicts, "conflict")), theme.warning),
    };
    vec![count("↑", ahead, theme.accent), count("↓", behind, Style::new()), verdict].into()
}

impl Inbox {
    fn draw_branch(&self, canvas: &mut Canvas, mut row: Rect, branch: &Branch, target: Option<&Branch>) {
        let theme = canvas.theme;
        let is_target = target.is_some_and(|target| target.name == branch.name);
        let width = self.widest_branch.min(row.width * 2 / 5);
        let name = shorten_path(&branch.name, width.into());
        cell(canvas, &mut row, width, Span::styled(name, if is_target { theme.ours } else { Style::new() }));
        let state = match target.map(|target| self.standings.get(branch, target)) {
            _ if is_target && branch.approvals > 0 => {
                Line::styled(format!("needs {}", Count(branch.approvals as usize, "approval")), theme.dim)
            }
            _ if is_target => Line::styled("the target", theme.dim),
            Some(Some(Ok(standing))) => compared(*standing, theme),
            Some(Some(Err(_))) => Line::styled("cannot compare", theme.warning),
            Some(None) => Line::styled("…", theme.faint),
            None => Line::default(),
        };
        cell(canvas, &mut row, 26, state);
        if branch.time > 0 && row.width > 40 {
            canvas.put_right(&mut row, Span::styled(format!("  {} ", age(branch.time)), theme.dim));
        }
        if let Some(serving) = self.sources.live.items().iter().find(|serving| serving.branch == branch.name)
        {
            canvas.put(&mut row, Span::styled(format!("● {}%  ", serving.share), theme.good));
        }
        canvas.line(row, Span::styled(&branch.description, theme.dim));
    }

    fn draw_item(&self, canvas: &mut Canvas, mut row: Rect, item: &Item, target: Option<&Branch>) {
        let theme = canvas.theme;
        take_left(&mut row, 1);
        let state = match item {
            Item::Branch(branch) => return self.draw_branch(canvas, row, branch, target),
            Item::Write(write) => {
                Span::styled(format!("⚠ outcome unknown · {}", age(write.time())), theme.bad)
            }
            Item::Unreadable(_) => Span::styled("⚠ unreadable", theme.bad),
            Item::Review(saved) => match saved.snapshot.progress() {
                (_, 0) => Span::styled(format!("left {}", age(saved.time)), theme.accent),
                (decided, all) => {
                    Span::styled(format!("{decided} of {all} decided · {}", age(saved.time)), theme.accent)
                }
            },
            Item::Proposal(proposal) if proposal.waiting_for_me => {
                Span::styled("waits for your review", theme.accent)
            }
            Item::Proposal(proposal) => standing(proposal, theme),
            Item::Draft(draft) if draft.stale => Span::styled("⚠ its branch has moved", theme.warning),
            Item::Draft(_) => Span::styled("not published", theme.dim),
            Item::Agent(_) => Span::default(),
        };
        cell(canvas, &mut row, 8, Span::styled(item.kind(), theme.dim));
        canvas.put_right(&mut row, vec![" ".into(), state, " ".into()]);
        canvas.line(row, item.name());
    }

    fn draw_rows(&mut self, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme;
        if self.item().is_none() && !self.sources.is_loading() {
            let text = match self.sources.trouble() {
                _ if !self.items.is_empty() => "Nothing matches.".into(),
                Some(_) => format!("Nothing could be read. {} tries again.", canvas.key(Command::Refresh)),
                None => "There is nothing here yet.".into(),
            };
            canvas.line(area, Span::styled(format!("  {text}"), theme.dim));
        }
        let mut rows = std::mem::replace(&mut self.rows, Groups::new(""));
        let target = self.target();
        let heading = |group| {
            let (title, legend) = match group {
                Group::NeedsYou => ("Needs you", None),
                Group::InProgress => ("In progress", None),
                Group::Branches => {
                    ("Branches", target.map(|it| format!("  ↑ ahead of {}, ↓ behind it", it.name)))
                }
                Group::Agents => ("Choose an agent", None),
            };
            Line::from(vec![
                Span::styled(title, theme.heading),
                Span::styled(legend.unwrap_or_default(), theme.dim),
            ])
        };
        rows.draw(canvas, area, heading, |canvas, row, index| {
            self.draw_item(canvas, row, &self.items[index], target)
        });
        self.rows = rows;
    }

    /// The choices, and under them as much as fits of what last happened on the branch.
    fn draw_selected(&self, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme;
        let Some(item) = self.item() else { return };
        let mut inside = canvas.panel(area, Heading::new(format!("{} {}", item.kind(), item.name())));
        let mut page = Page::new(inside.width);
        self.choices().iter().for_each(|choice| page.choice(canvas, choice.command, &choice.sentence));
        if let (Item::Branch(branch), Some(target)) = (item, self.target())
            && let Some(Err(why)) = self.standings.get(branch, target)
        {
            page.item("     ".into(), why, theme.warning);
        }
        let choices = take_top(&mut inside, cells(page.height() + 1));
        page.draw(canvas, choices, &mut Scroll::default());
        let Some((branch, latest)) = self.peeked.as_ref().zip(self.latest.value.as_ref()) else { return };
        if inside.height < 2 {
            return;
        }
        canvas.line(take_top(&mut inside, 1), Span::styled(format!(" Latest on {branch}"), theme.heading));
        let columns = Columns::new(&latest.items, &self.sources.live, false);
        for (row, event) in inside.rows().zip(latest.items.iter().filter(|event| event.traffic.is_none())) {
            columns.draw(canvas, row, event, false);
        }
    }

    pub(super) fn draw_all(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let theme = canvas.theme;
        let mut remark = Vec::new();
        if self.sources.is_loading() || self.working.is_some() {
            remark.extend([canvas.spinner(), " ".into()]);
        }
        let location = self.session.backend.location().to_string();
        if let Some(profile) = self.profile.as_ref().filter(|name| **name != location) {
            remark.extend([Span::styled("as ", theme.dim), Span::styled(profile.clone(), theme.theirs)]);
        }
        title_bar(canvas, &mut area, "inbox", &location, remark);
        match (self.sources.trouble(), &self.tip) {
            (Some(trouble), _) => _ = banner(canvas, &mut area, "⚠", &trouble),
            (None, Some(tip)) => _ = banner(canvas, &mut area, "›", tip),
            (None, None) => {}
        }
        draw_live(&self.sources.live, canvas, &mut area);
        let frame = if canvas.is_compact() { 1 } else { 2 };
        let selected = match area {
            Rect { width: width @ WIDE.., .. } => {
                let rows = take_left(&mut area, width * 11 / 20);
                std::mem::replace(&mut area, rows)
            }
            Rect { height: height @ TALL.., .. } => take_bottom(&mut area, height * 2 / 5),
            _ => take_bottom(&mut area, MOST_CHOICES + frame),
        };
        self.draw_selected(canvas, selected);
        let place = Span::styled(self.rows.place(), theme.dim);
        let mut inside = canvas.panel(area, Heading { focused: true, ..Heading::new(place) });
        if self.filtering {
            draw_field(canvas, take_top(&mut inside, 1), " / ", &self.filter);
        } else if !self.filter.text().is_empty() {
            canvas.line(
                take_top(&mut inside, 1),
                vec![Span::styled(" / ", theme.key), self.filter.string().into()],
            );
        }
        self.draw_rows(canvas, inside);
    }
}
