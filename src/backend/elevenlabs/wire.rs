//! The service's answers, as far as they are used. Unknown fields and enum values are tolerated.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::model;

/// What a version holds. The rest of an agent, such as its phone numbers, is not merged.
const CONFIG_KEYS: [&str; 6] =
    ["name", "tags", "conversation_config", "platform_settings", "workflow", "procedures"];

/// An agent at one version. It holds secrets, so it is neither `Debug` nor `Serialize`.
#[derive(Clone, Deserialize)]
pub struct Agent {
    pub version_id: Option<String>,
    pub main_branch_id: Option<String>,
    conversation_config: Map<String, Value>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl Agent {
    pub fn into_config(mut self) -> Value {
        self.rest.insert("conversation_config".into(), self.conversation_config.into());
        let sections = CONFIG_KEYS.into_iter().filter_map(|key| Some((key, self.rest.remove(key)?)));
        sections.filter(|(_, section)| !section.is_null()).collect()
    }
}

#[derive(Deserialize)]
pub struct Agents {
    pub agents: Vec<AgentSummary>,
    pub next_cursor: Option<String>,
    pub has_more: bool,
}

#[derive(Deserialize)]
pub struct AgentSummary {
    pub agent_id: String,
    pub name: String,
}

/// One page of a list whose pages are numbered from 1.
#[derive(Deserialize)]
pub struct Listing<T> {
    pub results: Vec<T>,
    pub meta: Option<Meta>,
}

#[derive(Deserialize)]
pub struct Meta {
    pub total: Option<usize>,
    pub page_size: Option<usize>,
}

#[derive(Clone, Deserialize)]
pub struct Branch {
    pub id: String,
    pub name: String,
    pub description: String,
    pub last_committed_at: i64,
    pub is_archived: bool,
    pub protection_status: Option<String>,
    pub auto_rebase: Option<bool>,
    pub current_live_percentage: Option<f64>,
    pub base_branch_id: Option<String>,
    pub commits_ahead: Option<u64>,
    pub commits_behind: Option<u64>,
    pub most_recent_versions: Option<Vec<Version>>,
}

#[derive(Deserialize)]
pub struct CreatedBranch {
    pub created_version_id: String,
}

#[derive(Clone, Deserialize)]
pub struct Version {
    pub id: String,
    pub branch_id: String,
    pub version_description: String,
    pub time_committed_secs: i64,
    pub parents: Parents,
    pub access_info: Option<Access>,
}

#[derive(Clone, Deserialize)]
pub struct Parents {
    pub in_branch_parent_id: Option<String>,
    pub out_of_branch_parent_id: Option<String>,
    pub merged_from_version_id: Option<String>,
    pub rebased_from_version_id: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct Access {
    pub creator_name: String,
}

pub fn author(access: &Option<Access>) -> String {
    access.as_ref().map(|access| access.creator_name.clone()).unwrap_or_default()
}

impl Version {
    /// The branch's own parent first, and none twice.
    pub fn parent_ids(&self) -> Vec<String> {
        let Parents {
            in_branch_parent_id,
            out_of_branch_parent_id,
            merged_from_version_id,
            rebased_from_version_id,
        } = &self.parents;
        let mut ids = Vec::new();
        for id in
            [in_branch_parent_id, out_of_branch_parent_id, merged_from_version_id, rebased_from_version_id]
                .into_iter()
                .flatten()
        {
            if !ids.contains(id) {
                ids.push(id.clone());
            }
        }
        ids
    }
}

impl From<Version> for model::Version {
    fn from(version: Version) -> Self {
        Self {
            parents: version.parent_ids(),
            author: author(&version.access_info),
            id: version.id,
            message: version.version_description,
            time: version.time_committed_secs,
        }
    }
}

/// In a rebase the *source* is the branch being rebased, and the *target* is what it pulls from.
#[derive(Deserialize)]
pub struct Preview {
    pub source_tip_version_id: Option<String>,
    pub target_tip_version_id: Option<String>,
    pub conflicts: Option<Vec<FieldConflict>>,
    pub source_identical_to_target: Option<bool>,
    pub merge_error: Option<String>,
    #[serde(flatten)]
    pub agent: Agent,
}

/// A side that is null does not have the field.
#[derive(Deserialize)]
pub struct FieldConflict {
    pub id: Option<String>,
    pub section: String,
    pub path: String,
    pub base_value: Option<Value>,
    pub source_value: Option<Value>,
    pub target_value: Option<Value>,
    pub accepts_custom_value: Option<bool>,
}

/// Percent by branch id.
pub type Split = BTreeMap<String, f64>;

#[derive(Clone, Deserialize)]
pub struct Deployment {
    pub id: String,
    pub traffic_percentage_branch_id_map: Option<Split>,
    pub deployed_at_unix_secs: i64,
    pub is_active: bool,
    pub source: Option<String>,
    pub access_info: Option<Access>,
}

impl Deployment {
    /// Without the shares that are zero.
    pub fn split(&self) -> Split {
        let shares = self.traffic_percentage_branch_id_map.iter().flatten();
        shares.filter(|(_, share)| **share > 0.0).map(|(id, share)| (id.clone(), *share)).collect()
    }
}
