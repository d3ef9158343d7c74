//! An app's people: the members, groups and guests that it is for, with their roles.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::limits;
use crate::protocol::text::single_line;

/// A member, a group or a guest of one project's app.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Person {
    /// An email address, or `group:NAME`.
    pub who: String,
    pub kind: PersonKind,
    pub status: PersonStatus,
    pub name: Option<String>,
    pub roles: Vec<String>,
    /// How many members it has, if it is a group.
    pub members: Option<i64>,
    /// The link at which a guest sets their password. It is returned only when it is created.
    pub url: Option<String>,
    /// Whether that link was also mailed to them.
    pub mailed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum PersonKind {
    Member,
    Group,
    Guest,
}

/// Whether someone counts among an app's people.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum PersonStatus {
    /// They pass the audience `chosen`, and hold their roles.
    Active,
    /// They will: a guest once they have used their link, or a colleague at their first sign-in.
    Invited,
    /// A guest who made their own account. They have no role, and can open only a public app.
    Registered,
}

/// A request to add someone to an app's people, or to replace their roles.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PersonChange {
    /// Names of letters, digits, `-` and `_`. They are stored in lower case.
    #[serde(default)]
    pub roles: Vec<String>,
}

/// A checked name of a role, in lower case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Role(String);

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for Role {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_lowercase();
        let max = limits::ROLE_CHARS;
        let is_allowed = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_');
        if !(1..=max).contains(&name.chars().count()) || !name.chars().all(is_allowed) {
            return Err(format!(
                "`{}` is no role's name: use 1 to {max} letters, digits, `-` and `_`",
                single_line(text, max)
            ));
        }

        Ok(Self(name))
    }
}

impl From<Role> for String {
    fn from(role: Role) -> Self {
        role.0
    }
}
