//! The HTTP server. A request's host decides whether it reaches the product or one app, never both.

mod api;
mod auth;
mod channel;
pub mod edge;
mod health;
mod hosting;
mod http;
mod meter;
mod web;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;
use tracing::Instrument;

use self::hosting::Door;
use self::http::error::ApiError;
use self::http::transport::{Address, Peer};
use crate::accounts::Accounts;
use crate::bus::Bus;
use crate::config::Config;
use crate::events::Events;
use crate::files::Files;
use crate::meter::{Gateway, Models};
use crate::queue::Queue;
use crate::store::Store;
use crate::token::Signer;

pub use self::channel::Realtime;
pub use self::health::Health;
pub use self::hosting::{RecentApps, framing};
pub use self::http::rate_limit::Rates;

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
    pub recent_apps: RecentApps,
    /// As [`framing`] gives it.
    pub framing: axum::http::HeaderValue,
    pub health: Arc<Health>,
    pub realtime: Arc<Realtime>,
    /// It signs for mirrors and the meter even when the live channel is off.
    pub signer: Signer,
    pub gateway: Gateway,
    /// Streams close on it, so that their clients resume elsewhere.
    pub stop: CancellationToken,
}

type Shared = State<Arc<Server>>;

impl Server {
    /// `for_apps` reaches nothing of the product.
    pub async fn run(self, listener: TcpListener, for_apps: Option<TcpListener>) {
        let stop = self.stop.clone();
        let server = Arc::new(self);
        let product = health::router(server.health.clone())
            .merge(meter::router(
                server.gateway.clone(),
                Some(server.signer.clone()),
            ))
            .merge(channel::router(server.realtime.clone()))
            .merge(
                api::router()
                    .fallback(web::serve)
                    .with_state(server.clone()),
            );
        let listeners = [(listener, Some(product))]
            .into_iter()
            .chain(for_apps.map(|listener| (listener, None)));
        let serving = listeners.map(|(listener, product)| {
            let server = server.clone();
            let answer = move |peer, request| {
                dispatch(server.clone(), product.clone(), peer, request).boxed()
            };
            http::listen::serve(listener, answer, stop.clone())
        });
        futures_util::future::join_all(serving).await;
    }
}

/// All that a worker-only process serves.
pub async fn run_health(health: Arc<Health>, listener: TcpListener, stop: CancellationToken) {
    http::listen::serve(listener, through(health::router(health)), stop).await;
}

fn through(router: Router) -> impl http::listen::Answer {
    move |_, request| route(router.clone(), request).boxed()
}

/// What is large and not needed by every request is boxed, here and in the apps' router, or each would copy it.
async fn dispatch(
    server: Arc<Server>,
    product: Option<Router>,
    peer: Peer,
    request: Request,
) -> Response {
    let config = &server.config;
    let id = http::transport::request_id(request.headers());
    let address = Address::of(config, peer, request.headers());
    let again = match hosting::Asked::of(&request) {
        Some(asked) => {
            hosting::answer_again(&server, peer, address, &asked, request.headers()).await
        }
        None => None,
    };
    let mut response = match again {
        Some(response) => response,
        None => {
            let span = tracing::error_span!("request", request_id = %id, from = %address);
            by_host(&server, product, peer, address, request)
                .boxed()
                .instrument(span)
                .await
        }
    };

    http::transport::stamp(config, id, response.headers_mut());
    response
}

async fn by_host(
    server: &Arc<Server>,
    product: Option<Router>,
    peer: Peer,
    address: Address,
    mut request: Request,
) -> Response {
    let door = match Door::of(server, request.headers()).await {
        Ok(None) if product.is_none() => Some(Door::Shared),
        Ok(door) => door,
        Err(error) => return ApiError::from(error).into_response(),
    };
    if let Some(redirect) = http::transport::to_https(&server.config, peer, door.as_ref(), &request)
    {
        return redirect;
    }

    match (door, channel::published_to(&request)) {
        (None, Some(channel)) => {
            let publish = |request| server.realtime.publish_unrouted(channel, request);
            http::transport::guard_product(&server.config, request, publish).await
        }
        (door, _) => {
            request.extensions_mut().insert(address);
            let routed = |request| route(product.unwrap_or_default(), request);

            match door {
                Some(door) => hosting::serve(server, door, address, request).boxed().await,
                None => {
                    http::transport::guard_product(&server.config, request, routed)
                        .boxed()
                        .await
                }
            }
        }
    }
}

async fn route(product: Router, request: Request) -> Response {
    // PostgreSQL cannot even compare a text that holds one.
    if request
        .uri()
        .path_and_query()
        .is_some_and(|path| path.as_str().contains("%00"))
    {
        return ApiError::invalid("the URL holds a NUL").into_response();
    }
    product.oneshot(request).await.into_response()
}
