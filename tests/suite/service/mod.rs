//! The client of the review service.
