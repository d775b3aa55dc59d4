//! Turning a request into a transaction: a snapshot for a read, and a receipt for a write.

use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Query, Request};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;
use uuid::Uuid;

use super::App;
use crate::model::Hasher;
use crate::server::agent::Call;
use crate::server::error::{Error, Result};
use crate::server::page::Window;
use crate::server::store::json;
use crate::wire::{Caller, MAX_BODY_BYTES, code};

const BODY_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct AgentPath {
    pub agent: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct BranchPath {
    pub agent: String,
    /// Percent-encoded, slashes included.
    pub branch: String,
}

pub fn too_large() -> Error {
    Error::new(code::TOO_LARGE, format_args!("the request is over {MAX_BODY_BYTES} bytes; send less"))
}

fn caller(parts: &Parts) -> Result<Caller> {
    parts.extensions.get().cloned().ok_or_else(|| Error::internal("a route is not behind the guard"))
}

/// A read, all of which sees one moment.
impl FromRequestParts<App> for Call {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        Ok(Self { caller: caller(parts)?, tx: app.store.read().await?, transaction_id: None })
    }
}

impl FromRequestParts<App> for Window {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        Self::new(Query::try_from_uri(&parts.uri).map_err(Error::invalid)?.0)
    }
}

/// A write that has been read whole, and has not yet begun.
pub struct Write<T> {
    app: App,
    caller: Caller,
    request: T,
    /// The transaction id, and the hash of the request that it stands for.
    receipt: Option<(Uuid, String)>,
}

impl<T: DeserializeOwned + Serialize + Send> FromRequest<App> for Write<T> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        #[derive(Deserialize)]
        struct Identified {
            transaction_id: Option<Uuid>,
        }
        let (parts, body) = request.into_parts();
        let (caller, method, uri) = (caller(&parts)?, parts.method.clone(), parts.uri.clone());
        let request: T = if method == Method::DELETE {
            Query::try_from_uri(&uri).map_err(Error::invalid)?.0
        } else {
            parse(&read_body(Request::from_parts(parts, body)).await?)?
        };
        // Written out again, so that the layout of a body does not make it another request.
        let plain = json(&request)?;
        let id = serde_json::from_str::<Identified>(&plain)?.transaction_id.filter(|_| app.receipts);
        let receipt =
            id.map(|id| (id, Hasher::new().with(method.as_str()).with(uri.path()).with(plain).finish()));
        Ok(Self { app: app.clone(), caller, request, receipt })
    }
}

async fn read_body(request: Request) -> Result<Bytes> {
    let length =
        request.headers().get(CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse::<u64>().ok());
    if length.is_some_and(|length| length > MAX_BODY_BYTES as u64) {
        return Err(too_large());
    }
    match tokio::time::timeout(BODY_TIMEOUT, Bytes::from_request(request, &())).await {
        Ok(Ok(body)) => Ok(body),
        Ok(Err(refusal)) if refusal.status() == StatusCode::PAYLOAD_TOO_LARGE => Err(too_large()),
        Ok(Err(refusal)) => Err(Error::invalid(refusal)),
        Err(_) => Err(Error::new(code::REQUEST_TIMEOUT, "the body did not arrive in time; send it again")),
    }
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    // serde would also read a list as the fields in order.
    if !body.trim_ascii_start().starts_with(b"{") {
        return Err(Error::invalid("the body must be a JSON object"));
    }
    serde_json::from_slice(body).map_err(|error| Error::invalid(format_args!("the body is refused: {error}")))
}

impl<T> Write<T> {
    /// Runs `work` at most once for its transaction id. The write and its receipt commit together,
    /// and before the answer; a failure leaves neither.
    pub async fn run<R: Serialize>(
        self,
        work: impl for<'a> FnOnce(&'a mut Call, T) -> BoxFuture<'a, Result<R>>,
    ) -> Result<Response> {
        let Self { app, caller, request, receipt } = self;
        let answer = |body: String| ([(CONTENT_TYPE, "application/json")], body).into_response();
        let mut tx = app.store.write().await?;
        if let Some((id, request_hash)) = &receipt
            && let Some(first) = tx.claim(&caller.user, *id, request_hash).await?
        {
            return Ok(answer(first));
        }
        let mut call = Call { tx, caller, transaction_id: receipt.map(|(id, _)| id) };
        let result = json(&work(&mut call, request).await?)?;
        if let Some(id) = call.transaction_id {
            call.tx.keep_result(&call.caller.user, id, &result).await?;
        }
        call.tx.commit().await?;
        Ok(answer(result))
    }
}

/// The body of a handler that writes to an agent: `locked!(write, agent, |scope, request| work)`.
macro_rules! locked {
    ($write:ident, $agent:expr, |$scope:ident, $request:pat_param| $work:expr) => {
        $write
            .run(|call, $request| {
                Box::pin(async move {
                    let mut $scope = call.lock(&$agent).await?;
                    $work.await
                })
            })
            .await
    };
}
pub(super) use locked;
