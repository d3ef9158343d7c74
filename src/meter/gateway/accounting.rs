//! Places, renews and settles the hold of one metered call.

use std::convert::Infallible;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::errors;
use super::exchange::{Exchange, Progress, Responder};
use crate::config::seconds;
use crate::limits;
use crate::llm::GatewayError;
use crate::meter::holds::place_when_unblocked;
use crate::protocol::ids::{ChannelId, Epoch, Micros};
use crate::protocol::log::{Event, EventBody, RawEvent, Usage};
use crate::protocol::runs::{Problem, Severity};
use crate::store::{self, Commit, CommitError, Committed, Effect, Fence, Hold};

/// Something that the meter writes to a run's log once, however many calls it applies to.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Notice {
    /// These tools and options were taken out of a request.
    Removed(Vec<String>),
    /// The budget with this error code had no money for a call.
    Shortfall(&'static str),
}

impl Exchange {
    /// Returns the hold that covers the most that the request can cost.
    pub(super) fn new_hold(&self) -> Hold {
        let summary = &self.summary;
        let max_price = self.model.settings().price().map(|price| {
            let (input, output) =
                price.upper_bounds(summary.max_input_tokens, summary.uses_hour_cache);
            (input, Micros(output.0.saturating_mul(summary.replies)))
        });
        let hold = self.model.new_hold(
            self.grant.step.as_deref(),
            self.grant.purpose,
            summary.likely_input_tokens,
            max_price,
        );

        Hold {
            output: summary.output_tokens.clone(),
            // An external agent chooses the model, so one with no price may be any that the
            // provider has. Without caps, such a call is refused.
            token_caps: None,
            life: Some(seconds(self.gateway.models.config.worker.lease_seconds)),
            ..hold
        }
    }

    /// Places the hold, and lowers the request's output limit to what the money buys. Returns the
    /// epoch that the hold was placed in, or `None` for a call that is free.
    pub(super) async fn place_hold(
        &mut self,
        hold: &Hold,
        responder: &Responder,
    ) -> Result<Option<Epoch>, GatewayError> {
        if self.request.route.is_free() {
            return Ok(None);
        }

        let deadline = Instant::now() + limits::HOLD_WAIT;
        let placed = place_when_unblocked(
            || self.try_place_hold(hold, responder, deadline),
            || self.gateway.hold_released.notified(),
        );
        let committed = placed.await.map_err(|error| self.hold_error(error))?;

        self.gateway.logged_notices.insert(self.removal_key(), ());
        self.request
            .limit_output(committed.output_limit, self.model.settings());
        Ok(Some(committed.epoch))
    }

    /// Commits the hold, unless there is no point in it any more.
    ///
    /// That is asked only before a commit, so none is abandoned half-way. A hold that lands just as
    /// its client leaves is released in the usual way.
    async fn try_place_hold(
        &self,
        hold: &Hold,
        responder: &Responder,
        deadline: Instant,
    ) -> Result<Committed, CommitError> {
        let is_closing = self.gateway.closing.is_cancelled();
        if responder.is_closed() || is_closing || Instant::now() > deadline {
            return Err(CommitError::Stopped);
        }

        let events = Vec::from_iter(self.removal_event());
        let effects = vec![Effect::Hold(Box::new(hold.clone()))];
        self.commit(self.grant.fence(), events, effects).await
    }

    /// Explains to the client why no hold was placed.
    fn hold_error(&self, error: CommitError) -> GatewayError {
        match error {
            CommitError::Refused(store::Refusal::InsufficientBudget(shortfall)) => {
                self.grant.set_shortfall(shortfall);
                GatewayError::OutOfCredit(shortfall.to_string())
            }
            CommitError::Refused(store::Refusal::Fenced) => errors::run_ended(),
            CommitError::Refused(refusal) => GatewayError::Invalid(refusal.to_string()),
            CommitError::Stopped if self.gateway.closing.is_cancelled() => {
                GatewayError::Unavailable(error.to_string())
            }
            CommitError::Stopped => {
                GatewayError::Unavailable("other calls hold the money that this one needs".into())
            }
            CommitError::Store(error) => errors::database_failed(&error),
        }
    }

