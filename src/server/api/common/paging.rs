//! The query parameters and the pages of list routes.

use serde::Deserialize;
use utoipa::IntoParams;

use crate::limits;
use crate::protocol::api::Page;

/// Which page of a list to return.
#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the previous page.
    cursor: Option<String>,
    /// The size of the page, from 1 to 50. The default is 50.
    limit: Option<usize>,
    /// List only the items whose name contains this text.
    q: Option<String>,
}

/// Whose projects or runs to list.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SharedParams {
    /// List those that others have opened to the caller, instead of the caller's own.
    #[serde(default)]
    #[param(required = false)]
    pub shared: bool,
}

impl Paging {
    /// Returns the paging of a route that has a cursor of its own type, and no search.
    pub fn with_limit(limit: Option<usize>) -> Self {
        Self {
            limit,
            ..Self::default()
        }
    }

    pub fn cursor(&self) -> Option<&str> {
        self.cursor.as_deref()
    }

    /// Returns the text to search names for, which is empty if every name will do.
    pub fn search(&self) -> &str {
        self.q.as_deref().unwrap_or_default().trim()
    }

    /// Returns how many rows to read: one more than a page, to tell whether another page follows.
    pub fn rows_to_read(&self) -> usize {
        self.page_size() + 1
    }

    /// Makes a page of rows that were read with the limit [`Self::rows_to_read`].
    pub fn page<T>(&self, mut rows: Vec<T>, cursor_of: impl Fn(&T) -> String) -> Page<T> {
        let mut next = None;
        if rows.len() > self.page_size() {
            rows.truncate(self.page_size());
            next = rows.last().map(cursor_of);
        }

        Page { items: rows, next }
    }

    fn page_size(&self) -> usize {
        self.limit
            .unwrap_or(limits::LIST_PAGE)
            .clamp(1, limits::LIST_PAGE)
    }
}

/// Returns a whole list as one page, for a route that is never paged.
pub fn single_page<T>(items: impl IntoIterator<Item = T>) -> Page<T> {
    Page {
        items: items.into_iter().collect(),
        next: None,
    }
}
