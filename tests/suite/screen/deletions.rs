//! Conflicts in which one side has deleted a file or a field.

use super::merge;
use super::pty::{CTRL_S, ENTER, Pty};
use crate::support::Sandbox;

/// `main` deletes the file that `topic` changes to this.
fn deleted_on_main(theirs: &str) -> Sandbox {
    let sandbox = Sandbox::diverged("lock", "old", "main", theirs);
    sandbox.git(&["rm", "lock"]);
    sandbox.git(&["commit", "-m", "Delete"]);
    sandbox
}

fn result_pane(screen: &Pty) -> Vec<String> {
    let text = screen.text();
    text.lines().skip_while(|line| !line.contains("Result ·")).map(String::from).collect()
}

fn sees_result(screen: &mut Pty, text: &str) {
    screen.until(text, |screen| result_pane(screen).iter().any(|line| line.contains(text)));
}

#[test]
fn an_empty_file_is_not_shown_as_a_deleted_one() {
    let sandbox = deleted_on_main("");
    let mut screen = merge(&sandbox);
    sees_result(screen.press("o"), "✓ (no such file)");
    sees_result(screen.press("t"), "✓ (an empty file)");
    screen.submit().exits(0);
    assert_eq!(sandbox.blob("main:lock"), b"");
}

#[test]
fn editing_a_deletion_starts_from_the_side_that_remains() {
    let sandbox = deleted_on_main("changed");
    let mut screen = merge(&sandbox);
    sees_result(screen.press("oe"), "✎ changed");
    sees_result(screen.press("\x0b").press(CTRL_S), "✓ (an empty file)");
    screen.submit().exits(0);
    assert_eq!(sandbox.blob("main:lock"), b"");
}

#[test]
fn a_deleted_item_is_shown_between_its_neighbours() {
    for ending in ["\n", "\r\n"] {
        let list = |middle: &str| {
            format!("jobs:\n  - name: one\n    last: 1\n{middle}  - name: three\n    size: 3\n")
                .replace('\n', ending)
        };
        let item = |size: u8| format!("  - name: two\n    size: {size}\n");
        let sandbox = Sandbox::diverged("ci.yml", list(&item(1)), list(""), list(&item(2)));
        let mut screen = merge(&sandbox);
        sees_result(screen.press("o"), "✓ (no such field)");
        let rows = result_pane(&screen);
        let row = |text| rows.iter().position(|row| row.contains(text)).unwrap();
        assert_eq!([row("last: 1") + 1, row("name: three") - 1], [row("no such field"); 2], "{rows:#?}");

        screen.press(" ").sees("○   - name: two");
        screen.until("the line above, in each pane", |screen| screen.text().matches("last: 1").count() == 3);
        screen.press(" j ").press(ENTER).submit().exits(0);
        assert_eq!(sandbox.text("ci.yml"), list(&item(2)));
    }
}

#[test]
fn a_deleted_item_takes_its_comma_off_the_screen() {
    let (changed, deleted) = (r#"{"a":1,"c":2}"#, r#"{"a":1}"#);
    for (ours, theirs) in [(changed, deleted), (deleted, changed)] {
        let sandbox = Sandbox::diverged("t.json", r#"{"a":1,"c":1}"#, ours, theirs);
        let mut screen = merge(&sandbox);
        sees_result(screen.sees("0 of 1 decided"), deleted);
        screen.sees(changed);
    }
}
