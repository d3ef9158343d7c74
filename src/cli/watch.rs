//! A run's live progress on stderr: lines for what has happened, and on a terminal a spinner for what is happening.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use futures_util::TryStreamExt;
use indicatif::{ProgressBar, ProgressStyle};

use super::print;
use crate::client::Client;
use crate::protocol::billing::QuoteState;
use crate::protocol::ids::RunId;
use crate::protocol::log::{Body, BuildNews, Event, FileState, State, Status};
use crate::protocol::runs::{Run, RunKind};
use crate::protocol::text::title;

pub struct Watched {
    pub run: Run,
    /// The build that the preview moved to.
    pub build: Option<BuildNews>,
}

struct Screen {
    spinner: ProgressBar,
    /// Prose since the last line end.
    prose: String,
    lines_written: HashMap<String, usize>,
    build: Option<BuildNews>,
}

/// Returns when the run has ended.
pub async fn progress(client: &Client, id: &RunId) -> Result<Watched> {
    let spinner = ProgressBar::new_spinner().with_style(ProgressStyle::with_template(
        "{spinner:.cyan} {wide_msg} {elapsed:.dim}",
    )?);
    spinner.enable_steady_tick(Duration::from_millis(100));
    let mut screen = Screen {
        spinner,
        prose: String::new(),
        lines_written: HashMap::new(),
        build: None,
    };

    let mut events = std::pin::pin!(client.follow(id));
    while let Some(received) = events.try_next().await? {
        received
            .event
            .into_iter()
            .for_each(|event| screen.show(event, id));
    }

    screen.spinner.finish_and_clear();
    let run: Run = client.get(&["runs", id.as_str()]).await?;
    print::note(&ending(&run, screen.build.as_ref()));

    Ok(Watched {
        run,
        build: screen.build,
    })
}

impl Screen {
    fn show(&mut self, event: Event, run: &RunId) {
        if !matches!(event.body, Body::Text { .. }) {
            self.say(self.prose.len());
        }
        match event.body {
            Body::Text { text } => {
                let known = self.prose.len();
                self.prose.push_str(&text);
                self.say(text.rfind('\n').map_or(0, |end| known + end));
            }
            Body::Status(change) if change.status == Status::Queued => {
                self.spinner.set_message("Waiting for a worker")
            }
            Body::Assets { quote } if quote.state == QuoteState::Pending => {
                self.line(&print::quote(&quote, run));
                self.spinner.set_message("Waiting for approval");
            }
            Body::Assets { quote } => {
                self.line(&format!("· The quote is {}", print::word(quote.state)))
            }
            Body::Message {
                replay: true,
                content,
                ..
            } => self.line(&format!("Replay of “{}”", title(&content, 80))),
            Body::Progress { text }
                if self.spinner.is_hidden() || text.starts_with("Replaying") =>
            {
                self.line(&format!("· {text}"))
            }
            Body::Progress { text } => self.spinner.set_message(title(&text, 200)),
            Body::File {
                path,
                state: FileState::Writing,
                text,
            } => {
                let lines = self.lines_written.entry(path.clone()).or_default();
                *lines = text.map_or(0, |text| *lines + text.matches('\n').count());
                self.spinner
                    .set_message(title(&format!("Writing {path} ({lines} lines)"), 200));
            }
            Body::File {
                path,
                state: FileState::Written,
                ..
            } => self.line(&format!("✓ Wrote {path}")),
            Body::File {
                path,
                state: FileState::Deleted,
                ..
            } => self.line(&format!("✓ Removed {path}")),
            Body::Tool(tool) if tool.is_worth_a_line() => {
                self.line(&format!(
                    "{} {}",
                    if tool.state == State::Succeeded {
                        '✓'
                    } else {
                        '✗'
                    },
                    tool.detail
                ));
            }
            Body::Step(step)
                if step.state == State::Succeeded
                    && step.parent.is_none()
                    && !step.id.starts_with("turn")
                    && step.id != "choose" =>
            {
                self.line(&format!("✓ {}", step.name));
            }
            Body::Problem(problem) => self.line(&print::problem(&problem)),
            Body::Build(build) if !build.draft => self.build = Some(build),
            _ => {}
        }
    }

    /// Prints the prose up to `end`.
    fn say(&mut self, end: usize) {
        let said: String = self.prose.drain(..end).collect();
        said.lines()
            .filter(|line| !line.trim().is_empty())
            .for_each(|line| self.line(&format!("  {line}")));
    }

    fn line(&self, text: &str) {
        self.spinner.suspend(|| print::note(text));
    }
}

fn ending(run: &Run, build: Option<&BuildNews>) -> String {
    let time = print::span(run.started_at.unwrap_or(run.created_at), run.ended_at);
    let cost = if run.replay {
        "a replay, with no model".to_owned()
    } else {
        print::spending(run)
    };

    match (run.status, build.and_then(|build| build.version)) {
        (Status::Succeeded, Some(version)) => {
            format!("Built version {version} in {time} ({cost}).")
        }
        (Status::Succeeded, None) if run.kind == RunKind::Mirror => format!(
            "Succeeded in {time} ({cost}): {} {}",
            run.reason.as_deref().unwrap_or_default(),
            run.pull_request_url.as_deref().unwrap_or_default()
        )
        .trim_end()
        .to_owned(),
        (Status::Succeeded, None)
            if matches!(run.reason.as_deref(), Some("published" | "packaged")) =>
        {
            format!("Done in {time}.")
        }
        (Status::Succeeded, None) => format!("Nothing was changed ({cost})."),
        (Status::Cancelled, _) if run.reason.as_deref() == Some("access_revoked") => {
            format!("Cancelled after {time} ({cost}): whoever started it has lost their access.")
        }
        (Status::Cancelled, _) => format!("Cancelled after {time} ({cost})."),
        _ => format!(
            "Failed after {time} ({cost}): {}\n{}",
            run.reason.as_deref().unwrap_or_default(),
            run.error.as_deref().unwrap_or_default()
        ),
    }
}
