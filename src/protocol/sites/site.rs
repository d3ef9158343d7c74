//! Published sites, as the HTTP API takes and returns them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Audience, Domain};
use crate::protocol::ids::BuildId;

/// A project's published site.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Site {
    /// The site's name, or null until one is claimed. It is kept while the site is unpublished.
    pub name: Option<String>,
    /// The site's address, or null while it is not published.
    pub url: Option<String>,
    pub version: Option<i64>,
    pub build_id: Option<BuildId>,
    /// The last 50 builds that were published, newest first.
    pub builds: Vec<SiteBuild>,
    pub domains: Vec<Domain>,
}

/// A build that was published, and that the site can be rolled back to.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SiteBuild {
    pub id: BuildId,
    pub version: i64,
    pub created_at: i64,
}

/// The site has moved to this build.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = SiteNews)]
pub struct SiteEvent {
    pub build_id: BuildId,
    pub version: i64,
    pub site_url: String,
}

/// A request to publish a version.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewPublication {
    /// The version to publish. The newest one if left out.
    pub version: Option<i64>,
    /// The site's name. If left out, the site keeps its name, or gets one made from the project's.
    pub name: Option<String>,
    /// Who may open the site once it has moved. If left out, the audience stays as it is, which at
    /// first is `members`.
    pub audience: Option<Audience>,
    /// Publish although that opens stored documents to more people. Without it, such a publication
    /// is a 409 `opens_data`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub confirm_access: bool,
}

/// A request to rename a site.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct SiteChange {
    pub name: Option<String>,
}

/// A request to move a site back to a build that was published before.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rollback {
    /// The build to show. If left out, it is the one that the live build replaced or, for an
    /// unpublished site, the one that was last live.
    pub build_id: Option<BuildId>,
    /// A new name for the site, if any.
    pub name: Option<String>,
    /// Who may open the site once it has moved. If left out, the audience stays as it is.
    pub audience: Option<Audience>,
}
