//! Routes that empty a collection, and that undo an emptying or an import.

use axum::extract::State;
use axum::http::StatusCode;

use super::documents::{CollectionPath, open_collection};
use crate::protocol::data::Collection;
use crate::protocol::ids::{ChangeId, ProjectId};
use crate::protocol::sites::AppKind;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::Path;
use crate::server::state::ServerState;

/// The path parameters that name a change.
type ChangePath = (ProjectId, AppKind, Collection, ChangeId);

/// Delete all of a collection's documents. It can be undone for 7 days.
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
    open_collection(&server, &caller, path)
        .await?
        .empty()
        .await?;

    Ok(StatusCode::NO_CONTENT)
}

/// Remove the documents that an import added, or bring back those that were emptied.
#[utoipa::path(
    post, path = "/projects/{id}/data/{app}/{collection}/changes/{change}/undo",
    params(
        ("id" = String, Path), ("app" = AppKind, Path),
        ("collection" = String, Path), ("change" = String, Path),
    ),
    responses((status = 204)),
)]
pub async fn undo_change(
    State(server): ServerState,
    caller: Caller,
    Path((project, app, collection, change)): Path<ChangePath>,
) -> Result<StatusCode, ApiError> {
    let collection = open_collection(&server, &caller, (project, app, collection)).await?;
    collection.undo(change).await?;

    Ok(StatusCode::NO_CONTENT)
}

/// Make an import or an emptying final. Emptied documents are then deleted for good.
#[utoipa::path(
    delete, path = "/projects/{id}/data/{app}/{collection}/changes/{change}",
    params(
        ("id" = String, Path), ("app" = AppKind, Path),
        ("collection" = String, Path), ("change" = String, Path),
    ),
    responses((status = 204)),
)]
pub async fn forget_change(
    State(server): ServerState,
    caller: Caller,
    Path((project, app, collection, change)): Path<ChangePath>,
) -> Result<StatusCode, ApiError> {
    let collection = open_collection(&server, &caller, (project, app, collection)).await?;
    collection.forget(change).await?;

    Ok(StatusCode::NO_CONTENT)
}
