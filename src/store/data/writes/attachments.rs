//! Ties files to the documents that hold them, and deletes a file when the last one lets it go.

use indexmap::IndexMap;
use sqlx::AssertSqlSafe;

use super::DataWrite;
use crate::limits;
use crate::protocol::data::{
    CollectionPolicy, DataSet, Document, DocumentError, Fields, FileInfo, Requester,
};
use crate::store::CommitError;
use crate::store::data::files::{self, FileRow, RELEASE_FILES};
use crate::store::log::context::CommitContext;

impl CommitContext<'_> {
    /// Adds a file's row, if the data set has room for it.
    pub(super) async fn start_upload(
        &mut self,
        write: &DataWrite,
        file: &FileInfo,
    ) -> Result<(), CommitError> {
        let (divisor, share) = write.share();
        if let Some(max) = write.limits.files_mb.get() {
            let used = files::total_bytes(&mut *self.db, self.id).await?;
            let room = (i64::from(max) << 20) / divisor;
            if used.kept + file.size.max(limits::SMALLEST_FILE_BYTES) > room {
                let limit = format!("{share} limit of {max} MiB of files (data.files_mb)");
                return Err(DocumentError::Full(limit).into());
            }

            // Otherwise replacing one file again and again would fill the disk.
            if used.released > 2 * room {
                let limit = format!(
                    "{share} limit of {} MiB of deleted files in a day",
                    2 * u64::from(max)
                );
                return Err(DocumentError::Full(limit).into());
            }
        }

        sqlx::query(
            "INSERT INTO data_files (channel_id, id, uploader_id, name, media_type, size, chunks,
                                     state, changed_at)
             VALUES ($1, $2, $3, $4, $5, $6, '[]', 'uploading', $7)",
        )
        .bind(self.id)
        .bind(&file.id)
        .bind(write.requester.id())
        .bind(&file.name)
        .bind(&file.r#type)
        .bind(file.size)
        .bind(self.now)
        .execute(&mut *self.db)
        .await?;
        Ok(())
    }

    /// Brings a document's `files` up to date with its fields, which were `old_fields`. Fails if a
    /// `file` field names a file that the requester may not attach.
    ///
    /// A file stays for as long as any field has its id, whatever type that field has now. So a
    /// version that knows nothing of the field loses no file.
    pub(super) async fn attach_files(
        &mut self,
        policy: &CollectionPolicy,
        old_fields: &Fields,
        document: &mut Document,
        requester: &Requester,
    ) -> Result<(), CommitError> {
        let mut known: Vec<FileInfo> = document.files.values().cloned().collect();
        for (field, id) in policy.new_files(old_fields, &document.fields) {
            if known.iter().any(|file| file.id == id) {
                continue;
            }

            match files::fetch(&mut *self.db, self.id, &id).await? {
                Some(file) if may_attach(&file, requester) => known.push(file.info()),
                _ => {
                    let message = format!("`{field}` must be the id of a file that you uploaded");
                    return Err(DocumentError::field(&field, message).into());
                }
            }
        }
        if known.is_empty() {
            return Ok(());
        }

        document.files = IndexMap::new();
        for (name, value) in &document.fields {
            let value = value.value();
            if let Some(file) = known.iter().find(|file| value == file.id) {
                document.files.insert(name.clone(), file.clone());
            }
        }
        Ok(())
    }

    /// Records that a stored document holds its files.
    pub(super) async fn link_files(&mut self, document: &Document) -> sqlx::Result<()> {
        for file in document.files.values() {
            sqlx::query(
                "INSERT INTO document_files (document_id, channel_id, file_id) VALUES ($1, $2, $3)
                 ON CONFLICT DO NOTHING",
            )
            .bind(&document.id)
            .bind(self.id)
            .bind(&file.id)
            .execute(&mut *self.db)
            .await?;

            sqlx::query(
                "UPDATE data_files SET state = 'attached' WHERE channel_id = $1 AND id = $2",
            )
            .bind(self.id)
            .bind(&file.id)
            .execute(&mut *self.db)
            .await?;
        }
        Ok(())
    }

    /// Gives this data set the files that a document has in `source`. Both share their bytes.
    pub(super) async fn copy_files(
        &mut self,
        source: &DataSet,
        document: &mut Document,
    ) -> sqlx::Result<()> {
        for (field, file) in document.files.clone() {
            let copied = sqlx::query(
                "INSERT INTO data_files
                 SELECT $1, id, uploader_id, name, media_type, size, chunks, state, changed_at
                 FROM data_files WHERE channel_id = $2 AND id = $3 AND state = 'attached'
                 ON CONFLICT (channel_id, id) DO UPDATE SET chunks = excluded.chunks",
            )
            .bind(self.id)
            .bind(source.channel())
            .bind(&file.id)
            .execute(&mut *self.db)
            .await?;

            // The file was deleted after its document was read.
            if copied.rows_affected() == 0 {
                document.files.shift_remove(&field);
            }
        }
        Ok(())
    }

    /// Deletes those of these files that no document holds any more.
    pub(super) async fn delete_unless_attached(&mut self, files: &[&FileInfo]) -> sqlx::Result<()> {
        for file in files {
            let sql = format!(
                "{RELEASE_FILES} WHERE channel_id = $2 AND id = $3 AND NOT EXISTS (
                     SELECT 1 FROM document_files WHERE channel_id = $2 AND file_id = $3)"
            );
            sqlx::query(AssertSqlSafe(sql))
                .bind(self.now)
                .bind(self.id)
                .bind(&file.id)
                .execute(&mut *self.db)
                .await?;
        }
        Ok(())
    }
}

/// Only its uploader may attach a file. A stranger shows that by knowing its id, which nobody else
/// can learn before it is attached.
fn may_attach(file: &FileRow, requester: &Requester) -> bool {
    if !requester.is_bound_by_rules {
        return true;
    }

    match &file.uploader_id {
        Some(uploader) => requester.id() == Some(uploader),
        None => !file.is_attached(),
    }
}
