//! What the API takes and gives about people: members, their credentials, and who may see what.
//! Types that hold a secret have no `Debug`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::ids::{InvitationId, KeyId, ProjectId, RunId, ShareId, TokenId, UserId};

/// What the members who do not own a project or a run may do with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Visibility {
    #[default]
    Private,
    View,
    Edit,
}

/// What the caller may do. Each includes those before it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    View,
    Edit,
    #[default]
    Owner,
}

impl Visibility {
    pub fn grants(self) -> Option<Access> {
        match self {
            Self::Private => None,
            Self::View => Some(Access::View),
            Self::Edit => Some(Access::Edit),
        }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub user: Option<Account>,
    /// What the request's share link opens, if it came with one.
    pub shared: Option<Subject>,
    /// The link that makes the first administrator has not been used.
    pub needs_setup: bool,
    /// Sign-in with GitHub is set up.
    #[serde(default)]
    #[schema(required)]
    pub github: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    pub email: String,
    pub admin: bool,
    #[serde(default)]
    #[schema(required)]
    pub has_password: bool,
}

/// What a share link opens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", content = "id", rename_all = "lowercase")]
pub enum Subject {
    Project(ProjectId),
    Run(RunId),
}

impl Subject {
    pub fn id(&self) -> &str {
        match self {
            Self::Project(id) => id.as_str(),
            Self::Run(id) => id.as_str(),
        }
    }
}

#[derive(Deserialize, ToSchema)]
pub struct SignIn {
    pub email: String,
    pub password: String,
}

#[derive(Deserialize, ToSchema)]
pub struct Setup {
    pub token: String,
    pub email: String,
    pub password: String,
}

#[derive(Deserialize, ToSchema)]
pub struct PasswordChange {
    /// Left out by a user who has no password yet.
    pub current: Option<String>,
    pub password: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    pub id: UserId,
    pub email: String,
    pub admin: bool,
    pub disabled: bool,
    /// How many the user owns.
    pub projects: i64,
    #[serde(default)]
    #[schema(required)]
    pub balance_micros: crate::protocol::ids::Micros,
    pub created_at: i64,
}

/// What is left out stays as it is.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MemberChange {
    pub admin: Option<bool>,
    pub disabled: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Transfer {
    /// The email address of the new owner.
    pub to: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Transferred {
    pub projects: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewInvitation {
    pub email: String,
    #[serde(default)]
    pub admin: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Invitation {
    pub id: InvitationId,
    pub email: String,
    pub admin: bool,
    /// It sets a new password for someone who is a member already.
    pub reset: bool,
    pub expires_at: i64,
    /// Only in the answer that made it.
    pub url: Option<String>,
}

#[derive(Deserialize, ToSchema)]
pub struct InvitationToken {
    /// What follows the `#` in the link.
    pub token: String,
}

#[derive(Deserialize, ToSchema)]
pub struct Join {
    pub token: String,
    pub password: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum TokenScope {
    #[default]
    All,
    /// It can read nothing and change nothing of its user's; it is for mirroring alone.
    Mirror,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: String,
    #[serde(default)]
    pub scope: TokenScope,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApiToken {
    pub id: TokenId,
    pub name: String,
    pub scope: TokenScope,
    pub created_at: i64,
    /// In a list, the token that this one was made with. Revoking that revokes this one too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub made_with: Option<TokenId>,
    /// Only in the answer that made it.
    pub token: Option<String>,
}

/// Give `model` or `provider`.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewKey {
    /// One of the server's models, which the caller's runs then use with this key.
    pub model: Option<String>,
    /// A hosted provider's name, for a model that only the caller has. An administrator may give a base URL.
    pub provider: Option<String>,
    /// With `provider`: its id for the model, if not its default.
    pub name: Option<String>,
    pub api_key: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OwnKey {
    pub id: KeyId,
    pub model: String,
    /// False once its model has gone or moved, or the server's `secret_key` has changed.
    pub usable: bool,
    pub saved_at: i64,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Share {
    pub id: ShareId,
    pub created_at: i64,
    /// Only in the answer that made it. What follows its `#` works as a bearer token, or as `?share=`.
    pub url: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RunChange {
    pub visibility: Visibility,
}

/// The caller's runs today. `limit` and `remaining` are null on a server with no quota.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Quota {
    pub limit: Option<u32>,
    /// Runs that succeeded.
    pub used: u32,
    /// Active runs, each of which gives its place back unless it succeeds.
    pub held: u32,
    pub remaining: Option<u32>,
    /// The next midnight in UTC.
    pub resets_at: i64,
    /// Left out unless the server has a storage quota.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub storage: Option<StorageUse>,
}

/// Of the projects that a user owns.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StorageUse {
    pub used_bytes: i64,
    pub limit_bytes: i64,
}
