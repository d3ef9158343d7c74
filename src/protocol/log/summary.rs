//! The fold from a run's events to its status, steps and usage.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Body, State, Status, Step, Tokens, Usage, UsageSource};
use crate::limits;
use crate::protocol::billing::Quote;
use crate::protocol::ids::Micros;
use crate::protocol::runs::Report;
use crate::protocol::text::shorten;

/// What is said to have happened longer ago than this is history. Two clocks are not likely to differ by so much.
pub const HISTORY_MILLIS: i64 = 60_000;

/// Stored beside the run and advanced by each commit, so that no list reads a log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Summary {
    pub status: Status,
    pub reason: Option<String>,
    pub error: Option<String>,
    pub progress: Option<String>,
    pub started_at: Option<i64>,
    pub ended_at: Option<i64>,
    pub pull_request_url: Option<String>,
    pub steps: Vec<TimedStep>,
    /// How many more steps there are.
    pub steps_omitted: u64,
    /// Of the latest round of checks.
    pub report: Option<Report>,
    /// The part of the metered usage that went into repairs.
    pub repair_usage: Option<UsageTotal>,
    /// The latest.
    pub quote: Option<Quote>,
    /// How long it has waited for approvals, which no time limit counts.
    pub waited_millis: i64,
    waiting_since: Option<i64>,
    pub metered: Option<UsageTotal>,
    /// By the agent itself.
    pub reported: Option<UsageTotal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mirrored: Option<MirroredTimes>,
}

/// When a mirror's work went on, which may be long before its run was made.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct MirroredTimes {
    run_made_at: i64,
    /// The latest time of any work.
    last: i64,
    /// The latest time before that one.
    before_last: Option<i64>,
}

/// A step's latest attempt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TimedStep {
    #[serde(flatten)]
    pub step: Step,
    pub started_at: i64,
    pub ended_at: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UsageTotal {
    #[serde(flatten)]
    pub tokens: Tokens,
    /// Null once any call had no known price.
    pub cost_micros: Option<Micros>,
    pub estimated: bool,
}

impl Summary {
    /// Whether events of this type can change a summary.
    pub fn reads(kind: &str) -> bool {
        matches!(
            kind,
            "status" | "progress" | "step" | "usage" | "report" | "assets"
        )
    }

    pub fn apply(&mut self, body: Body, at: i64) {
        match body {
            Body::Status(change) => {
                (self.status, self.reason, self.error) =
                    (change.status, change.reason, change.error);
                self.pull_request_url = change.pull_request_url;

                if change.status == Status::Running {
                    self.started_at.get_or_insert(at);
                    self.waited_millis += self.waiting_since.take().map_or(0, |since| at - since);
                } else if change.status == Status::Waiting {
                    self.waiting_since = Some(at);
                }

                if change.status.is_terminal() {
                    self.ended_at = Some(at);
                }
            }
            Body::Progress { text } => self.progress = Some(shorten(&text, limits::PROGRESS_CHARS)),
            Body::Assets { quote } => self.quote = Some(quote),
            Body::Report(report) => self.report = Some(report),
            Body::Step(step) => self.apply_step(step, at),
            Body::Usage(usage) => match usage.source {
                UsageSource::Meter => {
                    self.metered.get_or_insert_default().add(&usage);
                    if usage.purpose == "repair" {
                        self.repair_usage.get_or_insert_default().add(&usage);
                    }
                }
                UsageSource::Agent => self.reported.get_or_insert_default().add(&usage),
            },
            _ => {}
        }
    }

    /// [`Self::apply`] for a mirror, whose run starts and ends when its work did. `web/src/live/fold.ts` has the same rules.
    pub fn apply_mirrored(&mut self, body: Body, at: i64) {
        let is_work = match &body {
            Body::Step(step) => self.moves_step(step),
            Body::Progress { .. } | Body::Usage(_) => true,
            _ => false,
        };

        let is_end = matches!(&body, Body::Status(change) if change.status.is_terminal());

        self.apply(body, at);
        if is_work {
            self.note_work(at);
        } else if is_end {
            self.end_with_work(at);
        }
    }

