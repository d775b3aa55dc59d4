//! Git's own merge of two commits or three trees, in memory, and the tree that choices make of it.

use bstr::ByteSlice;
use bytes::Bytes;

use super::attributes::{AttributeTree, read_attributes};
use super::command::{both, failure, fields};
use super::conflicts::{Conflicts, Hint, Scene, Unmerged, Working, parse_unmerged};
use super::objects::Kind;
use super::oid::{Entry, Oid};
use super::repo::Repo;
use super::tree::Edits;
use crate::backend::{Error, Result};
use crate::model::{Choices, Count, DecisionError, FilePath, Preview, Sides, Text};

/// What `merge-tree` said.
pub struct Report {
    /// Conflicted files are in it with markers, or under a made-up name.
    pub tree: Oid,
    pub unmerged: Unmerged,
    pub hints: Vec<Hint>,
}

impl Report {
    pub fn of_commits(repo: &Repo, attributes: &AttributeTree, [ours, theirs]: [Oid; 2]) -> Result<Self> {
        // One style for everyone keeps the preview hash the same.
        let args = ["-c", "merge.conflictStyle=merge", "merge-tree", "--write-tree", "-z"];
        let output = attributes.git(repo, &args).ids([ours, theirs]).output()?;
        // Git also exits with 1, and no tree, for a commit that it cannot read.
        if !matches!(output.status.code(), Some(0 | 1)) || output.stdout.is_empty() {
            return Err(failure("git merge-tree", &output.stderr));
        }
        let mut report = Self::parse(&output.stdout.into(), repo.id_len)?;
        for hint in &mut report.hints {
            // Git may name only the directory that it left them in.
            if let Hint::Stranded(paths) = hint {
                let list = repo.git(&["--literal-pathspecs", "ls-tree", "-r", "-z", "--name-only"]);
                let list = list.ids([report.tree]).arg("--").args(paths.iter().map(Text::as_path));
                *paths = fields(&list.run()?).collect();
            }
        }
        Ok(report)
    }

    pub fn parse(output: &Bytes, id_len: usize) -> Result<Self> {
        let mut fields = fields(output);
        // A merge driver shares git's standard output, so the id may come after its lines.
        let Text(first) = fields.next().unwrap_or_default();
        let tree = Oid::parse(&first[first.len().saturating_sub(id_len * 2)..])?;
        let unmerged = parse_unmerged(fields.by_ref().take_while(|field| !field.0.is_empty()))?;
        let mut hints = Vec::new();
        while let Some(count) = fields.next().and_then(|count| count.0.to_str().ok()?.parse().ok()) {
            let paths = fields.by_ref().take(count).collect();
            hints.extend(fields.next().and_then(|kind| Hint::parse(kind.as_bytes(), paths)));
            fields.next();
        }
        Ok(Self { tree, unmerged, hints })
    }

    /// Stand-in commits give git the base, since `--merge-base` is newer than the oldest git we
    /// support. Their ids depend on the trees alone.
    pub fn of_trees(repo: &Repo, attributes: &AttributeTree, [base, ours, theirs]: [Oid; 3]) -> Result<Self> {
        let base = repo.stand_in_commit(base, &[], "base")?;
        let ours = repo.stand_in_commit(ours, &[base], "ours")?;
        Self::of_commits(repo, attributes, [ours, repo.stand_in_commit(theirs, &[base], "theirs")?])
    }
}

pub struct Merged {
    pub tree: Oid,
    pub conflicts: Conflicts,
}

impl Merged {
    pub fn clean(tree: Oid) -> Self {
        Self { tree, conflicts: Conflicts::default() }
    }

