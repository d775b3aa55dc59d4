//! The decisions document: choices bound to a preview hash, as scripts and colleagues pass them.

use serde::{Deserialize, Serialize};

use super::Error;
use crate::backend;
use crate::model::{
    Choices, FilePath, ListedDecision, Preview, Text, collect_decisions, list_decisions, short,
};

/// Unknown fields are refused: a misspelt `edits` must not land a result without them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Submission {
    pub preview_hash: String,
    /// If given, the choices must give exactly this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result_hash: Option<String>,
    #[serde(default)]
    pub decisions: Vec<ListedDecision>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub drop: Vec<String>,
    #[serde(default)]
    pub accept_problems: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    pub path: FilePath,
    pub text: Text,
}

impl Submission {
    pub fn new(preview: &Preview, choices: &Choices) -> Self {
        Self {
            preview_hash: preview.hash.clone(),
            result_hash: Some(choices.result_hash(&preview.hash)),
            decisions: list_decisions(&choices.decisions),
            edits: choices
                .edits
                .iter()
                .map(|(path, text)| Edit { path: path.clone(), text: text.clone() })
                .collect(),
            drop: choices.drop.iter().cloned().collect(),
            ..Self::default()
        }
    }

    /// The choices, if they were made for this very preview.
    pub fn choices(&self, preview: &Preview) -> Result<Choices, Error> {
        if self.preview_hash != preview.hash {
            let message = format!(
                "these decisions are for preview {}, but the preview is now {}; review that one and decide again",
                short(&self.preview_hash),
                short(&preview.hash)
            );
            return Err(backend::Error::stale(&preview.operation, message).into());
        }
        let mut choices =
            Choices { decisions: collect_decisions(self.decisions.clone())?, ..Choices::default() };
        for Edit { path, text } in &self.edits {
            if choices.edits.insert(path.clone(), text.clone()).is_some() {
                return Err(Error::RepeatedEdit(path.clone()));
            }
        }
        for name in &self.drop {
            choices
                .drop
                .insert(commit_named(preview, name).ok_or_else(|| Error::UnknownCommit(name.clone()))?);
        }
        match &self.result_hash {
            Some(expected) if *expected != choices.result_hash(&preview.hash) => Err(Error::ResultDiffers),
            _ => Ok(choices),
        }
    }
}

/// Like git, takes any prefix of four characters or more that only one commit has.
fn commit_named(preview: &Preview, name: &str) -> Option<String> {
    let mut ids = preview.steps.iter().map(|step| &step.commit.id).filter(|id| id.starts_with(name));
    ids.next().filter(|_| name.len() >= 4 && ids.next().is_none()).cloned()
}
