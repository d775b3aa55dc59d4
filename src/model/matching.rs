//! Every conflict gets exactly one decision: the check that the client and the server share.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Conflict, ConflictId, Decision, Decisions, Take};

/// One row of a submitted list: `{"id": "…", "take": "theirs"}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListedDecision {
    pub id: ConflictId,
    #[serde(flatten)]
    pub decision: Decision,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecisionError {
    #[error("conflict {0} is decided more than once; keep one decision for it")]
    Repeated(ConflictId),
    #[error("the preview has no conflict {0}; take the ids from --preview")]
    Unknown(ConflictId),
    #[error("conflict {id} cannot take {}; see its \"takes\" in --preview", take.name())]
    NotAllowed { id: ConflictId, take: Take },
    #[error("{0} still to decide")]
    Missing(Count),
}

impl DecisionError {
    pub fn code(&self) -> &'static str {
        match self {
            Self::Missing(_) => "unresolved_conflicts",
            _ => "invalid_decisions",
        }
    }
}

/// A number and its noun, in the right form: `1 conflict`, `2 conflicts`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count(pub usize, pub &'static str);

impl std::fmt::Display for Count {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} {}{}", self.0, self.1, if self.0 == 1 { "" } else { "s" })
    }
}

pub fn list_decisions(decisions: &Decisions) -> Vec<ListedDecision> {
    decisions
        .iter()
        .map(|(id, decision)| ListedDecision { id: id.clone(), decision: decision.clone() })
        .collect()
}

pub fn collect_decisions(list: Vec<ListedDecision>) -> Result<Decisions, DecisionError> {
    let mut decisions = Decisions::new();
    for ListedDecision { id, decision } in list {
        if decisions.insert(id.clone(), decision).is_some() {
            return Err(DecisionError::Repeated(id));
        }
    }
    Ok(decisions)
}

/// A wrong decision is reported before a missing one.
pub fn match_decisions<'a>(
    conflicts: impl IntoIterator<Item = &'a Conflict>,
    decisions: &Decisions,
) -> Result<(), DecisionError> {
    let by_id: HashMap<_, _> = conflicts.into_iter().map(|conflict| (&conflict.id, conflict)).collect();
    for (id, decision) in decisions {
        let conflict = by_id.get(id).ok_or_else(|| DecisionError::Unknown(id.clone()))?;
        if !conflict.allows(decision.take()) {
            return Err(DecisionError::NotAllowed { id: id.clone(), take: decision.take() });
        }
    }
    match by_id.len() - decisions.len() {
        0 => Ok(()),
        missing => Err(DecisionError::Missing(Count(missing, "conflict"))),
    }
}
