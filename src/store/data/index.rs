//! Finding documents. Every field is indexed under a key whose bytes sort as its value does, so filters and orders mean the
//! same on both databases, whatever their collation and their JSON functions. Both encodings here are stored formats.

use std::cmp::Ordering;

use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};
use sqlx::any::AnyArguments;
use sqlx::{Any, Arguments, AssertSqlSafe, Encode, Row, Type};

use super::documents::{collection_id, document_row};
use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::data::{
    Collection, Condition, DataQuery, DataSet, Document, ExactJson, Place,
};
use crate::store::{Db, Store, StoreError};

/// The values of a statement whose text holds nothing of a user's.
#[derive(Default)]
struct Values(AnyArguments);

impl Values {
    /// Gives its placeholder.
    fn add<'a>(&mut self, value: impl Encode<'a, Any> + Type<Any>) -> sqlx::Result<String> {
        self.0.add(value).map_err(sqlx::Error::Encode)?;
        Ok(format!("${}", self.0.len()))
    }

    /// Writes a condition as SQL. With a long number it also lets that number's neighbours pass, which have the same key.
    fn condition(&mut self, field: i64, condition: &Condition) -> sqlx::Result<String> {
        if matches!(condition, Condition::Not(value) if value.is_long_number()) {
            return Ok("1 = 1".into());
        }

        let field = self.add(field)?;
        let having = |test: String| {
            format!(
                "documents.id IN (SELECT document_id FROM document_fields WHERE field = {field} AND {test})"
            )
        };

        let lacking = |test: String| {
            format!(
                "NOT EXISTS (SELECT 1 FROM document_fields WHERE document_id = documents.id AND field = {field} AND {test})"
            )
        };

        Ok(match condition {
            Condition::OneOf(values) => {
                let values: Vec<_> = values.iter().map(ExactJson::value).collect();
                let keys: Vec<_> = values
                    .iter()
                    .filter_map(sort_key)
                    .map(|key| self.add(key))
                    .collect::<Result<_, _>>()?;
                let listed = if keys.is_empty() {
                    "1 = 0".into()
                } else {
                    format!("sort_key IN ({})", keys.join(", "))
                };

                if values.contains(&Value::Null) {
                    lacking(format!("NOT ({listed})"))
                } else {
                    having(listed)
                }
            }
            Condition::Not(value) => match sort_key(&value.value()) {
                Some(key) => lacking(format!("sort_key = {}", self.add(key)?)),
                None => having("1 = 1".into()),
            },
            Condition::Compared(sign, value) => {
                let sign = match *sign {
                    "<" if value.is_long_number() => "<=",
                    ">" if value.is_long_number() => ">=",
                    sign => sign,
                };

                let key = sort_key(&value.value()).unwrap_or(vec![0]);
                let from = self.add(vec![key[0]])?;
                let to = self.add(vec![key[0] + 1])?;

                having(format!(
                    "sort_key {sign} {} AND sort_key >= {from} AND sort_key < {to}",
                    self.add(key)?
                ))
            }
        })
    }
}

pub(crate) async fn index(db: &mut Db, collection: &str, document: &Document) -> sqlx::Result<()> {
    if document.version > 1 {
        let query = sqlx::query("DELETE FROM document_fields WHERE document_id = $1");
        query.bind(document.id.as_str()).execute(&mut *db).await?;
    }

    let own = [
        ("id", json!(document.id)),
        ("_createdAt", json!(document.created_at)),
        ("_updatedAt", json!(document.updated_at)),
        ("_creator", json!(document.creator)),
    ];

    let given = document
        .fields
        .iter()
        .map(|(name, value)| (name.as_str(), value.value()));
    let mut values = Values::default();
    let mut rows = Vec::new();
    let id = values.add(document.id.as_str())?;

    for (name, value) in own.into_iter().chain(given) {
        if let Some(key) = sort_key(&value) {
            rows.push(format!(
                "({id}, {}, {})",
                values.add(field(collection, name))?,
                values.add(key)?
            ));
        }
    }

    let sql = format!(
        "INSERT INTO document_fields (document_id, field, sort_key) VALUES {}",
        rows.join(", ")
    );
    sqlx::query_with(AssertSqlSafe(sql), values.0)
        .execute(db)
        .await
        .map(drop)
}

