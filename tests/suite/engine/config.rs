//! JSON configurations: checking, comparing, showing and merging by field.

use bytes::Bytes;
use tiebreak::merge::{self, MAX_DEPTH};
use tiebreak::model::Decision::{Base, Both, Ours, Theirs};
use tiebreak::model::Take;

use super::{config, typed};

#[test]
fn edits_to_different_fields_are_settled_with_order_and_spelling_kept() {
    let merged = config(
        r#"{"z":1.0,"a":1e3,"m":{}}"#,
        r#"{"z":1.50,"a":1e3,"m":{"x":1}}"#,
        r#"{"z":1.0,"m":{"y":2},"n":0}"#,
    );
    assert_eq!(merged.clean(), r#"{"z":1.50,"m":{"x":1,"y":2},"n":0}"#);
}

#[test]
fn a_new_layout_is_no_change() {
    let merged =
        config(r#"{"a":[1,2],"b":"é"}"#, "{\n  \"b\": \"\\u00e9\",\n  \"a\": [1, 2]\n}\n", r#"{"b":"e"}"#);
    assert_eq!(merged.clean(), "{\n  \"b\": \"e\"\n}\n");
}

#[test]
fn a_value_that_both_changed_is_a_conflict_on_its_field() {
    let text = |max: &str, name: &str| format!(r#"{{"retry": {{"max": {max}}}, "a/b~": {name}}}"#);
    let merged = config(&text("3", r#""x""#), &text("5", r#""y""#), &text("4", r#""z""#));
    assert_eq!(merged.sides(), ["/retry/max: 3 | 5 | 4", r#"/a~1b~0: "x" | "y" | "z""#]);
    assert!(!merged.document.conflicts[0].allows(Take::Both));
    assert_eq!(merged.bytes(&[typed("6\n"), typed("say \"hi\"")]), text("6", r#""say \"hi\"""#));
    assert_eq!(merged.bytes(&[Base, typed(r#""w""#)]), text("3", r#""w""#));
}

#[test]
fn a_side_that_empties_an_object_does_not_pull_its_brace_up() {
    let text = |members: &str| format!("{{\n  \"o\": {{\n    {members}\n  }}\n}}");
    let (base, emptied) = (text(r#""p": 1"#), "{\n  \"o\": {}\n}");
    let added = text("\"p\": 1,\n    \"q\": 2");
    assert_eq!(config(&base, &added, emptied).clean(), text(r#""q": 2"#));
    assert_eq!(config(&base, emptied, &added).clean(), text(r#""q": 2"#));
    let merged = config(&base, &text(r#""p": 5"#), emptied);
    assert_eq!([merged.take(Ours), merged.take(Theirs)], [text(r#""p": 5"#), emptied.into()]);
}

#[test]
fn commas_follow_the_members_that_stay() {
    let merged = config(r#"{"a":1,"b":1,"c":1}"#, r#"{"a":1}"#, r#"{"a":1,"b":2,"c":2}"#);
    assert_eq!(merged.sides(), ["/b: 1 | - | 2", "/c: 1 | - | 2"]);
    assert_eq!(merged.bytes(&[Ours, Ours]), r#"{"a":1}"#);
    assert_eq!(merged.bytes(&[Ours, Theirs]), r#"{"a":1,"c":2}"#);
    assert_eq!(merged.bytes(&[Theirs, typed("")]), r#"{"a":1,"b":2}"#);
    assert_eq!(merged.bytes(&[Base, typed("7")]), r#"{"a":1,"b":1,"c":7}"#);
}

#[test]
fn objects_in_a_list_match_by_identity() {
    let merged = config(
        r#"[{"name":"a","n":1},{"name":"b","n":1}]"#,
        r#"[{"name":"b","n":1},{"name":"a","n":1},{"name":"c","n":1}]"#,
        r#"[{"name":"a","n":2},{"name":"b","n":1},{"name":"d","n":1}]"#,
    );
    assert_eq!(
        merged.clean(),
        r#"[{"name":"b","n":1},{"name":"d","n":1},{"name":"a","n":2},{"name":"c","n":1}]"#
    );
    assert_eq!(
        config(r#"[{"name":"a"}]"#, r#"[{"name":"b"}]"#, r#"[{"name":"c"}]"#).sides(),
        [r#"/0/name: "a" | "b" | "c""#]
    );
}

#[test]
fn other_lists_merge_by_place_unless_the_order_is_open() {
    assert_eq!(config("[3, 1, 2]", "[1, 2]", "[3, 1, 2, 0]").clean(), "[1, 2, 0]");
    let merged = config("[3]", "[3, 1]", "[3, 2]");
    assert_eq!(merged.sure(), None);
    assert_eq!(merged.auto(false).unwrap(), "[3, 1, 2]");
}

#[test]
fn a_long_string_merges_by_line() {
    let merged =
        config(r#"{"p":"a\nb\ncaf\u00e9"}"#, r#"{"p":"A\nb\ncaf\u00e9\nd"}"#, r#"{"p":"a\nB\ncaf\u00e9"}"#);
    assert_eq!(merged.clean(), r#"{"p":"A\nB\ncaf\u00e9\nd"}"#);

    let merged = config(r#"{"p":"a\n\"b\"\nc"}"#, r#"{"p":"a\n\"x\"\nc"}"#, r#"{"p":"a\n\"y\"\nc"}"#);
    assert_eq!(merged.sides(), ["/p: \"b\"\n | \"x\"\n | \"y\"\n"]);
    assert_eq!(merged.take(Both), r#"{"p":"a\n\"x\"\n\"y\"\nc"}"#);
    assert_eq!(merged.take(typed("\t\\")), r#"{"p":"a\n\t\\\nc"}"#);
    assert_eq!(merge::pieces(&merged.document, |_| Ours).concat(), b"{\"p\":\"a\n\"x\"\nc\"}");
}

#[test]
fn a_faulty_configuration_is_reported_with_its_place() {
    let error = |text: &str| merge::check_config(text.as_bytes()).unwrap_err().to_string();
    assert_eq!(
        error("{\"a\": {\"é\": 1,\n \"x\": 0, \"\\u00e9\": 2}}"),
        "duplicate key /a/é at line 2, column 10"
    );
    assert!(error("{\n  \"a\": 1 // one\n}").ends_with("at line 2, column 10"));
    for text in ["", "{\"a\": 1,}", "[1 2]", "{'a': 1}", "[01]", "{} {}", "\"a\tb\""] {
        assert!(error(text).starts_with("invalid JSON: "), "{text}");
    }
    let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    assert_eq!(merge::check_config(nested(MAX_DEPTH).as_bytes()), Ok(()));
    assert!(error(&nested(MAX_DEPTH + 1)).starts_with("nested deeper"));
    assert!(error(&nested(100_000)).starts_with("nested deeper"));
    assert_eq!(merge::check_config("\u{feff}{\r\n}\r\n".as_bytes()), Ok(()));
}

#[test]
fn only_layout_is_ignored_when_comparing() {
    assert!(merge::same_config(br#"{"a":1,"b":[1,2]}"#, b"{ \"b\": [1, 2],\n \"a\": 1 }"));
    for other in [r#"{"a":1,"b":[2,1]}"#, r#"{"a":1.0,"b":[1,2]}"#, r#"{"a":"1","b":[1,2]}"#] {
        assert!(!merge::same_config(br#"{"a":1,"b":[1,2]}"#, other.as_bytes()));
    }
}

#[test]
fn a_configuration_is_shown_indented_and_unescaped() {
    let shown = merge::config_for_display(&Bytes::from(r#"{"p":"a\n\"b\"","l":[1.0,{}]}"#));
    assert_eq!(
        shown,
        "{\n  \"p\": \"\"\"\n    a\n    \"b\"\n  \"\"\",\n  \"l\": [\n    1.0,\n    {}\n  ]\n}\n"
    );
}

#[test]
fn a_comment_or_a_trailing_comma_is_named_as_the_cause() {
    let message = |text: &str| merge::check_config(text.as_bytes()).unwrap_err().to_string();
    assert_eq!(
        message("{\n  \"a\": 1,\n}"),
        "invalid JSON: trailing commas are not allowed at line 2, column 9"
    );
    assert_eq!(message("// why\n{}"), "invalid JSON: comments are not allowed at line 1, column 1");
}
