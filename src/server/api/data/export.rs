//! The route that exports a collection as one JSON, CSV or xlsx file.

use std::pin::pin;

use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use serde_json::json;
use utoipa::IntoParams;

use super::documents::{CollectionPath, open_collection};
use crate::apps::{DataError, OpenCollection};
use crate::limits;
use crate::protocol::data::{DataFormat, DataQuery, Document, ListParams, SortPosition};
use crate::protocol::operations::AuditAction;
use crate::protocol::sites::AppKind;
use crate::protocol::text::{to_json, wire_name};
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query};
use crate::server::http::rate_limit::RateScope;
use crate::server::state::ServerState;
use crate::sheets::{self, CsvExport, ExportColumns, XlsxExport, csv};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ExportParams {
    #[serde(default)]
    #[param(inline, required = false)]
    format: DataFormat,
    /// The conditions that the documents must meet, as in a list.
    r#where: Option<String>,
    /// Words that must all be in a document's texts.
    search: Option<String>,
    /// The field to sort by, with `-` before it for descending order. Oldest first if left out.
    order: Option<String>,
}

/// Export a collection's documents: all of them, or those that match.
///
/// The file is a JSON list, or CSV or xlsx in which no text can be a formula. Each imports as the
/// same documents.
#[utoipa::path(
    get, path = "/projects/{id}/data/{app}/{collection}/export",
    params(
        ("id" = String, Path), ("app" = AppKind, Path), ("collection" = String, Path), ExportParams,
    ),
    responses((status = 200, content(
        (Vec<Document> = "application/json"),
        (String = "text/csv"),
        (String = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    ))),
)]
pub async fn export_collection(
    State(server): ServerState,
    caller: Caller,
    Path(path): Path<CollectionPath>,
    Query(params): Query<ExportParams>,
) -> Result<Response, ApiError> {
    let collection = open_collection(&server, &caller, path).await?;
    let format = params.format;
    let query = params.into_query(&collection)?;
    server
        .rates
        .take(RateScope::Transfers, &caller.user.id)
        .await?;

    let set = &collection.permissions.set;
    let details = json!({"app": set.app, "collection": collection.name(), "format": format});
    let entry = caller.actor().did(AuditAction::DataExported, &set.project);
    server.store.record(entry.with(details)).await?;

    let file_name = format!("{}.{}", collection.name(), wire_name(format));
    let reader = CollectionReader { collection, query };
    let (content_type, body) = match format {
        DataFormat::Json => ("application/json", json_body(reader)),
        DataFormat::Csv => (csv::CONTENT_TYPE, csv_body(reader).await?),
        DataFormat::Xlsx => (XlsxExport::CONTENT_TYPE, xlsx_body(reader).await?),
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

impl ExportParams {
    /// Returns the query for the first page.
    fn into_query(self, collection: &OpenCollection) -> Result<DataQuery, ApiError> {
        let params = ListParams {
            r#where: self.r#where,
            search: self.search,
            order: self.order,
            limit: Some(limits::DOCUMENT_PAGE),
            cursor: None,
        };

        let mut query = params.into_query(&collection.policy)?;
        query.descending &= query.order.is_some();
        Ok(query)
    }
}

/// Reads all documents that match a query, a page at a time.
#[derive(Clone)]
struct CollectionReader {
    collection: OpenCollection,
    query: DataQuery,
}

impl CollectionReader {
    fn into_stream(mut self) -> impl Stream<Item = Result<Document, DataError>> {
        async_stream::try_stream! {
            loop {
                let page = self.collection.query_documents(self.query.clone()).await?;
                self.query.after = page.next.as_deref().and_then(SortPosition::parse);

                for document in page.items {
                    yield document;
                }
                if self.query.after.is_none() {
                    break;
                }
            }
        }
    }

    /// Returns the columns of the declared fields, which come first even if they have no values.
    fn declared_columns(&self) -> ExportColumns {
        let mut columns = ExportColumns::default();
        for (name, _) in self.collection.schema().declared() {
            columns.add(name);
        }
        columns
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

/// Reads the documents once to find their columns, and then streams them as CSV.
async fn csv_body(reader: CollectionReader) -> Result<Body, DataError> {
    let mut columns = reader.declared_columns();
    let mut documents = pin!(reader.clone().into_stream());
    while let Some(document) = documents.try_next().await? {
        for name in document.fields.keys() {
            columns.add(name);
        }
    }

    let export = CsvExport(columns);
    let header = text_chunk(&export.header());
    let rows = reader
        .into_stream()
        .map_ok(move |document| export.row(&document));
    Ok(Body::from_stream(header.chain(rows)))
}

/// Writes a workbook, which cannot be streamed.
async fn xlsx_body(reader: CollectionReader) -> Result<Body, ApiError> {
    let slot = sheets::Slot::take().await;
    let name = reader.collection.name().to_string();

    let mut export = XlsxExport::new(reader.declared_columns());
    let mut documents = pin!(reader.into_stream());
    while let Some(document) = documents.try_next().await? {
        export.add(document)?;
    }

    Ok(slot.run(move || export.finish(&name)).await?.into())
}

fn text_chunk(text: &str) -> impl Stream<Item = Result<String, DataError>> + use<> {
    stream::iter([Ok(text.to_owned())])
}
