//! What `merge` previews and commits, held against `git merge`.

use serde_json::json;

use super::{MERGE, Story, each, exists};
use crate::support::{Sandbox, take_all};

/// All that a merge leaves, apart from times.
const TRACES: &str = "git log -1 --format='%T %P%n%an %ae%n%B'; git reflog -1 --format=%gs main
    git reflog -1 --format=%gs HEAD; git rev-parse ORIG_HEAD; git status --porcelain";

#[test]
fn a_clean_merge_is_gits_own() {
    let start = Sandbox::apart();
    start.sh("git tag -am 'First release' v1 topic; git update-ref refs/remotes/origin/topic topic; git config merge.log 5");
    for source in ["topic", "v1", "origin/topic", &start.rev("topic")] {
        let (ours, gits) = (start.fork(), start.fork());
        let landed = ours.yes(&["merge", source]).exits(0).json();
        gits.git(&["merge", "--no-edit", source]);
        assert_eq!(ours.sh(TRACES), gits.sh(TRACES));
        assert_eq!(landed["version"], ours.rev("main"));
    }
}

#[test]
fn a_preview_changes_nothing_and_repeats() {
    let repo = Sandbox::diverged("f", "1\n", "2\n", "3\n");
    let state = || (repo.snapshot(), repo.read(".git/index"), repo.sh("ls .git"));
    let before = state();
    let preview = repo.preview(MERGE);
    assert_eq!(preview["bound"], json!({"source_tip": repo.rev("topic"), "target_tip": repo.rev("main")}));
    assert_eq!(
        repo.preview(&["merge", "topic", "--into", "main", "-m", "Other words"])["preview_hash"],
        preview["preview_hash"]
    );
    assert_ne!(repo.preview(&["merge", "topic", "--squash"])["preview_hash"], preview["preview_hash"]);
    repo.preview(&["merge", "main", "--into", "topic"]);
    assert_eq!(state(), before);
}

#[test]
fn styles_and_settings_choose_the_way() {
    let start = Sandbox::apart();
    start.git(&["reset", "-q", "--hard", "main~"]);
    let (main, topic) = (start.rev("main"), start.rev("topic"));
    let cases: [(&str, &[&str], String); 6] = [
        (":", &[], main.clone()),
        (":", &["--no-ff"], format!("{main} {topic}")),
        ("git config merge.ff false", &[], format!("{main} {topic}")),
        ("git config branch.main.mergeOptions --no-ff", &[], format!("{main} {topic}")),
        ("git config merge.ff false", &["--ff-only"], main.clone()),
        (":", &["--squash", "-m", "All of it"], main.clone()),
    ];
    for (set_up, flags, parents) in cases {
        let repo = start.fork();
        repo.sh(set_up);
        repo.yes(&[MERGE, flags].concat()).exits(0);
        assert_eq!(repo.git(&["log", "-1", "--format=%P"]), parents, "{set_up} {flags:?}");
        assert_eq!(repo.rev("main") == topic, parents == main && !flags.contains(&"--squash"));
        assert_eq!((repo.rev("main^{tree}"), repo.status()), (repo.rev("topic^{tree}"), String::new()));
        assert_eq!(repo.yes(&[MERGE, flags].concat()).exits(0).json()["outcome"], "no_change");
    }
    let diverged = Sandbox::apart();
    diverged.git(&["config", "merge.ff", "only"]);
    diverged.yes(MERGE).fails(2, "not_fast_forward");
}

#[test]
fn a_squash_has_gits_message() {
    let repo = Sandbox::apart();
    let message = repo.preview(&["merge", "topic", "--squash"])["message"].clone();
    repo.git(&["merge", "--squash", "topic"]);
    assert_eq!(message, repo.text(".git/SQUASH_MSG").trim_end());
}

#[test]
fn either_tip_moving_makes_the_decisions_stale() {
    for branch in ["main", "topic"] {
        let repo = Sandbox::diverged("f", "1\n", "2\n", "3\n");
        let decisions = take_all(&repo.preview(MERGE), "ours");
        repo.sh(&format!("git switch -q {branch}; git commit -q --allow-empty -m Later; git switch -q main"));
        let before = repo.snapshot();
        repo.submit(MERGE, &decisions).fails(3, "branch_preview_stale");
        assert_eq!(repo.snapshot(), before);
    }
}

#[test]
fn attributes_and_drivers_come_from_the_target() {
    let repo = Sandbox::of(
        "mkdir d; echo 0 > d/list; echo 0 > driven",
        "echo 1 >> d/list; echo 1 > driven; echo 'list merge=union' > d/.gitattributes; echo 'driven merge=mine' > .gitattributes",
        "echo 2 >> d/list; echo 2 > driven",
    );
    repo.script("tools/driver", "echo chatter; echo driven > \"$1\"");
    repo.sh("git config merge.mine.driver './tools/driver %A'");
    assert_eq!(each(&repo.preview(&["merge", "main", "--into", "topic"]), "path"), ["d/list", "driven"]);
    repo.sh("git clone -q --bare . ../bare; git switch -q topic");
    assert_eq!(each(&repo.preview(&["-C", "../bare", "merge", "topic"]), "path"), ["driven"]);
    repo.yes(&["merge", "topic", "--into", "main"]).exits(0);
    assert_eq!(
        (repo.blob("main:d/list"), repo.blob("main:driven")),
        (b"0\n1\n2\n".into(), b"driven\n".into())
    );
    assert_eq!(repo.git(&["log", "-1", "--format=%s", "main"]), "Merge branch 'topic'");
    assert_eq!(
        repo.git(&["reflog", "-1", "--format=%H %gs", "HEAD"]),
        format!("{} checkout: moving from main to topic", repo.rev("topic"))
    );
}

