//! The merge engine, through its public functions.

mod config;
mod data;
mod doubts;
mod marked;
mod properties;
mod suggestions;
mod text;

use bytes::Bytes;
use tiebreak::merge::{self, Inputs, Place};
use tiebreak::model::{Decision, Document, FilePath, Suggestion};

/// A merged file and its path.
struct Merged {
    path: FilePath,
    document: Document,
}

fn inputs(base: impl AsRef<[u8]>, ours: impl AsRef<[u8]>, theirs: impl AsRef<[u8]>) -> Inputs {
    let [base, ours, theirs] = [base.as_ref(), ours.as_ref(), theirs.as_ref()].map(Bytes::copy_from_slice);
    Inputs { base: Some(base), ours, theirs }
}

fn file(path: &str, base: impl AsRef<[u8]>, ours: impl AsRef<[u8]>, theirs: impl AsRef<[u8]>) -> Merged {
    Merged::by(path, |place| merge::merge_file(place, &inputs(base, ours, theirs)))
}

fn config(base: &str, ours: &str, theirs: &str) -> Merged {
    Merged::by("config.json", |place| merge::merge_config(place, &inputs(base, ours, theirs)).unwrap())
}

fn typed(text: &str) -> Decision {
    Decision::Text { text: text.into() }
}

impl Merged {
    fn by(path: &str, merge: impl FnOnce(Place) -> Document) -> Self {
        let path = FilePath::from(path);
        Self { document: merge(Place { path: &path, step: None }), path }
    }

    /// The result of one decision for each conflict in turn; the last one repeats.
    fn bytes(&self, decisions: &[Decision]) -> Bytes {
        let ids = self.document.conflicts.iter().map(|conflict| conflict.id.clone());
        let decisions = decisions.iter().chain(decisions.last().into_iter().cycle()).cloned();
        merge::resolve(&self.document, &ids.zip(decisions).collect()).unwrap()
    }

    fn take(&self, decision: Decision) -> String {
        String::from_utf8(self.bytes(&[decision]).into()).unwrap()
    }

    /// The result of a merge that must have no conflict.
    #[track_caller]
    fn clean(&self) -> String {
        assert_eq!(self.sides(), [""; 0]);
        self.take(Decision::Ours)
    }

    /// Each conflict as `field: base | ours | theirs`, with `-` for an absent side.
    fn sides(&self) -> Vec<String> {
        let describe = |conflict: &tiebreak::model::Conflict| {
            let sides = [&conflict.base, &conflict.ours, &conflict.theirs];
            let sides = sides.map(|side| side.as_deref().map_or("-".into(), String::from_utf8_lossy));
            conflict.field.as_ref().map_or(String::new(), |field| format!("{field}: ")) + &sides.join(" | ")
        };
        self.document.conflicts.iter().map(describe).collect()
    }

    fn suggestions(&self) -> Vec<Suggestion> {
        merge::suggest(&self.path, &self.document, 0)
    }

    fn auto(&self, sure_only: bool) -> Option<String> {
        let result =
            merge::resolve(&self.document, &merge::auto_decide(&self.path, &self.document, sure_only));
        result.map(|result| String::from_utf8(result.into()).unwrap())
    }

    /// The result of the sure suggestions, for a merge that must have conflicts.
    #[track_caller]
    fn sure(&self) -> Option<String> {
        assert!(!self.document.conflicts.is_empty(), "the lines merged cleanly");
        self.auto(true)
    }
}
