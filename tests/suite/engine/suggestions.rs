//! Each rule: what it proposes, and where it must not be sure.

use tiebreak::merge;
use tiebreak::model::{Answers, Conflict, ConflictKind, Decision, Take};

use super::{Merged, file};

#[track_caller]
pub fn assert_sure(rule: &str, path: &str, sides: [&str; 3], expected: &str) {
    for ending in ["\n", "\r\n"] {
        let [base, ours, theirs] = sides.map(|side| side.replace('\n', ending));
        let merged = file(path, base, ours, theirs);
        assert_eq!(merged.sure(), Some(expected.replace('\n', ending)), "{:#?}", merged.suggestions());
        assert_eq!(merged.suggestions()[0].rule, rule);
    }
}

#[track_caller]
pub fn assert_unsure(path: &str, [base, ours, theirs]: [&str; 3]) {
    assert_eq!(file(path, base, ours, theirs).sure(), None);
    assert_eq!(file(path, base, theirs, ours).sure(), None);
}

#[test]
fn edits_on_adjacent_lines() {
    assert_sure(
        "adjacent_lines",
        "a.py",
        ["a = 1\nb = 1\n", "a = 2\nb = 1\n", "a = 1\nb = 2\n"],
        "a = 2\nb = 2\n",
    );
    assert_sure("adjacent_lines", "a.py", ["a = 1\n", "a = 2\n", "a = 1\nb = 1\n"], "a = 2\nb = 1\n");
    assert_sure("adjacent_lines", "a.txt", ["a\nb\nc\nd\n", "c\nd\n", "a\nd\n"], "d\n");
    assert_sure("adjacent_lines", "a.txt", ["one\ntwo", "1\ntwo", "one\n2"], "1\n2");
}

#[test]
fn adjacent_edits_that_depend_on_each_other_are_not_sure() {
    // The new line would join another function, lose its indentation, or repeat a name or number.
    assert_unsure("a.py", ["x()\ndef f():\n    a()\n", "x()\n", "x()\ndef f():\n    a()\n    b()\n"]);
    assert_unsure("a.py", ["a()\n", "if x:\n    a()\n", "a()\nb()\n"]);
    assert_unsure("a.py", ["a = 1\n", "n = 5\na = 1\n", "a = 1 # one\nn = 6\n"]);
    assert_unsure("a.md", ["1. a\n2. b\n", "1. a\n2. new\n3. b\n", "1. a\n2. b\n3. other\n"]);
}

#[test]
fn a_deletion_against_an_edit_is_never_sure() {
    assert_unsure("a.rs", ["a();\nb(1);\n", "a();\n", "a();\nb(2);\n"]);
    assert_unsure("a.rs", ["a(1);\nb(1);\n", "a(2);\n", "a(2);\nb(2);\n"]);
    assert_eq!(
        file("a.rs", "a();\nb(1);\n", "a();\nb(2);\n", "a();\n").suggestions()[0].decision,
        Decision::Theirs
    );
}

#[test]
fn a_side_that_contains_the_other() {
    assert_sure("contains", "a.rs", ["a();\n", "a();\nb();\n", "a();\nb();\nc();\n"], "a();\nb();\nc();\n");
    let sides = ["Teh sky is blue.\n", "The sky is blue.\n", "The sky is grey.\n"];
    assert_sure("contains", "a.md", sides, sides[2]);
    assert_eq!(file("a.md", sides[0], sides[1], sides[2]).suggestions()[0].decision, Decision::Theirs);
}

#[test]
fn different_words_of_one_line() {
    let sides = ["p.retry(3, secs(1));\n", "p.retry(3, secs(5));\n", "p.retry(8, secs(1));\n"];
    assert_sure("words", "a.rs", sides, "p.retry(8, secs(5));\n");
    let sides = [
        "Be brief and answer in English.",
        "Be kind and answer in English.",
        "Be brief and answer in French.",
    ];
    assert_sure("words", "prompt.md", sides, "Be kind and answer in French.");
    assert_unsure("a.md", ["Wait for 10 seconds.\n", "Wait for 30 seconds.\n", "Wait for 10 minutes.\n"]);
}

