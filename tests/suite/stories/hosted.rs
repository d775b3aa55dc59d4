//! The same screens on the hosted backends, which offer only what their service can do.

use super::{sees_row, start};
use crate::hosted::elevenlabs::agent::MAIN;
use crate::hosted::elevenlabs::{self, VOICE};
use crate::hosted::spiral;
use crate::screen::pty::{ENTER, ESC};

#[test]
fn a_catalog_has_no_traffic_rebase_proposal_restore_or_blame() {
    let user = spiral::conflicted();
    let mut screen = start(&user.sandbox, &user.args(&[]));
    sees_row(&mut screen, &["topic", "1 conflict"]);
    screen.press("j").sees("Merge it into main");
    for key in ["t", "b", "p"] {
        screen.press(key).sees(&format!("{key} does nothing here"));
    }
    screen.press("h").sees("U roll back").press("R").sees("R does nothing here");
    screen.press(ENTER).sees("sales/orders").sees("n/p change").press("B").sees("B does nothing here");
    screen.loses("⚠");
    assert!(user.host.writes().is_empty());
}

#[test]
fn a_hosted_agent_has_traffic_and_restores_but_no_proposal_or_undo() {
    let user = elevenlabs::conflicted(VOICE, "one", "other");
    let mut screen = start(&user.sandbox, &user.args(&[]));
    sees_row(&mut screen, &["topic", "1 conflict"]);
    screen.sees("● live").press("j").sees("Rebase it").press("p").sees("p does nothing here");
    screen.press("h").sees("R restore").sees("other").press("U").sees("U does nothing here");
    screen.press(ENTER).sees("Fields").sees("voice_id").press(ESC).sees("Timeline");
    screen.press(ESC).sees("Branches").press("t").sees("Earlier splits");
    screen.loses("⚠");
    assert!(user.host.writes().is_empty());
}

#[test]
fn a_history_that_cannot_keep_its_cursor_says_so() {
    let user = elevenlabs::conflicted(VOICE, "one", "other");
    let mut screen = start(&user.sandbox, &user.args(&[]));
    screen.sees("the target").press("h").sees("R restore").press(ENTER).sees("Fields");
    user.host.with(|agent| (1..=20).for_each(|number| agent.set(MAIN, VOICE, format!("voice {number}"))));
    screen.press(ESC).sees("the cursor is on the newest version").sees("voice 20");
}
