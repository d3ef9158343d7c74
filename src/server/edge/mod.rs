//! The edge: the live channel and the meter alone, in front of another application.

mod association;
mod headers;
mod proxy;
mod redirects;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use tokio::net::TcpListener;

use super::channel::{self, Realtime};
use super::http::error::ApiError;
use super::http::listen;
use super::http::transport::Peer;
use super::{health, meter};
use crate::meter::Gateway;

pub use self::proxy::Proxy;

/// First segments that never reach the origin.
const KEPT: [&str; 2] = ["rt", "llm"];

pub async fn run(
    realtime: Arc<Realtime>,
    gateway: Gateway,
    proxy: Option<Proxy>,
    listener: TcpListener,
) {
    let stop = realtime.stop.clone();
    let proxy = proxy.map(Arc::new);
    let own = meter::router(gateway, realtime.signer.clone())
        .merge(channel::router(realtime))
        .merge(health::alive())
        .fallback(async || ApiError::not_found("route"));
    let by_path = move |peer, request| dispatch(own.clone(), proxy.clone(), peer, request).boxed();
    listen::serve(listener, by_path, stop).await;
}

async fn dispatch(
    own: Router,
    proxy: Option<Arc<Proxy>>,
    peer: Peer,
    request: Request,
) -> Response {
    match (proxy, request.uri().path().split('/').nth(1)) {
        (Some(proxy), Some(first)) if !KEPT.contains(&first) => {
            proxy.answer(peer, request).await.into_response()
        }
        _ => super::route(own, request).await,
    }
}
