//! Decides which of a build's files a path stands for, and how it may be cached.

use axum::Extension;
use axum::body::Bytes;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};

use super::bridge;
use super::dynamic_pages::{DynamicPage, fill_placeholders};
use crate::config::Config;
use crate::files::{Entry, Files, Tree};
use crate::limits;
use crate::protocol::projects::ProjectPath;
use crate::server::http::error::ApiError;
use crate::server::http::extract::accepts;
use crate::server::http::files;
use crate::store::{AppRow, Store};
use crate::toolchain::{Framework, HASHED_FOLDERS, Template};

const FRONT_PAGE: &str = "index.html";
const NOT_FOUND_PAGE: &str = "404.html";
/// The page for unknown routes, in an app whose front page is rendered ahead of time.
const SHELL_PAGE: &str = "__spa-fallback.html";
/// The folders under which an app's scripts call its server code.
const SERVER_FOLDERS: [&str; 3] = ["api/", "_serverFn/", ".netlify/functions/"];
const CHUNK_EXTENSIONS: [&str; 3] = [".js", ".mjs", ".css"];

/// A build's output, and how it is being served.
pub struct Pages<'a> {
    pub config: &'a Config,
    pub files: &'a Files,
    pub output: &'a Tree,
    pub template: Option<&'static Template>,
    /// The path that the app is served under.
    pub base: &'a str,
    /// The path that it was built for. A preview can be served under another.
    pub built_base: &'a str,
    /// Whether its pages get the editor's bridge, as a preview's do.
    pub has_bridge: bool,
    /// Where to look for the app's earlier builds, if it can have any.
    pub history: Option<(&'a Store, &'a AppRow)>,
}

/// A response extension that names the file which was served.
#[derive(Clone)]
pub struct ServedFile(pub String);

/// A response extension that says that no file has the requested path.
#[derive(Clone, Copy)]
pub enum Fallback {
    /// The path may be a client-side route.
    Route,
    /// The path can only mean a file.
    Missing,
}

