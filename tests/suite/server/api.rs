//! A server in this process, and users who call it in plain JSON.

use std::ops::Index;
use std::sync::LazyLock;

use reqwest::Method;
use serde_json::{Value, json};
use tiebreak::server::{Options, Server, Store};
use tiebreak::wire::Role;
use tokio::runtime::Runtime;

use super::Database;
use crate::support::take_all;

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// The agent that every test starts with. A path that does not start with `/` is relative to it.
const AGENT: &str = "/v1/agents/support";

pub struct Service {
    pub admin: User,
    /// A writer, who created the agent.
    pub writer: User,
    pub store: Store,
    server: Server,
    pub database: Database,
}

#[derive(Clone)]
pub struct User {
    pub url: String,
    pub token: String,
    client: reqwest::Client,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub text: String,
    pub json: Value,
}

impl Service {
    /// The agent's first version is `{"a": 0, "b": 0, "c": 0}`.
    pub fn new() -> Self {
        Self::with(Options::default())
    }

    pub fn with(options: Options) -> Self {
        let database = Database::new();
        let store = RUNTIME.block_on(Store::open(&database.location)).unwrap();
        let server = RUNTIME.block_on(Server::start(store.clone(), options)).unwrap();
        let [admin, writer] = [("admin", Role::Admin), ("writer", Role::Writer)].map(|(name, role)| {
            User::new(server.url(), RUNTIME.block_on(store.create_token(name, role)).unwrap())
        });
        writer.create_agent();
        Self { admin, writer, store, server, database }
    }

    pub fn user(&self, name: &str, role: Role) -> User {
        User::new(self.server.url(), RUNTIME.block_on(self.store.create_token(name, role)).unwrap())
    }

    /// A second server on the same database, with connections of its own.
    pub fn replica(&self) -> Server {
        let store = RUNTIME.block_on(Store::open(&self.database.location)).unwrap();
        RUNTIME.block_on(Server::start(store, Options::default())).unwrap()
    }

    /// `main` set `a` to 1, and `topic` set `a` and `b` to 2.
    pub fn diverged() -> Self {
        let service = Self::new();
        service.writer.branch("topic");
        service.writer.change("main", json!({"a": 1}));
        service.writer.change("topic", json!({"a": 2, "b": 2}));
        service
    }

    pub fn protect(&self, branch: &str, approvals: u32) {
        self.admin.patch(&format!("branches/{branch}"), json!({"approvals": approvals})).ok();
    }
}

/// `value` with the members of `more` added or replaced.
pub fn with(value: &Value, more: Value) -> Value {
    let mut value = value.clone();
    value.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    value
}

/// One member of each of a list's objects.
pub fn column(list: &Value, name: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[name].clone()).collect()
}

pub fn resolution(preview: &Value, take: &str) -> Value {
    json!({"decisions": take_all(preview, take)["decisions"]})
}

/// The body that executes the preview of a merge, a rebase or a reconciliation.
pub fn execution(preview: &Value, take: &str) -> Value {
    let mut body = with(&preview["action"], preview["bound"].clone());
    body.as_object_mut().unwrap().retain(|name, _| name != "operation" && name != "branch");
    with(&body, json!({"preview_hash": preview["preview_hash"], "resolution": resolution(preview, take)}))
}

impl User {
    pub fn new(url: String, token: String) -> Self {
        tiebreak::backend::http::install_tls_provider();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { url, token, client }
    }

    pub fn at(&self, url: String) -> Self {
        Self::new(url, self.token.clone())
    }

    pub fn send(&self, method: Method, path: &str, body: String) -> Reply {
        let prefix = if path.starts_with('/') { String::new() } else { format!("{AGENT}/") };
        let request = self.client.request(method, format!("{}{prefix}{path}", self.url));
        RUNTIME.block_on(async {
            let response = request.bearer_auth(&self.token).body(body).send().await.unwrap();
            assert_eq!(response.headers()["content-type"], "application/json", "{path}");
            let (status, text) = (response.status().as_u16(), response.text().await.unwrap());
            Reply { status, json: serde_json::from_str(&text).unwrap_or_default(), text }
        })
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send(Method::GET, path, String::new())
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.send(Method::DELETE, path, String::new())
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send(Method::POST, path, body.to_string())
    }

    pub fn put(&self, path: &str, body: Value) -> Reply {
        self.send(Method::PUT, path, body.to_string())
    }

    pub fn patch(&self, path: &str, body: Value) -> Reply {
        self.send(Method::PATCH, path, body.to_string())
    }

