//! A local agent's way to the meter. A running program's environment cannot be changed, so it keeps its first token for good,
//! and this swaps it for a fresh one.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::client::Client;
use crate::limits;
use crate::protocol::ids::{Digest, RunId};
use crate::protocol::runs::MirrorTokens;

const KEYS: [&str; 4] = ["authorization", "x-api-key", "x-goog-api-key", "api-key"];

/// It closes when it is dropped.
pub struct Tunnel {
    pub base: String,
    _serving: AbortOnDropHandle<std::io::Result<()>>,
}

struct Far {
    client: Client,
    run: RunId,
    /// Of the token that the agent was given, without which no other user of this machine gets through.
    first: Digest,
    token: Mutex<String>,
}

impl Tunnel {
    pub async fn open(client: Client, run: RunId, token: &str) -> std::io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let base = format!("http://{}/llm/{run}", listener.local_addr()?);
        let far = Arc::new(Far {
            client,
            run,
            first: Digest::of(token),
            token: token.to_owned().into(),
        });

        let serving = tokio::spawn(
            axum::serve(listener, Router::new().fallback(pass).with_state(far)).into_future(),
        );
        Ok(Self {
            base,
            _serving: AbortOnDropHandle::new(serving),
        })
    }
}

async fn pass(
    State(far): State<Arc<Far>>,
    request: Request,
) -> Result<Response, (StatusCode, String)> {
    let (mut asked, body) = request.into_parts();
    let given = KEYS.map(|name| asked.headers.remove(name));
    let mut tokens = given
        .iter()
        .flatten()
        .filter_map(|value| value.to_str().ok()?.split_whitespace().last());
    let path = asked
        .uri
        .path_and_query()
        .and_then(|path| path.as_str().strip_prefix(&format!("/llm/{}/", far.run)));
    let Some(path) = path.filter(|path| {
        !path.contains("..")
            && !path.to_lowercase().contains("%2e")
            && tokens.any(|token| Digest::of(token) == far.first)
    }) else {
        return Err((
            StatusCode::UNAUTHORIZED,
            "This address takes only its run's own token.".into(),
        ));
    };

    [
        header::HOST,
        header::CONNECTION,
        header::CONTENT_LENGTH,
        header::TRANSFER_ENCODING,
    ]
    .iter()
    .for_each(|name| drop(asked.headers.remove(name)));

    asked.headers.insert(
        header::ACCEPT_ENCODING,
        HeaderValue::from_static("identity"),
    );
    let body = axum::body::to_bytes(body, limits::METERED_BYTES)
        .await
        .map_err(|error| (StatusCode::PAYLOAD_TOO_LARGE, error.to_string()))?;
    let token = || far.token.lock();
    let send = async || {
        let request = far
            .client
            .meter(asked.method.clone(), &far.run, path)
            .headers(asked.headers.clone())
            .bearer_auth(token().clone());
        let unreachable = |error| {
            (
                StatusCode::SERVICE_UNAVAILABLE,
                format!(
                    "appkiln: the meter cannot be reached ({}).",
                    crate::protocol::text::root_cause(&error)
                ),
            )
        };

        request.body(body.clone()).send().await.map_err(unreachable)
    };

    let mut answer = send().await?;
    if answer.status() == StatusCode::UNAUTHORIZED
        && let Ok(MirrorTokens {
            llm: Some(fresh), ..
        }) = far
            .client
            .post(&["runs", far.run.as_str(), "tokens"], &json!({}))
            .await
    {
        *token() = fresh;
        answer = send().await?;
    }

    let status = answer.status();
    let mut headers = answer.headers().clone();
    [header::CONNECTION, header::TRANSFER_ENCODING]
        .iter()
        .for_each(|name| drop(headers.remove(name)));

    Ok((status, headers, Body::from_stream(answer.bytes_stream())).into_response())
}
