//! An outside producer and viewer of the live channel, written from its description alone.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use futures_util::StreamExt;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::RequestBuilder;
use tokio::process::Child;
use tokio_tungstenite::tungstenite::Message;

use super::{Home, PATIENCE, Socket, Stream, Value, connect, http, json, now, send_json};

/// The `realtime_secret` of servers whose tests sign their own tokens.
pub const SECRET: &str = "a made-up sécret";

/// A client of the `/rt` routes at an address.
#[derive(Clone)]
pub struct ChannelClient(pub String);

/// A WebSocket viewer of one channel.
pub struct Watcher(pub Socket);

/// A running `appkiln edge`.
pub struct Edge {
    pub server: Child,
    pub home: Home,
    pub rt: ChannelClient,
}

/// Signs a payload as a channel token.
pub fn sign(secret: &str, payload: Value) -> String {
    let payload = BASE64.encode(payload.to_string());
    let signature = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes())
        .unwrap()
        .chain_update(&payload)
        .finalize();
    format!("crt1.{payload}.{}", BASE64.encode(signature.into_bytes()))
}

/// Returns a token for a run and a scope, signed with [`SECRET`] and valid for an hour.
pub fn token(run: &str, scope: &str) -> String {
    sign(
        SECRET,
        json!({"run": run, "scope": scope, "exp": now() + 3600}),
    )
}

/// Decodes the payload of a token, or of a URL that ends in one.
pub fn claims(token: &str) -> Value {
    serde_json::from_slice(&BASE64.decode(token.rsplit('.').nth(1).unwrap()).unwrap()).unwrap()
}

impl Edge {
    /// Starts an edge with [`SECRET`], these settings and these extra arguments.
    pub async fn start(settings: &str, args: &[&str]) -> Self {
        let home = Home::new();
        home.configure(&format!("realtime_secret = '{SECRET}'\n{settings}"));
        let (server, address) = home
            .serve(
                home.command(&["edge", "--listen", "127.0.0.1:0"])
                    .args(args),
            )
            .await;

        Self {
            server,
            home,
            rt: ChannelClient(address),
        }
    }

    /// Starts a second edge on the same data.
    pub async fn twin(&self) -> (Child, ChannelClient) {
        let (server, address) = self
            .home
            .serve(&mut self.home.command(&["edge", "--listen", "127.0.0.1:0"]))
            .await;
        (server, ChannelClient(address))
    }
}

impl ChannelClient {
    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.0)
    }

    /// Builds a publish request with this token and no body.
    pub fn post_with(&self, run: &str, token: &str) -> RequestBuilder {
        http()
            .post(self.url(&format!("/rt/runs/{run}/events")))
            .bearer_auth(token)
    }

    /// Builds a publish request with a valid token and no body.
    pub fn post(&self, run: &str) -> RequestBuilder {
        self.post_with(run, &token(run, "publish"))
    }

    /// Builds a request that publishes these events.
    pub fn batch(&self, run: &str, events: impl Into<Value>) -> RequestBuilder {
        self.post(run).json(&json!({"events": events.into()}))
    }

    /// Publishes events, which must succeed, and returns the response body.
    pub async fn publish(&self, run: &str, events: impl Into<Value>) -> Value {
        let (status, body) = send_json(self.batch(run, events)).await;
        assert_eq!(status, 200, "{body}");
        body
    }

    /// Returns the URL for viewing a run, with a valid token and `more` appended to its query.
    pub fn view(&self, run: &str, more: &str) -> String {
        self.url(&format!(
            "/rt/runs/{run}?token={}{more}",
            token(run, "subscribe")
        ))
    }

    /// Opens the run's channel as a WebSocket.
    pub async fn watch(&self, run: &str, more: &str) -> Watcher {
        Watcher::at(&self.view(run, more)).await.unwrap()
    }

    /// Opens the run's channel as an SSE stream.
    pub async fn stream(&self, run: &str, more: &str) -> Stream {
        Stream::new(http().get(self.view(run, more)).send().await.unwrap())
    }

    /// Returns the events that a new viewer is sent first.
    pub async fn snapshot(&self, run: &str) -> Vec<Value> {
        self.watch(run, "").await.snapshot().await
    }
}

impl Watcher {
    /// Connects to a viewing URL, or returns the HTTP status that refused it.
    pub async fn at(url: &str) -> Result<Self, u16> {
        connect(&url.replacen("http://", "ws://", 1), &[])
            .await
            .map(Self)
    }

    /// Returns the next text message, or the code and the reason with which the socket closed.
    pub async fn text(&mut self) -> Result<String, (u16, String)> {
        let next = async {
            loop {
                match self.0.next().await.unwrap().unwrap() {
                    Message::Text(text) => return Ok(text.to_string()),
                    Message::Close(Some(frame)) => {
                        return Err((frame.code.into(), frame.reason.to_string()));
                    }
                    other => assert!(other.is_ping(), "{other}"),
                }
            }
        };
        tokio::time::timeout(PATIENCE, next).await.unwrap()
    }

    pub async fn next(&mut self) -> Value {
        serde_json::from_str(&self.text().await.unwrap()).unwrap()
    }

    /// Reads the next message, which must be a snapshot, and returns its events.
    pub async fn snapshot(&mut self) -> Vec<Value> {
        let snapshot = self.next().await;
        assert_eq!(snapshot["type"], "snapshot");
        assert_eq!(snapshot.as_object().unwrap().len(), 2);
        snapshot["events"].as_array().unwrap().clone()
    }

    /// Reads until the socket closes. Returns the events, and the close code and reason.
    pub async fn rest(&mut self) -> (Vec<Value>, (u16, String)) {
        let mut events = Vec::new();
        loop {
            match self.text().await {
                Ok(text) => events.push(serde_json::from_str(&text).unwrap()),
                Err(closing) => return (events, closing),
            }
        }
    }
}
