//! Balances, grants, the ledger and monthly budgets.

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;

use crate::limits;
use crate::protocol::api::{ErrorAnswer, Page};
use crate::protocol::billing::{Credits, LedgerEntry, MonthlyBudget, NewGrant};
use crate::protocol::ids::{Micros, UserId};
use crate::protocol::text::title;
use crate::server::api::team::members::member;
use crate::server::api::{Paging, page};
use crate::server::auth::caller::{Admin, Caller};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path, Query, idempotency};
use crate::server::state::{Server, ServerState};

type Standing = Result<Json<Credits>, ApiError>;

/// The caller's balance and budgets.
#[utoipa::path(get, path = "/credits", responses((status = 200, body = Credits), (status = "default", body = ErrorAnswer)))]
pub async fn get_credits(State(server): ServerState, caller: Caller) -> Standing {
    standing(&server, &caller.user.id).await
}

/// The caller's grants and calls, newest first.
#[utoipa::path(get, path = "/credits/ledger", params(Paging), responses((status = 200, body = Page<LedgerEntry>), (status = "default", body = ErrorAnswer)))]
pub async fn list_ledger(
    State(server): ServerState,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<LedgerEntry>>, ApiError> {
    let entries = server
        .store
        .ledger(&caller.user.id, paging.cursor.as_deref(), paging.size() + 1)
        .await?;
    Ok(Json(page(entries, &paging, |entry| entry.id.to_string())))
}

/// A user's balance and budgets. For administrators.
#[utoipa::path(get, path = "/users/{id}/credits", params(("id" = String, Path, description = "Or the email address")),
    responses((status = 200, body = Credits), (status = "default", body = ErrorAnswer)))]
pub async fn get_user_credits(
    State(server): ServerState,
    _: Admin,
    Path(id): Path<String>,
) -> Standing {
    standing(&server, &member(&server, &id).await?.id).await
}

/// Add to a user's balance, or take from it. It honours `Idempotency-Key`. For administrators.
#[utoipa::path(post, path = "/users/{id}/credits", params(("id" = String, Path, description = "Or the email address")), request_body = NewGrant,
    responses((status = 200, body = Credits), (status = "default", body = ErrorAnswer)))]
pub async fn grant_credits(
    State(server): ServerState,
    Admin(admin): Admin,
    Path(id): Path<String>,
    headers: HeaderMap,
    JsonBody(grant): JsonBody<NewGrant>,
) -> Standing {
    let user = member(&server, &id).await?.id;
    let amount = Micros::checked(grant.usd).filter(|amount| amount.0 != 0);
    let amount = amount.ok_or_else(|| {
        ApiError::invalid("a grant is from a millionth of a dollar to a billion").field("usd")
    })?;
    let key = idempotency(&headers, &(&user, &grant))?;
    let note = grant.note.map(|note| title(&note, limits::REASON_CHARS));
    server
        .store
        .grant(&admin.id, &user, amount, note, key.as_ref())
        .await?;
    tracing::info!(security = "credits_granted", %user, by = %admin.id, micros = amount.0);

    standing(&server, &user).await
}

/// Set what a user may spend in a month. For administrators.
#[utoipa::path(patch, path = "/users/{id}/credits", params(("id" = String, Path, description = "Or the email address")), request_body = MonthlyBudget,
    responses((status = 200, body = Credits), (status = "default", body = ErrorAnswer)))]
pub async fn set_monthly_budget(
    State(server): ServerState,
    _: Admin,
    Path(id): Path<String>,
    JsonBody(new): JsonBody<MonthlyBudget>,
) -> Standing {
    let checked = |usd| {
        Micros::checked(usd)
            .filter(|budget| budget.0 >= 0)
            .ok_or_else(|| {
                ApiError::invalid("a budget is from 0 to a billion dollars")
                    .field("monthlyBudgetUsd")
            })
    };

    let user = member(&server, &id).await?.id;
    server
        .store
        .set_monthly_budget(&user, new.monthly_budget_usd.map(checked).transpose()?)
        .await?;
    standing(&server, &user).await
}

async fn standing(server: &Server, user: &UserId) -> Standing {
    let (account, month_spent_micros) = server.store.account(user).await?;
    let budgets = &server.config.budgets;
    Ok(Json(Credits {
        enabled: server.config.credits.enabled,
        balance_micros: account.balance,
        held_micros: if server.config.credits.enabled {
            account.held
        } else {
            Micros(0)
        },
        month_spent_micros,
        monthly_budget_micros: Some(account.monthly_budget.unwrap_or(budgets.monthly())),
        default_budget_micros: Some(budgets.default_budget()),
        highest_budget_micros: budgets.highest(),
    }))
}

/// What a request's `budgetUsd` asks for.
pub fn budget(server: &Server, usd: Option<f64>) -> Result<Option<Micros>, ApiError> {
    let highest = server.config.budgets.highest();
    let wrong = || {
        ApiError::invalid(format!(
            "a run's budget is above 0 and at most {highest} (budgets.highest_usd)"
        ))
        .field("budgetUsd")
    };

    usd.map(|usd| {
        Micros::checked(usd)
            .filter(|budget| budget.0 > 0 && *budget <= highest)
            .ok_or_else(wrong)
    })
    .transpose()
}
