//! Compressed forms of a build's files. A site's are stored with it; a preview's, which is soon replaced, are made on demand.

use std::io::Write;

use bytes::Bytes;
use quick_cache::Weighter;

use super::{Entry, Files, Tree};
use crate::blob::BlobError;
use crate::protocol::ids::Digest;

/// A smaller file fits one packet anyway.
const SMALLEST: u64 = 512;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Encoding {
    Brotli,
    Gzip,
}

pub(super) type Served = quick_cache::sync::Cache<(Digest, Option<Encoding>), Bytes, BySize>;

#[derive(Clone)]
pub(super) struct BySize;

impl Weighter<(Digest, Option<Encoding>), Bytes> for BySize {
    fn weight(&self, _: &(Digest, Option<Encoding>), bytes: &Bytes) -> u64 {
        bytes.len() as u64 + 128
    }
}

impl Encoding {
    pub fn name(self) -> &'static str {
        match self {
            Self::Brotli => "br",
            Self::Gzip => "gzip",
        }
    }

    pub fn suits(path: &str, entry: &Entry) -> bool {
        let kind = mime_guess::from_path(path).first_raw().unwrap_or_default();
        entry.size >= SMALLEST
            && ["text/", "script", "json", "xml", "wasm"]
                .iter()
                .any(|word| kind.contains(word))
    }

    /// Both take a level up to 9.
    async fn apply(self, bytes: Bytes, level: u32) -> Bytes {
        let packed = tokio::task::spawn_blocking(move || match self {
            Self::Brotli => {
                let mut writer = brotli::CompressorWriter::new(Vec::new(), 1 << 16, level, 22);
                writer.write_all(&bytes).map(|()| writer.into_inner())
            }
            Self::Gzip => {
                let mut writer =
                    flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(level));
                writer.write_all(&bytes).and_then(|()| writer.finish())
            }
        });
        packed
            .await
            .ok()
            .and_then(Result::ok)
            .expect("memory takes any write")
            .into()
    }
}

impl Files {
    pub async fn precompress(&self, tree: &mut Tree) -> Result<(), BlobError> {
        for (path, entry) in &mut tree.0 {
            if Encoding::suits(path.as_str(), entry) {
                let bytes = self.get(&entry.hash).await?;
                let (brotli, gzip) = tokio::join!(
                    Encoding::Brotli.apply(bytes.clone(), 9),
                    Encoding::Gzip.apply(bytes, 9)
                );
                (entry.brotli, entry.gzip) =
                    (Some(self.put(brotli).await?), Some(self.put(gzip).await?));
            }
        }
        Ok(())
    }

    /// As [`Self::get`], for what is likely to be asked for again.
    pub async fn served(&self, digest: &Digest) -> Result<Bytes, BlobError> {
        self.served
            .get_or_insert_async(&(digest.clone(), None), self.get(digest))
            .await
    }

    pub async fn encoded(&self, entry: &Entry, encoding: Encoding) -> Result<Bytes, BlobError> {
        match if encoding == Encoding::Brotli {
            &entry.brotli
        } else {
            &entry.gzip
        } {
            Some(stored) => self.served(stored).await,
            None => {
                let make = async { Ok(encoding.apply(self.get(&entry.hash).await?, 4).await) };
                self.served
                    .get_or_insert_async(&(entry.hash.clone(), Some(encoding)), make)
                    .await
            }
        }
    }
}
