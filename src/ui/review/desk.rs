//! The state that the tabs of a review share, and the background work that keeps it current.

use std::sync::Arc;

use super::ReviewScreen;
use super::landing::{Busy, Unknown};
use super::opening::Start;
use super::saver::Saver;
use super::typing::Typing;
use crate::backend::{self, Landed, Plan};
use crate::model::{Bound, Count, Decision, FilePath, Problem};
use crate::review::{self, Comment, Position, Review, Session, Subject};
use crate::ui::Exit;
use crate::ui::effects::{Effects, Job};
use crate::ui::overlays::{Notice, Prompt};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Conflicts,
    Changes,
    Commits,
    Submit,
    Moved,
}

pub struct Desk {
    pub session: Session,
    pub start: Start,
    pub plan: Arc<dyn Plan>,
    pub review: Review,
    pub saver: Saver,
    pub tab: Tab,
    /// The conflict on screen.
    pub cursor: Option<Position>,
    /// A file and a line for the Changes tab to open.
    pub wanted_line: Option<(FilePath, usize)>,
    /// Go to the next undecided conflict as soon as a replay finds one.
    pub follow: bool,
    pub typing: Option<Typing>,
    /// What led to this review, shown until the first key.
    pub preface: Option<String>,
    /// The result hash of the decisions that `--from` opened.
    pub handed_over: Option<String>,

    /// Grows whenever the result may have changed. What is derived from it notes the value it saw.
    pub revision: u64,
    /// How many conflicts are decided, for each of the preview's files.
    pub decided: Vec<usize>,
    pub problems: Vec<Problem>,
    problems_revision: u64,
    finding_problems: Option<Job>,
    needs_replay: bool,
    /// The commits are replayed as the present choices have them.
    pub replayed: bool,
    pub replaying: Option<Job>,

    /// Work that the whole review waits for.
    pub busy: Option<Busy>,
    pub watching: Option<Job>,
    /// What the watcher last saw, if the preview is bound to something else.
    pub stale: Option<Bound>,
    /// Why the watcher's last look failed.
    pub unreachable: Option<String>,
    /// Earlier writes to this backend whose outcome is unknown.
    pub unsettled: usize,
    pub unknown: Option<Unknown>,
    pub landed: Option<Landed>,
}

impl Desk {
    pub fn new(session: Session, start: Start, plan: Arc<dyn Plan>, review: Review, saver: Saver) -> Self {
        let mut desk = Self {
            session,
            start,
            plan: plan.clone(),
            review,
            saver,
            tab: Tab::Conflicts,
            cursor: None,
            wanted_line: None,
            follow: false,
            typing: None,
            preface: None,
            handed_over: None,
            revision: 0,
            decided: Vec::new(),
            problems: Vec::new(),
            problems_revision: 0,
            finding_problems: None,
            needs_replay: false,
            replayed: true,
            replaying: None,
            busy: None,
            watching: None,
            stale: None,
            unreachable: None,
            unsettled: 0,
            unknown: None,
            landed: None,
        };
        desk.take_plan(plan);
        (desk.tab, desk.follow) = (desk.home(), desk.cursor.is_none());
        desk
    }

    /// Follows the review to a newly loaded preview.
    pub fn take_plan(&mut self, plan: Arc<dyn Plan>) {
        self.problems.clone_from(&plan.preview().problems);
        self.plan = plan;
        (self.stale, self.watching, self.finding_problems) = (None, None, None);
        self.cursor = self.review.cursor();
        self.chose();
        if self.review.choices().is_empty() {
            self.problems_revision = self.revision;
        }
    }

    /// Call this after any change to the review's choices.
    pub fn chose(&mut self) {
        self.needs_replay = !self.review.preview().steps.is_empty();
        (self.replayed, self.replaying) = (!self.needs_replay, None);
        self.saver.touch();
        self.recount();
    }

