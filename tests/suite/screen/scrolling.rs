//! Where the panes stand when keys, resizes and background work come close together.

use super::merge;
use super::pty::Pty;
use crate::support::Sandbox;

/// A conflict of one line, then one of `lines`. Over 300, the sides are compared in the background.
fn short_then_tall(lines: usize) -> (Sandbox, Pty) {
    let text = |word: &str| {
        let shared: String = (1..=60).map(|line| format!("shared {line}\n")).collect();
        let tall: String = (1..=lines).map(|line| format!("{word} {line}.\n")).collect();
        format!("{word} at the top\n{shared}{tall}")
    };
    let sandbox = Sandbox::diverged("tall.txt", text("old"), text("first"), text("second"));
    let screen = merge(&sandbox);
    (sandbox, screen)
}

#[test]
fn a_conflict_taller_than_its_pane_says_how_much_is_hidden() {
    let lines = |word: &str| (1..=40).map(|line| format!("{word} {line}\n")).collect::<String>();
    let sandbox = Sandbox::diverged("tall.txt", "", lines("first"), lines("second"));
    let mut screen = merge(&sandbox);
    // The result has both sides once the suggestions are there.
    screen.resize(80, 24).sees("↓ 34 more").sees("↓ 74 more");
    screen.press("G").sees("↑ 34 more").sees("↑ 74 more").loses("↓");
}

#[test]
fn a_scroll_counts_for_the_conflict_that_it_was_pressed_on() {
    let (_sandbox, mut screen) = short_then_tall(100);
    screen.press("nG").sees("conflict 2 of 2").sees("+ first 100.").sees("+ second 100.");
    screen.press("jjjjjjjjjjp").sees("conflict 1 of 2").sees("+ first at the top");
}

#[test]
fn a_comparison_that_ends_late_leaves_a_scrolled_pane_where_it_is() {
    let (_sandbox, mut screen) = short_then_tall(400);
    screen.press("ng").sees("conflict 2 of 2").sees("first at the top");
    let spins = |screen: &Pty| screen.text().chars().any(|it| ('⠁'..='⣿').contains(&it));
    screen.until("the comparison", |screen| !spins(screen));
    assert_eq!(screen.text().matches("first at the top").count(), 2, "{}", screen.text());
}

#[test]
fn a_resize_keeps_the_place_and_a_suggestion_leads_back_to_the_conflict() {
    let (_sandbox, mut screen) = short_then_tall(100);
    screen.press("n").sees("conflict 2 of 2").press("g").sees("first at the top");
    screen.resize(80, 24).sees("─ [t] topic").sees("first at the top");
    screen.press("2").loses("first at the top").sees("+ first 1.");
}

#[test]
fn the_line_being_picked_stays_in_view_when_the_window_shrinks() {
    let (_sandbox, mut screen) = short_then_tall(100);
    screen.press("n").sees("conflict 2 of 2").press(" ").sees("picking lines");
    screen.press(&"j".repeat(40)).sees("○ first 41.");
    screen.resize(80, 24).sees("─ [t] topic").sees("○ first 41.");
}
