//! Reads a file as it grows. The file may be missing, unreadable, half written or rewritten.

use std::fs::{File, Metadata, OpenOptions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::OFlags;

use super::lines::{LineSplitter, Piece};

/// The most that is read from one file at a time, so that the other files get their turn.
const READ_BYTES: u64 = 1024 * 1024;
/// How many of the last bytes are compared to tell whether a file was rewritten.
const COMPARED_BYTES: usize = 256;
/// How many lines of a file are remembered by their hash.
const REMEMBERED_LINES: usize = 100_000;

/// Follows one file, like `tail -F`.
pub struct Tail {
    pub path: PathBuf,
    /// The folder that the file must be in, once links are resolved.
    within: Option<PathBuf>,
    /// If more than this many bytes are unread, the reader skips to the last so many.
    max_backlog: u64,
    offset: u64,
    /// The bytes just before `offset`. If they have changed, the file was rewritten.
    last_bytes: Vec<u8>,
    /// The file's length and modification time when it was last read to its end.
    read_up_to: Option<(u64, SystemTime)>,
    lines: LineSplitter,
    history: LineHistory,
    /// Whether the next rewrite is a new attempt's, whose lines all count as new.
    expects_retry: bool,
}

impl Tail {
    /// Prepares to read a file from its start. The file need not exist yet.
    pub fn new(path: PathBuf, within: Option<PathBuf>, max_backlog: u64) -> Self {
        Self {
            path,
            within,
            max_backlog,
            offset: 0,
            last_bytes: Vec::new(),
            read_up_to: None,
            lines: LineSplitter::new(),
            history: LineHistory::default(),
            expects_retry: false,
        }
    }

    /// Skips what the file holds before `offset`. If it is rewritten, it is read from its start.
    pub fn starting_at(mut self, offset: u64) -> Self {
        let mut last_bytes = vec![0; COMPARED_BYTES.min(offset as usize)];
        let start = offset - last_bytes.len() as u64;

        if let Ok(file) = open_regular_file(&self.path, None)
            && file.read_exact_at(&mut last_bytes, start).is_ok()
        {
            let modified = file.metadata().and_then(|metadata| metadata.modified());
            self.offset = offset;
            self.last_bytes = last_bytes;
            self.read_up_to = modified.ok().map(|modified| (offset, modified));
        }
        self
    }

    /// Reads new lines, or returns `None` if the file has not changed. After an error, it can be
    /// called again.
    pub fn read(&mut self) -> io::Result<Option<Vec<Piece>>> {
        self.read_changes(true)
    }

    /// Like [`Self::read`], but leaves a rewritten file alone.
    pub fn read_appended(&mut self) -> io::Result<Option<Vec<Piece>>> {
        self.read_changes(false)
    }

    /// Returns the last line, if it has no line end.
    pub fn finish(&mut self) -> Vec<Piece> {
        let mut pieces = self.lines.finish();
        pieces.retain(|piece| self.history.record(piece));
        pieces
    }

    /// Returns whether nothing has ever been read from the file.
    pub fn is_unread(&self) -> bool {
        self.offset == 0 && self.read_up_to.is_none()
    }

    /// Prepares for a new attempt, which may well rewrite the file with the same lines as before.
    pub fn expect_retry(&mut self) {
        self.expects_retry = true;
    }

    fn read_changes(&mut self, may_rewind: bool) -> io::Result<Option<Vec<Piece>>> {
        let metadata = self.path.metadata()?;
        if self.read_up_to == Some((metadata.len(), metadata.modified()?)) {
            return Ok(None);
        }

        let file = open_regular_file(&self.path, self.within.as_deref())?;
        let metadata = file.metadata()?;

        // A file that has changed without growing was rewritten too, wherever the change is.
        let last_bytes_changed = self.have_last_bytes_changed(&file);
        if last_bytes_changed || metadata.len() <= self.offset {
            if !may_rewind {
                return Ok(None);
            }
            if last_bytes_changed && std::mem::take(&mut self.expects_retry) {
                self.history = LineHistory::default();
            }
            self.rewind();
        }

        let bytes = self.read_next_bytes(&file, &metadata)?;
        let mut pieces = self.lines.push(&bytes);
        pieces.retain(|piece| self.history.record(piece));
        Ok(Some(pieces))
    }

    fn have_last_bytes_changed(&self, file: &File) -> bool {
        let mut current = vec![0; self.last_bytes.len()];
        let start = self.offset - current.len() as u64;
        file.read_exact_at(&mut current, start).is_err() || current != self.last_bytes
    }

    fn rewind(&mut self) {
        self.offset = 0;
        self.last_bytes.clear();
        self.lines = LineSplitter::new();
        self.history.position = 0;
    }

    fn read_next_bytes(&mut self, file: &File, metadata: &Metadata) -> io::Result<Vec<u8>> {
        let length = metadata.len();
        let start = self.offset.max(length.saturating_sub(self.max_backlog));
        let mut bytes = vec![0; (length - start).min(READ_BYTES) as usize];
        file.read_exact_at(&mut bytes, start)?;

        if start > self.offset {
            self.lines.skip(start - self.offset);
            self.last_bytes.clear();
        }
        self.offset = start + bytes.len() as u64;

        self.last_bytes
            .extend(&bytes[bytes.len().saturating_sub(COMPARED_BYTES)..]);
        let excess = self.last_bytes.len().saturating_sub(COMPARED_BYTES);
        self.last_bytes.drain(..excess);

        self.read_up_to = (self.offset == length).then_some((length, metadata.modified()?));
        Ok(bytes)
    }
}

/// Remembers the lines that were returned, so that a rewrite which repeats them adds nothing.
#[derive(Default)]
struct LineHistory {
    /// The hashes of the first lines. Any later line is assumed to be unchanged by a rewrite.
    hashes: Vec<u64>,
    /// How many lines have been returned.
    count: usize,
    /// The index of the next line to be read.
    position: usize,
}

impl LineHistory {
    /// Records the next line, and returns whether it is new. Every line after a new one is new too.
    fn record(&mut self, piece: &Piece) -> bool {
        let mut hasher = DefaultHasher::new();
        match piece {
            Piece::Line(text) | Piece::Fragment(text) => text.trim_end().hash(&mut hasher),
            Piece::Gap(count) => count.hash(&mut hasher),
        }
        let hash = hasher.finish();

        let index = self.position;
        self.position += 1;

        let has_changed = self.hashes.get(index).is_some_and(|known| *known != hash);
        if index < self.count && !has_changed {
            return false;
        }

        self.hashes.truncate(index);
        if self.hashes.len() < REMEMBERED_LINES {
            self.hashes.push(hash);
        }
        self.count = index + 1;
        true
    }
}

/// Opens a regular file that, once links are resolved, lies in the folder `within` if one is given.
///
/// The path is checked again after the file is open, so swapping in a link meanwhile gains nothing.
pub fn open_regular_file(path: &Path, within: Option<&Path>) -> io::Result<File> {
    let (resolved, _) = resolve_and_check(path, within)?;
    let file = OpenOptions::new()
        .read(true)
        .custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32)
        .open(resolved)?;

    let opened = file.metadata()?;
    let (_, checked) = resolve_and_check(path, within)?;
    if opened.dev() != checked.dev() || opened.ino() != checked.ino() {
        return Err(io::Error::other("it was replaced"));
    }
    Ok(file)
}

fn resolve_and_check(path: &Path, within: Option<&Path>) -> io::Result<(PathBuf, Metadata)> {
    let invalid = |reason| io::Error::new(ErrorKind::InvalidInput, reason);
    let resolved = path.canonicalize()?;
    let metadata = resolved.symlink_metadata()?;

    if let Some(folder) = within
        && !resolved.starts_with(folder.canonicalize()?)
    {
        return Err(invalid("it is outside the run's folder"));
    }
    if !metadata.is_file() {
        return Err(invalid("it is not a regular file"));
    }
    Ok((resolved, metadata))
}
