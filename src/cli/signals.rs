//! Ending work on a signal by dropping it, so that it cleans up after itself.

use std::io;

use futures_util::FutureExt;
use tokio::signal::unix::{Signal, SignalKind, signal};

/// A signal that was once listened for never ends the process by itself again.
pub struct Signals(Vec<Signal>);

impl Signals {
    pub fn listen(kinds: &[SignalKind]) -> io::Result<Self> {
        kinds.iter().copied().map(signal).collect::<io::Result<_>>().map(Self)
    }

    pub async fn arrival(&mut self) {
        futures_util::future::select_all(self.0.iter_mut().map(|signal| signal.recv().boxed())).await;
    }

    /// Drops `work` as soon as one arrives.
    pub async fn cut_short<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.arrival() => None,
            done = work => Some(done),
        }
    }
}
