//! The index of every field of every document.
//!
//! A field is indexed under a key whose bytes sort as its value does. So filters and orders mean
//! the same on both databases, whatever their collation and their JSON functions. The
//! rows that [`index_rows`] returns are a stored format.

use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};
use sqlx::{AnyConnection, AssertSqlSafe, FromRow};

use super::documents::{DOCUMENT_COLUMNS, DocumentRow};
use crate::limits;
use crate::protocol::data::{Document, ExactJson, parse_moment, people_in, searchable_text};
use crate::protocol::ids::DocumentId;
use crate::store::db::{Dialect, bulk};
use crate::store::{Store, StoreError};

// The first byte of a sort key, which orders values of different types.
const BOOLEAN_TAG: u8 = 1;
const NUMBER_TAG: u8 = 2;
const TEXT_TAG: u8 = 3;
const LIST_OR_OBJECT_TAG: u8 = 4;

/// One row of `document_fields`.
pub struct IndexRow<'a> {
    document: &'a DocumentId,
    field: i64,
    key: Vec<u8>,
}

#[derive(FromRow)]
struct UnindexedRow {
    collection_id: String,
    #[sqlx(flatten)]
    document: DocumentRow,
}

/// Returns a document's rows in the index: one for each field's value, one more for a value that is
/// a date, and one for each person that a value names.
pub fn index_rows<'a>(collection_id: &str, document: &'a Document) -> Vec<IndexRow<'a>> {
    let mut rows = Vec::new();
    let mut add = |field, key: Option<Vec<u8>>| {
        let document = &document.id;
        rows.extend(key.map(|key| IndexRow {
            document,
            field,
            key,
        }));
    };

    for (name, value) in [
        ("id", json!(document.id)),
        ("_createdAt", json!(document.created_at)),
        ("_updatedAt", json!(document.updated_at)),
        ("_creator", json!(document.creator)),
    ] {
        add(field_number(collection_id, name), sort_key(&value));
    }

    for (name, field) in &document.fields {
        let value = field.value();
        add(field_number(collection_id, name), sort_key(&value));

        if let Some(moment) = value.as_str().and_then(parse_moment) {
            add(moment_number(collection_id, name), sort_key(&json!(moment)));
        }
        for person in people_in(field) {
            add(
                person_number(collection_id, name, &person),
                Some(person.into_bytes()),
            );
        }
    }
    rows
}

