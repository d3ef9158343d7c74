//! Runs that happen elsewhere and are reported here.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use serde::Deserialize;
use utoipa::IntoParams;

use super::manage;
use crate::config::seconds;
use crate::protocol::api::ErrorAnswer;
use crate::protocol::ids::{ChannelId, RunId};
use crate::protocol::log::{Accepted, NewBatch, RunScope};
use crate::protocol::runs::{
    Ending, Mirror, MirrorTokens, Mirrored, NewMirror, RunInput, Source, Standing,
};
use crate::protocol::team::{Subject, TokenScope};
use crate::protocol::text::title;
use crate::server::api::projects::shares;
use crate::server::auth::caller::{Caller, Mirrorer, Reporter};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Query, idempotency};
use crate::server::state::{Server, ServerState};
use crate::store::{Precondition, RunRow};
use crate::{limits, queue};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Patience {
    /// Answer only when the next heartbeat is due, or at once when the run ends.
    #[serde(default)]
    #[param(required = false)]
    wait: bool,
}

/// Start a run of kind `mirror`. A token that is limited to mirroring will do, unless it has a budget.
#[utoipa::path(post, path = "/runs", request_body = NewMirror,
    responses((status = 201, body = Mirror), (status = "default", body = ErrorAnswer)))]
pub async fn create_run(
    State(server): ServerState,
    Mirrorer(caller, scope): Mirrorer,
    headers: HeaderMap,
    JsonBody(new): JsonBody<NewMirror>,
) -> Result<(StatusCode, Json<Mirror>), ApiError> {
    if new.budget_usd.is_some() && scope == TokenScope::Mirror {
        return Err(ApiError::forbidden(
            "this token is limited to mirroring, and cannot spend money",
        )
        .hint("Make one without that limit under Account."));
    }

    let key = idempotency(&headers, &new)?;
    let input = RunInput {
        budget: crate::server::api::billing::credits::budget(&server, new.budget_usd)?,
        ..check(&new)?
    };

    if let Some(earlier) = &new.resumed_from {
        let found = if earlier.as_str().contains('\0') {
            None
        } else {
            server.store.run(earlier).await?
        };
        found
            .filter(|run| run.user == caller.user.id)
            .ok_or_else(|| ApiError::not_found("run").field("resumedFrom"))?;
    }

    let request = queue::Request {
        project: None,
        input,
        idempotency: key,
        precondition: Precondition::None,
    };
    let id = server.queue.admit(caller.actor(), request).await?;
    let link = if new.share {
        shares::make_link(&server, &caller, Subject::Run(id.clone()))
            .await?
            .url
    } else {
        None
    };
    let url = link.unwrap_or_else(|| format!("{}/runs/{id}", server.config.public_origin()));
    let Json(run) = manage::describe(&server, &caller.viewer(), &id).await?;
    let tokens = tokens(&server, &caller, &id, new.budget_usd.is_some());

    Ok((StatusCode::CREATED, Json(Mirror { run, url, tokens })))
}

/// Fresh tokens for an active mirror. For the member who started it.
#[utoipa::path(post, path = "/runs/{id}/tokens", params(("id" = String, Path)), responses((status = 200, body = MirrorTokens), (status = "default", body = ErrorAnswer)))]
pub async fn renew_tokens(
    State(server): ServerState,
    Mirrorer(caller, scope): Mirrorer,
    Reporter(id): Reporter,
) -> Result<Json<MirrorTokens>, ApiError> {
    let run = server
        .store
        .run(&id)
        .await?
        .filter(|run| !run.summary.status.is_terminal())
        .ok_or_else(ApiError::run_ended)?;
    Ok(Json(tokens(
        &server,
        &caller,
        &id,
        run.input.budget.is_some() && scope == TokenScope::All,
    )))
}

fn tokens(server: &Server, caller: &Caller, run: &RunId, metered: bool) -> MirrorTokens {
    let holder = caller.viewer().holder();
    let mint = |scope| {
        server
            .signer
            .mint(&run.into(), scope, limits::RELAY_LIFE, Some(&holder))
            .token
    };

    MirrorTokens {
        publish: mint(RunScope::Publish),
        llm: metered.then(|| mint(RunScope::Llm)),
    }
}

