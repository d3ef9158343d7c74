//! An app's data, for its owner, whom no rule binds.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;

use crate::limits;
use crate::protocol::api::{ErrorAnswer, Page};
use crate::protocol::data::{
    Collection, CollectionOverview, DataOverview, DataSet, Document, ListParams, RULES_FILE,
    Rights, Rule,
};
use crate::protocol::ids::{DocumentId, ProjectId};
use crate::protocol::sites::AppKind;
use crate::protocol::team::Access;
use crate::protocol::text::sentence;
use crate::server::auth::caller::Caller;
use crate::server::hosting::documents::Opened;
use crate::server::http::error::{ApiError, PATH_MODE};
use crate::server::http::extract::{Path, Query, RawBody};
use crate::server::state::{Server, ServerState};

pub type Named = (ProjectId, AppKind, Collection);
type One = Path<(ProjectId, AppKind, Collection, DocumentId)>;
type Sent = Result<RawBody<{ limits::JSON_BODY_BYTES }>, ApiError>;

/// The collections of the preview or of the site, with their sizes and rules.
#[utoipa::path(get, path = "/projects/{id}/data/{app}", params(("id" = String, Path), ("app" = AppKind, Path)),
    responses((status = 200, body = DataOverview), (status = "default", body = ErrorAnswer)))]
pub async fn get_data(
    State(server): ServerState,
    caller: Caller,
    Path((project, app)): Path<(ProjectId, AppKind)>,
) -> Result<Json<DataOverview>, ApiError> {
    caller.project(&server, &project, Access::Owner).await?;
    let config = &server.config;
    let set = DataSet { project, app };
    let rules = server.rules(&set).await?;
    let fault = match &rules {
        _ if config.preview.origin.is_some() => Some(sentence(PATH_MODE)),
        Err(fault) => Some(format!(
            "The app can use no data until {RULES_FILE} holds valid rules: {fault}."
        )),
        Ok(_) => None,
    };

    let rules = rules.unwrap_or_default();
    let mut sizes: BTreeMap<_, _> = rules.0.keys().map(|name| (name.clone(), (0, 0))).collect();
    sizes.extend(
        server
            .store
            .collections(&set)
            .await?
            .into_iter()
            .map(|row| (row.name, (row.documents, row.bytes))),
    );

    let overview = |(name, (documents, bytes))| {
        let Rule { read, write } = rules.of(&name);
        CollectionOverview {
            name,
            documents,
            bytes,
            read,
            write,
        }
    };

    Ok(Json(DataOverview {
        collections: sizes.into_iter().map(overview).collect(),
        max_documents: config.data.documents.get().map(i64::from),
        max_bytes: config.data.size_mb.bytes(),
        fault,
    }))
}

/// A collection's documents.
#[utoipa::path(get, path = "/projects/{id}/data/{app}/{collection}", params(("id" = String, Path), ("app" = AppKind, Path), ("collection" = String, Path), ListParams),
    responses((status = 200, body = Page<Document>), (status = "default", body = ErrorAnswer)))]
pub async fn list_documents(
    State(server): ServerState,
    caller: Caller,
    Path(named): Path<Named>,
    Query(params): Query<ListParams>,
) -> Result<Json<Page<Document>>, ApiError> {
    open(&server, &caller, named)
        .await?
        .list(params)
        .await
        .map(Json)
}

/// Delete all of a collection's documents.
#[utoipa::path(delete, path = "/projects/{id}/data/{app}/{collection}", params(("id" = String, Path), ("app" = AppKind, Path), ("collection" = String, Path)),
    responses((status = 204), (status = "default", body = ErrorAnswer)))]
pub async fn clear_collection(
    State(server): ServerState,
    caller: Caller,
    Path(named): Path<Named>,
) -> Result<StatusCode, ApiError> {
    open(&server, &caller, named)
        .await?
        .clear()
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

/// One document.
#[utoipa::path(get, path = "/projects/{id}/data/{app}/{collection}/{document}", params(("id" = String, Path), ("app" = AppKind, Path), ("collection" = String, Path), ("document" = String, Path)),
    responses((status = 200, body = Document), (status = "default", body = ErrorAnswer)))]
pub async fn get_document(
    State(server): ServerState,
    caller: Caller,
    Path((project, app, collection, id)): One,
) -> Result<Response, ApiError> {
    open(&server, &caller, (project, app, collection))
        .await?
        .get(&id)
        .await
}

/// Replace a document's fields, if it is still at the `_version` in the body.
#[utoipa::path(put, path = "/projects/{id}/data/{app}/{collection}/{document}", params(("id" = String, Path), ("app" = AppKind, Path), ("collection" = String, Path), ("document" = String, Path)),
    request_body = std::collections::HashMap<String, serde_json::Value>, responses((status = 200, body = Document), (status = "default", body = ErrorAnswer)))]
pub async fn replace_document(
    State(server): ServerState,
    caller: Caller,
    Path((project, app, collection, id)): One,
    headers: HeaderMap,
    body: Sent,
) -> Result<Response, ApiError> {
    open(&server, &caller, (project, app, collection))
        .await?
        .update(id, false, &headers, &body?.0)
        .await
}

/// Set some of a document's fields. With a `_version`, only if it is still at that.
#[utoipa::path(patch, path = "/projects/{id}/data/{app}/{collection}/{document}", params(("id" = String, Path), ("app" = AppKind, Path), ("collection" = String, Path), ("document" = String, Path)),
    request_body = std::collections::HashMap<String, serde_json::Value>, responses((status = 200, body = Document), (status = "default", body = ErrorAnswer)))]
pub async fn change_document(
    State(server): ServerState,
    caller: Caller,
    Path((project, app, collection, id)): One,
    headers: HeaderMap,
    body: Sent,
) -> Result<Response, ApiError> {
    open(&server, &caller, (project, app, collection))
        .await?
        .update(id, true, &headers, &body?.0)
        .await
}

/// Delete a document. With `If-Match`, only if it is still at that version.
#[utoipa::path(delete, path = "/projects/{id}/data/{app}/{collection}/{document}", params(("id" = String, Path), ("app" = AppKind, Path), ("collection" = String, Path), ("document" = String, Path)),
    responses((status = 204), (status = "default", body = ErrorAnswer)))]
pub async fn delete_document(
    State(server): ServerState,
    caller: Caller,
    Path((project, app, collection, id)): One,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    open(&server, &caller, (project, app, collection))
        .await?
        .delete(id, &headers)
        .await
}

pub async fn open<'a>(
    server: &'a Server,
    caller: &Caller,
    (project, app, collection): Named,
) -> Result<Opened<'a>, ApiError> {
    caller.project(server, &project, Access::Owner).await?;
    Ok(Opened {
        server,
        set: DataSet { project, app },
        collection,
        rights: Rights::ALL,
        by_member: true,
    })
}
