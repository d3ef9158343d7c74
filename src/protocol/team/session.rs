//! Signing in, and the caller's own account.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Subject;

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
    /// Whether sign-in with GitHub is set up.
    pub github: bool,
}

/// The signed-in member's own account.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    pub email: String,
    pub admin: bool,
    pub has_password: bool,
}

/// A request to sign in with a password.
#[derive(Deserialize, ToSchema)]
pub struct SignIn {
    pub email: String,
    pub password: String,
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
