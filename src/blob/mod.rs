//! Bytes stored under their digest, in a local folder or an S3 bucket.

mod cache;

use std::io::ErrorKind::{QuotaExceeded, StorageFull};
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt};
use url::Url;

use crate::limits;
use crate::protocol::ids::Digest;

pub use self::cache::DiskCache;

/// The content-addressed store that holds every file of every project.
#[derive(Clone)]
pub struct Blobs {
    objects: Arc<dyn ObjectStore>,
    /// Whether a write waits for room when the disk is full, instead of failing.
    pub wait_when_full: bool,
    /// The local cache of a bucket. It is never asked whether the bucket has a blob.
    pub cache: Option<Arc<DiskCache>>,
}

/// Where a blob is kept. Garbage collection moves a blob aside before it deletes it.
#[derive(Clone, Copy)]
pub enum BlobArea {
    Live,
    /// The blob was found unused once. It can still be read.
    Unused,
}

/// Why a blob cannot be stored or read.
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
        let mut causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| {
            cause.source()
        });
        let full = causes.any(|cause| {
            cause
                .downcast_ref::<std::io::Error>()
                .is_some_and(|cause| matches!(cause.kind(), StorageFull | QuotaExceeded))
        });

        if full {
            Self::Full
        } else {
            Self::Storage(error)
        }
    }
}

impl Blobs {
    /// Opens a store in a local folder, which is created if it is missing.
    pub fn folder(folder: &std::path::Path) -> Result<Self, BlobError> {
        std::fs::create_dir_all(folder)?;
        Ok(Self {
            objects: Arc::new(LocalFileSystem::new_with_prefix(folder)?.with_fsync(true)),
            wait_when_full: false,
            cache: None,
        })
    }

    /// Opens a store in an S3 bucket. Credentials, region and endpoint come from the `AWS_*`
    /// variables.
    pub fn bucket(url: &Url) -> Result<Self, BlobError> {
        let bucket = AmazonS3Builder::from_env()
            .with_bucket_name(url.host_str().unwrap_or_default())
            .build()?;
        Ok(Self {
            objects: Arc::new(PrefixStore::new(bucket, url.path())),
            wait_when_full: false,
            cache: None,
        })
    }

    /// Stores `bytes` and returns their digest. They are durable when this returns.
    pub async fn put(&self, bytes: Bytes) -> Result<Digest, BlobError> {
        let digest = Digest::of(&bytes);
        match self.objects.head(&BlobArea::Live.location(&digest)).await {
            Ok(_) => {}
            Err(object_store::Error::NotFound { .. }) => self.write(&digest, bytes.clone()).await?,
            Err(error) => return Err(error.into()),
        }

        if let Some(cache) = &self.cache {
            cache.put(&digest, bytes).await;
        }

        Ok(digest)
    }

    async fn write(&self, digest: &Digest, bytes: Bytes) -> Result<(), BlobError> {
        let location = BlobArea::Live.location(digest);
        let mut logged = false;
        loop {
            let result = self.objects.put(&location, bytes.clone().into()).await;
            match result.map_err(BlobError::from) {
                Ok(_) => return Ok(()),
                Err(BlobError::Full) if self.wait_when_full => {}
                Err(error) => return Err(error),
            }

            if !logged {
                tracing::error!("the run waits until the disk has room for its files");
                logged = true;
            }
            tokio::time::sleep(limits::POLL_INTERVAL).await;
        }
    }

    /// Reads a blob, and checks it against its digest.
    pub async fn get(&self, digest: &Digest) -> Result<Bytes, BlobError> {
        let Some(cache) = &self.cache else {
            return self.fetch(digest).await;
        };
        if let Some(bytes) = cache.get(digest).await {
            return Ok(bytes);
        }

        let bytes = self.fetch(digest).await?;
        cache.put(digest, bytes.clone()).await;
        Ok(bytes)
    }

    /// Checks that the storage answers. It asks for a listing, because a missing bucket answers a
    /// read just as a missing file would.
    pub async fn check(&self) -> Result<(), BlobError> {
        self.objects
            .list_with_delimiter(Some(&"ready".into()))
            .await?;
        Ok(())
    }

    async fn fetch(&self, digest: &Digest) -> Result<Bytes, BlobError> {
        let read = async |shelf: BlobArea| {
            self.objects
                .get(&shelf.location(digest))
                .await?
                .bytes()
                .await
        };
        let mut found = read(BlobArea::Live).await;

        // Garbage collection may have moved it aside, and may move it back between two reads.
        for shelf in [BlobArea::Unused, BlobArea::Live] {
            if matches!(found, Err(object_store::Error::NotFound { .. })) {
                found = read(shelf).await;
            }
        }

        let bytes = found?;
        if Digest::of(&bytes) == *digest {
            Ok(bytes)
        } else {
            Err(BlobError::Damaged(digest.clone()))
        }
    }

    /// Lists the blobs in one area, each with the time at which it was stored.
    pub fn list(
        &self,
        shelf: BlobArea,
    ) -> impl Stream<Item = Result<(Digest, i64), BlobError>> + use<> {
        self.objects
            .list(Some(&shelf.folder().into()))
            .err_into()
            .try_filter_map(move |object| async move {
                let digest =
                    Digest::from_stored(object.location.as_ref().split('/').skip(1).collect());
                let is_blob =
                    digest.as_str().len() == 64 && shelf.location(&digest) == object.location;
                Ok(is_blob.then(|| (digest, object.last_modified.timestamp_millis())))
            })
    }

    /// Moves a blob from one area to the other.
    pub async fn move_between(
        &self,
        digest: &Digest,
        from: BlobArea,
        to: BlobArea,
    ) -> Result<(), BlobError> {
        Ok(self
            .objects
            .rename(&from.location(digest), &to.location(digest))
            .await?)
    }

    /// Deletes a blob that has been moved aside.
    pub async fn discard(&self, digest: &Digest) -> Result<(), BlobError> {
        Ok(self
            .objects
            .delete(&BlobArea::Unused.location(digest))
            .await?)
    }

    /// Returns whether the storage belongs to `owner`. The first to ask becomes its owner.
    pub async fn claim(&self, owner: &str) -> Result<bool, BlobError> {
        let owner_file = Path::from("blobs/owner");
        match self.objects.get(&owner_file).await {
            Err(object_store::Error::NotFound { .. }) => {
                self.objects
                    .put(&owner_file, owner.to_owned().into())
                    .await?;
                Ok(true)
            }
            found => Ok(found?.bytes().await? == owner),
        }
    }
}

impl BlobArea {
    fn folder(self) -> &'static str {
        match self {
            Self::Live => "blobs",
            Self::Unused => "unused",
        }
    }

    fn location(self, digest: &Digest) -> Path {
        let (folder, name) = digest.as_str().split_at_checked(2).unwrap_or_default();
        Path::from_iter([self.folder(), folder, name])
    }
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

        std::fs::write(
            folder
                .path()
                .join(BlobArea::Live.location(&digest).as_ref()),
            "jello",
        )
        .unwrap();
        assert!(matches!(
            blobs.get(&digest).await,
            Err(BlobError::Damaged(_))
        ));
    }
}
