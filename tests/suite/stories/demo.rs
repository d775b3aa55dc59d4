//! `tiebreak demo`.

use std::fs;

use rustix::process::Signal;

use super::{Newcomer, sees_row, start};
use crate::screen::pty::{ENTER, ESC, Pty};
use crate::support::{Sandbox, TIEBREAK};

fn machine() -> Sandbox {
    let mut sandbox = Sandbox::empty();
    let temporary = sandbox.root().join("tmp");
    fs::create_dir(&temporary).unwrap();
    sandbox.set_env("TMPDIR", temporary);
    sandbox
}

#[track_caller]
fn assert_untouched(sandbox: &Sandbox) {
    let names = |dir| fs::read_dir(sandbox.root().join(dir)).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(["tmp", "work", "home"].into_iter().flat_map(names).collect::<Vec<_>>(), [".gitconfig"]);
}

#[test]
fn two_hinted_keys_show_a_stale_refresh_and_quitting_leads_back_to_the_stories() {
    let sandbox = machine();
    let mut user = Newcomer::at(start(&sandbox, &["demo"]));
    user.follows("Merge a git branch", "⏎ start");
    user.screen.sees("Press m at any time").press("m").sees("branch_preview_stale");
    user.screen.press("q").sees("Stories").press("q").exits(0);
    assert!(user.screen.is_restored());
    assert_untouched(&sandbox);
}

#[test]
fn a_colleague_makes_each_review_on_the_service_stale() {
    for (story, code) in [("config", "branch_preview_stale"), ("draft", "draft_reconcile_stale")] {
        let sandbox = machine();
        let mut screen = start(&sandbox, &["demo", story]);
        screen.sees("0 of 2 decided").press("t").sees("1 of 2 decided");
        screen.press("m").sees("Moved since this preview").press("r").sees(code).sees("0 of 2 decided");
    }
}

#[test]
fn a_signal_leaves_nothing_behind() {
    for (signal, story, text) in [(Signal::TERM, "rollback", "Paged"), (Signal::HUP, "merge", "Result")] {
        let sandbox = machine();
        let mut screen = start(&sandbox, &["demo", story]);
        screen.sees(text).signal(signal).exits(0);
        assert!(screen.is_restored());
        assert_untouched(&sandbox);
    }
}

#[test]
fn a_proposal_is_approved_by_one_user_and_merged_by_another() {
    let sandbox = machine();
    let mut user = Newcomer::at(start(&sandbox, &["demo", "proposal"]));
    user.follows("waits for your review", "⏎ open");
    user.screen.sees("/prompt: wrote new text").sees("/refunds/limit: took longer-returns");
    user.follows("Approvals 0 of 1", "a approve").follows("Approves exactly this result", "y confirm");
    user.screen.sees("Approvals 1 of 1: on-call").press(ESC);
    user.follows("ready to merge", "a switch").follows("writer", "⏎ choose");
    user.screen.sees("as writer").sees("ready to merge").press(ENTER);
    user.follows("Overview", "M merge").follows("Lands exactly this result", "y confirm");
    user.screen.sees("✓ merged").press(ESC);
    sees_row(&mut user.screen, &["live", "main", "Extend returns for the winter"]);
    user.screen.press("q").exits(0);
    assert_untouched(&sandbox);
}

#[test]
fn a_bad_release_is_rolled_back_and_seen_live_within_ten_hinted_keys() {
    let sandbox = machine();
    let mut user = Newcomer::at(start(&sandbox, &["demo", "rollback"]));
    sees_row(&mut user.screen, &["live", "main", "Make refunds quicker"]);
    user.follows("Branches", "h history").follows("anyone who sounds unhappy", "U roll back");
    user.follows("Why?", "⏎ done").lands_the_revert();
    sees_row(&mut user.screen, &["live", "90% main", "Revert"]);
    sees_row(&mut user.screen, &["⚠ restore", "● live 90%"]);
    assert!(user.keys <= 10, "{} keys", user.keys);
}

#[test]
fn traffic_leaves_a_branch_within_six_hinted_keys_and_one_brings_it_back() {
    let sandbox = machine();
    let mut user = Newcomer::at(start(&sandbox, &["demo", "traffic"]));
    user.follows("Branches", "t traffic").follows("▸ main", "j/k branch").follows("▸ canary", "0 no traffic");
    user.follows("-10", "⏎ review and deploy").follows("+10", "y confirm");
    sees_row(&mut user.screen, &["live", "100% main"]);
    assert!(user.keys <= 6, "{} keys", user.keys);
    user.follows("main 90% · canary 10%", "u bring back").follows("✓ Ready", "y confirm");
    sees_row(&mut user.screen, &["live", "90% main"]);
}

#[test]
fn every_screen_fits_the_smallest_window_and_a_wide_one_without_colour() {
    for size in [(50, 14), (250, 60)] {
        let mut sandbox = machine();
        sandbox.set_env("NO_COLOR", "1");
        let mut screen = Pty::spawn(&sandbox, TIEBREAK, &["demo", "traffic"], size);
        screen.sees("▸ proposal").press(ENTER).sees("Overview").press("\t\t\t\t").sees("wrote new text");
        screen.press(ESC).sees("▸ proposal").press("h").sees("Timeline").press(ENTER).sees("Fields");
        screen.press(ESC).sees("Timeline").press(ESC).sees("▸ proposal").press("t").sees("Earlier splits");
        screen.press("q").exits(0);
        assert!(!String::from_utf8_lossy(&screen.output).contains("38;5;"));
    }
}
