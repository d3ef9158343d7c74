//! Looks through stored documents: for the fields that they have, and for what does not fit a
//! data.json. Nothing that is found here quotes a stored value.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;

use super::{DataError, OpenCollection};
use crate::apps::DataPermissions;
use crate::limits;
use crate::protocol::data::{Condition, Document, FieldSpec, FieldType, Filter, Lookup, Misfit};
use crate::protocol::text::single_line;
use crate::store::{Store, unique_key};

/// One field of a collection's stored documents.
#[derive(Default)]
pub struct FieldProfile {
    /// How many documents have a value in it.
    pub documents: i64,
    /// The kinds of those values: `text`, `number`, `boolean`, `file`, `list` and `object`.
    pub types: BTreeSet<&'static str>,
}

/// Counts the documents that have each fault.
#[derive(Default)]
struct Faults {
    /// The counts, by field and by the words that follow its name.
    counts: BTreeMap<(String, String), i64>,
    /// The keys seen so far, each with the number of its `unique` list.
    keys: HashSet<(usize, Vec<Vec<u8>>)>,
}

impl DataPermissions {
    /// Returns how stored documents do not fit these permissions' types, apart from what did not
    /// fit those of `before` either.
    pub async fn new_misfits(&self, before: &Self) -> Result<Vec<Misfit>, DataError> {
        let mut misfits = Vec::new();
        for row in self.storage.store.collections(&self.set).await? {
            let new = self.open(row.name.clone());
            let old = before.open(row.name);
            if new.schema() == old.schema() {
                continue;
            }

            let mut found = new.misfits().await?;
            if !found.is_empty() {
                let known = old.misfits().await?;
                found.retain(|misfit| !known.contains(misfit));
            }
            misfits.extend(found);
            misfits.extend(new.changed_defaults(&old).await?);
        }
        Ok(misfits)
    }
}

impl OpenCollection {
    /// Returns the fields that the stored documents have, by their current names.
    pub async fn profile(&self) -> Result<BTreeMap<String, FieldProfile>, DataError> {
        self.fold_documents(
            |collection, fields: &mut BTreeMap<String, FieldProfile>, stored| {
                let document = collection.present(stored);
                for (name, value) in &document.fields {
                    let kind = match value.value() {
                        Value::Null => continue,
                        _ if document.files.contains_key(name) => "file",
                        Value::String(_) => "text",
                        Value::Number(_) => "number",
                        Value::Bool(_) => "boolean",
                        Value::Array(_) => "list",
                        Value::Object(_) => "object",
                    };

                    if fields.len() < limits::DOCUMENT_FIELDS || fields.contains_key(name) {
                        let field = fields.entry(name.clone()).or_default();
                        field.documents += 1;
                        field.types.insert(kind);
                    }
                }
            },
        )
        .await
    }

    /// Returns how the stored documents do not fit the collection's types and `unique`.
    pub async fn misfits(&self) -> Result<Vec<Misfit>, DataError> {
        if self.schema().fields.is_none() && self.schema().unique.is_empty() {
            return Ok(Vec::new());
        }

        let faults = self.fold_documents(Self::count_faults).await?;
        let misfits = faults
            .counts
            .into_iter()
            .map(|((field, fault), documents)| self.misfit(field, &fault, documents));
        Ok(misfits.collect())
    }

