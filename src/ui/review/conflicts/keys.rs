//! What each command does on the Conflicts tab.

use super::picker::Picker;
use super::{Conflicts, PANES, Part, draw, neighbour, suggest};
use crate::backend::Observer;
use crate::merge;
use crate::model::{ConflictKind, Count, Decision, Decisions, Document, Form, Segment, Take};
use crate::review::{Position, Subject};
use crate::ui::commands::Command;
use crate::ui::effects::Effects;
use crate::ui::overlays::Prompt;
use crate::ui::review::ReviewScreen;
use crate::ui::review::desk::{Desk, Tab};
use crate::ui::review::typing::{Target, Typing};
use crate::ui::screen::{Action, Offers};
use crate::ui::widgets::{FILES, Goal, find, find_row};

const TAKES: [(Command, Decision); 5] = [
    (Command::Ours, Decision::Ours),
    (Command::Theirs, Decision::Theirs),
    (Command::Both, Decision::Both),
    (Command::BothReversed, Decision::BothReversed),
    (Command::Base, Decision::Base),
];

impl Conflicts {
    pub(super) fn offer_keys(&self, desk: &Desk, offers: &mut Offers) {
        use Command::*;
        let (Some(stage), Some(at)) = (&self.stage, desk.cursor) else { return };
        if self.is_picking() {
            return Picker::offer(offers);
        }
        let allows = |take| stage.conflict.allows(take);
        let decision = desk.review.decision(at);
        if desk.undecided() == 0 && desk.replaying.is_none() {
            offers.hint(&[Submit], "submit");
        }
        match self.highlight(desk) {
            _ if self.focus == Part::Files => offers.hint(&[Accept], "open"),
            Some(_) => offers.hint(&[Accept], "accept"),
            None => offers.add(&[Accept]),
        }
        if desk.review.earlier_decision(at).is_some_and(|earlier| Some(earlier) != decision) {
            offers.hint(&[Retake], "as before");
        }
        let sides: Vec<_> =
            TAKES[..2].iter().filter(|take| allows(take.1.take())).map(|take| take.0).collect();
        if !sides.is_empty() {
            offers.hint(&sides, "side");
            offers.add(&[FileOurs, FileTheirs]);
        }
        offers.commands.extend(TAKES.iter().filter(|take| allows(take.1.take())).map(|take| take.0));
        if allows(Take::Both) {
            offers.hint(&[Both], "both");
        }
        if allows(Take::Text) {
            offers.hint(&[Edit], "edit");
            offers.add(&[EditOutside]);
        }
        offers.hint(&[Next, Previous], "next");
        offers.hint(&[Undo], "undo");
        offers.hint(&[Submit], "submit");
        if allows(Take::Text) {
            offers.hint(&[Pick], "lines");
        }
        if desk.undecided() > 0 {
            offers.hint(&[AcceptSure], "all sure");
        }
        offers.hint(&[ShowBase], "base");
        offers.commands.extend(decision.map(|_| Clear));
        offers.commands.extend(desk.review.preview().files[at.file].step.map(|_| Drop));
        offers.add(&[
            Suggestion,
            NextOpen,
            NextFile,
            PreviousFile,
            NextPane,
            PreviousPane,
            Left,
            Right,
            Wrap,
        ]);
        offers.add(&[Search, FindNext, FindPrevious, Comment, Viewed]);
        offers.scrolling();
    }

