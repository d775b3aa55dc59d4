//! What only the screen asks of a plan, asked of the library.

use std::sync::Arc;

use tiebreak::backend::git::{Git, stopped_sides};
use tiebreak::backend::{Backend, Next, Plan, unobserved};
use tiebreak::model::{Choices, Decision, MergeStyle, Operation, Status, StepState};
use tiebreak::review::{Confirmed, Journal, Session};

use super::{Road, Story};
use crate::support::Sandbox;

fn resolve() -> Operation {
    Operation::Resolve { paths: Vec::new() }
}

fn merge() -> Operation {
    Operation::Merge { source: "topic".into(), into: None, style: MergeStyle::Default }
}

/// Git runs in the test's own environment here, so the repository overrides what matters in it.
async fn open(repo: &Sandbox, operation: &Operation) -> (Session, Arc<dyn Plan>) {
    repo.sh("git config user.name T; git config user.email t@example.com; git config commit.gpgSign false; git config core.hooksPath none");
    let git = Git::discover(&repo.dir).unwrap();
    let plan = git.plan(operation, &unobserved()).await.unwrap();
    (Session { backend: Arc::new(git), journal: Journal::at(repo.root().join("state")) }, plan)
}

fn first_file(plan: &Arc<dyn Plan>, decision: &Decision) -> Choices {
    let conflicts = &plan.preview().files[0].document.conflicts;
    Choices {
        decisions: conflicts.iter().map(|conflict| (conflict.id.clone(), decision.clone())).collect(),
        ..Choices::default()
    }
}

#[tokio::test]
async fn origins_are_the_commits_behind_the_lines() {
    let repo =
        Sandbox::diverged("f", "a\n1\n2\n3\n4\n5\nz\n", "A\n1\n2\n3\n4\n5\nz\n", "B\n1\n2\n3\n4\n5\nY\n");
    repo.commit("f", "A\n1\n2\n3\n4\n5\nZ\n", "Change the end");
    for operation in [merge(), resolve()] {
        if operation == resolve() {
            Road::Resolve.start(&repo);
            assert_eq!(stopped_sides(&repo.dir).unwrap().theirs, "topic");
        }
        let (_, plan) = open(&repo, &operation).await;
        for (conflict, subject) in ["Change on main", "Change the end"].into_iter().enumerate() {
            let origins = plan.origins(0, conflict).await.unwrap();
            assert_eq!(
                (origins.ours.unwrap().subject(), origins.theirs.unwrap().subject()),
                (subject, "Change on topic")
            );
        }
    }
}

#[tokio::test]
async fn the_watcher_sees_a_move_and_the_next_plan_says_what_arrived() {
    let repo = Sandbox::apart();
    let (_, plan) = open(&repo, &merge()).await;
    let bound = &plan.preview().bound;
    assert_eq!(plan.bound_now().await.unwrap(), *bound);
    repo.commit("late", "1\n", "Arrive late");
    assert_eq!(plan.bound_now().await.unwrap()["target_tip"], repo.rev("main"));
    let arrivals = open(&repo, &merge()).await.1.arrivals(bound).await.unwrap();
    assert_eq!(
        arrivals.iter().map(|(name, version)| (&**name, version.subject())).collect::<Vec<_>>(),
        [("main", "Arrive late")]
    );
}

