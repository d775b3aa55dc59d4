//! The preview of three files.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use async_trait::async_trait;
use bstr::ByteSlice;
use bytes::Bytes;
use uuid::Uuid;

use super::disk::{self, Contents, Paths};
use super::{Inputs, Write};
use crate::backend::spawning::start_child;
use crate::backend::{Error, Intent, Observer, Plan, Resend, Result, blocking};
use crate::merge::{self, Place};
use crate::model::{
    Answers, Change, Choices, Conflict, ConflictKind, ConflictedFile, Content, Decision, Decisions, Document,
    MAX_TEXT_BYTES, Operation, Preview, Problem, Status, Take, Text, preview_hash,
};

pub struct FilePlan {
    preview: Arc<Preview>,
    inputs: Inputs,
    paths: Paths,
    contents: Contents,
    merged: Merged,
    /// The output is the starting point, but may be left from other inputs.
    doubt: Option<Problem>,
}

enum Merged {
    Clean(Bytes),
    Lines(Arc<Document>),
    Whole(Arc<Document>),
}

impl FilePlan {
    pub fn new(inputs: Inputs, out: &Path) -> Result<Self> {
        let absolute = |path: &Path| disk::absolute(path).map(|path| Text::from(path.as_path()));
        let paths = Paths {
            base: absolute(&inputs.base)?,
            ours: absolute(&inputs.ours)?,
            theirs: absolute(&inputs.theirs)?,
            out: out.into(),
        };
        let contents = paths.read()?;
        let start = if inputs.driver { None } else { starting_point(&contents, out) };
        let mut effects = vec![format!("Writes {}.", paths.out)];
        if start.is_some() {
            effects.push("The edits already made in that file are part of the result.".into());
        }
        let doubt = start
            .clone()
            .filter(|_| !git_has_conflict(out))
            .and_then(|start| departure(&inputs, &contents, start));
        let merged = merge_contents(&inputs, &contents, start);

        let bound = contents.bound();
        let hasher = preview_hash(&Operation::File, &bound).with(inputs.name.as_bytes());
        let (hash, after, document) = match &merged {
            Merged::Clean(bytes) => (hasher.with(bytes), Some(bytes.clone()), None),
            Merged::Lines(document) | Merged::Whole(document) => {
                let hasher =
                    document.conflicts.iter().fold(hasher, |hasher, conflict| hasher.with(&conflict.id));
                let pieces = merge::pieces(document, |_| Decision::Ours);
                (pieces.iter().fold(hasher, |hasher, piece| hasher.with(piece)), None, Some(document.clone()))
            }
        };
        let path = inputs.name.clone();
        let mut preview = Preview::new(Operation::File, hash.finish(), bound, inputs.sides.clone());
        preview.effects = effects;
        preview.abilities.edit = true;
        preview.abilities.save_early = inputs.driver && matches!(merged, Merged::Lines(_));
        if let Some(result) = &after {
            preview.problems = merge::problems(&path, &[&contents.ours, &contents.theirs], result);
        }
        preview.changes.push(Change {
            path: path.clone(),
            status: if document.is_some() { Status::Conflicted } else { Status::Modified },
            from: None,
            before: Some(Content::Inline(contents.ours.clone())),
            after: after.map(Content::Inline),
            note: None,
            editable: !matches!(merged, Merged::Whole(_)),
        });
        preview.files.extend(document.map(|document| ConflictedFile { path, step: None, document }));
        Ok(Self { preview: Arc::new(preview), inputs, paths, contents, merged, doubt })
    }

    fn result(&self, choices: &Choices) -> Option<Bytes> {
        if let Some(text) = choices.edits.get(&self.inputs.name) {
            return Some(text.0.clone());
        }
        match &self.merged {
            Merged::Clean(bytes) => Some(bytes.clone()),
            Merged::Lines(document) => {
                Some(merge::resolve(document, &choices.decisions).unwrap_or_else(|| {
                    merge::with_markers(
                        document,
                        &choices.decisions,
                        &self.inputs.sides,
                        self.inputs.marker_size,
                    )
                }))
            }
            Merged::Whole(document) => match choices.decisions.get(&document.conflicts.first()?.id)? {
                Decision::Ours => Some(self.contents.ours.clone()),
                Decision::Theirs => Some(self.contents.theirs.clone()),
                Decision::Base => Some(self.contents.base.clone()),
                _ => None,
            },
        }
    }
}

/// The output, with the size of its markers, if it is this merge as someone has left it.
/// Otherwise it is just a file to replace.
fn starting_point(contents: &Contents, path: &Path) -> Option<(Bytes, usize)> {
    let out = contents.out.as_ref().filter(|out| !out.is_empty() && merge::is_text(out))?;
    let inputs = [&contents.base, &contents.ours, &contents.theirs];
    if inputs.contains(&out) {
        return None;
    }
    let opening = out.lines().find_map(|line| {
        let size = line.find_not_byteset("<").filter(|size| *size >= 3 && line.get(*size) == Some(&b' '))?;
        inputs.iter().all(|input| !input.contains_str(line)).then_some(size)
    });
    let size = opening.or_else(|| git_has_conflict(path).then_some(merge::DEFAULT_MARKER_SIZE))?;
    Some((out.clone(), size))
}

