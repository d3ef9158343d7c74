//! Routes for read-only links to a project or a run. Only its owner can make, list or revoke them.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::protocol::api::Page;
use crate::protocol::ids::{ProjectId, RunId, ShareId};
use crate::protocol::team::{Access, Share, Subject};
use crate::server::api::common::paging::Paging;
use crate::server::api::common::responses::deletion_status;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query};
use crate::server::state::{Server, ServerState};

/// Create a link with which anyone can read a project.
///
/// It opens the project's conversation, files and runs, including later ones.
#[utoipa::path(
    post, path = "/projects/{id}/shares",
    params(("id" = String, Path)),
    responses((status = 201, body = Share)),
)]
pub async fn share_project(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
) -> Result<(StatusCode, Json<Share>), ApiError> {
    let share = create_share_link(&server, &caller, Subject::Project(id)).await?;

    Ok((StatusCode::CREATED, Json(share)))
}

/// List a project's share links, newest first.
#[utoipa::path(
    get, path = "/projects/{id}/shares",
    params(("id" = String, Path), Paging),
    responses((status = 200, body = Page<Share>)),
)]
pub async fn list_project_shares(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Share>>, ApiError> {
    list_share_links(&server, &caller, Subject::Project(id), &paging).await
}

/// Create a link with which anyone can read a run: its events, and the files that it changed.
#[utoipa::path(
    post, path = "/runs/{id}/shares",
    params(("id" = String, Path)),
    responses((status = 201, body = Share)),
)]
pub async fn share_run(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<RunId>,
) -> Result<(StatusCode, Json<Share>), ApiError> {
    let share = create_share_link(&server, &caller, Subject::Run(id)).await?;

    Ok((StatusCode::CREATED, Json(share)))
}

/// List a run's share links, newest first.
#[utoipa::path(
    get, path = "/runs/{id}/shares",
    params(("id" = String, Path), Paging),
    responses((status = 200, body = Page<Share>)),
)]
pub async fn list_run_shares(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<RunId>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Share>>, ApiError> {
    list_share_links(&server, &caller, Subject::Run(id), &paging).await
}

/// Revoke a share link, and close the streams that were opened with it.
#[utoipa::path(
    delete, path = "/shares/{id}",
    params(("id" = String, Path)),
    responses((status = 204)),
)]
pub async fn revoke_share(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ShareId>,
) -> Result<StatusCode, ApiError> {
    let found = server.store.revoke_share(&caller.actor(), &id).await?;
    if found {
        server.bus.announce_revocation();
    }

    deletion_status(found, "link")
}

/// Creates a share link to something that the caller owns, and returns it with its URL.
pub async fn create_share_link(
    server: &Server,
    caller: &Caller,
    subject: Subject,
) -> Result<Share, ApiError> {
    require_owner(server, caller, &subject).await?;

    let (share, token) = server
        .accounts
        .create_share(&caller.actor(), &subject)
        .await?;

    // The token is in the fragment, which reaches no server's log and no `Referer`.
    let url = Some(format!("{}/shared#{token}", server.config.public_origin()));
    Ok(Share { url, ..share })
}

async fn list_share_links(
    server: &Server,
    caller: &Caller,
    subject: Subject,
    paging: &Paging,
) -> Result<Json<Page<Share>>, ApiError> {
    require_owner(server, caller, &subject).await?;

    let shares = server
        .store
        .shares(&subject, paging.cursor(), paging.rows_to_read())
        .await?;
    Ok(Json(paging.page(shares, |share| share.id.to_string())))
}

async fn require_owner(
    server: &Server,
    caller: &Caller,
    subject: &Subject,
) -> Result<(), ApiError> {
    match subject {
        Subject::Project(id) => caller.project(server, id, Access::Owner).await.map(drop),
        Subject::Run(id) => caller.run(server, id, Access::Owner).await.map(drop),
    }
}
