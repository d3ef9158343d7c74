//! The records of our journal format, which docs/journal.md describes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use crate::protocol::ids::Micros;
use crate::protocol::log::State;
use crate::protocol::runs::Verdict;
use crate::protocol::text::with_whole_numbers;

pub const TYPES: [&str; 7] = ["stage", "step", "child", "progress", "log", "usage", "end"];

#[derive(Deserialize)]
#[serde(
    tag = "type",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
pub enum Record {
    Stage {
        name: String,
        state: Option<State>,
    },
    Step(StepRecord),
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
    Usage {
        model: String,
        input: Option<u32>,
        output: Option<u32>,
        cache_read: Option<u32>,
        cache_write: Option<u32>,
        cost_micros: Option<Micros>,
        step: Option<String>,
    },
    End {
        outcome: Verdict,
        reason: Option<String>,
        error: Option<String>,
        pull_request_url: Option<String>,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StepRecord {
    pub name: String,
    pub state: Option<State>,
    pub attempt: Option<u32>,
    pub stage: Option<String>,
    pub labels: Option<BTreeMap<String, Value>>,
    pub depends_on: Option<Vec<String>>,
    pub transcript: Option<PathBuf>,
}

impl Record {
    pub fn read(line: &Value) -> serde_json::Result<Self> {
        Self::deserialize(with_whole_numbers(line.clone()))
    }
}
