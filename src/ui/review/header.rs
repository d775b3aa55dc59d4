//! The top of every review screen: what is reviewed, how far along it is, and what needs attention.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::desk::{Desk, Tab};
use crate::model::{Count, Operation, Preview, short};
use crate::ui::canvas::{Canvas, take_left, take_top};
use crate::ui::commands::Command;
use crate::ui::screen::{Action, Spot};
use crate::ui::widgets::{badge, banner};

pub const TABS: &str = "tabs";

/// `target_tip` as "target tip". What `resolve` binds are paths, which stay as they are.
pub fn spoken(preview: &Preview, name: &str) -> String {
    match preview.operation {
        Operation::Resolve { .. } => name.into(),
        _ => name.replace('_', " "),
    }
}

/// Takes its rows off the top of `area`.
pub fn draw(desk: &Desk, canvas: &mut Canvas, area: &mut Rect) {
    let (theme, preview) = (canvas.theme, desk.review.preview());
    let mut row = take_top(area, 1);
    let roomy = row.width >= 110;
    let total = desk.review.order().len();
    let decided = total - desk.undecided();
    let mut progress = Vec::new();
    if total == 0 {
        let settled = desk.replayed;
        progress.push(Span::styled(if settled { "no conflicts " } else { "replaying " }, theme.dim));
    } else {
        let style = if decided == total { theme.good } else { theme.accent };
        if roomy {
            let filled = decided * 10 / total;
            progress.push(Span::styled("━".repeat(filled), style));
            progress.push(Span::styled(format!("{} ", "─".repeat(10 - filled)), theme.border));
        }
        progress.push(Span::styled(format!("{decided} of {total} decided "), style));
    }
    canvas.put_right(&mut row, progress);
    let state = match (&desk.stale, &desk.unreachable) {
        (Some(_), _) => Span::styled("stale", theme.warning),
        (_, Some(_)) => Span::styled("unchecked", theme.warning),
        _ => Span::styled("live", theme.good),
    };
    let hash = format!(" {}{} · ", if row.width > 55 { "preview " } else { "" }, short(&preview.hash));
    canvas.put_right(&mut row, vec![Span::styled(hash, theme.dim), state, "  ".into()]);
    let title = vec![
        badge(canvas, preview.operation.name()),
        Span::styled(format!(" {}", preview.sides.theirs), theme.theirs),
        Span::styled(" → ", theme.dim),
        Span::styled(&preview.sides.ours, theme.ours),
    ];
    canvas.put(&mut row, title);
    take_left(&mut row, 4);
    let tabs: Vec<_> = desk.tabs().into_iter().map(|tab| (tab, format!(" {tab:?} "))).collect();
    if tabs.iter().map(|(_, name)| name.len()).sum::<usize>() <= row.width.into() {
        for (index, (tab, name)) in tabs.into_iter().enumerate() {
            let place = canvas
                .put(&mut row, Span::styled(name, if tab == desk.tab { theme.selected } else { theme.dim }));
            canvas.target(place, Action::Click(Spot::new(TABS, index)));
        }
    }
    draw_banner(desk, canvas, area);
}

fn draw_banner(desk: &Desk, canvas: &mut Canvas, area: &mut Rect) {
    let (sign, text) = match &desk.busy {
        Some(busy) => {
            let note = busy.job.note().map(|note| format!(": {note}")).unwrap_or_default();
            (canvas.spinner().content, format!("{}{note}", busy.label))
        }
        None => match warning(desk, canvas) {
            Some(text) => ("⚠".into(), text),
            None => match &desk.preface {
                Some(text) => ("›".into(), text.clone()),
                None => return,
            },
        },
    };
    let place = banner(canvas, area, &sign, &text);
    canvas.targets.extend(desk.stale.is_some().then_some((place, Action::Run(Command::Refresh))));
}

fn warning(desk: &Desk, canvas: &Canvas) -> Option<String> {
    if let Some(now) = &desk.stale {
        let then = &desk.review.preview().bound;
        let moved = then.iter().filter(|(name, value)| now.get(*name) != Some(value));
        let names: Vec<_> = moved.take(3).map(|(name, _)| spoken(desk.review.preview(), name)).collect();
        let what = if names.is_empty() { "the state".into() } else { names.join(", ") };
        let key = canvas.keymap.label(Command::Refresh);
        return Some(format!("Moved since this preview: {what}. Press {key} to refresh."));
    }
    if let Some(failure) = &desk.saver.failure {
        return Some(format!("This review is not being saved: {failure}"));
    }
    if let Some(cause) = desk.unreachable.as_ref().filter(|_| desk.tab == Tab::Submit) {
        return Some(format!("Cannot tell whether anything has moved: {cause}"));
    }
    if desk.unsettled > 0 {
        let writes = Count(desk.unsettled, "earlier write");
        return Some(format!("The outcome of {writes} is unknown. Run tiebreak recover to settle it."));
    }
    let blocked = desk.review.preview().blocked.as_ref().filter(|_| desk.tab != Tab::Submit);
    blocked.map(|blocked| format!("Blocked: {blocked}"))
}
