//! Routes that preview and execute merges and rebases.

use axum::Json;
use axum::extract::{Path, Query};
use axum::response::Response;
use utoipa_axum::routes;

use super::Routes;
use super::extract::{AgentPath, Write, locked};
use crate::server::agent::Call;
use crate::server::error::Result;
use crate::wire::{Action, Landed, Merge, MergeQuery, Preview, Rebase, RebaseQuery, State, StateQuery};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_state))
        .routes(routes!(preview_merge, merge))
        .routes(routes!(preview_rebase, rebase))
}

/// All that a preview can be bound to
#[utoipa::path(get, path = "/v1/agents/{agent}/state", params(AgentPath, StateQuery),
    responses((status = OK, body = State)))]
async fn get_state(
    Path(path): Path<AgentPath>,
    Query(query): Query<StateQuery>,
    mut call: Call,
) -> Result<Json<State>> {
    call.read(&path.agent).await?.state(&query).await.map(Json)
}

/// Preview a merge
#[utoipa::path(get, path = "/v1/agents/{agent}/merge", params(AgentPath, MergeQuery),
    responses((status = OK, body = Preview)))]
async fn preview_merge(
    Path(path): Path<AgentPath>,
    Query(query): Query<MergeQuery>,
    mut call: Call,
) -> Result<Json<Preview>> {
    let action = Action::Merge { source: query.source, target: query.target, style: query.style };
    call.read(&path.agent).await?.preview(action).await.map(Json)
}

/// Execute a previewed merge
#[utoipa::path(post, path = "/v1/agents/{agent}/merge", params(AgentPath),
    request_body = Merge, responses((status = OK, body = Landed)))]
async fn merge(Path(path): Path<AgentPath>, write: Write<Merge>) -> Result<Response> {
    locked!(write, path.agent, |scope, request| scope.merge(request))
}

/// Preview a rebase
#[utoipa::path(get, path = "/v1/agents/{agent}/rebase", params(AgentPath, RebaseQuery),
    responses((status = OK, body = Preview)))]
async fn preview_rebase(
    Path(path): Path<AgentPath>,
    Query(query): Query<RebaseQuery>,
    mut call: Call,
) -> Result<Json<Preview>> {
    let action = Action::Rebase { source: query.source, target: query.target };
    call.read(&path.agent).await?.preview(action).await.map(Json)
}

/// Execute a previewed rebase
#[utoipa::path(post, path = "/v1/agents/{agent}/rebase", params(AgentPath),
    request_body = Rebase, responses((status = OK, body = Landed)))]
async fn rebase(Path(path): Path<AgentPath>, write: Write<Rebase>) -> Result<Response> {
    locked!(write, path.agent, |scope, request| scope.rebase(request))
}
