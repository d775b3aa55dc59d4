//! Routes for the caller's drafts.

use axum::Json;
use axum::extract::{Path, Query};
use axum::response::Response;
use utoipa_axum::routes;

use super::Routes;
use super::extract::{AgentPath, BranchPath, Write, locked};
use crate::server::agent::Call;
use crate::server::error::Result;
use crate::server::page::Window;
use crate::wire::{
    Action, Deleted, DiscardDraft, Draft, DraftContent, DraftWritten, Landed, Page, Paging, Preview, Publish,
    Reconcile, Revert, RevertQuery, SaveDraft,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_drafts))
        .routes(routes!(get_draft, save_draft, discard_draft))
        .routes(routes!(preview_reconcile, reconcile))
        .routes(routes!(preview_publish, publish))
        .routes(routes!(preview_revert, revert))
}

/// The caller's drafts, by branch
#[utoipa::path(get, path = "/v1/agents/{agent}/drafts", params(AgentPath, Paging),
    responses((status = OK, body = Page<Draft>)))]
async fn list_drafts(
    Path(path): Path<AgentPath>,
    window: Window,
    mut call: Call,
) -> Result<Json<Page<Draft>>> {
    call.read(&path.agent).await?.drafts(window).await.map(Json)
}

/// The caller's draft on a branch
#[utoipa::path(get, path = "/v1/agents/{agent}/branches/{branch}/draft", params(BranchPath),
    responses((status = OK, body = DraftContent)))]
async fn get_draft(Path(path): Path<BranchPath>, mut call: Call) -> Result<Json<DraftContent>> {
    call.read(&path.agent).await?.draft(&path.branch).await.map(Json)
}

/// Save the draft, over any that is there
#[utoipa::path(put, path = "/v1/agents/{agent}/branches/{branch}/draft", params(BranchPath),
    request_body = SaveDraft, responses((status = OK, body = DraftWritten)))]
async fn save_draft(Path(path): Path<BranchPath>, write: Write<SaveDraft>) -> Result<Response> {
    locked!(write, path.agent, |scope, request| scope.save_draft(&path.branch, request))
}

/// Discard the draft
#[utoipa::path(delete, path = "/v1/agents/{agent}/branches/{branch}/draft", params(BranchPath, DiscardDraft),
    responses((status = OK, body = Deleted)))]
async fn discard_draft(Path(path): Path<BranchPath>, write: Write<DiscardDraft>) -> Result<Response> {
    locked!(write, path.agent, |scope, request| scope.discard_draft(&path.branch, request))
}

/// Preview bringing the draft up to the branch's tip
#[utoipa::path(get, path = "/v1/agents/{agent}/branches/{branch}/reconcile", params(BranchPath),
    responses((status = OK, body = Preview)))]
async fn preview_reconcile(Path(path): Path<BranchPath>, mut call: Call) -> Result<Json<Preview>> {
    call.read(&path.agent).await?.preview(Action::Reconcile { branch: path.branch }).await.map(Json)
}

/// Execute a previewed reconciliation
#[utoipa::path(post, path = "/v1/agents/{agent}/branches/{branch}/reconcile", params(BranchPath),
    request_body = Reconcile, responses((status = OK, body = DraftWritten)))]
async fn reconcile(Path(path): Path<BranchPath>, write: Write<Reconcile>) -> Result<Response> {
    locked!(write, path.agent, |scope, request| scope.reconcile(&path.branch, request))
}

/// Preview publishing or proposing the draft
#[utoipa::path(get, path = "/v1/agents/{agent}/branches/{branch}/publish", params(BranchPath),
    responses((status = OK, body = Preview)))]
async fn preview_publish(Path(path): Path<BranchPath>, mut call: Call) -> Result<Json<Preview>> {
    call.read(&path.agent).await?.preview(Action::Publish { branch: path.branch }).await.map(Json)
}

/// Make the draft the branch's next version
#[utoipa::path(post, path = "/v1/agents/{agent}/branches/{branch}/publish", params(BranchPath),
    request_body = Publish, responses((status = OK, body = Landed)))]
async fn publish(Path(path): Path<BranchPath>, write: Write<Publish>) -> Result<Response> {
    locked!(write, path.agent, |scope, request| scope.publish(&path.branch, request))
}

/// Preview restoring or undoing a version
#[utoipa::path(get, path = "/v1/agents/{agent}/branches/{branch}/revert", params(BranchPath, RevertQuery),
    responses((status = OK, body = Preview)))]
async fn preview_revert(
    Path(path): Path<BranchPath>,
    Query(query): Query<RevertQuery>,
    mut call: Call,
) -> Result<Json<Preview>> {
    let action = Action::Revert { branch: path.branch, mode: query.mode, version: query.version };
    call.read(&path.agent).await?.preview(action).await.map(Json)
}

/// Restore or undo a version, into the draft
#[utoipa::path(post, path = "/v1/agents/{agent}/branches/{branch}/revert", params(BranchPath),
    request_body = Revert, responses((status = OK, body = DraftWritten)))]
async fn revert(Path(path): Path<BranchPath>, write: Write<Revert>) -> Result<Response> {
    locked!(write, path.agent, |scope, request| scope.revert(&path.branch, request))
}
