//! Deletes the data that nothing can reach any more, a little at a time so that other writers get
//! their turns.

use sqlx::AssertSqlSafe;

use super::files::RELEASE_FILES;
use crate::limits;
use crate::protocol::ids::{ChangeId, ChannelId, now_millis};
use crate::store::db::millis;
use crate::store::{Store, StoreError};

impl Store {
    /// Deletes the data of deleted projects.
    pub async fn purge_data(&self) -> Result<(), StoreError> {
        let closed: Vec<ChannelId> =
            sqlx::query_scalar("SELECT id FROM channels WHERE closed = 1 AND id LIKE 'data/%'")
                .fetch_all(&self.readers)
                .await?;

        for channel in &closed {
            let delete_documents = "
                DELETE FROM documents WHERE id IN (
                    SELECT documents.id
                    FROM collections JOIN documents ON collection_id = collections.id
                    WHERE channel_id = $1 LIMIT $2)";
            self.delete_in_batches(delete_documents, channel.as_str())
                .await?;

            let delete_events = "
                DELETE FROM events
                WHERE channel_id = $1
                  AND seq IN (SELECT seq FROM events WHERE channel_id = $1 LIMIT $2)";
            self.delete_in_batches(delete_events, channel.as_str())
                .await?;

            sqlx::query("DELETE FROM channels WHERE id = $1")
                .bind(channel)
                .execute(&self.writer)
                .await?;
        }

        Ok(())
    }

    /// Deletes what can no longer be undone, what an interrupted import left, and the files that no
    /// document took.
    pub async fn delete_unreachable_data(&self) -> Result<(), StoreError> {
        let now = now_millis();
        sqlx::query("DELETE FROM data_changes WHERE created_at <= $1")
            .bind(now - millis(limits::UNDO_LIFETIME))
            .execute(&self.writer)
            .await?;

        // A newer shelf may belong to an import that is still under way.
        let shelves: Vec<ChangeId> = sqlx::query_scalar(
            "SELECT id FROM collections
             WHERE shelved_at < $1 AND id NOT IN (SELECT id FROM data_changes)",
        )
        .bind(now - millis(limits::UPLOAD_TIMEOUT))
        .fetch_all(&self.readers)
        .await?;
        for shelf in &shelves {
            self.delete_shelf(shelf).await?;
        }

        let a_day_ago = now - millis(limits::UNATTACHED_FILE_LIFETIME);
        let release = format!(
            "{RELEASE_FILES} WHERE (state = 'uploading' AND changed_at < $2)
                                OR (state = 'uploaded' AND changed_at < $3)"
        );
        sqlx::query(AssertSqlSafe(release))
            .bind(now)
            .bind(now - millis(limits::UPLOAD_TIMEOUT))
            .bind(a_day_ago)
            .execute(&self.writer)
            .await?;
        sqlx::query("DELETE FROM data_files WHERE state = 'released' AND changed_at < $1")
            .bind(a_day_ago)
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// Deletes a shelf with its documents and their files, unless a change can still bring it back.
    pub async fn delete_shelf(&self, shelf: &ChangeId) -> Result<(), StoreError> {
        let channel: Option<ChannelId> = sqlx::query_scalar(
            "SELECT channel_id FROM collections
             WHERE id = $1 AND shelved_at IS NOT NULL AND id NOT IN (SELECT id FROM data_changes)",
        )
        .bind(shelf)
        .fetch_optional(&self.readers)
        .await?;
        let Some(channel) = channel else {
            return Ok(());
        };

        let delete_documents = "
            DELETE FROM documents
            WHERE id IN (SELECT id FROM documents WHERE collection_id = $1 LIMIT $2)";
        self.delete_in_batches(delete_documents, shelf.as_str())
            .await?;

        // The channel's lock keeps a write from taking one of the files meanwhile.
        let mut transaction = self.begin().await?;
        sqlx::query("UPDATE channels SET head = head WHERE id = $1")
            .bind(&channel)
            .execute(&mut *transaction)
            .await?;
        let release = format!(
            "{RELEASE_FILES} WHERE channel_id = $2 AND state = 'attached' AND NOT EXISTS (
                 SELECT 1 FROM document_files WHERE channel_id = $2 AND file_id = data_files.id)"
        );
        sqlx::query(AssertSqlSafe(release))
            .bind(now_millis())
            .bind(&channel)
            .execute(&mut *transaction)
            .await?;
        sqlx::query("DELETE FROM collections WHERE id = $1")
            .bind(shelf)
            .execute(&mut *transaction)
            .await?;
        Ok(transaction.commit().await?)
    }

    /// Repeats a statement until it deletes nothing. It takes `key` and the size of a batch.
    async fn delete_in_batches(&self, sql: &'static str, key: &str) -> sqlx::Result<()> {
        loop {
            let deleted = sqlx::query(sql)
                .bind(key)
                .bind(limits::DELETE_BATCH_ROWS)
                .execute(&self.writer)
                .await?;
            if deleted.rows_affected() == 0 {
                return Ok(());
            }
        }
    }
}
