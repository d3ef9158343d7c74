//! Taking a project away: its source, its history, or its built site.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{files, versions};
use crate::git::{self, Authored, Snapshot};
use crate::protocol::api::ErrorAnswer;
use crate::protocol::ids::ProjectId;
use crate::protocol::runs::{Run, RunInput, Source};
use crate::protocol::sites::ExportFormat;
use crate::protocol::team::Access;
use crate::protocol::text::slug;
use crate::queue::Request;
use crate::server::api::runs::start;
use crate::server::auth::caller::{Caller, Viewer};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query, idempotency};
use crate::server::http::rate_limit::Scope;
use crate::server::state::ServerState;
use crate::store::VersionRow;
use crate::toolchain::data_notice;

/// A share link does not show who the members are.
const NOBODY: &str = "author@example.invalid";

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wanted {
    /// The head if left out.
    version: Option<i64>,
    #[serde(default)]
    #[param(inline, required = false)]
    format: ExportFormat,
}

/// A zip of one folder: a version's source, that with a git repository of the versions up to it, or its built site.
#[utoipa::path(get, path = "/projects/{id}/export", params(("id" = String, Path), Wanted),
    responses((status = 200, content_type = "application/zip"), (status = "default", body = ErrorAnswer)))]
pub async fn export_project(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<ProjectId>,
    Query(Wanted { version, format }): Query<Wanted>,
) -> Result<Response, ApiError> {
    let project = viewer.project(&server, &id).await?;
    let name = slug(&project.name);
    let notice = async |tree| data_notice(&server.files, &*server.files.tree(&tree).await?).await;
    let zip = match format {
        ExportFormat::Source => {
            let (tree, _) = files::version(&server, &viewer, &id, version).await?;
            server
                .files
                .zip(&tree, data_notice(&server.files, &tree).await?, &name)
                .await?
        }
        ExportFormat::Git => {
            server
                .rates
                .take(Scope::Transfers, &viewer.holder().name)
                .await?;
            let VersionRow {
                number: last, tree, ..
            } = versions::chosen(&server, &project, version).await?;
            let mut versions = Vec::new();

            for row in server
                .store
                .versions(&id, last, last as usize)
                .await?
                .into_iter()
                .rev()
            {
                let (tree, email) = match viewer.user() {
                    Some(_) => (row.tree, row.author),
                    None => (
                        server
                            .files
                            .save(&*viewer.readable(&server, &row.tree).await?)
                            .await?,
                        NOBODY.to_owned(),
                    ),
                };
                versions.push(Snapshot {
                    tree,
                    authored: Authored {
                        email,
                        message: row.message,
                        at: row.created_at,
                    },
                });
            }

            git::history(&server.files, &versions, notice(tree).await?, &name).await?
        }
        ExportFormat::Site => {
            let VersionRow { number, tree, .. } =
                versions::chosen(&server, &project, version).await?;
            let output = server.store.production_output(&id, number).await?.ok_or_else(|| {
                ApiError::new(StatusCode::CONFLICT, "not_built", format!("version {number} has no production build"))
                    .hint(format!("An editor makes one with POST /api/v1/projects/{id}/versions/{number}/package."))
            })?;

            let site = server
                .files
                .without_secrets(&*server.files.tree(&output).await?)
                .await?;
            server.files.zip(&site, notice(tree).await?, &name).await?
        }
    };

    let headers = [
        (header::CONTENT_TYPE, "application/zip".to_owned()),
        (
            header::CONTENT_DISPOSITION,
            format!("attachment; filename=\"{}\"", format.file_name(&name)),
        ),
        (header::CACHE_CONTROL, "private, no-cache".to_owned()),
    ];
    Ok((headers, zip).into_response())
}

/// Make a production build of a version, for the export of its built site.
#[utoipa::path(post, path = "/projects/{id}/versions/{number}/package", params(("id" = String, Path), ("number" = i64, Path)),
    responses((status = 202, body = Run), (status = "default", body = ErrorAnswer)))]
pub async fn package_version(
    State(server): ServerState,
    caller: Caller,
    Path((id, number)): Path<(ProjectId, i64)>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let project = caller.project(&server, &id, Access::Edit).await?;
    let version = versions::chosen(&server, &project, Some(number))
        .await?
        .number;
    let key = idempotency(&headers, &(&id, "package", version))?;
    let input = RunInput::new(
        format!("Build version {version} for download"),
        Source::Package { version },
    );

    start::run(
        &server,
        &caller,
        Request::new(id, input, key),
        Vec::new(),
        &headers,
    )
    .await
}
