//! Relays a request to the origin and its response back, both as their bytes arrive.

use std::io;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::{HeaderValue, Method, StatusCode, Version, header};
use axum::response::Response;
use futures_util::stream;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::association::{self, AssociationCache};
use super::headers;
use super::upstream::{Upstream, bad_gateway, bad_redirect, is_redirect};
use crate::config::Config;
use crate::server::http::client::Peer;
use crate::server::http::error::ApiError;

/// A reverse proxy for the application behind the edge.
pub struct Proxy {
    upstream: Upstream,
    association: AssociationCache,
    /// Closes upgraded connections at shutdown.
    stop: CancellationToken,
}

impl Proxy {
    pub fn new(config: Arc<Config>, origin: Url, stop: CancellationToken) -> io::Result<Self> {
        Ok(Self {
            upstream: Upstream::new(config, origin)?,
            association: AssociationCache::default(),
            stop,
        })
    }

    /// Relays one request. The origin's redirects are followed for a GET or a HEAD, and are an
    /// error otherwise.
    pub(super) async fn relay(&self, peer: Peer, request: Request) -> Result<Response, ApiError> {
        let upstream = &self.upstream;
        let (mut request, body) = request.into_parts();
        let is_chunked = request.headers.contains_key(header::TRANSFER_ENCODING);

        headers::remove_hop_by_hop(&mut request.headers);
        headers::add_forwarding(&upstream.config, peer, &mut request.headers);
        if is_chunked {
            // Unless it is told otherwise, our HTTP client takes a GET to have no body.
            let chunked = HeaderValue::from_static("chunked");
            request.headers.insert(header::TRANSFER_ENCODING, chunked);
        }

        if request.uri.path() == association::PATH {
            return Ok(self.association.serve(upstream, &request.headers).await);
        }

        // Only the path is the client's to choose, whatever host its request line names.
        let path = request
            .uri
            .path_and_query()
            .map_or("/", |path| path.as_str());
        let url = format!("{}{path}", upstream.origin.origin().ascii_serialization());
        let method = request.method.clone();
        let mut response = if matches!(method, Method::GET | Method::HEAD) {
            upstream
                .follow_redirects(method, url, request.headers, body)
                .await?
        } else {
            upstream.send(method, &url, request.headers, body).await?
        };
        if is_redirect(response.status()) {
            return Err(bad_redirect(
                "the origin redirected a request that is not GET or HEAD",
            ));
        }

        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            let Some(client) = request.extensions.remove::<OnUpgrade>() else {
                return Err(bad_gateway("the origin switched protocols unasked"));
            };
            let tunnel = tunnel(client, hyper::upgrade::on(&mut response));
            tokio::spawn(self.stop.clone().run_until_cancelled_owned(tunnel));
        }

        headers::remove_hop_by_hop(response.headers_mut());
        if request.method == Method::HEAD {
            // The body has no known size, so that no length of 0 is stated for it.
            *response.body_mut() = Body::from_stream(stream::empty::<io::Result<Bytes>>());
        }

        // The client's connection has an HTTP version of its own.
        *response.version_mut() = Version::default();
        Ok(response)
    }
}

/// Copies bytes both ways between two upgraded connections, until they close.
async fn tunnel(client: OnUpgrade, origin: OnUpgrade) {
    let Ok((client, origin)) = tokio::try_join!(client, origin) else {
        return;
    };

    let _ =
        tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(origin)).await;
}
