//! How slow work reaches whoever is watching it.

use std::sync::Arc;

/// Callable from any thread.
pub trait Observe: Send + Sync {
    /// What is happening now, such as "retry 2 of 10 in 1 s". It replaces the previous note.
    fn note(&self, _text: String) {}

    /// Blocks until the screen is put away, so that a child process can prompt for a passphrase.
    /// The screen returns when the guard is dropped. Call it from a blocking thread only.
    fn borrow_terminal(&self) -> Box<dyn Send> {
        Box::new(())
    }

    /// Whoever asked no longer wants the answer. Long blocking reads check this between steps.
    fn cancelled(&self) -> bool {
        false
    }
}

pub type Observer = Arc<dyn Observe>;

/// An observer that shows nothing.
pub fn unobserved() -> Observer {
    struct Nobody;
    impl Observe for Nobody {}
    Arc::new(Nobody)
}
