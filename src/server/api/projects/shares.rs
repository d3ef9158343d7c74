//! Read-only links to a project or a run. They are the owner's to make, list and revoke.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::protocol::api::{ErrorAnswer, Page};
use crate::protocol::ids::{ProjectId, RunId, ShareId};
use crate::protocol::team::{Access, Share, Subject};
use crate::server::api::{Paging, deleted, page};
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query};
use crate::server::state::{Server, ServerState};

type Made = Result<(StatusCode, Json<Share>), ApiError>;
type Listed = Result<Json<Page<Share>>, ApiError>;

/// Make a link with which anyone can read the project: its conversation, files and runs, later ones too.
#[utoipa::path(post, path = "/projects/{id}/shares", params(("id" = String, Path)),
    responses((status = 201, body = Share), (status = "default", body = ErrorAnswer)))]
pub async fn share_project(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
) -> Made {
    make(&server, &caller, Subject::Project(id)).await
}

/// The project's links, newest first.
#[utoipa::path(get, path = "/projects/{id}/shares", params(("id" = String, Path), Paging),
    responses((status = 200, body = Page<Share>), (status = "default", body = ErrorAnswer)))]
pub async fn list_project_shares(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    Query(paging): Query<Paging>,
) -> Listed {
    list(&server, &caller, Subject::Project(id), &paging).await
}

/// Make a link with which anyone can read the run: its events, and the files that it changed.
#[utoipa::path(post, path = "/runs/{id}/shares", params(("id" = String, Path)),
    responses((status = 201, body = Share), (status = "default", body = ErrorAnswer)))]
pub async fn share_run(State(server): ServerState, caller: Caller, Path(id): Path<RunId>) -> Made {
    make(&server, &caller, Subject::Run(id)).await
}

/// The run's links, newest first.
#[utoipa::path(get, path = "/runs/{id}/shares", params(("id" = String, Path), Paging),
    responses((status = 200, body = Page<Share>), (status = "default", body = ErrorAnswer)))]
pub async fn list_run_shares(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<RunId>,
    Query(paging): Query<Paging>,
) -> Listed {
    list(&server, &caller, Subject::Run(id), &paging).await
}

/// Revoke a link, and close the streams that were opened with it.
#[utoipa::path(delete, path = "/shares/{id}", params(("id" = String, Path)), responses((status = 204), (status = "default", body = ErrorAnswer)))]
pub async fn revoke_share(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ShareId>,
) -> Result<StatusCode, ApiError> {
    deleted(
        server.store.revoke_share(&caller.user.id, &id).await?,
        "link",
    )
    .inspect(|_| server.bus.announce_revocation())
}

async fn make(server: &Server, caller: &Caller, subject: Subject) -> Made {
    Ok((
        StatusCode::CREATED,
        Json(make_link(server, caller, subject).await?),
    ))
}

pub async fn make_link(
    server: &Server,
    caller: &Caller,
    subject: Subject,
) -> Result<Share, ApiError> {
    must_own(server, caller, &subject).await?;
    let (share, token) = server.accounts.share(&caller.actor(), &subject).await?;
    tracing::info!(security = "link_made", subject = subject.id(), by = %caller.user.id);
    // A fragment reaches no server's log and no `Referer`.
    let url = Some(format!("{}/shared#{token}", server.config.public_origin()));
    Ok(Share { url, ..share })
}

async fn list(server: &Server, caller: &Caller, subject: Subject, paging: &Paging) -> Listed {
    must_own(server, caller, &subject).await?;
    let shares = server
        .store
        .shares(&subject, paging.cursor.as_deref(), paging.size() + 1)
        .await?;
    Ok(Json(page(shares, paging, |share| share.id.to_string())))
}

async fn must_own(server: &Server, caller: &Caller, subject: &Subject) -> Result<(), ApiError> {
    match subject {
        Subject::Project(id) => caller.project(server, id, Access::Owner).await.map(drop),
        Subject::Run(id) => caller.run(server, id, Access::Owner).await.map(drop),
    }
}
