//! Reads a .zip or a .tar.gz into memory. Nothing is written to a path that the archive names.

use std::cell::Cell;
use std::io::{self, Cursor, Read};

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use tar::EntryType;
use zip::ZipArchive;

use super::{Imported, Intake, IntakeError};
use crate::limits;
use crate::protocol::text::{root_cause, single_line};

/// The most that a tar entry's headers may take, including a long name.
const HEADER_BYTES: u64 = 64 * 1024;

/// Reads an archive under the rules for imports. Its first bytes tell its format. This blocks, so
/// call it off the async runtime.
pub fn unpack(archive: &[u8]) -> Result<Imported, IntakeError> {
    let mut intake = Intake::default();
    match archive {
        [b'P', b'K', ..] => read_zip(archive, &mut intake)?,
        [0x1f, 0x8b, ..] => read_tar(archive, &mut intake)?,
        _ => return Err(IntakeError::Format),
    }
    intake.finish(true)
}

/// Reads a zip. Its whole directory is checked against the limits before anything is inflated.
fn read_zip(archive: &[u8], intake: &mut Intake) -> Result<(), IntakeError> {
    let mut zip = ZipArchive::new(Cursor::new(archive)).map_err(damaged)?;
    let mut wanted = Vec::new();

    for index in 0..zip.len() {
        let entry = zip.by_index_raw(index).map_err(damaged)?;
        // macOS writes UTF-8 without saying so, and Windows PowerShell writes backslashes.
        let name = match std::str::from_utf8(entry.name_raw()) {
            Ok(name) => name.replace('\\', "/"),
            Err(_) => entry.name().map_err(damaged)?.replace('\\', "/"),
        };

        if let Some(path) = intake.register(&name)?
            && !name.ends_with('/')
        {
            intake.reserve(&path, entry.size())?;
            wanted.push((index, path));
        }
    }

    for (index, path) in wanted {
        let entry = zip.by_index(index).map_err(damaged)?;
        let is_link = entry.is_symlink();
        let size = entry.size();
        let bytes = read_entry(entry, size)?;

        if is_link {
            intake.skip(path, &String::from_utf8_lossy(&bytes))?
        } else {
            intake.add(path, bytes)
        }
    }

    Ok(())
}

fn read_tar(archive: &[u8], intake: &mut Intake) -> Result<(), IntakeError> {
    let allowance = Cell::new(HEADER_BYTES);
    let mut tar = tar::Archive::new(LimitedReader {
        inner: MultiGzDecoder::new(archive),
        allowance: &allowance,
    });

    for entry in tar.entries().map_err(damaged)? {
        let entry = entry.map_err(damaged)?;
        let kind = entry.header().entry_type();
        let size = entry.size();
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let target =
            String::from_utf8_lossy(&entry.link_name_bytes().unwrap_or_default()).into_owned();
        let path = intake.register(&name)?;

        if let Some(path) = &path
            && kind.is_file()
        {
            intake.reserve(path, size)?;
        }
        if entry.raw_file_position().saturating_add(size) > limits::IMPORT_UNPACKED_BYTES {
            return Err(IntakeError::Bulk);
        }

        allowance.set(size + HEADER_BYTES);
        match (path, kind) {
            (None, _) | (_, EntryType::Directory | EntryType::XGlobalHeader) => {}
            (Some(path), EntryType::Regular) => intake.add(path, read_entry(entry, size)?),
            (Some(path), EntryType::Link) => copy_hard_link(intake, path, &target)?,
            (Some(path), _) => intake.skip(path, &target)?,
        }
    }

    // Read to the end, because the checksum comes last.
    allowance.set(limits::FILE_BYTES);
    io::copy(&mut tar.into_inner(), &mut io::sink()).map_err(damaged)?;
    Ok(())
}

/// Adds a copy of the file that a hard link names, or skips the link if there is no such file.
fn copy_hard_link(intake: &mut Intake, path: String, target: &str) -> Result<(), IntakeError> {
    let target = intake.register(target)?;
    let Some(bytes) = target.and_then(|target| intake.get(&target).cloned()) else {
        return intake.skip(path, "");
    };

    intake.reserve(&path, bytes.len() as u64)?;
    intake.add(path, bytes);
    Ok(())
}

/// A reader that fails once its allowance is used up.
///
/// The tar reader would hold a name of any length in memory, so it is allowed only as many bytes as
/// the current entry accounts for.
struct LimitedReader<'a, R> {
    inner: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let Some(left) = self.allowance.get().checked_sub(count as u64) else {
            return Err(io::Error::other("an entry's header is too long"));
        };

        self.allowance.set(left);
        Ok(count)
    }
}

/// Reads an entry, which must have exactly the size that it claims.
fn read_entry(entry: impl Read, size: u64) -> Result<Bytes, IntakeError> {
    let mut bytes = Vec::new();
    entry
        .take(size + 1)
        .read_to_end(&mut bytes)
        .map_err(damaged)?;
    if bytes.len() as u64 != size {
        return Err(IntakeError::Damaged(
            "a file does not have the size that it claims".into(),
        ));
    }

    Ok(bytes.into())
}

fn damaged(error: impl std::error::Error + 'static) -> IntakeError {
    IntakeError::Damaged(single_line(&root_cause(&error), 200))
}
