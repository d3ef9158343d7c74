//! The steps by which a request becomes a run: rate limits, money, admission and the answer.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::{manage, stream};
use crate::protocol::ids::{Digest, Micros, RunId, Seq};
use crate::protocol::projects::Started;
use crate::protocol::runs::RunInput;
use crate::queue::Request;
use crate::server::api::projects;
use crate::server::auth::caller::Caller;
use crate::server::http::error::ApiError;
use crate::server::http::extract::accepts;
use crate::server::http::rate_limit::Scope;
use crate::server::state::Server;
use crate::store::{CommitError, Idempotency, Payer, ProjectRow, Purse, Refusal};

/// Whether the key has made a run already. Admission then gives that run, or refuses the key.
pub async fn is_repeated(
    server: &Server,
    caller: &Caller,
    key: Option<&Idempotency>,
) -> Result<bool, ApiError> {
    let Some(given) = key else { return Ok(false) };
    Ok(server
        .store
        .has_run_for(&caller.user.id, &given.key)
        .await?)
}

/// Counts a request against all of `scopes` or none. A repeated request starts nothing, and so is free.
pub async fn count(
    server: &Server,
    caller: &Caller,
    scopes: &[Scope],
    key: Option<&Idempotency>,
) -> Result<(), ApiError> {
    let user = &caller.user.id;
    if is_repeated(server, caller, key).await? {
        return Ok(());
    }

    for (index, &scope) in scopes.iter().enumerate() {
        if let Err(refusal) = server.rates.take(scope, user).await {
            for &earlier in &scopes[..index] {
                server.rates.forgive(earlier, user).await;
            }
            return Err(refusal);
        }
    }

    Ok(())
}

/// Says at once what the run's first hold would. Only holds are exact, and a repeated request is owed its first answer.
pub async fn afford(
    server: &Server,
    caller: &Caller,
    model: &str,
    budget: Option<Micros>,
    key: Option<&Idempotency>,
) -> Result<(), ApiError> {
    let user = &caller.user.id;
    let config = &server.config;
    let Ok(model) = server.models.get(user, model).await else {
        return Ok(());
    };

    let (account, spent) = server.store.account(user).await?;
    let on_server_key = model.payer() != Payer::OwnKey;
    let monthly = account.monthly_budget.unwrap_or(config.budgets.monthly());
    let purses = [
        (model.payer() == Payer::Credits).then_some((Purse::Balance, account.balance.0)),
        on_server_key.then_some((Purse::Month, monthly.0 - spent.0)),
    ];
    let price = model.settings().price();
    let empty = purses.into_iter().flatten().find(|(_, left)| *left <= 0);

    // Under the default budgets alone, a model with no price is bounded in tokens.
    let month_is_chosen =
        on_server_key && (account.monthly_budget.is_some() || config.budgets.monthly_usd.is_some());
    let needs_price = budget.is_some() || month_is_chosen || model.payer() == Payer::Credits;
    let refusal = match (price, empty) {
        (None, _) if needs_price => Refusal::Unpriced(model.settings().name.clone()).into(),
        (Some(price), Some((purse, _))) if price.input + price.output > 0.0 => {
            let what = if purse == Purse::Balance {
                "you have no credit left"
            } else {
                "your budget for this month is spent"
            };
            ApiError::new(StatusCode::PAYMENT_REQUIRED, purse.code(), what)
                .hint("Ask an administrator for more, or add a key of your own.")
        }
        _ => return Ok(()),
    };

    if is_repeated(server, caller, key).await? {
        Ok(())
    } else {
        Err(refusal)
    }
}

/// `blobs` are what the request's digests stand for. They must be stored before a worker can see the run, and so
/// admission is asked first, to leave nothing behind of a request that it refuses.
pub async fn admit(
    server: &Server,
    caller: &Caller,
    request: Request,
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

/// Admits it, and answers.
pub async fn run(
    server: &Arc<Server>,
    caller: &Caller,
    request: Request,
    blobs: Vec<Bytes>,
    headers: &HeaderMap,
) -> Result<Response, ApiError> {
    answer(
        server,
        caller,
        admit(server, caller, request, blobs).await?,
        headers,
    )
    .await
}

/// With the run, or with its stream if the client accepts one.
pub async fn answer(
    server: &Arc<Server>,
    caller: &Caller,
    id: RunId,
    headers: &HeaderMap,
) -> Result<Response, ApiError> {
    let location = [(header::LOCATION, format!("/api/v1/runs/{id}"))];
    if accepts(headers, "text/event-stream") {
        return Ok((
            location,
            stream::stream_events(server, caller.credential.clone(), id, Seq(0)),
        )
            .into_response());
    }

    Ok((
        StatusCode::ACCEPTED,
        location,
        manage::describe(server, &caller.viewer(), &id).await?,
    )
        .into_response())
}

/// Of a project that was just made. A repeated request finds its project, and by the key here its run.
pub async fn first_run(
    server: &Arc<Server>,
    caller: &Caller,
    project: ProjectRow,
    input: RunInput,
) -> Result<(StatusCode, Json<Started>), ApiError> {
    let key = Idempotency {
        key: format!("first of {}", project.id),
        request: Digest::of(""),
    };

    let run = server
        .queue
        .admit(
            caller.actor(),
            Request::new(project.id.clone(), input, Some(key)),
        )
        .await;
    if let Err(CommitError::Refused(Refusal::StorageFull(_) | Refusal::DiskLow)) = &run
        && project.version.is_none()
    {
        server.store.delete_project(&project.id).await?;
    }

    let run = run?;
    let Json(run) = manage::describe(server, &caller.viewer(), &run).await?;
    Ok((
        StatusCode::ACCEPTED,
        Json(Started {
            project: projects::manage::wire(server, &caller.viewer(), project),
            run,
        }),
    ))
}
