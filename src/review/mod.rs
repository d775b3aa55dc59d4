//! A review's life as a pure state machine, and the journalled writes that end it.
//! The screen and the headless modes both drive this code.

mod deliver;
mod earlier;
mod error;
mod export;
mod journal;
mod problems;
mod session;
mod state;
mod submission;

pub use deliver::Settlement;
pub use earlier::{Earlier, EarlierChoice, Fate, Moved, MovedConflict};
pub use error::Error;
pub use export::Export;
pub use journal::{Journal, JournalError, OpenWrite, SavedReview, Slot, Unsettled};
pub use problems::{problems, result_of};
pub use session::{Confirmed, Session};
pub use state::{Comment, Position, Review, Snapshot, Subject};
pub use submission::{Edit, Submission};
