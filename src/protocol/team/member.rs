//! Members, and the invitations that make them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::ids::{InvitationId, Micros, UserId};
use crate::protocol::people::GuestApp;

/// A member of the server, as an administrator sees them.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    pub id: UserId,
    pub email: String,
    pub name: Option<String>,
    pub admin: bool,
    /// True while the identity provider's group makes them an administrator.
    pub admin_by_provider: bool,
    /// True if their account is linked to one at the identity provider.
    pub sso: bool,
    pub disabled: bool,
    /// How many projects the member owns.
    pub projects: i64,
    /// How many runs they own outside any project, such as mirrors.
    pub runs: i64,
    /// The member's credit balance.
    pub balance_micros: Micros,
    pub created_at: i64,
}

/// A change to a member. Fields that are left out stay as they are.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MemberChange {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub admin: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disabled: Option<bool>,
}

/// A request to give projects to another member.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Transfer {
    /// The email address of the new owner.
    pub to: String,
}

/// The result of a transfer.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Transferred {
    /// How many projects changed owner.
    pub projects: u64,
    /// How many runs outside any project, such as mirrors, changed owner.
    pub runs: u64,
}

/// A request to invite someone to the server.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewInvitation {
    pub email: String,
    #[serde(default)]
    pub admin: bool,
}

/// A link that sets a password: an invitation to the server or to one app, or a reset.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Invitation {
    pub id: InvitationId,
    pub email: String,
    pub admin: bool,
    /// True if it sets a new password for someone who already has an account.
    pub reset: bool,
    pub expires_at: i64,
    /// The link to send. It is returned only when the invitation is created.
    pub url: Option<String>,
    /// Whether the link was also mailed. It is said only when the invitation is created.
    #[serde(default)]
    pub mailed: bool,
    /// The app, if the link is for one of its guests and not for a member.
    pub app: Option<GuestApp>,
}

/// A request to look up an invitation.
#[derive(Deserialize, ToSchema)]
pub struct InvitationToken {
    /// What follows the `#` in the link.
    pub token: String,
}

/// A request to accept an invitation and choose a password.
#[derive(Deserialize, ToSchema)]
pub struct Join {
    /// What follows the `#` in the invitation's link.
    pub token: String,
    pub password: String,
    /// The name that apps show for the person.
    pub name: Option<String>,
}

/// A request to be mailed a link that sets a new password.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ResetRequest {
    pub email: String,
    /// The address of any page of the app, if the person may be one of its guests.
    pub app: Option<String>,
}
