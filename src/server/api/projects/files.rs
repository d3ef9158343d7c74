//! The files of a version and of a build.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::files::Tree;
use crate::protocol::api::{ErrorAnswer, Page};
use crate::protocol::ids::{BuildId, Digest, ProjectId};
use crate::protocol::projects::{FileEntry, Matches};
use crate::server::auth::caller::Viewer;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query};
use crate::server::http::files;
use crate::server::state::{Server, ServerState};
use crate::toolchain::Template;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Which {
    /// The head if left out, which before version 1 is the template.
    pub version: Option<i64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Search {
    q: Option<String>,
}

/// All files of a version, in path order.
#[utoipa::path(get, path = "/projects/{id}/files", params(("id" = String, Path), Which),
    responses((status = 200, body = Page<FileEntry>), (status = "default", body = ErrorAnswer)))]
pub async fn list_files(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<ProjectId>,
    Query(which): Query<Which>,
) -> Result<Json<Page<FileEntry>>, ApiError> {
    let (tree, template) = version(&server, &viewer, &id, which.version).await?;
    Ok(listing(&tree, Some(template)))
}

/// One file of a version.
#[utoipa::path(get, path = "/projects/{id}/files/{*path}", params(("id" = String, Path), ("path" = String, Path), Which),
    responses((status = 200, content_type = "*/*"), (status = 304), (status = "default", body = ErrorAnswer)))]
pub async fn get_file(
    State(server): ServerState,
    viewer: Viewer,
    Path((id, path)): Path<(ProjectId, String)>,
    Query(which): Query<Which>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    inert(
        &server,
        &version(&server, &viewer, &id, which.version).await?.0,
        &path,
        &headers,
    )
    .await
}

/// The lines of the head version that hold a text, whatever their case. Toolchain files are left out.
#[utoipa::path(get, path = "/projects/{id}/search", params(("id" = String, Path), Search),
    responses((status = 200, body = Matches), (status = "default", body = ErrorAnswer)))]
pub async fn search_files(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<ProjectId>,
    Query(search): Query<Search>,
) -> Result<Json<Matches>, ApiError> {
    let (tree, template) = version(&server, &viewer, &id, None).await?;
    Ok(Json(
        server
            .files
            .search(&tree, &search.q.unwrap_or_default(), |path| {
                template.protects(path)
            })
            .await?,
    ))
}

/// The paths, sizes and hashes of a build's output.
#[utoipa::path(get, path = "/builds/{id}/manifest", params(("id" = String, Path)),
    responses((status = 200, body = Page<FileEntry>), (status = "default", body = ErrorAnswer)))]
pub async fn get_build_manifest(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<BuildId>,
) -> Result<Json<Page<FileEntry>>, ApiError> {
    Ok(listing(&*output(&server, &viewer, &id).await?, None))
}

/// One file of a build's output.
#[utoipa::path(get, path = "/builds/{id}/files/{*path}", params(("id" = String, Path), ("path" = String, Path)),
    responses((status = 200, content_type = "*/*"), (status = 304), (status = "default", body = ErrorAnswer)))]
pub async fn get_build_file(
    State(server): ServerState,
    viewer: Viewer,
    Path((id, path)): Path<(BuildId, String)>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    inert(
        &server,
        &*output(&server, &viewer, &id).await?,
        &path,
        &headers,
    )
    .await
}

fn listing(tree: &Tree, template: Option<&Template>) -> Json<Page<FileEntry>> {
    let entries = tree.iter().map(|(path, entry)| FileEntry {
        path: path.clone(),
        size: entry.size,
        hash: entry.hash.clone(),
        protected: template.is_some_and(|template| template.protects(path)),
    });
    Json(Page {
        items: entries.collect(),
        next: None,
    })
}

pub async fn version(
    server: &Server,
    viewer: &Viewer,
    id: &ProjectId,
    number: Option<i64>,
) -> Result<(Arc<Tree>, &'static Template), ApiError> {
    let project = viewer.project(server, id).await?;
    let template =
        Template::stored(&project.template).ok_or_else(|| ApiError::not_found("template"))?;
    let digest = match number {
        Some(number) => server
            .store
            .version_tree(id, number)
            .await?
            .ok_or_else(|| ApiError::not_found("version"))?,
        None => project.tree,
    };

    Ok((viewer.readable(server, &digest).await?, template))
}

async fn output(server: &Server, viewer: &Viewer, id: &BuildId) -> Result<Arc<Tree>, ApiError> {
    let (project, digest) = server
        .store
        .build(id)
        .await?
        .ok_or_else(|| ApiError::not_found("build"))?;
    viewer.project(server, &project).await?;
    viewer.readable(server, &digest).await
}

pub async fn inert(
    server: &Server,
    tree: &Tree,
    path: &str,
    headers: &HeaderMap,
) -> Result<Response, ApiError> {
    inert_file(
        server,
        path,
        &tree
            .get(path)
            .ok_or_else(|| ApiError::not_found("file"))?
            .hash,
        headers,
    )
    .await
}

/// On the product's origin, an app's bytes must never run.
pub async fn inert_file(
    server: &Server,
    path: &str,
    hash: &Digest,
    headers: &HeaderMap,
) -> Result<Response, ApiError> {
    let picture = matches!(
        mime_guess::from_path(path).first_raw(),
        Some("image/png" | "image/jpeg" | "image/webp")
    );
    let guards = [
        (
            header::CONTENT_SECURITY_POLICY,
            "sandbox; frame-ancestors 'none'",
        ),
        (
            header::CONTENT_DISPOSITION,
            if picture { "inline" } else { "attachment" },
        ),
        (header::CACHE_CONTROL, "private, no-cache"),
    ];

    // The table of types takes `.ts` for video.
    let source = [".ts", ".tsx", ".jsx", ".mts", ".cts"]
        .iter()
        .any(|end| path.ends_with(end));
    let text = source.then_some([(header::CONTENT_TYPE, "text/plain; charset=utf-8")]);
    Ok((
        guards,
        text,
        files::plain(&server.files, path, hash, headers).await?,
    )
        .into_response())
}
