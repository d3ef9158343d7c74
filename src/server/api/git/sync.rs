//! Routes that push to a project's git remote and pull from it.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use serde_json::json;

use super::credentials::remote_address;
use crate::files::Tree;
use crate::git::{self, Address, CommitInfo, Fetched, Lineage, MergeSides, OutgoingVersion};
use crate::limits;
use crate::protocol::ids::{Digest, ProjectId, now_millis};
use crate::protocol::operations::AuditAction;
use crate::protocol::projects::{LastPush, NewPull, NewPush, Pulled, Pushed, SyncPoint};
use crate::protocol::runs::{Import, RunInput, RunSource};
use crate::protocol::team::Access;
use crate::protocol::text::clip;
use crate::queue::RunRequest;
use crate::redact::Redactor;
use crate::server::api::common::admission;
use crate::server::api::common::projects::find_version_or_head;
use crate::server::api::common::runs::describe_run;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{DeferredJson, JsonBody, Path, idempotency_key};
use crate::server::http::rate_limit::RateScope;
use crate::server::state::{Server, ServerState};
use crate::store::{Precondition, ProjectRow, RemoteRow};
use crate::toolchain::{self, Template};

/// Push a version as one commit.
///
/// A push is never forced: the response is 409 `diverged` if the branch has moved. It is 409
/// `undoes_work`, with `Undone` as its details, if the version lacks changes that were pulled.
#[utoipa::path(
    post, path = "/projects/{id}/push",
    params(("id" = String, Path)),
    request_body = NewPush,
    responses((status = 200, body = Pushed)),
)]
pub async fn push_version(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    body: DeferredJson<NewPush>,
) -> Result<Json<Pushed>, ApiError> {
    let project = caller.project(&server, &id, Access::Edit).await?;
    let JsonBody(body) = body?;
    let (remote, address) = open_remote(&server, &caller, &id).await?;
    let version = find_version_or_head(&server, &project, body.version).await?;

    let message = match &body.message {
        Some(message) if !message.trim().is_empty() => message,
        _ => &version.message,
    };
    let tree = server.files.tree(&version.tree).await?;
    let outgoing = OutgoingVersion {
        number: version.number,
        tree: &tree,
        authored: CommitInfo {
            email: caller.user.email.clone(),
            message: Redactor::shared()
                .redact_terminal_output(&clip(message, limits::MESSAGE_BYTES)),
            at: now_millis(),
        },
        lineage: Lineage(server.store.version_origins(&id).await?),
    };

    let pushed = git::push(&server.files, &address, &remote, &outgoing, &body).await?;
    let last_push = LastPush {
        version: version.number,
        head: project.version.unwrap_or(version.number),
    };
    let details = json!({
        "version": version.number, "repository": remote.url, "branch": pushed.synced.branch,
    });
    let entry = caller.actor().did(AuditAction::ProjectPushed, &id);
    server.store.record(entry.with(details)).await?;
    server
        .store
        .record_push(&id, &pushed.synced, last_push)
        .await?;

    Ok(Json(Pushed {
        version: version.number,
        commit: pushed.synced.commit,
        changed: pushed.changed,
        left_out: pushed.left_out,
    }))
}