    pub(super) fn act_on(&mut self, desk: &mut Desk, action: Action, effects: &mut Effects) {
        let Some(at) = desk.cursor else { return };
        if self.is_picking() {
            return self.pick(desk, at, action, effects);
        }
        let files = desk.review.preview().files.len();
        match action {
            Action::Nth(index) => self.look_at(desk, at, index),
            Action::Click(spot)
                if spot.name == draw::SUGGESTIONS && self.highlight(desk) == Some(spot.index) =>
            {
                self.accept(desk, at);
            }
            Action::Click(spot) if spot.name == draw::SUGGESTIONS => self.look_at(desk, at, spot.index),
            Action::Click(spot) if spot.name == draw::PROBLEMS => {
                desk.wanted_line = desk.problems.first().map(|problem| (problem.path.clone(), problem.line));
                desk.tab = Tab::Changes;
            }
            Action::Click(spot) | Action::Wheel(spot, _) if spot.name == FILES => {
                self.files.act(action, FILES, files);
                go_to_file(desk, self.files.selected);
            }
            Action::Click(spot) => {
                self.focus = PANES.iter().find(|pane| pane.1 == spot.name).map_or(self.focus, |pane| pane.0);
            }
            Action::Run(_) if self.focus == Part::Files && self.files.act(action, FILES, files) => {
                go_to_file(desk, self.files.selected);
            }
            _ if self.scroll(action) => {}
            Action::Run(command) => self.run(desk, at, command, effects),
            Action::Wheel(..) => {}
        }
    }

    /// The panes move together, unless one of the upper ones has the focus.
    fn scroll(&mut self, action: Action) -> bool {
        if matches!(self.focus, Part::Ours | Part::Theirs | Part::Base) && matches!(action, Action::Run(_)) {
            return self.panes[self.focus as usize].act(action);
        }
        let height = self.panes[Part::Result as usize].height;
        let action = match (action, action.rows(height)) {
            (Action::Run(Command::PageDown | Command::PageUp), Some(rows)) => {
                Action::Wheel(Default::default(), rows)
            }
            _ => action,
        };
        self.panes.iter_mut().map(|pane| pane.act(action)).last().unwrap_or_default()
    }

    fn run(&mut self, desk: &mut Desk, at: Position, command: Command, effects: &mut Effects) {
        let preview = desk.review.preview().clone();
        let file = &preview.files[at.file];
        let conflict = &file.document.conflicts[at.conflict];
        if let Some((_, decision)) = TAKES.iter().find(|take| take.0 == command) {
            return self.decide(desk, at, decision.clone());
        }
        match command {
            Command::Accept if self.focus == Part::Files => self.focus = Part::Result,
            Command::Accept => self.accept(desk, at),
            Command::Back => {
                (self.focus, self.highlighted, self.accepting) = (Part::Result, None, None);
                self.query.clear();
                self.recentre();
            }
            Command::FileOurs | Command::FileTheirs => {
                let decision = if command == Command::FileOurs { Decision::Ours } else { Decision::Theirs };
                let name = super::describe_decision(&decision, &preview.sides);
                let in_file = |it: &&Position| {
                    (&preview.files[it.file].path, preview.files[it.file].step) == (&file.path, file.step)
                };
                let all: Vec<_> =
                    desk.review.order().iter().filter(in_file).map(|it| (*it, decision.clone())).collect();
                effects.say(format!("Took {name} for {}", Count(desk.decide(all), "conflict")));
            }
            Command::AcceptSure => self.accept_sure(desk, effects),
            Command::Retake => {
                desk.review
                    .earlier_decision(at)
                    .cloned()
                    .into_iter()
                    .for_each(|it| self.decide(desk, at, it));
            }
            Command::Clear => {
                desk.review.decide([(at, None)]);
                desk.chose();
            }
            Command::Drop => {
                file.step.into_iter().for_each(|step| desk.toggle_dropped(step, effects));
                desk.follow = true;
            }
            Command::Pick => {
                (self.picker, self.focus) = (self.stage.as_ref().map(Picker::new), Part::Result);
                self.recentre();
            }
            Command::Edit | Command::EditOutside => self.edit(desk, at, command, effects),
            Command::Next | Command::Previous => match neighbour(desk, command == Command::Next) {
                Some(next) => desk.go_to(next),
                None => {
                    self.recentre();
                    effects.warn(if command == Command::Next {
                        "This is the last conflict"
                    } else {
                        "This is the first conflict"
                    });
                }
            },
            Command::NextOpen if !desk.go_to_undecided() => effects.say("Every conflict is decided"),
            Command::NextFile => go_to_file(desk, at.file + 1),
            Command::PreviousFile => go_to_file(desk, at.file.saturating_sub(1)),
            Command::NextPane | Command::PreviousPane => {
                let mut order = vec![Part::Result, Part::Files, Part::Ours, Part::Theirs];
                order.extend(self.show_base.then_some(Part::Base));
                let step = if command == Command::NextPane { 1 } else { order.len() - 1 };
                let here = order.iter().position(|part| *part == self.focus).unwrap_or_default();
                self.focus = order[(here + step) % order.len()];
            }
            Command::ShowBase => {
                (self.show_base, self.focus) = (!self.show_base, Part::Result);
                self.recentre();
            }
            Command::Comment => {
                desk.ask_comment(file.path.clone(), Subject::Conflict(conflict.id.clone()), effects)
            }
            Command::Viewed => desk.toggle_viewed(&file.path),
            Command::Search => {
                effects.open(Prompt::new("Search", "", |screen: &mut ReviewScreen, query, effects| {
                    let this = &mut screen.views.conflicts;
                    (this.query, this.found) = (query, None);
                    this.search(&mut screen.desk, true, effects);
                }))
            }
            Command::FindNext | Command::FindPrevious => {
                self.search(desk, command == Command::FindNext, effects)
            }
            _ => {}
        }
    }

