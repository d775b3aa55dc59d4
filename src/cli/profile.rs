//! How to reach one service: a `[profiles.NAME]` table, or the same from flags and the environment.

use std::fmt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::str::FromStr;
use std::time::Duration;

use serde::Deserialize;

use super::answer::Failure;
use crate::backend::http::{Endpoint, Options};
use crate::backend::{elevenlabs, spiral};

const LONGEST_DEADLINE_SECONDS: f64 = 86_400.0;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    pub server: Option<String>,
    pub agent: Option<String>,
    /// A project.
    pub spiral: Option<String>,
    /// An agent's id.
    pub elevenlabs: Option<String>,
    pub token: Option<Secret>,
    /// The name of an environment variable.
    pub token_env: Option<String>,
    pub token_file: Option<PathBuf>,
    /// A program and its arguments, run without a shell.
    pub token_command: Option<Vec<String>>,
    pub deadline: Option<Seconds>,
    pub allow_http: bool,
}

#[derive(Clone, Deserialize)]
pub struct Secret(String);

impl fmt::Debug for Secret {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Secret(…)")
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Seconds(Duration);

impl TryFrom<f64> for Seconds {
    type Error = String;

    fn try_from(seconds: f64) -> Result<Self, String> {
        if seconds > 0.0 && seconds <= LONGEST_DEADLINE_SECONDS {
            return Ok(Self(Duration::from_secs_f64(seconds)));
        }
        Err(format!("give a number of seconds above 0 and up to {LONGEST_DEADLINE_SECONDS}"))
    }
}

impl FromStr for Seconds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse::<f64>().unwrap_or_default().try_into()
    }
}

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Profile {
    /// The server, or else the vendor's own address.
    pub fn url(&self) -> Option<&str> {
        let spiral = self.spiral.as_ref().map(|_| spiral::DEFAULT_URL);
        let elevenlabs = self.elevenlabs.as_ref().map(|_| elevenlabs::DEFAULT_URL);
        self.server.as_deref().or(spiral).or(elevenlabs)
    }

    /// Each kind of service has its own, so that no token goes to another kind.
    pub fn token_variable(&self) -> &'static str {
        match self {
            Self { spiral: Some(_), .. } => spiral::TOKEN_VARIABLE,
            Self { elevenlabs: Some(_), .. } => elevenlabs::TOKEN_VARIABLE,
            _ => "TIEBREAK_TOKEN",
        }
    }

    /// `url` is spelt as in the journal.
    pub fn is_at(&self, url: &str) -> bool {
        self.url().is_some_and(|server| Endpoint::normalize(server).is_ok_and(|own| own == url))
    }

    /// The arguments are the flags, which win.
    pub fn options(&self, deadline: Option<Seconds>, allow_http: bool) -> Options {
        let deadline = deadline.or(self.deadline).map_or(Options::default().deadline, |Seconds(time)| time);
        Options { deadline, allow_http: allow_http || self.allow_http }
    }

    pub fn names_its_token(&self) -> bool {
        self.token.is_some()
            || self.token_env.is_some()
            || self.token_file.is_some()
            || self.token_command.is_some()
    }

    /// From the one source that the profile names, or else from the environment. No message quotes
    /// the profile, since a token pasted under the wrong key would be printed.
    pub fn token(&self) -> Result<String, Failure> {
        let default_variable = self.token_variable();
        let found = match (&self.token, &self.token_env, &self.token_file, &self.token_command) {
            (None, None, None, None) => variable(default_variable).ok_or_else(|| {
                format!("there is no token; set {default_variable}, or name one in a profile")
            }),
            (Some(Secret(token)), None, None, None) => Ok(token.clone()),
            (None, Some(name), None, None) => variable(name)
                .ok_or_else(|| "the variable that the profile's token_env names is not set; set it".into()),
            (None, None, Some(path), None) => {
                let home =
                    path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
                std::fs::read_to_string(home.as_ref().unwrap_or(path))
                    .map_err(|error| format!("cannot read the profile's token_file: {error}; check its path"))
            }
            (None, None, None, Some(words)) => output_of(words),
            _ => {
                Err("the profile has several of token, token_env, token_file and token_command; keep one"
                    .into())
            }
        };
        found.map_err(|message| Failure::refused("no_token", message))
    }
}

/// Its first line, as password managers put notes below. It can prompt on the terminal.
fn output_of(words: &[String]) -> Result<String, String> {
    let (program, arguments) = words.split_first().ok_or("token_command is empty; name a program in it")?;
    let output = Command::new(program).args(arguments).stderr(Stdio::inherit()).output();
    let output =
        output.map_err(|error| format!("cannot run the profile's token_command: {error}; check it"))?;
    if !output.status.success() {
        return Err(format!("the profile's token_command gave no token ({}); check it", output.status));
    }
    Ok(String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or_default().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vendor_has_its_own_address_unless_a_server_is_named() {
        let url = |text| toml::from_str::<Profile>(text).unwrap().url().map(String::from);
        assert_eq!(url("spiral = 'p'").unwrap(), "https://api.spiraldb.dev");
        assert_eq!(url("elevenlabs = 'a'").unwrap(), "https://api.elevenlabs.io");
        assert_eq!(url("spiral = 'p'\nserver = 'http://localhost'").unwrap(), "http://localhost");
        assert_eq!(url("agent = 'a'"), None);
    }
}