#[test]
fn a_fault_in_a_clean_merge_is_a_problem_that_an_edit_fixes() {
    let start = Sandbox::diverged(
        "v.yaml",
        "a: 1\nb: 1\nc: 1\n",
        "tag: x\na: 1\nb: 1\nc: 1\n",
        "a: 1\nb: 1\nc: 1\ntag: y\n",
    );
    start.sh("echo 2 > f; git add f; git commit -qm f; git switch -q topic; echo 3 > f; git add f; git commit -qm f; git switch -q main");
    for road in super::ROADS {
        let repo = start.fork();
        let preview = road.land(&repo, |preview| {
            let mut decisions = take_all(preview, "ours");
            decisions["edits"] = json!([{"path": "v.yaml", "text": "tag: z\n"}]);
            decisions
        });
        assert_eq!(preview["problems"][0]["path"], "v.yaml", "{road:?}");
        assert_eq!((repo.blob("main:v.yaml"), repo.text("v.yaml")), (b"tag: z\n".into(), "tag: z\n".into()));
    }
}

#[test]
fn bad_input_gets_one_line_and_writes_nothing() {
    let start = Sandbox::apart();
    let cases: [(&str, &[&str], &str); 10] = [
        (":", &["merge", "nope"], "unknown_ref"),
        (":", &["merge", "topic:theirs"], "unknown_ref"),
        (":", &["merge", "topic", "--into", "main~1"], "unknown_ref"),
        (":", &["merge", "topic", "--into=--output=stray"], "unknown_ref"),
        ("git switch -q --orphan new", MERGE, "unborn_branch"),
        ("git switch -q --orphan new; git commit -q --allow-empty -m New", MERGE, "unrelated_histories"),
        (
            "git clone -q --depth 1 --no-single-branch file://$PWD ../shallow",
            &["-C", "../shallow", "merge", "origin/topic"],
            "shallow_clone",
        ),
        ("git merge -q --no-commit topic", MERGE, "operation_in_progress"),
        (
            "git rebase -q -x false topic || true",
            &["merge", "topic", "--into", "main"],
            "operation_in_progress",
        ),
        ("git bisect start", &["merge", "topic", "--into", "main"], "operation_in_progress"),
    ];
    for (set_up, args, code) in cases {
        let repo = start.fork();
        repo.sh(set_up);
        let before = repo.snapshot();
        let answer = repo.yes(args).fails(2, code).json();
        assert_eq!(answer["error"]["message"].as_str().unwrap().lines().count(), 1);
        assert_eq!(repo.snapshot(), before);
        assert!(!exists(&repo, "stray"));
    }
    Sandbox::empty().yes(MERGE).fails(2, "not_a_repository");
}

#[test]
fn an_old_git_is_named() {
    let mut repo = Sandbox::apart();
    let shim = repo.script("../bin/git", "echo git version 2.34.1");
    repo.set_env("PATH", shim.parent().unwrap());
    repo.yes(MERGE).fails(2, "old_git").says("2.34.1");
}

#[test]
fn commits_are_signed_and_signatures_checked_as_configured() {
    let repo = Sandbox::apart();
    let signer = repo.script(
        "../sign",
        "cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\\nx\\n-----END PGP SIGNATURE-----\\n'",
    );
    repo.sh("git config commit.gpgSign true; git config gpg.program false");
    repo.yes(MERGE).fails(2, "commit_failed");
    repo.git(&["config", "gpg.program", signer.to_str().unwrap()]);
    let strict = repo.fork();
    strict.git(&["config", "merge.verifySignatures", "true"]);
    strict.yes(MERGE).fails(2, "bad_signature");

    let rebased = repo.fork();
    rebased.yes(&["rebase", "topic"]).exits(0);
    repo.yes(MERGE).exits(0);
    for repo in [&repo, &rebased] {
        assert!(repo.git(&["cat-file", "commit", "main"]).contains("gpgsig"));
    }
    let author = |repo: &Sandbox, commit| repo.git(&["log", "-1", "--format=%an %ae %ai %B", commit]);
    assert_eq!(author(&rebased, "main"), author(&repo, "main^"));
}

#[test]
fn a_partial_clone_fetches_what_it_needs() {
    let repo = Sandbox::diverged("f", "1\n", "2\n", "3\n");
    repo.sh("git config uploadpack.allowFilter true; git clone -q --filter=blob:none file://$PWD ../partial");
    repo.take(&["-C", "../partial", "merge", "origin/topic"], "both").exits(0);
    assert_eq!(repo.text("../partial/f"), "2\n3\n");
}
