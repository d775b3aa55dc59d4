//! The history and traffic screens, on a service whose state the test can read.

use serde_json::json;

use super::{Newcomer, sees_row, start};
use crate::screen::pty::{ENTER, ESC};
use crate::service::team::{ADMIN, AUTHOR, REVIEWER, Team, first_config, ok};

#[test]
fn restoring_over_a_draft_on_a_protected_branch_says_so_and_takes_ten_keys() {
    let team = Team::new();
    team.publish(AUTHOR, "main", json!({"retries": 99}));
    team.save(REVIEWER, "main", json!({"timeout": 1}));
    ok(&team.user(ADMIN), "branch update main --approvals 1");
    let machine = team.user(REVIEWER);
    let mut user = Newcomer::at(start(&machine, &[]));
    user.follows("Branches", "h history").follows("\"retries\": 99", "n/p version");
    user.follows("created by admin", "R restore this").follows("Go back to", "⏎ done");
    user.follows("you have a draft of main", "⏎ revert");
    user.screen.sees("Changes").sees("\"retries\": 3");
    assert_eq!(team.draft(REVIEWER, "main")["timeout"], 1);
    user.lands_the_revert();
    sees_row(&mut user.screen, &["⚠ restore", "● live 100%"]);
    assert_eq!((team.config("main"), user.keys), (first_config(), 10));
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
    screen.press("gb").sees(&format!("line 1 of /prompt is in {first:.7}"));
    screen.press(ENTER).sees(&format!("version  {first:.7}"));
}

#[test]
fn a_split_that_someone_else_replaces_is_not_deployed_over_unseen() {
    let team = Team::new().diverged();
    let machine = team.user(AUTHOR);
    let mut screen = start(&machine, &[]);
    screen.sees("Branches").press("t").sees("never changed").press("0").sees("add one first");
    screen.press("a").sees("Add a branch").press(ENTER).sees("▸ topic").press("++").sees("+10");
    screen.press(ENTER).sees("✓ Ready");
    team.deploy(ADMIN, json!({"main": 50, "topic": 50}));
    screen.sees("deployment_changed");
    assert_eq!(team.traffic(), json!({"main": 50, "topic": 50}));
    screen.press(ESC).sees("-40").press("y");
    sees_row(&mut screen, &["live", "90% main"]);
}
