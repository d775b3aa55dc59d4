//! Gathers the unmerged paths that are one file: its old and new names, and made-up ones.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::{Hint, Scene, Stages, Unmerged, Working};
use crate::backend::Result;
use crate::backend::git::oid::{Entry, Mode};
use crate::backend::git::tree::parents;
use crate::model::{FilePath, Text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Ours,
    Theirs,
}

#[derive(Default)]
pub struct Group {
    pub path: FilePath,
    /// The first is where the working copy is.
    pub listed: Vec<FilePath>,
    pub stages: Stages,
    pub dispute: Dispute,
    /// Its old name, if one side renamed it and the other deleted it.
    pub renamed_from: Option<FilePath>,
    /// Git reported that the content did not merge.
    pub content_failed: bool,
}

/// What the sides disagree on, apart from content and mode.
#[derive(Default)]
pub enum Dispute {
    #[default]
    None,
    /// The group's path is our name for it.
    Name {
        from: FilePath,
        theirs: FilePath,
    },
    /// The group's path is in the renamed directory.
    Directory {
        from: FilePath,
        added_by: Side,
    },
    /// The other side has a directory here, perhaps with unmerged files `inside`.
    Clash {
        file_on: Side,
        inside: Vec<(FilePath, Stages)>,
    },
    Stranded {
        added_by: Side,
    },
}

type Groups = BTreeMap<FilePath, Group>;

pub fn groups(scene: &Scene, unmerged: &Unmerged) -> Result<Vec<Group>> {
    let mut groups = Groups::new();
    for (listed, stages) in unmerged {
        let path = scene.real_path(listed, *stages)?;
        let group = groups.entry(path.clone()).or_insert_with(|| Group { path, ..Group::default() });
        let is_file = [stages.ours, stages.theirs].iter().flatten().any(|entry| entry.mode.is_file());
        group.listed.insert(if is_file { 0 } else { group.listed.len() }, listed.clone());
        let Stages { base, ours, theirs } = group.stages;
        group.stages = Stages {
            base: base.or(stages.base),
            ours: ours.or(stages.ours),
            theirs: theirs.or(stages.theirs),
        };
    }
    for group in groups.values_mut() {
        if let Some(file_on) = scene.clash(group)? {
            group.dispute = Dispute::Clash { file_on, inside: Vec::new() };
        }
    }
    // A rename that conflicts twice takes its paths before a lesser hint can.
    let (renames, others): (Vec<_>, Vec<_>) =
        scene.hints.iter().partition(|hint| matches!(hint, Hint::RenamedTwice { .. }));
    for hint in renames.into_iter().chain(others) {
        apply(scene, hint, &mut groups)?;
    }
    fold_into_clashes(&mut groups);
    Ok(groups.into_values().collect())
}

fn apply(scene: &Scene, hint: &Hint, groups: &mut Groups) -> Result<()> {
    let undisputed = |group: &&mut Group| matches!(group.dispute, Dispute::None);
    match hint {
        Hint::Content(path) => {
            if let Some(group) = groups.get_mut(path) {
                group.content_failed = true;
            }
        }
        Hint::RenamedAndDeleted { from, to } => {
            if let Some(group) = groups.get_mut(to) {
                group.renamed_from = Some(from.clone());
            }
        }
        Hint::RenamedTwice { from, ours, theirs } => join_renames(groups, from, ours, theirs),
        Hint::Moved { from, to } => {
            // If another file is already at the new path, the content conflict there is the question.
            let alone = |group: &&mut Group| group.stages.base.is_some() || group.stages.survivor().is_some();
            if let Some(group) = groups.get_mut(to).filter(undisputed).filter(alone) {
                group.dispute = Dispute::Directory { from: from.clone(), added_by: scene.side_with(from)? };
            }
        }
        Hint::Stranded(paths) => {
            for path in paths.iter().filter(|path| scene.working.contains_key(*path)) {
                let dispute = Dispute::Stranded { added_by: scene.side_with(path)? };
                groups.entry(path.clone()).or_insert(Group {
                    path: path.clone(),
                    listed: vec![path.clone()],
                    dispute,
                    ..Group::default()
                });
            }
        }
    }
    Ok(())
}

