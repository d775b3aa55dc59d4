//! Changes that could be combined as text, but whose combination neither side meant.

use super::suggestions::{assert_sure, assert_unsure};

#[test]
fn a_name_that_one_side_removed_and_the_other_uses() {
    assert_unsure("a.py", ["x = f()\ng(x)\n", "y = f()\ng(y)\n", "x = f()\ng(x)\nh(x)\n"]);
    assert_unsure("a.py", ["def f(a):\n    pass\n", "def f(b):\n    pass\n", "def f(a):\n    return a\n"]);
    assert_unsure("a.py", ["tmp = f()\nrun()\n", "run()\n", "tmp = f()\nrun(tmp)\n"]);
}

#[test]
fn a_line_that_one_side_added_and_the_other_has_in_a_comment() {
    for theirs in ["/*\ncheck(user);\n*/\n", "#if 0\ncheck(user);\n#endif\n", "// check(user);\n"] {
        assert_unsure("a.c", ["start();\n", "start();\ncheck(user);\n", &format!("start();\n{theirs}")]);
    }
}

#[test]
fn a_version_whose_checksum_is_still_in_dispute() {
    let lock = |version: &str, hash: &str| {
        format!("[[package]]\nname = \"a\"\nversion = \"{version}\"\nsdist = {{ hash = \"{hash}\" }}\n")
    };
    let merged = super::file("a.toml", lock("6.2.0", "aa"), lock("7.0.0", "bb"), lock("6.2.6", "cc"));
    let first = &merged.suggestions()[0];
    assert_eq!((first.rule, first.sure), ("version", false));
    assert_sure(
        "version",
        "a.toml",
        [&lock("6.2.0", "aa"), &lock("7.0.0", "aa"), &lock("6.2.6", "aa")],
        &lock("7.0.0", "aa"),
    );
}

#[test]
fn one_change_made_in_two_ways() {
    assert_unsure("a.c", ["while (i < n) {\n", "while (i <= n) {\n", "while (i < n + 1) {\n"]);
    assert_unsure("a.c", ["f(a, b);\n", "f(x, a, b);\n", "f(a, b, x);\n"]);
    let log = |entry: &str| format!("## 1.0\n- First\n{entry}");
    let [ours, theirs] = ["- Fix the crash on start\n", "- Fix the crash on startup\n"].map(log);
    assert_unsure("CHANGELOG.md", [&log(""), &ours, &theirs]);
}

#[test]
fn a_new_argument_for_a_function_that_was_replaced() {
    assert_unsure(
        "a.go",
        ["return Errorf(\"no luck\")\n", "return Errorf(\"no luck\", err)\n", "return New(\"no luck\")\n"],
    );
}

#[test]
fn two_steps_added_in_one_place() {
    let steps = |last: &str| format!("steps:\n- name: build\n{last}");
    assert_unsure("a.yaml", [&steps(""), &steps("- name: deploy\n"), &steps("- name: test\n")]);
}

#[test]
fn a_count_that_both_sides_raised() {
    assert_unsure("a.c", ["sum(2, [a, b]);\n", "sum(3, [x, a, b]);\n", "sum(3, [a, b, y]);\n"]);
}

/// Each side adds its own line below the same ones.
#[track_caller]
fn assert_additions_unsure(path: &str, above: &str, [ours, theirs]: [&str; 2]) {
    assert_unsure(path, [above, &format!("{above}{ours}"), &format!("{above}{theirs}")]);
}

#[test]
fn statements_and_numbered_items_that_happen_to_be_in_order() {
    assert_additions_unsure("a.c", "A = 1,\nB = 2,\n", ["C = 3,\n", "D = 3,\n"]);
    assert_additions_unsure("a.sh", "cd a\nls b\n", ["rm c\n", "mv c d\n"]);
    assert_additions_unsure("Dockerfile", "COPY a b\nENV x=1\n", ["RUN a\n", "USER b\n"]);
}

#[test]
fn one_name_imported_twice() {
    assert_additions_unsure("a.py", "from a import x\n", ["from b import Foo\n", "from c import Bar, Foo\n"]);
    assert_additions_unsure("a.rs", "use a::X;\n", ["use b::Error;\n", "use c::Error;\n"]);
    assert_additions_unsure(
        "a.js",
        "import { A } from 'a';\n",
        ["import { X } from 'b';\n", "import { Y as X } from 'c';\n"],
    );
}

#[test]
fn something_moved_or_renamed_that_the_other_side_deleted() {
    assert_unsure("a.py", ["a()\nb()\nc()\nd()\n", "b()\nc()\nd()\na()\n", "c()\nd()\n"]);
    assert_unsure("a.json", [r#"{"old":1}"#, r#"{"new":1}"#, "{}"]);
    assert_unsure("a.json", [r#"{"a":{"x":1},"b":{}}"#, r#"{"a":{},"b":{"x":1}}"#, r#"{"a":{},"b":{}}"#]);
}

#[test]
fn a_tag_on_a_key_that_the_other_side_deleted() {
    assert_unsure("a.yaml", ["a: 1\nb: 1\n", "!t a: 1\nb: 1\n", "b: 1\n"]);
    assert_unsure("a.yaml", ["- name: a\n- name: b\n", "- &x name: a\n- name: b\n", "- name: b\n"]);
}

#[test]
fn an_attribute_stays_with_its_function() {
    assert_unsure("a.rs", ["fn b() {}\n", "#[cfg(unix)]\nfn b() {}\n", "fn c() {}\nfn b(x: u8) {}\n"]);
}

#[test]
fn an_entry_does_not_join_a_release_that_was_made_without_it() {
    let [base, ours] = ["## 1.1 (unreleased)\n- a\n", "## 1.1 (May)\n- a\n"];
    assert_unsure("CHANGELOG.md", [base, ours, "## 1.1 (unreleased)\n- b\n- a\n"]);
}

#[test]
fn versions_of_different_things() {
    assert_unsure("requirements.txt", ["foo==1.2.0\n", "foo==3.3.0\n", "bar==2.4.0\n"]);
    assert_unsure("a.yaml", ["image: nginx:1.2.0\n", "image: nginx:1.3.0\n", "image: httpd:2.4.0\n"]);
    let sides = ["a==1.0.0\nb==1.0.0\n", "a==1.1.0\nb==1.0.1\n", "a==1.2.0\nb==1.0.0\n"];
    assert_sure("version", "requirements.txt", sides, "a==1.2.0\nb==1.0.1\n");
}

#[test]
fn indentation_that_nests_a_list_or_is_in_a_string() {
    assert_unsure("a.md", ["- a\n- b x\n", "- a\n  - b x\n", "- a\n- c\n- d e\n"]);
    assert_unsure("a.js", ["s = `a\n  b`;\n", "s = `a\nb`;\n", "s = `a\n  c\n  b`;\n"]);
}

#[test]
fn a_new_encoding_that_would_cover_only_part_of_the_result() {
    assert_unsure("a.py", ["import b\n", "\u{feff}import b\n", "import a\nimport b\n"]);
    assert_unsure("a.md", ["One line\n", "\r\nOne line\n", "\u{feff}One line\n"]);
    assert_unsure("a.py", ["a = 1\n", "a = 1\r\n", "a = 1\nb = 1\n"]);
}
