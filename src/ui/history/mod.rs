//! The history screen: a timeline, what each version changed, and the way back from a bad one.

mod draw;
mod events;
mod inspect;
mod parts;
mod viewer;

use ratatui::layout::Rect;

pub use self::events::{Columns, read_events};
pub use self::parts::{Part, fields};
pub use self::viewer::Viewer;

use self::inspect::{Compared, Inspect, Range};
use super::canvas::Canvas;
use super::commands::Command;
use super::deploy::{Deployments, Live, read_live};
use super::effects::Effects;
use super::inbox::branch_candidates;
use super::overlays::{Picker, Prompt};
use super::proposal::ProposalScreen;
use super::review::{Opening, Start};
use super::screen::{Action, Offers, Screen};
use super::widgets::{Fetched, List, Pulse};
use crate::model::{Event, Operation, Page, Paging, RevertMode, short};
use crate::review::Session;

const EVENTS: &str = "events";
const PAGE: usize = 100;
const PAGE_WHILE_SEEKING: usize = 1000;

pub struct History {
    session: Session,
    /// `None` is as much as the backend puts on one timeline.
    branch: Option<String>,
    events: Vec<Event>,
    loaded: bool,
    /// Where the older events continue.
    next: Option<String>,
    newest: Fetched<Page<Event>>,
    older: Fetched<Page<Event>>,
    live: Live,
    list: List,
    /// The version that the others are compared with.
    mark: Option<String>,
    query: String,
    /// Older events are being loaded until one mentions the query.
    seeking: bool,
    range: Option<Range>,
    compared: Fetched<Compared>,
    file: usize,
    viewer: Viewer,
    pulse: Pulse,
}

impl History {
    pub fn new(session: Session, branch: Option<String>) -> Self {
        Self {
            session,
            branch,
            events: Vec::new(),
            loaded: false,
            next: None,
            newest: Fetched::default(),
            older: Fetched::default(),
            live: Live::default(),
            list: List::default(),
            mark: None,
            query: String::new(),
            seeking: false,
            range: None,
            compared: Fetched::default(),
            file: 0,
            viewer: Viewer::default(),
            pulse: Pulse::default(),
        }
    }

    fn event(&self) -> Option<&Event> {
        self.events.get(self.list.selected)
    }

    /// New events go on top. The cursor stays on its own, so that a revert is of the one that was seen.
    fn take_newest(&mut self, page: Page<Event>, effects: &mut Effects) {
        self.loaded = true;
        match self.events.first().and_then(|top| page.items.iter().position(|event| event == top)) {
            Some(added) => {
                self.events.splice(..0, page.items.into_iter().take(added));
                self.list.selected += added;
            }
            None => {
                let had_cursor = !self.events.is_empty();
                (self.events, self.next, self.older) = (page.items, page.next, Fetched::default());
                self.list.selected =
                    self.events.iter().position(|it| it.version.is_some()).unwrap_or_default();
                if !self.events.is_empty() {
                    effects.discard_input();
                }
                if had_cursor {
                    effects.warn("The history has changed; the cursor is on the newest version");
                }
            }
        }
    }

    fn wanted_range(&self) -> Option<Range> {
        let here = self.event()?.version.clone()?;
        let Some(mark) = self.mark.clone().filter(|mark| *mark != here) else {
            return Some(Range { from: None, to: here });
        };
        let mark_is_newer =
            self.events[..self.list.selected].iter().any(|it| it.version.as_ref() == Some(&mark));
        Some(if mark_is_newer {
            Range { from: Some(here), to: mark }
        } else {
            Range { from: Some(mark), to: here }
        })
    }

    /// Goes to the nearest event that is `wanted`, if one is loaded.
    fn go_to(&mut self, older: bool, wanted: impl Fn(&Event) -> bool) -> bool {
        let (here, wanted) = (self.list.selected, |index: &usize| wanted(&self.events[*index]));
        let found = if older { (here + 1..self.events.len()).find(wanted) } else { (0..here).rfind(wanted) };
        found.map(|index| self.list.selected = index).is_some()
    }

