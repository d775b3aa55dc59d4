//! Takes the terminal over, and gives it back whatever happens.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::cursor::{Hide, MoveTo, Show};
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::style::Print;
use crossterm::terminal::{
    self, BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate, EnterAlternateScreen,
    LeaveAlternateScreen,
};
use crossterm::{execute, queue};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::{Buffer, CellWidth};
use ratatui::layout::{Position, Rect};
use rustix::termios::{QueueSelector, tcflush, tcgetwinsize};

/// Clicks and the wheel only. Crossterm's own command also reports every movement of the pointer.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";
const ASK_BACKGROUND: &str = "\x1b]11;?\x1b\\";
/// Holds a whole frame, so that it reaches the terminal in one write.
const FRAME_BYTES: usize = 1 << 17;

static TAKEN: AtomicBool = AtomicBool::new(false);

/// The screen is ours for as long as this lives. It draws on `/dev/tty`, which leaves standard
/// output to the command's answer.
pub struct Terminal {
    out: BufWriter<File>,
    shown: Buffer,
}

fn open_tty() -> io::Result<File> {
    File::options().write(true).open("/dev/tty")
}

/// Errors are ignored: they mean that there is no terminal left to restore.
fn restore() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        if let Ok(mut tty) = open_tty() {
            let _ = execute!(tty, Print(MOUSE_OFF), DisableBracketedPaste, LeaveAlternateScreen, Show);
        }
        let _ = terminal::disable_raw_mode();
    }
}

impl Terminal {
    pub fn take(mouse: bool) -> io::Result<Self> {
        static PANIC_HOOK: Once = Once::new();
        PANIC_HOOK.call_once(|| {
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                restore();
                report(panic);
            }));
        });
        let out = BufWriter::with_capacity(FRAME_BYTES, open_tty()?);
        terminal::enable_raw_mode()?;
        TAKEN.store(true, Ordering::SeqCst);
        let mut this = Self { out, shown: Buffer::default() };
        queue!(
            this.out,
            EnterAlternateScreen,
            EnableBracketedPaste,
            Print(if mouse { MOUSE_ON } else { "" })
        )?;
        Ok(this)
    }

    /// Drops what was typed and that nobody has read.
    pub fn discard_unread(&self) -> io::Result<()> {
        Ok(tcflush(self.out.get_ref(), QueueSelector::IFlush)?)
    }

    /// The answer comes back among the keys, where `input` picks it out.
    pub fn ask_background(&mut self) -> io::Result<()> {
        execute!(self.out, Print(ASK_BACKGROUND))
    }

    /// The terminal has hung up, or a panic on another thread has restored it.
    pub fn is_lost(&self) -> bool {
        !TAKEN.load(Ordering::SeqCst) || !self.out.get_ref().is_terminal()
    }

    pub fn blank_frame(&self) -> io::Result<Buffer> {
        let size = tcgetwinsize(self.out.get_ref())?;
        Ok(Buffer::empty(Rect::new(0, 0, size.ws_col, size.ws_row)))
    }

    /// Makes the next frame paint every cell.
    pub fn forget(&mut self) {
        self.shown = Buffer::default();
    }

    /// Writes the cells that differ from the last frame.
    pub fn show(&mut self, frame: Buffer, caret: Option<Position>) -> io::Result<()> {
        queue!(self.out, BeginSynchronizedUpdate, Hide)?;
        if self.shown.area != frame.area {
            queue!(self.out, Clear(ClearType::All))?;
            self.shown = Buffer::empty(frame.area);
        }
        forget_covered_cells(&mut self.shown, &frame);
        CrosstermBackend::new(&mut self.out).draw(self.shown.diff(&frame).into_iter())?;
        if let Some(caret) = caret {
            queue!(self.out, MoveTo(caret.x, caret.y), Show)?;
        }
        self.shown = frame;
        execute!(self.out, EndSynchronizedUpdate)
    }
}

/// Ratatui expects all of a wide character to go when its first cell is overwritten. But a letter and
/// its vowel sign have a cell each in most terminals, so the cells behind it must be painted too.
fn forget_covered_cells(shown: &mut Buffer, frame: &Buffer) {
    let mut covered = 0;
    for (old, new) in shown.content.iter_mut().zip(&frame.content) {
        if covered > 0 {
            covered -= 1;
            old.set_symbol("");
        } else if !old.symbol().is_ascii() && old != new {
            covered = old.cell_width().saturating_sub(1);
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.out.flush();
        restore();
    }
}
