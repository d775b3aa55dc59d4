//! The review service, as a client.
