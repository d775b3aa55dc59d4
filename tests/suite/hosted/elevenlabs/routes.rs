//! The stand-in's HTTP side. It refuses any parameter or field that the SDK does not have.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::agent::{Agent, Deployment, branch_id, fault, version_id};
use crate::hosted::host::{Call, Reply, StandIn, joined};

/// Far fewer than a client asks for.
const PAGE: usize = 2;
const RECENT_VERSIONS: usize = 3;
const EPOCH: usize = 1_790_000_000;

type Answer = Result<Value, Reply>;

fn error(status: u16, code: &str) -> Reply {
    Reply::json(status, &json!({"detail": {"status": code, "message": code.replace('_', " ")}}))
}

/// Like the real validator, it echoes the input.
fn invalid(field: &str, message: &str, input: &Value) -> Reply {
    Reply::json(
        422,
        &json!({"detail": [{"loc": ["body", field], "msg": message, "type": "value_error", "input": input}]}),
    )
}

/// A name that ends with `?` is optional.
fn check_fields(object: &Value, names: &[&str]) -> Result<(), Reply> {
    let members = object.as_object().ok_or_else(|| invalid("", "not an object", object))?;
    let extra = members.keys().find(|key| !names.iter().any(|name| name.trim_end_matches('?') == *key));
    let missing = names.iter().find(|name| !name.ends_with('?') && !members.contains_key(**name));
    extra
        .map(String::as_str)
        .or(missing.copied())
        .map_or(Ok(()), |name| Err(invalid(name, "unknown or missing", object)))
}

fn access() -> Value {
    json!({"is_creator": true, "creator_name": "Tester", "creator_email": "tester@example.com", "role": "admin"})
}

/// An empty page, and then one for each agent.
fn agent_page(query: &Value) -> Value {
    let summary = |id: &str, name: &str| {
        json!([{
            "agent_id": id, "name": name, "voice_id": "voice_a", "tags": [], "access_info": access(),
            "created_at_unix_secs": EPOCH, "updated_at_unix_secs": EPOCH,
        }])
    };
    match query["cursor"].as_str() {
        None => json!({"agents": [], "next_cursor": "first", "has_more": true}),
        Some("first") => {
            json!({"agents": summary(Agent::FLAG[1], "Support"), "next_cursor": "second", "has_more": true})
        }
        _ => {
            json!({"agents": summary("agent_sales", "Sales"), "next_cursor": "past the end", "has_more": false})
        }
    }
}

impl StandIn for Agent {
    const CREDENTIAL: (&str, &str) = ("ELEVENLABS_API_KEY", "hush-api-key");
    const FLAG: [&str; 2] = ["--elevenlabs", "agent_support"];

    fn answer(&mut self, call: &Call) -> Reply {
        if !call.headers.get("xi-api-key").is_some_and(|key| key.starts_with(Self::CREDENTIAL.1)) {
            return error(401, "invalid_api_key");
        }
        self.route(call).map_or_else(|refusal| refusal, |answer| Reply::json(200, &answer))
    }

    fn is_write(call: &Call) -> bool {
        call.method != "GET"
    }
}