    fn recount(&mut self) {
        self.revision += 1;
        let decisions = &self.review.choices().decisions;
        let files = self.review.preview().files.iter();
        let count = files
            .map(|file| file.document.conflicts.iter().filter(|it| decisions.contains_key(&it.id)).count());
        self.decided = count.collect();
    }

    pub fn undecided(&self) -> usize {
        self.review.order().len() - self.decided.iter().sum::<usize>()
    }

    /// The preview and its problems reflect every choice.
    pub fn is_current(&self) -> bool {
        self.replayed && self.problems_revision == self.revision
    }

    /// Whether the result is no longer the one that was handed over. `None` if none was.
    pub fn departs(&self) -> Option<bool> {
        let now = || self.review.choices_in_force().result_hash(&self.review.preview().hash);
        self.handed_over.as_ref().map(|hash| *hash != now())
    }

    pub fn can_save_early(&self) -> bool {
        let preview = self.review.preview();
        let mut files = preview.files.iter().zip(&self.decided);
        preview.abilities.save_early
            && self.undecided() > 0
            && files.any(|(file, decided)| file.document.conflicts.len() == *decided)
    }

    /// Those that have something to show, in the order of review.
    pub fn tabs(&self) -> Vec<Tab> {
        let preview = self.review.preview();
        let tabs = [
            (Tab::Conflicts, !self.review.order().is_empty()),
            (Tab::Commits, !preview.steps.is_empty()),
            (Tab::Changes, !preview.changes.is_empty()),
        ];
        tabs.into_iter().filter_map(|(tab, shown)| shown.then_some(tab)).chain([Tab::Submit]).collect()
    }

    pub fn home(&self) -> Tab {
        self.tabs()[0]
    }

    /// A replay is all that there is to go back from, so Esc stops it.
    pub fn waits_for_replay(&self) -> bool {
        self.replaying.is_some() && self.tab == self.home() && self.tab != Tab::Conflicts
    }

    pub fn go_to(&mut self, position: Position) {
        self.cursor = Some(position);
        self.review.set_cursor(position);
        self.saver.touch();
    }

    /// Returns whether there is one.
    pub fn go_to_undecided(&mut self) -> bool {
        let next =
            self.review.next_undecided(self.cursor.unwrap_or(Position { file: usize::MAX, conflict: 0 }));
        next.map(|next| self.go_to(next)).is_some()
    }

    /// Decides as one step of undo, and goes on to the next undecided conflict.
    pub fn decide(&mut self, decisions: impl IntoIterator<Item = (Position, Decision)>) -> usize {
        let count = self.review.decide(decisions.into_iter().map(|(position, it)| (position, Some(it))));
        self.chose();
        if self.cursor.is_none_or(|cursor| self.review.decision(cursor).is_some()) {
            self.follow = !self.go_to_undecided();
        }
        count
    }

    pub fn toggle_dropped(&mut self, step: usize, effects: &mut Effects) {
        let Some(commit) = self.review.preview().steps.get(step).map(|step| step.commit.clone()) else {
            return;
        };
        let dropped = !self.review.choices().drop.contains(&commit.id);
        let done = format!("{}: {}", if dropped { "Left out" } else { "Put back" }, commit.subject());
        match self.review.choices().edits.len() {
            0 => effects.say(done),
            edits => {
                effects.warn(format!("{done}. Withdrew {}; the text is kept", Count(edits, "file edit")))
            }
        }
        self.review.set_dropped(commit.id, dropped);
        self.chose();
    }

    pub fn comment_on(&self, path: &FilePath, subject: &Subject) -> Option<&str> {
        let comment = self.review.comments().iter().find(|it| it.path == *path && it.on == *subject);
        comment.map(|comment| comment.text.as_str())
    }

