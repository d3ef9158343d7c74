//! The fold from a run's events to one step's transcript, or to the run's own log, as text under a cap.

use std::collections::VecDeque;
use std::fmt::Write;

use super::{Body, Event, FileState};
use crate::protocol::text::{tail, word};

/// Set aside for the line that marks an attempt.
const MARK_BYTES: usize = 80;
/// More omitted attempts than this share one line.
const MARKED_OMISSIONS: usize = 10;

pub struct Transcript {
    /// None for what belongs to no step.
    step: Option<String>,
    cap: usize,
    attempts: VecDeque<Attempt>,
    bytes: usize,
    /// The first few attempts that were omitted, and the last.
    omitted: Vec<u32>,
}

struct Attempt {
    number: u32,
    text: String,
    cut: usize,
}

impl Transcript {
    pub fn new(step: Option<String>, cap: usize) -> Self {
        let cap = cap.saturating_sub(MARK_BYTES * MARKED_OMISSIONS / 2);
        Self {
            step,
            cap,
            attempts: VecDeque::new(),
            bytes: 0,
            omitted: Vec::new(),
        }
    }

    pub fn apply(&mut self, event: &Event) {
        match &event.body {
            Body::Step(step) if self.step.as_ref() == Some(&step.id) => self.begin(step.attempt),
            Body::Step(_) | Body::Status(_) => {}
            body if event.step == self.step => {
                let mid_line = self
                    .attempts
                    .back()
                    .is_some_and(|last| !last.text.is_empty() && !last.text.ends_with('\n'));
                let Some(text) = body.as_text(mid_line) else {
                    return;
                };

                self.begin(0);
                self.bytes += text.len();
                self.attempts
                    .back_mut()
                    .into_iter()
                    .for_each(|last| last.text.push_str(&text));
            }
            _ => {}
        }
        if self.bytes > 2 * self.cap {
            self.trim();
        }
    }

    /// None if the run has no such step.
    pub fn finish(mut self) -> Option<String> {
        self.trim();
        let mut text = match &self.omitted[..] {
            [first, .., last] if self.omitted.len() > MARKED_OMISSIONS => {
                format!("[attempts {first} to {last}: omitted]\n")
            }
            few => few
                .iter()
                .map(|number| format!("[attempt {number}: omitted]\n"))
                .collect(),
        };

        for Attempt {
            number,
            text: body,
            cut,
        } in &self.attempts
        {
            text.extend((!text.is_empty() && !text.ends_with('\n')).then_some('\n'));
            let _ = match (&self.step, cut) {
                (None, 0) => Ok(()),
                (None, _) => writeln!(text, "[cut, its first {cut} bytes are left out]"),
                (_, 0) => writeln!(text, "[attempt {number}]"),
                _ => writeln!(
                    text,
                    "[attempt {number}: cut, its first {cut} bytes are left out]"
                ),
            };

            text.push_str(body);
        }

        (self.step.is_none() || !self.attempts.is_empty()).then_some(text)
    }

    fn begin(&mut self, number: u32) {
        if self.attempts.back().is_none_or(|last| last.number < number) {
            self.attempts.push_back(Attempt {
                number: number.max(1),
                text: String::new(),
                cut: 0,
            });
            self.bytes += MARK_BYTES;
        }
    }

    fn trim(&mut self) {
        while self.bytes > self.cap {
            let newest = self.attempts.len() == 1;
            let Some(oldest) = self.attempts.front_mut() else {
                return;
            };

            let kept = tail(
                &oldest.text,
                oldest.text.len().saturating_sub(self.bytes - self.cap),
            )
            .len();
            let cut = oldest.text.len() - kept;
            if newest || kept > 0 && oldest.text[..cut].ends_with('\n') {
                oldest.text.drain(..cut);
                (oldest.cut, self.bytes) = (oldest.cut + cut, self.bytes - cut);
                return;
            }

            self.bytes -= oldest.text.len() + MARK_BYTES;
            self.omitted.truncate(MARKED_OMISSIONS);
            self.omitted.push(oldest.number);
            self.attempts.pop_front();
        }
    }
}

impl Body {
    /// As a log shows it. What is not prose or output takes a line of its own.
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
                    word(step.state),
                    step.attempt
                )
            }
            Self::Step(step) => format!("[{} {}]", step.id, word(step.state)),
            Self::File { path, state, .. } if *state != FileState::Writing => {
                format!("[{}] {path}", word(state))
            }
            Self::Tool(tool) if tool.is_worth_a_line() => {
                format!("[{} {}] {}", tool.name, word(tool.state), tool.detail)
            }
            Self::Problem(problem) => format!("[{}] {problem}", word(problem.severity)),
            Self::Assets { quote } => {
                format!(
                    "[quote {}] {} ({})",
                    word(quote.state),
                    quote.description,
                    quote.cost_micros
                )
            }
            Self::Build(build) => format!("[preview] {}", build.preview_url.as_ref()?),
            _ => return None,
        };
        Some(format!(
            "{}{}\n",
            if mid_line { "\n" } else { "" },
            line.trim_end()
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::log::{State, Step};

    fn fold(attempts: &[usize]) -> String {
        let mut transcript = Transcript::new(Some("a".into()), 4096);
        for (attempt, lines) in (1..).zip(attempts) {
            transcript.apply(
                &Body::Step(Step {
                    attempt,
                    ..Step::new("a", "A", State::Running)
                })
                .into(),
            );
            for line in 0..*lines {
                transcript.apply(
                    &Body::Log {
                        text: format!("é {attempt} {line:04}\n"),
                    }
                    .in_step("a"),
                );
                transcript.apply(
                    &Body::Log {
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
        let start =
            "[attempt 1: omitted]\n[attempt 2: cut, its first 7470 bytes are left out]\né 2 0747\n";
        assert!(
            text.starts_with(start) && text.contains("é 2 0999\n[attempt 3]\né 3 0000\n"),
            "{text}"
        );
        assert!(fold(&[500; 30]).starts_with("[attempts 1 to 29: omitted]\n[attempt 30: cut"));
    }
}
