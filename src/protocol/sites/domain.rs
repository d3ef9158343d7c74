//! Custom domains for sites.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A request to add a custom domain to a site.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewDomain {
    pub name: String,
}

/// A site's custom domain.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Domain {
    pub name: String,
    pub url: String,
    pub verified: bool,
    /// The name of the TXT record that proves control of the domain.
    pub record_name: String,
    /// The value that the TXT record must have.
    pub record_value: String,
    /// The host that the domain itself must point to.
    pub target: String,
}
