//! A proxy on loopback through which a local agent reaches the meter.
//!
//! The meter's tokens expire, but a running program's environment cannot be changed. So the agent
//! keeps sending its first token, and the tunnel replaces that with a current one.

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::overrides::MeterOverrides;
use crate::client::Client;
use crate::limits;
use crate::protocol::ids::{Digest, RunId};
use crate::protocol::runs::MirrorTokens;
use crate::protocol::text::root_cause;

/// The headers in which the providers' SDKs send a key.
const KEY_HEADERS: [&str; 4] = ["authorization", "x-api-key", "x-goog-api-key", "api-key"];

/// An error response of the tunnel itself.
type Rejection = (StatusCode, String);

/// A listening tunnel, which closes when it is dropped.
pub struct Tunnel {
    base_url: String,
    agent_token: String,
    _server: AbortOnDropHandle<io::Result<()>>,
}

/// The meter that requests are forwarded to.
struct Upstream {
    client: Client,
    run: RunId,
    /// The digest of the agent's token. Requiring it keeps out this machine's other users.
    agent_token: Digest,
    current_token: Mutex<String>,
}

impl Tunnel {
    /// Listens on a free port for requests that carry `token`, the run's first meter token.
    pub async fn open(client: Client, run: RunId, token: String) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let base_url = format!("http://{}/llm/{run}", listener.local_addr()?);

        let upstream = Arc::new(Upstream {
            client,
            run,
            agent_token: Digest::of(token.as_str()),
            current_token: Mutex::new(token.clone()),
        });
        let router = Router::new().fallback(forward).with_state(upstream);
        let server = tokio::spawn(axum::serve(listener, router).into_future());

        Ok(Self {
            base_url,
            agent_token: token,
            _server: AbortOnDropHandle::new(server),
        })
    }

    /// Returns the settings that point an agent at this tunnel.
    pub fn overrides(&self) -> MeterOverrides<'_> {
        MeterOverrides {
            base: &self.base_url,
            token: &self.agent_token,
        }
    }
}

/// Forwards a request to the meter. If the token has expired, renews it and tries once more.
async fn forward(
    State(upstream): State<Arc<Upstream>>,
    request: Request,
) -> Result<Response, Rejection> {
    let (mut request, body) = request.into_parts();

    let authorized = upstream.take_credentials(&mut request.headers);
    let path = match upstream.meter_path(&request.uri) {
        Some(path) if authorized => path,
        _ => {
            let message = "This address takes only its run's own token.";
            return Err((StatusCode::UNAUTHORIZED, message.to_owned()));
        }
    };

    remove_hop_by_hop(&mut request.headers);
    request.headers.remove(header::HOST);
    request.headers.remove(header::CONTENT_LENGTH);
    request.headers.insert(
        header::ACCEPT_ENCODING,
        HeaderValue::from_static("identity"),
    );

    let body = axum::body::to_bytes(body, limits::METERED_BYTES)
        .await
        .map_err(|error| (StatusCode::PAYLOAD_TOO_LARGE, error.to_string()))?;

    let mut response = upstream.send(&request, &path, body.clone()).await?;
    if response.status() == StatusCode::UNAUTHORIZED && upstream.renew_token().await {
        response = upstream.send(&request, &path, body).await?;
    }

    let status = response.status();
    let mut headers = response.headers().clone();
    remove_hop_by_hop(&mut headers);
    Ok((status, headers, Body::from_stream(response.bytes_stream())).into_response())
}

impl Upstream {
    /// Removes every key from the headers, and returns whether one of them was the agent's token.
    fn take_credentials(&self, headers: &mut HeaderMap) -> bool {
        let mut authorized = false;
        for name in KEY_HEADERS {
            if let Some(value) = headers.remove(name)
                && let Ok(value) = value.to_str()
                && let Some(token) = value.split_whitespace().last()
            {
                authorized |= Digest::of(token) == self.agent_token;
            }
        }
        authorized
    }

    /// Returns the path and query below the run's meter URL, unless they could lead out of it.
    fn meter_path(&self, uri: &Uri) -> Option<String> {
        let prefix = format!("/llm/{}/", self.run);
        let path = uri.path_and_query()?.as_str().strip_prefix(&prefix)?;

        if path.contains("..") || path.to_lowercase().contains("%2e") {
            return None;
        }
        Some(path.to_owned())
    }

    async fn send(
        &self,
        request: &Parts,
        path: &str,
        body: Bytes,
    ) -> Result<reqwest::Response, Rejection> {
        let token = self.current_token.lock().clone();
        let request = self
            .client
            .meter_request(request.method.clone(), &self.run, path)
            .headers(request.headers.clone())
            .bearer_auth(token)
            .body(body);

        request.send().await.map_err(|error| {
            let cause = root_cause(&error);
            let message = format!("appkiln: the meter cannot be reached ({cause}).");
            (StatusCode::SERVICE_UNAVAILABLE, message)
        })
    }

    /// Gets a new meter token under the user's login, and returns whether that worked.
    async fn renew_token(&self) -> bool {
        let route = ["runs", self.run.as_str(), "tokens"];
        let Ok(MirrorTokens {
            llm: Some(token), ..
        }) = self.client.post(&route, &json!({})).await
        else {
            return false;
        };

        *self.current_token.lock() = token;
        true
    }
}

fn remove_hop_by_hop(headers: &mut HeaderMap) {
    headers.remove(header::CONNECTION);
    headers.remove(header::TRANSFER_ENCODING);
}
