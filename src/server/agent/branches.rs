//! Branches: their tips, their settings, and how they stand against each other.

use super::Scope;
use super::graph::Ancestry;
use super::versions::{Numbered, is_version_id};
use crate::model::{Count, short};
use crate::server::error::{Error, Result, ensure};
use crate::server::input;
use crate::server::page::Window;
use crate::server::store::{args, json};
use crate::wire::{
    Branch, BranchQuery, BranchUpdated, CreateBranch, DEFAULT_BRANCH, Event, EventKind, MAX_MESSAGE_BYTES,
    Outcome, Page, Role, Standing, UpdateBranch, code,
};

const MAX_APPROVALS: u32 = 100;
/// A page of standings ends after this much, so that it comes well within a client's deadline.
const MAX_COMPARED_BYTES: usize = 32 << 20;

impl Scope<'_> {
    pub(super) async fn branch_if_any(&mut self, name: &str) -> Result<Option<Branch>> {
        self.tx
            .record("SELECT record FROM branches WHERE agent = $1 AND name = $2", args![&self.agent.id, name])
            .await
    }

    pub(super) async fn branch(&mut self, name: &str) -> Result<Branch> {
        self.branch_if_any(name).await?.ok_or_else(|| {
            Error::new(
                code::BRANCH_NOT_FOUND,
                format_args!("there is no branch {name}; see tiebreak branch list"),
            )
        })
    }

    /// A branch that can be written to.
    pub(super) async fn open_branch(&mut self, name: &str) -> Result<Branch> {
        let branch = self.branch(name).await?;
        ensure!(
            !branch.archived,
            code::BRANCH_ARCHIVED,
            "{name} is archived; unarchive it with tiebreak branch update"
        );
        Ok(branch)
    }

    pub async fn branch_against(&mut self, name: &str, against: Option<String>) -> Result<Branch> {
        let mut one = [(self.find(name).await?.number, self.branch(name).await?)];
        if let Some(against) = against {
            self.add_standings(&mut one, &against).await?;
        }
        let [(_, branch)] = one;
        Ok(branch)
    }

    pub async fn branches(&mut self, query: BranchQuery, window: Window) -> Result<Page<Branch>> {
        let select = "SELECT tip, record FROM branches WHERE agent = $1 AND name > $2 AND archived <> $3 \
                      ORDER BY name LIMIT $4";
        let unwanted = query.archived.map_or(-1, |archived| i64::from(!archived));
        let rows: Vec<(i64, String)> =
            self.tx.rows(select, args![&self.agent.id, window.after_name(), unwanted, window.rows()]).await?;
        let branches = rows
            .into_iter()
            .map(|(tip, record)| Ok((tip, serde_json::from_str(&record)?)))
            .collect::<Result<Vec<_>>>()?;
        let Page { mut items, mut next_cursor } =
            window.page(branches, |(_, branch): &(i64, Branch)| branch.name.clone());
        if let Some(against) = query.against {
            let done = self.add_standings(&mut items, &against).await?;
            if done < items.len() {
                items.truncate(done);
                next_cursor = items.last().map(|(_, branch)| branch.name.clone());
            }
        }
        Ok(Page { items: items.into_iter().map(|(_, branch)| branch).collect(), next_cursor })
    }

    /// Returns how many of the branches it got to.
    async fn add_standings(&mut self, branches: &mut [(i64, Branch)], against: &str) -> Result<usize> {
        let target = self.find(against).await?;
        let ours = self.config(&target.version).await?;
        let (mut ancestry, several) = (Ancestry::of(target.number), branches.len() > 1);
        let mut compared = 0;
        for (done, (tip, branch)) in branches.iter_mut().enumerate() {
            if compared > MAX_COMPARED_BYTES {
                return Ok(done);
            }
            let apart = match several {
                true => self.compare_with(&mut ancestry, *tip).await?,
                false => self.compare(target.number, *tip).await?,
            };
            let mut conflicts = 0;
            if apart.ahead > 0 && apart.behind > 0 {
                let theirs = self.snapshot_at(*tip).await?.config;
                compared += ours.text().len() + theirs.text().len();
                conflicts =
                    self.merge_over(&apart.bases, ours.clone(), theirs).await?.document.conflicts.len();
            }
            branch.standing = Some(Standing {
                ahead: apart.ahead.unsigned_abs(),
                behind: apart.behind.unsigned_abs(),
                conflicts,
            });
        }
        Ok(branches.len())
    }

    pub(super) fn new_branch(&self, name: String, first_version_id: &str) -> Branch {
        Branch {
            name,
            tip_version_id: first_version_id.into(),
            first_version_id: first_version_id.into(),
            description: String::new(),
            metadata: Default::default(),
            archived: false,
            approvals: 0,
            published: false,
            created_by: self.caller.user.clone(),
            created_at: self.now,
            updated_at: self.now,
            standing: None,
        }
    }

    pub async fn create_branch(&mut self, request: CreateBranch) -> Result<Branch> {
        let CreateBranch { name, from, description, .. } = request;
        input::name("a branch", &name)?;
        ensure!(
            !is_version_id(&name),
            code::INVALID_REQUEST,
            "{name} looks like a version's id; choose another name"
        );
        let taken = self.branch_if_any(&name).await?.is_some();
        ensure!(!taken, code::ALREADY_EXISTS, "branch {name} already exists; choose another name");
        let (start, from) = self.locate(from.as_deref().unwrap_or(DEFAULT_BRANCH)).await?;
        let mut branch = self.new_branch(name, &start.version.id);
        branch.description = input::text("description", description)?.unwrap_or_default();
        self.set_tip(&mut branch, &start).await?;
        let from = if is_version_id(&from) { short(&from) } else { from.as_str() };
        let event = self.event(EventKind::BranchCreated, Some(&branch.name), format!("Branch from {from}"));
        self.log(Event { version_id: Some(start.version.id), ..event }).await?;
        Ok(branch)
    }

    /// Stores a new branch, or moves one. Only `land` moves one, once it has applied the approval rule.
    pub(super) async fn set_tip(&mut self, branch: &mut Branch, tip: &Numbered) -> Result<()> {
        branch.tip_version_id.clone_from(&tip.version.id);
        branch.updated_at = self.now;
        let (agent, name) = (&self.agent.id, &branch.name);
        let upsert = "INSERT INTO branches VALUES ($1, $2, $3, 0, 0, $4) \
                      ON CONFLICT (agent, name) DO UPDATE SET tip = $3, record = $4";
        self.tx.run(upsert, args![agent, name, tip.number, &json(branch)?]).await?;
        let upsert = "INSERT INTO held VALUES ($1, $2, $3, $4) \
                      ON CONFLICT (agent, branch, config_hash) DO UPDATE SET version_id = $4";
        self.tx.run(upsert, args![agent, name, &tip.version.config_hash, &tip.version.id]).await.map(drop)
    }

    pub async fn update_branch(&mut self, name: &str, request: UpdateBranch) -> Result<BranchUpdated> {
        let previous = self.branch(name).await?;
        let admin = self.caller.role == Role::Admin;
        ensure!(
            admin || request.approvals.is_none(),
            code::FORBIDDEN,
            "only an admin can set approvals; ask one"
        );
        let branch = updated(previous.clone(), request)?;
        if branch.archived != previous.archived {
            ensure!(
                admin || previous.approvals == 0,
                code::FORBIDDEN,
                "{name} needs approvals, so only an admin can archive or unarchive it"
            );
            ensure!(
                name != DEFAULT_BRANCH,
                code::BRANCH_IN_USE,
                "{name} is the default branch, and cannot be archived"
            );
            let live = self.deployment().await?.traffic.contains_key(name);
            ensure!(
                !live,
                code::BRANCH_IN_USE,
                "{name} has traffic; move that off it with tiebreak deploy first"
            );
        }
        if branch == previous {
            return Ok(BranchUpdated { outcome: Outcome::NoChange, branch, previous });
        }
        let update =
            "UPDATE branches SET archived = $3, approvals = $4, record = $5 WHERE agent = $1 AND name = $2";
        let (archived, approvals) = (i64::from(branch.archived), i64::from(branch.approvals));
        self.tx.run(update, args![&self.agent.id, name, archived, approvals, &json(&branch)?]).await?;
        self.log(self.event(EventKind::BranchUpdated, Some(name), describe(&previous, &branch))).await?;
        Ok(BranchUpdated { outcome: Outcome::Applied, branch, previous })
    }
}

