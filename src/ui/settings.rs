//! The screen's part of the config file.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub theme: ThemeChoice,
    /// By command name. A command listed here loses its default keys.
    pub keys: BTreeMap<String, Keys>,
    pub tab_width: u8,
    pub mouse: bool,
    pub wrap: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { theme: ThemeChoice::Auto, keys: BTreeMap::new(), tab_width: 4, mouse: true, wrap: true }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ThemeChoice {
    /// Follows the terminal's background.
    Auto,
    Dark,
    Light,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a key such as \"ctrl-n\", or a list of keys")]
pub enum Keys {
    One(String),
    Many(Vec<String>),
}

impl Keys {
    pub fn names(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Many(names) => names,
        }
    }
}
