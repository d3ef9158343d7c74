//! Routes for mirrors: runs that happen elsewhere, and are reported here.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::config::seconds;
use crate::protocol::ids::{ChannelId, RunId};
use crate::protocol::log::{Accepted, NewBatch, RunScope};
use crate::protocol::runs::{
    Ending, Mirror, MirrorSettings, MirrorStatus, MirrorTokens, NewMirror, RunInput, RunSource,
};
use crate::protocol::team::{Subject, TokenScope};
use crate::protocol::text::single_line;
use crate::server::api::billing::parse_run_budget;
use crate::server::api::common::runs::describe_run;
use crate::server::api::projects::create_share_link;
use crate::server::auth::caller::{Caller, MirrorCaller, MirrorReporter};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Query, idempotency_key};
use crate::server::state::{Server, ServerState};
use crate::store::{Precondition, RunRow};
use crate::{limits, queue};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct HeartbeatParams {
    /// Respond only when the next heartbeat is due, or at once when the run ends.
    #[serde(default)]
    #[param(required = false)]
    wait: bool,
}

/// Start a run of kind `mirror`.
///
/// A token that is limited to mirroring will do, unless the run has a budget.
#[utoipa::path(
    post, path = "/runs",
    operation_id = "create_run",
    request_body = NewMirror,
    responses((status = 201, body = Mirror)),
)]
pub async fn create_mirror(
    State(server): ServerState,
    MirrorCaller { caller, scope }: MirrorCaller,
    headers: HeaderMap,
    JsonBody(body): JsonBody<NewMirror>,
) -> Result<(StatusCode, Json<Mirror>), ApiError> {
    let is_metered = body.budget_usd.is_some();
    if is_metered && scope == TokenScope::Mirror {
        let message = "this token is limited to mirroring, and cannot spend money";
        return Err(ApiError::forbidden(message).hint("Make one without that limit under Account."));
    }

    let idempotency = idempotency_key(&headers, &body)?;
    let input = parse_mirror(&server, &body)?;
    if let Some(earlier) = &body.resumed_from
        && !is_own_run(&server, &caller, earlier).await?
    {
        return Err(ApiError::not_found("run").field("resumedFrom"));
    }

    let request = queue::RunRequest {
        project: None,
        input,
        idempotency,
        precondition: Precondition::None,
    };
    let id = server.queue.admit(caller.actor(), request).await?;

    let mut url = format!("{}/runs/{id}", server.config.public_origin());
    if body.share {
        let share = create_share_link(&server, &caller, Subject::Run(id.clone())).await?;
        url = share.url.unwrap_or(url);
    }
    let run = describe_run(&server, &caller.viewer(), &id).await?;
    let tokens = mint_tokens(&server, &caller, &id, is_metered);

    Ok((StatusCode::CREATED, Json(Mirror { run, url, tokens })))
}

/// Get fresh tokens for an active mirror. For the member who started it.
#[utoipa::path(
    post, path = "/runs/{id}/tokens",
    params(("id" = String, Path)),
    responses((status = 200, body = MirrorTokens)),
)]
pub async fn renew_tokens(
    State(server): ServerState,
    MirrorCaller { caller, scope }: MirrorCaller,
    MirrorReporter(id): MirrorReporter,
) -> Result<Json<MirrorTokens>, ApiError> {
    let run = match server.store.run(&id).await? {
        Some(run) if !run.summary.status.is_terminal() => run,
        _ => return Err(ApiError::run_ended()),
    };

    let is_metered = run.input.budget.is_some() && scope == TokenScope::All;
    Ok(Json(mint_tokens(&server, &caller, &id, is_metered)))
}

/// Add a batch of events to a mirror, by the rules of `POST /rt/runs/{id}/events`.
///
/// The route takes the run's publish token, or a token of the member who started the run.
#[utoipa::path(
    post, path = "/runs/{id}/events",
    params(("id" = String, Path)),
    request_body = NewBatch,
    responses((status = 200, body = Accepted)),
)]
pub async fn add_events(
    State(server): ServerState,
    MirrorReporter(id): MirrorReporter,
    request: Request,
) -> Result<Json<Accepted>, ApiError> {
    let channel = ChannelId::from(&id);

    Ok(Json(
        server.realtime.append_batch(channel, None, request).await?,
    ))
}

