//! How the OpenAPI document describes the model's types, which know nothing of it.

use serde::Serialize;
use utoipa::ToSchema;

/// `default` and `no_ff` make a version with two parents, `squash` makes one with a single parent,
/// and `ff_only` moves the target to the source's tip.
#[derive(ToSchema)]
#[schema(rename_all = "snake_case")]
pub enum MergeStyle {
    Default,
    Squash,
    NoFf,
    FfOnly,
}

/// The answer to one conflict.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum Decision {
    Side { id: String, take: TakeSide },
    Text { id: String, take: TakeText, text: String },
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TakeSide {
    Ours,
    Theirs,
    Base,
    Both,
    BothReversed,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TakeText {
    Text,
}
