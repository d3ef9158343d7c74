//! Writes a filter and a visitor's scope as SQL over the [index](super::index), so that the rules
//! are applied in the query and not after it.

use futures_util::TryStreamExt;
use serde_json::json;
use sqlx::any::AnyArguments;
use sqlx::{Any, AnyExecutor, Arguments, AssertSqlSafe, Encode, Type};

use super::documents::{DOCUMENT_COLUMNS, DocumentRow, collection_id};
use super::index::{field_number, moment_number, person_number, sort_key};
use crate::protocol::data::{
    Collection, Condition, DataSet, Document, DocumentScope, ExactJson, Filter, Lookup,
    PersonalScope, fold,
};
use crate::store::db::Dialect;
use crate::store::{Store, StoreError};

/// The key that stands for a missing value. It sorts before every real one.
const MISSING: [u8; 1] = [0];

/// The documents of one collection that someone may read.
#[derive(Clone)]
pub struct Selection {
    pub(super) collection_id: String,
    pub(super) scope: DocumentScope,
}

/// The arguments of a statement that is built in pieces. Nothing of a user's goes into its text.
#[derive(Default)]
pub struct Parameters(pub AnyArguments);

/// A statement that is being written about one collection.
pub struct SqlWriter<'a> {
    dialect: Dialect,
    collection_id: &'a str,
    /// Whether the scope picks one person's documents, which are few.
    is_personal: bool,
    pub parameters: Parameters,
}

impl Selection {
    pub fn new(set: &DataSet, collection: &Collection, scope: DocumentScope) -> Self {
        let collection_id = collection_id(&set.channel(), collection);
        Self {
            collection_id,
            scope,
        }
    }

    /// Starts a statement, and returns it with the condition that picks the documents.
    ///
    /// That is exact for the scope. For a filter that [`needs_recheck`], it lets more through.
    pub(super) fn to_sql(
        &self,
        dialect: Dialect,
        filter: &Filter,
    ) -> sqlx::Result<(SqlWriter<'_>, String)> {
        let mut writer = SqlWriter {
            dialect,
            collection_id: &self.collection_id,
            is_personal: matches!(self.scope, DocumentScope::Personal(_)),
            parameters: Parameters::default(),
        };

        let collection = writer.parameters.add(&self.collection_id)?;
        let mut parts = vec![format!("collection_id = {collection}")];
        match &self.scope {
            DocumentScope::None => parts.push("1 = 0".into()),
            DocumentScope::Personal(scope) => parts.push(writer.personal_scope(scope)?),
            DocumentScope::All => {}
        }
        for (lookup, condition) in &filter.conditions {
            parts.push(writer.condition(lookup, condition)?);
        }
        for word in &filter.words {
            let is_missing = Condition::OneOf(vec![json!(null).into()]);
            let mut places = vec![writer.has_words(&word.text)?];
            for field in &word.in_defaults {
                places.push(writer.condition(field, &is_missing)?);
            }
            parts.push(format!("({})", places.join(" OR ")));
        }

        Ok((writer, parts.join(" AND ")))
    }

    /// Calls `visit` with each document that the condition of [`Self::to_sql`] picks, in no order
    /// and without its creator's address.
    pub(super) async fn scan_candidates(
        &self,
        db: impl AnyExecutor<'_>,
        dialect: Dialect,
        filter: &Filter,
        mut visit: impl FnMut(Document),
    ) -> Result<(), StoreError> {
        let (writer, condition) = self.to_sql(dialect, filter)?;
        let sql = format!("SELECT {DOCUMENT_COLUMNS} FROM documents WHERE {condition}");

        let mut rows =
            sqlx::query_as_with::<_, DocumentRow, _>(AssertSqlSafe(sql), writer.parameters.0)
                .persistent(false)
                .fetch(db);
        while let Some(row) = rows.try_next().await? {
            visit(row.into_document()?);
        }
        Ok(())
    }
}

impl Store {
    /// Calls `visit` with each document that matches a filter, in no order and without its
    /// creator's address.
    pub async fn scan_documents(
        &self,
        selection: &Selection,
        filter: &Filter,
        mut visit: impl FnMut(Document),
    ) -> Result<(), StoreError> {
        let visit_match = |document| {
            if passes_recheck(filter, &document) {
                visit(document);
            }
        };
        selection
            .scan_candidates(&self.readers, self.dialect, filter, visit_match)
            .await
    }
}

