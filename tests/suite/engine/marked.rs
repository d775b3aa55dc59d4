//! Reading the markers that real git wrote.

use bytes::Bytes;
use tiebreak::merge::{self, Inputs};
use tiebreak::model::Decision::{Base, Both, Ours, Theirs};

use super::{Merged, file, inputs};
use crate::support::Sandbox;

const STYLES: [&str; 3] = ["merge", "diff3", "zdiff3"];

fn git_merge(sandbox: &Sandbox, inputs: &Inputs, style: &str, size: usize) -> Vec<u8> {
    sandbox.write("base", inputs.base.clone().unwrap_or_default());
    sandbox.write("ours", &inputs.ours);
    sandbox.write("theirs", &inputs.theirs);
    let (style, size) = (format!("--{style}"), format!("--marker-size={size}"));
    let mut args = vec![
        "merge-file",
        &size,
        &style,
        "-L",
        "HEAD",
        "-L",
        "base",
        "-L",
        "topic",
        "ours",
        "base",
        "theirs",
    ];
    args.retain(|&arg| arg != "--merge");
    sandbox.try_git(&args);
    sandbox.read("ours")
}

fn read(path: &str, inputs: &Inputs, marked: impl AsRef<[u8]>, size: usize) -> Merged {
    Merged::by(path, |place| {
        merge::merge_marked(place, inputs, Bytes::copy_from_slice(marked.as_ref()), size)
    })
}

/// Git's merge in each style, after an edit by hand.
fn edited(path: &str, inputs: &Inputs, edit: impl Fn(String) -> String) -> [Merged; 3] {
    let sandbox = Sandbox::empty();
    STYLES.map(|style| {
        read(path, inputs, edit(String::from_utf8(git_merge(&sandbox, inputs, style, 7)).unwrap()), 7)
    })
}

#[test]
fn every_style_and_size_gives_the_conflicts_of_the_inputs() {
    let example = "<<<<<<< HEAD\nx\n=======\ny\n>>>>>>> topic\n";
    let cases = [
        inputs("aa", "bb", "cc"),
        inputs("x\r\naa", "x\r\nbb", "x\r\ncc\r\n"),
        inputs(b"caf\xe9\n1\n-\n2\n", b"caf\xe9\na\n-\nb\n", b"caf\xe9\nc\n-\nd\n"),
        inputs("top\n", "top\n\nfn x() {\n  1\n}\n", "top\n\nfn y() {\n  2\n}\n"),
        inputs("a\nold\nz\n", "a\nTitle\n=======\nz\n", "a\nOther\n=======\nmore\nz\n"),
        inputs("a\nold\nz\n", "a\nx\nz\n", "a\n=======\ny\nz\n"),
        inputs("a\nold\nz\n", "a\nx\n=======\nz\n", "a\ny\nz\n"),
        inputs("a\nold\nz\n", "a\n<<<<<<< x\n||||||| y\nz\n", "a\n>>>>>>> x\ny\nz\n"),
        inputs("a\nold\nz\n", format!("a\n{example}z\n"), "a\nnew\nz\n"),
        inputs("a\nold\nz\n", "a\nnew\nz\n", format!("a\n{example}z\n")),
        inputs(format!("{example}-\n1\n"), format!("{example}-\n2\n"), format!("{example}-\n3\n")),
        inputs(format!("1\n-\n{example}"), format!("2\n-\n{example}"), format!("3\n-\n{example}")),
    ];
    let sandbox = Sandbox::empty();
    for inputs in cases {
        let expected = Merged::by("a", |place| merge::merge_file(place, &inputs));
        for (style, size) in STYLES.into_iter().flat_map(|style| [(style, 7), (style, 3), (style, 12)]) {
            let merged = read("a", &inputs, git_merge(&sandbox, &inputs, style, size), size);
            assert_eq!(merged.sides(), expected.sides(), "{style} {size} {inputs:?}");
            assert_eq!(merged.document, expected.document);
        }
    }
}

#[test]
fn a_conflict_fixed_by_hand_stays_fixed() {
    let text = |word: &str| format!("{word} 1\na\nb\nc\nd\n{word} 2\n");
    for merged in edited("a", &inputs(text("base"), text("ours"), text("theirs")), |text| {
        format!("by hand\n{}", text.split_once("topic\n").unwrap().1)
    }) {
        assert_eq!(merged.sides(), ["base 2\n | ours 2\n | theirs 2\n"]);
        assert_eq!(merged.take(Theirs), "by hand\na\nb\nc\nd\ntheirs 2\n");
    }
}

#[test]
fn edits_beside_and_inside_a_block_are_kept() {
    let inputs = inputs("above\n1\nbelow\n", "above\n2\nbelow\n", "above\n3\nbelow\n");
    for merged in edited("a", &inputs, |text| text.replace("above", "ABOVE").replace("below", "new\nbelow")) {
        assert_eq!(merged.take(Both), "ABOVE\n2\n3\nnew\nbelow\n");
        assert_eq!(merged.take(Base), "ABOVE\n1\nnew\nbelow\n");
    }
    for merged in edited("a", &inputs, |text| text.replace("3\n", "thirty\n")) {
        assert_eq!(merged.sides(), ["1\n | 2\n | thirty\n"]);
    }
}

#[test]
fn an_edit_wins_over_the_structure() {
    let inputs = inputs("a: 1\nb: 1\nc: 1\n", "a: 2\nb: 1\nc: 1\n", "a: 3\nb: 1\nc: 1\n");
    for merged in edited("a.yaml", &inputs, |text| text.replace("b: 1", "b: 9")) {
        assert_eq!(merged.sides(), ["/a: 1 | 2 | 3"]);
        assert_eq!(merged.take(Theirs), "a: 3\nb: 9\nc: 1\n");
    }
}

#[test]
fn a_half_deleted_block_loses_nothing_and_is_a_problem() {
    let inputs = inputs("a\n1\n", "a\n2\n", "a\n3\n");
    for marked in
        ["a\n<<<<<<< HEAD\n2\n=======\n3\n", "a\n2\n=======\n3\n>>>>>>> topic\n", "a\n2\n=======\n3\n"]
    {
        let merged = read("a", &inputs, marked, 7);
        assert_eq!(merged.clean(), marked);
        assert_eq!(
            merge::problems(&merged.path, &[&inputs.ours, &inputs.theirs], marked.as_bytes()).len(),
            1
        );
    }
}

#[test]
fn markers_in_the_base_of_a_criss_cross_never_reach_the_result() {
    let base =
        "a\n<<<<<<<<< Temporary merge branch 1\nx\n=========\ny\n>>>>>>>>> Temporary merge branch 2\nz\n";
    let inputs = inputs(base, "a\nx\nz\n", "a\nx\ny\nz\n");
    let direct = file("a", base, &inputs.ours, &inputs.theirs);
    for merged in edited("a", &inputs, |text| text).into_iter().chain([direct]) {
        assert_eq!(
            [Base, Ours, Theirs].map(|side| merged.take(side)),
            ["a\nz\n", "a\nx\nz\n", "a\nx\ny\nz\n"]
        );
        assert_eq!(merged.sure(), None);
    }
}
