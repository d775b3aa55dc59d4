//! `tiebreak serve`: the review service.
//!
//! `routes` is HTTP, `agent` holds the rules, and `store` is the database. A request runs in one
//! database transaction, and writes to one agent take turns, even across replicas.

mod agent;
mod error;
mod input;
mod page;
mod routes;
mod store;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

pub use error::Error;
pub use routes::openapi;
pub use store::{OpenError, Store, Token};

/// How long requests in progress get to finish once the server is told to stop.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub listen: SocketAddr,
    /// Without receipts, transaction ids are ignored.
    pub receipts: bool,
}

impl Default for Options {
    /// Any free port on loopback.
    fn default() -> Self {
        Self { listen: (Ipv4Addr::LOCALHOST, 0).into(), receipts: true }
    }
}

/// A running server. Dropping it stops it without waiting.
pub struct Server {
    address: SocketAddr,
    stop: oneshot::Sender<()>,
    task: JoinHandle<io::Result<()>>,
}

impl Server {
    pub async fn start(store: Store, options: Options) -> io::Result<Self> {
        let listener = TcpListener::bind(options.listen).await?;
        let address = listener.local_addr()?;
        // A small answer must not wait for the acknowledgement of the one before it.
        let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
        let (stop, stopped) = oneshot::channel();
        let serving = axum::serve(listener, routes::router(store, options.receipts))
            .with_graceful_shutdown(async { _ = stopped.await });
        Ok(Self { address, stop, task: tokio::spawn(serving.into_future()) })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Takes no more connections, and waits for the requests in progress.
    pub async fn stop(self) {
        drop(self.stop);
        if tokio::time::timeout(GRACE, self.task).await.is_err() {
            tracing::warn!("stopping with requests still open");
        }
    }
}

/// Seconds since the Unix epoch.
fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// Keeps work that grows with a configuration's size off the threads that serve requests.
async fn compute<T: Send + 'static>(
    work: impl FnOnce() -> error::Result<T> + Send + 'static,
) -> error::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
