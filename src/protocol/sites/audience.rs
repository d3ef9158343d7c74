//! Who may open an app.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::ids::UserId;

/// One of a project's two apps: the preview that follows the work, or the published site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum AppKind {
    Preview,
    Site,
}

/// Who may open an app, from the fewest people to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Audience {
    /// Whoever may see the project, holders of its share links included.
    Project,
    /// Whoever can sign in to this server.
    Members,
    /// Whoever has the address.
    Public,
}

/// Who may open a project's preview and its site now, with the administrator's policy applied.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Audiences {
    pub preview: Audience,
    pub site: Audience,
    /// The one audience that this server allows, if it leaves no choice.
    pub preview_only: Option<Audience>,
    pub site_only: Option<Audience>,
    /// The audiences that this server lets an owner choose.
    pub preview_choices: Vec<Audience>,
    pub site_choices: Vec<Audience>,
}

/// A link that lets one browser into a project's preview, as whoever asked for it.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PreviewLink {
    pub url: String,
    /// When the link expires. Null if the preview's own address needs no sign-in, and `url` is that
    /// address.
    pub expires_at: Option<i64>,
}

/// A change to who may open a project's apps. An audience that is left out stays as it is.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AudienceChange {
    pub preview: Option<Audience>,
    pub site: Option<Audience>,
}

/// All that an app learns of a member who has opened it.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Visitor {
    pub id: UserId,
    pub email: String,
}