#[test]
fn numbers_and_names_are_never_split() {
    for [base, ours, theirs] in [
        ["100", "200", "150"],
        ["1.5", "2.5", "1.7"],
        ["1,000", "2,000", "1,500"],
        ["10:30", "11:30", "10:45"],
        ["2024-01-01", "2025-01-01", "2024-01-09"],
        ["10.0.0.1", "10.1.0.1", "10.0.0.9"],
        ["get_user", "fetch_user", "get_account"],
        ["eu-west-1", "us-west-1", "eu-west-2"],
        ["api.example.com", "www.example.com", "api.example.org"],
    ] {
        let line = |value| format!("Set it to {value} for now.\n");
        let suggestions = file("a.md", line(base), line(ours), line(theirs)).suggestions();
        assert!(suggestions.iter().all(|it| !it.sure && it.decision.text().is_none()), "{suggestions:#?}");
    }
}

#[test]
fn an_edit_survives_new_wrapping_and_indentation() {
    let sides = ["one two three\nfour five\n", "one two\nthree four\nfive\n", "one 2 three\nfour five\n"];
    assert_sure("spacing", "a.md", sides, "one 2\nthree four\nfive\n");
    let sides = ["  a();\n  b();\n", "\ta();\n\tb();\n", "  a();\n  new();\n  b();\n"];
    assert_sure("spacing", "a.c", sides, "\ta();\n\tnew();\n\tb();\n");
}

#[test]
fn white_space_with_a_meaning_is_a_change() {
    assert_unsure(
        "a.py",
        ["if x:\n    a()\n    b()\n", "if x:\n    a()\nb()\n", "if x:\n    a()\n    c()\n    b(1)\n"],
    );
    assert_unsure("a.c", ["s = \"a b\";\n", "s = \"a  b\";\n", "s = t;\n"]);
    assert_unsure("a.c", ["f(a,\n  b);\n", "f(a, b);\n", "f(a, // first\n  b);\n"]);
}

#[test]
fn sorted_imports_and_lists() {
    let sides = [
        "import abc\nimport sys\n",
        "import abc\nimport re\nimport sys\n",
        "import abc\nimport os\nimport sys\n",
    ];
    assert_sure("sorted", "a.py", sides, "import abc\nimport os\nimport re\nimport sys\n");
    let list = |middle: &str| format!("anyio\ncertifi\n{middle}idna\n");
    assert_sure("sorted", "requirements.txt", [&list(""), &list("h2\n"), &list("h11\n")], &list("h11\nh2\n"));
    assert_unsure("requirements.txt", [&list(""), &list("h11>=1\n"), &list("h11<1\n")]);
    assert_unsure("a.rs", ["a();\nb();\ne();\n", "a();\nb();\nd();\ne();\n", "a();\nb();\nc();\ne();\n"]);
}

#[test]
fn a_changelog_keeps_one_heading_and_every_entry() {
    let log = |top: &str| format!("# Changes\n\n{top}## 1.0.0\n\n- First\n");
    let [ours, theirs, both] =
        ["- Fix a\n", "- Fix b\n  in two lines\n", "- Fix a\n- Fix b\n  in two lines\n"]
            .map(|entries| log(&format!("## Unreleased\n\n### Fixed\n\n{entries}\n")));
    assert_sure("changelog", "CHANGELOG.md", [&log(""), &ours, &theirs], &both);
    let (old, new) = ("## 1.0.1\n\n- Patch\n\n", "## 1.1.0\n\n- Feature\n\n");
    assert_sure("changelog", "NEWS.md", [&log(""), &log(old), &log(new)], &log(&format!("{new}{old}")));
    assert_unsure(
        "NEWS.md",
        [&log(""), &log("## 1.0.1 (May)\n\n- A\n\n"), &log("## 1.0.1 (June)\n\n- B\n\n")],
    );
}

#[test]
fn the_higher_of_two_bumps() {
    for (path, text, [base, low, high]) in [
        ("Cargo.toml", "[package]\nversion = \"@\"\n", ["1.2.0", "1.9.0", "1.10.0"]),
        ("package.json", "{\"dependencies\": {\"a\": \"^@\"}}\n", ["1.2", "1.3", "2.0"]),
        ("Chart.yaml", "appVersion: @\n", ["v1.0.0", "v2.0.0-rc.1", "v2.0.0"]),
        ("ci.yml", "- uses: actions/checkout\u{40}@\n", ["v2", "v3", "v4"]),
        ("requirements.txt", "h11==@\n", ["0.9", "0.10", "0.14"]),
        ("a.py", "__version__ = \"@\"\n", ["1.0", "1.1.dev0", "1.1"]),
    ] {
        let (before, after) = text.rsplit_once('@').unwrap();
        let [base, low, high] = [base, low, high].map(|version| format!("{before}{version}{after}"));
        assert_sure("version", path, [&base, &low, &high], &high);
        assert_sure("version", path, [&base, &high, &low], &high);
    }
}