impl Store {
    pub async fn documents(
        &self,
        set: &DataSet,
        collection: &Collection,
        query: &DataQuery,
    ) -> Result<Page<Document>, StoreError> {
        let collection = collection_id(set.channel().as_str(), collection);
        let mut rest = query.clone();
        let mut found = Vec::new();

        // One more than a page tells whether another follows.
        rest.limit += 1;
        if rest.order.is_some()
            && rest
                .after
                .as_ref()
                .is_none_or(|Place(key, _)| !key.is_empty())
        {
            found = self.find(&collection, &rest).await?;
            (rest.limit, rest.after) = (rest.limit - found.len(), None);
        }

        if rest.limit > 0 {
            rest.conditions.extend(
                rest.order
                    .take()
                    .map(|name| (name, Condition::OneOf(vec![Value::Null.into()]))),
            );
            found.extend(self.find(&collection, &rest).await?);
        }

        let next = (found.len() > query.limit).then(|| found[query.limit - 1].0.cursor());
        Ok(Page {
            items: found
                .into_iter()
                .take(query.limit)
                .map(|(_, document)| document)
                .collect(),
            next,
        })
    }

    /// Finds the documents that meet the query. With an order, it finds only those that have its field.
    async fn find(
        &self,
        collection: &str,
        query: &DataQuery,
    ) -> Result<Vec<(Place, Document)>, StoreError> {
        // The index holds numbers as doubles, so a condition with a long number is checked again on each document.
        let rechecked: Vec<_> = query
            .conditions
            .iter()
            .filter(|(_, condition)| has_long_number(condition))
            .collect();
        if rechecked.is_empty() {
            return self.find_by_index(collection, query).await;
        }

        let passes = |document: &Document| {
            rechecked.iter().all(|(name, condition)| {
                document
                    .fields
                    .get(name)
                    .is_none_or(|field| meets(field, condition))
            })
        };

        let mut batch = DataQuery {
            limit: limits::DOCUMENT_PAGE,
            ..query.clone()
        };

        let mut found = Vec::new();
        loop {
            let candidates = self.find_by_index(collection, &batch).await?;
            let is_last = candidates.len() < batch.limit;
            batch.after = candidates.last().map(|(place, _)| place.clone());
            found.extend(
                candidates
                    .into_iter()
                    .filter(|(_, document)| passes(document)),
            );

            if is_last || found.len() >= query.limit {
                found.truncate(query.limit);
                return Ok(found);
            }
        }
    }

    /// Finds the documents whose keys meet the query.
    async fn find_by_index(
        &self,
        collection: &str,
        query: &DataQuery,
    ) -> Result<Vec<(Place, Document)>, StoreError> {
        let mut values = Values::default();
        let (direction, past) = if query.descending {
            ("DESC", "<")
        } else {
            ("ASC", ">")
        };

        let mut tests = vec![format!("collection_id = {}", values.add(collection)?)];
        for (name, condition) in &query.conditions {
            tests.push(values.condition(field(collection, name), condition)?);
        }

        let (source, columns) = match &query.order {
            Some(name) => {
                tests.push(format!(
                    "ordered.field = {}",
                    values.add(field(collection, name))?
                ));

                // SQLite keeps the order of a CROSS JOIN's tables, and so walks the index.
                tests.push("documents.id = ordered.document_id".to_owned());
                (
                    "document_fields AS ordered CROSS JOIN documents",
                    &["ordered.sort_key", "ordered.document_id"][..],
                )
            }
            None => ("documents", &["documents.id"][..]),
        };

        if let Some(Place(key, id)) = &query.after {
            let key = query
                .order
                .as_ref()
                .map(|_| values.add(key.clone()))
                .transpose()?;
            let place: Vec<_> = key.into_iter().chain([values.add(id.as_str())?]).collect();
            tests.push(format!(
                "({}) {past} ({})",
                columns.join(", "),
                place.join(", ")
            ));
        }

        let order: Vec<_> = columns
            .iter()
            .map(|column| format!("{column} {direction}"))
            .collect();
        let sql = format!(
            "SELECT documents.*, (SELECT email FROM users WHERE users.id = creator_id) AS email, {} AS place
             FROM {source} WHERE {} ORDER BY {} LIMIT {}",
            columns[0],
            tests.join(" AND "),
            order.join(", "),
            values.add(query.limit as i64)?
        );

        // Its shapes are too many to keep prepared, and the best plan depends on its values.
        let rows = sqlx::query_with(AssertSqlSafe(sql), values.0)
            .persistent(false)
            .fetch_all(&self.readers)
            .await?;
        let placed = |row| {
            let document = document_row(row)?;
            let key = query
                .order
                .as_ref()
                .map(|_| Row::try_get(row, "place"))
                .transpose()?;
            Ok((
                Place(key.unwrap_or_default(), document.id.clone()),
                document,
            ))
        };

        rows.iter().map(placed).collect()
    }
}

