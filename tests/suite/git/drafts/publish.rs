//! `tiebreak publish`.

use serde_json::json;

use super::{PUBLISH, Story, UNDO, recovery_refs, released, state};
use crate::support::take_all;

#[test]
fn commits_tracked_changes_staged_or_not_as_the_user() {
    let repo = released();
    repo.yes(PUBLISH).fails(2, "draft_unchanged");
    repo.sh("echo mine | tee limits new intended loose; git add new; git add -N intended; rm added; chmod +x limits");
    let by_git = repo.fork();
    by_git.sh("git commit -qam 'Raise the limits'");
    let answer = repo.yes(&["publish", "-m", "Raise the limits"]).exits(0).json();
    let describe = "git log -1 --format='%T %P %an %ae %cn %B'; git status --porcelain";
    assert_eq!(repo.sh(describe), by_git.sh(describe));
    assert_eq!((&answer["version"], recovery_refs(&repo)), (&json!(repo.rev("main")), String::new()));
    repo.yes(PUBLISH).fails(2, "draft_unchanged");
}

#[test]
fn an_edit_lands_and_what_it_replaces_is_kept() {
    let repo = released();
    repo.sh("echo staged > limits; git add limits; echo mine > limits");
    let before = state(&repo);
    let mut decisions = take_all(&repo.preview(PUBLISH), "theirs");
    decisions["edits"] = json!([{"path": "limits", "text": "edited\n"}]);
    repo.submit(PUBLISH, &decisions).exits(0);
    let kept = recovery_refs(&repo);
    assert_eq!(
        repo.sh(&format!("cat limits; git show main:limits {kept}:limits {kept}^2:limits")),
        "edited\nedited\nmine\nstaged"
    );
    repo.yes(UNDO).exits(0);
    assert_eq!(state(&repo), before);
}

#[test]
fn a_changed_draft_or_tip_is_stale() {
    for change in ["echo later > limits", "git commit -q --allow-empty -m Moved"] {
        let repo = released();
        repo.write("limits", "mine\n");
        let decisions = take_all(&repo.preview(PUBLISH), "theirs");
        repo.sh(change);
        repo.submit(PUBLISH, &decisions).fails(3, "conflict_stale_draft");
    }
}

#[test]
fn hooks_judge_the_draft_and_cannot_slip_changes_in() {
    let repo = released();
    let tip = repo.rev("main");
    repo.write("limits", "mine\n");
    repo.script(".git/hooks/pre-commit", "git diff --cached --name-only; exit 1");
    repo.yes(PUBLISH).fails(2, "hook_refused").says("limits");
    repo.script(".git/hooks/pre-commit", "echo formatted > limits; git add limits");
    repo.yes(PUBLISH).fails(3, "conflict_stale_draft");
    assert_eq!(repo.rev("main"), tip);

    repo.script(".git/hooks/commit-msg", "echo >> $1; echo Ticket: 7 >> $1");
    repo.script(".git/hooks/post-commit", "git rev-parse HEAD > ../told");
    repo.yes(PUBLISH).exits(0);
    assert_eq!(
        repo.sh("git show main:limits; git log -1 --format=%B"),
        "formatted\nUpdate limits\n\nTicket: 7"
    );
    assert_eq!(repo.sh("cat ../told"), repo.rev("main"));
}

#[test]
fn signs_if_git_would() {
    let repo = released();
    let signer = repo.script(
        "../signer",
        "cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2
        printf '%s\\n' '-----BEGIN PGP SIGNATURE-----' '-----END PGP SIGNATURE-----'",
    );
    repo.sh("echo mine > limits; git config commit.gpgSign true; git config gpg.program false");
    repo.yes(PUBLISH).fails(2, "commit_failed");
    repo.git(&["config", "gpg.program", signer.to_str().unwrap()]);
    repo.yes(PUBLISH).exits(0);
    assert!(repo.sh("git cat-file commit main").contains("gpgsig -----BEGIN"));
}

#[test]
fn a_data_file_that_the_draft_broke_is_a_problem() {
    let repo = released();
    repo.commit("values.yaml", "tag: 1\n", "Add values");
    repo.write("values.yaml", "tag: 1\ntag: 2\n");
    repo.yes(PUBLISH).exits(1).says("duplicate key /tag");
    repo.yes(&["publish", "--accept-problems"]).exits(0);
}
