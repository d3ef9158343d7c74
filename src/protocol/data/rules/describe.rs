//! Says who sees what, in plain words.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{AccessRules, Circumstances, Rule, Who, Word};
use crate::protocol::data::{Collection, Policy};
use crate::protocol::text::to_sentence;

/// Who may do what in one collection, in plain words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CollectionAccess {
    #[schema(value_type = String)]
    pub collection: Collection,
    pub sentences: Vec<String>,
    /// Whether the collection is newly named, or its rule is another than before.
    pub changed: bool,
    /// Whether more people may do something than before.
    pub widened: bool,
}

impl Policy {
    /// Describes each collection that has a rule here, or had one in `before`.
    pub fn describe_change(&self, before: &AccessRules) -> Vec<CollectionAccess> {
        let collections: BTreeSet<_> = self.access.0.keys().chain(before.0.keys()).collect();

        let describe = |collection: &Collection| {
            let after = self.collection(collection);
            let old_rule = before.rule_for(collection).renamed(&after.names);
            CollectionAccess {
                collection: collection.clone(),
                sentences: after.rule.describe(collection),
                changed: old_rule != after.rule || !before.0.contains_key(collection),
                widened: is_wider(&old_rule, &after.rule),
            }
        };
        collections.into_iter().map(describe).collect()
    }
}

fn is_wider(before: &Rule, after: &Rule) -> bool {
    let plain = Circumstances::default();
    let frees_a_field =
        |field: &String| !plain.includes(&before.who_sets(field), &after.who_sets(field));

    !plain.widenings(before, after).is_empty()
        || !plain.includes(&before.create.for_creating(), &after.create.for_creating())
        || before.fields.keys().any(frees_a_field)
}

impl Rule {
    /// Says in a few sentences who may do what.
    pub fn describe(&self, collection: &Collection) -> Vec<String> {
        let mut sentences = describe_reading(&self.read, collection);
        sentences.push(format!(
            "{} can add one",
            people(&self.create.for_creating())
        ));

        if self.update == self.delete {
            sentences.push(self.describe_writing(&self.update, "edit or delete"));
        } else {
            sentences.push(self.describe_writing(&self.update, "edit"));
            sentences.push(self.describe_writing(&self.delete, "delete"));
        }

        for (field, rule) in &self.fields {
            let only = if rule.write == Who::NOBODY {
                ""
            } else {
                "only "
            };
            sentences.push(format!("{only}{} can set {field}", people(&rule.write)));
        }
        for field in &self.fixed {
            sentences.push(format!("nobody can change {field} afterwards"));
        }

        sentences.iter().map(|text| to_sentence(text)).collect()
    }

    /// Describes updating or deleting, which also need the right to read.
    fn describe_writing(&self, who: &Who, verb: &str) -> String {
        let plain = Circumstances::default();
        let owner_reads = [Word::Anyone, Word::Users, Word::Members, Word::Owner]
            .iter()
            .any(|word| self.read.0.contains(word));
        let all_read =
            plain.includes(&self.read, who) && (owner_reads || !who.0.contains(&Word::Owner));

        if all_read {
            format!("{} can {verb} one", people(who))
        } else if plain.includes(who, &self.read) && !self.read.0.contains(&Word::Owner) {
            format!("{} can {verb} one", people(&self.read))
        } else {
            format!("{} can {verb} one, if they can see it", people(who))
        }
    }
}

fn describe_reading(who: &Who, collection: &Collection) -> Vec<String> {
    let sentences: Vec<_> = telling_words(who)
        .map(|word| match word {
            Word::Creator => format!("people see their own {collection}"),
            Word::Field(name) => format!("people see the {collection} that name them in {name}"),
            Word::Members => format!("members see all {collection}"),
            word => format!("{} sees all {collection}", person(word)),
        })
        .collect();

    if sentences.is_empty() {
        return vec![format!("nobody sees {collection} in the app")];
    }
    sentences
}

/// Returns the words of a rule, without those that another of them makes needless.
fn telling_words(who: &Who) -> impl Iterator<Item = &Word> {
    // The widest words sort first.
    let is_for_all = matches!(who.0.first(), Some(Word::Anyone | Word::Users));
    who.0.iter().take(if is_for_all { 1 } else { usize::MAX })
}

fn people(who: &Who) -> String {
    list_in_words(telling_words(who).map(person).collect())
}

fn person(word: &Word) -> String {
    match word {
        Word::Anyone => "anyone who can open the app".to_owned(),
        Word::Users => "anyone who is signed in".to_owned(),
        Word::Members => "members".to_owned(),
        Word::Creator => "its creator".to_owned(),
        Word::Field(name) => format!("whoever is named in {name}"),
        Word::Role(name) => format!("the {name} role"),
        Word::Owner => "the owner".to_owned(),
    }
}

/// Joins people with commas and "and".
pub(super) fn list_in_words(mut people: Vec<String>) -> String {
    match people.pop() {
        None => "nobody".to_owned(),
        Some(only) if people.is_empty() => only,
        Some(last) => format!("{} and {last}", people.join(", ")),
    }
}
