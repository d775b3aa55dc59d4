//! Routes that read history.

use axum::Json;
use axum::extract::{Path, Query};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Routes;
use super::extract::{AgentPath, BranchPath};
use crate::server::agent::Call;
use crate::server::error::Result;
use crate::server::page::Window;
use crate::wire::{Blame, BlameQuery, Event, LogQuery, Page, Paging, Snapshot, TimelineQuery, Version};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct VersionPath {
    agent: String,
    /// An id, the start of one, or a branch for its tip.
    version: String,
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_versions))
        .routes(routes!(get_version))
        .routes(routes!(blame))
        .routes(routes!(timeline))
}

/// A branch's versions, newest first
#[utoipa::path(get, path = "/v1/agents/{agent}/branches/{branch}/versions", params(BranchPath, LogQuery, Paging),
    responses((status = OK, body = Page<Version>)))]
async fn list_versions(
    Path(path): Path<BranchPath>,
    Query(query): Query<LogQuery>,
    window: Window,
    mut call: Call,
) -> Result<Json<Page<Version>>> {
    call.read(&path.agent).await?.history(&path.branch, query, window).await.map(Json)
}

/// A version and its configuration
#[utoipa::path(get, path = "/v1/agents/{agent}/versions/{version}", params(VersionPath),
    responses((status = OK, body = Snapshot)))]
async fn get_version(Path(path): Path<VersionPath>, mut call: Call) -> Result<Json<Snapshot>> {
    call.read(&path.agent).await?.snapshot(&path.version).await.map(Json)
}

/// The version that last changed a field or a line
#[utoipa::path(get, path = "/v1/agents/{agent}/versions/{version}/blame", params(VersionPath, BlameQuery),
    responses((status = OK, body = Blame)))]
async fn blame(
    Path(path): Path<VersionPath>,
    Query(query): Query<BlameQuery>,
    mut call: Call,
) -> Result<Json<Blame>> {
    call.read(&path.agent).await?.blame(&path.version, query).await.map(Json)
}

/// Versions, merges, approvals and deployments, newest first
#[utoipa::path(get, path = "/v1/agents/{agent}/timeline", params(AgentPath, TimelineQuery, Paging),
    responses((status = OK, body = Page<Event>)))]
async fn timeline(
    Path(path): Path<AgentPath>,
    Query(query): Query<TimelineQuery>,
    window: Window,
    mut call: Call,
) -> Result<Json<Page<Event>>> {
    call.read(&path.agent).await?.timeline(query, window).await.map(Json)
}