/// Adds rows to the index.
pub async fn insert(
    db: &mut AnyConnection,
    dialect: Dialect,
    rows: &[IndexRow<'_>],
) -> sqlx::Result<()> {
    for chunk in bulk::chunks(rows) {
        let sql = format!(
            "INSERT INTO document_fields (document_id, field, sort_key) VALUES {}",
            bulk::repeat_row("(?, ?, ?)", chunk.len())
        );

        let mut query = sqlx::query(bulk::adapt_placeholders(dialect, sql));
        for row in chunk {
            query = query.bind(row.document).bind(row.field).bind(&row.key);
        }
        query.execute(&mut *db).await?;
    }
    Ok(())
}

/// Removes documents from the index.
pub async fn remove(
    db: &mut AnyConnection,
    dialect: Dialect,
    ids: &[&DocumentId],
) -> sqlx::Result<()> {
    let sql = "DELETE FROM document_fields WHERE document_id IN";
    bulk::execute_for_ids(db, dialect, sql, ids).await
}

impl Store {
    /// Indexes the documents that were stored before schema 20, whose index lacks their words,
    /// dates and people. It can be interrupted, and several nodes can run it at once.
    pub(in crate::store) async fn index_older_documents(&self) -> Result<(), StoreError> {
        let any = "SELECT 1 FROM documents WHERE words IS NULL LIMIT 1";
        let select = format!(
            "SELECT collection_id, {DOCUMENT_COLUMNS} FROM documents
             WHERE words IS NULL ORDER BY id LIMIT $1"
        );

        while sqlx::query(any)
            .fetch_optional(&self.writer)
            .await?
            .is_some()
        {
            let mut transaction = self.begin_exclusive().await?;
            let found: Vec<UnindexedRow> = sqlx::query_as(AssertSqlSafe(select.as_str()))
                .bind(limits::DELETE_BATCH_ROWS)
                .fetch_all(&mut *transaction)
                .await?;

            for row in found {
                let document = row.document.into_document()?;
                remove(&mut transaction, self.dialect, &[&document.id]).await?;
                let rows = index_rows(&row.collection_id, &document);
                insert(&mut transaction, self.dialect, &rows).await?;

                sqlx::query("UPDATE documents SET words = $2 WHERE id = $1")
                    .bind(&document.id)
                    .bind(searchable_text(&document))
                    .execute(&mut *transaction)
                    .await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }
}

/// Returns the number under which a field's dates are indexed as moments. No field's name starts
/// with an underscore, so this is no field's own number.
pub fn moment_number(collection_id: &str, name: &str) -> i64 {
    field_number(collection_id, &format!("_moment/{name}"))
}

/// Returns the number under which it is indexed that a field names one person. A document has one
/// row for each number, and a list can name many people.
pub fn person_number(collection_id: &str, name: &str, person: &str) -> i64 {
    field_number(collection_id, &format!("_person/{person} {name}"))
}

/// Returns a key that sorts as [`sort_key`] does, and that two values share only if they are equal.
pub fn exact_key(value: &ExactJson) -> Vec<u8> {
    let mut key = sort_key(&value.value()).unwrap_or_default();
    if key == [LIST_OR_OBJECT_TAG] || value.is_long_number() {
        key.extend(value.as_str().as_bytes());
    }
    key
}

/// Returns the number that stands for one field of one collection.
///
/// Every query names the collection too, so a collision could never show another's documents.
pub fn field_number(collection_id: &str, name: &str) -> i64 {
    let hash = Sha256::digest(format!("{collection_id}/{name}"));
    let mut bytes = [0; 8];
    bytes.copy_from_slice(&hash[..8]);
    i64::from_be_bytes(bytes)
}

/// Returns the key under which a value is indexed. Null has none.
///
/// Booleans sort first, then numbers, then texts by code point. Lists and objects sort last, and
/// are all equal.
pub fn sort_key(value: &Value) -> Option<Vec<u8>> {
    match value {
        Value::Null => None,
        Value::Bool(boolean) => Some(vec![BOOLEAN_TAG, u8::from(*boolean)]),
        Value::Number(number) => number.as_f64().map(number_key),
        Value::String(text) => Some(text_key(text)),
        Value::Array(_) | Value::Object(_) => Some(vec![LIST_OR_OBJECT_TAG]),
    }
}

fn number_key(number: f64) -> Vec<u8> {
    const SIGN_BIT: u64 = 1 << 63;

    // Adding zero makes -0 the same as 0.
    let bits = (number + 0.0).to_bits();
    // A double's bits sort by magnitude, so those of negative numbers are inverted.
    let ordered = if bits & SIGN_BIT == 0 {
        bits | SIGN_BIT
    } else {
        !bits
    };

    let mut key = vec![NUMBER_TAG];
    key.extend(ordered.to_be_bytes());
    key
}

/// Returns a text's key. A long text sorts by its start, and a hash of the rest keeps it distinct.
fn text_key(text: &str) -> Vec<u8> {
    let (start, rest) = text
        .as_bytes()
        .split_at(text.len().min(limits::SORTED_TEXT_BYTES));

    let mut key = vec![TEXT_TAG];
    key.extend(start);
    if !rest.is_empty() {
        key.extend(&Sha256::digest(rest)[..16]);
    }
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_sort_as_their_values_do() {
        let values: Vec<Value> = serde_json::from_str(
            r#"[false, true, -1e300, -2, -0.5, 0, 1e-9, 2, 10, 1e300,
                "", "\u0000", "10", "2", "Z", "a", "ab", "é", "😀", []]"#,
        )
        .unwrap();

        let keys: Vec<_> = values.iter().map(sort_key).collect();
        assert!(keys.is_sorted_by(|one, next| one < next));
        assert_eq!(sort_key(&json!(-0.0)), sort_key(&json!(0)));
        assert_eq!(sort_key(&json!(2.0)), sort_key(&json!(2)));
    }

    #[test]
    fn the_stored_forms_are_stable() {
        assert_eq!(
            field_number("data/prj_1/site/tasks", "done"),
            -5706965222160024486
        );

        assert_eq!(moment_number("c", "due"), field_number("c", "_moment/due"));
        assert_eq!(
            person_number("c", "to", "a@b"),
            field_number("c", "_person/a@b to")
        );

        let values = [json!(true), json!(1), json!("a"), json!("a".repeat(201))];
        let keys = values.map(|value| hex::encode(sort_key(&value).unwrap()));
        let long = format!("03{}ca978112ca1bbdcafac231b39a23dc4d", "61".repeat(200));
        assert_eq!(keys, ["0101", "02bff0000000000000", "0361", &long]);
    }
}
