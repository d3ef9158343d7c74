//! `appkiln runs`.

use std::collections::HashSet;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt};
use serde_json::json;
use serde_json::value::RawValue;

use super::args::{Format, Places, RunsCommand};
use super::connect::{Connection, Need};
use super::{exit_code, lists, money, print, share, watch};
use crate::client::{Client, Received};
use crate::protocol::log::{Body, Event, Status};
use crate::protocol::runs::{Run, RunKind};
use crate::protocol::text::shorten;

pub async fn run(places: &Places, command: RunsCommand) -> Result<ExitCode> {
    Connection::with(places, Need::Api, async |connection| {
        let client = &connection.client;
        match command {
            RunsCommand::List(listing) => lists::runs(client, listing).await?,
            RunsCommand::Show { id, format } => show(&client.get(&["runs", &id]).await?, format)?,
            RunsCommand::Cancel { id, format } => {
                show(&client.post(&["runs", &id, "cancel"], &json!({})).await?, format)?
            }
            RunsCommand::Receipt { id, format } => {
                money::receipt(&client.get(&["runs", &id, "receipt"]).await?, format)?
            }
            RunsCommand::Approve { id, format } => {
                show(&client.post(&["runs", &id, "approve"], &json!({})).await?, format)?
            }
            RunsCommand::Decline { id, format } => {
                show(&client.post(&["runs", &id, "decline"], &json!({})).await?, format)?
            }
            RunsCommand::Delete { id } => {
                client.delete(&["runs", &id]).await?;
                print::note("The run is deleted.");
            }
            RunsCommand::Share(sharing) => share::run(client, "runs", sharing).await?,
            RunsCommand::Record { id } => {
                io::stdout().write_all(&client.download(&["runs", &id, "recording"], &[(); 0]).await?)?
            }
            RunsCommand::Logs { id, follow, step, format } => {
                return logs(client, &id, follow, step.as_deref(), format).await;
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

    let reason = run
        .reason
        .as_ref()
        .map(|reason| format!(" ({reason})"))
        .unwrap_or_default();
    print::data(&format!(
        "{}\nRun      {}\nStatus   {}{reason}",
        run.name,
        run.id,
        print::status(run)
    ))?;

    run.resumed_from
        .iter()
        .try_for_each(|earlier| print::data(&format!("Resumes  {earlier}")))?;
    run.pull_request_url
        .iter()
        .try_for_each(|url| print::data(&format!("Opened   {url}")))?;
    run.labels
        .iter()
        .try_for_each(|(name, value)| print::data(&format!("Label    {name}: {value}")))?;
    run.project_id
        .iter()
        .try_for_each(|project| print::data(&format!("Project  {project}")))?;
    print::data(&format!(
        "Usage    {}",
        if run.replay {
            "none: this is a replay".to_owned()
        } else {
            print::spending(run)
        }
    ))?;

    run.quote
        .iter()
        .try_for_each(|quote| print::data(&format!("\n{}", print::quote(quote, &run.id))))?;
    let report = run
        .report
        .as_ref()
        .map(|report| report.text())
        .filter(|text| !text.is_empty());
    run.error
        .iter()
        .chain(&report)
        .take(1)
        .try_for_each(|text| print::data(&format!("\n{text}")))?;
    print::data("")?;
    let rows = run.steps.iter().map(|timed| {
        [
            timed.step.id.clone(),
            print::word(timed.step.state),
            timed.step.attempt.to_string(),
            print::span(timed.started_at, timed.ended_at),
        ]
    });
    print::table(["STEP", "STATE", "ATTEMPT", "TIME"], rows)?;

    if run.steps_omitted > 0 {
        print::data(&format!("and {} more", run.steps_omitted))?;
    }

    Ok(())
}

async fn logs(
    client: &Client,
    id: &str,
    follow: bool,
    step: Option<&str>,
    format: Format,
) -> Result<ExitCode> {
    let run: Run = client.get(&["runs", id]).await?;
    // `build` names every step whose id is `build-…`. A mirror's are named as their author likes, so case and dashes count there.
    let names = |id: &str, name: &str| {
        step.is_none_or(|step| {
            let by_kind = || {
                id.eq_ignore_ascii_case(&step.replace(' ', "-"))
                    || id.split('-').next() == Some(&step.to_lowercase())
            };
            id == step || name == step || run.kind != RunKind::Mirror && by_kind()
        })
    };

    let may_come = follow && !run.status.is_terminal() || run.steps_omitted > 0;
    let known: Vec<_> = run
        .steps
        .iter()
        .map(|timed| timed.step.id.as_str())
        .collect();
    let no_such_step = format!(
        "the run has no such step; its steps are: {}",
        shorten(&known.join(", "), 1000)
    );
    ensure!(
        step.is_none()
            || may_come
            || run
                .steps
                .iter()
                .any(|timed| names(&timed.step.id, &timed.step.name)),
        no_such_step
    );

    let mut events = if follow {
        client.follow(&run.id).boxed()
    } else {
        let (stored, _) = client
            .list::<Box<RawValue>>(&["runs", id, "events"], usize::MAX)
            .await?;
        futures_util::stream::iter(stored)
            .map(|json| Ok(Received::new(json.get().to_owned())))
            .boxed()
    };

    let mut mid_line = false;
    let mut chosen = HashSet::new();
    let mut succeeded = false;

    while let Some(Received { json, event }) = events.try_next().await? {
        let owner = match &event {
            Some(Event {
                body: Body::Step(step),
                ..
            }) => {
                chosen.extend(names(&step.id, &step.name).then(|| step.id.clone()));
                step.id.as_str()
            }
            Some(Event {
                body: Body::Status(change),
                ..
            }) => {
                succeeded = change.status == Status::Succeeded;
                ""
            }
            other => other
                .as_ref()
                .and_then(|event| event.step.as_deref())
                .unwrap_or_default(),
        };

        let text = match event
            .as_ref()
            .and_then(|event| event.body.as_text(mid_line))
        {
            _ if !chosen.contains(owner) && !names(owner, owner) => continue,
            _ if format.json => json + "\n",
            Some(text) => print::harmless(&text),
            None => continue,
        };

        mid_line = !text.ends_with('\n');
        io::stdout().write_all(text.as_bytes())?;
        io::stdout().flush()?;
    }

    ensure!(step.is_none() || !chosen.is_empty(), no_such_step);
    Ok(exit_code(succeeded || !follow))
}
