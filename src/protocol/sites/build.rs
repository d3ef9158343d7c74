//! What a version can be built or exported as.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What a build was made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BuildPurpose {
    Preview,
    Site,
    Export,
}

/// What an export contains.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ExportFormat {
    /// The project's files.
    #[default]
    Source,
    /// The project's files, with its versions as a git history.
    Git,
    /// The built site.
    Site,
}

impl ExportFormat {
    /// Returns the name of the archive, which starts with `stem`.
    pub fn file_name(self, stem: &str) -> String {
        match self {
            Self::Source => format!("{stem}.zip"),
            Self::Git => format!("{stem}-git.zip"),
            Self::Site => format!("{stem}-site.zip"),
        }
    }
}
