//! Draws a proposal: where it stands, its sections, and the pages that are no diff.

use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::sections::{Group, Shown, subject};
use super::{ProposalScreen, is_ready};
use crate::model::{Count, Proposal, ProposalState, Remark, RemarkKind, short};
use crate::ui::canvas::{Canvas, Heading, cells, take_top};
use crate::ui::commands::Command;
use crate::ui::theme::Theme;
use crate::ui::widgets::{Page, age, banner, contents, shorten_path, title_bar};

const SMALLEST_DIFF: u16 = 7;

/// Where a proposal stands for this user, with a sign that says what the colour says.
pub fn standing(proposal: &Proposal, theme: &Theme) -> Span<'static> {
    match proposal.state {
        _ if is_ready(proposal) => Span::styled("✓ ready to merge", theme.good),
        ProposalState::Open if proposal.stale || !proposal.changes_requested_by.is_empty() => {
            Span::styled(format!("⚠ {}", proposal.status()), theme.warning)
        }
        ProposalState::Open => Span::styled(proposal.status(), theme.accent),
        ProposalState::Merged => Span::styled("✓ merged", theme.good),
        ProposalState::Closed => Span::styled("closed", theme.dim),
    }
}

fn is_out_of_date(proposal: &Proposal) -> bool {
    proposal.stale && proposal.state == ProposalState::Open
}

fn add_remark(page: &mut Page, remark: &Remark, proposal: &Proposal, theme: &Theme) {
    let sign = match remark.kind {
        RemarkKind::Approved => Span::styled("✓ ", theme.good),
        RemarkKind::RequestedChanges => Span::styled("✗ ", theme.bad),
        RemarkKind::Commented => Span::styled("» ", theme.accent),
    };
    let earlier = match remark.kind {
        RemarkKind::Commented if remark.revision == proposal.revision => String::new(),
        RemarkKind::Commented => format!(" · revision {}", remark.revision),
        _ if remark.revision != proposal.revision => {
            format!(" · void: it was for revision {}", remark.revision)
        }
        _ if is_out_of_date(proposal) => " · void: a branch has moved".into(),
        _ => String::new(),
    };
    let Remark { author, kind, anchor, time, text, .. } = remark;
    page.gap();
    page.item(
        sign,
        &format!("{author} {}{} · {}{earlier}", kind.label(), subject(anchor), age(*time)),
        theme.dim,
    );
    page.item("  ".into(), text, Style::new());
}

fn add_overview(page: &mut Page, shown: &Shown, canvas: &Canvas) {
    let (theme, content) = (canvas.theme, &shown.content);
    let proposal = &content.proposal;
    page.text(proposal.title(), theme.strong);
    page.text(proposal.message.split_once('\n').map_or("", |(_, body)| body.trim()), Style::new());
    page.gap();
    let mut row = |label: &str, text: &str, style| {
        page.item(Span::styled(format!("{label:10}"), theme.dim), text, style)
    };
    let fields = shown.sections.iter().filter(|it| it.group() == Group::Fields);
    row("Changes", &fields.map(|it| it.label.as_str()).collect::<Vec<_>>().join(", "), Style::new());
    let mut label = "Conflicts";
    for (section, decided) in shown.sections.iter().filter_map(|it| Some((it, it.decided.as_ref()?))) {
        let text = format!("{}: {}", section.label, decided.how(&content.sides));
        row(std::mem::take(&mut label), &text, Style::new());
    }
    if !content.choices.edits.is_empty() {
        row("Edited", "The author then edited the result as a whole.", theme.warning);
    }
    if shown.same_as_before {
        row("Updated", "The result is the same as when you last looked.", theme.good);
    }
    let by = if proposal.approved_by.is_empty() {
        String::new()
    } else {
        format!(": {}", proposal.approved_by.join(", "))
    };
    row(
        "Approvals",
        &format!("{} of {}{by}", proposal.approved_by.len(), proposal.approvals_required),
        Style::new(),
    );
    row("Landed as", proposal.version.as_deref().map(short).unwrap_or_default(), theme.good);
    content.remarks.iter().for_each(|remark| add_remark(page, remark, proposal, theme));
}

