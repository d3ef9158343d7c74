//! Folds a run's events into its status, steps and usage.
//!
//! The web app folds the same events in `web/src/live/fold.ts`. Both are tested against
//! `tests/samples/folds.json`, so that a run's page agrees with the lists and the API.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{EventBody, State, Status, StatusChange, Step, Tokens, Usage, UsageSource};
use crate::limits;
use crate::protocol::billing::Quote;
use crate::protocol::ids::Micros;
use crate::protocol::runs::Report;
use crate::protocol::text::shorten;

/// How long before a run's start its reported work must have ended to count as history. Two
/// clocks are not likely to differ by so much.
pub const HISTORY_MILLIS: i64 = 60_000;

/// The state of a run after its events so far. It is stored beside the run and advanced by each
/// commit, so that no list has to read a log.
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
    /// How many steps are stored apart because the list is full.
    pub steps_omitted: u64,
    /// The report of the latest round of checks.
    pub report: Option<Report>,
    /// The part of the metered usage that went into repairs.
    pub repair_usage: Option<UsageTotal>,
    /// The latest quote.
    pub quote: Option<Quote>,
    /// How long the run has waited for approvals, which no time limit counts.
    pub waited_millis: i64,
    waiting_since: Option<i64>,
    /// The usage that the meter counted.
    pub metered: Option<UsageTotal>,
    /// The usage that the agent itself reported.
    pub reported: Option<UsageTotal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mirrored: Option<MirroredTimes>,
}

/// When a mirror's work took place, which may be long before its run was created.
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
    /// Returns whether events of this type can change a summary.
    pub fn reads(kind: &str) -> bool {
        matches!(
            kind,
            "status" | "progress" | "step" | "usage" | "report" | "assets"
        )
    }

    /// Applies one event, which happened at the time `at`.
    pub fn apply(&mut self, body: EventBody, at: i64) {
        match body {
            EventBody::Status(change) => self.apply_status(change, at),
            EventBody::Progress { text } => {
                self.progress = Some(shorten(&text, limits::PROGRESS_CHARS))
            }
            EventBody::Assets { quote } => self.quote = Some(quote),
            EventBody::Report(report) => self.report = Some(report),
            EventBody::Step(step) => self.apply_step(step, at),
            EventBody::Usage(usage) => self.apply_usage(&usage),
            _ => {}
        }
    }

    /// Applies one event of a mirror, whose run starts and ends when its work did.
    pub fn apply_mirrored(&mut self, body: EventBody, at: i64) {
        let is_work = match &body {
            EventBody::Step(step) => self.moves_step(step),
            EventBody::Progress { .. } | EventBody::Usage(_) => true,
            _ => false,
        };

        let is_end = matches!(&body, EventBody::Status(change) if change.status.is_terminal());

        self.apply(body, at);
        if is_work {
            self.record_work(at);
        } else if is_end {
            self.end_mirror(at);
        }
    }

    /// Returns whether the event starts or ends a step. One that only adds a label does not.
    fn moves_step(&self, step: &Step) -> bool {
        match self.steps.iter().find(|known| known.step.id == step.id) {
            Some(known) if step.attempt == known.step.attempt => step.state != known.step.state,
            Some(known) => step.attempt > known.step.attempt,
            None => true,
        }
    }

    /// Extends the times of a mirror's work to include `at`.
    fn record_work(&mut self, at: i64) {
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

    /// Sets a mirror's end. If all its work is history, the run ends when that work did, and so
    /// do the steps that were left open.
    fn end_mirror(&mut self, at: i64) {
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

    /// Returns whether this step may be among those that are stored apart.
    pub fn may_have_omitted(&self, step: &str) -> bool {
        self.steps_omitted > 0 && !self.steps.iter().any(|known| known.step.id == step)
    }

    /// Puts an omitted step back in the list, so that an event can update it.
    pub fn restore_omitted(&mut self, omitted: TimedStep) {
        self.steps.push(omitted);
        self.steps_omitted -= 1;
    }

    /// Removes and returns one step if the list is too long: the oldest finished step, else the
    /// newest pending one, else the newest running one.
    pub fn omit_one(&mut self) -> Option<TimedStep> {
        if self.steps.len() <= limits::LISTED_STEPS {
            return None;
        }

        let oldest_finished = self.steps.iter().position(|timed| timed.ended_at.is_some());
        let newest_pending = || {
            self.steps
                .iter()
                .rposition(|timed| timed.step.state == State::Pending)
        };
        let index = oldest_finished
            .or_else(newest_pending)
            .unwrap_or(self.steps.len() - 1);

        self.steps_omitted += 1;
        Some(self.steps.remove(index))
    }

    /// Returns the meter's figures if there are any, else the agent's own. The two are never added.
    pub fn usage(&self) -> UsageTotal {
        self.metered.or(self.reported).unwrap_or_default()
    }

    /// Returns the tokens that the agent reported beyond what the meter counted, if any.
    pub fn unmetered(&self) -> Option<Tokens> {
        // The two may split their input differently between cached and other tokens.
        let without_split = |tokens: Tokens| Tokens {
            input: tokens.total_input(),
            output: tokens.output,
            ..Tokens::default()
        };

        let reported = without_split(self.reported?.tokens);
        let metered = without_split(self.metered.unwrap_or_default().tokens);
        let excess = reported.excess_over(metered);
        (excess != Tokens::default()).then_some(excess)
    }

    /// Returns the listed steps that are pending or running.
    pub fn open_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps
            .iter()
            .filter(|timed| timed.ended_at.is_none())
            .map(|timed| &timed.step)
    }

    fn apply_status(&mut self, change: StatusChange, at: i64) {
        self.status = change.status;
        self.reason = change.reason;
        self.error = change.error;
        self.pull_request_url = change.pull_request_url;

        if self.status == Status::Running {
            self.started_at.get_or_insert(at);
            if let Some(since) = self.waiting_since.take() {
                self.waited_millis += at - since;
            }
        } else if self.status == Status::Waiting {
            self.waiting_since = Some(at);
        } else if self.status.is_terminal() {
            self.ended_at = Some(at);
        }
    }

    fn apply_usage(&mut self, usage: &Usage) {
        match usage.source {
            UsageSource::Meter => {
                self.metered.get_or_insert_default().add(usage);
                if usage.purpose == "repair" {
                    self.repair_usage.get_or_insert_default().add(usage);
                }
            }
            UsageSource::Agent => self.reported.get_or_insert_default().add(usage),
        }
    }

    fn apply_step(&mut self, step: Step, at: i64) {
        match self.steps.iter_mut().find(|known| known.step.id == step.id) {
            Some(known) => known.update(step, at),
            None => self.steps.push(TimedStep {
                started_at: at,
                ended_at: (!step.state.is_open()).then_some(at),
                step,
            }),
        }
    }
}

