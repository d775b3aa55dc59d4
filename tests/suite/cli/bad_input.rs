//! Bad input gets one clear line, and writes nothing.

use serde_json::json;

use super::file::{FILE, three};
use crate::support::{Run, Sandbox, TIEBREAK, take_all};

#[track_caller]
fn assert_one_line(run: Run, words: &[&str]) {
    let run = run.exits(2);
    assert_eq!((run.stdout.as_str(), run.stderr.lines().count()), ("", 1), "{run:#?}");
    assert!(words.iter().all(|word| run.stderr.contains(word)), "{run:#?}");
}

#[test]
fn without_a_terminal_the_other_modes_are_named() {
    assert_one_line(three("a\n", "b\n", "c\n").tiebreak(FILE), &["--preview", "--decisions", "--yes"]);
}

#[test]
fn a_missing_input_is_named() {
    let run = three("", "", "").tiebreak(&["file", "base", "nowhere", "theirs", "-o", "out", "--yes"]);
    assert_one_line(run, &["nowhere"]);
}

#[test]
fn habits_from_git_are_answered() {
    let sandbox = Sandbox::diverged("f", "a\n", "b\n", "c\n");
    assert_one_line(sandbox.tiebreak(&["merge", "--abort"]), &["to abort it, quit"]);
    assert_one_line(sandbox.tiebreak(&["status"]), &["no command"]);
    sandbox.write("f", "stashed\n");
    sandbox.git(&["stash", "-q"]);
    assert_eq!(
        sandbox.preview(&["reconcile", "--stash", "stash@{0}"]),
        sandbox.preview(&["reconcile", "--stash", "0"])
    );
}

#[test]
fn a_usage_error_is_json_too() {
    Sandbox::empty().tiebreak(&["merge", "--json"]).fails(2, "usage");
}

#[test]
fn missing_repeated_and_unknown_ids_write_nothing() {
    let sandbox = three("a\n", "b\n", "c\n");
    let good = take_all(&sandbox.preview(FILE), "ours");
    let with = |list| json!({"preview_hash": good["preview_hash"], "decisions": list});
    let one = &good["decisions"][0];
    let incomplete = sandbox.submit(FILE, &with(json!([]))).fails(1, "unresolved_conflicts");
    assert_eq!(incomplete.json()["preview"]["conflicts"][0]["id"], one["id"]);
    sandbox.submit(FILE, &with(json!([one, one]))).fails(2, "invalid_decisions");
    sandbox.submit(FILE, &with(json!([one, {"id": "other", "take": "ours"}]))).fails(2, "invalid_decisions");
    sandbox.submit(FILE, &with(json!([{"id": one["id"], "take": "text"}]))).fails(2, "invalid_decisions");
    sandbox.tiebreak(&[FILE, &["--yes", "--json"]].concat()).fails(1, "unresolved_conflicts");
    assert!(!sandbox.dir.join("out").exists());
}

#[test]
fn a_malformed_decisions_file_is_reported_with_its_line() {
    let sandbox = three("a\n", "b\n", "c\n");
    let run = |content: &[u8]| sandbox.run(TIEBREAK, &[FILE, &["--decisions", "-"]].concat(), content);
    assert_one_line(run(b"{\n\"preview_hash\": }"), &["line 2"]);
    assert_one_line(run(br#"{"preview_hash": "x", "edit": []}"#), &["unknown field `edit`"]);
    assert_one_line(run(b"\xff\xfe{\0"), &["UTF-8"]);
}

#[test]
fn decisions_and_config_work_as_windows_editors_save_them() {
    let sandbox = three("a\n", "b\n", "c\n");
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    sandbox.write("../home/.config/tiebreak/config.toml", saved("[screen]\ntheme = \"light\""));
    sandbox.write("d.json", saved(&format!("{:#}", take_all(&sandbox.preview(FILE), "theirs"))));
    sandbox.tiebreak(&[FILE, &["--decisions", "d.json"]].concat()).exits(0);
    assert_eq!(sandbox.text("out"), "c\n");
}

#[test]
fn a_malformed_config_is_reported_with_its_line_and_without_its_text() {
    let sandbox = three("a\n", "b\n", "c\n");
    sandbox.write("../home/.config/tiebreak/config.toml", "\ntoken = \"hunter2\n");
    let run = sandbox.tiebreak(&[FILE, &["--preview"]].concat());
    assert!(!run.stderr.contains("hunter2"));
    assert_one_line(run, &["config.toml", "line 2"]);
}

#[test]
fn control_characters_reach_neither_text_nor_json() {
    let sandbox = three("a\n", "\x1b]0;title\x07\n", "\u{202e}\u{9b}2J\n");
    for flags in [&["--preview"][..], &["--preview", "--json"]] {
        let run = sandbox.tiebreak(&[FILE, &["--path", "x\x1b[2J\ny"], flags].concat()).exits(1);
        assert!(!run.stdout.contains(['\x1b', '\x07', '\u{202e}', '\u{9b}']), "{run:#?}");
    }
    assert_eq!(sandbox.preview(FILE)["conflicts"][0]["theirs"], "\u{202e}\u{9b}2J\n");
}

#[test]
fn a_closed_pipe_is_quiet() {
    let sandbox = three("a\n", "b\n", "c\n");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = sandbox.command(TIEBREAK, &[FILE, &["--preview"]].concat()).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), vec![]));
}
