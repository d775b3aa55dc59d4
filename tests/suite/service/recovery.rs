//! Writes of unknown outcome that something else got in the way of.

use serde_json::{Value, json};

use super::proxy::Reply;
use super::team::{ADMIN, AUTHOR, REVIEWER, Server, Team, ok, run, words};

fn with_and_without_receipts(test: impl Fn(Team)) {
    for receipts in [true, false] {
        test(Team::on(&Server::start(receipts), "support"));
    }
}

fn verdicts(answer: &Value) -> Vec<&str> {
    answer["writes"].as_array().unwrap().iter().map(|write| write["verdict"].as_str().unwrap()).collect()
}

#[test]
fn another_version_in_its_place_is_overtaken() {
    with_and_without_receipts(|team| {
        team.save(AUTHOR, "main", json!({"retries": 4}));
        let (proxy, colleague) = (team.proxy(), team.clone());
        // The same content even, so only the author tells the two apart.
        proxy.on_write(move |_| {
            colleague.publish(REVIEWER, "main", json!({"retries": 4}));
            Reply::hang_up()
        });
        run(&team.user_behind(AUTHOR, &proxy), "publish --yes").fails(3, "overtaken").says("reviewer put");
        assert_eq!((proxy.writes().len(), &team.draft(AUTHOR, "main")["retries"]), (1, &json!(4)));
    });
}

#[test]
fn a_version_is_found_under_later_ones() {
    with_and_without_receipts(|team| {
        team.save(AUTHOR, "main", json!({"retries": 4}));
        let proxy = team.proxy();
        let client = team.user_behind(AUTHOR, &proxy);
        proxy.kill_at_write(&client, &words("publish --yes")).forward();
        let version = team.tip("main");
        team.publish(REVIEWER, "main", json!({"retries": 5}));
        run(&client, "branch create next").exits(0).says("run tiebreak recover");
        let write = ok(&client, "recover")["writes"][0].take();
        assert_eq!((&write["verdict"], &write["version"]), (&json!("landed"), &json!(version)));
    });
}

#[test]
fn the_id_is_a_uuid_v7_that_is_in_the_journal_before_it_is_sent() {
    let team = Team::new();
    let proxy = team.proxy();
    let client = team.user_behind(AUTHOR, &proxy);
    let ids = ["one", "two"].map(|name| {
        let request = proxy.kill_at_write(&client, &["branch", "create", name]);
        let id = serde_json::from_str::<Value>(&request.body).unwrap()["transaction_id"]
            .as_str()
            .unwrap()
            .to_string();
        assert_eq!(id.parse::<uuid::Uuid>().unwrap().get_version_num(), 7);
        assert!(client.root().join(format!("home/.local/state/tiebreak/writes/{id}.json")).exists());
        id
    });
    assert_ne!(ids[0], ids[1]);
    assert_eq!(verdicts(&ok(&client, "recover")), ["landed", "landed"]);
    assert!(proxy.writes()[2].body.contains(&ids[0]));
}

#[test]
fn an_old_overwrite_is_never_resent_over_a_newer_one() {
    with_and_without_receipts(|team| {
        let team = team.diverged();
        let proxy = team.proxy();
        let client = team.user_behind(ADMIN, &proxy);
        client.write("old.json", r#"{"age": "old"}"#);
        for line in ["deploy topic=100 --yes", "draft save old.json", "branch update main --description Old"]
        {
            proxy.kill_at_write(&client, &words(line));
        }
        team.deploy(ADMIN, json!({"main": 50, "topic": 50}));
        team.save(ADMIN, "main", json!({"age": "new"}));
        team.write(AUTHOR, "PATCH", "/branches/main", json!({"description": "New"}));
        assert_eq!(verdicts(&ok(&client, "recover")), ["overtaken"; 3]);
        assert_eq!(proxy.writes().len(), 3);
    });
}

#[test]
fn a_delete_is_never_resent_to_a_new_agent_of_the_same_name() {
    with_and_without_receipts(|team| {
        let proxy = team.proxy();
        let client = team.user_behind(ADMIN, &proxy);
        proxy.kill_at_write(&client, &words("agent delete support"));
        team.write(ADMIN, "DELETE", "", Value::Null);
        let team = Team::on(&team.server, "support");
        ok(&client, "recover");
        assert_eq!((proxy.writes().len(), &team.config("main")["retries"]), (1, &json!(3)));
    });
}

#[test]
fn only_its_sender_settles_a_write() {
    let team = Team::new();
    let proxy = team.proxy();
    let mut client = team.user_behind(AUTHOR, &proxy);
    proxy.kill_at_write(&client, &words("branch create topic"));
    client.set_env("TIEBREAK_TOKEN", team.server.token(REVIEWER));
    run(&client, "recover").exits(4).says("author sent it");
    assert_eq!(proxy.writes().len(), 1);
}

#[test]
fn resends_are_few_and_then_the_outcome_stays_unknown() {
    let team = Team::new();
    let proxy = team.proxy();
    proxy.otherwise(|request| if request.method == "GET" { request.forward() } else { Reply::status(502) });
    let client = team.user_behind(AUTHOR, &proxy);
    run(&client, "branch create topic").fails(4, "outcome_unknown");
    assert_eq!(proxy.writes().len(), 4);
    proxy.reset(team.server.address());
    assert_eq!(verdicts(&ok(&client, "recover")), ["landed"]);
}

#[test]
fn an_unreadable_success_is_looked_up() {
    with_and_without_receipts(|team| {
        let proxy = team.proxy();
        proxy.on_write(|request| {
            request.forward();
            Reply::new(200, &[], "<html>Signed out</html>")
        });
        assert_eq!(ok(&team.user_behind(AUTHOR, &proxy), "branch create topic")["recovered"], true);
        assert_eq!(proxy.writes().len(), 1);
    });
}

#[test]
fn an_old_approval_is_never_resent_over_a_later_rejection() {
    with_and_without_receipts(|team| {
        let team = team.diverged();
        team.user(AUTHOR).take(&words("proposal create topic"), "theirs").exits(0);
        let proxy = team.proxy();
        let reviewer = team.user_behind(REVIEWER, &proxy);
        proxy.kill_at_write(&reviewer, &words("proposal approve 1 --yes"));
        ok(&reviewer, "proposal reject 1");
        assert_eq!(verdicts(&ok(&reviewer, "recover")), ["overtaken"]);
        assert_eq!(ok(&reviewer, "proposal show 1")["changes_requested_by"], json!([REVIEWER]));
    });
}

#[test]
fn a_delete_is_never_resent_to_an_agent_that_has_been_worked_on_since() {
    let team = Team::new();
    let proxy = team.proxy();
    let client = team.user_behind(ADMIN, &proxy);
    proxy.kill_at_write(&client, &words("agent delete support"));
    let version = team.publish(AUTHOR, "main", json!({"retries": 4}));
    assert_eq!(verdicts(&ok(&client, "recover")), ["overtaken"]);
    assert_eq!(team.tip("main"), version);
}

#[test]
fn recover_tells_what_the_read_back_found() {
    let team = Team::new().diverged();
    let proxy = team.proxy();
    let client = team.user_behind(ADMIN, &proxy);
    for line in ["recover", "recover --json"] {
        proxy.kill_at_write(&client, &words("deploy topic=100 --yes")).forward();
        team.deploy(AUTHOR, json!({"main": 100}));
        let run = client.tiebreak(&words(line)).exits(0).says("A later deployment won");
        assert!(line == "recover" || run.json()["writes"][0]["superseded"] == true);
    }
}
