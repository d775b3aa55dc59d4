//! Every kind of write meets every fault, with receipts and without. It lands exactly once in the
//! end, and what the client says at each step is true.

use std::sync::{Arc, Mutex, OnceLock};

use serde_json::{Value, json};

use super::proxy::{Proxy, Reply, Request};
use super::team::{ADMIN, Server, Team, first_config, ok, run, with, words};
use super::writes::{KINDS, Kind, world};
use crate::support::{Run, Sandbox};

struct Case {
    team: Team,
    proxy: Proxy,
    client: Sandbox,
    command: String,
    /// The client may send it again by itself.
    may_resend: bool,
    before: &'static Value,
}

fn set_up(server: &Arc<Server>, proxy: &Proxy, kind: &Kind, agent: &str) -> (Team, Sandbox, String) {
    let team = Team::on(server, agent);
    let command = kind.command.replace("{agent}", agent).replace("{first}", &team.tip("main"));
    (kind.set_up)(&team);
    proxy.reset(server.address());
    let client = team.user_behind(ADMIN, proxy);
    client.write("config.json", with(first_config(), json!({"retries": 9})).to_string());
    (team, client, command)
}

/// The world before and after each kind of write, undisturbed.
fn references() -> &'static [[Value; 2]] {
    static WORLDS: OnceLock<Vec<[Value; 2]>> = OnceLock::new();
    WORLDS.get_or_init(|| {
        let server = Server::start(true);
        let proxy = Proxy::start(server.address());
        let reference = |(index, kind)| {
            let (team, client, command) = set_up(&server, &proxy, kind, &format!("agent{index}"));
            let before = world(&team);
            let answer = ok(&client, &command);
            assert_eq!(
                (&answer["outcome"], &answer["recovered"]),
                (&json!("applied"), &json!(false)),
                "{command}"
            );
            assert_eq!(proxy.writes().len(), 1, "{command}");
            let after = world(&team);
            assert_ne!(before, after, "{command}");
            [before, after]
        };
        KINDS.iter().enumerate().map(reference).collect()
    })
}

fn every_write(test: impl Fn(&Case)) {
    for receipts in [true, false] {
        let server = Server::start(receipts);
        let proxy = Proxy::start(server.address());
        for (index, (kind, [before, after])) in KINDS.iter().zip(references()).enumerate() {
            let (team, client, command) = set_up(&server, &proxy, kind, &format!("agent{index}"));
            println!("{command}, receipts {receipts}");
            let may_resend = receipts || kind.may_resend;
            let case = Case { team, proxy: proxy.clone(), client, command, may_resend, before };
            test(&case);
            assert_eq!(world(&case.team), *after, "it must land exactly once");
            assert_eq!(case.unsettled(), 0);
            let writes = case.proxy.writes();
            let same =
                |a: &Request, b: &Request| (&a.method, &a.target, &a.body) == (&b.method, &b.target, &b.body);
            assert!(writes.iter().all(|write| same(write, &writes[0])), "a resend must be the same bytes");
        }
    }
}

impl Case {
    fn run(&self) -> Run {
        run(&self.client, &self.command)
    }

    fn unsettled(&self) -> usize {
        std::fs::read_dir(self.client.root().join("home/.local/state/tiebreak/writes")).unwrap().count()
    }

    #[track_caller]
    fn lands_after_all(&self) {
        let answer = self.run().exits(0).json();
        assert_eq!((&answer["outcome"], &answer["recovered"]), (&json!("applied"), &json!(true)), "{answer}");
    }

    /// The one write that `recover` reports.
    #[track_caller]
    fn recovers(&self, flags: &str, exit: i32, verdict: &str) -> Value {
        let writes = run(&self.client, format!("recover {flags}").trim()).exits(exit).json()["writes"].take();
        assert_eq!((&writes[0]["verdict"], &writes[1]), (&json!(verdict), &Value::Null), "{writes}");
        writes[0].clone()
    }

    /// For a write that never arrived and could apply twice: nothing is sent until the user says so.
    fn waits_for_the_user(&self) {
        let write = self.recovers("", 4, "not_landed_so_far");
        assert_eq!((self.proxy.writes().len(), &world(&self.team)), (1, self.before));
        self.recovers(&format!("--resend {}", write["id"].as_str().unwrap()), 0, "landed");
    }
}

#[test]
fn a_dropped_request_is_resent_only_if_it_cannot_apply_twice() {
    every_write(|case| {
        case.proxy.on_write(|_| Reply::hang_up());
        if case.may_resend {
            case.lands_after_all();
        } else {
            case.run().fails(4, "outcome_unknown");
            case.waits_for_the_user();
        }
    });
}

#[test]
fn a_dropped_response_is_looked_up() {
    every_write(|case| {
        case.proxy.lose_answer();
        case.lands_after_all();
        let writes = case.proxy.writes();
        let deduplicated_put = writes[0].method == "PUT" && case.may_resend;
        assert_eq!(writes.len(), 1 + usize::from(deduplicated_put));
    });
}

#[test]
fn a_504_after_the_commit_is_looked_up() {
    every_write(|case| {
        case.proxy.on_write(|request| {
            assert!(request.forward().text().starts_with("HTTP/1.1 200"));
            Reply::new(504, &[], "<html>Gateway Timeout</html>")
        });
        case.lands_after_all();
    });
}

#[test]
fn a_request_that_lands_late_lands_once() {
    every_write(|case| {
        let held = Arc::new(Mutex::new(None));
        let hold = held.clone();
        case.proxy.on_write(move |request| {
            *hold.lock().unwrap() = Some(request.clone());
            Reply::status(504)
        });
        let release = move || held.lock().unwrap().take().unwrap().forward();
        if case.may_resend {
            // The worst moment: after the look-up found nothing, and just ahead of the resend.
            case.proxy.on_write(move |resend| {
                release();
                resend.forward()
            });
            case.lands_after_all();
        } else {
            case.run().fails(4, "outcome_unknown");
            release();
            case.recovers("", 0, "landed");
            assert_eq!(case.proxy.writes().len(), 1);
        }
    });
}

#[test]
fn a_killed_client_recovers_its_write() {
    every_write(|case| {
        case.proxy.kill_at_write(&case.client, &words(&case.command)).forward();
        case.recovers("", 0, "landed");
        assert_eq!(case.proxy.writes().len(), 1);
    });
}

#[test]
fn a_killed_server_keeps_what_it_committed() {
    every_write(|case| {
        let (server, proxy) = (case.team.server.clone(), case.proxy.clone());
        case.proxy.on_write(move |request| {
            request.forward();
            server.kill();
            proxy.otherwise(|_| Reply::outage());
            Reply::outage()
        });
        case.run().fails(4, "outcome_unknown").says("tiebreak recover");
        case.team.server.restart();
        case.proxy.reset(case.team.server.address());
        case.recovers("", 0, "landed");
        assert_eq!(case.proxy.writes().len(), 0);
    });
}
