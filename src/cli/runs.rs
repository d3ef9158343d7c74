//! `appkiln runs`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt};
use serde_json::json;
use serde_json::value::RawValue;

use super::args::{Format, Places, RunsCommand};
use super::connect::{Connection, Need};
use super::{exit_code, lists, print, share, watch};
use crate::client::{Client, Received};
use crate::protocol::{Body, Event, FileState, Run, Status};

pub async fn run(places: &Places, command: RunsCommand) -> Result<ExitCode> {
    Connection::with(places, Need::Api, async |connection| {
        let client = &connection.client;
        match command {
            RunsCommand::List(listing) => lists::runs(client, listing).await?,
            RunsCommand::Show { id, format } => show(&client.get(&["runs", &id]).await?, format)?,
            RunsCommand::Cancel { id, format } => {
                show(&client.post(&["runs", &id, "cancel"], &json!({})).await?, format)?
            }
            RunsCommand::Share(sharing) => share::run(client, "runs", sharing).await?,
            RunsCommand::Record { id } => {
                io::stdout().write_all(&client.download(&["runs", &id, "recording"], &[]).await?)?
            }
            RunsCommand::Logs { id, follow, step, format } => {
                logs(client, &id, follow, step.as_deref(), format).await?
            }
            RunsCommand::Watch { id, format } => {
                let run: Run = client.get(&["runs", &id]).await?;
                if connection.is_in_process() && !run.status.is_terminal() {
                    print::note("No server is running on this data folder. `appkiln serve` goes on with the run.");
                }
                let watched = watch::progress(client, &run.id).await?;
                if format.json {
                    print::json(&watched.run)?;
                } else if let Some(url) = watched.build.and_then(|build| build.preview_url) {
                    print::data(&url)?;
                }
                return Ok(exit_code(watched.run.status == Status::Succeeded));
            }
        }
        Ok(ExitCode::SUCCESS)
    })
    .await
}

fn show(run: &Run, format: Format) -> io::Result<()> {
    if format.json {
        return print::json(run);
    }
    let reason = run.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
    print::data(&format!("{}\nRun      {}\nStatus   {}{reason}", run.name, run.id, run.status.as_str()))?;
    run.project_id.iter().try_for_each(|project| print::data(&format!("Project  {project}")))?;
    print::data(&format!(
        "Usage    {}",
        if run.replay { "none: this is a replay".to_owned() } else { print::spending(run) }
    ))?;
    let report = run.report.as_ref().map(|report| report.text()).filter(|text| !text.is_empty());
    run.error.iter().chain(&report).take(1).try_for_each(|text| print::data(&format!("\n{text}")))?;
    print::data("")?;
    let rows = run.steps.iter().map(|timed| {
        [
            timed.step.id.clone(),
            print::word(timed.step.state),
            timed.step.attempt.to_string(),
            print::span(timed.started_at, timed.ended_at),
        ]
    });
    print::table(["STEP", "STATE", "ATTEMPT", "TIME"], rows)
}

async fn logs(client: &Client, id: &str, follow: bool, step: Option<&str>, format: Format) -> Result<()> {
    let run: Run = client.get(&["runs", id]).await?;
    // `build` names every step whose id is `build-…`.
    let chosen = |id: &str| {
        step.is_none_or(|step| {
            id.eq_ignore_ascii_case(&step.replace(' ', "-")) || id.split('-').next() == Some(&step.to_lowercase())
        })
    };
    let known: Vec<_> = run.steps.iter().map(|timed| timed.step.id.as_str()).collect();
    let may_come = follow && !run.status.is_terminal();
    ensure!(
        step.is_none() || may_come || known.iter().any(|id| chosen(id)),
        "the run has no such step; its steps are: {}",
        known.join(", ")
    );

    let mut events = if follow {
        client.follow(&run.id).boxed()
    } else {
        let (stored, _) = client.list::<Box<RawValue>>(&["runs", id, "events"], usize::MAX).await?;
        futures_util::stream::iter(stored).map(|json| Ok(Received::new(json.get().to_owned()))).boxed()
    };
    let mut mid_line = false;
    while let Some(Received { json, event }) = events.try_next().await? {
        let owner = match &event {
            Some(Event { body: Body::Step(step), .. }) => step.id.as_str(),
            other => other.as_ref().and_then(|event| event.step.as_deref()).unwrap_or_default(),
        };
        let text = match event.as_ref().map(|event| &event.body) {
            _ if !chosen(owner) => continue,
            _ if format.json => json + "\n",
            Some(Body::Text { text } | Body::Log { text }) => print::harmless(text),
            body => match body.and_then(log_line) {
                Some(line) => format!("{}{}\n", if mid_line { "\n" } else { "" }, print::harmless(&line)),
                None => continue,
            },
        };
        mid_line = !text.ends_with('\n');
        io::stdout().write_all(text.as_bytes())?;
        io::stdout().flush()?;
    }
    Ok(())
}

fn log_line(body: &Body) -> Option<String> {
    Some(match body {
        Body::Status(change) => format!("[{}] {}", change.status.as_str(), change.error.as_deref().unwrap_or_default())
            .trim_end()
            .to_owned(),
        Body::Message { content, replay, .. } => format!("[{}] {content}", if *replay { "replay" } else { "message" }),
        Body::Step(step) => format!("[{} {}]", step.id, print::word(step.state)),
        Body::File { path, state, .. } if *state != FileState::Writing => format!("[{}] {path}", print::word(state)),
        Body::Tool(tool) if tool.is_worth_a_line() => {
            format!("[{} {}] {}", tool.name, print::word(tool.state), tool.detail)
        }
        Body::Problem(problem) => format!("[{}] {problem}", print::word(problem.severity)),
        Body::Build(build) => format!("[preview] {}", build.preview_url.as_ref()?),
        _ => return None,
    })
}
