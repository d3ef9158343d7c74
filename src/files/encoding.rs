//! Compresses files for HTTP, and caches the bytes that are served.
//!
//! A site's compressed forms are stored with it. A preview is soon replaced, so its compressed
//! forms are made on demand.

use std::io::{self, Write};

use bytes::Bytes;
use flate2::write::GzEncoder;
use quick_cache::Weighter;
use quick_cache::sync::Cache;

use super::{Entry, Files, Tree};
use crate::blob::BlobError;
use crate::protocol::ids::Digest;

/// A smaller file fits one packet anyway.
const MIN_COMPRESSED_BYTES: u64 = 512;
/// A media type that contains one of these is worth compressing.
const COMPRESSIBLE_TYPES: [&str; 5] = ["text/", "script", "json", "xml", "wasm"];

const BROTLI_BUFFER_BYTES: usize = 1 << 16;
const BROTLI_WINDOW_BITS: u32 = 22;

const CACHE_BYTES: u64 = 32 << 20;
/// About what a cache entry takes beside its bytes.
const CACHE_ENTRY_OVERHEAD: u64 = 128;

/// An HTTP content encoding.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Encoding {
    Brotli,
    Gzip,
}

/// How much time to spend on compressing.
#[derive(Clone, Copy)]
enum Effort {
    /// For a result that is soon replaced.
    Quick,
    /// For a result that is kept.
    Thorough,
}

impl Encoding {
    /// Returns the name in `Accept-Encoding` and `Content-Encoding`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Brotli => "br",
            Self::Gzip => "gzip",
        }
    }

    /// Returns whether a file of this name and size gains from being compressed.
    pub fn is_worthwhile(path: &str, size: u64) -> bool {
        let media_type = mime_guess::from_path(path).first_raw().unwrap_or_default();

        size >= MIN_COMPRESSED_BYTES
            && COMPRESSIBLE_TYPES
                .iter()
                .any(|part| media_type.contains(part))
    }

    /// Compresses bytes on a blocking thread.
    async fn compress(self, bytes: Bytes, effort: Effort) -> Bytes {
        tokio::task::spawn_blocking(move || self.compress_blocking(&bytes, effort))
            .await
            .expect("compressing does not panic")
            .expect("memory takes any write")
            .into()
    }

    fn compress_blocking(self, bytes: &[u8], effort: Effort) -> io::Result<Vec<u8>> {
        let level = match effort {
            Effort::Quick => 4,
            Effort::Thorough => 9,
        };

        match self {
            Self::Brotli => {
                let mut writer = brotli::CompressorWriter::new(
                    Vec::new(),
                    BROTLI_BUFFER_BYTES,
                    level,
                    BROTLI_WINDOW_BITS,
                );
                writer.write_all(bytes)?;
                Ok(writer.into_inner())
            }
            Self::Gzip => {
                let mut writer = GzEncoder::new(Vec::new(), flate2::Compression::new(level));
                writer.write_all(bytes)?;
                writer.finish()
            }
        }
    }
}

/// A file's digest, and its encoding if the bytes were compressed on demand.
type CacheKey = (Digest, Option<Encoding>);

/// The bytes of recently served files.
pub(super) struct ServedCache(Cache<CacheKey, Bytes, WeighBySize>);

#[derive(Clone)]
struct WeighBySize;

impl Weighter<CacheKey, Bytes> for WeighBySize {
    fn weight(&self, _: &CacheKey, bytes: &Bytes) -> u64 {
        bytes.len() as u64 + CACHE_ENTRY_OVERHEAD
    }
}

impl Default for ServedCache {
    fn default() -> Self {
        Self(Cache::with_weighter(64, CACHE_BYTES, WeighBySize))
    }
}

impl Files {
    /// Stores both compressed forms of each file that gains from them, and notes them in the tree.
    pub async fn precompress(&self, tree: &mut Tree) -> Result<(), BlobError> {
        for (path, entry) in &mut tree.0 {
            if !Encoding::is_worthwhile(path.as_str(), entry.size) {
                continue;
            }

            let bytes = self.get(&entry.hash).await?;
            let (brotli, gzip) = tokio::join!(
                Encoding::Brotli.compress(bytes.clone(), Effort::Thorough),
                Encoding::Gzip.compress(bytes, Effort::Thorough)
            );
            entry.brotli = Some(self.put(brotli).await?);
            entry.gzip = Some(self.put(gzip).await?);
        }

        Ok(())
    }

    /// Reads a file as [`Self::get`] does, and caches it because it is likely to be asked for
    /// again.
    pub async fn get_cached(&self, digest: &Digest) -> Result<Bytes, BlobError> {
        let key = (digest.clone(), None);
        self.served
            .0
            .get_or_insert_async(&key, self.get(digest))
            .await
    }

    /// Returns a file's compressed form: the stored one, or else one that is made now and cached.
    pub async fn get_compressed(
        &self,
        entry: &Entry,
        encoding: Encoding,
    ) -> Result<Bytes, BlobError> {
        let stored = match encoding {
            Encoding::Brotli => &entry.brotli,
            Encoding::Gzip => &entry.gzip,
        };
        if let Some(digest) = stored {
            return self.get_cached(digest).await;
        }

        let key = (entry.hash.clone(), Some(encoding));
        let compress = async {
            let bytes = self.get(&entry.hash).await?;
            Ok(encoding.compress(bytes, Effort::Quick).await)
        };
        self.served.0.get_or_insert_async(&key, compress).await
    }
}
