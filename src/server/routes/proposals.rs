//! Routes for proposals, and their reviews and comments.

use axum::Json;
use axum::extract::{Path, Query};
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Routes;
use super::extract::{AgentPath, Write, locked};
use crate::server::agent::Call;
use crate::server::error::Result;
use crate::server::page::Window;
use crate::wire::{
    Comment, CreateComment, CreateProposal, CreateReview, Landed, MergeProposal, Page, Paging, PlainWrite,
    Preview, Proposal, ProposalDetail, ProposalQuery, Revision, UpdateProposal,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct ProposalPath {
    agent: String,
    id: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct RevisionPath {
    agent: String,
    id: String,
    revision: u32,
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_proposals, create_proposal))
        .routes(routes!(get_proposal))
        .routes(routes!(get_revision))
        .routes(routes!(preview_update, update_proposal))
        .routes(routes!(review))
        .routes(routes!(list_comments, comment))
        .routes(routes!(merge_proposal))
        .routes(routes!(close_proposal))
}

/// Proposals, newest first
#[utoipa::path(get, path = "/v1/agents/{agent}/proposals", params(AgentPath, ProposalQuery, Paging),
    responses((status = OK, body = Page<Proposal>)))]
async fn list_proposals(
    Path(path): Path<AgentPath>,
    Query(query): Query<ProposalQuery>,
    window: Window,
    mut call: Call,
) -> Result<Json<Page<Proposal>>> {
    call.read(&path.agent).await?.proposals(query, window).await.map(Json)
}

/// Propose a previewed merge or draft
#[utoipa::path(post, path = "/v1/agents/{agent}/proposals", params(AgentPath),
    request_body = CreateProposal, responses((status = OK, body = Proposal)))]
async fn create_proposal(Path(path): Path<AgentPath>, write: Write<CreateProposal>) -> Result<Response> {
    locked!(write, path.agent, |scope, request| scope.create_proposal(request))
}

/// A proposal, with its decisions, result and reviews
#[utoipa::path(get, path = "/v1/agents/{agent}/proposals/{id}", params(ProposalPath),
    responses((status = OK, body = ProposalDetail)))]
async fn get_proposal(Path(path): Path<ProposalPath>, mut call: Call) -> Result<Json<ProposalDetail>> {
    call.read(&path.agent).await?.proposal(&path.id).await.map(Json)
}

/// One revision of a proposal
#[utoipa::path(get, path = "/v1/agents/{agent}/proposals/{id}/revisions/{revision}", params(RevisionPath),
    responses((status = OK, body = Revision)))]
async fn get_revision(Path(path): Path<RevisionPath>, mut call: Call) -> Result<Json<Revision>> {
    call.read(&path.agent).await?.revision(&path.id, path.revision).await.map(Json)
}

/// Preview a proposal against the present tips
#[utoipa::path(get, path = "/v1/agents/{agent}/proposals/{id}/update", params(ProposalPath),
    responses((status = OK, body = Preview)))]
async fn preview_update(Path(path): Path<ProposalPath>, mut call: Call) -> Result<Json<Preview>> {
    call.read(&path.agent).await?.preview_update(&path.id).await.map(Json)
}

/// Bring a proposal up to date, or change its decisions
#[utoipa::path(post, path = "/v1/agents/{agent}/proposals/{id}/update", params(ProposalPath),
    request_body = UpdateProposal, responses((status = OK, body = Proposal)))]
async fn update_proposal(Path(path): Path<ProposalPath>, write: Write<UpdateProposal>) -> Result<Response> {
    locked!(write, path.agent, |scope, request| scope.update_proposal(&path.id, request))
}

/// Approve an exact result, or request changes to it
#[utoipa::path(post, path = "/v1/agents/{agent}/proposals/{id}/reviews", params(ProposalPath),
    request_body = CreateReview, responses((status = OK, body = Proposal)))]
async fn review(Path(path): Path<ProposalPath>, write: Write<CreateReview>) -> Result<Response> {
    locked!(write, path.agent, |scope, request| scope.review(&path.id, request))
}

/// A proposal's comments, oldest first
#[utoipa::path(get, path = "/v1/agents/{agent}/proposals/{id}/comments", params(ProposalPath, Paging),
    responses((status = OK, body = Page<Comment>)))]
async fn list_comments(
    Path(path): Path<ProposalPath>,
    window: Window,
    mut call: Call,
) -> Result<Json<Page<Comment>>> {
    call.read(&path.agent).await?.comments(&path.id, window).await.map(Json)
}

/// Comment on a proposal
#[utoipa::path(post, path = "/v1/agents/{agent}/proposals/{id}/comments", params(ProposalPath),
    request_body = CreateComment, responses((status = OK, body = Comment)))]
async fn comment(Path(path): Path<ProposalPath>, write: Write<CreateComment>) -> Result<Response> {
    locked!(write, path.agent, |scope, request| scope.comment(&path.id, request))
}

/// Land a proposal's result
#[utoipa::path(post, path = "/v1/agents/{agent}/proposals/{id}/merge", params(ProposalPath),
    request_body = MergeProposal, responses((status = OK, body = Landed)))]
async fn merge_proposal(Path(path): Path<ProposalPath>, write: Write<MergeProposal>) -> Result<Response> {
    locked!(write, path.agent, |scope, request| scope.merge_proposal(&path.id, request))
}

/// Close a proposal without merging it
#[utoipa::path(post, path = "/v1/agents/{agent}/proposals/{id}/close", params(ProposalPath),
    request_body = PlainWrite, responses((status = OK, body = Proposal)))]
async fn close_proposal(Path(path): Path<ProposalPath>, write: Write<PlainWrite>) -> Result<Response> {
    locked!(write, path.agent, |scope, _| scope.close_proposal(&path.id))
}
