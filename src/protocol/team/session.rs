//! Signing in, and the caller's own account.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Subject;
use crate::protocol::ids::SessionId;
use crate::protocol::people::GuestApp;

/// Who the caller is, and how one can sign in to this server.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    /// The member who is signed in, or null.
    pub user: Option<Account>,
    /// What the request's share link opens, if it came with one.
    pub shared: Option<Subject>,
    /// True until the setup link has been used to create the first administrator.
    pub needs_setup: bool,
    /// Whether members can sign in with GitHub.
    pub github: bool,
    /// The identity provider's name, if members can use single sign-on.
    pub sso: Option<String>,
    /// Whether members can sign in with a password. Guests always can.
    pub passwords: bool,
    /// Whether the server sends mail, and so lets people reset their own password.
    pub mail: bool,
    /// The app, in the answer to a guest who has just signed in to it. `user` is then null.
    pub guest_of: Option<GuestApp>,
}

/// One browser in which a member is signed in.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActiveSession {
    pub id: SessionId,
    pub method: Option<SignInMethod>,
    /// The network address that signed in.
    pub address: Option<String>,
    pub user_agent: Option<String>,
    /// True for the session that the request came with.
    pub current: bool,
    pub created_at: i64,
    pub expires_at: i64,
}

/// How a session began.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SignInMethod {
    Password,
    Sso,
    Github,
    /// The setup link, an invitation or a reset link.
    Link,
}

/// The signed-in member's own account.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    pub email: String,
    pub name: Option<String>,
    pub admin: bool,
    pub has_password: bool,
    /// True if the account is linked to one at the identity provider.
    pub sso: bool,
    /// The names of the member's groups.
    pub groups: Vec<String>,
}

/// A change to the caller's own account.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AccountChange {
    /// The name that apps show for the member. An empty one removes it.
    pub name: String,
}

/// A request to sign in with a password.
#[derive(Deserialize, ToSchema)]
pub struct SignIn {
    pub email: String,
    pub password: String,
    /// The address of any page of an app. With it, that app's guests can sign in too.
    pub app: Option<String>,
}

/// A request to create the first administrator.
#[derive(Deserialize, ToSchema)]
pub struct Setup {
    /// The secret from the setup link.
    pub token: String,
    pub email: String,
    pub password: String,
}

/// A request to change the caller's password.
#[derive(Deserialize, ToSchema)]
pub struct PasswordChange {
    /// The current password. A user who has none yet leaves it out.
    pub current: Option<String>,
    /// The new password.
    pub password: String,
}
