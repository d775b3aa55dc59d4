//! Moving a branch: wherever it is checked out, and with the user's files intact.

use super::{MERGE, RESOLVE, Story, exists, lock_files};
use crate::support::{Sandbox, TIEBREAK, take_all};

#[test]
fn work_on_other_files_survives() {
    let repo = Sandbox::apart();
    repo.sh(
        "echo staged > other; git add other; echo unstaged >> other; echo mine > ours; echo x > untracked
        echo y > intended; git add -N intended; touch theirs",
    );
    let status = repo.status();
    repo.yes(MERGE).exits(0);
    assert_eq!(repo.status(), status);
    assert_eq!(
        repo.sh("cat other ours theirs added; git show :other main:other"),
        "staged\nunstaged\nmine\n2\nnew\nstaged\n1"
    );
}

#[test]
fn any_file_in_the_way_is_named() {
    let start = Sandbox::of(
        "echo 1 > changed; echo 1 > gone; mkdir d; echo 1 > d/x",
        "echo 1 > ours",
        "echo 2 > changed; rm -r gone d; echo file > d; mkdir new; echo 1 > new/x; echo 1 > added",
    );
    start.sh("mkdir .git/info; echo '*' > .git/info/exclude");
    let cases = [
        ("echo mine > changed", "changed"),
        ("echo mine > changed; git add changed", "changed"),
        ("git update-index --assume-unchanged changed; echo mine > changed", "changed"),
        ("git update-index --skip-worktree changed; : > changed", "changed"),
        ("echo mine > gone", "gone"),
        ("echo mine > added", "added"),
        ("ln -s nowhere added", "added"),
        ("echo mine > new", "new"),
        ("echo mine > new; git add -f new; rm new", "new"),
        ("mkdir added; echo mine > added/x; git add -f added; rm -r added", "added/x"),
        ("mkdir elsewhere; ln -s elsewhere new", "new"),
        ("mkdir -p added/deep; echo mine > added/deep/file", "added/deep/file"),
        ("echo mine > d/ignored", "d/ignored"),
    ];
    for (set_up, path) in cases {
        let repo = start.fork();
        repo.sh(set_up);
        let before = repo.snapshot();
        repo.yes(MERGE).fails(2, "files_in_the_way").says(&format!(": {path};"));
        assert_eq!((repo.snapshot(), lock_files(&repo)), (before, String::new()), "{set_up}");
    }
    start.yes(MERGE).exits(0);
    assert_eq!((start.status(), start.text("d")), (String::new(), "file\n".into()));
}

#[test]
fn the_target_may_be_checked_out_elsewhere_or_nowhere_or_detached() {
    let repo = Sandbox::apart();
    repo.sh("git branch elsewhere; git branch nowhere; git worktree add -q ../linked elsewhere; echo mine > ../linked/other");
    let here = repo.sh("git ls-files -s; cat *");
    repo.yes(&["merge", "topic", "--into", "elsewhere"]).exits(0);
    repo.yes(&["merge", "topic", "--into", "nowhere"]).exits(0);
    assert_eq!(repo.sh("git ls-files -s; cat *"), here);
    assert_eq!(repo.sh("cd ../linked; git status --porcelain; cat added"), " M other\nnew");
    assert_eq!(repo.git(&["log", "-1", "--format=%s", "nowhere"]), "Merge branch 'topic' into nowhere");

    repo.yes(&["-C", "../linked", "merge", "nowhere", "--into", "main"]).exits(0);
    assert_eq!((repo.status(), repo.text("added")), (String::new(), "new\n".into()));

    repo.git(&["switch", "-q", "--detach", "main@{1}"]);
    repo.yes(MERGE).exits(0);
    assert_eq!((repo.rev("HEAD^{tree}"), repo.status()), (repo.rev("main^{tree}"), String::new()));
}

#[test]
fn every_repository_format_works() {
    let reftable = Sandbox::empty().has_reftable().then_some("--ref-format=reftable");
    for format in ["--object-format=sha256"].into_iter().chain(reftable) {
        let start =
            Sandbox::of(&format!("rm -r .git; git init -q {format}; echo 1 > f"), "echo 2 > f", "echo 3 > f");
        start.sh("git clone -q --bare . ../bare");
        start.take(&["-C", "../bare", "merge", "topic"], "theirs").exits(0);
        assert_eq!(start.git(&["-C", "../bare", "show", "main:f"]), "3");
        for road in super::ROADS {
            let repo = start.fork();
            assert_eq!(road.take(&repo, "theirs")["sides"]["theirs"], "topic");
            assert_eq!(repo.text("f"), "3\n");
        }
        let repo = start.fork();
        let rebase = ["rebase", "main", "--branch", "topic", "--check", "git diff --quiet HEAD && grep 3 f"];
        repo.submit(&rebase, &super::taking(&repo.preview(&rebase[..4]), &["theirs"])).exits(0);
        repo.take(&["merge", "main", "--into", "topic"], "ours").exits(0);
        start.take(&["merge", "main", "--into", "topic"], "ours").exits(0);
        assert_eq!(start.git(&["log", "-1", "--format=%s", "topic"]), "Merge branch 'main' into topic");
        repo.git(&["fsck", "--strict", "--no-dangling"]);
    }
}

