//! How guests register and sign in. A guest has an account for one project's app, and nothing else.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What the sign-in page of an app that takes guests shows.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AppSignIn {
    /// The app's name.
    pub name: String,
    /// Whether a stranger may register.
    pub sign_up: bool,
}

/// The app that a guest's account is for.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct GuestApp {
    pub name: String,
    /// The address that opens the app, and signs the guest in to it. Null while guests can open
    /// neither its site nor its preview.
    pub url: Option<String>,
}

/// A stranger's request to become a guest of an app.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Registration {
    /// The address of any of the app's pages.
    pub app: String,
    pub email: String,
    pub name: Option<String>,
    /// Needed on a server that sends no mail. Otherwise it is ignored, and the password is chosen
    /// at the mailed link.
    pub password: Option<String>,
}

/// The result of a registration.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Registered {
    /// True if a link was mailed, and the account will exist once that is used. Otherwise the guest
    /// is signed in now.
    pub mailed: bool,
}
