//! From an operation to the plan that previews it.

mod deploy;
mod merging;
mod verdict;

use std::sync::Arc;

use self::merging::{Merging, Purpose};
pub use self::merging::{conflicted_files, document_of, sides_of};
use super::api::{Api, branch_or_default};
use crate::backend::{Error, Plan, Result, check_replacement};
use crate::model::{Count, Operation, Preview, ProposalStep, Reason, RevertMode};
use crate::wire::{self, Action, Role, code};

pub async fn plan(api: &Api, operation: &Operation) -> Result<Arc<dyn Plan>> {
    let named = |branch: &Option<String>| branch_or_default(branch.as_deref()).to_string();
    let (action, purpose) = match operation {
        Operation::Merge { source, into, style } => {
            (Action::Merge { source: source.clone(), target: named(into), style: *style }, Purpose::Execute)
        }
        Operation::Rebase { onto: Some(_), .. } | Operation::Reconcile { onto: Some(_), .. } => {
            return Err(Error::unsupported("--onto"));
        }
        Operation::Reconcile { stash: Some(_), .. } => return Err(Error::unsupported("--stash")),
        Operation::Rebase { upstream, branch, .. } => {
            (Action::Rebase { source: named(branch), target: upstream.clone() }, Purpose::Execute)
        }
        Operation::Reconcile { branch, .. } => {
            (Action::Reconcile { branch: named(branch) }, Purpose::Execute)
        }
        Operation::Publish { branch } => (Action::Publish { branch: named(branch) }, Purpose::Execute),
        Operation::Revert { mode, version, branch, .. } => {
            let mode = if *mode == RevertMode::To { wire::RevertMode::To } else { wire::RevertMode::Commit };
            (Action::Revert { branch: named(branch), mode, version: version.clone() }, Purpose::Execute)
        }
        Operation::Proposal(ProposalStep::Create { source: Some(source), into, style }) => {
            (Action::Merge { source: source.clone(), target: named(into), style: *style }, Purpose::Propose)
        }
        Operation::Proposal(ProposalStep::Create { source: None, into, .. }) => {
            (Action::Publish { branch: named(into) }, Purpose::Propose)
        }
        Operation::Proposal(ProposalStep::Update { id }) => return Merging::update(api, operation, id).await,
        Operation::Proposal(ProposalStep::Approve { id }) => {
            return verdict::approve(api, operation, id).await;
        }
        Operation::Proposal(ProposalStep::Merge { id }) => return verdict::merge(api, operation, id).await,
        Operation::Deploy { traffic } => return deploy::plan(api, traffic).await,
        Operation::Resolve { .. } | Operation::File | Operation::Undo => {
            return Err(Error::unsupported(operation.name()));
        }
    };
    let answer = fetch(api, &action).await?;
    let operation = filled_in(operation, &answer.action);
    check(&operation, &answer)?;
    Ok(Arc::new(Merging::new(api, operation, answer, purpose).await?))
}

async fn fetch(api: &Api, action: &Action) -> Result<wire::Preview> {
    api.read(match action.clone() {
        Action::Merge { source, target, style } => {
            api.route(&["merge"])?.query(&wire::MergeQuery { source, target, style })
        }
        Action::Rebase { source, target } => {
            api.route(&["rebase"])?.query(&wire::RebaseQuery { source, target })
        }
        Action::Reconcile { branch } => api.route(&["branches", &branch, "reconcile"])?,
        Action::Publish { branch } => api.route(&["branches", &branch, "publish"])?,
        Action::Revert { branch, mode, version } => {
            api.route(&["branches", &branch, "revert"])?.query(&wire::RevertQuery { mode, version })
        }
    })
    .await
}

/// With its branch named, and a revert's version as a full id.
fn filled_in(operation: &Operation, action: &Action) -> Operation {
    let mut operation = operation.clone();
    if let Operation::Merge { into: branch, .. }
    | Operation::Rebase { branch, .. }
    | Operation::Reconcile { branch, .. }
    | Operation::Publish { branch }
    | Operation::Revert { branch, .. }
    | Operation::Proposal(ProposalStep::Create { into: branch, .. }) = &mut operation
    {
        *branch = Some(action.written_branch().into());
    }
    if let (Operation::Revert { version, .. }, Action::Revert { version: id, .. }) = (&mut operation, action)
    {
        version.clone_from(id);
    }
    operation
}

/// Refuses before the review what the server would refuse after it.
fn check(operation: &Operation, answer: &wire::Preview) -> Result<()> {
    let branch = answer.action.written_branch();
    match (operation, &answer.no_change) {
        (Operation::Publish { .. }, _) if answer.draft_is_stale() => Err(Error::Stale {
            code: code::CONFLICT_STALE_DRAFT.into(),
            message: format!(
                "{branch} has moved on since your draft's base; the draft is kept, so reconcile it"
            ),
            instead: Some(Box::new(reconcile(branch))),
        }),
        (Operation::Publish { .. }, Some(_)) => Err(Error::refused(
            code::DRAFT_UNCHANGED,
            format!("your draft is the same as {branch}, so there is nothing to publish; edit or discard it"),
        )),
        (Operation::Proposal(_), Some(reason)) => {
            Err(Error::refused(code::NO_CHANGE, format!("there is nothing to propose: {reason}")))
        }
        (Operation::Revert { replace_draft, .. }, _) => {
            check_replacement(operation, replace_draft.as_ref(), answer.bound.get("draft_hash"), branch)
        }
        _ => Ok(()),
    }
}

/// Says before the review what the caller's role will not allow after it. `unmet` is a rule that
/// only an admin can override.
async fn apply_role(api: &Api, preview: &mut Preview, unmet: Option<String>) -> Result<()> {
    match (api.identity().await?.role, unmet) {
        _ if preview.no_change.is_some() => {}
        (Role::Reader, _) => preview.blocked = Some(wire::READ_ONLY.into()),
        (Role::Admin, Some(rule)) => {
            preview.reason = Reason::Needed(format!("{rule}, or give a reason to override that"));
        }
        (_, unmet) => preview.blocked = unmet.map(|rule| format!("{rule}. Only an admin can override that")),
    }
    Ok(())
}

pub fn reconcile(branch: &str) -> Operation {
    Operation::Reconcile { branch: Some(branch.into()), onto: None, stash: None }
}

fn approvals(count: u32) -> Count {
    Count(count as usize, "approval")
}
