//! A tree as a zip file.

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
    /// All in one `folder`. The same tree always gives the same bytes.
    pub async fn zip(&self, tree: &Tree, folder: &str) -> Result<Vec<u8>, BlobError> {
        let (turn, mut entries) = (PACKING.acquire().await, Vec::new());
        for (path, entry) in tree.iter() {
            entries.push((format!("{folder}/{path}"), self.get(&entry.hash).await?));
        }
        let packed = tokio::task::spawn_blocking(move || (pack(entries), turn).0).await;
        Ok(packed.ok().and_then(Result::ok).expect("memory takes any write, and a tree's paths differ"))
    }
}

fn pack(entries: Vec<(String, Bytes)>) -> ZipResult<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        zip.start_file(name, SimpleFileOptions::default().unix_permissions(0o644))?;
        zip.write_all(&bytes)?;
    }
    Ok(zip.finish()?.into_inner())
}