    /// Whether the event starts or ends something. One that only adds a label does not.
    fn moves_step(&self, step: &Step) -> bool {
        match self.steps.iter().find(|known| known.step.id == step.id) {
            Some(known) if step.attempt == known.step.attempt => step.state != known.step.state,
            Some(known) => step.attempt > known.step.attempt,
            None => true,
        }
    }

    fn note_work(&mut self, at: i64) {
        let started_at = self.started_at.unwrap_or(at);
        self.started_at = Some(started_at.min(at));

        let times = self.mirrored.get_or_insert(MirroredTimes {
            run_made_at: started_at,
            last: at,
            before_last: None,
        });
        if at != times.last {
            times.before_last = times.before_last.max(Some(at.min(times.last)));
            times.last = times.last.max(at);
        }
    }

    /// If all the work is history, the run ends when that did, and so do the steps that were left open.
    fn end_with_work(&mut self, at: i64) {
        let Some(times) = self.mirrored else { return };

        // The commit that ends a run also closes its open steps, which is no work.
        let last = if times.last == at {
            times.before_last.unwrap_or(at)
        } else {
            times.last
        };

        if last >= times.run_made_at - HISTORY_MILLIS {
            self.ended_at = Some(at.max(last));
            return;
        }

        self.ended_at = Some(last);
        for step in &mut self.steps {
            step.started_at = step.started_at.min(last);
            step.ended_at = step.ended_at.min(Some(last));
        }
    }

    pub fn may_have_omitted(&self, step: &str) -> bool {
        self.steps_omitted > 0 && !self.steps.iter().any(|known| known.step.id == step)
    }

    pub fn take_back(&mut self, omitted: TimedStep) {
        self.steps.push(omitted);
        self.steps_omitted -= 1;
    }

    /// While there are too many: the oldest finished step, else the newest that waits, else the newest that runs.
    pub fn omit_one(&mut self) -> Option<TimedStep> {
        let last = self
            .steps
            .len()
            .checked_sub(1)
            .filter(|last| *last >= limits::LISTED_STEPS)?;
        let finished = self.steps.iter().position(|timed| timed.ended_at.is_some());
        let index = finished.or_else(|| {
            self.steps
                .iter()
                .rposition(|timed| timed.step.state == State::Pending)
        });

        self.steps_omitted += 1;
        Some(self.steps.remove(index.unwrap_or(last)))
    }

    /// The meter's figures if there are any, else the agent's own. The two are never added.
    pub fn usage(&self) -> UsageTotal {
        self.metered.or(self.reported).unwrap_or_default()
    }

    /// What the agent says it used beyond what the meter saw. Its own split between cached and other input may differ.
    pub fn unmetered(&self) -> Option<Tokens> {
        let whole = |tokens: Tokens| Tokens {
            input: tokens.prompt(),
            output: tokens.output,
            ..Tokens::default()
        };
        Some(whole(self.reported?.tokens).beyond(whole(self.metered.unwrap_or_default().tokens)))
            .filter(|more| *more != Tokens::default())
    }

