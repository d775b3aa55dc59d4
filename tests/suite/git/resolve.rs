//! Conflicts that git has stopped on.

use super::{RESOLVE, Road, Story, each, exists};
use crate::screen::pty::{ENTER, Pty};
use crate::support::Sandbox;

fn two_files() -> Sandbox {
    let write = |text: &str| format!("mkdir -p d; (echo {text}; seq 9; echo {text}) | tee top > d/f");
    Sandbox::of(&write("base"), &write("ours"), &write("theirs"))
}

#[test]
fn sides_are_named_for_what_they_are() {
    let start = Sandbox::diverged("f", "1\n", "2\n", "3\n");
    let cases = [
        ("git merge -m 'Other words' topic", "main", "topic", "3\n"),
        ("git merge --squash topic", "main", "topic", "3\n"),
        ("git rebase main topic", "main", "topic", "3\n"),
        ("git rebase --apply main topic", "main", "topic", "3\n"),
        ("git remote add origin .; git switch topic; git pull --rebase origin main", "main", "topic", "3\n"),
        ("git cherry-pick topic", "main", "(Change on topic)", "3\n"),
        ("git revert topic", "main", "revert of", "1\n"),
        ("git format-patch -1 --stdout topic | git am -3", "main", "Change on topic", "3\n"),
        (
            "git switch topic; echo 4 > f; git stash; echo 5 > f; git stash; git switch main; git stash pop 1",
            "main",
            "stash@{1}",
            "4\n",
        ),
    ];
    for (command, ours, theirs, result) in cases {
        let repo = start.fork();
        repo.sh(&format!("({command}) || true"));
        let sides = repo.preview(RESOLVE)["sides"].clone();
        assert!(
            sides["ours"] == ours && sides["theirs"].as_str().unwrap().contains(theirs),
            "{command}: {sides}"
        );
        repo.take(RESOLVE, "theirs").exits(0);
        assert_eq!((repo.text("f"), repo.status()), (result.into(), "M  f".into()), "{command}");
    }
}

#[test]
fn edits_by_hand_are_the_starting_point() {
    let repo = two_files();
    Road::Resolve.start(&repo);
    repo.sh("echo all mine > top; (echo by hand; tail -n +6 d/f | sed s/^5/five/) > d/new; mv d/new d/f");
    let edited = repo.text("d/f");
    let preview = repo.preview(RESOLVE);
    assert_eq!(each(&preview, "path"), ["d/f"]);
    assert_eq!(preview["bound"].as_object().unwrap().keys().collect::<Vec<_>>(), ["d/f", "top"]);
    let landed = repo.take(RESOLVE, "theirs").exits(0).json();
    assert_eq!(
        repo.git(&["show", ":top", ":d/f"]),
        "all mine\nby hand\n1\n2\n3\n4\nfive\n6\n7\n8\n9\ntheirs"
    );
    assert_eq!(repo.text(format!("{}/d/f", landed["kept"].as_str().unwrap())), edited);
}

#[test]
fn what_rerere_resolved_is_only_staged() {
    let repo = Sandbox::diverged("f", "1\n", "2\n", "3\n");
    repo.sh("git config rerere.enabled true; git merge topic || true; echo remembered > f; git commit -qam Merge; git reset -q --hard HEAD~");
    Road::Resolve.start(&repo);
    repo.yes(RESOLVE).exits(0);
    assert_eq!(repo.blob(":f"), b"remembered\n");
}

#[test]
fn edits_to_whole_files_are_kept_too() {
    let repo = Sandbox::of(
        "echo 1 > f; printf '\\0001' > b",
        "echo 2 > f; printf '\\0002' > b",
        "rm f; printf '\\0003' > b",
    );
    Road::Resolve.start(&repo);
    repo.sh("echo by hand > f; git checkout --theirs b");
    assert_eq!(each(&repo.preview(RESOLVE), "ours"), ["by hand\n"]);
    repo.take(RESOLVE, "ours").exits(0);
    assert_eq!((repo.blob(":f"), repo.blob(":b")), (b"by hand\n".into(), b"\x003".into()));
}

#[test]
fn paths_are_relative_to_where_the_user_is() {
    let mut repo = two_files();
    Road::Resolve.start(&repo);
    repo.dir.push("d");
    assert_eq!(each(&repo.preview(RESOLVE), "path"), ["d/f", "d/f", "top", "top"]);
    assert_eq!(each(&repo.preview(&["resolve", "."]), "path"), ["d/f", "d/f"]);
    repo.yes(&["resolve", "top"]).fails(2, "unknown_path");
    repo.yes(&["resolve", "../../outside"]).fails(2, "unknown_path");
    repo.take(&["resolve", "../top"], "theirs").exits(0);
    assert_eq!(repo.status(), "UU d/f\nM  top");
    assert_eq!(repo.yes(&["resolve", "../top"]).exits(0).json()["outcome"], "no_change");
}

