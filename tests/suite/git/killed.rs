//! A landing that is killed at any step is whole or undone after `tiebreak recover`.

use super::{MERGE, RESOLVE, Road, Story, lock_files};
use crate::support::{Run, Sandbox, TIEBREAK, take_all};

/// Ends the `tiebreak` that [`mortal`] started, and the git process that runs this script.
const KILL_BOTH: &str = "kill -9 $(cat ../pid) $PPID";

/// Submits `theirs` throughout, and leaves its process id where a hook or a filter finds it.
fn mortal(repo: &Sandbox, args: &[&str], decisions: &serde_json::Value) -> Run {
    let script =
        ["-c", "echo $$ > ../pid; PATH=../shim:$PATH exec \"$@\" --decisions - --json", "sh", TIEBREAK];
    repo.run("sh", &[&script, args].concat(), decisions.to_string().as_bytes())
}

/// What the user sees, here and on any remote, apart from commit ids, which depend on the time.
fn state(repo: &Sandbox) -> String {
    repo.sh("[ ! -d .git/far ] || git -C .git/far log --format='%T %s' main
        git log --format='%T %s'; git status --porcelain; git ls-files -s; find . -name .git -prune -o -type f -exec cksum {} + | sort")
}

/// The verdict, if there was anything to recover.
#[track_caller]
pub fn recover(repo: &Sandbox) -> String {
    let answer = repo.tiebreak(&["recover", "--json"]).exits(0).json();
    answer["writes"][0]["verdict"].as_str().unwrap_or_default().into()
}

fn with_local_work(format: &str) -> Sandbox {
    let base =
        format!("rm -r .git; git init -q --template= {format}; mkdir d; echo 1 | tee a m z gone d/x other");
    let repo =
        Sandbox::of(&base, "echo 2 | tee m z", "echo 3 | tee a m z added; rm -r gone d; echo file > d");
    repo.sh("echo mine > untracked; echo mine > other");
    repo
}

/// Kills the landing at each step in turn. `arm` gets a shell condition that counts a step, and
/// holds from the fatal one on.
fn at_each(start: &Sandbox, args: &[&str], arm: impl Fn(&Sandbox, &str)) {
    let decisions = take_all(&start.preview(args), "theirs");
    let (old, finished) = (state(start), start.fork());
    finished.submit(args, &decisions).exits(0);
    let new = state(&finished);
    for fatal in 1.. {
        let repo = start.fork();
        arm(&repo, &format!("echo >> $HOME/steps && [ $(wc -l < $HOME/steps) -ge {fatal} ]"));
        if mortal(&repo, args, &decisions).code == 0 {
            assert!(fatal > 2, "it was hardly ever killed");
            return;
        }
        repo.sh("rm -f .git/hooks/reference-transaction");
        let expected = if recover(&repo) == "landed" { &new } else { &old };
        assert_eq!((&state(&repo), lock_files(&repo)), (expected, String::new()), "killed at step {fatal}");
    }
}

/// In place of each git command that runs once the write is in the journal.
pub fn at_every_command(start: &Sandbox, args: &[&str]) {
    let git = start.sh("command -v git");
    at_each(start, args, |repo, is_fatal| {
        let journalled = "ls $HOME/.local/state/tiebreak/writes/*.json > /dev/null 2>&1";
        let kill = "kill -9 $(cat ../pid) && exit 1";
        repo.script("../shim/git", &format!("{journalled} && {is_fatal} && {kill}\nexec {git} \"$@\""));
    });
}

/// Together with git, each time that it has locked refs or moved them.
pub fn in_every_transaction(start: &Sandbox, args: &[&str]) {
    at_each(start, args, |repo, is_fatal| {
        repo.script(".git/hooks/reference-transaction", &format!("{is_fatal} && {KILL_BOTH}; exit 0"));
    });
}

#[test]
fn a_merge_at_every_command() {
    let start = with_local_work("");
    start.script(".git/hooks/post-merge", "true");
    at_every_command(&start, MERGE);
}

#[test]
fn a_rebase_at_every_step() {
    let start = with_local_work("");
    at_every_command(&start, &["rebase", "topic"]);
    in_every_transaction(&start, &["rebase", "topic"]);
}

#[test]
fn a_push_at_every_command_and_once_the_remote_has_it() {
    let start = with_local_work("");
    start.sh("git clone -q --bare . .git/far; git remote add origin .git/far; git fetch -q origin");
    let args = &["merge", "origin/topic", "--into", "origin/main"];
    at_every_command(&start, args);

    start.script(".git/far/hooks/post-receive", "kill -9 $(cat $HOME/../pid)");
    mortal(&start, args, &take_all(&start.preview(args), "theirs")).exits(-1);
    assert_eq!(recover(&start), "landed");
    assert_eq!(start.sh("git -C .git/far rev-parse main^"), start.rev("main"));
}

#[test]
fn a_resolve_at_every_command() {
    let start = with_local_work("");
    at_every_command(&start, Road::Resolve.start(&start));
}

/// Kills the landing while git writes `z`, the last of its files.
pub fn kill_while_writing(repo: &Sandbox, args: &[&str]) {
    let decisions = take_all(&repo.preview(args), "theirs");
    repo.sh("mkdir -p .git/info; echo 'z filter=fatal' > .git/info/attributes");
    repo.git(&["config", "filter.fatal.smudge", KILL_BOTH]);
    mortal(repo, args, &decisions).exits(-1);
    repo.sh("rm .git/info/attributes");
    assert_eq!(repo.text("m"), "3\n");
}

#[test]
fn while_files_are_being_written() {
    for road in super::ROADS {
        let repo = with_local_work("");
        let args = road.start(&repo);
        let old = state(&repo);
        kill_while_writing(&repo, args);
        repo.write("z", "3");
        assert_eq!(recover(&repo), "not_landed");
        assert_eq!((state(&repo), lock_files(&repo)), (old, String::new()), "{road:?}");
        repo.take(args, "theirs").exits(0);
    }
}

#[test]
fn edits_since_the_crash_survive_recovery() {
    for args in [MERGE, RESOLVE] {
        let repo = with_local_work("");
        if args == RESOLVE {
            Road::Resolve.start(&repo);
        }
        kill_while_writing(&repo, args);
        repo.sh("echo later | tee -a m added other");
        repo.tiebreak(&["recover"]).exits(0).says("edited since");
        assert_eq!(repo.sh("cat m added other"), "3\nlater\n3\nlater\nmine\nlater");
    }
}

#[test]
fn a_commit_made_since_the_crash_overtakes_the_landing() {
    let repo = with_local_work("");
    kill_while_writing(&repo, MERGE);
    repo.sh("rm .git/index.lock; until git commit -qm Later m; do sleep 0.1; done");
    assert_eq!(recover(&repo), "overtaken");
    assert_eq!((repo.status(), repo.text("m")), (" M other\n?? untracked".into(), "3\n".into()));
}

#[test]
fn inside_the_ref_transaction() {
    let reftable = Sandbox::empty().has_reftable().then_some("--ref-format=reftable");
    for format in [""].into_iter().chain(reftable) {
        let start = with_local_work(format);
        let (decisions, finished) = (take_all(&start.preview(MERGE), "theirs"), start.fork());
        finished.submit(MERGE, &decisions).exits(0);
        for (phase, verdict, expected) in
            [("prepared", "not_landed", &start), ("committed", "landed", &finished)]
        {
            let repo = start.fork();
            repo.script(".git/hooks/reference-transaction", &format!("[ $1 != {phase} ] || {KILL_BOTH}"));
            mortal(&repo, MERGE, &decisions).exits(-1);
            assert_ne!(lock_files(&repo), "");
            assert_eq!(recover(&repo), verdict);
            assert_eq!(
                (state(&repo), lock_files(&repo)),
                (state(expected), String::new()),
                "{format} {phase}"
            );
        }
    }
}

#[test]
fn locks_that_others_took_since_the_crash_stay() {
    let repo = with_local_work("");
    kill_while_writing(&repo, MERGE);
    repo.sh("while [ -e .git/HEAD.lock -o -e .git/refs/heads/main.lock ]; do sleep 0.1; done; touch .git/refs/heads/main.lock; rm .git/index.lock; touch .git/index.lock");
    repo.tiebreak(&["recover"]).exits(4).says("index.lock");
    repo.sh("rm .git/index.lock");
    assert_eq!(recover(&repo), "not_landed");
    assert_eq!(lock_files(&repo), ".git/refs/heads/main.lock");
}

#[test]
fn recovery_stages_nothing_on_a_branch_that_was_checked_out_since() {
    let repo = Sandbox::apart();
    repo.script(".git/hooks/reference-transaction", &format!("[ $1 != committed ] || {KILL_BOTH}"));
    mortal(&repo, MERGE, &take_all(&repo.preview(MERGE), "theirs")).exits(-1);
    repo.sh("rm -r .git/hooks .git/index.lock; git reset -q --hard; git switch -qc other main^");
    assert_eq!((recover(&repo), repo.status()), ("landed".into(), String::new()));
}

#[test]
fn another_repository_on_the_same_files_gives_no_verdict() {
    let mut repo = Sandbox::apart();
    repo.script(".git/hooks/reference-transaction", &format!("[ $1 != committed ] || {KILL_BOTH}"));
    repo.sh("mv .git ../apart.git; git init -q");
    let plain = repo.env.clone();
    repo.set_env("GIT_DIR", "../apart.git");
    repo.set_env("GIT_WORK_TREE", ".");
    mortal(&repo, MERGE, &take_all(&repo.preview(MERGE), "theirs")).exits(-1);
    let named = std::mem::replace(&mut repo.env, plain);
    repo.tiebreak(&["recover"]).exits(4).says("GIT_DIR");
    repo.env = named;
    assert_eq!(recover(&repo), "landed");
}
