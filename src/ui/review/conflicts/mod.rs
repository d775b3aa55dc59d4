//! The Conflicts tab: its state, and what it loads behind the conflict on screen.

mod ahead;
mod draw;
mod keys;
mod picker;
mod rows;
mod stage;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use ratatui::layout::Rect;

use self::picker::Picker;
use self::rows::{Body, InContext};
use self::stage::{Sheet, Stage};
use super::desk::Desk;
use super::{ReviewScreen, View, typing};
use crate::backend::blocking;
use crate::merge;
use crate::model::{ConflictId, Decision, Preview, Sides, Suggestion};
use crate::review::Position;
use crate::ui::canvas::Canvas;
use crate::ui::effects::{Effects, Job};
use crate::ui::screen::{Action, Offers, Spot};
use crate::ui::text::syntax::Coloured;
use crate::ui::theme::colour_is_off;
use crate::ui::widgets::{List, Pane, Tint};

/// Work for a later key waits this long, so that the terminal has a core to paint this one.
const TERMINALS_TURN: Duration = Duration::from_millis(4);
/// How long a conflict is on screen before its commits are looked up, which takes a core.
const LINGER: Duration = Duration::from_millis(50);

/// The panes, in the order in which Tab visits them after the list of files.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Part {
    Ours,
    Theirs,
    Base,
    #[default]
    Result,
    Files,
}

const PANES: [(Part, &str); 4] =
    [(Part::Ours, "ours"), (Part::Theirs, "theirs"), (Part::Base, "base"), (Part::Result, "result")];

#[derive(Default)]
pub struct Conflicts {
    sheet: Sheet,
    stage: Option<Stage>,
    /// The suggestion that the user chose to look at.
    highlighted: Option<usize>,
    picker: Option<Picker>,
    suggestions: HashMap<ConflictId, Vec<Suggestion>>,
    suggesting: Option<Job>,
    tracing: Option<Job>,
    lingering: Option<Job>,
    /// The origins of the conflict on screen are to be asked for.
    wants_origins: bool,
    colouring: Option<Job>,
    coloured_ahead: HashSet<Position>,
    /// For the next frame to learn.
    new_colours: Coloured,
    accepting: Option<Job>,

    focus: Part,
    show_base: bool,
    panes: [Pane; 4],
    files: List,
    /// The conflict, its decision and the highlighted suggestion. Only the user changes these, so a
    /// change brings the panes back to the conflict, which work in the background never does.
    looking_at: Option<(ConflictId, Option<Decision>, Option<usize>)>,
    query: String,
    /// The row of the last match.
    found: Option<usize>,
}

pub fn describe_decision(decision: &Decision, sides: &Sides) -> String {
    match decision {
        Decision::Ours => sides.ours.clone(),
        Decision::Theirs => sides.theirs.clone(),
        Decision::Base => "the base".into(),
        Decision::Both => format!("both, {} first", sides.ours),
        Decision::BothReversed => format!("both, {} first", sides.theirs),
        Decision::Text { .. } => "new text".into(),
    }
}

fn suggest(preview: &Preview, at: Position) -> Option<(ConflictId, Vec<Suggestion>)> {
    let file = preview.files.get(at.file)?;
    let id = file.document.conflicts.get(at.conflict)?.id.clone();
    Some((id, merge::suggest(&file.path, &file.document, at.conflict)))
}

/// The conflict before or after the one on screen.
fn neighbour(desk: &Desk, forward: bool) -> Option<Position> {
    let order = desk.review.order();
    let index = order.binary_search(&desk.cursor?).ok()?;
    order.get(index.checked_add_signed(if forward { 1 } else { -1 })?).copied()
}

/// The conflicts that one key leads to from `at`.
fn within_reach(desk: &Desk, at: Position) -> impl Iterator<Item = Position> {
    [desk.review.next_undecided(at), neighbour(desk, true), neighbour(desk, false)].into_iter().flatten()
}

impl Conflicts {
    pub fn is_picking(&self) -> bool {
        self.picker.is_some()
    }

