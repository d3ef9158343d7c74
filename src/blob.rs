//! Bytes stored under their digest, in a local folder or an S3 bucket.

use std::io::ErrorKind::{QuotaExceeded, StorageFull};
use std::sync::Arc;

use bytes::Bytes;
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt};
use url::Url;

use crate::limits;
use crate::protocol::Digest;

#[derive(Clone)]
pub struct Blobs {
    objects: Arc<dyn ObjectStore>,
    /// A write waits for room on a full disk.
    pub patient: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum BlobError {
    #[error("file storage failed: {0}")]
    Storage(object_store::Error),
    #[error("the server's disk is full. Try again when an administrator has made room")]
    Full,
    #[error("the storage folder cannot be made: {0}")]
    Folder(#[from] std::io::Error),
    #[error("the stored file {} is damaged; restore the storage from a backup", .0.as_str())]
    Damaged(Digest),
}

impl From<object_store::Error> for BlobError {
    fn from(error: object_store::Error) -> Self {
        let mut causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        let full = causes.any(|cause| {
            cause
                .downcast_ref::<std::io::Error>()
                .is_some_and(|cause| matches!(cause.kind(), StorageFull | QuotaExceeded))
        });
        if full { Self::Full } else { Self::Storage(error) }
    }
}

impl Blobs {
    pub fn folder(folder: &std::path::Path) -> Result<Self, BlobError> {
        std::fs::create_dir_all(folder)?;
        Ok(Self { objects: Arc::new(LocalFileSystem::new_with_prefix(folder)?.with_fsync(true)), patient: false })
    }

    /// Credentials, region and endpoint come from the `AWS_*` variables.
    pub fn bucket(url: &Url) -> Result<Self, BlobError> {
        let bucket = AmazonS3Builder::from_env().with_bucket_name(url.host_str().unwrap_or_default()).build()?;
        Ok(Self { objects: Arc::new(PrefixStore::new(bucket, url.path())), patient: false })
    }

    /// The bytes are durable when this returns.
    pub async fn put(&self, bytes: Bytes) -> Result<Digest, BlobError> {
        let digest = Digest::of(&bytes);
        match self.objects.head(&location(&digest)).await {
            Ok(_) => {}
            Err(object_store::Error::NotFound { .. }) => self.write(&digest, bytes).await?,
            Err(error) => return Err(error.into()),
        }
        Ok(digest)
    }

    async fn write(&self, digest: &Digest, bytes: Bytes) -> Result<(), BlobError> {
        let mut told = false;
        loop {
            match self.objects.put(&location(digest), bytes.clone().into()).await.map_err(BlobError::from) {
                Err(BlobError::Full) if self.patient => {
                    if !std::mem::replace(&mut told, true) {
                        tracing::error!("the run waits until the disk has room for its files");
                    }
                    tokio::time::sleep(limits::POLL).await;
                }
                done => return done.map(drop),
            }
        }
    }

    pub async fn get(&self, digest: &Digest) -> Result<Bytes, BlobError> {
        let bytes = self.objects.get(&location(digest)).await?.bytes().await?;
        if Digest::of(&bytes) == *digest { Ok(bytes) } else { Err(BlobError::Damaged(digest.clone())) }
    }
}

fn location(digest: &Digest) -> Path {
    let (folder, name) = digest.as_str().split_at_checked(2).unwrap_or_default();
    Path::from_iter(["blobs", folder, name])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn damaged_bytes_are_an_error_and_never_served() {
        let folder = tempfile::tempdir().unwrap();
        let blobs = Blobs::folder(folder.path()).unwrap();
        let digest = blobs.put("hello".into()).await.unwrap();
        assert_eq!(blobs.get(&digest).await.unwrap(), "hello");
        std::fs::write(folder.path().join(location(&digest).as_ref()), "jello").unwrap();
        assert!(matches!(blobs.get(&digest).await, Err(BlobError::Damaged(_))));
    }
}
