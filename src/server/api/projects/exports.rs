//! Routes that export a project: its source, its history, or its built site.

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::json;
use utoipa::IntoParams;

use super::files::version_files;
use crate::git::{self, CommitInfo, Snapshot};
use crate::protocol::ids::ProjectId;
use crate::protocol::operations::AuditAction;
use crate::protocol::runs::{Run, RunInput, RunSource};
use crate::protocol::sites::ExportFormat;
use crate::protocol::team::Access;
use crate::protocol::text::slug;
use crate::queue::RunRequest;
use crate::server::api::common::admission::start_run;
use crate::server::api::common::projects::{find_version, find_version_or_head};
use crate::server::auth::caller::{Caller, Viewer};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query, idempotency_key};
use crate::server::http::rate_limit::RateScope;
use crate::server::state::{Server, ServerState};
use crate::store::{AuditActor, ProjectRow, VersionRow};
use crate::toolchain::export_notices;

/// The author of every commit in a share link's export, since a link does not show the members.
const ANONYMOUS_AUTHOR: &str = "author@example.invalid";

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ExportParams {
    /// The version to export. The default is the head.
    version: Option<i64>,
    #[serde(default)]
    #[param(inline, required = false)]
    format: ExportFormat,
}

/// Export a version as a zip of one folder.
///
/// The folder holds the version's source, or that with a git repository of the versions up to it,
/// or its built site.
#[utoipa::path(
    get, path = "/projects/{id}/export",
    params(("id" = String, Path), ExportParams),
    responses((status = 200, content_type = "application/zip")),
)]
pub async fn export_project(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<ProjectId>,
    Query(ExportParams { version, format }): Query<ExportParams>,
) -> Result<Response, ApiError> {
    let project = viewer.project(&server, &id).await?;
    let folder = slug(&project.name);

    let zip = match format {
        ExportFormat::Source => {
            let (tree, _) = version_files(&server, &viewer, &id, version).await?;
            let notice = export_notices(&server.files, &tree).await?;
            server.files.zip(&tree, notice, &folder).await?
        }
        ExportFormat::Git => zip_history(&server, &viewer, &project, version, &folder).await?,
        ExportFormat::Site => zip_site(&server, &project, version, &folder).await?,
    };

    let by = match viewer.user() {
        Some(user) => AuditActor::Member(viewer.credential.actor(user)),
        None => AuditActor::Stranger,
    };
    let details = json!({"version": version.or(project.version), "format": format});
    server
        .store
        .record(by.did(AuditAction::ProjectExported, &id).with(details))
        .await?;

    let disposition = format!("attachment; filename=\"{}\"", format.file_name(&folder));
    let headers = [
        (header::CONTENT_TYPE, "application/zip"),
        (header::CONTENT_DISPOSITION, &disposition),
        (header::CACHE_CONTROL, "private, no-cache"),
    ];
    Ok((headers, zip).into_response())
}

/// Make a production build of a version, so that its built site can be exported.
#[utoipa::path(
    post, path = "/projects/{id}/versions/{number}/package",
    params(("id" = String, Path), ("number" = i64, Path)),
    responses((status = 202, body = Run)),
)]
pub async fn package_version(
    State(server): ServerState,
    caller: Caller,
    Path((id, number)): Path<(ProjectId, i64)>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    caller.project(&server, &id, Access::Edit).await?;
    let version = find_version(&server, &id, number).await?.number;
    let idempotency = idempotency_key(&headers, &(&id, "package", version))?;

    let run_name = format!("Build version {version} for download");
    let input = RunInput::new(run_name, RunSource::Package { version });
    let request = RunRequest::new(id, input, idempotency);
    start_run(&server, &caller, request, &headers).await
}

/// Zips a version's source with a git repository that has a commit for each version up to it.
async fn zip_history(
    server: &Server,
    viewer: &Viewer,
    project: &ProjectRow,
    version: Option<i64>,
    folder: &str,
) -> Result<Vec<u8>, ApiError> {
    server
        .rates
        .take(RateScope::Transfers, &viewer.holder().name)
        .await?;
    let last = find_version_or_head(server, project, version).await?;

    let newest_first = server
        .store
        .versions(&project.id, last.number, last.number as usize)
        .await?;
    let mut snapshots = Vec::new();
    for row in newest_first.into_iter().rev() {
        snapshots.push(snapshot_for(server, viewer, row).await?);
    }

    let source = server.files.tree(&last.tree).await?;
    let notice = export_notices(&server.files, &source).await?;
    Ok(git::export_history(&server.files, &snapshots, notice, folder).await?)
}

/// Makes a commit of a version. A share link's holder gets neither its secrets nor its author.
async fn snapshot_for(
    server: &Server,
    viewer: &Viewer,
    version: VersionRow,
) -> Result<Snapshot, ApiError> {
    let mut snapshot = Snapshot {
        tree: version.tree,
        authored: CommitInfo {
            email: version.author,
            message: version.message,
            at: version.created_at,
        },
    };

    if viewer.user().is_none() {
        let readable = viewer.readable_files(server, &snapshot.tree).await?;
        snapshot.tree = server.files.save_tree(&readable).await?;
        snapshot.authored.email = ANONYMOUS_AUTHOR.to_owned();
    }

    Ok(snapshot)
}

/// Zips the output of a version's production build, which must exist already.
async fn zip_site(
    server: &Server,
    project: &ProjectRow,
    version: Option<i64>,
    folder: &str,
) -> Result<Vec<u8>, ApiError> {
    let files = &server.files;
    let id = &project.id;
    let VersionRow { number, tree, .. } = find_version_or_head(server, project, version).await?;

    let Some(output) = server.store.production_output(id, number).await? else {
        let message = format!("version {number} has no production build");
        let route = format!("POST /api/v1/projects/{id}/versions/{number}/package");
        return Err(ApiError::conflict("not_built", message)
            .hint(format!("An editor makes one with {route}.")));
    };

    let output = files.tree(&output).await?;
    let site = files.without_secrets(&output).await?;
    let source = files.tree(&tree).await?;
    let notice = export_notices(files, &source).await?;

    Ok(files.zip(&site, notice, folder).await?)
}