    pub fn ask_comment(&self, path: FilePath, on: Subject, effects: &mut Effects) {
        let title = match &on {
            Subject::File => format!("Comment on {path}"),
            Subject::Line(line) => format!("Comment on line {line} of {path}"),
            Subject::Field(field) => format!("Comment on {field}"),
            Subject::Conflict(_) => "Comment on this conflict".into(),
        };
        let text = self.comment_on(&path, &on).unwrap_or_default();
        effects.open(Prompt::new(title, text, move |screen: &mut ReviewScreen, text, _| {
            screen.desk.review.comment(Comment { path, on, text });
            screen.desk.saver.touch();
        }));
    }

    pub fn toggle_viewed(&mut self, path: &FilePath) {
        self.review.toggle_viewed(path);
        self.saver.touch();
    }

    pub fn prepare(&mut self, effects: &mut Effects) {
        if self.tab != Tab::Moved && !self.tabs().contains(&self.tab) {
            self.tab = self.home();
        }
        if std::mem::take(&mut self.needs_replay) {
            self.replay(effects);
        }
        // One search at a time, so a held key builds no backlog.
        if self.problems_revision != self.revision
            && self.finding_problems.is_none()
            && self.replaying.is_none()
        {
            self.find_problems(effects);
        }
    }

    fn find_problems(&mut self, effects: &mut Effects) {
        let (plan, choices, revision) = (self.plan.clone(), self.review.choices_in_force(), self.revision);
        let work = async move |_| review::problems(&plan, &choices).await;
        self.finding_problems = Some(effects.run(work, move |screen: &mut ReviewScreen, found, effects| {
            let desk = &mut screen.desk;
            (desk.finding_problems, desk.problems_revision) = (None, revision);
            match found {
                Ok(problems) => {
                    // Only the Submit tab shows that the search is over.
                    effects.unchanged = desk.problems == problems && desk.tab != Tab::Submit;
                    desk.problems = problems;
                }
                Err(error) => effects.warn(format!("Cannot look for problems: {error}")),
            }
        }));
    }

    fn replay(&mut self, effects: &mut Effects) {
        let (plan, choices) = (self.plan.clone(), self.review.choices().clone());
        let work = async move |observer| Session::advance(&plan, &choices, &observer).await;
        self.replaying = Some(effects.run(work, |screen: &mut ReviewScreen, replayed, effects| {
            screen.desk.replaying = None;
            match replayed {
                Ok(plan) => screen.desk.take_replay(plan, effects),
                Err(error) => effects.open(Notice::error(&error)),
            }
        }));
    }

    fn take_replay(&mut self, plan: Arc<dyn Plan>, effects: &mut Effects) {
        let shown = |desk: &Self| desk.cursor.and_then(|at| desk.review.conflict(at)).map(|it| it.id.clone());
        let before = shown(self);
        self.review.replayed(plan.preview().clone());
        (self.plan, self.replayed) = (plan, true);
        self.cursor = self.review.cursor();
        self.recount();
        if std::mem::take(&mut self.follow)
            && self.typing.is_none()
            && self.go_to_undecided()
            && self.tab != Tab::Moved
        {
            self.tab = Tab::Conflicts;
        }
        if shown(self) != before {
            effects.discard_input();
            if self.typing.as_ref().is_some_and(Typing::is_in_conflict) {
                self.keep_typing();
                effects.warn("That conflict is gone; your text is kept among the earlier choices");
            }
        }
    }

    pub fn leave(&mut self) -> Exit {
        if let Some(landed) = self.landed.take() {
            let unsaved = self.saver.finish(&self.review).err().map(|error| error.to_string());
            return Exit::Landed(Landed {
                notes: landed.notes.into_iter().chain(unsaved).collect(),
                ..landed
            });
        }
        let saved = self.saver.flush(&self.review);
        match (self.unknown_outcome(), saved) {
            (Some(message), _) => Exit::Failed(backend::Error::Unknown { message }),
            (None, Ok(saved)) => Exit::Quit { saved },
            (None, Err(error)) => {
                Exit::Failed(backend::Error::refused("journal", format!("the review was not saved: {error}")))
            }
        }
    }
}
