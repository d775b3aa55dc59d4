//! The config file, and the folders that XDG gives us.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;
use serde::Deserialize;

use super::answer::Failure;
use super::profile::Profile;
use crate::ui;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub screen: ui::Settings,
    pub profiles: BTreeMap<String, Profile>,
}

fn folders() -> Result<Xdg, Failure> {
    Xdg::new()
        .map_err(|_| Failure::refused("no_home", "there is no home folder to keep the journal in; set HOME"))
}

pub fn state_dir() -> Result<PathBuf, Failure> {
    let folders = folders()?;
    Ok(folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("tiebreak"))
}

impl Settings {
    pub fn profile(&self, name: &str) -> Result<&Profile, Failure> {
        self.profiles.get(name).ok_or_else(|| {
            let next = match self.profiles.keys().map(String::as_str).collect::<Vec<_>>().join(", ") {
                names if names.is_empty() => {
                    format!("add [profiles.{name}] to tiebreak/config.toml in your config folder")
                }
                names => format!("choose one of {names}"),
            };
            Failure::refused("unknown_profile", format!("there is no profile {name}; {next}"))
        })
    }

    pub fn load() -> Result<Self, Failure> {
        let path = folders()?.config_dir().join("tiebreak/config.toml");
        let bad = |cause: String| {
            Failure::refused("bad_config", format!("{}: {cause}; fix or remove the file", path.display()))
        };
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            other => other.map_err(|error| bad(error.to_string()))?,
        };
        // Only the message: the error's own display quotes the line, which may hold a token.
        toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let message = error.message().trim().replace('\n', ", ");
            // So does this one, of a string where something else belongs.
            let message = match message.rsplit_once(", expected ") {
                Some((found, expected)) if found.starts_with("invalid type: string") => {
                    format!("expected {expected}, and not a string")
                }
                _ => message,
            };
            bad(format!("line {}: {message}", before.matches('\n').count() + 1))
        })
    }
}
