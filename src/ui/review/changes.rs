//! The Changes tab: the whole result against the target, one file at a time.

use std::sync::Arc;

use bytes::Bytes;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::desk::{Desk, Tab};
use super::typing::{Target, Typing};
use super::{ReviewScreen, View};
use crate::backend::{self, Plan};
use crate::merge;
use crate::model::{Change, Choices, Count, Decision, FilePath, Status, Take};
use crate::review::{self, Position, Subject};
use crate::ui::canvas::{Canvas, Heading};
use crate::ui::commands::Command;
use crate::ui::effects::{Effects, Job};
use crate::ui::overlays::Prompt;
use crate::ui::screen::{Action, Offers};
use crate::ui::widgets::{DiffView, FILES, List, Note, Tint, find, load_diff, shorten_path, sidebar};

const DIFF: &str = "diff";

#[derive(Default)]
pub struct Changes {
    files: List,
    on_files: bool,
    side_by_side: bool,
    /// The file that is shown or loading, and the desk's revision for it.
    wanted: Option<(FilePath, u64)>,
    loading: Option<Job>,
    loaded: Option<Loaded>,
    arrival: Arrival,
    query: String,
    searching: Option<Job>,
}

struct Loaded {
    view: DiffView,
    /// The file's text in the result.
    text: Option<Bytes>,
    /// Why there is no diff.
    remark: Option<String>,
}

/// Where the cursor goes once the file has loaded.
#[derive(Clone, Copy, Default)]
enum Arrival {
    #[default]
    FirstChange,
    LastChange,
    Line(usize),
    Match {
        forward: bool,
    },
}

/// The file in the result, with the target's side standing in for undecided conflicts.
async fn result(
    plan: &Arc<dyn Plan>,
    mut choices: Choices,
    path: &FilePath,
) -> backend::Result<Option<Bytes>> {
    let files = || plan.preview().files.iter().filter(|file| file.path == *path);
    for conflict in files().flat_map(|file| &file.document.conflicts) {
        choices.decisions.entry(conflict.id.clone()).or_insert(Decision::Ours);
    }
    // Such as a file that one side deleted, whose sides are its whole text.
    let whole = || {
        let file = files().rfind(|file| file.document.conflicts.iter().all(|it| it.allows(Take::Text)))?;
        merge::resolve(&file.document, &choices.decisions)
    };
    Ok(review::result_of(plan, &choices, path).await?.or_else(whole))
}

async fn load(plan: Arc<dyn Plan>, choices: Choices, change: Change, side_by_side: bool) -> Loaded {
    let loaded = async {
        let text = result(&plan, choices, &change.path).await?;
        if text.is_none() && change.status == Status::Conflicted {
            return Ok((DiffView::default(), None));
        }
        Ok::<_, backend::Error>((load_diff(plan.clone(), change, text.clone(), side_by_side).await?, text))
    };
    match loaded.await {
        Ok((view, text)) => Loaded { view, text, remark: None },
        Err(error) => Loaded { view: DiffView::default(), text: None, remark: Some(error.to_string()) },
    }
}

/// The first undecided conflict in a file, and how many there are.
fn undecided(desk: &Desk, path: &FilePath) -> Option<(Position, usize)> {
    let files = desk.review.preview().files.iter().enumerate().filter(|(_, file)| file.path == *path);
    let open: Vec<_> =
        files.map(|(at, file)| (at, file.document.conflicts.len() - desk.decided[at])).collect();
    let file = open.iter().find(|(_, count)| *count > 0)?.0;
    let first =
        (0..).map(|conflict| Position { file, conflict }).find(|at| desk.review.decision(*at).is_none())?;
    Some((first, open.iter().map(|(_, count)| count).sum()))
}

fn notes(desk: &Desk, change: &Change, loaded: &Loaded) -> Vec<Note> {
    let (preview, path) = (desk.review.preview(), &change.path);
    let conflicts =
        preview.files.iter().filter(|file| file.path == *path).filter_map(|it| it.document.conflicts.first());
    let open = undecided(desk, path).map(|(_, count)| {
        format!("{} undecided, and shown as {} has it", Count(count, "conflict"), preview.sides.ours)
    });
    let remarks = [
        change.from.as_ref().map(|from| format!("renamed from {from}")),
        change.note.clone(),
        loaded.remark.clone(),
        open,
    ];
    let remarks = remarks.into_iter().flatten().chain(conflicts.filter_map(|it| it.explanation.clone()));
    let mut notes: Vec<_> = remarks.map(|text| Note { line: 0, tint: Tint::Remark, text }).collect();
    notes.extend(desk.problems.iter().filter(|problem| problem.path == *path).map(|problem| {
        let line = if loaded.view.reformatted { 0 } else { problem.line };
        Note { line, tint: Tint::Problem, text: problem.message.clone() }
    }));
    notes.extend(desk.review.comments().iter().filter(|comment| comment.path == *path).map(|comment| {
        let line = if let Subject::Line(line) = comment.on { line } else { 0 };
        Note { line, tint: Tint::Comment, text: comment.text.clone() }
    }));
    notes
}

