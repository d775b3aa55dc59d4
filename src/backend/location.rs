//! Where a backend's history lives.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::Text;

/// Enough to open the backend again, apart from credentials. The journal files its records under it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "backend", rename_all = "snake_case")]
pub enum Location {
    /// The absolute top of the work tree, or the git directory of a bare repository.
    Git {
        dir: Text,
    },
    /// The absolute path of the output.
    Files {
        out: Text,
    },
    Service {
        url: String,
        agent: Option<String>,
    },
    Spiral {
        url: String,
        project: String,
    },
    #[serde(rename = "elevenlabs")]
    ElevenLabs {
        url: String,
        agent: String,
    },
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Git { dir: path } | Self::Files { out: path } => path.fmt(out),
            Self::Service { url, agent: None } => url.fmt(out),
            Self::Service { url, agent: Some(name) }
            | Self::Spiral { url, project: name }
            | Self::ElevenLabs { url, agent: name } => write!(out, "{name} on {url}"),
        }
    }
}
