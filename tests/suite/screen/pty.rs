//! Runs a program in a pseudo-terminal, types at it, and reads its screen.
//!
//! Keys that arrive before a preview is on screen are ignored by design, so wait for it with
//! [`Pty::sees`] before typing. Wait after [`ESC`] too, or the next key reads as Alt and that key.

use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};
use unicode_width::UnicodeWidthStr;

use crate::support::{Sandbox, TIEBREAK};

pub const ENTER: &str = "\r";
pub const ESC: &str = "\x1b";
pub const END: &str = "\x1b[F";
pub const CTRL_S: &str = "\x13";

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(45);
const FRAME_START: &[u8] = b"\x1b[?2026h";
const FRAME_END: &[u8] = b"\x1b[?2026l";

pub struct Pty {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    chunks: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    /// Every byte that the program has written.
    pub output: Vec<u8>,
    /// How much of it is on the screen, which never shows half a frame.
    parsed: usize,
}

fn size(columns: u16, rows: u16) -> PtySize {
    PtySize { cols: columns, rows, ..PtySize::default() }
}

impl Pty {
    /// At 140x40, where the files and both sides fit beside each other.
    pub fn tiebreak(sandbox: &Sandbox, args: &[&str]) -> Self {
        Self::spawn(sandbox, TIEBREAK, args, (140, 40))
    }

    pub fn spawn(sandbox: &Sandbox, program: &str, args: &[&str], (columns, rows): (u16, u16)) -> Self {
        let pair = native_pty_system().openpty(size(columns, rows)).unwrap();
        let mut command = CommandBuilder::new(program);
        command.args(args);
        command.cwd(&sandbox.dir);
        command.env_clear();
        command.env("TERM", "xterm-256color");
        sandbox.env.iter().for_each(|(name, value)| command.env(name, value));
        let child = pair.slave.spawn_command(command).unwrap();
        let mut reader = pair.master.try_clone_reader().unwrap();
        let (sender, chunks) = channel();
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 14];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                let _ = sender.send(buffer[..length].to_vec());
            }
        });
        let parser = vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0);
        let keyboard = pair.master.take_writer().unwrap();
        Self { child, master: pair.master, keyboard, chunks, parser, output: Vec::new(), parsed: 0 }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.press(&format!("\x1b[200~{text}\x1b[201~"))
    }

    /// Clicks the first place that shows `text`.
    #[track_caller]
    pub fn click(&mut self, text: &str) -> &mut Self {
        let (column, row) = self.sees(text).find(text);
        self.press(&format!("\x1b[<0;{0};{1}M\x1b[<0;{0};{1}m", column + 1, row + 1))
    }

    /// The column and row at which `text` first shows.
    #[track_caller]
    pub fn find(&self, text: &str) -> (u16, u16) {
        let found = |(row, line): (u16, &str)| Some((line[..line.find(text)?].width() as u16, row));
        (0..)
            .zip(self.text().lines())
            .find_map(found)
            .unwrap_or_else(|| panic!("no {text:?} in\n{}", self.text()))
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.parser.screen_mut().set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        self.master.resize(size(columns, rows)).unwrap();
        self
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        let pid = self.child.process_id().unwrap().try_into().unwrap();
        kill_process(Pid::from_raw(pid).unwrap(), signal).unwrap();
        self
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    pub fn text(&self) -> String {
        self.screen().rows(0, u16::MAX).collect::<Vec<_>>().join("\n")
    }

    /// Whether the terminal is as a shell expects it.
    pub fn is_restored(&self) -> bool {
        let (screen, modes) =
            (self.screen(), format!("{:?}", self.master.get_termios().unwrap().local_flags));
        !screen.alternate_screen()
            && !screen.hide_cursor()
            && !screen.bracketed_paste()
            && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
            && modes.contains("ICANON")
    }

    /// Returns whether anything came.
    fn read(&mut self) -> bool {
        let Ok(chunk) = self.chunks.recv_timeout(Duration::from_millis(20)) else { return false };
        self.output.extend(chunk);
        let fresh = &self.output[self.parsed..];
        let open_frame = fresh.rfind(FRAME_START).filter(|start| !fresh[*start..].contains_str(FRAME_END));
        let length = open_frame.unwrap_or(fresh.len());
        self.parser.process(&fresh[..length]);
        self.parsed += length;
        true
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, mut holds: impl FnMut(&mut Self) -> bool) -> &mut Self {
        let start = Instant::now();
        while !holds(self) {
            if !self.read() {
                let ended = self.child.try_wait().unwrap().is_some() && start.elapsed() > PATIENCE / 10;
                assert!(!ended, "the program ended without {what}:\n{}", self.text());
                std::thread::sleep(Duration::from_millis(2));
            }
            assert!(start.elapsed() < PATIENCE, "waited in vain for {what}:\n{}", self.text());
        }
        self
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.until(&format!("{text:?}"), |this| this.text().contains(text))
    }

    /// Waits for any output at all.
    #[track_caller]
    pub fn redraws(&mut self) -> &mut Self {
        let before = self.output.len();
        self.until("a frame", |this| this.output.len() > before)
    }

    #[track_caller]
    pub fn loses(&mut self, text: &str) -> &mut Self {
        self.until(&format!("{text:?} to go"), |this| !this.text().contains(text))
    }

    /// Goes to the Submit screen and confirms once it is ready.
    #[track_caller]
    pub fn submit(&mut self) -> &mut Self {
        self.press("s").sees("✓ Ready").press("y")
    }

    /// Waits for the end, and for all that the program wrote.
    #[track_caller]
    pub fn exits(&mut self, code: u32) -> &mut Self {
        self.until("an exit", |this| this.child.try_wait().unwrap().is_some());
        while let Ok(chunk) = self.chunks.recv_timeout(Duration::from_secs(5)) {
            self.output.extend(chunk);
        }
        self.parser.process(&self.output[self.parsed..]);
        self.parsed = self.output.len();
        assert_eq!(self.child.wait().unwrap().exit_code(), code, "{}", self.text());
        self
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            self.signal(Signal::KILL);
            let _ = self.child.wait();
        }
    }
}
