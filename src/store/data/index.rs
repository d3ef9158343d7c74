//! The index of every field of every document.
//!
//! A field is indexed under a key whose bytes sort as its value does. So filters and orders mean
//! the same on both databases, whatever their collation and their JSON functions. Both
//! [`field_number`] and [`sort_key`] define stored formats.

use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};
use sqlx::any::AnyArguments;
use sqlx::{Any, AnyConnection, Arguments, AssertSqlSafe, Encode, Type};

use crate::limits;
use crate::protocol::data::Document;

// The first byte of a sort key, which orders values of different types.
const BOOLEAN_TAG: u8 = 1;
const NUMBER_TAG: u8 = 2;
const TEXT_TAG: u8 = 3;
const LIST_OR_OBJECT_TAG: u8 = 4;

/// The arguments of a statement that is built in pieces. Nothing of a user's goes into its text.
#[derive(Default)]
pub struct Parameters(pub AnyArguments);

impl Parameters {
    /// Adds an argument, and returns its placeholder.
    pub fn add<'a>(&mut self, value: impl Encode<'a, Any> + Type<Any>) -> sqlx::Result<String> {
        self.0.add(value).map_err(sqlx::Error::Encode)?;
        Ok(format!("${}", self.0.len()))
    }
}

/// Replaces a document's rows in the index.
pub async fn index_document(
    db: &mut AnyConnection,
    collection_id: &str,
    document: &Document,
) -> sqlx::Result<()> {
    if document.version > 1 {
        sqlx::query("DELETE FROM document_fields WHERE document_id = $1")
            .bind(&document.id)
            .execute(&mut *db)
            .await?;
    }

    let mut fields = vec![
        ("id", json!(document.id)),
        ("_createdAt", json!(document.created_at)),
        ("_updatedAt", json!(document.updated_at)),
        ("_creator", json!(document.creator)),
    ];
    for (name, value) in &document.fields {
        fields.push((name.as_str(), value.value()));
    }

    let mut parameters = Parameters::default();
    let id = parameters.add(&document.id)?;
    let mut rows = Vec::new();
    for (name, value) in fields {
        let Some(key) = sort_key(&value) else {
            continue;
        };

        let field = parameters.add(field_number(collection_id, name))?;
        let key = parameters.add(key)?;
        rows.push(format!("({id}, {field}, {key})"));
    }

    let sql = format!(
        "INSERT INTO document_fields (document_id, field, sort_key) VALUES {}",
        rows.join(", ")
    );
    sqlx::query_with(AssertSqlSafe(sql), parameters.0)
        .execute(db)
        .await?;
    Ok(())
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

        let values = [json!(true), json!(1), json!("a"), json!("a".repeat(201))];
        let keys = values.map(|value| hex::encode(sort_key(&value).unwrap()));
        let long = format!("03{}ca978112ca1bbdcafac231b39a23dc4d", "61".repeat(200));
        assert_eq!(keys, ["0101", "02bff0000000000000", "0361", &long]);
    }
}
