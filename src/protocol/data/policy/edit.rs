//! Judges a write: who may make it, which fields they may set, and whether the values fit.

use std::collections::HashSet;

use super::lookup::first_value;
use super::{CollectionPolicy, DocumentScope, Requester};
use crate::protocol::data::{Document, DocumentError, ExactJson, FieldType, Fields, Who, Word};
use crate::protocol::text::{single_line, with_whole_numbers};

/// What an update does with the fields that it does not name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UpdateMode {
    /// They are removed. The writer must say which version they read.
    Replace,
    /// They keep their values.
    Merge,
}

impl CollectionPolicy {
    /// Returns the fields to store for a new document, if the requester may create it.
    pub fn create(&self, given: &Fields, requester: &Requester) -> Result<Fields, DocumentError> {
        let mut fields = Fields::new();
        for (given_name, value) in given {
            let name = self.names.current(given_name);
            if self.may_set(name, requester) {
                self.check_type(name, value)?;
                add_once(&mut fields, name, given_name, value)?;
            } else if !value.is_null() && !is_same(self.default_of(name), value) {
                return Err(DocumentError::ProtectedField(given_name.clone()));
            }
        }

        let declared = self.schema.declared().map(|(name, _)| name);
        for name in declared.chain(self.rule.fields.keys()) {
            if !fields.contains_key(name) {
                self.fill_in(&mut fields, name)?;
            }
        }

        // A `field:` word is judged on the new document, so it admits those who name themselves.
        let scope = self.scope(&self.rule.create.for_creating(), requester);
        if !scope.covers(None, &fields) {
            return Err(DocumentError::NotAllowed("add"));
        }
        Ok(fields)
    }

    /// Returns the fields to store after an update. The rules are judged on the document as it was,
    /// and the types only on the values that change.
    pub fn update(
        &self,
        stored: &Document,
        given: &Fields,
        mode: UpdateMode,
        requester: &Requester,
    ) -> Result<Fields, DocumentError> {
        let is_stored = |name: &String| stored.fields.contains_key(name);

        let mut changes = Fields::new();
        let mut confirmed_defaults = Fields::new();
        for (given_name, value) in given {
            let name = self.names.current(given_name);
            let present = self.lookup(name).value(stored);
            let is_unchanged = match &present {
                Some(present) => present == value,
                None => value.is_null() && self.names.all(name).iter().any(is_stored),
            };

            if !self.admits(&self.rule.who_changes(name), requester, stored) {
                if !is_same(present.as_ref(), value) {
                    return Err(DocumentError::ProtectedField(given_name.clone()));
                }
            } else if !is_unchanged {
                self.check_type(name, value)?;
                add_once(&mut changes, name, given_name, value)?;
            } else if !value.is_null()
                && first_value(&stored.fields, &self.names.all(name)).is_none()
            {
                // It is stored from now on, so that another default would not change it.
                confirmed_defaults.insert(name.to_owned(), value.clone());
            }
        }
        for (name, value) in confirmed_defaults {
            changes.entry(name).or_insert(value);
        }

        let mut fields = stored.fields.clone();
        if mode == UpdateMode::Replace {
            self.remove_unmentioned(&mut fields, given)?;
        }
        for (name, value) in changes {
            for earlier in &self.names.all(&name)[1..] {
                fields.shift_remove(earlier);
            }
            fields.insert(name, value);
        }
        Ok(fields)
    }

    /// Fails unless a requester may update or delete a document, by the rule `who`. One that they
    /// may not read does not exist for them.
    pub fn require_access(
        &self,
        who: &Who,
        verb: &'static str,
        document: &Document,
        requester: &Requester,
    ) -> Result<(), DocumentError> {
        if !self.admits(&self.rule.read, requester, document) {
            return Err(DocumentError::Missing);
        }
        if !self.admits(who, requester, document) {
            return Err(DocumentError::NotAllowed(verb));
        }
        Ok(())
    }

