//! Starting, stopping and being stopped: the review is kept, and the terminal restored.

use bstr::ByteSlice;
use rustix::process::Signal;
use tiebreak::review::Journal;

use super::pty::Pty;
use super::{landed_lines, merge, three_conflicts};
use crate::support::{Sandbox, TIEBREAK};

fn saved_decisions(sandbox: &Sandbox) -> usize {
    let reviews = Journal::at(sandbox.root().join("home/.local/state/tiebreak")).saved_reviews().unwrap();
    reviews.first().map_or(0, |review| review.snapshot.progress().0)
}

#[test]
fn quitting_changes_nothing_and_the_review_reopens_where_it_was() {
    let sandbox = three_conflicts();
    let main = sandbox.rev("main");
    merge(&sandbox).press("tncask about this\rq").exits(1).sees("the same command reopens the review");
    assert_eq!((sandbox.rev("main"), sandbox.git(&["status", "--porcelain"])), (main, String::new()));
    let mut screen = merge(&sandbox);
    screen.sees("1 of 3 decided").sees("conflict 3 of 3").sees("» ask about this");
    screen.press("oo").submit().exits(0);
    assert_eq!(landed_lines(&sandbox), ["first on topic", "second on main", "third on main"]);
}

#[test]
fn a_killed_review_reopens_where_it_was() {
    let sandbox = three_conflicts();
    let mut screen = merge(&sandbox);
    screen.press("to").until("the save", |_| saved_decisions(&sandbox) == 2);
    drop(screen);
    merge(&sandbox).sees("2 of 3 decided").sees("conflict 3 of 3");
}

#[test]
fn a_signal_restores_the_terminal_and_keeps_unfinished_text() {
    for signal in [Signal::TERM, Signal::HUP, Signal::INT] {
        let sandbox = three_conflicts();
        let mut screen = merge(&sandbox);
        assert!(!screen.press("ehalf a thought ").sees("half a thought").is_restored());
        assert!(screen.signal(signal).exits(1).is_restored());
        merge(&sandbox).sees("0 of 3 decided").press("M").sees("half a thought");
    }
}

#[test]
fn ctrl_z_returns_to_the_shell_and_fg_to_the_review() {
    let sandbox = three_conflicts();
    let mut shell = Pty::spawn(&sandbox, "bash", &["--norc", "--noediting", "-i"], (140, 40));
    shell.press(&format!("'{TIEBREAK}' merge topic\r")).sees("0 of 3 decided");
    assert!(shell.press("t\x1a").sees("Stopped").is_restored());
    shell.press("fg\r").sees("1 of 3 decided").press("t").sees("2 of 3 decided").press("q").sees("reopens");
}

#[test]
fn keys_that_follow_ctrl_z_decide_nothing_after_fg() {
    let sandbox = three_conflicts();
    let mut shell = Pty::spawn(&sandbox, "bash", &["--norc", "--noediting", "-i"], (140, 40));
    shell.press(&format!("'{TIEBREAK}' merge topic\r")).sees("0 of 3 decided");
    shell.press(&format!("\x1a{}sy", "t".repeat(500))).sees("Stopped");
    // Ctrl-u clears any of them that the shell got.
    shell.press("\x15fg\r").sees("conflict 1 of 3").press("n").sees("conflict 2 of 3").sees("0 of 3 decided");
}

#[test]
fn keys_that_were_meant_for_the_editor_decide_nothing_after_it() {
    let mut sandbox = three_conflicts();
    let script = "echo Editing; until [ -e ../go ]; do sleep 0.05; done; echo edited > \"$1\"";
    sandbox.set_env("EDITOR", sandbox.script("../editor", script));
    let mut screen = merge(&sandbox);
    screen.press(&format!("Eq{}", "t".repeat(500))).sees("Editing").press("\rttsy").sees("ttsy");
    sandbox.write("../go", "");
    screen.sees("1 of 3 decided").press("n").sees("conflict 3 of 3").sees("1 of 3 decided");
}

#[test]
fn quitting_waits_for_a_local_write() {
    let sandbox = three_conflicts();
    sandbox.script(".git/hooks/commit-msg", "touch ../waiting; until [ -e ../go ]; do sleep 0.05; done");
    let mut screen = merge(&sandbox);
    screen.press("T").submit().until("the hook", |_| sandbox.root().join("waiting").exists());
    screen.until("the screen", |screen| screen.text().contains("Writing") || screen.is_restored());
    screen.signal(Signal::TERM);
    sandbox.write("../go", "");
    screen.exits(0);
    assert_eq!(sandbox.rev("main^2"), sandbox.rev("topic"));
}

#[test]
fn a_refused_preview_is_one_line_on_a_restored_terminal() {
    let sandbox = three_conflicts();
    let mut screen = Pty::tiebreak(&sandbox, &["merge", "no-such-branch"]);
    assert!(screen.exits(2).sees("no-such-branch").is_restored());
    assert_eq!(screen.text().trim().lines().count(), 1);
}

#[test]
fn keys_can_be_changed_and_a_bad_one_is_refused_before_the_screen_opens() {
    let sandbox = three_conflicts();
    let configure =
        |keys: &str| sandbox.write("../home/.config/tiebreak/config.toml", format!("[screen.keys]\n{keys}"));
    let mistakes = [
        ("thiers = 'l'", "\"thiers\""),
        ("theirs = 'hyper-t'", "\"hyper-t\""),
        ("theirs = 'l'\nours = 'l'", "both ours and theirs"),
    ];
    for (keys, complaint) in mistakes {
        configure(keys);
        let mut screen = Pty::spawn(&sandbox, TIEBREAK, &["merge", "topic"], (250, 24));
        assert!(!screen.exits(2).sees(complaint).output.contains_str("\x1b[?1049h"));
    }
    configure("theirs = ['l', 'ctrl-t']");
    merge(&sandbox).sees("[l] topic").press("t").sees("t does nothing").press("l\x14").sees("2 of 3 decided");
}

#[test]
fn a_tiny_window_says_so_and_decides_nothing() {
    let sandbox = three_conflicts();
    let mut screen = merge(&sandbox);
    screen.resize(30, 6).sees("too small").press("tq").exits(1);
    assert_eq!(saved_decisions(&sandbox), 0);
}

#[test]
fn a_full_disk_is_reported_and_loses_no_saved_work() {
    let sandbox = three_conflicts();
    sandbox.try_git(&["merge", "topic"]).exits(1);
    Pty::tiebreak(&sandbox, &["resolve"]).sees("Result ·").press("tq").exits(1);
    // No file can grow, and writing to one fails in place of ending the program.
    let limited = ["-c", "trap '' XFSZ; ulimit -f 0; exec \"$0\" resolve", TIEBREAK];
    let mut screen = Pty::spawn(&sandbox, "sh", &limited, (250, 40));
    screen.sees("1 of 3 decided").press("t").sees("free some space").press("q");
    assert!(screen.exits(2).sees("the review was not saved").is_restored());
    assert_eq!(saved_decisions(&sandbox), 1);
}

#[test]
fn with_no_command_it_finds_the_conflicts_from_any_folder() {
    let sandbox = three_conflicts();
    sandbox.commit("sub/file", "text\n", "Add a folder");
    sandbox.try_git(&["merge", "topic"]).exits(1);
    let mut screen = Pty::tiebreak(&sandbox, &["-C", "sub"]);
    screen.sees("Result · notes.txt").press("T").submit().sees("Continue with");
    assert_eq!(sandbox.text("notes.txt"), super::notes("on topic"));
}
