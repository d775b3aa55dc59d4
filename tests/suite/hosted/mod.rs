//! The hosted backends, against a stateful stand-in for each service.

pub mod elevenlabs;
pub mod host;
mod screens;
pub mod spiral;