impl Agent {
    fn route(&mut self, call: &Call) -> Answer {
        let (query, body) = (&json!(call.query), &call.body);
        let takes = |parameters: &[&str], fields: &[&str]| {
            check_fields(query, parameters)?;
            if fields.is_empty() && call.bytes.is_empty() { Ok(()) } else { check_fields(body, fields) }
        };
        if (&*call.method, &*call.path) == ("GET", "/v1/convai/agents") {
            return takes(&["page_size?", "cursor?"], &[]).map(|()| agent_page(query));
        }
        let path = call.path.strip_prefix(&format!("/v1/convai/agents/{}", Self::FLAG[1]));
        let path: Vec<_> = path.ok_or_else(|| error(404, "agent_not_found"))?.split('/').skip(1).collect();
        match (&*call.method, &path[..]) {
            ("GET", []) => {
                takes(&["branch_id?", "version_id?"], &[])?;
                let version = match (query.get("version_id"), query.get("branch_id")) {
                    (Some(id), _) => self.version(id)?,
                    (_, Some(id)) => self.branches[self.branch(id)?].tip,
                    _ => self.branches[0].tip,
                };
                Ok(self.agent_json(version, self.versions[version].config.clone()))
            }
            ("GET", ["versions", id]) => {
                takes(&[], &[]).and_then(|()| Ok(self.version_json(self.version(&json!(id))?)))
            }
            ("GET", ["branches"]) => {
                takes(&["include_archived?", "limit?", "page?", "include_commit_status?"], &[])?;
                let listed = (0..self.branches.len())
                    .filter(|it| query["include_archived"] == "true" || !self.branches[*it].archived);
                let counted = query["include_commit_status"] == "true";
                self.listing(query, "limit", listed.collect(), |it| self.summary(it, counted))
            }
            ("POST", ["branches"]) => {
                takes(&[], &["parent_version_id", "name", "description"])?;
                if self.branches.iter().any(|branch| body["name"] == branch.name) {
                    return Err(error(400, "name_taken"));
                }
                let branch = self
                    .create_branch(body["name"].as_str().unwrap(), self.version(&body["parent_version_id"])?);
                self.update(branch, body);
                Ok(
                    json!({"created_branch_id": branch_id(branch), "created_version_id": version_id(self.branches[branch].tip)}),
                )
            }
            ("GET", ["deployments"]) => {
                takes(&["page?", "page_size?"], &[])?;
                let newest_first = (0..self.deployments.len()).rev().collect();
                self.listing(query, "page_size", newest_first, |it| self.deployment_json(it))
            }
            ("POST", ["deployments"]) => takes(&[], &["deployment_request"])
                .and_then(|()| self.deploy_request(&body["deployment_request"])),
            (method, ["branches", id, action @ ..]) => {
                let branch = self.branch(&json!(id))?;
                let upstream =
                    |agent: &Self| query.get("source_branch_id").map_or(Ok(0), |id| agent.branch(id));
                match (method, action) {
                    ("GET", []) => takes(&[], &[]).map(|()| self.details(branch)),
                    ("PATCH", []) => {
                        takes(&[], &["description?", "is_archived?"]).map(|()| self.update(branch, body))
                    }
                    ("GET", ["merge-preview"]) => {
                        takes(&["target_branch_id", "force?"], &[])?;
                        let target = self.branch(&query["target_branch_id"])?;
                        Ok(self.preview(
                            branch,
                            target,
                            target,
                            if query["force"] == "true" { "source" } else { "target" },
                        ))
                    }
                    ("GET", ["rebase-preview"]) => {
                        takes(&["source_branch_id?"], &[])?;
                        Ok(self.preview(branch, upstream(self)?, branch, "source"))
                    }
                    ("POST", ["merge"]) => {
                        takes(
                            &["target_branch_id"],
                            &[
                                "archive_source_branch?",
                                "conflict_resolutions?",
                                "source_tip_id?",
                                "target_tip_id?",
                            ],
                        )?;
                        self.merge_request(branch, self.branch(&query["target_branch_id"])?, body)
                    }
                    ("POST", ["rebase"]) => {
                        takes(
                            &["source_branch_id?"],
                            &["conflict_resolutions?", "branch_tip_id?", "source_tip_id?"],
                        )?;
                        let upstream = upstream(self)?;
                        let config =
                            self.resolved([(branch, "branch_tip_id"), (upstream, "source_tip_id")], body)?;
                        if config == self.versions[self.branches[branch].tip].config {
                            return Err(error(400, "nothing_to_rebase"));
                        }
                        self.commit(branch, "Rebase", config).rebased_from =
                            Some(self.branches[upstream].tip);
                        Ok(Value::Null)
                    }
                    ("POST", ["revert"]) => {
                        takes(&[], &["version_id", "expected_tip_version_id"])?;
                        if body["expected_tip_version_id"] != version_id(self.branches[branch].tip) {
                            return Err(error(409, "branch_tip_changed"));
                        }
                        self.commit(
                            branch,
                            "Revert",
                            self.versions[self.version(&body["version_id"])?].config.clone(),
                        );
                        Ok(Value::Null)
                    }
                    _ => Err(error(404, "no_route")),
                }
            }
            _ => Err(error(404, "no_route")),
        }
    }