#[test]
fn a_directory_is_not_replaced_over_the_users_files() {
    for (set_up, path) in [("echo mine > f/untracked", "f/untracked"), ("echo mine > f/x", "f/x")] {
        let repo = Sandbox::of("", "echo 1 > f", "mkdir f; echo 2 > f/x");
        Road::Resolve.start(&repo);
        repo.sh(set_up);
        let before = repo.snapshot();
        repo.take(RESOLVE, "ours").fails(2, "files_in_the_way").says(path);
        assert_eq!(repo.snapshot(), before);
    }
}

#[test]
fn a_patch_with_whole_file_conflicts_leaves_no_debris() {
    let start = Sandbox::of(
        "seq 20 > old",
        "echo 1 > f; mv old a; echo A >> a",
        "mkdir f; echo 2 > f/x; mv old b; echo B >> b",
    );
    for (take, branch) in [("ours", "main"), ("theirs", "topic")] {
        let repo = start.fork();
        repo.sh("git format-patch -1 --stdout topic | git am -3 || true");
        repo.take(RESOLVE, take).exits(0);
        assert_eq!(repo.git(&["write-tree"]), repo.rev(&format!("{branch}^{{tree}}")));
        assert_eq!(repo.sh("git diff; git ls-files --others"), "");
        assert!(!exists(&repo, "old"));
    }
}

#[test]
fn git_can_bring_a_resolved_conflict_back() {
    let repo = Sandbox::diverged("f", "1\n", "2\n", "3\n");
    Road::Resolve.start(&repo);
    repo.take(RESOLVE, "theirs").exits(0);
    repo.git(&["checkout", "-m", "f"]);
    assert_eq!(each(&repo.preview(RESOLVE), "ours"), ["2\n"]);
}

#[test]
fn a_file_finished_by_hand_keeps_its_mode_and_is_checked_for_problems() {
    let repo = Sandbox::diverged("f.yaml", "a: 1\n", "a: 2\n", "a: 3\n");
    Road::Resolve.start(&repo);
    for broken in ["a: 2\n=======\na: 3\n>>>>>>> topic\n", "a: 2\na: 3\n"] {
        repo.write("f.yaml", broken);
        assert_eq!(repo.yes(RESOLVE).exits(1).json()["preview"]["problems"][0]["path"], "f.yaml");
    }
    repo.sh("echo 'a: 4' > f.yaml; chmod +x f.yaml");
    repo.yes(RESOLVE).exits(0);
    assert!(repo.git(&["ls-files", "-s"]).starts_with("100755"));
}

#[test]
fn work_that_git_waits_to_commit_is_no_draft() {
    let start = Sandbox::diverged("f", "1\n", "2\n", "3\n");
    for (command, script) in [
        ("rebase", "git rebase main topic"),
        ("merge", "git merge topic"),
        ("cherry-pick", "git cherry-pick topic"),
        ("revert", "git revert topic"),
        ("am", "git format-patch -1 --stdout topic | git am -3"),
    ] {
        let (repo, next) = (start.fork(), format!("git {command} --continue"));
        repo.sh(&format!("({script}) || true; echo 4 > f; git add f"));
        repo.yes(&["publish"]).fails(2, "operation_in_progress").says(&next);
        repo.tiebreak(&[]).exits(0).says(&next);
        if command == "rebase" {
            Pty::tiebreak(&repo, &[]).sees(&next).press(ENTER).exits(0);
            assert_eq!(repo.git(&["log", "--format=%s", "main..topic"]), "Change on topic");
            assert_eq!(repo.git(&["show", "topic:f"]), "4");
        }
    }
}

#[test]
fn the_place_in_a_rebase_and_a_stash_that_stays_are_named() {
    let start = Sandbox::of("echo 1 > f", "echo 2 > f", "echo 1 > g");
    start.sh("git switch -q topic; echo 3 > f; git commit -qam Second; echo 2 > g; git commit -qam Third");
    for options in ["", "--apply", "--exec true"] {
        let repo = start.fork();
        repo.sh(&format!("git rebase {options} main || true"));
        assert!(repo.preview(RESOLVE)["effects"].to_string().contains("commit 2 of 3"), "{options}");
    }
    start.sh("echo 4 > f; git stash; git switch main; git stash pop || true");
    start.take(RESOLVE, "theirs").exits(0).says("stash@{0} is still in the stash list");
}
