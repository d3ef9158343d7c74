//! What was spent: a run's receipt, and usage by the day.

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use chrono::DateTime;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::limits;
use crate::protocol::api::{ErrorAnswer, Page};
use crate::protocol::billing::{Receipt, UsageRow};
use crate::protocol::ids::{Micros, RunId, now_millis};
use crate::protocol::log::UsageTotal;
use crate::server::auth::caller::{Caller, Viewer};
use crate::server::http::csv;
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query};
use crate::server::state::{Server, ServerState};

const DAY: i64 = 24 * 3600 * 1000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Span {
    /// How many days of UTC, the last included: from 1 to 366, and 30 if left out.
    #[param(minimum = 1, maximum = 366)]
    days: Option<i64>,
    /// Any time in the last day; now if left out.
    until: Option<i64>,
    /// Everybody's. For administrators.
    #[serde(default)]
    #[param(required = false)]
    all: bool,
}

/// Each of the run's metered calls, with requested work apart from repair.
#[utoipa::path(get, path = "/runs/{id}/receipt", params(("id" = String, Path)), responses((status = 200, body = Receipt), (status = "default", body = ErrorAnswer)))]
pub async fn get_receipt(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<RunId>,
) -> Result<Json<Receipt>, ApiError> {
    let run = viewer.run(&server, &id).await?.run;
    let channel = (&id).into();
    let calls = server.store.calls(&channel).await?;
    let total = |repair| {
        calls
            .iter()
            .filter(|call| (call.purpose == "repair") == repair)
            .map(|call| call.usage)
            .fold(UsageTotal::default(), UsageTotal::plus)
    };

    Ok(Json(Receipt {
        spend: server.store.spend(&channel).await?,
        work: total(false),
        repair: total(true),
        charged_micros: Micros(calls.iter().map(|call| call.charged_micros.0).sum()),
        agent_usage: run.summary.reported,
        calls,
    }))
}

/// Metered calls by day, user, model and purpose, oldest first. It is never paged.
#[utoipa::path(get, path = "/usage", params(Span), responses((status = 200, body = Page<UsageRow>), (status = "default", body = ErrorAnswer)))]
pub async fn get_usage(
    State(server): ServerState,
    caller: Caller,
    Query(span): Query<Span>,
) -> Result<Json<Page<UsageRow>>, ApiError> {
    Ok(Json(Page {
        items: rows(&server, &caller, span).await?,
        next: None,
    }))
}

/// The same as CSV, in which no text can be a formula.
#[utoipa::path(get, path = "/usage.csv", params(Span), responses((status = 200, body = String, content_type = "text/csv"), (status = "default", body = ErrorAnswer)))]
pub async fn export_usage(
    State(server): ServerState,
    caller: Caller,
    Query(span): Query<Span>,
) -> Result<Response, ApiError> {
    let head = "day,user,model,purpose,calls,input,output,cache_read,cache_write,cost_usd,unpriced_calls,charged_usd";
    let mut table = format!("{}{head}\r\n", csv::BYTE_ORDER_MARK);

    for row in rows(&server, &caller, span).await? {
        let day = DateTime::from_timestamp_millis(row.day)
            .unwrap_or_default()
            .date_naive()
            .to_string();
        let texts = [
            row.user.as_deref().unwrap_or_default(),
            &row.model,
            &row.purpose,
        ]
        .map(|text| csv::cell(&text.replace(char::is_control, " ")));

        let counts = [
            row.calls,
            row.tokens.input,
            row.tokens.output,
            row.tokens.cache_read,
            row.tokens.cache_write,
        ]
        .map(|count| count.to_string());

        let money = [
            row.cost_micros.exact(),
            row.unpriced_calls.to_string(),
            row.charged_micros.exact(),
        ];
        table += &csv::row([&[day][..], &texts, &counts, &money].concat());
    }

    let headers = [
        (header::CONTENT_TYPE, csv::CONTENT_TYPE),
        (
            header::CONTENT_DISPOSITION,
            "attachment; filename=\"usage.csv\"",
        ),
    ];
    Ok((headers, table).into_response())
}

async fn rows(
    server: &Server,
    caller: &Caller,
    Span { days, until, all }: Span,
) -> Result<Vec<UsageRow>, ApiError> {
    if all && !caller.user.admin {
        return Err(ApiError::forbidden(
            "only an administrator can see everybody's usage",
        ));
    }

    let days = Some(days.unwrap_or(30)).filter(|days| (1..=limits::USAGE_DAYS).contains(days));
    let days = days.ok_or_else(|| {
        ApiError::invalid(format!("`days` is from 1 to {}", limits::USAGE_DAYS)).field("days")
    })?;
    let end = (until
        .unwrap_or_else(now_millis)
        .clamp(0, limits::EVENT_TIMES.end)
        / DAY
        + 1)
        * DAY;

    Ok(server
        .store
        .usage((!all).then_some(&caller.user.id), end - days * DAY..end)
        .await?)
}
