//! The state machine behind the screen: undo, refresh and reopening.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tiebreak::merge::{self, Inputs, Place};
use tiebreak::model::{Bound, ConflictedFile, Decision, Operation, Preview, Sides, Text};
use tiebreak::review::{Comment, Error, Export, Fate, Position, Review, Subject, Submission};

/// One conflict per file, each given as path, base, ours and theirs.
pub fn preview(hash: &str, files: &[(&str, &'static str, &'static str, &'static str)]) -> Arc<Preview> {
    let bound =
        files.iter().map(|(path, _, ours, _)| (path.to_string(), ours.to_string())).collect::<Bound>();
    let mut preview = Preview::new(Operation::File, hash.into(), bound, Sides::default());
    for &(path, base, ours, theirs) in files {
        let path = Text::from(path);
        let inputs = Inputs { base: Some(base.into()), ours: ours.into(), theirs: theirs.into() };
        let document = Arc::new(merge::merge_file(Place { path: &path, step: None }, &inputs));
        preview.files.push(ConflictedFile { path, step: None, document });
    }
    Arc::new(preview)
}

fn at(file: usize) -> Position {
    Position { file, conflict: 0 }
}

fn typed(text: &str) -> Decision {
    Decision::Text { text: text.into() }
}

fn decided_review() -> Review {
    let mut review = Review::new(preview(
        "1",
        &[("same", "a", "b", "c"), ("changed", "a", "b", "c"), ("gone", "a", "b", "c")],
    ));
    review.decide([
        (at(0), Some(Decision::Theirs)),
        (at(1), Some(typed("one"))),
        (at(2), Some(typed("two"))),
    ]);
    review
}

fn moved_preview() -> Arc<Preview> {
    preview("2", &[("same", "a", "b", "c"), ("changed", "a", "x", "c"), ("new", "a", "b", "c")])
}

#[test]
fn a_refresh_undecides_everything_and_keeps_typed_text() {
    let mut review = decided_review();
    let moved = review.refresh(moved_preview(), "branch_preview_stale").unwrap();
    let fates: Vec<_> = moved.conflicts.iter().map(|conflict| conflict.fate).collect();
    assert_eq!(fates, [Fate::Same, Fate::Changed, Fate::New, Fate::Gone]);
    assert_eq!(review.progress(), (0, 3));
    assert_eq!(review.undo(), None, "undo must not bring back choices made for the old preview");
    assert_eq!(review.earlier_decision(at(0)), Some(&Decision::Theirs));
    assert_eq!((review.earlier_decision(at(1)), review.earlier_text(at(1))), (None, Some(&"one".into())));

    assert_eq!(review.retake(review.earlier().cloned().collect()), 1);
    assert_eq!((review.progress(), review.decision(at(0))), ((1, 3), Some(&Decision::Theirs)));

    review.refresh(preview("3", &[]), "branch_preview_stale");
    let mut texts: Vec<_> =
        review.earlier().filter_map(|earlier| Some(earlier.typed()?.to_string())).collect();
    texts.sort();
    assert_eq!(texts, ["one", "two"]);
}

#[test]
fn a_saved_review_reopens_where_it_was_unless_the_preview_moved() {
    let mut review = decided_review();
    review.set_cursor(at(1));
    let saved = || serde_json::from_str(&serde_json::to_string(&review.snapshot()).unwrap()).unwrap();
    let (same, moved) = Review::reopen(review.preview().clone(), saved());
    assert_eq!((same.choices(), same.cursor(), moved), (review.choices(), Some(at(1)), None));
    let (other, moved) = Review::reopen(moved_preview(), saved());
    assert_eq!((other.progress(), moved.unwrap().earlier_hash.as_str()), ((0, 3), "1"));
}

#[test]
fn an_early_save_keeps_the_other_choices_only_if_their_files_stood_still() {
    let mut review = decided_review();
    assert_eq!(review.saved_early(preview("2", &[("changed", "a", "b", "c")])), None);
    assert_eq!((review.progress(), review.choices().decisions.len()), ((1, 1), 1));
    let mut review = decided_review();
    assert!(
        review.saved_early(preview("2", &[("same", "a", "b", "c"), ("changed", "a", "x", "c")])).is_some()
    );
    assert_eq!(review.progress(), (0, 2));
}

#[test]
fn a_viewed_mark_clears_when_its_file_changes() {
    let mut review = Review::new(decided_review().preview().clone());
    let (same, changed) = ("same".into(), "changed".into());
    review.toggle_viewed(&same);
    review.toggle_viewed(&changed);
    review.refresh(moved_preview(), "branch_preview_stale");
    assert_eq!((review.is_viewed(&same), review.is_viewed(&changed)), (true, false));
    review.decide([(at(0), Some(Decision::Ours))]);
    assert!(!review.is_viewed(&same));
}

#[test]
fn leaving_a_commit_out_withdraws_edits_that_would_bring_it_back() {
    let mut review = Review::new(decided_review().preview().clone());
    review.edit("same".into(), Some(Text("with the commit's lines".into())));
    let edited = review.choices().clone();
    review.set_dropped("b77a9d1".into(), true);
    assert!(review.choices().edits.is_empty() && review.snapshot().has_typed_text());
    review.undo();
    assert_eq!(review.choices(), &edited);
}

#[test]
fn exported_decisions_give_the_same_result_and_notice_tampering() {
    let review = decided_review();
    let exported = Export::Decisions.render(&review);
    let choices = |text: &str| serde_json::from_str::<Submission>(text).unwrap().choices(review.preview());
    assert_eq!(&choices(&exported).unwrap(), review.choices());
    std::assert_matches!(choices(&exported.replace("\"one\"", "\"evil\"")), Err(Error::ResultDiffers));
}

#[test]
fn text_in_a_markdown_export_stays_text() {
    let mut review = Review::new(preview("1", &[("a`b\n# x", "a", "b", "c")]));
    let text = "```\n<img src=x>\r\u{1b}[2J".into();
    review.comment(Comment { path: "a`b\n# x".into(), on: Subject::Line(3), text });
    let markdown = Export::Markdown.render(&review);
    assert!(
        markdown.ends_with("On `` a`b␊# x ``, line 3:\n\n````\n```\n<img src=x>␍␛[2J\n````\n"),
        "{markdown}"
    );
    assert!(!markdown.contains("\n# x"), "{markdown}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn undo_and_redo_restore_every_state(acts in prop::collection::vec((0..6u8, 0..3usize, any::<Vec<u8>>()), 1..20)) {
        let mut review = Review::new(decided_review().preview().clone());
        let mut states = vec![review.choices().clone()];
        for (act, file, bytes) in acts {
            let (text, path) = (Text(bytes.into()), review.preview().files[file].path.clone());
            match act {
                0 => _ = review.decide([(at(file), Some(Decision::Text { text }))]),
                1 => _ = review.decide([(at(file), None), (at(0), Some(Decision::Both))]),
                2 => review.edit(path, Some(text)),
                3 => review.edit(path, None),
                4 => review.set_dropped("commit".into(), file > 0),
                _ => review.adopt(decided_review().choices().clone()),
            }
            states.push(review.choices().clone());
        }
        for state in states.iter().rev().skip(1) {
            prop_assert!(review.undo().is_some());
            prop_assert_eq!(review.choices(), state);
        }
        for state in &states[1..] {
            prop_assert!(review.redo().is_some());
            prop_assert_eq!(review.choices(), state);
        }
    }
}
