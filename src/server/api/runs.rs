//! Reading, following and cancelling runs.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::{Paging, files, page, projects};
use crate::build::Template;
use crate::protocol::{ChannelId, ErrorAnswer, Event, Page, ProjectId, Run, RunId, Seq, Status, StoredEvent, to_json};
use crate::server::caller::Caller;
use crate::server::error::ApiError;
use crate::server::extract::{Path, Query, accepts};
use crate::server::{Server, Shared, sse};
use crate::store::{RunFilter, RunRow, StoreError};
use crate::{agent, limits};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Position {
    /// The seq of the last event that the caller has. `Last-Event-ID` beats it.
    after: Option<u64>,
    /// The `next` of the page before.
    cursor: Option<u64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase")]
pub struct Filter {
    project_id: Option<ProjectId>,
    status: Option<Status>,
    /// `agent` or `edit`.
    kind: Option<String>,
}

/// New types and fields may appear in any release: skip the unfamiliar.
#[derive(serde::Serialize, ToSchema)]
pub struct LoggedEvent {
    seq: Seq,
    at: i64,
    #[serde(flatten)]
    event: Event,
}

/// The caller's runs, newest first.
#[utoipa::path(get, path = "/runs", params(Paging, Filter), responses((status = 200, body = Page<Run>), (status = "default", body = ErrorAnswer)))]
pub async fn list_runs(
    State(server): Shared,
    caller: Caller,
    Query(paging): Query<Paging>,
    Query(only): Query<Filter>,
) -> Result<Json<Page<Run>>, ApiError> {
    if let Some(project) = &only.project_id {
        projects::visible(&server, &caller, project).await?;
    }
    let filter = RunFilter {
        project: only.project_id.as_ref(),
        before: paging.cursor.as_deref(),
        status: only.status,
        kind: only.kind.as_deref().unwrap_or_default(),
        name: paging.name(),
    };
    let mut runs = Vec::new();
    for row in server.store.runs(&caller.0.id, &filter, paging.size() + 1).await? {
        runs.push(wire(&server, row).await?);
    }
    Ok(Json(page(runs, &paging, |run| run.id.to_string())))
}

/// One run, with its steps and usage.
#[utoipa::path(get, path = "/runs/{id}", params(("id" = String, Path)),
    responses((status = 200, body = Run), (status = "default", body = ErrorAnswer)))]
pub async fn get_run(State(server): Shared, caller: Caller, Path(id): Path<RunId>) -> Result<Json<Run>, ApiError> {
    describe(&server, &caller, &id).await
}

/// The run's events, oldest first: a stream that closes after the terminal event, or with `Accept: application/json` a page.
#[utoipa::path(get, path = "/runs/{id}/events", params(("id" = String, Path), Position), responses(
    (status = 200, content((String = "text/event-stream"), (Page<LoggedEvent> = "application/json"))),
    (status = 204, description = "The stream was asked for from past the terminal event"), (status = "default", body = ErrorAnswer)))]
pub async fn get_events(
    State(server): Shared,
    caller: Caller,
    Path(id): Path<RunId>,
    Query(position): Query<Position>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let channel = ChannelId::from(&visible(&server, &caller, &id).await?.id);
    let resumed = headers.get("last-event-id").filter(|id| !id.is_empty()).map(|id| {
        id.to_str()
            .ok()
            .and_then(|id| id.parse::<u64>().ok())
            .ok_or_else(|| ApiError::invalid("Last-Event-ID must be an event's seq"))
    });
    let after =
        Seq(resumed.transpose()?.or(position.cursor).or(position.after).unwrap_or(0).try_into().unwrap_or(i64::MAX));
    let state = server.store.channel(&channel).await?.ok_or_else(|| ApiError::not_found("run"))?;
    if accepts(&headers, "text/event-stream") || !accepts(&headers, "application/json") {
        let past_end = state.closed && after >= state.head;
        return Ok(if past_end {
            StatusCode::NO_CONTENT.into_response()
        } else {
            sse::respond(&server, channel, after)
        });
    }
    let events = server.store.events(&channel, after, limits::EVENT_PAGE).await?;
    let next = events.last().filter(|last| last.seq < state.head).map(|last| last.seq.0.to_string());
    let body = format!(r#"{{"items":{},"next":{}}}"#, StoredEvent::wire_list(&events), to_json(&next));
    Ok(([(header::CONTENT_TYPE, "application/json")], body).into_response())
}

/// Stop a run at once. One that has ended comes back unchanged.
#[utoipa::path(post, path = "/runs/{id}/cancel", params(("id" = String, Path)),
    responses((status = 200, body = Run), (status = "default", body = ErrorAnswer)))]
