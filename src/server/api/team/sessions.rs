//! Routes that list and end sessions: the caller's own, or any member's for an administrator.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use super::members::find_member;
use crate::protocol::api::Page;
use crate::protocol::ids::{SessionId, UserId};
use crate::protocol::team::ActiveSession;
use crate::server::api::common::paging::Paging;
use crate::server::api::common::responses::deletion_status;
use crate::server::auth::caller::{Admin, Caller};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query};
use crate::server::state::{Server, ServerState};
use crate::store::SessionChoice;

/// List the browsers in which the caller is signed in, newest first.
#[utoipa::path(
    get, path = "/sessions",
    params(Paging),
    responses((status = 200, body = Page<ActiveSession>)),
)]
pub async fn list_sessions(
    State(server): ServerState,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<ActiveSession>>, ApiError> {
    page_of_sessions(&server, &caller, &caller.user.id, &paging).await
}

/// End all of the caller's sessions, except the one that the request came with.
#[utoipa::path(delete, path = "/sessions", responses((status = 204)))]
pub async fn end_other_sessions(
    State(server): ServerState,
    caller: Caller,
) -> Result<StatusCode, ApiError> {
    let others = SessionChoice::AllExcept(caller.credential.hash());
    end(&server, &caller, &caller.user.id, others).await?;

    Ok(StatusCode::NO_CONTENT)
}

/// End one of the caller's sessions, with its streams and its passes to apps.
#[utoipa::path(
    delete, path = "/sessions/{id}",
    params(("id" = String, Path)),
    responses((status = 204)),
)]
pub async fn end_session(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<SessionId>,
) -> Result<StatusCode, ApiError> {
    let ended = end(&server, &caller, &caller.user.id, SessionChoice::One(&id)).await?;
    deletion_status(ended > 0, "session")
}

/// List the browsers in which a user is signed in, newest first. For administrators.
#[utoipa::path(
    get, path = "/users/{id}/sessions",
    params(("id" = String, Path, description = "The user's id or email address"), Paging),
    responses((status = 200, body = Page<ActiveSession>)),
)]
pub async fn list_user_sessions(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(id): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<ActiveSession>>, ApiError> {
    let user = find_member(&server, &id).await?.id;
    page_of_sessions(&server, &admin, &user, &paging).await
}

/// Sign a user out everywhere. Their API tokens stay. For administrators.
#[utoipa::path(
    delete, path = "/users/{id}/sessions",
    params(("id" = String, Path, description = "The user's id or email address")),
    responses((status = 204)),
)]
pub async fn end_user_sessions(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(id): Path<String>,
) -> Result<StatusCode, ApiError> {
    let user = find_member(&server, &id).await?.id;
    let all = SessionChoice::AllExcept(admin.credential.hash());
    end(&server, &admin, &user, all).await?;

    Ok(StatusCode::NO_CONTENT)
}

async fn page_of_sessions(
    server: &Server,
    caller: &Caller,
    user: &UserId,
    paging: &Paging,
) -> Result<Json<Page<ActiveSession>>, ApiError> {
    let current = caller.credential.hash();
    let sessions = server
        .store
        .sessions(
            user,
            current.as_ref(),
            paging.cursor(),
            paging.rows_to_read(),
        )
        .await?;

    Ok(Json(
        paging.page(sessions, |session| session.id.to_string()),
    ))
}

/// Ends sessions and closes their streams. Returns how many there were.
async fn end(
    server: &Server,
    caller: &Caller,
    user: &UserId,
    choice: SessionChoice<'_>,
) -> Result<usize, ApiError> {
    let ended = server
        .store
        .end_sessions(&caller.actor(), user, choice)
        .await?;
    server.bus.announce_revocation();

    Ok(ended)
}
