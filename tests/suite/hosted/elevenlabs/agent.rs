//! The stand-in's data: one agent's versions, branches and deployments, and its merge by field.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

pub const MAIN: &str = "Main";
pub const SHAREABLE_TOKEN: &str = "hush-shareable-1";

/// Ids are indexes with a prefix, so two stand-ins with the same history have the same ids.
pub fn version_id(index: usize) -> String {
    format!("agtvrsn_{index:04}")
}

pub fn branch_id(index: usize) -> String {
    format!("agtbrch_{index:04}")
}

pub struct Version {
    pub branch: usize,
    /// The version before it on its branch, or the one that the branch started from.
    pub parent: Option<usize>,
    pub merged_from: Option<usize>,
    pub rebased_from: Option<usize>,
    pub description: String,
    pub config: Value,
}

pub struct Branch {
    pub name: String,
    pub description: String,
    pub archived: bool,
    pub parent: Option<usize>,
    pub tip: usize,
}

pub struct Deployment {
    /// Percent by branch.
    pub split: BTreeMap<usize, f64>,
    pub source: &'static str,
}

/// Oldest first in each list.
pub struct Agent {
    pub versions: Vec<Version>,
    pub branches: Vec<Branch>,
    pub deployments: Vec<Deployment>,
    /// Pages are as long as a client asks for.
    pub full_pages: bool,
}

/// Every secret in it starts with `hush`.
fn first_config() -> Value {
    json!({
        "name": "Support",
        "tags": ["prod"],
        "conversation_config": {
            "agent": {"first_message": "Hello", "language": "en", "prompt": {
                "prompt": "Greet the caller.\nAnswer billing questions.\nBe brief.\nNever promise a refund.",
                "temperature": 0.3,
                "max_tokens": 400,
                "custom_llm": {
                    "url": "https://llm.example.com/v1?api_key=hush-query-1&region=eu",
                    "api_key": {"secret_id": "stored_1"},
                    "request_headers": {"X.Tenant": "hush-tenant-1", "Accept": "text/plain"},
                },
                "tools": [{"type": "webhook", "name": "orders", "description": "Finds an order", "api_schema": {
                    "url": "https://shop.example.com/orders",
                    "request_headers": {"Authorization": "Bearer hush-bearer-1"},
                }}],
            }},
            "tts": {"voice_id": "voice_a", "speed": 1.0},
        },
        "platform_settings": {
            "auth": {"enable_auth": true, "shareable_token": SHAREABLE_TOKEN},
            "evaluation": {"criteria": [criterion("solved", "Was it solved?")]},
        },
        "workflow": {
            "prevent_subagent_loops": false,
            "nodes": {"start": node("start", 0), "done": node("end", 200)},
            "edges": {},
        },
        "procedures": {"refund": {"procedure_id": "refund", "version_id": "pv_1", "name": "Refund", "type": "free_form"}},
    })
}

pub fn criterion(id: &str, goal: &str) -> Value {
    json!({"id": id, "name": id, "type": "prompt", "conversation_goal_prompt": goal})
}

pub fn node(kind: &str, y: u32) -> Value {
    let mut node = json!({"type": kind, "position": {"x": 0, "y": y}, "edge_order": []});
    if kind == "end" {
        node["outcome"] = "success".into();
    }
    node
}

impl Default for Agent {
    fn default() -> Self {
        let first = Version {
            branch: 0,
            parent: None,
            merged_from: None,
            rebased_from: None,
            description: "Start".into(),
            config: first_config(),
        };
        let main =
            Branch { name: MAIN.into(), description: String::new(), archived: false, parent: None, tip: 0 };
        Self { versions: vec![first], branches: vec![main], deployments: Vec::new(), full_pages: false }
    }
}

impl Agent {
    pub fn index(&self, name: &str) -> usize {
        self.branches.iter().position(|branch| branch.name == name).unwrap()
    }

    pub fn tip(&self, name: &str) -> usize {
        self.branches[self.index(name)].tip
    }

    pub fn get(&self, name: &str, pointer: &str) -> Value {
        self.versions[self.tip(name)].config.pointer(pointer).cloned().unwrap_or_default()
    }

    /// A branch starts with a version of its own.
    pub fn create_branch(&mut self, name: &str, from: usize) -> usize {
        let parent = Some(self.versions[from].branch);
        self.branches.push(Branch {
            name: name.into(),
            description: String::new(),
            archived: false,
            parent,
            tip: from,
        });
        self.commit(self.branches.len() - 1, "Branch", self.versions[from].config.clone());
        self.branches.len() - 1
    }

    pub fn fork(&mut self, name: &str) {
        self.create_branch(name, self.tip(MAIN));
    }

    pub fn commit(&mut self, branch: usize, description: &str, config: Value) -> &mut Version {
        let parent = Some(std::mem::replace(&mut self.branches[branch].tip, self.versions.len()));
        self.versions.push(Version {
            branch,
            parent,
            merged_from: None,
            rebased_from: None,
            description: description.into(),
            config,
        });
        self.versions.last_mut().unwrap()
    }

