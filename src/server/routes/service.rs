//! Routes about the service itself, and about the caller.

use axum::extract::{Path, State};
use axum::{Extension, Json};
use serde_json::value::RawValue;
use utoipa::openapi::OpenApi;
use utoipa_axum::routes;
use uuid::Uuid;

use super::{App, Routes};
use crate::server::agent::Call;
use crate::server::error::{Result, ensure};
use crate::server::store::args;
use crate::wire::{
    Caller, Capabilities, Health, MAX_BODY_BYTES, MAX_CONFIG_BYTES, Transaction, TransactionStatus, code,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(health))
        .routes(routes!(capabilities))
        .routes(routes!(openapi))
        .routes(routes!(me))
        .routes(routes!(transaction))
}

/// Whether the server can reach its database
#[utoipa::path(get, path = "/v1/health", security(), responses((status = OK, body = Health)))]
async fn health(State(app): State<App>) -> Result<Json<Health>> {
    app.store.read().await?.number("SELECT MAX(number) FROM tiebreak_format", args![]).await?;
    Ok(Json(Health { status: "ok".into() }))
}

/// What this server can do, and its limits
#[utoipa::path(get, path = "/v1/capabilities", responses((status = OK, body = Capabilities)))]
async fn capabilities(State(app): State<App>) -> Json<Capabilities> {
    Json(Capabilities {
        receipts: app.receipts,
        server_version: env!("CARGO_PKG_VERSION").into(),
        max_body_bytes: MAX_BODY_BYTES,
        max_config_bytes: MAX_CONFIG_BYTES,
    })
}

/// This document
#[utoipa::path(get, path = "/v1/openapi.json", responses((status = OK, body = Object)))]
async fn openapi() -> Json<OpenApi> {
    Json(super::openapi())
}

/// Whose token this is
#[utoipa::path(get, path = "/v1/me", responses((status = OK, body = Caller)))]
async fn me(Extension(caller): Extension<Caller>) -> Json<Caller> {
    Json(caller)
}

/// Whether one of the caller's writes has landed, and its result
#[utoipa::path(get, path = "/v1/transactions/{id}", params(("id" = Uuid, Path)),
    responses((status = OK, body = Transaction)))]
async fn transaction(
    State(app): State<App>,
    Path(id): Path<Uuid>,
    mut call: Call,
) -> Result<Json<Transaction>> {
    ensure!(app.receipts, code::NOT_FOUND, "this server keeps no receipts; read the history instead");
    let receipt = call.tx.receipt(&call.caller.user, id).await?;
    let result = receipt.map(|(_, result)| RawValue::from_string(result)).transpose()?;
    let status =
        if result.is_some() { TransactionStatus::Published } else { TransactionStatus::NotPublished };
    Ok(Json(Transaction { status, result }))
}
