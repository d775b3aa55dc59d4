//! Awkward content: it stays text, columns line up, and every conflict can be reached.

use bstr::ByteSlice;

use super::merge;
use super::pty::Pty;
use crate::support::Sandbox;

/// Every row of the two sides has its borders in the same columns as their titles' row.
#[track_caller]
fn assert_borders_line_up(screen: &Pty) {
    let cell = |row, column| screen.screen().cell(row, column).unwrap().contents().to_owned();
    let (top, bottom) = (screen.find("[o] main").1, screen.find("Result ·").1 - 1);
    let corners: Vec<_> =
        (0..screen.screen().size().1.get()).filter(|column| "╭╮".contains(&cell(top, *column))).collect();
    let corners: Vec<_> = corners.into_iter().filter(|column| !cell(top, *column).is_empty()).collect();
    assert!(corners.len() >= 4, "{}", screen.text());
    for (row, column) in (top + 1..bottom).flat_map(|row| corners.iter().map(move |column| (row, *column))) {
        assert_eq!(cell(row, column), "│", "row {row}, column {column} of\n{}", screen.text());
    }
}

#[test]
fn a_vowel_sign_leaves_the_screen_with_its_letter() {
    let text = |word: &str| format!("{word}\n{}", "तीतीतीती\na b c d\n".repeat(40));
    let sandbox = Sandbox::diverged("hindi", text("base"), text("first"), text("second"));
    let mut screen = merge(&sandbox);
    screen.sees("? first").press("j").loses("? first");
    assert!(screen.text().contains("a b c d") && !screen.text().contains("aी"), "{}", screen.text());
}

#[test]
fn wide_and_combining_characters_and_tabs_keep_their_columns() {
    let text = |word: &str| {
        format!("{}\n{word}{}\n\ta\tb\n{}\n", "漢字".repeat(60), "か".repeat(90), "e\u{301}".repeat(150))
    };
    let sandbox = Sandbox::diverged("wide.txt", text("base"), text("x"), text("yy"));
    let mut screen = merge(&sandbox);
    screen.sees("    a   b");
    assert_borders_line_up(&screen);
    screen.press("w").sees("›");
    assert_borders_line_up(&screen);
    screen.press("l").loses("yyか");
    assert_borders_line_up(&screen);
}

#[test]
fn a_megabyte_line_opens_at_its_change_and_the_last_conflict_is_reachable() {
    let text = |word: &str| {
        let long = "lorem 漢 ipsum ".repeat(35_000);
        format!("{long}{word} {long}\n1\n2\n3\n4\n5\n{}{word}_last", "wraps and ".repeat(300))
    };
    let sandbox = Sandbox::diverged("long.txt", text("§"), text("Ω"), text("Ж"));
    let mut screen = merge(&sandbox);
    screen.sees("Ω").sees("Ж");
    assert_borders_line_up(&screen);
    screen.resize(80, 24).sees("─ [t] topic").sees("Ж").press("G").sees("Ω_last");
    screen.press("t").sees("conflict 2 of 2").sees("Ж_last").press("t").submit().exits(0);
    assert!(sandbox.text("long.txt") == text("Ж"));
}

#[test]
fn control_and_bidi_characters_are_symbols_everywhere() {
    let path = "a\x1b]0;name\x07.txt";
    let sandbox = Sandbox::diverged(path, "base\n", "main\n", "x\n");
    sandbox.git(&["switch", "-q", "topic"]);
    sandbox.commit(path, "\x1b]0;content\x07 \u{202e}txet\n", "Subject \x1b]0;message\x07");
    sandbox.git(&["switch", "-q", "main"]);
    let mut screen = merge(&sandbox);
    screen.sees("␛]0;content␇ <U+202E>txet").sees("a␛]0;name␇.txt").sees("Subject ␛]0;message␇");
    screen.press("td").sees("+1 -1").submit().exits(0);
    assert!(!screen.output.contains_str("\x1b]0;") && !screen.output.contains_str("\u{202e}"));
}

#[test]
fn a_change_of_line_ending_alone_is_visible() {
    let sandbox = Sandbox::diverged("file", "line\n", "line\r\n", "other\n");
    merge(&sandbox).sees("line␍␊");
}

#[test]
fn a_bound_path_keeps_its_underscores() {
    let sandbox = Sandbox::diverged("snake_case.py", "a\n", "b\n", "c\n");
    sandbox.try_git(&["merge", "topic"]).exits(1);
    Pty::tiebreak(&sandbox, &["resolve"])
        .sees("Result ·")
        .press("s")
        .sees("Bound to")
        .sees("  snake_case.py");
}
