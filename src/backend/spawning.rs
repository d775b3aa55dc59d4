//! Keeps Ctrl-Z and the start of a child process apart.
//!
//! A child that is stopped before its `exec` holds its parent in `vfork`. The parent then never
//! stops, and the shell waits for it for ever.

use std::sync::{PoisonError, RwLock};

static STARTING: RwLock<()> = RwLock::new(());

/// For a child that starts in the background while the screen is up.
pub fn start_child<T>(spawn: impl FnOnce() -> T) -> T {
    let _starting = STARTING.read().unwrap_or_else(PoisonError::into_inner);
    spawn()
}

pub fn while_no_child_starts<T>(work: impl FnOnce() -> T) -> T {
    let _alone = STARTING.write().unwrap_or_else(PoisonError::into_inner);
    work()
}
