//! Folds a run's events into plain text of a limited size: one step's transcript, or the run's own
//! log.

use std::collections::VecDeque;

use super::{Event, EventBody, FileState};
use crate::protocol::text::{tail, wire_name};

/// The bytes that are set aside for the line that heads an attempt.
const HEADING_BYTES: usize = 80;
/// If more attempts than this are omitted, they share one line.
const LISTED_OMISSIONS: usize = 10;

/// A transcript that is being built. When it outgrows its cap, the oldest text goes first.
pub struct Transcript {
    /// The step whose events are kept, or `None` for the events that belong to no step.
    step: Option<String>,
    cap: usize,
    attempts: VecDeque<Attempt>,
    /// The size of `attempts`, including their headings.
    bytes: usize,
    /// The numbers of the first few attempts that were omitted, and of the last one.
    omitted: Vec<u32>,
}

struct Attempt {
    number: u32,
    text: String,
    /// How many bytes were cut from the start of `text`.
    cut: usize,
}

impl Transcript {
    /// Starts a transcript of at most `cap` bytes.
    pub fn new(step: Option<String>, cap: usize) -> Self {
        let cap = cap.saturating_sub(HEADING_BYTES * LISTED_OMISSIONS / 2);
        Self {
            step,
            cap,
            attempts: VecDeque::new(),
            bytes: 0,
            omitted: Vec::new(),
        }
    }

    /// Adds the run's next event, if it belongs in this transcript.
    pub fn apply(&mut self, event: &Event) {
        match &event.body {
            EventBody::Step(step) if self.step.as_ref() == Some(&step.id) => {
                self.start_attempt(step.attempt)
            }
            EventBody::Step(_) | EventBody::Status(_) => {}
            body if event.step == self.step => self.append(body),
            _ => {}
        }

        if self.bytes > 2 * self.cap {
            self.trim();
        }
    }

    /// Returns the text, or `None` if the run has no such step.
    pub fn finish(mut self) -> Option<String> {
        if self.step.is_some() && self.attempts.is_empty() {
            return None;
        }

        self.trim();
        let mut text = match &self.omitted[..] {
            [first, .., last] if self.omitted.len() > LISTED_OMISSIONS => {
                format!("[attempts {first} to {last}: omitted]\n")
            }
            few => few
                .iter()
                .map(|number| format!("[attempt {number}: omitted]\n"))
                .collect(),
        };

        for attempt in &self.attempts {
            if ends_mid_line(&text) {
                text.push('\n');
            }
            text.push_str(&self.heading(attempt));
            text.push_str(&attempt.text);
        }

        Some(text)
    }

    /// Returns the line that goes before an attempt's text, which may be empty.
    fn heading(&self, attempt: &Attempt) -> String {
        let Attempt { number, cut, .. } = attempt;
        match (&self.step, cut) {
            (None, 0) => String::new(),
            (None, _) => format!("[cut, its first {cut} bytes are left out]\n"),
            (Some(_), 0) => format!("[attempt {number}]\n"),
            (Some(_), _) => {
                format!("[attempt {number}: cut, its first {cut} bytes are left out]\n")
            }
        }
    }

    /// Adds an event's text to the newest attempt.
    fn append(&mut self, body: &EventBody) {
        let mid_line = self
            .attempts
            .back()
            .is_some_and(|last| ends_mid_line(&last.text));
        let Some(text) = body.as_text(mid_line) else {
            return;
        };

        // Text may come before any `step` event, and then it opens the first attempt.
        self.start_attempt(0);
        self.bytes += text.len();
        if let Some(last) = self.attempts.back_mut() {
            last.text.push_str(&text);
        }
    }

    /// Starts an attempt, unless this one or a later one has already started.
    fn start_attempt(&mut self, number: u32) {
        if self.attempts.back().is_none_or(|last| last.number < number) {
            self.attempts.push_back(Attempt {
                number: number.max(1),
                text: String::new(),
                cut: 0,
            });
            self.bytes += HEADING_BYTES;
        }
    }

