//! Rate limits: a sliding window for each scope and each user or address, in this process's memory and, with Redis, in that
//! as well. The process's own count goes on beside the shared one, so it is there when Redis goes down.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;

use super::error::ApiError;
use crate::bus::Redis;
use crate::config::{Config, Limit};

const MINUTE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Messages,
    QuotaReads,
    Uploads,
    Transfers,
    Enhancements,
    KeyChanges,
    Github,
    SignIns,
    FailedSignIns,
    AppRequests,
    VisitorRequests,
    AppWrites,
    VisitorWrites,
}

/// A limit, with the name and the length of its period.
type Rule = (Limit, &'static str, Duration);

pub struct RateLimiter {
    config: Arc<Config>,
    redis: Option<Arc<Redis>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// When each request was let through, oldest first.
    taken: HashMap<(Scope, String), VecDeque<Instant>>,
    /// Idle entries are dropped whenever the map has doubled.
    sweep_at: usize,
}

impl Scope {
    /// Its name, and its rules. It allocates nothing, since every request to an app asks.
    fn rules(
        self,
        Config {
            limits,
            preview,
            data,
            ..
        }: &Config,
    ) -> (&'static str, [Rule; 2]) {
        const NONE: Rule = (Limit(0), "", Duration::ZERO);
        let minute = |limit| [(limit, "minute", MINUTE), NONE];
        let quarter = |limit| [(limit, "15_minutes", 15 * MINUTE), NONE];

        match self {
            Self::Messages => ("messages", minute(limits.messages_per_minute)),
            Self::QuotaReads => ("quota_reads", minute(limits.quota_reads_per_minute)),
            Self::Uploads => ("uploads", minute(limits.uploads_per_minute)),
            Self::Transfers => ("transfers", minute(limits.transfers_per_minute)),
            Self::Enhancements => ("enhancements", minute(limits.enhancements_per_minute)),
            Self::KeyChanges => ("key_changes", quarter(limits.key_changes_per_15_minutes)),
            Self::Github => (
                "github",
                [
                    minute(limits.github_per_minute)[0],
                    (limits.github_per_day, "day", 24 * 60 * MINUTE),
                ],
            ),
            Self::SignIns => ("sign_ins", minute(limits.sign_ins_per_minute)),
            Self::FailedSignIns => (
                "failed_sign_ins",
                quarter(limits.failed_sign_ins_per_15_minutes),
            ),
            Self::AppRequests => ("requests", minute(preview.requests_per_minute)),
            Self::VisitorRequests => (
                "visitor_requests",
                minute(preview.visitor_requests_per_minute),
            ),
            Self::AppWrites => ("writes", minute(data.writes_per_minute)),
            Self::VisitorWrites => ("visitor_writes", minute(data.visitor_writes_per_minute)),
        }
    }

    fn memory(self, config: &Config) -> Duration {
        let rules = self
            .rules(config)
            .1
            .into_iter()
            .filter(|rule| rule.0.get().is_some());
        rules.map(|rule| rule.2).max().unwrap_or_default()
    }
}

impl RateLimiter {
    pub fn new(config: Arc<Config>, redis: Option<Arc<Redis>>) -> Self {
        Self {
            config,
            redis,
            state: Mutex::default(),
        }
    }

    /// Counts one request. A refused one is not counted, so `Retry-After` holds however often the client tries.
    pub async fn take(&self, scope: Scope, who: &(impl ToString + Sync)) -> Result<(), ApiError> {
        let (name, rules) = scope.rules(&self.config);
        let set = || rules.iter().filter(|rule| rule.0.get().is_some());
        let limits = || set().map(|(limit, _, length)| (limit.0, *length));

        if set().next().is_none() {
            return Ok(());
        }

        let mut refusal = self.take_here(scope, who.to_string(), limits());
        if let (None, Some(redis)) = (refusal, &self.redis) {
            let who = who.to_string();
            let limits = Vec::from_iter(limits());
            refusal = Box::pin(redis.take(&format!("{name} {who}"), &limits))
                .await
                .inspect(|_| self.forgive_here(scope, &who));
        }

        let Some((wait, &(Limit(limit), period, _))) =
            refusal.and_then(|(wait, place)| Some((wait, set().nth(place)?)))
        else {
            return Ok(());
        };

        let table = match scope {
            Scope::AppRequests | Scope::VisitorRequests => "preview",
            Scope::AppWrites | Scope::VisitorWrites => "data",
            _ => "limits",
        };

        // An app's visitors would flood the log, and its name is a secret.
        if table == "limits" {
            tracing::warn!(
                security = "rate_limit",
                scope = name,
                who = who.to_string(),
                "refused a request"
            );
        }

        let seconds = wait.as_millis().div_ceil(1000);
        let message =
            format!("too many requests: the limit is {limit} ({table}.{name}_per_{period})");
        Err(
            ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", message)
                .hint(format!(
                    "Try again in {}.",
                    indicatif::HumanDuration(Duration::from_secs(seconds as u64))
                ))
                .header("ratelimit-scope", name)
                .header("retry-after", seconds),
        )
    }

    /// Takes back the last request, for a scope that counts failures.
    pub async fn forgive(&self, scope: Scope, who: &(impl ToString + Sync)) {
        self.forgive_here(scope, &who.to_string());
        if let Some(redis) = &self.redis {
            redis
                .forgive(&format!(
                    "{} {}",
                    scope.rules(&self.config).0,
                    who.to_string()
                ))
                .await;
        }
    }

    /// As [`Redis::take`].
    fn take_here(
        &self,
        scope: Scope,
        who: String,
        limits: impl Iterator<Item = (u32, Duration)>,
    ) -> Option<(Duration, usize)> {
        let mut state = self.lock();
        let now = Instant::now();

        if state.taken.len() > state.sweep_at {
            state.taken.retain(|(scope, _), times| {
                times
                    .back()
                    .is_some_and(|last| now - *last < scope.memory(&self.config))
            });
            state.sweep_at = state.taken.len() * 2;
        }

        let times = state.taken.entry((scope, who)).or_default();
        let memory = scope.memory(&self.config);
        while times.pop_front_if(|time| now - *time >= memory).is_some() {}

        let waits = limits.enumerate().filter_map(|(place, (count, length))| {
            let oldest = times[times.len().checked_sub(count as usize)?];
            Some((
                length
                    .checked_sub(now - oldest)
                    .filter(|wait| !wait.is_zero())?,
                place,
            ))
        });

        let longest = waits.max();
        if longest.is_none() {
            times.push_back(now);
        }

        longest
    }

    fn forgive_here(&self, scope: Scope, who: &str) {
        self.lock()
            .taken
            .get_mut(&(scope, who.to_owned()))
            .map(VecDeque::pop_back);
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }
}

#[cfg(test)]
mod tests {
    use axum::response::IntoResponse;

    use super::*;
    use crate::config::Limits;

    fn rates(limits: Limits) -> RateLimiter {
        RateLimiter::new(
            Arc::new(Config {
                limits,
                ..Config::default()
            }),
            None,
        )
    }

    #[tokio::test(start_paused = true)]
    async fn each_window_slides_and_retry_after_is_exact() {
        let rates = rates(Limits {
            github_per_minute: Limit(2),
            github_per_day: Limit(3),
            ..Limits::default()
        });

        let mut waits = Vec::new();
        for pause in [0, 10, 10, 39, 1, 60, 86_280] {
            tokio::time::advance(Duration::from_secs(pause)).await;
            let refused = rates
                .take(Scope::Github, &"a")
                .await
                .err()
                .map(IntoResponse::into_response);
            waits.push(refused.map_or(0, |answer| {
                answer.headers()["retry-after"]
                    .to_str()
                    .unwrap()
                    .parse()
                    .unwrap()
            }));
        }
        assert_eq!(waits, [0, 0, 40, 1, 0, 86_280, 0]);
    }

    #[tokio::test(start_paused = true)]
    async fn idle_callers_are_forgotten_and_zero_is_no_limit() {
        let rates = rates(Limits {
            messages_per_minute: Limit(0),
            ..Limits::default()
        });

        for _ in 0..100 {
            rates.take(Scope::Messages, &"a").await.unwrap();
        }

        for who in 0..1000 {
            tokio::time::advance(Duration::from_secs(6)).await;
            rates.take(Scope::SignIns, &who).await.unwrap();
        }
        assert!(rates.lock().taken.len() < 30);
    }
}
