//! The meter as outside agents meet it: providers' own routes, under a run's base URL.

mod exchange;
mod frames;
mod room;

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::Request;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::exchange::Exchange;
use super::{ModelError, Models, Purpose};
use crate::config::seconds;
use crate::events::Events;
use crate::limits;
use crate::llm::{Foreign, Refusal, Route};
use crate::protocol::ids::{ChannelId, Digest, Epoch};
use crate::protocol::models::Api;
use crate::store::{Commit, Effect, Fence, Shortfall, StoreError};
use crate::token::Holder;

/// For calls under way at shutdown. What is left then is settled by estimate.
const GRACE: Duration = Duration::from_secs(4);

const SANDBOX: &str = "sandbox:";

/// A cheap handle. [`Self::run`] must be running.
#[derive(Clone)]
pub struct Gateway(Arc<Shared>);

struct Shared {
    models: Models,
    events: Events,
    calls: TaskTracker,
    closing: CancellationToken,
    released: Notify,
    rooms: room::Rooms,

    /// The removals and shortfalls that a channel has been told of.
    told: quick_cache::sync::Cache<(ChannelId, Vec<String>), ()>,
}

/// What a caller has shown that it may spend on.
#[derive(Clone)]
pub struct Pass {
    pub channel: ChannelId,
    /// For an agent in a worker's sandbox, whose right ends with the worker's.
    epoch: Option<Epoch>,
    /// The session or API token that fetched a mirror's token, with which that ends.
    credential: Option<Digest>,
    step: Option<String>,
    purpose: Purpose,
    shortfall: Arc<Mutex<Option<Shortfall>>>,
}

impl Pass {
    pub fn new(channel: ChannelId, epoch: Option<Epoch>) -> Self {
        Self {
            channel,
            epoch,
            credential: None,
            step: None,
            purpose: Purpose::Work,
            shortfall: Arc::default(),
        }
    }

    /// The pass that a signed token stands for.
    pub fn of(channel: ChannelId, holder: Option<Holder>) -> Self {
        let epoch = holder
            .as_ref()
            .and_then(|holder| holder.name.strip_prefix(SANDBOX)?.parse().ok());
        Self {
            credential: holder.and_then(|holder| holder.credential),
            ..Self::new(channel, epoch.map(Epoch))
        }
    }

    /// The holder of a sandbox's token.
    pub fn holder(epoch: Epoch) -> Holder {
        Holder::named(format!("{SANDBOX}{}", epoch.0))
    }

    fn fence(&self) -> Fence {
        self.epoch.map_or(Fence::Open, Fence::At)
    }

    pub fn in_step(self, step: &str, purpose: Purpose) -> Self {
        Self {
            step: Some(step.to_owned()),
            purpose,
            ..self
        }
    }

    /// The last time that there was no money for a call.
    pub fn shortfall(&self) -> Option<Shortfall> {
        *self.shortfall.lock()
    }
}

impl Gateway {
    pub fn new(models: Models, events: Events) -> Self {
        let told = quick_cache::sync::Cache::new(4096);
        Self(Arc::new(Shared {
            models,
            events,
            calls: TaskTracker::new(),
            closing: CancellationToken::new(),
            released: Notify::new(),
            rooms: room::Rooms::default(),
            told,
        }))
    }

    /// Settles the holds of nodes that have gone. After `stop`, it returns when every call of its own is settled.
    pub async fn run(self, stop: CancellationToken) {
        let Shared {
            models,
            events,
            calls,
            closing,
            ..
        } = &*self.0;

        let sweep = async {
            loop {
                tokio::time::sleep(seconds(models.config.worker.lease_seconds) / 3).await;
                for channel in models
                    .store
                    .channels_with_expired_holds()
                    .await
                    .unwrap_or_default()
                {
                    let _ = events
                        .commit(Commit {
                            channel,
                            fence: Fence::Any,
                            events: Vec::new(),
                            effects: vec![Effect::SettleExpired],
                        })
                        .await;
                }
            }
        };

        stop.run_until_cancelled(sweep).await;
        calls.close();
        let _ = tokio::time::timeout(GRACE, calls.wait()).await;
        closing.cancel();
        calls.wait().await;
    }

