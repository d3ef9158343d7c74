//! Finds, filters and orders documents through their [index](super::index).

use std::cmp::Ordering;

use serde_json::Value;
use sqlx::{AssertSqlSafe, FromRow};

use super::documents::{DOCUMENT_COLUMNS, DocumentRow, collection_id};
use super::index::{Parameters, field_number, sort_key};
use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::data::{
    Collection, Condition, DataQuery, DataSet, Document, ExactJson, SortPosition,
};
use crate::store::{Store, StoreError};

/// A document that a query found, with its position in the query's order.
struct Match {
    place: SortPosition,
    document: Document,
}

#[derive(FromRow)]
struct MatchRow {
    #[sqlx(flatten)]
    document: DocumentRow,
    /// The key of the field that the query orders by. It is empty if the query has no order.
    #[sqlx(default)]
    sort_key: Vec<u8>,
}

impl Store {
    /// Returns one page of the documents that match a query. With an order, the documents that lack
    /// its field come last.
    pub async fn documents(
        &self,
        set: &DataSet,
        collection: &Collection,
        query: &DataQuery,
    ) -> Result<Page<Document>, StoreError> {
        let collection_id = collection_id(&set.channel(), collection);
        let mut matches = Vec::new();

        // One more than a page tells whether another page follows.
        let mut rest = query.clone();
        rest.limit += 1;

        // A cursor with an empty key is already past the documents that have the order's field.
        let is_past_ordered = rest
            .after
            .as_ref()
            .is_some_and(|SortPosition(key, _)| key.is_empty());
        if rest.order.is_some() && !is_past_ordered {
            matches = self.find(&collection_id, &rest).await?;
            rest.limit -= matches.len();
            rest.after = None;
        }

        if rest.limit > 0 {
            if let Some(field) = rest.order.take() {
                let is_missing = Condition::OneOf(vec![Value::Null.into()]);
                rest.conditions.push((field, is_missing));
            }
            matches.extend(self.find(&collection_id, &rest).await?);
        }

        let mut next = None;
        if matches.len() > query.limit {
            matches.truncate(query.limit);
            next = matches.last().map(|last| last.place.cursor());
        }
        let items = matches.into_iter().map(|found| found.document).collect();
        Ok(Page { items, next })
    }

    /// Finds the documents that match a query. With an order, it finds only those that have its
    /// field.
    async fn find(&self, collection_id: &str, query: &DataQuery) -> Result<Vec<Match>, StoreError> {
        // The index holds numbers as doubles, so a condition with a longer number is checked again
        // on each document.
        let rechecks: Vec<_> = query
            .conditions
            .iter()
            .filter(|(_, condition)| has_long_number(condition))
            .collect();
        if rechecks.is_empty() {
            return self.find_by_index(collection_id, query).await;
        }

        let passes_rechecks = |candidate: &Match| {
            rechecks.iter().all(|(name, condition)| {
                let field = candidate.document.fields.get(name);
                field.is_none_or(|field| meets_exactly(field, condition))
            })
        };

        let mut batch = DataQuery {
            limit: limits::DOCUMENT_PAGE,
            ..query.clone()
        };
        let mut matches = Vec::new();
        loop {
            let candidates = self.find_by_index(collection_id, &batch).await?;
            let is_last_batch = candidates.len() < batch.limit;
            batch.after = candidates.last().map(|last| last.place.clone());
            matches.extend(candidates.into_iter().filter(passes_rechecks));

            if is_last_batch || matches.len() >= query.limit {
                matches.truncate(query.limit);
                return Ok(matches);
            }
        }
    }

    /// Finds the documents whose keys in the index match a query.
    async fn find_by_index(
        &self,
        collection_id: &str,
        query: &DataQuery,
    ) -> Result<Vec<Match>, StoreError> {
        let mut parameters = Parameters::default();
        let sql = select_sql(&mut parameters, collection_id, query)?;

        // These statements have too many shapes to keep prepared, and the best plan for one depends
        // on its values.
        let rows: Vec<MatchRow> = sqlx::query_as_with(AssertSqlSafe(sql), parameters.0)
            .persistent(false)
            .fetch_all(&self.readers)
            .await?;

        let mut matches = Vec::with_capacity(rows.len());
        for row in rows {
            let document = row.document.into_document()?;
            let place = SortPosition(row.sort_key, document.id.clone());
            matches.push(Match { place, document });
        }
        Ok(matches)
    }
}

