//! An outside producer and viewer of the live channel, written from its description alone.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use futures_util::StreamExt;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::RequestBuilder;
use tokio::process::Child;
use tokio_tungstenite::tungstenite::Message;

use super::{Home, PATIENCE, Socket, Stream, Value, answer, connect, http, json, now};

pub const SECRET: &str = "a made-up sécret";

/// The /rt routes at an address.
#[derive(Clone)]
pub struct Rt(pub String);

pub struct Watcher(pub Socket);

pub struct Edge {
    pub server: Child,
    pub home: Home,
    pub rt: Rt,
}

pub fn sign(secret: &str, payload: Value) -> String {
    let payload = BASE64.encode(payload.to_string());
    let signature = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes())
        .unwrap()
        .chain_update(&payload)
        .finalize();
    format!("crt1.{payload}.{}", BASE64.encode(signature.into_bytes()))
}

pub fn token(run: &str, scope: &str) -> String {
    sign(
        SECRET,
        json!({"run": run, "scope": scope, "exp": now() + 3600}),
    )
}

/// Of a token, or of a URL that ends in one.
pub fn claims(token: &str) -> Value {
    serde_json::from_slice(&BASE64.decode(token.rsplit('.').nth(1).unwrap()).unwrap()).unwrap()
}

impl Edge {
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
            rt: Rt(address),
        }
    }

    /// Another process on the same data.
    pub async fn twin(&self) -> (Child, Rt) {
        let (server, address) = self
            .home
            .serve(&mut self.home.command(&["edge", "--listen", "127.0.0.1:0"]))
            .await;
        (server, Rt(address))
    }
}

impl Rt {
    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.0)
    }

    pub fn post_with(&self, run: &str, token: &str) -> RequestBuilder {
        http()
            .post(self.url(&format!("/rt/runs/{run}/events")))
            .bearer_auth(token)
    }

    pub fn post(&self, run: &str) -> RequestBuilder {
        self.post_with(run, &token(run, "publish"))
    }

    pub fn batch(&self, run: &str, events: impl Into<Value>) -> RequestBuilder {
        self.post(run).json(&json!({"events": events.into()}))
    }

    pub async fn publish(&self, run: &str, events: impl Into<Value>) -> Value {
        let (status, body) = answer(self.batch(run, events)).await;
        assert_eq!(status, 200, "{body}");
        body
    }

    /// With its token, and `more` of a query.
    pub fn view(&self, run: &str, more: &str) -> String {
        self.url(&format!(
            "/rt/runs/{run}?token={}{more}",
            token(run, "subscribe")
        ))
    }

    pub async fn watch(&self, run: &str, more: &str) -> Watcher {
        Watcher::at(&self.view(run, more)).await.unwrap()
    }

    pub async fn stream(&self, run: &str, more: &str) -> Stream {
        Stream::new(http().get(self.view(run, more)).send().await.unwrap())
    }

    pub async fn snapshot(&self, run: &str) -> Vec<Value> {
        self.watch(run, "").await.snapshot().await
    }
}

impl Watcher {
    pub async fn at(url: &str) -> Result<Self, u16> {
        connect(&url.replacen("http://", "ws://", 1), &[])
            .await
            .map(Self)
    }

    /// The next text, or the code and the reason of the closing.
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

    pub async fn snapshot(&mut self) -> Vec<Value> {
        let snapshot = self.next().await;
        assert_eq!(
            (&snapshot["type"], snapshot.as_object().unwrap().len()),
            (&json!("snapshot"), 2)
        );
        snapshot["events"].as_array().unwrap().clone()
    }

    /// The events that are still to come, and how it closed.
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
