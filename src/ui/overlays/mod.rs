//! Small screens that sit on top of another.

mod help;
mod notice;
mod palette;
mod picker;
mod prompt;

pub use help::Help;
pub use notice::Notice;
pub use palette::Palette;
pub use picker::{Candidate, Picker, fuzzy};
pub use prompt::Prompt;
