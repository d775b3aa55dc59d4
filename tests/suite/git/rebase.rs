//! What `rebase` replays, held against `git rebase`.

use std::fmt::Write;

use serde_json::{Value, json};

use super::{Story, conflicts, each, taking};
use crate::support::Sandbox;

const REBASE: &[&str] = &["rebase", "main", "--branch", "topic"];

fn series(repo: &Sandbox) -> String {
    repo.git(&["log", "--format=%T %an <%ae> %ad %e%n%B", "--date=raw", "topic"])
}

fn states(preview: &Value) -> Vec<&str> {
    preview["commits"].as_array().unwrap().iter().map(|commit| commit["state"].as_str().unwrap()).collect()
}

/// A `fast-import` stream: two branches of edits, additions, removals, renames of files and
/// directories, mode changes, empty commits, and changes that both branches make.
fn random_history(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let lines = |file: usize| (0..30).map(|line| format!("file {file} line {line}\n")).collect::<Vec<_>>();
    let base: Vec<_> = (0..8).map(|file| (format!("d{}/f{file}", file % 4), "644", lines(file))).collect();
    let mut stream = String::new();
    let mut time = 1_600_000_000;
    let mut commit = |branch: &str, from: &str, files: &[(String, &str, Vec<String>)]| {
        time += 100;
        let message = format!("Change {time}\n\n# not a comment  \n\n\nbody");
        write!(stream, "commit refs/heads/{branch}\nauthor Á {time} <a@example.com> {time} +0530\n").unwrap();
        write!(
            stream,
            "committer C <c@example.com> {time} +0000\ndata {}\n{message}\n{from}deleteall\n",
            message.len()
        )
        .unwrap();
        for (path, mode, lines) in files {
            write!(stream, "M {mode} inline {path}\ndata {}\n{}\n", lines.concat().len(), lines.concat())
                .unwrap();
        }
    };
    commit("base", "", &base);
    for (side, branch) in ["main", "topic"].into_iter().enumerate() {
        let mut files = base.clone();
        for step in 0..6 {
            let file = random.usize(..files.len());
            let dir = files[file].0[..2].to_owned();
            match random.usize(..12) {
                0 => _ = files.remove(file),
                1 => files[file].0.push('r'),
                2 => {
                    files.iter_mut().for_each(|file| file.0 = file.0.replace(&dir, &format!("{side}{step}")))
                }
                3 => files[file].1 = "755",
                4 | 5 => files.push((format!("{dir}/new{side}{step}"), "644", lines(100 + side * 10 + step))),
                6 => {}
                7 => files[0].2[15] = "the same on both\n".into(),
                _ => files[file].2[side * 20 + random.usize(..8)] = format!("{branch} {step}\n"),
            }
            commit(branch, if step == 0 { "from refs/heads/base\n" } else { "" }, &files);
        }
    }
    stream
}

#[test]
fn random_histories_rebase_as_in_git() {
    let seeds = std::env::var("TIEBREAK_TEST_SEEDS").map_or(24, |count| count.parse().unwrap());
    let mut clean = 0;
    for seed in 0..seeds {
        let ours = Sandbox::repo();
        ours.run("git", &["fast-import", "--quiet"], random_history(seed).as_bytes()).exits(0);
        ours.git(&["switch", "-qf", "topic"]);
        let gits = ours.fork();
        let (landed, reference) = (ours.yes(REBASE), gits.try_git(&["rebase", "main"]));
        assert_eq!(landed.code, reference.code, "seed {seed}: {landed:?} {reference:?}");
        if reference.code == 0 {
            assert_eq!((series(&ours), ours.status()), (series(&gits), String::new()), "seed {seed}");
            clean += 1;
        }
    }
    assert!(clean >= seeds / 3 && clean < seeds, "{clean} of {seeds} were clean");
}

