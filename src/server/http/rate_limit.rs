//! Rate limits: a sliding window for each scope and each user or address.
//!
//! Requests are counted in this process's memory and, if there is a Redis, in that as well. The
//! process's own count goes on beside the shared one, so it is there when Redis goes down.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use indicatif::HumanDuration;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::error::ApiError;
use crate::bus::Redis;
use crate::config::{Config, Limit};

/// A kind of request that has a limit of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RateScope {
    Messages,
    QuotaReads,
    Uploads,
    Transfers,
    Enhancements,
    KeyChanges,
    Github,
    SignIns,
    FailedSignIns,
    Sso,
    Registrations,
    AppRegistrations,
    Invitations,
    MailedLinks,
    AppRequests,
    VisitorRequests,
    AppWrites,
    VisitorWrites,
}

/// The length of a window, and its name in a setting's name.
#[derive(Clone, Copy)]
struct Period {
    name: &'static str,
    length: Duration,
}

const MINUTE: Period = Period {
    name: "minute",
    length: Duration::from_secs(60),
};
const QUARTER_HOUR: Period = Period {
    name: "15_minutes",
    length: Duration::from_secs(15 * 60),
};
const HOUR: Period = Period {
    name: "hour",
    length: Duration::from_secs(3600),
};
const DAY: Period = Period {
    name: "day",
    length: Duration::from_secs(24 * 3600),
};

/// How many requests may be made in a period.
struct Rule {
    limit: u32,
    period: Period,
}

/// How long a refused client must wait, and the index of the rule that refused it.
type Wait = (Duration, usize);

impl RateScope {
    /// Returns the scope's name in settings, in the `RateLimit-Scope` header and in Redis.
    fn name(self) -> &'static str {
        match self {
            Self::Messages => "messages",
            Self::QuotaReads => "quota_reads",
            Self::Uploads => "uploads",
            Self::Transfers => "transfers",
            Self::Enhancements => "enhancements",
            Self::KeyChanges => "key_changes",
            Self::Github => "github",
            Self::SignIns => "sign_ins",
            Self::FailedSignIns => "failed_sign_ins",
            Self::Sso => "sso",
            Self::Registrations => "registrations",
            Self::AppRegistrations => "app_registrations",
            Self::Invitations => "invitations",
            Self::MailedLinks => "mailed_links",
            Self::AppRequests => "requests",
            Self::VisitorRequests => "visitor_requests",
            Self::AppWrites => "writes",
            Self::VisitorWrites => "visitor_writes",
        }
    }

    /// Returns the table of the settings file that holds the scope's limits.
    fn settings_table(self) -> &'static str {
        match self {
            Self::AppRequests | Self::VisitorRequests => "preview",
            Self::AppWrites | Self::VisitorWrites => "data",
            _ => "limits",
        }
    }

    /// Returns the scope's rules, without those that are turned off.
    fn rules(self, config: &Config) -> Vec<Rule> {
        let Config {
            limits,
            preview,
            data,
            ..
        } = config;
        let settings: &[(Limit, Period)] = match self {
            Self::Messages => &[(limits.messages_per_minute, MINUTE)],
            Self::QuotaReads => &[(limits.quota_reads_per_minute, MINUTE)],
            Self::Uploads => &[(limits.uploads_per_minute, MINUTE)],
            Self::Transfers => &[(limits.transfers_per_minute, MINUTE)],
            Self::Enhancements => &[(limits.enhancements_per_minute, MINUTE)],
            Self::KeyChanges => &[(limits.key_changes_per_15_minutes, QUARTER_HOUR)],
            Self::Github => &[
                (limits.github_per_minute, MINUTE),
                (limits.github_per_day, DAY),
            ],
            Self::SignIns => &[(limits.sign_ins_per_minute, MINUTE)],
            Self::FailedSignIns => &[(limits.failed_sign_ins_per_15_minutes, QUARTER_HOUR)],
            Self::Sso => &[(limits.sso_per_minute, MINUTE)],
            Self::Registrations => &[(limits.registrations_per_hour, HOUR)],
            Self::AppRegistrations => &[(limits.app_registrations_per_hour, HOUR)],
            Self::Invitations => &[(limits.invitations_per_hour, HOUR)],
            Self::MailedLinks => &[(limits.mailed_links_per_hour, HOUR)],
            Self::AppRequests => &[(preview.requests_per_minute, MINUTE)],
            Self::VisitorRequests => &[(preview.visitor_requests_per_minute, MINUTE)],
            Self::AppWrites => &[(data.writes_per_minute, MINUTE)],
            Self::VisitorWrites => &[(data.visitor_writes_per_minute, MINUTE)],
        };

        settings
            .iter()
            .filter_map(|&(limit, period)| limit.get().map(|limit| Rule { limit, period }))
            .collect()
    }
}

/// Counts requests, and refuses those that are over a limit.
pub struct RateLimiter {
    config: Arc<Config>,
    redis: Option<Arc<Redis>>,
    local: Mutex<LocalWindows>,
}

