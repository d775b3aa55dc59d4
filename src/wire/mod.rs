//! The bodies that the review service and its client exchange.