fn check(new: &NewMirror) -> Result<RunInput, ApiError> {
    let demand = |holds: bool, field: &str, rule: String| {
        if holds {
            Ok(())
        } else {
            Err(ApiError::invalid(rule).field(field))
        }
    };

    let name = title(&new.name, limits::NAME_CHARS);
    demand(!name.is_empty(), "name", "a run needs a name".into())?;
    let count = limits::LABELS;
    let chars = limits::LABEL_CHARS;
    let short = new
        .labels
        .iter()
        .all(|(name, value)| name.chars().count() + value.chars().count() <= chars);
    demand(
        short && new.labels.len() <= count,
        "labels",
        format!("a run has at most {count} labels, each of {chars} characters"),
    )?;
    let transcript_kb = new.transcript_kb.unwrap_or(limits::TRANSCRIPT_KB);
    let range = limits::TRANSCRIPT_KB_RANGE;
    demand(
        range.contains(&transcript_kb),
        "transcriptKb",
        format!("the cap is from {} to {} KiB", range.start(), range.end()),
    )?;
    let mirrored = Mirrored {
        resumed_from: new.resumed_from.clone(),
        labels: new.labels.clone(),
        transcript_kb,
    };

    Ok(RunInput::new(name, Source::Mirror(mirrored)))
}

/// Add a batch of events to a mirror, by the rules of `POST /rt/runs/{id}/events`. This and the next two routes take the
/// run's publish token, or a token of the member who started it.
#[utoipa::path(post, path = "/runs/{id}/events", params(("id" = String, Path)), request_body = NewBatch,
    responses((status = 200, body = Accepted), (status = "default", body = ErrorAnswer)))]
pub async fn add_events(
    State(server): ServerState,
    Reporter(id): Reporter,
    request: Request,
) -> Result<Json<Accepted>, ApiError> {
    server.realtime.take((&id).into(), None, request).await
}

/// Show that a mirror is alive, and learn whether it was cancelled.
#[utoipa::path(post, path = "/runs/{id}/heartbeat", params(("id" = String, Path), Patience),
    responses((status = 200, body = Standing), (status = "default", body = ErrorAnswer)))]
pub async fn send_heartbeat(
    State(server): ServerState,
    Reporter(id): Reporter,
    Query(Patience { wait }): Query<Patience>,
) -> Result<Json<Standing>, ApiError> {
    if let Some(epoch) = server.queue.hear(&id).await?.filter(|_| wait) {
        let channel = ChannelId::from(&id);
        let ended = server
            .stop
            .run_until_cancelled(server.events.superseded(&channel, epoch));
        let _ = tokio::time::timeout(seconds(server.config.mirror.heartbeat_seconds), ended).await;
    }
    standing(&server, &id).await
}

/// End a mirror. The server judges the outcome from the report. A run that has ended stays as it is.
#[utoipa::path(post, path = "/runs/{id}/end", params(("id" = String, Path)), request_body = Ending,
    responses((status = 200, body = Standing), (status = "default", body = ErrorAnswer)))]
pub async fn end_run(
    State(server): ServerState,
    Reporter(id): Reporter,
    JsonBody(ending): JsonBody<Ending>,
) -> Result<Json<Standing>, ApiError> {
    server.queue.end_mirror(&id, &ending).await?;
    standing(&server, &id).await
}

async fn standing(server: &Server, id: &RunId) -> Result<Json<Standing>, ApiError> {
    let RunRow { summary, input, .. } = server
        .store
        .run(id)
        .await?
        .ok_or_else(|| ApiError::not_found("run"))?;
    Ok(Json(Standing {
        unmetered: input.budget.and(summary.unmetered()),
        status: summary.status,
        reason: summary.reason,
        heartbeat_seconds: server.config.mirror.heartbeat_seconds,
    }))
}
