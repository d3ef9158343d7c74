//! The directory of published apps.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::ids::ProjectId;
use crate::protocol::sites::Audience;

/// A published app that the caller may open. Being listed gives no right to its project.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DirectoryApp {
    /// The id of its project.
    pub id: ProjectId,
    pub name: String,
    pub url: String,
    /// The owner's email address.
    pub owner: String,
    pub audience: Audience,
    /// The path, on this server, of a picture of the site with no data in it.
    pub thumbnail_url: Option<String>,
    pub published_at: i64,
}
