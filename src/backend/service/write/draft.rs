//! The writes that change the user's draft: save, reconcile, revert and discard.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::{Decided, Expectation, Expected, Sent, Writer, applied, outcome_of, read_back, with_field};
use crate::backend::http::{Method, Response};
use crate::backend::service::api::unless;
use crate::backend::service::memory::Seen;
use crate::backend::service::plan::reconcile;
use crate::backend::{Error, Intent, Landed, Next, Outcome, Result, Verdict};
use crate::model::{Operation, short};
use crate::wire::{self, Config, code};

#[derive(Serialize, Deserialize)]
pub struct NewDraft {
    how: How,
    branch: String,
    tip: String,
    base: String,
    config_hash: String,
    /// The hash of the draft that was there.
    before: Option<String>,
    /// Its text.
    replaced: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum How {
    Save {
        /// This client neither showed nor saved the draft that was there.
        unseen: bool,
        /// `--base` named another version than the existing draft's.
        base_ignored: bool,
        from_file: bool,
    },
    Reconcile,
    Revert,
}

#[derive(Serialize, Deserialize)]
pub struct NoDraft {
    branch: String,
    before: String,
    replaced: String,
}

impl Writer {
    pub(super) async fn save_draft(
        self,
        branch: &str,
        config: Config,
        base: Option<String>,
        from_file: bool,
    ) -> Result<Intent> {
        let api = &self.api;
        let existing = async { unless(code::DRAFT_NOT_FOUND, api.draft(branch).await) };
        let named = async {
            let Some(base) = &base else { return Ok(None) };
            api.snapshot(base).await.map(|snapshot| Some(snapshot.version.id))
        };
        let (existing, named, state) =
            tokio::try_join!(existing, named, api.remembering(api.branch_state(branch)))?;
        let tip = state.tip_version_id;
        let base = match (&existing, &named) {
            (Some(existing), _) => existing.draft.base_version_id.clone(),
            (None, Some(named)) => named.clone(),
            (None, None) => api.base_of_file(branch, &tip).await?.unwrap_or_else(|| tip.clone()),
        };
        let before = existing.as_ref().map(|existing| existing.draft.draft_hash.clone());
        let how = How::Save {
            unseen: before.is_some() && api.recall(Seen::Draft, branch).await.unwrap_or_default() != before,
            base_ignored: named.is_some_and(|named| named != base),
            from_file,
        };
        let replaced = existing.map(|existing| existing.config.text().into());
        let config_hash = config.hash();
        let body =
            wire::SaveDraft { transaction_id: Some(self.id), config, base_version_id: Some(base.clone()) };
        let request = api.request(Method::Put, &["branches", branch, "draft"])?.json(&body)?;
        let expected = NewDraft { how, branch: branch.into(), tip, base, config_hash, before, replaced };
        self.finish(format!("save the draft of {branch}"), request, Expected::Draft(expected)).await
    }

    pub(super) async fn reconcile(self, branch: &str, decided: Decided<'_>) -> Result<Intent> {
        let replaced = Some(decided.preview.configs.theirs.text().into());
        let expected = NewDraft { replaced, ..NewDraft::on_tip(How::Reconcile, branch, &decided) };
        let request =
            self.api.request(Method::Post, &["branches", branch, "reconcile"])?.json(&wire::Reconcile {
                transaction_id: Some(self.id),
                base_version_id: decided.bound("base_version_id"),
                tip_version_id: decided.bound("tip_version_id"),
                draft_hash: decided.bound("draft_hash"),
                preview_hash: decided.preview.preview_hash.clone(),
                resolution: decided.resolution,
            })?;
        self.finish(format!("reconcile the draft of {branch}"), request, Expected::Draft(expected)).await
    }

