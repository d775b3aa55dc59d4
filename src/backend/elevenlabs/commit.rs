//! Sends a merge, rebase or revert, and finds the version that it made.
//!
//! The answer names no version and there are no receipts, so a success and a lost answer are both
//! followed by a look at the version that came after the bound tip.

use futures_util::future::try_join_all;
use futures_util::try_join;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::ElevenLabs;
use super::config::Fingerprint;
use super::errors::{CONFLICT, TIP_CHANGED};
use super::wire::{Branch, Version};
use crate::backend::http::Request;
use crate::backend::{Error, Landed, Observer, Result, Verdict};
use crate::model::Operation;

/// How many newer versions a look-up reads before it gives up.
const MAX_LOOK_BACK: usize = 1000;
const MAX_FIELDS_NAMED: usize = 8;

#[derive(Clone, Serialize, Deserialize)]
pub struct Tip {
    /// Its name in the preview's bound state.
    pub role: String,
    pub branch: String,
    pub branch_id: String,
    pub version: String,
}

impl Tip {
    pub fn new(role: &str, branch: &Branch, version: &str) -> Self {
        Self {
            role: role.into(),
            branch: branch.name.clone(),
            branch_id: branch.id.clone(),
            version: version.into(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Commit {
    pub operation: Operation,
    pub request: Request,
    /// The new version's parents. The branch that gets it comes first.
    pub tips: Vec<Tip>,
    pub expected: Fingerprint,
    pub had_message: bool,
}

/// The version that came after the bound tip.
struct Successor {
    version: Version,
    /// How it is not what the preview promised.
    mismatch: Option<String>,
    /// The content could be compared.
    compared: bool,
}

impl Commit {
    pub async fn send(&self, service: &ElevenLabs, observer: &Observer) -> Result<Landed> {
        let is_merge = matches!(self.operation, Operation::Merge { .. });
        let deployed =
            async { Ok(if is_merge { service.newest_deployment(observer).await.ok() } else { None }) };
        // The SDK does not say that the tips are compared when no resolutions come with them.
        let ((), deployed) = try_join!(self.check_tips(service, observer), deployed)?;
        match service.exchange(&self.request, observer).await {
            Ok(answer) if answer.body.trim_ascii().is_empty() => {}
            Ok(answer) => _ = service.http.decode::<IgnoredAny>(&self.request, &answer)?,
            Err(error) if error.code() == TIP_CHANGED => return Err(self.moved("a branch")),
            // The body of a 409 is not specified, so the tips have to tell whether it means stale.
            Err(error) if error.code() == CONFLICT => {
                let stale = self
                    .check_tips(service, observer)
                    .await
                    .err()
                    .filter(|it| matches!(it, Error::Stale { .. }));
                return Err(stale.unwrap_or(error));
            }
            Err(error) => return Err(error),
        }
        let mut landed = match self.successor(service, observer).await {
            Ok(Some(successor)) => self.landed(successor),
            Ok(None) => {
                return Err(Error::Unknown {
                    message: "ElevenLabs reported success, but the branch has no new version".into(),
                });
            }
            Err(error) => Landed {
                summary: format!("ElevenLabs accepted the {}", self.operation.name()),
                notes: vec![format!("It could not be read back to compare with the preview: {error}")],
                ..Landed::default()
            },
        };
        if let Some(before) = deployed {
            landed.notes.extend(service.traffic_since(&before, observer).await);
        }
        Ok(landed)
    }

    pub async fn look_up(&self, service: &ElevenLabs, observer: &Observer) -> Result<Verdict> {
        let Tip { branch, version: tip, .. } = self.written()?;
        Ok(match self.successor(service, observer).await? {
            None => Verdict::NotYet(format!("{branch} is still at {tip}")),
            Some(Successor { version, mismatch: Some(mismatch), .. }) => Verdict::Overtaken(format!(
                "{branch} went on to {}, but {mismatch}; see tiebreak show {0}",
                version.id
            )),
            Some(Successor { compared: false, .. }) => {
                let message =
                    "the content can be compared only with the API key that sent the write; use that one";
                return Err(Error::refused("other_key", message));
            }
            Some(successor) => Verdict::Landed(self.landed(successor)),
        })
    }

    fn written(&self) -> Result<&Tip> {
        self.tips.first().ok_or_else(|| Error::refused("journal", "the journal's record names no branch"))
    }

    fn moved(&self, branch: &str) -> Error {
        Error::stale(
            &self.operation,
            format!("{branch} moved after the preview, so nothing was written; review the new one"),
        )
    }

    async fn check_tips(&self, service: &ElevenLabs, observer: &Observer) -> Result<()> {
        let now = try_join_all(self.tips.iter().map(|tip| service.tip(&tip.branch_id, observer))).await?;
        let moved = self.tips.iter().zip(now).find(|(tip, now)| tip.version != now.id);
        moved.map_or(Ok(()), |(tip, _)| Err(self.moved(&tip.branch)))
    }

    /// `None` while the branch is where it was.
    async fn successor(&self, service: &ElevenLabs, observer: &Observer) -> Result<Option<Successor>> {
        let written = self.written()?;
        let tip = service.tip(&written.branch_id, observer).await?;
        let mut newer = service.walk(&tip.id, |id| id == written.version, MAX_LOOK_BACK, observer).await?;
        let Some(version) = newer.items.pop() else { return Ok(None) };
        if newer.next.as_ref() != Some(&written.version) {
            let message = format!(
                "{} is not among the latest versions of {}; see tiebreak log",
                written.version, written.branch
            );
            return Err(Error::refused("bad_answer", message));
        }
        let content = if version.id == tip.id { tip } else { service.content(&version.id, observer).await? };
        let differences = self.expected.differences(&content.masked, &service.secrets);
        let parents = version.parent_ids();
        let mismatch = match &differences {
            _ if !self.tips.iter().all(|tip| parents.contains(&tip.version)) => {
                Some(format!("its parents are not the previewed tips (they are {})", parents.join(", ")))
            }
            Some(fields) if !fields.is_empty() => {
                let named: Vec<_> = fields.iter().take(MAX_FIELDS_NAMED).map(String::as_str).collect();
                let more = if fields.len() > named.len() { " and more" } else { "" };
                Some(format!("it differs from the preview at {}{more}", named.join(", ")))
            }
            _ => None,
        };
        Ok(Some(Successor { version, mismatch, compared: differences.is_some() }))
    }

    fn landed(&self, Successor { version, mismatch, compared }: Successor) -> Landed {
        let branch = self.tips.first().map_or("", |tip| &tip.branch);
        let mut landed =
            Landed { summary: format!("Committed {} on {branch}", version.id), ..Landed::default() };
        landed.fields.insert("as_previewed".into(), json!(compared.then_some(mismatch.is_none())));
        landed.notes.push(match mismatch {
            Some(mismatch) => {
                format!("The new version is not what you saw: {mismatch}. See tiebreak show {}.", version.id)
            }
            None if compared => "It was read back, and is what the preview showed.".into(),
            None => {
                "Its content was not compared with the preview, which was made with another API key.".into()
            }
        });
        landed.notes.extend(
            self.had_message.then(|| "ElevenLabs records no message for this, so yours was left out.".into()),
        );
        Landed { version: Some(version.id), ..landed }
    }
}
