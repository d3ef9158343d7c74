//! The rules in force for a data set, and the pure functions that apply them to documents.

mod edit;
mod lookup;
mod renames;
mod scope;

use std::sync::Arc;

use indexmap::IndexMap;

pub use self::edit::UpdateMode;
pub use self::lookup::Lookup;
use self::lookup::first_value;
pub use self::renames::{Names, Renames};
pub use self::scope::{DocumentScope, PersonalScope, Requester, people_in};
use super::{
    AccessRules, Collection, Document, FieldSpec, FieldType, Fields, Rule, Rules, Schema, Who,
};

/// All that governs a data set at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policy {
    /// Who may do what. On a site, this can be stricter than what the shown version says.
    pub access: AccessRules,
    /// The data.json of the version that is shown, which gives the types.
    pub shown: Arc<Rules>,
    pub renames: Renames,
}

/// All that governs one collection. Its rule has every field under its current name.
#[derive(Clone, Debug)]
pub struct CollectionPolicy {
    pub name: Collection,
    pub rule: Rule,
    pub schema: Schema,
    pub names: Names,
}

impl Policy {
    /// Returns the policy of a data set that shows a version with these rules, and that has seen
    /// `renames` before.
    pub fn new(shown: Arc<Rules>, mut renames: Renames) -> Self {
        renames.add_declared(&shown);
        Self {
            access: shown.access.clone(),
            shown,
            renames,
        }
    }

    pub fn collection(&self, name: &Collection) -> CollectionPolicy {
        let schema = self.shown.schema_for(name).clone();
        let names = self.renames.names(name, &schema);

        CollectionPolicy {
            name: name.clone(),
            rule: self.access.rule_for(name).renamed(&names),
            schema,
            names,
        }
    }
}

impl CollectionPolicy {
    /// Returns the documents for which one of this collection's rules admits a requester.
    pub fn scope(&self, who: &Who, requester: &Requester) -> DocumentScope {
        requester.scope(who, &self.names)
    }

    /// Returns whether one of this collection's rules admits a requester to a stored document.
    pub fn admits(&self, who: &Who, requester: &Requester, document: &Document) -> bool {
        self.scope(who, requester)
            .covers(document.creator.as_ref(), &document.fields)
    }

    /// Returns the ids and addresses of those who may read a document because it names them.
    pub fn named_readers(&self, fields: &Fields) -> Vec<String> {
        let values = self
            .rule
            .read
            .fields()
            .filter_map(|name| first_value(fields, &self.names.all(name)));
        values.flat_map(people_in).collect()
    }

    /// Returns how to find a field's value as it was written.
    pub fn lookup(&self, name: &str) -> Lookup {
        let spec = self.schema.field(self.names.current(name));
        Lookup {
            names: self.names.all(name),
            fallback: spec.and_then(FieldSpec::fallback).cloned(),
            as_moment: false,
        }
    }

    /// Returns how to find a field's value for ordering and for `unique`: a date as its moment.
    pub fn comparing_lookup(&self, name: &str) -> Lookup {
        let spec = self.schema.field(self.names.current(name));
        Lookup {
            as_moment: spec.is_some_and(|spec| spec.kind == FieldType::Date),
            ..self.lookup(name)
        }
    }

    /// Returns how to find the fields of each `unique` list.
    pub fn unique_lookups(&self) -> Vec<Vec<Lookup>> {
        let lookups = |fields: &Vec<String>| {
            fields
                .iter()
                .map(|name| self.comparing_lookup(name))
                .collect()
        };
        self.schema.unique.iter().map(lookups).collect()
    }

    /// Returns every name of every `date` field.
    pub fn date_names(&self) -> Vec<String> {
        let declared = self.schema.declared();
        let dates = declared.filter(|(_, spec)| spec.kind == FieldType::Date);
        dates.flat_map(|(name, _)| self.names.all(name)).collect()
    }

    /// Returns a stored document as a requester is shown it.
    ///
    /// A visitor gets a renamed field under all of its names, since their page may be of any
    /// version. The owner's routes get only the current one.
    pub fn present(&self, mut document: Document, requester: &Requester) -> Document {
        for names in &self.names.0 {
            let mut stored_names = names
                .iter()
                .filter(|name| document.fields.contains_key(*name));
            let with_value = stored_names
                .clone()
                .find(|name| !document.fields[*name].is_null());
            let Some(stored_name) = with_value.or(stored_names.next()) else {
                continue;
            };

            show_under(&mut document.fields, stored_name, names, requester);
            show_under(&mut document.files, stored_name, names, requester);
        }

        for (name, spec) in self.schema.declared() {
            if let Some(fallback) = spec.fallback()
                && document
                    .fields
                    .get(name)
                    .is_none_or(|value| value.is_null())
            {
                document.fields.insert(name.clone(), fallback.clone());
                show_under(&mut document.fields, name, &self.names.all(name), requester);
            }
        }

        if !requester.is_member() {
            document.creator_email = None;
        }
        document
    }
}

/// Replaces a map's entries for all of `names` by the one for `stored_name`, under the names that
/// the requester is shown.
fn show_under<T: Clone>(
    map: &mut IndexMap<String, T>,
    stored_name: &str,
    names: &[String],
    requester: &Requester,
) {
    let found = map
        .get_full(stored_name)
        .map(|(index, _, value)| (index, value.clone()));
    map.retain(|name, _| !names.contains(name));
    let Some((index, value)) = found else {
        return;
    };

    map.shift_insert(index.min(map.len()), names[0].clone(), value.clone());
    if requester.is_bound_by_rules {
        map.extend(names[1..].iter().map(|name| (name.clone(), value.clone())));
    }
}
