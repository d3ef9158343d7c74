//! A member's tokens for git servers.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::ids::KeyId;

/// A request to store the caller's token for a git server.
// It has no `Debug`, because it holds a token.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewGitCredential {
    /// The git server's address. GitHub's if left out.
    pub url: Option<String>,
    /// The user name, for a server that needs one beside the token.
    pub username: Option<String>,
    pub token: String,
}

/// A stored token for a git server. The token itself is never returned.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct GitCredential {
    pub id: KeyId,
    /// The only server that the token is sent to.
    pub origin: String,
    pub username: String,
    pub github: bool,
    pub saved_at: i64,
}

/// The caller's stored git tokens, and how GitHub can be connected.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct GitCredentials {
    pub items: Vec<GitCredential>,
    pub github_url: String,
    /// Whether GitHub can be connected through OAuth, with no token typed in.
    pub oauth: bool,
}

/// A request to start connecting GitHub through OAuth.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewAuthorization {
    /// The project whose page the browser returns to. If left out, it returns to the account page.
    pub project_id: Option<String>,
}

/// The start of an OAuth authorization with GitHub.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Authorization {
    /// Where to send the browser.
    pub url: String,
}
