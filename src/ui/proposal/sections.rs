//! A proposal cut into what a reviewer goes through, and which remarks belong to each piece.

use std::sync::Arc;

use crate::merge;
use crate::model::{
    Anchor, Change, Conflict, Content, Decision, Hasher, ProposalContent, Remark, Sides, Take,
};
use crate::ui::history::{Part, fields};
use crate::ui::widgets::{Note, Tint};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    Whole,
    Fields,
    Conflicts,
}

pub struct Section {
    pub label: String,
    /// What a comment on it is about, without a line.
    pub anchor: Anchor,
    /// What viewing it covers. Absent for the overview and for a diff of the whole.
    pub mark: Option<String>,
    pub part: Option<Part>,
    pub decided: Option<Decided>,
}

/// A conflict that the author met, and what they made of it.
pub struct Decided {
    pub conflict: Conflict,
    pub decision: Decision,
    pub text: String,
}

pub struct Shown {
    pub content: Arc<ProposalContent>,
    pub sections: Vec<Section>,
    /// The second section is what changed since the user last looked.
    pub has_since: bool,
    /// There was an earlier revision for the user, and it had the same result.
    pub same_as_before: bool,
}

impl Decided {
    /// What the author did, to follow their name.
    pub fn how(&self, sides: &Sides) -> String {
        match self.decision.take() {
            Take::Ours => format!("kept {}", sides.ours),
            Take::Theirs => format!("took {}", sides.theirs),
            Take::Base => "dropped both changes".into(),
            Take::Both | Take::BothReversed => "took both".into(),
            Take::Text => "wrote new text".into(),
        }
    }
}

impl Section {
    pub fn group(&self) -> Group {
        match (&self.decided, &self.mark) {
            (Some(_), _) => Group::Conflicts,
            (None, Some(_)) => Group::Fields,
            (None, None) => Group::Whole,
        }
    }

    fn named(label: impl Into<String>) -> Self {
        Self { label: label.into(), anchor: Anchor::default(), mark: None, part: None, decided: None }
    }

    fn of(part: Part) -> Self {
        Self {
            anchor: Anchor { field: part.spot.field.clone(), ..Anchor::default() },
            mark: part.spot.field.as_ref().map(|_| part.fingerprint()),
            part: Some(part.clone()),
            ..Self::named(part.label)
        }
    }

    fn deciding(decided: Decided) -> Self {
        let Conflict { id, field, .. } = &decided.conflict;
        Self {
            label: field.clone().unwrap_or_else(|| "the whole".into()),
            anchor: Anchor { field: field.clone(), line: None, conflict: Some(id.clone()) },
            mark: Some(Hasher::new().with(id).with(&decided.text).finish()),
            part: None,
            decided: Some(decided),
        }
    }

    fn holds(&self, anchor: &Anchor) -> bool {
        match (&self.anchor.conflict, &self.anchor.field) {
            (Some(_), _) => anchor.conflict == self.anchor.conflict,
            (None, Some(_)) => anchor.conflict.is_none() && anchor.field == self.anchor.field,
            (None, None) => self.part.is_some() && anchor.field.is_none() && anchor.line.is_some(),
        }
    }
}

fn decisions(content: &ProposalContent) -> impl Iterator<Item = Decided> {
    content.files.iter().flat_map(move |file| {
        file.document.conflicts.iter().enumerate().filter_map(move |(index, conflict)| {
            let decision = content.choices.decisions.get(&conflict.id)?.clone();
            let text = String::from_utf8_lossy(&merge::decided_text(&file.document, index, &decision)).into();
            Some(Decided { conflict: conflict.clone(), decision, text })
        })
    })
}

impl Shown {
    /// `earlier` is what this screen showed a moment ago, which is a later look than the service knows of.
    pub fn new(content: Arc<ProposalContent>, earlier: Option<&ProposalContent>) -> Self {
        let since = match earlier {
            Some(earlier) => {
                let before = Some(Content::Inline(earlier.config.clone()));
                let whole = content.changes.first().filter(|_| earlier.config != content.config);
                Some(whole.map(|whole| Change { before, ..whole.clone() }))
            }
            None => content.since_last_look.as_ref().map(|changes| changes.first().cloned()),
        };
        let (has_since, same_as_before) = (matches!(since, Some(Some(_))), matches!(since, Some(None)));
        let since = since.flatten().map(|change| Part::whole("Since your last look", change));
        let whole = content.changes.first().map(|change| Part::whole("The whole result", change.clone()));
        let changed = fields(&content.changes, &content.config).into_iter().filter(|part| part.changed);
        let mut sections = vec![Section::named("Overview")];
        sections.extend(since.into_iter().chain(whole).chain(changed).map(Section::of));
        sections.extend(decisions(&content).map(Section::deciding));
        Self { content, sections, has_since, same_as_before }
    }

    /// Where a review starts.
    pub fn first(&self) -> usize {
        self.has_since.into()
    }

    pub fn remarks<'a>(&'a self, section: &'a Section) -> impl Iterator<Item = &'a Remark> {
        self.content.remarks.iter().filter(|remark| section.holds(&remark.anchor))
    }

    /// A line of an earlier revision may be another line now, so a remark on one goes at the top.
    pub fn notes(&self, section: &Section) -> Vec<Note> {
        let notes = self.remarks(section).map(|Remark { author, text, anchor, revision, .. }| {
            let (line, origin) = if *revision == self.content.proposal.revision {
                (anchor.line.unwrap_or_default() as usize, String::new())
            } else {
                (0, format!(" on revision {revision}"))
            };
            Note { line, tint: Tint::Comment, text: format!("{author}{origin}: {text}") }
        });
        notes.collect()
    }
}

/// What an anchor is about, to follow "comment" or "commented".
pub fn subject(Anchor { field, line, conflict }: &Anchor) -> String {
    let name = field.as_deref().unwrap_or("the result");
    match (conflict, line, field) {
        (Some(_), ..) => format!(" on the conflict in {name}"),
        (None, Some(line), _) => format!(" on line {line} of {name}"),
        (None, None, Some(_)) => format!(" on {name}"),
        (None, None, None) => String::new(),
    }
}
