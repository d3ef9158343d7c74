//! A collection as one JSON or CSV file, which is streamed a page at a time.

use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use chrono::{DateTime, SecondsFormat};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;
use utoipa::IntoParams;

use super::documents::{self, Named};
use crate::limits;
use crate::protocol::api::ErrorAnswer;
use crate::protocol::data::{
    Collection, DataFormat, DataQuery, DataSet, Document, ExactJson, Place,
};
use crate::protocol::sites::AppKind;
use crate::protocol::text::{to_json, word};
use crate::server::auth::caller::Caller;
use crate::server::hosting::documents::Opened;
use crate::server::http::csv;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query};
use crate::server::http::rate_limit::Scope;
use crate::server::state::ServerState;
use crate::store::{Store, StoreError};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wanted {
    #[serde(default)]
    #[param(inline, required = false)]
    format: DataFormat,
}

/// All of a collection's documents, oldest first: a JSON list, or CSV in which no text can be a formula.
#[utoipa::path(get, path = "/projects/{id}/data/{app}/{collection}/export", params(("id" = String, Path), ("app" = AppKind, Path), ("collection" = String, Path), Wanted),
    responses((status = 200, content((Vec<Document> = "application/json"), (String = "text/csv"))), (status = "default", body = ErrorAnswer)))]
pub async fn export_collection(
    State(server): ServerState,
    caller: Caller,
    Path(named): Path<Named>,
    Query(Wanted { format }): Query<Wanted>,
) -> Result<Response, ApiError> {
    let Opened {
        set, collection, ..
    } = documents::open(&server, &caller, named).await?;
    server.rates.take(Scope::Transfers, &caller.user.id).await?;
    let all = || every(server.store.clone(), set.clone(), collection.clone());
    let text = |text: String| stream::iter([Ok(text)]);
    let (kind, body) = match format {
        DataFormat::Json => {
            let lines = all().enumerate().map(|(at, document)| {
                document.map(|document| {
                    format!("{}\n{}", if at == 0 { "" } else { "," }, to_json(&document))
                })
            });
            (
                "application/json",
                text("[".into())
                    .chain(lines)
                    .chain(text("\n]\n".into()))
                    .boxed(),
            )
        }
        DataFormat::Csv => {
            let mut columns = IndexSet::new();
            let mut first_pass = std::pin::pin!(all());
            while let Some(document) = first_pass.try_next().await? {
                columns.extend(document.fields.into_iter().map(|(name, _)| name));
                columns.truncate(limits::CSV_COLUMNS);
            }

            let own = [
                "_version",
                "_createdAt",
                "_updatedAt",
                "_creatorEmail",
                "_other",
            ];

            let head = csv::row(
                ["id"]
                    .into_iter()
                    .chain(columns.iter().map(String::as_str))
                    .chain(own)
                    .map(csv::cell),
            );

            let rows = all().map_ok(move |document| row(document, &columns));
            (
                csv::CONTENT_TYPE,
                text(format!("{}{head}", csv::BYTE_ORDER_MARK))
                    .chain(rows)
                    .boxed(),
            )
        }
    };

    let disposition = format!("attachment; filename=\"{collection}.{}\"", word(format));
    let headers = [
        (header::CONTENT_TYPE, kind.to_owned()),
        (header::CONTENT_DISPOSITION, disposition),
    ];
    Ok((headers, Body::from_stream(body)).into_response())
}

fn every(
    store: Store,
    set: DataSet,
    collection: Collection,
) -> impl Stream<Item = Result<Document, StoreError>> {
    async_stream::try_stream! {
        let mut after = None;
        loop {
            let query = DataQuery { conditions: Vec::new(), order: None, descending: false, limit: limits::DOCUMENT_PAGE, after };
            let (store, set, collection) = (store.clone(), set.clone(), collection.clone());
            // A task of its own, or a download that stalls in mid-query would keep one of the store's connections.
            let task = tokio::spawn(async move { store.documents(&set, &collection, &query).await });
            let page = AbortOnDropHandle::new(task).await.map_err(StoreError::interrupted)??;
            after = page.next.and(page.items.last()).map(|last| Place(Vec::new(), last.id.clone()));
            for document in page.items {
                yield document;
            }
            if after.is_none() {
                break;
            }
        }
    }
}

/// Fields that have no column go into the last, as JSON.
fn row(mut document: Document, columns: &IndexSet<String>) -> String {
    let mut cells = vec![document.id.to_string()];
    cells.extend(columns.iter().map(|name| {
        document
            .fields
            .swap_remove(name)
            .map(cell)
            .unwrap_or_default()
    }));

    let time = |at| {
        DateTime::from_timestamp_millis(at)
            .unwrap_or_default()
            .to_rfc3339_opts(SecondsFormat::Secs, true)
    };

    cells.extend([
        document.version.to_string(),
        time(document.created_at),
        time(document.updated_at),
    ]);
    let other = (!document.fields.is_empty()).then(|| to_json(&document.fields));
    cells.extend(
        [document.creator_email, other]
            .map(|text| text.as_deref().map(csv::cell).unwrap_or_default()),
    );

    csv::row(cells)
}

/// Writes one field as a cell. Numbers are written as they were stored, also inside lists and objects.
fn cell(field: ExactJson) -> String {
    match field.value() {
        Value::Null => String::new(),
        Value::String(text) => csv::cell(&text),
        Value::Number(_) | Value::Bool(_) => field.as_str().to_owned(),
        Value::Array(_) | Value::Object(_) => csv::cell(field.as_str()),
    }
}
