//! A project's `data.json`: who may do what in each collection, and what its documents look like.

mod describe;
mod parse;
mod site;
#[cfg(test)]
mod tests;
mod who;
mod widening;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use self::describe::CollectionAccess;
pub use self::site::{DATA_MISFIT, OPENS_DATA, Opening, SiteAccess};
pub use self::who::{Who, Word};
pub use self::widening::{Circumstances, DataOperation};
use super::{Collection, ExactJson, Names, Schema};

/// The file in a project that holds its rules.
pub const RULES_FILE: &str = "data.json";

/// All that a data.json says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rules {
    pub access: AccessRules,
    pub schemas: BTreeMap<Collection, Schema>,
}

/// The rule of each collection that has one. A site remembers these apart from its version.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AccessRules(pub BTreeMap<Collection, Rule>);

/// Who may do what in one collection. Updating and deleting also need `read`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredRule", into = "StoredRule")]
pub struct Rule {
    pub read: Who,
    pub create: Who,
    pub update: Who,
    pub delete: Who,
    /// The fields that have a `write` rule.
    pub fields: BTreeMap<String, FieldRule>,
    /// The fields that are set at creation only, because a `field:` word names them and they have
    /// no `write` rule.
    pub fixed: BTreeSet<String>,
}

/// Who may write one field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldRule {
    pub write: Who,
    /// The value that it gets from everybody else. It is kept with the rule, which can outlast the
    /// version that declared the field.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<ExactJson>,
}

/// A [`Rule`] as it is stored. `write` stands for each kind of write that is left out.
#[derive(Serialize, Deserialize)]
struct StoredRule {
    read: Who,
    write: Who,
    #[serde(skip_serializing_if = "Option::is_none")]
    create: Option<Who>,
    #[serde(skip_serializing_if = "Option::is_none")]
    delete: Option<Who>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    fields: BTreeMap<String, FieldRule>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    fixed: BTreeSet<String>,
}

impl Rules {
    /// Returns a collection's schema, which takes any object if data.json declares nothing.
    pub fn schema_for(&self, collection: &Collection) -> &Schema {
        static ANY_OBJECT: Schema = Schema {
            fields: None,
            unique: Vec::new(),
        };
        self.schemas.get(collection).unwrap_or(&ANY_OBJECT)
    }
}

impl AccessRules {
    /// Returns a collection's rule, or the default if it has none.
    pub fn rule_for(&self, collection: &Collection) -> Rule {
        self.0.get(collection).cloned().unwrap_or_default()
    }

    /// Returns every role that a rule names.
    pub fn roles(&self) -> BTreeSet<String> {
        let words = self.0.values().flat_map(Rule::parts).flat_map(|who| &who.0);
        let roles = words.filter_map(|word| match word {
            Word::Role(name) => Some(name.clone()),
            _ => None,
        });
        roles.collect()
    }
}

impl Rule {
    /// Returns who may make at least one kind of write.
    pub fn writers(&self) -> Who {
        let words = [&self.create, &self.update, &self.delete].map(|who| who.0.clone());
        Who(words.into_iter().flatten().collect())
    }

    /// Returns the fields that any `field:` word names. Their values give rights.
    pub fn naming_fields(&self) -> BTreeSet<&String> {
        self.parts().flat_map(Who::fields).collect()
    }

    /// Returns the fields that not every writer may change.
    pub fn protected_fields(&self) -> BTreeSet<&String> {
        self.fields.keys().chain(&self.fixed).collect()
    }

    /// Returns who may give a field its first value, of those who may create documents.
    pub fn who_sets(&self, field: &str) -> Who {
        match self.fields.get(field) {
            Some(rule) => rule.write.clone(),
            None => Word::Anyone.into(),
        }
    }

    /// Returns who may change a field, of those who may update the document.
    pub fn who_changes(&self, field: &str) -> Who {
        if self.fixed.contains(field) {
            return Who::NOBODY;
        }
        self.who_sets(field)
    }

    /// Returns the same rule, with each field under its current name.
    pub fn renamed(&self, names: &Names) -> Self {
        let rename = |who: &Who| {
            let words = who.0.iter().map(|word| match word {
                Word::Field(name) => Word::Field(names.current(name).to_owned()),
                word => word.clone(),
            });
            Who(words.collect())
        };

        let mut fields = BTreeMap::<String, FieldRule>::new();
        for (name, rule) in &self.fields {
            let write = rename(&rule.write);
            // If two protected fields have become one, a writer must pass both rules.
            fields
                .entry(names.current(name).to_owned())
                .and_modify(|other| other.write.0.retain(|word| write.0.contains(word)))
                .or_insert(FieldRule {
                    write,
                    default: rule.default.clone(),
                });
        }

        Self {
            read: rename(&self.read),
            create: rename(&self.create),
            update: rename(&self.update),
            delete: rename(&self.delete),
            fields,
            fixed: self
                .fixed
                .iter()
                .map(|name| names.current(name).to_owned())
                .collect(),
        }
    }

    /// Returns the rule of each operation and of each field.
    fn parts(&self) -> impl Iterator<Item = &Who> {
        [&self.read, &self.create, &self.update, &self.delete]
            .into_iter()
            .chain(self.fields.values().map(|field| &field.write))
    }
}

impl From<StoredRule> for Rule {
    fn from(stored: StoredRule) -> Self {
        Self {
            read: stored.read,
            create: stored.create.unwrap_or_else(|| stored.write.clone()),
            delete: stored.delete.unwrap_or_else(|| stored.write.clone()),
            update: stored.write,
            fields: stored.fields,
            fixed: stored.fixed,
        }
    }
}

impl From<Rule> for StoredRule {
    fn from(rule: Rule) -> Self {
        Self {
            read: rule.read,
            create: Some(rule.create).filter(|who| *who != rule.update),
            delete: Some(rule.delete).filter(|who| *who != rule.update),
            write: rule.update,
            fields: rule.fields,
            fixed: rule.fixed,
        }
    }
}