impl ProposalScreen {
    fn draw_header(&self, shown: &Shown, canvas: &mut Canvas, area: &mut Rect) {
        let (theme, proposal) = (canvas.theme, &shown.content.proposal);
        title_bar(
            canvas,
            area,
            &format!("proposal {}", self.id),
            proposal.title(),
            standing(proposal, theme),
        );
        let mut row = take_top(area, 1);
        let result = format!(" revision {} · result {} ", proposal.revision, short(&proposal.result_hash));
        canvas.put_right(&mut row, Span::styled(result, theme.dim));
        let route = vec![
            Span::styled(format!(" {}", shown.content.sides.theirs), theme.theirs),
            Span::styled(" → ", theme.dim),
            Span::styled(&proposal.target, theme.ours),
            Span::styled(format!("  by {}", proposal.author), theme.dim),
        ];
        canvas.line(row, route);
        if let Some((label, job)) = &self.busy {
            let (spinner, note) = (canvas.spinner().content, job.note().map(|note| format!(": {note}")));
            banner(canvas, area, &spinner, &format!("{label}{}", note.unwrap_or_default()));
        } else if let Some(text) = self.fetched.trouble().or(self.news.clone()) {
            banner(canvas, area, "⚠", &text);
        } else if is_out_of_date(proposal) {
            let key = canvas.keymap.label(Command::UpdateProposal);
            let text = format!(
                "A branch has moved, which voids its reviews. Whoever updates it ({key}) cannot approve it."
            );
            banner(canvas, area, "⚠", &text);
        }
    }

    pub(super) fn draw_all(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let theme = canvas.theme;
        let Some(shown) = &self.shown else {
            title_bar(canvas, &mut area, &format!("proposal {}", self.id), "", "");
            return self.fetched.draw_absence(canvas, area);
        };
        self.draw_header(shown, canvas, &mut area);
        let viewed: Vec<_> = shown.sections.iter().map(|section| self.is_viewed(section)).collect();
        let marks = shown.sections.iter().filter(|section| section.mark.is_some()).count();
        let progress = format!("{} of {marks} viewed", viewed.iter().filter(|viewed| **viewed).count());
        let inside = contents(canvas, &mut area, &progress);
        let heading = |group| {
            let title = match group {
                Group::Whole => "As a whole",
                Group::Fields => "Changed fields",
                Group::Conflicts => "Decided conflicts",
            };
            Line::styled(title, theme.heading)
        };
        self.list.draw(canvas, inside, heading, |canvas, mut row, index| {
            let section = &shown.sections[index];
            canvas.put(&mut row, " ");
            if viewed[index] {
                canvas.put_right(&mut row, Span::styled(" ✓", theme.good));
            }
            if shown.remarks(section).next().is_some() {
                canvas.put_right(&mut row, Span::styled(" »", theme.accent));
            }
            let label = shorten_path(&section.label, row.width.into());
            canvas.line(row, Span::styled(label, if viewed[index] { theme.dim } else { Style::new() }));
        });
        let Some(section) = self.list.selected().and_then(|index| shown.sections.get(index)) else { return };
        let remarks = shown.remarks(section).count();
        let remark = if remarks > 0 { Count(remarks, "comment").to_string() } else { String::new() };
        let titled =
            |title: String| Heading { focused: true, ..Heading::new(Span::styled(title, theme.strong)) };
        if let Some(resolution) = &mut self.resolution {
            let inside = canvas.panel(area, titled(format!("Conflict in {}", section.label)));
            return resolution.draw(canvas, inside);
        }
        if section.part.is_some() {
            return self.viewer.draw(canvas, area, remark, true);
        }
        // The room that the overview leaves goes to the result, so that it is seen before it is approved.
        let frame = if canvas.is_compact() { 1 } else { 2 };
        let mut page = Page::new(area.width.saturating_sub(2 * frame).min(110));
        add_overview(&mut page, shown, canvas);
        let needed = cells(page.height()).saturating_add(frame);
        self.overview_fits = needed <= area.height;
        let height = if area.height.saturating_sub(needed) >= SMALLEST_DIFF { needed } else { area.height };
        let inside = canvas.panel(take_top(&mut area, height), titled(section.label.clone()));
        page.draw(canvas, inside.inner(Margin::new(1, 0)), &mut self.scroll);
        if area.height > 0 {
            self.viewer.draw(canvas, area, remark, false);
        }
    }
}
