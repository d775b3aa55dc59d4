//! Chooses and opens the backend.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;

use super::answer::Failure;
use super::profile::{Profile, Seconds, variable};
use super::settings::{Settings, state_dir};
use crate::backend::files::Files;
use crate::backend::git::Git;
use crate::backend::http::{Endpoint, Token};
use crate::backend::service::{Memory, Service};
use crate::backend::{Backend, Error, Location};
use crate::review::{Journal, Session};

const TOKEN_VARIABLE: &str = "TIEBREAK_TOKEN";

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Backend")]
pub struct Target {
    /// Use the git repository in this folder
    #[arg(short = 'C', value_name = "DIR", global = true)]
    dir: Option<PathBuf>,
    /// Use this review service, with the token in TIEBREAK_TOKEN [env: TIEBREAK_SERVER]
    #[arg(long, value_name = "URL", global = true)]
    server: Option<String>,
    /// The agent on that service [env: TIEBREAK_AGENT]
    #[arg(long, value_name = "NAME", global = true)]
    agent: Option<String>,
    /// Use [profiles.NAME] from the config file [env: TIEBREAK_PROFILE]
    #[arg(long, value_name = "NAME", global = true)]
    profile: Option<String>,
    /// How long one request may take, with its retries [default: 30]
    #[arg(long, value_name = "SECONDS", global = true, env = "TIEBREAK_DEADLINE")]
    deadline: Option<Seconds>,
    /// Send the token over plain HTTP to another machine
    #[arg(long, global = true, env = "TIEBREAK_ALLOW_HTTP", value_parser = clap::builder::BoolishValueParser::new())]
    allow_http: bool,
}

impl Target {
    /// A flag, as opposed to the environment, asks for a service.
    fn names_a_service(&self) -> bool {
        self.server.is_some() || self.agent.is_some() || self.profile.is_some()
    }
}

/// What every command starts from.
pub struct Context {
    target: Target,
    state_dir: PathBuf,
    pub settings: Settings,
    pub journal: Journal,
}

impl Context {
    pub fn new(target: Target) -> Result<Self, Failure> {
        let state_dir = state_dir()?;
        Ok(Self { target, settings: Settings::load()?, journal: Journal::at(state_dir.clone()), state_dir })
    }

    /// On the backend that the command line or the environment chose.
    pub fn session(&self) -> Result<Session, Failure> {
        match self.chosen()? {
            Some(profile) => self.session_with(&profile),
            None => self.session_in_git(),
        }
    }

    /// As [`Self::session`], and whether that is a repository in which git has stopped on conflicts.
    pub fn session_and_conflicts(&self) -> Result<(Session, bool), Failure> {
        if let Some(profile) = self.chosen()? {
            return Ok((self.session_with(&profile)?, false));
        }
        let git = Git::discover(self.target.dir.as_deref().unwrap_or(Path::new(".")))?;
        let stopped = git.has_conflicts()?;
        Ok((self.session_on(Arc::new(git)), stopped))
    }

    /// The name of the profile that the command line or the environment chose.
    pub fn profile_name(&self) -> Option<String> {
        let Target { dir, server, profile, .. } = &self.target;
        profile.clone().or_else(|| variable("TIEBREAK_PROFILE").filter(|_| dir.is_none() && server.is_none()))
    }

    /// For what only git does, which a service in the environment should not get in the way of.
    pub fn session_preferring_git(&self) -> Result<Session, Failure> {
        if self.target.names_a_service() { self.session() } else { self.session_in_git() }
    }

    fn session_in_git(&self) -> Result<Session, Failure> {
        Ok(self.session_on(open_git(self.target.dir.as_deref().unwrap_or(Path::new(".")))?))
    }

    /// On the backend that an earlier write went to.
    pub fn session_at(&self, location: &Location) -> Result<Session, Failure> {
        Ok(self.session_on(match location {
            Location::Git { dir } => open_git(dir.as_path())?,
            Location::Files { out } => Arc::new(Files::new(out.as_path().into(), None)?),
            Location::Service { url, agent } => {
                return self.session_with(&Profile { agent: agent.clone(), ..self.profile_for(url, agent)? });
            }
        }))
    }

