//! A request as plain data, which the journal can keep and send again byte for byte.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::backend::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Method {
    Get,
    Post,
    Put,
    Patch,
    Delete,
}

/// What repeating a request would do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// It changes nothing, so it is retried.
    Read,
    /// It is sent once.
    Write,
    /// A PUT that the server deduplicates by an id in it, so it is retried.
    Replayable,
}

/// It holds neither the server's address nor the token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub method: Method,
    /// Each becomes one percent-encoded segment after the base URL.
    pub path: Vec<String>,
    pub query: Vec<(String, String)>,
    /// JSON.
    pub body: Option<String>,
    pub kind: Kind,
}

impl Request {
    /// A GET is a read, and all else a write.
    pub fn new(method: Method, path: &[&str]) -> Self {
        let kind = if method == Method::Get { Kind::Read } else { Kind::Write };
        let path = path.iter().map(|segment| segment.to_string()).collect();
        Self { method, path, query: Vec::new(), body: None, kind }
    }

    pub fn get(path: &[&str]) -> Self {
        Self::new(Method::Get, path)
    }

    /// Adds the members of a flat struct or JSON object, leaving out those that are null.
    #[must_use]
    pub fn query(mut self, parameters: &impl Serialize) -> Self {
        if let Ok(Value::Object(members)) = serde_json::to_value(parameters) {
            self.query.extend(members.into_iter().filter_map(|(name, value)| match value {
                Value::Null => None,
                Value::String(text) => Some((name, text)),
                other => Some((name, other.to_string())),
            }));
        }
        self
    }

    pub fn json(self, body: &impl Serialize) -> Result<Self> {
        let body = serde_json::to_string(body).map_err(|error| {
            Error::refused("invalid_request", format!("cannot write the request: {error}"))
        })?;
        Ok(Self { body: Some(body), ..self })
    }

    /// For a POST that changes nothing, such as a dry run.
    #[must_use]
    pub fn reading(self) -> Self {
        Self { kind: Kind::Read, ..self }
    }

    /// For a write that the server deduplicates by id. Only a PUT is retried even so.
    #[must_use]
    pub fn deduplicated(self) -> Self {
        Self { kind: if self.method == Method::Put { Kind::Replayable } else { self.kind }, ..self }
    }
}

impl From<Method> for reqwest::Method {
    fn from(method: Method) -> Self {
        match method {
            Method::Get => Self::GET,
            Method::Post => Self::POST,
            Method::Put => Self::PUT,
            Method::Patch => Self::PATCH,
            Method::Delete => Self::DELETE,
        }
    }
}
