//! `log`, `show`, `diff`, `blame`, branches and drafts.

use serde_json::{Value, json};
use tiebreak::backend::git::Git;
use tiebreak::backend::{Backend, unobserved};
use tiebreak::model::{Operation, Paging, Standing};

use super::{Story, behind, released};
use crate::support::Sandbox;

#[track_caller]
fn ask(repo: &Sandbox, args: &[&str]) -> Value {
    repo.tiebreak(&[args, &["--json"]].concat()).exits(0).json()
}

fn column<'a>(rows: &'a Value, name: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[name].as_str().unwrap()).collect()
}

#[test]
fn the_log_has_every_commit_and_the_timeline_the_branch_s_own() {
    let repo = Sandbox::apart();
    repo.sh("git merge -q -m Merge topic; git tag topic main~2");
    let log = &ask(&repo, &["log"])["versions"];
    assert_eq!(column(log, "id").join("\n"), repo.git(&["rev-list", "main"]));
    assert_eq!(log[0]["parents"], json!([repo.rev("main^1"), repo.rev("main^2")]));
    assert_eq!(
        column(&ask(&repo, &["log", "--branch", "topic", "-n", "1"])["versions"], "message"),
        ["Change on topic"]
    );
    assert_eq!(column(&ask(&repo, &["timeline"])["events"], "message"), ["Merge", "Change on main", "Start"]);
    assert_eq!(ask(&Sandbox::repo(), &["log"]), json!({"versions": []}));
    repo.tiebreak(&["log", "--branch=--all", "--json"]).fails(2, "unknown_ref");
}

#[test]
fn show_diff_and_draft_show_give_the_changes() {
    let repo = released();
    assert_eq!(
        column(&ask(&repo, &["show", "main~"])["changes"], "status"),
        ["added", "deleted", "modified"]
    );
    assert_eq!(column(&ask(&repo, &["show", "main~2"])["changes"], "path"), ["dropped", "limits"]);
    repo.tiebreak(&["diff", "main~"]).exits(0).says("+later");
    repo.write("loose", "mine\n");
    repo.tiebreak(&["draft", "show", "--json"]).fails(2, "draft_not_found");
    repo.write("limits", "mine\n");
    let draft = ask(&repo, &["draft", "show"]);
    assert_eq!(
        (column(&draft["changes"], "path"), &draft["base_version_id"]),
        (vec!["limits"], &json!(repo.rev("main")))
    );
}

#[test]
fn blame_follows_a_field_through_layout_renames_and_merges() {
    let repo = Sandbox::repo();
    repo.commit("old.json", r#"{"max": 1, "gone": 0, "prompt": "a\nb", "list": [1, 2]}"#, "Start");
    repo.sh("git switch -qc topic");
    repo.commit("old.json", r#"{"max": 2, "gone": 0, "prompt": "a\nb", "list": [1, 2]}"#, "Max");
    repo.sh("git switch -q main; git merge -q --no-ff -m Merge topic; mkdir d; git mv old.json d/c.json; git commit -qm Move");
    repo.commit("d/c.json", r#"{"max": 2, "prompt": "new\na\nb", "list": [1, 3]}"#, "Prompt");
    repo.commit("d/c.json", "{\n\"list\": [1, 3],\n\"prompt\": \"new\\na\\nb\",\n\"max\": 2\n}\n", "Layout");
    repo.commit("d/c.json", "{\n\"list\": [1, 3],\n\"prompt\": \"new\\na\\nb\",\n\"max\": 2\n}\n\n", "Blank");
    let expected: [(&[&str], _); 9] = [
        (&[], "Blank"),
        (&["--line", "2"], "Layout"),
        (&["--field", "/max"], "Max"),
        (&["--field", "/gone"], "Prompt"),
        (&["--field", "/list/0"], "Start"),
        (&["--field", "/list/1"], "Prompt"),
        (&["--field", "/prompt", "--line", "1"], "Prompt"),
        (&["--field", "/prompt", "--line", "3"], "Start"),
        (&["--field", "/prompt", "--at", "main~3"], "Start"),
    ];
    for (args, message) in expected {
        assert_eq!(
            ask(&repo, &[&["blame", "d/c.json"], args].concat())["version"]["message"],
            message,
            "{args:?}"
        );
    }
    assert_eq!(ask(&repo, &["-C", "d", "blame", "c.json"])["version"]["message"], "Blank");
    for args in [
        &["--field", "/never"][..],
        &["--field", "max"],
        &["--line", "99"],
        &["--field", "/max", "--line", "2"],
    ] {
        repo.tiebreak(&[&["blame", "d/c.json", "--json"], args].concat()).fails(2, "invalid_request");
    }
    repo.tiebreak(&["blame", "nothing", "--json"]).fails(2, "unknown_path");
}

#[tokio::test]
async fn pages_stay_put_while_the_branch_moves() {
    let repo = released();
    let (git, observer) = (Git::discover(&repo.dir).unwrap(), unobserved());
    let first = git.log(None, &Paging::first(2), &observer).await.unwrap();
    repo.sh("git commit -q --allow-empty -m Newer");
    let second = git.log(None, &Paging { cursor: first.next, limit: 2 }, &observer).await.unwrap();
    let messages: Vec<_> = first.items.iter().chain(&second.items).map(|version| &version.message).collect();
    assert_eq!(messages, ["Later", "Bad", "Good"]);
    assert_eq!(second.next, None);
}

#[tokio::test]
async fn branches_come_in_pages_and_stand_against_the_current_one() {
    let repo = Sandbox::of("echo 1 | tee a b", "echo 2 | tee a b", "echo 3 | tee a b");
    repo.sh("git branch old main~; git branch alone $(git commit-tree -m Alone main^{tree})");
    let (git, observer) = (Git::discover(&repo.dir).unwrap(), unobserved());
    let first = git.branches(&Paging::first(3), &observer).await.unwrap();
    let second = git.branches(&Paging { cursor: first.next, limit: 3 }, &observer).await.unwrap();
    let mut found: Vec<_> =
        first.items.iter().chain(&second.items).map(|it| (&*it.name, it.default)).collect();
    found.sort_unstable();
    assert_eq!(found, [("alone", false), ("main", true), ("old", false), ("topic", false)]);
    for (branch, ahead, behind, conflicts) in [("topic", 1, 1, 2), ("old", 0, 1, 0), ("alone", 1, 2, 0)] {
        assert_eq!(
            git.standing(branch, None, &observer).await.unwrap(),
            Standing { ahead, behind, conflicts }
        );
    }
}

#[tokio::test]
async fn drafts_of_every_work_tree_are_listed_and_watched() {
    let repo = behind("echo 1 | tee a b", "echo up > a", "echo mine > b");
    repo.sh("git worktree add -q ../up up; echo mine > ../up/a; git worktree add -q ../clean");
    let (git, observer) = (Git::discover(&repo.dir).unwrap(), unobserved());
    let drafts = git.drafts(&observer).await.unwrap();
    assert_eq!(
        drafts.iter().map(|it| (&*it.branch, it.stale)).collect::<Vec<_>>(),
        [("main", true), ("up", false)]
    );

    let reconcile = Operation::Reconcile { branch: None, onto: None, stash: None };
    let plan = git.plan(&reconcile, &observer).await.unwrap();
    for (change, same) in [
        ("true", true),
        ("touch a b", true),
        ("echo later > b", false),
        ("echo mine > b", true),
        ("git add b", false),
    ] {
        repo.sh(change);
        assert_eq!(plan.bound_now().await.unwrap() == plan.preview().bound, same, "{change}");
    }
}
