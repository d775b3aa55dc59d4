//! The one task that owns the state. It waits for input, replies, signals and timers, and draws
//! only after a change.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, mpsc as blocking};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use rustix::process::{Signal, kill_current_process_group};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{sleep_until, timeout_at};

use super::app::{App, Request, ScreenId};
use super::canvas::{Canvas, SPINNER_STEP};
use super::effects::{Reply, Ticket, Tone};
use super::input::{Input, Reader, Stamped};
use super::keymap::Keymap;
use super::screen::Screen;
use super::settings::ThemeChoice;
use super::terminal::Terminal;
use super::text::syntax::{self, Colours};
use super::theme::{Theme, colour_is_off};
use super::{Error, Exit, Extra, Settings};
use crate::backend::Observe;
use crate::backend::spawning::while_no_child_starts;

const TICK: Duration = Duration::from_secs(1);
/// The first frame waits this long for something to show, so that a quick start flashes no spinner.
const FIRST_FRAME: Duration = Duration::from_millis(15);
/// How long after asking for the background its answer is waited for, where that matters.
const ANSWER_TIME: Duration = Duration::from_millis(200);

enum Message {
    Reply(ScreenId, Arc<Ticket>, Reply),
    Say(Tone, String),
    Coloured(syntax::Coloured),
    /// A child needs the terminal. Dropping the sender tells it to go ahead.
    Lend(blocking::Sender<()>),
    Returned,
    /// A job has panicked, so whoever waits for it would wait for ever.
    Panicked,
}

struct Onlooker {
    ticket: Arc<Ticket>,
    messages: UnboundedSender<Message>,
}

impl Observe for Onlooker {
    /// The spinner's next frame shows it.
    fn note(&self, text: String) {
        self.ticket.note(text);
    }

    fn borrow_terminal(&self) -> Box<dyn Send> {
        struct Loan(UnboundedSender<Message>);
        impl Drop for Loan {
            fn drop(&mut self) {
                let _ = self.0.send(Message::Returned);
            }
        }
        let (ready, wait) = blocking::channel();
        let _ = self.messages.send(Message::Lend(ready));
        let _ = wait.recv();
        Box::new(Loan(self.messages.clone()))
    }

    fn cancelled(&self) -> bool {
        self.ticket.is_void()
    }
}

struct Loop {
    app: App,
    settings: Settings,
    theme: Theme,
    colours: Colours,
    colouring: bool,
    /// Absent while a child has the terminal, or once it is lost. The reader stops first.
    terminal: Option<(Reader, Terminal)>,
    loans: usize,
    inputs: UnboundedSender<Stamped>,
    messages: UnboundedSender<Message>,
    started: Instant,
    awaits_background: bool,
    /// Input that was read before this is ignored. `None` until the frame that it must follow is shown.
    input_since: Option<Instant>,
    changed: bool,
    next_frame: Option<Instant>,
}

/// Runs `first`, and whatever it opens, until it closes or the user quits.
pub async fn show(first: impl Screen, settings: Settings, extra: Option<Extra>) -> Result<Exit, Error> {
    let (inputs, mut input_queue) = unbounded_channel();
    let (messages, message_queue) = unbounded_channel();
    let mut app = App::new(Box::new(first), Keymap::new(&settings)?, extra, settings.wrap);
    app.handle_all(|screen, effects| screen.prepare(effects));
    let started = Instant::now();
    let mut this = Loop {
        app,
        theme: Theme::load(settings.theme == ThemeChoice::Light)?,
        settings,
        colours: Colours::default(),
        colouring: false,
        terminal: None,
        loans: 0,
        inputs,
        messages,
        started,
        awaits_background: false,
        input_since: Some(started),
        changed: true,
        next_frame: None,
    };
    // The first screen's work starts now, and runs while the terminal is set up.
    this.serve_requests()?;
    let ended = this.run(&mut input_queue, message_queue).await;
    this.await_background(&mut input_queue).await;
    this.terminal = None;
    let exit = this.app.finish();
    ended.map(|()| exit)
}