    fn decide(&mut self, desk: &mut Desk, at: Position, decision: Decision) {
        (self.highlighted, self.picker) = (None, None);
        desk.decide([(at, decision)]);
    }

    /// A key can outrun the background work, and must mean the same when it does.
    fn have_suggestions(&mut self, desk: &Desk, at: Position) {
        if self.suggestions().is_empty() {
            self.suggestions.extend(suggest(desk.review.preview(), at));
        }
    }

    fn look_at(&mut self, desk: &Desk, at: Position, index: usize) {
        self.have_suggestions(desk, at);
        if index < self.suggestions().len() {
            self.highlighted = Some(index);
        }
    }

    fn accept(&mut self, desk: &mut Desk, at: Position) {
        let Some(index) = self.highlight(desk) else {
            desk.tab = if desk.go_to_undecided() { Tab::Conflicts } else { Tab::Submit };
            return;
        };
        self.have_suggestions(desk, at);
        if let Some(suggestion) = self.suggestions().get(index) {
            self.decide(desk, at, suggestion.decision.clone());
        }
    }

    fn accept_sure(&mut self, desk: &Desk, effects: &mut Effects) {
        let preview = desk.review.preview().clone();
        let work = move |observer: Observer| {
            let files = preview.files.iter().take_while(|_| !observer.cancelled());
            files.flat_map(|file| merge::auto_decide(&file.path, &file.document, true)).collect::<Decisions>()
        };
        self.accepting = Some(effects.compute(work, |screen: &mut ReviewScreen, sure, effects| {
            let desk = &mut screen.desk;
            screen.views.conflicts.accepting = None;
            if desk.busy.is_some() || desk.typing.is_some() {
                return;
            }
            let open = |(id, decision): (String, Decision)| {
                desk.review
                    .position(&id)
                    .filter(|at| desk.review.decision(*at).is_none())
                    .map(|at| (at, decision))
            };
            let sure: Vec<_> = sure.into_iter().filter_map(open).collect();
            if sure.is_empty() {
                return effects.warn("No undecided conflict has a sure suggestion");
            }
            effects.say(format!("Accepted {}", Count(desk.decide(sure), "sure suggestion")));
        }));
    }