impl Pages<'_> {
    /// Answers a request for `path`, which is decoded and within the app.
    pub async fn respond(&self, path: &str, request: &Parts) -> Result<Response, ApiError> {
        if self.has_bridge && path == bridge::PATH {
            return Ok(bridge::script(self.config, self.base));
        }

        let index = format!("{path}/{FRONT_PAGE}");
        let index = index.trim_start_matches('/');
        if self.output.get(index).is_some() && !request.uri.path().ends_with('/') {
            return Ok(redirect_to_folder(request));
        }

        for candidate in [path, index, &format!("{path}.html")] {
            if let Some(entry) = self.output.get(candidate) {
                return self.serve_page(candidate, entry, &[], request).await;
            }
        }

        let is_in_hashed_folder = HASHED_FOLDERS.iter().any(|folder| path.starts_with(folder));
        if is_in_hashed_folder && let Some(entry) = self.find_in_earlier_builds(path).await? {
            return self.serve(path, &entry, request).await;
        }

        // A browser asks for HTML only when it loads a page, so a missing script never gets one.
        let looks_like_file = is_in_hashed_folder || !mime_guess::from_path(path).is_empty();
        if looks_like_file && !wants_page(request) {
            return Ok(no_such_file());
        }

        let is_navigation = wants_page(request) || wants_payload(request);
        if is_navigation
            && self
                .template
                .is_some_and(|template| template.framework == Framework::Next)
            && let Some(page) = DynamicPage::find(self.output, path)
            && let Some(entry) = self.output.get(&page.file)
        {
            return self
                .serve_page(&page.file, entry, &page.values, request)
                .await;
        }

        // An imported app's script would take the front page for its old server's answer.
        let is_server_call =
            path.ends_with(".data") || SERVER_FOLDERS.iter().any(|folder| path.starts_with(folder));
        let is_imported = self.template.is_some_and(|template| template.imported);
        if is_imported && is_server_call && !is_navigation {
            let message = "This app has no server code here.\n";
            return Ok((StatusCode::NOT_FOUND, message).into_response());
        }

        self.serve_fallback(path, request).await
    }

    /// Answers with a file, or with its payload if it is a page that a link in a Next.js app leads
    /// to. `values` replace the placeholders of a [`DynamicPage`].
    async fn serve_page(
        &self,
        path: &str,
        entry: &Entry,
        values: &[(String, String)],
        request: &Parts,
    ) -> Result<Response, ApiError> {
        let headers = &request.headers;
        if wants_payload(request)
            && let Some(payload_path) = path.strip_suffix("html").map(|stem| format!("{stem}rsc"))
            && let Some(payload) = self.output.get(&payload_path)
        {
            return self
                .serve_file(&payload_path, payload, false, values, headers)
                .await;
        }

        self.serve_file(path, entry, wants_page(request), values, headers)
            .await
    }

    /// Finds a hashed file that an earlier build had. A tab that was opened before the latest build
    /// still asks for its own chunks.
    async fn find_in_earlier_builds(&self, path: &str) -> Result<Option<Entry>, ApiError> {
        let Some((store, app)) = self.history else {
            return Ok(None);
        };

        // An imported app's hash can look like a word, and then its chunk is not marked immutable.
        let is_imported_chunk = self.template.is_some_and(|template| template.imported)
            && CHUNK_EXTENSIONS.iter().any(|end| path.ends_with(end));

        for output in store.recent_outputs(app, limits::OLD_BUILDS).await? {
            if let Some(entry) = self.files.tree(&output).await?.get(path)
                && (entry.immutable || is_imported_chunk)
            {
                return Ok(Some(entry.clone()));
            }
        }
        Ok(None)
    }

    /// Answers for a page that no file has: with the app's 404.html, or else with its front page.
    async fn serve_fallback(&self, path: &str, request: &Parts) -> Result<Response, ApiError> {
        let routes_in_browser = self
            .template
            .is_none_or(|template| template.routes_in_browser(self.output));
        let is_route = routes_in_browser && !path.ends_with(".html");

        let response = if !is_route && let Some(entry) = self.output.get(NOT_FOUND_PAGE) {
            // No condition or range applies to an error.
            let headers = HeaderMap::new();
            let page = self.serve_file(NOT_FOUND_PAGE, entry, wants_page(request), &[], &headers);
            (StatusCode::NOT_FOUND, page.await?).into_response()
        } else if let Some(entry) = self.output.get(SHELL_PAGE) {
            self.serve(SHELL_PAGE, entry, request).await?
        } else if let Some(entry) = self.output.get(FRONT_PAGE) {
            self.serve(FRONT_PAGE, entry, request).await?
        } else {
            no_such_file()
        };

        let fallback = if is_route {
            Fallback::Route
        } else {
            Fallback::Missing
        };
        Ok((Extension(fallback), response).into_response())
    }

    async fn serve(
        &self,
        path: &str,
        entry: &Entry,
        request: &Parts,
    ) -> Result<Response, ApiError> {
        self.serve_file(path, entry, wants_page(request), &[], &request.headers)
            .await
    }

    /// Answers with one file, under the conditions, range and encodings that `headers` ask for.
    async fn serve_file(
        &self,
        path: &str,
        entry: &Entry,
        is_page_load: bool,
        values: &[(String, String)],
        headers: &HeaderMap,
    ) -> Result<Response, ApiError> {
        // A build leaves secrets out, but it may be older than the rule that knows its secret.
        let screened = match ProjectPath::new(path) {
            Ok(path) => self.files.screen_file(&path, entry).await?,
            Err(_) => None,
        };
        let Some(entry) = &screened else {
            return Ok(no_such_file());
        };

        let content_type = files::content_type(path);
        let is_text = content_type.starts_with("text/") || content_type.contains("json");
        let is_moved = is_text && self.base != self.built_base;
        let is_bridged = self.has_bridge && is_page_load && content_type.starts_with("text/html");

        let response = if is_bridged || is_moved || !values.is_empty() {
            let variant = if is_bridged { "bridged" } else { "moved" };
            let tag = format!("{}-{variant}", entry.hash.as_str());
            let bytes = self.rewrite(entry, is_bridged, values);
            files::serve_bytes(path, &tag, headers, bytes).await?
        } else {
            files::serve_compressed(self.files, path, entry, headers).await?
        };

        let is_found = response.status() != StatusCode::RANGE_NOT_SATISFIABLE;
        let caching = (entry.immutable && is_found && !is_bridged).then_some([
            (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
            (header::VARY, "Accept-Encoding"),
        ]);
        Ok((caching, Extension(ServedFile(path.to_owned())), response).into_response())
    }

    /// Returns a text file with the present base path and `values` in it and, if asked, the
    /// editor's bridge.
    async fn rewrite(
        &self,
        entry: &Entry,
        add_bridge: bool,
        values: &[(String, String)],
    ) -> Result<Bytes, ApiError> {
        let mut bytes = self.files.get(&entry.hash).await?;

        if !values.is_empty() {
            bytes = fill_placeholders(&String::from_utf8_lossy(&bytes), values).into();
        }

        // A preview's name is random, so it appears in a file only as the base path.
        if self.base != self.built_base
            && let Ok(text) = str::from_utf8(&bytes)
        {
            bytes = text.replace(self.built_base, self.base).into();
        }
        if add_bridge {
            bytes = bridge::inject(&bytes, self.base).into();
        }
        Ok(bytes)
    }
}

/// Returns whether a browser is loading a page, as opposed to something that a page uses.
pub fn wants_page(request: &Parts) -> bool {
    accepts(&request.headers, "text/html")
}

/// Returns whether Next.js's router asks for a page's payload, to show it without a page load.
fn wants_payload(request: &Parts) -> bool {
    let query = request.uri.query().unwrap_or_default();
    !wants_page(request) && query.split('&').any(|pair| pair.starts_with("_rsc"))
}

/// Adds the slash that a folder's page needs for its relative links.
fn redirect_to_folder(request: &Parts) -> Response {
    // The target is relative, so that it cannot lead to another host.
    let folder = request.uri.path().rsplit('/').next().unwrap_or_default();
    let target = match request.uri.query() {
        Some(query) => format!("./{folder}/?{query}"),
        None => format!("./{folder}/"),
    };
    Redirect::temporary(&target).into_response()
}

fn no_such_file() -> Response {
    (
        StatusCode::NOT_FOUND,
        "There is no such file in this app.\n",
    )
        .into_response()
}