impl Changes {
    fn change<'a>(&self, desk: &'a Desk) -> Option<&'a Change> {
        desk.review.preview().changes.get(self.files.selected)
    }

    /// Selects the file of the conflict that was on screen.
    pub fn select_conflicted(&mut self, desk: &Desk) {
        let preview = desk.review.preview();
        let path = desk.cursor.map(|at| &preview.files[at.file].path);
        let index = preview.changes.iter().position(|change| Some(&change.path) == path);
        self.files.selected = index.unwrap_or(self.files.selected);
    }

    fn subject(&self) -> Subject {
        match self.loaded.as_ref().map(|loaded| loaded.view.line()) {
            Some(line @ 1..) if !self.on_files => Subject::Line(line),
            _ => Subject::File,
        }
    }

    /// Returns whether there is such a file.
    fn step_file(&mut self, desk: &Desk, forward: bool, arrival: Arrival) -> bool {
        let next = self.files.selected.checked_add_signed(if forward { 1 } else { -1 });
        let next = next.filter(|next| *next < desk.review.preview().changes.len());
        next.map(|next| (self.files.selected, self.arrival) = (next, arrival)).is_some()
    }

    fn arrive(&mut self) {
        let Some(Loaded { view, .. }) = &mut self.loaded else { return };
        match std::mem::take(&mut self.arrival) {
            Arrival::FirstChange => {}
            Arrival::LastChange => while view.step(true) {},
            Arrival::Line(line) => view.go_to_line(line),
            Arrival::Match { forward } => _ = view.search(&self.query, forward, false),
        }
    }

    /// In this file, and then in the names and results of the others, going round.
    fn search(&mut self, desk: &Desk, forward: bool, effects: &mut Effects) {
        let here = |loaded: &mut Loaded| loaded.view.search(&self.query, forward, true);
        if self.query.is_empty() || !self.on_files && self.loaded.as_mut().is_some_and(here) {
            return;
        }
        let (plan, choices, query) = (desk.plan.clone(), desk.review.choices_in_force(), self.query.clone());
        let (from, names_only) = (self.files.selected, self.on_files);
        let work = async move |_| {
            let changes = &plan.preview().changes;
            for distance in 1..=changes.len() {
                let index =
                    (from + if forward { distance } else { changes.len() - distance }) % changes.len();
                let (change, holds) = (&changes[index], |text: &[u8]| find(text, &query).next().is_some());
                if holds(change.path.as_bytes()) {
                    return Some(index);
                }
                if !names_only {
                    let after = match &change.after {
                        Some(content) if !choices.edits.contains_key(&change.path) => {
                            plan.load(content).await.ok()
                        }
                        _ => result(&plan, choices.clone(), &change.path).await.ok().flatten(),
                    };
                    if after.is_some_and(|text| holds(&text)) {
                        return Some(index);
                    }
                }
            }
            None
        };
        self.searching = Some(effects.run(work, move |screen: &mut ReviewScreen, found, effects| {
            let this = &mut screen.views.changes;
            this.searching = None;
            let Some(index) = found else { return effects.warn(format!("No match for {}", this.query)) };
            this.arrival = Arrival::Match { forward };
            if std::mem::replace(&mut this.files.selected, index) == index {
                this.arrive();
            }
        }));
    }
}