impl Loop {
    async fn run(
        &mut self,
        inputs: &mut UnboundedReceiver<Stamped>,
        mut messages: UnboundedReceiver<Message>,
    ) -> Result<(), Error> {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut hang_up = signal(SignalKind::hangup())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut resumed = signal(SignalKind::from_raw(Signal::CONT.as_raw()))?;
        self.attach(Terminal::take(self.settings.mouse)?);
        self.ask_background()?;
        (self.changed, self.next_frame) = (false, Some(self.started + FIRST_FRAME));
        let mut next_tick = Instant::now() + TICK;
        while !self.app.is_finished() {
            if self.terminal.take_if(|(_, terminal)| terminal.is_lost()).is_some() {
                self.app.quitting = true;
                self.serve_requests()?;
                continue;
            }
            // Keys that are already waiting go first, so a held key builds no backlog of frames.
            if self.changed && inputs.is_empty() {
                self.draw();
                self.serve_requests()?;
                continue;
            }
            tokio::select! {
                biased;
                _ = terminate.recv() => self.app.quitting = true,
                _ = hang_up.recv() => self.app.quitting = true,
                // While a child has the terminal, Ctrl-C is meant for the child.
                _ = interrupt.recv() => self.app.quitting |= self.loans == 0,
                _ = resumed.recv() => self.app.requests.push(Request::Redraw),
                Some(input) = inputs.recv() => self.input(input)?,
                Some(message) = messages.recv() => {
                    if matches!(message, Message::Lend(_)) {
                        self.await_background(inputs).await;
                    }
                    self.message(message)?;
                }
                () = sleep_until(self.next_frame.unwrap_or(next_tick).into()), if self.next_frame.is_some() => {
                    self.changed = true;
                }
                () = sleep_until(next_tick.into()) => {
                    next_tick = Instant::now() + TICK;
                    if self.terminal.is_some() {
                        self.app.handle_all(|screen, effects| screen.tick(effects));
                    }
                }
            }
            self.serve_requests()?;
        }
        Ok(())
    }

    fn attach(&mut self, terminal: Terminal) {
        self.terminal = Some((Reader::start(self.inputs.clone()), terminal));
        self.changed = true;
    }

    /// What was typed up to now was meant for the shell or a child, and must not decide anything here.
    /// If the terminal has gone meanwhile, that is a quit, which waits for a write under way.
    fn retake_terminal(&mut self) {
        self.input_since = None;
        match Terminal::take(self.settings.mouse) {
            Ok(terminal) if terminal.discard_unread().is_ok() => self.attach(terminal),
            _ => self.app.quitting = true,
        }
    }

    fn ask_background(&mut self) -> std::io::Result<()> {
        // The Linux console prints the question instead of answering it.
        let can_answer = std::env::var("TERM").is_ok_and(|name| !matches!(&*name, "linux" | "dumb"));
        self.awaits_background = self.settings.theme == ThemeChoice::Auto && can_answer && !colour_is_off();
        match &mut self.terminal {
            Some((_, terminal)) if self.awaits_background => terminal.ask_background(),
            _ => Ok(()),
        }
    }

    /// Before the terminal goes to the shell or a child, which would take the answer for typing.
    async fn await_background(&mut self, inputs: &mut UnboundedReceiver<Stamped>) {
        while self.awaits_background {
            match timeout_at((self.started + ANSWER_TIME).into(), inputs.recv()).await {
                Ok(Some(answer @ (_, Input::Background { .. }))) => _ = self.input(answer),
                Ok(Some(_)) => {}
                _ => self.awaits_background = false,
            }
        }
    }

    fn input(&mut self, (read, input): Stamped) -> Result<(), Error> {
        self.changed = true;
        match input {
            Input::Resize => self.app.requests.push(Request::Redraw),
            Input::Background { light } => {
                self.awaits_background = false;
                if self.settings.theme == ThemeChoice::Auto {
                    self.theme = Theme::load(light)?;
                }
            }
            _ if self.input_since.is_some_and(|since| read >= since) && !self.app.quitting => {
                self.app.input(&input);
                self.app.handle_all(|screen, effects| screen.prepare(effects));
            }
            _ => {}
        }
        Ok(())
    }

