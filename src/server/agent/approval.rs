//! The approval rule, for new versions and for traffic, and its two exceptions.

use super::Scope;
use crate::model::Count;
use crate::server::error::{Error, Result};
use crate::server::store::args;
use crate::wire::{Branch, Bypass, Config, Proposal, Role, code};

/// What speaks for a change.
pub struct Approvals<'a> {
    /// With the reviews that count now.
    pub proposal: Option<&'a Proposal>,
    /// The result, if this kind of change can be a restore.
    pub restoring: Option<&'a Config>,
    pub reason: Option<&'a str>,
}

impl Scope<'_> {
    /// Lets a change onto `branch` or refuses it, and tells whether that took an exception.
    pub(super) async fn admit(
        &mut self,
        branch: &Branch,
        approvals: Approvals<'_>,
    ) -> Result<Option<Bypass>> {
        let name = &branch.name;
        let needs = Count(branch.approvals as usize, "approval");
        let restores = match approvals.restoring {
            Some(config) if branch.approvals > 0 => self.held_before(name, config).await?.is_some(),
            _ => false,
        };
        let (code, refusal) = match approvals.proposal {
            Some(proposal) if !proposal.changes_requested_by.is_empty() => (
                code::CHANGES_REQUESTED,
                format!(
                    "{} asked for changes; update the proposal",
                    proposal.changes_requested_by.join(" and ")
                ),
            ),
            Some(proposal) if proposal.approved_by.len() < needs.0 => (
                code::APPROVAL_REQUIRED,
                format!(
                    "{name} needs {needs}, and the proposal has {}; ask for a review",
                    proposal.approved_by.len()
                ),
            ),
            None if restores && approvals.reason.is_some() => return Ok(Some(Bypass::Restore)),
            None if restores => (
                code::APPROVAL_REQUIRED,
                format!(
                    "{name} needs {needs}; give --reason, which is enough to restore one of its versions, or else propose it"
                ),
            ),
            None if branch.approvals > 0 => {
                (code::APPROVAL_REQUIRED, format!("{name} needs {needs}; use tiebreak proposal create"))
            }
            _ => return Ok(None),
        };
        self.overridden(approvals.reason, code, &refusal)
    }

    /// Lets these branches gain traffic or refuses it, and tells whether that took an exception.
    pub(super) async fn admit_traffic(
        &mut self,
        gaining: &[Branch],
        reason: Option<&str>,
    ) -> Result<Option<Bypass>> {
        match gaining.iter().find(|branch| branch.approvals == 0) {
            Some(Branch { name, .. }) if self.any_branch_needs_approval().await? => {
                let refusal =
                    format!("only a branch that needs approvals can gain traffic, and {name} needs none");
                self.overridden(reason, code::APPROVAL_REQUIRED, &refusal)
            }
            _ => Ok(None),
        }
    }

    fn overridden(&self, reason: Option<&str>, code: &'static str, refusal: &str) -> Result<Option<Bypass>> {
        match (self.caller.role, reason) {
            (Role::Admin, Some(_)) => Ok(Some(Bypass::Override)),
            (Role::Admin, None) => {
                Err(Error::new(code, format_args!("{refusal}; or override that with --reason")))
            }
            _ => Err(Error::new(code, refusal)),
        }
    }

    /// Archived branches count, or archiving would lift the rule.
    pub(super) async fn any_branch_needs_approval(&mut self) -> Result<bool> {
        let select = "SELECT approvals FROM branches WHERE agent = $1 AND approvals > 0 LIMIT 1";
        Ok(self.tx.number(select, args![&self.agent.id]).await? > 0)
    }

    /// The last version with these bytes that was the branch's tip. An ancestor that came in with a
    /// merge does not count, since nobody approved it on its own.
    pub(super) async fn held_before(&mut self, branch: &str, config: &Config) -> Result<Option<String>> {
        let select = "SELECT version_id FROM held WHERE agent = $1 AND branch = $2 AND config_hash = $3";
        let mut rows: Vec<(String,)> =
            self.tx.rows(select, args![&self.agent.id, branch, &config.hash()]).await?;
        Ok(rows.pop().map(|(id,)| id))
    }
}
