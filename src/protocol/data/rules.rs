//! A project's `data.json`: who may read and write each collection.

use std::collections::BTreeMap;

use serde::de::{Error, MapAccess};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::Collection;
use crate::protocol::ids::UserId;
use crate::protocol::sites::Visitor;
use crate::protocol::text::shorten;

/// The file in a project that holds its rules.
pub const RULES_FILE: &str = "data.json";

/// Who a rule lets read or write a collection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Who {
    /// Anyone who may open the app, signed in or not.
    Anyone,
    /// Anyone who is signed in to the app: members, and its guests.
    Users,
    /// Any signed-in member who may open the app.
    #[default]
    Members,
    /// Each member or guest, for the documents that they made. For creating, it means members.
    Creator,
}

/// Who may read and who may write one collection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = r#"a rule such as {"read": "members", "write": "anyone"}"#
)]
pub struct Rule {
    pub read: Who,
    pub write: Who,
}

/// The rule of each collection that has one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules(pub BTreeMap<Collection, Rule>);

/// Which of a collection's documents a right applies to.
#[derive(Clone, Debug, PartialEq)]
pub enum DocumentScope {
    None,
    CreatedBy(UserId),
    All,
}

/// What someone may do in one collection.
///
/// To create a document, a member needs any scope for writing, and others need `All`. Changing or
/// deleting one needs both scopes to cover it.
#[derive(Clone, Debug, PartialEq)]
pub struct CollectionRights {
    pub read: DocumentScope,
    pub write: DocumentScope,
}

impl Rules {
    /// Parses the contents of `data.json`. An empty file has no rules.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = encoding_rs::UTF_8.decode(bytes).0;
        if text.trim().is_empty() {
            return Ok(Self::default());
        }

        let mut reader = serde_json::Deserializer::from_str(&text);
        let rules = reader
            .deserialize_map(RulesVisitor)
            .and_then(|rules| reader.end().map(|()| rules));
        rules.map_err(|error| shorten(&error.to_string(), 300))
    }

    /// Returns a collection's rule, or the default if it has none.
    pub fn rule_for(&self, collection: &Collection) -> Rule {
        self.0.get(collection).copied().unwrap_or_default()
    }

    /// Returns what a visitor may do in a collection. `visitor` is `None` if they are not signed
    /// in.
    pub fn rights(&self, collection: &Collection, visitor: Option<&Visitor>) -> CollectionRights {
        let reach = |who| match (who, visitor) {
            (Who::Anyone, _) | (Who::Users, Some(_)) => DocumentScope::All,
            (Who::Members, Some(visitor)) if visitor.member => DocumentScope::All,
            (Who::Creator, Some(visitor)) => DocumentScope::CreatedBy(visitor.id.clone()),
            (Who::Members, Some(_)) | (_, None) => DocumentScope::None,
        };

        let Rule { read, write } = self.rule_for(collection);
        CollectionRights {
            read: reach(read),
            write: reach(write),
        }
    }
}

impl CollectionRights {
    /// The right to read and write every document.
    pub const ALL: Self = Self {
        read: DocumentScope::All,
        write: DocumentScope::All,
    };
}

impl DocumentScope {
    /// Returns whether this includes a document that was created by `creator`.
    pub fn covers(&self, creator: Option<&UserId>) -> bool {
        match self {
            Self::None => false,
            Self::CreatedBy(member) => creator == Some(member),
            Self::All => true,
        }
    }
}

/// Reads the rules one by one. In a plain map, a second rule for a collection would silently
/// replace the first.
struct RulesVisitor;

impl<'de> serde::de::Visitor<'de> for RulesVisitor {
    type Value = Rules;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object with a rule for each collection")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Rules, A::Error> {
        let mut rules = BTreeMap::new();
        while let Some((name, rule)) = entries.next_entry::<Collection, &RawValue>()? {
            let rule = parse_rule(rule)
                .map_err(|message| A::Error::custom(format!("{name}: {message}")))?;
            if rules.insert(name.clone(), rule).is_some() {
                return Err(A::Error::custom(format!("{name} has two rules")));
            }
        }

        Ok(Rules(rules))
    }
}

/// Parses one rule: an object, or a single word that applies to both reading and writing.
fn parse_rule(json: &RawValue) -> Result<Rule, String> {
    let rule = if json.get().starts_with('"') {
        serde_json::from_str(json.get()).map(|who| Rule {
            read: who,
            write: who,
        })
    } else {
        serde_json::from_str(json.get())
    };

    // serde counts lines from the start of the rule, not of the file, so its position is dropped.
    rule.map_err(|error| {
        let message = error.to_string();
        match message.rsplit_once(" at line ") {
            Some((reason, _position)) => reason.to_owned(),
            None => message,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_are_read_as_people_save_them() {
        let tasks = Collection::try_from("tasks".to_owned()).unwrap();
        let clean = "{\n\t\"tasks\": {\"read\": \"creator\", \"write\": \"creator\"}\n}\n";
        let utf16: Vec<_> = format!("\u{feff}{clean}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));

        for bytes in [
            clean.as_bytes(),
            windows.as_bytes(),
            &utf16,
            br#"{"tasks": "creator"}"#,
        ] {
            assert_eq!(
                Rules::parse(bytes).unwrap().rule_for(&tasks),
                Rule {
                    read: Who::Creator,
                    write: Who::Creator
                }
            );
        }
        assert_eq!(
            Rules::parse(br#"{"tasks": {"write": "anyone"}}"#)
                .unwrap()
                .rule_for(&tasks)
                .read,
            Who::Members
        );
    }

    #[test]
    fn a_mistake_in_a_rule_is_named_and_never_read_as_the_default() {
        for (text, expected) in [
            (
                r#"{"notes": {"read": "craetor"}}"#,
                "notes: unknown variant `craetor`, expected one of `anyone`",
            ),
            (
                r#"{"notes": {"raed": "creator"}}"#,
                "notes: unknown field `raed`",
            ),
            (
                r#"{"notes": {"Read": "Creator"}}"#,
                "notes: unknown field `Read`",
            ),
            (
                r#"{"notes": "creator", "notes": "anyone"}"#,
                "notes has two rules",
            ),
            (
                r#"{"notes": {"read": "creator", "read": "anyone"}}"#,
                "duplicate field `read`",
            ),
            (
                r#"{"notes": "Creator"}"#,
                "notes: unknown variant `Creator`",
            ),
            (
                r#"{"collections": {"notes": {"read": "creator"}}}"#,
                "collections: unknown field `notes`",
            ),
            (
                "[1, 2]",
                "expected an object with a rule for each collection",
            ),
            (
                r#"{"my notes": "creator"}"#,
                "`my notes` is no collection's name",
            ),
            ("{\"notes\": \"creator\",\n}", "trailing comma at line 2"),
            ("{“notes”: “creator”}", "key must be a string"),
        ] {
            let error = Rules::parse(text.as_bytes()).unwrap_err();
            assert!(error.contains(expected), "{text}: {error}");
        }
    }
}
