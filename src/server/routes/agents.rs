//! Routes for agents and their branches.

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
    Agent, Branch, BranchQuery, BranchUpdated, CreateAgent, CreateBranch, Deleted, Page, Paging, PlainWrite,
    StandingQuery, UpdateBranch,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_agents, create_agent))
        .routes(routes!(get_agent, delete_agent))
        .routes(routes!(list_branches, create_branch))
        .routes(routes!(get_branch, update_branch))
}

/// Agents, by name
#[utoipa::path(get, path = "/v1/agents", params(Paging), responses((status = OK, body = Page<Agent>)))]
async fn list_agents(window: Window, mut call: Call) -> Result<Json<Page<Agent>>> {
    call.agents(window).await.map(Json)
}

/// Create an agent, with its first version on main
#[utoipa::path(post, path = "/v1/agents", request_body = CreateAgent, responses((status = OK, body = Agent)))]
async fn create_agent(write: Write<CreateAgent>) -> Result<Response> {
    write.run(|call, request| Box::pin(call.create_agent(request))).await
}

/// One agent
#[utoipa::path(get, path = "/v1/agents/{agent}", params(AgentPath), responses((status = OK, body = Agent)))]
async fn get_agent(Path(path): Path<AgentPath>, mut call: Call) -> Result<Json<Agent>> {
    Ok(Json(call.read(&path.agent).await?.agent))
}

/// Delete an agent, with all its history and drafts
#[utoipa::path(delete, path = "/v1/agents/{agent}", params(AgentPath, PlainWrite),
    responses((status = OK, body = Deleted)))]
async fn delete_agent(Path(path): Path<AgentPath>, write: Write<PlainWrite>) -> Result<Response> {
    locked!(write, path.agent, |scope, _| scope.delete())
}

/// Branches, by name
#[utoipa::path(get, path = "/v1/agents/{agent}/branches", params(AgentPath, BranchQuery, Paging),
    responses((status = OK, body = Page<Branch>)))]
async fn list_branches(
    Path(path): Path<AgentPath>,
    Query(query): Query<BranchQuery>,
    window: Window,
    mut call: Call,
) -> Result<Json<Page<Branch>>> {
    call.read(&path.agent).await?.branches(query, window).await.map(Json)
}

/// Create a branch
#[utoipa::path(post, path = "/v1/agents/{agent}/branches", params(AgentPath),
    request_body = CreateBranch, responses((status = OK, body = Branch)))]
async fn create_branch(Path(path): Path<AgentPath>, write: Write<CreateBranch>) -> Result<Response> {
    locked!(write, path.agent, |scope, request| scope.create_branch(request))
}

/// One branch
#[utoipa::path(get, path = "/v1/agents/{agent}/branches/{branch}", params(BranchPath, StandingQuery),
    responses((status = OK, body = Branch)))]
async fn get_branch(
    Path(path): Path<BranchPath>,
    Query(query): Query<StandingQuery>,
    mut call: Call,
) -> Result<Json<Branch>> {
    call.read(&path.agent).await?.branch_against(&path.branch, query.against).await.map(Json)
}

/// Change a branch's settings
#[utoipa::path(patch, path = "/v1/agents/{agent}/branches/{branch}", params(BranchPath),
    request_body = UpdateBranch, responses((status = OK, body = BranchUpdated)))]
async fn update_branch(Path(path): Path<BranchPath>, write: Write<UpdateBranch>) -> Result<Response> {
    locked!(write, path.agent, |scope, request| scope.update_branch(&path.branch, request))
}
