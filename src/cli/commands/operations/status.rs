//! `appkiln status`: shows the workers, the queue and the last day's failures.

use std::io;
use std::process::ExitCode;

use anyhow::Result;

use crate::cli::args::Format;
use crate::cli::connection::with_client;
use crate::cli::host_args::Need;
use crate::cli::output::{self, describe, exit_code};
use crate::cli::paths::Paths;
use crate::protocol::operations::{Operations, WorkerState};

/// Prints the server's status. Succeeds only if the server is ready and a worker is alive.
pub async fn run(paths: &Paths, format: Format) -> Result<ExitCode> {
    let status: Operations = with_client(paths, Need::Api, async |client| {
        Ok(client.get(&["operations"]).await?)
    })
    .await?;

    if format.json {
        output::json(&status)?;
    } else {
        print_overview(&status)?;
        print_failed_runs(&status)?;
        print_failed_models(&status)?;
    }

    let has_worker = status.workers.iter().any(|worker| worker.alive);
    Ok(exit_code(status.readiness.ok && has_worker))
}

fn print_overview(status: &Operations) -> io::Result<()> {
    let mut checks = Vec::new();
    for check in &status.readiness.checks {
        checks.push(format!("{} {}", describe::check_mark(check.ok), check.name));
    }
    output::line(&checks.join("  "))?;

    let queue = &status.queue;
    output::line(&format!(
        "{} queued, {} running, {} waiting; {} failed in the last day\n",
        queue.queued, queue.running, queue.waiting, status.failed
    ))?;

    let header = ["WORKER", "HOST", "RELEASE", "RUNS", "STATE"];
    output::table(header, status.workers.iter().map(worker_cells))
}

fn worker_cells(worker: &WorkerState) -> [String; 5] {
    let state = if !worker.alive {
        format!("gone {}", describe::age(worker.seen_at))
    } else if worker.disk_low {
        "low on disk".to_owned()
    } else {
        "alive".to_owned()
    };

    [
        worker.id.to_string(),
        worker.host.clone(),
        worker.release.clone(),
        worker.runs.to_string(),
        state,
    ]
}

fn print_failed_runs(status: &Operations) -> io::Result<()> {
    if status.failures.is_empty() {
        return Ok(());
    }

    let rows = status.failures.iter().map(|run| {
        [
            run.id.to_string(),
            run.user.clone(),
            run.reason.clone().unwrap_or_default(),
            describe::age(run.ended_at.unwrap_or_default()),
        ]
    });

    output::line("")?;
    output::table(["FAILED RUN", "USER", "REASON", "ENDED"], rows)
}

fn print_failed_models(status: &Operations) -> io::Result<()> {
    if status.model_failures.is_empty() {
        return Ok(());
    }

    let rows = status.model_failures.iter().map(|failure| {
        let key = match &failure.key_owner {
            Some(owner) => format!("{owner}'s own"),
            None => "the server's".to_owned(),
        };
        [
            failure.model.clone(),
            key,
            failure.reason.clone(),
            describe::age(failure.failed_at),
            failure.message.clone(),
        ]
    });

    output::line("")?;
    output::table(["FAILED MODEL", "KEY", "REASON", "LAST", "MESSAGE"], rows)
}
