//! The stack of screens, and what is common to all of them: keys, hints, help and the palette.

use std::sync::Arc;

use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use super::canvas::Canvas;
use super::commands::Command;
use super::effects::{Effect, Effects, Reply, Ticket, Tone};
use super::input::Input;
use super::keymap::{Key, Keymap};
use super::overlays::{Help, Notice, Palette};
use super::screen::{Action, Offers, Screen, Spot};
use super::{Exit, Extra};

const SMALLEST: (u16, u16) = (50, 14);

pub type ScreenId = u64;

/// What only the loop can do.
pub enum Request {
    Run(ScreenId, Arc<Ticket>, super::effects::Work),
    Extra(Extra),
    DiscardInput,
    Redraw,
    Suspend,
}

pub struct App {
    stack: Vec<(ScreenId, Box<dyn Screen>)>,
    opened: ScreenId,
    pub keymap: Arc<Keymap>,
    extra: Option<Extra>,
    pub message: Option<(Tone, String)>,
    /// What the last frame made clickable, topmost last.
    pub targets: Vec<(Rect, Action)>,
    pub wrap: bool,
    pub requests: Vec<Request>,
    /// The user, or a signal, has asked to end.
    pub quitting: bool,
    too_small: bool,
    exit: Option<Exit>,
}

/// Not a closure in `handle`, which would then instantiate itself without end.
fn uncover(screen: &mut dyn Screen, effects: &mut Effects) {
    screen.uncovered(effects);
}

