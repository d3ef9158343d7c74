//! The files of apps' documents. A file's bytes are blobs of a fixed size, which its row lists.

use std::collections::HashSet;

use futures_util::TryStreamExt;
use sqlx::{AnyExecutor, FromRow};

use crate::limits;
use crate::protocol::data::{DataSet, FileInfo};
use crate::protocol::ids::{ChannelId, Digest, UserId};
use crate::protocol::text::to_json;
use crate::store::db::columns::Json;
use crate::store::{Store, StoreError};

/// The start of a statement that deletes files, so that their bytes are collected. Its first
/// argument is the time.
pub const RELEASE_FILES: &str =
    "UPDATE data_files SET state = 'released', chunks = '[]', changed_at = $1";

/// A file that has been uploaded whole.
#[derive(FromRow)]
pub struct FileRow {
    id: String,
    name: String,
    media_type: String,
    size: i64,
    pub(super) uploader_id: Option<UserId>,
    state: String,
    /// The digests of its pieces, in order.
    #[sqlx(try_from = "Json<Vec<Digest>>")]
    pub chunks: Vec<Digest>,
}

/// The size of a data set's files.
#[derive(FromRow)]
pub struct FileBytes {
    pub kept: i64,
    /// Of those that were deleted in the last day, whose bytes may still be on disk.
    pub released: i64,
}

impl FileRow {
    pub fn info(&self) -> FileInfo {
        FileInfo {
            id: self.id.clone(),
            name: self.name.clone(),
            size: self.size,
            r#type: self.media_type.clone(),
        }
    }

    /// Returns whether any document holds the file.
    pub(super) fn is_attached(&self) -> bool {
        self.state == "attached"
    }
}

impl Store {
    pub async fn data_file(&self, set: &DataSet, id: &str) -> Result<Option<FileRow>, StoreError> {
        Ok(fetch(&self.readers, &set.channel(), id).await?)
    }

    /// Returns the size of all of a data set's files, with the room that uploads have reserved.
    pub async fn file_bytes(&self, set: &DataSet) -> Result<i64, StoreError> {
        Ok(total_bytes(&self.readers, &set.channel()).await?.kept)
    }

    /// Records the end of an upload, which gives back the room that it reserved and did not use.
    /// `chunks` is `None` if it failed after `size` bytes. Those count until its row is deleted, so
    /// that broken uploads cannot fill the disk either.
    pub async fn end_upload(
        &self,
        set: &DataSet,
        id: &str,
        size: i64,
        chunks: Option<&[Digest]>,
    ) -> Result<(), StoreError> {
        sqlx::query(
            "UPDATE data_files SET size = $3, chunks = $4, state = $5
             WHERE channel_id = $1 AND id = $2",
        )
        .bind(set.channel())
        .bind(id)
        .bind(size)
        .bind(to_json(&chunks.unwrap_or_default()))
        .bind(if chunks.is_some() {
            "uploaded"
        } else {
            "uploading"
        })
        .execute(&self.writer)
        .await?;
        Ok(())
    }

    /// Returns the digests of the pieces of every app's files.
    pub(in crate::store) async fn file_chunks(&self) -> sqlx::Result<HashSet<Digest>> {
        let mut digests = HashSet::new();
        let mut lists = sqlx::query_scalar::<_, Json<Vec<Digest>>>("SELECT chunks FROM data_files")
            .fetch(&self.readers);
        while let Some(Json(chunks)) = lists.try_next().await? {
            digests.extend(chunks);
        }
        Ok(digests)
    }
}

pub async fn fetch(
    db: impl AnyExecutor<'_>,
    channel: &ChannelId,
    id: &str,
) -> sqlx::Result<Option<FileRow>> {
    // PostgreSQL refuses a text with a NUL in it, which is no file's id.
    sqlx::query_as(
        "SELECT * FROM data_files WHERE channel_id = $1 AND id = $2
           AND state IN ('uploaded', 'attached')",
    )
    .bind(channel)
    .bind(id.replace('\0', " "))
    .fetch_optional(db)
    .await
}

/// Sums a data set's files. A small one counts for more than its size, so that none is free.
pub async fn total_bytes(db: impl AnyExecutor<'_>, channel: &ChannelId) -> sqlx::Result<FileBytes> {
    sqlx::query_as(
        "SELECT CAST(COALESCE(SUM(bytes) FILTER (WHERE state <> 'released'), 0) AS BIGINT) AS kept,
                CAST(COALESCE(SUM(bytes) FILTER (WHERE state = 'released'), 0) AS BIGINT) AS released
         FROM (SELECT state, CASE WHEN size < $2 THEN $2 ELSE size END AS bytes
               FROM data_files WHERE channel_id = $1) AS files",
    )
    .bind(channel)
    .bind(limits::SMALLEST_FILE_BYTES)
    .fetch_one(db)
    .await
}
