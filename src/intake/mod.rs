//! The rules for files that come from outside: what is refused, what is dropped, and how much may come.

mod pack;
mod unpack;

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use unicode_normalization::UnicodeNormalization;

use crate::limits;
use crate::protocol::projects::{NoRoom, PathError, ProjectPath};
use crate::protocol::text::title;

pub use self::pack::pack;
pub use self::unpack::unpack;

/// It is added to the export of an app that uses the data API.
pub const DATA_NOTICE: &str = "NEEDS-DATA-API.md";
/// Names that belong to a tool or an operating system, in any case.
const DROPPED: [&str; 8] = [
    DATA_NOTICE,
    ".git",
    "node_modules",
    ".next",
    "__macosx",
    ".ds_store",
    "icon\r",
    "thumbs.db",
];
const NAMED_LINKS: usize = 5;

#[derive(Debug, thiserror::Error)]
pub enum IntakeError {
    #[error("this is neither a .zip nor a .tar.gz file")]
    Format,
    #[error("the archive cannot be read: {0}")]
    Damaged(String),
    #[error("{} points outside the project, so nothing was imported", title(.0, 200))]
    Outside(String),
    #[error("{} cannot be imported: {}", title(.0, 200), .1)]
    Path(String, PathError),
    #[error("{} is too large: {}", title(.0, 200), NoRoom::FileSize)]
    FileSize(String),
    #[error("there is too much to import: {}", NoRoom::TreeSize)]
    TreeSize,
    #[error(
        "an import may have {} entries and unpack to {} MiB at most, with what is dropped. Leave out node_modules and .git",
        limits::IMPORT_ENTRIES,
        limits::IMPORT_UNPACKED_BYTES >> 20
    )]
    Bulk,
    #[error("there are no files to import")]
    Empty,
}

/// Gathers one import's files.
#[derive(Default)]
pub struct Intake {
    files: BTreeMap<String, Bytes>,
    entries: usize,
    admitted: (usize, u64),
    dropped: BTreeSet<String>,
    /// With their targets.
    links: Vec<(String, String)>,
}

pub struct Imported {
    pub files: BTreeMap<ProjectPath, Bytes>,
    /// The outermost folder that wrapped them all.
    pub folder: Option<String>,
    /// What was left out, in words.
    pub notes: Vec<String>,
}

impl Intake {
    pub fn is_dropped(name: &str) -> bool {
        DROPPED
            .iter()
            .any(|dropped| name.eq_ignore_ascii_case(dropped))
            || name.starts_with("._")
    }

    /// Counts an entry of any kind. Gives its path, unless it is dropped.
    pub fn meet(&mut self, name: &str) -> Result<Option<String>, IntakeError> {
        self.entries += 1;
        if self.entries > limits::IMPORT_ENTRIES {
            return Err(IntakeError::Bulk);
        }

        let names: Vec<_> = name
            .split('/')
            .filter(|name| !matches!(*name, "" | "."))
            .collect();
        if is_absolute(name) || names.contains(&"..") {
            return Err(IntakeError::Outside(name.to_owned()));
        }

        match names.iter().find(|name| Self::is_dropped(name)) {
            Some(name) => {
                self.dropped.insert(if name.starts_with("._") {
                    "._*".to_owned()
                } else {
                    name.trim_end().to_owned()
                });
                Ok(None)
            }
            None => Ok(Some(names.join("/"))),
        }
    }

    /// Asked before a file is read, with the size that it claims.
    pub fn admit(&mut self, path: &str, size: u64) -> Result<(), IntakeError> {
        if size > limits::FILE_BYTES {
            return Err(IntakeError::FileSize(path.to_owned()));
        }

        self.admitted = (self.admitted.0 + 1, self.admitted.1 + size);
        let fits = self.admitted.0 <= limits::TREE_FILES && self.admitted.1 <= limits::TREE_BYTES;
        if fits {
            Ok(())
        } else {
            Err(IntakeError::TreeSize)
        }
    }

    pub fn add(&mut self, path: String, bytes: Bytes) {
        self.files.insert(path, bytes);
    }

    pub fn get(&self, path: &str) -> Option<&Bytes> {
        self.files.get(path)
    }

    /// A link, a submodule or a device, none of which a project can hold.
    pub fn skip(&mut self, path: String, target: &str) -> Result<(), IntakeError> {
        if path.len().max(target.len()) > 2 * limits::PATH_BYTES {
            return Err(IntakeError::Path(path, PathError::TooLong));
        }
        self.admit(&path, 0)
            .map(|()| self.links.push((path, target.to_owned())))
    }

    /// A repository's paths must stay as they are, to be pushed again. An archive's lose their wrapping folders, and macOS's
    /// way of spelling accents.
    pub fn finish(self, archive: bool) -> Result<Imported, IntakeError> {
        let first = self.files.keys().next().ok_or(IntakeError::Empty)?;
        let wraps = |end: &usize| {
            self.files
                .keys()
                .all(|path| path.starts_with(&first[..*end]))
        };

        let ends = first.match_indices('/').map(|(at, _)| at + 1);
        let wrapping = first[..ends
            .take_while(|end| archive && wraps(end))
            .last()
            .unwrap_or(0)]
            .to_owned();

        let mut links = Vec::new();
        for (path, target) in &self.links {
            let inner = path.strip_prefix(&wrapping).unwrap_or(path);
            let depth = target
                .split('/')
                .try_fold(inner.matches('/').count(), |depth, name| match name {
                    ".." => depth.checked_sub(1),
                    "" | "." => Some(depth),
                    _ => Some(depth + 1),
                });
            if is_absolute(target) || depth.is_none() {
                return Err(IntakeError::Outside(format!("the link {path}")));
            }

            links.push(title(inner, 100));
        }

        let mut notes = Vec::new();
        if !self.dropped.is_empty() {
            notes.push(format!(
                "Left out: {}.",
                Vec::from_iter(self.dropped).join(", ")
            ));
        }

        if !links.is_empty() {
            let more = links.split_off(links.len().min(NAMED_LINKS)).len();
            let more = if more > 0 {
                format!(" and {more} more")
            } else {
                String::new()
            };

            notes.push(format!(
                "Links and submodules are left out: {}{more}.",
                links.join(", ")
            ));
        }

        let checked = self.files.into_iter().map(|(path, bytes)| {
            let inner = &path[wrapping.len()..];
            let checked = ProjectPath::new(&if archive {
                inner.nfc().collect()
            } else {
                inner.to_owned()
            });

            checked
                .map(|checked| (checked, bytes))
                .map_err(|error| IntakeError::Path(path, error))
        });

        let files = checked.collect::<Result<_, _>>()?;
        Ok(Imported {
            files,
            folder: wrapping
                .split_once('/')
                .map(|(folder, _)| folder.nfc().collect()),
            notes,
        })
    }
}

fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || path.get(1..3) == Some(":/")
}
