//! The HTTP server. A request's host decides whether it reaches the product or one app, never both.

mod access;
mod api;
mod bridge;
mod caller;
mod cookies;
pub mod edge;
mod error;
mod extract;
mod listen;
mod llm;
mod names;
mod preview;
mod rate;
mod rt;
mod sse;
mod transport;
mod web;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header;
use axum::http::uri::Authority;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use error::ApiError;
pub use rate::Rates;
pub use rt::Realtime;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;
use tracing::Instrument;
use transport::{Address, Peer};

use crate::accounts::Accounts;
use crate::bus::Bus;
use crate::config::Config;
use crate::events::Events;
use crate::files::Files;
use crate::meter::{Gateway, Models};
use crate::queue::Queue;
use crate::store::Store;
use crate::token::Signer;

pub struct Server {
    pub config: Arc<Config>,
    pub store: Store,
    pub events: Events,
    pub queue: Queue,
    pub accounts: Accounts,
    pub files: Files,
    pub models: Models,
    pub bus: Bus,
    pub rates: Rates,
    pub realtime: Arc<Realtime>,
    /// It signs for mirrors and the meter even when the live channel is off.
    pub signer: Signer,
    pub gateway: Gateway,
    /// Streams close on it, so that their clients resume elsewhere.
    pub stop: CancellationToken,
}

type Shared = State<Arc<Server>>;

impl Server {
    pub async fn run(self, listener: TcpListener) {
        let (stop, server) = (self.stop.clone(), Arc::new(self));
        let product = health()
            .merge(llm::router(server.gateway.clone(), Some(server.signer.clone())))
            .merge(rt::router(server.realtime.clone()))
            .merge(api::router().fallback(web::serve).with_state(server.clone()));
        let by_host = move |Extension(peer), request| dispatch(server.clone(), product.clone(), peer, request);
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

async fn dispatch(server: Arc<Server>, product: Router, peer: Peer, mut request: Request) -> Response {
    let authority = request.headers().get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let host =
        authority.map(|authority| authority.host().trim_end_matches('.').to_ascii_lowercase()).unwrap_or_default();
    let (config, id) = (&server.config, transport::request_id(request.headers()));
    let (app, address) = (config.app_name(&host), Address::of(config, peer, request.headers()));
    request.extensions_mut().insert(address);
    let answer = async {
        match (transport::to_https(config, peer, app, &request), app) {
            (Some(redirect), _) => redirect,
            (None, Some(name)) => preview::serve(&server, name, address, request.into_parts().0).await,
            (None, None) => transport::guard_product(config, request, |request| route(product, request)).await,
        }
    };
    let mut response = answer.instrument(tracing::error_span!("request", %id, from = %address)).await;
    transport::stamp(config, &id, response.headers_mut());
    response
}

async fn route(product: Router, request: Request) -> Response {
    // PostgreSQL cannot even compare a text that holds one.
    if request.uri().to_string().contains("%00") {
        return ApiError::invalid("the URL holds a NUL").into_response();
    }
    product.oneshot(request).await.into_response()
}