    /// Returns the fields whose default is another than in `before`, while stored documents lack
    /// them and so would read differently.
    async fn changed_defaults(&self, before: &Self) -> Result<Vec<Misfit>, DataError> {
        let mut misfits = Vec::new();
        for (name, spec) in self.schema().declared() {
            let names = self.policy.names.all(name);
            let old_default = names
                .iter()
                .find_map(|name| before.policy.lookup(name).fallback);
            if old_default.is_none() || old_default.as_ref() == spec.fallback() {
                continue;
            }

            let stored = Lookup {
                fallback: None,
                ..self.policy.lookup(name)
            };
            let is_missing = Condition::OneOf(vec![Value::Null.into()]);
            let filter = Filter {
                conditions: vec![(stored, is_missing)],
                words: Vec::new(),
            };
            let documents = self.run_query(|store: Store, selection| async move {
                let mut count = 0;
                store
                    .scan_documents(&selection, &filter, |_| count += 1)
                    .await?;
                Ok(count)
            });

            let documents = documents.await?;
            if documents > 0 {
                misfits.push(self.misfit(
                    name.clone(),
                    "has only its default, which would change",
                    documents,
                ));
            }
        }
        Ok(misfits)
    }

    fn misfit(&self, field: String, fault: &str, documents: i64) -> Misfit {
        let noun = if documents == 1 {
            "document"
        } else {
            "documents"
        };
        Misfit {
            message: format!(
                "In {documents} stored {noun} of {}, `{field}` {fault}.",
                self.name()
            ),
            collection: self.name().clone(),
            field,
            documents,
        }
    }

    fn count_faults(&self, faults: &mut Faults, stored: Document) {
        for (number, lookups) in self.policy.unique_lookups().iter().enumerate() {
            if let Some(key) = unique_key(lookups, &stored)
                && !faults.keys.insert((number, key))
            {
                faults.add(
                    &self.schema().unique[number].join(", "),
                    "repeats another's, but must be unique",
                );
            }
        }

        for names in &self.policy.names.0 {
            let values = names.iter().filter_map(|name| stored.fields.get(name));
            let values: HashSet<_> = values
                .filter(|value| !value.is_null())
                .map(|value| value.as_str())
                .collect();
            if values.len() > 1 {
                faults.add(
                    &names[0],
                    "has another value under an earlier name, which the next write to it replaces",
                );
            }
        }

        let document = self.present(stored);
        let renames = &self.permissions.policy.renames;
        for (name, spec) in self.schema().declared() {
            if let Some(fault) = type_fault(name, spec, &document) {
                faults.add(name, &fault);
            }
            if let Some(reused) = renames.reused_name(self.name(), self.schema(), name)
                && document.fields.contains_key(reused)
            {
                faults.add(
                    reused,
                    &format!("holds the value of `{name}`, whose earlier name it is"),
                );
            }
        }

        for (name, value) in &document.fields {
            if self.schema().fields.is_some()
                && self.schema().field(name).is_none()
                && !value.is_null()
            {
                faults.add(name, "has a value, but is not among its fields");
            }
        }
    }

    /// Passes each stored document to `add`, with the result so far.
    async fn fold_documents<T: Default + Send + 'static>(
        &self,
        add: fn(&Self, &mut T, Document),
    ) -> Result<T, DataError> {
        let collection = self.clone();
        self.run_query(|store: Store, selection| async move {
            let mut result = T::default();
            let visit = |document| add(&collection, &mut result, document);
            store
                .scan_documents(&selection, &Filter::default(), visit)
                .await?;
            Ok(result)
        })
        .await
    }
}

impl Faults {
    fn add(&mut self, field: &str, fault: &str) {
        let key = (single_line(field, limits::NAME_CHARS), fault.to_owned());
        if self.counts.len() < limits::DOCUMENT_FIELDS || self.counts.contains_key(&key) {
            *self.counts.entry(key).or_default() += 1;
        }
    }
}

/// Says what is wrong with a declared field's value, if anything.
fn type_fault(name: &str, spec: &FieldSpec, document: &Document) -> Option<String> {
    let value = document
        .fields
        .get(name)
        .map_or(Value::Null, |value| value.value());
    if value.is_null() {
        return (!spec.optional).then(|| "is missing, but is required".to_owned());
    }

    let lacks_file = spec.kind == FieldType::File && !document.files.contains_key(name);
    (lacks_file || !spec.accepts(&value)).then(|| format!("is not {}", spec.kind))
}