#[test]
fn a_pinned_hash_goes_with_its_version() {
    let [base, low, high] = [("a", "v1.0.0"), ("c", "v1.1.0"), ("b", "v1.2.0")]
        .map(|(digit, version)| format!("- uses: actions/checkout@{} # {version}\n", digit.repeat(40)));
    assert_sure("version", "ci.yml", [&base, &low, &high], &high);
    assert_unsure("ci.yml", [&low, &base, &high]);
}

#[test]
fn other_numbers_and_downgrades_are_not_bumps() {
    for (path, text, sides) in [
        ("a.yaml", "temperature: @\n", ["0.5", "0.7", "0.9"]),
        ("a.yaml", "conversion_rate: @\n", ["0.5", "0.7", "0.9"]),
        ("a.yaml", "versions:\n- weight: @\n", ["0.5", "0.7", "0.9"]),
        ("a.yaml", "host: @\n", ["10.0.0.1", "10.0.0.2", "10.0.0.3"]),
        ("a.yaml", "due: @\n", ["01.02.27", "03.02.27", "02.05.27"]),
        ("a.yaml", "version: @\n", ["1", "2", "3"]),
        ("a.yaml", "version: @\n", ["1.5.0", "1.4.0", "1.6.0"]),
        ("a.yaml", "version: @\n", ["1.1.0", "1.2.0-alpine", "1.3.0-slim"]),
        ("a.py", "if ratio>=@:\n", ["0.5", "0.7", "0.9"]),
        ("a.js", "query = \"score>=@\";\n", ["0.5", "0.7", "0.9"]),
        ("a.yaml", "due: @\n", ["11.12.26", "12.12.26", "13.11.27"]),
        ("a.md", "It costs @ euros.\n", ["1.200.100", "1.300.100", "1.250.500"]),
        ("requirements.txt", "h11!=@\n", ["1.2.0", "1.3.0", "1.4.0"]),
        ("a.md", "See section @ below.\n", ["1.2.1", "1.2.2", "1.3.1"]),
    ] {
        let sides = sides.map(|value| text.replace('@', value));
        assert_unsure(path, sides.each_ref().map(String::as_str));
    }
}

#[test]
fn unsure_conflicts_are_ranked_by_their_shape() {
    let rules = |base, ours, theirs| {
        Vec::from_iter(file("a.rs", base, ours, theirs).suggestions().iter().map(|it| it.rule))
    };
    assert_eq!(rules("a();\n", "a();\nx();\n", "a();\ny();\n"), ["both", "both_reversed", "ours", "theirs"]);
    assert_eq!(rules("a(1);\n", "a(2);\n", "let b = c(d, e);\n"), ["larger_change", "ours"]);
    assert_eq!(rules("a(1);\n", "a(2);\n", "a(3);\n"), ["ours", "theirs"]);
}

#[test]
fn first_suggestions_give_way_rather_than_break_the_file() {
    // Each conflict alone favours a side that leaves a key in two places.
    let text = |first: &str, last: &str| format!("{first}p: 1\nq: 1\nr: 1\ns: 1\n{last}");
    let merged = file(
        "a.yaml",
        text("a: 1\n", "z: 1\n"),
        text("a: 2\nk: 1\n", "z: 2\n"),
        text("a: 3\n", "z: 3\nk: 2\n"),
    );
    let result = merged.auto(false).unwrap();
    assert_eq!(result.matches("k:").count(), 1, "{result}");
}

#[test]
fn a_whole_entry_is_offered_only_its_own_answers() {
    let conflict = Conflict {
        kind: ConflictKind::Mode,
        ours: Some("executable".into()),
        theirs: Some("regular".into()),
        answers: Answers::Only(vec![Take::Theirs]),
        ..Conflict::default()
    };
    let merged = Merged::by("run.sh", |place| merge::whole_entry(place, conflict, &[b"100755"]));
    assert_eq!(Vec::from_iter(merged.suggestions().into_iter().map(|it| it.decision)), [Decision::Theirs]);
}

#[test]
fn the_answers_to_a_deleted_file_say_what_happens_to_it() {
    let conflict = Conflict {
        kind: ConflictKind::ModifyDelete,
        theirs: Some("edited\n".into()),
        answers: Answers::Only(vec![Take::Ours, Take::Theirs]),
        ..Conflict::default()
    };
    let merged = Merged::by("a.txt", |place| merge::whole_entry(place, conflict, &[]));
    let reasons = Vec::from_iter(merged.suggestions().into_iter().map(|it| it.reason));
    assert_eq!(reasons, ["delete it, as {ours} did", "keep it, as {theirs} has it"]);
}
