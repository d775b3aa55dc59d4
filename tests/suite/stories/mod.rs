//! The inbox and the screens behind it, played from start to end in the smallest usual terminal.

mod demo;
mod history;
mod hosted;
mod inbox;
mod proposal;
mod recovery;
mod runbook;

use crate::screen::pty::{ENTER, Pty};
use crate::support::{Sandbox, TIEBREAK};

fn start(sandbox: &Sandbox, args: &[&str]) -> Pty {
    Pty::spawn(sandbox, TIEBREAK, args, (80, 24))
}

/// Someone who has never read the manual, and presses only keys that the bottom line hints at.
struct Newcomer {
    screen: Pty,
    keys: usize,
}

impl Newcomer {
    fn at(screen: Pty) -> Self {
        Self { screen, keys: 0 }
    }

    /// Waits for `text` and for the hint, such as `h history`, and presses the hint's first key.
    #[track_caller]
    fn follows(&mut self, text: &str, hint: &str) -> &mut Self {
        self.screen.until(&format!("{text:?} and the hint {hint:?}"), |screen| {
            let shown = screen.text();
            shown.contains(text)
                && shown.lines().last().is_some_and(|line| line.contains(&format!(" {hint}")))
        });
        let key = hint.split([' ', '/']).next().unwrap();
        self.screen.press(if key == "⏎" { ENTER } else { key });
        self.keys += 1;
        self
    }

    /// From the review of a revert to the history again.
    #[track_caller]
    fn lands_the_revert(&mut self) -> &mut Self {
        self.follows(" revert ", "s submit").follows("✓ Ready", "y confirm");
        self.follows("It is not published yet", "⏎ continue");
        self.follows("Reason", "y confirm")
    }
}

/// Waits for one row that has all of `texts`.
#[track_caller]
fn sees_row(screen: &mut Pty, texts: &[&str]) {
    screen.until(&format!("a row with {texts:?}"), |screen| {
        screen.text().lines().any(|line| texts.iter().all(|text| line.contains(text)))
    });
}