#[test]
fn a_repository_named_by_the_environment_works() {
    let mut repo = Sandbox::apart();
    repo.sh("mv .git ../apart.git");
    repo.set_env("GIT_DIR", "../apart.git");
    repo.set_env("GIT_WORK_TREE", ".");
    repo.yes(MERGE).exits(0);
    assert_eq!((repo.status(), repo.text("added")), (String::new(), "new\n".into()));
}

#[test]
fn a_sparse_checkout_stays_sparse() {
    let start = Sandbox::of(
        "mkdir in out; echo 1 | tee in/f out/f out/g",
        "echo 2 > out/g",
        "echo 3 | tee in/f out/f out/g out/new",
    );
    start.git(&["sparse-checkout", "set", "--sparse-index", "in"]);
    for road in super::ROADS {
        let repo = start.fork();
        road.take(&repo, "theirs");
        assert_eq!((repo.text("in/f"), repo.rev("main^{tree}")), ("3\n".into(), repo.rev("topic^{tree}")));
        assert!(!exists(&repo, "out/f") && !exists(&repo, "out/new"), "{road:?}");
    }
}

#[test]
fn a_submodule_is_fast_forwarded_in_the_tree_and_left_alone_on_disk() {
    let repo = Sandbox::of(
        "git init -q sub; for n in 1 2 3; do git -C sub commit -q --allow-empty -m $n; git -C sub tag v$n; done; git -C sub checkout -q v1",
        "git -C sub checkout -q v2",
        "git -C sub checkout -q v3",
    );
    repo.sh("echo mine > sub/work; git config submodule.recurse true");
    repo.yes(MERGE).exits(0);
    assert_eq!(repo.rev("main:sub"), repo.rev("topic:sub"));
    assert_eq!(repo.sh("git -C sub describe --tags; cat sub/work"), "v2\nmine");
}

#[test]
fn someone_elses_lock_is_a_refusal_and_stays() {
    for lock in [".git/index.lock", ".git/refs/heads/main.lock"] {
        let repo = Sandbox::apart();
        repo.write(lock, "");
        let before = repo.snapshot();
        repo.yes(MERGE).exits(2).says(lock);
        assert_eq!((repo.snapshot(), lock_files(&repo)), (before, lock.into()));
    }
}

#[test]
fn a_checkout_that_fails_half_way_is_undone() {
    let repo = Sandbox::apart();
    repo.sh("mkdir .git/info; echo 'theirs filter=x' > .git/info/attributes
        git config filter.x.required true; git config filter.x.clean cat; git config filter.x.smudge 'grep -v 2'");
    let before = repo.snapshot();
    repo.yes(MERGE).fails(2, "git_failed");
    assert_eq!((repo.snapshot(), repo.status(), lock_files(&repo)), (before, String::new(), String::new()));
}

/// A limit on the size of a file stands in for the full disk.
#[test]
fn a_disk_that_fills_up_leaves_everything_as_it_was() {
    let start = Sandbox::of("echo 1 | tee a b z", "echo 2 > z", "echo 3 > a; head -c 2000000 /dev/zero > z");
    start.write("b", "mine\n");
    let full = ["-c", "trap '' XFSZ; ulimit -f 1000; exec \"$@\" --decisions - --json", "sh", TIEBREAK];
    for (set_up, args, take) in [
        (":", MERGE, "theirs"),
        ("git merge topic || true", RESOLVE, "theirs"),
        (":", &["rebase", "topic"], "ours"),
        ("git reset -q main~", &["reconcile", "--onto", "topic"], "ours"),
    ] {
        let repo = start.fork();
        repo.sh(set_up);
        let decisions = take_all(&repo.preview(args), take);
        let state = || repo.sh("git rev-parse main; git ls-files -s; cksum *");
        let before = state();
        repo.run("sh", &[&full, args].concat(), decisions.to_string().as_bytes())
            .exits(2)
            .says("unable to write");
        assert_eq!((state(), lock_files(&repo)), (before, String::new()), "{args:?}");
        repo.submit(args, &decisions).exits(0);
    }
}

#[test]
fn a_checkout_that_went_missing_or_gained_a_branch_is_left_alone() {
    let repo = Sandbox::apart();
    repo.sh("git worktree add -q -b away ../away; mv ../away ../moved; git switch -q --detach");
    repo.yes(&["merge", "topic", "--into", "away"]).fails(2, "work_tree_missing");
    let switch = format!("git -C '{}' switch -qc work", repo.dir.display());
    repo.yes(&["merge", "topic", "--check", &switch]).fails(3, "branch_preview_stale");
    assert_eq!((repo.sh("git branch --show-current"), repo.rev("HEAD")), ("work".into(), repo.rev("away")));
}

#[test]
fn the_preview_names_the_work_that_is_in_the_way() {
    for args in [MERGE, &["rebase", "topic"]] {
        let repo = Sandbox::apart();
        repo.sh("echo mine > other; touch theirs");
        assert!(repo.preview(args)["blocked"].is_null());
        repo.sh("echo mine | tee theirs > added");
        let index = repo.read(".git/index");
        assert!(repo.preview(args)["blocked"].to_string().contains("added, theirs is in the way"));
        assert_eq!(repo.read(".git/index"), index);
        repo.yes(args).fails(2, "files_in_the_way").says("added, theirs");
    }
}
