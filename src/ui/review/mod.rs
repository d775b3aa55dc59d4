//! The screens of one review. They are tabs of one [`Screen`], since they share its state, the desk.

mod changes;
mod commits;
mod compare;
mod conflicts;
mod desk;
mod done;
mod export;
mod header;
mod landing;
mod moved;
mod opening;
mod refresh;
mod saver;
mod submit;
mod typing;

use ratatui::layout::Rect;

pub use done::Done;
pub use opening::{Opening, Start};

use self::changes::Changes;
use self::commits::Commits;
use self::conflicts::Conflicts;
use self::desk::{Desk, Tab};
use self::landing::{Busy, Stop};
use self::moved::MovedView;
use self::submit::Submit;
use self::typing::Typing;
use super::Exit;
use super::canvas::Canvas;
use super::commands::Command;
use super::effects::Effects;
use super::input::Input;
use super::screen::{Action, Offers, Screen};

/// One tab. Each draws from the desk, and changes the review through it.
trait View {
    fn offer(&self, desk: &Desk, offers: &mut Offers);
    fn act(&mut self, desk: &mut Desk, action: Action, effects: &mut Effects);
    fn draw(&mut self, desk: &Desk, canvas: &mut Canvas, area: Rect);
    fn prepare(&mut self, _desk: &mut Desk, _effects: &mut Effects) {}

    /// There is something for Esc to cancel within the tab.
    fn holds_back(&self) -> bool {
        false
    }
}

#[derive(Default)]
struct Views {
    conflicts: Conflicts,
    changes: Changes,
    commits: Commits,
    submit: Submit,
    moved: MovedView,
}

impl Views {
    fn get(&self, tab: Tab) -> &dyn View {
        match tab {
            Tab::Conflicts => &self.conflicts,
            Tab::Changes => &self.changes,
            Tab::Commits => &self.commits,
            Tab::Submit => &self.submit,
            Tab::Moved => &self.moved,
        }
    }

    fn get_mut(&mut self, tab: Tab) -> &mut dyn View {
        match tab {
            Tab::Conflicts => &mut self.conflicts,
            Tab::Changes => &mut self.changes,
            Tab::Commits => &mut self.commits,
            Tab::Submit => &mut self.submit,
            Tab::Moved => &mut self.moved,
        }
    }
}

struct ReviewScreen {
    desk: Desk,
    views: Views,
}

impl ReviewScreen {
    /// Esc has nothing left to cancel, so it leaves the review, if there is somewhere to go.
    fn is_at_rest(&self) -> bool {
        let desk = &self.desk;
        let at_home = desk.tab == desk.home() && !self.views.get(desk.tab).holds_back();
        let replaying = desk.waits_for_replay();
        desk.typing.is_none() && desk.busy.is_none() && !replaying && (desk.unknown.is_some() || at_home)
    }

    fn offer_common(&self, offers: &mut Offers) {
        let desk = &self.desk;
        let preview = desk.review.preview();
        if desk.tab != Tab::Submit {
            offers.hint(&[Command::Submit], "submit");
        }
        match desk.tab {
            Tab::Changes if !desk.review.order().is_empty() => offers.hint(&[Command::Changes], "conflicts"),
            Tab::Changes => {}
            _ if preview.changes.is_empty() => {}
            _ => offers.hint(&[Command::Changes], "all changes"),
        }
        if !preview.steps.is_empty() && desk.tab != Tab::Commits {
            offers.hint(&[Command::Commits], "commits");
        }
        if desk.can_save_early() {
            offers.hint(&[Command::SaveFinished], "write finished files");
        }
        if self.views.moved.has_news() || desk.review.earlier().next().is_some() {
            offers.hint(&[Command::Moved], "earlier choices");
        }
        offers.hint(&[Command::Quit], "quit");
        offers.add(&[Command::Submit, Command::Undo, Command::Redo, Command::Refresh, Command::Back]);
        offers.add(&export::FORMATS.map(|format| format.0));
    }

    fn step_history(&mut self, forward: bool, effects: &mut Effects) {
        let review = &mut self.desk.review;
        let Some(touched) = (if forward { review.redo() } else { review.undo() }) else {
            return effects.warn(if forward { "Nothing to redo" } else { "Nothing to undo" });
        };
        self.desk.chose();
        if let Some(position) = touched {
            self.desk.go_to(position);
        }
        effects.say(if forward { "Redone" } else { "Undone" });
    }
}