/// Where a marked output first differs from what the inputs give, alone or after `--auto`. That may be an
/// edit, or a change that an input has had since. Only git vouches for its markers being current.
fn departure(inputs: &Inputs, contents: &Contents, (marked, marker_size): (Bytes, usize)) -> Option<Problem> {
    let (place, sides) = (Place { path: &inputs.name, step: None }, contents.sides());
    let readings = |document: &Document, decided: Decisions| {
        [Decision::Ours, Decision::Theirs].map(|side| {
            let all = document.conflicts.iter().map(|conflict| (conflict.id.clone(), side.clone()));
            merge::resolve(document, &all.chain(decided.clone()).collect()).unwrap_or_default()
        })
    };
    let found = readings(&merge::merge_marked(place, &sides, marked, marker_size), Decisions::new());
    let fresh = merge::merge_file(place, &sides);
    let first_difference = |decided| {
        let pairs =
            found.iter().zip(readings(&fresh, decided)).filter(|(found, expected)| *found != expected);
        pairs
            .map(|(found, expected)| found.lines().zip(expected.lines()).take_while(|(a, b)| a == b).count())
            .min()
    };
    let line = first_difference(Decisions::new())?
        .max(first_difference(merge::auto_decide(place.path, &fresh, true))?);
    let message =
        "the output was edited here, or is left from older inputs; accept it, or delete it to start afresh";
    Some(Problem { path: inputs.name.clone(), line: line + 1, message: message.into() })
}

/// Under `git mergetool`, a file without markers is one that the user has finished by hand.
fn git_has_conflict(path: &Path) -> bool {
    let (Some(dir), Some(name)) = (path.parent(), path.file_name()) else { return false };
    let mut git = Command::new("git");
    git.current_dir(dir).args(["--literal-pathspecs", "ls-files", "--unmerged", "--"]).arg(name);
    // mergetool exports these relative to the top of the work tree.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
    git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    start_child(|| git.spawn())
        .and_then(Child::wait_with_output)
        .is_ok_and(|output| !output.stdout.is_empty())
}

fn merge_contents(inputs: &Inputs, contents: &Contents, start: Option<(Bytes, usize)>) -> Merged {
    let Contents { base, ours, theirs, .. } = contents;
    let place = Place { path: &inputs.name, step: None };
    if [base, ours, theirs].iter().all(|side| merge::is_text(side)) {
        let sides = contents.sides();
        let document = match start {
            Some((marked, marker_size)) => merge::merge_marked(place, &sides, marked, marker_size),
            None => merge::merge_file(place, &sides),
        };
        return merge::resolve(&document, &Default::default())
            .map_or_else(|| Merged::Lines(Arc::new(document)), Merged::Clean);
    }
    if ours == base {
        return Merged::Clean(theirs.clone());
    }
    if theirs == base || theirs == ours {
        return Merged::Clean(ours.clone());
    }
    let (kind, why) = if [base, ours, theirs].iter().any(|side| side.len() > MAX_TEXT_BYTES) {
        (ConflictKind::TooLarge, "too large to merge by line")
    } else {
        (ConflictKind::Binary, "not text")
    };
    let digests = [base, ours, theirs].map(|side| disk::digest(Some(side)));
    let describe = |side: &Bytes| Some(format!("{} bytes", side.len()).into());
    let conflict = Conflict {
        kind,
        base: describe(base),
        ours: describe(ours),
        theirs: describe(theirs),
        explanation: Some(
            inputs.sides.fill(&format!("{{ours}} and {{theirs}} both changed this file, which is {why}.")),
        ),
        answers: Answers::Only(vec![Take::Ours, Take::Theirs, Take::Base]),
        ..Conflict::default()
    };
    Merged::Whole(Arc::new(merge::whole_entry(place, conflict, &digests.each_ref().map(String::as_bytes))))
}

#[async_trait]
impl Plan for FilePlan {
    fn preview(&self) -> &Arc<Preview> {
        &self.preview
    }

    async fn bound_now(&self) -> Result<crate::model::Bound> {
        let paths = self.paths.clone();
        blocking(move || Ok(paths.read()?.bound())).await
    }

    async fn objections(&self, _: &Choices) -> Result<Vec<Problem>> {
        Ok(Vec::from_iter(self.doubt.clone()))
    }

    async fn prepare(&self, id: Uuid, choices: &Choices, _: Option<&str>, _: &Observer) -> Result<Intent> {
        let undecided =
            || Error::refused("unresolved_conflicts", "the file is undecided; take one of its versions");
        let result = Text(self.result(choices).ok_or_else(undecided)?);
        let write = Write { paths: self.paths.clone(), bound: self.preview.bound.clone(), result };
        Intent::new(id, format!("write {}", self.paths.out), Resend::Safe, &write)
    }
}
