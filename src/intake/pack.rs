//! Writes files as a zip.

use std::io::{Cursor, Write};

use bytes::Bytes;
use zip::ZipWriter;
use zip::result::ZipResult;
use zip::write::SimpleFileOptions;

/// Returns a zip that has the entries inside one folder. This blocks, so call it off the async
/// runtime.
pub fn pack(
    folder: &str,
    entries: impl IntoIterator<Item = (impl std::fmt::Display, Bytes)>,
) -> ZipResult<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, bytes) in entries {
        zip.start_file(
            format!("{folder}/{path}"),
            SimpleFileOptions::default().unix_permissions(0o644),
        )?;
        zip.write_all(&bytes)?;
    }

    Ok(zip.finish()?.into_inner())
}
