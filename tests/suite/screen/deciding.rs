//! Every way to decide a conflict, and what lands as a result.

use super::pty::{CTRL_S, END, ENTER, ESC, Pty};
use super::{landed_lines, merge, notes, three_conflicts};
use crate::support::{Sandbox, TIEBREAK};

#[test]
fn decides_and_lands() {
    let sandbox = three_conflicts();
    let (main, topic) = (sandbox.rev("main"), sandbox.rev("topic"));
    let hash = sandbox.preview(&["merge", "topic"])["preview_hash"].as_str().unwrap()[..7].to_owned();
    let mut screen = merge(&sandbox);
    screen.sees(&hash).sees("[o] main").sees("[t] topic").sees("Change on main").sees("Change on topic");
    screen.press("ot").sees("2 of 3 decided");
    screen.press("sy").sees("Not yet: 1 conflict still to decide").sees("notes.txt: main; topic");
    assert_eq!(sandbox.rev("main"), main);
    screen.press(ENTER).sees("conflict 3 of 3").press("B").submit().exits(0);
    assert_eq!(
        landed_lines(&sandbox),
        ["first on main", "second on topic", "third on topic", "third on main"]
    );
    assert_eq!([sandbox.rev("main^1"), sandbox.rev("main^2")], [main, topic]);
    assert!(screen.is_restored());
}

#[test]
fn undo_and_redo_cover_a_whole_file_as_one_step() {
    let sandbox = three_conflicts();
    let mut screen = merge(&sandbox);
    screen.press("xT").sees("3 of 3 decided").press("u").sees("1 of 3 decided");
    screen.press("\x12").sees("3 of 3 decided").press("uNoo").submit().exits(0);
    assert_eq!(landed_lines(&sandbox), ["first at the start", "second on main", "third on main"]);
}

#[test]
fn enter_takes_the_highlighted_suggestion_and_a_only_sure_ones() {
    let text =
        |first: &str, second: &str, last: &str| format!("{first}\n{second}\n1\n2\n3\n4\n5\n6\n{last}\n");
    let sandbox = Sandbox::diverged(
        "notes.txt",
        text("Answer briefly.", "Sign off politely.", "red"),
        text("Answer in full.", "Sign off politely.", "green"),
        text("Answer briefly.", "Sign off with your name.", "blue"),
    );
    let mut screen = merge(&sandbox);
    screen.sees("✓ sure").press("a").sees("1 of 2 decided").sees("conflict 2 of 2");
    screen.press("2").sees("▸ 2").press(ENTER).sees("2 of 2 decided");
    let second = sandbox.preview(&["merge", "topic"])["conflicts"][1]["suggestions"][1]["text"].clone();
    screen.submit().exits(0);
    let expected = text("Answer in full.", "Sign off with your name.", second.as_str().unwrap().trim_end());
    assert_eq!(sandbox.text("notes.txt"), expected);
}

#[test]
fn picks_single_lines_in_the_order_given() {
    let sandbox = Sandbox::diverged("list", "base\n", "m1\nm2\nm3\n", "t1\nt2\n");
    merge(&sandbox).press(" \tj \tj gj  g ").press(ENTER).submit().exits(0);
    assert_eq!(sandbox.text("list"), "t2\nm1\nm3\n");
}

#[test]
fn editing_in_place_keeps_the_bytes_that_it_does_not_touch() {
    let sandbox = Sandbox::diverged("file", b"a\r\nbase\r\nz", b"a\r\n\tcaf\xe9\r\nz", b"a\r\nother\r\nz");
    let mut screen = merge(&sandbox);
    screen.press("oe").sees("editing").sees("caf\\xe9").press(END).press("!\rq oops\x1a");
    screen.paste("1\r2").press(CTRL_S).submit().exits(0);
    assert_eq!(sandbox.read("file"), b"a\r\n\tcaf\xe9!\r\n\tq1\r\n2\r\nz");
}

#[test]
fn a_paste_outside_an_editor_decides_nothing() {
    let sandbox = three_conflicts();
    merge(&sandbox).paste("tttsy").press("n").sees("conflict 2 of 3").sees("0 of 3 decided");
}

