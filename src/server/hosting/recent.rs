//! Spares the database and the router the requests for a public app's hashed files, which are most requests.
//!
//! Any cache may keep such a file for a year, so nothing is lost if this process serves it for a second after the app has changed.

use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use tokio::time::Instant;

use super::{Door, gate};
use crate::limits;
use crate::protocol::ids::Digest;
use crate::server::Server;
use crate::server::http::error::ApiError;
use crate::server::http::extract::accepts;
use crate::server::http::transport::{self, Address, Peer};
use crate::store::AppRow;

const APPS: usize = 1024;
const ANSWERS_BYTES: u64 = 16 << 20;
const ANSWER_BYTES: u64 = 1 << 20;

pub struct RecentApps {
    apps: Cache<String, (Instant, Arc<AppRow>)>,
    answers: Cache<Asked, Arc<Answer>, BySize>,
}

/// All of a request that its answer depends on: the host, the path and the encodings, a line each.
#[derive(PartialEq, Eq, Hash)]
pub struct Asked(Vec<u8>);

/// It holds while the app of that name is public and has that output.
struct Answer {
    name: String,
    output: Digest,
    headers: HeaderMap,
    body: Bytes,
}

/// Marks an answer that is a hashed file of that output.
#[derive(Clone)]
pub struct Hashed(pub Digest);

#[derive(Clone)]
struct BySize;

impl Weighter<Asked, Arc<Answer>> for BySize {
    fn weight(&self, asked: &Asked, answer: &Arc<Answer>) -> u64 {
        (asked.0.len() + answer.body.len() + 2048) as u64
    }
}

impl Default for RecentApps {
    fn default() -> Self {
        Self {
            apps: Cache::new(APPS),
            answers: Cache::with_weighter(64, ANSWERS_BYTES, BySize),
        }
    }
}

impl RecentApps {
    fn fresh(&self, name: &str) -> Option<Arc<AppRow>> {
        self.apps
            .get(name)
            .filter(|(read, _)| read.elapsed() < limits::POLL)
            .map(|(_, app)| app)
    }
}

impl Asked {
    /// None if the answer may depend on more.
    pub fn of(request: &Request) -> Option<Self> {
        let headers = request.headers();
        let special = |name| matches!(name, &header::RANGE | &header::IF_NONE_MATCH);

        if request.method() != Method::GET
            || headers.keys().any(special)
            || accepts(headers, "text/html")
        {
            return None;
        }

        let encodings = headers
            .get_all(header::ACCEPT_ENCODING)
            .into_iter()
            .map(HeaderValue::as_bytes);
        let mut lines = Vec::with_capacity(256);

        for line in [
            headers.get(header::HOST)?.as_bytes(),
            request.uri().path().as_bytes(),
        ]
        .into_iter()
        .chain(encodings)
        {
            lines.extend_from_slice(line);
            lines.push(b'\n');
        }

        Some(Self(lines))
    }
}

/// The app behind a door that has its `name`, for a request of `path`.
pub async fn app(
    server: &Server,
    door: &Door,
    name: &str,
    path: &str,
) -> Result<Option<Arc<AppRow>>, ApiError> {
    let recent = &server.recent_apps;
    let now = Instant::now();

    if let Some(app) = recent.fresh(name)
        && server
            .files
            .tree(&app.output)
            .await?
            .get(path)
            .is_some_and(|entry| entry.immutable)
    {
        return Ok(Some(app));
    }

    let app = Box::pin(door.app(server)).await?.map(Arc::new);
    match app.as_ref().filter(|app| !gate::is_private(server, app)) {
        Some(app) => recent.apps.insert(name.to_owned(), (now, app.clone())),
        None => drop(recent.apps.remove(name)),
    }

    Ok(app)
}

/// The answer that the same request had before, if it still holds.
pub async fn answer_again(
    server: &Server,
    peer: Peer,
    visitor: Address,
    asked: &Asked,
    headers: &HeaderMap,
) -> Option<Response> {
    let answer = server
        .recent_apps
        .answers
        .get(asked)
        .filter(|_| !transport::came_plain(&server.config, peer, headers))?;
    let app = server
        .recent_apps
        .fresh(&answer.name)
        .filter(|app| app.output == answer.output)?;
    if let Err(refusal) = super::count(server, &app, visitor).await {
        return Some(super::with_policies(server, refusal.into_response()));
    }

    let mut response = Response::new(Body::from(answer.body.clone()));
    *response.headers_mut() = answer.headers.clone();
    Some(response)
}

/// For [`answer_again`], if it is a hashed file of a public app. Gives the response back.
pub async fn keep(server: &Server, asked: Asked, name: String, response: Response) -> Response {
    let (mut head, body) = response.into_parts();
    let whole = head.status == StatusCode::OK
        && body
            .size_hint()
            .exact()
            .is_some_and(|size| size <= ANSWER_BYTES);
    let public = server.recent_apps.fresh(&name).is_some();
    let Some(Hashed(output)) = head.extensions.remove().filter(|_| whole && public) else {
        return Response::from_parts(head, body);
    };
    let Ok(body) = axum::body::to_bytes(body, usize::MAX).await else {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    };

    let mut headers = head.headers.clone();
    // Or every copy would have to grow for its stamp.
    transport::stamp(&server.config, String::new(), &mut headers);
    server.recent_apps.answers.insert(
        asked,
        Arc::new(Answer {
            name,
            output,
            headers,
            body: body.clone(),
        }),
    );

    Response::from_parts(head, body.into())
}
