//! A configuration as it travels: JSON that is never reprinted.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::model::Hasher;

/// The path under which previews show a configuration.
pub const CONFIG_PATH: &str = "config.json";

/// A JSON document. Its key order, number spelling and inner layout are kept.
// Keep it out of `serde_json::Value`, which respells numbers, and out of flattened or tagged
// containers, from which serde cannot read a raw value.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(value_type = Value)]
pub struct Config(Arc<RawValue>);

impl Config {
    /// Checks the syntax only. White space around the document is dropped.
    pub fn from_text(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }

    pub fn text(&self) -> &str {
        self.0.get()
    }

    pub fn bytes(&self) -> Bytes {
        Bytes::copy_from_slice(self.text().as_bytes())
    }

    pub fn hash(&self) -> String {
        config_hash(self.text().as_bytes())
    }
}

impl PartialEq for Config {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl Eq for Config {}

/// Identifies a configuration's bytes, leaving out the white space around them.
pub fn config_hash(bytes: &[u8]) -> String {
    Hasher::new().with("config").with(bytes.trim_ascii()).finish()
}

/// Covers the base too, so that reconciling a draft always changes its hash.
pub fn draft_hash(base_version_id: &str, config_hash: &str) -> String {
    Hasher::new().with("draft").with(base_version_id).with(config_hash).finish()
}