    fn recentre(&mut self) {
        self.panes.iter_mut().for_each(Pane::forget_scrolling);
    }

    /// Turns a click on the result into one on the editor that it holds.
    pub fn within_editor(&self, desk: &Desk, action: Action) -> Action {
        match (action, self.rows(desk, Part::Result)) {
            (Action::Click(spot), Some(rows)) if spot.name == PANES[Part::Result as usize].1 => {
                Action::Click(Spot {
                    name: typing::TEXT,
                    index: spot.index.saturating_sub(rows.core().start),
                    ..spot
                })
            }
            _ => action,
        }
    }

    /// Empty until they have been worked out.
    fn suggestions(&self) -> &[Suggestion] {
        self.stage
            .as_ref()
            .and_then(|stage| self.suggestions.get(&stage.conflict.id))
            .map_or(&[], Vec::as_slice)
    }

    /// The suggestion that Enter accepts. A decided conflict has none until the user chooses one.
    fn highlight(&self, desk: &Desk) -> Option<usize> {
        self.highlighted.or(desk.review.decision(desk.cursor?).is_none().then_some(0))
    }

    /// What the result pane shows.
    fn candidate(&self, desk: &Desk) -> Decision {
        let suggested = || Some(&self.suggestions().get(self.highlight(desk)?)?.decision);
        let chosen = || suggested().or_else(|| desk.review.decision(desk.cursor?)).cloned();
        self.picker.as_ref().map(Picker::decision).or_else(chosen).unwrap_or(Decision::Ours)
    }

    fn rows<'a>(&'a self, desk: &'a Desk, part: Part) -> Option<InContext<'a>> {
        let stage = self.stage.as_ref()?;
        let body = match (part, &self.picker, &desk.typing) {
            (Part::Ours | Part::Theirs, Some(picker), _) => {
                Body::Picking(&picker.sides[part as usize], picker.picked(part as usize))
            }
            (Part::Ours | Part::Theirs, ..) if stage.both_added => {
                Body::Marked(&stage.sides[part as usize], 0..usize::MAX, "+", Tint::Added)
            }
            (Part::Ours | Part::Theirs, ..) => Body::Side(&stage.sides[part as usize]),
            (Part::Base, ..) => Body::Side(&stage.base),
            (_, _, Some(typing)) => Body::Typing(&typing.editor, &stage.around[0], &stage.around[1]),
            _ => {
                let decided =
                    desk.review.decision(desk.cursor?) == stage.shown.as_ref() && !self.is_picking();
                let (sign, tint) = if decided { ("✓", Tint::Decided) } else { ("?", Tint::Open) };
                Body::Marked(&stage.result, stage.result_lines.clone(), sign, tint)
            }
        };
        Some(stage.in_context(&self.sheet, &desk.review.choices().decisions, part, body))
    }

    /// For this conflict and those that a key leads to, so that they are ready when it does.
    fn load_suggestions(&mut self, desk: &Desk, at: Position, effects: &mut Effects) {
        let is_missing = |at: &Position| {
            desk.review.conflict(*at).is_some_and(|it| !self.suggestions.contains_key(&it.id))
        };
        let Some(at) = [at].into_iter().chain(within_reach(desk, at)).find(is_missing) else { return };
        let preview = desk.review.preview().clone();
        self.suggesting = Some(effects.compute(
            move |_| suggest(&preview, at),
            move |screen: &mut ReviewScreen, found, effects| {
                effects.unchanged = screen.desk.cursor != Some(at);
                let this = &mut screen.views.conflicts;
                this.suggesting = None;
                this.suggestions.extend(found);
            },
        ));
    }

    /// Needs the height of a pane, so it starts after the first frame.
    fn colour_ahead(&mut self, desk: &Desk, at: Position, effects: &mut Effects) {
        let height = self.panes[Part::Result as usize].height;
        if height == 0 || self.sheet.unescaped || colour_is_off() {
            return;
        }
        let Some(next) = within_reach(desk, at).find(|next| self.coloured_ahead.insert(*next)) else {
            return;
        };
        let preview = desk.review.preview().clone();
        let work = async move |_| {
            tokio::time::sleep(TERMINALS_TURN).await;
            blocking(move || Ok(ahead::colour(&preview.files[next.file], next.conflict, height))).await
        };
        self.colouring = Some(effects.run(work, |screen: &mut ReviewScreen, coloured, effects| {
            effects.unchanged = true;
            let this = &mut screen.views.conflicts;
            this.colouring = None;
            this.new_colours.extend(coloured.unwrap_or_default());
        }));
    }