impl App {
    pub fn new(first: Box<dyn Screen>, keymap: Keymap, extra: Option<Extra>, wrap: bool) -> Self {
        Self {
            stack: vec![(0, first)],
            opened: 0,
            keymap: Arc::new(keymap),
            extra,
            message: None,
            targets: Vec::new(),
            wrap,
            requests: Vec::new(),
            quitting: false,
            too_small: false,
            exit: None,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.stack.is_empty() || self.quitting && !self.stack.iter().any(|(_, screen)| screen.is_writing())
    }

    /// Lets every screen save. The last to have an outcome decides how the program ends.
    pub fn finish(mut self) -> Exit {
        while let Some((id, _)) = self.stack.last() {
            self.close(*id);
        }
        self.exit.unwrap_or(Exit::Quit { saved: false })
    }

    fn close(&mut self, id: ScreenId) {
        if let Some(index) = self.index(id) {
            self.exit = self.stack.remove(index).1.leave().or(self.exit.take());
        }
    }

    fn index(&self, id: ScreenId) -> Option<usize> {
        self.stack.iter().position(|(other, _)| *other == id)
    }

    /// Runs a handler of one screen, and carries out its effects. Returns whether anything changed.
    fn handle(&mut self, id: ScreenId, handler: impl FnOnce(&mut dyn Screen, &mut Effects)) -> bool {
        let Some(index) = self.index(id) else { return false };
        let below = index.checked_sub(1).map(|below| self.stack[below].0);
        let mut effects = Effects { can_go_back: below.is_some(), ..Effects::default() };
        let in_front = self.in_front();
        handler(self.stack[index].1.as_mut(), &mut effects);
        for effect in effects.list {
            match effect {
                Effect::Run(ticket, work) => self.requests.push(Request::Run(id, ticket, work)),
                Effect::Open(screen) => self.open(screen),
                Effect::Close => self.close(id),
                Effect::Fail(error) => {
                    self.close(id);
                    match below {
                        Some(_) => self.open(Box::new(Notice::error(&error))),
                        None => self.exit = Some(Exit::Failed(error)),
                    }
                }
                Effect::TellBelow(reply) => _ = below.map(|below| self.reply(below, reply)),
                Effect::Command(command) => self.act(Action::Run(command)),
                Effect::Say(tone, text) => self.message = Some((tone, text)),
                Effect::DiscardInput => {
                    self.message = None;
                    self.requests.push(Request::DiscardInput);
                }
            }
        }
        // Ids grow, so a lower one in front is an earlier screen.
        if let Some(id) = self.in_front().filter(|id| Some(*id) < in_front) {
            self.handle(id, uncover);
        }
        !effects.unchanged
    }

    fn in_front(&self) -> Option<ScreenId> {
        self.stack.iter().rfind(|(_, screen)| !screen.is_overlay()).map(|(id, _)| *id)
    }

    fn handle_top(&mut self, handler: impl FnOnce(&mut dyn Screen, &mut Effects)) {
        if let Some((id, _)) = self.stack.last() {
            self.handle(*id, handler);
        }
    }

    pub fn handle_all(&mut self, handler: fn(&mut dyn Screen, &mut Effects)) {
        for id in self.stack.iter().map(|(id, _)| *id).collect::<Vec<_>>() {
            self.handle(id, handler);
        }
    }

    pub fn reply(&mut self, id: ScreenId, reply: Reply) -> bool {
        self.handle(id, |screen, effects| reply(screen, effects))
    }

    fn open(&mut self, screen: Box<dyn Screen>) {
        self.opened += 1;
        self.stack.push((self.opened, screen));
    }

    fn offers(&self) -> Offers {
        let mut offers = Offers { can_go_back: self.stack.len() > 1, ..Offers::default() };
        let Some((_, screen)) = self.stack.last() else { return offers };
        screen.offer(&mut offers);
        if offers.typing {
            return offers;
        }
        if !screen.is_overlay() {
            offers.add(&[Command::Help, Command::Palette]);
            offers.commands.extend(self.extra.is_some().then_some(Command::Extra));
        }
        offers.add(&[Command::Redraw, Command::Suspend, Command::Quit]);
        offers
    }

    pub fn input(&mut self, input: &Input) {
        self.message = None;
        if self.too_small {
            // Nothing is decided unseen.
            self.quitting |=
                matches!(input, Input::Key(key) if self.keymap.keys(Command::Quit).contains(key));
            return;
        }
        let mut typed = false;
        self.handle_top(|screen, effects| typed = screen.type_in(input, effects));
        match *input {
            _ if typed => {}
            Input::Key(key) => self.key(key),
            Input::Click(at) => self.target(at).into_iter().for_each(|action| self.act(action)),
            Input::Wheel(at, rows) => match self.target(at) {
                Some(Action::Click(spot)) => self.act(Action::Wheel(spot, rows)),
                _ => self.act(Action::Wheel(Spot::default(), rows)),
            },
            _ => {}
        }
    }

    fn target(&self, at: Position) -> Option<Action> {
        let (area, action) = self.targets.iter().rfind(|(area, _)| area.contains(at))?;
        Some(match *action {
            Action::Click(spot) => {
                Action::Click(Spot { offset: spot.offset + usize::from(at.x - area.x), ..spot })
            }
            other => other,
        })
    }

    fn key(&mut self, key: Key) {
        let offers = self.offers();
        let bound = |command: &Command| {
            Some((*command, self.keymap.keys(*command).iter().position(|it| *it == key)?))
        };
        match offers.commands.iter().find_map(bound) {
            Some((Command::Suggestion, index)) => self.act(Action::Nth(index)),
            Some((command, _)) => self.act(Action::Run(command)),
            None if offers.typing && key.ctrl && bound(&Command::Quit).is_some() => self.quitting = true,
            None if key.character().is_some() => {
                self.message = Some((Tone::Warning, format!("{} does nothing here", key.label())));
            }
            None => {}
        }
    }

    fn act(&mut self, action: Action) {
        let offers = self.offers();
        let on_overlay = self.stack.last().is_some_and(|(_, screen)| screen.is_overlay());
        match action {
            Action::Run(command) if !offers.commands.contains(&command) => {}
            Action::Run(Command::Help | Command::Quit) if on_overlay => self.act(Action::Run(Command::Back)),
            Action::Run(Command::Help) => self.open(Box::new(Help::new(&offers))),
            Action::Run(Command::Palette) => self.open(Box::new(Palette::new(&offers))),
            Action::Run(Command::Wrap) => self.wrap = !self.wrap,
            Action::Run(Command::Extra) => self.requests.extend(self.extra.clone().map(Request::Extra)),
            Action::Run(Command::Redraw) => self.requests.push(Request::Redraw),
            Action::Run(Command::Suspend) => self.requests.push(Request::Suspend),
            Action::Run(Command::Quit) => {
                self.quitting = true;
                self.message = Some((Tone::Warning, "Quitting as soon as the write is finished".into()));
            }
            _ => self.handle_top(|screen, effects| screen.act(action, effects)),
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas) {
        let area = canvas.buffer.area;
        self.too_small = area.width < SMALLEST.0 || area.height < SMALLEST.1;
        if self.too_small {
            let text = format!(
                "This window is too small. Make it at least {}x{}, or press {} to quit.",
                SMALLEST.0,
                SMALLEST.1,
                self.keymap.label(Command::Quit)
            );
            return canvas.prose(area, &text, canvas.theme.warning);
        }
        let body = Rect { height: area.height - 1, ..area };
        let first = self.stack.iter().rposition(|(_, screen)| !screen.is_overlay()).unwrap_or_default();
        for (_, screen) in &mut self.stack[first..] {
            canvas.targets.clear();
            canvas.caret = None;
            screen.draw(canvas, body);
        }
        self.draw_hints(canvas, Rect { y: body.bottom(), height: 1, ..area });
    }

    fn draw_hints(&self, canvas: &mut Canvas, mut area: Rect) {
        let Offers { commands, mut hints, .. } = self.offers();
        let theme = canvas.theme;
        let hint = |commands: &[Command], label: &str| {
            let keys: Vec<_> = commands.iter().map(|command| self.keymap.label(*command)).collect();
            let keys = Span::styled(format!(" {}", keys.join("/")), theme.key);
            Line::from(vec![keys, Span::styled(format!(" {label} "), theme.dim)])
        };
        if commands.contains(&Command::Help) {
            let help = canvas.put_right(&mut area, hint(&[Command::Help], "help"));
            canvas.target(help, Action::Run(Command::Help));
        }
        if let Some((tone, text)) = &self.message {
            let style = if *tone == Tone::Good { theme.good } else { theme.warning };
            canvas.put(&mut area, Line::styled(format!(" {text}  "), style));
        }
        if let Some(extra) = self.extra.as_ref().filter(|_| commands.contains(&Command::Extra)) {
            hints.insert(hints.len().min(3), (vec![Command::Extra], extra.label.clone()));
        }
        let gap = if area.width > 110 { "  " } else { "" };
        for (commands, label) in hints {
            let line = hint(&commands, &format!("{label}{gap}"));
            if line.width() <= area.width.into() {
                let place = canvas.put(&mut area, line);
                canvas.target(place, Action::Run(commands[0]));
            }
        }
    }
}
