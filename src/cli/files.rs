//! Reading the files that users name, and writing files that hold secrets.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Result, anyhow};
use tempfile::NamedTempFile;

/// Reads up to `max_bytes + 1` bytes of a file, which is enough to tell that it is too large.
/// `kind` names the file in an error message.
pub fn read_bounded(path: &Path, kind: &str, max_bytes: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(max_bytes as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| anyhow!("cannot read the {kind} {}: {error}", path.display()))?;
    Ok(bytes)
}

/// Writes one line to a temporary file that only its owner can read, and flushes it to disk.
/// The caller persists the file under its final name.
pub fn write_private(folder: &Path, line: &str) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(folder)?;
    writeln!(file, "{line}")?;
    file.as_file().sync_all()?;
    Ok(file)
}
