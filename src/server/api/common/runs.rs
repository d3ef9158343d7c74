//! A run as the API shows it.

use crate::protocol::ids::{RunId, now_millis};
use crate::protocol::log::Status;
use crate::protocol::runs::Run;
use crate::server::auth::access::VisibleRun;
use crate::server::auth::caller::Viewer;
use crate::server::http::error::ApiError;
use crate::server::state::Server;
use crate::store::{RunRow, StoreError};

/// Looks up a run and describes it, or returns a 404 if the viewer may not see it.
pub async fn describe_run(server: &Server, viewer: &Viewer, id: &RunId) -> Result<Run, ApiError> {
    let visible = viewer.run(server, id).await?;
    Ok(describe_visible_run(server, viewer, visible).await?)
}

/// Describes a run that the viewer is known to have access to.
pub async fn describe_visible_run(
    server: &Server,
    viewer: &Viewer,
    visible: VisibleRun,
) -> Result<Run, StoreError> {
    let row = visible.run;
    let stale = is_stale(server, &row);
    let mirrored = row.input.mirror_settings();
    let summary = row.summary;

    let queue_position = if summary.status == Status::Queued {
        Some(server.store.queue_position(&row.id).await?)
    } else {
        None
    };
    let live = if summary.status.is_terminal() {
        None
    } else {
        server.realtime.subscription_url(&row.id, &viewer.holder())
    };

    Ok(Run {
        stale,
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
        author: viewer.user().map(|_| row.author),
        project_id: row.project.filter(|_| visible.sees_project),
        visibility: row.visibility,
        access: visible.access,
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

/// Returns whether an active mirror has missed two heartbeats.
fn is_stale(server: &Server, run: &RunRow) -> bool {
    // Two and a half periods, so that the second heartbeat may be a little late.
    let longest_silence_millis = i64::from(server.config.mirror.heartbeat_seconds) * 2500;

    !run.summary.status.is_terminal()
        && run
            .heard_at
            .is_some_and(|heard_at| now_millis() - heard_at > longest_silence_millis)
}
