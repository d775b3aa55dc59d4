//! The rule that a revert replaces a draft only when it is told that draft's hash.

use super::{Error, Result};
use crate::model::{Operation, short};
use crate::wire::code;

/// `named` is the hash that the user gave, and `draft` that of the draft which is there.
pub fn check_replacement(
    revert: &Operation,
    named: Option<&String>,
    draft: Option<&String>,
    branch: &str,
) -> Result<()> {
    if named == draft {
        return Ok(());
    }
    let mut instead = revert.clone();
    if let Operation::Revert { replace_draft, .. } = &mut instead {
        *replace_draft = draft.cloned();
    }
    let instead = Some(Box::new(instead));
    let stale = |message| Error::Stale { code: code::DRAFT_HASH_CHANGED.into(), message, instead: None };
    Err(match (named, draft) {
        (None, Some(hash)) => Error::Refused {
            code: code::DRAFT_EXISTS.into(),
            message: format!(
                "you have a draft of {branch}; publish it, or replace it with --replace-draft {hash}"
            ),
            output: None,
            instead,
        },
        (_, Some(hash)) => stale(format!(
            "your draft of {branch} is now {}, not the one to replace; look at it with tiebreak draft show",
            short(hash)
        )),
        (_, None) => stale(format!("your draft of {branch} is gone; revert without --replace-draft")),
    })
}
