//! What a handler asks the loop to do, and the tickets by which slow work answers.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::Notify;

use super::commands::Command;
use super::screen::Screen;
use crate::backend::{self, Observer};

const NOTES_KEPT: usize = 200;

/// Runs on the loop, with the screen that it is for.
pub type Reply = Box<dyn FnOnce(&mut dyn Any, &mut Effects) + Send>;

pub type Work = Box<dyn FnOnce(Observer) -> BoxFuture<'static, Reply> + Send>;

pub enum Effect {
    Run(Arc<Ticket>, Work),
    Open(Box<dyn Screen>),
    Close,
    Fail(backend::Error),
    TellBelow(Reply),
    Command(Command),
    Say(Tone, String),
    DiscardInput,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Good,
    Warning,
}

#[derive(Default)]
pub struct Effects {
    pub(super) list: Vec<Effect>,
    /// Set by a reply that changed nothing on screen, to save the frame.
    pub unchanged: bool,
    /// Set for the screen to read: there is another below it to go back to.
    pub can_go_back: bool,
}

pub fn reply<S: Screen>(then: impl FnOnce(&mut S, &mut Effects) + Send + 'static) -> Reply {
    Box::new(|screen, effects| {
        if let Some(screen) = screen.downcast_mut() {
            then(screen, effects);
        }
    })
}

impl Effects {
    /// Runs `work` off the loop, and then `then` on the loop, unless the job was dropped meanwhile.
    pub fn run<S: Screen, F: Future<Output: Send> + Send + 'static>(
        &mut self,
        work: impl FnOnce(Observer) -> F + Send + 'static,
        then: impl FnOnce(&mut S, F::Output, &mut Effects) + Send + 'static,
    ) -> Job {
        let ticket = Arc::<Ticket>::default();
        let answer = |output| reply(move |screen, effects| then(screen, output, effects));
        self.list.push(Effect::Run(ticket.clone(), Box::new(|observer| work(observer).map(answer).boxed())));
        Job(ticket)
    }

    /// As [`Self::run`], for work that blocks or computes.
    pub fn compute<S: Screen, T: Send + 'static>(
        &mut self,
        work: impl FnOnce(Observer) -> T + Send + 'static,
        then: impl FnOnce(&mut S, T, &mut Effects) + Send + 'static,
    ) -> Job {
        let work = |observer| backend::blocking(|| Ok(work(observer)));
        self.run(work, |screen, output, effects| {
            // The only error is that the program is ending.
            if let Ok(output) = output {
                then(screen, output, effects);
            }
        })
    }

    pub fn open(&mut self, screen: impl Screen) {
        self.list.push(Effect::Open(Box::new(screen)));
    }

    /// Closes the screen that asks. Closing the last one ends the program.
    pub fn close(&mut self) {
        self.list.push(Effect::Close);
    }

    /// Closes the screen that asks, and shows the error on the one below or else ends with it.
    pub fn fail(&mut self, error: backend::Error) {
        self.list.push(Effect::Fail(error));
    }

    /// Hands an answer to the screen under the one that asks.
    pub fn tell_below(&mut self, reply: Reply) {
        self.list.push(Effect::TellBelow(reply));
    }

    /// As if its key had been pressed.
    pub fn command(&mut self, command: Command) {
        self.list.push(Effect::Command(command));
    }

    /// A few words on the bottom line, until the next key.
    pub fn say(&mut self, text: impl Into<String>) {
        self.list.push(Effect::Say(Tone::Good, text.into()));
    }

    pub fn warn(&mut self, text: impl Into<String>) {
        self.list.push(Effect::Say(Tone::Warning, text.into()));
    }

    /// Ignores everything typed before the next frame is on screen, since it was meant for this one.
    pub fn discard_input(&mut self) {
        self.list.push(Effect::DiscardInput);
    }
}

#[derive(Default)]
pub struct Ticket {
    void: AtomicBool,
    pub(super) voided: Notify,
    notes: Mutex<VecDeque<String>>,
}

impl Ticket {
    pub fn is_void(&self) -> bool {
        self.void.load(Ordering::SeqCst)
    }

    fn notes(&self) -> MutexGuard<'_, VecDeque<String>> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note(&self, text: String) {
        let mut notes = self.notes();
        if notes.len() == NOTES_KEPT {
            notes.pop_front();
        }
        notes.push_back(text);
    }
}

/// Slow work under way. Dropping it cancels the work and voids its ticket, so no late reply arrives.
#[must_use]
pub struct Job(Arc<Ticket>);

impl Job {
    /// What the work last said about itself, such as a retry.
    pub fn note(&self) -> Option<String> {
        self.0.notes().back().cloned()
    }

    pub fn recent_notes(&self) -> Vec<String> {
        self.0.notes().iter().cloned().collect()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.0.void.store(true, Ordering::SeqCst);
        self.0.voided.notify_one();
    }
}
