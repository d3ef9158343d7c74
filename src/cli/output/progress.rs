//! Shows a run's live progress on stderr: a line for each thing that has happened and, on a
//! terminal, a spinner for what is happening now.

use std::collections::HashMap;
use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use futures_util::TryStreamExt;
use indicatif::{ProgressBar, ProgressStyle};

use super::{describe, note};
use crate::client::Client;
use crate::protocol::billing::QuoteState;
use crate::protocol::ids::RunId;
use crate::protocol::log::{BuildEvent, EventBody, FileState, State, Status, Step};
use crate::protocol::runs::{Run, RunKind};
use crate::protocol::text::{single_line, tail, wire_name};

const SPINNER_TEMPLATE: &str = "{spinner:.cyan} {wide_msg} {elapsed:.dim}";
const SPINNER_CHARS: usize = 200;
/// As much of the thinking as fits beside the spinner on a narrow terminal.
const THINKING_BYTES: usize = 60;

/// A run that has ended.
pub struct FinishedRun {
    pub run: Run,
    /// The build that the preview moved to, if it moved.
    pub build: Option<BuildEvent>,
}

impl FinishedRun {
    /// Returns whether the run succeeded.
    pub fn succeeded(&self) -> bool {
        self.run.status == Status::Succeeded
    }

    /// Returns the URL of the preview that the run built.
    pub fn preview_url(&self) -> Option<&str> {
        self.build.as_ref()?.preview_url.as_deref()
    }
}

/// Shows a run's progress until it ends, and then prints a summary.
pub async fn watch_run(client: &Client, id: &RunId) -> Result<FinishedRun> {
    let mut display = ProgressDisplay::new()?;
    let mut events = pin!(client.follow_run(id));
    while let Some(received) = events.try_next().await? {
        let Some(body) = received.into_body() else {
            continue;
        };
        let remedy = match &body {
            EventBody::Problem(problem) => problem.remedy.clone(),
            _ => None,
        };
        display.show(body, id);

        if let Some(remedy) = remedy {
            let run: Run = client.get(&["runs", id.as_str()]).await?;
            if let Some(project) = &run.project_id {
                display.print(&describe::remedy(&remedy, project));
            }
        }
    }
    display.spinner.finish_and_clear();

    let run: Run = client.get(&["runs", id.as_str()]).await?;
    note(&summarize(&run, display.build.as_ref()));

    Ok(FinishedRun {
        run,
        build: display.build,
    })
}

struct ProgressDisplay {
    spinner: ProgressBar,
    /// The model's text that has not been printed, because its line is not complete.
    pending_text: String,
    /// The end of what the model is thinking.
    thinking: String,
    /// How many lines of each file have been written so far.
    lines_written: HashMap<String, usize>,
    build: Option<BuildEvent>,
}

impl ProgressDisplay {
    fn new() -> Result<Self> {
        let style = ProgressStyle::with_template(SPINNER_TEMPLATE)?;
        let spinner = ProgressBar::new_spinner().with_style(style);
        spinner.enable_steady_tick(Duration::from_millis(100));

        Ok(Self {
            spinner,
            pending_text: String::new(),
            thinking: String::new(),
            lines_written: HashMap::new(),
            build: None,
        })
    }

