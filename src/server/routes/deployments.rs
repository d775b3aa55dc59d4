//! Routes for traffic splits and the live configuration.

use axum::Json;
use axum::extract::{Path, Query};
use axum::response::Response;
use utoipa_axum::routes;

use super::Routes;
use super::extract::{AgentPath, Write, locked};
use crate::server::agent::Call;
use crate::server::error::Result;
use crate::server::page::Window;
use crate::wire::{Deploy, Deployed, Deployment, Live, LiveQuery, Page, Paging};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_deployment, deploy))
        .routes(routes!(list_deployments))
        .routes(routes!(live))
}

/// The current traffic split
#[utoipa::path(get, path = "/v1/agents/{agent}/deployment", params(AgentPath),
    responses((status = OK, body = Deployment)))]
async fn get_deployment(Path(path): Path<AgentPath>, mut call: Call) -> Result<Json<Deployment>> {
    call.read(&path.agent).await?.deployment().await.map(Json)
}

/// Replace the traffic split
#[utoipa::path(put, path = "/v1/agents/{agent}/deployment", params(AgentPath),
    request_body = Deploy, responses((status = OK, body = Deployed)))]
async fn deploy(Path(path): Path<AgentPath>, write: Write<Deploy>) -> Result<Response> {
    locked!(write, path.agent, |scope, request| scope.deploy(request))
}

/// Traffic splits, newest first
#[utoipa::path(get, path = "/v1/agents/{agent}/deployments", params(AgentPath, Paging),
    responses((status = OK, body = Page<Deployment>)))]
async fn list_deployments(
    Path(path): Path<AgentPath>,
    window: Window,
    mut call: Call,
) -> Result<Json<Page<Deployment>>> {
    call.read(&path.agent).await?.deployments(window).await.map(Json)
}

/// The configuration for one of an application's callers
#[utoipa::path(get, path = "/v1/agents/{agent}/live", params(AgentPath, LiveQuery),
    responses((status = OK, body = Live)))]
async fn live(
    Path(path): Path<AgentPath>,
    Query(query): Query<LiveQuery>,
    mut call: Call,
) -> Result<Json<Live>> {
    call.read(&path.agent).await?.live(&query.key).await.map(Json)
}
