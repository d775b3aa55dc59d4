//! The service's conflicts, which hold only ids, as conflicts that a person can read.

use std::sync::Arc;

use uuid::Uuid;

use super::request::Resolution;
use super::state::{Paths, State};
use super::wire::{Clash, Constraint, Name, ResourceClash, Union};
use crate::backend::{Error, Result};
use crate::merge::{self, Place};
use crate::model::{
    Answers, Caution, Conflict, ConflictKind, ConflictedFile, Decision, FilePath, Sides, Take,
};

const FIX_ELSEWHERE: &str = "Spiral takes no decision for this";

/// One conflict of a preview.
pub struct Found {
    pub file: ConflictedFile,
    /// For a conflict that can be decided: its resolution, with ours as the replacement.
    pub resolution: Option<Resolution>,
}

/// The base, ours and theirs of a merge, and what they are called.
pub struct Scene<'a> {
    states: [&'a State; 3],
    paths: Paths<'a>,
    sides: &'a Sides,
    /// What gets the user past a conflict that cannot be decided.
    way_out: String,
}

impl<'a> Scene<'a> {
    pub fn new(states: [&'a State; 3], result: &'a State, sides: &'a Sides, way_out: String) -> Self {
        let [base, ours, theirs] = states;
        Self { states, paths: Paths::new(&[result, ours, theirs, base]), sides, way_out }
    }

    pub fn conflicts(&self, clash: &Clash) -> Vec<Found> {
        let resources = clash.resources.iter().map(|resource| self.resource(resource));
        let names = clash.namespace.iter().map(|name| self.name(name));
        let constraints = clash.constraints.iter().enumerate().map(|(index, it)| self.constraint(index, it));
        let mut found: Vec<_> = resources.chain(names).chain(constraints).collect();
        if found.is_empty() {
            found.push(self.constraint(0, &Union::Other("a conflict that it does not describe".into())));
        }
        found.sort_by(|a, b| a.file.path.cmp(&b.file.path));
        found
    }

    fn resource(&self, clash: &ResourceClash) -> Found {
        let id = clash.resource_id;
        let path = self.paths.of_resource(id);
        let held = self.states.map(|state| state.resources.get(&id));
        let versions = held.map(|resource| resource.map(|it| it.version_id.to_string()));
        let Sides { ours, theirs, .. } = self.sides;
        let (Some(base_version), Some(our_version), Some(their_version)) =
            (clash.base, clash.ours, clash.theirs)
        else {
            let cause = match held {
                [_, None, _] => format!("{ours} retired it, and {theirs} changes it"),
                [_, _, None] => format!("{ours} changed it, and {theirs} retires it"),
                [None, ..] => format!("{ours} and {theirs} each created it"),
                _ => format!("{ours} and {theirs} each change it"),
            };
            return self.blocked(&path, versions, &cause, id.as_bytes());
        };
        let kind = held.into_iter().flatten().next().map_or("resource", |it| &it.descriptor.kind);
        let explanation = format!(
            "{ours} and {theirs} each have a new version of this {kind}. One version replaces it whole: take a side, or type the id of a version that has both changes."
        );
        let conflict = Conflict {
            answers: Answers::Only(vec![Take::Ours, Take::Theirs, Take::Text]),
            // Ids are not text that was edited, so nothing follows from comparing them.
            caution: Some(Caution::DisputedBase),
            ..entry([base_version, our_version, their_version].map(|it| Some(it.to_string())), explanation)
        };
        let resolution = Resolution {
            resource_id: id,
            base: base_version,
            ours: our_version,
            theirs: their_version,
            replacement: our_version,
        };
        Found { file: file(&path, conflict, id.as_bytes()), resolution: Some(resolution) }
    }

    fn name(&self, name: &Name) -> Found {
        let holders = self.states.map(|state| {
            let id = state.names.get(name)?;
            Some(format!("{} {id}", state.resources.get(id).map_or("resource", |it| &it.descriptor.kind)))
        });
        let cause = format!("{} and {} disagree on what has this name", self.sides.ours, self.sides.theirs);
        self.blocked(
            &self.paths.of_name(name),
            holders,
            &cause,
            serde_json::json!(name).to_string().as_bytes(),
        )
    }

    fn constraint(&self, index: usize, constraint: &Union<Constraint>) -> Found {
        use Constraint::*;
        let (name, resource) = (|it| self.paths.of_name(it), |id: &Uuid| self.paths.of_resource(*id));
        let (path, fault) = match constraint {
            Union::Known(AmbiguousBinding(it)) => (name(it), "this path would lead to two resources"),
            Union::Known(BindingTargetsRetiredResource(it)) => {
                (name(it), "this name would lead to a retired resource")
            }
            Union::Known(ManagedBinding { resource_id }) => {
                (resource(resource_id), "a name that its service manages would change")
            }
            Union::Known(NamespaceCycle { resource_id }) => {
                (resource(resource_id), "it would be inside itself")
            }
            Union::Known(ResourceHasChildren { resource_id }) => {
                (resource(resource_id), "it would be retired with names still inside it")
            }
            Union::Known(NamespaceRootNotLive { resource_id }) => {
                (resource(resource_id), "the resource that owns it would be retired")
            }
            Union::Known(OutsideNamespaceRoot { resource_id }) => {
                (resource(resource_id), "it would be outside the resource that owns it")
            }
            Union::Known(ParentNotLive { parent }) => {
                (resource(parent), "it would be retired while something is added inside it")
            }
            Union::Other(tag) => ("(project)".into(), &*format!("the service reports {tag}")),
        };
        self.blocked(&path, [None, None, None], &format!("In the result, {fault}"), &index.to_be_bytes())
    }

    fn blocked(&self, path: &str, sides: [Option<String>; 3], cause: &str, identity: &[u8]) -> Found {
        let explanation = format!("{cause}. {FIX_ELSEWHERE}: {}.", self.way_out);
        let conflict = Conflict { answers: Answers::Only(Vec::new()), ..entry(sides, explanation) };
        Found { file: file(path, conflict, identity), resolution: None }
    }
}

fn entry(sides: [Option<String>; 3], explanation: String) -> Conflict {
    let [base, ours, theirs] = sides.map(|side| side.map(Into::into));
    let explanation = Some(explanation);
    Conflict { kind: ConflictKind::Resource, base, ours, theirs, explanation, ..Conflict::default() }
}

fn file(path: &str, conflict: Conflict, identity: &[u8]) -> ConflictedFile {
    let path = FilePath::from(path);
    let document = merge::whole_entry(Place { path: &path, step: None }, conflict, &[identity]);
    ConflictedFile { path, step: None, document: Arc::new(document) }
}

/// `open` with the version that `decision` names.
pub fn resolve(path: &FilePath, open: Resolution, decision: &Decision) -> Result<Resolution> {
    let replacement = match decision {
        Decision::Ours => Some(open.ours),
        Decision::Theirs => Some(open.theirs),
        other => other.text().and_then(|text| Uuid::try_parse_ascii(text.as_bytes().trim_ascii()).ok()),
    };
    let replacement = replacement.ok_or_else(|| {
        let message = format!("the text for {path} is not a version id; type one UUID, or take a side");
        Error::refused("invalid_decisions", message)
    })?;
    Ok(Resolution { replacement, ..open })
}
