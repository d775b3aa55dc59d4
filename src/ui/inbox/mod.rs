//! The inbox: what needs the user, what is live, and every branch. All other screens open from it.

mod draw;
mod items;
mod sources;
mod standings;
mod switch;

use std::sync::Arc;

use ratatui::layout::Rect;

pub use self::sources::branch_candidates;
pub use self::switch::Profile;

use self::items::{Group, Item, Way};
use self::sources::Sources;
use self::standings::Standings;
use super::canvas::Canvas;
use super::commands::Command;
use super::deploy::Deployments;
use super::effects::{Effects, Job};
use super::history::{History, read_events};
use super::input::Input;
use super::overlays::{Notice, Picker, fuzzy};
use super::proposal::ProposalScreen;
use super::recovery::Recovery;
use super::review::{Opening, Start};
use super::screen::{Action, Offers, Screen};
use super::text::editor::Editor;
use super::widgets::{Fetched, Groups, Pulse, widest};
use crate::model::{Branch, Event, Page, Paging};
use crate::review::{SavedReview, Session};

const MOST_LATEST: usize = 50;

pub struct Inbox {
    session: Session,
    /// The name of the one in use.
    profile: Option<String>,
    profiles: Vec<Profile>,
    /// Advice that stays above the rows.
    pub tip: Option<String>,
    sources: Sources,
    standings: Standings,
    /// The branch that others merge into, if it is not the default.
    target: Option<String>,
    items: Vec<Item>,
    /// Its numbers are indexes into the items.
    rows: Groups<Group>,
    widest_branch: u16,
    /// The branch of the selected row, and what last happened on it.
    peeked: Option<String>,
    latest: Fetched<Page<Event>>,
    /// The user has chosen a row, so the cursor stays on it while others arrive.
    moved: bool,
    filter: Editor,
    filtering: bool,
    working: Option<Job>,
    pulse: Pulse,
}

impl Inbox {
    pub fn new(session: Session, profile: Option<String>, profiles: Vec<Profile>) -> Self {
        Self {
            session,
            profile,
            profiles,
            tip: None,
            sources: Sources::default(),
            standings: Standings::default(),
            target: None,
            items: Vec::new(),
            rows: Groups::new("rows"),
            widest_branch: 0,
            peeked: None,
            latest: Fetched::default(),
            moved: false,
            filter: Editor::one_line(""),
            filtering: false,
            working: None,
            pulse: Pulse::default(),
        }
    }

    fn item(&self) -> Option<&Item> {
        self.items.get(self.rows.selected()?)
    }

    fn target(&self) -> Option<&Branch> {
        let branches = self.sources.branches.items();
        let chosen =
            self.target.as_ref().and_then(|name| branches.iter().find(|branch| branch.name == *name));
        chosen.or(branches.first().filter(|branch| branch.default))
    }

    /// The branch that history and traffic open on: the one that the user chose, else the one that
    /// most callers get, which is where an incident is.
    fn branch_in_focus(&self) -> Option<String> {
        let is_chosen = self.moved || !self.filter.text().is_empty();
        let chosen = self.item().and_then(Item::branch).filter(|_| is_chosen);
        let live = self.sources.live.items().first().map(|serving| &serving.branch);
        chosen.or(live).or(self.target().map(|target| &target.name)).cloned()
    }

    fn take_items(&mut self) {
        let key = |item: &Item| (item.kind(), item.name().into_owned());
        let chosen = self.item().filter(|_| self.moved).map(key);
        self.items = self.sources.items(!self.session.backend.capabilities().branches);
        self.lay_out();
        self.moved = chosen.is_some_and(|chosen| self.rows.select(|index| key(&self.items[index]) == chosen));
        self.widest_branch = widest(self.sources.branches.items().iter().map(|branch| &branch.name));
    }

    /// Puts the cursor on the first item that the filter lets through.
    fn lay_out(&mut self) {
        let mut matches = fuzzy(&self.filter.string(), self.items.iter().map(Item::name));
        matches.sort_by_key(|index| self.items[*index].group());
        self.rows.lay_out(matches.into_iter().map(|index| (self.items[index].group(), index)));
    }

    fn peek(&mut self, effects: &mut Effects) {
        let backend = &self.session.backend;
        let branch = self.item().and_then(Item::branch).filter(|_| backend.capabilities().history);
        if branch != self.peeked.as_ref() {
            (self.peeked, self.latest) = (branch.cloned(), Fetched::default());
        }
        if self.peeked.is_some() {
            let source = (backend.clone(), self.peeked.clone(), Paging::first(MOST_LATEST));
            self.latest.fetch(effects, |this: &mut Self| &mut this.latest, &source, read_events);
        }
    }

    fn go(&mut self, way: Way, effects: &mut Effects) {
        let session = self.session.clone();
        match way {
            Way::Review(operation) => self.pulse.cover(Opening::new(session, Start::new(operation)), effects),
            Way::Proposal(id) => self.pulse.cover(ProposalScreen::new(session, id), effects),
            Way::History(branch) => self.pulse.cover(History::new(session, branch), effects),
            Way::Recovery => {
                let writes =
                    self.items.iter().filter_map(|it| if let Item::Write(it) = it { Some(it) } else { None });
                let is_chosen = |write| matches!(self.item(), Some(Item::Write(chosen)) if chosen == write);
                let selected = writes.clone().position(is_chosen).unwrap_or_default();
                self.pulse.cover(Recovery::new(session, writes.cloned().collect(), selected), effects);
            }
            Way::Explain(why) => effects.open(Notice::new("The journal", why)),
            Way::Forget(saved) => self.ask_to_forget(saved, effects),
            Way::Agent(key) => self.open_agent(&key, effects),
        }
    }

