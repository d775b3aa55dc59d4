//! Writes whose answer is lost, unreadable or a conflict.

use serde_json::json;

use super::catalog::union;
use super::{MERGE, conflicted, diverged, head};
use crate::hosted::host::{Reply, StandIn};

#[test]
fn an_answer_that_is_lost_or_unreadable_is_recovered_and_not_sent_again() {
    let future = union("queued", json!({}));
    for reply in [Reply::gateway_timeout(), Reply(200, "<html>".into()), Reply::json(200, &future)] {
        let user = conflicted();
        user.host.lose_answer(reply);
        let landed = user.take(&MERGE, "theirs").exits(0).json();
        assert_eq!((&landed["recovered"], &landed["version"]), (&json!(true), &json!(head(&user, "main"))));
        let [write] = &user.host.writes()[..] else { panic!("not one write") };
        let recovery = user.host.calls().into_iter().find(|call| call.path.ends_with("/recover")).unwrap();
        assert_eq!(recovery.body["transactionId"], write.body["transactionId"]);
    }
}

#[test]
fn not_published_resends_the_same_bytes_even_if_the_first_lands_meanwhile() {
    for lands_late in [false, true] {
        let user = diverged();
        let commits = user.host.with(|it| it.commits.len());
        user.host.lose_request();
        user.host.on_write(move |catalog, call| {
            lands_late.then(|| catalog.answer(call));
            catalog.answer(call)
        });
        user.run(&["merge", "topic", "--yes"]).exits(0);
        let [first, second] = &user.host.writes()[..] else { panic!("not two writes") };
        assert_eq!(first.bytes, second.bytes);
        assert_eq!(user.host.with(|it| it.commits.len()), commits + 1);
    }
}

#[test]
fn the_ids_outlive_the_process_and_history_serves_another_caller() {
    let user = diverged();
    user.host.lose_answer(Reply::gateway_timeout());
    user.host.intercept(|call| call.path.ends_with("/recover"), |_, _| Reply(403, String::new()));
    user.run(&["merge", "topic", "--yes"]).fails(4, "outcome_unknown");
    let (journal, write) = (user.journal(), &user.host.writes()[0]);
    assert!(
        ["transactionId", "idempotencyKey"]
            .iter()
            .all(|id| journal.contains(write.body[id].as_str().unwrap()))
    );
    assert!(!journal.contains("spiral-token"));

    user.host.with(|it| it.recoverable.clear());
    // The journal has the address, which is the stand-in's.
    let settled = user.sandbox.tiebreak(&["recover", "--json"]).exits(0).json();
    assert_eq!(
        [&settled["writes"][0]["verdict"], &settled["writes"][0]["version"]],
        ["landed", &head(&user, "main")]
    );
    assert_eq!(user.host.writes().len(), 1);
}

#[test]
fn a_lost_request_that_another_commit_beat_is_overtaken() {
    let user = diverged();
    user.host.on_write(|catalog, _| {
        catalog.commit("main", "Another's", |tree| tree.put("stock"));
        Reply::gateway_timeout()
    });
    user.run(&["merge", "topic", "--yes"]).fails(3, "overtaken");
}

#[test]
fn a_conflict_is_no_lost_answer_and_the_next_attempt_has_new_ids() {
    let user = conflicted();
    user.host.on_write(|catalog, call| {
        let mut call = call.clone();
        call.body["resourceResolutions"] = json!([]);
        catalog.answer(&call)
    });
    user.take(&MERGE, "ours").fails(3, "branch_preview_stale");
    assert_eq!(user.host.writes().len(), 1);
    user.take(&MERGE, "ours").exits(0);
}

#[test]
fn a_branch_is_created_once() {
    let user = diverged();
    user.host.lose_answer(Reply::gateway_timeout());
    user.run(&["branch", "create", "fix/orders", "--from", "topic"]).exits(0);
    assert_eq!((head(&user, "fix/orders"), user.host.writes().len()), (head(&user, "topic"), 1));
    user.run(&["branch", "create", "topic"]).fails(2, "branch_exists");
    assert_eq!(user.host.writes().len(), 1);
}
