//! Versions that already exist.

use serde::{Deserialize, Serialize};

/// A commit, or a version of a configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub id: String,
    /// The branch's own parent comes first.
    pub parents: Vec<String>,
    pub message: String,
    pub author: String,
    /// Seconds since the Unix epoch.
    pub time: i64,
}

impl Version {
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}
