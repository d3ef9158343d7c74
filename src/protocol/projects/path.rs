//! Paths that are known to stay inside a project.

use std::borrow::Borrow;
use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::limits;

/// A relative path with `/` separators and no empty, `.` or `..` segment.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct ProjectPath(String);

/// Why a text is not a [`ProjectPath`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    #[error("the path is empty or names a folder")]
    NoFile,
    #[error("the path is absolute; give it relative to the project, like src/App.tsx")]
    Absolute,
    #[error("the path holds `..`, which could leave the project")]
    Parent,
    #[error("the path holds a backslash or a control character")]
    Character,
    #[error(
        "the path is longer than {} bytes, or a name in it than {}",
        limits::PATH_BYTES,
        limits::PATH_SEGMENT_BYTES
    )]
    TooLong,
}

/// Why a tree cannot take a file.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TreeError {
    #[error("a file may hold {} MiB at most", limits::FILE_BYTES >> 20)]
    FileSize,
    #[error(
        "a project may hold {} files and {} MiB at most",
        limits::TREE_FILES,
        limits::TREE_BYTES >> 20
    )]
    TreeSize,
    #[error("{0} would be both a file and a folder")]
    Clash(String),
}

impl ProjectPath {
    /// Checks a path, and removes its empty and `.` segments.
    pub fn new(path: &str) -> Result<Self, PathError> {
        if path.contains(|c: char| c == '\\' || c.is_control()) {
            return Err(PathError::Character);
        }

        let segments: Vec<&str> = path
            .split('/')
            .filter(|segment| !matches!(*segment, "" | "."))
            .collect();
        if segments.contains(&"..") {
            return Err(PathError::Parent);
        }

        if path.len() > limits::PATH_BYTES
            || path
                .split('/')
                .any(|segment| segment.len() > limits::PATH_SEGMENT_BYTES)
        {
            return Err(PathError::TooLong);
        }

        // Check the normalized form, since that is what is stored. Otherwise a manifest could hold
        // `./~/a` as a path that cannot be read back.
        let normalized = segments.join("/");
        if path.starts_with('/')
            || normalized.starts_with("~/")
            || normalized.get(1..3) == Some(":/")
        {
            return Err(PathError::Absolute);
        }
        if segments.is_empty() || path.ends_with('/') {
            return Err(PathError::NoFile);
        }

        Ok(Self(normalized))
    }

    /// Wraps a path that is written in our own source, without checking it.
    pub fn from_static(path: &'static str) -> Self {
        Self(path.to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns whether this path is `other`, or lies in the folder `other`.
    pub fn is_within(&self, other: &Self) -> bool {
        self.0
            .strip_prefix(&other.0)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// Returns the last segment.
    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// Returns what follows the last dot of the file name, or an empty string.
    pub fn extension(&self) -> &str {
        self.file_name()
            .rsplit_once('.')
            .map_or("", |(_, extension)| extension)
    }
}

impl TryFrom<String> for ProjectPath {
    type Error = PathError;

    fn try_from(path: String) -> Result<Self, PathError> {
        Self::new(&path)
    }
}

impl Borrow<str> for ProjectPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for ProjectPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn harmless_spellings_name_the_same_file() {
        for path in ["src/é a.ts", "./src/é a.ts", "src//./é a.ts"] {
            assert_eq!(ProjectPath::new(path).unwrap().as_str(), "src/é a.ts");
        }
        assert_eq!(ProjectPath::new("a..b/...c").unwrap().as_str(), "a..b/...c");
    }

    #[test]
    fn every_way_out_is_refused_with_its_cause() {
        let long = "a".repeat(256);
        for (path, error) in [
            ("/etc/passwd", PathError::Absolute),
            ("~/x", PathError::Absolute),
            ("./~/x", PathError::Absolute),
            ("./C:/x", PathError::Absolute),
            (&format!("{long}\\"), PathError::Character),
            ("C:/x", PathError::Absolute),
            ("../x", PathError::Parent),
            ("src/../../x", PathError::Parent),
            ("src/..", PathError::Parent),
            ("..\\x", PathError::Character),
            ("a\0b", PathError::Character),
            ("", PathError::NoFile),
            (".", PathError::NoFile),
            ("src/", PathError::NoFile),
            (&long, PathError::TooLong),
        ] {
            assert_eq!(ProjectPath::new(path), Err(error), "{path}");
        }
    }
}
