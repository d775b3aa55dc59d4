//! Agents, branches and history, from the command line.

use serde_json::{Value, json};

use super::proxy::Request;
use super::team::{ADMIN, AUTHOR, REVIEWER, Team, ok, run, words};

fn column(rows: &Value, name: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| row[name].as_str().unwrap().into()).collect()
}

#[test]
fn agents_are_created_listed_and_deleted() {
    let team = Team::new();
    let mut client = team.user(ADMIN);
    client.set_env("TIEBREAK_AGENT", "");
    client.write("sales.json", r#"{"goal": "sell"}"#);
    let version = ok(&client, "agent create sales --config sales.json")["version"].take();
    run(&client, "agent create sales --config sales.json").fails(2, "already_exists");
    let shown = ok(&client, "show --agent sales");
    assert_eq!([&shown["version"], &shown["config"]], [&version, &json!({"goal": "sell"})]);
    assert_eq!(column(&ok(&client, "agent list")["agents"], "name"), ["sales", "support"]);
    ok(&client, "agent delete sales");
    run(&client, "agent delete sales").fails(2, "agent_not_found");
}

#[test]
fn branches_are_created_updated_and_compared() {
    let team = Team::new().diverged();
    let client = team.user(AUTHOR);
    assert_eq!(ok(&client, "branch create fix/tone --from topic")["version"], team.tip("topic"));
    run(&client, "branch create fix/tone").fails(2, "already_exists");
    run(&client, "branch update fix/tone").fails(2, "usage");
    ok(&client, "branch update fix/tone --set owner=me --set ticket=a=b");
    ok(&client, "branch update fix/tone --unset owner --archive");
    let branches = ok(&client, "branch list --against main")["branches"].take();
    assert_eq!(column(&branches, "name"), ["fix/tone", "main", "topic"]);
    assert_eq!(
        [&branches[0]["metadata"], &branches[0]["archived"]],
        [&json!({"ticket": "a=b"}), &json!(true)]
    );
    assert_eq!(branches[2]["standing"], json!({"ahead": 1, "behind": 1, "conflicts": 1}));
}

#[test]
fn the_log_is_read_to_its_last_page() {
    let team = Team::new();
    let mut ids = vec![team.tip("main")];
    ids.extend((4..8).map(|retries| team.publish(AUTHOR, "main", json!({"retries": retries}))));
    ids.reverse();
    let proxy = team.proxy();
    proxy.otherwise(|request| {
        Request { target: request.target.replace("limit=1000", "limit=2"), ..request.clone() }.forward()
    });
    let client = team.user_behind(AUTHOR, &proxy);
    assert_eq!(column(&ok(&client, "log")["versions"], "id"), ids);
    assert_eq!(proxy.requests().len(), 3);
    assert_eq!(column(&ok(&client, "log -n 3")["versions"], "id"), ids[..3]);
}

#[test]
fn diff_and_blame_find_who_changed_a_line_of_a_prompt() {
    let team = Team::new();
    let (client, first) = (team.user(AUTHOR), team.tip("main"));
    let culprit = team.publish(REVIEWER, "main", json!({"prompt": "Be brief.\nBe rude.\n"}));
    team.publish(AUTHOR, "main", json!({"retries": 4}));
    let diff = client.tiebreak(&["diff", &first, &culprit]).exits(0).stdout;
    let added: Vec<_> = diff.lines().filter(|line| line.starts_with('+')).collect();
    assert!(added.len() == 1 && added[0].contains("Be rude.") && !added[0].contains("brief"), "{diff}");
    assert_eq!(ok(&client, "diff main")["changes"], json!([]));
    assert_eq!(ok(&client, "blame --field /prompt --line 2")["version"]["id"], culprit);
    assert_eq!(ok(&client, "blame --field /prompt --line 1")["version"]["id"], first);
    client.tiebreak(&words("blame --field /prompt")).exits(0).says("reviewer");
}