    pub(super) async fn revert(
        self,
        branch: &str,
        mode: wire::RevertMode,
        version: &str,
        decided: Decided<'_>,
    ) -> Result<Intent> {
        let mut expected = NewDraft::on_tip(How::Revert, branch, &decided);
        if expected.before.is_some() {
            let existing = unless(code::DRAFT_NOT_FOUND, self.api.draft(branch).await)?;
            expected.replaced = existing.map(|existing| existing.config.text().into());
        }
        let request =
            self.api.request(Method::Post, &["branches", branch, "revert"])?.json(&wire::Revert {
                transaction_id: Some(self.id),
                mode,
                version: version.into(),
                expected_tip_version_id: expected.tip.clone(),
                expected_draft_hash: expected.before.clone(),
                resolution: decided.resolution,
            })?;
        self.finish(
            format!("revert {} in the draft of {branch}", short(version)),
            request,
            Expected::Draft(expected),
        )
        .await
    }

    pub(super) async fn discard_draft(self, branch: &str) -> Result<Intent> {
        let wire::DraftContent { draft, config } = self.api.draft(branch).await?;
        let query = wire::DiscardDraft {
            transaction_id: Some(self.id),
            expected_draft_hash: Some(draft.draft_hash.clone()),
        };
        let request = self.api.request(Method::Delete, &["branches", branch, "draft"])?.query(&query);
        let expected =
            NoDraft { branch: branch.into(), before: draft.draft_hash, replaced: config.text().into() };
        self.finish(format!("discard the draft of {branch}"), request, Expected::NoDraft(expected)).await
    }
}

fn kept_path(sent: &Sent) -> PathBuf {
    sent.keep_dir.join("draft.json")
}

/// The server keeps no old drafts, so this copy is the only way back.
fn keep(sent: &Sent, text: &str) -> Result<()> {
    let path = kept_path(sent);
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&sent.keep_dir)
        .and_then(|()| fs::write(&path, text))
        .map_err(|error| {
            Error::refused(
                "journal",
                format!("cannot keep the old draft in {}: {error}; free some space", path.display()),
            )
        })
}

fn kept_note(sent: &Sent) -> String {
    format!("A copy of the old draft is in {}", kept_path(sent).display())
}

impl NewDraft {
    fn on_tip(how: How, branch: &str, decided: &Decided) -> Self {
        let tip = decided.bound("tip_version_id");
        let before = decided.preview.bound.get("draft_hash").cloned();
        let config_hash = decided.config_hash.clone();
        Self { how, branch: branch.into(), base: tip.clone(), tip, config_hash, before, replaced: None }
    }

    async fn landed(&self, sent: &Sent, written: wire::DraftWritten) -> Landed {
        let wire::Draft { branch, draft_hash, base_version_id, tip_version_id, .. } = &written.draft;
        let verb = match self.how {
            How::Save { .. } => "Saved",
            How::Reconcile => "Reconciled",
            How::Revert => "The revert is now",
        };
        let next = if base_version_id == tip_version_id {
            Operation::Publish { branch: Some(branch.clone()) }
        } else {
            reconcile(branch)
        };
        let mut landed = Landed {
            outcome: outcome_of(written.outcome),
            version: Some(draft_hash.clone()),
            next: Some(Next::Review(next)),
            ..applied(format!("{verb} your draft of {branch}, based on {}", short(base_version_id)))
        };
        landed = with_field(
            with_field(landed, "draft_hash", &**draft_hash),
            "base_version_id",
            &**base_version_id,
        );
        let How::Save { unseen, base_ignored, from_file } = self.how else {
            landed.notes.extend(self.replaced.is_some().then(|| kept_note(sent)));
            return landed;
        };
        if base_ignored {
            landed.notes.push("An existing draft keeps its base; discard it first to choose another".into());
        }
        // Forgetting this costs no more than a needless note when the draft is next replaced.
        let _ = sent.api.remember(Seen::Draft, branch, draft_hash).await;
        if from_file {
            // Forgetting this leaves the older base, which costs a reconciliation.
            let _ = sent.api.remember(Seen::File, branch, draft_hash).await;
        }
        let replaced = match written.replaced_draft_hash.filter(|hash| hash != draft_hash) {
            Some(hash) if Some(&hash) != self.before.as_ref() => Some(format!(
                "It replaced the draft {}, which was saved elsewhere a moment before",
                short(&hash)
            )),
            Some(_) if unseen => Some(format!(
                "It replaced a draft that was changed since you last saw it here. {}",
                kept_note(sent)
            )),
            _ => None,
        };
        let superseded = sent.api.branch_state(branch).await.map(|now| match now.draft_hash {
            Some(hash) if hash == *draft_hash => None,
            Some(hash) => {
                Some(format!("Another save has replaced it since: the draft is now {}", short(&hash)))
            }
            None => Some("It has since been published or discarded elsewhere".into()),
        });
        read_back(landed, replaced, superseded)
    }
}

