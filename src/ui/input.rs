//! Reads the terminal on a thread of its own, and keeps the terminal's answers apart from keys.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc as blocking};
use std::time::{Duration, Instant};

use crossterm::event::{self, Event, KeyCode, MouseButton, MouseEventKind};
use ratatui::layout::Position;
use rustix::process::{Signal, getpid, kill_process};
use tokio::sync::mpsc;

use super::keymap::Key;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Key(Key),
    Paste(String),
    Click(Position),
    /// Rows down, or up if negative.
    Wheel(Position, isize),
    Resize,
    Background {
        light: bool,
    },
}

/// Input, and when it was read.
pub type Stamped = (Instant, Input);

/// Reads until it is dropped. Crossterm never returns from reading a terminal that has hung up,
/// which is why this is a thread that can be left behind, and not a branch of the event loop.
/// Its `EventStream` will not do: the thread behind that cannot be waited for, and can still take a
/// line that is meant for an editor or a password prompt.
pub struct Reader {
    stop: Arc<AtomicBool>,
    stopped: blocking::Receiver<()>,
}

impl Reader {
    /// Only a thread that is stuck on a lost terminal takes this long to stop.
    const PATIENCE: Duration = Duration::from_secs(1);

    pub fn start(inputs: mpsc::UnboundedSender<Stamped>) -> Self {
        let (running, stopped) = blocking::channel();
        let this = Self { stop: Arc::default(), stopped };
        let stop = this.stop.clone();
        std::thread::spawn(move || {
            // An error means that the terminal is lost, which the event loop sees for itself.
            let _ = read_until(&stop, &inputs);
            drop(running);
        });
        this
    }
}

impl Drop for Reader {
    /// Waits for the thread, so that it takes no key meant for whoever has the terminal next.
    fn drop(&mut self) {
        self.stop.store(true, Ordering::SeqCst);
        // Apart from a key, only a resize ends a read.
        let _ = kill_process(getpid(), Signal::WINCH);
        let _ = self.stopped.recv_timeout(Self::PATIENCE);
    }
}

fn read_until(stop: &AtomicBool, inputs: &mpsc::UnboundedSender<Stamped>) -> io::Result<()> {
    // Crossterm listens for resizes from its first call on, so that comes before the first look at `stop`.
    event::poll(Duration::ZERO)?;
    let mut answer = Answer::default();
    let mut stopped = stop.load(Ordering::SeqCst);
    while !stopped {
        let passed = if answer.is_in_doubt() && !event::poll(Answer::PAUSE)? {
            answer.release()
        } else {
            let event = event::read()?;
            // A resize comes after the keys that crossterm holds, so none is left for the next reader.
            stopped = matches!(event, Event::Resize(..)) && stop.load(Ordering::SeqCst);
            translate(event).map(|input| answer.sift((Instant::now(), input))).unwrap_or_default()
        };
        passed.into_iter().for_each(|input| _ = inputs.send(input));
    }
    Ok(())
}

fn translate(event: Event) -> Option<Input> {
    const WHEEL_ROWS: isize = 3;
    match event {
        Event::Key(key) => Some(Input::Key(key.into())),
        Event::Paste(text) => Some(Input::Paste(text)),
        Event::Resize(..) => Some(Input::Resize),
        Event::Mouse(mouse) => {
            let at = Position::new(mouse.column, mouse.row);
            match mouse.kind {
                MouseEventKind::Down(MouseButton::Left) => Some(Input::Click(at)),
                MouseEventKind::ScrollDown => Some(Input::Wheel(at, WHEEL_ROWS)),
                MouseEventKind::ScrollUp => Some(Input::Wheel(at, -WHEEL_ROWS)),
                _ => None,
            }
        }
        Event::FocusGained | Event::FocusLost => None,
    }
}

/// The terminal reports its background as `ESC ] 11;rgb:RRRR/GGGG/BBBB ESC \`, which crossterm takes
/// for keys. Picking it out here means that nothing waits for it, and that it may come at any time.
#[derive(Default)]
struct Answer {
    /// The keys that `text` came as. They are the user's after all, unless it grows to [`Self::START`].
    held: Vec<Stamped>,
    text: String,
    after_escape: bool,
}

impl Answer {
    const START: &str = "]11;rgb";
    /// The terminal sends the rest sooner than this.
    const PAUSE: Duration = Duration::from_millis(50);

    fn has_begun(&self) -> bool {
        self.text.starts_with(Self::START)
    }

    /// What is held began with an escape of its own, as when the user presses Esc and later `]`.
    fn is_in_doubt(&self) -> bool {
        matches!(self.held.first(), Some((_, Input::Key(key))) if !key.alt)
    }

    fn release(&mut self) -> Vec<Stamped> {
        self.text.clear();
        std::mem::take(&mut self.held)
    }

    fn sift(&mut self, (read, input): Stamped) -> Vec<Stamped> {
        let Input::Key(key) = input else { return vec![(read, input)] };
        // An escape that arrives apart from the next byte is a key of its own, and not that byte's Alt.
        let escaped = std::mem::replace(&mut self.after_escape, key.code == KeyCode::Esc) || key.alt;
        let begun = self.has_begun();
        match key.code {
            KeyCode::Char(end) if begun && (end == '\\' || end == 'g' && key.ctrl) => {
                let light = is_light(&std::mem::take(&mut self.text));
                return Vec::from_iter(light.map(|light| (read, Input::Background { light })));
            }
            KeyCode::Esc if begun => {}
            KeyCode::Char(next) if begun && (next.is_ascii_hexdigit() || ":/".contains(next)) => {
                self.text.push(next)
            }
            KeyCode::Char(next)
                if (escaped || !self.text.is_empty())
                    && Self::START.starts_with(&format!("{}{next}", self.text)) =>
            {
                self.text.push(next);
                self.held.push((read, input));
                if self.has_begun() {
                    self.held.clear();
                }
            }
            _ => return [self.release(), vec![(read, input)]].concat(),
        }
        Vec::new()
    }
}

fn is_light(answer: &str) -> Option<bool> {
    let mut luma = 0.0;
    for (channel, weight) in answer.split_once(':')?.1.split('/').zip([0.299, 0.587, 0.114]) {
        let full = 16f64.powi(i32::try_from(channel.len()).ok()?) - 1.0;
        luma += weight * f64::from(u16::from_str_radix(channel, 16).ok()?) / full;
    }
    Some(luma > 0.5)
}
