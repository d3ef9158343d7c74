//! Routes that connect a project to a git repository, and disconnect it.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use super::credentials::{find_login, github_api, github_origin, remote_address};
use crate::git;
use crate::protocol::ids::ProjectId;
use crate::protocol::projects::{Connected, NewRemote, NewRepository, Remote};
use crate::protocol::team::Access;
use crate::server::auth::caller::{Caller, Viewer};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{DeferredJson, JsonBody, Path};
use crate::server::http::rate_limit::RateScope;
use crate::server::state::{Server, ServerState};

/// Get the repository and the branch that a project is connected to, if any.
#[utoipa::path(
    get, path = "/projects/{id}/remote",
    params(("id" = String, Path)),
    responses((status = 200, body = Connected)),
)]
pub async fn get_remote(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<ProjectId>,
) -> Result<Json<Connected>, ApiError> {
    viewer.project(&server, &id).await?;

    Ok(Json(describe_remote(&server, &id).await?))
}

/// Connect an existing repository, or choose another branch. Nothing is pushed or pulled.
#[utoipa::path(
    put, path = "/projects/{id}/remote",
    params(("id" = String, Path)),
    request_body = NewRemote,
    responses((status = 200, body = Connected)),
)]
pub async fn connect_remote(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    body: DeferredJson<NewRemote>,
) -> Result<Json<Connected>, ApiError> {
    caller.project(&server, &id, Access::Owner).await?;
    let JsonBody(body) = body?;
    server
        .rates
        .take(RateScope::Transfers, &caller.user.id)
        .await?;

    let url = git::parse_url(&server.config, &body.url)?;
    let address = remote_address(&server, &caller, &url).await?;
    let default_branch = git::list_branches(&address).await?.default;
    let branch = body.branch.or(default_branch).unwrap_or("main".to_owned());
    let branch = git::check_branch(branch.trim())?;

    server.store.set_remote(&id, url.as_str(), branch).await?;

    Ok(Json(describe_remote(&server, &id).await?))
}

/// Create a repository on GitHub, private unless asked otherwise, and connect it.
#[utoipa::path(
    post, path = "/projects/{id}/remote/github",
    params(("id" = String, Path)),
    request_body = NewRepository,
    responses((status = 201, body = Connected)),
)]
pub async fn create_repository(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    body: DeferredJson<NewRepository>,
) -> Result<(StatusCode, Json<Connected>), ApiError> {
    caller.project(&server, &id, Access::Owner).await?;
    let JsonBody(body) = body?;
    server
        .rates
        .take(RateScope::Transfers, &caller.user.id)
        .await?;

    let Some(login) = find_login(&server, &caller, &github_origin(&server)).await? else {
        return Err(
            ApiError::conflict("no_credential", "you have not connected GitHub")
                .hint("Connect it under Account, or run `appkiln git login`."),
        );
    };
    let (url, branch) = github_api(&server, login.token)
        .create_repository(&login.username, &body)
        .await?;

    let url = git::parse_url(&server.config, &url)?;
    let branch = git::check_branch(&branch)?;
    server.store.set_remote(&id, url.as_str(), branch).await?;

    Ok((
        StatusCode::CREATED,
        Json(describe_remote(&server, &id).await?),
    ))
}

/// Disconnect a project's repository, which is left as it is.
#[utoipa::path(
    delete, path = "/projects/{id}/remote",
    params(("id" = String, Path)),
    responses((status = 204)),
)]
pub async fn disconnect_remote(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
) -> Result<StatusCode, ApiError> {
    caller.project(&server, &id, Access::Owner).await?;
    server.store.delete_remote(&id).await?;

    Ok(StatusCode::NO_CONTENT)
}

async fn describe_remote(server: &Server, project: &ProjectId) -> Result<Connected, ApiError> {
    let remote = server.store.remote(project).await?.map(|row| Remote {
        commit: row.last_sync().map(|last| last.synced.commit.clone()),
        synced_at: row.last_sync().map(|last| last.synced_at),
        url: row.url,
        branch: row.branch,
    });

    Ok(Connected { remote })
}
