//! A project's resources and their names at one commit, and how two such states differ by path.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bytes::Bytes;
use serde_json::{Value, json};
use uuid::Uuid;

use super::wire::{Name, Parent, Resource, StatePage, Union};
use crate::model::{Change, Content, Hasher, Status};

/// The service's limit on a path. It also ends a cycle, which a conflicted result can hold.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Default)]
pub struct State {
    pub resources: BTreeMap<Uuid, Resource>,
    pub names: BTreeMap<Name, Uuid>,
}

impl State {
    pub fn add(&mut self, page: StatePage) {
        self.resources.extend(page.resources.into_iter().map(|it| (it.descriptor.resource_id, it)));
        self.names.extend(page.namespace.into_iter().map(|it| (it.name, it.resource.descriptor.resource_id)));
    }

    /// This state with what turned `base` into `theirs`. Where both changed an entry, it stays as it is.
    pub fn merged(&self, base: &Self, theirs: &Self) -> Self {
        Self {
            resources: merge_entries(&base.resources, &self.resources, &theirs.resources),
            names: merge_entries(&base.names, &self.names, &theirs.names),
        }
    }

    pub fn hash(&self) -> String {
        let (resources, names) = (Vec::from_iter(self.resources.values()), Vec::from_iter(&self.names));
        Hasher::new().with(json!([resources, names]).to_string()).finish()
    }

    /// Every resource under each of its paths.
    fn by_path(&self) -> BTreeMap<String, &Resource> {
        let paths = Paths::new(&[self]);
        let named =
            self.names.iter().filter_map(|(name, id)| Some((paths.of_name(name), self.resources.get(id)?)));
        let unnamed = self.resources.iter().filter(|(id, _)| !paths.names.contains_key(id));
        named.chain(unnamed.map(|(id, resource)| (paths.of_resource(*id), resource))).collect()
    }

    pub fn to_json(&self) -> Bytes {
        let entries = self.by_path().into_iter().map(|(path, Resource { descriptor, version_id })| {
            let (kind, service, id) = (&descriptor.kind, &descriptor.service, descriptor.resource_id);
            (path, json!({"kind": kind, "service": service, "resource": id, "version": version_id}))
        });
        format!("{:#}\n", Value::from_iter(entries)).into()
    }

    /// What turns this state into `after`, in the order of paths.
    pub fn changes_to(&self, after: &Self) -> Vec<Change> {
        let (before, after) = (self.by_path(), after.by_path());
        let mut vacated = HashMap::<Uuid, Vec<&String>>::new();
        for (path, resource) in before.iter().filter(|(path, _)| !after.contains_key(*path)) {
            vacated.entry(resource.descriptor.resource_id).or_default().push(path);
        }
        let mut changes = Vec::new();
        for (path, &new) in &after {
            match before.get(path) {
                Some(&old) if old == new => {}
                Some(&old) => changes.push(change(path, Status::Modified, Some(old), Some(new))),
                None => changes.push(match vacated.get_mut(&new.descriptor.resource_id).and_then(Vec::pop) {
                    Some(from) => Change {
                        from: Some(from.as_str().into()),
                        ..change(path, Status::Renamed, before.get(from).copied(), Some(new))
                    },
                    None => change(path, Status::Added, None, Some(new)),
                }),
            }
        }
        let deleted = vacated.into_values().flatten();
        changes.extend(deleted.map(|path| change(path, Status::Deleted, before.get(path).copied(), None)));
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        changes
    }
}

fn merge_entries<K: Ord + Clone, V: PartialEq + Clone>(
    base: &BTreeMap<K, V>,
    ours: &BTreeMap<K, V>,
    theirs: &BTreeMap<K, V>,
) -> BTreeMap<K, V> {
    let keys: BTreeSet<_> = ours.keys().chain(theirs.keys()).collect();
    let merged = |key| if ours.get(key) == base.get(key) { theirs.get(key) } else { ours.get(key) };
    keys.into_iter().filter_map(|key| Some((key.clone(), merged(key)?.clone()))).collect()
}

pub fn change(path: &str, status: Status, before: Option<&Resource>, after: Option<&Resource>) -> Change {
    let describe = |Resource { descriptor, version_id }: &Resource| {
        let (kind, service, id) = (&descriptor.kind, &descriptor.service, descriptor.resource_id);
        Content::Inline(format!("{kind} in {service}\nresource {id}\nversion {version_id}\n").into())
    };
    Change {
        path: path.into(),
        status,
        from: None,
        before: before.map(describe),
        after: after.map(describe),
        note: None,
        editable: false,
    }
}

/// Spells ids as paths, by the first of several states that has a name for them.
pub struct Paths<'a> {
    names: HashMap<Uuid, &'a Name>,
}

impl<'a> Paths<'a> {
    pub fn new(states: &[&'a State]) -> Self {
        let bindings = states.iter().flat_map(|state| &state.names);
        Self { names: bindings.rev().map(|(name, id)| (*id, name)).collect() }
    }

    pub fn of_resource(&self, id: Uuid) -> String {
        self.names.get(&id).map_or_else(|| unnamed(id), |name| self.of_name(name))
    }

    pub fn of_name(&self, name: &Name) -> String {
        let (mut segments, mut name) = (Vec::new(), name);
        while segments.len() < MAX_DEPTH {
            segments.push(name.name.clone());
            let anchor = match &name.parent {
                Union::Known(Parent::ProjectRoot {}) => None,
                Union::Known(Parent::Resource { resource_id }) => Some(*resource_id),
                Union::Known(Parent::Prefix { path, resource_id }) => {
                    segments.extend(path.iter().rev().cloned());
                    *resource_id
                }
                Union::Other(tag) => {
                    segments.push(format!("({tag})"));
                    None
                }
            };
            match anchor.and_then(|id| self.names.get(&id)) {
                Some(parent) => name = parent,
                None => {
                    segments.extend(anchor.map(unnamed));
                    break;
                }
            }
        }
        segments.reverse();
        segments.join("/")
    }
}

fn unnamed(id: Uuid) -> String {
    format!("(unnamed {id})")
}
