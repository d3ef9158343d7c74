//! `appkiln runs logs`: prints what a run said and what its programs printed.

use std::collections::HashSet;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Error, Result, anyhow};
use clap::Args;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use serde_json::value::RawValue;

use crate::cli::args::Format;
use crate::cli::output::{exit_code, sanitize};
use crate::client::{Client, ClientError, ReceivedEvent};
use crate::protocol::log::{Event, EventBody, Status};
use crate::protocol::runs::{Run, RunKind};
use crate::protocol::text::shorten;

#[derive(Args)]
pub struct LogsArgs {
    id: String,
    /// Keep printing until the run ends, and exit 0 only if it succeeded
    #[arg(long, short)]
    follow: bool,
    /// Only this step, by its id or name
    #[arg(long, value_name = "S")]
    step: Option<String>,
    #[command(flatten)]
    format: Format,
}

/// Prints a run's log as text, or as one JSON event on each line.
pub async fn run(client: &Client, args: LogsArgs) -> Result<ExitCode> {
    let run: Run = client.get(&["runs", &args.id]).await?;
    let mut filter = args
        .step
        .map(|step| StepFilter::new(step, run.kind == RunKind::Mirror));

    // A mistyped step fails at once, unless the log may hold steps that the run does not list.
    let may_have_more_steps = (args.follow && !run.status.is_terminal()) || run.steps_omitted > 0;
    if let Some(filter) = &filter
        && !may_have_more_steps
        && !run
            .steps
            .iter()
            .any(|timed| filter.matches(&timed.step.id, &timed.step.name))
    {
        return Err(no_such_step(&run));
    }

    let mut events = read_events(client, &run, args.follow).await?;
    let mut mid_line = false;
    let mut succeeded = false;

    while let Some(ReceivedEvent { json, event }) = events.try_next().await? {
        let body = event.as_ref().map(|event| &event.body);
        if let Some(EventBody::Status(change)) = body {
            succeeded = change.status == Status::Succeeded;
        }

        if let Some(filter) = &mut filter
            && !filter.accepts(event.as_ref())
        {
            continue;
        }

        let text = if args.format.json {
            json + "\n"
        } else if let Some(text) = body.and_then(|body| body.as_text(mid_line)) {
            sanitize(&text)
        } else {
            continue;
        };

        mid_line = !text.ends_with('\n');
        io::stdout().write_all(text.as_bytes())?;
        io::stdout().flush()?;
    }

    if filter.is_some_and(|filter| filter.matched_ids.is_empty()) {
        return Err(no_such_step(&run));
    }
    Ok(exit_code(succeeded || !args.follow))
}

/// Streams the run's events: to its end with `follow`, and otherwise those that are stored now.
async fn read_events<'a>(
    client: &'a Client,
    run: &'a Run,
    follow: bool,
) -> Result<BoxStream<'a, Result<ReceivedEvent, ClientError>>> {
    if follow {
        return Ok(client.follow_run(&run.id).boxed());
    }

    let route = ["runs", run.id.as_str(), "events"];
    let stored: Vec<Box<RawValue>> = client.list_all(&route, &[]).await?;
    let events = stream::iter(stored).map(|json| Ok(ReceivedEvent::parse(json.get().to_owned())));
    Ok(events.boxed())
}

fn no_such_step(run: &Run) -> Error {
    let ids: Vec<_> = run
        .steps
        .iter()
        .map(|timed| timed.step.id.as_str())
        .collect();
    let ids = shorten(&ids.join(", "), 1000);
    anyhow!("the run has no such step; its steps are: {ids}")
}

/// Selects the events of the steps that `--step` names.
struct StepFilter {
    wanted: String,
    /// Whether only exact matches count. A mirror's steps are named as their author likes, so case
    /// and dashes matter there.
    exact: bool,
    /// The ids of the matching steps that the log has shown so far.
    matched_ids: HashSet<String>,
}

impl StepFilter {
    fn new(wanted: String, exact: bool) -> Self {
        Self {
            wanted,
            exact,
            matched_ids: HashSet::new(),
        }
    }

    /// Returns whether a step is wanted. Unless matching is exact, `build` selects every step whose
    /// id starts with `build-`.
    fn matches(&self, id: &str, name: &str) -> bool {
        if id == self.wanted || name == self.wanted {
            return true;
        }
        if self.exact {
            return false;
        }

        id.eq_ignore_ascii_case(&self.wanted.replace(' ', "-"))
            || id.split('-').next() == Some(&self.wanted.to_lowercase())
    }

    /// Returns whether an event belongs to a wanted step. It must see the events in order.
    fn accepts(&mut self, event: Option<&Event>) -> bool {
        let step_id = match event {
            Some(event) => match &event.body {
                EventBody::Step(step) => {
                    if self.matches(&step.id, &step.name) {
                        self.matched_ids.insert(step.id.clone());
                    }
                    step.id.as_str()
                }
                EventBody::Status(_) => "",
                _ => event.step.as_deref().unwrap_or_default(),
            },
            None => "",
        };

        self.matched_ids.contains(step_id) || self.matches(step_id, step_id)
    }
}
