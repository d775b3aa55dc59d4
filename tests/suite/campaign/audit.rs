//! Compares the final history with what was previewed and what was told. It reads plain JSON, and
//! has a merge and a search for bases of its own.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::arena::{Arena, BRANCHES};
use crate::service::team::{ADMIN, Team};

/// One write, as its user knows it.
#[derive(Debug)]
pub struct Claim {
    /// Its message or reason.
    pub label: String,
    pub kind: Kind,
    /// As in the preview.
    pub bound: Value,
    /// The value chosen for each conflicting field.
    pub decided: Value,
    pub told: Told,
}

#[derive(Debug)]
pub enum Kind {
    Merge,
    Rebase,
    Propose,
    Publish {
        draft: Value,
    },
    /// A draft has no history, so it is read on either side of the review.
    Reconcile {
        before: Value,
        after: Value,
    },
    Deploy {
        traffic: Value,
    },
}

#[derive(Debug, PartialEq, Eq)]
pub enum Told {
    /// With the version that the client named.
    Landed(Option<String>),
    NotLanded,
    MayStillLand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    AppliedTwice,
    Lost,
    UnlikeItsPreview,
    /// It landed, and its user was told otherwise or was given another version's id.
    Misreported,
}

pub struct Finding {
    pub flaw: Flaw,
    evidence: String,
}

impl std::fmt::Debug for Finding {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:?}: {}", self.flaw, self.evidence)
    }
}

/// What a write left behind.
#[derive(Debug)]
struct Effect {
    /// What a client calls its version.
    id: Option<String>,
    /// The tips that it was made from.
    tips: Vec<Value>,
    content: Value,
}

struct History<'a> {
    team: &'a Team,
    /// All that a branch leads to, by id.
    versions: BTreeMap<String, Value>,
    proposals: Vec<Value>,
    deployments: Vec<Value>,
}