/// Writes a query as a `SELECT` of [`MatchRow`]s.
fn select_sql(
    parameters: &mut Parameters,
    collection_id: &str,
    query: &DataQuery,
) -> sqlx::Result<String> {
    let (direction, past) = if query.descending {
        ("DESC", "<")
    } else {
        ("ASC", ">")
    };
    let limit = parameters.add(query.limit as i64)?;

    let mut filter = format!("collection_id = {}", parameters.add(collection_id)?);
    for (name, condition) in &query.conditions {
        let field = field_number(collection_id, name);
        filter += &format!(" AND {}", condition_sql(parameters, field, condition)?);
    }

    let Some(order) = &query.order else {
        if let Some(SortPosition(_, id)) = &query.after {
            filter += &format!(" AND documents.id {past} {}", parameters.add(id)?);
        }
        return Ok(format!(
            "SELECT {DOCUMENT_COLUMNS} FROM documents WHERE {filter}
             ORDER BY documents.id {direction} LIMIT {limit}"
        ));
    };

    let field = parameters.add(field_number(collection_id, order))?;
    if let Some(SortPosition(key, id)) = &query.after {
        let key = parameters.add(key)?;
        let id = parameters.add(id)?;
        filter += &format!(" AND (ordered.sort_key, ordered.document_id) {past} ({key}, {id})");
    }

    // SQLite keeps the order of a CROSS JOIN's tables, and so walks the index.
    Ok(format!(
        "SELECT {DOCUMENT_COLUMNS}, ordered.sort_key AS sort_key
         FROM document_fields AS ordered CROSS JOIN documents
         WHERE ordered.field = {field} AND documents.id = ordered.document_id AND {filter}
         ORDER BY ordered.sort_key {direction}, ordered.document_id {direction} LIMIT {limit}"
    ))
}

/// Writes a condition on one field as SQL. With a long number, it also lets through that number's
/// neighbours, which have the same key.
fn condition_sql(
    parameters: &mut Parameters,
    field: i64,
    condition: &Condition,
) -> sqlx::Result<String> {
    if matches!(condition, Condition::Not(value) if value.is_long_number()) {
        return Ok("1 = 1".into());
    }

    let field = parameters.add(field)?;
    let sql = match condition {
        Condition::OneOf(values) => {
            let values: Vec<_> = values.iter().map(ExactJson::value).collect();
            let mut keys = Vec::new();
            for key in values.iter().filter_map(sort_key) {
                keys.push(parameters.add(key)?);
            }
            let is_listed = if keys.is_empty() {
                "1 = 0".into()
            } else {
                format!("sort_key IN ({})", keys.join(", "))
            };

            // Null is not indexed, so it matches the documents that have no key at all.
            if values.contains(&Value::Null) {
                has_no_key(&field, &format!("NOT ({is_listed})"))
            } else {
                has_key(&field, &is_listed)
            }
        }
        Condition::Not(value) => match sort_key(&value.value()) {
            Some(key) => has_no_key(&field, &format!("sort_key = {}", parameters.add(key)?)),
            None => has_key(&field, "1 = 1"),
        },
        Condition::Compared(sign, value) => {
            has_key(&field, &comparison_sql(parameters, sign, value)?)
        }
    };
    Ok(sql)
}

/// Writes a comparison of `sort_key` with a value. Only keys of the value's own type can pass.
fn comparison_sql(
    parameters: &mut Parameters,
    sign: &str,
    value: &ExactJson,
) -> sqlx::Result<String> {
    let sign = match sign {
        "<" if value.is_long_number() => "<=",
        ">" if value.is_long_number() => ">=",
        sign => sign,
    };

    let key = sort_key(&value.value()).unwrap_or(vec![0]);
    let type_start = parameters.add(vec![key[0]])?;
    let type_end = parameters.add(vec![key[0] + 1])?;
    let key = parameters.add(key)?;
    Ok(format!(
        "sort_key {sign} {key} AND sort_key >= {type_start} AND sort_key < {type_end}"
    ))
}

/// Writes the condition that a document's key for `field` passes `test`.
fn has_key(field: &str, test: &str) -> String {
    format!(
        "documents.id IN (SELECT document_id FROM document_fields WHERE field = {field} AND {test})"
    )
}

/// Writes the condition that a document has no key for `field` which passes `test`.
fn has_no_key(field: &str, test: &str) -> String {
    format!(
        "NOT EXISTS (SELECT 1 FROM document_fields
                     WHERE document_id = documents.id AND field = {field} AND {test})"
    )
}

fn has_long_number(condition: &Condition) -> bool {
    match condition {
        Condition::OneOf(values) => values.iter().any(ExactJson::is_long_number),
        Condition::Not(value) | Condition::Compared(_, value) => value.is_long_number(),
    }
}

/// Returns whether a field that the index let through really meets a condition with a long number.
fn meets_exactly(field: &ExactJson, condition: &Condition) -> bool {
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