impl View for Changes {
    fn offer(&self, desk: &Desk, offers: &mut Offers) {
        use Command::*;
        let Some(change) = self.change(desk) else { return };
        let is_open = undecided(desk, &change.path).is_some();
        if self.searching.is_some() {
            offers.hint(&[Back], "stop searching");
        }
        if self.on_files {
            offers.hint(&[Accept], "open");
        } else if self.loaded.as_ref().is_some_and(|loaded| loaded.view.is_on_fold()) {
            offers.hint(&[Accept], "unfold");
        } else if is_open {
            offers.hint(&[Accept], "decide");
        }
        offers.hint(&[Next, Previous], "change");
        offers.hint(&[Submit], "submit");
        offers.hint(&[Viewed], "viewed");
        let has_text = self.loaded.as_ref().is_some_and(|loaded| loaded.text.is_some());
        if desk.review.preview().abilities.edit && change.editable && has_text && !is_open {
            offers.hint(&[Edit], "edit");
            offers.add(&[EditOutside]);
        }
        if desk.review.choices().edits.contains_key(&change.path) {
            offers.hint(&[Clear], "withdraw edit");
        }
        offers.hint(&[Comment], "comment");
        offers.hint(&[NextPane], if self.on_files { "diff" } else { "files" });
        offers.hint(&[Search], "search");
        offers.hint(&[Split], if self.side_by_side { "unified" } else { "side by side" });
        offers.add(&[NextFile, PreviousFile, PreviousPane, FindNext, FindPrevious, Fold, Wrap, Left, Right]);
        offers.scrolling();
    }

    fn act(&mut self, desk: &mut Desk, action: Action, effects: &mut Effects) {
        let Some(path) = self.change(desk).map(|change| change.path.clone()) else { return };
        let count = desk.review.preview().changes.len();
        let on_fold = self.loaded.as_ref().is_some_and(|loaded| loaded.view.is_on_fold());
        match action {
            Action::Run(Command::Back) if self.searching.is_some() => self.searching = None,
            Action::Run(Command::Back | Command::Accept) if self.on_files => self.on_files = false,
            Action::Run(Command::Back) if !self.query.is_empty() => self.query.clear(),
            Action::Run(Command::Back) => desk.tab = desk.home(),
            Action::Run(Command::Accept) if !on_fold => {
                undecided(desk, &path).into_iter().for_each(|(first, _)| desk.go_to(first));
                desk.tab = Tab::Conflicts;
            }
            Action::Run(Command::NextPane | Command::PreviousPane) => self.on_files = !self.on_files,
            Action::Run(Command::Split) => self.side_by_side = !self.side_by_side,
            Action::Run(command @ (Command::Next | Command::Previous)) => {
                let forward = command == Command::Next;
                let arrival = if forward { Arrival::FirstChange } else { Arrival::LastChange };
                let here = self.loaded.as_mut().is_some_and(|loaded| loaded.view.step(forward));
                if !here && !self.step_file(desk, forward, arrival) {
                    effects.warn(if forward {
                        "This is the last change"
                    } else {
                        "This is the first change"
                    });
                }
            }
            Action::Run(command @ (Command::NextFile | Command::PreviousFile)) => {
                self.step_file(desk, command == Command::NextFile, Arrival::FirstChange);
            }
            Action::Run(Command::Viewed) => {
                desk.toggle_viewed(&path);
                if desk.review.is_viewed(&path) {
                    self.step_file(desk, true, Arrival::FirstChange);
                }
            }
            Action::Run(Command::Comment) => desk.ask_comment(path, self.subject(), effects),
            Action::Run(Command::Clear) => {
                desk.review.edit(path, None);
                desk.chose();
            }
            Action::Run(command @ (Command::Edit | Command::EditOutside)) => {
                if let Some(Loaded { view, text: Some(text), .. }) = &self.loaded {
                    let line = if view.reformatted { 0 } else { view.line().saturating_sub(1) };
                    desk.edit(Typing::new(Target::File, path, text, line), command, effects);
                }
            }
            Action::Run(Command::Search) => {
                effects.open(Prompt::new(
                    "Search the changes",
                    "",
                    |screen: &mut ReviewScreen, query, effects| {
                        screen.views.changes.query = query;
                        screen.views.changes.search(&screen.desk, true, effects);
                    },
                ));
            }
            Action::Run(command @ (Command::FindNext | Command::FindPrevious)) => {
                self.search(desk, command == Command::FindNext, effects);
            }
            Action::Click(spot) | Action::Wheel(spot, _) if spot.name == FILES => {
                _ = self.files.act(action, FILES, count)
            }
            Action::Run(_) if self.on_files && self.files.act(action, FILES, count) => {}
            _ => {
                self.on_files &= !matches!(action, Action::Click(_));
                self.loaded.iter_mut().for_each(|loaded| loaded.view.act(action));
            }
        }
    }

