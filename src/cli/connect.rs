//! Chooses and opens the backend.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;

use super::answer::Failure;
use super::profile::{Profile, Seconds, variable};
use super::settings::{Settings, state_dir};
use crate::backend::elevenlabs::ElevenLabs;
use crate::backend::files::Files;
use crate::backend::git::{Git, Stop};
use crate::backend::http::{Endpoint, Token};
use crate::backend::service::{Memory, Service};
use crate::backend::spiral::Spiral;
use crate::backend::{Backend, Error, Location};
use crate::review::{Journal, Session};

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
    /// Use this Spiral project, with the token in SPIRAL_TOKEN; --server replaces Spiral's address
    #[arg(long, value_name = "PROJECT", global = true)]
    spiral: Option<String>,
    /// Use this ElevenLabs agent, with the key in ELEVENLABS_API_KEY; --server replaces its address
    #[arg(long, value_name = "AGENT_ID", global = true)]
    elevenlabs: Option<String>,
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
        [&self.server, &self.agent, &self.profile, &self.spiral, &self.elevenlabs]
            .into_iter()
            .any(Option::is_some)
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

    /// As [`Self::session`], and what git has stopped on there, if anything.
    pub fn session_and_stop(&self) -> Result<(Session, Option<Stop>), Failure> {
        if let Some(profile) = self.chosen()? {
            return Ok((self.session_with(&profile)?, None));
        }
        let (git, stopped) = Git::discover_with_stop(self.target.dir.as_deref().unwrap_or(Path::new(".")))?;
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
                return self.reopen(url, Profile { agent: agent.clone(), ..Profile::default() });
            }
            Location::Spiral { url, project } => {
                return self.reopen(url, Profile { spiral: Some(project.clone()), ..Profile::default() });
            }
            Location::ElevenLabs { url, agent } => {
                return self.reopen(url, Profile { elevenlabs: Some(agent.clone()), ..Profile::default() });
            }
        }))
    }

    pub fn session_on(&self, backend: Arc<dyn Backend>) -> Session {
        Session { backend, journal: self.journal.clone() }
    }

    pub fn session_with(&self, profile: &Profile) -> Result<Session, Failure> {
        let url = Endpoint::normalize(profile.url().ok_or_else(|| {
            Failure::refused("bad_config", "the profile names no server; add server = \"https://…\" to it")
        })?)?;
        let (secret, options) =
            (profile.token()?, profile.options(self.target.deadline, self.target.allow_http));
        let backend: Arc<dyn Backend> = match (&profile.spiral, &profile.elevenlabs, &profile.agent) {
            (Some(project), None, None) => Arc::new(Spiral::new(&url, project, &secret, options)?),
            (None, Some(agent), None) => Arc::new(ElevenLabs::new(&url, agent, &secret, options)?),
            (None, None, agent) => {
                let endpoint = Endpoint::new(&url, Token::bearer(&secret), options)?;
                Arc::new(Service::new(endpoint, agent.clone(), self.state_dir.clone()))
            }
            _ => {
                return Err(Failure::refused(
                    "usage",
                    "agent, spiral and elevenlabs each choose a backend; keep one",
                ));
            }
        };
        // Without this record, `recover` asks for --server.
        let _ = self.memory().remember(&pairing(&url, &secret), "");
        Ok(self.session_on(backend))
    }

    fn memory(&self) -> Memory {
        Memory::at(self.state_dir.clone())
    }

    /// The service to use, or `None` for git. Any flag wins over the environment.
    fn chosen(&self) -> Result<Option<Profile>, Failure> {
        let Target { dir, server, agent, profile, spiral, elevenlabs, .. } = &self.target;
        let usage = |message| Err(Failure::refused("usage", message));
        if dir.is_some() {
            return if self.target.names_a_service() {
                usage("-C chooses git; drop it, or the service's flags")
            } else {
                Ok(None)
            };
        }
        if spiral.is_some() || elevenlabs.is_some() {
            if profile.is_some() {
                return usage("both a vendor and a profile are given; keep one");
            }
            // The environment's server is a review service, which must not get a vendor's token.
            let [server, agent, spiral, elevenlabs] = [server, agent, spiral, elevenlabs].map(Option::clone);
            return Ok(Some(Profile { server, agent, spiral, elevenlabs, ..Profile::default() }));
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
        let is_vendor = chosen.spiral.is_some() || chosen.elevenlabs.is_some();
        let from_environment = variable("TIEBREAK_AGENT").filter(|_| !is_vendor);
        let agent = agent.clone().or(chosen.agent.clone()).or(from_environment);
        Ok(Some(Profile { agent, ..chosen }))
    }

    /// Opens `wanted` at an address from the journal, which must not get a token meant for another.
    fn reopen(&self, url: &str, wanted: Profile) -> Result<Session, Failure> {
        let (token_variable, Profile { agent, spiral, elevenlabs, .. }) =
            (wanted.token_variable(), wanted.clone());
        let mut profiles: Vec<_> = self.settings.profiles.values().cloned().collect();
        profiles.sort_by_key(|it| (&it.agent, &it.spiral, &it.elevenlabs) != (&agent, &spiral, &elevenlabs));
        let used_there = |secret: &String| matches!(self.memory().recall(&pairing(url, secret)), Ok(Some(_)));
        let from_environment = variable(token_variable)
            .filter(used_there)
            .map(|_| Profile { server: Some(url.into()), ..wanted });
        // The variable holds the token of whichever server the user has in mind now.
        profiles.retain(|it| it.names_its_token() || from_environment.is_some());
        let mut candidates = self.chosen()?.into_iter().chain(profiles).chain(from_environment);
        let found = candidates.find(|it| it.is_at(url) && it.token_variable() == token_variable).ok_or_else(
            || {
                let message = format!(
                    "no token is known for {url}; choose that backend by its flags, with {token_variable} set"
                );
                Failure::refused("no_token", message)
            },
        )?;
        self.session_with(&Profile { agent, spiral, elevenlabs, ..found })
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