    fn listing(&self, query: &Value, size: &str, items: Vec<usize>, json: impl Fn(usize) -> Value) -> Answer {
        let number = |name: &str, default| query[name].as_str().map_or(Some(default), |it| it.parse().ok());
        let sound = number("page", 1usize)
            .zip(number(size, 30))
            .filter(|(page, size)| *page > 0 && (1..=100).contains(size));
        let (page, size) = sound.ok_or_else(|| invalid(size, "out of range", query))?;
        let size = if self.full_pages { size } else { size.min(PAGE) };
        let results: Value = items.iter().skip((page - 1) * size).take(size).map(|it| json(*it)).collect();
        Ok(json!({"results": results, "meta": {"total": items.len(), "page": page, "page_size": size}}))
    }

    fn version(&self, id: &Value) -> Result<usize, Reply> {
        (0..self.versions.len())
            .find(|index| *id == version_id(*index))
            .ok_or_else(|| error(404, "version_not_found"))
    }

    fn branch(&self, id: &Value) -> Result<usize, Reply> {
        (0..self.branches.len())
            .find(|index| *id == branch_id(*index))
            .ok_or_else(|| error(404, "branch_not_found"))
    }

    fn agent_json(&self, version: usize, config: Value) -> Value {
        joined(
            config,
            json!({
                "agent_id": Self::FLAG[1], "version_id": version_id(version), "main_branch_id": branch_id(0),
                "branch_id": branch_id(self.versions[version].branch), "access_info": access(), "phone_numbers": [],
                "metadata": {"created_at_unix_secs": EPOCH, "updated_at_unix_secs": EPOCH + self.versions.len()},
            }),
        )
    }

    fn version_json(&self, index: usize) -> Value {
        let version = &self.versions[index];
        let parent = |own: bool| {
            version.parent.filter(|it| (self.versions[*it].branch == version.branch) == own).map(version_id)
        };
        json!({
            "id": version_id(index), "agent_id": Self::FLAG[1], "branch_id": branch_id(version.branch),
            "version_description": version.description, "time_committed_secs": EPOCH + index, "access_info": access(),
            "seq_no_in_branch": self.versions[..=index].iter().filter(|it| it.branch == version.branch).count(),
            "parents": {
                "in_branch_parent_id": parent(true), "out_of_branch_parent_id": parent(false),
                "merged_from_branch_id": version.merged_from.map(|it| branch_id(self.versions[it].branch)),
                "merged_from_version_id": version.merged_from.map(version_id),
                "rebased_from_version_id": version.rebased_from.map(version_id),
            },
        })
    }

    fn branch_json(&self, index: usize) -> Value {
        let branch = &self.branches[index];
        json!({
            "id": branch_id(index), "name": branch.name, "agent_id": Self::FLAG[1], "description": branch.description,
            "created_at": EPOCH, "last_committed_at": EPOCH + branch.tip, "is_archived": branch.archived,
            "protection_status": "writer_perms_required", "current_live_percentage": self.live().get(&index).unwrap_or(&0.0),
        })
    }

    fn summary(&self, index: usize, counted: bool) -> Value {
        let base = self.branches[index].parent;
        let only = |one: usize, other: usize| {
            (&self.ancestors(self.branches[one].tip) - &self.ancestors(self.branches[other].tip)).len()
        };
        let counts = base.filter(|_| counted).map(|base| (only(index, base), only(base, index))).unzip();
        let base = base.map(branch_id);
        joined(
            self.branch_json(index),
            json!({"parent_branch_id": base, "base_branch_id": base, "commits_ahead": counts.0, "commits_behind": counts.1}),
        )
    }

    fn details(&self, index: usize) -> Value {
        let own = (0..self.versions.len()).rev().filter(|it| self.versions[*it].branch == index);
        let recent: Value = own.take(RECENT_VERSIONS).map(|it| self.version_json(it)).collect();
        joined(self.branch_json(index), json!({"most_recent_versions": recent}))
    }

    fn update(&mut self, index: usize, body: &Value) -> Value {
        let branch = &mut self.branches[index];
        branch.archived = body["is_archived"].as_bool().unwrap_or(branch.archived);
        branch.description = body["description"].as_str().unwrap_or(&branch.description).into();
        self.details(index)
    }

