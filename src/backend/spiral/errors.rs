//! The Catalog's error envelope, which has a name and parameters but no message, in words.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::TOKEN_VARIABLE;
use crate::backend::Error;
use crate::backend::http::Response;

pub const BRANCH_NOT_FOUND: &str = "branch_not_found";
pub const REJECTED: &str = "rejected";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Envelope {
    error_name: String,
    parameters: Option<BTreeMap<String, String>>,
}

pub fn stale(cause: &str) -> Error {
    let message = format!("{cause}, so nothing was written; review the new preview");
    Error::Stale { code: "branch_preview_stale".into(), message, instead: None }
}

pub fn explain(response: &Response) -> Error {
    let Envelope { error_name, parameters } = serde_json::from_slice(&response.body).unwrap_or_default();
    let parameters = parameters.unwrap_or_default();
    let of = |name: &str| parameters.get(name).map_or("?", String::as_str);
    let (code, message) = match (response.status, error_name.trim_start_matches("Catalog:")) {
        (_, "StaleHead") => {
            return stale(&format!("a branch moved from {} to {}", of("expected"), of("current")));
        }
        (_, "BranchNotFound") => {
            (BRANCH_NOT_FOUND, format!("there is no branch {}; see tiebreak branch list", of("branch")))
        }
        (_, "CommitNotFound") => {
            ("version_not_found", format!("there is no commit {}; see tiebreak log", of("commitId")))
        }
        (_, "TagNotFound") => {
            (BRANCH_NOT_FOUND, format!("{} is no branch, tag or commit; see tiebreak branch list", of("tag")))
        }
        (_, "NameConflict") => ("branch_exists", format!("the name {} is taken; choose another", of("name"))),
        (_, "AmbiguousMergeBase") => (
            "ambiguous_merge_base",
            format!(
                "the branches have {} merge bases, and Spiral merges only with one; publish the changes on a new branch from the target",
                of("count")
            ),
        ),
        (401, _) => ("unauthorized", format!("Spiral does not accept the token; check {TOKEN_VARIABLE}")),
        (403, _) => ("forbidden", "the token may not do this in the project; ask for the permission".into()),
        (status, "") => {
            (REJECTED, format!("the server answered {status} with no Catalog error; check its address"))
        }
        (status, name) => {
            let details: String = parameters.iter().map(|(key, value)| format!(", {key}: {value}")).collect();
            let next = if status == 404 { "check the project's id" } else { "nothing was written" };
            (REJECTED, format!("Spiral answered {status} {name}{details}; {next}"))
        }
    };
    Error::refused(code, message)
}