pub async fn cancel_run(State(server): Shared, caller: Caller, Path(id): Path<RunId>) -> Result<Json<Run>, ApiError> {
    visible(&server, &caller, &id).await?;
    server.queue.cancel(&id).await?;
    describe(&server, &caller, &id).await
}

/// The run's replies, as a recording that can be replayed.
#[utoipa::path(get, path = "/runs/{id}/recording", params(("id" = String, Path)),
    responses((status = 200, body = String, content_type = "application/jsonl"), (status = "default", body = ErrorAnswer)))]
pub async fn get_recording(State(server): Shared, caller: Caller, Path(id): Path<RunId>) -> Result<Response, ApiError> {
    let run = visible(&server, &caller, &id).await?;
    let project =
        projects::visible(&server, &caller, run.project.as_ref().ok_or_else(|| ApiError::not_found("project"))?)
            .await?;
    let template = Template::named(&project.template).ok_or_else(|| ApiError::not_found("template"))?;
    let recording = agent::record(&server.store, &server.files, &run, template).await?;
    Ok(([(header::CONTENT_TYPE, "application/jsonl")], recording).into_response())
}

/// An image that came with the run's message, by its place among them, from 1.
#[utoipa::path(get, path = "/runs/{id}/images/{number}", params(("id" = String, Path), ("number" = usize, Path)),
    responses((status = 200, content_type = "image/*"), (status = 304), (status = "default", body = ErrorAnswer)))]
pub async fn get_image(
    State(server): Shared,
    caller: Caller,
    Path((id, number)): Path<(RunId, usize)>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let images = visible(&server, &caller, &id).await?.input.images;
    let image = images.get(number.wrapping_sub(1)).ok_or_else(|| ApiError::not_found("image"))?;
    files::inert_file(&server, &image.path, &image.hash, &headers).await
}

pub async fn find(server: &Server, caller: &Caller, id: &RunId) -> Result<Option<RunRow>, StoreError> {
    Ok(server.store.run(id).await?.filter(|run| run.user == caller.0.id))
}

pub async fn visible(server: &Server, caller: &Caller, id: &RunId) -> Result<RunRow, ApiError> {
    find(server, caller, id).await?.ok_or_else(|| ApiError::not_found("run"))
}

pub async fn describe(server: &Server, caller: &Caller, id: &RunId) -> Result<Json<Run>, ApiError> {
    Ok(Json(wire(server, visible(server, caller, id).await?).await?))
}

async fn wire(server: &Server, row: RunRow) -> Result<Run, StoreError> {
    let summary = row.summary;
    let queue_position =
        if summary.status == Status::Queued { Some(server.store.queue_position(&row.id).await?) } else { None };
    Ok(Run {
        queue_position,
        id: row.id,
        kind: row.kind,
        name: row.name,
        project_id: row.project,
        usage: summary.usage(),
        repair_usage: summary.repair_usage,
        report: summary.report,
        status: summary.status,
        reason: summary.reason,
        error: summary.error,
        progress: summary.progress,
        live: None,
        replay: row.input.is_replay(),
        steps: summary.steps,
        created_at: row.created_at,
        started_at: summary.started_at,
        ended_at: summary.ended_at,
    })
}
