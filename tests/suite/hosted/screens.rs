//! The hosted backends in a terminal.

use super::elevenlabs::agent::{MAIN, SHAREABLE_TOKEN, version_id};
use super::{elevenlabs, spiral};
use crate::screen::pty::Pty;

#[test]
fn a_secret_is_merged_and_reverted_on_screen_and_never_drawn() {
    const TOKEN: &str = "/platform_settings/auth/shareable_token";
    let user = elevenlabs::conflicted(TOKEN, "hush-ours", "hush-theirs");
    let first = version_id(0);
    for (args, keys, result) in
        [(&["merge", "topic"][..], "t", "hush-theirs"), (&["revert", "--to", &first], "", SHAREABLE_TOKEN)]
    {
        let mut screen = Pty::tiebreak(&user.sandbox, &user.args(args));
        screen.sees("[secret ").press(keys).submit().exits(0);
        assert!(!String::from_utf8_lossy(&screen.output).contains("hush"));
        assert_eq!(user.host.with(|agent| agent.get(MAIN, TOKEN)), result);
    }
}

#[test]
fn the_screen_says_that_a_revert_lands_at_once() {
    let user = spiral::conflicted();
    let mut screen = Pty::tiebreak(&user.sandbox, &user.args(&["revert", "--commit", "main"]));
    screen.sees("sales/orders").press("s").sees("It lands at once").sees("Ready").press("y").exits(0);
    assert_eq!(user.host.writes().len(), 1);
}
