//! Sends requests to the application behind the edge.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::Response;
use url::Url;

use crate::config::Config;
use crate::fetch;
use crate::protocol::text::root_cause;
use crate::server::http::error::ApiError;

/// The application behind the edge, and the client that reaches it.
pub struct Upstream {
    pub config: Arc<Config>,
    pub origin: Url,
    client: fetch::ProxyClient<Body>,
}

impl Upstream {
    pub fn new(config: Arc<Config>, origin: Url) -> std::io::Result<Self> {
        Ok(Self {
            config,
            origin,
            client: fetch::proxy_client()?,
        })
    }

    /// Sends one request exactly as it is given, and follows no redirect.
    pub async fn send(
        &self,
        method: Method,
        url: &str,
        headers: HeaderMap,
        body: Body,
    ) -> Result<Response, ApiError> {
        let Ok(uri) = url.parse() else {
            return Err(bad_gateway("the origin named an address that is not valid"));
        };

        let mut request = Request::new(body);
        *request.method_mut() = method;
        *request.uri_mut() = uri;
        *request.headers_mut() = headers;

        match self.client.request(request).await {
            Ok(response) => Ok(response.map(Body::new)),
            Err(error) => {
                tracing::warn!(cause = root_cause(&error), "could not relay a request");
                Err(bad_gateway("the origin did not answer"))
            }
        }
    }
}

pub fn is_redirect(status: StatusCode) -> bool {
    status.is_redirection() && status != StatusCode::NOT_MODIFIED
}

pub fn bad_gateway(message: &str) -> ApiError {
    ApiError::new(StatusCode::BAD_GATEWAY, "bad_gateway", message)
}

/// Returns the error for a redirect that the edge will not follow.
pub fn bad_redirect(message: &str) -> ApiError {
    ApiError::new(StatusCode::BAD_GATEWAY, "origin_redirected", message)
}
