//! The one HTTP policy: reads retry, writes are sent once, and secrets stay secret.
