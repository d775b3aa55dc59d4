//! Error bodies, of which only the 422 has a published shape, in words.

use serde_json::Value;

use super::TOKEN_VARIABLE;
use crate::backend::Error;
use crate::backend::http::Response;

/// Any 409 that does not name its cause.
pub const CONFLICT: &str = "conflict";
pub const TIP_CHANGED: &str = "branch_tip_changed";

pub fn explain(response: &Response) -> Error {
    let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
    let detail = body.get("detail").unwrap_or(&body);
    let words = match detail {
        // Each item may also echo the `input`, which is left out because it can hold anything.
        Value::Array(faults) => faults.iter().map(fault).collect::<Vec<_>>().join("; "),
        Value::String(text) => text.clone(),
        _ => ["status", "code", "message"]
            .iter()
            .filter_map(|key| detail[key].as_str())
            .collect::<Vec<_>>()
            .join(": "),
    };
    let (code, next) = match response.status {
        401 => ("unauthorized", &*format!("check {TOKEN_VARIABLE}")),
        403 => ("forbidden", "ask for the permission, or for less protection on the branch"),
        404 => ("not_found", "check the ids of the agent and the version"),
        409 if words.contains(TIP_CHANGED) => (TIP_CHANGED, "preview again"),
        409 => (CONFLICT, "nothing was written"),
        _ => ("rejected", "nothing was written"),
    };
    let words = if words.is_empty() { words } else { format!(" ({words})") };
    Error::refused(code, format!("ElevenLabs answered {}{words}; {next}", response.status))
}

fn fault(item: &Value) -> String {
    let place = item["loc"].as_array().into_iter().flatten();
    let place: Vec<_> =
        place.map(|part| part.as_str().map_or_else(|| part.to_string(), String::from)).collect();
    format!("{}: {}", place.join("."), item["msg"].as_str().unwrap_or("invalid"))
}
