//! Plain data shared by every layer.

mod branch;
mod choices;
mod command;
mod conflict;
mod digest;
mod history;
mod matching;
mod operation;
mod preview;
mod proposal;
mod text;
mod traffic;

pub use branch::*;
pub use choices::*;
pub use command::*;
pub use conflict::*;
pub use digest::*;
pub use history::*;
pub use matching::*;
pub use operation::*;
pub use preview::*;
pub use proposal::*;
pub use text::*;
pub use traffic::*;
