//! Reading, following, cancelling and deleting runs.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::stream;
use crate::protocol::api::{ErrorAnswer, Page};
use crate::protocol::ids::{ChannelId, ProjectId, RunId, Seq, now_millis};
use crate::protocol::log::{Event, Status, StoredEvent};
use crate::protocol::runs::{Run, RunKind};
use crate::protocol::team::{Access, RunChange, Subject};
use crate::protocol::text::to_json;
use crate::server::api::projects::files;
use crate::server::api::{Paging, Whose, page};
use crate::server::auth::access::Seen;
use crate::server::auth::caller::{Caller, Viewer};
use crate::server::http::error::ApiError;
use crate::server::http::extract::{JsonBody, Path, Query, accepts, cursor};
use crate::server::state::{Server, ServerState};
use crate::store::{RunFilter, StoreError};
use crate::toolchain::Template;
use crate::{agent, limits};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Position {
    /// The seq of the last event that the caller has. `Last-Event-ID` beats it.
    #[param(value_type = Option<usize>)]
    after: Option<u64>,
    /// The `next` of the page before.
    #[param(value_type = Option<usize>)]
    cursor: Option<u64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase")]
pub struct Filter {
    project_id: Option<ProjectId>,
    status: Option<Status>,
    /// `agent`, `builder`, `edit` or `mirror`.
    kind: Option<RunKind>,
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
#[utoipa::path(get, path = "/runs", params(Paging, Whose, Filter), responses((status = 200, body = Page<Run>), (status = "default", body = ErrorAnswer)))]
pub async fn list_runs(
    State(server): ServerState,
    viewer: Viewer,
    Query(paging): Query<Paging>,
    Query(Whose { shared }): Query<Whose>,
    Query(only): Query<Filter>,
) -> Result<Json<Page<Run>>, ApiError> {
    match (&only.project_id, viewer.user()) {
        (Some(project), _) => _ = viewer.project(&server, project).await?,
        (None, None) => {
            return Err(ApiError::forbidden(
                "a share link can only read what was shared",
            ));
        }
        (None, Some(_)) => {}
    }

    let filter = RunFilter {
        project: only.project_id.as_ref(),
        shared,
        before: paging.cursor.as_deref(),
        status: only.status,
        kind: only.kind,
        name: paging.name(),
    };

    let rows = server
        .store
        .runs(
            viewer.user().map(|user| &user.id),
            &filter,
            paging.size() + 1,
        )
        .await?;
    let Page { items: rows, next } = page(rows, &paging, |row| row.id.to_string());
    let mut items = Vec::new();

    for row in rows {
        if let Some(seen) = viewer.identity.sees(&server.store, row).await? {
            items.push(wire(&server, &viewer, seen).await?);
        }
    }

    Ok(Json(Page { items, next }))
}

/// Open a run to the other members, to view or also to stop. They may have more through its project.
#[utoipa::path(patch, path = "/runs/{id}", params(("id" = String, Path)), request_body = RunChange,
    responses((status = 200, body = Run), (status = "default", body = ErrorAnswer)))]
pub async fn change_run(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<RunId>,
    change: Result<JsonBody<RunChange>, ApiError>,
) -> Result<Json<Run>, ApiError> {
    caller.run(&server, &id, Access::Owner).await?;
    server
        .store
        .set_visibility(&Subject::Run(id.clone()), change?.0.visibility)
        .await?;
    server.bus.announce_revocation();
    describe(&server, &caller.viewer(), &id).await
}

/// Delete a run with its log, its images and its share links. An active one is cancelled first. A version that it made stays,
/// and so do its calls in the ledger.
#[utoipa::path(delete, path = "/runs/{id}", params(("id" = String, Path)),
    responses((status = 204), (status = "default", body = ErrorAnswer)))]
pub async fn delete_run(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<RunId>,
) -> Result<StatusCode, ApiError> {
    let run = caller.run(&server, &id, Access::Owner).await?;
    server.queue.cancel(&id).await?;
    server.store.delete_run(&id).await?;
    server.bus.announce_revocation();

    if let Some(project) = &run.project {
        server.files.measure(&server.store, project).await?;
    }

    Ok(StatusCode::NO_CONTENT)
}

/// One run, with its steps and usage.
#[utoipa::path(get, path = "/runs/{id}", params(("id" = String, Path)),
    responses((status = 200, body = Run), (status = "default", body = ErrorAnswer)))]
pub async fn get_run(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<RunId>,
) -> Result<Json<Run>, ApiError> {
    describe(&server, &viewer, &id).await
}

/// The run's events, oldest first: a stream that closes after the terminal event, or with `Accept: application/json` a page.
#[utoipa::path(get, path = "/runs/{id}/events", params(("id" = String, Path), Position), responses(
    (status = 200, content((String = "text/event-stream"), (Page<LoggedEvent> = "application/json"))),
    (status = 204, description = "The stream was asked for from past the terminal event"), (status = "default", body = ErrorAnswer)))]