    fn holds_back(&self) -> bool {
        self.on_files || self.searching.is_some() || !self.query.is_empty()
    }

    fn prepare(&mut self, desk: &mut Desk, effects: &mut Effects) {
        let changes = &desk.review.preview().changes;
        if let Some((path, line)) = desk.wanted_line.take() {
            self.files.selected = changes.iter().position(|change| change.path == path).unwrap_or_default();
            (self.arrival, self.wanted, self.on_files) = (Arrival::Line(line), None, false);
        }
        self.files.selected = self.files.selected.min(changes.len().saturating_sub(1));
        let Some(change) = self.change(desk) else { return };
        let wanted = Some((change.path.clone(), desk.revision));
        if self.wanted != wanted {
            let same_file = self.wanted.as_ref().is_some_and(|(path, _)| *path == change.path);
            if let Some(loaded) = self.loaded.take().filter(|_| same_file) {
                self.arrival = Arrival::Line(loaded.view.line());
            }
            self.wanted = wanted;
            let work =
                load(desk.plan.clone(), desk.review.choices_in_force(), change.clone(), self.side_by_side);
            self.loading = Some(effects.run(
                |_| work,
                |screen: &mut ReviewScreen, loaded, _| {
                    screen.views.changes.loaded = Some(loaded);
                    screen.views.changes.arrive();
                },
            ));
        }
        if let Some(loaded) = &mut self.loaded {
            loaded.view.set_side_by_side(self.side_by_side);
            loaded.view.set_notes(notes(desk, change, loaded));
        }
    }

    fn draw(&mut self, desk: &Desk, canvas: &mut Canvas, mut area: Rect) {
        let (theme, changes) = (canvas.theme, &desk.review.preview().changes);
        if let Some(inside) = sidebar(canvas, &mut area, self.on_files) {
            self.files.draw(canvas, inside, FILES, changes.len(), |canvas, row, index| {
                draw_file(desk, canvas, row, &changes[index]);
            });
        }
        let Some(change) = self.change(desk) else { return };
        let path = change.path.to_string();
        let mut title = vec![Span::styled(shorten_path(&path, usize::from(area.width) / 2), theme.strong)];
        if let Some([added, removed]) = self.loaded.as_ref().map(|loaded| loaded.view.totals()) {
            title.push(Span::styled(format!("  +{added}"), theme.good));
            title.push(Span::styled(format!(" -{removed}"), theme.bad));
        }
        let marks = [
            (" · edited", desk.review.choices().edits.contains_key(&change.path)),
            (" · ✓ viewed", desk.review.is_viewed(&change.path)),
        ];
        title.extend(marks.into_iter().filter(|mark| mark.1).map(|mark| Span::styled(mark.0, theme.accent)));
        let mut remark =
            vec![Span::styled(format!("file {} of {}", self.files.selected + 1, changes.len()), theme.dim)];
        if self.loaded.is_none() || self.searching.is_some() {
            remark.extend([" ".into(), canvas.spinner()]);
        }
        let inside = canvas
            .panel(area, Heading { title: title.into(), remark: remark.into(), focused: !self.on_files });
        if let Some(loaded) = &mut self.loaded {
            loaded.view.draw(canvas, inside, DIFF, &path, &self.query);
        }
    }
}

fn draw_file(desk: &Desk, canvas: &mut Canvas, mut row: Rect, change: &Change) {
    let (theme, path) = (canvas.theme, &change.path);
    let (letter, style) = match change.status {
        Status::Added => ("A", theme.good),
        Status::Modified => ("M", theme.accent),
        Status::Deleted => ("D", theme.bad),
        Status::Renamed => ("R", theme.accent),
        Status::Conflicted => ("C", theme.warning),
    };
    canvas.put(&mut row, Span::styled(format!("{letter} "), style));
    let viewed = desk.review.is_viewed(path);
    let marks = [
        ("✓ ", theme.good, viewed),
        ("⚠ ", theme.bad, desk.problems.iter().any(|problem| problem.path == *path)),
        ("» ", theme.accent, desk.review.comments().iter().any(|comment| comment.path == *path)),
    ];
    for (sign, style, _) in marks.into_iter().filter(|mark| mark.2) {
        canvas.put_right(&mut row, Span::styled(sign, style));
    }
    let name = shorten_path(&path.to_string(), row.width.into());
    canvas.line(row, if viewed { Span::styled(name, theme.dim) } else { name.into() });
}
