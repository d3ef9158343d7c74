//! What every node tells its operator: `/healthz`, `/readyz` and `/metrics`.

use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use secrecy::ExposeSecret;
use tokio::sync::{Mutex, OnceCell};
use tokio::time::Instant;

use super::http::error::ApiError;
use super::http::extract::bearer;
use crate::bus::Redis;
use crate::config::Config;
use crate::events::Events;
use crate::files::Files;
use crate::metrics::{self, Reading};
use crate::protocol::ids::Digest;
use crate::protocol::operations::{Readiness, ReadyCheck};
use crate::protocol::team::TokenScope;
use crate::queue::Disk;
use crate::store::Store;
use crate::{limits, sandbox};

pub struct Health {
    pub config: Arc<Config>,
    pub store: Store,
    pub files: Files,
    pub events: Events,
    pub redis: Option<Arc<Redis>>,
    pub disk: Arc<Disk>,
    /// Of a node that has a worker.
    pub cache: Option<PathBuf>,
    pub serves_api: bool,
    pub memory: Memory,
}

#[derive(Default)]
pub struct Memory {
    /// Anyone may ask, so the dependencies are tried once a second at most.
    last: Mutex<Option<(Instant, Readiness)>>,
    sandbox_started: OnceCell<()>,
}

pub fn alive() -> Router {
    Router::new().route(
        "/healthz",
        get(async || Json(serde_json::json!({"ok": true}))),
    )
}

pub fn router(health: Arc<Health>) -> Router {
    Router::new()
        .route("/readyz", get(get_readiness))
        .route("/metrics", get(get_metrics))
        .with_state(health)
        .merge(alive())
}

impl Health {
    /// Only what the node cannot do its job without is required. One that serves previews can without a sandbox or free disk.
    pub async fn readiness(&self) -> Readiness {
        let mut last = self.memory.last.lock().await;
        if let Some((_, readiness)) = last.as_ref().filter(|(at, _)| at.elapsed() < limits::POLL) {
            return readiness.clone();
        }

        let sandbox = async {
            let cache = self.cache.as_ref()?;
            Some(
                passes(
                    "sandbox",
                    self.memory
                        .sandbox_started
                        .get_or_try_init(|| sandbox::try_one(&self.config.sandbox, cache)),
                )
                .await,
            )
        };

        let (database, storage, sandbox) = tokio::join!(
            passes("database", self.store.check()),
            passes("storage", self.files.blobs.check()),
            sandbox
        );
        let all = [
            ("database", Some(database), true),
            ("storage", Some(storage), true),
            (
                "redis",
                self.redis.as_ref().map(|redis| redis.is_up()),
                false,
            ),
            ("disk", Some(!self.disk.is_low()), !self.serves_api),
            ("sandbox", sandbox, !self.serves_api),
        ];
        let checks = all.into_iter().filter_map(|(name, ok, required)| {
            Some(ReadyCheck {
                name: name.into(),
                ok: ok?,
                required,
            })
        });
        let checks: Vec<_> = checks.collect();
        let readiness = Readiness {
            ok: checks.iter().all(|check| check.ok || !check.required),
            checks,
        };

        last.insert((Instant::now(), readiness)).1.clone()
    }

    async fn admit(&self, headers: &HeaderMap) -> Result<(), ApiError> {
        if let Some(given) = bearer(headers).map(Digest::of)
            && (self
                .config
                .metrics_token
                .iter()
                .any(|token| Digest::of(token.expose_secret()) == given)
                || self
                    .store
                    .user_of_token(&given)
                    .await?
                    .is_some_and(|(user, scope)| user.admin && scope == TokenScope::All))
        {
            return Ok(());
        }
        Err(ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", "metrics need a token").hint(
            "Send `Authorization: Bearer TOKEN`, with the setting `metrics_token` or an administrator's API token.",
        ))
    }
}

/// The cause goes to the log, since it may name paths and hosts.
async fn passes<T, E: std::fmt::Display>(
    name: &str,
    check: impl Future<Output = Result<T, E>>,
) -> bool {
    let error = match tokio::time::timeout(limits::READY_TIME, check).await {
        Ok(Ok(_)) => return true,
        Ok(Err(error)) => error.to_string(),
        Err(late) => late.to_string(),
    };
    tracing::warn!(check = name, error, "a readiness check failed");
    false
}

async fn get_readiness(State(health): State<Arc<Health>>) -> Response {
    let readiness = health.readiness().await;
    (
        if readiness.ok {
            StatusCode::OK
        } else {
            StatusCode::SERVICE_UNAVAILABLE
        },
        Json(readiness),
    )
        .into_response()
}

/// With the database away, those that come from it are left out.
async fn get_metrics(
    State(health): State<Arc<Health>>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    health.admit(&headers).await?;
    let one = |name, help, value: i64| Reading(name, help, vec![(Vec::new(), value)]);
    let checks = health
        .readiness()
        .await
        .checks
        .into_iter()
        .map(|check| (vec![("check", check.name)], check.ok.into()));

    let mut readings = vec![
        Reading(
            "ready",
            "Whether each check of /readyz passes",
            checks.collect(),
        ),
        one(
            "readers",
            "Streams that follow a channel in this process",
            health.events.all_readers() as i64,
        ),
    ];
    readings.extend(health.disk.free_bytes().map(|free| {
        one(
            "disk_free_bytes",
            "On this node's fullest disk",
            free as i64,
        )
    }));

    let shared = async { tokio::try_join!(health.store.queue_depth(), health.store.workers()) };
    if let Ok(Ok((queue, workers))) = tokio::time::timeout(limits::READY_TIME, shared).await {
        let states = [
            ("queued", queue.queued),
            ("running", queue.running),
            ("waiting", queue.waiting),
        ];
        let depths = states.map(|(status, count)| (vec![("status", status.to_owned())], count));
        readings.extend([
            Reading("queue_depth", "Runs of the whole server", depths.into()),
            one(
                "queue_oldest_seconds",
                "The age of the oldest queued run",
                queue.oldest_millis / 1000,
            ),
            one(
                "workers",
                "Live workers of the whole server",
                workers.iter().filter(|worker| worker.alive).count() as i64,
            ),
        ]);
    }

    Ok((
        [(header::CONTENT_TYPE, metrics::CONTENT_TYPE)],
        metrics::render(readings),
    )
        .into_response())
}
