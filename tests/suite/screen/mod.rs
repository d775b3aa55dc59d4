//! The full screen, driven through a pseudo-terminal as a user would.

mod content;
mod deciding;
mod deletions;
mod lifetime;
mod looking;
pub mod pty;
mod random;
mod rebase;
mod scrolling;
mod service;
mod stale;

use crate::support::Sandbox;
use pty::Pty;

/// Three conflicts, on lines 1, 10 and 19, whose sides read `first on main`, `second on topic`…
fn notes(version: &str) -> String {
    let filler = |name: &str| (1..=8).map(|line| format!("{name} filler {line}\n")).collect::<String>();
    ["first", "second", "third"].map(|name| format!("{name} {version}\n{}", filler(name))).concat()
}

fn three_conflicts() -> Sandbox {
    Sandbox::diverged("notes.txt", notes("at the start"), notes("on main"), notes("on topic"))
}

/// The lines of `notes.txt` on `main` that were in conflict.
fn landed_lines(sandbox: &Sandbox) -> Vec<String> {
    let text = String::from_utf8(sandbox.blob("main:notes.txt")).unwrap();
    text.lines().filter(|line| !line.contains("filler")).map(String::from).collect()
}

/// `tiebreak merge topic`, once its first conflict shows.
fn merge(sandbox: &Sandbox) -> Pty {
    let mut screen = Pty::tiebreak(sandbox, &["merge", "topic"]);
    screen.sees("Result ·");
    screen
}
