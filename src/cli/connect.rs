//! Chooses and opens the backend.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;

use super::answer::Failure;
use super::settings::{Settings, state_dir};
use crate::backend::files::Files;
use crate::backend::{Backend, Error, Location};
use crate::review::{Journal, Session};

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Backend")]
pub struct Target {
    /// Use the git repository in this folder
    #[arg(short = 'C', value_name = "DIR", global = true)]
    dir: Option<PathBuf>,
}

/// What every command starts from.
pub struct Context {
    target: Target,
    pub settings: Settings,
    pub journal: Journal,
}

impl Context {
    pub fn new(target: Target) -> Result<Self, Failure> {
        Ok(Self { target, settings: Settings::load()?, journal: Journal::at(state_dir()?) })
    }

    /// On the backend that the command line chose.
    pub fn session(&self) -> Result<Session, Failure> {
        let dir = self.target.dir.clone().unwrap_or_else(|| ".".into());
        Ok(self.session_on(open_git(&dir)?))
    }

    /// On the backend that an earlier write went to.
    pub fn session_at(&self, location: &Location) -> Result<Session, Failure> {
        Ok(self.session_on(match location {
            Location::Git { dir } => open_git(dir.as_path())?,
            Location::Files { out } => Arc::new(Files::new(out.as_path().into(), None)?),
            Location::Service { .. } => return Err(Error::unsupported("a service").into()),
        }))
    }

    pub fn session_on(&self, backend: Arc<dyn Backend>) -> Session {
        Session { backend, journal: self.journal.clone() }
    }
}

fn open_git(_dir: &Path) -> Result<Arc<dyn Backend>, Error> {
    Err(Error::unsupported("git"))
}
