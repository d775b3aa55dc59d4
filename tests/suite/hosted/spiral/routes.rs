//! The stand-in's HTTP side. The vendor's SDK strictly decodes every request and every answer.

use serde_json::{Value, json};
use spiral::api::catalog as sdk;
use spiral_contract::error::ErrorEnvelope;
use spiral_contract::strict::{DeserializeStrict, Strict};
use uuid::Uuid;

use super::catalog::{Catalog, Commit, Tree, descriptor, micros, union};
use crate::hosted::host::{Call, Reply, StandIn, joined};

/// Far fewer than a client asks for, as the contract allows.
const PAGE: usize = 4;

type Answer = Result<Value, Reply>;

pub fn error(status: u16, name: &str, parameters: Value) -> Reply {
    let code = match status {
        400 => "INVALID_ARGUMENT",
        401 => "UNAUTHENTICATED",
        404 => "NOT_FOUND",
        409 => "CONFLICT",
        _ => "FAILED_PRECONDITION",
    };
    let mut envelope = ErrorEnvelope::new(code, format!("Catalog:{name}"), Uuid::new_v4().to_string());
    envelope.parameters = serde_json::from_value(parameters).unwrap();
    Reply::json(status, &json!(envelope))
}

fn invalid(reason: &str) -> Reply {
    error(400, "InvalidArgument", json!({"reason": reason}))
}

fn decode<T: for<'de> DeserializeStrict<'de>>(json: &Value) -> Result<T, Reply> {
    serde_json::from_str::<Strict<T>>(&json.to_string())
        .map(|it| it.0)
        .map_err(|error| invalid(&error.to_string()))
}

/// The answer as the SDK writes it. One that is not in the contract ends the test.
fn encode<T: for<'de> DeserializeStrict<'de> + serde::Serialize>(json: Value) -> Answer {
    Ok(json!(decode::<T>(&json).unwrap()))
}

/// The query as the JSON of its request type.
pub fn query_of(call: &Call) -> Value {
    let typed = |name: &str, value: &str| match name {
        "pageSize" | "includeDeleted" => serde_json::from_str(value).unwrap_or_default(),
        _ => json!(value),
    };
    call.query.iter().map(|(name, value)| (name, typed(name, value))).collect()
}

fn limit(size: Option<u32>) -> Result<usize, Reply> {
    Some(size.unwrap_or(100) as usize)
        .filter(|size| (1..=1000).contains(size))
        .ok_or_else(|| invalid("limit"))
}

/// Unless they are `full`, every other page is empty, the first too. A token serves only the request that
/// it was made for.
fn page<T: Clone>(call: &Call, items: &[T], full: bool) -> Result<(Vec<T>, Option<String>), Reply> {
    let mut query = call.query.clone();
    let token = query.remove("pageToken");
    let size = limit(query.get("pageSize").map(|size| size.parse().unwrap()))?;
    let scope = hex::encode(format!("{} {query:?}", call.path));
    let number: usize = match token {
        None => 0,
        Some(token) => token
            .strip_prefix(&scope)
            .and_then(|number| number.parse().ok())
            .ok_or_else(|| error(400, "InvalidPageToken", json!({"reason": "mismatch"})))?,
    };
    let small = size.min(PAGE);
    let (start, taken) = if full { (number * size, size) } else { (number / 2 * small, number % 2 * small) };
    let next = (start + taken < items.len()).then(|| format!("{scope}{}", number + 1));
    Ok((items.iter().skip(start).take(taken).cloned().collect(), next))
}

impl StandIn for Catalog {
    const CREDENTIAL: (&str, &str) = ("SPIRAL_TOKEN", "spiral-token-0451");
    const FLAG: [&str; 2] = ["--spiral", "analytics"];

    fn answer(&mut self, call: &Call) -> Reply {
        if call.headers.get("authorization") != Some(&format!("Bearer {}", Self::CREDENTIAL.1)) {
            return error(401, "Unauthenticated", json!({}));
        }
        self.route(call).map_or_else(|refusal| refusal, |answer| Reply::json(200, &answer))
    }

