//! The meter as external agents meet it: providers' own routes, under a run's base URL.
//!
//! This file authorises and reads a request. Each call then runs as a task of its own, in
//! `exchange.rs`, which places and settles its hold (`accounting.rs`) and passes the provider's
//! response on (`relay.rs`).

mod accounting;
mod body_budget;
mod errors;
mod exchange;
mod frames;
mod grant;
mod relay;

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, Method, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use quick_cache::sync::Cache;
use tokio::sync::{Notify, oneshot};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::accounting::Notice;
use self::body_budget::{BodyBudgets, BodyPermit};
use self::exchange::Exchange;
use super::Models;
use crate::config::seconds;
use crate::events::Events;
use crate::limits;
use crate::llm::{ClientApi, ExternalRequest, GatewayError, Route};
use crate::protocol::ids::{ChannelId, UserId};
use crate::store::{Commit, Effect, Fence};

pub use self::grant::MeterGrant;

/// How long calls may go on at shutdown. Those that are left are then settled by estimate.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(4);
const REMEMBERED_NOTICES: usize = 4096;

/// A cheap handle to the gateway, which works only while [`Self::run`] is running.
#[derive(Clone)]
pub struct Gateway(Arc<GatewayState>);

struct GatewayState {
    models: Models,
    events: Events,
    /// The task of each call that is under way.
    calls: TaskTracker,
    /// Cancelled when the calls that are left at shutdown must stop.
    closing: CancellationToken,
    /// Wakes the calls that wait for money which another call held.
    hold_released: Notify,
    body_budgets: BodyBudgets,
    /// The notices that are already in each run's log, so that none is written twice.
    logged_notices: Cache<(ChannelId, Notice), ()>,
}

impl Gateway {
    pub fn new(models: Models, events: Events) -> Self {
        Self(Arc::new(GatewayState {
            models,
            events,
            calls: TaskTracker::new(),
            closing: CancellationToken::new(),
            hold_released: Notify::new(),
            body_budgets: BodyBudgets::default(),
            logged_notices: Cache::new(REMEMBERED_NOTICES),
        }))
    }

    /// Settles the holds of nodes that have gone. After `stop` is cancelled, it returns once every
    /// call of its own is settled.
    pub async fn run(self, stop: CancellationToken) {
        stop.run_until_cancelled(self.settle_expired_holds()).await;

        let GatewayState { calls, closing, .. } = &*self.0;
        calls.close();
        let _ = timeout(SHUTDOWN_GRACE, calls.wait()).await;
        closing.cancel();
        calls.wait().await;
    }

    /// Handles a request whose `path` is what follows the run's base URL. `authorize` turns the
    /// tokens that the request came with into a grant, or refuses them.
    pub async fn handle(
        &self,
        path: &str,
        request: Request,
        authorize: impl FnOnce(&[String]) -> Result<MeterGrant, GatewayError>,
    ) -> Response {
        let route = match *request.method() {
            Method::POST => Route::parse(path),
            _ => None,
        };
        let api = route
            .as_ref()
            .map_or(ClientApi::Anthropic, |route| route.api);

        let query = request.uri().query().unwrap_or_default();
        let result = match authorize(&find_tokens(request.headers(), query)) {
            Ok(grant) => self.dispatch(grant, path, route, request).await,
            Err(error) => Err(error),
        };
        result.unwrap_or_else(|error| errors::response(&error, api))
    }

    async fn dispatch(
        &self,
        grant: MeterGrant,
        path: &str,
        route: Option<Route>,
        request: Request,
    ) -> Result<Response, GatewayError> {
        if let Some(credential) = &grant.credential
            && !self.0.models.store.is_live_credential(credential).await?
        {
            return Err(GatewayError::Unauthorized(
                "the sign-in or API token that this token came from was revoked".into(),
            ));
        }

        if let Some(route) = route {
            self.call_model(grant, route, request).await
        } else if path == "spend" && request.method() == Method::GET {
            self.report_spend(&grant.channel).await
        } else {
            Err(GatewayError::NotFound("the meter has no such route".into()))
        }
    }

    /// Responds with what a run has spent, and its budget.
    async fn report_spend(&self, channel: &ChannelId) -> Result<Response, GatewayError> {
        let models = &self.0.models;
        let mut spend = models.store.spend(channel).await?;
        let default_budget = models.config.budgets.default_budget();
        spend.budget_micros.get_or_insert(default_budget);

        Ok(Json(spend).into_response())
    }

