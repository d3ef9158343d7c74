//! Lists documents a page at a time, in the order of their [index](super::index).

use serde_json::Value;
use sqlx::{AssertSqlSafe, FromRow};

use super::documents::{CREATOR_EMAIL, DOCUMENT_COLUMNS, DocumentRow};
use super::selection::{Parameters, Selection, needs_recheck, passes_recheck};
use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::data::{Condition, DataQuery, Document, SortPosition};
use crate::store::db::Dialect;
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
    order_key: Vec<u8>,
}

impl Store {
    /// Returns one page of the documents that match a query. With an order, the documents that lack
    /// its field come last.
    pub async fn documents(
        &self,
        selection: &Selection,
        query: &DataQuery,
    ) -> Result<Page<Document>, StoreError> {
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
            matches = self.find(selection, &rest).await?;
            rest.limit -= matches.len();
            rest.after = None;
        }

        // No document lacks a field that has a default.
        let has_default = rest
            .order
            .as_ref()
            .is_some_and(|order| order.fallback.is_some());
        if rest.limit > 0 && !has_default {
            if let Some(field) = rest.order.take() {
                let is_missing = Condition::OneOf(vec![Value::Null.into()]);
                rest.filter.conditions.push((field, is_missing));
            }
            matches.extend(self.find(selection, &rest).await?);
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
    async fn find(
        &self,
        selection: &Selection,
        query: &DataQuery,
    ) -> Result<Vec<Match>, StoreError> {
        if !needs_recheck(&query.filter) {
            return self.find_by_index(selection, query).await;
        }

        let mut batch = DataQuery {
            limit: query.limit.max(limits::DOCUMENT_PAGE),
            ..query.clone()
        };
        let mut matches = Vec::new();
        loop {
            let mut candidates = self.find_by_index(selection, &batch).await?;
            let is_last_batch = candidates.len() < batch.limit;
            batch.after = candidates.last().map(|last| last.place.clone());
            batch.limit = limits::RECHECK_BATCH;

            candidates.retain(|candidate| passes_recheck(&query.filter, &candidate.document));
            matches.extend(candidates);
            if is_last_batch || matches.len() >= query.limit {
                matches.truncate(query.limit);
                return Ok(matches);
            }
        }
    }

    /// Finds the documents whose keys in the index match a query.
    async fn find_by_index(
        &self,
        selection: &Selection,
        query: &DataQuery,
    ) -> Result<Vec<Match>, StoreError> {
        let (sql, parameters) = select_sql(self.dialect, selection, query)?;

        // These statements have too many shapes to keep prepared, and the best plan for one depends
        // on its values.
        let rows: Vec<MatchRow> = sqlx::query_as_with(AssertSqlSafe(sql), parameters.0)
            .persistent(false)
            .fetch_all(&self.readers)
            .await?;

        let mut matches = Vec::with_capacity(rows.len());
        for row in rows {
            let document = row.document.into_document()?;
            let place = SortPosition(row.order_key, document.id.clone());
            matches.push(Match { place, document });
        }
        Ok(matches)
    }
}

/// Writes a query as a `SELECT` of [`MatchRow`]s.
fn select_sql(
    dialect: Dialect,
    selection: &Selection,
    query: &DataQuery,
) -> sqlx::Result<(String, Parameters)> {
    let (direction, past) = if query.descending {
        ("DESC", "<")
    } else {
        ("ASC", ">")
    };
    let (mut writer, mut filter) = selection.to_sql(dialect, &query.filter)?;
    let limit = writer.parameters.add(query.limit as i64)?;

    let Some(order) = &query.order else {
        if let Some(SortPosition(_, id)) = &query.after {
            filter += &format!(" AND documents.id {past} {}", writer.parameters.add(id)?);
        }
        let sql = format!(
            "SELECT {DOCUMENT_COLUMNS}, {CREATOR_EMAIL} FROM documents WHERE {filter}
             ORDER BY documents.id {direction} LIMIT {limit}"
        );
        return Ok((sql, writer.parameters));
    };

    let (tables, key, id) = if let Some(field) = writer.indexed_field(order) {
        let field = writer.parameters.add(field)?;
        filter += &format!(" AND ordered.field = {field} AND documents.id = ordered.document_id");

        // SQLite keeps the order of a CROSS JOIN's tables, and so walks the index.
        let tables = "document_fields AS ordered CROSS JOIN documents";
        (tables, "ordered.sort_key".to_owned(), "ordered.document_id")
    } else {
        if order.fallback.is_none() {
            let has_value = Condition::NoneOf(vec![Value::Null.into()]);
            filter += &format!(" AND {}", writer.condition(order, &has_value)?);
        }
        ("documents", writer.key_of(order)?, "documents.id")
    };

    if let Some(SortPosition(last_key, last_id)) = &query.after {
        let last_key = writer.parameters.add(last_key)?;
        let last_id = writer.parameters.add(last_id)?;
        filter += &format!(" AND ({key}, {id}) {past} ({last_key}, {last_id})");
    }

    let sql = format!(
        "SELECT {DOCUMENT_COLUMNS}, {CREATOR_EMAIL}, {key} AS order_key FROM {tables}
         WHERE {filter} ORDER BY order_key {direction}, {id} {direction} LIMIT {limit}"
    );
    Ok((sql, writer.parameters))
}
