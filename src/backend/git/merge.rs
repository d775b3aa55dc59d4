//! `tiebreak merge`.

use std::sync::Arc;

use super::attributes::AttributeTree;
use super::command::{both, refused_saying};
use super::commit::Committer;
use super::history::Origin;
use super::hooks::{AfterHook, CommitKind, Hooks};
use super::landing::Landing;
use super::oid::Oid;
use super::plan::{Planned, Tips, bound_to};
use super::refs::{Rev, short_name};
use super::repo::Repo;
use super::three_way::Merged;
use super::work_tree::in_the_way;
use super::write::Write;
use crate::backend::{Error, Observer, Result};
use crate::model::{Abilities, Choices, ConflictedFile, MergeStyle, Operation, Preview, Sides, preview_hash};

pub struct Merge {
    preview: Arc<Preview>,
    target: Rev,
    source: Rev,
    way: Way,
    merged: Merged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Way {
    UpToDate,
    FastForward,
    Commit,
    Squash,
}

pub fn plan(
    repo: &Arc<Repo>,
    source: &str,
    into: Option<&str>,
    style: MergeStyle,
    observer: &Observer,
) -> Result<Merge> {
    let target = repo.target(into, observer)?;
    let (holder, source) = both(|| repo.holder(&target), || repo.source(source, &target, observer));
    let (source, holder) = (source?, holder?);
    let (attributes, base) =
        both(|| AttributeTree::new(repo, target.commit), || repo.merge_base(&target, &source));
    let (base, attributes) = (base?, attributes?);
    let way = way(repo, &target, &source, base, style)?;
    let sides = Sides { base: base.short(), ours: target.name.clone(), theirs: source.name.clone() };
    let commits = [target.commit, source.commit];

    observer.note(format!("merging {} into {}", source.name, target.name));
    let merge = || match way {
        Way::UpToDate => Ok(Merged::clean(repo.tree_of(target.commit)?)),
        _ if base == target.commit => Ok(Merged::clean(repo.tree_of(source.commit)?)),
        _ => Merged::of_commits(repo, &attributes, commits, &sides),
    };
    let (message, merged) = both(|| default_message(repo, &target, &source, way), merge);
    let merged = merged?;

    let operation = Operation::Merge { source: source.name.clone(), into: Some(target.name.clone()), style };
    let bound = bound_to(&tips(&target, &source));
    // A colleague's clone may know the same commit by another name.
    let unnamed = Operation::Merge { source: String::new(), into: Some(target.name.clone()), style };
    let hash = preview_hash(&unnamed, &bound).with(format!("{way:?}")).with(merged.tree.raw()).finish();
    let mut preview = Preview::new(operation, hash, bound, sides);
    let (in_the_way, described) = both(
        || in_the_way(holder.as_deref(), target.commit, merged.tree),
        || merged.describe(repo, commits, &mut preview),
    );
    described?;
    let (ours, theirs) = (&target.name, &source.name);
    let effect = match way {
        Way::FastForward => format!("Fast-forward {ours} to {}", source.commit.short()),
        Way::Squash => format!("Add one commit to {ours} with all the changes of {theirs}"),
        _ => format!(
            "Add a merge commit to {ours}, with parents {} and {}",
            target.commit.short(),
            source.commit.short()
        ),
    };
    if way == Way::UpToDate || way == Way::Squash && preview.changes.is_empty() {
        preview.no_change = Some(format!("{ours} already contains {theirs}"));
    } else {
        preview.effects = [effect].into_iter().chain(side_effect(&target, holder.as_deref())).collect();
        preview.blocked = in_the_way?;
        preview.message = message?;
    }
    let edit = preview.message.is_some();
    preview.abilities = Abilities { edit, check: true, remote: target.remote.is_some(), save_early: false };
    Ok(Merge { preview: Arc::new(preview), target, source, way, merged })
}

/// What else moving `target` does, for the Submit screen.
pub fn side_effect(target: &Rev, holder: Option<&Repo>) -> Option<String> {
    let push = target.remote.as_ref().map(|branch| {
        format!("Push to {}, if {} is still at {}", branch.remote, target.name, target.commit.short())
    });
    push.or(holder.map(|holder| format!("Update the files in {}", holder.dir().display())))
}

fn tips(target: &Rev, source: &Rev) -> Tips {
    vec![("target_tip", target.clone()), ("source_tip", source.clone())]
}

fn way(repo: &Repo, target: &Rev, source: &Rev, base: Oid, style: MergeStyle) -> Result<Way> {
    let style = if style == MergeStyle::Default { configured_style(repo, target)? } else { style };
    // As git does, record an annotated tag that is not one of this repository's own.
    let foreign_tag = source.object != source.commit && !source.full_name().starts_with("refs/tags/");
    Ok(match style {
        _ if base == source.commit => Way::UpToDate,
        MergeStyle::Squash => Way::Squash,
        MergeStyle::FfOnly if base != target.commit => {
            let (ours, theirs) = (&target.name, &source.name);
            let message = format!(
                "{ours} has commits that {theirs} lacks, so it cannot fast-forward; use --no-ff, or rebase"
            );
            return Err(Error::refused("not_fast_forward", message));
        }
        MergeStyle::FfOnly => Way::FastForward,
        MergeStyle::Default if base == target.commit && !foreign_tag => Way::FastForward,
        _ => Way::Commit,
    })
}

fn configured_style(repo: &Repo, target: &Rev) -> Result<MergeStyle> {
    let style = match (repo.setting("merge.ff")?.as_deref(), repo.flag("merge.ff")?) {
        (Some("only"), _) => MergeStyle::FfOnly,
        (_, Some(false)) => MergeStyle::NoFf,
        _ => MergeStyle::Default,
    };
    let options = repo.setting(&format!("branch.{}.mergeoptions", target.name))?.unwrap_or_default();
    Ok(options.split_whitespace().fold(style, |style, option| match option {
        "--squash" => MergeStyle::Squash,
        "--no-ff" => MergeStyle::NoFf,
        "--ff-only" => MergeStyle::FfOnly,
        "--ff" => MergeStyle::Default,
        _ => style,
    }))
}

fn default_message(repo: &Repo, target: &Rev, source: &Rev, way: Way) -> Result<Option<String>> {
    match way {
        Way::UpToDate | Way::FastForward => Ok(None),
        Way::Squash => {
            let range = format!("{}..{}", target.commit, source.commit);
            let log = repo.git(&["rev-list", "--pretty=medium", "--encoding=UTF-8", &range, "--"]).line()?;
            Ok(Some(format!("Squashed commit of the following:\n\n{log}")))
        }
        Way::Commit => {
            let name = &source.name;
            let what = match source.full_name().split('/').take(2).collect::<Vec<_>>()[..] {
                ["refs", "heads"] => format!("branch '{name}' of ."),
                ["refs", "remotes"] => format!("remote-tracking branch '{name}' of ."),
                ["refs", "tags"] => format!("tag '{name}' of ."),
                _ => format!("commit '{}'", name.replace('\n', " ")),
            };
            let into = short_name(target.remote.as_ref().map_or(&target.name, |branch| &branch.reference));
            let call = repo
                .git(&["fmt-merge-msg", "--into-name", into])
                .input(format!("{}\t\t{what}\n", source.object));
            // Git leaves out of the message whatever HEAD already contains.
            let head = repo.as_if_on(target)?;
            head.iter().fold(call, |call, head| head.aim(call)).line().map(Some)
        }
    }
}

pub fn verify_signature(repo: &Repo, source: &Rev) -> Result<()> {
    if repo.flag("merge.verifysignatures")? != Some(true) {
        return Ok(());
    }
    // Unless the user has set a level, `git merge` demands more trust than `verify-commit`.
    let trust =
        format!("gpg.minTrustLevel={}", repo.setting("gpg.mintrustlevel")?.as_deref().unwrap_or("marginal"));
    let (good, said) = repo.git(&["-c", &trust, "verify-commit"]).ids([source.commit]).transcript()?;
    let message =
        format!("the tip of {} has no trusted signature, which merge.verifySignatures demands", source.name);
    if good { Ok(()) } else { Err(refused_saying("bad_signature", message, said)) }
}

impl Planned for Merge {
    fn preview(&self) -> &Arc<Preview> {
        &self.preview
    }