impl TimedStep {
    /// Applies a later event of the same step. One of an earlier attempt is ignored.
    fn update(&mut self, mut step: Step, at: i64) {
        if step.attempt < self.step.attempt {
            return;
        }

        // An event that leaves these out does not remove them.
        step.parent = step.parent.or(self.step.parent.take());
        if step.depends_on.is_empty() {
            step.depends_on = std::mem::take(&mut self.step.depends_on);
        }
        if step.labels.is_empty() {
            step.labels = std::mem::take(&mut self.step.labels);
        }

        let restarted = step.attempt > self.step.attempt || self.step.state == State::Pending;
        if restarted {
            self.started_at = at;
        }

        // An event that repeats the state, say to add a label, does not move the end.
        if restarted || step.state != self.step.state {
            self.ended_at = (!step.state.is_open()).then_some(at.max(self.started_at));
        }

        self.step = step;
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

    /// Returns the sum of two totals. Its cost is unknown if either one's is.
    pub fn plus(self, more: Self) -> Self {
        let tokens = self.tokens.plus(more.tokens);
        let cost_micros = match (self.cost_micros, more.cost_micros) {
            (Some(first), Some(second)) => Some(Micros(first.0.saturating_add(second.0))),
            _ => None,
        };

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

    /// Returns an event's typed body, or none if it is malformed.
    fn parse(event: &Value) -> Option<EventBody> {
        let raw = RawEvent {
            kind: event["type"].as_str().unwrap().into(),
            json: event.to_string().into(),
        };
        let stored = StoredEvent {
            seq: Seq(1),
            at: 0,
            raw,
        };

        stored.parse().map(|event| event.body)
    }

    /// Folds events that happen at the times 1, 2, 3 and so on.
    fn fold(events: &[Value]) -> Summary {
        let mut summary = Summary::default();
        for (at, event) in (1..).zip(events) {
            if let Some(body) = parse(event) {
                summary.apply(body, at);
            }
        }

        summary
    }

    /// Returns the parts of a summary that the web app computes too.
    fn shared_fields(summary: &Summary) -> Value {
        let steps: Vec<Value> = summary
            .steps
            .iter()
            .map(|timed| {
                json!({
                    "id": timed.step.id,
                    "state": timed.step.state,
                    "attempt": timed.step.attempt,
                    "startedAt": timed.started_at,
                    "endedAt": timed.ended_at,
                })
            })
            .collect();

        json!({
            "startedAt": summary.started_at,
            "endedAt": summary.ended_at,
            "inputTokens": summary.usage().tokens.input,
            "steps": steps,
        })
    }

    #[test]
    fn each_log_shared_with_the_web_app_folds_to_its_expected_result() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/folds.json");
        let cases: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        assert!(!cases.is_empty());

        for case in cases {
            let mut summary = Summary::default();
            for event in case["events"].as_array().unwrap() {
                let Some(body) = parse(event) else { continue };
                let at = event["at"].as_i64().unwrap();
                if case["kind"] == "mirror" {
                    summary.apply_mirrored(body, at);
                } else {
                    summary.apply(body, at);
                }
            }

            let name = &case["name"];
            assert_eq!(shared_fields(&summary), case["expected"], "{name}");
        }
    }

    fn usage(source: &str, input: i64, cost: Option<i64>) -> Value {
        json!({
            "type": "usage", "model": "m", "purpose": "work", "source": source, "costMicros": cost,
            "input": input, "output": 1, "cacheRead": 0, "cacheWrite": 0,
        })
    }

    #[test]
    fn a_new_attempt_supersedes_the_earlier_one() {
        let step = |state, attempt| {
            json!({
                "type": "step", "id": "a", "name": "A", "state": state, "attempt": attempt,
            })
        };
        let summary = fold(&[
            step("running", 1),
            step("running", 2),
            step("failed", 1),
            step("succeeded", 2),
        ]);
        let [only] = &summary.steps[..] else {
            panic!("{summary:?}")
        };

        assert_eq!(only.step.state, State::Succeeded);
        assert_eq!(only.step.attempt, 2);
        assert_eq!(only.started_at, 2);
        assert_eq!(only.ended_at, Some(4));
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
        let summary = fold(&[usage("meter", 1, None), usage("meter", 1, Some(5))]);
        assert_eq!(summary.usage().cost_micros, None);
    }

    #[test]
    fn malformed_events_are_skipped() {
        assert_eq!(
            fold(&[json!({"type": "novel"}), json!({"type": "step", "id": 4})]),
            Summary::default()
        );
    }
}
