//! Finding one's way: changes, search, help, the mouse and themes.

use tiebreak::ui::commands::{TABLE, key_reference};
use tiebreak::ui::keymap::Keymap;
use vt100::Color;

use super::pty::{ENTER, ESC, Pty};
use super::{merge, three_conflicts};
use crate::support::Sandbox;

#[test]
fn key_reference_is_up_to_date() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, key_reference()).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), key_reference(), "run this test with UPDATE_DOCS=1");
}

#[test]
fn every_default_key_parses_and_every_name_is_unique() {
    let keymap = Keymap::new(&Default::default()).unwrap();
    for entry in TABLE {
        assert_eq!(keymap.keys(entry.command).len(), entry.keys.split_whitespace().count(), "{}", entry.name);
        assert_eq!(TABLE.iter().filter(|other| other.name == entry.name).count(), 1, "{}", entry.name);
    }
}

#[test]
fn help_and_the_palette_list_what_works_here() {
    let sandbox = three_conflicts();
    let mut screen = merge(&sandbox);
    screen.press("?").sees("Pick single lines");
    assert!(!screen.text().contains("Leave the commit out"));
    screen.press(ESC).loses("Keys on this screen").press(":hidebase").sees("▸ Show or hide the base");
    screen.press(ENTER).sees("[x] ");
}

#[test]
fn the_mouse_decides_and_scrolls() {
    let sandbox = three_conflicts();
    let mut screen = merge(&sandbox);
    screen.loses("third filler 8").press(&"\x1b[<65;70;30M".repeat(9)).sees("third filler 8");
    screen.click("[t] topic").sees("1 of 3 decided").click("undo").sees("0 of 3 decided");
    screen.click("Submit").sees("Not ready");
}

#[test]
fn changes_fold_split_search_across_files_and_take_comments() {
    let text = |middle: &str| {
        (1..=60)
            .map(|line| format!("{} {line}\n", if line == 30 { middle } else { "row" }))
            .collect::<String>()
    };
    let sandbox = Sandbox::repo();
    sandbox.commit("a.txt", text("old"), "Start");
    sandbox.git(&["switch", "-qc", "topic"]);
    sandbox.commit("a.txt", text("new"), "Change");
    sandbox.commit("b.txt", "a needle\n", "Add");
    sandbox.git(&["switch", "-q", "main"]);
    let mut screen = Pty::tiebreak(&sandbox, &["merge", "topic"]);
    screen.sees("26 unchanged lines").sees("- old 30").sees("+ new 30");
    screen.press("|").until("two columns", |screen| screen.find("old 30").1 == screen.find("new 30").1);
    screen.press("z").loses("unchanged lines").press("z").sees("26 unchanged lines");
    screen.press("/ROW 55\r").sees("No match").press("/row 55\r").sees("row 56");
    screen.press("cwhy this row?\r").sees("» why this row?");
    screen.press("/needle\r").sees("+ a needle").press("s").sees("a.txt:55  why this row?");
}

#[test]
fn search_leads_to_the_conflict_that_holds_the_text() {
    let sandbox = three_conflicts();
    merge(&sandbox).press("/third on topic\r").sees("conflict 3 of 3");
}

fn background_of(screen: &Pty, text: &str) -> Color {
    let (column, row) = screen.find(text);
    screen.screen().cell(row, column).unwrap().bgcolor()
}

#[test]
fn a_late_answer_about_the_background_sets_the_theme_and_is_no_keys() {
    let mut sandbox = three_conflicts();
    sandbox.set_env("COLORTERM", "truecolor");
    let mut screen = merge(&sandbox);
    let is_light =
        |screen: &mut Pty| matches!(background_of(screen, "first on topic"), Color::Rgb(200.., 200.., 200..));
    assert!(!is_light(&mut screen));
    screen.press("\x1b]11;rgb:fbfb/eaea/dede\x1b\\").until("the light theme", is_light);
    screen.press("n").sees("conflict 2 of 3").sees("0 of 3 decided");
    // With its escape apart, and ended by a bell.
    screen.press(":").sees("Commands").press(ESC).loses("Commands");
    screen.press("]11;rgb:1111/1b1b/1e1e\x07").until("the dark theme", |screen| {
        matches!(background_of(screen, "second on topic"), Color::Rgb(..100, ..100, ..100))
    });
    screen.press("n").sees("conflict 3 of 3").sees("0 of 3 decided");
}

#[test]
fn keys_that_begin_like_that_answer_are_still_keys() {
    for keys in ["]", "]1", "]11;x"] {
        let sandbox = three_conflicts();
        sandbox.write("../home/.config/tiebreak/config.toml", "[screen.keys]\npalette = \"]\"\n");
        let mut screen = merge(&sandbox);
        screen.press("]").sees("Commands").press(ESC).loses("Commands");
        screen.press(keys).sees("Commands").sees(&format!(": {}", &keys[1..]));
    }
}

#[test]
fn colours_fall_back_to_256_and_to_none() {
    let mut sandbox = three_conflicts();
    std::assert_matches!(background_of(&merge(&sandbox), "first on topic"), Color::Idx(_));
    sandbox.set_env("NO_COLOR", "1");
    let mut screen = merge(&sandbox);
    screen.sees("- first at the start").sees("+ first on topic");
    for (row, column) in (0..40).flat_map(|row| (0..140).map(move |column| (row, column))) {
        let cell = screen.screen().cell(row, column).unwrap();
        assert_eq!((cell.fgcolor(), cell.bgcolor()), (Color::Default, Color::Default));
    }
}