fn has_long_number(condition: &Condition) -> bool {
    match condition {
        Condition::OneOf(values) => values.iter().any(ExactJson::is_long_number),
        Condition::Not(value) | Condition::Compared(_, value) => value.is_long_number(),
    }
}

/// Tells whether a field that the index has let pass meets a condition with a long number.
fn meets(field: &ExactJson, condition: &Condition) -> bool {
    let equals = |wanted: &ExactJson| field.compare_to_filter(wanted) == Some(Ordering::Equal);

    match condition {
        Condition::OneOf(values) => !field.value().is_number() || values.iter().any(equals),
        Condition::Not(value) => !equals(value),
        Condition::Compared(sign, value) => match field.compare_to_filter(value) {
            Some(Ordering::Less) => sign.starts_with('<'),
            Some(Ordering::Equal) => sign.ends_with('='),
            Some(Ordering::Greater) => sign.starts_with('>'),
            None => false,
        },
    }
}

/// Stands for a field of one collection. Every query also names the collection, so no clash could show another's documents.
fn field(collection: &str, name: &str) -> i64 {
    Sha256::digest(format!("{collection}/{name}"))
        .iter()
        .take(8)
        .fold(0, |number, &byte| number << 8 | i64::from(byte))
}

/// Booleans, then numbers, then texts by code point, then lists and objects, which are all alike. Null has none.
fn sort_key(value: &Value) -> Option<Vec<u8>> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(truth) => vec![1, u8::from(*truth)],
        Value::Number(number) => {
            // Adding zero makes -0 the same as 0.
            let bits = (number.as_f64()? + 0.0).to_bits();
            [
                &[2][..],
                &(if bits >> 63 == 1 {
                    !bits
                } else {
                    bits | 1 << 63
                })
                .to_be_bytes(),
            ]
            .concat()
        }
        Value::String(text) => match text.as_bytes().split_at_checked(limits::SORTED_TEXT_BYTES) {
            Some((start, rest)) if !rest.is_empty() => {
                [&[3], start, &Sha256::digest(rest)[..16]].concat()
            }
            _ => [&[3], text.as_bytes()].concat(),
        },
        Value::Array(_) | Value::Object(_) => vec![4],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_sort_as_their_values_do() {
        let values = json!([
            false,
            true,
            -1e300,
            -2,
            -0.5,
            0,
            1e-9,
            2,
            10,
            1e300,
            "",
            "\0",
            "10",
            "2",
            "Z",
            "a",
            "ab",
            "é",
            "😀",
            []
        ]);
        let keys: Vec<_> = values.as_array().unwrap().iter().map(sort_key).collect();
        assert!(keys.is_sorted_by(|one, next| one < next));
        assert_eq!(
            [json!(-0.0), json!(2.0)].map(|value| sort_key(&value)),
            [json!(0), json!(2)].map(|value| sort_key(&value))
        );
    }

    #[test]
    fn the_stored_forms_are_stable() {
        assert_eq!(field("data/prj_1/site/tasks", "done"), -5706965222160024486);
        let keys = [json!(true), json!(1), json!("a"), json!("a".repeat(201))]
            .map(|value| hex::encode(sort_key(&value).unwrap()));
        let long = format!("03{}ca978112ca1bbdcafac231b39a23dc4d", "61".repeat(200));
        assert_eq!(keys, ["0101", "02bff0000000000000", "0361", &long]);
    }
}