    /// `path` is what follows the run's base URL. `admit` judges the tokens that the request came with.
    pub async fn answer(
        &self,
        path: &str,
        request: Request,
        admit: impl FnOnce(&[String]) -> Result<Pass, Refusal>,
    ) -> Response {
        let route = Route::of(path).filter(|_| request.method() == Method::POST);
        let api = route.as_ref().map_or(Api::Anthropic, |route| route.api);
        let answer = async {
            let pass = admit(&tokens(
                request.headers(),
                request.uri().query().unwrap_or_default(),
            ))?;
            if let Some(credential) = &pass.credential
                && !self.0.models.store.is_live_credential(credential).await?
            {
                return Err(Refusal::Unauthorized(
                    "the sign-in or API token that this token came from was revoked".into(),
                ));
            }

            match route {
                Some(route) => self.call(pass, route, request).await,
                None if path == "spend" && request.method() == Method::GET => {
                    self.spend(&pass.channel).await
                }
                None => Err(Refusal::NotFound("the meter has no such route".into())),
            }
        };

        answer.await.unwrap_or_else(|refusal| refuse(api, &refusal))
    }

    async fn spend(&self, channel: &ChannelId) -> Result<Response, Refusal> {
        let models = &self.0.models;
        let mut spend = self.0.models.store.spend(channel).await?;
        spend
            .budget_micros
            .get_or_insert(models.config.budgets.default_budget());
        Ok(Json(spend).into_response())
    }

    async fn call(&self, pass: Pass, route: Route, request: Request) -> Result<Response, Refusal> {
        let Shared { models, calls, .. } = &*self.0;
        let (asked, body) = request.into_parts();
        let quiet = seconds(models.config.channels.quiet_seconds);
        let channel = models.store.find_or_open(&pass.channel, quiet).await?;

        if channel.closed
            || channel.finished
            || pass.epoch.is_some_and(|epoch| epoch != channel.epoch)
        {
            return Err(ended());
        }

        if channel.foreign {
            models
                .store
                .keep_foreign_channel(&pass.channel, quiet)
                .await?;
        }

        if asked
            .headers
            .get(header::CONTENT_ENCODING)
            .is_some_and(|coding| coding != "identity")
        {
            return Err(Refusal::Invalid(
                "the meter takes no compressed body".into(),
            ));
        }

        let length = asked
            .headers
            .get(header::CONTENT_LENGTH)
            .and_then(|length| length.to_str().ok()?.parse().ok());
        let mut room = self
            .0
            .rooms
            .enter(&pass.channel, length.unwrap_or(limits::METERED_BYTES))
            .await?;
        let too_large = || {
            Refusal::TooLarge(format!(
                "the body is larger than {} MiB, or did not arrive in time",
                limits::METERED_BYTES >> 20
            ))
        };

        let body = tokio::time::timeout(
            limits::WRITE_TIMEOUT * 2,
            axum::body::to_bytes(body, limits::METERED_BYTES),
        )
        .await;
        let body = body.ok().and_then(Result::ok).ok_or_else(too_large)?;
        room::shrink(&mut room, body.len());
        let mut request = Foreign::parse(route, &body)?;
        let model = models
            .named(channel.user.as_ref(), request.route.api, request.model())
            .await?;
        let vetted = request.vet(model.settings())?;

        // A task of its own, so that the call is settled although its client has left.
        let (answer, answered) = oneshot::channel();
        calls.spawn(
            Exchange {
                shared: self.0.clone(),
                pass,
                user: channel.user,
                model,
                request,
                vetted,
                asked,
                _room: room,
            }
            .run(answer),
        );
        answered
            .await
            .unwrap_or_else(|_| Err(Refusal::Unavailable("the server is shutting down".into())))
    }
}

/// From each place where a real client puts its key. Some send two, of which one is not ours.
fn tokens(headers: &HeaderMap, query: &str) -> Vec<String> {
    let sent = ["authorization", "x-api-key", "x-goog-api-key", "api-key"]
        .into_iter()
        .filter_map(|name| headers.get(name)?.to_str().ok());
    let in_query = url::form_urlencoded::parse(query.as_bytes())
        .filter(|(name, _)| name == "key")
        .map(|(_, token)| token.into_owned());
    sent.filter_map(|value| value.split_whitespace().last())
        .map(str::to_owned)
        .chain(in_query)
        .collect()
}

fn refuse(api: Api, refusal: &Refusal) -> Response {
    let (status, retry, body) = refusal.answer(api);
    (
        StatusCode::from_u16(status).unwrap_or_default(),
        [("x-should-retry", retry.to_string())],
        Json(body),
    )
        .into_response()
}

fn ended() -> Refusal {
    Refusal::Unauthorized("the run has ended, and its token with it".into())
}

fn unavailable(cause: &dyn std::fmt::Display) -> Refusal {
    tracing::error!(%cause, "a metered call failed");
    Refusal::Unavailable("the server cannot use its database".into())
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        unavailable(&error)
    }
}

impl From<ModelError> for Refusal {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Store(error) => error.into(),
            ModelError::Key(_) => Self::Unauthorized(error.to_string()),
            _ => Self::NotFound(error.to_string()),
        }
    }
}