/// If either new name is also in another conflict, each path is decided by itself instead.
fn join_renames(groups: &mut Groups, from: &FilePath, ours: &FilePath, theirs: &FilePath) {
    let lone = |path| {
        let group = groups.get(path).filter(|group| matches!(group.dispute, Dispute::None))?;
        group.stages.survivor().filter(|_| group.stages.base.is_none())
    };
    let (Some(our_entry), Some(their_entry)) = (lone(ours), lone(theirs)) else { return };
    let Some(old) = groups.get(from).filter(|old| old.stages.ours.or(old.stages.theirs).is_none()) else {
        return;
    };
    let stages = Stages { base: old.stages.base, ours: Some(our_entry), theirs: Some(their_entry) };
    let listed = [ours, theirs, from].into_iter().filter_map(|path| groups.remove(path));
    let listed = listed.flat_map(|group| group.listed).collect();
    let dispute = Dispute::Name { from: from.clone(), theirs: theirs.clone() };
    groups.insert(ours.clone(), Group { path: ours.clone(), listed, stages, dispute, ..Group::default() });
}

/// A side that replaced a directory with a file deleted all that was in it: that is one question.
fn fold_into_clashes(groups: &mut Groups) {
    let is_clash =
        |path: &FilePath| matches!(groups.get(path), Some(Group { dispute: Dispute::Clash { .. }, .. }));
    let folded: Vec<_> = groups
        .values()
        .filter(|group| matches!(group.dispute, Dispute::None) && group.stages.base.is_some())
        .filter(|group| group.stages.survivor().is_some())
        .filter_map(|group| Some((group.path.clone(), parents(&group.path).find(is_clash)?)))
        .collect();
    for (path, parent) in folded {
        if let Some(inner) = groups.remove(&path)
            && let Some(Group { listed, dispute: Dispute::Clash { inside, .. }, .. }) =
                groups.get_mut(&parent)
        {
            listed.extend(inner.listed);
            inside.push((path, inner.stages));
        }
    }
}

impl Scene<'_> {
    /// What a side itself has at `path`.
    pub(super) fn own(&self, side: Side, path: &FilePath) -> Result<Option<Entry>> {
        self.trees[side as usize].map_or(Ok(None), |tree| self.repo.entry(tree, path))
    }

    fn side_with(&self, path: &FilePath) -> Result<Side> {
        Ok(if self.own(Side::Ours, path)?.is_some() { Side::Ours } else { Side::Theirs })
    }

    /// Git moves a file aside to `path~label` when something of another kind wants its path.
    fn real_path(&self, listed: &FilePath, stages: Stages) -> Result<FilePath> {
        let name_start = listed.0.rfind_byte(b'/').map_or(0, |slash| slash + 1);
        let tildes = memchr::memchr_iter(b'~', listed.as_bytes()).filter(|at| *at > name_start);
        let at = |path: &FilePath| Ok([self.own(Side::Ours, path)?, self.own(Side::Theirs, path)?]);
        let kind = stages.ours.or(stages.theirs).map(|entry| entry.mode.noun());
        for tilde in tildes.collect::<Vec<_>>().into_iter().rev() {
            let path = Text(listed.0.slice(..tilde));
            let taken = at(&path)?.iter().flatten().any(|entry| Some(entry.mode.noun()) != kind);
            if kind.is_some() && (taken || listed.0.slice(tilde..) == "~HEAD") && at(listed)? == [None; 2] {
                return Ok(path);
            }
        }
        Ok(listed.clone())
    }

    /// The side whose file is in the way of the other's directory.
    fn clash(&self, group: &Group) -> Result<Option<Side>> {
        let has_file =
            [group.stages.ours, group.stages.theirs].iter().flatten().any(|entry| entry.mode.is_blob());
        let displaced = !group.listed.contains(&group.path)
            || has_file && matches!(self.working.get(&group.path), Some(Working::Directory));
        let kinds = group.stages.ours.zip(group.stages.theirs).map(|(ours, theirs)| [ours, theirs]);
        if !displaced || kinds.is_some_and(|[ours, theirs]| ours.mode.noun() != theirs.mode.noun()) {
            return Ok(None);
        }
        let ours = self.own(Side::Ours, &group.path)?;
        Ok(Some(if ours.is_some_and(|entry| entry.mode == Mode::Directory) {
            Side::Theirs
        } else {
            Side::Ours
        }))
    }
}
