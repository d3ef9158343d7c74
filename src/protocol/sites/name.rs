//! The names of sites, which become a part of their addresses.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Names that no site may have, because an operator is likely to use them as host names.
const RESERVED_NAMES: [&str; 17] = [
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

/// Why a site cannot have a name.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SiteNameError {
    #[error("a name has 3 to 63 characters: a-z, 0-9, and hyphens that are not at its ends")]
    Form,
    #[error("this name is reserved")]
    Reserved,
    #[error("this name is taken")]
    Taken,
}

/// Checks that a site could have this name on any server. It does not check whether the name is
/// taken.
pub fn check_site_name(name: &str) -> Result<(), SiteNameError> {
    let has_valid_characters = name
        .bytes()
        .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == b'-');
    if !has_valid_characters
        || !(3..=63).contains(&name.len())
        || name.starts_with('-')
        || name.ends_with('-')
    {
        return Err(SiteNameError::Form);
    }

    // Versions' previews start with `bld-`. Browsers read `xn--` as Punycode, and refuse it or show
    // other letters.
    if RESERVED_NAMES.contains(&name) || name.starts_with("bld-") || name.starts_with("xn--") {
        return Err(SiteNameError::Reserved);
    }

    Ok(())
}

/// A name that a site used to have.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ReservedName {
    pub name: String,
    /// The email address of its last owner, who alone can take it.
    pub owner: String,
}

/// Whether a site can take a name.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NameCheck {
    pub name: String,
    pub available: bool,
    /// Why the name is not available.
    pub reason: Option<String>,
    /// What the site's address would be.
    pub url: Option<String>,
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
            assert_eq!(check_site_name(name), Err(SiteNameError::Form), "{name}");
        }

        for name in ["www", "admin", "storage", "bld-1", "xn--abc"] {
            assert_eq!(
                check_site_name(name),
                Err(SiteNameError::Reserved),
                "{name}"
            );
        }
    }
}
