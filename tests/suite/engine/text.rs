//! Line merges keep every byte.

use tiebreak::merge::{self, Inputs, Place};
use tiebreak::model::Decision::{Base, Both, BothReversed, Ours, Theirs};
use tiebreak::model::{Decisions, FilePath, Sides};

use super::{Merged, file, inputs, typed};

fn markers(merged: &Merged, size: usize) -> String {
    let sides = Sides { base: "base".into(), ours: "main".into(), theirs: "topic".into() };
    String::from_utf8(merge::with_markers(&merged.document, &Decisions::new(), &sides, size).into()).unwrap()
}

#[test]
fn separate_edits_are_settled_and_neighbouring_ones_conflict() {
    assert_eq!(file("a", "1\n2\n3\n", "one\n2\n3\n", "1\n2\nthree\n").clean(), "one\n2\nthree\n");
    assert_eq!(file("a", "1\n2\n", "one\n2\n", "one\n2\n").clean(), "one\n2\n");
    assert_eq!(file("a", "1\n2\n", "one\n2\n", "1\ntwo\n").sides(), ["1\n2\n | one\n2\n | 1\ntwo\n"]);
}

#[test]
fn every_line_keeps_its_ending() {
    let merged = file("a", "a\r\nb\nc\r\n", "a\r\nB\nc\r\n", "a\r\nx\r\ny\nc\r\n");
    assert_eq!(merged.take(Theirs), "a\r\nx\r\ny\nc\r\n");
    assert_eq!(merged.take(BothReversed), "a\r\nx\r\ny\nB\nc\r\n");
    assert_eq!(file("a", "a\rb\rc\n", "A\rb\rc\n", "a\rb\rC\n").sides().len(), 1);
}

#[test]
fn typed_lines_follow_their_neighbours() {
    let merged = file("a", "a\r\nb\r\nc\r\n", "a\r\nB\r\nc\r\n", "a\r\nc\r\n");
    assert_eq!(merged.take(typed("x\ny")), "a\r\nx\r\ny\r\nc\r\n");
    assert_eq!(merged.take(typed("")), "a\r\nc\r\n");
    assert_eq!(file("a", "a\r\nb", "a\r\nB", "a\r\nC").take(typed("x\ny")), "a\r\nx\r\ny");
    assert_eq!(merge::restore_endings(b"a\r\nb\nc\r\nd", b"a\nnew\nb\nC\nd"), "a\r\nnew\r\nb\nC\r\nd");
}

#[test]
fn invalid_utf8_and_a_byte_order_mark_survive() {
    let text = |middle: &str| [b"\xef\xbb\xbfcaf\xe9\n-\n", middle.as_bytes(), b"\n"].concat();
    assert_eq!(file("a.json", text("1"), text("2"), text("3")).bytes(&[Theirs]), text("3"));
    assert_eq!(file("a", "\u{feff}a\n", "\u{feff}b\n", "\u{feff}c\n").take(Both), "\u{feff}b\nc\n");
}

#[test]
fn no_final_newline_is_added() {
    let merged = file("a", "aa", "bb", "cc");
    assert_eq!([Ours, Theirs, Base, Both].map(|side| merged.take(side)), ["bb", "cc", "aa", "bb\ncc"]);
    assert_eq!(file("a", "x\r\naa", "x\r\nbb", "x\r\ncc").take(Both), "x\r\nbb\r\ncc");
}

#[test]
fn taking_both_gives_two_whole_blocks() {
    let block = |name: &str| format!("#[test]\nfn {name}() {{\n    {name}();\n    done();\n}}\n\n");
    for (before, after) in
        [(block("a"), String::new()), (String::new(), block("z")), (block("a"), block("z"))]
    {
        let with = |middle: &str| format!("{before}{middle}{after}");
        let merged = file("a.rs", with(""), with(&block("x")), with(&block("y")));
        assert_eq!(merged.take(Both), with(&(block("x") + &block("y"))));
    }
}

#[test]
fn two_versions_of_a_new_file_conflict_only_where_they_differ() {
    let text = |first: &str, last: &str| format!("{first}\n1\n2\n3\n4\n5\n{last}\n");
    let added = Inputs { base: None, ..inputs("", text("a", "y"), text("b", "z")) };
    let merged = Merged::by("a", |place| merge::merge_file(place, &added));
    assert_eq!(merged.sides(), ["- | a\n | b\n", "- | y\n | z\n"]);
}

#[test]
fn ids_depend_on_sides_and_place_but_not_on_line_numbers() {
    let ids = |path: &str, step, above: &str| -> Vec<_> {
        let text = |word: &str| format!("{above}{word}\nbetween\n{word}\n");
        let place = Place { path: &FilePath::from(path), step };
        let document = merge::merge_file(place, &inputs(text("a"), text("b"), text("c")));
        document.conflicts.into_iter().map(|conflict| conflict.id).collect()
    };
    let first = ids("a", None, "");
    assert_ne!(first[0], first[1]);
    assert_eq!(first, ids("a", None, "more\nlines\n"));
    assert_ne!(first, ids("b", None, ""));
    assert_ne!(first, ids("a", Some("3e1f0c2"), ""));
}

#[test]
fn markers_take_whole_lines_and_the_files_endings() {
    let merged = file("a", "x\r\naa", "x\r\nbb", "x\r\ncc");
    assert_eq!(markers(&merged, 3), "x\r\n<<< main\r\nbb\r\n===\r\ncc\r\n>>> topic\r\n");
    let merged = file("a.yaml", "a: 1 # one\nb: 1\n", "a: 2 # one\nb: 1\n", "a: 3 # one\nb: 1\n");
    assert_eq!(markers(&merged, 3), "<<< main\na: 2 # one\n===\na: 3 # one\n>>> topic\nb: 1\n");
    let merged = file("a.yaml", "a: 1\nb: 1\nc: 1\n", "a: 1\nc: 1\n", "a: 1\nb: 2\nc: 1\n");
    assert_eq!(markers(&merged, 3), "a: 1\n<<< main\n===\nb: 2\n>>> topic\nc: 1\n");
}

#[test]
fn a_large_file_has_exactly_its_conflicts() {
    let text = |word: &str| -> String {
        let line =
            |at| if at % 40 == 7 { format!("{word} {at}\n") } else { format!("line {}\n}}\n", at % 3000) };
        (0..4000).map(line).collect()
    };
    let merged = file("a", text("base"), text("ours"), text("theirs"));
    assert_eq!(merged.sides().len(), 100);
    assert_eq!(merged.take(Theirs), text("theirs"));
}

#[test]
fn binary_is_what_git_calls_binary() {
    assert!(!merge::is_text(b"a\0b"));
    assert!(merge::is_text(&[&[b'a'; 8000][..], b"\0"].concat()));
}

#[test]
fn a_long_rewrite_is_one_conflict_between_the_lines_that_stay() {
    let text =
        |side: &str| String::from_iter((0..8000).map(|line| format!("{side}({line});\n{side};\n}}\n")));
    let merged = file("a.c", text("base"), text("ours"), text("theirs"));
    assert_eq!(merged.document.conflicts.len(), 1);
    assert_eq!(merged.take(Theirs), text("theirs"));
}
