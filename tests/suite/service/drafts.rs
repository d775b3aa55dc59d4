//! Saving, showing, editing and discarding drafts, and the base that a new one gets.

use serde_json::json;

use super::team::{AUTHOR, REVIEWER, Team, first_config, ok, run, with};
use crate::support::Sandbox;

/// Saves the first configuration with these retries, as from a file fetched long ago.
fn save_old_file(client: &Sandbox, retries: u32, flags: &str) -> serde_json::Value {
    client.write("config.json", with(first_config(), json!({"retries": retries})).to_string());
    ok(client, format!("draft save config.json {flags}").trim())["base_version_id"].take()
}

#[test]
fn a_new_draft_is_based_on_the_flag_else_what_was_shown_else_the_tip() {
    let team = Team::new();
    let (client, first) = (team.user(AUTHOR), team.tip("main"));
    let second = team.publish(REVIEWER, "main", json!({"timeout": 20}));
    ok(&client, "show");
    let third = team.publish(REVIEWER, "main", json!({"timeout": 30}));

    assert_eq!(save_old_file(&client, 4, &format!("--base {}", &first[..8])), first);
    assert_eq!(save_old_file(&client, 5, "--base main"), first, "an existing draft keeps its base");
    ok(&client, "draft discard");
    assert_eq!(save_old_file(&client, 4, ""), second);
    ok(&client, "draft discard");
    assert_eq!(save_old_file(&team.user(AUTHOR), 4, ""), third);
}

#[test]
fn each_branch_remembers_its_own_version() {
    let team = Team::new().diverged();
    let (client, main, topic) = (team.user(AUTHOR), team.tip("main"), team.tip("topic"));
    ok(&client, "show");
    ok(&client, &format!("show {topic}"));
    team.publish(REVIEWER, "main", json!({"timeout": 20}));
    team.publish(REVIEWER, "topic", json!({"timeout": 20}));
    assert_eq!(save_old_file(&client, 4, ""), main);
    assert_eq!(save_old_file(&client, 4, "--branch topic"), topic);
}

#[test]
fn saving_an_old_file_never_undoes_a_colleagues_work() {
    let team = Team::new();
    let client = team.user(AUTHOR);
    ok(&client, "show");
    for retries in [4, 5] {
        save_old_file(&client, retries, "");
        ok(&client, "publish --yes");
    }
    team.publish(REVIEWER, "main", json!({"timeout": 20}));
    // The second time too: the file still lacks what the first reconciliation brought in.
    for retries in [6, 7] {
        save_old_file(&client, retries, "");
        run(&client, "publish --yes").fails(3, "conflict_stale_draft");
        client.take(&["reconcile"], "theirs").exits(0);
        ok(&client, "publish --yes");
        assert_eq!(team.config("main"), with(first_config(), json!({"retries": retries, "timeout": 20})));
    }
}

