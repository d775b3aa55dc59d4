//! The HTTP interface. Each handler only unpacks its request; the rules are in `agent`.

mod agents;
mod deployments;
mod drafts;
mod extract;
mod guard;
mod history;
mod merges;
mod proposals;
mod service;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn, from_fn_with_state};
use tokio::sync::Semaphore;
use utoipa::OpenApi as _;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;

use super::Store;
use crate::wire::{ErrorBody, MAX_BODY_BYTES};

#[derive(Clone)]
struct App {
    store: Store,
    receipts: bool,
    slow_reads: Arc<Semaphore>,
}

type Routes = OpenApiRouter<App>;

#[derive(utoipa::OpenApi)]
#[openapi(
    info(
        title = "tiebreak review service",
        version = "1",
        description = "Versioned agent configurations, with previews, drafts, proposals and deployments."
    ),
    components(schemas(ErrorBody)),
    security(("token" = []))
)]
struct Description;

fn routes() -> Routes {
    let parts = [
        service::routes(),
        agents::routes(),
        history::routes(),
        merges::routes(),
        drafts::routes(),
        proposals::routes(),
        deployments::routes(),
    ];
    parts.into_iter().fold(Routes::with_openapi(Description::openapi()), Routes::merge)
}

pub fn router(store: Store, receipts: bool) -> Router {
    let app = App { store, receipts, slow_reads: Arc::new(Semaphore::new(guard::SLOW_READS)) };
    Router::from(routes())
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(from_fn_with_state(app.clone(), guard::pace))
        .layer(from_fn_with_state(app.clone(), guard::authorize))
        .layer(from_fn(guard::supervise))
        .with_state(app)
}

/// The OpenAPI document, which `assets/openapi.json` is a copy of.
pub fn openapi() -> OpenApi {
    let mut document = routes().into_openapi();
    let scheme = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", scheme);
    let failure = ResponseBuilder::new()
        .description("A failure, which `error.code` names")
        .content("application/json", Content::new(Some(Ref::from_schema_name("ErrorBody"))))
        .build();
    for path in document.paths.paths.values_mut() {
        let operations = [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete];
        for operation in operations.into_iter().flatten() {
            operation.responses.responses.insert("default".into(), failure.clone().into());
        }
    }
    document
}
