//! A running `tiebreak serve` with four users, and direct calls to set it up and look into it.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::proxy::{Proxy, Request};
use crate::server::Database;
use crate::support::{Run, Sandbox, TIEBREAK};

pub const ADMIN: &str = "admin";
pub const AUTHOR: &str = "author";
pub const REVIEWER: &str = "reviewer";
pub const READER: &str = "reader";

pub struct Server {
    home: Sandbox,
    pub receipts: bool,
    tokens: HashMap<&'static str, String>,
    process: Mutex<(Child, SocketAddr)>,
    _database: Database,
}

fn launch(home: &Sandbox, receipts: bool) -> (Child, SocketAddr) {
    let mut command = home.command(TIEBREAK, &["serve", "--listen", "127.0.0.1:0"]);
    command.args((!receipts).then_some("--no-receipts")).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (child, line.rsplit("http://").next().unwrap().parse().unwrap())
}

impl Server {
    pub fn start(receipts: bool) -> Arc<Self> {
        let (mut home, database) = (Sandbox::empty(), Database::new());
        home.set_env("TIEBREAK_DATABASE", &database.location);
        let roles = [(ADMIN, "admin"), (AUTHOR, "writer"), (REVIEWER, "writer"), (READER, "reader")];
        let tokens = roles.map(|(user, role)| {
            (user, home.tiebreak(&["token", "create", user, "--role", role]).exits(0).stdout.trim().into())
        });
        Arc::new(Self {
            process: Mutex::new(launch(&home, receipts)),
            home,
            receipts,
            tokens: tokens.into(),
            _database: database,
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.process.lock().unwrap().1
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address())
    }

    pub fn token(&self, user: &str) -> &str {
        &self.tokens[user]
    }

    pub fn kill(&self) {
        let (child, _) = &mut *self.process.lock().unwrap();
        let _ = child.kill();
        child.wait().unwrap();
    }

    /// On the same database, at another port.
    pub fn restart(&self) {
        self.kill();
        *self.process.lock().unwrap() = launch(&self.home, self.receipts);
    }

    /// The body of the answer, whatever its status.
    pub fn call(&self, user: &str, method: &str, target: &str, body: &Value) -> Value {
        let headers = [
            ("host", "localhost"),
            ("authorization", &format!("Bearer {}", self.token(user))),
            ("content-type", "application/json"),
        ];
        let request = Request {
            method: method.into(),
            target: target.into(),
            headers: headers.map(|(name, value)| (name.into(), value.into())).into(),
            body: if body.is_null() { String::new() } else { body.to_string() },
            upstream: self.address(),
        };
        serde_json::from_str(request.forward().text().split_once("\r\n\r\n").unwrap().1).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

/// One agent on a server.
#[derive(Clone)]
pub struct Team {
    pub server: Arc<Server>,
    pub agent: String,
}

pub fn first_config() -> Value {
    json!({"prompt": "Be brief.\nBe kind.\n", "model": "small", "retries": 3, "timeout": 10})
}

/// `config` with some members replaced.
pub fn with(mut config: Value, changes: Value) -> Value {
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    config
}

impl Team {
    /// The agent `support`, with [`first_config`] on `main`.
    pub fn new() -> Self {
        Self::on(&Server::start(true), "support")
    }

    pub fn on(server: &Arc<Server>, agent: &str) -> Self {
        let created =
            server.call(ADMIN, "POST", "/v1/agents", &json!({"name": agent, "config": first_config()}));
        assert_eq!(created["name"], agent, "{created}");
        Self { server: server.clone(), agent: agent.into() }
    }

    /// `main` has retries 5 and `topic` retries 8; `topic` also has the large model.
    pub fn diverged(self) -> Self {
        self.branch("topic");
        self.publish(AUTHOR, "topic", json!({"retries": 8, "model": "large"}));
        self.publish(ADMIN, "main", json!({"retries": 5}));
        self
    }

    /// A machine of its own, whose environment names this agent.
    pub fn user(&self, user: &str) -> Sandbox {
        let mut sandbox = Sandbox::empty();
        sandbox.set_env("TIEBREAK_SERVER", self.server.url());
        sandbox.set_env("TIEBREAK_AGENT", &self.agent);
        sandbox.set_env("TIEBREAK_TOKEN", self.server.token(user));
        sandbox
    }

    pub fn user_behind(&self, user: &str, proxy: &Proxy) -> Sandbox {
        let mut sandbox = self.user(user);
        sandbox.set_env("TIEBREAK_SERVER", &proxy.url);
        sandbox
    }

    pub fn proxy(&self) -> Proxy {
        Proxy::start(self.server.address())
    }

    /// `path` follows the agent's own.
    pub fn get(&self, user: &str, path: &str) -> Value {
        self.call(user, "GET", path, Value::Null)
    }

    pub fn call(&self, user: &str, method: &str, path: &str, body: Value) -> Value {
        self.server.call(user, method, &format!("/v1/agents/{}{path}", self.agent), &body)
    }

    /// Must succeed.
    #[track_caller]
    pub fn write(&self, user: &str, method: &str, path: &str, body: Value) -> Value {
        let answer = self.call(user, method, path, body);
        assert!(answer["error"].is_null(), "{method} {path}: {answer}");
        answer
    }

    pub fn branch(&self, name: &str) {
        self.write(ADMIN, "POST", "/branches", json!({"name": name}));
    }

    pub fn config(&self, version: &str) -> Value {
        self.get(ADMIN, &format!("/versions/{version}"))["config"].take()
    }

    pub fn tip(&self, branch: &str) -> String {
        self.get(ADMIN, &format!("/branches/{branch}"))["tip_version_id"].as_str().unwrap().into()
    }

    /// Null if there is none.
    pub fn draft(&self, user: &str, branch: &str) -> Value {
        self.get(user, &format!("/branches/{branch}/draft"))["config"].clone()
    }

    /// Makes the tip, with these changes, the user's draft.
    pub fn save(&self, user: &str, branch: &str, changes: Value) -> Value {
        let body = json!({"config": with(self.config(branch), changes)});
        self.write(user, "PUT", &format!("/branches/{branch}/draft"), body)["draft"].take()
    }

    /// Returns the new version's id.
    pub fn publish(&self, user: &str, branch: &str, changes: Value) -> String {
        let draft = self.save(user, branch, changes);
        let body = json!({"expected_tip_version_id": draft["tip_version_id"], "expected_draft_hash": draft["draft_hash"]});
        self.write(user, "POST", &format!("/branches/{branch}/publish"), body)["version"]["id"]
            .as_str()
            .unwrap()
            .into()
    }

    pub fn deploy(&self, user: &str, traffic: Value) {
        self.write(user, "PUT", "/deployment", json!({"traffic": traffic}));
    }

    pub fn traffic(&self) -> Value {
        self.get(ADMIN, "/deployment")["traffic"].take()
    }
}

/// Runs a command line, split at spaces, with `--json`.
pub fn run(sandbox: &Sandbox, line: &str) -> Run {
    sandbox.tiebreak(&[&words(line)[..], &["--json"]].concat())
}

/// The JSON answer of a command line that must succeed.
#[track_caller]
pub fn ok(sandbox: &Sandbox, line: &str) -> Value {
    run(sandbox, line).exits(0).json()
}

pub fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}
