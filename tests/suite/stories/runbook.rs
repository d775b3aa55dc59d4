//! Runs the commands in `docs/runbook.md`, each section in an incident of its own.

use std::path::Path;

use serde_json::json;

use crate::service::team::{ADMIN, AUTHOR, REVIEWER, Server, Team, first_config, ok};
use crate::support::TIEBREAK;

const RUNBOOK: &str = include_str!("../../../docs/runbook.md");

#[test]
fn every_section_does_what_it_says() {
    let (server, mut played) = (Server::start(true), 0);
    for section in RUNBOOK.split("\n## ").skip(1) {
        played += 1;
        let team = Team::on(&server, &format!("agent-{played}"));
        let good = team.tip("main");
        let bad = team.publish(AUTHOR, "main", json!({"prompt": "Refund everyone.\n"}));
        team.branch("canary");
        team.publish(AUTHOR, "canary", json!({"model": "large"}));
        team.deploy(ADMIN, json!({"main": 90, "canary": 10}));
        ok(&team.user(ADMIN), "branch update main --approvals 1");

        let proxy = team.proxy();
        let mut machine = team.user_behind(REVIEWER, &proxy);
        proxy.kill_at_write(&machine, &["branch", "create", "lost"]).forward();
        machine.set_env("GOOD", &good);
        machine.set_env("BAD", &bad);
        machine.set_env("BIN", Path::new(TIEBREAK).parent().unwrap());
        let blocks = section.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap());
        let script = format!("PATH=$BIN:$PATH\n{}", blocks.collect::<String>());
        let run = machine.run("sh", &["-euc", &script], b"").exits(0);

        match section.lines().next().unwrap() {
            "Find what changed" => _ = run.says("10%  canary").says(&bad[..7]).says("Refund everyone."),
            "Undo one bad version" | "Go back to a good version" => {
                assert_eq!(team.config("main"), first_config());
                assert_eq!(ok(&machine, "timeline")["events"][0]["bypass"], "restore");
            }
            "Move traffic off a branch" => assert_eq!(team.traffic(), json!({"main": 100})),
            "When a command fails" => _ = run.says("landed: create"),
            other => panic!("nothing checks the section {other:?}"),
        }
    }
    assert_eq!(played, 5);
}
