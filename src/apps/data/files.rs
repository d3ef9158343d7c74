//! Takes and gives out the files of documents.
//!
//! A file is stored as blobs of one size. So neither an upload nor a download is ever in memory
//! whole, a range reads only its own pieces, and backups and garbage collection need nothing new.

use std::ops::Range;
use std::pin::pin;

use bytes::{Bytes, BytesMut};
use futures_util::{Stream, StreamExt};
use tokio::time::{Instant, timeout_at};

use super::{DataError, OpenCollection};
use crate::apps::DataPermissions;
use crate::blob::{BlobError, Blobs};
use crate::limits;
use crate::protocol::data::{DocumentError, FieldType, FileInfo};
use crate::protocol::ids::{Digest, DocumentId, random_bytes};
use crate::store::{DataChange, StoreError};

/// The size of each of a file's blobs but the last. Stored files depend on this value.
const CHUNK_BYTES: usize = 1 << 20;

/// A file that may be read.
pub struct StoredFile {
    pub info: FileInfo,
    blobs: Blobs,
    chunks: Vec<Digest>,
}

/// What an upload has stored so far.
#[derive(Default)]
struct Progress {
    size: i64,
    chunks: Vec<Digest>,
}

impl DataPermissions {
    /// Fails unless the requester may write to some collection that has a `file` field.
    pub fn require_upload(&self) -> Result<(), DataError> {
        let mut has_file_field = false;
        for (name, schema) in &self.policy.shown.schemas {
            if schema
                .declared()
                .any(|(_, spec)| spec.kind == FieldType::File)
            {
                has_file_field = true;

                let collection = self.open(name.clone());
                let rule = &collection.policy.rule;
                let may_update = collection.may(&rule.update) && collection.may(&rule.read);
                if may_update || collection.may(&rule.create.for_creating()) {
                    return Ok(());
                }
            }
        }

        if has_file_field {
            return Err(self.refusal("upload files".to_owned()));
        }
        Err(DataError::Forbidden(
            "upload files, since no collection has a `file` field".to_owned(),
        ))
    }

    /// Stores a file, which its uploader can then put into a `file` field. `size` is its length, if
    /// that is known beforehand.
    pub async fn upload_file<E: Send>(
        &self,
        name: &str,
        size: Option<u64>,
        body: impl Stream<Item = Result<Bytes, E>> + Send + 'static,
    ) -> Result<FileInfo, DataError> {
        self.require_upload()?;
        let name = file_name(name)?;

        let max_mb = self
            .storage
            .config
            .data
            .file_mb
            .get()
            .unwrap_or(limits::LARGEST_FILE_MB);
        let max = u64::from(max_mb) << 20;
        if size.is_some_and(|size| size > max) {
            return Err(DataError::FileTooLarge(max_mb));
        }

        let file = FileInfo {
            // The id is all that shows a stranger to be the uploader, so it cannot be guessed.
            id: format!("file_{}", hex::encode(random_bytes::<16>())),
            size: size.unwrap_or(max) as i64,
            r#type: mime_guess::from_path(&name)
                .first_or_octet_stream()
                .to_string(),
            name,
        };

        // In a task of its own, the upload gives back its reserved room even if its client leaves.
        let permissions = self.clone();
        let task = tokio::spawn(async move { permissions.store_file(file, max_mb, body).await });
        task.await.map_err(StoreError::interrupted)?
    }

    async fn store_file<E>(
        &self,
        mut file: FileInfo,
        max_mb: u32,
        body: impl Stream<Item = Result<Bytes, E>>,
    ) -> Result<FileInfo, DataError> {
        self.commit(vec![DataChange::StartUpload(file.clone())], None)
            .await?;

        let mut progress = Progress::default();
        let result = progress
            .store(&self.storage.blobs, body, file.size, max_mb)
            .await;
        let chunks = result.is_ok().then_some(progress.chunks.as_slice());
        self.storage
            .store
            .end_upload(&self.set, &file.id, progress.size, chunks)
            .await?;

        file.size = progress.size;
        result.map(|()| file)
    }
}

impl Progress {
    /// Stores a body of at most `reserved` bytes, a chunk at a time.
    async fn store<E>(
        &mut self,
        blobs: &Blobs,
        body: impl Stream<Item = Result<Bytes, E>>,
        reserved: i64,
        max_mb: u32,
    ) -> Result<(), DataError> {
        let broken = |how: &str| DocumentError::Invalid(format!("the upload {how}"));
        // It ends well before its row can be taken for that of an abandoned one.
        let deadline = Instant::now() + limits::UPLOAD_TIMEOUT / 2;

        let mut body = pin!(body);
        let mut buffer = BytesMut::new();
        loop {
            let patience = deadline.min(Instant::now() + limits::WRITE_TIMEOUT);
            match timeout_at(patience, body.next())
                .await
                .map_err(|_| broken("took too long"))?
            {
                Some(part) => buffer.extend_from_slice(&part.map_err(|_| broken("broke off"))?),
                None => break,
            }
            if self.size + buffer.len() as i64 > reserved {
                return Err(DataError::FileTooLarge(max_mb));
            }

            while buffer.len() >= CHUNK_BYTES {
                self.put(blobs, buffer.split_to(CHUNK_BYTES)).await?;
            }
        }

        if !buffer.is_empty() {
            self.put(blobs, buffer).await?;
        }
        Ok(())
    }

    async fn put(&mut self, blobs: &Blobs, chunk: BytesMut) -> Result<(), BlobError> {
        self.size += chunk.len() as i64;
        self.chunks.push(blobs.put(chunk.freeze()).await?);
        Ok(())
    }
}

impl OpenCollection {
    /// Returns the file in a document's field, if the document may be read.
    pub async fn find_file(&self, id: &DocumentId, field: &str) -> Result<StoredFile, DataError> {
        let DataPermissions { storage, set, .. } = &self.permissions;
        let document = self
            .find_document(id)
            .await?
            .ok_or(DocumentError::Missing)?;
        let info = document.files.get(field).ok_or(DataError::NoSuchFile)?;
        let row = storage
            .store
            .data_file(set, &info.id)
            .await?
            .ok_or(DataError::NoSuchFile)?;

        Ok(StoredFile {
            info: row.info(),
            blobs: storage.blobs.clone(),
            chunks: row.chunks,
        })
    }
}

impl StoredFile {
    /// Streams a range of the file's bytes, which must lie within it.
    pub fn read(self, range: Range<usize>) -> impl Stream<Item = Result<Bytes, BlobError>> {
        async_stream::try_stream! {
            for index in range.start / CHUNK_BYTES..range.end.div_ceil(CHUNK_BYTES) {
                let chunk = self.blobs.get(&self.chunks[index]).await?;
                let offset = index * CHUNK_BYTES;
                yield chunk.slice(range.start.saturating_sub(offset)..chunk.len().min(range.end - offset));
            }
        }
    }
}

/// Returns a file's name without its folders, and without characters that could disguise it.
fn file_name(given: &str) -> Result<String, DocumentError> {
    let is_hidden =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let last_part = given.rsplit(['/', '\\']).next().unwrap_or_default();
    let name = last_part.replace(is_hidden, "").trim().to_owned();

    if !(1..=limits::FILE_NAME_CHARS).contains(&name.chars().count()) {
        let message = format!(
            "a file's `name` has 1 to {} characters",
            limits::FILE_NAME_CHARS
        );
        return Err(DocumentError::field("name", message));
    }
    Ok(name)
}
