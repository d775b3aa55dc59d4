//! Previews, decisions and reverts.

use serde_json::{Value, json};
use uuid::Uuid;

use super::catalog::{Catalog, union};
use super::{MERGE, conflicted, diverged, head};
use crate::hosted::host::{StandIn, User, column};
use crate::support::take_all;

fn orders(user: &User<Catalog>, branch: &str) -> String {
    user.host.with(|it| it.tree(branch).version("sales/orders")).unwrap().to_string()
}

#[test]
fn a_preview_shows_paths_and_publishes_nothing() {
    let user = diverged();
    user.host.with(|it| {
        it.commit("topic", "Tidy", |tree| {
            tree.put("sales/eu/leads");
            tree.retire("sales/refunds");
            tree.rename("stock", "inventory");
        })
    });
    let (main, topic) = (head(&user, "main"), head(&user, "topic"));
    let preview = user.preview(&MERGE);
    assert_eq!(preview["bound"], json!({"source_tip": topic, "target_tip": main}));
    assert_eq!(
        preview["changes"],
        json!([
            {"path": "inventory", "status": "renamed", "from": "stock"},
            {"path": "sales/eu/leads", "status": "added"},
            {"path": "sales/orders/by_day", "status": "modified"},
            {"path": "sales/refunds", "status": "deleted"},
        ])
    );
    assert_eq!(user.preview(&["merge", "topic", "--into", "main"])["preview_hash"], preview["preview_hash"]);
    assert_eq!((user.host.writes(), head(&user, "main")), (Vec::new(), main.clone()));

    let landed = user.submit(&MERGE, &take_all(&preview, "ours")).exits(0).json();
    assert_eq!((&landed["version"], &landed["as_previewed"]), (&json!(head(&user, "main")), &json!(true)));
    assert_eq!(user.run(&["show"]).json()["parents"], json!([main, topic]));
    assert_eq!(user.run(&["merge", "topic", "--yes"]).exits(0).json()["outcome"], "no_change");
    assert_eq!(user.host.writes().len(), 1);
}

#[test]
fn a_resource_takes_a_side_or_a_merged_version_after_a_dry_run_of_that() {
    for take in ["ours", "theirs", "text"] {
        let (user, merged) = (conflicted(), Uuid::now_v7());
        user.host.with(|it| it.registered.insert(merged));
        let (ours, theirs) = (orders(&user, "main"), orders(&user, "topic"));
        let conflict = &user.preview(&MERGE)["conflicts"][0];
        assert_eq!(
            [&conflict["path"], &conflict["ours"], &conflict["theirs"]],
            ["sales/orders", &ours, &theirs]
        );
        assert_eq!(column(&conflict["suggestions"], "take"), ["ours", "theirs"]);
        let (run, expected) = match take {
            "ours" => (user.take(&MERGE, take), ours),
            "theirs" => (user.take(&MERGE, take), theirs),
            _ => (user.type_in(&MERGE, &format!("{merged}\n")), merged.to_string()),
        };
        assert_eq!(run.exits(0).json()["as_previewed"], true);
        assert_eq!(orders(&user, "main"), expected);
        let merges: Vec<_> =
            user.host.calls().into_iter().filter(|call| call.path.ends_with("/merges")).collect();
        let [.., rehearsal, write] = &merges[..] else { panic!("{merges:?}") };
        assert_eq!([&rehearsal.body["dryRun"], &write.body["dryRun"]], [true, false]);
        assert_eq!(rehearsal.body["resourceResolutions"], write.body["resourceResolutions"]);
    }
}

#[test]
fn decisions_that_fail_their_dry_run_are_a_problem_before_the_confirmation_and_never_sent() {
    let user = conflicted();
    let mut decisions = take_all(&user.preview(&MERGE), "text");
    for (text, words) in
        [(Uuid::now_v7().to_string(), "does not know the replacement"), ("v2".into(), "not a version id")]
    {
        decisions["decisions"][0]["text"] = text.into();
        decisions["accept_problems"] = false.into();
        user.sandbox.write("decisions.json", decisions.to_string());
        user.run(&["merge", "topic", "--preview", "--from", "decisions.json"]).exits(1).says(words);
        user.submit(&MERGE, &decisions).fails(1, "unresolved_problems").says(words);
        decisions["accept_problems"] = true.into();
        user.submit(&MERGE, &decisions).exits(2).says(words);
    }
    assert_eq!(user.host.writes(), []);
}

