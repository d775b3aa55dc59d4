//! Sends a journalled write, and recovers its outcome by its transaction id.

use serde::{Deserialize, Serialize};
use serde_json::json;
use uuid::Uuid;

use super::Spiral;
use super::errors::{BRANCH_NOT_FOUND, stale};
use super::plan::unreadable;
use super::wire::{self, Branch, Recovered, Selector, Union};
use crate::backend::http::Request;
use crate::backend::{Error, Intent, Landed, Observer, Outcome, Resend, Result, Verdict};

#[derive(Serialize, Deserialize)]
#[serde(tag = "write", rename_all = "snake_case")]
pub enum Write {
    Publish(Publication),
    CreateBranch { request: Request, name: String, head: Uuid },
}

/// A merge or a revert. Its transaction id is the intent's id.
#[derive(Serialize, Deserialize)]
pub struct Publication {
    pub request: Request,
    pub branch: String,
    pub parents: Vec<Uuid>,
    /// Of the state that the user saw.
    pub state_hash: String,
}

impl Spiral {
    pub(super) async fn prepare_branch(
        &self,
        id: Uuid,
        name: &str,
        from: Option<&str>,
        observer: &Observer,
    ) -> Result<Intent> {
        // Otherwise a look-up could take the existing branch for the new one.
        match self.branch(Some(name), observer).await {
            Ok(_) => {
                return Err(Error::refused(
                    "branch_exists",
                    format!("the branch {name} exists; choose another name"),
                ));
            }
            Err(error) if error.code() == BRANCH_NOT_FOUND => {}
            Err(error) => return Err(error),
        }
        let (_, head) = self.find(from, observer).await?;
        let body = json!({"name": name, "target": Selector::Commit(head), "idempotencyKey": id});
        let write =
            Write::CreateBranch { request: self.post(&["branches"], &body)?, name: name.into(), head };
        Intent::new(id, format!("create the branch {name}"), Resend::Safe, &write)
    }

    pub(super) async fn deliver(&self, intent: &Intent, observer: &Observer) -> Result<Landed> {
        let publication = match intent.body()? {
            Write::Publish(publication) => publication,
            Write::CreateBranch { request, .. } => {
                return Ok(created(&self.http.json(&request, observer).await?));
            }
        };
        let unknown =
            |outcome: &str| Error::Unknown { message: format!("Spiral answered with the outcome {outcome}") };
        match self.http.json(&publication.request, observer).await? {
            Union::Known(wire::Outcome::Published(published)) => {
                Ok(self.landed(&publication, published.commit_id, &published.heads.parents(), observer).await)
            }
            Union::Known(wire::Outcome::AlreadyUpToDate(heads)) => Ok(Landed {
                outcome: Outcome::NoChange,
                version: Some(heads.target_commit_id.to_string()),
                summary: format!("{} already has these changes", publication.branch),
                ..Landed::default()
            }),
            // Not a lost answer: the next submission is a new intent, with new ids.
            Union::Known(wire::Outcome::Conflict(_)) => {
                Err(stale("Spiral found a conflict that the dry run did not"))
            }
            Union::Known(_) => Err(unknown("of a dry run")),
            Union::Other(tag) => Err(unknown(&tag)),
        }
    }

    pub(super) async fn recover(&self, intent: &Intent, observer: &Observer) -> Result<Verdict> {
        let publication = match intent.body()? {
            Write::Publish(publication) => publication,
            Write::CreateBranch { name, head, .. } => {
                return match self.branch(Some(&name), observer).await {
                    Ok(branch) if branch.head_commit_id == head => Ok(Verdict::Landed(created(&branch))),
                    // It may have moved on since, which sending the same key again tells.
                    Ok(_) => Ok(Verdict::NotYet(format!("{name} exists, but is not at {head}"))),
                    Err(error) if error.code() == BRANCH_NOT_FOUND => {
                        Ok(Verdict::NotYet(format!("there is no branch {name}")))
                    }
                    Err(error) => Err(error),
                };
            }
        };
        let request =
            self.post(&["publications", "recover"], &json!({"transactionId": intent.id}))?.reading();
        let found = match self.http.json(&request, observer).await? {
            Union::Known(Recovered::Published { commit_id, parent_commit_ids }) => {
                Some((commit_id, parent_commit_ids))
            }
            Union::Known(Recovered::NotPublished {}) => {
                self.in_history(intent.id, &publication, observer).await
            }
            Union::Other(tag) => return Err(unreadable(&format!("the outcome {tag}"))),
        };
        Ok(match found {
            Some((commit, parents)) => {
                Verdict::Landed(self.landed(&publication, commit, &parents, observer).await)
            }
            None => Verdict::NotYet(format!("Spiral has not published transaction {}", intent.id)),
        })
    }

    /// Recovery sees only the caller's own transactions, and the token may be another's by now.
    async fn in_history(
        &self,
        transaction: Uuid,
        publication: &Publication,
        observer: &Observer,
    ) -> Option<(Uuid, Vec<Uuid>)> {
        let branch = Selector::Branch(publication.branch.clone());
        let commits = self.commits_since(*publication.parents.first()?, branch, observer).await.ok()?;
        let commit = commits.into_iter().find(|commit| commit.transaction_id == Some(transaction))?;
        Some((commit.commit_id, commit.parent_commit_ids))
    }

    /// The commit is published, whatever reading it back shows.
    async fn landed(
        &self,
        publication: &Publication,
        commit: Uuid,
        parents: &[Uuid],
        observer: &Observer,
    ) -> Landed {
        let mut landed = Landed {
            version: Some(commit.to_string()),
            summary: format!("Published {commit} on {}", publication.branch),
            ..Landed::default()
        };
        match self.state(commit, observer).await {
            Ok(state) => {
                let same = state.hash() == publication.state_hash && parents == publication.parents;
                landed.fields.insert("as_previewed".into(), same.into());
                landed.notes.extend((!same).then(|| {
                    format!("What Spiral published differs from the preview; see tiebreak show {commit}.")
                }));
            }
            Err(error) => {
                landed.notes.push(format!("It could not be read back to compare with the preview: {error}"))
            }
        }
        landed
    }
}

fn created(branch: &Branch) -> Landed {
    Landed {
        version: Some(branch.head_commit_id.to_string()),
        summary: format!("Created the branch {}", branch.name),
        ..Landed::default()
    }
}
