//! Relays a request to the origin and its answer back, both as the bytes come.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header};
use axum::response::Response;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::association::{self, Association};
use super::headers;
use crate::config::Config;
use crate::fetch;
use crate::protocol::text::root_cause;
use crate::server::http::client::Peer;
use crate::server::http::error::ApiError;

pub struct Proxy {
    pub(super) config: Arc<Config>,
    pub(super) origin: Url,
    client: fetch::Verbatim<Body>,
    association: Association,
    stop: CancellationToken,
}

impl Proxy {
    pub fn new(config: Arc<Config>, origin: Url, stop: CancellationToken) -> std::io::Result<Self> {
        Ok(Self {
            config,
            origin,
            client: fetch::verbatim()?,
            association: Association::default(),
            stop,
        })
    }

    pub(super) async fn answer(&self, peer: Peer, request: Request) -> Result<Response, ApiError> {
        let (mut asked, body) = request.into_parts();
        let chunked = asked.headers.contains_key(header::TRANSFER_ENCODING);
        let head = asked.method == Method::HEAD;
        headers::end_to_end(&mut asked.headers);

        if chunked {
            // Unless it is told, the client takes a GET to have no body.
            asked.headers.insert(
                header::TRANSFER_ENCODING,
                HeaderValue::from_static("chunked"),
            );
        }

        headers::forward(&self.config, peer, &mut asked.headers);
        // Only the path is the client's, whatever host its request line names.
        let path = asked.uri.path_and_query().map_or("/", |path| path.as_str());
        let target = format!("{}{path}", self.origin.origin().ascii_serialization());

        if asked.uri.path() == association::PATH {
            return Ok(self.association.answer(self, &asked.headers).await);
        }

        let mut response = if matches!(asked.method, Method::GET | Method::HEAD) {
            self.follow(asked.method, target, asked.headers, body)
                .await?
        } else {
            let response = self
                .send(asked.method, &target, asked.headers, body)
                .await?;
            if is_redirect(response.status()) {
                return Err(bad_gateway(
                    "origin_redirected",
                    "the origin redirected a request that is not GET or HEAD",
                ));
            }

            response
        };

        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            let near = asked.extensions.remove::<OnUpgrade>();
            let near = near.ok_or_else(|| {
                bad_gateway("bad_gateway", "the origin switched protocols unasked")
            })?;
            tokio::spawn(
                self.stop
                    .clone()
                    .run_until_cancelled_owned(tunnel(near, hyper::upgrade::on(&mut response))),
            );
        }

        headers::end_to_end(response.headers_mut());
        if head {
            // A body of no known size, or the router would state a length of 0.
            *response.body_mut() =
                Body::from_stream(futures_util::stream::empty::<std::io::Result<Vec<u8>>>());
        }

        // The client's connection has a version of its own.
        *response.version_mut() = Default::default();
        Ok(response)
    }

    pub(super) async fn send(
        &self,
        method: Method,
        target: &str,
        headers: HeaderMap,
        body: Body,
    ) -> Result<Response, ApiError> {
        let mut request = Request::new(body);
        let uri: Uri = target.parse().map_err(|_| {
            bad_gateway(
                "bad_gateway",
                "the origin named an address that is not valid",
            )
        })?;

        (
            *request.method_mut(),
            *request.uri_mut(),
            *request.headers_mut(),
        ) = (method, uri, headers);
        let response = self.client.request(request).await.map_err(|error| {
            tracing::warn!(cause = root_cause(&error), "could not relay a request");
            bad_gateway("bad_gateway", "the origin did not answer")
        })?;

        Ok(response.map(Body::new))
    }
}

pub(super) fn is_redirect(status: StatusCode) -> bool {
    status.is_redirection() && status != StatusCode::NOT_MODIFIED
}

pub(super) fn bad_gateway(code: &str, message: impl ToString) -> ApiError {
    ApiError::new(StatusCode::BAD_GATEWAY, code, message)
}

async fn tunnel(near: OnUpgrade, far: OnUpgrade) {
    if let Ok((near, far)) = tokio::try_join!(near, far) {
        let _ =
            tokio::io::copy_bidirectional(&mut TokioIo::new(near), &mut TokioIo::new(far)).await;
    }
}