    /// Reads and checks a request for a model, starts its call, and waits for the response to
    /// begin.
    async fn call_model(
        &self,
        grant: MeterGrant,
        route: Route,
        request: Request,
    ) -> Result<Response, GatewayError> {
        let (head, body) = request.into_parts();
        let user = self.open_channel(&grant).await?;
        let (body, body_permit) = self.read_body(&grant.channel, &head.headers, body).await?;

        let mut request = ExternalRequest::parse(route, &body)?;
        let model = self
            .0
            .models
            .find_for_agent(user.as_ref(), request.route.api.into(), request.model())
            .await?;
        let summary = request.prepare(model.settings())?;

        let exchange = Exchange {
            gateway: self.0.clone(),
            grant,
            user,
            model,
            request,
            summary,
            head,
            _body_permit: body_permit,
        };

        // It gets a task of its own, so that it is settled even if the client leaves.
        let (responder, response) = oneshot::channel();
        self.0.calls.spawn(exchange.run(responder));
        response.await.map_err(|_| errors::shutting_down())?
    }

    /// Checks that a grant's run is still going, and returns its user. The call counts as activity
    /// on a channel that would otherwise expire.
    async fn open_channel(&self, grant: &MeterGrant) -> Result<Option<UserId>, GatewayError> {
        let Models { config, store, .. } = &self.0.models;
        let quiet = seconds(config.channels.quiet_seconds);
        let channel = store.find_or_create_channel(&grant.channel, quiet).await?;

        let is_superseded = grant.epoch.is_some_and(|epoch| epoch != channel.epoch);
        if channel.closed || channel.finished || is_superseded {
            return Err(errors::run_ended());
        }

        if channel.foreign {
            store.keep_foreign_channel(&grant.channel, quiet).await?;
        }
        Ok(channel.user)
    }

    /// Reads a request's whole body, once the run's budget for bodies has room for it.
    async fn read_body(
        &self,
        channel: &ChannelId,
        headers: &HeaderMap,
        body: Body,
    ) -> Result<(Bytes, BodyPermit), GatewayError> {
        let encoding = headers.get(header::CONTENT_ENCODING);
        if encoding.is_some_and(|encoding| encoding != "identity") {
            let message = "the meter takes no compressed body";
            return Err(GatewayError::Invalid(message.into()));
        }

        let expected_bytes = content_length(headers).unwrap_or(limits::METERED_BYTES);
        let mut permit = self.0.body_budgets.reserve(channel, expected_bytes).await?;

        let reading = axum::body::to_bytes(body, limits::METERED_BYTES);
        let Ok(Ok(body)) = timeout(limits::WRITE_TIMEOUT * 2, reading).await else {
            return Err(GatewayError::TooLarge(format!(
                "the body is larger than {} MiB, or did not arrive in time",
                limits::METERED_BYTES >> 20
            )));
        };

        permit.shrink_to(body.len());
        Ok((body, permit))
    }

    /// Settles every hold that has not been renewed in time. It never returns.
    async fn settle_expired_holds(&self) {
        let GatewayState { models, events, .. } = &*self.0;
        loop {
            tokio::time::sleep(seconds(models.config.worker.lease_seconds) / 3).await;

            // Whatever fails here is tried again in the next round.
            let channels = models.store.channels_with_expired_holds().await;
            for channel in channels.unwrap_or_default() {
                let commit = Commit {
                    channel,
                    fence: Fence::Any,
                    events: Vec::new(),
                    effects: vec![Effect::SettleExpired],
                };
                let _ = events.commit(commit).await;
            }
        }
    }
}

/// Returns what is in each place where a real client puts its key. Some clients send two keys, of
/// which one is not ours.
fn find_tokens(headers: &HeaderMap, query: &str) -> Vec<String> {
    let mut tokens = Vec::new();
    for name in ["authorization", "x-api-key", "x-goog-api-key", "api-key"] {
        if let Some(value) = header_text(headers, name)
            && let Some(token) = value.split_whitespace().last()
        {
            tokens.push(token.to_owned());
        }
    }

    for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
        if name == "key" {
            tokens.push(value.into_owned());
        }
    }

    tokens
}

fn content_length(headers: &HeaderMap) -> Option<usize> {
    header_text(headers, "content-length")?.parse().ok()
}

fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
