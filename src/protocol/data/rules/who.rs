//! The access words, by which a rule says who may do something.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use crate::protocol::people::Role;
use crate::protocol::text::single_line;

const NOBODY: &str = "nobody";

/// One kind of people.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Word {
    /// Anyone who may open the app, signed in or not.
    Anyone,
    /// Anyone who is signed in to the app: members, and its guests.
    Users,
    /// Any signed-in member who may open the app.
    Members,
    /// The member or guest who made the document.
    Creator,
    /// Whoever this field of the document names.
    Field(String),
    /// The holders of this role.
    Role(String),
    /// The project's owner.
    Owner,
}

/// Those whom any of some words admits. With no words, that is nobody.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "WrittenWho", into = "WrittenWho")]
pub struct Who(pub BTreeSet<Word>);

/// An access word or a list of them: anyone, users, members, creator, owner, role:NAME, field:NAME
/// and nobody.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected an access word, or a list of them")]
enum WrittenWho {
    One(String),
    Any(Vec<String>),
}

impl Who {
    pub const NOBODY: Self = Self(BTreeSet::new());

    /// Returns the fields that its `field:` words name.
    pub fn fields(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter_map(|word| match word {
            Word::Field(name) => Some(name),
            _ => None,
        })
    }

    /// Returns who may create documents under this rule, where `creator` means members.
    pub fn for_creating(&self) -> Self {
        let words = self.0.iter().map(|word| match word {
            Word::Creator => Word::Members,
            word => word.clone(),
        });
        Self(words.collect())
    }
}

/// A rule that data.json leaves out is for members.
impl Default for Who {
    fn default() -> Self {
        Word::Members.into()
    }
}

impl From<Word> for Who {
    fn from(word: Word) -> Self {
        Self([word].into())
    }
}

impl TryFrom<WrittenWho> for Who {
    type Error = String;

    fn try_from(written: WrittenWho) -> Result<Self, String> {
        let texts = match written {
            WrittenWho::One(text) => vec![text],
            WrittenWho::Any(texts) => texts,
        };

        let words = texts.iter().filter(|text| *text != NOBODY);
        words
            .map(|text| parse_word(text))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl From<Who> for WrittenWho {
    fn from(who: Who) -> Self {
        if who.0.len() > 1 {
            return Self::Any(who.0.iter().map(Word::to_string).collect());
        }
        Self::One(who.to_string())
    }
}

impl PartialSchema for Who {
    fn schema() -> RefOr<Schema> {
        WrittenWho::schema()
    }
}

impl ToSchema for Who {}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Anyone => f.write_str("anyone"),
            Self::Users => f.write_str("users"),
            Self::Members => f.write_str("members"),
            Self::Creator => f.write_str("creator"),
            Self::Field(name) => write!(f, "field:{name}"),
            Self::Role(name) => write!(f, "role:{name}"),
            Self::Owner => f.write_str("owner"),
        }
    }
}

/// Writes the words as data.json has them, with commas between them.
impl fmt::Display for Who {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str(NOBODY);
        }

        let words: Vec<_> = self.0.iter().map(Word::to_string).collect();
        f.write_str(&words.join(", "))
    }
}

fn parse_word(text: &str) -> Result<Word, String> {
    if let Some(name) = text.strip_prefix("role:") {
        return Ok(Word::Role(name.parse::<Role>()?.into()));
    }
    if let Some(name) = text.strip_prefix("field:") {
        return Ok(Word::Field(name.to_owned()));
    }

    match text {
        "anyone" => Ok(Word::Anyone),
        "users" => Ok(Word::Users),
        "members" => Ok(Word::Members),
        "creator" => Ok(Word::Creator),
        "owner" => Ok(Word::Owner),
        _ => Err(format!(
            "`{}` is no access word; they are anyone, users, members, creator, owner, role:NAME, \
             field:NAME and nobody",
            single_line(text, 60)
        )),
    }
}
