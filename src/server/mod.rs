//! The HTTP server. A request's host decides whether it reaches the product or one app, never both.

mod api;
mod bridge;
mod caller;
mod error;
mod extract;
mod listen;
mod names;
mod preview;
mod sse;
mod web;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use error::ApiError;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use crate::accounts::Accounts;
use crate::config::Config;
use crate::events::Events;
use crate::files::Files;
use crate::meter::Models;
use crate::queue::Queue;
use crate::store::Store;

pub struct Server {
    pub config: Arc<Config>,
    pub store: Store,
    pub events: Events,
    pub queue: Queue,
    pub accounts: Accounts,
    pub files: Files,
    pub models: Models,
    /// Streams close on it, so that their clients resume elsewhere.
    pub stop: CancellationToken,
}

type Shared = State<Arc<Server>>;

impl Server {
    pub async fn run(self, listener: TcpListener) {
        let (stop, server) = (self.stop.clone(), Arc::new(self));
        let product = health().merge(api::router().fallback(web::serve).with_state(server.clone()));
        let by_host = move |request: Request| dispatch(server.clone(), product.clone(), request);
        listen::serve(listener, Router::new().fallback(by_host), stop).await;
    }
}

/// All that a worker-only process serves.
pub async fn run_health(listener: TcpListener, stop: CancellationToken) {
    listen::serve(listener, health(), stop).await;
}

fn health() -> Router {
    Router::new().route("/healthz", get(async || axum::Json(serde_json::json!({"ok": true}))))
}

async fn dispatch(server: Arc<Server>, product: Router, request: Request) -> Response {
    let authority = request.headers().get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let host =
        authority.map(|authority| authority.host().trim_end_matches('.').to_ascii_lowercase()).unwrap_or_default();
    let mut response = match server.config.app_name(&host) {
        Some(name) => preview::serve(&server, name, request.into_parts().0).await,
        // PostgreSQL cannot even compare a text that holds one.
        None if request.uri().to_string().contains("%00") => ApiError::invalid("the URL holds a NUL").into_response(),
        // An app is sent the cookie with an image or a script that it loads from here; this keeps it from using the answer.
        None => ([("cross-origin-resource-policy", "same-origin")], product.oneshot(request).await).into_response(),
    };
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
