//! The steps by which a request becomes a run: rate limits, money, admission and the response.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::projects::describe_project;
use super::runs::describe_run;
use super::stream::stream_events;
use crate::protocol::ids::{Digest, Micros, RunId, Seq};
use crate::protocol::projects::Started;
use crate::protocol::runs::RunInput;
use crate::queue::RunRequest;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::accepts;
use crate::server::http::rate_limit::RateScope;
use crate::server::state::Server;
use crate::store::{BudgetKind, CommitError, Idempotency, Payer, ProjectRow, Refusal};

/// Returns whether an idempotency key has made a run already. Admission then returns that run, or
/// refuses the key.
pub async fn is_repeated(
    server: &Server,
    caller: &Caller,
    idempotency: Option<&Idempotency>,
) -> Result<bool, ApiError> {
    let Some(Idempotency { key, .. }) = idempotency else {
        return Ok(false);
    };

    Ok(server.store.has_run_with_key(&caller.user.id, key).await?)
}

/// Counts a request against all of `scopes`, or against none if one of them refuses it. A repeated
/// request starts nothing, and so is not counted.
pub async fn check_rate_limits(
    server: &Server,
    caller: &Caller,
    scopes: &[RateScope],
    idempotency: Option<&Idempotency>,
) -> Result<(), ApiError> {
    if is_repeated(server, caller, idempotency).await? {
        return Ok(());
    }

    let user = &caller.user.id;
    for (index, &scope) in scopes.iter().enumerate() {
        if let Err(error) = server.rates.take(scope, user).await {
            for &counted in &scopes[..index] {
                server.rates.refund(counted, user).await;
            }
            return Err(error);
        }
    }

    Ok(())
}

/// Refuses at once a run whose first hold would be refused. Only holds are exact, so this is a
/// courtesy. A repeated request passes, since it is owed its first response.
pub async fn check_funds(
    server: &Server,
    caller: &Caller,
    model: &str,
    budget: Option<Micros>,
    idempotency: Option<&Idempotency>,
) -> Result<(), ApiError> {
    if let Some(error) = funding_error(server, caller, model, budget).await?
        && !is_repeated(server, caller, idempotency).await?
    {
        return Err(error);
    }

    Ok(())
}

/// Returns why the caller could not pay for a call to the model, if that is so.
async fn funding_error(
    server: &Server,
    caller: &Caller,
    model: &str,
    budget: Option<Micros>,
) -> Result<Option<ApiError>, ApiError> {
    let budgets = &server.config.budgets;
    let Ok(model) = server.models.get(&caller.user.id, model).await else {
        return Ok(None);
    };
    let (account, spent_this_month) = server.store.account(&caller.user.id).await?;
    let uses_credits = model.payer() == Payer::Credits;
    let uses_server_key = model.payer() != Payer::OwnKey;

    // Under the default budgets alone, a model with no price is bounded in tokens instead.
    let Some(price) = model.settings().price() else {
        let has_monthly_budget = account.monthly_budget.is_some() || budgets.monthly_usd.is_some();
        if budget.is_some() || uses_credits || (uses_server_key && has_monthly_budget) {
            return Ok(Some(
                Refusal::Unpriced(model.settings().name.clone()).into(),
            ));
        }
        return Ok(None);
    };
    if price.input + price.output <= 0.0 {
        return Ok(None);
    }

    let monthly_budget = account.monthly_budget.unwrap_or(budgets.monthly());
    let (exhausted, message) = if uses_credits && account.balance.0 <= 0 {
        (BudgetKind::Balance, "you have no credit left")
    } else if uses_server_key && spent_this_month >= monthly_budget {
        (BudgetKind::Month, "your budget for this month is spent")
    } else {
        return Ok(None);
    };

    let error = ApiError::new(StatusCode::PAYMENT_REQUIRED, exhausted.code(), message)
        .hint("Ask an administrator for more, or add a key of your own.");
    Ok(Some(error))
}

/// Stores the `blobs` that a request's digests refer to, and admits the request.
///
/// The blobs must be stored before a worker can see the run. So admission is asked first whether it
/// would refuse, and a refused request leaves nothing behind.
pub async fn admit_with_blobs(
    server: &Server,
    caller: &Caller,
    request: RunRequest,
    blobs: Vec<Bytes>,
) -> Result<RunId, ApiError> {
    if !blobs.is_empty() {
        server
            .queue
            .would_admit(caller.actor(), request.clone())
            .await?;
    }
    for bytes in blobs {
        server.files.put(bytes).await?;
    }

    Ok(server.queue.admit(caller.actor(), request).await?)
}

/// Admits a request that brings no files, and responds as [`respond_with_run`] does.
pub async fn start_run(
    server: &Arc<Server>,
    caller: &Caller,
    request: RunRequest,
    headers: &HeaderMap,
) -> Result<Response, ApiError> {
    let run = server.queue.admit(caller.actor(), request).await?;
    respond_with_run(server, caller, run, headers).await
}

/// Responds with a new run, or with its stream of events if the client accepts one.
pub async fn respond_with_run(
    server: &Arc<Server>,
    caller: &Caller,
    id: RunId,
    headers: &HeaderMap,
) -> Result<Response, ApiError> {
    let location = [(header::LOCATION, format!("/api/v1/runs/{id}"))];

    if accepts(headers, "text/event-stream") {
        let events = stream_events(server, caller.credential.clone(), id, Seq(0));
        return Ok((location, events).into_response());
    }

    let run = describe_run(server, &caller.viewer(), &id).await?;
    Ok((StatusCode::ACCEPTED, location, Json(run)).into_response())
}

/// Starts the first run of a project that was just made. If there is no room to store it, the
/// project is deleted again.
pub async fn start_first_run(
    server: &Server,
    caller: &Caller,
    project: ProjectRow,
    input: RunInput,
) -> Result<Started, ApiError> {
    // A repeated request finds the same project, and by this key the same run.
    let idempotency = Idempotency {
        key: format!("first of {}", project.id),
        request: Digest::of(""),
    };
    let request = RunRequest::new(project.id.clone(), input, Some(idempotency));

    let admitted = server.queue.admit(caller.actor(), request).await;
    if let Err(CommitError::Refused(Refusal::StorageFull(_) | Refusal::DiskLow)) = &admitted
        && project.version.is_none()
    {
        server
            .store
            .delete_project(&caller.actor(), &project.id)
            .await?;
    }
    let run = admitted?;

    let viewer = caller.viewer();
    Ok(Started {
        run: describe_run(server, &viewer, &run).await?,
        project: describe_project(server, &viewer, project).await?,
    })
}