/// Show that a mirror is alive, and learn whether it was cancelled.
///
/// The route takes the run's publish token, or a token of the member who started the run.
#[utoipa::path(
    post, path = "/runs/{id}/heartbeat",
    params(("id" = String, Path), HeartbeatParams),
    responses((status = 200, body = MirrorStatus)),
)]
pub async fn send_heartbeat(
    State(server): ServerState,
    MirrorReporter(id): MirrorReporter,
    Query(params): Query<HeartbeatParams>,
) -> Result<Json<MirrorStatus>, ApiError> {
    if let Some(epoch) = server.queue.record_heartbeat(&id).await?
        && params.wait
    {
        let channel = ChannelId::from(&id);
        let ended = server.events.superseded(&channel, epoch);
        let period = seconds(server.config.mirror.heartbeat_seconds);
        let _ = tokio::time::timeout(period, server.stop.run_until_cancelled(ended)).await;
    }

    Ok(Json(mirror_status(&server, &id).await?))
}

/// End a mirror. The server judges the outcome from the report.
///
/// A run that has ended stays as it is. The route takes the run's publish token, or a token of the
/// member who started the run.
#[utoipa::path(
    post, path = "/runs/{id}/end",
    params(("id" = String, Path)),
    request_body = Ending,
    responses((status = 200, body = MirrorStatus)),
)]
pub async fn end_run(
    State(server): ServerState,
    MirrorReporter(id): MirrorReporter,
    JsonBody(ending): JsonBody<Ending>,
) -> Result<Json<MirrorStatus>, ApiError> {
    server.queue.end_mirror(&id, &ending).await?;

    Ok(Json(mirror_status(&server, &id).await?))
}

/// Checks a request for a mirror, and returns the run's input.
fn parse_mirror(server: &Server, body: &NewMirror) -> Result<RunInput, ApiError> {
    let budget = parse_run_budget(server, body.budget_usd)?;

    let name = single_line(&body.name, limits::NAME_CHARS);
    if name.is_empty() {
        return Err(ApiError::invalid("a run needs a name").field("name"));
    }

    let has_long_label = body
        .labels
        .iter()
        .any(|(name, value)| name.chars().count() + value.chars().count() > limits::LABEL_CHARS);
    if has_long_label || body.labels.len() > limits::LABELS {
        let message = format!(
            "a run has at most {} labels, each of {} characters",
            limits::LABELS,
            limits::LABEL_CHARS
        );
        return Err(ApiError::invalid(message).field("labels"));
    }

    let transcript_kb = body.transcript_kb.unwrap_or(limits::DEFAULT_TRANSCRIPT_KB);
    let allowed = limits::TRANSCRIPT_KB_RANGE;
    if !allowed.contains(&transcript_kb) {
        let message = format!(
            "the cap is from {} to {} KiB",
            allowed.start(),
            allowed.end()
        );
        return Err(ApiError::invalid(message).field("transcriptKb"));
    }

    let mirrored = MirrorSettings {
        resumed_from: body.resumed_from.clone(),
        labels: body.labels.clone(),
        transcript_kb,
    };
    Ok(RunInput {
        budget,
        ..RunInput::new(name, RunSource::Mirror(mirrored))
    })
}

/// Returns whether the caller started the run.
async fn is_own_run(server: &Server, caller: &Caller, id: &RunId) -> Result<bool, ApiError> {
    // PostgreSQL cannot compare text that holds a NUL.
    if id.as_str().contains('\0') {
        return Ok(false);
    }

    let run = server.store.run(id).await?;
    Ok(run.is_some_and(|run| run.user == caller.user.id))
}

/// Signs a mirror's publish token and, if its model calls are metered, its `llm` token.
fn mint_tokens(server: &Server, caller: &Caller, run: &RunId, is_metered: bool) -> MirrorTokens {
    let channel = ChannelId::from(run);
    let holder = caller.viewer().holder();
    let mint = |scope| {
        server
            .signer
            .mint(&channel, scope, limits::RELAY_TOKEN_TTL, Some(&holder))
    };

    MirrorTokens {
        publish: mint(RunScope::Publish).token,
        llm: is_metered.then(|| mint(RunScope::Llm).token),
    }
}

async fn mirror_status(server: &Server, id: &RunId) -> Result<MirrorStatus, ApiError> {
    let Some(RunRow { summary, input, .. }) = server.store.run(id).await? else {
        return Err(ApiError::not_found("run"));
    };

    Ok(MirrorStatus {
        unmetered: input.budget.and(summary.unmetered()),
        status: summary.status,
        reason: summary.reason,
        heartbeat_seconds: server.config.mirror.heartbeat_seconds,
    })
}
