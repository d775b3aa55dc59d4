//! The one HTTP policy: reads retry, writes are sent once, and a token goes only where it belongs.

mod attempt;
mod endpoint;
mod request;
mod trace;

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use bytes::Bytes;
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;
use tokio::time::{Instant, sleep};

use self::attempt::{Effect, Fault};
pub use self::endpoint::{Endpoint, Options, Token, install_tls_provider};
pub use self::request::{Kind, Method, Request};
use super::{Error, Observer, Result};

const MAX_RETRIES: usize = 10;
const FIRST_PAUSE: Duration = Duration::from_millis(50);
/// Jitter adds up to as much again.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Turns a 4xx other than 408 into the refusal that it stands for. Each service spells these in its
/// own way, and the body may be anything at all.
pub type Explain = fn(&Response) -> Error;

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    pub body: Bytes,
    /// An earlier attempt may have applied, so this can be its result, repeated.
    pub replayed: bool,
}

/// A service's address, its token, and the connections to it. Clones share the connections.
#[derive(Clone)]
pub struct Http {
    endpoint: Arc<Endpoint>,
    explain: Explain,
    client: Arc<OnceCell<reqwest::Client>>,
    trace_id: u128,
}

impl Http {
    /// Connects to nothing, and sets up no TLS, until the first request.
    pub fn new(endpoint: Endpoint, explain: Explain) -> Self {
        Self { endpoint: Arc::new(endpoint), explain, client: Arc::default(), trace_id: fastrand::u128(1..) }
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Sends the request, and reads a success as JSON.
    pub async fn json<T: DeserializeOwned>(&self, request: &Request, observer: &Observer) -> Result<T> {
        self.decode(request, &self.send(request, observer).await?)
    }

    /// A success that cannot be read leaves the outcome of a write unknown.
    pub fn decode<T: DeserializeOwned>(&self, request: &Request, response: &Response) -> Result<T> {
        serde_json::from_slice(&response.body).map_err(|error| {
            // The error's own text can quote the body.
            let cause = format!(
                "the answer of {} is not the JSON expected (line {}, column {})",
                self.endpoint.host(),
                error.line(),
                error.column()
            );
            match request.kind {
                Kind::Read => Error::refused("bad_answer", format!("{cause}; check the server's address")),
                _ => Error::Unknown { message: cause },
            }
        })
    }

    /// Answers only with a 2xx. The error is [`Error::Unknown`] exactly when the request is a write
    /// that may have applied. Dropping the future ends the attempt and any wait.
    pub async fn send(&self, request: &Request, observer: &Observer) -> Result<Response> {
        let url = self.endpoint.url_of(request)?;
        let client = self.client.get_or_try_init(|| self.endpoint.clone().client()).await?;
        let deadline = Instant::now() + self.endpoint.deadline();
        let mut pauses = ExponentialBuilder::new()
            .with_min_delay(FIRST_PAUSE)
            .with_max_delay(LONGEST_PAUSE)
            .with_max_times(if request.kind == Kind::Write { 0 } else { MAX_RETRIES })
            .with_jitter()
            .build();
        let (mut retries, mut in_doubt) = (0, false);
        loop {
            let attempt = self.attempt(client, request, &url, retries, deadline);
            let fault = match self.with_countdown(attempt, deadline, observer).await {
                Ok(response) => return Ok(Response { replayed: in_doubt, ..response }),
                Err(fault) => fault,
            };
            in_doubt |= request.kind != Kind::Read && matches!(fault.effect, Effect::Unknown);
            let left = deadline.saturating_duration_since(Instant::now());
            let pause = pauses.next().map(|pause| pause.max(fault.retry_after.unwrap_or_default()));
            let Some(pause) = pause.filter(|pause| fault.transient && *pause < left) else {
                return Err(self.give_up(fault, in_doubt));
            };
            retries += 1;
            observer.note(format!(
                "{}; retry {retries} of {MAX_RETRIES} in {:.1} s, {} s to the deadline",
                fault.cause,
                pause.as_secs_f32(),
                left.as_secs()
            ));
            sleep(pause).await;
        }
    }

    async fn with_countdown<T>(
        &self,
        work: impl Future<Output = T>,
        deadline: Instant,
        observer: &Observer,
    ) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            match tokio::time::timeout(Duration::from_secs(1), &mut work).await {
                Ok(done) => return done,
                Err(_) => observer.note(format!(
                    "waiting for {}, {} s to the deadline",
                    self.endpoint.host(),
                    deadline.saturating_duration_since(Instant::now()).as_secs()
                )),
            }
        }
    }

    fn give_up(&self, fault: Fault, in_doubt: bool) -> Error {
        let Fault { cause, effect, retry_after, .. } = fault;
        let later = retry_after.map_or("later".into(), |wait| format!("in {} s", wait.as_secs()));
        match effect {
            // Whatever the last attempt met, an earlier one may have applied.
            _ if in_doubt => Error::Unknown { message: cause },
            Effect::NotSent => Error::refused(
                "unreachable",
                format!("{cause}; check the address, and that the server is running"),
            ),
            Effect::Redirected => Error::refused(
                "redirected",
                format!("{cause}; if you trust that address, pass it as --server"),
            ),
            Effect::Rejected(Response { status: 429, .. }) => {
                Error::refused("rate_limited", format!("{cause}; try again {later}"))
            }
            Effect::Rejected(response) => (self.explain)(&response),
            Effect::Unknown => Error::refused("unavailable", format!("{cause}; try again {later}")),
        }
    }
}
