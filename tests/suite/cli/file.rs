//! `tiebreak file`: by itself, as a mergetool and as a merge driver.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::support::{Sandbox, TIEBREAK, take_all};

pub const FILE: &[&str] = &["file", "base", "ours", "theirs", "-o", "out"];

pub fn three(base: impl AsRef<[u8]>, ours: impl AsRef<[u8]>, theirs: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.write("base", base);
    sandbox.write("ours", ours);
    sandbox.write("theirs", theirs);
    sandbox
}

#[track_caller]
fn assert_result(sides: [&[u8]; 3], take: &str, expected: &[u8]) {
    let sandbox = three(sides[0], sides[1], sides[2]);
    sandbox.take(FILE, take).exits(0);
    assert_eq!(sandbox.read("out").escape_ascii().to_string(), expected.escape_ascii().to_string());
}

#[test]
fn every_line_keeps_its_ending() {
    assert_result(
        [b"a\r\nb\nc\r\n", b"a\r\nB\nc\r\n", b"a\r\nx\r\ny\nc\r\n"],
        "theirs",
        b"a\r\nx\r\ny\nc\r\n",
    );
}

#[test]
fn typed_lines_follow_their_neighbours() {
    let sandbox = three("a\r\nb\r\nc\r\n", "a\r\nB\r\nc\r\n", "a\r\nx\r\nc\r\n");
    let mut decisions = take_all(&sandbox.preview(FILE), "text");
    decisions["decisions"][0]["text"] = "one\ntwo\n".into();
    sandbox.submit(FILE, &decisions).exits(0);
    assert_eq!(sandbox.text("out"), "a\r\none\r\ntwo\r\nc\r\n");
}

#[test]
fn a_bom_and_invalid_utf8_survive() {
    let side = |word: &[u8]| [b"\xef\xbb\xbfcaf\xe9\n\n", word, b"\n"].concat();
    assert_result([&side(b"a"), &side(b"b"), &side(b"\xff")], "theirs", &side(b"\xff"));
}

#[test]
fn no_final_newline_is_added() {
    assert_result([b"aa", b"bb", b"cc"], "ours", b"bb");
    assert_result([b"aa", b"bb", b"cc"], "both", b"bb\ncc");
}

#[test]
fn lines_that_look_like_markers_are_content() {
    assert_result(
        [b"a\n", b"Title\n=======\n", b"<<<<<<< x\nb\n"],
        "both",
        b"Title\n=======\n<<<<<<< x\nb\n",
    );
}

#[test]
fn both_appended_blocks_stay_whole() {
    let (base, a, b) = ("fn z() {\n}\n", "\nfn a() {\n    1\n}\n", "\nfn b() {\n    2\n}\n");
    let (ours, theirs) = (format!("{base}{a}"), format!("{base}{b}"));
    assert_result(
        [base.as_bytes(), ours.as_bytes(), theirs.as_bytes()],
        "both",
        format!("{base}{a}{b}").as_bytes(),
    );
}

#[test]
fn a_binary_file_is_a_whole_choice() {
    assert_result([b"\0a", b"\0b", b"\0c"], "ours", b"\0b");
    assert_result([b"\0a", b"\0b", b"\0c"], "theirs", b"\0c");
    three(b"\0a", b"\0b", b"\0c").take(FILE, "both").fails(2, "invalid_decisions");
}

#[test]
fn a_file_that_changes_after_the_preview_is_stale_and_survives() {
    for path in ["base", "ours", "theirs", "out"] {
        let sandbox = three("a\n", "b\n", "c\n");
        let decisions = take_all(&sandbox.preview(FILE), "ours");
        sandbox.write(path, "edited\n");
        let run = sandbox.submit(FILE, &decisions).fails(3, "draft_reconcile_stale");
        assert_ne!(run.json()["preview"]["preview_hash"], decisions["preview_hash"]);
        assert_eq!(sandbox.text(path), "edited\n");
        assert_eq!(sandbox.dir.join("out").exists(), path == "out");
    }
}

#[test]
fn the_replaced_output_is_kept_with_its_mode_and_link() {
    let sandbox = three("a\n", "b\n", "c\n");
    sandbox.write("real", "precious\n");
    fs::set_permissions(sandbox.dir.join("real"), fs::Permissions::from_mode(0o750)).unwrap();
    symlink("real", sandbox.dir.join("out")).unwrap();
    sandbox.take(FILE, "theirs").exits(0);
    assert_eq!(sandbox.text("real"), "c\n");
    assert_eq!(fs::metadata(sandbox.dir.join("real")).unwrap().permissions().mode() & 0o777, 0o750);
    let kept = fs::read_dir(sandbox.root().join("home/.local/state/tiebreak/kept")).unwrap().next().unwrap();
    assert_eq!(fs::read(kept.unwrap().path().join("out")).unwrap(), b"precious\n");
}

#[test]
fn auto_takes_sure_suggestions_and_marks_the_rest() {
    let side = |first, last| format!("limit({first})\n\n\n\n\n{last}\n");
    let sandbox = three(side("1, 1", "red"), side("2, 1", "green"), side("1, 3", "blue"));
    sandbox.tiebreak(&[FILE, &["--auto", "--marker-size", "9"]].concat()).exits(1).says("1 conflict left");
    let out = sandbox.text("out");
    assert!(out.starts_with("limit(2, 3)\n\n\n\n\n<<<<<<<<< ours\ngreen\n"), "{out}");
    assert!(out.ends_with("=========\nblue\n>>>>>>>>> theirs\n"), "{out}");
    sandbox.tiebreak(&[FILE, &["--auto=first"]].concat()).exits(0);
    assert!(!sandbox.text("out").contains("<<<"));
}

