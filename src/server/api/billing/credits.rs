//! Routes for balances, grants, the ledger and monthly budgets.

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;

use crate::limits;
use crate::protocol::api::Page;
use crate::protocol::billing::{Credits, LedgerEntry, MonthlyBudget, NewGrant};
use crate::protocol::ids::{Micros, UserId};
use crate::protocol::text::single_line;
use crate::server::api::common::paging::Paging;
use crate::server::api::team::find_member;
use crate::server::auth::caller::{Admin, Caller};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path, Query, idempotency_key};
use crate::server::state::{Server, ServerState};

/// Get the caller's balance and budgets.
#[utoipa::path(get, path = "/credits", responses((status = 200, body = Credits)))]
pub async fn get_credits(
    State(server): ServerState,
    caller: Caller,
) -> Result<Json<Credits>, ApiError> {
    Ok(Json(describe_credits(&server, &caller.user.id).await?))
}

/// List the caller's grants and calls, newest first.
#[utoipa::path(
    get, path = "/credits/ledger",
    params(Paging),
    responses((status = 200, body = Page<LedgerEntry>)),
)]
pub async fn list_ledger(
    State(server): ServerState,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<LedgerEntry>>, ApiError> {
    let entries = server
        .store
        .ledger(&caller.user.id, paging.cursor(), paging.rows_to_read())
        .await?;

    Ok(Json(paging.page(entries, |entry| entry.id.to_string())))
}

/// Get a user's balance and budgets. For administrators.
#[utoipa::path(
    get, path = "/users/{id}/credits",
    params(("id" = String, Path, description = "The user's id or email address")),
    responses((status = 200, body = Credits)),
)]
pub async fn get_user_credits(
    State(server): ServerState,
    _: Admin,
    Path(id): Path<String>,
) -> Result<Json<Credits>, ApiError> {
    let user = find_member(&server, &id).await?.id;

    Ok(Json(describe_credits(&server, &user).await?))
}

/// Add to a user's balance, or take from it. For administrators.
///
/// The route honours `Idempotency-Key`.
#[utoipa::path(
    post, path = "/users/{id}/credits",
    params(("id" = String, Path, description = "The user's id or email address")),
    request_body = NewGrant,
    responses((status = 200, body = Credits)),
)]
pub async fn grant_credits(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(id): Path<String>,
    headers: HeaderMap,
    JsonBody(grant): JsonBody<NewGrant>,
) -> Result<Json<Credits>, ApiError> {
    let user = find_member(&server, &id).await?.id;
    let Some(amount) = Micros::checked_from_usd(grant.usd).filter(|amount| amount.0 != 0) else {
        let message = "a grant is from a millionth of a dollar to a billion";
        return Err(ApiError::invalid(message).field("usd"));
    };
    let idempotency = idempotency_key(&headers, &(&user, &grant))?;
    let note = grant
        .note
        .map(|note| single_line(&note, limits::REASON_CHARS));

    server
        .store
        .grant_credit(&admin.actor(), &user, amount, note, idempotency.as_ref())
        .await?;

    Ok(Json(describe_credits(&server, &user).await?))
}

/// Set what a user may spend in a month. For administrators.
#[utoipa::path(
    patch, path = "/users/{id}/credits",
    params(("id" = String, Path, description = "The user's id or email address")),
    request_body = MonthlyBudget,
    responses((status = 200, body = Credits)),
)]
pub async fn set_monthly_budget(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(id): Path<String>,
    JsonBody(body): JsonBody<MonthlyBudget>,
) -> Result<Json<Credits>, ApiError> {
    let user = find_member(&server, &id).await?.id;
    let budget = body
        .monthly_budget_usd
        .map(parse_monthly_budget)
        .transpose()?;

    server
        .store
        .set_monthly_budget(&admin.actor(), &user, budget)
        .await?;

    Ok(Json(describe_credits(&server, &user).await?))
}

async fn describe_credits(server: &Server, user: &UserId) -> Result<Credits, ApiError> {
    let (account, month_spent_micros) = server.store.account(user).await?;
    let budgets = &server.config.budgets;
    let enabled = server.config.credits.enabled;

    Ok(Credits {
        enabled,
        balance_micros: account.balance,
        held_micros: if enabled { account.held } else { Micros(0) },
        month_spent_micros,
        monthly_budget_micros: Some(account.monthly_budget.unwrap_or(budgets.monthly())),
        default_budget_micros: Some(budgets.default_budget()),
        highest_budget_micros: budgets.highest(),
    })
}

fn parse_monthly_budget(usd: f64) -> Result<Micros, ApiError> {
    match Micros::checked_from_usd(usd) {
        Some(budget) if budget.0 >= 0 => Ok(budget),
        _ => {
            let message = "a budget is from 0 to a billion dollars";
            Err(ApiError::invalid(message).field("monthlyBudgetUsd"))
        }
    }
}

/// Checks a request's `budgetUsd` against the server's highest budget, and converts it.
pub fn parse_run_budget(server: &Server, usd: Option<f64>) -> Result<Option<Micros>, ApiError> {
    let Some(usd) = usd else {
        return Ok(None);
    };

    let highest = server.config.budgets.highest();
    match Micros::checked_from_usd(usd) {
        Some(budget) if budget.0 > 0 && budget <= highest => Ok(Some(budget)),
        _ => {
            let message =
                format!("a run's budget is above 0 and at most {highest} (budgets.highest_usd)");
            Err(ApiError::invalid(message).field("budgetUsd"))
        }
    }
}
