//! The full screen: one event loop, and a stack of screens on it. `screen` says how to add one.

pub mod canvas;
pub mod commands;
pub mod deploy;
pub mod effects;
pub mod history;
pub mod inbox;
pub mod input;
pub mod keymap;
pub mod overlays;
pub mod proposal;
pub mod recovery;
pub mod review;
pub mod screen;
pub mod text;
pub mod theme;
pub mod widgets;

mod app;
mod event_loop;
mod external;
mod settings;
mod terminal;

use std::sync::Arc;

use futures_util::future::BoxFuture;

pub use event_loop::show;
pub use external::editor_command;
pub use settings::Settings;

use crate::backend::{self, Landed};
use crate::model::Operation;
use crate::review::{Session, Submission};

pub struct Launch {
    pub session: Session,
    pub operation: Operation,
    pub message: Option<String>,
    /// Why the write goes around a rule, where the preview takes a reason.
    pub reason: Option<String>,
    /// A command that must pass on the result before it lands.
    pub check: Option<String>,
    /// Decisions to open with.
    pub from: Option<Submission>,
    pub settings: Settings,
}

/// One more command, hinted on every screen. Either answer is shown on the bottom line.
#[derive(Clone)]
pub struct Extra {
    pub label: String,
    pub action: Arc<dyn Fn() -> BoxFuture<'static, Result<String, String>> + Send + Sync>,
}

#[derive(Debug)]
pub enum Exit {
    Landed(Landed),
    /// `saved` says that the same command reopens work that was left.
    Quit {
        saved: bool,
    },
    Failed(backend::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use the terminal: {0}; run this in one, or use --preview, --decisions or --yes")]
    Terminal(#[from] std::io::Error),
    #[error(
        "[keys] in the config file names the command \"{0}\", which does not exist; press : in a review to see the names"
    )]
    UnknownCommand(String),
    #[error(
        "[keys] in the config file gives {command} the key \"{key}\", which does not exist; write keys like \"n\", \"ctrl-n\", \"enter\" or \"f2\""
    )]
    UnknownKey { key: String, command: String },
    #[error("[keys] in the config file gives \"{key}\" to both {} and {}; change one of them", commands[0], commands[1])]
    KeyUsedTwice { key: String, commands: [String; 2] },
    #[error(
        "an internal error, shown above, ended the screen; run tiebreak recover if a write was under way"
    )]
    Panicked,
    #[error("a built-in theme is damaged: {0}")]
    Theme(#[from] toml::de::Error),
}

/// Reviews one operation, from its preview to its landing.
pub async fn run(launch: Launch) -> Result<Exit, Error> {
    let Launch { session, operation, message, reason, check, from, settings } = launch;
    let start = review::Start { operation, message, reason, check, from };
    show(review::Opening::new(session, start), settings, None).await
}
