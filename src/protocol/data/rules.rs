//! A project's `data.json`: who may read and write each collection.

use std::collections::BTreeMap;

use serde::de::{Error, MapAccess};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::Collection;
use crate::protocol::ids::UserId;
use crate::protocol::text::shorten;

pub const RULES_FILE: &str = "data.json";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Who {
    Anyone,
    #[default]
    Members,
    /// Each member, for the documents that they made.
    Creator,
}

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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules(pub BTreeMap<Collection, Rule>);

/// Which of a collection's documents.
#[derive(Clone, Debug, PartialEq)]
pub enum Reach {
    None,
    MadeBy(UserId),
    All,
}

/// What someone may do in one collection. To create takes any reach for writing; to change or delete takes both.
#[derive(Clone, Debug, PartialEq)]
pub struct Rights {
    pub read: Reach,
    pub write: Reach,
}

impl Rules {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = encoding_rs::UTF_8.decode(bytes).0;
        if text.trim().is_empty() {
            return Ok(Self::default());
        }

        let mut reader = serde_json::Deserializer::from_str(&text);
        let rules = reader
            .deserialize_map(Entries)
            .and_then(|rules| reader.end().map(|()| rules));
        rules.map_err(|error| shorten(&error.to_string(), 300))
    }

    pub fn of(&self, collection: &Collection) -> Rule {
        self.0.get(collection).copied().unwrap_or_default()
    }

    pub fn rights(&self, collection: &Collection, member: Option<&UserId>) -> Rights {
        let reach = |who| match (who, member) {
            (Who::Anyone, _) | (Who::Members, Some(_)) => Reach::All,
            (Who::Creator, Some(member)) => Reach::MadeBy(member.clone()),
            (_, None) => Reach::None,
        };

        let Rule { read, write } = self.of(collection);
        Rights {
            read: reach(read),
            write: reach(write),
        }
    }
}

impl Rights {
    pub const ALL: Self = Self {
        read: Reach::All,
        write: Reach::All,
    };
}

impl Reach {
    pub fn covers(&self, creator: Option<&UserId>) -> bool {
        match self {
            Self::None => false,
            Self::MadeBy(member) => creator == Some(member),
            Self::All => true,
        }
    }
}

/// A map would let the second rule for one collection replace the first unseen.
struct Entries;

impl<'de> serde::de::Visitor<'de> for Entries {
    type Value = Rules;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object with a rule for each collection")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Rules, A::Error> {
        let mut rules = BTreeMap::new();
        while let Some((name, rule)) = entries.next_entry::<Collection, &RawValue>()? {
            let rule = match rule.get().starts_with('"') {
                true => serde_json::from_str(rule.get()).map(|who| Rule {
                    read: who,
                    write: who,
                }),
                false => serde_json::from_str(rule.get()),
            };

            // Its line would be counted from the start of the rule.
            let misfit = |error: serde_json::Error| {
                let error = error.to_string();
                A::Error::custom(format!(
                    "{name}: {}",
                    error
                        .rsplit_once(" at line ")
                        .map_or(&*error, |parts| parts.0)
                ))
            };

            if rules.insert(name.clone(), rule.map_err(misfit)?).is_some() {
                return Err(A::Error::custom(format!("{name} has two rules")));
            }
        }

        Ok(Rules(rules))
    }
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
                Rules::parse(bytes).unwrap().of(&tasks),
                Rule {
                    read: Who::Creator,
                    write: Who::Creator
                }
            );
        }
        assert_eq!(
            Rules::parse(br#"{"tasks": {"write": "anyone"}}"#)
                .unwrap()
                .of(&tasks)
                .read,
            Who::Members
        );
    }

    #[test]
    fn a_slip_in_a_rule_is_named_and_never_read_as_the_default() {
        for (text, fault) in [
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
            assert!(error.contains(fault), "{text}: {error}");
        }
    }
}