    fn is_write(call: &Call) -> bool {
        let changes = ["/merges", "/reverts", "/branches"].iter().any(|route| call.path.ends_with(route));
        call.method == "POST" && changes && call.body["dryRun"] != true
    }
}

impl Catalog {
    fn route(&mut self, call: &Call) -> Answer {
        let missing = || error(404, "NotFound", json!({"resource": call.path}));
        let path = call
            .path
            .strip_prefix(&format!("/api/catalog/projects/{}/", Self::FLAG[1]))
            .ok_or_else(missing)?;
        let (query, body) = (query_of(call), &call.body);
        match (&*call.method, &path.split('/').collect::<Vec<_>>()[..]) {
            ("GET", ["branches"]) => {
                decode::<sdk::ListBranchesRequest>(&query)?;
                // A live listing may repeat an entry.
                let names: Vec<_> = self.branches.keys().chain(self.branches.keys().next_back()).collect();
                let (names, next) = page(call, &names, self.full_pages)?;
                let branches: Vec<_> =
                    names.into_iter().map(|name| self.branch(name)).collect::<Result<_, _>>()?;
                encode::<sdk::ListBranchesResponse>(json!({"branches": branches, "nextPageToken": next}))
            }
            ("GET", ["branches", "by-name"]) => {
                self.branch(&decode::<sdk::ReadBranchRequest>(&query)?.name.0)
            }
            ("GET", ["ref-events"]) => encode::<sdk::RefEventPage>(self.event_page(call, None)?),
            ("GET", ["branches", id, "events"]) => {
                let mut events = self.event_page(call, Some(id))?;
                events["branchId"] = json!(id);
                encode::<sdk::BranchEventPage>(events)
            }
            ("GET", ["commits", id]) => {
                encode::<sdk::Commit>(self.describe(self.existing(decode(&json!(id))?)?, true))
            }
            ("GET", ["commits", id, "state"]) => self.state_page(call, self.existing(decode(&json!(id))?)?),
            ("POST", ["commits", "resolve"]) => {
                let selector = decode::<sdk::ResolveCommitRequest>(body)?.selector;
                encode::<sdk::ResolveCommitResponse>(
                    json!({"commitId": self.resolve(&selector)?, "selector": selector}),
                )
            }
            ("POST", ["commits", "log"]) => self.log(&decode(body)?),
            ("POST", ["commits", "compare"]) => self.compare(&decode(body)?),
            ("POST", ["publications", "recover"]) => {
                let transaction = decode::<sdk::RecoverPublicationRequest>(body)?.transaction_id.0;
                encode::<sdk::RecoverPublicationResponse>(match self.recoverable.get(&transaction) {
                    Some(id) => union(
                        "published",
                        json!({"commitId": id, "parentCommitIds": self.commits[id].parents}),
                    ),
                    None => union("notPublished", json!({})),
                })
            }
            ("POST", ["merges"]) => {
                self.once(body, |it| encode::<sdk::MergeResponse>(it.merge(decode(body)?)?))
            }
            ("POST", ["reverts"]) => {
                self.once(body, |it| encode::<sdk::RevertResponse>(it.revert(decode(body)?)?))
            }
            ("POST", ["branches"]) => self.once(body, |it| {
                let sdk::CreateBranchRequest { name, target, .. } = decode(body)?;
                if it.branches.contains_key(&name.0) {
                    return Err(error(409, "NameConflict", json!({"name": name})));
                }
                it.create_branch(&name.0, it.resolve(&target)?);
                it.branch(&name.0)
            }),
            _ => Err(missing()),
        }
    }

