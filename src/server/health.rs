//! The routes by which every node reports to its operator: `/healthz`, `/readyz` and `/metrics`.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use secrecy::ExposeSecret;
use serde_json::json;
use tokio::sync::{Mutex, OnceCell};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::http::error::ApiError;
use super::http::extract::bearer_token;
use crate::bus::Redis;
use crate::config::Config;
use crate::events::Events;
use crate::files::Files;
use crate::metrics::{self, GaugeReading};
use crate::protocol::ids::Digest;
use crate::protocol::operations::{Readiness, ReadyCheck};
use crate::protocol::team::TokenScope;
use crate::queue::Disk;
use crate::sandbox::SandboxError;
use crate::store::{Store, StoreError};
use crate::{limits, sandbox};

/// The dependencies that a node's health is judged by.
pub struct Health {
    pub config: Arc<Config>,
    pub store: Store,
    pub files: Files,
    pub events: Events,
    pub redis: Option<Arc<Redis>>,
    pub disk: Arc<Disk>,
    /// The cache folder, if the node has a worker and so needs a sandbox.
    pub worker_cache: Option<PathBuf>,
    pub serves_api: bool,
    pub results: CachedResults,
}

/// The results of earlier checks.
#[derive(Default)]
pub struct CachedResults {
    /// Anyone may ask for `/readyz`, so the dependencies are tried once a second at most.
    readiness: Mutex<Option<(Instant, Readiness)>>,
    /// Set once a sandbox has started, after which no other is tried.
    sandbox_started: OnceCell<()>,
    /// The trial that is under way. Containers may take longer to start than one check waits.
    sandbox_trial: Mutex<Option<AbortOnDropHandle<Result<(), SandboxError>>>>,
}

/// Returns the router of `/healthz` alone, which needs no dependency.
pub fn liveness_router() -> Router {
    Router::new().route("/healthz", get(async || Json(json!({"ok": true}))))
}

/// Returns the router of all three routes.
pub fn router(health: Arc<Health>) -> Router {
    Router::new()
        .route("/readyz", get(get_readiness))
        .route("/metrics", get(get_metrics))
        .with_state(health)
        .merge(liveness_router())
}

impl Health {
    /// Returns whether the node can do its job, with the result of each check.
    pub async fn readiness(&self) -> Readiness {
        let mut cached = self.results.readiness.lock().await;
        if let Some((checked_at, readiness)) = &*cached
            && checked_at.elapsed() < limits::POLL_INTERVAL
        {
            return readiness.clone();
        }

        let checks = self.run_checks().await;
        let readiness = Readiness {
            ok: checks.iter().all(|check| check.ok || !check.required),
            checks,
        };
        *cached = Some((Instant::now(), readiness.clone()));

        readiness
    }

    /// Tries each dependency. Only those that the node cannot do its job without are required.
    async fn run_checks(&self) -> Vec<ReadyCheck> {
        let (database, storage, sandbox) = tokio::join!(
            passes("database", self.store.check()),
            passes("storage", self.files.blobs.check()),
            self.check_sandbox()
        );
        let check = |name: &str, ok, required| ReadyCheck {
            name: name.into(),
            ok,
            required,
        };

        // A node that serves the API can still serve previews with no sandbox or free disk.
        let is_worker_only = !self.serves_api;

        let mut checks = vec![
            check("database", database, true),
            check("storage", storage, true),
        ];
        if let Some(redis) = &self.redis {
            checks.push(check("redis", redis.is_up(), false));
        }
        checks.push(check("disk", !self.disk.is_low(), is_worker_only));
        if let Some(sandbox) = sandbox {
            checks.push(check("sandbox", sandbox, is_worker_only));
        }

        checks
    }

    /// Returns whether a sandbox has been able to start, or `None` if the node needs none.
    async fn check_sandbox(&self) -> Option<bool> {
        let cache = self.worker_cache.as_ref()?;
        let start = || self.try_sandbox(cache);

        Some(
            passes(
                "sandbox",
                self.results.sandbox_started.get_or_try_init(start),
            )
            .await,
        )
    }

