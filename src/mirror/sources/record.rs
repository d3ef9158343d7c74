//! The records of the journal format, which docs/journal.md describes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use crate::protocol::ids::Micros;
use crate::protocol::log::{State, Tokens, Usage, UsageSource};
use crate::protocol::runs::{Labels, Verdict};
use crate::protocol::text::with_whole_numbers;

const TYPES: [&str; 7] = ["stage", "step", "child", "progress", "log", "usage", "end"];

/// One line of a journal. A `step` field names the step that the record belongs to.
#[derive(Deserialize)]
#[serde(
    tag = "type",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
pub enum Record {
    /// Starts or ends one of the run's consecutive phases.
    Stage {
        name: String,
        state: Option<State>,
    },
    Step(StepRecord),
    /// Names another journal, which is shown as a step of this one.
    Child {
        path: PathBuf,
        name: Option<String>,
        step: Option<String>,
    },
    Progress {
        text: String,
        step: Option<String>,
    },
    Log {
        text: String,
        step: Option<String>,
    },
    Usage(UsageRecord),
    /// Says how the journal's work ended.
    End {
        outcome: Verdict,
        reason: Option<String>,
        error: Option<String>,
        pull_request_url: Option<String>,
    },
}

/// Creates or updates a step.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StepRecord {
    pub name: String,
    pub state: Option<State>,
    pub attempt: Option<u32>,
    pub stage: Option<String>,
    labels: Option<BTreeMap<String, Value>>,
    pub depends_on: Option<Vec<String>>,
    /// The file that holds the step's output, relative to the journal.
    pub transcript: Option<PathBuf>,
}

/// Reports the tokens that a model used.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageRecord {
    model: String,
    input: Option<u32>,
    output: Option<u32>,
    cache_read: Option<u32>,
    cache_write: Option<u32>,
    cost_micros: Option<Micros>,
    pub step: Option<String>,
}

impl Record {
    /// Returns whether a line's `type` is a record's. The rest of the line may still be invalid.
    pub fn has_known_type(line: &Value) -> bool {
        TYPES.iter().any(|name| line["type"] == *name)
    }

    /// Parses a line. A number such as `2.0` is accepted where an integer is expected.
    pub fn parse(line: &Value) -> serde_json::Result<Self> {
        Self::deserialize(with_whole_numbers(line.clone()))
    }
}

impl StepRecord {
    /// Takes the labels as text, leaving out those that are null or empty.
    pub fn take_labels(&mut self) -> Labels {
        let mut labels = Labels::default();
        for (name, value) in self.labels.take().unwrap_or_default() {
            let text = match value {
                Value::Null => continue,
                Value::String(text) => text,
                other => other.to_string(),
            };

            if !text.is_empty() {
                labels.insert(name, text);
            }
        }
        labels
    }
}

impl UsageRecord {
    /// Converts the record to an event's usage. A missing count is zero.
    pub fn into_usage(self) -> Usage {
        Usage {
            model: self.model,
            purpose: "work".to_owned(),
            tokens: Tokens {
                input: self.input.unwrap_or(0).into(),
                output: self.output.unwrap_or(0).into(),
                cache_read: self.cache_read.unwrap_or(0).into(),
                cache_write: self.cache_write.unwrap_or(0).into(),
            },
            cost_micros: self.cost_micros,
            source: UsageSource::Agent,
            estimated: false,
        }
    }
}
