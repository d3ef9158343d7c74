//! What this process counts, for Prometheus. No label holds anything of a user's, so their number is bounded.

use std::sync::LazyLock;
use std::time::Duration;

use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::protocol::log::{Status, Usage};
use crate::protocol::runs::{RunKind, Stage};
use crate::protocol::text::word;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels = Vec<(&'static str, String)>;
type Times = Family<Labels, Histogram>;

/// What is read at each scrape: a name, what it means, and a value for each set of labels.
pub struct Reading(pub &'static str, pub &'static str, pub Vec<(Labels, i64)>);

struct Counts {
    runs: Family<Labels, Counter>,
    tokens: Family<Labels, Counter>,
    cost: Counter,
    waits: Times,
    stages: Times,
}

static COUNTS: LazyLock<Counts> = LazyLock::new(|| {
    let times =
        || Times::new_with_constructor(|| Histogram::new(exponential_buckets(0.025, 2.0, 15)));
    let counts = Counts {
        runs: Family::default(),
        tokens: Family::default(),
        cost: Counter::default(),
        waits: times(),
        stages: times(),
    };

    // A counter that appears with its first value shows no increase.
    for status in [Status::Succeeded, Status::Failed, Status::Cancelled] {
        counts
            .runs
            .get_or_create(&vec![("status", word(status))])
            .inc_by(0);
    }

    counts
});

pub fn run_ended(status: Status) {
    COUNTS
        .runs
        .get_or_create(&vec![("status", word(status))])
        .inc();
}

pub fn call_settled(
    Usage {
        tokens,
        cost_micros,
        ..
    }: &Usage,
) {
    let kinds = [
        ("input", tokens.input),
        ("output", tokens.output),
        ("cache_read", tokens.cache_read),
        ("cache_write", tokens.cache_write),
    ];
    for (kind, count) in kinds {
        COUNTS
            .tokens
            .get_or_create(&vec![("kind", kind.to_owned())])
            .inc_by(count.max(0) as u64);
    }

    COUNTS
        .cost
        .inc_by(cost_micros.map_or(0, |cost| cost.0.max(0) as u64));
}

pub fn run_started(kind: RunKind, waited: Duration) {
    COUNTS
        .waits
        .get_or_create(&vec![("kind", kind.as_str().to_owned())])
        .observe(waited.as_secs_f64());
}

pub fn stage_ended(stage: Stage, passed: bool, took: Duration) {
    let outcome = if passed { "passed" } else { "failed" };
    COUNTS
        .stages
        .get_or_create(&vec![
            ("stage", word(stage)),
            ("outcome", outcome.to_owned()),
        ])
        .observe(took.as_secs_f64());
}

pub fn render(readings: Vec<Reading>) -> String {
    let mut registry = Registry::with_prefix("appkiln");
    registry.register(
        "runs_ended",
        "Runs that this process ended",
        COUNTS.runs.clone(),
    );
    registry.register(
        "tokens",
        "Of the model calls that this process settled",
        COUNTS.tokens.clone(),
    );
    registry.register(
        "cost_micros",
        "Of the same calls, in millionths of a dollar",
        COUNTS.cost.clone(),
    );
    registry.register(
        "queue_wait_seconds",
        "From a run's admission to its first claim",
        COUNTS.waits.clone(),
    );
    registry.register(
        "check_stage_seconds",
        "Of each stage of the checks",
        COUNTS.stages.clone(),
    );

    for Reading(name, help, values) in readings {
        let gauges = Family::<Labels, Gauge>::default();
        match &values[..] {
            [(labels, value)] if labels.is_empty() => {
                let gauge: Gauge = Gauge::default();
                gauge.set(*value);
                registry.register(name, help, gauge);
            }
            _ => {
                values
                    .iter()
                    .for_each(|(labels, value)| _ = gauges.get_or_create(labels).set(*value));
                registry.register(name, help, gauges);
            }
        }
    }

    let mut page = String::new();
    text::encode(&mut page, &registry).expect("a string takes any write");
    page
}
