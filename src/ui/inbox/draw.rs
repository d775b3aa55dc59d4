//! Draws the inbox: what is live, the rows, and the choices for the selected one.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::items::{Group, Item};
use super::{Inbox, ROWS, Row};
use crate::model::{Branch, Count, Standing};
use crate::ui::canvas::{Canvas, Heading, take_left, take_top};
use crate::ui::deploy::draw_live;
use crate::ui::proposal::standing;
use crate::ui::theme::Theme;
use crate::ui::widgets::{Page, Scroll, age, banner, cell, draw_field, shorten_path, title_bar};

/// From here on the choices go beside the rows.
const WIDE: u16 = 160;
const MOST_CHOICES: u16 = 3;

fn compared(Standing { ahead, behind, conflicts }: Standing, theme: &Theme) -> Line<'static> {
    let count = |sign, count, style| {
        Span::styled(format!("{sign}{count:<4}"), if count > 0 { style } else { theme.faint })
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
        let width = (row.width / 4).clamp(20, 40);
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
        cell(canvas, &mut row, 24, state);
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
        take_left(&mut row, 2);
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
        if self.rows.is_empty() && !self.sources.is_loading() {
            let text =
                if self.items.is_empty() { "  There is nothing here yet." } else { "  Nothing matches." };
            canvas.line(area, Span::styled(text, theme.dim));
        }
        let mut list = std::mem::take(&mut self.list);
        let target = self.target();
        list.draw(canvas, area, ROWS, self.rows.len(), |canvas, mut row, index| match self.rows[index] {
            Row::Item(index) => self.draw_item(canvas, row, &self.items[index], target),
            Row::Heading(group) => {
                let title = match group {
                    Group::NeedsYou => "Needs you",
                    Group::InProgress => "In progress",
                    Group::Branches => "Branches",
                    Group::Agents => "Choose an agent",
                };
                canvas.put(&mut row, Span::styled(title, theme.heading));
                if let Some(target) = target.filter(|_| group == Group::Branches) {
                    canvas.line(
                        row,
                        Span::styled(format!("  ↑ ahead of {}, ↓ behind it", target.name), theme.dim),
                    );
                }
            }
        });
        self.list = list;
    }

    fn draw_choices(&self, canvas: &mut Canvas, area: Rect) {
        let title = self.item().map(|item| format!("{} {}", item.kind(), item.name()));
        let inside = canvas.panel(area, Heading::new(title.unwrap_or_else(|| "Choices".into())));
        let mut page = Page::new(inside.width);
        self.choices().iter().for_each(|choice| page.choice(canvas, choice.command, &choice.sentence));
        if let (Some(Item::Branch(branch)), Some(target)) = (self.item(), self.target())
            && let Some(Err(why)) = self.standings.get(branch, target)
        {
            page.item("     ".into(), why, canvas.theme.warning);
        }
        page.draw(canvas, inside, &mut Scroll::default());
    }

    pub(super) fn draw_all(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let theme = canvas.theme;
        let mut remark = Vec::new();
        if self.sources.is_loading() || self.working.is_some() {
            remark.extend([canvas.spinner(), " ".into()]);
        }
        if let Some(profile) = &self.profile {
            remark.extend([Span::styled("as ", theme.dim), Span::styled(profile.clone(), theme.theirs)]);
        }
        title_bar(canvas, &mut area, "inbox", &self.session.backend.location().to_string(), remark);
        match (self.sources.trouble(), &self.tip) {
            (Some(trouble), _) => _ = banner(canvas, &mut area, "⚠", &trouble),
            (None, Some(tip)) => _ = banner(canvas, &mut area, "›", tip),
            (None, None) => {}
        }
        draw_live(&self.sources.live, canvas, &mut area);
        let rows = match area {
            Rect { width: width @ WIDE.., .. } => take_left(&mut area, width - 56),
            Rect { height, .. } => {
                let frame = if canvas.is_compact() { 1 } else { 2 };
                take_top(&mut area, height.saturating_sub(MOST_CHOICES + frame))
            }
        };
        self.draw_choices(canvas, area);
        let (done, all) = (self.rows.iter().take(self.list.selected + 1), self.rows.iter());
        let is_item = |row: &&Row| matches!(row, Row::Item(_));
        let place = format!("{} of {}", done.filter(is_item).count(), all.filter(is_item).count());
        let mut inside =
            canvas.panel(rows, Heading { focused: true, ..Heading::new(Span::styled(place, theme.dim)) });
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