    fn preview(&self, source: usize, target: usize, written: usize, placeholder: &str) -> Value {
        let mut conflicts = Vec::new();
        let config = self.merge(source, target, &mut |conflict| {
            conflicts.push(conflict);
            json!({"choice": placeholder})
        });
        let [source, target, written] = [source, target, written].map(|branch| self.branches[branch].tip);
        let merge_error = fault(&config);
        let config = if merge_error.is_some() { self.versions[written].config.clone() } else { config };
        let paths = conflicts.iter().map(|it| it["id"].as_str().unwrap().replace(':', "."));
        let facts = json!({
            "source_tip_version_id": version_id(source), "target_tip_version_id": version_id(target),
            "source_identical_to_target": config == self.versions[source].config, "merge_error": merge_error,
            "overridden_fields": paths.collect::<Value>(), "conflicts": conflicts,
        });
        joined(self.agent_json(written, config), facts)
    }

    /// `sides` are the preview's source and target, each with the field that names its tip.
    fn resolved(&self, sides: [(usize, &str); 2], body: &Value) -> Answer {
        let mut unused = BTreeMap::new();
        for resolution in body["conflict_resolutions"].as_array().into_iter().flatten() {
            let is_side = resolution["choice"] == "source" || resolution["choice"] == "target";
            check_fields(
                resolution,
                if is_side { &["conflict_id", "choice"] } else { &["conflict_id", "choice", "custom_value"] },
            )?;
            let sound = is_side || resolution["choice"] == "custom" && resolution["custom_value"].is_string();
            if !sound || unused.insert(resolution["conflict_id"].to_string(), resolution.clone()).is_some() {
                return Err(invalid("conflict_resolutions", "unsound or repeated", resolution));
            }
        }
        for (branch, field) in sides {
            match body.get(field) {
                None if !unused.is_empty() => return Err(invalid(field, "required with resolutions", body)),
                // No code is published for this, so the stand-in gives none.
                Some(tip) if *tip != version_id(self.branches[branch].tip) => {
                    return Err(Reply(409, "Conflict".into()));
                }
                _ => {}
            }
        }
        let mut settled = true;
        let config = self.merge(sides[0].0, sides[1].0, &mut |conflict| {
            let resolution = unused.remove(&conflict["id"].to_string()).unwrap_or_default();
            settled &= resolution.is_object()
                && (resolution["choice"] != "custom" || conflict["accepts_custom_value"] == true);
            resolution
        });
        match fault(&config) {
            _ if !settled || !unused.is_empty() => Err(error(409, "unresolved_conflicts")),
            Some(fault) => Err(invalid("workflow", &fault, &config)),
            None => Ok(config),
        }
    }

    /// The source's traffic goes to the target, and the source is archived unless that is refused.
    fn merge_request(&mut self, source: usize, target: usize, body: &Value) -> Answer {
        let config = self.resolved([(source, "source_tip_id"), (target, "target_tip_id")], body)?;
        self.commit(target, "Merge", config).merged_from = Some(self.branches[source].tip);
        self.branches[source].archived = body["archive_source_branch"] != false;
        let mut split = self.live();
        if let Some(share) = split.remove(&source) {
            *split.entry(target).or_default() += share;
            self.deployments.push(Deployment { split, source: "branch_merge" });
        }
        Ok(Value::Null)
    }

    fn deploy_request(&mut self, request: &Value) -> Answer {
        check_fields(request, &["requests"])?;
        let mut split = BTreeMap::new();
        for item in request["requests"].as_array().unwrap() {
            check_fields(item, &["branch_id", "deployment_strategy"])?;
            check_fields(&item["deployment_strategy"], &["type?", "traffic_percentage"])?;
            split.insert(
                self.branch(&item["branch_id"])?,
                item["deployment_strategy"]["traffic_percentage"].as_f64().unwrap(),
            );
        }
        if split.values().sum::<f64>() != 100.0 || split.keys().any(|branch| self.branches[*branch].archived)
        {
            return Err(invalid("requests", "not 100 percent of live branches", request));
        }
        self.deployments.push(Deployment { split, source: "manual" });
        let name = "traffic_percentage_branch_id_map";
        Ok(json!({name: self.deployment_json(self.deployments.len() - 1)[name]}))
    }

    fn deployment_json(&self, index: usize) -> Value {
        let Deployment { split, source } = &self.deployments[index];
        json!({
            "id": format!("agtdep_{index:04}"), "deployed_at_unix_secs": EPOCH + index, "source": source,
            "is_active": index + 1 == self.deployments.len(), "access_info": access(),
            "traffic_percentage_branch_id_map": split.iter().map(|(it, share)| (branch_id(*it), *share)).collect::<Value>(),
        })
    }
}
