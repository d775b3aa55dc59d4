//! Draft saves, branch settings and deployments carry no revision, so the client reads around them.

use serde_json::{Value, json};

use super::team::{ADMIN, AUTHOR, Team, ok, run, words};

/// The command, a rival write, and how the client names the rival's value.
type Race = (&'static str, fn(&Team), &'static str);

const RACES: [Race; 3] = [
    ("draft save mine.json", |team| _ = team.save(ADMIN, "main", json!({"retries": 7})), "draft"),
    (
        "branch update main --description Mine",
        |team| _ = team.write(AUTHOR, "PATCH", "/branches/main", json!({"description": "Rival"})),
        "Rival",
    ),
    (
        "deploy topic=100 --yes",
        |team| team.deploy(AUTHOR, json!({"main": 70, "topic": 30})),
        "main=70 topic=30",
    ),
];

fn race(rival_first: bool, check: impl Fn(&Value)) {
    let team = Team::new().diverged();
    let proxy = team.proxy();
    let client = team.user_behind(ADMIN, &proxy);
    client.write("mine.json", "{}");
    for (command, rival, value) in RACES {
        let team = team.clone();
        proxy.on_write(move |request| {
            let early = (!rival_first).then(|| request.forward());
            rival(&team);
            early.unwrap_or_else(|| request.forward())
        });
        let answer = ok(&client, command);
        assert!(answer["notes"][0].as_str().unwrap().contains(value), "{answer}");
        check(&answer);
    }
}

#[test]
fn an_overwrite_says_what_it_replaced() {
    race(true, |answer| {
        assert_eq!([&answer["replaced_other"], &answer["superseded"]], [true, false], "{answer}")
    });
}

#[test]
fn an_overwrite_says_when_a_later_write_won() {
    race(false, |answer| {
        assert_eq!([&answer["replaced_other"], &answer["superseded"]], [false, true], "{answer}")
    });
}

#[test]
fn an_undisturbed_overwrite_has_nothing_to_note() {
    let team = Team::new().diverged();
    let client = team.user(ADMIN);
    for content in ["[1]", "[2]"] {
        client.write("mine.json", content);
        assert_eq!(ok(&client, RACES[0].0)["notes"], json!([]));
    }
    for (command, ..) in &RACES[1..] {
        assert_eq!(ok(&client, command)["notes"], json!([]));
        assert_eq!(ok(&client, command)["outcome"], "no_change");
    }
}

#[test]
fn a_draft_saved_on_another_machine_is_kept_when_it_is_replaced() {
    let team = Team::new();
    let (desk, laptop) = (team.user(AUTHOR), team.user(AUTHOR));
    desk.write("a.json", r#"{"from": "desk"}"#);
    laptop.write("a.json", r#"{"from":  "laptop"}"#);
    ok(&desk, "draft save a.json");
    ok(&laptop, "draft save a.json");
    let answer = ok(&desk, "draft save a.json");
    assert_eq!(answer["replaced_other"], true);
    let copy = answer["notes"][0].as_str().unwrap().rsplit(' ').next().unwrap();
    assert_eq!(desk.text(copy), r#"{"from":  "laptop"}"#);
}

#[test]
fn a_deployment_is_refused_if_the_split_moved_since_its_preview() {
    let team = Team::new().diverged();
    let client = team.user(ADMIN);
    let args = words("deploy main=90 topic=10");
    let preview = client.preview(&args);
    assert_eq!(preview["traffic"], json!({"before": {"main": 100}, "after": {"main": 90, "topic": 10}}));
    team.deploy(AUTHOR, json!({"topic": 100}));
    let stale = client
        .submit(&args, &json!({"preview_hash": preview["preview_hash"]}))
        .fails(3, "deployment_changed");
    assert_eq!(stale.json()["preview"]["traffic"]["before"], json!({"topic": 100}));
    assert_eq!(team.traffic(), json!({"topic": 100}));
}

#[test]
fn a_split_must_be_whole_and_name_live_branches() {
    let team = Team::new().diverged();
    let client = team.user(ADMIN);
    team.branch("empty");
    ok(&client, "branch update topic --archive");
    for shares in ["main=90", "main=50 main=50", "main=50 missing=50", "main=50 empty=50", "main=50 topic=50"]
    {
        run(&client, &format!("deploy {shares} --yes")).fails(2, "invalid_deployment");
    }
    run(&client, "deploy main=100.5 --yes").fails(2, "usage");
    ok(&client, "branch update topic --unarchive");
    ok(&client, "deploy main=0 topic=100% --yes --reason Launch");
    assert_eq!(ok(&client, "deploy"), json!({"traffic": {"topic": 100}}));
    let history = ok(&client, "deploy --history")["deployments"].take();
    assert_eq!([&history[0]["reason"], &history[1]["traffic"]], [&json!("Launch"), &json!({"main": 100})]);
}
