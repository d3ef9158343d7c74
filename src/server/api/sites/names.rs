//! The names that sites have left, which stay reserved for their last owners until an administrator releases them.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::protocol::api::{ErrorAnswer, Page};
use crate::protocol::sites::ReservedName;
use crate::server::api::{Paging, deleted, page};
use crate::server::auth::caller::Admin;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query};
use crate::server::state::ServerState;

/// The names that no site has now, and that only their last owners can take. For administrators.
#[utoipa::path(get, path = "/reserved-names", params(Paging),
    responses((status = 200, body = Page<ReservedName>), (status = "default", body = ErrorAnswer)))]
pub async fn list_reserved_names(
    State(server): ServerState,
    _: Admin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<ReservedName>>, ApiError> {
    let after = paging.cursor.as_deref().unwrap_or_default();
    let names = server
        .store
        .reserved_names(paging.name(), after, paging.size() + 1)
        .await?;

    Ok(Json(page(names, &paging, |reserved| reserved.name.clone())))
}

/// Let any member take a reserved name. Their site then gets what visitors' browsers stored for the old one. For administrators.
#[utoipa::path(delete, path = "/reserved-names/{name}", params(("name" = String, Path)),
    responses((status = 204), (status = "default", body = ErrorAnswer)))]
pub async fn release_name(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(name): Path<String>,
) -> Result<StatusCode, ApiError> {
    let status = deleted(server.store.release_name(&name).await?, "reserved name")?;

    tracing::info!(security = "name_released", name, by = %admin.id);
    Ok(status)
}