#[test]
fn the_users_editor_gets_the_terminal() {
    let mut sandbox = three_conflicts();
    let editor =
        sandbox.script("../my editor", "echo \"Text for ${1##*/}?\"; read line; echo \"$line\" > \"$1\"");
    sandbox.set_env("VISUAL", format!("'{}'", editor.display()));
    let mut screen = merge(&sandbox);
    assert!(screen.press("E").sees("Text for notes.txt?").is_restored());
    screen.press("typed outside\r").sees("1 of 3 decided").press("tt").submit().exits(0);
    assert_eq!(landed_lines(&sandbox)[0], "typed outside");
}

#[test]
fn the_users_editor_gets_both_sides_and_a_marker_left_there_is_a_problem() {
    let mut sandbox = three_conflicts();
    sandbox.set_env("EDITOR", sandbox.script("../editor", "cp \"$1\" ../opened; sed -i '/^=/d' \"$1\""));
    merge(&sandbox).press("E").sees("1 of 3 decided").press("tts").sees("leftover conflict marker");
    assert_eq!(
        sandbox.text("../opened"),
        "<<<<<<< main\nfirst on main\n=======\nfirst on topic\n>>>>>>> topic\n"
    );
}

#[test]
fn an_editor_that_fails_decides_nothing_and_loses_nothing() {
    let mut sandbox = three_conflicts();
    let editor = sandbox.script("../editor", "echo 'half a thought' > \"$1\"; exit 3");
    sandbox.set_env("EDITOR", editor);
    let mut screen = merge(&sandbox);
    screen.press("tE").sees("The editor failed").press(ENTER).sees("1 of 3 decided");
    screen.press("M").sees("half a thought");
}

#[test]
fn a_field_conflict_shows_its_path_and_takes_a_typed_value() {
    let config = |max: u8| format!("{{\"name\": \"bot\", \"retry\": {{\"max\": {max}, \"wait\": 1}}}}\n");
    let sandbox = Sandbox::diverged("limits.json", config(3), config(5), config(4));
    let mut screen = merge(&sandbox);
    screen.sees("/retry/max").sees(config(4).trim()).press("e\x0b6").press(CTRL_S).submit().exits(0);
    assert_eq!(sandbox.text("limits.json"), config(6));
}

#[test]
fn a_whole_entry_is_explained_and_offers_only_its_answers() {
    let sandbox = Sandbox::diverged("logo.bin", b"\0base", b"\0ours", b"\0theirs!");
    let explanation = sandbox.preview(&["merge", "topic"])["conflicts"][0]["explanation"].clone();
    let mut screen = merge(&sandbox);
    screen.sees(&explanation.as_str().unwrap()[..30]);
    screen.press("b").sees("b does nothing here").press("e").sees("e does nothing here");
    screen.press("t").submit().exits(0);
    assert_eq!(sandbox.read("logo.bin"), b"\0theirs!");
}

fn clean_but_broken() -> (Sandbox, Pty) {
    let values = |top: &str, bottom: &str| format!("{top}a: 1\nb: 2\nc: 3\nd: 4\n{bottom}");
    let sandbox =
        Sandbox::diverged("values.yaml", values("", ""), values("tag: 1\n", ""), values("", "tag: 2\n"));
    let mut screen = Pty::tiebreak(&sandbox, &["merge", "topic"]);
    screen.sees("duplicate key").press("sy").sees("Not yet: 1 problem");
    (sandbox, screen)
}

#[test]
fn a_problem_opens_at_its_line_and_can_be_fixed() {
    let (sandbox, mut screen) = clean_but_broken();
    screen.press(ENTER).sees("tag: 2").press("e").sees("Editing values.yaml");
    screen.press("old_").press(CTRL_S).sees("edited").submit().exits(0);
    assert_eq!(sandbox.text("values.yaml"), "tag: 1\na: 1\nb: 2\nc: 3\nd: 4\nold_tag: 2\n");
}

#[test]
fn a_problem_lands_only_once_it_is_accepted() {
    let (sandbox, mut screen) = clean_but_broken();
    screen.press("Ay").exits(0);
    assert!(sandbox.text("values.yaml").ends_with("tag: 2\n"));
}

#[test]
fn the_message_can_be_edited() {
    let sandbox = three_conflicts();
    let mut screen = Pty::tiebreak(&sandbox, &["merge", "topic", "-m", "Bring topic in"]);
    screen.sees("Result ·").press("Tse at last").press(ESC).sees("✓ Ready").press("y").exits(0);
    assert_eq!(sandbox.git(&["log", "-1", "--format=%s"]), "Bring topic in at last");
}

