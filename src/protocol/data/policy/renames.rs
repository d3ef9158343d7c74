//! The names that stand for one field, since a `was` in data.json has joined them.
//!
//! A rename rewrites no document. Each keeps the name that its value was last written under, and
//! readers look under all of them. So a rename is instant, and any version can be shown again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::protocol::data::{Collection, Rules, Schema};

/// Every rename that a data set has seen. It outlasts the `was` that declared it.
///
/// Each collection has a list of names for each renamed field, the oldest name first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Renames(BTreeMap<Collection, Vec<Vec<String>>>);

/// The names of one collection's renamed fields, each list with its current name first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Names(pub Vec<Vec<String>>);

impl Renames {
    /// Adds the renames that a data.json declares.
    pub fn add_declared(&mut self, rules: &Rules) {
        for (collection, schema) in &rules.schemas {
            for (name, spec) in schema.declared() {
                if !spec.was.is_empty() {
                    self.join(collection, spec.was.iter().chain([name]));
                }
            }
        }
    }

    /// Adds all the renames of `other`.
    pub fn add_all(&mut self, other: &Self) {
        for (collection, groups) in &other.0 {
            for group in groups {
                self.join(collection, group.iter());
            }
        }
    }

    /// Returns a collection's names under the schema of the version that is shown.
    pub fn names(&self, collection: &Collection, schema: &Schema) -> Names {
        let mut lists = Vec::new();
        for group in self.0.get(collection).into_iter().flatten() {
            let (declared, others): (Vec<_>, Vec<_>) = group
                .iter()
                .cloned()
                .partition(|name| schema.field(name).is_some());

            if declared.len() <= 1 {
                lists.push([declared, others].concat());
                continue;
            }

            // The version has two fields where another had one, so only its own `was` counts.
            for (name, spec) in schema
                .declared()
                .filter(|(name, _)| declared.contains(name))
            {
                lists.push([name].into_iter().chain(&spec.was).cloned().collect());
            }
        }
        Names(lists)
    }

    /// Returns an earlier name of `field` that `schema` gives to another field, if there is one.
    pub fn reused_name(
        &self,
        collection: &Collection,
        schema: &Schema,
        field: &String,
    ) -> Option<&String> {
        let group = self
            .0
            .get(collection)?
            .iter()
            .find(|group| group.contains(field))?;
        let mut earlier = group.iter().take_while(|name| *name != field);
        earlier.find(|name| schema.field(name).is_some())
    }

    /// Makes `names`, and all that stand for the same field as any of them, one list.
    fn join<'a>(&mut self, collection: &Collection, names: impl Iterator<Item = &'a String>) {
        let names: Vec<_> = names.collect();
        let groups = self.0.entry(collection.clone()).or_default();

        let is_related = |group: &mut Vec<String>| names.iter().any(|name| group.contains(name));
        let mut joined: Vec<String> = groups.extract_if(.., is_related).flatten().collect();
        for name in names {
            if !joined.contains(name) {
                joined.push(name.clone());
            }
        }

        groups.push(joined);
        groups.sort();
    }
}

impl Names {
    /// Returns the current name of the field that `name` stands for.
    pub fn current<'a>(&'a self, name: &'a str) -> &'a str {
        self.find(name).map_or(name, |names| &names[0])
    }

    /// Returns every name of the field that `name` stands for, the current one first.
    pub fn all(&self, name: &str) -> Vec<String> {
        self.find(name)
            .cloned()
            .unwrap_or_else(|| vec![name.to_owned()])
    }

    fn find(&self, name: &str) -> Option<&Vec<String>> {
        self.0
            .iter()
            .find(|names| names.iter().any(|one| one == name))
    }
}
