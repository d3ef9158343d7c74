//! Reads CSV, xlsx and JSON files as documents, and writes documents as CSV and xlsx.
//!
//! A file is read in four steps. `formats` turns its bytes into rows of cells, `header` finds the
//! table among them, `fields` gives each column a field, and `values` gives each cell a value.

pub mod csv;
mod error;
mod export;
mod fields;
mod formats;
mod grid;
mod header;
mod table;
#[cfg(test)]
mod tests;
mod values;

use bytes::Bytes;
use tokio::sync::{Semaphore, SemaphorePermit};

pub use self::error::{Outline, SheetError};
pub use self::export::{CsvExport, ExportColumns, XlsxExport};
pub use self::table::{Table, read};
use crate::limits;
use crate::protocol::data::{ImportOptions, Schema};

/// Does the work of [`read`] on a thread of its own, as async code must.
pub async fn read_in_background(
    bytes: Bytes,
    options: ImportOptions,
    schema: Schema,
) -> Result<Table, SheetError> {
    in_background(move || read(&bytes, &options, &schema)).await
}

/// Waits for a [`Slot`], and runs `work` in it.
pub async fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, SheetError> + Send + 'static,
) -> Result<T, SheetError> {
    Slot::take().await.run(work).await
}

/// The right to hold a whole file in memory. A process has few, and other work waits for one.
pub struct Slot {
    _permit: SemaphorePermit<'static>,
}

impl Slot {
    pub async fn take() -> Self {
        static SLOTS: Semaphore = Semaphore::const_new(limits::CONCURRENT_SHEETS);

        let permit = SLOTS.acquire().await;
        Self {
            _permit: permit.expect("the semaphore is never closed"),
        }
    }

    /// Runs `work` on a thread of its own. The slot is kept until that ends, even if the caller has
    /// left. A parser that panics has met a damaged file.
    pub async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce() -> Result<T, SheetError> + Send + 'static,
    ) -> Result<T, SheetError> {
        let task = tokio::task::spawn_blocking(move || {
            let _slot = self;
            work()
        });

        task.await
            .unwrap_or_else(|_| Err(SheetError::new("The file is damaged. Save it again.")))
    }
}
