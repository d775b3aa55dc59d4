//! One attempt on the wire, and what its failure proves.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, LOCATION, RETRY_AFTER};
use tokio::time::Instant;
use tracing::Instrument;
use url::Url;

use super::{Http, Request, Response, trace};

/// Room for a proposal's two revisions of the largest configuration, each with all its sides.
const MAX_ANSWER_BYTES: usize = 128 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;

pub struct Fault {
    /// It holds no token, query or body.
    pub cause: String,
    pub effect: Effect,
    /// Another attempt could go better.
    pub transient: bool,
    pub retry_after: Option<Duration>,
}

pub enum Effect {
    /// No connection was made.
    NotSent,
    /// The server pointed elsewhere and did nothing.
    Redirected,
    /// A 4xx other than 408: the server did nothing.
    Rejected(Response),
    Unknown,
}

impl Http {
    pub(super) async fn attempt(
        &self,
        client: &reqwest::Client,
        request: &Request,
        url: &Url,
        retries: usize,
        deadline: Instant,
    ) -> Result<Response, Fault> {
        let method = reqwest::Method::from(request.method);
        let (span, traceparent) = trace::start(self.trace_id, &method, url, retries);
        let mut builder = client
            .request(method, url.clone())
            .header(ACCEPT, "application/json")
            .header("traceparent", traceparent)
            .timeout(deadline.saturating_duration_since(Instant::now()));
        if let Some(body) = &request.body {
            builder = builder.header(CONTENT_TYPE, "application/json").body(body.clone());
        }
        let answer = self.exchange(builder).instrument(span.clone()).await;
        if let Err(fault) = &answer {
            span.record("error", &fault.cause);
        }
        answer
    }

    async fn exchange(&self, builder: reqwest::RequestBuilder) -> Result<Response, Fault> {
        let mut answer = builder.send().await.map_err(|error| self.broken(&error))?;
        let status = answer.status();
        tracing::Span::current().record("http.response.status_code", status.as_u16());
        let host = self.endpoint.host();
        if status.is_success() {
            let body = read(&mut answer, MAX_ANSWER_BYTES).await.map_err(|error| self.broken(&error))?;
            let body = body.ok_or_else(|| Fault {
                cause: format!("the answer of {host} is larger than {} MB", MAX_ANSWER_BYTES >> 20),
                effect: Effect::Unknown,
                transient: false,
                retry_after: None,
            })?;
            return Ok(Response { status: status.as_u16(), body: body.into(), replayed: false });
        }
        let retry_after = header(&answer, RETRY_AFTER).and_then(wait_of);
        let mut cause = format!("{host} answered {status}");
        let effect = match status.as_u16() {
            // Not 302 or 303, with which some servers acknowledge a write.
            301 | 307 | 308 => Effect::Redirected,
            status @ (400..=407 | 409..=499) => {
                // The status is the proof, so a body that breaks off changes nothing.
                let body = read(&mut answer, MAX_ERROR_BYTES).await.ok().flatten().unwrap_or_default();
                Effect::Rejected(Response {
                    status,
                    body: self.endpoint.without_token(&body).into(),
                    replayed: false,
                })
            }
            _ => Effect::Unknown,
        };
        if let Some(target) = header(&answer, LOCATION).and_then(|target| answer.url().join(target).ok()) {
            let origin = self.endpoint.without_token(target.origin().ascii_serialization().as_bytes());
            cause += &format!(", a redirect to {} that is not followed", origin.to_str_lossy());
        }
        let transient = matches!(status.as_u16(), 408 | 429 | 500 | 502 | 503 | 504);
        Err(Fault { cause, effect, transient, retry_after })
    }

    fn broken(&self, error: &reqwest::Error) -> Fault {
        let (host, root) = (self.endpoint.host(), root_cause(error));
        let (cause, effect, transient) = if error.is_connect() {
            (
                format!("cannot connect to {host}: {root}"),
                Effect::NotSent,
                error.is_timeout() || may_pass(root),
            )
        } else if error.is_timeout() {
            let seconds = self.endpoint.deadline().as_secs_f32();
            (format!("{host} did not answer within the deadline of {seconds} s"), Effect::Unknown, true)
        } else {
            (format!("the connection to {host} broke: {root}"), Effect::Unknown, true)
        };
        Fault { cause, effect, transient, retry_after: None }
    }
}

/// `None` if there is more than `limit`.
async fn read(answer: &mut reqwest::Response, limit: usize) -> reqwest::Result<Option<Vec<u8>>> {
    if answer.content_length().is_some_and(|length| length > limit as u64) {
        return Ok(None);
    }
    let mut body = Vec::new();
    while let Some(chunk) = answer.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

fn header(answer: &reqwest::Response, name: HeaderName) -> Option<&str> {
    answer.headers().get(name)?.to_str().ok()
}

/// `Retry-After` is a number of seconds or a date.
fn wait_of(value: &str) -> Option<Duration> {
    let until = || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    value.parse().ok().map(Duration::from_secs).or_else(until)
}

/// The innermost error. The outer ones repeat the URL with its query.
pub fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error)
}

/// An unknown host or a bad certificate does not mend by waiting.
fn may_pass(error: &(dyn Error + 'static)) -> bool {
    use ErrorKind::*;
    error.downcast_ref::<io::Error>().is_some_and(|error| {
        matches!(
            error.kind(),
            ConnectionRefused
                | ConnectionReset
                | ConnectionAborted
                | BrokenPipe
                | UnexpectedEof
                | TimedOut
                | HostUnreachable
                | NetworkUnreachable
                | NetworkDown
        )
    })
}
