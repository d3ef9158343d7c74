//! Published sites, as the HTTP API takes and returns them.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Audience, Domain};
use crate::protocol::data::{CollectionAccess, Misfit, Opening};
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
    /// The build that a rollback goes to unless it names another, if there is one.
    pub earlier_build_id: Option<BuildId>,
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
    /// Publish although stored documents do not fit the version's types. Without it, such a
    /// publication is a 409 `data_misfit`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub confirm_misfits: bool,
    /// What the site's data starts as. Only a first publication may ask for `preview`.
    #[serde(default, skip_serializing_if = "StartingData::is_empty")]
    #[schema(required = false)]
    pub data: StartingData,
}

/// What a new site's data starts as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum StartingData {
    #[default]
    Empty,
    /// A copy of the preview's documents and files.
    Preview,
}

/// What publishing a version would mean for the site's data.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PublishPlan {
    pub version: i64,
    /// Who would see and change what.
    pub access: Vec<CollectionAccess>,
    /// The roles that the rules name, and that nobody holds.
    pub unheld_roles: Vec<String>,
    /// What would be opened to more people. It takes `confirmAccess`.
    pub openings: Vec<Opening>,
    /// The stored documents that would no longer fit. They take `confirmMisfits`.
    pub misfits: Vec<Misfit>,
    /// How many documents the preview has.
    pub preview_documents: i64,
    /// Whether the site was never published, and so can start with the preview's data.
    pub is_first: bool,
}

impl FromStr for StartingData {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "empty" => Ok(Self::Empty),
            "preview" => Ok(Self::Preview),
            _ => Err("a site's data starts as `empty` or `preview`"),
        }
    }
}

impl StartingData {
    pub fn is_empty(&self) -> bool {
        *self == Self::Empty
    }
}

impl PublishPlan {
    /// Returns whether the site could start with documents from the preview.
    pub fn offers_data(&self) -> bool {
        self.is_first && self.preview_documents > 0
    }

    /// Says which stored documents would not fit the version.
    pub fn describe_misfits(&self) -> String {
        let sentences: Vec<_> = self
            .misfits
            .iter()
            .map(|misfit| misfit.message.as_str())
            .collect();
        format!(
            "Stored documents do not fit version {}. {}",
            self.version,
            sentences.join(" ")
        )
    }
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
