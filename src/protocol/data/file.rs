//! The files that documents hold.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// An uploaded file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FileInfo {
    /// What goes into a `file` field.
    pub id: String,
    pub name: String,
    /// Its size in bytes.
    pub size: i64,
    /// Its media type, going by its name.
    pub r#type: String,
}

/// The query string of an upload.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct UploadParams {
    /// The file's name, such as `receipt.pdf`.
    pub name: String,
}

/// The query string of a request for a file.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DownloadParams {
    /// With any value, a browser saves the file and does not show it.
    pub download: Option<String>,
}
