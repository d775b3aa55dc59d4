//! What a screen is to the event loop.
//!
//! To add one: implement [`Screen`], add its commands to the table in `commands`, and open it with
//! [`Effects::open`], or start with it through [`super::show`]. Hints, help, the palette, the mouse
//! and remapped keys then follow from what it offers.

use std::any::Any;

use ratatui::layout::Rect;

use super::Exit;
use super::canvas::Canvas;
use super::commands::Command;
use super::effects::Effects;
use super::input::Input;

/// Screens form a stack. Input goes to the top one, and replies to whichever asked.
pub trait Screen: Any + Send {
    /// The commands that work right now.
    fn offer(&self, offers: &mut Offers);

    /// Receives only commands that were offered.
    fn act(&mut self, action: Action, effects: &mut Effects);

    /// May change scroll positions, which depend on the room there is, and nothing else.
    fn draw(&mut self, canvas: &mut Canvas, area: Rect);

    /// Sees keys and pastes before the keymap does. Returns whether it used them as text.
    fn type_in(&mut self, _input: &Input, _effects: &mut Effects) -> bool {
        false
    }

    /// Called before each frame: the place to start loading whatever the present state lacks.
    fn prepare(&mut self, _effects: &mut Effects) {}

    /// Called about once a second. It does not cause a frame.
    fn tick(&mut self, _effects: &mut Effects) {}

    /// The screens that were opened over this one have all closed, overlays aside.
    fn uncovered(&mut self, _effects: &mut Effects) {}

    /// The screen below shows around it.
    fn is_overlay(&self) -> bool {
        false
    }

    /// A write is under way that must not stop half done. Quitting waits for it.
    fn is_writing(&self) -> bool {
        false
    }

    /// The screen is closing, or the program is ending: the last chance to save.
    fn leave(&mut self) -> Option<Exit> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Run(Command),
    /// The key of [`Command::Suggestion`] with this index.
    Nth(usize),
    Click(Spot),
    /// Rows down, or up if negative.
    Wheel(Spot, isize),
}

/// A place that a screen marked while drawing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spot {
    pub name: &'static str,
    pub index: usize,
    /// Grows by one for each cell to the right.
    pub offset: usize,
}

impl Spot {
    pub fn new(name: &'static str, index: usize) -> Self {
        Self { name, index, offset: 0 }
    }
}

#[derive(Default)]
pub struct Offers {
    pub commands: Vec<Command>,
    /// For the bottom line, most useful first, since those that do not fit are left out.
    pub hints: Vec<(Vec<Command>, String)>,
    /// Letters are text just now, so the commands that work everywhere are left out.
    pub typing: bool,
    /// Set for the screen to read: there is another below it to go back to.
    pub can_go_back: bool,
}

impl Offers {
    pub fn add(&mut self, commands: &[Command]) {
        self.commands.extend(commands);
    }

    pub fn hint(&mut self, commands: &[Command], label: impl Into<String>) {
        self.add(commands);
        if self.hints.iter().all(|(hinted, _)| hinted != commands) {
            self.hints.push((commands.into(), label.into()));
        }
    }

    pub fn scrolling(&mut self) {
        use Command::*;
        self.add(&[Down, Up, PageDown, PageUp, Top, Bottom]);
    }
}

impl Action {
    /// How far this moves through a list of which `height` rows show.
    pub fn rows(self, height: usize) -> Option<isize> {
        let half_page = (height / 2).max(1).cast_signed();
        Some(match self {
            Self::Run(Command::Down) => 1,
            Self::Run(Command::Up) => -1,
            Self::Run(Command::PageDown) => half_page,
            Self::Run(Command::PageUp) => -half_page,
            Self::Run(Command::Bottom) => isize::MAX,
            Self::Run(Command::Top) => isize::MIN,
            Self::Wheel(_, rows) => rows,
            _ => return None,
        })
    }
}
