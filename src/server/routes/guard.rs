//! What every request passes through, whatever its route.

use axum::body::to_bytes;
use axum::extract::{MatchedPath, Request, State};
use axum::http::header::{ALLOW, AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tracing::field::Empty;
use tracing::{Instrument, debug_span, info_span};

use super::App;
use super::extract::too_large;
use crate::server::error::{Error, Result, ensure};
use crate::wire::{MAX_BODY_BYTES, READ_ONLY, Role, code};

const OPEN_ROUTE: &str = "/v1/health";
/// Half of the store's readers.
pub const SLOW_READS: usize = 4;

/// Finds the caller. Since every read is a GET, refusing all else to readers covers every route.
pub async fn authorize(State(app): State<App>, mut request: Request, next: Next) -> Result<Response> {
    if request.uri().path() == OPEN_ROUTE {
        return Ok(next.run(request).await);
    }
    let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    let bearer = header
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let (caller, fault) = match bearer {
        Some((_, secret)) => (app.store.caller(secret.trim()).await?, "the token is unknown or revoked"),
        None => (None, "the request has no token"),
    };
    let caller = caller.ok_or_else(|| {
        let next = "make one on the server with tiebreak token create USER, and set TIEBREAK_TOKEN to it";
        Error::new(code::UNAUTHORIZED, format_args!("{fault}; {next}"))
    })?;
    tracing::Span::current().record("user", &caller.user);
    let allowed = request.method().is_safe() || caller.role >= Role::Writer;
    ensure!(allowed, code::FORBIDDEN, "{READ_ONLY}");
    request.extensions_mut().insert(caller);
    Ok(next.run(request).await)
}

/// Makes the reads that can take seconds queue, so that `/live` and token checks never wait for them.
pub async fn pace(State(app): State<App>, request: Request, next: Next) -> Response {
    let uri = request.uri();
    let is_slow =
        uri.path().ends_with("/blame") || uri.query().is_some_and(|query| query.contains("against="));
    let _turn = if is_slow { app.slow_reads.acquire().await.ok() } else { None };
    next.run(request).await
}

/// Logs the request, and runs it as a task of its own: a caller that hangs up then cannot cut a
/// transaction short, and a panic is an answer like any other.
pub async fn supervise(request: Request, next: Next) -> Response {
    // The route's pattern, since the path and the query hold users' text.
    let route = request.extensions().get::<MatchedPath>().map(MatchedPath::as_str);
    let traceparent = request.headers().get("traceparent").and_then(|value| value.to_str().ok());
    let method = request.method().as_str();
    // Clients poll, so reads would drown the log.
    let span = match request.method().is_safe() {
        true => debug_span!("read", method, route, traceparent, user = Empty, status = Empty),
        false => info_span!("write", method, route, traceparent, user = Empty, status = Empty),
    };
    let mut response = match tokio::spawn(next.run(request).instrument(span.clone())).await {
        Ok(response) => as_json(response).await,
        Err(error) => Error::from(error).into_response(),
    };
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    span.record("status", response.status().as_u16());
    response
}

/// Gives the framework's own refusals the form of ours.
async fn as_json(response: Response) -> Response {
    if response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == "application/json") {
        return response;
    }
    let (parts, body) = response.into_parts();
    let text = to_bytes(body, MAX_BODY_BYTES).await.unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let error = match parts.status {
        StatusCode::NOT_FOUND => Error::new(code::NOT_FOUND, "there is no such route; see /v1/openapi.json"),
        StatusCode::METHOD_NOT_ALLOWED => {
            Error::new(code::METHOD_NOT_ALLOWED, "the route has no such method; see /v1/openapi.json")
        }
        StatusCode::PAYLOAD_TOO_LARGE => too_large(),
        status if status.is_client_error() => Error::invalid(text),
        _ => Error::internal(text),
    };
    let mut response = error.into_response();
    response.headers_mut().extend(parts.headers.get(ALLOW).map(|methods| (ALLOW, methods.clone())));
    response
}