fn updated(mut branch: Branch, request: UpdateBranch) -> Result<Branch> {
    if request.description.is_some() {
        branch.description = input::text("description", request.description)?.unwrap_or_default();
    }
    for (key, value) in request.metadata {
        input::name("a metadata key", &key)?;
        match value {
            Some(value) => branch.metadata.insert(key, value),
            None => branch.metadata.remove(&key),
        };
    }
    let size: usize = branch.metadata.iter().map(|(key, value)| key.len() + value.len()).sum();
    ensure!(
        size <= MAX_MESSAGE_BYTES,
        code::TOO_LARGE,
        "the metadata would be over {MAX_MESSAGE_BYTES} bytes; remove some"
    );
    branch.archived = request.archived.unwrap_or(branch.archived);
    branch.approvals = request.approvals.unwrap_or(branch.approvals);
    ensure!(
        branch.approvals <= MAX_APPROVALS,
        code::INVALID_REQUEST,
        "approvals must be 0 to {MAX_APPROVALS}"
    );
    Ok(branch)
}

fn describe(old: &Branch, new: &Branch) -> String {
    let approvals = format!("Require {} (was {})", Count(new.approvals as usize, "approval"), old.approvals);
    let changes = [
        (old.approvals != new.approvals, approvals.as_str()),
        (old.archived != new.archived, if new.archived { "Archive" } else { "Unarchive" }),
        (old.description != new.description, "Change the description"),
        (old.metadata != new.metadata, "Change the metadata"),
    ];
    changes.iter().filter(|(changed, _)| *changed).map(|(_, words)| *words).collect::<Vec<_>>().join("; ")
}
