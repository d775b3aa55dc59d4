//! JSON, YAML and TOML files: conflicts by field, the structure's suggestions, and problems.

use tiebreak::merge;
use tiebreak::model::Decision::{Ours, Theirs};

use super::{file, typed};

/// Both sides replace `@` in one text.
fn both_at(path: &str, text: &str, [base, ours, theirs]: [&str; 3]) -> super::Merged {
    file(path, text.replace('@', base), text.replace('@', ours), text.replace('@', theirs))
}

#[track_caller]
fn assert_sure(path: &str, text: &str, sides: [&str; 3], expected: &str) {
    for ending in ["\n", "\r\n"] {
        let [base, ours, theirs, expected] = [sides[0], sides[1], sides[2], expected]
            .map(|part| text.replace('@', part).replace('\n', ending));
        let merged = file(path, base, ours, theirs);
        assert_eq!(merged.sure(), Some(expected));
        assert_eq!(merged.suggestions()[0].rule, "structure");
    }
}

#[test]
fn a_value_that_both_changed_is_a_conflict_on_its_field() {
    for (path, text, field) in [
        ("a.json", "\u{feff}{\n  // limits\n  \"retry\": {\"max\": @}, // why\n}\n", "/retry/max"),
        ("a.yaml", "# limits\nretry: &r\n  max: @ # why\nother: *r\n", "/retry/max"),
        ("a.yaml", "é: é\nretry: {min: 0, max: @}", "/retry/max"),
        ("a.yml", "a: 1\n---\nlist:\n- name: x\n  max: @\n", "/1/list/0/max"),
        ("a.toml", "top = 1\n\n[retry] # limits\nmax = @ # why\n", "/retry/max"),
        (
            "a.toml",
            "[[bin]]\nname = 'a'\n[[bin]]\nname = 'b'\n[bin.retry]\nx.max = @\n",
            "/bin/1/retry/x/max",
        ),
    ] {
        let merged = both_at(path, text, ["3", "5", "4"]);
        assert_eq!(merged.sides(), [format!("{field}: 3 | 5 | 4")]);
        assert_eq!(merged.take(typed("6")), text.replace('@', "6"));
        assert_eq!(merged.sure(), None);
    }
}

#[test]
fn what_only_the_structure_merges_is_a_conflict_with_a_sure_suggestion() {
    let sides = ["", ",\n  \"x\": 1.0 // ours", ",\n  \"b\": 1e3"];
    assert_sure("a.json", "{\n  \"z\": 0@\n}\n", sides, ",\n  \"x\": 1.0, // ours\n  \"b\": 1e3");
    let sides = ["", "  # ours\n  x: 'a'\n", "  y: |\n    text\n"];
    assert_sure("a.yaml", "a:\n  z: 0\n@b: 1\n", sides, "  # ours\n  x: 'a'\n  y: |\n    text\n");
    assert_sure("a.yaml", "l:\n- @\n", ["a: 1\n  b: 1", "b: 1", "a: 1\n  b: 2"], "b: 2");
    let sides = ["", "\n[x]\nv = 1\n", "w = 2\n"];
    assert_sure("a.toml", "[a]\nv = 0\n@", sides, "w = 2\n\n[x]\nv = 1\n");
    assert_sure("a.toml", "a = { @ }\n", ["v = 1, w = 1", "v = 2, w = 1", "v = 1, w = 2"], "v = 2, w = 2");
}

#[test]
fn sorted_keys_stay_sorted() {
    assert_sure(
        "a.toml",
        "[deps]\na = 1\n@z = 1\n",
        ["", "m = 1\n", "c = 1\nx = 1\n"],
        "c = 1\nm = 1\nx = 1\n",
    );
}

#[test]
fn a_key_stays_under_its_parent() {
    let sides = ["", "b:\n  y: 1\n", "  z: 1\n"];
    assert_sure("a.yaml", "a:\n  x: 1\n@", sides, "  z: 1\nb:\n  y: 1\n");
}

#[test]
fn a_key_never_slips_under_a_table_for_sure() {
    assert_eq!(
        file("a.toml", "c = 1\n", "[a]\nc = 1\nd = 0\n", "c = 1\ne = 0\n").sure().unwrap(),
        "e = 0\n[a]\nc = 1\nd = 0\n"
    );
    assert_eq!(
        file("a.toml", "a = 0\n\n[d]\na = []\n", "a = 0\n\n[d]\na = []\nb = 0\n", "d = 0\n\n[a]\n").sure(),
        None
    );
}

#[test]
fn an_edit_follows_a_block_that_the_other_side_moved() {
    let (a, rest) = (|value: &str| format!("a:\n  x: {value}\n"), "b: 1\nc: 1\nd: 1\ne: 1\nf: 1\ng: 1\n");
    let merged = file("a.yaml", a("1") + rest, format!("{rest}{}", a("1")), a("2") + rest);
    assert_eq!(merged.sure(), Some(format!("{rest}{}", a("2"))));
}