impl Screen for ReviewScreen {
    fn offer(&self, offers: &mut Offers) {
        let desk = &self.desk;
        if offers.can_go_back && self.is_at_rest() {
            offers.hint(&[Command::Back], "back");
        }
        if desk.typing.is_some() {
            Typing::offer(offers);
        } else if let Some(busy) = &desk.busy {
            busy.offer(offers);
        } else if desk.unknown.is_some() {
            offers.hint(&[Command::Refresh], "look it up");
            offers.hint(&[Command::Quit], "quit; tiebreak recover settles it later");
        } else {
            if desk.stale.is_some() {
                offers.hint(&[Command::Refresh], "refresh");
            }
            self.views.get(desk.tab).offer(desk, offers);
            if desk.tab != Tab::Moved && !self.views.conflicts.is_picking() {
                self.offer_common(offers);
            }
        }
    }

    fn type_in(&mut self, input: &Input, _effects: &mut Effects) -> bool {
        matches!(self.desk.busy, Some(Busy { stop: Stop::InEditor, .. }))
            || self.desk.typing.as_mut().is_some_and(|typing| typing.input(input))
    }

    fn act(&mut self, action: Action, effects: &mut Effects) {
        if action == Action::Run(Command::Back) && effects.can_go_back && self.is_at_rest() {
            return effects.close();
        }
        self.views.submit.confirmed = false;
        let desk = &mut self.desk;
        if desk.typing.is_some() {
            let action = self.views.conflicts.within_editor(desk, action);
            return desk.act_on_typing(action, effects);
        }
        (desk.follow, desk.preface) = (false, None);
        match action {
            Action::Run(Command::Back) if desk.busy.is_some() => desk.cancel(),
            Action::Run(Command::Refresh) if desk.unknown.is_some() => desk.look_up(effects),
            _ if desk.busy.is_some() || desk.unknown.is_some() => {}
            Action::Run(Command::Back) if desk.waits_for_replay() => desk.replaying = None,
            Action::Run(Command::Refresh) => desk.refresh(None, effects),
            Action::Run(Command::SaveFinished) => desk.save_early(effects),
            Action::Run(
                command @ (Command::ExportMarkdown | Command::ExportJson | Command::ExportDecisions),
            ) => export::ask(&desk.review, command, effects),
            Action::Run(Command::Undo) => self.step_history(false, effects),
            Action::Run(Command::Redo) => self.step_history(true, effects),
            Action::Run(Command::Submit) => desk.tab = Tab::Submit,
            Action::Run(Command::Commits) => desk.tab = Tab::Commits,
            Action::Run(Command::Moved) => desk.tab = Tab::Moved,
            Action::Run(Command::Changes) if desk.tab == Tab::Changes => desk.tab = Tab::Conflicts,
            Action::Run(Command::Changes) => {
                if desk.tab == Tab::Conflicts {
                    self.views.changes.select_conflicted(desk);
                }
                desk.tab = Tab::Changes;
            }
            Action::Click(spot) if spot.name == header::TABS => {
                if desk.tab != Tab::Moved && !self.views.conflicts.is_picking() {
                    desk.tab = desk.tabs().get(spot.index).copied().unwrap_or(desk.tab);
                }
            }
            _ => self.views.get_mut(desk.tab).act(desk, action, effects),
        }
    }

    fn prepare(&mut self, effects: &mut Effects) {
        self.desk.prepare(effects);
        self.views.get_mut(self.desk.tab).prepare(&mut self.desk, effects);
        self.desk.saver.keep_up(&self.desk.review, effects);
    }

    fn tick(&mut self, effects: &mut Effects) {
        self.desk.watch(effects);
    }

    fn draw(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let desk = &mut self.desk;
        header::draw(desk, canvas, &mut area);
        if desk.unknown.is_some() {
            return landing::draw_unknown(desk, canvas, area);
        }
        match desk.typing.as_mut().filter(|typing| !typing.is_in_conflict()) {
            Some(typing) => typing.draw(canvas, area),
            None => self.views.get_mut(desk.tab).draw(desk, canvas, area),
        }
    }

    fn is_writing(&self) -> bool {
        self.desk.busy.as_ref().is_some_and(|busy| !busy.can_stop())
    }

    fn leave(&mut self) -> Option<Exit> {
        self.desk.keep_typing();
        Some(self.desk.leave())
    }
}
