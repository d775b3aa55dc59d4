//! The merge engine.