impl Parameters {
    /// Adds an argument, and returns its placeholder.
    pub fn add<'a>(&mut self, value: impl Encode<'a, Any> + Type<Any>) -> sqlx::Result<String> {
        self.0.add(value).map_err(sqlx::Error::Encode)?;
        Ok(format!("${}", self.0.len()))
    }

    /// Adds at least one argument, and returns their placeholders with commas between them.
    pub fn add_list<'a>(
        &mut self,
        values: impl IntoIterator<Item = impl Encode<'a, Any> + Type<Any>>,
    ) -> sqlx::Result<String> {
        let placeholders: sqlx::Result<Vec<_>> =
            values.into_iter().map(|value| self.add(value)).collect();
        Ok(placeholders?.join(", "))
    }
}

impl SqlWriter<'_> {
    /// Returns the number of a field, if the query is to walk the index of its values.
    ///
    /// It cannot if a value can come from several names, or from a default. And for one person's
    /// documents, it is quicker to look each one's value up.
    pub fn indexed_field(&self, lookup: &Lookup) -> Option<i64> {
        let is_plain = lookup.names.len() == 1 && lookup.fallback.is_none();
        (is_plain && !self.is_personal).then(|| self.number_of(lookup, &lookup.names[0]))
    }

    /// Writes a document's key for a field, as [`Lookup::value`] finds it.
    pub fn key_of(&mut self, lookup: &Lookup) -> sqlx::Result<String> {
        let mut choices = Vec::new();
        for name in &lookup.names {
            let field = self.parameters.add(self.number_of(lookup, name))?;
            choices.push(format!(
                "(SELECT sort_key FROM document_fields
                  WHERE document_id = documents.id AND field = {field})"
            ));
        }

        let fallback = lookup
            .fallback
            .as_ref()
            .and_then(|value| lookup.comparable(value));
        let last_choice = fallback.map_or(MISSING.to_vec(), |value| operand_key(&value));
        choices.push(self.parameters.add(last_choice)?);
        Ok(format!("COALESCE({})", choices.join(", ")))
    }

    /// Writes a condition on one field.
    pub fn condition(&mut self, lookup: &Lookup, condition: &Condition) -> sqlx::Result<String> {
        if let Condition::Contains(part) = condition {
            // A default is not among a document's words, and nor are the server's own fields.
            let is_in_words =
                lookup.fallback.is_none() && !matches!(lookup.names[0].as_str(), "id" | "_creator");
            return match part.value().as_str() {
                Some(part) if is_in_words => self.has_words(&fold(part)),
                _ => Ok("1 = 1".into()),
            };
        }

        let Some(field) = self.indexed_field(lookup) else {
            return self.condition_by_lookup(lookup, condition);
        };

        let field = self.parameters.add(field)?;
        let test = self.key_test("sort_key", condition)?;
        // Null is not indexed. So a condition that it meets holds unless a key fails the test.
        Ok(if condition.is_met_by(None) {
            format!(
                "NOT EXISTS (SELECT 1 FROM document_fields
                             WHERE document_id = documents.id AND field = {field} AND NOT ({test}))"
            )
        } else {
            format!(
                "documents.id IN (SELECT document_id FROM document_fields
                                  WHERE field = {field} AND {test})"
            )
        })
    }

    /// Writes a condition that looks each document's value up.
    fn condition_by_lookup(
        &mut self,
        lookup: &Lookup,
        condition: &Condition,
    ) -> sqlx::Result<String> {
        let key = self.key_of(lookup)?;
        let exact_test = self.key_test(&key, condition)?;
        if self.is_personal || lookup.fallback.is_some() || condition.is_met_by(None) {
            return Ok(exact_test);
        }

        // A match has the value under one of the field's names, so the index narrows them down.
        let numbers: Vec<_> = lookup
            .names
            .iter()
            .map(|name| self.number_of(lookup, name))
            .collect();
        let fields = self.parameters.add_list(numbers)?;
        let test = self.key_test("sort_key", condition)?;
        Ok(format!(
            "documents.id IN (SELECT document_id FROM document_fields
                              WHERE field IN ({fields}) AND {test}) AND {exact_test}"
        ))
    }

    /// Writes the test of a key. With a long number, it also lets through that number's neighbours,
    /// which have the same key.
    fn key_test(&mut self, key: &str, condition: &Condition) -> sqlx::Result<String> {
        match condition {
            Condition::OneOf(values) => self.is_listed(key, values.iter()),
            Condition::NoneOf(values) => {
                let exact = values.iter().filter(|value| !value.is_long_number());
                Ok(format!("NOT ({})", self.is_listed(key, exact)?))
            }
            Condition::Compared(sign, value) => {
                let sign = match *sign {
                    "<" if value.is_long_number() => "<=",
                    ">" if value.is_long_number() => ">=",
                    sign => sign,
                };

                // Only keys of the value's own type can pass, and its first byte is the type.
                let bound = operand_key(value);
                let (type_sign, type_edge) = if sign.starts_with('<') {
                    (">=", bound[0])
                } else {
                    ("<", bound[0] + 1)
                };
                let type_edge = self.parameters.add(vec![type_edge])?;
                let bound = self.parameters.add(bound)?;
                Ok(format!(
                    "{key} {sign} {bound} AND {key} {type_sign} {type_edge}"
                ))
            }
            Condition::Contains(_) => Ok("1 = 1".into()),
        }
    }

    fn is_listed<'v>(
        &mut self,
        key: &str,
        values: impl Iterator<Item = &'v ExactJson>,
    ) -> sqlx::Result<String> {
        let keys: Vec<_> = values.map(operand_key).collect();
        if keys.is_empty() {
            return Ok("1 = 0".into());
        }
        Ok(format!("{key} IN ({})", self.parameters.add_list(keys)?))
    }

    fn has_words(&mut self, folded: &str) -> sqlx::Result<String> {
        // `LIKE` would be portable, but can take a hundred times as long on repetitive text.
        let find = match self.dialect {
            Dialect::Sqlite => "instr",
            Dialect::Postgres => "strpos",
        };
        Ok(format!(
            "{find}(words, {}) > 0",
            self.parameters.add(folded)?
        ))
    }

    /// Writes the condition that someone made a document or is named in it, as
    /// [`DocumentScope::covers`] decides it.
    fn personal_scope(&mut self, scope: &PersonalScope) -> sqlx::Result<String> {
        let mut sources = Vec::new();
        if let Some(creator) = &scope.creator {
            let field = field_number(self.collection_id, "_creator");
            sources.push(self.documents_with(field, operand_key(&json!(creator).into()), &[])?);
        }

        for names in &scope.fields {
            for (index, name) in names.iter().enumerate() {
                for person in &scope.identities {
                    let field = person_number(self.collection_id, name, person);
                    sources.push(self.documents_with(
                        field,
                        person.clone().into_bytes(),
                        &names[..index],
                    )?);
                }
            }
        }
        Ok(format!("documents.id IN ({})", sources.join(" UNION ALL ")))
    }

    /// Writes a query for the ids of the documents that have one row in the index, and no value
    /// under any of the names `unless`.
    fn documents_with(
        &mut self,
        field: i64,
        key: Vec<u8>,
        unless: &[String],
    ) -> sqlx::Result<String> {
        let field = self.parameters.add(field)?;
        let key = self.parameters.add(key)?;
        let mut sql = format!(
            "SELECT document_id FROM document_fields AS found
             WHERE field = {field} AND sort_key = {key}"
        );

        if !unless.is_empty() {
            let numbers = unless
                .iter()
                .map(|name| field_number(self.collection_id, name));
            let numbers = self.parameters.add_list(numbers)?;
            sql += &format!(
                " AND NOT EXISTS (SELECT 1 FROM document_fields
                                  WHERE document_id = found.document_id AND field IN ({numbers}))"
            );
        }
        Ok(sql)
    }

    fn number_of(&self, lookup: &Lookup, name: &str) -> i64 {
        if lookup.as_moment {
            moment_number(self.collection_id, name)
        } else {
            field_number(self.collection_id, name)
        }
    }
}

/// Returns whether the index cannot decide a filter by itself. It holds numbers as doubles, and does
/// not know which field a word is in.
pub fn needs_recheck(filter: &Filter) -> bool {
    filter
        .conditions
        .iter()
        .any(|(_, condition)| is_inexact(condition))
}

/// Returns whether a document that the index let through really matches a filter.
pub fn passes_recheck(filter: &Filter, document: &Document) -> bool {
    let mut inexact = filter
        .conditions
        .iter()
        .filter(|(_, condition)| is_inexact(condition));
    inexact.all(|(lookup, condition)| condition.is_met_by(lookup.value(document).as_ref()))
}

fn is_inexact(condition: &Condition) -> bool {
    match condition {
        Condition::OneOf(values) | Condition::NoneOf(values) => {
            values.iter().any(ExactJson::is_long_number)
        }
        Condition::Compared(_, value) => value.is_long_number(),
        Condition::Contains(_) => true,
    }
}

fn operand_key(value: &ExactJson) -> Vec<u8> {
    sort_key(&value.value()).unwrap_or(MISSING.to_vec())
}
