//! A project's git remote: connecting one, pushing to it and pulling from it.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::credentials;
use crate::files::Tree;
use crate::git::{self, Address, Authored, Fetched, Lineage, Outgoing, Sides};
use crate::limits;
use crate::protocol::api::ErrorAnswer;
use crate::protocol::ids::{Digest, ProjectId, now_millis};
use crate::protocol::projects::{
    Conflicts, Connected, LastPush, NewPull, NewPush, NewRemote, NewRepository, Pulled, Pushed,
    Remote, Synced, Undone,
};
use crate::protocol::runs::{Import, RunInput, Source};
use crate::protocol::team::Access;
use crate::protocol::text::clip;
use crate::queue::Request;
use crate::redact::Redactor;
use crate::server::api::projects::versions;
use crate::server::api::runs::{manage, start};
use crate::server::auth::caller::{Caller, Viewer};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path, idempotency};
use crate::server::http::rate_limit::Scope;
use crate::server::state::{Server, ServerState};
use crate::store::{Precondition, RemoteRow};
use crate::toolchain::{self, Template};

/// The forms of errors' `details`, which no route's answer names.
#[derive(OpenApi)]
#[openapi(components(schemas(Conflicts, Undone)))]
struct ErrorDetails;

pub fn routes() -> OpenApiRouter<Arc<Server>> {
    OpenApiRouter::with_openapi(ErrorDetails::openapi())
        .routes(routes!(get_remote, connect_remote, disconnect_remote))
        .routes(routes!(create_repository))
        .routes(routes!(push_version))
        .routes(routes!(pull_commits))
}

/// The repository and the branch that the project is connected to, if any.
#[utoipa::path(get, path = "/projects/{id}/remote", params(("id" = String, Path)),
    responses((status = 200, body = Connected), (status = "default", body = ErrorAnswer)))]
pub async fn get_remote(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<ProjectId>,
) -> Result<Json<Connected>, ApiError> {
    viewer.project(&server, &id).await?;
    let remote = server.store.remote(&id).await?.map(|row| Remote {
        commit: row.last_sync().map(|last| last.synced.commit.clone()),
        synced_at: row.last_sync().map(|last| last.synced_at),
        url: row.url,
        branch: row.branch,
    });

    Ok(Json(Connected { remote }))
}

/// Connect a repository that exists, or choose another branch. Nothing is pushed or pulled.
#[utoipa::path(put, path = "/projects/{id}/remote", params(("id" = String, Path)), request_body = NewRemote,
    responses((status = 200, body = Connected), (status = "default", body = ErrorAnswer)))]
pub async fn connect_remote(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    new: Result<JsonBody<NewRemote>, ApiError>,
) -> Result<Json<Connected>, ApiError> {
    let _ = caller.project(&server, &id, Access::Owner).await?;
    let new = new?.0;
    server.rates.take(Scope::Transfers, &caller.user.id).await?;
    let url = git::parse_url(&server.config, &new.url)?;
    let default = git::branches(&credentials::address(&server, &caller, &url).await?)
        .await?
        .default;
    let branch = new.branch.or(default).unwrap_or("main".to_owned());
    server
        .store
        .set_remote(&id, url.as_str(), git::check_branch(branch.trim())?)
        .await?;

    get_remote(State(server), caller.viewer(), Path(id)).await
}

/// Create a repository on GitHub, private unless asked otherwise, and connect it.
#[utoipa::path(post, path = "/projects/{id}/remote/github", params(("id" = String, Path)), request_body = NewRepository,
    responses((status = 201, body = Connected), (status = "default", body = ErrorAnswer)))]
pub async fn create_repository(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    new: Result<JsonBody<NewRepository>, ApiError>,
) -> Result<(StatusCode, Json<Connected>), ApiError> {
    let _ = caller.project(&server, &id, Access::Owner).await?;
    let new = new?.0;
    server.rates.take(Scope::Transfers, &caller.user.id).await?;
    let login = credentials::login(&server, &caller, &credentials::github_origin(&server))
        .await?
        .ok_or_else(|| {
            ApiError::new(
                StatusCode::CONFLICT,
                "no_credential",
                "you have not connected GitHub",
            )
            .hint("Connect it under Account, or run `appkiln git login`.")
        })?;

    let (url, branch) = credentials::api(&server, login.token)
        .create(&login.username, &new)
        .await?;
    server
        .store
        .set_remote(
            &id,
            git::parse_url(&server.config, &url)?.as_str(),
            git::check_branch(&branch)?,
        )
        .await?;
    Ok((
        StatusCode::CREATED,
        get_remote(State(server), caller.viewer(), Path(id)).await?,
    ))
}

/// Disconnect the repository, which is left as it is.
#[utoipa::path(delete, path = "/projects/{id}/remote", params(("id" = String, Path)),
    responses((status = 204), (status = "default", body = ErrorAnswer)))]
pub async fn disconnect_remote(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
) -> Result<StatusCode, ApiError> {
    caller.project(&server, &id, Access::Owner).await?;
    server.store.delete_remote(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Push a version as one commit. It is never forced: 409 `diverged` if the branch has moved.
///
/// 409 `undoes_work`, with `Undone` as its details, if the version lacks changes that were pulled.
#[utoipa::path(post, path = "/projects/{id}/push", params(("id" = String, Path)), request_body = NewPush,
    responses((status = 200, body = Pushed), (status = "default", body = ErrorAnswer)))]
