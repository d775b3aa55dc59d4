//! The final content of files, and the faults in it.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

use crate::backend::{self, Plan};
use crate::merge;
use crate::model::{Choices, ConflictedFile, Decision, FilePath, Preview, Problem};

/// The entries that hold a file's text, as opposed to a choice between whole entries. In a rebase
/// a path can have several, of which the last is nearest to the result.
fn text_files(preview: &Preview) -> impl DoubleEndedIterator<Item = &ConflictedFile> {
    preview.files.iter().filter(|file| !file.document.sources.is_empty())
}

/// What `path` will hold. `None` if it is deleted, or if a conflict in it is still undecided.
pub async fn result_of(
    plan: &Arc<dyn Plan>,
    choices: &Choices,
    path: &FilePath,
) -> backend::Result<Option<Bytes>> {
    let preview = plan.preview();
    if let Some(text) = choices.edits.get(path) {
        return Ok(Some(text.0.clone()));
    }
    if let Some(content) = preview.change(path).and_then(|change| change.after.as_ref()) {
        return plan.load(content).await.map(Some);
    }
    let file = text_files(preview).rfind(|file| file.path == *path);
    Ok(file.and_then(|file| merge::resolve(&file.document, &choices.decisions)))
}

/// The problems of the result that `choices` give. Files that are not yet decided have none.
pub async fn problems(plan: &Arc<dyn Plan>, choices: &Choices) -> backend::Result<Vec<Problem>> {
    let preview = plan.preview().clone();
    let mut sources: BTreeMap<FilePath, Vec<Bytes>> =
        text_files(&preview).map(|file| (file.path.clone(), file.document.sources.clone())).collect();
    for path in choices.edits.keys() {
        let Some(change) = preview.change(path).filter(|_| !sources.contains_key(path)) else { continue };
        // A fault of the clean merge is no excuse for the same fault in the edit.
        let sound =
            change.after.as_ref().filter(|_| preview.problems.iter().all(|problem| problem.path != *path));
        let mut loaded = Vec::new();
        for content in change.before.iter().chain(sound) {
            loaded.push(plan.load(content).await?);
        }
        sources.insert(path.clone(), loaded);
    }
    let owned = choices.clone();
    let found = backend::blocking(move || Ok(find(&preview, &owned, &sources))).await?;
    // A result with faults of its own is not worth asking the service about.
    if found.is_empty() { plan.objections(choices).await } else { Ok(found) }
}

fn find(preview: &Preview, choices: &Choices, sources: &BTreeMap<FilePath, Vec<Bytes>>) -> Vec<Problem> {
    let mut results: BTreeMap<_, _> = text_files(preview)
        .map(|file| (&file.path, merge::resolve(&file.document, &choices.decisions)))
        .collect();
    results.extend(choices.edits.iter().map(|(path, text)| (path, Some(text.0.clone()))));
    let superseded = |problem: &&Problem| matches!(results.get(&problem.path), Some(Some(_)));
    let mut found: Vec<_> = preview.problems.iter().filter(|problem| !superseded(problem)).cloned().collect();
    for (path, result) in &results {
        let (Some(result), Some(sources)) = (result, sources.get(*path)) else { continue };
        found.extend(merge::problems(path, &sources.iter().map(Bytes::as_ref).collect::<Vec<_>>(), result));
    }
    // Text typed for a whole entry, such as a file that one side deleted.
    for (file, conflict) in preview.conflicts().filter(|(file, _)| !results.contains_key(&file.path)) {
        if let Some(Decision::Text { text }) = choices.decisions.get(&conflict.id) {
            let sides: Vec<_> = conflict.ours.iter().chain(&conflict.theirs).map(Bytes::as_ref).collect();
            found.extend(merge::problems(&file.path, &sides, text.as_bytes()));
        }
    }
    found
}
