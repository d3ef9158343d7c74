//! The statuses and codes of commits that the store refuses.

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::ApiError;
use crate::protocol::data::DocumentError;
use crate::protocol::ids::now_millis;
use crate::sheets::SheetError;
use crate::store::Refusal;

/// Nobody knows when a run will end, so this only keeps clients from spinning.
const FULL_RETRY_SECONDS: u64 = 10;

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        let message = refusal.to_string();
        let error = |status, code| Self::new(status, code, &message);
        let over_limit =
            |code, seconds| error(StatusCode::TOO_MANY_REQUESTS, code).retry_after(code, seconds);

        match refusal {
            Refusal::ProjectBusy => error(StatusCode::CONFLICT, "project_busy").hint(
                "Wait for that run to end, or stop it: `appkiln runs list` shows it, and \
                 `appkiln runs cancel` stops it.",
            ),
            Refusal::ProjectGone => Self::not_found("project"),
            Refusal::Stale => error(StatusCode::PRECONDITION_FAILED, "stale")
                .hint("Read it again, and save your change on top of that."),
            Refusal::UserFull(_) => over_limit("active_runs_per_user", FULL_RETRY_SECONDS)
                .hint("Wait for one to end, or cancel it."),
            Refusal::MirrorsFull(_) => over_limit("active_mirrors_per_user", FULL_RETRY_SECONDS)
                .hint("Wait for one to end, or cancel it."),
            Refusal::ServerFull(_) => {
                over_limit("active_runs", FULL_RETRY_SECONDS).hint("Try again in a moment.")
            }
            Refusal::QuotaSpent(_) => over_limit("daily_quota", seconds_to_midnight())
                .hint("The quota starts again at midnight UTC. Only runs that succeed use it up."),
            Refusal::Data(refusal) => refusal.into(),
            Refusal::StorageFull(_) => error(StatusCode::PAYLOAD_TOO_LARGE, "storage_quota").hint(
                "Delete projects or runs, or ask an administrator to raise `storage.quota_mb`.",
            ),
            Refusal::DiskLow => error(StatusCode::SERVICE_UNAVAILABLE, "disk_low")
                .hint("Try again when an administrator has made room."),
            Refusal::Disabled => Self::forbidden(&message),
            Refusal::KeyReused => error(StatusCode::UNPROCESSABLE_ENTITY, "idempotency_key_reused")
                .hint("Use a new key for each request."),
            Refusal::ChannelFull(_) => error(StatusCode::PAYLOAD_TOO_LARGE, "channel_full")
                .hint("An administrator can raise `channels.size_mb`."),
            Refusal::InsufficientBudget(shortfall) => {
                error(StatusCode::PAYMENT_REQUIRED, shortfall.budget.code())
            }
            Refusal::Unpriced(_) => error(StatusCode::BAD_REQUEST, "unpriced_model"),
            Refusal::TokensSpent { .. } => error(StatusCode::PAYMENT_REQUIRED, "token_limit"),
            Refusal::Overdrawn(_) => Self::invalid(&message).field("usd"),
            Refusal::NotWaiting => error(StatusCode::CONFLICT, "not_waiting")
                .hint("It was decided already, or has expired."),
            Refusal::Fenced | Refusal::Repeated(_) | Refusal::Duplicate | Refusal::BudgetHeld => {
                error(StatusCode::CONFLICT, "conflict").hint("Look at the run's status.")
            }
        }
    }
}

impl From<DocumentError> for ApiError {
    fn from(refusal: DocumentError) -> Self {
        let message = refusal.to_string();
        let (cause, mut details) = match refusal {
            DocumentError::InBatch { index, error } => (*error, json!({"index": index})),
            DocumentError::InRow { line, error } => (*error, json!({"row": line})),
            cause => (cause, Value::Null),
        };

        let error = match cause {
            DocumentError::Missing | DocumentError::NoSuchChange => {
                Self::new(StatusCode::NOT_FOUND, "not_found", message)
            }
            DocumentError::NotAllowed(_) => Self::forbidden(message),
            DocumentError::ProtectedField(field) => Self::forbidden(message).field(field),
            DocumentError::Conflict(_) => Self::conflict("version_conflict", message)
                .hint("Read it again, and make your change on top of that."),
            DocumentError::InvalidField { field, .. } => Self::invalid(message).field(field),
            DocumentError::Invalid(_)
            | DocumentError::InBatch { .. }
            | DocumentError::InRow { .. } => Self::invalid(message),
            DocumentError::NotUnique { fields, .. } => {
                details["fields"] = json!(fields);
                Self::conflict("not_unique", message).field(&fields[0])
            }
            DocumentError::TooLarge => {
                Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message)
            }
            DocumentError::Full(_) => {
                Self::new(StatusCode::PAYLOAD_TOO_LARGE, "data_full", message)
                    .hint("Its owner can delete documents in the Data tab.")
            }
        };

        if details.is_null() {
            error
        } else {
            error.details(details)
        }
    }
}

impl From<SheetError> for ApiError {
    fn from(refusal: SheetError) -> Self {
        let mut error = if refusal.is_too_large {
            Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", refusal.message)
        } else {
            Self::invalid(refusal.message)
        };

        if let Some(option) = refusal.option {
            error = error.field(option);
        }
        error.details(refusal.outline)
    }
}

/// Returns how long it is until midnight UTC, when the daily quota starts again.
fn seconds_to_midnight() -> u64 {
    const DAY: i64 = 24 * 3600;
    (DAY - now_millis() / 1000 % DAY) as u64
}

#[cfg(test)]
mod tests {
    use axum::response::IntoResponse;

    use super::*;

    #[test]
    fn every_full_cap_says_its_scope_and_when_to_try_again() {
        for refusal in [
            Refusal::UserFull(1),
            Refusal::MirrorsFull(1),
            Refusal::ServerFull(1),
            Refusal::QuotaSpent(1),
        ] {
            let response = ApiError::from(refusal).into_response();
            let wait: u32 = response.headers()["retry-after"]
                .to_str()
                .unwrap()
                .parse()
                .unwrap();
            assert_eq!(response.status(), StatusCode::TOO_MANY_REQUESTS);
            assert!(
                (1..=24 * 3600).contains(&wait)
                    && response.headers().contains_key("ratelimit-scope")
            );
        }
    }
}