    fn message(&mut self, message: Message) -> Result<(), Error> {
        match message {
            Message::Panicked => return Err(Error::Panicked),
            Message::Reply(screen, ticket, reply) => {
                self.changed |= !ticket.is_void() && self.app.reply(screen, reply);
                self.app.handle_all(|screen, effects| screen.prepare(effects));
                return Ok(());
            }
            Message::Say(tone, text) => self.app.message = Some((tone, text)),
            Message::Coloured(lines) => {
                self.colouring = false;
                self.colours.learn(lines);
            }
            Message::Lend(ready) => {
                self.loans += 1;
                self.terminal = None;
                drop(ready);
            }
            Message::Returned => {
                self.loans -= 1;
                if self.loans == 0 {
                    self.retake_terminal();
                }
            }
        }
        self.changed = true;
        Ok(())
    }

    fn serve_requests(&mut self) -> Result<(), Error> {
        for request in std::mem::take(&mut self.app.requests) {
            let messages = self.messages.clone();
            match request {
                // The frame goes first, since the thread that a job wakes often takes this one's core.
                Request::Run(..) if self.changed && self.terminal.is_some() => {
                    self.app.requests.push(request)
                }
                Request::Run(screen, ticket, work) => {
                    let observer = Arc::new(Onlooker { ticket: ticket.clone(), messages: messages.clone() });
                    tokio::spawn(async move {
                        tokio::select! {
                            biased;
                            () = ticket.voided.notified() => {}
                            reply = AssertUnwindSafe(async { work(observer).await }).catch_unwind() => {
                                let answer = |reply| Message::Reply(screen, ticket.clone(), reply);
                                let _ = messages.send(reply.map_or(Message::Panicked, answer));
                            }
                        }
                    });
                }
                Request::Extra(extra) => {
                    tokio::spawn(async move {
                        let _ = messages.send(match (extra.action)().await {
                            Ok(text) => Message::Say(Tone::Good, text),
                            Err(text) => Message::Say(Tone::Warning, text),
                        });
                    });
                }
                Request::DiscardInput => (self.input_since, self.changed) = (None, true),
                Request::Redraw => {
                    self.terminal.iter_mut().for_each(|(_, terminal)| terminal.forget());
                    self.changed = true;
                }
                Request::Suspend => {
                    self.terminal = None;
                    // The whole group, as the terminal would: the shell may be waiting on `git mergetool`.
                    while_no_child_starts(|| kill_current_process_group(Signal::TSTP))
                        .map_err(std::io::Error::from)?;
                    self.retake_terminal();
                }
            }
        }
        Ok(())
    }

    fn draw(&mut self) {
        (self.changed, self.next_frame) = (false, None);
        let Some((_, terminal)) = &mut self.terminal else { return };
        let keymap = self.app.keymap.clone();
        let shown = terminal.blank_frame().and_then(|buffer| {
            let mut canvas = Canvas {
                buffer,
                theme: &self.theme,
                keymap: &keymap,
                colours: (!colour_is_off()).then_some(&mut self.colours),
                tab_width: self.settings.tab_width.clamp(1, 16).into(),
                wrap: self.app.wrap,
                elapsed: self.started.elapsed(),
                targets: Vec::new(),
                caret: None,
                animated: false,
            };
            self.app.draw(&mut canvas);
            self.app.targets = canvas.targets;
            self.next_frame = canvas.animated.then(|| Instant::now() + SPINNER_STEP);
            self.input_since.get_or_insert_with(Instant::now);
            terminal.show(canvas.buffer, canvas.caret)
        });
        if shown.is_err() {
            (self.terminal, self.app.quitting) = (None, true);
        }
        self.start_colouring();
    }

    /// One batch at a time. The frame after it asks again for whatever is still missing.
    fn start_colouring(&mut self) {
        let wanted = std::mem::take(&mut self.colours.wanted);
        if !wanted.is_empty() && !std::mem::replace(&mut self.colouring, true) {
            let messages = self.messages.clone();
            // A plain thread, since the runtime would make an exit wait for a blocking task.
            std::thread::spawn(move || {
                let _ = messages.send(Message::Coloured(wanted.iter().flat_map(syntax::colour).collect()));
            });
        }
    }
}
