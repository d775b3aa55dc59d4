//! The default mode: hands an operation to the full screen, and reports how that ended.

use std::io::{self, IsTerminal};

use super::answer::{Answer, Exit, Failure};
use super::args::Mode;
use super::connect::Context;
use super::headless::read_submission;
use crate::model::Operation;
use crate::review::Session;
use crate::ui;

impl From<ui::Error> for Failure {
    fn from(error: ui::Error) -> Self {
        Self::refused("screen", error.to_string())
    }
}

pub fn require_terminal() -> Result<(), Failure> {
    if io::stdin().is_terminal() && io::stdout().is_terminal() {
        super::logging::keep_off_the_terminal();
        return Ok(());
    }
    Err(Failure::refused(
        "no_terminal",
        "the screen needs a terminal; without one, use --preview, --decisions FILE or --yes",
    ))
}

pub async fn run(
    context: &Context,
    session: Session,
    operation: Operation,
    mode: Mode,
) -> Result<Answer, Failure> {
    require_terminal()?;
    let from = mode.from.as_deref().map(read_submission).transpose()?;
    let settings = context.settings.screen.clone();
    let launch = ui::Launch {
        session,
        operation,
        message: mode.message,
        reason: mode.reason,
        check: mode.check,
        from,
        settings,
    };
    ended(ui::run(launch).await?)
}

pub fn ended(exit: ui::Exit) -> Result<Answer, Failure> {
    match exit {
        ui::Exit::Landed(landed) => Ok(landed.into()),
        ui::Exit::Failed(error) => Err(error.into()),
        ui::Exit::Quit { saved: false } => {
            Err(Failure::new(Exit::Unfinished, "quit", "quit without submitting"))
        }
        ui::Exit::Quit { saved: true } => Err(Failure::new(
            Exit::Unfinished,
            "quit",
            "quit without submitting; the same command reopens the review",
        )),
    }
}
