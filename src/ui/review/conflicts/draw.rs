//! Draws the Conflicts tab: the files, what each side did, and the result with its suggestions.

use std::ops::Range;

use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{Conflicts, PANES, Part, describe_decision};
use crate::model::{ConflictedFile, Count, Status};
use crate::review::{Position, Subject};
use crate::ui::canvas::{Canvas, Heading, cells, take_bottom, take_left, take_top};
use crate::ui::commands::Command;
use crate::ui::review::commits::draw_strip;
use crate::ui::review::desk::Desk;
use crate::ui::screen::{Action, Spot};
use crate::ui::text::layout::wrap;
use crate::ui::widgets::{FILES, Goal, Rows, Showing, describe_version, shorten_path, sidebar};

pub const SUGGESTIONS: &str = "suggestions";
pub const PROBLEMS: &str = "problems";

/// The narrowest that a side is shown beside another.
const SIDE_WIDTH: u16 = 46;
const ROOMY_WIDTH: u16 = 140;
const MOST_FOOTER_ROWS: usize = 5;

/// A row under the result: pieces of text, each perhaps clickable.
type FooterRow = Vec<(Line<'static>, Option<Action>)>;

/// A conflict that is taller than its pane must not look as if it ended there.
fn draw_hidden_counts(canvas: &mut Canvas, area: Rect, conflict: Range<usize>, visible: Range<usize>) {
    let above = (conflict.start..conflict.end.min(visible.start)).len();
    let below = (conflict.start.max(visible.end)..conflict.end).len();
    for (arrow, hidden, row) in [("↑", above, area.rows().next()), ("↓", below, area.rows().next_back())]
    {
        if let Some(mut row) = row.filter(|_| hidden > 0) {
            let style = Style::reset().patch(canvas.theme.selected);
            canvas.put_right(&mut row, Span::styled(format!(" {arrow} {hidden} more "), style));
        }
    }
}

impl Conflicts {
    pub(super) fn draw_all(&mut self, desk: &Desk, canvas: &mut Canvas, mut area: Rect) {
        let Some((at, conflict)) = desk.cursor.and_then(|at| Some((at, desk.review.conflict(at)?))) else {
            return;
        };
        let file = &desk.review.preview().files[at.file];
        if let Some(step) = file.step {
            draw_strip(desk, canvas, take_top(&mut area, 1), step);
        }
        // A list of one is not worth wrapping the sides for.
        let focused = self.focus == Part::Files;
        let worth_listing = focused || desk.review.preview().files.len() > 1 || area.width >= ROOMY_WIDTH;
        if worth_listing && let Some(inside) = sidebar(canvas, &mut area, focused) {
            self.draw_files(desk, canvas, inside);
        }
        let explanation = conflict.explanation.as_deref().unwrap_or_default();
        for text in wrap(explanation, usize::from(area.width).saturating_sub(2)).into_iter().take(4) {
            canvas.line(take_top(&mut area, 1), Span::styled(format!(" {text}"), canvas.theme.warning));
        }
        let footer = self.footer(desk, canvas, at, area.width.saturating_sub(4).into());
        let upper = if self.show_base {
            vec![Part::Ours, Part::Base, Part::Theirs]
        } else {
            vec![Part::Ours, Part::Theirs]
        };
        let count = cells(upper.len());
        let beside = area.width >= SIDE_WIDTH * count;
        // Sides of one width wrap alike.
        let spare = if beside { area.width % count } else { 0 };
        take_left(&mut area, spare);
        let shared = area.height.saturating_sub(cells(footer.len()));
        let top = take_top(&mut area, if beside { shared / 2 } else { shared / (count + 1) * count });
        let shares = vec![Constraint::Fill(1); upper.len()];
        let places = if beside { Layout::horizontal(shares) } else { Layout::vertical(shares) }.split(top);
        for (part, place) in upper.into_iter().zip(places.iter()) {
            self.draw_side(desk, canvas, *place, part, file);
        }
        let heading = self.result_heading(desk, canvas, at, area.width.into());
        let mut inside = canvas.panel(area, heading);
        let rows = take_bottom(&mut inside, cells(footer.len())).inner(Margin::new(1, 0));
        if !canvas.is_compact() {
            let rule = Span::styled("╌".repeat(inside.width.into()), canvas.theme.border);
            canvas.line(take_bottom(&mut inside, 1), rule);
        }
        for (mut row, pieces) in rows.rows().zip(footer) {
            for (line, action) in pieces {
                let place = canvas.put(&mut row, line);
                canvas.targets.extend(action.map(|action| (place, action)));
                take_left(&mut row, 1);
            }
        }
        self.draw_pane(desk, canvas, inside, Part::Result, file);
    }

    fn draw_files(&mut self, desk: &Desk, canvas: &mut Canvas, mut area: Rect) {
        let (theme, preview) = (canvas.theme, desk.review.preview());
        let clean = preview.changes.iter().filter(|change| change.status != Status::Conflicted).count();
        let notes = [
            (
                desk.problems.len(),
                format!(" ⚠ {}", Count(desk.problems.len(), "problem")),
                theme.bad,
                Action::Click(Spot::new(PROBLEMS, 0)),
            ),
            (clean, format!("   {clean} merged clean"), theme.dim, Action::Run(Command::Changes)),
        ];
        let notes: Vec<_> = notes.into_iter().filter(|note| note.0 > 0).collect();
        let height = cells(preview.files.len()).min(area.height.saturating_sub(cells(notes.len())));
        self.files.draw(
            canvas,
            take_top(&mut area, height),
            FILES,
            preview.files.len(),
            |canvas, mut row, index| {
                let file = &preview.files[index];
                let (decided, total) = (desk.decided[index], file.document.conflicts.len());
                let has_problem = desk.problems.iter().any(|problem| problem.path == file.path);
                let sign = match (has_problem, decided == total) {
                    (true, _) => Span::styled("⚠ ", theme.bad),
                    (_, true) => Span::styled("✓ ", theme.good),
                    _ => Span::styled("○ ", theme.warning),
                };
                canvas.put(&mut row, sign);
                canvas.put_right(&mut row, Span::styled(format!(" {decided}/{total} "), theme.dim));
                if let Some(step) = file.step {
                    canvas.put(&mut row, Span::styled(format!("{}· ", step + 1), theme.dim));
                }
                canvas.line(row, shorten_path(&file.path.to_string(), row.width.into()));
            },
        );
        for (row, (_, text, style, action)) in area.rows().zip(notes) {
            canvas.line(row, Span::styled(text, style));
            canvas.target(row, action);
        }
    }

    fn draw_side(&mut self, desk: &Desk, canvas: &mut Canvas, area: Rect, part: Part, file: &ConflictedFile) {
        let (theme, sides) = (canvas.theme, &desk.review.preview().sides);
        let Some(stage) = &self.stage else { return };
        let (command, name, style, origin) = match part {
            Part::Ours => (Command::Ours, &sides.ours, theme.ours, stage.origins.ours.as_ref()),
            Part::Theirs => (Command::Theirs, &sides.theirs, theme.theirs, stage.origins.theirs.as_ref()),
            _ => (Command::Base, &sides.base, theme.strong, None),
        };
        let key = Span::styled(format!("[{}] ", canvas.keymap.label(command)), theme.key);
        let mut title = Line::from(vec![key, Span::styled(name, style)]);
        if part == Part::Base && name != "base" {
            title.push_span(Span::styled(" · base", theme.dim));
        }
        if stage.comparing.is_some() && part != Part::Base {
            title.extend([" ".into(), canvas.spinner()]);
        }
        let origin = origin.map(describe_version).map(|(what, who)| format!("{what} · {who}"));
        let origin = Span::styled(origin.unwrap_or_default(), theme.dim);
        let button = Rect { height: 1, width: cells(title.width() + 3), ..area }.intersection(area);
        let focused = self.picker.as_ref().map_or(self.focus == part, |picker| picker.side == part as usize);
        let remark = if canvas.is_compact() { origin.clone().into() } else { Line::default() };
        let mut inside = canvas.panel(area, Heading { title, remark, focused });
        canvas.target(button, Action::Run(command));
        if !canvas.is_compact() {
            canvas.line(take_top(&mut inside, 1).inner(Margin::new(1, 0)), origin);
        }
        self.draw_pane(desk, canvas, inside, part, file);
    }

    fn draw_pane(&mut self, desk: &Desk, canvas: &mut Canvas, area: Rect, part: Part, file: &ConflictedFile) {
        let mut pane = std::mem::take(&mut self.panes[part as usize]);
        if let Some(rows) = self.rows(desk, part) {
            let first = rows.core().start;
            let caret =
                desk.typing.as_ref().filter(|_| part == Part::Result).map(|typing| typing.editor.caret());
            let caret = caret.map(|(line, byte)| (first + line, byte));
            let picker = self.picker.as_ref().filter(|picker| picker.side == part as usize);
            match caret.or(picker.filter(|picker| picker.in_use).map(|picker| (first + picker.line, 0))) {
                Some((row, byte)) => pane.goal = Some(Goal::Show(row, byte)),
                // The line that was picked last joins the end.
                None if part == Part::Result && self.is_picking() && rows.core().len() > 1 => {
                    pane.goal = Some(Goal::Show(rows.core().end - 1, 0));
                }
                None => {}
            }
            pane.follow(|| rows.goal());
            let path =
                if rows.described || self.sheet.unescaped { String::new() } else { file.path.to_string() };
            let showing = Showing {
                query: &self.query,
                cursor: picker.map(|picker| first + picker.line),
                caret,
                highest_number: rows.count().max(rows.lines + 20),
                ..Showing::new(&rows, PANES[part as usize].1, &path)
            };
            pane.draw(canvas, area, showing);
            draw_hidden_counts(canvas, area, rows.core(), pane.visible.clone());
        }
        self.panes[part as usize] = pane;
    }

    fn result_heading(
        &self,
        desk: &Desk,
        canvas: &mut Canvas,
        at: Position,
        width: usize,
    ) -> Heading<'static> {
        let (theme, preview) = (canvas.theme, desk.review.preview());
        let file = &preview.files[at.file];
        let place = format!(" · conflict {} of {}", at.conflict + 1, file.document.conflicts.len());
        let mut title = vec![
            Span::styled("Result · ", theme.dim),
            Span::styled(shorten_path(&file.path.to_string(), width / 3), theme.strong),
        ];
        let field = file.document.conflicts[at.conflict].field.as_ref();
        title.extend(
            field.map(|field| Span::styled(format!(" {}", shorten_path(field, width / 3)), theme.accent)),
        );
        title.push(Span::styled(place, theme.dim));
        title.extend(desk.review.is_viewed(&file.path).then(|| Span::styled(" · ✓ viewed", theme.accent)));
        let remark = match desk.review.decision(at) {
            _ if desk.typing.is_some() => Span::styled("editing", theme.accent),
            _ if self.is_picking() => Span::styled("picking lines", theme.accent),
            _ if self.accepting.is_some() => canvas.spinner(),
            Some(decision) => {
                Span::styled(format!("✓ {}", describe_decision(decision, &preview.sides)), theme.good)
            }
            None => Span::styled("undecided", theme.warning),
        };
        Heading {
            title: title.into(),
            remark: remark.into(),
            focused: self.focus == Part::Result && !self.is_picking(),
        }
    }

    fn footer(&self, desk: &Desk, canvas: &Canvas, at: Position, width: usize) -> Vec<FooterRow> {
        let (theme, preview) = (canvas.theme, desk.review.preview());
        let file = &preview.files[at.file];
        let plain = |text: String, style: Style| vec![(Line::from(Span::styled(text, style)), None)];
        if desk.typing.is_some() {
            return vec![plain(
                "ctrl-z undo · ctrl-y redo · ctrl-k cut to the end of the line".into(),
                theme.dim,
            )];
        } else if self.is_picking() {
            return vec![plain(
                "Lines join the result in the order in which you pick them.".into(),
                theme.dim,
            )];
        }
        let mut rows: Vec<FooterRow> = vec![Vec::new()];
        let (mut used, highlight) = (0, self.highlight(desk));
        for (index, suggestion) in self.suggestions().iter().enumerate() {
            let Some(key) = canvas.keymap.keys(Command::Suggestion).get(index) else { break };
            let chosen = highlight == Some(index);
            let mut chip = Line::from(vec![
                if chosen { "▸ " } else { "  " }.into(),
                Span::styled(key.label(), theme.key),
                format!(" {} ", preview.sides.fill(&suggestion.reason)).into(),
            ]);
            chip.extend(suggestion.sure.then(|| Span::styled("✓ sure ", theme.good)));
            if used > 0 && used + chip.width() > width {
                rows.push(Vec::new());
                used = 0;
            }
            used += chip.width() + 1;
            let chip = chip.style(if chosen { theme.selected } else { Style::new() });
            rows.last_mut()
                .into_iter()
                .for_each(|row| row.push((chip.clone(), Some(Action::Click(Spot::new(SUGGESTIONS, index))))));
        }
        let decision = desk.review.decision(at);
        if let Some(earlier) = desk.review.earlier_decision(at).filter(|earlier| Some(*earlier) != decision) {
            let text =
                format!(" Before the refresh you chose: {}", describe_decision(earlier, &preview.sides));
            let line = vec![
                Span::styled("↺ ", theme.accent),
                canvas.key(Command::Retake),
                Span::styled(text, theme.accent),
            ];
            rows.insert(0, vec![(line.into(), Some(Action::Run(Command::Retake)))]);
        } else if decision.is_none() && desk.review.earlier_text(at).is_some() {
            let key = canvas.keymap.label(Command::Edit);
            rows.insert(
                0,
                plain(
                    format!("↺ The sides changed since you typed here; {key} starts from that text"),
                    theme.accent,
                ),
            );
        }
        if desk.review.choices().edits.contains_key(&file.path) {
            rows.push(plain(
                "⚠ This file is edited as a whole. Deciding here withdraws that edit.".into(),
                theme.warning,
            ));
        }
        let conflict = Subject::Conflict(file.document.conflicts[at.conflict].id.clone());
        rows.extend(
            desk.comment_on(&file.path, &conflict).map(|text| plain(format!("» {text}"), theme.accent)),
        );
        if let Some(problem) = desk.problems.iter().find(|problem| problem.path == file.path) {
            rows.push(plain(format!("⚠ line {}: {}", problem.line, problem.message), theme.bad));
        }
        rows.truncate(MOST_FOOTER_ROWS);
        rows
    }
}
