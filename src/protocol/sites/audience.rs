//! Who may open an app.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ViewAs;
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
    /// The app's people, and the project's owner. On the preview, whoever else may see the project
    /// as a member.
    Chosen,
    /// Every member of this server, and no guest.
    Members,
    /// Whoever has the address.
    Public,
}

impl Audience {
    /// Returns whether this admits everyone whom `other` may. The order of audiences does not say:
    /// `chosen` admits guests, whom `members` does not, and no collaborator, whom `project` does.
    pub fn includes(self, other: Self) -> bool {
        self == other || self == Self::Public || (self, other) == (Self::Members, Self::Project)
    }

    /// Returns whether an app with this audience lets any guest in.
    pub fn admits_guests(self) -> bool {
        matches!(self, Self::Chosen | Self::Public)
    }
}

/// Who may open a project's preview and its site now, with the administrator's policy applied.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Audiences {
    pub preview: Audience,
    pub site: Audience,
    /// Whether strangers may register as guests, where the audience is `public`.
    pub sign_up: bool,
    /// Whether this server lets apps have guests.
    pub guests_allowed: bool,
    /// The one audience that this server allows, if it leaves no choice.
    pub preview_only: Option<Audience>,
    pub site_only: Option<Audience>,
    /// The audiences that this server lets an owner choose.
    pub preview_choices: Vec<Audience>,
    pub site_choices: Vec<Audience>,
}

/// A request for a link to a project's preview.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct NewPreviewLink {
    /// Show the preview as `stranger`, `member` or `role:NAME`. It needs the right to edit.
    #[serde(rename = "as", default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub view_as: Option<ViewAs>,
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

/// A change to who may open a project's apps. What is left out stays as it is.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AudienceChange {
    pub preview: Option<Audience>,
    pub site: Option<Audience>,
    /// Lets strangers register as guests. It needs a `public` audience, and ends with the last one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sign_up: Option<bool>,
}

/// All that an app learns of a member or a guest who has signed in to it.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Visitor {
    pub id: UserId,
    pub email: String,
    /// Their name or, if they have given none, their email address.
    pub name: String,
    /// False for a guest.
    pub member: bool,
    /// The roles that the owner has given to them and to their groups.
    pub roles: Vec<String>,
    /// False for a guest who made their own account, and who therefore has a stranger's limits.
    #[serde(skip)]
    pub is_trusted: bool,
    /// Whether they own the app's project.
    #[serde(skip)]
    pub is_owner: bool,
    /// Whether they have shown that the address is theirs.
    #[serde(skip)]
    pub is_verified: bool,
}