    /// An id stands for one request, a dry run too.
    fn once(&mut self, body: &Value, act: impl FnOnce(&mut Self) -> Answer) -> Answer {
        let key = body["idempotencyKey"]
            .as_str()
            .filter(|key| (1..=128).contains(&key.len()))
            .ok_or_else(|| invalid("idempotencyKey"))?;
        let transaction = body.get("transactionId");
        if transaction.is_some_and(|id| decode::<Uuid>(id).map_or(true, |id| id.get_version_num() != 7)) {
            return Err(invalid("transactionId is no UUIDv7"));
        }
        if body["message"].as_str().is_some_and(|message| message.len() > 16384) {
            return Err(invalid("message"));
        }
        let same_transaction = || {
            self.saved
                .values()
                .find(|(old, _)| transaction.is_some() && old.get("transactionId") == transaction)
        };
        match self.saved.get(key).or_else(same_transaction) {
            Some((old, answer)) if old == body => return Ok(answer.clone()),
            Some(_) => return Err(error(409, "IdempotencyKeyReused", json!({}))),
            None => {}
        }
        let answer = act(self)?;
        self.saved.insert(key.into(), (body.clone(), answer.clone()));
        Ok(answer)
    }

    fn branch(&self, name: &str) -> Answer {
        let branch =
            self.branches.get(name).ok_or_else(|| error(404, "BranchNotFound", json!({"branch": name})))?;
        encode::<sdk::Branch>(json!({
            "branchId": branch.id, "name": name, "headCommitId": branch.head,
            "lastBranchEventId": branch.last_event, "createdAtMicros": micros(branch.id),
        }))
    }

    fn existing(&self, id: Uuid) -> Result<Uuid, Reply> {
        self.commits.get(&id).map(|_| id).ok_or_else(|| error(404, "CommitNotFound", json!({"commitId": id})))
    }

    fn resolve(&self, selector: &sdk::CommitSelector) -> Result<Uuid, Reply> {
        match selector {
            sdk::CommitSelector::Branch(it) => self.branch(&it.branch.0).map(|_| self.head(&it.branch.0)),
            sdk::CommitSelector::Commit(it) => self.existing(it.commit_id.0),
            sdk::CommitSelector::Tag(it) => {
                self.tags.get(&it.tag.0).copied().ok_or_else(|| error(404, "TagNotFound", json!(it)))
            }
            _ => Err(invalid("selector")),
        }
    }

    fn event_page(&self, call: &Call, branch: Option<&str>) -> Answer {
        decode::<sdk::ReadRefEventsRequest>(&query_of(call))?;
        let events = self.events.iter().rev().filter(|event| branch.is_none_or(|id| event["branchId"] == id));
        let (events, next) = page(call, &events.collect::<Vec<_>>(), self.full_pages)?;
        Ok(json!({"events": events, "nextPageToken": next}))
    }

    fn state_page(&self, call: &Call, commit: Uuid) -> Answer {
        decode::<sdk::ReadStateRequest>(&query_of(call))?;
        let tree = &self.commits[&commit].tree;
        let state = |id: &Uuid| json!({"descriptor": descriptor(*id), "versionId": tree.versions[id]});
        let names = tree.names.iter().map(|(slot, id)| (Some(slot), id));
        let entries: Vec<_> = tree.versions.keys().map(|id| (None, id)).chain(names).collect();
        let (entries, next) = page(call, &entries, self.full_pages)?;
        let (mut resources, mut namespace) = (Vec::new(), Vec::new());
        for (slot, id) in entries {
            match slot {
                Some(slot) => namespace.push(slot.json(json!({"resource": state(id)}))),
                None => resources.push(state(id)),
            }
        }
        encode::<sdk::StatePage>(
            json!({"commitId": commit, "resources": resources, "namespace": namespace, "nextPageToken": next}),
        )
    }

    /// With its changes, or else with their counts.
    fn describe(&self, id: Uuid, in_full: bool) -> Value {
        let Commit { parents, message, transaction, tree } = &self.commits[&id];
        let before = parents.first().map(|parent| self.commits[parent].tree.clone()).unwrap_or_default();
        let [resources, namespace] = before.changes_to(tree);
        let own = json!({
            "commitId": id, "parentCommitIds": parents, "actor": "user:tester",
            "committedAtMicros": micros(id), "message": message, "transactionId": transaction,
        });
        joined(
            own,
            if in_full {
                json!({"resources": resources, "namespace": namespace})
            } else {
                counts(&before, tree)
            },
        )
    }

