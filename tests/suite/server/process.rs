//! `tiebreak serve` and `tiebreak token` as real processes.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use uuid::Uuid;

use super::Database;
use super::api::User;
use crate::support::{Sandbox, TIEBREAK};

/// Killed when it is dropped.
struct Running {
    child: Child,
    url: String,
}

impl Running {
    fn start(sandbox: &Sandbox) -> Self {
        let mut command = sandbox.command(TIEBREAK, &["serve", "--listen", "127.0.0.1:0"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        Self { child, url: line.trim().strip_prefix("Listening on ").unwrap().into() }
    }

    fn terminate(&self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
    }

    /// Starts to create an agent, and returns once the server waits for a body of this length.
    fn begin_write(&self, token: &str, length: usize) -> TcpStream {
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        let headers = format!("Host: test\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}");
        write!(stream, "POST /v1/agents HTTP/1.1\r\n{headers}\r\nExpect: 100-continue\r\n\r\n").unwrap();
        stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
        stream
    }

    /// Waits for a clean exit, and returns the log.
    fn log(mut self) -> String {
        let log = std::io::read_to_string(self.child.stderr.take().unwrap()).unwrap();
        assert!(self.child.wait().unwrap().success(), "{log}");
        log
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn sandbox(database: &Database) -> Sandbox {
    let mut sandbox = Sandbox::empty();
    sandbox.set_env("TIEBREAK_DATABASE", &database.location);
    sandbox
}

fn token(sandbox: &Sandbox) -> String {
    sandbox.tiebreak(&["token", "create", "writer"]).exits(0).stdout.trim_end().into()
}

#[test]
fn a_first_run_needs_no_set_up_and_says_how_to_get_a_token() {
    let mut sandbox = Sandbox::empty();
    let data = sandbox.root().join("my data?#%41");
    sandbox.set_env("XDG_DATA_HOME", &data);
    sandbox.set_env("TIEBREAK_LOG", "trace");
    let server = Running::start(&sandbox);
    let user = User::new(server.url.clone(), token(&sandbox));
    user.get("/v1/agents?cursor=private").ok();
    let mode = data.join("tiebreak/service.db").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);

    let listed = sandbox.tiebreak(&["token", "list", "--json"]).exits(0);
    assert!(!listed.stdout.contains(&user.token));
    sandbox.tiebreak(&["token", "revoke", listed.json()["tokens"][0]["id"].as_str().unwrap()]).exits(0);
    user.get("/v1/me").fails(401, "unauthorized");
    sandbox.tiebreak(&["token", "revoke", "nobody", "--json"]).fails(2, "token_not_found");

    server.terminate();
    let log = server.log();
    assert!(log.contains("tiebreak token create USER") && log.contains("/v1/agents"), "{log}");
    assert!(!log.contains(&user.token) && !log.contains("private"), "{log}");
}

#[test]
fn an_acknowledged_write_and_its_receipt_outlive_a_killed_server() {
    let database = Database::new();
    let sandbox = sandbox(&database);
    let server = Running::start(&sandbox);
    let (user, id) = (User::new(server.url.clone(), token(&sandbox)), Uuid::now_v7());
    user.create_agent();
    user.save("main", json!({"a": 1}));
    let landed = user.publish("main", json!({"transaction_id": id})).ok();
    drop(server);

    let server = Running::start(&sandbox);
    let user = user.at(server.url.clone());
    assert_eq!(landed["version"]["id"], user.tip("main"));
    assert_eq!(user.get(&format!("/v1/transactions/{id}")).ok()["result"], landed);
}

#[test]
fn shutting_down_finishes_the_request_in_progress() {
    let database = Database::new();
    let sandbox = sandbox(&database);
    let (server, token) = (Running::start(&sandbox), token(&sandbox));
    let address = server.url.trim_start_matches("http://");
    let body = r#"{"name": "late", "config": {}}"#;
    let mut stream = server.begin_write(&token, body.len());

    server.terminate();
    while TcpStream::connect(address).is_ok() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    stream.write_all(body.as_bytes()).unwrap();
    let answer = std::io::read_to_string(stream).unwrap();
    assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
    server.log();
}

#[test]
fn a_request_that_never_ends_does_not_keep_the_server_running() {
    let database = Database::new();
    let sandbox = sandbox(&database);
    let (server, token) = (Running::start(&sandbox), token(&sandbox));
    let _stalled = server.begin_write(&token, 100);
    server.terminate();
    let log = server.log();
    assert!(log.contains("stopping with requests still open"), "{log}");
}

#[test]
fn a_database_or_address_that_cannot_be_used_is_one_line_without_the_password() {
    let sandbox = Sandbox::empty();
    sandbox.write("notes.txt", "This is no database, and it must not become one.".repeat(9));
    let before = sandbox.read("notes.txt");
    let no_socket = format!("postgres://user:secret@localhost/db?host={}", sandbox.dir.display());
    for database in ["notes.txt", ".", "mysql://user:secret@localhost/db", &no_socket] {
        let run = sandbox.tiebreak(&["token", "list", "--database", database]).exits(2);
        assert!(run.stderr.lines().count() == 1 && !run.stderr.contains("secret"), "{run:?}");
    }
    assert_eq!(sandbox.read("notes.txt"), before);
    let server = Running::start(&sandbox);
    sandbox
        .tiebreak(&["serve", "--listen", server.url.trim_start_matches("http://")])
        .exits(2)
        .says("--listen");
}