    fn ask_to_forget(&self, saved: Arc<SavedReview>, effects: &mut Effects) {
        let remark = "text that you typed stays in the journal for 30 days";
        let answers =
            vec![("Keep it".into(), String::new(), false), ("Forget it".into(), remark.into(), true)];
        effects.open(Picker::new("Forget this review?", answers, move |this: &mut Self, forget, effects| {
            if !forget {
                return;
            }
            let slot = this.session.journal.slot(saved.location.clone(), saved.operation.clone());
            match slot.and_then(|slot| slot.load()?.map(|snapshot| slot.finish(snapshot)).transpose()) {
                Ok(Some(())) => this.sources.expire(),
                Ok(None) => effects.warn("It is open in another copy of tiebreak, or gone already"),
                Err(error) => effects.open(Notice::new("The journal", error.to_string())),
            }
        }));
    }

    fn ask_target(&self, effects: &mut Effects) {
        let backend = self.session.backend.clone();
        let branches = |observer| branch_candidates(backend, |_| true, observer);
        let keep = |this: &mut Self, name, _: &mut Effects| this.target = Some(name);
        effects.open(Picker::new("Compare with, and merge into", Vec::new(), keep).loading(branches));
    }
}

impl Screen for Inbox {
    fn offer(&self, offers: &mut Offers) {
        use Command::*;
        offers.scrolling();
        if self.filtering {
            offers.typing = true;
            offers.hint(&[Accept], "keep the filter");
            return offers.hint(&[Back], "clear it");
        }
        // The panel under the rows spells out every choice, which leaves the room here to the rest.
        let (can, choices) = (self.session.backend.capabilities(), self.choices());
        choices.iter().take(1).for_each(|choice| offers.hint(&[choice.command], choice.hint));
        if !self.filter.text().is_empty() {
            offers.hint(&[Back], "clear the filter");
        }
        if can.history {
            offers.hint(&[History], "history");
        }
        if can.deployments {
            offers.hint(&[Traffic], "traffic");
        }
        if self.can_switch() {
            offers.hint(&[Switch], "switch");
        }
        offers.hint(&[Filter], "filter");
        offers.hint(&[Down, Up], "move");
        offers.hint(&[Quit], "quit");
        choices.iter().for_each(|choice| offers.hint(&[choice.command], choice.hint));
        if self.sources.branches.items().len() > 1 {
            offers.hint(&[Target], "other target");
        }
        offers.hint(&[Refresh], "refresh");
    }

    fn type_in(&mut self, input: &Input, _effects: &mut Effects) -> bool {
        let typed = self.filtering && self.filter.input(input);
        if typed {
            self.lay_out();
            self.moved = false;
        }
        typed
    }

    fn act(&mut self, action: Action, effects: &mut Effects) {
        let chosen = self.choices().into_iter().find(|choice| action == Action::Run(choice.command));
        match (action, chosen) {
            (Action::Run(Command::Accept), _) if self.filtering => self.filtering = false,
            (_, Some(choice)) => self.go(choice.way, effects),
            (Action::Run(Command::Back), _) => {
                (self.filter, self.filtering) = (Editor::one_line(""), false);
                self.take_items();
            }
            (Action::Run(Command::Filter), _) => self.filtering = true,
            (Action::Run(Command::History), _) => self.go(Way::History(self.branch_in_focus()), effects),
            (Action::Run(Command::Traffic), _) => {
                self.pulse.cover(Deployments::new(self.session.clone(), self.branch_in_focus()), effects);
            }
            (Action::Run(Command::Switch), _) => self.ask_destination(effects),
            (Action::Run(Command::Target), _) => self.ask_target(effects),
            (Action::Run(Command::Refresh), _) => self.uncovered(effects),
            _ if self.rows.is_click_on_selected(action) => effects.command(Command::Accept),
            _ => self.moved |= self.rows.act(action),
        }
    }

    fn prepare(&mut self, effects: &mut Effects) {
        self.sources.fetch(&self.session, effects);
        if self.sources.take_news() {
            self.take_items();
        }
        let mut standings = std::mem::take(&mut self.standings);
        if let Some(target) = self.target() {
            let in_view = self.rows.in_view().filter(|_| !self.pulse.covered);
            let branches = in_view.filter_map(|index| match &self.items[index] {
                Item::Branch(branch) => Some(branch),
                _ => None,
            });
            standings.ask(&branches.collect::<Vec<_>>(), target, &self.session.backend, effects);
        }
        self.standings = standings;
        self.peek(effects);
    }

    fn tick(&mut self, effects: &mut Effects) {
        if self.pulse.every(10) {
            self.sources.poll();
            self.latest.poll();
        }
        // A window that has grown shows more rows.
        self.prepare(effects);
    }

    fn uncovered(&mut self, _effects: &mut Effects) {
        self.pulse.covered = false;
        self.sources.expire();
        self.standings.expire();
        self.latest.expire();
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        self.draw_all(canvas, area);
    }
}