    /// The frontier overlaps what was given, as the contract allows.
    fn slice(&self, starts: &[Uuid], excluded: &[Uuid], size: Option<sdk::CommitLogLimit>) -> Answer {
        let all: Vec<_> = (&self.ancestors(starts) - &self.ancestors(excluded)).into_iter().rev().collect();
        let (given, rest) = all.split_at(limit(size.map(|it| it.0))?.min(all.len()));
        let is_next = |id: &&Uuid| {
            starts.contains(id) || given.iter().any(|child| self.commits[child].parents.contains(id))
        };
        let overlap = given.last().filter(|_| given.len() > 1 && !rest.is_empty());
        Ok(json!({
            "commits": given.iter().map(|id| self.describe(*id, false)).collect::<Value>(),
            "truncated": !rest.is_empty(),
            "continuationCommitIds": overlap.into_iter().chain(rest.iter().filter(is_next)).collect::<Vec<_>>(),
        }))
    }

    fn log(&self, request: &sdk::ReadCommitLogRequest) -> Answer {
        let excluded = request.exclude_ancestors_of.as_deref().unwrap_or_default();
        let ids = |list: &[_]| list.iter().map(|it| self.resolve(it)).collect::<Result<Vec<_>, _>>();
        let resolved = |list: &[_]| {
            list.iter()
                .map(|it| json!({"selector": it, "commitId": self.resolve(it).ok()}))
                .collect::<Value>()
        };
        if request.starts.is_empty() || request.traversal.is_some() {
            return Err(invalid("no starts, or a traversal that the stand-in does not have"));
        }
        let slice = self.slice(&ids(&request.starts)?, &ids(excluded)?, request.max_commits)?;
        encode::<sdk::CommitLog>(joined(
            slice,
            json!({"resolvedStarts": resolved(&request.starts), "resolvedExcludeAncestorsOf": resolved(excluded)}),
        ))
    }

    fn compare(&self, request: &sdk::CompareCommitsRequest) -> Answer {
        let (base, head) = (self.resolve(&request.base)?, self.resolve(&request.head)?);
        let only = |one, other| (&self.ancestors(&[one]) - &self.ancestors(&[other])).len().to_string();
        let figures = json!({
            "baseCommitId": base, "headCommitId": head, "aheadCount": only(head, base),
            "behindCount": only(base, head), "mergeBaseCommitIds": self.merge_bases(base, head),
        });
        encode::<sdk::CompareCommitsResponse>(joined(
            self.slice(&[head], &[base], request.max_commits)?,
            figures,
        ))
    }

    fn target(&self, id: &sdk::BranchId, expected: Option<&sdk::CommitId>) -> Result<(String, Uuid), Reply> {
        let found = self.branches.iter().find(|(_, branch)| branch.id == id.0);
        let (name, branch) = found.ok_or_else(|| error(404, "BranchNotFound", json!({"branch": id})))?;
        expect_head(expected, branch.head).map(|()| (name.clone(), branch.head))
    }

