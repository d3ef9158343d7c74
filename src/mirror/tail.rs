//! Reads a file as it grows. One that is missing, unreadable, half written or written anew is ordinary.

use std::fs::{File, OpenOptions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::OFlags;

use super::lines::{Lines, Piece};

/// Of one file at a time, so that the others get their turn.
const READ_BYTES: u64 = 1024 * 1024;
const SEAM_BYTES: usize = 256;
const REMEMBERED_LINES: usize = 100_000;

pub struct Tail {
    pub path: PathBuf,
    /// The folder that it must be in, once links are resolved.
    within: Option<PathBuf>,
    /// If more than this is unread, only so much of the end is read.
    window: u64,
    offset: u64,
    /// The last bytes that were read. If they have changed, the file was written anew.
    seam: Vec<u8>,
    /// Its length and time when it was last read to its end.
    seen: Option<(u64, SystemTime)>,
    lines: Lines,
    /// The first lines that were given, as hashes, and the count of all. A rewrite that repeats them gives none again.
    given: (Vec<u64>, usize),
    line: usize,
    retried: bool,
}

impl Tail {
    pub fn new(path: PathBuf, within: Option<PathBuf>, window: u64) -> Self {
        Self {
            path,
            within,
            window,
            offset: 0,
            seam: Vec::new(),
            seen: None,
            lines: Lines::new(),
            given: (Vec::new(), 0),
            line: 0,
            retried: false,
        }
    }

    /// None when it has nothing new. After an error it can be asked again.
    pub fn read(&mut self) -> io::Result<Option<Vec<Piece>>> {
        self.read_from(true)
    }

    /// Only what was appended.
    pub fn read_on(&mut self) -> io::Result<Option<Vec<Piece>>> {
        self.read_from(false)
    }

    /// Passes over what it holds before `offset`, unless it is written anew.
    pub fn from(mut self, offset: u64) -> Self {
        let mut seam = vec![0; SEAM_BYTES.min(offset as usize)];
        let start = offset - seam.len() as u64;

        if let Ok(file) = open(&self.path, None)
            && file.read_exact_at(&mut seam, start).is_ok()
        {
            (self.offset, self.seam, self.seen) = (
                offset,
                seam,
                file.metadata()
                    .and_then(|known| known.modified())
                    .ok()
                    .map(|time| (offset, time)),
            );
        }

        self
    }

    fn read_from(&mut self, may_rewind: bool) -> io::Result<Option<Vec<Piece>>> {
        let known = self.path.metadata()?;
        if self.seen == Some((known.len(), known.modified()?)) {
            return Ok(None);
        }

        let file = open(&self.path, self.within.as_deref())?;
        let known = file.metadata()?;
        let mut seam = vec![0; self.seam.len()];

        // A file that has changed and not grown was written anew, wherever the change is.
        let rewritten = file
            .read_exact_at(&mut seam, self.offset - self.seam.len() as u64)
            .is_err()
            || seam != self.seam;
        if rewritten || known.len() <= self.offset {
            if !may_rewind {
                return Ok(None);
            }
            if rewritten && std::mem::take(&mut self.retried) {
                self.given = (Vec::new(), 0);
            }
            (self.offset, self.seam, self.lines, self.line) = (0, Vec::new(), Lines::new(), 0);
        }

        let start = self.offset.max(known.len().saturating_sub(self.window));
        let mut bytes = vec![0; (known.len() - start).min(READ_BYTES) as usize];
        file.read_exact_at(&mut bytes, start)?;

        if start > self.offset {
            self.lines.skip(start - self.offset);
            self.seam.clear();
        }

        self.offset = start + bytes.len() as u64;
        self.seam
            .extend(&bytes[bytes.len().saturating_sub(SEAM_BYTES)..]);
        self.seam
            .drain(..self.seam.len().saturating_sub(SEAM_BYTES));
        self.seen = (self.offset == known.len()).then_some((known.len(), known.modified()?));
        let pieces = self.lines.push(&bytes);

        Ok(Some(self.unseen(pieces)))
    }

    /// The last line, if it has no line end.
    pub fn finish(&mut self) -> Vec<Piece> {
        let pieces = self.lines.finish();
        self.unseen(pieces)
    }

    pub fn is_unread(&self) -> bool {
        self.offset == 0 && self.seen.is_none()
    }

    /// For a new attempt, which may well write the file anew with what the last one did.
    pub fn forget(&mut self) {
        self.retried = true;
    }

    fn unseen(&mut self, mut pieces: Vec<Piece>) -> Vec<Piece> {
        pieces.retain(|piece| {
            let mut hasher = DefaultHasher::new();
            match piece {
                Piece::Line(text) | Piece::Fragment(text) => text.trim_end().hash(&mut hasher),
                Piece::Gap(count) => count.hash(&mut hasher),
            }

            let (hashes, count) = &mut self.given;
            let hash = hasher.finish();
            let new =
                self.line >= *count || hashes.get(self.line).is_some_and(|known| *known != hash);
            if new {
                hashes.truncate(self.line);
                hashes.extend((hashes.len() < REMEMBERED_LINES).then_some(hash));
                *count = self.line + 1;
            }

            self.line += 1;
            new
        });
        pieces
    }
}

/// Only a regular file. It is judged after it is open, so a link that is swapped in meanwhile gains nothing.
pub fn open(path: &Path, within: Option<&Path>) -> io::Result<File> {
    let refusal = |why| io::Error::new(io::ErrorKind::InvalidInput, why);
    let judge = || {
        let real = path.canonicalize()?;
        let known = real.symlink_metadata()?;

        match within {
            Some(folder) if !real.starts_with(folder.canonicalize()?) => {
                Err(refusal("it is outside the run's folder"))
            }
            _ if !known.is_file() => Err(refusal("it is not a regular file")),
            _ => Ok((real, known)),
        }
    };

    let file = OpenOptions::new()
        .read(true)
        .custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32)
        .open(judge()?.0)?;
    let opened = file.metadata()?;
    let (_, judged) = judge()?;
    if (opened.dev(), opened.ino()) == (judged.dev(), judged.ino()) {
        Ok(file)
    } else {
        Err(io::Error::other("it was replaced"))
    }
}