#[test]
fn conflicts_that_the_service_takes_no_decision_for_say_what_to_do() {
    let user = diverged();
    user.host.with(|it| {
        it.commit("main", "Ours", |tree| {
            tree.put("leads");
            tree.retire("stock");
        });
        it.commit("topic", "Theirs", |tree| {
            tree.put("leads");
            tree.put("stock/by_site");
            tree.retire("users");
        });
    });
    user.host.alter("/merges", |answer| {
        answer["conflict"]["constraints"].as_array_mut().unwrap().push(union("quotaExceeded", json!({})));
    });
    let conflicts = &user.preview(&MERGE)["conflicts"];
    assert_eq!(column(conflicts, "path"), ["(project)", "leads", "stock", "users"]);
    let causes =
        ["quotaExceeded", "disagree on what has this name", "something is added inside", "topic retires it"];
    for (conflict, cause) in conflicts.as_array().unwrap().iter().zip(causes) {
        let explanation = conflict["explanation"].as_str().unwrap();
        assert!(
            explanation.contains(cause) && explanation.contains("publish a fix on topic or main"),
            "{explanation}"
        );
        assert_eq!(conflict["takes"], json!([]));
    }
    user.take(&MERGE, "theirs").fails(2, "invalid_decisions");
    assert_eq!(user.host.writes(), []);
}

#[test]
fn a_head_that_moves_at_the_last_moment_is_stale() {
    for branch in ["main", "topic"] {
        let user = conflicted();
        user.host.on_write(move |catalog, call| {
            catalog.commit(branch, "Late", |tree| tree.put("stock"));
            catalog.answer(call)
        });
        let fresh = user.take(&MERGE, "theirs").fails(3, "branch_preview_stale").json()["preview"].take();
        assert_eq!(
            fresh["bound"],
            json!({"source_tip": head(&user, "topic"), "target_tip": head(&user, "main")})
        );
        user.submit(&MERGE, &take_all(&fresh, "theirs")).exits(0);
        let [first, second] = &user.host.writes()[..] else { panic!("not two writes") };
        assert!(["transactionId", "idempotencyKey"].iter().all(|id| first.body[id] != second.body[id]));
    }
}

#[test]
fn a_result_that_is_not_the_previewed_one_is_reported() {
    let user = diverged();
    user.host.on_write(|catalog, call| {
        let answer = catalog.answer(call);
        catalog.commits.last_entry().unwrap().get_mut().tree.put("stock");
        answer
    });
    let run = user.run(&["merge", "topic", "--yes"]).exits(0).says("differs from the preview");
    assert_eq!(run.json()["as_previewed"], false);
}

#[test]
fn a_revert_lands_at_once_and_keeps_later_work() {
    let user = diverged();
    let before = user.host.with(|it| it.tree("main").version("sales/orders/by_day"));
    let merge =
        user.run(&["merge", "topic", "--yes"]).exits(0).json()["version"].as_str().unwrap().to_owned();
    user.host.with(|it| it.commit("main", "Later", |tree| tree.put("leads")));
    let revert = ["revert", "--commit", &merge[merge.len() - 7..]];
    let preview = user.preview(&revert);
    assert_eq!(preview["changes"], json!([{"path": "sales/orders/by_day", "status": "modified"}]));
    assert!(preview["effects"].to_string().contains("lands at once"));
    assert_eq!(user.submit(&revert, &take_all(&preview, "ours")).exits(0).json()["as_previewed"], true);
    let tree = user.host.with(|it| it.tree("main").clone());
    assert_eq!((tree.version("sales/orders/by_day"), tree.version("leads").is_some()), (before, true));
}

#[test]
fn a_revert_under_later_changes_says_what_to_revert_first() {
    let user = diverged();
    let commit = head(&user, "main");
    user.host.with(|it| it.commit("main", "Again", |tree| tree.put("users")));
    let run =
        user.run(&["revert", "--commit", &commit, "--yes"]).exits(1).says("first revert the later commits");
    assert_eq!(column(&run.json()["preview"]["conflicts"], "path"), [Value::from("users")]);
}

#[test]
fn what_the_service_cannot_do_is_refused_without_a_request() {
    let user = diverged();
    for (args, words) in [
        (&["rebase", "main", "--branch", "topic", "--yes"][..], "no rebase"),
        (&["merge", "topic", "--squash", "--yes"], "always makes a merge commit"),
        (&["revert", "--to", "topic", "--yes"], "revert --commit"),
        (&["publish", "--yes"], "no publish"),
        (&["deploy", "main=100", "--yes"], "no deploy"),
        (&["draft", "show"], "not available"),
        (&["proposal", "list"], "not available"),
    ] {
        user.run(args).fails(2, "unsupported").says(words);
    }
    assert_eq!(user.host.calls(), []);
}
