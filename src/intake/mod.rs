//! The rules for files that come from outside: what is refused, what is dropped, and how much may
//! come.

mod pack;
mod unpack;

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use unicode_normalization::UnicodeNormalization;

use crate::limits;
use crate::protocol::projects::{PathError, ProjectPath, TreeError};
use crate::protocol::text::single_line;

pub use self::pack::pack;
pub use self::unpack::unpack;

/// The file that is added to the export of an app that uses the data API. Imports drop it.
pub const DATA_NOTICE: &str = "NEEDS-DATA-API.md";
/// The names that belong to a tool or an operating system. They match in any letter case.
const DROPPED_NAMES: [&str; 8] = [
    DATA_NOTICE,
    ".git",
    "node_modules",
    ".next",
    "__macosx",
    ".ds_store",
    "icon\r",
    "thumbs.db",
];
/// How many of the links that were left out are named in the note.
const NAMED_LINKS: usize = 5;

/// Why an import is refused.
#[derive(Debug, thiserror::Error)]
pub enum IntakeError {
    #[error("this is neither a .zip nor a .tar.gz file")]
    Format,
    #[error("the archive cannot be read: {0}")]
    Damaged(String),
    #[error("{} points outside the project, so nothing was imported", single_line(.0, 200))]
    Outside(String),
    #[error("{} cannot be imported: {}", single_line(.0, 200), .1)]
    Path(String, PathError),
    #[error("{} is too large: {}", single_line(.0, 200), TreeError::FileSize)]
    FileSize(String),
    #[error("there is too much to import: {}", TreeError::TreeSize)]
    TreeSize,
    #[error(
        "an import may have {} entries and unpack to {} MiB at most, with what is dropped. \
         Leave out node_modules and .git",
        limits::IMPORT_ENTRIES,
        limits::IMPORT_UNPACKED_BYTES >> 20
    )]
    Bulk,
    #[error("there are no files to import")]
    Empty,
}

/// Gathers one import's files.
///
/// Each entry is first registered. If it is not dropped, room is then reserved for it and it is
/// added, or it is skipped.
#[derive(Default)]
pub struct Intake {
    files: BTreeMap<String, Bytes>,
    entries: usize,
    reserved_files: usize,
    reserved_bytes: u64,
    /// The names that were dropped, for the note.
    dropped: BTreeSet<String>,
    /// The path and the target of each link that was skipped.
    links: Vec<(String, String)>,
}

/// The files of an import, with checked paths.
pub struct Imported {
    pub files: BTreeMap<ProjectPath, Bytes>,
    /// The outermost folder that wrapped all the files, which has been removed from their paths.
    pub folder: Option<String>,
    /// Notes for the user about what was left out.
    pub notes: Vec<String>,
}

impl Intake {
    /// Returns whether a file or folder of this name is left out of every import.
    pub fn is_dropped(name: &str) -> bool {
        DROPPED_NAMES
            .iter()
            .any(|dropped| name.eq_ignore_ascii_case(dropped))
            || name.starts_with("._")
    }

    /// Counts an entry of any kind. Returns its normalized path, or `None` if it is dropped.
    pub fn register(&mut self, name: &str) -> Result<Option<String>, IntakeError> {
        self.entries += 1;
        if self.entries > limits::IMPORT_ENTRIES {
            return Err(IntakeError::Bulk);
        }

        let segments: Vec<_> = name
            .split('/')
            .filter(|segment| !matches!(*segment, "" | "."))
            .collect();
        if is_absolute(name) || segments.contains(&"..") {
            return Err(IntakeError::Outside(name.to_owned()));
        }

        let Some(dropped) = segments.iter().find(|segment| Self::is_dropped(segment)) else {
            return Ok(Some(segments.join("/")));
        };
        let label = if dropped.starts_with("._") {
            "._*"
        } else {
            dropped.trim_end()
        };
        self.dropped.insert(label.to_owned());
        Ok(None)
    }

