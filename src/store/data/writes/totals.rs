//! Keeps the size of each collection, and checks a data set against its limits.

use std::ops::{AddAssign, Neg};

use sqlx::FromRow;

use super::rows::Row;
use super::{DataChange, DataWrite};
use crate::limits;
use crate::protocol::data::{Collection, DocumentError};
use crate::store::CommitError;
use crate::store::log::context::CommitContext;

/// A number of documents and their bytes, or a change in those.
#[derive(Clone, Copy, Default, FromRow)]
pub struct Size {
    pub documents: i64,
    pub bytes: i64,
}

#[derive(FromRow)]
struct DataSetTotals {
    collections: i64,
    #[sqlx(flatten)]
    size: Size,
}

impl Size {
    pub fn of(rows: &[Row<'_>]) -> Self {
        Self {
            documents: rows.len() as i64,
            bytes: rows.iter().map(|row| row.bytes).sum(),
        }
    }
}

impl AddAssign for Size {
    fn add_assign(&mut self, other: Self) {
        self.documents += other.documents;
        self.bytes += other.bytes;
    }
}

impl Neg for Size {
    type Output = Self;

    fn neg(self) -> Self {
        Self {
            documents: -self.documents,
            bytes: -self.bytes,
        }
    }
}

impl DataWrite {
    /// Returns what a limit is divided by for this writer, and the words for their share of it.
    pub(super) fn share(&self) -> (i64, &'static str) {
        if self.requester.is_trusted() {
            (1, "its")
        } else {
            (2, "the half that is open to the public of its")
        }
    }
}

impl CommitContext<'_> {
    /// Adds `growth` to the totals of the row `id`, which is made if it is missing. It is a shelf's
    /// if `shelved_at` is given.
    pub(super) async fn resize(
        &mut self,
        id: &str,
        name: &Collection,
        growth: Size,
        shelved_at: Option<i64>,
    ) -> sqlx::Result<()> {
        sqlx::query(
            "INSERT INTO collections (id, channel_id, name, documents, bytes, shelved_at)
             VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (id) DO UPDATE
             SET documents = collections.documents + $4, bytes = collections.bytes + $5",
        )
        .bind(id)
        .bind(self.id)
        .bind(name)
        .bind(growth.documents)
        .bind(growth.bytes)
        .bind(shelved_at)
        .execute(&mut *self.db)
        .await?;
        Ok(())
    }

    /// Deletes the row of a collection or a shelf, if it has no documents.
    pub(super) async fn drop_if_empty(&mut self, id: &str) -> sqlx::Result<()> {
        sqlx::query("DELETE FROM collections WHERE id = $1 AND documents = 0")
            .bind(id)
            .execute(&mut *self.db)
            .await?;
        Ok(())
    }

    /// Refuses a write that has taken the data set past a limit. Only growth is refused, so a set
    /// that is over a lowered limit can still be cut down.
    ///
    /// Shelves do not count, but for the one that the write is filling.
    pub(super) async fn check_limits(
        &mut self,
        write: &DataWrite,
        growth: Size,
    ) -> Result<(), CommitError> {
        let own_shelf = match &write.change {
            DataChange::Shelve { shelf, .. } => shelf.change.as_str(),
            _ => "",
        };
        let totals: DataSetTotals = sqlx::query_as(
            "SELECT COUNT(DISTINCT name) AS collections,
                    CAST(COALESCE(SUM(documents), 0) AS BIGINT) AS documents,
                    CAST(COALESCE(SUM(bytes), 0) AS BIGINT) AS bytes
             FROM collections WHERE channel_id = $1 AND (shelved_at IS NULL OR id = $2)",
        )
        .bind(self.id)
        .bind(own_shelf)
        .fetch_one(&mut *self.db)
        .await?;

        let (divisor, share) = write.share();
        let limit = if totals.collections > limits::COLLECTIONS {
            format!("its limit of {} collections", limits::COLLECTIONS)
        } else if growth.documents > 0
            && let Some(max) = write.limits.documents.get()
            && totals.size.documents > i64::from(max) / divisor
        {
            format!("{share} limit of {max} documents (data.documents)")
        } else if growth.bytes > 0
            && let Some(max) = write.limits.size_mb.get()
            && totals.size.bytes > (i64::from(max) << 20) / divisor
        {
            format!("{share} limit of {max} MiB of data (data.size_mb)")
        } else {
            return Ok(());
        };
        Err(DocumentError::Full(limit).into())
    }
}
