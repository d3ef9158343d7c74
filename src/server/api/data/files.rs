//! Routes by which an owner uploads and reads the files of an app's documents.

use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;

use super::documents::{CollectionPath, open_collection};
use crate::protocol::data::{Collection, DownloadParams, FileInfo, UploadParams};
use crate::protocol::ids::{DocumentId, ProjectId};
use crate::protocol::sites::AppKind;
use crate::server::auth::caller::Caller;
use crate::server::hosting::files;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query};
use crate::server::state::ServerState;

/// The path parameters that name a document's field.
type FieldPath = (ProjectId, AppKind, Collection, DocumentId, String);

/// Upload a file. Its id then goes into a document's `file` field.
#[utoipa::path(
    post, path = "/projects/{id}/data/{app}/{collection}/files",
    params(
        ("id" = String, Path), ("app" = AppKind, Path), ("collection" = String, Path), UploadParams,
    ),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 201, body = FileInfo)),
)]
pub async fn upload_data_file(
    State(server): ServerState,
    caller: Caller,
    Path(path): Path<CollectionPath>,
    params: Result<Query<UploadParams>, ApiError>,
    body: Body,
) -> Result<Response, ApiError> {
    let collection = open_collection(&server, &caller, path).await?;
    let Query(params) = params?;

    files::upload(&collection.permissions, params, body).await
}

/// Get the file in a document's field.
#[utoipa::path(
    get, path = "/projects/{id}/data/{app}/{collection}/{document}/{field}",
    params(
        ("id" = String, Path), ("app" = AppKind, Path), ("collection" = String, Path),
        ("document" = String, Path), ("field" = String, Path), DownloadParams,
    ),
    responses((status = 200, content((String = "*/*")))),
)]
pub async fn get_data_file(
    State(server): ServerState,
    caller: Caller,
    Path((project, app, collection, id, field)): Path<FieldPath>,
    Query(params): Query<DownloadParams>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let collection = open_collection(&server, &caller, (project, app, collection)).await?;
    let file = collection.find_file(&id, &field).await?;

    Ok(files::download(file, params, &headers))
}
