//! Publishing on the wire: sites, their names and their domains.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Audience;
use crate::protocol::ids::BuildId;

const RESERVED: [&str; 17] = [
    "admin",
    "api",
    "app",
    "assets",
    "cdn",
    "dashboard",
    "dev",
    "files",
    "ftp",
    "mail",
    "media",
    "preview",
    "smtp",
    "staging",
    "static",
    "storage",
    "www",
];

/// What a build was made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BuildPurpose {
    Preview,
    Site,
    Export,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ExportFormat {
    #[default]
    Source,
    Git,
    Site,
}

impl ExportFormat {
    pub fn file_name(self, stem: &str) -> String {
        match self {
            Self::Source => format!("{stem}.zip"),
            Self::Git => format!("{stem}-git.zip"),
            Self::Site => format!("{stem}-site.zip"),
        }
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum NameError {
    #[error("a name has 3 to 63 characters: a-z, 0-9, and hyphens that are not at its ends")]
    Form,
    #[error("this name is reserved")]
    Reserved,
    #[error("this name is taken")]
    Taken,
}

/// Whether a site could have this name on any server.
pub fn check_site_name(name: &str) -> Result<(), NameError> {
    let plain = name
        .bytes()
        .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == b'-');
    if !plain || !(3..=63).contains(&name.len()) || name.starts_with('-') || name.ends_with('-') {
        return Err(NameError::Form);
    }

    // Versions' previews start with `bld-`. Browsers read `xn--` as Punycode, and refuse it or show other letters.
    let reserved = RESERVED.contains(&name) || name.starts_with("bld-") || name.starts_with("xn--");
    if reserved {
        Err(NameError::Reserved)
    } else {
        Ok(())
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Site {
    /// Null until one is claimed. It is kept while the site is unpublished.
    pub name: Option<String>,
    /// Null while it is not published.
    pub url: Option<String>,
    pub version: Option<i64>,
    pub build_id: Option<BuildId>,
    /// The last 50 that were published, newest first.
    pub builds: Vec<SiteBuild>,
    pub domains: Vec<Domain>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SiteBuild {
    pub id: BuildId,
    pub version: i64,
    pub created_at: i64,
}

/// The site has moved to this build.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SiteNews {
    pub build_id: BuildId,
    pub version: i64,
    pub site_url: String,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewPublication {
    /// The head if left out.
    pub version: Option<i64>,
    /// If left out, the one that the site has, or one made from the project's.
    pub name: Option<String>,
    /// Who may open it from the moment that it moves. If left out, that stays as it is: at first, members.
    pub audience: Option<Audience>,
    /// Publish although that opens stored documents to more people. Without it, such a publication is a 409 `opens_data`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub confirm_access: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct SiteChange {
    pub name: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rollback {
    /// If left out, the one that the live one took the place of or, for a site that is unpublished, the one that was live.
    pub build_id: Option<BuildId>,
    /// A new name for the site, if any.
    pub name: Option<String>,
    /// Who may open it from the moment that it moves. If left out, that stays as it is.
    pub audience: Option<Audience>,
}

/// A name that a site has left.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ReservedName {
    pub name: String,
    /// The email address of its last owner, who alone can take it.
    pub owner: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NameCheck {
    pub name: String,
    pub available: bool,
    /// Why not.
    pub reason: Option<String>,
    /// What the site's address would be.
    pub url: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewDomain {
    pub name: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Domain {
    pub name: String,
    pub url: String,
    pub verified: bool,
    /// The TXT record that proves it.
    pub record_name: String,
    pub record_value: String,
    /// The host that the domain itself must lead to.
    pub target: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_one_plain_label_that_is_not_reserved() {
        for name in ["abc", "a-1", "123", "a--b", "apps", &"a".repeat(63)] {
            assert_eq!(check_site_name(name), Ok(()), "{name}");
        }

        for name in [
            "",
            "ab",
            "-ab",
            "ab-",
            "Abc",
            "a.b",
            "a_b",
            "a b",
            "café",
            "abc\n",
            &"a".repeat(64),
        ] {
            assert_eq!(check_site_name(name), Err(NameError::Form), "{name}");
        }

        for name in ["www", "admin", "storage", "bld-1", "xn--abc"] {
            assert_eq!(check_site_name(name), Err(NameError::Reserved), "{name}");
        }
    }
}
