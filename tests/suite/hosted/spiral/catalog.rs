//! The stand-in's data: commits, branches, and the Catalog's three-way merge of entries.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use uuid::Uuid;

/// A name under a resource or the root, perhaps behind implicit segments.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub anchor: Option<Uuid>,
    pub segments: Vec<String>,
}

impl Slot {
    /// `parent` and `name`, with the members of `more`.
    pub fn json(&self, mut more: Value) -> Value {
        let (name, prefix) = self.segments.split_last().unwrap();
        more["name"] = json!(name);
        more["parent"] = match (self.anchor, prefix) {
            (None, []) => union("projectRoot", json!({})),
            (Some(id), []) => union("resource", json!({"resourceId": id})),
            (anchor, path) => union("prefix", json!({"path": path, "resourceId": anchor})),
        };
        more
    }
}

pub fn union(tag: &str, payload: Value) -> Value {
    json!({"type": tag, tag: payload})
}

pub fn descriptor(id: Uuid) -> Value {
    json!({"resourceId": id, "kind": "table", "service": "arbor", "namespaceManaged": false})
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree {
    pub versions: BTreeMap<Uuid, Uuid>,
    pub names: BTreeMap<Slot, Uuid>,
}

/// An entry that both sides changed: its key, then base, ours and theirs.
pub type Clash<K> = (K, [Option<Uuid>; 3]);

impl Tree {
    /// Anchored at the nearest resource above it.
    fn slot(&self, path: &str) -> Slot {
        let mut slot = Slot { anchor: None, segments: Vec::new() };
        for segment in path.split('/') {
            if let Some(id) = self.names.get(&slot) {
                slot = Slot { anchor: Some(*id), segments: Vec::new() };
            }
            slot.segments.push(segment.into());
        }
        slot
    }

    pub fn version(&self, path: &str) -> Option<Uuid> {
        self.versions.get(self.names.get(&self.slot(path))?).copied()
    }

    /// Gives the resource a new version, and creates it if need be.
    pub fn put(&mut self, path: &str) {
        let id = *self.names.entry(self.slot(path)).or_insert_with(Uuid::new_v4);
        self.versions.insert(id, Uuid::now_v7());
    }

    pub fn retire(&mut self, path: &str) {
        self.versions.remove(&self.names.remove(&self.slot(path)).unwrap());
    }

    pub fn rename(&mut self, from: &str, to: &str) {
        let id = self.names.remove(&self.slot(from)).unwrap();
        self.names.insert(self.slot(to), id);
    }

    pub fn merge(trees: [&Self; 3]) -> (Self, Vec<Clash<Uuid>>, Vec<Clash<Slot>>) {
        let (versions, resources) = merge_maps(trees.map(|tree| &tree.versions));
        let (names, namespace) = merge_maps(trees.map(|tree| &tree.names));
        (Self { versions, names }, resources, namespace)
    }

    pub fn broken_constraints(&self) -> Vec<Value> {
        let mut broken = Vec::new();
        for (slot, id) in &self.names {
            if !self.versions.contains_key(id) {
                broken.push(union("bindingTargetsRetiredResource", slot.json(json!({"resourceId": id}))));
            }
            if let Some(parent) = slot.anchor.filter(|anchor| !self.versions.contains_key(anchor)) {
                broken.push(union("parentNotLive", json!({"parent": parent})));
            }
        }
        broken
    }

    /// `resources` and `namespace`, as a commit lists them.
    pub fn changes_to(&self, after: &Self) -> [Vec<Value>; 2] {
        let resources = differences(&self.versions, &after.versions).map(|(id, old, new)| match (old, new) {
            (None, _) => union("create", json!({"descriptor": descriptor(id), "versionId": new})),
            (_, None) => union("retire", json!({"resourceId": id, "expected": old})),
            _ => union("advance", json!({"resourceId": id, "expected": old, "replacement": new})),
        });
        let namespace = differences(&self.names, &after.names).map(|(slot, old, new)| match new {
            None => union("unbind", slot.json(json!({"expected": old}))),
            _ => union("bind", slot.json(json!({"expected": old, "replacement": new}))),
        });
        [resources.collect(), namespace.collect()]
    }
}

fn differences<K: Ord + Clone>(
    old: &BTreeMap<K, Uuid>,
    new: &BTreeMap<K, Uuid>,
) -> std::vec::IntoIter<(K, Option<Uuid>, Option<Uuid>)> {
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    keys.into_iter()
        .map(|key| (key.clone(), old.get(key).copied(), new.get(key).copied()))
        .filter(|(_, old, new)| old != new)
        .collect::<Vec<_>>()
        .into_iter()
}

fn merge_maps<K: Ord + Clone>(
    [base, ours, theirs]: [&BTreeMap<K, Uuid>; 3],
) -> (BTreeMap<K, Uuid>, Vec<Clash<K>>) {
    let (mut merged, mut clashes) = (ours.clone(), Vec::new());
    for (key, old, new) in differences(base, theirs) {
        match (ours.get(&key).copied(), new) {
            (own, _) if own == new => {}
            (own, _) if own != old => clashes.push((key, [old, own, new])),
            (_, Some(new)) => _ = merged.insert(key, new),
            (_, None) => _ = merged.remove(&key),
        }
    }
    (merged, clashes)
}

pub struct Commit {
    pub parents: Vec<Uuid>,
    pub message: Option<String>,
    pub transaction: Option<Uuid>,
    pub tree: Tree,
}

pub struct Branch {
    pub id: Uuid,
    pub head: Uuid,
    pub last_event: Uuid,
}

/// Ids are UUIDv7, so their order is that of creation.
#[derive(Default)]
pub struct Catalog {
    pub commits: BTreeMap<Uuid, Commit>,
    pub branches: BTreeMap<String, Branch>,
    pub tags: BTreeMap<String, Uuid>,
    /// Oldest first.
    pub events: Vec<Value>,
    /// By idempotency key: the request, and its answer.
    pub saved: BTreeMap<String, (Value, Value)>,
    /// The transactions of the caller, and their commits.
    pub recoverable: BTreeMap<Uuid, Uuid>,
    /// Versions that are on no branch, but that the owning service knows.
    pub registered: BTreeSet<Uuid>,
    /// Pages are as long as a client asks for, and none is empty.
    pub full_pages: bool,
}

pub fn micros(id: Uuid) -> String {
    (id.get_timestamp().unwrap().to_unix().0 * 1_000_000).to_string()
}

impl Catalog {
    /// `main`, with an empty first commit.
    pub fn new() -> Self {
        let (mut catalog, first) = (Self::default(), Uuid::now_v7());
        catalog.commits.insert(
            first,
            Commit { parents: Vec::new(), message: None, transaction: None, tree: Tree::default() },
        );
        catalog.create_branch("main", first);
        catalog
    }

    pub fn head(&self, branch: &str) -> Uuid {
        self.branches[branch].head
    }

    pub fn tree(&self, branch: &str) -> &Tree {
        &self.commits[&self.head(branch)].tree
    }

    pub fn create_branch(&mut self, name: &str, head: Uuid) {
        self.branches.insert(name.into(), Branch { id: Uuid::now_v7(), head, last_event: Uuid::nil() });
        self.record(name, "create");
    }

    pub fn fork(&mut self, name: &str) {
        self.create_branch(name, self.head("main"));
    }

    pub fn commit(&mut self, branch: &str, message: &str, change: impl FnOnce(&mut Tree)) -> Uuid {
        let mut tree = self.tree(branch).clone();
        change(&mut tree);
        self.advance(
            branch,
            Commit {
                parents: vec![self.head(branch)],
                message: Some(message.into()),
                transaction: None,
                tree,
            },
        )
    }

    pub fn advance(&mut self, branch: &str, commit: Commit) -> Uuid {
        let (id, operation) = (Uuid::now_v7(), if commit.parents.len() > 1 { "merge" } else { "advance" });
        self.recoverable.extend(commit.transaction.map(|transaction| (transaction, id)));
        self.commits.insert(id, commit);
        self.branches.get_mut(branch).unwrap().head = id;
        self.record(branch, operation);
        id
    }

    fn record(&mut self, name: &str, operation: &str) {
        let (id, branch) = (Uuid::now_v7(), self.branches.get_mut(name).unwrap());
        branch.last_event = id;
        self.events.push(json!({
            "branchEventId": id, "branchId": branch.id, "operation": operation, "actor": "user:tester",
            "occurredAtMicros": micros(id), "newCommitId": branch.head, "message": self.commits[&branch.head].message,
        }));
    }

    /// With the commits themselves.
    pub fn ancestors(&self, starts: &[Uuid]) -> BTreeSet<Uuid> {
        let (mut found, mut waiting) = (BTreeSet::new(), starts.to_vec());
        while let Some(id) = waiting.pop() {
            if found.insert(id) {
                waiting.extend(&self.commits[&id].parents);
            }
        }
        found
    }

    pub fn merge_bases(&self, left: Uuid, right: Uuid) -> Vec<Uuid> {
        let common = &self.ancestors(&[left]) & &self.ancestors(&[right]);
        let parents: Vec<_> = common.iter().flat_map(|id| self.commits[id].parents.clone()).collect();
        (&common - &self.ancestors(&parents)).into_iter().collect()
    }
}
