//! Lists in pages. A cursor is the sort key of the last item, so later writes never shift a page.

use super::error::{Error, Result, ensure};
use crate::wire::{MAX_PAGE_ITEMS, Page, Paging, code};

const DEFAULT_ITEMS: u32 = 100;

pub struct Window {
    pub limit: usize,
    pub cursor: Option<String>,
}

impl Window {
    pub fn new(paging: Paging) -> Result<Self> {
        let limit = paging.limit.unwrap_or(DEFAULT_ITEMS);
        ensure!(
            (1..=MAX_PAGE_ITEMS).contains(&limit),
            code::INVALID_REQUEST,
            "limit must be 1 to {MAX_PAGE_ITEMS}"
        );
        Ok(Self { limit: limit as usize, cursor: paging.cursor.filter(|cursor| !cursor.is_empty()) })
    }

    /// How many rows to read: the extra one tells whether there is another page.
    pub fn rows(&self) -> i64 {
        self.limit as i64 + 1
    }

    pub fn after_name(&self) -> &str {
        self.cursor.as_deref().unwrap_or_default()
    }

    /// The cursor of a list sorted by number, or `start` for its first page.
    pub fn number_or(&self, start: i64) -> Result<i64> {
        self.cursor.as_ref().map_or(Ok(start), |cursor| cursor.parse().map_err(|_| bad_cursor()))
    }

    pub fn page<T, K: ToString>(&self, mut items: Vec<T>, key: impl Fn(&T) -> K) -> Page<T> {
        let more = items.len() > self.limit;
        items.truncate(self.limit);
        Page { next_cursor: items.last().filter(|_| more).map(|item| key(item).to_string()), items }
    }
}

pub fn bad_cursor() -> Error {
    Error::invalid("the cursor is not one that this list gave; start again without it")
}