    /// Drops the oldest text until the transcript fits its cap. An older attempt is cut between
    /// lines or omitted whole, and the newest one is never omitted.
    fn trim(&mut self) {
        while self.bytes > self.cap {
            let newest = self.attempts.len() == 1;
            let Some(oldest) = self.attempts.front_mut() else {
                return;
            };

            let excess = self.bytes - self.cap;
            let kept = tail(&oldest.text, oldest.text.len().saturating_sub(excess)).len();
            let cut = oldest.text.len() - kept;
            if newest || (kept > 0 && oldest.text[..cut].ends_with('\n')) {
                oldest.text.drain(..cut);
                oldest.cut += cut;
                self.bytes -= cut;
                return;
            }

            self.bytes -= oldest.text.len() + HEADING_BYTES;
            self.omitted.truncate(LISTED_OMISSIONS);
            self.omitted.push(oldest.number);
            self.attempts.pop_front();
        }
    }
}

fn ends_mid_line(text: &str) -> bool {
    !text.is_empty() && !text.ends_with('\n')
}

impl EventBody {
    /// Returns the event as a text log shows it, or `None` if a log leaves it out.
    ///
    /// Prose and command output are passed on as they are. Anything else takes a line of its own,
    /// so it starts with a line break if the log is `mid_line`.
    pub fn as_text(&self, mid_line: bool) -> Option<String> {
        let line = match self {
            Self::Text { text } | Self::Log { text } => return Some(text.clone()),
            Self::Status(change) => {
                format!(
                    "[{}] {}",
                    change.status.as_str(),
                    change.error.as_deref().unwrap_or_default()
                )
            }
            Self::Message {
                content, replay, ..
            } => {
                format!("[{}] {content}", if *replay { "replay" } else { "message" })
            }
            Self::Step(step) if step.attempt > 1 => {
                format!(
                    "[{} {}] attempt {}",
                    step.id,
                    wire_name(step.state),
                    step.attempt
                )
            }
            Self::Step(step) => format!("[{} {}]", step.id, wire_name(step.state)),
            Self::File { path, state, .. } if *state != FileState::Writing => {
                format!("[{}] {path}", wire_name(state))
            }
            Self::Tool(tool) if tool.is_shown_in_log() => {
                format!("[{} {}] {}", tool.name, wire_name(tool.state), tool.detail)
            }
            Self::Problem(problem) => format!("[{}] {problem}", wire_name(problem.severity)),
            Self::Assets { quote } => {
                format!(
                    "[quote {}] {} ({})",
                    wire_name(quote.state),
                    quote.description,
                    quote.cost_micros
                )
            }
            Self::Build(build) => format!("[preview] {}", build.preview_url.as_ref()?),
            _ => return None,
        };

        let line_break = if mid_line { "\n" } else { "" };
        Some(format!("{line_break}{}\n", line.trim_end()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::log::{State, Step};

    /// Returns the transcript of a step whose attempts each log the given number of lines.
    fn fold(attempts: &[usize]) -> String {
        let mut transcript = Transcript::new(Some("a".into()), 4096);
        for (attempt, lines) in (1..).zip(attempts) {
            transcript.apply(
                &EventBody::Step(Step {
                    attempt,
                    ..Step::new("a", "A", State::Running)
                })
                .into(),
            );
            for line in 0..*lines {
                transcript.apply(
                    &EventBody::Log {
                        text: format!("é {attempt} {line:04}\n"),
                    }
                    .in_step("a"),
                );
                transcript.apply(
                    &EventBody::Log {
                        text: "another step's\n".into(),
                    }
                    .in_step("b"),
                );
            }
        }

        let text = transcript.finish().unwrap();
        assert!(text.len() <= 4096);

        text
    }

    #[test]
    fn the_newest_attempts_are_kept_and_every_other_is_marked() {
        assert_eq!(
            fold(&[1, 0, 1]),
            "[attempt 1]\né 1 0000\n[attempt 2]\n[attempt 3]\né 3 0000\n"
        );
        let text = fold(&[5, 1000, 100]);
        let start = "[attempt 1: omitted]\n\
            [attempt 2: cut, its first 7470 bytes are left out]\né 2 0747\n";
        assert!(
            text.starts_with(start) && text.contains("é 2 0999\n[attempt 3]\né 3 0000\n"),
            "{text}"
        );
        assert!(fold(&[500; 30]).starts_with("[attempts 1 to 29: omitted]\n[attempt 30: cut"));
    }
}
