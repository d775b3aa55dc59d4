//! Agents, branches, and the ways to read what happened to them.

use serde_json::json;

use super::api::{Service, column};

#[test]
fn lists_come_whole_and_in_order_through_small_pages() {
    let service = Service::diverged();
    let user = &service.writer;
    for name in ["c", "a", "b"] {
        user.post("/v1/agents", json!({"name": name, "config": {}})).ok();
        user.branch(name);
    }
    user.merge("topic", "main", "ours").ok();
    user.patch("branches/b", json!({"archived": true})).ok();
    assert_eq!(column(&user.all("/v1/agents"), "name"), json!(["a", "b", "c", "support"]));
    assert_eq!(column(&user.all("branches?archived=false"), "name"), json!(["a", "c", "main", "topic"]));
    assert_eq!(column(&user.all("branches?archived=true"), "name"), json!(["b"]));
    let log = |query| column(&user.all(&format!("branches/main/versions{query}")), "branch");
    assert_eq!(log(""), json!(["main", "topic", "main", "main"]));
    assert_eq!(log("?first_parent=true"), json!(["main", "main", "main"]));
}

#[test]
fn a_page_of_standings_ends_early_when_configurations_are_large() {
    let service = Service::diverged();
    let user = &service.writer;
    for number in 0..10 {
        user.post("branches", json!({"name": format!("b{number}"), "from": "topic"})).ok();
    }
    user.change("main", json!({"padding": "x".repeat(4_000_000)}));
    let first = user.get("branches?against=main").ok();
    assert_eq!((first["items"].as_array().unwrap().len(), &first["next_cursor"]), (9, &json!("b8")));
    assert_eq!(first["items"][8]["standing"]["ahead"], 1);
    let rest = user.get("branches?against=main&cursor=b8").ok();
    assert_eq!(column(&rest["items"], "name"), json!(["b9", "main", "topic"]));
}

#[test]
fn a_name_may_hold_slashes_and_any_script() {
    let service = Service::new();
    let user = &service.writer;
    user.branch("fix/tône?#%");
    let encoded = "fix%2Ft%C3%B4ne%3F%23%25";
    let version = user.change(encoded, json!({"a": 1}));
    assert_eq!(user.merge(encoded, "main", "ours").ok()["version"]["parents"][1], version);
}

#[test]
fn a_repeated_create_or_delete_sees_the_first() {
    let service = Service::diverged();
    let user = &service.writer;
    user.post("/v1/agents", json!({"name": "support", "config": {}})).fails(409, "already_exists");
    user.post("branches", json!({"name": "topic"})).fails(409, "already_exists");
    user.save("main", json!({"a": 9}));
    user.delete("/v1/agents/support").ok();
    user.delete("/v1/agents/support").fails(404, "agent_not_found");
    assert_eq!(
        service.database.execute("DELETE FROM configs") + service.database.execute("DELETE FROM drafts"),
        0
    );
    user.create_agent();
    assert_eq!(column(&user.all("branches"), "name"), json!(["main"]));
}

#[test]
fn the_later_branch_update_wins_field_by_field() {
    let service = Service::diverged();
    let update = |body| service.writer.patch("branches/topic", body).ok();
    update(json!({"description": "First", "metadata": {"owner": "support", "ticket": "7"}}));
    let second = update(json!({"description": "Second", "metadata": {"ticket": null}}));
    assert_eq!(second["previous"]["description"], "First");
    assert_eq!(service.writer.get("branches/topic").ok(), second["branch"]);
    assert_eq!(second["branch"]["metadata"], json!({"owner": "support"}));
    assert_eq!(update(json!({"description": "Second"}))["outcome"], "no_change");
}

#[test]
fn an_archived_branch_can_be_read_but_not_written() {
    let service = Service::diverged();
    let user = &service.writer;
    let archive =
        |branch: &str, archived| user.patch(&format!("branches/{branch}"), json!({"archived": archived}));
    user.save("topic", json!({"c": 1}));
    archive("main", true).fails(409, "branch_in_use");
    archive("topic", true).ok();
    user.publish("topic", json!({})).fails(409, "branch_archived");
    user.put("branches/topic/draft", json!({"config": {}})).fails(409, "branch_archived");
    user.get("rebase?source=topic&target=main").fails(409, "branch_archived");
    user.merge("topic", "main", "ours").ok();
    archive("topic", false).ok();
    user.publish("topic", json!({})).ok();
}

#[test]
fn one_timeline_holds_versions_merges_approvals_and_deployments() {
    let service = Service::diverged();
    let user = &service.writer;
    user.propose("merge?source=topic&target=main", "ours").ok();
    service.admin.approve(1).ok();
    user.land(1).ok();
    user.deploy(json!({"topic": 100})).ok();
    let events = user.all("timeline?branch=main");
    let kinds = ["deployed", "merged", "approved", "proposed", "published", "deployed", "created"];
    assert_eq!(column(&events, "kind"), json!(kinds));
    assert_eq!((&events[1]["version_id"], &events[2]["actor"]), (&json!(user.tip("main")), &json!("admin")));
    assert_eq!(user.all("timeline").as_array().unwrap().len(), kinds.len() + 2);
}

#[test]
fn blame_follows_a_field_or_a_line_through_merges() {
    let service = Service::new();
    let user = &service.writer;
    let root = user.tip("main");
    let first = user.change("main", json!({"prompt": "Greet.\nHelp.\n", "a/b": [1]}));
    user.branch("topic");
    let topic = user.change("topic", json!({"prompt": "Listen.\nGreet.\nHelp.\n"}));
    let main = user.change("main", json!({"a/b": [1, 2]}));
    user.merge("topic", "main", "ours").ok();
    let blame = |query: &str| user.get(&format!("versions/main/blame?{query}"));
    for (query, expected) in [
        ("field=/a", &root),
        ("line=2", &root),
        ("field=/a~1b/0", &first),
        ("field=/a~1b", &main),
        ("field=/prompt", &topic),
        ("field=/prompt&line=1", &topic),
        ("field=/prompt&line=3", &first),
    ] {
        assert_eq!(blame(query).ok()["version"]["id"], *expected, "{query}");
    }
    for query in ["field=/prompt&line=4", "field=/never", "field=prompt", "line=0"] {
        blame(query).fails(400, "invalid_request");
    }
}
