//! How the OpenAPI document describes the model's types, which know nothing of it.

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

#[derive(ToSchema)]
#[schema(rename_all = "kebab-case")]
pub enum Take {
    Ours,
    Theirs,
    Base,
    Both,
    BothReversed,
    Text,
}

/// The answer to one conflict.
#[derive(ToSchema)]
pub struct Decision {
    pub id: String,
    pub take: Take,
    /// Required when `take` is `text`.
    #[schema(nullable = false)]
    pub text: Option<String>,
}
