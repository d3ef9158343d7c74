//! Reads a .zip or a .tar.gz into memory. Nothing is written to a path that the archive names.

use std::io::{Cursor, Read};

use bytes::Bytes;
use tar::EntryType;
use zip::ZipArchive;

use super::{Imported, Intake, IntakeError};
use crate::limits;
use crate::protocol::text::root_cause;

/// Of a tar's entry that holds a long name.
const HEADER_BYTES: u64 = 64 * 1024;

/// It blocks.
pub fn unpack(archive: &[u8]) -> Result<Imported, IntakeError> {
    let mut intake = Intake::default();
    match archive {
        [b'P', b'K', ..] => read_zip(archive, &mut intake)?,
        [0x1f, 0x8b, ..] => read_tar(archive, &mut intake)?,
        _ => return Err(IntakeError::Format),
    }
    intake.finish(true)
}

/// The directory is judged whole before anything is inflated.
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

        if let Some(path) = intake.meet(&name)?.filter(|_| !name.ends_with('/')) {
            intake.admit(&path, entry.size())?;
            wanted.push((index, path));
        }
    }

    for (index, path) in wanted {
        let entry = zip.by_index(index).map_err(damaged)?;
        let is_link = entry.is_symlink();
        let size = entry.size();
        let bytes = read(entry, size)?;

        if is_link {
            intake.skip(path, &String::from_utf8_lossy(&bytes))?
        } else {
            intake.add(path, bytes)
        }
    }

    Ok(())
}

fn read_tar(archive: &[u8], intake: &mut Intake) -> Result<(), IntakeError> {
    let room = std::cell::Cell::new(HEADER_BYTES);
    let mut tar = tar::Archive::new(Rationed(flate2::read::MultiGzDecoder::new(archive), &room));
    for entry in tar.entries().map_err(damaged)? {
        let entry = entry.map_err(damaged)?;
        let kind = entry.header().entry_type();
        let size = entry.size();
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let target =
            String::from_utf8_lossy(&entry.link_name_bytes().unwrap_or_default()).into_owned();
        let path = intake.meet(&name)?;
        if let (Some(path), true) = (&path, kind.is_file()) {
            intake.admit(path, size)?;
        }
        if entry.raw_file_position().saturating_add(size) > limits::IMPORT_UNPACKED_BYTES {
            return Err(IntakeError::Bulk);
        }

        room.set(size + HEADER_BYTES);
        match (path, kind) {
            (None, _) | (_, EntryType::Directory | EntryType::XGlobalHeader) => {}
            (Some(path), EntryType::Regular) => intake.add(path, read(entry, size)?),
            (Some(path), EntryType::Link) => match intake
                .meet(&target)?
                .and_then(|same| intake.get(&same).cloned())
            {
                Some(bytes) => intake
                    .admit(&path, bytes.len() as u64)
                    .map(|()| intake.add(path, bytes))?,
                None => intake.skip(path, "")?,
            },
            (Some(path), _) => intake.skip(path, &target)?,
        }
    }

    // The checksum comes last.
    room.set(limits::FILE_BYTES);
    std::io::copy(&mut tar.into_inner(), &mut std::io::sink())
        .map(drop)
        .map_err(damaged)
}

/// The tar reader would hold a name of any length in memory, so it gets only what the entry at hand accounts for.
struct Rationed<'a, R>(R, &'a std::cell::Cell<u64>);

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.set(
            self.1
                .get()
                .checked_sub(count as u64)
                .ok_or(std::io::Error::other("an entry's header is too long"))?,
        );
        Ok(count)
    }
}

fn read(entry: impl Read, size: u64) -> Result<Bytes, IntakeError> {
    let mut bytes = Vec::new();
    entry
        .take(size + 1)
        .read_to_end(&mut bytes)
        .map_err(damaged)?;
    let whole = bytes.len() as u64 == size;

    whole
        .then(|| bytes.into())
        .ok_or_else(|| IntakeError::Damaged("a file does not have the size that it claims".into()))
}

fn damaged(error: impl std::error::Error + 'static) -> IntakeError {
    IntakeError::Damaged(crate::protocol::text::title(&root_cause(&error), 200))
}
