//! Follows the builds that project commands start, and prints their results.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::Value;

use crate::cli::args::Format;
use crate::cli::output::{self, exit_code, watch_run};
use crate::client::Client;
use crate::protocol::projects::{Project, Started};
use crate::protocol::runs::Run;

/// Starts a run by posting to `route`, follows it, and prints the preview's URL.
pub async fn build_and_watch(client: &Client, route: &[&str], body: Value) -> Result<ExitCode> {
    let run: Run = client.post(route, &body).await?;
    let finished = watch_run(client, &run.id).await?;

    if let Some(url) = finished.preview_url() {
        output::line(url)?;
    }
    Ok(exit_code(finished.succeeded()))
}

/// Follows a new project's first run, and prints the project.
pub async fn watch_first_build(
    client: &Client,
    started: Started,
    format: Format,
) -> Result<ExitCode> {
    let finished = watch_run(client, &started.run.id).await?;
    if let Some(url) = finished.preview_url() {
        output::note(&format!("Preview: {url}"));
    }

    let id = started.project.id.as_str();
    if format.json {
        let project: Project = client.get(&["projects", id]).await?;
        output::json(&project)?;
    } else {
        output::line(id)?;
    }

    Ok(exit_code(finished.succeeded()))
}
