//! Bounds the work of one batch, because every other writer waits for it.
//!
//! The size of the request says little of that. A short update of a large document rewrites all of
//! it, and all of its rows in the index.

use super::rows;
use crate::limits;
use crate::protocol::data::{Document, DocumentError, Requester};

/// The work that a batch has made so far.
pub struct Work {
    is_trusted: bool,
    bytes: usize,
}

impl Work {
    pub fn new(requester: &Requester) -> Self {
        Self {
            is_trusted: requester.is_trusted(),
            bytes: 0,
        }
    }

    /// Counts a write that turns `before` into `after`. Fails if `after` cannot be stored, or the
    /// batch has become too large.
    pub fn add(
        &mut self,
        before: Option<&Document>,
        after: &Document,
    ) -> Result<(), DocumentError> {
        if !self.is_trusted && rows::index_size(after) > limits::STRANGER_INDEX_ROWS {
            let max = limits::STRANGER_INDEX_ROWS;
            return Err(DocumentError::Invalid(format!(
                "a document may list {max} addresses at most"
            )));
        }

        let documents = Vec::from_iter(before.into_iter().chain([after]));
        let sizes = rows::prepare(&documents)?
            .into_iter()
            .map(|row| row.bytes as usize);
        self.bytes += sizes.max().unwrap_or_default();

        let max = if self.is_trusted {
            limits::BATCH_WORK_BYTES
        } else {
            limits::STRANGER_BATCH_WORK_BYTES
        };
        if self.bytes > max {
            let message = format!("a batch may touch {} MiB of documents at most", max >> 20);
            return Err(DocumentError::field("writes", message));
        }
        Ok(())
    }
}