#[tokio::test]
async fn finished_files_are_saved_early_and_a_late_edit_is_stale() {
    let repo = Sandbox::of("echo 1 | tee a b", "echo 2 | tee a b", "echo 3 | tee a b");
    Road::Resolve.start(&repo);
    let (session, plan) = open(&repo, &resolve()).await;
    let early =
        Confirmed { choices: first_file(&plan, &Decision::Theirs), early: true, ..Confirmed::default() };
    assert_eq!(session.submit(&plan, &early, &unobserved()).await.unwrap().next, None);
    assert_eq!(repo.status(), "M  a\nUU b");

    let (_, rest) = open(&repo, &resolve()).await;
    assert_eq!(Vec::from_iter(&rest.preview().bound), Vec::from_iter(&plan.preview().bound)[1..]);
    assert_eq!(rest.bound_now().await.unwrap(), rest.preview().bound);
    repo.write("b", "edited\n");
    assert_ne!(rest.bound_now().await.unwrap(), rest.preview().bound);
    let confirmed = Confirmed { choices: first_file(&rest, &Decision::Theirs), ..Confirmed::default() };
    let refusal = session.submit(&rest, &confirmed, &unobserved()).await.unwrap_err();
    assert!(refusal.to_string().contains("b changed since the preview"), "{refusal}");
    assert_eq!(repo.text("b"), "edited\n");
}

#[tokio::test]
async fn a_stopped_rebase_is_continued_to_its_end() {
    let repo = Sandbox::diverged("f", "1\n", "2\n", "3\n");
    repo.sh("git switch -q topic; echo 4 > f; git commit -qam Again; git rebase main || true");
    for next in [Some(Next::Review(resolve())), None] {
        let (session, plan) = open(&repo, &resolve()).await;
        let confirmed = Confirmed { choices: first_file(&plan, &Decision::Both), ..Confirmed::default() };
        let landed = session.submit(&plan, &confirmed, &unobserved()).await.unwrap();
        assert_eq!(landed.next, Some(Next::Resume("git rebase --continue".into())));
        assert_eq!(session.backend.resume(&unobserved()).await.unwrap().next, next);
    }
    assert_eq!(repo.git(&["log", "--format=%s", "main..topic"]), "Again\nChange on topic");
}

#[tokio::test]
async fn a_replayed_commit_is_compared_before_and_after() {
    let repo = Sandbox::diverged("f", "1\n", "2\n", "3\n");
    let operation = Operation::Rebase { upstream: "main".into(), branch: Some("topic".into()), onto: None };
    let (_, plan) = open(&repo, &operation).await;
    assert_eq!(plan.compare_step(0).await.unwrap().after[0].status, Status::Conflicted);
    let decided = plan.replay(&first_file(&plan, &Decision::Both), &unobserved()).await.unwrap();
    assert_eq!(decided.preview().files, plan.preview().files);
    let changes = decided.compare_step(0).await.unwrap();
    for (change, text) in [(&changes.before[0], "3\n"), (&changes.after[0], "2\n3\n")] {
        assert_eq!(decided.load(change.after.as_ref().unwrap()).await.unwrap(), text);
    }
}

#[tokio::test]
async fn a_commit_that_its_decisions_empty_keeps_its_conflicts() {
    let repo = Sandbox::diverged("f", "1\n", "2\n", "3\n");
    let operation = Operation::Rebase { upstream: "main".into(), branch: Some("topic".into()), onto: None };
    let (_, mut plan) = open(&repo, &operation).await;
    for (decision, state) in [(Decision::Ours, StepState::Empty), (Decision::Both, StepState::Conflicted)] {
        plan = plan.replay(&first_file(&plan, &decision), &unobserved()).await.unwrap();
        assert_eq!(plan.preview().steps[0].state, state);
    }
}

#[tokio::test]
async fn a_stopped_rebase_has_no_draft_to_list() {
    let repo = Sandbox::diverged("f", "1\n", "2\n", "3\n");
    repo.sh("git rebase main topic || true; echo 4 > f; git add f");
    assert!(Git::discover(&repo.dir).unwrap().drafts(&unobserved()).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_setting_that_was_mended_after_a_refusal_counts() {
    let repo = Sandbox::apart();
    let (session, plan) = open(&repo, &merge()).await;
    let confirmed = Confirmed::default();
    repo.sh("git config commit.gpgSign true; git config gpg.format openpgp; git config gpg.program false");
    session.submit(&plan, &confirmed, &unobserved()).await.unwrap_err();
    repo.sh("git config commit.gpgSign false");
    session.submit(&plan, &confirmed, &unobserved()).await.unwrap();
}