    fn tips(&self) -> Tips {
        tips(&self.target, &self.source)
    }

    fn origins(&self, _: &ConflictedFile) -> [Origin; 2] {
        let (ours, theirs) = (self.target.commit, self.source.commit);
        [Origin::Among { tip: ours, not: Some(theirs) }, Origin::Among { tip: theirs, not: Some(ours) }]
    }

    fn result(&self, repo: &Repo, choices: &Choices, _: &Observer) -> Result<Oid> {
        self.merged.result(repo, choices)
    }

    fn prepare(
        &self,
        repo: &Arc<Repo>,
        choices: &Choices,
        message: Option<&str>,
        observer: &Observer,
    ) -> Result<Write> {
        let Self { target, source, way, .. } = self;
        verify_signature(repo, source)?;
        let holder = repo.holder(target)?;
        let home = holder.as_ref().unwrap_or(repo);
        let mut hooks = Hooks::new(home, observer)?;
        let (ours, theirs) = (&target.name, &source.name);
        let mut commit = |kind, parents: &[Oid]| {
            let tree = self.merged.result(repo, choices)?;
            let message = hooks.before_commit(kind, target, tree, message.unwrap_or_default())?;
            Committer::new(home, observer)?.commit(tree, parents, None, &message)
        };
        let (new, how, summary) = match way {
            Way::UpToDate | Way::FastForward => {
                (source.commit, "Fast-forward", format!("Fast-forwarded {ours} to {theirs}"))
            }
            Way::Commit => {
                let new = commit(CommitKind::MERGE, &[target.commit, source.commit])?;
                (new, "Merge made by the 'ort' strategy.", format!("Merged {theirs} into {ours}"))
            }
            Way::Squash => (
                commit(CommitKind::SQUASH, &[target.commit])?,
                "Squashed",
                format!("Squashed {theirs} into {ours}"),
            ),
        };
        let after: &[_] = match way {
            // These hooks look at HEAD and the files, so they are told only when those moved.
            _ if holder.is_none() => &[],
            Way::Squash => &[AfterHook::new("post-merge", &["1"]), AfterHook::new("post-commit", &[])],
            _ => &[AfterHook::new("post-merge", &["0"])],
        };
        Ok(Write::from(Landing {
            sources: vec![source.clone()],
            action: format!("merge {theirs} into {ours}"),
            summary: format!("{summary} ({})", new.short()),
            reflog: format!("merge {theirs}: {how}"),
            notes: hooks.notes,
            hooks: after.to_vec(),
            ..Landing::new(&self.preview.operation, target, new, holder.as_deref())
        }))
    }
}