    /// Returns the `file` fields that a write has given a new value, each with the file's id.
    pub fn new_files(&self, before: &Fields, after: &Fields) -> Vec<(String, String)> {
        let mut files = Vec::new();
        for (name, spec) in self.schema.declared() {
            if spec.kind == FieldType::File
                && let Some(value) = after.get(name)
                && Some(value) != first_value(before, &self.names.all(name))
                && let Some(id) = value.value().as_str()
            {
                files.push((name.clone(), id.to_owned()));
            }
        }
        files
    }

    /// Returns whether a requester may give a field its first value. A `field:` word does not count
    /// here, or anybody could name themselves to get around the rule.
    fn may_set(&self, name: &str, requester: &Requester) -> bool {
        let who = self.rule.who_sets(name);
        let is_creator = who.0.contains(&Word::Creator) && requester.visitor.is_some();
        is_creator || self.scope(&who, requester) == DocumentScope::All
    }

    /// Removes the fields that a replacement leaves out. A protected one stays, and so does one
    /// that this version does not know.
    fn remove_unmentioned(&self, fields: &mut Fields, given: &Fields) -> Result<(), DocumentError> {
        let mut kept: HashSet<&str> = given.keys().map(|name| self.names.current(name)).collect();
        kept.extend(self.rule.protected_fields().into_iter().map(String::as_str));

        fields.retain(|name, _| {
            let name = self.names.current(name);
            let is_unknown = self.schema.fields.is_some() && self.schema.field(name).is_none();
            is_unknown || kept.contains(name)
        });

        for (name, _) in self.schema.declared() {
            if !kept.contains(name.as_str()) {
                self.fill_in(fields, name)?;
            }
        }
        Ok(())
    }

    /// Gives a field that was left out its default, or fails if it is required.
    fn fill_in(&self, fields: &mut Fields, name: &str) -> Result<(), DocumentError> {
        if let Some(default) = self.default_of(name) {
            fields.insert(name.to_owned(), default.clone());
        } else if self.schema.field(name).is_some_and(|spec| !spec.optional) {
            return Err(DocumentError::field(name, format!("`{name}` is required")));
        }
        Ok(())
    }

    fn default_of(&self, name: &str) -> Option<&ExactJson> {
        let declared = self
            .schema
            .field(name)
            .and_then(|spec| spec.default.as_ref());
        declared.or_else(|| self.rule.fields.get(name)?.default.as_ref())
    }

    fn check_type(&self, name: &str, value: &ExactJson) -> Result<(), DocumentError> {
        let message = match self.schema.field(name) {
            None if self.schema.fields.is_none() => return Ok(()),
            None => format!("{} has no field `{}`", self.name, single_line(name, 80)),
            Some(spec) if spec.accepts(&value.value()) => return Ok(()),
            Some(_) if value.is_null() => format!("`{name}` is required"),
            Some(spec) => format!(
                "`{name}` must be {}, not {}",
                spec.kind,
                single_line(value.as_str(), 40)
            ),
        };
        Err(DocumentError::field(name, message))
    }
}

/// Adds a value under its field's current name, unless another of its names has given another.
fn add_once(
    fields: &mut Fields,
    name: &str,
    given_name: &str,
    value: &ExactJson,
) -> Result<(), DocumentError> {
    match fields.insert(name.to_owned(), value.clone()) {
        Some(other) if other != *value => {
            let message = format!("`{name}` was given two values, one under an earlier name");
            Err(DocumentError::field(given_name, message))
        }
        _ => Ok(()),
    }
}

/// Returns whether a value is the present one, as a program would send it back: with its numbers
/// as doubles, and with null for none.
fn is_same(present: Option<&ExactJson>, value: &ExactJson) -> bool {
    let normal = |value: &ExactJson| with_whole_numbers(value.value());
    match present {
        Some(present) => {
            normal(present) == normal(value)
                || present
                    .value()
                    .as_f64()
                    .is_some_and(|number| Some(number) == value.value().as_f64())
        }
        None => value.is_null(),
    }
}