    fn show(&mut self, body: EventBody, run: &RunId) {
        if !matches!(body, EventBody::Text { .. }) {
            self.flush_text(self.pending_text.len());
        }

        if !matches!(body, EventBody::Thinking { .. }) {
            self.thinking.clear();
        }

        match body {
            EventBody::Thinking { text } => self.show_thinking(&text),
            EventBody::Text { text } => {
                let start = self.pending_text.len();
                self.pending_text.push_str(&text);
                if let Some(newline) = text.rfind('\n') {
                    self.flush_text(start + newline);
                }
            }
            EventBody::Status(change) if change.status == Status::Queued => {
                self.spinner.set_message("Waiting for a worker");
            }
            EventBody::Assets { quote } if quote.state == QuoteState::Pending => {
                self.print(&describe::quote(&quote, run));
                self.spinner.set_message("Waiting for approval");
            }
            EventBody::Assets { quote } => {
                self.print(&format!("· The quote is {}", wire_name(quote.state)))
            }
            EventBody::Message {
                replay: true,
                content,
                ..
            } => {
                self.print(&format!("Replay of “{}”", single_line(&content, 80)));
            }
            EventBody::Progress { text } => {
                if self.spinner.is_hidden() || text.starts_with("Replaying") {
                    self.print(&format!("· {text}"));
                } else {
                    self.spinner.set_message(single_line(&text, SPINNER_CHARS));
                }
            }
            EventBody::File {
                path,
                state: FileState::Writing,
                text,
            } => self.show_writing(&path, text),
            EventBody::File {
                path,
                state: FileState::Written,
                ..
            } => self.print(&format!("✓ Wrote {path}")),
            EventBody::File {
                path,
                state: FileState::Deleted,
                ..
            } => self.print(&format!("✓ Removed {path}")),
            EventBody::Tool(tool) if tool.is_shown_in_log() => {
                let mark = describe::check_mark(tool.state == State::Succeeded);
                self.print(&format!("{mark} {}", tool.detail));
            }
            EventBody::Step(step) if is_milestone(&step) => self.print(&format!("✓ {}", step.name)),
            EventBody::Problem(problem) => self.print(&describe::problem(&problem)),
            EventBody::Access { collections } => {
                self.print(&describe::access("in the preview", &collections));
            }
            EventBody::Build(build) if !build.draft => self.build = Some(build),
            _ => {}
        }
    }

    /// Shows the latest words of the model's thinking beside the spinner.
    fn show_thinking(&mut self, text: &str) {
        self.thinking.push_str(text);
        self.thinking = tail(&self.thinking, THINKING_BYTES).to_owned();

        let words = single_line(&self.thinking, SPINNER_CHARS);
        self.spinner.set_message(format!("Thinking: {words}"));
    }

    /// Updates the line count of a file that is being written. An event with no text starts over.
    fn show_writing(&mut self, path: &str, text: Option<String>) {
        let lines = self.lines_written.entry(path.to_owned()).or_default();
        match text {
            Some(text) => *lines += text.matches('\n').count(),
            None => *lines = 0,
        }

        let message = format!("Writing {path} ({lines} lines)");
        self.spinner
            .set_message(single_line(&message, SPINNER_CHARS));
    }

    /// Prints the pending text up to the byte offset `end`, indented and without blank lines.
    fn flush_text(&mut self, end: usize) {
        let text: String = self.pending_text.drain(..end).collect();
        for line in text.lines() {
            if !line.trim().is_empty() {
                self.print(&format!("  {line}"));
            }
        }
    }

    fn print(&self, text: &str) {
        self.spinner.suspend(|| note(text));
    }
}

/// Returns whether a step is a finished top-level one. Model calls do not count, since their text
/// and files are shown already.
fn is_milestone(step: &Step) -> bool {
    let is_model_call = step.id.starts_with("turn") || step.id == "choose";
    step.state == State::Succeeded && step.parent.is_none() && !is_model_call
}

/// Says how a run ended, how long it took and what it cost.
fn summarize(run: &Run, build: Option<&BuildEvent>) -> String {
    let time = describe::elapsed(run.started_at.unwrap_or(run.created_at), run.ended_at);
    let reason = run.reason.as_deref().unwrap_or_default();
    let cost = if run.replay {
        "a replay, with no model".to_owned()
    } else {
        describe::run_usage(run)
    };

    match (run.status, build.and_then(|build| build.version)) {
        (Status::Succeeded, Some(version)) => {
            format!("Built version {version} in {time} ({cost}).")
        }
        (Status::Succeeded, None) if run.kind == RunKind::Mirror => {
            let pull_request = run.pull_request_url.as_deref().unwrap_or_default();
            let summary = format!("Succeeded in {time} ({cost}): {reason} {pull_request}");
            summary.trim_end().to_owned()
        }
        (Status::Succeeded, None) if matches!(reason, "published" | "packaged") => {
            format!("Done in {time}.")
        }
        (Status::Succeeded, None) => format!("Nothing was changed ({cost})."),
        (Status::Cancelled, _) if reason == "access_revoked" => {
            format!("Cancelled after {time} ({cost}): whoever started it has lost their access.")
        }
        (Status::Cancelled, _) => format!("Cancelled after {time} ({cost})."),
        _ => {
            let error = run.error.as_deref().unwrap_or_default();
            format!("Failed after {time} ({cost}): {reason}\n{error}")
        }
    }
}