#[test]
fn a_file_keeps_its_order_numbers_and_line_endings() {
    let team = Team::new();
    let client = team.user(AUTHOR);
    let text = "{\r\n\t\"z\": 1.50,\r\n\t\"a\": [1e3, 12345678901234567890123],\r\n\t\"name\": \"caf\u{e9} \u{202e}\"\r\n}";
    client.write("config.json", format!("\u{feff}{text}\r\n"));
    ok(&client, "draft save config.json");
    assert_eq!(client.tiebreak(&["draft", "show"]).exits(0).stdout.trim_end(), text);
    ok(&client, "publish --yes");
    assert_eq!(client.tiebreak(&["show"]).exits(0).stdout.trim_end(), text);
    let shown = run(&client, "show").says("1.50").says("12345678901234567890123").says("\\u202e");
    assert_eq!(shown.json()["config"]["name"], "caf\u{e9} \u{202e}");
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_column() {
    let team = Team::new();
    let client = team.user(AUTHOR);
    let cases = [
        ("{\r\n  \"a\": 1,\r\n  \"a\": 2\r\n}", "duplicate key /a at line 3, column 3"),
        ("{\n  \"a\": 1\n  \"b\": 2\n}", "expected comma at line 2, column 9"),
        ("", "line 1"),
    ];
    for (text, place) in cases {
        client.write("config.json", text);
        run(&client, "draft save config.json").fails(2, "invalid_config").says("config.json: ").says(place);
    }
    client.write("config.json", format!("\"{}\"", "x".repeat(5 << 20)));
    run(&client, "draft save config.json").fails(2, "too_large");
    run(&client, "draft show").fails(2, "draft_not_found");
}

#[test]
fn an_edit_starts_from_the_tip_and_survives_a_mistake() {
    let team = Team::new();
    let mut client = team.user(AUTHOR);
    client.set_env("TMPDIR", client.dir.clone());
    client.set_env("EDITOR", "true");
    assert_eq!(ok(&client, "draft edit")["outcome"], "no_change");
    client.set_env("EDITOR", "sed -i.old s/small/medium/");
    assert_eq!(ok(&client, "draft edit")["base_version_id"], team.tip("main"));
    assert_eq!(team.draft(AUTHOR, "main")["model"], "medium");

    client.set_env("EDITOR", "sed -i.old 's/medium\"/typed/'");
    let failed = run(&client, "draft edit").fails(2, "invalid_config");
    let kept = failed.stderr.split("your text is in ").nth(1).unwrap().split(';').next().unwrap();
    assert!(client.text(kept).contains("typed"));
    assert_eq!(team.draft(AUTHOR, "main")["model"], "medium");
}

#[test]
fn a_discarded_draft_leaves_a_copy() {
    let team = Team::new();
    let client = team.user(AUTHOR);
    team.save(AUTHOR, "main", json!({"model": "precious"}));
    let answer = ok(&client, "draft discard");
    assert!(
        client.text(answer["notes"][0].as_str().unwrap().rsplit(' ').next().unwrap()).contains("precious")
    );
    run(&client, "draft discard").fails(2, "draft_not_found");
}

#[test]
fn neither_looking_at_a_draft_nor_editing_one_moves_the_base_of_a_file() {
    let team = Team::new();
    let (mut client, first) = (team.user(AUTHOR), team.tip("main"));
    ok(&client, "show");
    let editor = client.script("editor", r#"sed -i s/small/large/ "$1""#);
    client.set_env("EDITOR", editor);
    ok(&client, "draft edit");
    ok(&client, "publish --yes");
    team.publish(REVIEWER, "main", json!({"timeout": 20}));
    for retries in [4, 5] {
        assert_eq!(save_old_file(&client, retries, ""), first);
        client.take(&["reconcile"], "theirs").exits(0);
        ok(&client, "draft show");
        ok(&client, "publish --yes");
    }
    assert_eq!(
        team.config("main"),
        with(first_config(), json!({"model": "large", "retries": 5, "timeout": 20}))
    );
}

#[test]
fn a_file_that_landed_through_a_proposal_is_the_next_base() {
    let team = Team::new();
    let client = team.user(AUTHOR);
    ok(&client, "show");
    for (id, retries) in [(1, 4), (2, 3)] {
        assert_eq!(save_old_file(&client, retries, ""), team.tip("main"));
        ok(&client, "proposal create --draft --yes");
        ok(&client, &format!("proposal merge {id} --yes"));
    }
    assert_eq!(team.config("main"), first_config());
}

#[test]
fn a_new_branch_takes_over_what_was_shown_of_its_start() {
    let team = Team::new();
    let (client, first) = (team.user(AUTHOR), team.tip("main"));
    ok(&client, "show");
    team.publish(REVIEWER, "main", json!({"timeout": 20}));
    ok(&client, "branch create topic");
    assert_eq!(save_old_file(&client, 4, "--branch topic"), first);
}

#[test]
fn a_reconciled_draft_leaves_a_copy() {
    let team = Team::new();
    let client = team.user(AUTHOR);
    team.save(AUTHOR, "main", json!({"model": "mine"}));
    team.publish(REVIEWER, "main", json!({"model": "other"}));
    let answer = client.take(&["reconcile"], "ours").exits(0).json();
    let (_, path) = answer["notes"][0].as_str().unwrap().split_once(" is in ").unwrap();
    assert!(client.text(path).contains("mine"));
}