    fn search(&mut self, older: bool, effects: &mut Effects) {
        let query = self.query.clone();
        let found = query.is_empty() || self.go_to(older, |event| events::mentions(event, &query));
        self.seeking = !found && older && self.next.is_some();
        if !found && !self.seeking {
            effects.warn(format!("Nothing {} mentions {query}", if older { "older" } else { "newer" }));
        }
    }

    fn open(&mut self, effects: &mut Effects) {
        let session = self.session.clone();
        match (self.wanted_range(), self.event().and_then(|event| event.proposal.clone())) {
            (Some(range), _) => self.pulse.cover(Inspect::new(session.backend, range), effects),
            (None, Some(id)) => self.pulse.cover(ProposalScreen::new(session, id), effects),
            (None, None) => self.pulse.cover(Deployments::new(session, None), effects),
        }
    }

    fn revert(&mut self, mode: RevertMode, effects: &mut Effects) {
        let Some(Event { version: Some(version), branch, message, .. }) = self.event() else { return };
        let (verb, later) = match mode {
            RevertMode::To => ("Go back to", "dropping"),
            RevertMode::Commit => ("Roll back", "keeping"),
        };
        let question = format!("{verb} {}, {later} later versions. Why?", short(version));
        let reason = format!("{verb} {}: {}", short(version), message.lines().next().unwrap_or_default());
        let branch = self.branch.clone().or(branch.clone());
        let start =
            Start::new(Operation::Revert { mode, version: version.clone(), branch, replace_draft: None });
        let review = |this: &mut Self, reason: String, effects: &mut Effects| {
            let reason = Some(reason).filter(|reason| !reason.trim().is_empty());
            this.pulse.cover(Opening::new(this.session.clone(), Start { reason, ..start }), effects);
        };
        // Where there is an approval rule, a reason is what lets a restore go around it.
        if self.session.backend.capabilities().proposals {
            effects.open(Prompt::new(question, &reason, review));
        } else {
            review(self, String::new(), effects);
        }
    }

    fn ask_branch(&self, effects: &mut Effects) {
        let everything = self.events.iter().any(|event| event.branch.is_some());
        let everything = everything.then(|| ("every branch".into(), String::new(), None));
        let show = |this: &mut Self, branch, _: &mut Effects| {
            *this = Self { mark: this.mark.take(), ..Self::new(this.session.clone(), branch) };
        };
        let backend = self.session.backend.clone();
        let picker = Picker::new("Show the history of", Vec::from_iter(everything), show);
        effects.open(picker.loading(|observer| branch_candidates(backend, |_| true, observer)));
    }

    fn files(&self) -> usize {
        self.compared.value.as_ref().map_or(0, |compared| compared.files)
    }
}

impl Screen for History {
    fn offer(&self, offers: &mut Offers) {
        use Command::*;
        if self.events.is_empty() {
            offers.hint(&[Back], "back");
            return offers.hint(&[Refresh], "refresh");
        }
        let can = self.session.backend.capabilities();
        match self.event() {
            Some(Event { version: Some(_), .. }) => {
                if can.revert_commit {
                    offers.hint(&[RevertCommit], "roll back");
                }
                if can.revert_to {
                    offers.hint(&[RevertTo], "restore");
                }
                offers.hint(&[Next, Previous], "version");
                offers.hint(&[Accept], "open");
                offers.hint(&[Back], if self.mark.is_some() { "stop comparing" } else { "back" });
                offers.hint(&[Mark], "compare");
            }
            Some(Event { proposal: Some(_), .. }) if can.proposals => {
                offers.hint(&[Accept], "open the proposal")
            }
            Some(Event { traffic: Some(_), .. }) if can.deployments => offers.hint(&[Accept], "open traffic"),
            _ => {}
        }
        offers.hint(&[Next, Previous], "version");
        offers.hint(&[Back], "back");
        if self.files() > 1 {
            offers.hint(&[NextFile, PreviousFile], "file");
        }
        if can.branches {
            offers.hint(&[OtherBranch], "branch");
        }
        offers.hint(&[Search], "search");
        if !self.query.is_empty() {
            offers.hint(&[FindNext, FindPrevious], "match");
        }
        offers.add(&[Refresh, Split, Wrap]);
        offers.scrolling();
    }

