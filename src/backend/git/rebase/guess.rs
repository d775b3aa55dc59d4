//! Replays a run of commits with one `merge-tree` in place of one each.
//!
//! Each commit needs the result of the one before, so git cannot be handed them all at once. We
//! merge the files ourselves, as a guess, and then have git merge all the same files side by side.
//! A commit counts only if git came to the same bytes for it and for all before it.

use super::series::Series;
use crate::backend::Result;
use crate::backend::git::attributes::{AttributeTree, read_attributes};
use crate::backend::git::command::both;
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
    if !guesses.is_empty()
        && let Some(wrong) = first_wrong(repo, &guesses, attributes)?
    {
        applied.truncate(wrong.step);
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

/// Git gets each file under a number. That is the same merge, unless either name has a driver.
fn first_wrong<'a>(
    repo: &Repo,
    guesses: &'a [Guess],
    attributes: &AttributeTree,
) -> Result<Option<&'a Guess>> {
    let numbers: Vec<_> = (0..guesses.len()).map(|number| Text(number.to_string().into())).collect();
    let merge = || {
        let [base, ours, theirs] = [0, 1, 2].map(|side| {
            let files = numbers.iter().cloned().zip(guesses.iter().map(|guess| Some(guess.sides[side])));
            repo.edit_tree(repo.empty_tree()?, &files.collect())
        });
        Report::of_trees(repo, attributes, [base?, ours?, theirs?])
    };
    let names = guesses.iter().map(|guess| &guess.path).chain(&numbers);
    let (report, found) = both(merge, || read_attributes(|args| attributes.git(repo, args), names));
    let (report, found) = (report?, found?);
    for (guess, number) in guesses.iter().zip(&numbers) {
        let driven = [&guess.path, number].iter().any(|name| found.get(*name).is_none_or(|it| it.own_driver));
        if driven
            || report.unmerged.contains_key(number)
            || repo.entry(report.tree, number)? != Some(guess.result)
        {
            return Ok(Some(guess));
        }
    }
    Ok(None)
}
