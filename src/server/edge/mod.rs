//! The edge: the live channel and the meter alone, in front of another application.

mod association;
mod headers;
mod proxy;
mod redirects;
mod upstream;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use tokio::net::TcpListener;
use tower::ServiceExt;

use super::http::client::Peer;
use super::http::error::ApiError;
use super::http::{listen, security};
use super::state::Realtime;
use super::{channel, health, meter};
use crate::meter::Gateway;

pub use self::proxy::Proxy;

/// First path segments that the edge answers itself, and never passes to the origin.
const OWN_SEGMENTS: [&str; 2] = ["rt", "llm"];

/// Serves the edge until it is stopped. With no `proxy`, it has only its own routes.
pub async fn run(
    realtime: Arc<Realtime>,
    gateway: Gateway,
    proxy: Option<Proxy>,
    listener: TcpListener,
) {
    let stop = realtime.stop.clone();
    let proxy = proxy.map(Arc::new);
    let router = meter::router(gateway, realtime.signer.clone())
        .merge(channel::router(realtime))
        .merge(health::liveness_router())
        .fallback(async || ApiError::not_found("route"));

    let service =
        listen::service(move |peer, request| handle(router.clone(), proxy.clone(), peer, request));
    listen::serve(listener, service, stop).await;
}

/// Passes a request to the origin, unless its path is one of the edge's own.
async fn handle(
    router: Router,
    proxy: Option<Arc<Proxy>>,
    peer: Peer,
    request: Request,
) -> Response {
    let first_segment = request.uri().path().split('/').nth(1);
    let is_for_origin = first_segment.is_some_and(|segment| !OWN_SEGMENTS.contains(&segment));

    if let Some(proxy) = proxy
        && is_for_origin
    {
        return proxy.relay(peer, request).await.into_response();
    }

    match security::reject_nul(request.uri()) {
        Ok(()) => router.oneshot(request).await.into_response(),
        Err(error) => error.into_response(),
    }
}