    fn act(&mut self, action: Action, effects: &mut Effects) {
        let viewer = |this: &mut Self, effects: &mut Effects| {
            this.viewer.act(action, |this: &mut Self| &mut this.viewer, effects);
        };
        match action {
            _ if self.seeking => self.seeking = false,
            Action::Run(Command::Back) if self.mark.is_some() => self.mark = None,
            Action::Run(Command::Back) => effects.close(),
            Action::Run(Command::Accept) => self.open(effects),
            Action::Run(Command::RevertCommit) => self.revert(RevertMode::Commit, effects),
            Action::Run(Command::RevertTo) => self.revert(RevertMode::To, effects),
            Action::Run(Command::Mark) => {
                let here = self.event().and_then(|event| event.version.clone());
                self.mark = here.filter(|here| self.mark.as_ref() != Some(here));
            }
            Action::Run(command @ (Command::Next | Command::Previous)) => {
                let older = command == Command::Next;
                if !self.go_to(older, |event| event.version.is_some()) {
                    effects.warn(if older {
                        "There is no older version"
                    } else {
                        "This is the newest version"
                    });
                }
            }
            Action::Run(Command::Search) => {
                let title = "Search messages, reasons, people and ids";
                effects.open(Prompt::new(title, "", |this: &mut Self, query, effects| {
                    this.query = query;
                    this.search(true, effects);
                }));
            }
            Action::Run(command @ (Command::FindNext | Command::FindPrevious)) => {
                self.search(command == Command::FindNext, effects);
            }
            Action::Run(Command::NextFile) => self.file = (self.file + 1).min(self.files().saturating_sub(1)),
            Action::Run(Command::PreviousFile) => self.file = self.file.saturating_sub(1),
            Action::Run(Command::OtherBranch) => self.ask_branch(effects),
            Action::Run(Command::Refresh) => self.uncovered(effects),
            Action::Run(Command::Split) => viewer(self, effects),
            Action::Click(spot) | Action::Wheel(spot, _) if spot.name == viewer::DIFF => {
                viewer(self, effects)
            }
            _ => _ = self.list.act(action, EVENTS, self.events.len()),
        }
    }

    fn prepare(&mut self, effects: &mut Effects) {
        if let Some(page) = self.newest.value.take() {
            self.take_newest(page, effects);
        }
        if let Some(page) = self.older.value.take() {
            self.events.extend(page.items);
            self.next = page.next.filter(|next| self.next.as_ref() != Some(next));
            self.older.expire();
            if self.seeking {
                self.search(true, effects);
            }
        }
        let range = self.wanted_range();
        if range != self.range {
            (self.range, self.compared, self.file) = (range, Fetched::default(), 0);
        }
        let backend = &self.session.backend;
        let limit = if self.seeking { PAGE_WHILE_SEEKING } else { PAGE };
        let page = |cursor, limit| (backend.clone(), self.branch.clone(), Paging { cursor, limit });
        self.newest.fetch(effects, |this: &mut Self| &mut this.newest, &page(None, PAGE), read_events);
        if self.next.is_some() && (self.seeking || self.list.selected + PAGE / 2 >= self.events.len()) {
            self.older.fetch(
                effects,
                |this: &mut Self| &mut this.older,
                &page(self.next.clone(), limit),
                read_events,
            );
        }
        self.live.fetch(effects, |this: &mut Self| &mut this.live, backend, read_live);
        if let Some(range) = &self.range {
            let source = (backend.clone(), range.clone());
            self.compared.fetch(effects, |this: &mut Self| &mut this.compared, &source, inspect::compare);
        }
        let part = self.compared.value.as_ref().and_then(|it| it.parts[..it.files].get(self.file));
        self.viewer.show(part, Vec::new(), backend, |this: &mut Self| &mut this.viewer, effects);
    }

    fn tick(&mut self, effects: &mut Effects) {
        if self.pulse.every(5) {
            self.newest.poll();
            self.live.poll();
            self.prepare(effects);
        }
    }

    fn uncovered(&mut self, _effects: &mut Effects) {
        self.pulse.covered = false;
        self.newest.expire();
        self.older.expire();
        self.live.expire();
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        self.draw_all(canvas, area);
    }
}