    /// Reserves room for a file of the size that it claims. Call this before the file is read.
    pub fn reserve(&mut self, path: &str, size: u64) -> Result<(), IntakeError> {
        if size > limits::FILE_BYTES {
            return Err(IntakeError::FileSize(path.to_owned()));
        }

        self.reserved_files += 1;
        self.reserved_bytes += size;
        if self.reserved_files > limits::TREE_FILES || self.reserved_bytes > limits::TREE_BYTES {
            return Err(IntakeError::TreeSize);
        }

        Ok(())
    }

    /// Adds a file for which room has been reserved.
    pub fn add(&mut self, path: String, bytes: Bytes) {
        self.files.insert(path, bytes);
    }

    /// Returns a file that has been added.
    pub fn get(&self, path: &str) -> Option<&Bytes> {
        self.files.get(path)
    }

    /// Leaves out a link, a submodule or a device, none of which a project can hold.
    pub fn skip(&mut self, path: String, target: &str) -> Result<(), IntakeError> {
        if path.len().max(target.len()) > 2 * limits::PATH_BYTES {
            return Err(IntakeError::Path(path, PathError::TooLong));
        }

        self.reserve(&path, 0)?;
        self.links.push((path, target.to_owned()));
        Ok(())
    }

    /// Checks the paths and the links, and returns the files.
    ///
    /// An archive's paths lose the folders that wrap them all, and macOS's way of spelling accents.
    /// A repository's paths stay as they are, so that they can be pushed again.
    pub fn finish(self, is_archive: bool) -> Result<Imported, IntakeError> {
        if self.files.is_empty() {
            return Err(IntakeError::Empty);
        }

        let wrapper = if is_archive {
            self.common_folders().to_owned()
        } else {
            String::new()
        };

        let mut notes = Vec::new();
        if !self.dropped.is_empty() {
            let names: Vec<_> = self.dropped.iter().map(String::as_str).collect();
            notes.push(format!("Left out: {}.", names.join(", ")));
        }
        if !self.links.is_empty() {
            notes.push(self.check_links(&wrapper)?);
        }

        let mut files = BTreeMap::new();
        for (path, bytes) in self.files {
            let mut inner = path[wrapper.len()..].to_owned();
            if is_archive {
                inner = inner.nfc().collect();
            }

            let checked =
                ProjectPath::new(&inner).map_err(|error| IntakeError::Path(path, error))?;
            files.insert(checked, bytes);
        }

        let folder = wrapper
            .split_once('/')
            .map(|(outermost, _)| outermost.nfc().collect());
        Ok(Imported {
            files,
            folder,
            notes,
        })
    }

    /// Returns the folders that every file is in, with a trailing slash, or an empty string.
    fn common_folders(&self) -> &str {
        let Some(first) = self.files.keys().next() else {
            return "";
        };

        let mut common = "";
        for (slash, _) in first.match_indices('/') {
            let prefix = &first[..=slash];
            if !self.files.keys().all(|path| path.starts_with(prefix)) {
                break;
            }
            common = prefix;
        }
        common
    }

    /// Refuses any link that points outside the project, and returns the note that lists the links.
    fn check_links(&self, wrapper: &str) -> Result<String, IntakeError> {
        let mut names = Vec::new();
        for (path, target) in &self.links {
            let inner = path.strip_prefix(wrapper).unwrap_or(path);
            if points_outside(inner, target) {
                return Err(IntakeError::Outside(format!("the link {path}")));
            }
            if names.len() < NAMED_LINKS {
                names.push(single_line(inner, 100));
            }
        }

        let more = match self.links.len() - names.len() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        Ok(format!(
            "Links and submodules are left out: {}{more}.",
            names.join(", ")
        ))
    }
}

/// Returns whether a link at `path` to `target` leaves the project at any point.
fn points_outside(path: &str, target: &str) -> bool {
    let mut depth = path.matches('/').count();
    for segment in target.split('/') {
        match segment {
            ".." if depth == 0 => return true,
            ".." => depth -= 1,
            "" | "." => {}
            _ => depth += 1,
        }
    }
    is_absolute(target)
}

fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || path.get(1..3) == Some(":/")
}
