//! Plain data shared by every layer.

mod choices;
mod conflict;
mod digest;
mod history;
mod matching;
mod operation;
mod preview;
mod text;

pub use choices::*;
pub use conflict::*;
pub use digest::*;
pub use history::*;
pub use matching::*;
pub use operation::*;
pub use preview::*;
pub use text::*;
