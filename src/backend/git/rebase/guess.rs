//! Replays a run of commits with one `merge-tree` in place of one each.
//!
//! Each commit needs the result of the one before, so git cannot be handed them all at once. We
//! merge the files ourselves, as a guess, and then have git merge all the same files side by side.
//! A commit counts only if git came to the same bytes for it and for all before it.

use super::series::Series;
use crate::backend::Result;
use crate::backend::git::attributes::{AttributeTree, read_attributes};
use crate::backend::git::history::Commit;
use crate::backend::git::objects::Kind;
use crate::backend::git::oid::{Entry, Oid};
use crate::backend::git::repo::Repo;
use crate::backend::git::three_way::Report;
use crate::merge::{self, Inputs, Place};
use crate::model::{Decisions, FilePath, Text};

/// A commit that applies cleanly.
pub struct Applied {
    pub commit: Oid,
    pub before: Oid,
    pub after: Oid,
}

struct Guess {
    /// How many commits were applied before it.
    step: usize,
    path: FilePath,
    sides: [Entry; 3],
    result: Entry,
}

/// The first of `commits`, as far as they are sure to apply cleanly on `tree`, which has these
/// `attributes`.
pub fn apply<'a>(
    repo: &Repo,
    series: &Series,
    commits: impl Iterator<Item = &'a Commit>,
    mut tree: Oid,
    attributes: &AttributeTree,
) -> Result<Vec<Applied>> {
    let (mut applied, mut guesses) = (Vec::new(), Vec::new());
    // Under these settings, how any file is merged may depend on its name.
    if repo.flag("merge.renormalize")? == Some(true) || repo.setting("merge.default")?.is_some() {
        return Ok(applied);
    }
    for commit in commits {
        let step = applied.len();
        let mut merge_file = |path, sides| {
            let result = guess(repo, &path, sides)?;
            guesses.extend(result.map(|result| Guess { step, path, sides, result }));
            Ok(result)
        };
        let trees = [series.parent_tree(repo, commit)?, tree, commit.tree];
        let Some(after) = repo.merge_by_file(trees, &mut merge_file)? else { break };
        applied.push(Applied { commit: commit.id, before: tree, after });
        if !repo.same_attributes(tree, after)? {
            break;
        }
        tree = after;
    }
    guesses.retain(|guess| guess.step < applied.len());
    if let Some(unconfirmed) = guesses.get(confirm(repo, &guesses, attributes)?) {
        applied.truncate(unconfirmed.step);
    }
    Ok(applied)
}

fn guess(repo: &Repo, path: &FilePath, sides: [Entry; 3]) -> Result<Option<Entry>> {
    let [base, ours, theirs] = sides.map(|side| -> Result<_> {
        let bytes = repo.find_object(&side.id.to_string())?.and_then(|blob| blob.bytes);
        Ok(bytes.filter(|bytes| merge::is_text(bytes)))
    });
    let (base @ Some(_), Some(ours), Some(theirs)) = (base?, ours?, theirs?) else { return Ok(None) };
    let document = merge::merge_file(Place { path, step: None }, &Inputs { base, ours, theirs });
    let Some(bytes) = merge::resolve(&document, &Decisions::new()) else { return Ok(None) };
    let [base, ours, theirs] = sides.map(|side| side.mode);
    Ok(Some(Entry { mode: if base == ours { theirs } else { ours }, id: repo.write(Kind::Blob, &bytes)? }))
}

/// How many of the first guesses are right. Git gets each file under a number, which is the same
/// merge unless either name has a driver.
fn confirm(repo: &Repo, guesses: &[Guess], attributes: &AttributeTree) -> Result<usize> {
    if guesses.is_empty() {
        return Ok(0);
    }
    let mut files: Vec<_> = (0..).map(|number: u32| Text(number.to_string().into())).zip(guesses).collect();
    let names = files.iter().flat_map(|(number, guess)| [number, &guess.path]);
    let found = read_attributes(|args| attributes.git(repo, args), names)?;
    let is_plain = |name: &FilePath| found.get(name).is_some_and(|attributes| !attributes.own_driver);
    files.truncate(
        files.iter().take_while(|(number, guess)| is_plain(number) && is_plain(&guess.path)).count(),
    );
    if files.is_empty() {
        return Ok(0);
    }
    let [base, ours, theirs] = [0, 1, 2].map(|side| {
        let entries = files.iter().map(|(number, guess)| (number.clone(), Some(guess.sides[side])));
        repo.edit_tree(repo.empty_tree()?, &entries.collect())
    });
    let report = Report::of_trees(repo, attributes, [base?, ours?, theirs?])?;
    for (index, (number, guess)) in files.iter().enumerate() {
        if report.unmerged.contains_key(number) || repo.entry(report.tree, number)? != Some(guess.result) {
            return Ok(index);
        }
    }
    Ok(files.len())
}