#[test]
fn an_absent_side_removes_the_member() {
    let merged = both_at("a.json", "{\n  \"a\": 1@\n}\n", [",\n  \"b\": 1", "", ",\n  \"b\": 2"]);
    assert_eq!(merged.sides(), ["/b: 1 | - | 2"]);
    assert_eq!(merged.take(Ours), "{\n  \"a\": 1\n}\n");
    assert_eq!(merged.take(Theirs), "{\n  \"a\": 1,\n  \"b\": 2\n}\n");
    let merged = both_at("a.yaml", "@b: 1\n", ["a:\n  x: 1\n", "a:\n  x: 2\n", ""]);
    assert_eq!(merged.sides(), ["/a: a:\n  x: 1 | a:\n  x: 2 | -"]);
    assert_eq!([Ours, Theirs].map(|side| merged.take(side)), ["a:\n  x: 2\nb: 1\n", "b: 1\n"]);
}

#[test]
fn a_block_scalar_conflicts_by_line() {
    let merged = both_at("a.yaml", "a:\n  prompt: |\n    one\n    @\n    three\n", ["x", "y", "z"]);
    assert_eq!(merged.sides(), ["/a/prompt:     x\n |     y\n |     z\n"]);
}

#[test]
fn what_does_not_parse_or_nests_too_deep_is_merged_as_text() {
    assert_eq!(
        both_at("a.yaml", "{{- if x }}\na: @\n", ["1", "2", "3"]).sides(),
        ["a: 1\n | a: 2\n | a: 3\n"]
    );
    let deep = format!("{}\n@\n{}", "[".repeat(5000), "]".repeat(5000));
    for path in ["a.json", "a.yaml"] {
        assert_eq!(both_at(path, &deep, ["1", "2", "3"]).sides(), ["1\n | 2\n | 3\n"]);
    }
}

#[test]
fn one_dependency_is_never_listed_twice_for_sure() {
    let text = "deps = [\n  \"anyio\",\n  \"certifi\",\n@]\n";
    assert_eq!(both_at("a.toml", text, ["", "  \"h11>=1\",\n", "  \"h11<1\",\n"]).sure(), None);
    assert_eq!(both_at("a.toml", text, ["  \"h11\",\n", "  \"h11>=1\",\n", "  \"h11<1\",\n"]).sure(), None);
}

fn problems(path: &str, source: &str, result: &str) -> Vec<String> {
    let problems = merge::problems(&path.into(), &[source.as_bytes()], result.as_bytes());
    problems.iter().map(|problem| format!("{}: {}", problem.line, problem.message)).collect()
}

#[test]
fn a_new_duplicate_key_is_a_problem() {
    assert_eq!(
        problems("a.yaml", "a: 1", "image:\n  tag: 1\n  x: 1\n  'tag': 2\n"),
        ["4: duplicate key /image/tag"]
    );
    assert_eq!(problems("a.json", "{}", "[{\"a\": 1,\n\"a\": 1}]"), ["2: duplicate key /0/a"]);
    assert_eq!(problems("a.toml", "", "[image]\ntag = 1\ntag = [\n]\n"), ["3: duplicate key /image/tag"]);
    assert_eq!(problems("a.toml", "", "[a.b]\n[c]\n[a.b]\n"), ["3: duplicate key /a/b"]);
    assert_eq!(problems("a.yaml", "a: 1\na: 2\n", "a: 1\na: 3\nb: 1\nb: 1\n"), ["4: duplicate key /b"]);
    assert_eq!(problems("a.toml", "", "[[a]]\n[b]\n[[a]]\n"), [""; 0]);
}

#[test]
fn data_that_no_longer_parses_is_a_problem() {
    assert!(problems("a.json", "[1]", "[1,\n]")[0].starts_with("1: invalid JSON: trailing comma"));
    assert!(problems("a.yaml", "a: 1", "a: 1\nb: *gone\n")[0].starts_with("2: invalid YAML"));
    assert_eq!(problems("a.json", "[1] // jsonc", "[1,\n]"), [""; 0]);
    assert_eq!(problems("a.yaml", "{{- if x }}\na: 1\n", "{{- if x }}\na: 2\n"), [""; 0]);
}

#[test]
fn markers_are_a_problem_unless_a_side_has_them() {
    let block = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic\n";
    assert_eq!(problems("a.md", "", &format!("x\n{block}")), ["2: leftover conflict marker"]);
    assert_eq!(problems("a.md", "", "<<< HEAD\na\n===\nb\n"), ["1: leftover conflict marker"]);
    assert_eq!(problems("a.md", block, &format!("x\n{block}")), [""; 0]);
    assert_eq!(problems("a.md", "", "Long title\n==========\n>>> 1\n"), [""; 0]);
}