    /// Every item of a list, read two at a time.
    pub fn all(&self, path: &str) -> Value {
        let path = format!("{path}{}limit=2", if path.contains('?') { '&' } else { '?' });
        let (mut items, mut page) = (Vec::new(), self.get(&path).ok());
        loop {
            items.extend(page["items"].as_array().unwrap().clone());
            let Some(cursor) = page["next_cursor"].as_str() else { return items.into() };
            page = self.get(&format!("{path}&cursor={cursor}")).ok();
        }
    }

    pub fn create_agent(&self) {
        self.post("/v1/agents", json!({"name": "support", "config": {"a": 0, "b": 0, "c": 0}})).ok();
    }

    pub fn branch(&self, name: &str) {
        self.post("branches", json!({"name": name})).ok();
    }

    pub fn tip(&self, branch: &str) -> String {
        self.get(&format!("branches/{branch}")).ok()["tip_version_id"].as_str().unwrap().into()
    }

    pub fn config(&self, version: &str) -> Value {
        self.get(&format!("versions/{version}")).ok()["config"].clone()
    }

    /// Saves the branch's configuration, with these fields changed, as the draft.
    pub fn save(&self, branch: &str, fields: Value) -> Value {
        let config = with(&self.config(branch), fields);
        self.put(&format!("branches/{branch}/draft"), json!({"config": config})).ok()["draft"].clone()
    }

    /// The body that publishes the draft as it is now.
    pub fn publication(&self, branch: &str) -> Value {
        let state = self.get(&format!("state?branch={branch}")).ok();
        json!({"expected_tip_version_id": state["tip_version_id"], "expected_draft_hash": state["draft_hash"]})
    }

    pub fn publish(&self, branch: &str, more: Value) -> Reply {
        self.post(&format!("branches/{branch}/publish"), with(&self.publication(branch), more))
    }

    /// Publishes a version with these fields changed, and returns its id.
    pub fn change(&self, branch: &str, fields: Value) -> String {
        self.save(branch, fields);
        self.publish(branch, json!({})).ok()["version"]["id"].as_str().unwrap().into()
    }

    pub fn preview(&self, source: &str, target: &str) -> Value {
        self.get(&format!("merge?source={source}&target={target}")).ok()
    }

    /// Previews, say, `merge?source=topic&target=main`, and executes it with one `take` throughout.
    pub fn run(&self, preview: &str, take: &str) -> Reply {
        self.post(preview.split('?').next().unwrap(), execution(&self.get(preview).ok(), take))
    }

    pub fn merge(&self, source: &str, target: &str, take: &str) -> Reply {
        self.run(&format!("merge?source={source}&target={target}"), take)
    }

    /// `mode` is `to` or `commit`.
    pub fn revert(&self, mode: &str, version: &str, more: Value) -> Reply {
        let body = json!({"mode": mode, "version": version, "expected_tip_version_id": self.tip("main")});
        self.post("branches/main/revert", with(&body, more))
    }

    pub fn deploy(&self, traffic: Value) -> Reply {
        self.put("deployment", json!({"traffic": traffic}))
    }

    /// Proposes what the GET of `preview` shows.
    pub fn propose(&self, preview: &str, take: &str) -> Reply {
        let preview = self.get(preview).ok();
        let (action, hash) = (&preview["action"], &preview["preview_hash"]);
        self.post(
            "proposals",
            json!({"action": action, "preview_hash": hash, "resolution": resolution(&preview, take)}),
        )
    }

    pub fn proposal(&self, id: u32) -> Value {
        self.get(&format!("proposals/{id}")).ok()["proposal"].clone()
    }

    pub fn update(&self, id: u32, take: &str) -> Reply {
        let path = format!("proposals/{id}/update");
        let preview = self.get(&path).ok();
        self.post(
            &path,
            json!({"preview_hash": preview["preview_hash"], "resolution": resolution(&preview, take)}),
        )
    }

    /// Posts to `reviews` or `merge`, bound to the proposal's present result.
    pub fn act_on(&self, id: u32, route: &str, more: Value) -> Reply {
        let body = json!({"result_hash": self.proposal(id)["result_hash"]});
        self.post(&format!("proposals/{id}/{route}"), with(&body, more))
    }

    pub fn approve(&self, id: u32) -> Reply {
        self.act_on(id, "reviews", json!({"verdict": "approve"}))
    }

    pub fn land(&self, id: u32) -> Reply {
        self.act_on(id, "merge", json!({}))
    }
}

impl Reply {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text);
        self.json
    }

    #[track_caller]
    pub fn fails(self, status: u16, code: &str) -> Self {
        assert_eq!((self.status, self["error"]["code"].as_str()), (status, Some(code)), "{}", self.text);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) {
        assert!(self.text.contains(text), "no {text:?} in {}", self.text);
    }
}

impl Index<&str> for Reply {
    type Output = Value;

    fn index(&self, name: &str) -> &Value {
        &self.json[name]
    }
}
