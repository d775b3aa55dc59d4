//! The journal, and `tiebreak recover` on what it holds.

use std::fs;

use serde_json::json;
use tiebreak::backend::files::{Files, Inputs};
use tiebreak::backend::{Backend, Location, unobserved};
use tiebreak::model::{Choices, Decision, Operation, Sides};
use tiebreak::review::{Journal, JournalError, OpenWrite, Position, Review};
use uuid::Uuid;

use super::file::{FILE, three};
use super::review::preview;
use crate::support::Sandbox;

fn journal(sandbox: &Sandbox) -> Journal {
    Journal::at(sandbox.root().join("home/.local/state/tiebreak"))
}

/// A write of "b" to `out` that is in the journal, and not yet sent.
async fn recorded(sandbox: &Sandbox) -> OpenWrite {
    let [base, ours, theirs, out] = ["base", "ours", "theirs", "out"].map(|name| sandbox.dir.join(name));
    let inputs = Inputs {
        base,
        ours,
        theirs,
        name: "f".into(),
        sides: Sides::default(),
        marker_size: 7,
        driver: false,
    };
    let files = Files::new(out, Some(inputs)).unwrap();
    let plan = files.plan(&Operation::File, &unobserved()).await.unwrap();
    let intent = plan.prepare(Uuid::now_v7(), &Choices::default(), None, &unobserved()).await.unwrap();
    journal(sandbox).record(files.location(), intent).unwrap()
}

/// A parallel test's child holds our lock between its fork and its exec.
fn once_free<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let pause = || std::thread::sleep(std::time::Duration::from_millis(10));
    (0..1000).find_map(|_| attempt().or_else(|| (pause(), None).1)).unwrap()
}

#[tokio::test]
async fn recover_tells_landed_from_not_landed_and_overtaken() {
    for (out, verdict) in [(Some("b\n"), "landed"), (None, "not_landed"), (Some("other\n"), "overtaken")] {
        let sandbox = three("a\n", "b\n", "a\n");
        let write = recorded(&sandbox).await;
        assert_eq!(
            sandbox.tiebreak(&["recover", "--json"]).json(),
            json!({"writes": []}),
            "its sender is alive"
        );
        drop(write);
        once_free(|| journal(&sandbox).unsettled().pop()).unwrap();
        out.inspect(|content| sandbox.write("out", content));
        sandbox.tiebreak(&[FILE, &["--preview"]].concat()).says("tiebreak recover");
        assert_eq!(sandbox.tiebreak(&["recover", "--json"]).exits(0).json()["writes"][0]["verdict"], verdict);
        sandbox.tiebreak(&["recover"]).exits(0).says("Nothing to recover");
    }
}

#[test]
fn a_torn_or_newer_record_is_reported_and_left_alone() {
    for (content, words) in
        [("{\"format\": 1, \"loca", "is damaged"), ("{\"format\": 2, \"x\": 1}", "newer tiebreak")]
    {
        let sandbox = Sandbox::empty();
        sandbox.write("../home/.local/state/tiebreak/writes/a.json", content);
        sandbox.tiebreak(&["recover"]).exits(4).says(words);
        assert_eq!(sandbox.text("../home/.local/state/tiebreak/writes/a.json"), content);
    }
}

#[test]
fn nothing_is_written_if_the_journal_cannot_be() {
    let mut sandbox = three("a\n", "b\n", "c\n");
    sandbox.set_env("XDG_STATE_HOME", sandbox.dir.join("base"));
    sandbox.take(FILE, "ours").fails(2, "journal").says("XDG_STATE_HOME");
    assert!(!sandbox.dir.join("out").exists());
}

fn decided(decision: Decision) -> Review {
    let mut review = Review::new(preview("1", &[("f", "a", "b", "c")]));
    review.decide([(Position::default(), Some(decision))]);
    review
}

#[test]
fn two_copies_of_one_review_do_not_overwrite_each_other() {
    let sandbox = Sandbox::empty();
    let slot = || journal(&sandbox).slot(Location::Files { out: "out".into() }, Operation::File).unwrap();
    let (first, second) = (slot(), slot());
    first.save(decided(Decision::Ours).snapshot()).unwrap();
    second.save(decided(Decision::Theirs).snapshot()).unwrap();
    assert_eq!(first.load().unwrap(), Some(decided(Decision::Ours).snapshot()));
    assert_eq!(journal(&sandbox).saved_reviews().unwrap().len(), 2);
}

#[test]
fn a_damaged_review_is_set_aside_and_not_overwritten() {
    let sandbox = Sandbox::empty();
    let slot = journal(&sandbox).slot(Location::Files { out: "out".into() }, Operation::File).unwrap();
    let dir =
        fs::read_dir(sandbox.root().join("home/.local/state/tiebreak/reviews")).unwrap().next().unwrap();
    fs::write(dir.unwrap().path().join("review.json"), "{\"typed").unwrap();
    let Err(JournalError::Damaged { path, .. }) = slot.load() else { panic!("it loaded") };
    slot.save(decided(Decision::Ours).snapshot()).unwrap();
    assert_eq!(fs::read(path).unwrap(), b"{\"typed");
}