    /// Starts from what the result shows, in place of a deletion from the side that remains, or from text
    /// that was typed here before a refresh. An editor outside cannot show the panes, so it gets both
    /// sides of an untouched conflict over lines between markers.
    fn edit(&mut self, desk: &mut Desk, at: Position, command: Command, effects: &mut Effects) {
        self.have_suggestions(desk, at);
        let file = &desk.review.preview().files[at.file];
        let conflict = &file.document.conflicts[at.conflict];
        let has_lines = conflict.form == Form::Lines && conflict.kind == ConflictKind::Content;
        let untouched =
            self.highlighted.is_none() && !self.is_picking() && desk.review.decision(at).is_none();
        let text = match desk.review.earlier_text(at).filter(|_| untouched) {
            Some(earlier) => earlier.0.clone(),
            None if untouched && command == Command::EditOutside && has_lines => {
                let (segments, conflicts) = (vec![Segment::Conflict(0)], vec![conflict.clone()]);
                let alone = Document { segments, conflicts, sources: Vec::new() };
                let sides = &desk.review.preview().sides;
                merge::with_markers(&alone, &Decisions::new(), sides, merge::DEFAULT_MARKER_SIZE)
            }
            None => merge::decided_side(&file.document, at.conflict, &self.candidate(desk))
                .or_else(|| conflict.ours.clone().or(conflict.theirs.clone()))
                .unwrap_or_default(),
        };
        let target = Target::Conflict(conflict.id.clone());
        (self.picker, self.highlighted, self.focus) = (None, None, Part::Result);
        desk.edit(Typing::new(target, file.path.clone(), &text, 0), command, effects);
    }

    fn pick(&mut self, desk: &mut Desk, at: Position, action: Action, effects: &mut Effects) {
        let first =
            [Part::Ours, Part::Theirs].map(|part| self.rows(desk, part).map_or(0, |rows| rows.core().start));
        let Some(picker) = &mut self.picker else { return };
        match action {
            Action::Run(Command::Back) => {
                self.picker = None;
                return self.recentre();
            }
            Action::Run(Command::Edit) => return self.edit(desk, at, Command::Edit, effects),
            Action::Run(Command::Accept) => {
                let decision = picker.decision();
                return self.decide(desk, at, decision);
            }
            Action::Click(spot) => {
                let side = PANES[..2].iter().position(|pane| pane.1 == spot.name);
                if let Some(side) = side.filter(|side| spot.index >= first[*side]) {
                    picker.toggle(side, spot.index - first[side]);
                }
            }
            _ => picker.act(action),
        }
        picker.in_use = true;
    }

    /// Through the focused pane to the end of its file, then through the other conflicts, then round.
    fn search(&mut self, desk: &mut Desk, forward: bool, effects: &mut Effects) {
        if self.query.is_empty() || self.search_pane(desk, forward, false) {
            return;
        }
        let (order, preview) = (desk.review.order(), desk.review.preview());
        let here = desk.cursor.and_then(|at| order.binary_search(&at).ok()).unwrap_or_default();
        let holds = |at: &Position| {
            let (file, conflict) =
                (&preview.files[at.file], &preview.files[at.file].document.conflicts[at.conflict]);
            let name = (at.conflict == 0).then_some(&file.path.0);
            let sides = conflict.ours.iter().chain(&conflict.theirs).filter(|_| self.focus != Part::Files);
            sides.chain(name).any(|text| find(text, &self.query).next().is_some())
        };
        let mut others = order.iter().skip(here + 1).chain(&order[..here]).copied();
        match if forward { others.find(holds) } else { others.rfind(holds) } {
            Some(at) => desk.go_to(at),
            None if self.search_pane(desk, forward, true) => {}
            None => effects.warn(format!("No match for {} in this file or in other conflicts", self.query)),
        }
    }

    fn search_pane(&mut self, desk: &Desk, forward: bool, whole: bool) -> bool {
        let (Some(pane), Some(rows)) = (self.panes.get(self.focus as usize), self.rows(desk, self.focus))
        else {
            return false;
        };
        let from = self.found.or(pane.visible.start.checked_sub(1)).filter(|_| !whole);
        let Some((row, byte)) = find_row(&rows, &self.query, from, forward) else { return false };
        self.found = Some(row);
        self.panes[self.focus as usize].goal = Some(Goal::Centre(row..row + 1, (row, byte)));
        true
    }
}

/// To the file's first undecided conflict, or else its first.
fn go_to_file(desk: &mut Desk, file: usize) {
    let count = desk.review.preview().files.get(file).map_or(0, |file| file.document.conflicts.len());
    let mut positions = (0..count).map(|conflict| Position { file, conflict });
    let undecided = positions.clone().find(|at| desk.review.decision(*at).is_none());
    undecided.or(positions.next()).into_iter().for_each(|at| desk.go_to(at));
}
