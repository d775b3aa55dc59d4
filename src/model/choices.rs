//! What the user decided.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{ConflictId, FilePath, Hasher, Text};

/// The answer to one conflict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "take", rename_all = "kebab-case")]
pub enum Decision {
    Ours,
    Theirs,
    Base,
    Both,
    BothReversed,
    Text { text: Text },
}

/// A [`Decision`] without its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Take {
    Ours,
    Theirs,
    Base,
    Both,
    BothReversed,
    Text,
}

impl Decision {
    pub fn take(&self) -> Take {
        match self {
            Self::Ours => Take::Ours,
            Self::Theirs => Take::Theirs,
            Self::Base => Take::Base,
            Self::Both => Take::Both,
            Self::BothReversed => Take::BothReversed,
            Self::Text { .. } => Take::Text,
        }
    }

    pub fn text(&self) -> Option<&Text> {
        match self {
            Self::Text { text } => Some(text),
            _ => None,
        }
    }
}

impl Take {
    /// As in a decisions file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ours => "ours",
            Self::Theirs => "theirs",
            Self::Base => "base",
            Self::Both => "both",
            Self::BothReversed => "both-reversed",
            Self::Text => "text",
        }
    }
}

pub type Decisions = BTreeMap<ConflictId, Decision>;

/// Everything that turns a preview into a result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choices {
    pub decisions: Decisions,
    /// The whole new content of files in the result. An edit wins over the decisions in its file.
    #[serde(with = "pairs")]
    pub edits: BTreeMap<FilePath, Text>,
    /// Full ids of the commits that a rebase leaves out.
    pub drop: BTreeSet<String>,
}

impl Choices {
    pub fn is_empty(&self) -> bool {
        self.decisions.is_empty() && self.edits.is_empty() && self.drop.is_empty()
    }

    /// What an approval covers: the preview, and these choices.
    pub fn result_hash(&self, preview_hash: &str) -> String {
        let mut hasher = Hasher::new().with(preview_hash);
        for (id, decision) in &self.decisions {
            hasher = hasher.with("decision").with(id).with(decision.take().name());
            hasher = hasher.with_optional(decision.text().map(Text::as_bytes));
        }
        for (path, text) in &self.edits {
            hasher = hasher.with("edit").with(path.as_bytes()).with(text.as_bytes());
        }
        self.drop.iter().fold(hasher, |hasher, commit| hasher.with("drop").with(commit)).finish()
    }
}

/// Stores a map as a list of pairs, since a path that is not UTF-8 cannot be a JSON key.
pub mod pairs {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<K: Serialize, V: Serialize, S: Serializer>(
        map: &BTreeMap<K, V>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(map)
    }

    pub fn deserialize<'de, K: Deserialize<'de> + Ord, V: Deserialize<'de>, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<BTreeMap<K, V>, D::Error> {
        Vec::<(K, V)>::deserialize(deserializer).map(BTreeMap::from_iter)
    }
}
