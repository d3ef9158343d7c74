//! Routes for an app's documents. They are for its owner, whom no access rule binds.

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;

use crate::apps::{DataPermissions, OpenCollection};
use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::data::{
    Collection, DataSet, DataSummary, Document, ListParams, SummaryParams,
};
use crate::protocol::ids::{DocumentId, ProjectId};
use crate::protocol::sites::AppKind;
use crate::protocol::team::Access;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query, RawBody};
use crate::server::state::{Server, ServerState};

/// The path parameters that name a collection.
pub type CollectionPath = (ProjectId, AppKind, Collection);

/// The path parameters that name a document.
type DocumentPath = (ProjectId, AppKind, Collection, DocumentId);

/// A document's JSON text. An error in reading it is reported only after access is checked.
type DocumentBody = Result<RawBody<{ limits::JSON_BODY_BYTES }>, ApiError>;

/// List a collection's documents.
#[utoipa::path(
    get, path = "/projects/{id}/data/{app}/{collection}",
    params(
        ("id" = String, Path), ("app" = AppKind, Path), ("collection" = String, Path), ListParams,
    ),
    responses((status = 200, body = Page<Document>)),
)]
pub async fn list_documents(
    State(server): ServerState,
    caller: Caller,
    Path(path): Path<CollectionPath>,
    Query(params): Query<ListParams>,
) -> Result<Json<Page<Document>>, ApiError> {
    let collection = open_collection(&server, &caller, path).await?;

    Ok(Json(collection.list_documents(params).await?))
}

/// Count a collection's documents, and add up or average a field, in groups.
#[utoipa::path(
    get, path = "/projects/{id}/data/{app}/{collection}/summary",
    params(
        ("id" = String, Path), ("app" = AppKind, Path), ("collection" = String, Path),
        SummaryParams,
    ),
    responses((status = 200, body = DataSummary)),
)]
pub async fn summarize_documents(
    State(server): ServerState,
    caller: Caller,
    Path(path): Path<CollectionPath>,
    Query(params): Query<SummaryParams>,
) -> Result<Json<DataSummary>, ApiError> {
    let collection = open_collection(&server, &caller, path).await?;

    Ok(Json(collection.summarize_documents(params).await?))
}

/// Add a document.
#[utoipa::path(
    post, path = "/projects/{id}/data/{app}/{collection}",
    params(("id" = String, Path), ("app" = AppKind, Path), ("collection" = String, Path)),
    request_body = std::collections::HashMap<String, serde_json::Value>,
    responses((status = 201, body = Document)),
)]
pub async fn create_document(
    State(server): ServerState,
    caller: Caller,
    Path(path): Path<CollectionPath>,
    body: DocumentBody,
) -> Result<Response, ApiError> {
    let collection = open_collection(&server, &caller, path).await?;
    let RawBody(body) = body?;

    collection.handle_create(&body).await
}

/// Get a document.
#[utoipa::path(
    get, path = "/projects/{id}/data/{app}/{collection}/{document}",
    params(
        ("id" = String, Path), ("app" = AppKind, Path),
        ("collection" = String, Path), ("document" = String, Path),
    ),
    responses((status = 200, body = Document)),
)]
pub async fn get_document(
    State(server): ServerState,
    caller: Caller,
    Path((project, app, collection, id)): Path<DocumentPath>,
) -> Result<Response, ApiError> {
    let collection = open_collection(&server, &caller, (project, app, collection)).await?;
    collection.handle_get(&id).await
}

/// Replace a document's fields, if it is still at the `_version` in the body.
#[utoipa::path(
    put, path = "/projects/{id}/data/{app}/{collection}/{document}",
    params(
        ("id" = String, Path), ("app" = AppKind, Path),
        ("collection" = String, Path), ("document" = String, Path),
    ),
    request_body = std::collections::HashMap<String, serde_json::Value>,
    responses((status = 200, body = Document)),
)]
pub async fn replace_document(
    State(server): ServerState,
    caller: Caller,
    Path((project, app, collection, id)): Path<DocumentPath>,
    headers: HeaderMap,
    body: DocumentBody,
) -> Result<Response, ApiError> {
    let collection = open_collection(&server, &caller, (project, app, collection)).await?;
    let RawBody(body) = body?;

    collection.handle_update(id, false, &headers, &body).await
}

/// Set some of a document's fields. With a `_version`, only if it is still at that version.
#[utoipa::path(
    patch, path = "/projects/{id}/data/{app}/{collection}/{document}",
    params(
        ("id" = String, Path), ("app" = AppKind, Path),
        ("collection" = String, Path), ("document" = String, Path),
    ),
    request_body = std::collections::HashMap<String, serde_json::Value>,
    responses((status = 200, body = Document)),
)]
pub async fn change_document(
    State(server): ServerState,
    caller: Caller,
    Path((project, app, collection, id)): Path<DocumentPath>,
    headers: HeaderMap,
    body: DocumentBody,
) -> Result<Response, ApiError> {
    let collection = open_collection(&server, &caller, (project, app, collection)).await?;
    let RawBody(body) = body?;

    collection.handle_update(id, true, &headers, &body).await
}

/// Delete a document. With `If-Match`, only if it is still at that version.
#[utoipa::path(
    delete, path = "/projects/{id}/data/{app}/{collection}/{document}",
    params(
        ("id" = String, Path), ("app" = AppKind, Path),
        ("collection" = String, Path), ("document" = String, Path),
    ),
    responses((status = 204)),
)]
pub async fn delete_document(
    State(server): ServerState,
    caller: Caller,
    Path((project, app, collection, id)): Path<DocumentPath>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let collection = open_collection(&server, &caller, (project, app, collection)).await?;
    collection.handle_delete(id, &headers).await
}

/// Opens a collection with every right, if the caller owns its project.
pub async fn open_collection(
    server: &Server,
    caller: &Caller,
    (project, app, collection): CollectionPath,
) -> Result<OpenCollection, ApiError> {
    caller.project(server, &project, Access::Owner).await?;
    let set = DataSet { project, app };
    let policy = server.data_policy(&set).await?.policy;

    let actor = Some(caller.actor());
    let permissions =
        DataPermissions::for_owner(server.data.clone(), set, &caller.user, actor, policy);
    Ok(permissions.open(collection))
}