pub fn findings(arena: &Arena, claims: &[Claim]) -> Vec<Finding> {
    let team = arena.team();
    let history = History::read(&team);
    claims.iter().filter_map(|claim| history.judge(claim)).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn parents(version: &Value) -> Vec<Value> {
    let all = version["parents"].as_array().unwrap().iter().chain([&version["squashed"]]);
    all.filter(|id| !id.is_null()).cloned().collect()
}

impl<'a> History<'a> {
    fn read(team: &'a Team) -> Self {
        let list = |path: &str| {
            let page = team.get(ADMIN, &format!("{path}?limit=1000"));
            assert_eq!(page["next_cursor"], Value::Null);
            page["items"].as_array().unwrap().clone()
        };
        let versions = BRANCHES.iter().flat_map(|branch| list(&format!("/branches/{branch}/versions")));
        let versions = versions.map(|version| (text(&version["id"]).into(), version)).collect();
        Self { team, versions, proposals: list("/proposals"), deployments: list("/deployments") }
    }

    fn judge(&self, claim: &Claim) -> Option<Finding> {
        let effects = self.effects(claim);
        let flaw = match (&effects[..], &claim.told) {
            ([_, _, ..], _) => Flaw::AppliedTwice,
            ([], Told::Landed(_)) => Flaw::Lost,
            ([effect], _) if !self.is_as_previewed(claim, effect) => Flaw::UnlikeItsPreview,
            ([_], Told::NotLanded) => Flaw::Misreported,
            ([effect], Told::Landed(id)) if *id != effect.id => Flaw::Misreported,
            _ => return None,
        };
        Some(Finding { flaw, evidence: format!("{claim:?} left {effects:?}") })
    }

    fn effects(&self, claim: &Claim) -> Vec<Effect> {
        let label = json!(claim.label);
        match &claim.kind {
            Kind::Merge | Kind::Rebase | Kind::Publish { .. } => {
                let made = self.versions.iter().filter(|(_, version)| version["message"] == label);
                made.map(|(id, it)| Effect {
                    id: Some(id.clone()),
                    tips: parents(it),
                    content: self.team.config(id),
                })
                .collect()
            }
            Kind::Propose => {
                let made = self.proposals.iter().filter(|proposal| proposal["message"] == label);
                made.map(|proposal| {
                    let first =
                        self.team.get(ADMIN, &format!("/proposals/{}/revisions/1", text(&proposal["id"])));
                    let tips =
                        ["target_tip", "source_tip"].map(|name| first["preview"]["bound"][name].clone());
                    Effect { id: None, tips: tips.into(), content: first["result"].clone() }
                })
                .collect()
            }
            Kind::Reconcile { before, after } => {
                let (hash, base) = (&after["draft"]["draft_hash"], &after["draft"]["base_version_id"]);
                let (id, content) = (hash.as_str().map(String::from), after["config"].clone());
                let changed = *hash != before["draft"]["draft_hash"];
                Vec::from_iter(changed.then(|| Effect { id, tips: vec![base.clone()], content }))
            }
            Kind::Deploy { .. } => {
                let made = self.deployments.iter().filter(|deployment| deployment["reason"] == label);
                made.map(|it| Effect {
                    id: Some(it["number"].to_string()),
                    tips: Vec::new(),
                    content: it["traffic"].clone(),
                })
                .collect()
            }
        }
    }

    fn is_as_previewed(&self, Claim { kind, bound, decided, .. }: &Claim, effect: &Effect) -> bool {
        let made_from = |names: &[&str]| names.iter().map(|name| &bound[name]).eq(&effect.tips);
        let config = |name: &str| self.team.config(text(&bound[name]));
        let merges_the_tips = || {
            let base = self.only_base(text(&bound["target_tip"]), text(&bound["source_tip"]));
            let base = base.map(|id| self.team.config(&id));
            is_merge(&effect.content, base, [config("target_tip"), config("source_tip")], decided)
        };
        match kind {
            Kind::Merge | Kind::Propose => made_from(&["target_tip", "source_tip"]) && merges_the_tips(),
            Kind::Rebase => made_from(&["source_tip", "target_tip"]) && merges_the_tips(),
            Kind::Publish { draft } => made_from(&["tip_version_id"]) && effect.content == *draft,
            Kind::Reconcile { before, .. } => {
                let sides = [config("tip_version_id"), before["config"].clone()];
                made_from(&["tip_version_id"])
                    && is_merge(&effect.content, Some(config("base_version_id")), sides, decided)
            }
            Kind::Deploy { traffic } => effect.content == *traffic,
        }
    }

    /// With the versions themselves.
    fn ancestors(&self, mut waiting: Vec<Value>) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        while let Some(id) = waiting.pop() {
            if found.insert(text(&id).into()) {
                waiting.extend(parents(&self.versions[text(&id)]));
            }
        }
        found
    }

    /// `None` after a criss-cross.
    fn only_base(&self, ours: &str, theirs: &str) -> Option<String> {
        let common = &self.ancestors(vec![ours.into()]) & &self.ancestors(vec![theirs.into()]);
        let behind = self.ancestors(common.iter().flat_map(|id| parents(&self.versions[id])).collect());
        let mut best = &common - &behind;
        best.pop_first().filter(|_| best.is_empty())
    }
}

/// Each field has its decided value, or else that of the side that changed it. With no single
/// base, either side will do.
fn is_merge(result: &Value, base: Option<Value>, [ours, theirs]: [Value; 2], decided: &Value) -> bool {
    let mut fields =
        [result, &ours, &theirs].into_iter().flat_map(|config| config.as_object().unwrap().keys());
    fields.all(|field| {
        let (result, ours, theirs) = (&result[field], &ours[field], &theirs[field]);
        match (decided.get(field), base.as_ref().map(|base| &base[field])) {
            (Some(chosen), _) => result == chosen,
            (None, None) => result == ours || result == theirs,
            (None, Some(base)) if base == ours => result == theirs,
            (None, Some(base)) => result == ours && (theirs == base || theirs == ours),
        }
    })
}