    /// `trees` are ours and theirs; `step` is the commit that a rebase is replaying.
    pub fn new(
        repo: &Repo,
        attributes: &AttributeTree,
        report: Report,
        trees: [Oid; 2],
        sides: &Sides,
        step: Option<&str>,
    ) -> Result<Self> {
        let Report { tree, unmerged, hints } = report;
        if unmerged.is_empty() && hints.is_empty() {
            return Ok(Self::clean(tree));
        }
        let load = || {
            let mut working = foldhash::HashMap::default();
            for path in unmerged.keys().chain(hints.iter().flat_map(Hint::stranded)) {
                working.extend(repo.entry(tree, path)?.map(|entry| (path.clone(), Working::Stored(entry))));
            }
            let ids = unmerged.values().flat_map(|stages| stages.blobs());
            Ok((repo.blobs(ids.chain(working.values().filter_map(Working::blob)))?, working))
        };
        let (attributes, loaded) =
            both(|| read_attributes(|args| attributes.git(repo, args), unmerged.keys()), load);
        let ((blobs, working), attributes) = (loaded?, attributes?);
        let trees = trees.map(Some);
        let scene =
            Scene { repo, sides, step, trees, hints: &hints, blobs, working, attributes, by_hand: false };
        Ok(Self { tree, conflicts: Conflicts::new(&scene, &unmerged)? })
    }

    pub fn of_commits(
        repo: &Repo,
        attributes: &AttributeTree,
        commits: [Oid; 2],
        sides: &Sides,
    ) -> Result<Self> {
        Self::new(repo, attributes, Report::of_commits(repo, attributes, commits)?, commits, sides, None)
    }

    /// Git is asked only if both sides changed the same entry.
    pub fn of_trees(repo: &Repo, [base, ours, theirs]: [Oid; 3], sides: &Sides) -> Result<Self> {
        if let Some(tree) = repo.merge_apart([base, ours, theirs])? {
            return Ok(Self::clean(tree));
        }
        let attributes = AttributeTree::new(repo, ours)?;
        let report = Report::of_trees(repo, &attributes, [base, ours, theirs])?;
        Self::new(repo, &attributes, report, [ours, theirs], sides, None)
    }

    /// Fills in the changes against `trees`, which are ours and theirs, the conflicts and the problems.
    pub fn describe(&self, repo: &Repo, [ours, theirs]: [Oid; 2], preview: &mut Preview) -> Result<()> {
        let clean = self.conflicts.without_own(repo.diff_with_renames(ours, self.tree)?);
        preview.problems = repo.problems(&clean, theirs)?;
        preview.problems.extend(self.conflicts.problems());
        preview.changes = self.conflicts.changes(&clean);
        preview.files = self.conflicts.files(None).collect();
        Ok(())
    }

    /// The tree after the decisions, which must be complete, and the edits.
    pub fn result(&self, repo: &Repo, choices: &Choices) -> Result<Oid> {
        let settled = self.conflicts.settle_all(repo, choices)?;
        let mut edits = settled.ok_or_else(|| self.conflicts.undecided(choices))?;
        for (path, text) in &choices.edits {
            if !edits.contains_key(path) {
                edits.append(&mut repo.replacing(self.tree, path, text)?);
            }
        }
        repo.edit_tree(self.tree, &edits)
    }
}

impl Conflicts {
    pub fn undecided(&self, choices: &Choices) -> Error {
        let open = |file: crate::model::ConflictedFile| {
            file.document
                .conflicts
                .iter()
                .filter(|conflict| !choices.decisions.contains_key(&conflict.id))
                .count()
        };
        let error = DecisionError::Missing(Count(self.files(None).map(open).sum(), "conflict"));
        Error::refused(error.code(), error.to_string())
    }
}

pub fn not_editable(path: &FilePath) -> Error {
    Error::refused("invalid_decisions", format!("{path} is no regular file in the result; remove its edit"))
}

impl Repo {
    /// The edit that gives a regular file of `tree` new content.
    pub fn replacing(&self, tree: Oid, path: &FilePath, text: &Text) -> Result<Edits> {
        let file = self.entry(tree, path)?.filter(|entry| entry.mode.is_file());
        let mode = file.ok_or_else(|| not_editable(path))?.mode;
        Ok(Edits::from([(path.clone(), Some(Entry { mode, id: self.write(Kind::Blob, text.as_bytes())? }))]))
    }
}
