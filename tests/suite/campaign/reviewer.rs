//! One user, who previews, decides, submits and recovers with the real binary.

use std::process::Stdio;
use std::sync::{Arc, OnceLock};

use fastrand::Rng;
use rustix::process::Pid;
use serde_json::{Value, json};

use super::arena::{Arena, BRANCHES};
use super::audit::{Claim, Kind, Told};
use super::network::{Fault, Network, Rival, Sabotage};
use crate::service::proxy::Proxy;
use crate::service::team::{run, words};
use crate::support::{Sandbox, TIEBREAK};

const MAX_RECOVERIES: usize = 6;

pub struct Reviewer {
    arena: Arc<Arena>,
    user: &'static str,
    rng: Rng,
    network: Arc<Network>,
    proxy: Proxy,
    sandbox: Sandbox,
}

/// A review to be made.
struct Task {
    command: String,
    kind: Kind,
    /// A branch that it is bound to; none for a deployment.
    branch: Option<&'static str>,
}

impl Reviewer {
    pub fn new(arena: &Arc<Arena>, user: &'static str, mut rng: Rng, sabotage: Option<Sabotage>) -> Self {
        let (network, proxy) = (Network::new(arena, sabotage, rng.fork()), arena.team().proxy());
        let sandbox = arena.team().user_behind(user, &proxy);
        Self { arena: arena.clone(), user, rng, network, proxy, sandbox }
    }

    pub fn work(mut self, reviews: usize) {
        for _ in 0..reviews {
            // Another writer can leave a task with nothing to do, and that is no review.
            let done = (0..50).any(|_| {
                let task = self.task();
                self.review(task)
            });
            assert!(done, "no preview has anything to submit");
        }
    }

    fn task(&mut self) -> Task {
        let mut branches = BRANCHES;
        self.rng.shuffle(&mut branches);
        let [ours, theirs, _] = branches;
        let (command, kind) = match self.rng.u8(..12) {
            0..2 => (format!("merge {theirs} --into {ours}"), Kind::Merge),
            2 => (format!("merge {theirs} --into {ours} --squash"), Kind::Merge),
            3..5 => (format!("rebase {ours} --branch {theirs}"), Kind::Rebase),
            5..7 => (format!("proposal create {theirs} --into {ours}"), Kind::Propose),
            7 => {
                let traffic = self.arena.split();
                let shares = BRANCHES.map(|branch| format!("{branch}={}", traffic[branch])).join(" ");
                return Task {
                    command: format!("deploy {shares}"),
                    kind: Kind::Deploy { traffic },
                    branch: None,
                };
            }
            _ => return self.draft_task(ours),
        };
        for branch in [ours, theirs] {
            self.rng.bool().then(|| self.arena.rival_publishes(branch, &mut self.rng));
        }
        Task { command, kind, branch: self.rng.choice([ours, theirs]) }
    }

    fn draft(&self, branch: &str) -> Value {
        self.arena.team().get(self.user, &format!("/branches/{branch}/draft"))
    }

    /// The next step for the user's draft, which is made afresh if there is none or by chance.
    fn draft_task(&mut self, branch: &'static str) -> Task {
        if self.draft(branch)["config"].is_null() || self.rng.bool() {
            let team = self.arena.team();
            team.call(self.user, "DELETE", &format!("/branches/{branch}/draft"), Value::Null);
            team.save(self.user, branch, self.arena.edit(&mut self.rng));
        }
        self.rng.bool().then(|| self.arena.rival_publishes(branch, &mut self.rng));
        let before = self.draft(branch);
        let (verb, kind) = match before["draft"]["base_version_id"] == before["draft"]["tip_version_id"] {
            true => ("publish", Kind::Publish { draft: before["config"].clone() }),
            false => ("reconcile", Kind::Reconcile { before, after: Value::Null }),
        };
        Task { command: format!("{verb} --branch {branch}"), kind, branch: Some(branch) }
    }

