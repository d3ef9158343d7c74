//! Groups of members, and the names by which a right is given to a person or to a group.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::limits;
use crate::protocol::ids::UserId;
use crate::protocol::team::Email;

/// A named set of members.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Group {
    pub name: String,
    pub source: GroupSource,
    /// How many members it has.
    pub members: i64,
    pub created_at: i64,
}

/// Who decides which members a group has.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum GroupSource {
    /// An administrator of this server.
    Local,
    /// The identity provider, at each sign-in.
    Provider,
}

/// A request to create a group, or to rename one.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewGroup {
    pub name: String,
}

/// One member of a group.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct GroupMember {
    pub id: UserId,
    pub email: String,
    /// When the membership lapses, unless the identity provider confirms it again.
    pub expires_at: Option<i64>,
}

/// A checked name of a group. Case matters, because it does at identity providers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct GroupName(String);

impl FromStr for GroupName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim();
        let max = limits::GROUP_NAME_CHARS;
        if !(1..=max).contains(&name.chars().count()) || name.contains(char::is_control) {
            return Err(format!(
                "a group's name is one line of 1 to {max} characters"
            ));
        }
        // A URL cannot hold these as a segment of its path.
        if matches!(name, "." | "..") {
            return Err("a group's name needs more than dots".to_owned());
        }

        Ok(Self(name.to_owned()))
    }
}

impl GroupName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for GroupName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Whom a right is given to. It is written as an email address, or as `group:NAME`.
#[derive(Clone, Debug)]
pub enum Grantee {
    Address(Email),
    Group(GroupName),
}

impl FromStr for Grantee {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(name) = text.trim_start().strip_prefix("group:") {
            return name.parse().map(Self::Group);
        }

        text.parse()
            .map(Self::Address)
            .map_err(|_| "give an email address, or group:NAME".to_owned())
    }
}

impl fmt::Display for Grantee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Address(email) => email.fmt(f),
            Self::Group(name) => write!(f, "group:{name}"),
        }
    }
}