    fn merge(&mut self, request: sdk::MergeRequest) -> Answer {
        let expected =
            [&request.expected_target_commit_id, &request.expected_source_commit_id].map(Option::as_ref);
        if !request.resource_resolutions.is_empty() && expected.contains(&None) {
            return Err(invalid("resolutions need both expected heads"));
        }
        let ((branch, target), source) =
            (self.target(&request.target_branch_id, expected[0])?, self.resolve(&request.source)?);
        expect_head(expected[1], source)?;
        let heads = json!({"sourceCommitId": source, "targetCommitId": target});
        let base = match self.merge_bases(source, target)[..] {
            [base] if base == source => return Ok(union("alreadyUpToDate", heads)),
            [base] => base,
            ref bases => {
                return Err(error(412, "AmbiguousMergeBase", json!({"count": bases.len().to_string()})));
            }
        };
        let heads = joined(heads, json!({"mergeBaseCommitId": base}));
        let (mut tree, mut resources, names) =
            Tree::merge([base, target, source].map(|id| &self.commits[&id].tree));
        for it in &request.resource_resolutions {
            let (id, replacement) = (it.resource_id.0, it.replacement.0);
            let clash = (id, [it.base.0, it.ours.0, it.theirs.0].map(Some));
            resources.remove(
                resources
                    .iter()
                    .position(|open| *open == clash)
                    .ok_or_else(|| invalid("no such conflict"))?,
            );
            if !clash.1.contains(&Some(replacement)) && !self.registered.contains(&replacement) {
                return Err(invalid("the owning service does not know the replacement"));
            }
            tree.versions.insert(id, replacement);
        }
        let constraints = tree.broken_constraints();
        if !(resources.is_empty() && names.is_empty() && constraints.is_empty()) {
            let sides = |[base, ours, theirs]: [Option<Uuid>; 3]| json!({"base": base, "ours": ours, "theirs": theirs});
            let resources = resources
                .into_iter()
                .map(|(id, it)| joined(sides(it), json!({"resourceId": id, "descriptor": descriptor(id)})));
            let namespace: Value = names.into_iter().map(|(slot, it)| slot.json(sides(it))).collect();
            let lists = json!({"resources": resources.collect::<Value>(), "namespace": namespace, "constraints": constraints});
            return Ok(union("conflict", joined(heads, lists)));
        }
        if request.dry_run == Some(true) {
            return Ok(union("mergeable", joined(heads, counts(self.tree(&branch), &tree))));
        }
        let commit = Commit {
            parents: vec![target, source],
            message: request.message,
            transaction: Some(request.transaction_id.0),
            tree,
        };
        Ok(union("published", joined(heads, json!({"commitId": self.advance(&branch, commit)}))))
    }

    fn revert(&mut self, request: sdk::RevertRequest) -> Answer {
        let (branch, target) =
            self.target(&request.target_branch_id, request.expected_target_commit_id.as_ref())?;
        let reverted = self.existing(request.commit_id.0)?;
        let parent = match (&self.commits[&reverted].parents[..], request.mainline_parent) {
            ([parent], None) | ([parent, _], Some(1)) | ([_, parent], Some(2)) => *parent,
            _ => return Err(invalid("mainlineParent")),
        };
        let (tree, resources, names) =
            Tree::merge([reverted, target, parent].map(|id| &self.commits[&id].tree));
        let constraints = tree.broken_constraints();
        if !(resources.is_empty() && names.is_empty() && constraints.is_empty()) {
            let sides =
                |[expected, current, _]: [Option<Uuid>; 3]| json!({"expected": expected, "current": current});
            return Ok(union(
                "conflict",
                json!({
                    "revertedCommitId": reverted, "currentCommitId": target, "constraints": constraints,
                    "resources": resources.into_iter().map(|(id, it)| joined(sides(it), json!({"resourceId": id}))).collect::<Value>(),
                    "namespace": names.into_iter().map(|(slot, it)| slot.json(sides(it))).collect::<Value>(),
                }),
            ));
        }
        let ids = json!({"revertedCommitId": reverted, "targetCommitId": target, "parentCommitId": parent});
        if request.dry_run == Some(true) {
            return Ok(union("revertible", joined(ids, counts(self.tree(&branch), &tree))));
        }
        let commit = Commit {
            parents: vec![target],
            message: request.message,
            transaction: Some(request.transaction_id.0),
            tree,
        };
        Ok(union("published", joined(ids, json!({"commitId": self.advance(&branch, commit)}))))
    }
}

fn expect_head(expected: Option<&sdk::CommitId>, current: Uuid) -> Result<(), Reply> {
    match expected {
        Some(expected) if expected.0 != current => {
            Err(error(409, "StaleHead", json!({"expected": expected, "current": current})))
        }
        _ => Ok(()),
    }
}

fn counts(before: &Tree, after: &Tree) -> Value {
    let [resources, names] = before.changes_to(after).map(|changes| changes.len());
    json!({"resourceChangeCount": resources, "namespaceChangeCount": names})
}
