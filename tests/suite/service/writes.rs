//! Every kind of write, with the state that it starts from, for the tests that put faults in its way.

use serde_json::{Value, json};

use super::team::{ADMIN, AUTHOR, Team};

pub struct Kind {
    /// `{agent}` is the agent's name, `{first}` its first version, and `config.json` a changed configuration.
    pub command: &'static str,
    /// Without receipts too, since its success uses up its binding.
    pub may_resend: bool,
    pub set_up: fn(&Team),
}

const fn bound(command: &'static str, set_up: fn(&Team)) -> Kind {
    Kind { command, may_resend: true, set_up }
}

const fn unbound(command: &'static str, set_up: fn(&Team)) -> Kind {
    Kind { command, may_resend: false, set_up }
}

/// All are run by the admin.
pub const KINDS: [Kind; 21] = [
    bound("merge topic --yes", both_moved),
    bound("merge topic --squash --yes", both_moved),
    bound("merge topic --ff-only --yes", topic_moved),
    bound("rebase main --branch topic --yes", both_moved),
    bound("reconcile --yes", stale_draft),
    bound("publish --yes", draft),
    bound("proposal merge 1 --yes", proposal),
    unbound("revert --to {first} --yes", main_moved),
    unbound("draft save config.json", nothing),
    unbound("draft discard", draft),
    unbound("agent create {agent}-new --config config.json", nothing),
    unbound("agent delete {agent}", nothing),
    unbound("branch create fix/tone", nothing),
    unbound("branch update main --description Live --set owner=support", nothing),
    unbound("deploy main=90 topic=10 --yes", topic_moved),
    unbound("proposal create topic --yes", topic_moved),
    unbound("proposal update 1 --yes", stale_proposal),
    unbound("proposal approve 1 --yes", proposal),
    unbound("proposal reject 1 -m Slower", proposal),
    unbound("proposal comment 1 Why?", proposal),
    unbound("proposal close 1", proposal),
];

fn nothing(_: &Team) {}

fn main_moved(team: &Team) {
    team.publish(AUTHOR, "main", json!({"timeout": 20}));
}

fn topic_moved(team: &Team) {
    team.branch("topic");
    team.publish(AUTHOR, "topic", json!({"model": "large"}));
}

fn both_moved(team: &Team) {
    topic_moved(team);
    main_moved(team);
}

fn draft(team: &Team) {
    team.save(ADMIN, "main", json!({"retries": 4}));
}

fn stale_draft(team: &Team) {
    draft(team);
    main_moved(team);
}

fn proposal(team: &Team) {
    topic_moved(team);
    let preview = team.get(AUTHOR, "/merge?source=topic&target=main");
    team.write(
        AUTHOR,
        "POST",
        "/proposals",
        json!({"action": preview["action"], "preview_hash": preview["preview_hash"]}),
    );
}

fn stale_proposal(team: &Team) {
    proposal(team);
    main_moved(team);
}

/// All that a write can change, without the ids and times that differ from one agent to the next.
pub fn world(team: &Team) -> Value {
    let list = |path: &str, members: &[&str]| -> Vec<Vec<Value>> {
        let page = team.get(ADMIN, path);
        let items = page["items"].as_array().into_iter().flatten();
        items.map(|item| members.iter().map(|member| item[member].clone()).collect()).collect()
    };
    let draft = team.get(ADMIN, "/branches/main/draft");
    json!({
        "events": list("/timeline", &["kind", "actor", "branch", "traffic"]),
        "branches": list("/branches", &["name", "description", "metadata"]),
        "comments": list("/proposals/1/comments", &["text"]),
        "main": team.config("main"),
        "draft": [draft["config"], draft["draft"]["base_version_id"] == draft["draft"]["tip_version_id"]],
        "new": Team { agent: format!("{}-new", team.agent), ..team.clone() }.config("main"),
    })
}
