//! Times the hosted backends against the tests' stand-ins, next door and 200 ms away.
//!
//! `cargo bench --bench hosted` prints a table for each. The times include the stand-in's own work.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../tests/suite/hosted"]
pub mod hosted {
    pub mod host;
    pub mod elevenlabs {
        pub mod agent;
        pub mod routes;
    }
    pub mod spiral {
        pub mod catalog;
        pub mod routes;
    }
}
#[path = "../tests/suite/screen/pty.rs"]
pub mod pty;
#[path = "../tests/suite/support.rs"]
pub mod support;

use std::time::{Duration, Instant};

use hosted::elevenlabs::agent::{Agent, MAIN, version_id};
use hosted::host::{StandIn, User};
use hosted::spiral::catalog::Catalog;
use pty::Pty;
use support::take_all;

const FAR: Duration = Duration::from_millis(200);
const PROMPT: &str = "/conversation_config/agent/prompt/prompt";

#[derive(Clone, Copy)]
struct Size {
    branches: usize,
    versions: usize,
    /// Resources in the catalog, or lines of the prompt.
    content: usize,
}

const USUAL: Size = Size { branches: 10, versions: 100, content: 200 };
const LARGE: Size = Size { branches: 1000, versions: 1000, content: 10_000 };

/// Each runs on what the ones before it left. `SHORT` is the short id of `main`'s fifth newest version.
#[derive(Clone, Copy)]
enum Step {
    Headless(&'static str),
    /// With decisions from a preview that is not timed.
    Decided(&'static str),
    /// Until the screen has this text so many times.
    OnScreen(&'static str, &'static str, usize),
    /// From the launch of the inbox to the first versions in its history.
    History,
}

const READS: [Step; 10] = [
    Step::OnScreen("merge topic", "Result ·", 1),
    Step::OnScreen("", "↑1", 9),
    Step::History,
    Step::Headless("merge topic --preview"),
    Step::Headless("show"),
    Step::Headless("show SHORT"),
    Step::Headless("diff topic"),
    Step::Headless("log -n 20"),
    Step::Headless("branch list"),
    Step::Headless("branch list --against main"),
];
const SPIRAL_WRITES: [Step; 3] = [
    Step::Headless("branch create new"),
    Step::Decided("merge topic"),
    Step::Headless("revert --commit main --yes"),
];
const ELEVENLABS_WRITES: [Step; 5] = [
    Step::Headless("branch create new"),
    Step::Headless("rebase main --branch other-1 --yes"),
    Step::Decided("merge topic"),
    Step::Headless("revert --to topic --yes"),
    Step::Headless("deploy main=90 topic=10 --yes"),
];

/// In both services `topic` conflicts with `main`. The content comes last, as each version copies it.
fn catalog(size: Size) -> (Catalog, String) {
    let mut catalog = Catalog { full_pages: true, ..Catalog::new() };
    let loads: Vec<_> =
        (0..size.versions).map(|_| catalog.commit("main", "Load", |tree| tree.put("orders"))).collect();
    for name in (1..size.branches).map(|number| format!("other-{number}")) {
        catalog.fork(&name);
        catalog.commit(&name, "Try", |tree| tree.put(&name));
    }
    let tables = (0..size.content).map(|number| format!("schema-{}/table-{number}", number % 50));
    catalog.commit("main", "Create", |tree| tables.for_each(|path| tree.put(&path)));
    catalog.fork("topic");
    for branch in ["topic", "main"] {
        catalog.commit(branch, "Fix", |tree| tree.put("orders"));
    }
    (catalog, loads[size.versions - 3].to_string())
}

fn agent(size: Size) -> (Agent, String) {
    let mut agent = Agent { full_pages: true, ..Agent::default() };
    for number in 0..size.versions {
        agent.set(MAIN, "/conversation_config/agent/first_message", format!("Hello {number}"));
    }
    (1..size.branches).for_each(|number| agent.fork(&format!("other-{number}")));
    let rules =
        (0..size.content).map(|number| format!("Rule {number}: answer briefly, and promise nothing.\n"));
    let prompt: String = rules.collect();
    agent.set(MAIN, PROMPT, prompt.as_str());
    agent.fork("topic");
    for branch in ["topic", MAIN] {
        agent.set(branch, PROMPT, prompt.replace("Rule 7:", &format!("Rule of {branch}:")));
    }
    (agent, version_id(size.versions - 2))
}

/// Each step's milliseconds and requests.
fn measure<S: StandIn>(
    (service, recent): (S, String),
    steps: &[Step],
    delay: Duration,
) -> Vec<(u128, usize)> {
    let user = User::of(service);
    user.host.set_delay(delay);
    let time = |step: &Step| {
        let line = match step {
            Step::Headless(line) | Step::Decided(line) | Step::OnScreen(line, ..) => line,
            Step::History => "",
        };
        let short = &recent[recent.len() - 7..];
        let line = line.replace("SHORT", short);
        let args: Vec<_> = line.split_whitespace().collect();
        let decisions = matches!(step, Step::Decided(_)).then(|| take_all(&user.preview(&args), "theirs"));
        let (before, started) = (user.host.calls().len(), Instant::now());
        match *step {
            Step::Headless(_) => {
                let run = user.run(&args);
                assert!(run.code == 0 || run.code == 1 && line.ends_with("--preview"), "{line}: {run:?}");
            }
            Step::Decided(_) => _ = user.submit(&args, &decisions.unwrap()).exits(0),
            Step::OnScreen(_, text, times) => {
                let mut screen = Pty::tiebreak(&user.sandbox, &user.args(&args));
                screen.until(text, |screen| screen.text().matches(text).count() >= times);
            }
            Step::History => {
                let mut screen = Pty::tiebreak(&user.sandbox, &user.args(&[]));
                screen.sees("the target").press("h").sees("Timeline").sees(short);
            }
        }
        let took = started.elapsed().as_millis();
        // What a closed screen had asked for belongs to it.
        std::thread::sleep(2 * delay);
        (took, user.host.calls().len() - before)
    };
    steps.iter().map(time).collect()
}

fn table<S: StandIn>(name: &str, build: fn(Size) -> (S, String), writes: &[Step]) {
    let steps = [&READS, writes].concat();
    let runs =
        [USUAL, LARGE].map(|size| [Duration::ZERO, FAR].map(|delay| measure(build(size), &steps, delay)));
    println!("\n| {name} | Usual: near, ms | far, ms | requests | Large: near, ms | far, ms | requests |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for (index, step) in steps.iter().enumerate() {
        match step {
            Step::Headless(line) => print!("| `{line}` |"),
            Step::Decided(line) => print!("| `{line} --decisions` |"),
            Step::History => print!("| The inbox, then its history |"),
            Step::OnScreen("", ..) => print!("| The inbox, nine rows compared |"),
            Step::OnScreen(line, ..) => print!("| `{line}`, on screen |"),
        }
        for [near, far] in &runs {
            print!(" {} | {} | {} |", near[index].0, far[index].0, far[index].1);
        }
        println!();
    }
}

fn main() {
    table("Spiral", catalog, &SPIRAL_WRITES);
    table("ElevenLabs", agent, &ELEVENLABS_WRITES);
}