#[test]
fn auto_names_a_binary_file_and_leaves_it_alone() {
    let sandbox = three(b"\0a", b"\0b", b"\0c");
    sandbox
        .tiebreak(&[FILE, &["--auto", "--path", "logo.png"]].concat())
        .exits(1)
        .says("logo.png: it cannot");
    assert!(!sandbox.dir.join("out").exists());
}

#[test]
fn markers_from_older_inputs_do_not_silently_drop_a_change() {
    let side = |limits, colour, last| format!("limit({limits})\n1\n2\n{colour}\n3\n4\n{last}\n");
    for newer in [side("1, 3", "blue", "new"), side("1, 3", "navy", "end")] {
        let sandbox =
            three(side("1, 1", "red", "end"), side("2, 1", "green", "end"), side("1, 3", "blue", "end"));
        sandbox.tiebreak(&[FILE, &["--auto"]].concat()).exits(1);
        assert_eq!(sandbox.preview(FILE)["problems"], json!([]));
        sandbox.write("theirs", newer);
        let marked = sandbox.text("out");
        sandbox.take(FILE, "theirs").fails(1, "unresolved_problems");
        assert_eq!(sandbox.text("out"), marked);
    }
}

/// Two conflicts, far enough apart for git to keep them separate.
fn stopped_merge(attributes: &str, style: &str) -> Sandbox {
    let side = |word| format!("{word} one\n1\n2\n3\n4\n5\n{word} two\n");
    let sandbox = Sandbox::diverged("notes.txt", side("old"), side("main"), side("topic"));
    sandbox.write(".git/info/attributes", attributes);
    sandbox.try_git(&["-c", &format!("merge.conflictStyle={style}"), "merge", "topic"]).exits(1);
    sandbox
}

/// Runs the documented mergetool line, with a script in place of the person at the screen.
fn run_mergetool(sandbox: &Sandbox) {
    sandbox.tiebreak(&["setup", "git", "--install"]).exits(0);
    let person = r#"
        shift
        preview=$("$REAL" file --preview --json "$@")
        hash=$(echo "$preview" | grep -o '"preview_hash":"[^"]*"')
        ids=$(echo "$preview" | grep -o '{"id":"[^"]*"' | sed 's/$/,"take":"theirs"}/' | paste -sd, -)
        echo "{$hash,\"decisions\":[$ids]}" | "$REAL" file --decisions - "$@""#;
    let script = sandbox.script("../bin/tiebreak", person);
    let path = format!("{}:{}", script.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut mergetool = sandbox.command("git", &["mergetool", "--no-prompt"]);
    let output = mergetool.env("PATH", path).env("REAL", TIEBREAK).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(sandbox.git(&["ls-files", "--unmerged"]), "");
}

#[test]
fn as_a_mergetool_it_starts_from_edits_in_any_marker_style() {
    for (attributes, style) in [("", "merge"), ("* conflict-marker-size=12", "diff3"), ("", "zdiff3")] {
        let sandbox = stopped_merge(attributes, style);
        let marked = sandbox.text("notes.txt");
        sandbox.write("notes.txt", format!("by hand{}", &marked[marked.find("\n1\n").unwrap()..]));
        run_mergetool(&sandbox);
        assert_eq!(sandbox.text("notes.txt"), "by hand\n1\n2\n3\n4\n5\ntopic two\n");
    }
}

#[test]
fn as_a_mergetool_it_keeps_a_file_that_was_finished_by_hand() {
    let sandbox = stopped_merge("", "merge");
    sandbox.write("notes.txt", "all new\n");
    run_mergetool(&sandbox);
    assert_eq!(sandbox.blob(":notes.txt"), b"all new\n");
}

#[test]
fn as_a_merge_driver_it_finishes_what_git_would_stop_on() {
    let mut sandbox = Sandbox::diverged(
        "a b.json",
        "{\"a\": 1, \"b\": 1}\n",
        "{\"a\": 2, \"b\": 1}\n",
        "{\"a\": 1, \"b\": 3}\n",
    );
    let bin = std::path::Path::new(TIEBREAK).parent().unwrap();
    sandbox.set_env("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()));
    sandbox.tiebreak(&["setup", "git", "--install"]).exits(0);
    sandbox.write(".git/info/attributes", "* merge=tiebreak\n");
    sandbox.git(&["merge", "--no-edit", "topic"]);
    assert_eq!(sandbox.text("a b.json"), "{\"a\": 2, \"b\": 3}\n");
}

#[test]
fn a_clean_but_broken_result_blocks_until_fixed_or_accepted() {
    let sandbox = three("a: 1\nb: 1\nc: 1\n", "n: 1\na: 1\nb: 1\nc: 1\n", "a: 1\nb: 1\nc: 1\nn: 2\n");
    let file = [FILE, &["--path", "v.yaml"]].concat();
    let preview = sandbox.tiebreak(&[&file[..], &["--preview", "--json"]].concat()).exits(1).json();
    assert_eq!(preview["problems"][0]["path"], "v.yaml");
    let mut decisions = take_all(&preview, "ours");
    sandbox.submit(&file, &decisions).fails(1, "unresolved_problems");
    decisions["edits"] = json!([{"path": "v.yaml", "text": "n: 1\nn: 1\n"}]);
    sandbox.submit(&file, &decisions).fails(1, "unresolved_problems");
    assert!(!sandbox.dir.join("out").exists());
    decisions["edits"][0]["text"] = "n: 2\n".into();
    sandbox.submit(&file, &decisions).exits(0);
    assert_eq!(sandbox.text("out"), "n: 2\n");
    sandbox.tiebreak(&[&file[..], &["--yes", "--accept-problems"]].concat()).exits(0);
    assert_eq!(sandbox.text("out"), "n: 1\na: 1\nb: 1\nc: 1\nn: 2\n");
}
