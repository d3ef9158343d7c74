//! The HTTP server. A request's host decides whether it reaches the product or one app, never both.
//!
//! Imports run one way. Each of these knows only those before it: `http`; `health`, `meter` and
//! `app_cache`; `state`; `auth`; `channel`, `hosting` and `web`; `api` and `edge`.

mod api;
mod app_cache;
mod auth;
mod channel;
pub mod edge;
mod health;
mod hosting;
mod http;
mod meter;
mod state;
mod web;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;
use tracing::Instrument;

use self::hosting::AppHost;
use self::http::client::{ClientAddress, Peer};
use self::http::{cors, listen, request_id, security};

pub use self::app_cache::AppCache;
pub use self::health::Health;
pub use self::hosting::{CheckServer, framing};
pub use self::http::rate_limit::RateLimiter;
pub use self::state::{Realtime, Server};

/// Routes that probes call over plain HTTP, and that are therefore never redirected to HTTPS.
const PROBE_PATHS: [&str; 4] = ["/healthz", "/readyz", "/metrics", "/rt/health"];

impl Server {
    /// Serves until [`Server::stop`] is cancelled. `apps_listener` reaches nothing of the product.
    pub async fn run(self, listener: TcpListener, apps_listener: Option<TcpListener>) {
        let server = Arc::new(self);
        let product = product_router(&server);

        let serve_apps = async {
            if let Some(listener) = apps_listener {
                serve(&server, None, listener).await;
            }
        };
        tokio::join!(serve(&server, Some(product), listener), serve_apps);
    }
}

/// Serves only the health routes, which is all that a worker-only process has.
pub async fn run_health(health: Arc<Health>, listener: TcpListener, stop: CancellationToken) {
    listen::serve(listener, health::router(health), stop).await;
}

/// Returns the router of the product's own host.
fn product_router(server: &Arc<Server>) -> Router {
    let api_and_web_app = api::router()
        .fallback(web::serve)
        .with_state(server.clone());
    let routes = health::router(server.health.clone())
        .merge(meter::router(
            server.gateway.clone(),
            Some(server.signer.clone()),
        ))
        .merge(api_and_web_app);

    // The live channel has a CORS policy of its own.
    cors::allow_listed_origins(routes, &server.config)
        .merge(channel::router(server.realtime.clone()))
}

/// Serves one listener. With no `product`, every request is taken to be for an app.
async fn serve(server: &Arc<Server>, product: Option<Router>, listener: TcpListener) {
    let stop = server.stop.clone();
    let server = server.clone();
    let service = listen::service(move |peer, request| {
        handle(server.clone(), product.clone(), peer, request)
    });

    listen::serve(listener, request_id::wrap(service), stop).await;
}

/// Answers one request, in a log span that names it and its client.
async fn handle(
    server: Arc<Server>,
    product: Option<Router>,
    peer: Peer,
    mut request: Request,
) -> Response {
    let client = ClientAddress::of(&server.config, peer, request.headers());
    request.extensions_mut().insert(client);
    let id = request_id::of(request.headers());
    let span = tracing::error_span!("request", request_id = %id, from = %client);

    let mut response = route_by_host(&server, product, peer, client, request)
        .instrument(span)
        .await;
    security::add_common_headers(&server.config, response.headers_mut());

    response
}

/// Passes a request to the app that its host names, or else to the product.
async fn route_by_host(
    server: &Arc<Server>,
    product: Option<Router>,
    peer: Peer,
    client: ClientAddress,
    request: Request,
) -> Response {
    let config = &server.config;
    let needs_https = security::needs_https(config, peer, request.headers());
    let app_host = match AppHost::of_request(server, request.headers(), request.uri()).await {
        Ok(app_host) => app_host,
        Err(error) => return error.into_response(),
    };

    if let (None, Some(product)) = (&app_host, product) {
        if needs_https && !PROBE_PATHS.contains(&request.uri().path()) {
            return security::redirect_to(&config.public_origin(), request.uri());
        }
        return serve_product(product, request).await;
    }

    let app_host = app_host.unwrap_or(AppHost::Shared);
    if needs_https {
        return security::redirect_to(&app_host.origin(config), request.uri());
    }
    hosting::serve(server, app_host, client, request).await
}

/// Answers a request on the product's own host.
async fn serve_product(product: Router, request: Request) -> Response {
    let mut response = match security::reject_nul(request.uri()) {
        Ok(()) => product.oneshot(request).await.into_response(),
        Err(error) => error.into_response(),
    };
    security::add_product_headers(response.headers_mut());

    response
}
