//! Parts that any screen can use.

mod chrome;
mod diff_view;
mod fetched;
mod field;
mod groups;
mod list;
mod page;
mod pane;
mod row;
mod table;

pub use chrome::{badge, banner, column};
pub use diff_view::{DiffView, Note, diff_of, load_diff};
pub use fetched::{Fetched, Pulse};
pub use field::{EditorRows, draw_field};
pub use groups::Groups;
pub use list::{FILES, List, shorten_path, sidebar};
pub use page::{Page, Scroll, age, describe_version};
pub use pane::{Goal, Pane, Showing};
pub use row::{Row, Rows, Tint, colour_request, find, find_row};
pub use table::{cell, contents, title_bar, widest};