    pub fn open_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps
            .iter()
            .filter(|timed| timed.ended_at.is_none())
            .map(|timed| &timed.step)
    }

    fn apply_step(&mut self, mut step: Step, at: i64) {
        let ended_at = (!step.state.is_open()).then_some(at);
        match self.steps.iter_mut().find(|known| known.step.id == step.id) {
            None => self.steps.push(TimedStep {
                step,
                started_at: at,
                ended_at,
            }),
            Some(known) if step.attempt < known.step.attempt => {}
            Some(known) => {
                // An event that is silent about them takes none of them away.
                step.parent = step.parent.or(known.step.parent.take());
                if step.depends_on.is_empty() {
                    step.depends_on = std::mem::take(&mut known.step.depends_on);
                }
                if step.labels.is_empty() {
                    step.labels = std::mem::take(&mut known.step.labels);
                }

                let restarted =
                    step.attempt > known.step.attempt || known.step.state == State::Pending;
                let started_at = if restarted { at } else { known.started_at };

                // An event that repeats the state, say to add a label, does not move the end.
                let repeated = !restarted && step.state == known.step.state;
                let ended_at = if repeated {
                    known.ended_at
                } else {
                    ended_at.map(|end| end.max(started_at))
                };

                *known = TimedStep {
                    step,
                    started_at,
                    ended_at,
                };
            }
        }
    }
}

impl Default for UsageTotal {
    fn default() -> Self {
        Self {
            tokens: Tokens::default(),
            cost_micros: Some(Micros(0)),
            estimated: false,
        }
    }
}

impl UsageTotal {
    fn add(&mut self, usage: &Usage) {
        *self = self.plus(Self {
            tokens: usage.tokens,
            cost_micros: usage.cost_micros,
            estimated: usage.estimated,
        });
    }

    pub fn plus(self, more: Self) -> Self {
        let tokens = self.tokens.plus(more.tokens);
        let cost_micros = self
            .cost_micros
            .zip(more.cost_micros)
            .map(|(a, b)| Micros(a.0.saturating_add(b.0)));
        Self {
            tokens,
            cost_micros,
            estimated: self.estimated || more.estimated,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::protocol::ids::Seq;
    use crate::protocol::log::{RawEvent, StoredEvent};

    fn fold(events: &[Value]) -> Summary {
        let mut summary = Summary::default();
        for (at, event) in (1..).zip(events) {
            let raw = RawEvent {
                kind: event["type"].as_str().unwrap().into(),
                json: event.to_string().into(),
            };
            StoredEvent {
                seq: Seq(at),
                at,
                raw,
            }
            .typed()
            .into_iter()
            .for_each(|event| summary.apply(event.body, at));
        }

        summary
    }

    fn usage(source: &str, input: i64, cost: Option<i64>) -> Value {
        json!({"type": "usage", "model": "m", "purpose": "work", "source": source, "costMicros": cost,
               "input": input, "output": 1, "cacheRead": 0, "cacheWrite": 0})
    }

    #[test]
    fn a_new_attempt_supersedes_the_earlier_one() {
        let step = |state, attempt| json!({"type": "step", "id": "a", "name": "A", "state": state, "attempt": attempt});
        let summary = fold(&[
            step("running", 1),
            step("running", 2),
            step("failed", 1),
            step("succeeded", 2),
        ]);
        let [only] = &summary.steps[..] else {
            panic!("{summary:?}")
        };
        assert_eq!(
            (
                only.step.state,
                only.step.attempt,
                only.started_at,
                only.ended_at
            ),
            (State::Succeeded, 2, 2, Some(4))
        );
    }

    #[test]
    fn the_meters_usage_replaces_the_agents() {
        assert_eq!(fold(&[usage("agent", 7, None)]).usage().tokens.input, 7);
        let total = fold(&[
            usage("agent", 7, None),
            usage("meter", 2, Some(5)),
            usage("meter", 3, Some(6)),
        ])
        .usage();
        assert_eq!(
            (total.tokens.input, total.tokens.output, total.cost_micros),
            (5, 2, Some(Micros(11)))
        );
    }

    #[test]
    fn a_cost_is_unknown_once_one_call_had_no_price() {
        assert_eq!(
            fold(&[usage("meter", 1, None), usage("meter", 1, Some(5))])
                .usage()
                .cost_micros,
            None
        );
    }

    #[test]
    fn events_that_do_not_fit_are_skipped() {
        assert_eq!(
            fold(&[json!({"type": "novel"}), json!({"type": "step", "id": 4})]),
            Summary::default()
        );
    }
}
