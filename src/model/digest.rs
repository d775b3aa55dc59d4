//! SHA-256 over a sequence of values: preview hashes, draft hashes and conflict ids.

use sha2::{Digest, Sha256};

/// Each value is preceded by its length, so two different sequences never feed the same bytes.
#[derive(Clone, Default)]
pub struct Hasher(Sha256);

impl Hasher {
    pub fn new() -> Self {
        Self::default()
    }

    #[must_use]
    pub fn with(mut self, value: impl AsRef<[u8]>) -> Self {
        let value = value.as_ref();
        self.0.update((value.len() as u64).to_be_bytes());
        self.0.update(value);
        self
    }

    /// An absent value differs from an empty one.
    #[must_use]
    pub fn with_optional(self, value: Option<impl AsRef<[u8]>>) -> Self {
        match value {
            Some(value) => self.with("+").with(value),
            None => self.with("-"),
        }
    }

    /// The hash in lower-case hex.
    pub fn finish(self) -> String {
        hex::encode(self.0.finalize())
    }
}

/// Seven characters that tell an id from others: the first of a hash, else the last, since UUIDv7s
/// and prefixed ids all start alike.
pub fn short(id: &str) -> &str {
    let is_hash = id.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_hash { id.get(..7) } else { id.get(id.len().saturating_sub(7)..) }.unwrap_or(id)
}