pub async fn push_version(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    new: Result<JsonBody<NewPush>, ApiError>,
) -> Result<Json<Pushed>, ApiError> {
    let project = caller.project(&server, &id, Access::Edit).await?;
    let new = new?.0;
    let (remote, address) = connected(&server, &caller, &id).await?;
    let version = versions::chosen(&server, &project, new.version).await?;

    let message = new
        .message
        .as_ref()
        .filter(|message| !message.trim().is_empty())
        .unwrap_or(&version.message);
    let authored = Authored {
        email: caller.user.email.clone(),
        message: Redactor::shared().whole(&clip(message, limits::MESSAGE_BYTES)),
        at: now_millis(),
    };

    let tree = server.files.tree(&version.tree).await?;
    let lineage = Lineage(server.store.version_origins(&id).await?);
    let outgoing = Outgoing {
        number: version.number,
        tree: &tree,
        authored,
        lineage,
    };

    let sent = git::push(&server.files, &address, &remote, &outgoing, &new).await?;
    let push = LastPush {
        version: version.number,
        head: project.version.unwrap_or(version.number),
    };
    server.store.note_push(&id, &sent.synced, push).await?;

    Ok(Json(Pushed {
        version: version.number,
        commit: sent.synced.commit,
        changed: sent.changed,
        left_out: sent.left_out,
    }))
}

/// Merge what the branch has changed, as a new version.
///
/// 409 `diverged`, with `Conflicts` as its details, if the project has changed the same lines.
#[utoipa::path(post, path = "/projects/{id}/pull", params(("id" = String, Path)), request_body = NewPull,
    responses((status = 202, body = Pulled), (status = 200, body = Pulled), (status = "default", body = ErrorAnswer)))]
pub async fn pull_commits(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    headers: HeaderMap,
    new: Result<JsonBody<NewPull>, ApiError>,
) -> Result<(StatusCode, Json<Pulled>), ApiError> {
    let project = caller.project(&server, &id, Access::Edit).await?;
    let new = new?.0;
    let files = &server.files;
    let key = idempotency(&headers, &(&id, "pull", &new))?;
    let (remote, address) = connected(&server, &caller, &id).await?;

    let known: Vec<_> = remote
        .syncs
        .iter()
        .map(|row| row.synced.commit.clone())
        .collect();
    let Fetched {
        branch,
        commit,
        imported,
        ancestor,
    } = git::clone(&address, Some(&remote.branch), Some(&known)).await?;

    let ours = files.tree(&project.tree).await?;
    let theirs = files.store_all(imported.files).await?;
    let base = match ancestor.and_then(|ancestor| remote.sync_at(&ancestor)) {
        Some(row) => files.tree(&row.synced.tree).await?,
        // A template that nobody has changed gives way.
        None if project.version.is_none() => ours.clone(),
        // After a forced push, what the branch lacks was not deleted by anyone.
        None => Tree::default().into(),
    };

    // A repeated request is answered with its first run, so its resolutions are not applied again.
    let is_repeated = start::is_repeated(&server, &caller, key.as_ref()).await?;
    let (merged, precondition) = if is_repeated {
        (Tree::clone(&ours), Precondition::Failed)
    } else {
        let state = Digest::of(format!("{} {commit}", project.tree.as_str()));
        let sides = Sides {
            base: &base,
            project: &ours,
            remote: &theirs,
            id: state.as_str()[..16].to_owned(),
        };

        (
            git::merge(files, &sides, &new).await?,
            Precondition::HeldAt(project.tree.clone()),
        )
    };

    let synced = Synced {
        url: remote.url,
        branch: branch.clone(),
        commit: commit.clone(),
        tree: files.save(&theirs).await?,
    };

    if merged == *ours && project.version.is_some() && !is_repeated {
        server.store.note_sync(&id, &synced).await?;
        return Ok((StatusCode::OK, Json(Pulled { commit, run: None })));
    }

    let before = Template::stored(&project.template).map(|template| (template, &*ours));
    let template = toolchain::recognise(files, &merged, before)
        .await?
        .name
        .to_owned();
    let import = Import {
        tree: files.save(&merged).await?,
        template,
        notes: imported.notes,
        synced: Some(synced),
    };

    let input = RunInput::new(
        format!("Pulled {commit:.7} from {branch}"),
        Source::Import(import),
    );
    let request = Request {
        precondition,
        ..Request::new(id, input, key)
    };
    let run = server.queue.admit(caller.actor(), request).await?;
    let Json(run) = manage::describe(&server, &caller.viewer(), &run).await?;

    Ok((
        StatusCode::ACCEPTED,
        Json(Pulled {
            commit,
            run: Some(run),
        }),
    ))
}

async fn connected(
    server: &Server,
    caller: &Caller,
    project: &ProjectId,
) -> Result<(RemoteRow, Address), ApiError> {
    let remote = server.store.remote(project).await?.ok_or_else(|| {
        ApiError::new(
            StatusCode::CONFLICT,
            "no_remote",
            "the project is connected to no repository",
        )
        .hint("Its owner connects one on the Git tab, or with `appkiln git connect`.")
    })?;

    server.rates.take(Scope::Transfers, &caller.user.id).await?;
    let address = credentials::address(
        server,
        caller,
        &git::parse_url(&server.config, &remote.url)?,
    )
    .await?;
    Ok((remote, address))
}
