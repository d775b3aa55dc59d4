//! Operations on real git repositories.