    /// Commits one change. Null removes the field.
    pub fn set(&mut self, name: &str, pointer: &str, value: impl Into<Value>) {
        let mut config = self.versions[self.tip(name)].config.clone();
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let members = config.pointer_mut(parent).unwrap().as_object_mut().unwrap();
        match value.into() {
            Value::Null => members.shift_remove(key),
            value => members.insert(key.into(), value),
        };
        self.commit(self.index(name), &format!("Set {key}"), config);
    }

    pub fn deploy(&mut self, shares: &[(&str, f64)]) {
        let split = shares.iter().map(|(name, share)| (self.index(name), *share)).collect();
        self.deployments.push(Deployment { split, source: "manual" });
    }

    pub fn live(&self) -> BTreeMap<usize, f64> {
        self.deployments.last().map_or([(0, 100.0)].into(), |deployment| deployment.split.clone())
    }

    /// With the version itself.
    pub fn ancestors(&self, version: usize) -> BTreeSet<usize> {
        let mut found = BTreeSet::from([version]);
        for (index, it) in self.versions.iter().enumerate().rev() {
            if found.contains(&index) {
                found.extend([it.parent, it.merged_from, it.rebased_from].into_iter().flatten());
            }
        }
        found
    }

    /// `choose` gets each conflict, and answers with a resolution.
    pub fn merge(&self, source: usize, target: usize, choose: &mut dyn FnMut(Value) -> Value) -> Value {
        let [source, target] = [source, target].map(|branch| self.branches[branch].tip);
        let base = *(&self.ancestors(source) & &self.ancestors(target)).last().unwrap();
        merge_value(&mut Vec::new(), [base, source, target].map(|index| &self.versions[index].config), choose)
    }
}

fn one_sided([base, source, target]: [&Value; 3]) -> Option<&Value> {
    if source == base { Some(target) } else { (target == base || target == source).then_some(source) }
}

/// The sides are base, source and target; null is absent.
fn merge_value(path: &mut Vec<String>, sides: [&Value; 3], choose: &mut dyn FnMut(Value) -> Value) -> Value {
    if let Some(value) = one_sided(sides) {
        return value.clone();
    }
    let [base, source, target] = sides;
    let section = path.first().cloned().unwrap_or_default();
    let is_atom = matches!((&*section, path.len()), ("procedures", 2) | ("workflow", 3));
    if let (Value::Object(theirs), Value::Object(ours), false) = (source, target, is_atom) {
        let mut merged = Map::new();
        for key in ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(*key))) {
            path.push(key.clone());
            merged.insert(key.clone(), merge_value(path, sides.map(|side| &side[key]), choose));
            path.pop();
        }
        merged.retain(|_, value| !value.is_null());
        return merged.into();
    }
    let dotted = path[1..].join(".");
    let mut decide = || {
        choose(json!({
            "id": format!("{section}:{dotted}"), "section": section, "path": dotted,
            "base_value": base, "source_value": source, "target_value": target,
            "accepts_custom_value": source.is_string() && target.is_string() || section == "procedures",
        }))
    };
    if let Some(entities) = merge_entities(sides, &mut decide) {
        return entities;
    }
    let resolution = decide();
    match resolution["choice"].as_str() {
        Some("source") => source.clone(),
        Some("custom") if section == "procedures" => {
            json!({"procedure_id": dotted, "version_id": resolution["custom_value"], "name": "Pinned", "type": "free_form"})
        }
        Some("custom") => resolution["custom_value"].clone(),
        _ => target.clone(),
    }
}

/// The side settles only the entities that both changed. The result is in the order of their ids.
fn merge_entities(sides: [&Value; 3], decide: &mut dyn FnMut() -> Value) -> Option<Value> {
    let by_id = |side: &Value| -> Option<Value> {
        side.as_array()?.iter().map(|item| Some((item["id"].as_str()?, item.clone()))).collect()
    };
    let lists = [by_id(sides[0])?, by_id(sides[1])?, by_id(sides[2])?];
    let ids: BTreeSet<_> = lists.iter().flat_map(|list| list.as_object().unwrap().keys()).collect();
    let mut source_wins = None;
    let entity = |id: &String| {
        let versions = lists.each_ref().map(|list| &list[id]);
        let mut winner =
            || if *source_wins.get_or_insert_with(|| decide()["choice"] == "source") { 1 } else { 2 };
        one_sided(versions).unwrap_or_else(|| versions[winner()]).clone()
    };
    Some(ids.into_iter().map(entity).filter(|entity| !entity.is_null()).collect())
}

/// Why a configuration is not valid.
pub fn fault(config: &Value) -> Option<String> {
    let workflow = &config["workflow"];
    let dangles = |edge: &Value| workflow["nodes"].get(edge["target"].as_str().unwrap()).is_none();
    let (id, _) = workflow["edges"].as_object()?.iter().find(|(_, edge)| dangles(edge))?;
    Some(format!("edge {id} leads to no node; input_value={}", config["platform_settings"]["auth"]))
}
