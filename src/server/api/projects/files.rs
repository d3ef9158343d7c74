//! Routes that read the files of a version and of a build.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::files::Tree;
use crate::protocol::api::Page;
use crate::protocol::ids::{BuildId, ProjectId};
use crate::protocol::projects::{FileEntry, Matches};
use crate::server::api::common::paging::single_page;
use crate::server::api::common::responses::serve_tree_file;
use crate::server::auth::caller::Viewer;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query};
use crate::server::state::{Server, ServerState};
use crate::toolchain::Template;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct VersionParams {
    /// The version to read. The default is the head, which before version 1 is the template.
    version: Option<i64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SearchParams {
    q: Option<String>,
}

/// List all files of a version, in path order.
#[utoipa::path(
    get, path = "/projects/{id}/files",
    params(("id" = String, Path), VersionParams),
    responses((status = 200, body = Page<FileEntry>)),
)]
pub async fn list_files(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<ProjectId>,
    Query(params): Query<VersionParams>,
) -> Result<Json<Page<FileEntry>>, ApiError> {
    let (tree, template) = version_files(&server, &viewer, &id, params.version).await?;

    Ok(Json(describe_files(&tree, Some(template))))
}

/// Get one file of a version.
#[utoipa::path(
    get, path = "/projects/{id}/files/{*path}",
    params(("id" = String, Path), ("path" = String, Path), VersionParams),
    responses((status = 200, content_type = "*/*"), (status = 304)),
)]
pub async fn get_file(
    State(server): ServerState,
    viewer: Viewer,
    Path((id, path)): Path<(ProjectId, String)>,
    Query(params): Query<VersionParams>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let (tree, _) = version_files(&server, &viewer, &id, params.version).await?;
    serve_tree_file(&server, &tree, &path, &headers).await
}

/// Find the lines of the head version that contain a text, whatever their case.
///
/// The toolchain's files are left out.
#[utoipa::path(
    get, path = "/projects/{id}/search",
    params(("id" = String, Path), SearchParams),
    responses((status = 200, body = Matches)),
)]
pub async fn search_files(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<ProjectId>,
    Query(params): Query<SearchParams>,
) -> Result<Json<Matches>, ApiError> {
    let (tree, template) = version_files(&server, &viewer, &id, None).await?;
    let text = params.q.unwrap_or_default();

    let matches = server
        .files
        .search(&tree, &text, |path| template.protects(path))
        .await?;
    Ok(Json(matches))
}

/// List the paths, sizes and hashes of a build's output.
#[utoipa::path(
    get, path = "/builds/{id}/manifest",
    params(("id" = String, Path)),
    responses((status = 200, body = Page<FileEntry>)),
)]
pub async fn get_build_manifest(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<BuildId>,
) -> Result<Json<Page<FileEntry>>, ApiError> {
    let tree = build_files(&server, &viewer, &id).await?;

    Ok(Json(describe_files(&tree, None)))
}

/// Get one file of a build's output.
#[utoipa::path(
    get, path = "/builds/{id}/files/{*path}",
    params(("id" = String, Path), ("path" = String, Path)),
    responses((status = 200, content_type = "*/*"), (status = 304)),
)]
pub async fn get_build_file(
    State(server): ServerState,
    viewer: Viewer,
    Path((id, path)): Path<(BuildId, String)>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let tree = build_files(&server, &viewer, &id).await?;
    serve_tree_file(&server, &tree, &path, &headers).await
}

/// Returns the files of a version that the viewer may read, and the project's template. With no
/// `number`, they are the head's.
pub async fn version_files(
    server: &Server,
    viewer: &Viewer,
    id: &ProjectId,
    number: Option<i64>,
) -> Result<(Arc<Tree>, &'static Template), ApiError> {
    let project = viewer.project(server, id).await?;
    let Some(template) = Template::find(&project.template) else {
        return Err(ApiError::not_found("template"));
    };

    let digest = match number {
        Some(number) => server.store.version_tree(id, number).await?,
        None => Some(project.tree),
    };
    let digest = digest.ok_or_else(|| ApiError::not_found("version"))?;

    Ok((viewer.readable_files(server, &digest).await?, template))
}

/// Returns the files of a build's output that the viewer may read.
async fn build_files(
    server: &Server,
    viewer: &Viewer,
    id: &BuildId,
) -> Result<Arc<Tree>, ApiError> {
    let Some((project, output)) = server.store.build(id).await? else {
        return Err(ApiError::not_found("build"));
    };
    viewer.project(server, &project).await?;

    viewer.readable_files(server, &output).await
}

fn describe_files(tree: &Tree, template: Option<&Template>) -> Page<FileEntry> {
    single_page(tree.iter().map(|(path, entry)| FileEntry {
        path: path.clone(),
        size: entry.size,
        hash: entry.hash.clone(),
        protected: template.is_some_and(|template| template.protects(path)),
    }))
}