    fn linger(&mut self, effects: &mut Effects) {
        self.wants_origins = false;
        let wait = |_| tokio::time::sleep(LINGER);
        self.lingering = Some(effects.run(wait, |screen: &mut ReviewScreen, (), effects| {
            (screen.views.conflicts.wants_origins, effects.unchanged) = (true, true);
        }));
    }

    /// One at a time, so that a held key starts no more work than it can see the end of.
    fn load_origins(&mut self, desk: &Desk, at: Position, id: ConflictId, effects: &mut Effects) {
        self.wants_origins = false;
        let plan = desk.plan.clone();
        let work = async move |_| plan.origins(at.file, at.conflict).await;
        self.tracing = Some(effects.run(work, move |screen: &mut ReviewScreen, origins, _| {
            let this = &mut screen.views.conflicts;
            this.tracing = None;
            if let Some(stage) = this.stage.as_mut().filter(|stage| stage.conflict.id == id) {
                stage.origins = origins.unwrap_or_default();
            }
        }));
    }
}

impl View for Conflicts {
    fn offer(&self, desk: &Desk, offers: &mut Offers) {
        self.offer_keys(desk, offers);
    }

    fn act(&mut self, desk: &mut Desk, action: Action, effects: &mut Effects) {
        self.act_on(desk, action, effects);
    }

    fn draw(&mut self, desk: &Desk, canvas: &mut Canvas, area: Rect) {
        if let Some(colours) = &mut canvas.colours {
            colours.learn(std::mem::take(&mut self.new_colours));
        }
        self.draw_all(desk, canvas, area);
    }

    fn holds_back(&self) -> bool {
        self.is_picking()
            || self.focus != Part::Result
            || self.highlighted.is_some()
            || self.accepting.is_some()
            || !self.query.is_empty()
    }

    fn prepare(&mut self, desk: &mut Desk, effects: &mut Effects) {
        let Some((at, conflict)) = desk.cursor.and_then(|at| Some((at, desk.review.conflict(at)?))) else {
            return;
        };
        let document = &desk.review.preview().files[at.file].document;
        let same_conflict = self.stage.as_ref().is_some_and(|stage| stage.conflict.id == conflict.id);
        let same_document = Arc::ptr_eq(&self.sheet.document, document);
        let decided = self.sheet.update(document, &desk.review.choices().decisions, desk.revision);
        let outdated = decided && self.stage.as_ref().is_some_and(|stage| stage.is_outdated(&self.sheet));
        if outdated || !same_document || !same_conflict {
            let before = std::mem::replace(&mut self.stage, Stage::new(&self.sheet, at.conflict, effects));
            match (before, &mut self.stage) {
                (Some(before), Some(stage)) if same_conflict => stage.origins = before.origins,
                _ => {
                    (self.highlighted, self.picker, self.found) = (None, None, None);
                    self.coloured_ahead.insert(at);
                    self.linger(effects);
                }
            }
            self.files.selected = at.file;
        }
        let looking_at = Some((conflict.id.clone(), desk.review.decision(at).cloned(), self.highlighted));
        if self.looking_at != looking_at {
            self.looking_at = looking_at;
            self.recentre();
        }
        let candidate = self.candidate(desk);
        if let Some(stage) = &mut self.stage {
            stage.show(document, candidate);
        }
        if self.suggesting.is_none() {
            self.load_suggestions(desk, at, effects);
        }
        if self.colouring.is_none() {
            self.colour_ahead(desk, at, effects);
        }
        if self.tracing.is_none() && self.wants_origins {
            self.load_origins(desk, at, conflict.id.clone(), effects);
        }
    }
}