    /// Returns an event that names what was taken out of the request, unless the log has one.
    fn removal_event(&self) -> Option<RawEvent> {
        let is_logged = self
            .gateway
            .logged_notices
            .get(&self.removal_key())
            .is_some();
        if self.summary.removed.is_empty() || is_logged {
            return None;
        }

        let message = format!(
            "The meter took out what the provider would run or charge more for: {}.",
            self.summary.removed.join(", ")
        );
        let problem = Problem::new(Severity::Info, "provider_tools_removed", message)
            .with_repair("A model's `allow` setting can let them through.");
        Some(self.problem_event(problem))
    }

    fn removal_key(&self) -> (ChannelId, Notice) {
        let notice = Notice::Removed(self.summary.removed.clone());
        (self.grant.channel.clone(), notice)
    }

    /// Writes to the run's log, once, that a call was refused for lack of money. Agents show words
    /// of their own in place of the meter's error.
    pub(super) async fn log_shortfall(&self) {
        let Some(shortfall) = self.grant.shortfall() else {
            return;
        };

        let code = shortfall.budget.code();
        let key = (self.grant.channel.clone(), Notice::Shortfall(code));
        if self.gateway.logged_notices.get(&key).is_some() {
            return;
        }
        self.gateway.logged_notices.insert(key, ());

        let message = format!("The meter refused a call: {shortfall}.");
        let event = self.problem_event(Problem::new(Severity::Warning, code, message));
        // The client gets its error whether or not this lands.
        let _ = self
            .commit(self.grant.fence(), vec![event], Vec::new())
            .await;
    }

    /// Returns what the call has used so far, or `None` if the provider has not accepted it.
    pub(super) fn usage(&self, hold: &Hold, progress: &Progress) -> Option<Usage> {
        let tracker = &progress.usage;
        let reported = tracker.reported();
        let has_only_error =
            tracker.has_failed && tracker.output_bytes == 0 && reported.billed.is_none();
        if !progress.may_be_billed || has_only_error {
            return None;
        }

        Some(self.model.usage(hold, reported, tracker.output_bytes))
    }

    /// Keeps the hold from expiring, and stores the usage so far, which stands if this process
    /// dies.
    pub(super) async fn keep_renewing(
        &self,
        hold: &Hold,
        progress: &Mutex<Progress>,
    ) -> Infallible {
        let life = hold.life.unwrap_or_default();
        loop {
            sleep(life / 3).await;

            let usage = self.usage(hold, &progress.lock());
            let renewal = Effect::RenewHold {
                call: hold.call.clone(),
                estimate: Usage {
                    estimated: true,
                    ..usage.unwrap_or_else(|| hold.estimate.clone())
                },
                life,
            };
            // There is time for another renewal before it expires.
            let _ = self.commit(Fence::Open, Vec::new(), vec![renewal]).await;
        }
    }

    /// Settles the hold, or releases it if there is no usage.
    ///
    /// That can be repeated without harm, so it is retried while the database is away. If that
    /// lasts too long, the hold expires, and any node settles it.
    pub(super) async fn settle(&self, hold: &Hold, usage: Option<Usage>) {
        let call = hold.call.clone();
        let effects = vec![match usage {
            Some(usage) => Effect::Settle { call, usage },
            None => Effect::Release(call),
        }];

        for _ in 0..limits::SETTLE_ATTEMPTS {
            let result = self.commit(Fence::Any, Vec::new(), effects.clone()).await;
            let is_database_away = matches!(result, Err(CommitError::Store(_)));
            if !is_database_away || self.gateway.closing.is_cancelled() {
                break;
            }
            sleep(limits::POLL_INTERVAL).await;
        }

        self.gateway.hold_released.notify_waiters();
    }

    fn problem_event(&self, problem: Problem) -> RawEvent {
        let event = Event {
            body: EventBody::Problem(problem),
            step: self.grant.step.clone(),
        };
        event.into()
    }

    async fn commit(
        &self,
        fence: Fence,
        events: Vec<RawEvent>,
        effects: Vec<Effect>,
    ) -> Result<Committed, CommitError> {
        let commit = Commit {
            channel: self.grant.channel.clone(),
            fence,
            events,
            effects,
        };
        self.gateway.events.commit(commit).await
    }
}
