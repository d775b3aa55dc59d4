//! The review service, over HTTP.