    /// Starts a trial of the sandbox unless one is under way, and waits for its result.
    async fn try_sandbox(&self, cache: &Path) -> Result<(), SandboxError> {
        let mut under_way = self.results.sandbox_trial.lock().await;
        let trial = under_way.get_or_insert_with(|| {
            let config = self.config.clone();
            let cache = cache.to_owned();
            let trial = async move { sandbox::self_test(&config.sandbox, &cache).await.map(drop) };
            AbortOnDropHandle::new(tokio::spawn(trial))
        });

        let result = trial.await;
        *under_way = None;
        result.unwrap_or(Err(SandboxError::Died))
    }

    /// Returns whether a request has the `metrics_token`, or an administrator's API token.
    async fn may_read_metrics(&self, headers: &HeaderMap) -> Result<bool, StoreError> {
        let Some(given) = bearer_token(headers).map(Digest::of) else {
            return Ok(false);
        };
        if let Some(token) = &self.config.metrics_token
            && Digest::of(token.expose_secret()) == given
        {
            return Ok(true);
        }

        let member = self.store.user_of_token(&given).await?;
        Ok(member.is_some_and(|(user, scope)| user.admin && scope == TokenScope::All))
    }

    /// Returns the metrics of this node alone.
    async fn node_metrics(&self) -> Vec<GaugeReading> {
        let checks = self.readiness().await.checks;
        let checks = checks
            .into_iter()
            .map(|check| (vec![("check", check.name)], check.ok.into()))
            .collect();

        let mut readings = vec![
            GaugeReading("ready", "Whether each check of /readyz passes", checks),
            gauge(
                "readers",
                "Streams that follow a channel in this process",
                self.events.total_reader_count() as i64,
            ),
        ];
        if let Some(free) = self.disk.free_bytes() {
            readings.push(gauge(
                "disk_free_bytes",
                "On this node's fullest disk",
                free as i64,
            ));
        }

        readings
    }

    /// Returns the metrics of the whole server, which come from the database.
    async fn server_metrics(&self) -> Result<Vec<GaugeReading>, StoreError> {
        let (queue, workers) = tokio::try_join!(self.store.queue_depth(), self.store.workers())?;
        let depth = |status: &str, count| (vec![("status", status.to_owned())], count);
        let depths = vec![
            depth("queued", queue.queued),
            depth("running", queue.running),
            depth("waiting", queue.waiting),
        ];
        let live_workers = workers.iter().filter(|worker| worker.alive).count();

        Ok(vec![
            GaugeReading("queue_depth", "Runs of the whole server", depths),
            gauge(
                "queue_oldest_seconds",
                "The age of the oldest queued run",
                queue.oldest_millis / 1000,
            ),
            gauge(
                "workers",
                "Live workers of the whole server",
                live_workers as i64,
            ),
        ])
    }
}

/// Returns whether a check succeeds in time. The cause of a failure goes only to the log, since it
/// may name paths and hosts.
async fn passes<T, E: Display>(name: &str, check: impl Future<Output = Result<T, E>>) -> bool {
    let error = match tokio::time::timeout(limits::READY_CHECK_TIMEOUT, check).await {
        Ok(Ok(_)) => return true,
        Ok(Err(error)) => error.to_string(),
        Err(elapsed) => elapsed.to_string(),
    };

    tracing::warn!(check = name, error, "a readiness check failed");
    false
}

/// Returns a metric that has one value and no labels.
fn gauge(name: &'static str, help: &'static str, value: i64) -> GaugeReading {
    GaugeReading(name, help, vec![(Vec::new(), value)])
}

async fn get_readiness(State(health): State<Arc<Health>>) -> (StatusCode, Json<Readiness>) {
    let readiness = health.readiness().await;
    let status = if readiness.ok {
        StatusCode::OK
    } else {
        StatusCode::SERVICE_UNAVAILABLE
    };

    (status, Json(readiness))
}

async fn get_metrics(
    State(health): State<Arc<Health>>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    if !health.may_read_metrics(&headers).await? {
        let hint = "Send `Authorization: Bearer TOKEN`, with the setting `metrics_token` or an \
                    administrator's API token.";
        return Err(ApiError::unauthorized("metrics need a token").hint(hint));
    }

    // While the database is away, the metrics that come from it are left out.
    let mut readings = health.node_metrics().await;
    if let Ok(Ok(more)) =
        tokio::time::timeout(limits::READY_CHECK_TIMEOUT, health.server_metrics()).await
    {
        readings.extend(more);
    }

    let headers = [(header::CONTENT_TYPE, metrics::CONTENT_TYPE)];
    Ok((headers, metrics::render(readings)).into_response())
}
