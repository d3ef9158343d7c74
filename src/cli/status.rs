//! `appkiln status`.

use std::process::ExitCode;

use anyhow::Result;

use super::args::{Format, Places};
use super::connect::{Connection, Need};
use super::{exit_code, print};
use crate::protocol::operations::{Operations, QueueDepth, WorkerState};

pub async fn run(places: &Places, format: Format) -> Result<ExitCode> {
    let state: Operations = Connection::with(places, Need::Api, async |on| {
        Ok(on.client.get(&["operations"]).await?)
    })
    .await?;
    let healthy = exit_code(state.readiness.ok && state.workers.iter().any(|worker| worker.alive));

    if format.json {
        return Ok(print::json(&state).map(|()| healthy)?);
    }

    let checks = state
        .readiness
        .checks
        .iter()
        .map(|check| format!("{} {}", if check.ok { "✓" } else { "✗" }, check.name));
    print::data(&Vec::from_iter(checks).join("  "))?;
    let QueueDepth {
        queued,
        running,
        waiting,
        ..
    } = state.queue;

    print::data(&format!(
        "{queued} queued, {running} running, {waiting} waiting; {} failed in the last day\n",
        state.failed
    ))?;
    let row = |worker: &WorkerState| {
        let standing = match (worker.alive, worker.disk_low) {
            (false, _) => format!("gone {}", print::age(worker.seen_at)),
            (true, low) => if low { "low on disk" } else { "alive" }.to_owned(),
        };
        [
            worker.id.to_string(),
            worker.host.clone(),
            worker.release.clone(),
            worker.runs.to_string(),
            standing,
        ]
    };

    print::table(
        ["WORKER", "HOST", "RELEASE", "RUNS", "STATE"],
        state.workers.iter().map(row),
    )?;
    if !state.failures.is_empty() {
        print::data("")?;
        let rows = state.failures.into_iter().map(|run| {
            [
                run.id.to_string(),
                run.user,
                run.reason.unwrap_or_default(),
                print::age(run.ended_at.unwrap_or_default()),
            ]
        });
        print::table(["FAILED RUN", "USER", "REASON", "ENDED"], rows)?;
    }

    if !state.model_failures.is_empty() {
        print::data("")?;
        let rows = state.model_failures.into_iter().map(|failure| {
            let key = failure
                .key_owner
                .map_or("the server's".to_owned(), |owner| format!("{owner}'s own"));
            [
                failure.model,
                key,
                failure.reason,
                print::age(failure.failed_at),
                failure.message,
            ]
        });

        print::table(["FAILED MODEL", "KEY", "REASON", "LAST", "MESSAGE"], rows)?;
    }

    Ok(healthy)
}