/// This process's own count.
#[derive(Default)]
struct LocalWindows {
    /// When each request was let through, oldest first, by scope and client.
    requests: HashMap<(RateScope, String), VecDeque<Instant>>,
    /// Idle clients are dropped whenever the map has grown past this size.
    sweep_above: usize,
}

impl RateLimiter {
    pub fn new(config: Arc<Config>, redis: Option<Arc<Redis>>) -> Self {
        Self {
            config,
            redis,
            local: Mutex::default(),
        }
    }

    /// Counts one request by `client`, or returns a 429. A refused request is not counted, so
    /// `Retry-After` holds however often the client tries.
    pub async fn take(
        &self,
        scope: RateScope,
        client: &(impl ToString + Sync),
    ) -> Result<(), ApiError> {
        let rules = scope.rules(&self.config);
        if rules.is_empty() {
            return Ok(());
        }
        let client = client.to_string();

        let mut wait = self.take_locally(scope, &client, &rules);
        if wait.is_none()
            && let Some(redis) = &self.redis
        {
            let limits: Vec<_> = rules
                .iter()
                .map(|rule| (rule.limit, rule.period.length))
                .collect();
            wait = redis
                .count_request(&redis_key(scope, &client), &limits)
                .await;
            if wait.is_some() {
                self.refund_locally(scope, &client);
            }
        }

        if let Some((wait, index)) = wait
            && let Some(rule) = rules.get(index)
        {
            return Err(refuse(scope, &client, rule, wait));
        }
        Ok(())
    }

    /// Takes back a client's last request, as for a scope that counts only failures.
    pub async fn refund(&self, scope: RateScope, client: &(impl ToString + Sync)) {
        let client = client.to_string();

        self.refund_locally(scope, &client);
        if let Some(redis) = &self.redis {
            redis.refund_request(&redis_key(scope, &client)).await;
        }
    }

    /// Counts a request in this process, or returns the longest wait that a rule imposes.
    fn take_locally(&self, scope: RateScope, client: &str, rules: &[Rule]) -> Option<Wait> {
        let mut local = self.local.lock();
        let now = Instant::now();
        local.sweep(&self.config, now);

        let times = local
            .requests
            .entry((scope, client.to_owned()))
            .or_default();
        let window = longest_period(rules);
        while times.pop_front_if(|time| now - *time >= window).is_some() {}

        let mut longest_wait = None;
        for (index, rule) in rules.iter().enumerate() {
            // The window is full for as long as the request that filled it is still inside.
            let Some(oldest) = times.len().checked_sub(rule.limit as usize) else {
                continue;
            };
            let wait = rule.period.length.saturating_sub(now - times[oldest]);
            if !wait.is_zero() {
                longest_wait = longest_wait.max(Some((wait, index)));
            }
        }

        if longest_wait.is_none() {
            times.push_back(now);
        }
        longest_wait
    }

    fn refund_locally(&self, scope: RateScope, client: &str) {
        let key = (scope, client.to_owned());
        if let Some(times) = self.local.lock().requests.get_mut(&key) {
            times.pop_back();
        }
    }
}

impl LocalWindows {
    /// Drops idle clients, if the map has doubled since the last sweep.
    fn sweep(&mut self, config: &Config, now: Instant) {
        if self.requests.len() <= self.sweep_above {
            return;
        }

        self.requests.retain(|(scope, _), times| {
            let window = longest_period(&scope.rules(config));
            times.back().is_some_and(|last| now - *last < window)
        });
        self.sweep_above = self.requests.len() * 2;
    }
}

fn longest_period(rules: &[Rule]) -> Duration {
    rules
        .iter()
        .map(|rule| rule.period.length)
        .max()
        .unwrap_or_default()
}

fn redis_key(scope: RateScope, client: &str) -> String {
    format!("{} {client}", scope.name())
}

/// Logs a refusal, and returns its 429.
fn refuse(scope: RateScope, client: &str, rule: &Rule, wait: Duration) -> ApiError {
    let name = scope.name();
    let table = scope.settings_table();

    // An app's visitors would flood the log, and its name is a secret.
    if table == "limits" {
        tracing::warn!(
            security = "rate_limit",
            scope = name,
            who = client,
            "refused a request"
        );
    }

    let setting = format!("{table}.{name}_per_{}", rule.period.name);
    let message = format!("too many requests: the limit is {} ({setting})", rule.limit);
    let seconds = wait.as_millis().div_ceil(1000) as u64;
    let hint = format!(
        "Try again in {}.",
        HumanDuration(Duration::from_secs(seconds))
    );

    ApiError::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", message)
        .hint(hint)
        .retry_after(name, seconds)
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
                .take(RateScope::Github, &"a")
                .await
                .err()
                .map(IntoResponse::into_response);
            waits.push(refused.map_or(0, |response| {
                response.headers()["retry-after"]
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
            rates.take(RateScope::Messages, &"a").await.unwrap();
        }

        for client in 0..1000 {
            tokio::time::advance(Duration::from_secs(6)).await;
            rates.take(RateScope::SignIns, &client).await.unwrap();
        }
        assert!(rates.local.lock().requests.len() < 30);
    }
}
