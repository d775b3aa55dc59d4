//! Previews, the state that they are bound to, and the executions of merge and rebase.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{CONFIG_PATH, Config, RevertMode, schema};
use crate::merge::{DataError, Inputs, Place, merge_config};
use crate::model::{
    Bound, Choices, DecisionError, Document, ListedDecision, MergeStyle, Segment, collect_decisions,
    list_decisions,
};

/// What a preview is of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "operation", rename_all = "snake_case")]
pub enum Action {
    Merge {
        source: String,
        target: String,
        #[serde(default)]
        #[schema(value_type = schema::MergeStyle)]
        style: MergeStyle,
    },
    /// Rebases `source` on `target`, and so writes to `source`.
    Rebase {
        source: String,
        target: String,
    },
    Reconcile {
        branch: String,
    },
    Publish {
        branch: String,
    },
    Revert {
        branch: String,
        mode: RevertMode,
        version: String,
    },
}

impl Action {
    /// The branch whose tip or draft it writes.
    pub fn written_branch(&self) -> &str {
        match self {
            Self::Merge { target: branch, .. }
            | Self::Rebase { source: branch, .. }
            | Self::Reconcile { branch }
            | Self::Publish { branch }
            | Self::Revert { branch, .. } => branch,
        }
    }

    /// Asks for all that this action is bound to.
    pub fn state_query(&self) -> StateQuery {
        match self {
            Self::Merge { source, target, .. } | Self::Rebase { source, target } => {
                StateQuery { branch: target.clone(), source: Some(source.clone()) }
            }
            _ => StateQuery { branch: self.written_branch().into(), source: None },
        }
    }

    /// The part of `state` that this action is bound to, as a preview names it.
    pub fn bound(&self, state: &State) -> Bound {
        let tip = Some(&state.tip_version_id);
        let draft = ("draft_hash", state.draft_hash.as_ref());
        let values = match self {
            Self::Merge { .. } | Self::Rebase { .. } => {
                vec![("source_tip", state.source_tip.as_ref()), ("target_tip", tip)]
            }
            Self::Reconcile { .. } | Self::Publish { .. } => {
                vec![("base_version_id", state.base_version_id.as_ref()), ("tip_version_id", tip), draft]
            }
            Self::Revert { .. } => vec![("tip_version_id", tip), draft],
        };
        values.into_iter().filter_map(|(name, value)| Some((name.into(), value?.clone()))).collect()
    }
}

/// The query of `GET /state`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct StateQuery {
    pub branch: String,
    pub source: Option<String>,
}

/// All that a preview can be bound to. It is cheap enough to poll.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct State {
    pub tip_version_id: String,
    pub source_tip: Option<String>,
    /// Of the caller's draft on the branch, if there is one.
    pub base_version_id: Option<String>,
    pub draft_hash: Option<String>,
}

/// The three sides of a merge. Ours is the target's or the branch's tip.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Configs {
    pub base: Config,
    pub ours: Config,
    pub theirs: Config,
}

impl Configs {
    /// The merge that the server and its client both work from.
    pub fn document(&self) -> Result<Document, DataError> {
        let (ours, theirs) = (self.ours.bytes(), self.theirs.bytes());
        // When only one side changed it comes through whole, with its own layout and key order.
        let only = match (self.base == self.ours, self.base == self.theirs) {
            (true, _) => theirs.clone(),
            (_, true) => ours.clone(),
            _ => {
                let place = Place { path: &CONFIG_PATH.into(), step: None };
                return merge_config(place, &Inputs { base: Some(self.base.bytes()), ours, theirs });
            }
        };
        Ok(Document {
            segments: vec![Segment::settled(only)],
            conflicts: Vec::new(),
            sources: vec![ours, theirs],
        })
    }
}

/// What an action would do now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Preview {
    /// With a revert's version as a full id.
    pub action: Action,
    pub preview_hash: String,
    #[schema(value_type = std::collections::BTreeMap<String, String>)]
    pub bound: Bound,
    pub configs: Configs,
    pub conflicts: Vec<Conflict>,
    /// The version behind `configs.base`; the newest, if that was merged from several.
    pub base_version_id: String,
    /// The message that a new version gets unless it is given one.
    pub message: Option<String>,
    /// Why executing it would write nothing.
    pub no_change: Option<String>,
    /// What the written branch asks of a new version. Above zero it takes a proposal or a `reason`.
    pub approvals_required: u32,
    /// For a publish: the earlier version of the branch that the draft would restore.
    pub restores: Option<String>,
}

impl Preview {
    /// Whether it is of a draft that must be reconciled before it is published.
    pub fn draft_is_stale(&self) -> bool {
        self.bound.get("base_version_id").is_some_and(|base| Some(base) != self.bound.get("tip_version_id"))
    }
}

/// One thing to decide. A side is absent where it has no such field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Conflict {
    pub id: String,
    /// A JSON Pointer.
    pub field: Option<String>,
    pub base: Option<String>,
    pub ours: Option<String>,
    pub theirs: Option<String>,
}

/// What turns a preview into a result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Resolution {
    /// Exactly one for each conflict.
    #[schema(value_type = Vec<schema::Decision>)]
    pub decisions: Vec<ListedDecision>,
    /// The text of the whole result, which wins over the decisions.
    pub edit: Option<String>,
    /// The hash of the result as the user saw it. The server refuses to write anything else.
    pub config_hash: Option<String>,
}

impl Resolution {
    /// `result` is what the user saw. Fails if the edit is not UTF-8.
    pub fn new(choices: &Choices, result: &[u8]) -> Result<Self, std::str::Utf8Error> {
        let edit = choices.edits.get(&CONFIG_PATH.into()).map(|text| str::from_utf8(text.as_bytes()));
        Ok(Self {
            decisions: list_decisions(&choices.decisions),
            edit: edit.transpose()?.map(String::from),
            config_hash: Some(super::config_hash(result)),
        })
    }

    pub fn choices(&self) -> Result<Choices, DecisionError> {
        Ok(Choices {
            decisions: collect_decisions(self.decisions.clone())?,
            edits: self.edit.iter().map(|text| (CONFIG_PATH.into(), text.as_str().into())).collect(),
            ..Choices::default()
        })
    }
}

/// The query of `GET /merge`, which gives a `Preview`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct MergeQuery {
    pub source: String,
    pub target: String,
    #[serde(default)]
    #[param(value_type = Option<schema::MergeStyle>)]
    pub style: MergeStyle,
}

/// `POST /merge` answers with `Landed`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Merge {
    pub transaction_id: Option<Uuid>,
    pub source: String,
    pub target: String,
    #[serde(default)]
    #[schema(value_type = schema::MergeStyle)]
    pub style: MergeStyle,
    pub source_tip: String,
    pub target_tip: String,
    pub preview_hash: String,
    #[serde(default)]
    pub resolution: Resolution,
    pub message: Option<String>,
    /// Why an admin overrides the approval rule. It stays in the history.
    pub reason: Option<String>,
}

/// The query of `GET /rebase`, which gives a `Preview`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RebaseQuery {
    /// The branch to rebase.
    pub source: String,
    /// Its upstream.
    pub target: String,
}

/// `POST /rebase` makes one version on `source`, whose parents are the two tips, and answers with
/// `Landed`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rebase {
    pub transaction_id: Option<Uuid>,
    pub source: String,
    pub target: String,
    pub source_tip: String,
    pub target_tip: String,
    pub preview_hash: String,
    #[serde(default)]
    pub resolution: Resolution,
    pub message: Option<String>,
    /// Why an admin overrides the approval rule. It stays in the history.
    pub reason: Option<String>,
}
