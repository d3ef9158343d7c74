//! Which of a build's files a path stands for, and how it may be cached. guest/visitor/site.ts follows the same rules.

use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};

use super::{Visit, bridge, missing};
use crate::files::Entry;
use crate::limits;
use crate::protocol::projects::ProjectPath;
use crate::protocol::sites::BuildPurpose;
use crate::server::http::error::ApiError;
use crate::server::http::extract::accepts;
use crate::server::http::files;
use crate::toolchain::{HASHED, Template};

const NOT_FOUND: &str = "404.html";

impl Visit<'_> {
    pub(super) async fn answer(&self) -> Result<Response, ApiError> {
        let Self {
            server,
            app,
            path,
            request,
            ..
        } = self;
        if *path == bridge::PATH && app.purpose == BuildPurpose::Preview {
            return Ok(bridge::script(&server.config, &self.base));
        }

        let site = server.files.tree(&app.output).await?;
        let index = format!("{path}/index.html")
            .trim_start_matches('/')
            .to_owned();
        if site.get(&index).is_some() && !request.uri.path().ends_with('/') {
            // The page's relative links need the slash. A relative target cannot lead to another host.
            let folder = request.uri.path().rsplit('/').next().unwrap_or_default();
            let query = request
                .uri
                .query()
                .map(|query| format!("?{query}"))
                .unwrap_or_default();
            return Ok(Redirect::temporary(&format!("./{folder}/{query}")).into_response());
        }

        for candidate in [*path, &index, &format!("{path}.html")] {
            if let Some(entry) = site.get(candidate) {
                return self.file(candidate, entry, &request.headers).await;
            }
        }

        // A tab that was opened before the latest build still asks for its own chunks.
        let among_hashed = HASHED.iter().any(|folder| path.starts_with(folder));
        if among_hashed {
            // An imported app's hash can look like a word, and then its chunk is not marked immutable.
            let is_chunk = Template::stored(&app.template)
                .is_some_and(|template| template.imported)
                && [".js", ".mjs", ".css"]
                    .iter()
                    .any(|end| path.ends_with(end));
            for output in Box::pin(server.store.recent_outputs(app, limits::OLD_BUILDS)).await? {
                if let Some(entry) = server
                    .files
                    .tree(&output)
                    .await?
                    .get(path)
                    .filter(|entry| entry.immutable || is_chunk)
                {
                    return self.file(path, entry, &request.headers).await;
                }
            }
        }

        // A browser asks for HTML only when it loads a page, so a missing script is never answered with one.
        if !self.is_page() && (among_hashed || !mime_guess::from_path(path).is_empty()) {
            return Ok(missing("There is no such file in this app.\n"));
        }

        let routed = Template::stored(&app.template)
            .is_none_or(|template| template.routes_in_browser(&site));
        match (
            site.get(NOT_FOUND)
                .filter(|_| !routed || path.ends_with(".html")),
            site.get("index.html"),
        ) {
            // No condition or range applies to an error.
            (Some(own), _) => Ok((
                StatusCode::NOT_FOUND,
                self.file(NOT_FOUND, own, &HeaderMap::new()).await?,
            )
                .into_response()),
            (None, Some(front)) => self.file("index.html", front, &request.headers).await,
            (None, None) => Ok(missing("There is no such file in this app.\n")),
        }
    }

    fn is_page(&self) -> bool {
        accepts(&self.request.headers, "text/html")
    }

    async fn file(
        &self,
        path: &str,
        entry: &Entry,
        asked: &HeaderMap,
    ) -> Result<Response, ApiError> {
        let files = &self.server.files;
        let kind = files::content_type(path);

        // A build leaves secrets out, but a stored one may be older than the rule that knows its secret.
        let screened = match ProjectPath::new(path) {
            Ok(path) => Box::pin(files.screened(&path, entry)).await?,
            Err(_) => None,
        };
        let Some(entry) = &screened else {
            return Ok(missing("There is no such file in this app.\n"));
        };

        let bridged = self.app.purpose == BuildPurpose::Preview
            && self.is_page()
            && kind.starts_with("text/html");
        let moved =
            self.base != self.app.base && (kind.starts_with("text/") || kind.contains("json"));
        let response = if bridged || moved {
            let changed = async {
                let mut bytes = files.get(&entry.hash).await?.to_vec();
                // A preview's name is random, so it stands in a file only as the base path.
                if let (true, Ok(text)) = (moved, std::str::from_utf8(&bytes)) {
                    bytes = text.replace(&self.app.base, &self.base).into();
                }

                Ok(if bridged {
                    bridge::inject(&bytes, &self.base)
                } else {
                    bytes
                }
                .into())
            };

            let tag = format!(
                "{}-{}",
                entry.hash.as_str(),
                if bridged { "bridged" } else { "moved" }
            );
            files::respond(path, &tag, asked, changed).await?
        } else {
            files::compressed(files, path, entry, asked).await?
        };

        let lasting = [
            (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
            (header::VARY, "Accept-Encoding"),
        ];
        let found = response.status() != StatusCode::RANGE_NOT_SATISFIABLE;

        Ok((
            (entry.immutable && found && !bridged).then_some(lasting),
            response,
        )
            .into_response())
    }
}
