//! The Catalog's answers, as far as they are used. Unknown fields and union tags are tolerated.

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::model::Version;

/// `{"type": "tag", "tag": {…}}`, read into an ordinary enum.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Union<T> {
    Known(T),
    /// The tag of an arm that is newer than this program, or that it cannot read.
    Other(String),
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Union<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut members = serde_json::Map::deserialize(deserializer)?;
        let Some(Value::String(tag)) = members.remove("type") else {
            return Err(D::Error::missing_field("type"));
        };
        let payload = members.remove(&tag);
        Ok(T::deserialize(json!({&tag: payload})).map_or(Self::Other(tag), Self::Known))
    }
}

/// 64-bit numbers travel as decimal strings.
fn decimal<'de, D: Deserializer<'de>, T: std::str::FromStr>(deserializer: D) -> Result<T, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(|_| D::Error::custom("not a decimal number"))
}

/// Names a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selector {
    Branch(String),
    Commit(Uuid),
    Tag(String),
}

impl Serialize for Selector {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Branch(name) => json!({"type": "branch", "branch": {"branch": name}}),
            Self::Commit(id) => json!({"type": "commit", "commit": {"commitId": id}}),
            Self::Tag(name) => json!({"type": "tag", "tag": {"tag": name}}),
        }
        .serialize(serializer)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resolved {
    pub commit_id: Uuid,
}

/// One page of a list. Only a missing token ends the list; an empty page does not.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Paged<T> {
    #[serde(flatten)]
    pub content: T,
    pub next_page_token: Option<String>,
}

#[derive(Deserialize)]
pub struct Branches {
    pub branches: Vec<Branch>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Branch {
    pub branch_id: Uuid,
    pub name: String,
    pub head_commit_id: Uuid,
    pub last_branch_event_id: Uuid,
}

#[derive(Deserialize)]
pub struct Events {
    pub events: Vec<Event>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub branch_id: Uuid,
    pub operation: String,
    pub actor: String,
    #[serde(deserialize_with = "decimal")]
    pub occurred_at_micros: i64,
    pub new_commit_id: Option<Uuid>,
    pub old_name: Option<String>,
    pub message: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Commit {
    pub commit_id: Uuid,
    pub parent_commit_ids: Vec<Uuid>,
    pub actor: String,
    #[serde(deserialize_with = "decimal")]
    pub committed_at_micros: i64,
    pub message: Option<String>,
    pub transaction_id: Option<Uuid>,
}

pub const MICROS: i64 = 1_000_000;

impl From<Commit> for Version {
    fn from(commit: Commit) -> Self {
        Self {
            id: commit.commit_id.to_string(),
            parents: commit.parent_commit_ids.iter().map(Uuid::to_string).collect(),
            message: commit.message.unwrap_or_default(),
            author: commit.actor,
            time: commit.committed_at_micros / MICROS,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Log {
    pub commits: Vec<Commit>,
    pub continuation_commit_ids: Vec<Uuid>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    #[serde(deserialize_with = "decimal")]
    pub ahead_count: u64,
    #[serde(deserialize_with = "decimal")]
    pub behind_count: u64,
}

#[derive(Deserialize)]
pub struct StatePage {
    pub resources: Vec<Resource>,
    pub namespace: Vec<Binding>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    pub descriptor: Descriptor,
    pub version_id: Uuid,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    pub resource_id: Uuid,
    pub kind: String,
    pub service: String,
}

#[derive(Deserialize)]
pub struct Binding {
    #[serde(flatten)]
    pub name: Name,
    pub resource: Resource,
}

/// One place in the namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Name {
    pub parent: Union<Parent>,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Parent {
    ProjectRoot {},
    Resource { resource_id: Uuid },
    Prefix { path: Vec<String>, resource_id: Option<Uuid> },
}

/// What a merge or a revert came to. All of these are HTTP successes.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    AlreadyUpToDate(Heads),
    Mergeable(Heads),
    Revertible(Heads),
    Published(Published),
    Conflict(Clash),
}

/// The commits that the service looked at.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Heads {
    pub source_commit_id: Option<Uuid>,
    #[serde(alias = "currentCommitId")]
    pub target_commit_id: Uuid,
    pub merge_base_commit_id: Option<Uuid>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Published {
    pub commit_id: Uuid,
    #[serde(flatten)]
    pub heads: Heads,
}

#[derive(Deserialize)]
pub struct Clash {
    #[serde(flatten)]
    pub heads: Heads,
    pub resources: Vec<ResourceClash>,
    pub namespace: Vec<Name>,
    pub constraints: Vec<Union<Constraint>>,
}

/// A revert names none of the three versions.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourceClash {
    pub resource_id: Uuid,
    pub base: Option<Uuid>,
    pub ours: Option<Uuid>,
    pub theirs: Option<Uuid>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Constraint {
    AmbiguousBinding(Name),
    BindingTargetsRetiredResource(Name),
    ManagedBinding { resource_id: Uuid },
    NamespaceCycle { resource_id: Uuid },
    ResourceHasChildren { resource_id: Uuid },
    NamespaceRootNotLive { resource_id: Uuid },
    OutsideNamespaceRoot { resource_id: Uuid },
    ParentNotLive { parent: Uuid },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Recovered {
    Published { commit_id: Uuid, parent_commit_ids: Vec<Uuid> },
    NotPublished {},
}
