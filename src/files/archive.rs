//! Files as a zip.

use std::io::{Cursor, Write};

use bytes::Bytes;
use tokio::sync::Semaphore;
use zip::ZipWriter;
use zip::result::ZipResult;
use zip::write::SimpleFileOptions;

use super::{Files, Tree};
use crate::blob::BlobError;

/// Each takes a core, and its tree's size in memory twice.
static PACKING: Semaphore = Semaphore::const_new(2);

impl Files {
    /// The tree and any `others`, all in one `folder`. The same files always give the same bytes.
    pub async fn zip(&self, tree: &Tree, mut others: Vec<(String, Bytes)>, folder: &str) -> Result<Vec<u8>, BlobError> {
        let (turn, folder) = (PACKING.acquire().await, folder.to_owned());
        for (path, entry) in tree.iter() {
            others.push((path.to_string(), self.get(&entry.hash).await?));
        }
        let packed = tokio::task::spawn_blocking(move || (pack(&folder, others), turn).0).await;
        Ok(packed.ok().and_then(Result::ok).expect("memory takes any write, and a tree's paths differ"))
    }
}

/// It blocks.
pub fn pack(folder: &str, entries: impl IntoIterator<Item = (impl std::fmt::Display, Bytes)>) -> ZipResult<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, bytes) in entries {
        zip.start_file(format!("{folder}/{path}"), SimpleFileOptions::default().unix_permissions(0o644))?;
        zip.write_all(&bytes)?;
    }
    Ok(zip.finish()?.into_inner())
}
