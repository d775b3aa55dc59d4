//! Changes as a unified diff.

use bytes::Bytes;
use serde_json::Value;
use similar::TextDiff;

use super::answer::Failure;
use super::preview::{change_json, change_line};
use crate::backend::Backend;
use crate::merge;
use crate::model::{Change, Content};

/// After this the diff is still right, but may be longer than it need be.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(2);

/// The changes with their patches: as JSON, and as lines.
pub async fn patches(
    backend: &(dyn Backend + 'static),
    changes: &[Change],
) -> Result<(Value, Vec<String>), Failure> {
    let (mut json, mut lines) = (Vec::new(), Vec::new());
    for change in changes {
        let load = async |content: &Option<Content>| match content {
            Some(content) => backend.load(content).await,
            None => Ok(Bytes::new()),
        };
        let (before, after) = (load(&change.before).await?, load(&change.after).await?);
        let patch = if matches!(change.after, Some(Content::Inline(_))) {
            config_patch(&before, &after)
        } else {
            patch(&before, &after)
        };
        lines.push(change_line(change).trim_start().into());
        lines.extend(patch.lines().map(String::from));
        let mut object = change_json(change);
        object["patch"] = patch.into();
        json.push(object);
    }
    Ok((json.into(), lines))
}

/// A configuration is laid out alike on both sides, with each line of a prompt on its own line.
pub fn config_patch(before: &Bytes, after: &Bytes) -> String {
    patch(&merge::config_for_display(before), &merge::config_for_display(after))
}

fn patch(before: &[u8], after: &[u8]) -> String {
    if !(merge::is_text(before) && merge::is_text(after)) {
        return "Binary content differs\n".into();
    }
    TextDiff::configure().timeout(PATIENCE).diff_lines(before, after).unified_diff().to_string()
}
