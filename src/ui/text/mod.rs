//! Bytes as rows of cells: layout, diffs, colours and editing. Nothing here knows about reviews.

pub mod diff;
pub mod editor;
pub mod layout;
pub mod lines;
pub mod rope;
pub mod syntax;
pub mod words;
