//! Members, and the invitations that make them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::ids::{InvitationId, Micros, UserId};

/// A member of the server, as an administrator sees them.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    pub id: UserId,
    pub email: String,
    pub admin: bool,
    pub disabled: bool,
    /// How many projects the member owns.
    pub projects: i64,
    /// The member's credit balance.
    pub balance_micros: Micros,
    pub created_at: i64,
}

/// A change to a member. Fields that are left out stay as they are.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MemberChange {
    pub admin: Option<bool>,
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
}

/// A request to invite someone to the server.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewInvitation {
    pub email: String,
    #[serde(default)]
    pub admin: bool,
}

/// An invitation to join the server, or to reset a password.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Invitation {
    pub id: InvitationId,
    pub email: String,
    pub admin: bool,
    /// True if it sets a new password for someone who is already a member.
    pub reset: bool,
    pub expires_at: i64,
    /// The link to send. It is returned only when the invitation is created.
    pub url: Option<String>,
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
}
