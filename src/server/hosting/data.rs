//! The routes under `/_data/` and `/_files` on an app's origin, under the rules of data.json.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::http::Method;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use super::app::HostedApp;
use super::headers::require_same_origin;
use super::{changes, files};
use crate::apps::OpenCollection;
use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::data::{BatchResult, Collection, Document, WriteKind};
use crate::protocol::ids::DocumentId;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{accepts, parse_query, read_body};

/// What stands in a path in place of a document's id, to ask for a summary.
const SUMMARY: &str = "_summary";

/// One page of a list, as an app gets it.
#[derive(Serialize)]
struct Listing {
    #[serde(flatten)]
    page: Page<Document>,
    /// The fields that compare as moments. A client needs them to put a change in its place.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    dates: Vec<String>,
}

/// Answers a request to the data API. `path` is empty, or a collection's name and what follows it.
pub async fn respond(
    app: Arc<dyn HostedApp>,
    path: &str,
    request: &Parts,
    body: Body,
) -> Result<Response, ApiError> {
    let is_read = matches!(request.method, Method::GET | Method::HEAD);
    if !is_read {
        require_same_origin(&request.headers, &app.origin())?;
    }
    if path.is_empty() {
        return respond_for_all(app, request, body).await;
    }

    // The body comes first, so that the rights are those of the moment of writing.
    let body = read_body(body, 2 * limits::DOCUMENT_BYTES).await?;
    let permissions = app.data_permissions().await?;

    let mut segments = path.splitn(3, '/');
    let name = segments.next().unwrap_or_default();
    let name = Collection::try_from(name.to_owned()).map_err(ApiError::invalid)?;
    let collection = permissions.open(name.clone());

    match (segments.next(), segments.next()) {
        (None, _) if is_read && wants_stream(request) => {
            collection.require_read()?;
            changes::respond(app, permissions, Some(name), request).await
        }
        (None, _) if is_read => {
            let page = collection
                .list_documents(parse_query(&request.uri)?)
                .await?;
            let dates = collection.policy.date_names();
            Ok(Json(Listing { page, dates }).into_response())
        }
        (None, _) if request.method == Method::POST => {
            allow_write(&*app, &collection, WriteKind::Create).await?;
            collection.handle_create(&body).await
        }
        (None, _) => Err(wrong_method("GET, HEAD, POST")),
        (Some(SUMMARY), None) if is_read => {
            let summary = collection
                .summarize_documents(parse_query(&request.uri)?)
                .await?;
            Ok(Json(summary).into_response())
        }
        (Some(id), Some(field)) if is_read => {
            let file = collection.find_file(&id.to_owned().into(), field).await?;
            Ok(files::download(
                file,
                parse_query(&request.uri)?,
                &request.headers,
            ))
        }
        (Some(SUMMARY), None) | (Some(_), Some(_)) => Err(wrong_method("GET, HEAD")),
        (Some(id), None) => {
            respond_for_document(&*app, &collection, id.to_owned().into(), request, &body).await
        }
    }
}

/// Answers `POST /_files`.
pub async fn upload(
    app: Arc<dyn HostedApp>,
    request: &Parts,
    body: Body,
) -> Result<Response, ApiError> {
    require_same_origin(&request.headers, &app.origin())?;
    let permissions = app.data_permissions().await?;
    permissions.require_upload()?;
    app.count_write(permissions.requester.visitor.as_ref())
        .await?;

    files::upload(&permissions, parse_query(&request.uri)?, body).await
}

/// Answers `/_data/` itself, with a batch's result or with the changes of every collection.
async fn respond_for_all(
    app: Arc<dyn HostedApp>,
    request: &Parts,
    body: Body,
) -> Result<Response, ApiError> {
    match request.method {
        Method::POST => write_batch(&*app, body).await,
        Method::GET | Method::HEAD => {
            let permissions = app.data_permissions().await?;
            if !wants_stream(request) {
                return Err(ApiError::invalid(
                    "name a collection, or accept text/event-stream",
                ));
            }
            if !permissions.may_read_anything() {
                return Err(permissions
                    .refusal("read this app's data".to_owned())
                    .into());
            }
            changes::respond(app, permissions, None, request).await
        }
        _ => Err(wrong_method("GET, HEAD, POST")),
    }
}

async fn write_batch(app: &dyn HostedApp, body: Body) -> Result<Response, ApiError> {
    // A large body is read only for someone whom the app lets in.
    let is_trusted = app.data_permissions().await?.requester.is_trusted();
    let max = if is_trusted {
        limits::BATCH_BYTES
    } else {
        limits::JSON_BODY_BYTES
    };
    let body = read_body(body, max).await?;

    let permissions = app.data_permissions().await?;
    let writes = permissions.check_batch(&body)?;
    for _ in 0..writes.len().div_ceil(limits::BATCH_WRITES_PER_COUNT).max(1) {
        app.count_write(permissions.requester.visitor.as_ref())
            .await?;
    }

    let mut items = Vec::new();
    if !writes.is_empty() {
        items = permissions.write_batch(writes).await?;
    }
    Ok(Json(BatchResult { items }).into_response())
}

async fn respond_for_document(
    app: &dyn HostedApp,
    collection: &OpenCollection,
    id: DocumentId,
    request: &Parts,
    body: &[u8],
) -> Result<Response, ApiError> {
    match request.method {
        Method::GET | Method::HEAD => collection.handle_get(&id).await,
        Method::PUT | Method::PATCH => {
            allow_write(app, collection, WriteKind::Update).await?;
            let is_patch = request.method == Method::PATCH;
            collection
                .handle_update(id, is_patch, &request.headers, body)
                .await
        }
        Method::DELETE => {
            allow_write(app, collection, WriteKind::Delete).await?;
            collection.handle_delete(id, &request.headers).await
        }
        _ => Err(wrong_method("GET, HEAD, PUT, PATCH, DELETE")),
    }
}

/// Counts a write against the rate limits, unless its visitor may make no such write at all. They
/// are told that first, whatever else is wrong.
async fn allow_write(
    app: &dyn HostedApp,
    collection: &OpenCollection,
    kind: WriteKind,
) -> Result<(), ApiError> {
    collection.require_write(kind)?;
    app.count_write(collection.permissions.requester.visitor.as_ref())
        .await
}

fn wants_stream(request: &Parts) -> bool {
    accepts(&request.headers, "text/event-stream")
}

fn wrong_method(allowed: &str) -> ApiError {
    ApiError::wrong_method().header("allow", allowed)
}
