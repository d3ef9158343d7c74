//! Routes that show what was spent: a run's receipt, and usage by the day.

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use chrono::DateTime;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::billing::{Receipt, UsageRow};
use crate::protocol::ids::{ChannelId, Micros, RunId, now_millis};
use crate::protocol::log::UsageTotal;
use crate::server::api::common::paging::single_page;
use crate::server::auth::caller::{Caller, Viewer};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{Path, Query};
use crate::server::state::{Server, ServerState};
use crate::sheets::csv;

const DAY_MILLIS: i64 = 24 * 3600 * 1000;
const DEFAULT_DAYS: i64 = 30;
const CSV_HEADER: &str = "day,user,model,purpose,calls,input,output,cache_read,cache_write,\
                          cost_usd,unpriced_calls,charged_usd\r\n";

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct UsageParams {
    /// How many days to cover, in UTC and with the last included: from 1 to 366. The default is 30.
    #[param(minimum = 1, maximum = 366)]
    days: Option<i64>,
    /// Any time in the last day to cover. The default is now.
    until: Option<i64>,
    /// Cover everybody's usage. For administrators.
    #[serde(default)]
    #[param(required = false)]
    all: bool,
}

/// Get each of a run's metered calls, with requested work totalled apart from repairs.
#[utoipa::path(
    get, path = "/runs/{id}/receipt",
    params(("id" = String, Path)),
    responses((status = 200, body = Receipt)),
)]
pub async fn get_receipt(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<RunId>,
) -> Result<Json<Receipt>, ApiError> {
    let run = viewer.run(&server, &id).await?.run;
    let channel = ChannelId::from(&id);
    let calls = server.store.calls(&channel).await?;

    let mut work = UsageTotal::default();
    let mut repair = UsageTotal::default();
    for call in &calls {
        if call.purpose == "repair" {
            repair = repair.plus(call.usage);
        } else {
            work = work.plus(call.usage);
        }
    }

    Ok(Json(Receipt {
        spend: server.store.spend(&channel).await?,
        work,
        repair,
        charged_micros: Micros(calls.iter().map(|call| call.charged_micros.0).sum()),
        agent_usage: run.summary.reported,
        calls,
    }))
}

/// Get metered calls by day, user, model and purpose, oldest first. The list is never paged.
#[utoipa::path(
    get, path = "/usage",
    params(UsageParams),
    responses((status = 200, body = Page<UsageRow>)),
)]
pub async fn get_usage(
    State(server): ServerState,
    caller: Caller,
    Query(params): Query<UsageParams>,
) -> Result<Json<Page<UsageRow>>, ApiError> {
    let rows = load_usage(&server, &caller, params).await?;

    Ok(Json(single_page(rows)))
}

/// Get the same rows as `GET /usage`, as CSV in which no text can be a formula.
#[utoipa::path(
    get, path = "/usage.csv",
    params(UsageParams),
    responses((status = 200, body = String, content_type = "text/csv")),
)]
pub async fn export_usage(
    State(server): ServerState,
    caller: Caller,
    Query(params): Query<UsageParams>,
) -> Result<Response, ApiError> {
    let mut table = format!("{}{CSV_HEADER}", csv::BYTE_ORDER_MARK);
    for row in load_usage(&server, &caller, params).await? {
        table += &csv_row(&row);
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

fn csv_row(row: &UsageRow) -> String {
    let day = DateTime::from_timestamp_millis(row.day).unwrap_or_default();
    let text_cell = |text: &str| csv::cell(&text.replace(char::is_control, " "));

    csv::row([
        day.date_naive().to_string(),
        text_cell(row.user.as_deref().unwrap_or_default()),
        text_cell(&row.model),
        text_cell(&row.purpose),
        row.calls.to_string(),
        row.tokens.input.to_string(),
        row.tokens.output.to_string(),
        row.tokens.cache_read.to_string(),
        row.tokens.cache_write.to_string(),
        row.cost_micros.to_decimal(),
        row.unpriced_calls.to_string(),
        row.charged_micros.to_decimal(),
    ])
}

async fn load_usage(
    server: &Server,
    caller: &Caller,
    params: UsageParams,
) -> Result<Vec<UsageRow>, ApiError> {
    if params.all && !caller.user.admin {
        return Err(ApiError::forbidden(
            "only an administrator can see everybody's usage",
        ));
    }

    let days = params.days.unwrap_or(DEFAULT_DAYS);
    if !(1..=limits::USAGE_DAYS).contains(&days) {
        let message = format!("`days` is from 1 to {}", limits::USAGE_DAYS);
        return Err(ApiError::invalid(message).field("days"));
    }

    let until = params.until.unwrap_or_else(now_millis);
    let last_day = until.clamp(0, limits::EVENT_TIMES.end) / DAY_MILLIS;
    let end = (last_day + 1) * DAY_MILLIS;
    let start = end - days * DAY_MILLIS;
    let user = (!params.all).then_some(&caller.user.id);

    Ok(server.store.usage(user, start..end).await?)
}