#[async_trait]
impl Expectation for NewDraft {
    fn spends_its_binding(&self) -> bool {
        matches!(self.how, How::Reconcile)
    }

    fn before_sending(&self, sent: &Sent) -> Result<()> {
        self.replaced.as_ref().map_or(Ok(()), |text| keep(sent, text))
    }

    async fn report(&self, sent: &Sent, answer: &Response) -> Result<Landed> {
        Ok(self.landed(sent, sent.decode(answer)?).await)
    }

    async fn find(&self, sent: &Sent) -> Result<Verdict> {
        let (branch, wanted) = (&self.branch, wire::draft_hash(&self.base, &self.config_hash));
        let now = unless(code::DRAFT_NOT_FOUND, sent.api.draft(branch).await)?.map(|content| content.draft);
        let hash = now.as_ref().map(|draft| draft.draft_hash.clone());
        if let Some(draft) = now.filter(|draft| draft.draft_hash == wanted) {
            let outcome = if hash == self.before { wire::Outcome::NoChange } else { wire::Outcome::Applied };
            let written = wire::DraftWritten { outcome, draft, replaced_draft_hash: self.before.clone() };
            return Ok(Verdict::Landed(self.landed(sent, written).await));
        }
        let newer = sent.api.versions_since(branch, &self.tip).await?;
        let is_ours =
            |version: &&wire::Version| version.author == sent.user && version.config_hash == self.config_hash;
        if let Some(version) = newer.iter().find(is_ours) {
            let summary = format!(
                "The draft of {branch} was written, and has been published as {}",
                short(&version.id)
            );
            return Ok(Verdict::Landed(Landed {
                outcome: Outcome::Applied,
                version: Some(wanted),
                ..applied(summary)
            }));
        }
        let still_applies = newer.is_empty() || matches!(self.how, How::Save { .. });
        Ok(match hash {
            _ if hash == self.before && still_applies => {
                Verdict::NotYet(format!("your draft of {branch} is as it was"))
            }
            _ if hash == self.before => Verdict::Overtaken(format!("{branch} moved first; review again")),
            Some(hash) => Verdict::Overtaken(format!(
                "your draft of {branch} is now {}, from another write; look at it with tiebreak draft show",
                short(&hash)
            )),
            None => {
                Verdict::Overtaken(format!("your draft of {branch} was published or discarded meanwhile"))
            }
        })
    }
}

impl NoDraft {
    fn landed(&self, sent: &Sent) -> Landed {
        Landed { notes: vec![kept_note(sent)], ..applied(format!("Discarded your draft of {}", self.branch)) }
    }
}

#[async_trait]
impl Expectation for NoDraft {
    fn before_sending(&self, sent: &Sent) -> Result<()> {
        keep(sent, &self.replaced)
    }

    async fn report(&self, sent: &Sent, answer: &Response) -> Result<Landed> {
        sent.decode(answer).map(|wire::Deleted { .. }| self.landed(sent))
    }

    async fn find(&self, sent: &Sent) -> Result<Verdict> {
        Ok(match sent.api.branch_state(&self.branch).await?.draft_hash {
            None => Verdict::Landed(self.landed(sent)),
            Some(hash) if hash == self.before => {
                Verdict::NotYet(format!("your draft of {} is still there", self.branch))
            }
            Some(hash) => Verdict::Overtaken(format!(
                "your draft of {} is another one now, {}",
                self.branch,
                short(&hash)
            )),
        })
    }
}
