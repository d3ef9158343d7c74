//! This process's metrics for Prometheus. No label holds anything from a user, so the number of
//! series is bounded.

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
use crate::protocol::text::wire_name;

/// The content type of the page that [`render`] returns.
pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels = Vec<(&'static str, String)>;
type Histograms = Family<Labels, Histogram>;

/// A gauge that is read at each scrape: its name, its help text, and a value for each set of
/// labels.
pub struct GaugeReading(pub &'static str, pub &'static str, pub Vec<(Labels, i64)>);

struct Metrics {
    runs: Family<Labels, Counter>,
    tokens: Family<Labels, Counter>,
    cost: Counter,
    queue_waits: Histograms,
    stage_times: Histograms,
}

static METRICS: LazyLock<Metrics> = LazyLock::new(|| {
    let histograms =
        || Histograms::new_with_constructor(|| Histogram::new(exponential_buckets(0.025, 2.0, 15)));
    let metrics = Metrics {
        runs: Family::default(),
        tokens: Family::default(),
        cost: Counter::default(),
        queue_waits: histograms(),
        stage_times: histograms(),
    };

    // Start each series at zero, because a counter that appears with its first value shows no
    // increase.
    for status in [Status::Succeeded, Status::Failed, Status::Cancelled] {
        metrics
            .runs
            .get_or_create(&vec![("status", wire_name(status))])
            .inc_by(0);
    }

    metrics
});

/// Counts a run that this process ended.
pub fn record_run_ended(status: Status) {
    METRICS
        .runs
        .get_or_create(&vec![("status", wire_name(status))])
        .inc();
}

/// Counts the tokens and the cost of a model call.
pub fn record_call_settled(usage: &Usage) {
    let tokens = usage.tokens;
    let kinds = [
        ("input", tokens.input),
        ("output", tokens.output),
        ("cache_read", tokens.cache_read),
        ("cache_write", tokens.cache_write),
    ];
    for (kind, count) in kinds {
        METRICS
            .tokens
            .get_or_create(&vec![("kind", kind.to_owned())])
            .inc_by(count.max(0) as u64);
    }

    if let Some(cost) = usage.cost_micros {
        METRICS.cost.inc_by(cost.0.max(0) as u64);
    }
}

/// Records how long a run waited in the queue.
pub fn record_run_started(kind: RunKind, waited: Duration) {
    METRICS
        .queue_waits
        .get_or_create(&vec![("kind", kind.as_str().to_owned())])
        .observe(waited.as_secs_f64());
}

/// Records how long one stage of the checks took.
pub fn record_stage_ended(stage: Stage, passed: bool, duration: Duration) {
    let outcome = if passed { "passed" } else { "failed" };
    METRICS
        .stage_times
        .get_or_create(&vec![
            ("stage", wire_name(stage)),
            ("outcome", outcome.to_owned()),
        ])
        .observe(duration.as_secs_f64());
}

/// Returns all the metrics, and the given gauges, in the OpenMetrics text format.
pub fn render(readings: Vec<GaugeReading>) -> String {
    let mut registry = Registry::with_prefix("appkiln");
    registry.register(
        "runs_ended",
        "Runs that this process ended",
        METRICS.runs.clone(),
    );
    registry.register(
        "tokens",
        "Tokens used by the model calls that this process settled",
        METRICS.tokens.clone(),
    );
    registry.register(
        "cost_micros",
        "Cost of the model calls that this process settled, in millionths of a dollar",
        METRICS.cost.clone(),
    );
    registry.register(
        "queue_wait_seconds",
        "Time from a run's admission to its first claim",
        METRICS.queue_waits.clone(),
    );
    registry.register(
        "check_stage_seconds",
        "Duration of each stage of the checks",
        METRICS.stage_times.clone(),
    );

    for GaugeReading(name, help, values) in readings {
        match &values[..] {
            [(labels, value)] if labels.is_empty() => {
                let gauge: Gauge = Gauge::default();
                gauge.set(*value);
                registry.register(name, help, gauge);
            }
            _ => {
                let gauges = Family::<Labels, Gauge>::default();
                for (labels, value) in &values {
                    gauges.get_or_create(labels).set(*value);
                }
                registry.register(name, help, gauges);
            }
        }
    }

    let mut page = String::new();
    text::encode(&mut page, &registry).expect("a string takes any write");
    page
}