#[test]
fn a_hook_that_refuses_is_quoted_and_the_review_goes_on() {
    let sandbox = three_conflicts();
    let hook = sandbox.script(".git/hooks/commit-msg", "echo 'name a ticket' >&2; exit 1");
    let mut screen = merge(&sandbox);
    screen.press("T").submit().sees("Nothing was written").sees("name a ticket");
    std::fs::remove_file(hook).unwrap();
    screen.press("y").exits(0);
}

#[test]
fn work_in_the_way_shows_from_the_start_and_is_never_called_ready() {
    let sandbox = three_conflicts();
    sandbox.write("notes.txt", "mine");
    let mut screen = merge(&sandbox);
    screen.sees("Blocked: your work on").press("Ts").sees("Blocked. Once that is put right");
    sandbox.git(&["stash", "-q"]);
    screen.press("r").sees("Ready").press("y").exits(0);
}

#[test]
fn exported_decisions_open_on_another_screen() {
    let sandbox = three_conflicts();
    sandbox.write("../taken", "precious");
    let mut screen = merge(&sandbox);
    screen
        .press("oto:export_decisions\r\x15../taken\r")
        .sees("That file exists")
        .press(".json\r")
        .sees("Wrote");
    screen.press("uuuq").exits(1);
    assert_eq!(sandbox.text("../taken"), "precious");
    let mut second = Pty::tiebreak(&sandbox, &["merge", "topic", "--from", "../taken.json"]);
    second.sees("3 of 3 decided").press("xsy").sees("Not yet: this is not the result that was handed over");
    second.press("u").sees("Exactly the decisions in the file").submit().exits(0);
    assert_eq!(landed_lines(&sandbox), ["first on main", "second on topic", "third on main"]);
}

#[test]
fn resolve_writes_finished_files_early_and_then_continues_the_merge() {
    let sandbox = three_conflicts();
    sandbox.commit("other.txt", "from main\n", "Add on main");
    sandbox.git(&["switch", "-q", "topic"]);
    sandbox.commit("other.txt", "from topic\n", "Add on topic");
    sandbox.git(&["switch", "-q", "main"]);
    sandbox.try_git(&["merge", "topic"]).exits(1);
    let mut screen = Pty::tiebreak(&sandbox, &[]);
    screen.sees("0 of 4 decided").press("TW").sees("0 of 1 decided");
    assert_eq!(sandbox.git(&["diff", "--name-only", "--diff-filter=U"]), "other.txt");
    screen.press("o").submit().sees("Continue with git merge --continue").press(ENTER).exits(0);
    assert_eq!(sandbox.rev("main^2"), sandbox.rev("topic"));
    assert_eq!(sandbox.text("notes.txt"), notes("on topic"));
}

#[test]
fn works_under_git_mergetool() {
    let sandbox = three_conflicts();
    sandbox.try_git(&["merge", "topic"]).exits(1);
    let command = format!(r#"'{TIEBREAK}' file "$BASE" "$LOCAL" "$REMOTE" -o "$MERGED""#);
    sandbox.git(&["config", "mergetool.tiebreak.cmd", &command]);
    sandbox.git(&["config", "mergetool.tiebreak.trustExitCode", "true"]);
    let mut screen = Pty::spawn(&sandbox, "git", &["mergetool", "--tool=tiebreak", "-y"], (80, 24));
    screen.sees("0 of 3 decided").press("T").submit().exits(0);
    assert_eq!(sandbox.blob(":notes.txt"), notes("on topic").as_bytes());
}

#[test]
fn a_failed_check_blocks_the_landing_until_the_result_passes_or_it_is_overridden() {
    for overridden in [false, true] {
        let sandbox = three_conflicts();
        let check = "grep 'first on topic' notes.txt || { echo wrong first note; false; }";
        let mut screen = Pty::tiebreak(&sandbox, &["merge", "topic", "--check", check]);
        screen
            .sees("Result ·")
            .press("Os")
            .sees("✗ failed")
            .sees("│ wrong first note")
            .press("y")
            .sees("Not yet: the check failed");
        if overridden {
            screen.press("Ay").exits(0);
        } else {
            screen.press(ESC).sees("Result ·").press("Ts").sees("The check passed").submit().exits(0);
        }
        assert_eq!(landed_lines(&sandbox)[0], if overridden { "first on main" } else { "first on topic" });
    }
}
