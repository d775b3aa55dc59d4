//! Draws a proposal: where it stands, its sections, and the pages that are no diff.

use bytes::Bytes;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Span;

use super::sections::{Decided, Section, Shown, subject};
use super::{ProposalScreen, SECTIONS, is_ready};
use crate::model::{Count, Proposal, ProposalState, Remark, RemarkKind, Sides, Take, short};
use crate::ui::canvas::{Canvas, Heading, take_top};
use crate::ui::commands::Command;
use crate::ui::theme::Theme;
use crate::ui::widgets::{Page, age, banner, contents, shorten_path, title_bar};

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

fn how(take: Take, sides: &Sides) -> String {
    match take {
        Take::Ours => format!("kept {}", sides.ours),
        Take::Theirs => format!("took {}", sides.theirs),
        Take::Base => "dropped both changes".into(),
        Take::Both | Take::BothReversed => "took both".into(),
        Take::Text => "wrote new text".into(),
    }
}

fn add_remark(page: &mut Page, remark: &Remark, revision: u32, theme: &Theme) {
    let sign = match remark.kind {
        RemarkKind::Approved => Span::styled("✓ ", theme.good),
        RemarkKind::RequestedChanges => Span::styled("✗ ", theme.bad),
        RemarkKind::Commented => Span::styled("» ", theme.accent),
    };
    let earlier = match remark.kind {
        _ if remark.revision == revision => String::new(),
        RemarkKind::Commented => format!(" · revision {}", remark.revision),
        _ => format!(" · void: it was for revision {}", remark.revision),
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
    let fields = shown.sections.iter().filter(|it| it.part.is_some() && it.mark.is_some());
    row("Changes", &fields.map(|it| it.label.as_str()).collect::<Vec<_>>().join(", "), Style::new());
    let mut label = "Conflicts";
    for (section, decided) in shown.sections.iter().filter_map(|it| Some((it, it.decided.as_ref()?))) {
        let text = format!("{}: {}", section.label, how(decided.decision.take(), &content.sides));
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
    content.remarks.iter().for_each(|remark| add_remark(page, remark, proposal.revision, theme));
}

fn add_decision(page: &mut Page, shown: &Shown, section: &Section, decided: &Decided, theme: &Theme) {
    let (sides, conflict) = (&shown.content.sides, &decided.conflict);
    let mut add = |title: String, style: Style, text: Option<&str>| {
        page.gap();
        page.text(&title, style);
        match text.filter(|text| !text.is_empty()) {
            Some(text) => page.item("  ".into(), text, Style::new()),
            None => page.item("  ".into(), "nothing", theme.faint),
        }
    };
    let verdict = format!("✓ {} {}", shown.content.proposal.author, how(decided.decision.take(), sides));
    add(verdict, theme.good.patch(theme.strong), Some(&decided.text));
    let sides: [(_, _, &Option<Bytes>); 3] = [
        (format!("{} has", sides.ours), theme.ours, &conflict.ours),
        (format!("{} has", sides.theirs), theme.theirs, &conflict.theirs),
        ("Both started from".into(), theme.dim, &conflict.base),
    ];
    for (title, style, text) in sides {
        add(title, style, text.as_deref().map(String::from_utf8_lossy).as_deref());
    }
    shown
        .remarks(section)
        .for_each(|remark| add_remark(page, remark, shown.content.proposal.revision, theme));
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
        } else if proposal.stale && proposal.state == ProposalState::Open {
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
        self.list.draw(canvas, inside, SECTIONS, shown.sections.len(), |canvas, mut row, index| {
            let section = &shown.sections[index];
            if viewed[index] {
                canvas.put_right(&mut row, Span::styled("✓ ", theme.good));
            }
            if shown.remarks(section).next().is_some() {
                canvas.put_right(&mut row, Span::styled("» ", theme.accent));
            }
            match (&section.decided, &section.mark) {
                (Some(_), _) => canvas.put(&mut row, Span::styled("≠ ", theme.warning)),
                (None, Some(_)) => canvas.put(&mut row, Span::styled("± ", theme.accent)),
                (None, None) => Rect::default(),
            };
            let label = shorten_path(&section.label, row.width.into());
            canvas.line(row, Span::styled(label, if viewed[index] { theme.dim } else { Style::new() }));
        });
        let Some(section) = shown.sections.get(self.list.selected) else { return };
        let remarks = shown.remarks(section).count();
        let remark = if remarks > 0 { Count(remarks, "comment").to_string() } else { String::new() };
        if section.part.is_some() {
            return self.viewer.draw(canvas, area, remark, true);
        }
        let title = section
            .decided
            .as_ref()
            .map_or(section.label.clone(), |_| format!("Conflict in {}", section.label));
        let heading = Heading { focused: true, ..Heading::new(Span::styled(title, theme.strong)) };
        let inside = canvas.panel(area, heading).inner(Margin::new(1, 0));
        let mut page = Page::new(inside.width.min(110));
        match &section.decided {
            Some(decided) => add_decision(&mut page, shown, section, decided, theme),
            None => add_overview(&mut page, shown, canvas),
        }
        page.draw(canvas, inside, &mut self.scroll);
    }
}