    pub fn session_on(&self, backend: Arc<dyn Backend>) -> Session {
        Session { backend, journal: self.journal.clone() }
    }

    pub fn session_with(&self, profile: &Profile) -> Result<Session, Failure> {
        let url = profile.server.as_deref().ok_or_else(|| {
            Failure::refused("bad_config", "the profile names no server; add server = \"https://…\" to it")
        })?;
        let endpoint = self.endpoint(profile, url, TOKEN_VARIABLE, Token::bearer)?;
        Ok(self.session_on(Arc::new(Service::new(endpoint, profile.agent.clone(), self.state_dir.clone()))))
    }

    /// The token comes from the profile, or else from `token_variable`.
    fn endpoint(
        &self,
        profile: &Profile,
        url: &str,
        token_variable: &str,
        token: fn(&str) -> Token,
    ) -> Result<Endpoint, Failure> {
        let url = Endpoint::normalize(url)?;
        let secret = profile.token(token_variable)?;
        let endpoint = Endpoint::new(
            &url,
            token(&secret),
            profile.options(self.target.deadline, self.target.allow_http),
        )?;
        // Without this record, `recover` asks for --server.
        let _ = self.memory().remember(&pairing(&url, &secret), "");
        Ok(endpoint)
    }

    fn memory(&self) -> Memory {
        Memory::at(self.state_dir.clone())
    }

    /// The service to use, or `None` for git. Any flag wins over the environment.
    fn chosen(&self) -> Result<Option<Profile>, Failure> {
        let Target { dir, server, agent, profile, .. } = &self.target;
        let usage = |message| Err(Failure::refused("usage", message));
        if dir.is_some() {
            return if self.target.names_a_service() {
                usage("-C chooses git; drop it, or the service's flags")
            } else {
                Ok(None)
            };
        }
        let (server, profile) = match (server, profile) {
            (None, None) => (variable("TIEBREAK_SERVER"), variable("TIEBREAK_PROFILE")),
            _ => (server.clone(), profile.clone()),
        };
        let chosen = match (server, profile) {
            // The profile's token would go to an address that it is not meant for.
            (Some(_), Some(_)) => return usage("both a server and a profile are given; keep one"),
            (Some(server), None) => Profile { server: Some(server), ..Profile::default() },
            (None, Some(name)) => self.settings.profile(&name)?.clone(),
            (None, None) if agent.is_some() => {
                return usage("--agent needs a service; pass --server URL or --profile NAME");
            }
            (None, None) => return Ok(None),
        };
        let agent = agent.clone().or(chosen.agent.clone()).or_else(|| variable("TIEBREAK_AGENT"));
        Ok(Some(Profile { agent, ..chosen }))
    }

    /// Credentials for an address from the journal, which must not get a token meant for another.
    fn profile_for(&self, url: &str, agent: &Option<String>) -> Result<Profile, Failure> {
        let mut profiles: Vec<_> = self.settings.profiles.values().cloned().collect();
        profiles.sort_by_key(|profile| profile.agent != *agent);
        let used_there = |secret: &String| matches!(self.memory().recall(&pairing(url, secret)), Ok(Some(_)));
        let from_environment = variable(TOKEN_VARIABLE)
            .filter(used_there)
            .map(|_| Profile { server: Some(url.into()), ..Profile::default() });
        let mut candidates = self.chosen()?.into_iter().chain(profiles).chain(from_environment);
        candidates.find(|profile| profile.is_at(url)).ok_or_else(|| {
            Failure::refused(
                "no_token",
                format!("no token is known for {url}; pass it as --server, with {TOKEN_VARIABLE} set"),
            )
        })
    }
}

/// The key under which it is remembered that the user sent this token to this address. Only the
/// key's hash is stored.
fn pairing<'a>(url: &'a str, secret: &'a str) -> [&'a str; 3] {
    ["token", url, secret]
}

fn open_git(dir: &Path) -> Result<Arc<dyn Backend>, Error> {
    Ok(Arc::new(Git::discover(dir)?))
}