pub async fn get_events(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<RunId>,
    Query(position): Query<Position>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let channel = ChannelId::from(&viewer.run(&server, &id).await?.run.id);
    let after = cursor(&headers, position.cursor.or(position.after))?.unwrap_or_default();
    let state = server
        .store
        .channel(&channel)
        .await?
        .ok_or_else(|| ApiError::not_found("run"))?;

    if accepts(&headers, "text/event-stream") || !accepts(&headers, "application/json") {
        let past_end = state.closed && after >= state.head;
        return Ok(if past_end {
            StatusCode::NO_CONTENT.into_response()
        } else {
            stream::stream_events(&server, viewer.credential, id, after)
        });
    }

    let events = server
        .store
        .events(&channel, after, limits::EVENT_PAGE)
        .await?;
    let next = events
        .last()
        .filter(|last| last.seq < state.head)
        .map(|last| last.seq.0.to_string());
    let body = format!(
        r#"{{"items":{},"next":{}}}"#,
        StoredEvent::wire_list(&events),
        to_json(&next)
    );

    Ok(([(header::CONTENT_TYPE, "application/json")], body).into_response())
}

/// Stop a run at once. One that has ended comes back unchanged.
#[utoipa::path(post, path = "/runs/{id}/cancel", params(("id" = String, Path)),
    responses((status = 200, body = Run), (status = "default", body = ErrorAnswer)))]
pub async fn cancel_run(
    State(server): ServerState,
    caller: Caller,
    Path(id): Path<RunId>,
) -> Result<Json<Run>, ApiError> {
    caller.run(&server, &id, Access::Edit).await?;
    server.queue.cancel(&id).await?;
    describe(&server, &caller.viewer(), &id).await
}

/// The run's replies, as a recording that can be replayed.
#[utoipa::path(get, path = "/runs/{id}/recording", params(("id" = String, Path)),
    responses((status = 200, body = String, content_type = "application/jsonl"), (status = "default", body = ErrorAnswer)))]
pub async fn get_recording(
    State(server): ServerState,
    viewer: Viewer,
    Path(id): Path<RunId>,
) -> Result<Response, ApiError> {
    let run = viewer.run(&server, &id).await?.run;
    let project = viewer
        .project(
            &server,
            run.project
                .as_ref()
                .ok_or_else(|| ApiError::not_found("project"))?,
        )
        .await?;

    let template =
        Template::stored(&project.template).ok_or_else(|| ApiError::not_found("template"))?;
    let recording = agent::record(&server.store, &server.files, &run, template).await?;
    Ok(([(header::CONTENT_TYPE, "application/jsonl")], recording).into_response())
}

/// An image that came with the run's message, by its place among them, from 1.
#[utoipa::path(get, path = "/runs/{id}/images/{number}", params(("id" = String, Path), ("number" = usize, Path)),
    responses((status = 200, content_type = "image/*"), (status = 304), (status = "default", body = ErrorAnswer)))]
pub async fn get_image(
    State(server): ServerState,
    viewer: Viewer,
    Path((id, number)): Path<(RunId, usize)>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let images = viewer.run(&server, &id).await?.run.input.images;
    let image = images
        .get(number.wrapping_sub(1))
        .ok_or_else(|| ApiError::not_found("image"))?;
    files::inert_file(&server, &image.path, &image.hash, &headers).await
}

pub async fn describe(server: &Server, viewer: &Viewer, id: &RunId) -> Result<Json<Run>, ApiError> {
    Ok(Json(
        wire(server, viewer, viewer.run(server, id).await?).await?,
    ))
}

async fn wire(
    server: &Server,
    viewer: &Viewer,
    Seen {
        run: row,
        access,
        sees_project,
    }: Seen,
) -> Result<Run, StoreError> {
    let summary = row.summary;
    let queue_position = if summary.status == Status::Queued {
        Some(server.store.queue_position(&row.id).await?)
    } else {
        None
    };

    let live = if summary.status.is_terminal() {
        None
    } else {
        server.realtime.live(&row.id, &viewer.holder())
    };

    // The second missed heartbeat is given a moment to be late in.
    let silence = i64::from(server.config.mirror.heartbeat_seconds) * 2500;
    let mirrored = row.input.mirrored();
    Ok(Run {
        stale: !summary.status.is_terminal()
            && row
                .heard_at
                .is_some_and(|heard| now_millis() - heard > silence),
        labels: mirrored
            .map(|mirrored| mirrored.labels.clone())
            .unwrap_or_default(),
        resumed_from: mirrored.and_then(|mirrored| mirrored.resumed_from.clone()),
        steps_omitted: summary.steps_omitted,
        pull_request_url: summary.pull_request_url.clone(),
        queue_position,
        live,
        id: row.id,
        kind: row.kind,
        operation: row.input.operation(),
        source_version: row.input.source_version(),
        name: row.name,
        project_id: row.project.filter(|_| sees_project),
        visibility: row.visibility,
        access,
        usage: summary.usage(),
        repair_usage: summary.repair_usage,
        quote: summary.quote.filter(|_| summary.status == Status::Waiting),
        report: summary.report,
        status: summary.status,
        reason: summary.reason,
        error: summary.error,
        progress: summary.progress,

        replay: row.input.is_replay(),
        steps: summary.steps,
        created_at: row.created_at,
        started_at: summary.started_at,
        ended_at: summary.ended_at,
    })
}
