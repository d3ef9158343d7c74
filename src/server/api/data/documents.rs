//! Routes for an app's collections and documents. They are for its owner, whom no rule binds.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;

use crate::apps::{OpenCollection, Requester};
use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::data::{
    Collection, CollectionOverview, CollectionRights, DataOverview, DataSet, Document, ListParams,
    RULES_FILE, Rule,
};
use crate::protocol::ids::{DocumentId, ProjectId};
use crate::protocol::sites::AppKind;
use crate::protocol::team::Access;
use crate::protocol::text::to_sentence;
use crate::server::auth::caller::Caller;
use crate::server::http::error::{ApiError, PATH_MODE_MESSAGE};
use crate::server::http::extract::{Path, Query, RawBody};
use crate::server::state::{Server, ServerState};

/// The path parameters that name a collection.
pub type CollectionPath = (ProjectId, AppKind, Collection);

/// The path parameters that name a document.
type DocumentPath = (ProjectId, AppKind, Collection, DocumentId);

/// A document's JSON text. An error in reading it is reported only after access is checked.
type DocumentBody = Result<RawBody<{ limits::JSON_BODY_BYTES }>, ApiError>;

/// List the collections of the preview or of the site, with their sizes and rules.
#[utoipa::path(
    get, path = "/projects/{id}/data/{app}",
    params(("id" = String, Path), ("app" = AppKind, Path)),
    responses((status = 200, body = DataOverview)),
)]
pub async fn get_data(
    State(server): ServerState,
    caller: Caller,
    Path((project, app)): Path<(ProjectId, AppKind)>,
) -> Result<Json<DataOverview>, ApiError> {
    caller.project(&server, &project, Access::Owner).await?;
    let config = &server.config;
    let set = DataSet { project, app };

    let rules = server.data_rules(&set).await?;
    let fault = if config.is_path_mode() {
        Some(to_sentence(PATH_MODE_MESSAGE))
    } else if let Err(mistake) = &rules {
        Some(format!(
            "The app can use no data until {RULES_FILE} holds valid rules: {mistake}."
        ))
    } else {
        None
    };
    let rules = rules.unwrap_or_default();

    // A collection is listed if it has a rule or a document.
    let mut sizes: BTreeMap<_, _> = rules.0.keys().map(|name| (name.clone(), (0, 0))).collect();
    for row in server.store.collections(&set).await? {
        sizes.insert(row.name, (row.documents, row.bytes));
    }

    let mut collections = Vec::new();
    for (name, (documents, bytes)) in sizes {
        let Rule { read, write } = rules.rule_for(&name);
        collections.push(CollectionOverview {
            name,
            documents,
            bytes,
            read,
            write,
        });
    }

    Ok(Json(DataOverview {
        collections,
        max_documents: config.data.documents.get().map(i64::from),
        max_bytes: config.data.size_mb.bytes(),
        fault,
    }))
}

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

    Ok(Json(collection.handle_list(params).await?))
}

/// Delete all of a collection's documents.
#[utoipa::path(
    delete, path = "/projects/{id}/data/{app}/{collection}",
    params(("id" = String, Path), ("app" = AppKind, Path), ("collection" = String, Path)),
    responses((status = 204)),
)]
pub async fn clear_collection(
    State(server): ServerState,
    caller: Caller,
    Path(path): Path<CollectionPath>,
) -> Result<StatusCode, ApiError> {
    let collection = open_collection(&server, &caller, path).await?;
    collection.handle_clear().await?;

    Ok(StatusCode::NO_CONTENT)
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
pub async fn open_collection<'a>(
    server: &'a Server,
    caller: &Caller,
    (project, app, collection): CollectionPath,
) -> Result<OpenCollection<'a>, ApiError> {
    caller.project(server, &project, Access::Owner).await?;

    Ok(OpenCollection {
        storage: server,
        set: DataSet { project, app },
        collection,
        rights: CollectionRights::ALL,
        requester: Requester::Owner(caller.actor()),
    })
}
