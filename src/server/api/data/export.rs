//! The route that exports a collection as one JSON or CSV file, streamed a page at a time.

use std::pin::pin;

use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::IntoParams;

use super::documents::{CollectionPath, open_collection};
use crate::apps::{DataError, OpenCollection};
use crate::limits;
use crate::protocol::data::{DataFormat, DataQuery, Document, ExactJson, Filter, SortPosition};
use crate::protocol::operations::AuditAction;
use crate::protocol::sites::AppKind;
use crate::protocol::text::{to_json, wire_name};
use crate::server::auth::caller::Caller;
use crate::server::http::csv;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query};
use crate::server::http::rate_limit::RateScope;
use crate::server::state::ServerState;

/// The CSV columns that follow a document's own fields.
const METADATA_COLUMNS: [&str; 5] = [
    "_version",
    "_createdAt",
    "_updatedAt",
    "_creatorEmail",
    "_other",
];

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ExportParams {
    #[serde(default)]
    #[param(inline, required = false)]
    format: DataFormat,
}

/// Export all of a collection's documents, oldest first.
///
/// The file is a JSON list, or CSV in which no text can be a formula.
#[utoipa::path(
    get, path = "/projects/{id}/data/{app}/{collection}/export",
    params(
        ("id" = String, Path), ("app" = AppKind, Path), ("collection" = String, Path), ExportParams,
    ),
    responses((status = 200, content((Vec<Document> = "application/json"), (String = "text/csv")))),
)]
pub async fn export_collection(
    State(server): ServerState,
    caller: Caller,
    Path(path): Path<CollectionPath>,
    Query(ExportParams { format }): Query<ExportParams>,
) -> Result<Response, ApiError> {
    let opened = open_collection(&server, &caller, path).await?;
    server
        .rates
        .take(RateScope::Transfers, &caller.user.id)
        .await?;

    let set = &opened.permissions.set;
    let details = json!({"app": set.app, "collection": opened.name(), "format": format});
    let entry = caller.actor().did(AuditAction::DataExported, &set.project);
    server.store.record(entry.with(details)).await?;

    let file_name = format!("{}.{}", opened.name(), wire_name(format));
    let reader = CollectionReader(opened);
    let (content_type, body) = match format {
        DataFormat::Json => ("application/json", json_body(reader)),
        DataFormat::Csv => (csv::CONTENT_TYPE, csv_body(reader).await?),
    };

    let headers = [
        (header::CONTENT_TYPE, content_type.to_owned()),
        (
            header::CONTENT_DISPOSITION,
            format!("attachment; filename=\"{file_name}\""),
        ),
    ];
    Ok((headers, body).into_response())
}

/// Reads a whole collection, oldest document first.
#[derive(Clone)]
struct CollectionReader(OpenCollection);

impl CollectionReader {
    fn into_stream(self) -> impl Stream<Item = Result<Document, DataError>> {
        async_stream::try_stream! {
            let mut query = DataQuery::oldest_first(Filter::default(), limits::DOCUMENT_PAGE);
            loop {
                let page = self.0.query_documents(query.clone()).await?;
                let last = page.next.and(page.items.last());
                query.after = last.map(|last| SortPosition(Vec::new(), last.id.clone()));

                for document in page.items {
                    yield document;
                }
                if query.after.is_none() {
                    break;
                }
            }
        }
    }
}

/// Streams a JSON list with one document on each line.
fn json_body(reader: CollectionReader) -> Body {
    let lines = reader.into_stream().enumerate().map(|(index, document)| {
        let separator = if index == 0 { "" } else { "," };
        document.map(|document| format!("{separator}\n{}", to_json(&document)))
    });

    Body::from_stream(text_chunk("[").chain(lines).chain(text_chunk("\n]\n")))
}

/// Reads the collection once to find its columns, and then streams it as CSV.
async fn csv_body(reader: CollectionReader) -> Result<Body, DataError> {
    let mut columns = IndexSet::new();
    let mut documents = pin!(reader.clone().into_stream());
    while let Some(document) = documents.try_next().await? {
        columns.extend(document.fields.into_iter().map(|(name, _)| name));
        columns.truncate(limits::CSV_COLUMNS);
    }

    let mut names = vec![csv::cell("id")];
    names.extend(columns.iter().map(|name| csv::cell(name)));
    names.extend(METADATA_COLUMNS.map(csv::cell));
    let header = format!("{}{}", csv::BYTE_ORDER_MARK, csv::row(names));

    let rows = reader
        .into_stream()
        .map_ok(move |document| csv_row(document, &columns));
    Ok(Body::from_stream(text_chunk(&header).chain(rows)))
}

fn text_chunk(text: &str) -> impl Stream<Item = Result<String, DataError>> + use<> {
    stream::iter([Ok(text.to_owned())])
}

/// Writes a document as a row. Fields that have no column go into the last one, as JSON.
fn csv_row(mut document: Document, columns: &IndexSet<String>) -> String {
    let mut cells = vec![document.id.to_string()];
    for name in columns {
        let field = document.fields.swap_remove(name);
        cells.push(field.map(csv_cell).unwrap_or_default());
    }

    let creator = document.creator_email.as_deref().map(csv::cell);
    let other_fields = if document.fields.is_empty() {
        String::new()
    } else {
        csv::cell(&to_json(&document.fields))
    };
    cells.extend([
        document.version.to_string(),
        csv::time(document.created_at),
        csv::time(document.updated_at),
        creator.unwrap_or_default(),
        other_fields,
    ]);

    csv::row(cells)
}

/// Writes a field as a cell. Numbers are written as they were stored, also in lists and objects.
fn csv_cell(field: ExactJson) -> String {
    match field.value() {
        Value::Null => String::new(),
        Value::String(text) => csv::cell(&text),
        Value::Number(_) | Value::Bool(_) => field.as_str().to_owned(),
        Value::Array(_) | Value::Object(_) => csv::cell(field.as_str()),
    }
}