/// Merge the branch's changes, as a new version.
///
/// The response is 409 `diverged`, with `Conflicts` as its details, if the project has changed the
/// same lines.
#[utoipa::path(
    post, path = "/projects/{id}/pull",
    params(("id" = String, Path)),
    request_body = NewPull,
    responses((status = 202, body = Pulled), (status = 200, body = Pulled)),
)]
pub async fn pull_commits(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<ProjectId>,
    headers: HeaderMap,
    body: DeferredJson<NewPull>,
) -> Result<(StatusCode, Json<Pulled>), ApiError> {
    let project = caller.project(&server, &id, Access::Edit).await?;
    let JsonBody(body) = body?;
    let idempotency = idempotency_key(&headers, &(&id, "pull", &body))?;
    let files = &server.files;

    let (remote, address) = open_remote(&server, &caller, &id).await?;
    let Fetched {
        branch,
        commit,
        imported,
        ancestor,
    } = fetch_branch(&remote, &address).await?;
    let ours = files.tree(&project.tree).await?;
    let theirs = files.store_all(imported.files).await?;

    // A repeated request gets its first run, so its resolutions are not applied again.
    let is_repeated = admission::is_repeated(&server, &caller, idempotency.as_ref()).await?;
    let (merged, precondition) = if is_repeated {
        (Tree::clone(&ours), Precondition::Failed)
    } else {
        let base = merge_base(&server, &project, &remote, ancestor.as_deref()).await?;
        let sides = MergeSides {
            base: &base,
            project: &ours,
            remote: &theirs,
            id: conflict_id(&project, &commit),
        };
        let merged = git::merge(files, &sides, &body).await?;
        (merged, Precondition::HeldAt(project.tree.clone()))
    };

    let run_name = format!("Pulled {commit:.7} from {branch}");
    let synced = SyncPoint {
        url: remote.url,
        branch,
        commit: commit.clone(),
        tree: files.save_tree(&theirs).await?,
    };
    if merged == *ours && project.version.is_some() && !is_repeated {
        server.store.record_sync(&id, &synced).await?;
        return Ok((StatusCode::OK, Json(Pulled { commit, run: None })));
    }

    let previous = Template::find(&project.template).map(|template| (template, &*ours));
    let template = toolchain::detect_template(files, &merged, previous).await?;
    let import = Import {
        tree: files.save_tree(&merged).await?,
        template: template.name.to_owned(),
        notes: imported.notes,
        synced: Some(synced),
    };
    let input = RunInput::new(run_name, RunSource::Import(import));
    let request = RunRequest {
        precondition,
        ..RunRequest::new(id, input, idempotency)
    };

    let run = server.queue.admit(caller.actor(), request).await?;
    let run = Some(describe_run(&server, &caller.viewer(), &run).await?);

    Ok((StatusCode::ACCEPTED, Json(Pulled { commit, run })))
}

/// Fetches the remote's branch, back to the latest commit that the project has synced with.
async fn fetch_branch(remote: &RemoteRow, address: &Address) -> Result<Fetched, ApiError> {
    let synced_commits: Vec<_> = remote
        .syncs
        .iter()
        .map(|row| row.synced.commit.clone())
        .collect();

    Ok(git::clone(address, Some(&remote.branch), Some(&synced_commits)).await?)
}

/// Returns the files that the project and the branch both started from. `ancestor` is the branch's
/// latest commit that the project has synced with.
async fn merge_base(
    server: &Server,
    project: &ProjectRow,
    remote: &RemoteRow,
    ancestor: Option<&str>,
) -> Result<Arc<Tree>, ApiError> {
    let base = match ancestor.and_then(|commit| remote.sync_at(commit)) {
        Some(row) => &row.synced.tree,
        // A template that nobody has changed gives way to the branch.
        None if project.version.is_none() => &project.tree,
        // After a forced push, nobody can be said to have deleted what the branch lacks.
        None => return Ok(Arc::default()),
    };

    Ok(server.files.tree(base).await?)
}

/// Names the two sides of a merge, so that resolutions are refused once either side has moved.
fn conflict_id(project: &ProjectRow, commit: &str) -> String {
    let digest = Digest::of(format!("{} {commit}", project.tree.as_str()));
    digest.as_str()[..16].to_owned()
}

/// Returns a project's remote and its address with the caller's login, and counts one transfer.
async fn open_remote(
    server: &Server,
    caller: &Caller,
    project: &ProjectId,
) -> Result<(RemoteRow, Address), ApiError> {
    let Some(remote) = server.store.remote(project).await? else {
        return Err(
            ApiError::conflict("no_remote", "the project is connected to no repository")
                .hint("Its owner connects one on the Git tab, or with `appkiln git connect`."),
        );
    };
    server
        .rates
        .take(RateScope::Transfers, &caller.user.id)
        .await?;

    let url = git::parse_url(&server.config, &remote.url)?;
    let address = remote_address(server, caller, &url).await?;

    Ok((remote, address))
}
