//! Compares two rules, to find whom the second admits and the first does not.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Rule, Who, Word};

/// Something that a visitor can do to stored documents.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DataOperation {
    Read,
    /// Updating, and deleting too unless that is listed by itself.
    Change,
    Delete,
}

/// The facts about a collection and its app that decide whether one word includes another.
///
/// `members` includes `creator`, a role or a `field:` word only while no guest stands behind it.
#[derive(Clone, Debug, Default)]
pub struct Circumstances {
    /// Whether a guest made any of the documents.
    pub has_guest_documents: bool,
    /// Whether the app has guests, or strangers can register as such.
    pub has_guests: bool,
    /// The roles that any guest holds.
    pub guest_roles: BTreeSet<String>,
    /// The fields that take on another field's stored values in the change, and so may name other
    /// people than they did.
    pub redefined_fields: BTreeSet<String>,
}

/// An operation that more people can perform under a new rule.
pub struct Widening {
    pub operation: DataOperation,
    /// The field, if only its own rule has widened.
    pub field: Option<String>,
    pub to: Who,
}

impl Circumstances {
    /// Returns whether `wide` admits everybody whom `narrow` does.
    pub fn includes(&self, wide: &Who, narrow: &Who) -> bool {
        narrow.0.iter().all(|word| self.includes_word(wide, word))
    }

    fn includes_word(&self, wide: &Who, word: &Word) -> bool {
        let has = |word: &Word| wide.0.contains(word);
        if has(&Word::Anyone) || (has(&Word::Users) && *word != Word::Anyone) {
            return true;
        }

        let has_members = has(&Word::Members);
        match word {
            Word::Anyone | Word::Users => false,
            Word::Members => has_members,
            Word::Creator => has(word) || (has_members && !self.has_guest_documents),
            Word::Role(name) => has(word) || (has_members && !self.guest_roles.contains(name)),
            Word::Field(name) => {
                let is_kept = has(word) && !self.redefined_fields.contains(name);
                is_kept || (has_members && !self.has_guests)
            }
            // The Data tab lets the owner do everything already.
            Word::Owner => true,
        }
    }

    /// Returns what more people can do to stored documents under `after` than under `before`.
    pub fn widenings(&self, before: &Rule, after: &Rule) -> Vec<Widening> {
        let mut widenings = Vec::new();
        for operation in after.distinct_operations(before) {
            let needs = after.needs(operation);
            if self.admits_more(&before.needs(operation), &needs) {
                let to = self.narrowest(&needs);
                widenings.push(Widening {
                    operation,
                    field: None,
                    to,
                });
            }
        }
        if widenings
            .iter()
            .any(|found| found.operation == DataOperation::Change)
        {
            return widenings;
        }

        for field in before.protected_fields() {
            let old_writers = before.who_changes(field);
            let new_writers = after.who_changes(field);
            let needs = [&after.read, &after.update, &new_writers];

            if self.admits_more(&[&old_writers], &needs) {
                widenings.push(Widening {
                    operation: DataOperation::Change,
                    field: Some(field.clone()),
                    to: self.narrowest(&needs),
                });
            }
        }
        widenings
    }

    /// Returns whether somebody who passes all of `after` may fail one of `before`.
    fn admits_more(&self, before: &[&Who], after: &[&Who]) -> bool {
        before
            .iter()
            .any(|old| !after.iter().any(|new| self.includes(old, new)))
    }

    /// Returns the rule that the others include or, if there is none, the last one.
    pub(super) fn narrowest(&self, rules: &[&Who]) -> Who {
        let mut narrowest: Who = Word::Anyone.into();
        for &rule in rules {
            if self.includes(&narrowest, rule) || !self.includes(rule, &narrowest) {
                narrowest = rule.clone();
            }
        }
        narrowest
    }

    /// Returns the rule in force after a rollback. Each operation and each field takes the older
    /// rule only if that admits nobody new.
    pub fn rule_after_rollback(&self, in_force: &Rule, older: &Rule) -> Rule {
        let choose = |in_force: &Who, older: &Who| {
            if self.includes(in_force, older) {
                older.clone()
            } else {
                in_force.clone()
            }
        };
        let is_creating_narrower = self.includes(
            &in_force.create.for_creating(),
            &older.create.for_creating(),
        );

        let mut rule = Rule {
            read: choose(&in_force.read, &older.read),
            create: if is_creating_narrower {
                older.create.clone()
            } else {
                in_force.create.clone()
            },
            update: choose(&in_force.update, &older.update),
            delete: choose(&in_force.delete, &older.delete),
            fields: in_force.fields.clone(),
            fixed: &in_force.fixed | &older.fixed,
        };

        // A field's rule binds creating too, where any guest can become a creator.
        let creating = Self {
            has_guest_documents: self.has_guest_documents || self.has_guests,
            ..self.clone()
        };
        for (name, field) in &older.fields {
            if creating.includes(&in_force.who_changes(name), &field.write) {
                rule.fields.insert(name.clone(), field.clone());
            }
        }
        rule
    }
}

impl Rule {
    /// Returns the rules that a visitor must all pass to perform an operation.
    pub(super) fn needs(&self, operation: DataOperation) -> Vec<&Who> {
        match operation {
            DataOperation::Read => vec![&self.read],
            DataOperation::Change => vec![&self.read, &self.update],
            DataOperation::Delete => vec![&self.read, &self.delete],
        }
    }

    /// Returns the operations to compare. Deleting counts as changing, unless either rule tells
    /// them apart.
    pub(super) fn distinct_operations(&self, other: &Self) -> Vec<DataOperation> {
        let mut operations = vec![DataOperation::Read, DataOperation::Change];
        if self.delete != self.update || other.delete != other.update {
            operations.push(DataOperation::Delete);
        }
        operations
    }
}
