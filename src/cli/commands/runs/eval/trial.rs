//! Builds one prompt with one model, and records how that went.

use std::pin::pin;

use anyhow::{Result, bail};
use futures_util::TryStreamExt;
use serde::Serialize;
use serde_json::json;

use super::cases::Case;
use crate::cli::signals::shutdown_signal;
use crate::cli::start_run::{TargetProject, cancel_run};
use crate::client::Client;
use crate::limits;
use crate::protocol::billing::QuoteState;
use crate::protocol::ids::{ProjectId, RunId};
use crate::protocol::log::{EventBody, Status, UsageTotal};
use crate::protocol::models::Model;
use crate::protocol::projects::{NewProject, TEMPLATE_NAMES};
use crate::protocol::runs::{NewMessage, Run};
use crate::protocol::text::single_line;

/// The failures that say nothing about the model, and would be the same for every prompt.
const SETUP_FAILURES: [&str; 5] = [
    "model_key",
    "model_credit",
    "model_unreachable",
    "sandbox_unavailable",
    "browser_unavailable",
];

/// The result of one prompt with one model.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trial {
    pub name: String,
    pub run_id: RunId,
    pub project_id: Option<ProjectId>,
    pub status: Status,
    pub reason: Option<String>,
    pub built: bool,
    /// Whether the app passed the browser check and is previewed. `None` if the check was skipped.
    pub loaded: Option<bool>,
    /// How many times a report of problems went back to the model.
    pub repairs: usize,
    /// Whether the fallback model did some of the work. If so, the totals count the trial as
    /// neither built nor loaded.
    pub fell_back: bool,
    pub usage: UsageTotal,
    pub milliseconds: i64,
}

/// What only a run's events tell about it.
#[derive(Default)]
struct Observed {
    repairs: usize,
    fell_back: bool,
}

/// Builds one case. It fails if it is interrupted, or if the server's setup makes the run fail.
pub async fn run_trial(client: &Client, model: &Model, case: &Case) -> Result<Trial> {
    let id = start_run(client, model, case).await?.id;

    let observed = tokio::select! {
        observed = observe_run(client, &id) => observed?,
        () = shutdown_signal()? => {
            cancel_run(client, &id).await?;
            bail!("it was interrupted");
        }
    };

    let run: Run = client.get(&["runs", id.as_str()]).await?;
    let reason = run.reason.as_deref().unwrap_or_default();
    if SETUP_FAILURES.contains(&reason) {
        bail!("{}: {}", model.id, run.error.unwrap_or_default());
    }

    let report = run.report.as_ref();
    let loaded = if reason != "built" {
        Some(false)
    } else if report.is_some_and(|report| report.visited) {
        Some(true)
    } else {
        None
    };
    let milliseconds = match (run.started_at, run.ended_at) {
        (Some(start), Some(end)) => end - start,
        _ => 0,
    };

    Ok(Trial {
        name: case.label(),
        built: report.is_some_and(|report| report.built),
        loaded,
        milliseconds,
        run_id: run.id,
        project_id: run.project_id,
        status: run.status,
        reason: run.reason,
        usage: run.usage,
        repairs: observed.repairs,
        fell_back: observed.fell_back,
    })
}

/// Starts the run in a new project. The project gets a name and a template, so that every model
/// starts from the same files and no model call is spent on choosing them.
async fn start_run(client: &Client, model: &Model, case: &Case) -> Result<Run> {
    let name = format!("Eval: {} ({})", case.label(), model.id);
    let template = case.template.as_deref().unwrap_or(TEMPLATE_NAMES[0]);
    let request = NewProject {
        name: Some(single_line(&name, limits::NAME_CHARS)),
        template: Some(template.to_owned()),
        builder: None,
    };
    let project = TargetProject::create(client, &request).await?;

    let message = NewMessage {
        content: case.prompt.clone(),
        model: Some(model.id.clone()),
        ..NewMessage::default()
    };
    let route = ["projects", &project.id, "messages"];
    let started = client.post_retrying(&route, &message).await;
    project.delete_if_rejected(client, started).await
}

/// Follows a run to its end. It declines every quote, since nobody is there to approve one.
async fn observe_run(client: &Client, id: &RunId) -> Result<Observed> {
    let mut observed = Observed::default();
    let mut after_report = false;

    let mut events = pin!(client.follow_run(id));
    while let Some(received) = events.try_next().await? {
        match received.into_body() {
            Some(EventBody::Report(_)) => after_report = true,
            // A model call that follows a report is a repair.
            Some(EventBody::Usage(_)) if after_report => {
                observed.repairs += 1;
                after_report = false;
            }
            Some(EventBody::Problem(problem)) if problem.code == "fallback_model" => {
                observed.fell_back = true;
            }
            Some(EventBody::Assets { quote }) if quote.state == QuoteState::Pending => {
                let route = ["runs", id.as_str(), "decline"];
                client.post::<Run>(&route, &json!({})).await?;
            }
            _ => {}
        }
    }

    Ok(observed)
}
