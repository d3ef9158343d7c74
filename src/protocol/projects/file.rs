//! A project's files as the HTTP API lists, compares and searches them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ProjectPath;
use crate::protocol::ids::Digest;

/// A file in a project.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FileEntry {
    pub path: ProjectPath,
    /// The file's size in bytes.
    pub size: u64,
    pub hash: Digest,
    /// True if the file belongs to the toolchain, and so cannot be saved.
    #[serde(default)]
    pub protected: bool,
}

/// A file that differs between two versions. A hash is null where the file does not exist.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FileChange {
    pub path: ProjectPath,
    pub before: Option<Digest>,
    pub after: Option<Digest>,
}

/// The result of a search in a project's files.
#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Matches {
    pub items: Vec<Match>,
    /// How many more matches there are than those listed.
    pub omitted: usize,
}

/// A line that matches a search.
#[derive(Debug, Serialize, ToSchema)]
pub struct Match {
    pub path: ProjectPath,
    pub line: usize,
    pub text: String,
}