#[test]
fn merges_empty_and_applied_commits_go_as_in_git() {
    let start = Sandbox::of(
        "echo 0 > f",
        "echo 1 > applied; git add .; git commit -qm Same; echo 1 > late; echo 1 > more",
        "echo 1 > applied",
    );
    start.sh("git switch -q topic; git commit -q --allow-empty -m Empty; echo 1 > late; git add .; git commit -qm Late
        git switch -qc side HEAD~2; echo 1 > side; git add .; git commit -qm Side; git switch -q topic; git merge -q --no-edit side");
    assert_eq!(states(&start.preview(REBASE)), ["already_upstream", "clean", "empty", "clean"]);
    let orphan =
        "git switch -q --orphan other; echo 1 > root; git add .; git commit -qm Root; git switch -q topic";
    let cases: [(&str, &[&str]); 4] =
        [(":", &["main"]), (":", &["topic~2", "--onto", "main~"]), (":", &["main~2"]), (orphan, &["other"])];
    for (set_up, args) in cases {
        start.sh(set_up);
        let (ours, gits, args) = (start.fork(), start.fork(), [&["rebase"], args].concat());
        ours.yes(&args).exits(0);
        gits.git(&args);
        assert_eq!(series(&ours), series(&gits), "{args:?}");
        assert_eq!(
            ours.git(&["reflog", "-1", "--format=%gs", "topic"]),
            gits.git(&["reflog", "-1", "--format=%gs", "topic"])
        );
    }
    start.yes(REBASE).exits(0);
    assert_eq!(start.yes(REBASE).exits(0).json()["outcome"], "no_change");
}

#[test]
fn a_commit_is_merged_under_the_attributes_of_those_before_it() {
    let repo = Sandbox::of("seq 9 > f", "echo main >> f", "seq 0 9 > f");
    repo.sh("git switch -q topic; echo 'f merge=union' > .gitattributes; git add .; git commit -qm Union; echo topic >> f; git commit -qam More");
    repo.yes(REBASE).exits(0);
    assert!(repo.text("f").ends_with("9\nmain\ntopic\n"));
}

/// The series is merged in runs, each of which ends where git would do anything but merge lines.
#[test]
fn edits_to_the_files_that_upstream_edited_go_as_in_git() {
    let start = Sandbox::of(
        r#"mkdir d; seq 40 | tee d/a d/b; echo '{"x": 1, "y": 1}' > c.json"#,
        r#"seq 0 40 | tee d/a d/b; chmod +x d/a; echo '{"x": 2, "y": 1}' > c.json"#,
        "echo 41 >> d/a",
    );
    start.sh("git switch -q topic; mkdir .git/info
        for n in 1 2 3 4 5 6; do echo $n >> d/a; [ $n != 4 ] || echo $n >> d/b; git commit -qam $n; done
        git config merge.shout.driver 'echo LOUD >> %A'");
    let cases = [
        (":", 0),
        ("echo '/d/b merge=shout' > .git/info/attributes", 0),
        ("echo '* merge=shout' > .git/info/attributes; echo 'd/* merge=text' >> .git/info/attributes", 0),
        ("git config merge.default shout", 0),
        ("echo 'd/b -merge' > .git/info/attributes", 1),
        (r#"echo '{"x": 1, "y": 2}' > c.json; git commit -qam Field"#, 1),
    ];
    for (set_up, code) in cases {
        let ours = start.fork();
        ours.sh(set_up);
        let gits = ours.fork();
        gits.try_git(&["rebase", "main"]).exits(code);
        let preview = ours.preview(REBASE);
        if code == 0 {
            ours.yes(REBASE).exits(0);
            assert_eq!(series(&ours), series(&gits), "{set_up}");
        } else if let Some(step) = states(&preview).iter().position(|state| *state == "conflicted") {
            assert_eq!(preview["commits"][step]["id"], gits.rev("REBASE_HEAD"), "{set_up}");
        } else {
            panic!("{set_up}: {preview:#}");
        }
    }
}

fn conflicting_twice() -> Sandbox {
    let repo = Sandbox::diverged("f", "1\n", "2\n", "3\n");
    repo.sh(
        "git switch -q topic; echo 4 > f; git commit -qam Again; echo 1 > g; git add g; git commit -qm Other",
    );
    repo
}

#[test]
fn later_conflicts_depend_on_earlier_decisions() {
    let repo = conflicting_twice();
    let (before, first) = (repo.snapshot(), repo.preview(REBASE));
    assert_eq!(states(&first), ["conflicted", "waiting", "waiting"]);
    let mut decisions = taking(&first, &["ours"]);
    let second = repo.submit(REBASE, &decisions).fails(1, "unresolved_conflicts").json()["preview"].clone();
    assert_eq!((&second["preview_hash"], each(&second, "theirs")), (&first["preview_hash"], vec!["4\n"]));
    assert_eq!(states(&second), ["empty", "conflicted", "waiting"]);
    assert_eq!(repo.snapshot(), before);

    let other_way = repo.fork();
    other_way.submit(REBASE, &taking(&first, &["theirs"])).exits(0);
    assert_eq!(other_way.git(&["log", "--format=%s", "main.."]), "Other\nAgain\nChange on topic");

    decisions["decisions"]
        .as_array_mut()
        .unwrap()
        .push(json!({"id": conflicts(&second)[0]["id"], "take": "both"}));
    repo.submit(REBASE, &decisions).exits(0);
    assert_eq!(
        (repo.git(&["log", "--format=%s", "main.."]), repo.text("f")),
        ("Other\nAgain".into(), "2\n4\n".into())
    );
    assert_eq!(repo.git(&["reflog", "topic"]).matches("rebase").count(), 1);
}

#[test]
fn commits_can_be_dropped() {
    let repo = conflicting_twice();
    let hash = repo.preview(REBASE)["preview_hash"].clone();
    repo.submit(REBASE, &json!({"preview_hash": hash, "drop": [repo.rev("topic~2"), repo.rev("topic~")]}))
        .exits(0);
    assert_eq!(repo.git(&["log", "--format=%s", "main.."]), "Other");
}

#[test]
fn an_edit_joins_the_last_commit_that_changed_its_file() {
    let repo = conflicting_twice();
    let mut decisions = taking(&repo.preview(REBASE), &["theirs"]);
    decisions["edits"] = json!([{"path": "f", "text": "edited\n"}]);
    repo.submit(REBASE, &decisions).exits(0);
    assert_eq!(repo.git(&["show", "topic~2:f", "topic~:f", "topic:f"]), "3\nedited\nedited");
}
