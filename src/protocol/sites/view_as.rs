//! "View as": the made-up people as whom a project's editors can open its preview.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Visitor;
use crate::protocol::ids::{Digest, UserId};
use crate::protocol::people::Role;
use crate::protocol::text::single_line;

/// What joins a preview's name and the person in the name of a "View as" address.
const NAME_SEPARATOR: &str = "--as-";
/// How much of a role's name its address shows. The whole name must fit in one DNS label.
const ROLE_CHARS_IN_NAME: usize = 12;
const MEMBER_ID: &str = "usr_as_member";
const ROLE_ID_PREFIX: &str = "usr_as_role_";

/// Whom the preview takes its visitor for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum ViewAs {
    /// Someone who has not signed in.
    Stranger,
    /// A member who has no role.
    Member,
    /// A member who has this role and no other.
    Role(Role),
}

impl ViewAs {
    /// Returns the made-up visitor, or `None` for a stranger. They are the same for every editor
    /// and on every visit, so the documents that they made stay theirs.
    pub fn visitor(&self) -> Option<Visitor> {
        let (id, email, name, roles) = match self {
            Self::Stranger => return None,
            Self::Member => (
                MEMBER_ID.to_owned(),
                "member@example.invalid".to_owned(),
                "Example member".to_owned(),
                Vec::new(),
            ),
            Self::Role(role) => (
                format!("{ROLE_ID_PREFIX}{role}"),
                format!("{role}@role.example.invalid"),
                format!("Example {role}"),
                vec![role.to_string()],
            ),
        };

        Some(Visitor {
            id: id.into(),
            email,
            name,
            member: true,
            roles,
            is_trusted: true,
            is_owner: false,
            is_verified: true,
        })
    }

    /// Returns the made-up visitor who has this id, or `None` if the id is a real person's.
    pub fn visitor_with_id(id: &UserId) -> Option<Visitor> {
        if id.as_str() == MEMBER_ID {
            return Self::Member.visitor();
        }

        let role = id.as_str().strip_prefix(ROLE_ID_PREFIX)?;
        Self::Role(role.parse().ok()?).visitor()
    }

    /// Returns the name under which the preview called `preview` is shown as this person.
    pub fn app_name(&self, preview: &str) -> String {
        let Self::Role(role) = self else {
            return format!("{preview}{NAME_SEPARATOR}{self}");
        };

        // A role's name can be longer than a host name allows, and in any script.
        let role = role.to_string();
        let readable: String = role
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .take(ROLE_CHARS_IN_NAME)
            .collect();
        let hash = Digest::of(&role);
        format!(
            "{preview}{NAME_SEPARATOR}{readable}-{}",
            &hash.as_str()[..8]
        )
    }

    /// Returns the name of the preview that `name` claims to show as somebody else.
    pub fn claimed_preview(name: &str) -> Option<&str> {
        let (preview, _person) = name.split_once(NAME_SEPARATOR)?;
        Some(preview)
    }
}

impl fmt::Display for ViewAs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stranger => f.write_str("stranger"),
            Self::Member => f.write_str("member"),
            Self::Role(role) => write!(f, "role:{role}"),
        }
    }
}

impl FromStr for ViewAs {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (text, text.strip_prefix("role:")) {
            ("stranger", _) => Ok(Self::Stranger),
            ("member", _) => Ok(Self::Member),
            (_, Some(role)) => role.parse().map(Self::Role),
            (_, None) => Err(format!(
                "`{}` is not `stranger`, `member` or `role:NAME`",
                single_line(text, 60)
            )),
        }
    }
}

impl TryFrom<String> for ViewAs {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<ViewAs> for String {
    fn from(view_as: ViewAs) -> Self {
        view_as.to_string()
    }
}

/// The people as whom a preview can be viewed.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ViewAsChoices {
    /// A stranger, a member, and then each role. Empty in path mode, and until there is a preview.
    pub choices: Vec<ViewAsChoice>,
}

/// A made-up person, and the address at which the preview takes its visitor for them.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ViewAsChoice {
    /// `stranger`, `member` or `role:NAME`.
    #[serde(rename = "as")]
    #[schema(value_type = String)]
    pub view_as: ViewAs,
    /// It contains no credential, and opens only to those who may edit the project.
    pub url: String,
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::protocol::sites::check_site_name;

    const PREVIEW: &str = "cheerful-hedgehog-abcdefghijkl";

    fn people() -> Vec<ViewAs> {
        let long = "x".repeat(39);
        let roles = [
            "member",
            "a-b",
            "a_b",
            "会計",
            "経理",
            &format!("{long}1"),
            &format!("{long}2"),
        ];
        let roles = roles.map(|role| ViewAs::Role(role.parse().unwrap()));

        [&[ViewAs::Stranger, ViewAs::Member], &roles[..]].concat()
    }

    #[test]
    fn each_made_up_person_has_a_host_name_of_their_own() {
        let names: BTreeSet<_> = people().iter().map(|who| who.app_name(PREVIEW)).collect();
        assert_eq!(names.len(), people().len());

        for name in &names {
            assert_eq!(check_site_name(name), Ok(()), "{name}");
            assert_eq!(ViewAs::claimed_preview(name), Some(PREVIEW));
        }
    }

    #[test]
    fn a_made_up_person_is_found_again_by_their_word_and_by_their_id() {
        for who in people() {
            assert_eq!(who.to_string().parse(), Ok(who.clone()));
            if let Some(visitor) = who.visitor() {
                assert_eq!(ViewAs::visitor_with_id(&visitor.id), Some(visitor));
            }
        }

        assert_eq!(ViewAs::visitor_with_id(&UserId::generate()), None);
    }
}