    /// False if the preview has nothing to submit.
    fn review(&mut self, Task { command, mut kind, branch }: Task) -> bool {
        let network = self.network.clone();
        self.proxy.reset(self.arena.team().server.address());
        self.proxy.otherwise(move |request| network.carry(request));
        let preview = run(&self.sandbox, &format!("{command} --preview")).json();
        if preview["no_change"] != false {
            let idle = ["no_change", "draft_unchanged", "conflict_stale_draft"].map(Value::from);
            assert!(preview["no_change"] == true || idle.contains(&preview["error"]["code"]), "{preview}");
            return false;
        }
        let label = self.arena.label("review");
        let decided = self.decide(&preview, &label);
        let mut args = words(&command);
        if let Kind::Deploy { .. } = kind {
            args.extend(["--reason", &label]);
        }
        let spends_its_binding = !matches!(kind, Kind::Deploy { .. } | Kind::Propose);
        let fault = Fault::draw(&mut self.rng, spends_its_binding || self.arena.team().server.receipts);
        let mut told = self.submit(&args, fault, branch).or_else(|| self.recover(false));
        let was_late = self.network.deliver_late(|_| true);
        // Nothing is on its way any more, so the user is right to insist.
        for _ in 0..MAX_RECOVERIES {
            told = told.or_else(|| self.recover(true));
        }
        let told = match told {
            // The client says so when it calls an overwrite overtaken.
            Some(Told::NotLanded) if was_late && branch.is_none() => Told::MayStillLand,
            told => told.unwrap_or_else(|| panic!("{command} was never settled, under {fault:?}")),
        };
        if let (Kind::Reconcile { after, .. }, Some(branch)) = (&mut kind, branch) {
            *after = self.draft(branch);
        }
        self.arena.count("reviews");
        self.arena.count(format!("reviews: {}", preview["operation"].as_str().unwrap()));
        self.arena.claim(Claim { label, kind, bound: preview["bound"].clone(), decided, told });
        true
    }

    /// Writes the decisions file, and returns the value that it gives each field.
    fn decide(&mut self, preview: &Value, message: &str) -> Value {
        let (mut decisions, mut decided) = (Vec::new(), json!({}));
        for conflict in preview["conflicts"].as_array().unwrap() {
            let take = self.rng.choice(["ours", "theirs", "text"]).unwrap();
            let text = json!(self.arena.label("typed")).to_string();
            let value = serde_json::from_str(conflict[take].as_str().unwrap_or(&text)).unwrap();
            decided[&conflict["field"].as_str().unwrap()[1..]] = value;
            decisions.push(match take {
                "text" => json!({"id": conflict["id"], "take": take, "text": text}),
                _ => json!({"id": conflict["id"], "take": take}),
            });
            self.arena.count("conflicts decided");
        }
        let document =
            json!({"preview_hash": preview["preview_hash"], "decisions": decisions, "message": message});
        self.sandbox.write("decisions.json", document.to_string());
        decided
    }

    /// `None` if the client died, or says that it does not know.
    fn submit(&mut self, args: &[&str], fault: Fault, branch: Option<&'static str>) -> Option<Told> {
        let (arena, rng) = (self.arena.clone(), self.rng.fork());
        let rival = move || match branch {
            Some(branch) => arena.rival_publishes(branch, &mut rng.clone()),
            None => arena.rival_deploys(),
        };
        (fault.rival == Rival::DuringTheReview).then(&rival);
        let (network, pid) = (self.network.clone(), Arc::new(OnceLock::new()));
        let client = pid.clone();
        self.proxy.on_write(move |request| network.disturb(request, fault, &client, rival));
        let mut command =
            self.sandbox.command(TIEBREAK, &[args, &["--decisions", "decisions.json", "--json"]].concat());
        let child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        pid.set(Pid::from_child(&child)).unwrap();
        let output = child.wait_with_output().unwrap();
        let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        match output.status.code() {
            Some(0) => Some(self.landed(&answer, answer["recovered"] == true)),
            Some(3) => Some(self.not_landed()),
            // The other reviewer has merged what was to be proposed.
            Some(2) if answer["error"]["code"] == "no_change" => Some(self.not_landed()),
            Some(4) | None => None,
            _ => panic!("{args:?} under {fault:?}: {answer}"),
        }
    }

    /// `None` while the write is unsettled.
    fn recover(&self, insist: bool) -> Option<Told> {
        let mut write = run(&self.sandbox, "recover").json()["writes"][0].take();
        if insist && write["verdict"] == "not_landed_so_far" {
            let command = format!("recover --resend {}", write["id"].as_str().unwrap());
            write = run(&self.sandbox, &command).json()["writes"][0].take();
        }
        match write["verdict"].as_str().expect("the write is in the journal") {
            "landed" => Some(self.landed(&write, true)),
            "overtaken" | "not_landed" => Some(self.not_landed()),
            _ => None,
        }
    }

    fn landed(&self, answer: &Value, looked_up: bool) -> Told {
        self.arena.count(if looked_up { "told: landed, after a look-up" } else { "told: landed" });
        Told::Landed(answer["version"].as_str().map(String::from))
    }

    fn not_landed(&self) -> Told {
        self.arena.count("told: not landed");
        Told::NotLanded
    }
}
