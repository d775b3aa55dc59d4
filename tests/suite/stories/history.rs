//! The history and traffic screens, on a service whose state the test can read.

use serde_json::json;

use super::{Newcomer, sees_row, start};
use crate::screen::pty::{ENTER, ESC};
use crate::service::team::{ADMIN, AUTHOR, REVIEWER, Team, first_config, ok, with};
use crate::support::Sandbox;

#[test]
fn restoring_over_a_draft_on_a_protected_branch_says_so_and_takes_nine_keys() {
    let team = Team::new();
    team.publish(AUTHOR, "main", json!({"retries": 99}));
    team.save(REVIEWER, "main", json!({"timeout": 1}));
    ok(&team.user(ADMIN), "branch update main --approvals 1");
    let machine = team.user(REVIEWER);
    let mut user = Newcomer::at(start(&machine, &[]));
    user.follows("Branches", "h history").follows("\"retries\": 99", "n/p version");
    user.follows("created by admin", "R restore").follows("Go back to", "⏎ done");
    user.follows("you have a draft of main", "⏎ revert");
    user.screen.sees("s submit").sees("\"retries\": 3");
    assert_eq!(team.draft(REVIEWER, "main")["timeout"], 1);
    user.lands_the_revert();
    sees_row(&mut user.screen, &["⚠ restore", "● live 100%"]);
    assert_eq!((team.config("main"), user.keys), (first_config(), 9));
    assert!(ok(&machine, "timeline")["events"][0]["reason"].as_str().unwrap().starts_with("Go back to"));
}

#[test]
fn any_two_versions_compare_and_a_field_or_line_names_its_last_change() {
    let team = Team::new();
    let first = team.tip("main");
    let second = team.publish(AUTHOR, "main", json!({"prompt": "Be brief.\nBe rude.\n"}));
    let third = team.publish(REVIEWER, "main", json!({"retries": 4}));
    let machine = team.user(ADMIN);
    let mut screen = start(&machine, &[]);
    screen.sees("Branches").press("h").sees("\"retries\": 4").press(" nn");
    screen.sees(&format!("{first:.7} → {third:.7}")).press(ENTER).sees("± /prompt").sees("± /retries");
    screen.press("\t").sees("2 of 5").sees("Be rude.").press("B");
    screen.sees(&format!("The last change to /prompt is in {second:.7}"));
    screen.press("b").sees(&format!("line 2 of /prompt is in {second:.7}"));
    screen.press("gb").sees(&format!("line 1 of /prompt is in {first:.7}"));
    screen.press(ENTER).sees(&format!("version  {first:.7}"));
}

#[test]
fn a_split_that_someone_else_replaces_is_not_deployed_over_unseen() {
    let team = Team::new().diverged();
    let machine = team.user(AUTHOR);
    let mut screen = start(&machine, &[]);
    screen
        .sees("Branches")
        .press("t")
        .sees("never changed")
        .sees("a add a branch")
        .press("0")
        .sees("does nothing");
    screen
        .press("a")
        .sees("Add a published branch")
        .sees("topic")
        .press(ENTER)
        .sees("▸ topic")
        .press("++")
        .sees("+10");
    screen.press(ENTER).sees("✓ Ready");
    team.deploy(ADMIN, json!({"main": 50, "topic": 50}));
    screen.sees("deployment_changed");
    assert_eq!(team.traffic(), json!({"main": 50, "topic": 50}));
    screen.press(ESC).sees("-40").press("y");
    sees_row(&mut screen, &["live", "90% main"]);
}

#[test]
fn a_bad_version_under_two_good_ones_is_rolled_back_and_seen_live_within_ten_hinted_keys() {
    let team = Team::new();
    team.publish(AUTHOR, "main", json!({"retries": 99}));
    team.publish(ADMIN, "main", json!({"model": "large"}));
    team.publish(ADMIN, "main", json!({"timeout": 20}));
    let machine = team.user(REVIEWER);
    let mut user = Newcomer::at(start(&machine, &[]));
    user.follows("Branches", "h history").follows("1 of 5", "n/p version");
    user.follows("2 of 5", "n/p version").follows("3 of 5", "U roll back");
    user.follows("keeping later versions", "⏎ done").lands_the_revert();
    sees_row(&mut user.screen, &["live", "100% main", "Revert"]);
    assert!(user.keys <= 10, "{} keys", user.keys);
    assert_eq!(team.config("main"), with(first_config(), json!({"model": "large", "timeout": 20})));
}

#[test]
fn on_git_a_commit_is_found_by_its_words_far_back_and_rolled_back() {
    let sandbox = Sandbox::repo();
    sandbox.commit("notes.txt", "good\n", "Start");
    sandbox.commit("notes.txt", "bad\n", "Break the notes");
    let filler = "commit refs/heads/main\ncommitter A <a@example.com> 1700000000 +0000\ndata 4\nMore\n";
    let stream = format!("{filler}from refs/heads/main^0\n{}", filler.repeat(299));
    sandbox.run("git", &["fast-import"], stream.as_bytes()).exits(0);
    let mut screen = start(&sandbox, &[]);
    screen.sees("Branches").press("t").sees("t does nothing here");
    screen.press("h").sees("1 of 100+").press("/break\r").sees("301 of 302");
    screen.press("f").sees("Nothing older mentions break").press("U").sees("s submit").submit();
    screen.sees("It is not published yet").press(ENTER).sees("✓ Ready").press("y");
    screen.sees("of 303");
    assert_eq!(sandbox.blob("main:notes.txt"), b"good\n");
}
